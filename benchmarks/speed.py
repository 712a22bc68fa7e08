"""Speed and memory beside the peers, file to file."""

import numpy as np
import scenes
from measure import grass, heading, ours, peer, program, scratch, versus
from osgeo import gdal
from scenes import DATA, FIELDS, classes, communes, scene, sites

COLUMNS = "Case", "LandClass", "Peer", "Its cost", "Lead", "Quality"
EXPORT = "r.out.gdal -c --overwrite input=result output='{}' type={}"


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
        theirs = peer("kmeans", path, clusters, scratch("peer.tif"))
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
        peer("sweep", image[0], counts, sizes, 3, repeats=1),
    )


def fusion():
    heading("Bayes fusion", *COLUMNS)
    image, training = scene(7000), sites(7000, 140, 8)
    setup = f"""v.in.ogr -o input='{training}' output=sites
        v.to.rast input=sites output=sites use=attr attribute_column=id
        i.gensig trainingmap=sites group=image subgroup=image signaturefile=signatures"""
    timed = "i.maxlik group=image subgroup=image signaturefile=signatures output=result\n"
    theirs = grass(image, setup, timed + EXPORT.format(scratch("grass.tif"), "Byte"))
    for case, change in {
        "7,000² × 6, 7 classes": {},
        "Neighbours on": {"NEIGHBOURS": "yes"},
        "Neighbours off": {"NEIGHBOURS": "no"},
    }.items():
        mine = ours("bayesfusion", INPUT=[image], SITES=training, CLASS_FIELD="id", **change)
        versus(case, mine, "GRASS i.maxlik", theirs)


def accuracy():
    heading("Accuracy", *COLUMNS)
    mapped, truth = classes(7000, 0.1), classes(7000, 0)
    command = (
        "otbcli_ComputeConfusionMatrix",
        "-in",
        mapped,
        "-ref",
        "raster",
        "-ref.raster.in",
        truth,
    )
    theirs = program(*command, "-out", scratch("otb.csv"))
    versus(
        "Two 7,000² rasters",
        ours("accuracyraster", INPUT=mapped, REFERENCE=truth),
        "Orfeo Toolbox",
        theirs,
    )
    for case, layer in {
        "100,000 points": sites(7000, 100_000, 0),
        "10,000 polygons": sites(7000, 10_000, 12),
    }.items():
        versus(case, ours("accuracyraster", INPUT=mapped, SITES=layer, CLASS_FIELD="id"), "", None)


def polygons():
    heading("Regions from polygons", *COLUMNS)
    theirs = peer("ward", communes(1), FIELDS, 20, scratch("peer.gpkg"))
    plain = {"CLEAN": False, "REFINE": False}
    for case, change in {
        "35,228 communes, plain merge": plain,
        "With default settings": {},
    }.items():
        mine = ours("regionsvector", 2, INPUT=communes(1), FIELDS=FIELDS, REGIONS=20, **change)
        note = f"R² {mine['R2']:.4f} against {theirs['R2']:.4f}"
        versus(case, mine, "geopandas, libpysal, scikit-learn", theirs, note)
    for case, change in {
        "352,280 polygons, plain merge": plain,
        "352,280, default settings": {},
    }.items():
        mine = ours("regionsvector", 1, INPUT=communes(10), FIELDS=FIELDS, REGIONS=20, **change)
        versus(case, mine, "", None, f"Cancel waits up to {mine['deaf']:.1f} s")


def geoda():
    heading("Regions against GeoDa: queen, z-scores, no clean-up", *COLUMNS)
    sets = {
        "guerry/Guerry.shp": ("Crm_prs Crm_prp Litercy Donatns Infants Suicids", (5, 10)),
        "nat-counties/natregimes.shp": ("HR90 RD90 PS90 UE90 DV90 MA90", (10, 50)),
    }
    for name, (fields, counts) in sets.items():
        for count in counts:
            path = str(DATA / name)
            mine = ours(
                "regionsvector",
                1,
                INPUT=path,
                FIELDS=fields.split(),
                REGIONS=count,
                CONTIGUITY="queen",
                CLEAN=False,
            )
            theirs = peer("geoda", path, fields.split(), count, repeats=1)
            note = f"R² {mine['R2']:.4f} against {theirs['R2']:.4f} ({theirs['method']})"
            versus(
                f"{name.split('/')[0]}, {count}", mine, "pygeoda, all methods tried", theirs, note
            )


def _seam_ratio(path, tile=384):
    """How much commoner region borders are on the internal tiles' edges than elsewhere."""
    labels = gdal.Open(path).ReadAsArray()
    rates = [(part[1:] != part[:-1]).mean(axis=1) for part in (labels, labels.T)]
    # The scene is mirrored, and no border lies on a mirror's axis. Medians ignore those few rows.
    return np.mean([np.median(rate[tile - 1 :: tile]) / np.median(rate) for rate in rates])


def pixels():
    heading("Regions from rasters", *COLUMNS)
    image, result = scene(2000), scratch("grass.tif")
    timed = "i.segment group=image output=result threshold=0.05 minsize=20 memory=4000\n"
    theirs = grass(image, "", timed + EXPORT.format(result, "Int32"))
    quality = (
        peer("r_squared", image, result, repeats=1) if theirs else {"regions": 44_000, "R2": np.nan}
    )
    exact = peer("exact_ward", scene(700), 500, repeats=1)
    for label, clean in (("default clean-up", True), ("no clean-up", False)):
        usual = {"SCALING": "none", "CLEAN": clean}
        mine = ours("regionsraster", 2, INPUT=[image], REGIONS=quality["regions"], **usual)
        note = f"R² {mine['R2']:.3f} against {quality['R2']:.3f}"
        versus(
            f"2,000² × 6, {quality['regions']:,} regions, {label}",
            mine,
            "GRASS i.segment",
            theirs,
            note,
        )
        mine = ours("regionsraster", 2, INPUT=[scene(700)], REGIONS=500, **usual)
        note = f"R² {mine['R2']:.4f} against {exact['R2']:.4f}"
        versus(f"700² × 6, 500 regions, {label}", mine, "higra, exact Ward", exact, note)
    mine = ours("regionsraster", 1, INPUT=[scene(7000)], REGIONS=100_000)
    note = f"borders on tile edges {_seam_ratio(mine['OUTPUT']):.2f} of elsewhere"
    versus("7,000² × 6, 100,000 regions", mine, "", None, note)


def cleaning():
    heading("Cleaning", *COLUMNS)
    maps = {
        "Land cover with 10% speckle": classes(7000, 0.1),
        "7 k-means clusters": ours("kmeansraster", 1, INPUT=[scene(7000)], CLUSTERS=7)["OUTPUT"],
    }
    maps["22,136², ten times the land cover"] = classes(22136, 0.1)
    for (case, path), units in zip(maps.items(), ((9, 1100), (9, 1100), (9,))):
        for unit in units:
            command = (
                "gdal_sieve",
                "-q",
                "-st",
                str(unit),
                "-of",
                "GTiff",
                path,
                scratch("sieved.tif"),
            )
            theirs = program(*command, inside=True)
            for barriers in (False, True) if unit == 9 else (False,):
                mine = ours("cleanraster", 2, INPUT=path, BARRIERS=barriers, ISLAND_SIZE=unit)
                label = "with barriers" if barriers else f"islands under {unit:,}"
                versus(f"{case}, {label}", mine, "gdal_sieve", theirs)
