"""K-means and the sweep: speed and memory beside the peers, file to file."""

import scenes
from measure import COLUMNS, EXPORT, grass, heading, ours, peer, scratch, versus
from osgeo import gdal
from scenes import FIELDS, scene, sites


def kmeans():
    heading("K-means", *COLUMNS)
    cases = {
        "7,000² × 6, 20 clusters": (scene(7000), 20),
        "5 clusters": (scene(7000), 5),
        "200 clusters": (scene(7000), 200),
        "1 band": (scene(7000, 1), 20),
        "1,200² × 200 bands": (scene(1200, 200), 20),
        "Compressed and striped": (scene(7000, 6, "striped"), 20),
        "300² clip": (scene(300), 20),
    }
    for case, (path, clusters) in cases.items():
        mine = ours("kmeansraster", INPUT=[path], CLUSTERS=clusters, SCALING="none")
        theirs = peer("cluster.kmeans", path, clusters, scratch("peer.tif"))
        versus(
            case,
            mine,
            "scikit-learn",
            theirs,
            f"SSE {mine['SSE'] / theirs['SSE']:.3f} of the peer's",
        )
    usual = {"INPUT": [scene(7000)], "CLUSTERS": 20, "SCALING": "none"}
    others = {
        "A file per band": {"INPUT": [scenes.band(7000, number) for number in range(1, 7)]},
        "Default scaling": {"SCALING": "standardize"},
        "City-block distance": {"DISTANCE": "cityblock"},
        "With table and report": {
            "OUTPUT_TABLE": scratch("t.csv"),
            "OUTPUT_HTML": scratch("r.html"),
        },
        "22,136² × 6, ten times the scene": {"INPUT": [scene(22136)]},
    }
    for case, change in others.items():
        versus(case, ours("kmeansraster", **{**usual, **change}), "", None)
    mine = ours("kmeansvector", INPUT=scenes.squares(7000, 317), FIELDS=FIELDS, CLUSTERS=20)
    versus("100,489 polygons, 8 fields", mine, "", None)


def formats():
    heading("K-means on other files", *COLUMNS)
    sources = {
        "three JPEG 2000 bands, 4,096²": [scenes.jpeg2000_band(4096, n) for n in (1, 2, 3)],
        "a compressed GeoTIFF, 4,096² × 6": [scenes.compressed(4096)],
        "a file per band, 7,000² × 6": [scenes.band(7000, n) for n in range(1, 7)],
    }
    for case, paths in sources.items():
        gdal.BuildVRT(virtual := scratch("stack.vrt"), paths, separate=len(paths) > 1).Close()
        through, direct = (ours("kmeansraster", 2, INPUT=one) for one in ([virtual], paths))
        versus(f"A VRT over {case}", through, "its sources", direct)
    versus("800,000 × 2 pixels", ours("kmeansraster", INPUT=[scenes.ribbon(800_000)]), "", None)


def labelling():
    heading("Labelling and the sweep", *COLUMNS)
    image = [scene(7000)]
    clustered = ours("kmeansraster", INPUT=image, CLUSTERS=40)
    mine = ours(
        "labelraster",
        INPUT=clustered["OUTPUT"],
        IMAGE=image,
        SITES=sites(7000, 140, 8),
        CLASS_FIELD="id",
    )
    versus("Labelling 7,000², 40 clusters", mine, "clustering it", clustered)
    counts, sizes = [5, 10, 15, 20, 30, 40, 60, 80], [2_000, 5_000, 20_000, 50_000, 200_000]
    mine = ours("sweepclusters", 1, INPUT=image, CLUSTER_COUNTS=counts, SAMPLE_SIZES=sizes)
    versus(
        "Sweep of 8 × 5, 3 repeats",
        mine,
        "scikit-learn",
        peer("cluster.sweep", image[0], counts, sizes, 3, repeats=1),
    )


def cluster_counts():
    heading("ISODATA, and the number of clusters for features", *COLUMNS)
    image = scene(7000)
    mine = ours("kmeansraster", INPUT=[image], METHOD="isodata")
    count, files = mine["CLUSTER_COUNT"], "group=image subgroup=image signaturefile=signatures"
    timed = f"""i.cluster {files} classes={count}
        i.maxlik {files} output=result
        {EXPORT.format(scratch("grass.tif"), "Byte")}"""
    theirs = grass(image, "", timed)
    versus("ISODATA, 7,000² × 6", mine, "GRASS i.cluster, i.maxlik", theirs, f"{count} clusters")
    theirs = peer("cluster.kmeans", image, count, scratch("peer.tif"))
    versus("The same", mine, "scikit-learn's k-means, told the count", theirs)
    counties = str(scenes.DATA / "nat-counties" / "natregimes.shp")
    layers = {
        "3,085 counties, 6 fields": (counties, ["HR90", "RD90", "PS90", "UE90", "DV90", "MA90"]),
        "100,489 polygons, 8 fields": (scenes.squares(7000, 317), FIELDS),
    }
    counts = [*range(2, 11), 12, 15, 20]
    for case, (path, names) in layers.items():
        mine = ours("sweepvector", INPUT=path, FIELDS=names, CLUSTER_COUNTS=counts)
        theirs = peer("cluster.sweep_features", path, names, counts, 3)
        note = f"Recommends {mine['BEST_CLUSTERS']}; the peer {theirs['BEST_CLUSTERS']}"
        versus(f"`sweepvector`, {case}", mine, "scikit-learn", theirs, note)


def interface_cases(given):
    return {
        "kmeansraster": {"INPUT": given.image, "CLUSTERS": 20},
        "kmeansvector": {**given.units, "RASTERS": given.image},
        "sweepclusters": {"INPUT": given.image, "REPEATS": 1, **given.with_sites},
        "sweepvector": given.values,
    }


PARTS = [kmeans, formats, labelling, cluster_counts]
