"""Filling gaps and deriving bands: speed and memory beside the peers, file to file."""

import os

from granules import items
from measure import COLUMNS, EXPORT, grass, heading, ours, peer, program, scratch, versus
from scenes import scene, series

_SCRIPT = "rasterio script"


def _against(case, mine, peers):
    for name, theirs in peers.items():
        versus(case, mine, name, theirs)


def _orfeo(tool, image, *options):
    command = f"otbcli_{tool}", "-in", image, "-out", scratch("orfeo.tif"), *map(str, options)
    return program(*command, repeats=1)


def _grass(image, command, *results):
    """With the export of each result."""
    export = EXPORT.replace("input=result", "input={}")
    saves = [export.format(one, scratch(f"grass-{one}.tif"), "Float32 -f") for one in results]
    return grass(image, "", "\n".join([command, *saves]))


def indices():
    heading("Indices", *COLUMNS)
    image, output = scene(7000), scratch("peer.tif")
    channels = "-channels.green", 2, "-channels.red", 3, "-channels.nir", 4, "-channels.mir", 5
    formulas = {
        "ndvi": ("Vegetation:NDVI", "float(image.4 - image.3) / (image.4 + image.3)"),
        "ndwi": ("Water:NDWI2", "float(image.2 - image.4) / (image.2 + image.4)"),
        "mndwi": ("Water:MNDWI", "float(image.2 - image.5) / (image.2 + image.5)"),
        "savi": (
            "Vegetation:SAVI",
            "float(1.5 * (image.4 - image.3) / (image.4 + image.3 + 5000))",
        ),
    }
    for case, names in {"7,000², NDVI": ["ndvi"], "Four indices": list(formulas)}.items():
        scale = {"REFLECTANCE_SCALE": 1e-4} if "savi" in names else {}
        mine = ours("derivebands", INPUT=[image], SENSOR="landsat7", INDICES=names, **scale)
        expressions = "; ".join(f"{name} = {formulas[name][1]}" for name in names)
        listing = "-list", *(formulas[name][0] for name in names)
        peers = {
            _SCRIPT: peer("prepare.indices", image, len(names) > 1, output),
            "Orfeo RadiometricIndices": _orfeo("RadiometricIndices", image, *channels, *listing),
            "GRASS r.mapcalc": _grass(image, f"r.mapcalc '{expressions}'", *names),
        }
        _against(case, mine, peers)


def components():
    heading("Principal components", *COLUMNS)
    image = scene(7000)
    peers = {
        _SCRIPT: peer("prepare.components", image, 3, scratch("peer.tif")),
        "Orfeo DimensionalityReduction": _orfeo(
            "DimensionalityReduction", image, "-nbcomp", 3, "-bv", 0
        ),
        "GRASS i.pca": _grass(
            image, "i.pca input=image output=pc rescale=0,0", "pc.1", "pc.2", "pc.3"
        ),
    }
    mine = ours("derivebands", INPUT=[image], COMPONENTS=3, SCALING="none")
    _against("7,000² × 6, 3 components", mine, peers)


def texture():
    heading("Texture of one band, 5 × 5", *COLUMNS)
    image = scene(7000)
    neighbours = "r.neighbors input=image.4 output=a,b method=average,stddev size=5 nprocs=2"
    peers = {
        _SCRIPT: peer("prepare.mean_and_spread", image, scratch("peer.tif")),
        "Orfeo LocalStatisticExtraction": _orfeo(
            "LocalStatisticExtraction", image, "-channel", 4, "-radius", 2
        ),
        "GRASS r.neighbors": _grass(image, neighbours, "a", "b"),
    }
    mine = ours("derivebands", INPUT=[image], BANDS="4", TEXTURE=["mean", "spread"])
    _against("7,000², mean and spread", mine, peers)

    measures = {"BANDS": "4", "TEXTURE": ["contrast", "homogeneity", "entropy"]}
    mine = ours("derivebands", 1, INPUT=[image], **measures)
    versus("7,000², contrast, homogeneity and entropy", mine, "", None)
    # At 7,000² the peers would take many minutes.
    image = scene(2000)
    levels = "-parameters.min", 0, "-parameters.max", 5000, "-parameters.nbbin", 16
    command = """r.mapcalc 'grey = min(image.4 * 16 / 5000, 15)'
        r.texture input=grey output=t size=5 method=contrast,idm,entr"""
    peers = {
        "Orfeo HaralickTextureExtraction": _orfeo(
            "HaralickTextureExtraction", image, "-channel", 4, *levels
        ),
        "GRASS r.texture": _grass(image, command, "t_Contr", "t_IDM", "t_Entr"),
    }
    _against("The same at 2,000²", ours("derivebands", INPUT=[image], **measures), peers)


def gaps():
    heading("A cloudy series of 2,000² × 48 dates", *COLUMNS)
    image, output = series(2000), scratch("peer.tif")
    peers = {
        name: peer(f"prepare.fill_with_{name}", image, output, repeats=1)
        for name in ("xarray", "pandas")
    }
    _against("Interpolation", ours("fillgaps", INPUT=[image]), peers)
    mine = ours("derivebands", INPUT=[image], STATISTICS=["p10", "median", "p90"])
    versus("Three percentiles", mine, _SCRIPT, peer("prepare.percentiles", image, output))
    versus("Median composite", ours("fillgaps", INPUT=[image], METHOD="median"), "", None)
    clear = ours("kmeansraster", INPUT=[series(2000, False)])
    versus("K-means", ours("kmeansraster", INPUT=[image]), "the same without clouds", clear)


def granules():
    heading("Sentinel-2 scenes of 10,980² in two UTM zones: red, near infrared and SCL", *COLUMNS)
    path, output = items(4), scratch("peer.tif")
    for case, method, theirs in (
        ("Median", "median", "median"),
        ("Filled", "interpolate", "filled"),
    ):
        mine = ours("fillgaps", 1, INPUT=[path], METHOD=method)
        os.remove(mine["OUTPUT"])
        versus(
            f"{case}, 8 scenes", mine, "odc-stac", peer(f"scenes.{theirs}", path, output, repeats=1)
        )
        os.remove(output)
    mine = ours("kmeansraster", 1, INPUT=[path])
    versus("K-means with the defaults, 8 scenes", mine, "", None)


def many_granules():
    heading("The same tiles on more dates", *COLUMNS)
    versus("Median, 48 scenes", ours("fillgaps", 1, INPUT=[items(24)], METHOD="median"), "", None)


def interface_cases(given):
    # With eight times the bands, a series of a third the side holds about as many values.
    return {
        "fillgaps": {"INPUT": [series(given.side // 3)]},
        "derivebands": {"INPUT": given.image, "SENSOR": "landsat7", "INDICES": ["ndvi", "ndwi"]},
    }


PARTS = [indices, components, texture, gaps, granules, many_granules]
