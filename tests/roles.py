"""Every parameter of every algorithm that takes each kind of input, and a way to compare runs."""

import math

import numpy as np
from cases import all_outputs
from helpers import COVERS, box, fields, landscape, raster, run, stripe_sites, vector
from osgeo import gdal

IMAGE, TRUTH = landscape()
HOLE = np.zeros(TRUTH.shape, bool)
HOLE[30:40, 10:50] = True

_ZONAL = ("kmeansvector", "labelvector", "regionsvector", "cleanvector", "evaluateregions")
_SCENES = ("kmeansraster", "regionsraster", "bayesfusion", "sweepclusters", "applymodel")
IMAGES = [
    *(f"{name}.INPUT" for name in _SCENES),
    "labelraster.IMAGE",
    *(f"{name}.RASTERS" for name in _ZONAL),
]
MAPS = [
    *(f"{name}.INPUT" for name in ("labelraster", "cleanraster", "accuracyraster", "samplesites")),
    "accuracyraster.REFERENCE",
    "accuracyraster.SECOND_MAP",
    "accuracyraster.STRATA",
    "accuracyvector.REFERENCE",
    "bayesfusion.CATEGORICAL",
]
LEARNERS = ["labelraster.SITES", "labelvector.SITES", "bayesfusion.SITES", "sweepclusters.SITES"]
ASSESSORS = ["accuracyraster.SITES", "accuracyvector.SITES"]
POLYGONS = [f"{name}.INPUT" for name in (*_ZONAL, "accuracyvector")]

# Three stripes of five units, with a stray unit in the first so that there is something to clean.
UNIT_SHAPES = [box(20 * (i % 3), 12 * (i // 3), 20, 12) for i in range(15)]
UNIT_FIELDS = {
    "uid": list(range(15)),
    "k": [1, 2, 3] * 4 + [3, 2, 3],
    "kind": [*COVERS * 4, "water", "urban", "water"],
    "v": (np.tile([10, 50, 90], 5) + np.arange(15) ** 1.5 / 9).tolist(),
}
SITE_ROWS = (2, 14, 28)


def _usual(name):
    if name in _ZONAL or name == "accuracyvector":
        found = {"INPUT": vector(UNIT_SHAPES, **UNIT_FIELDS), "FIELDS": ["v"]}
    elif name in _SCENES:
        found = {"INPUT": [raster(IMAGE)]}
    else:
        found = {"INPUT": raster(TRUTH + 1)}
    if name == "applymodel":
        found["MODEL"] = run("kmeansraster", OUTPUT_MODEL=True, CLUSTERS=3, **found)["OUTPUT_MODEL"]
    classes = (1, 2, 3) if name.startswith("accuracy") else COVERS
    return {
        **found,
        **dict.fromkeys(("CLUSTER_FIELD", "MAP_FIELD", "REGION_FIELD"), "k"),
        "SITES": stripe_sites(SITE_ROWS, classes),
        "CLASS_FIELD": "k" if name == "cleanvector" else "cover",
        "CLUSTERS": 3,
        "REGIONS": 3,
        "REFINE": False,
        "COUNT": 30,
        "CLUSTER_COUNTS": "2,3",
        "SAMPLE_SIZES": "200",
        "REPEATS": 1,
        **({"ISLAND_SIZE": 30} if name == "cleanvector" else {}),
    }


def arguments(role, value, **options):
    """An algorithm's name and its parameters, with the value in that role."""
    name, key = role.split(".")
    if role in IMAGES or key in ("ANCILLARY", "CATEGORICAL"):
        value = value if isinstance(value, list) else [value]
    parameters = {**_usual(name), **all_outputs(name), key: value}
    parameters.pop("OUTPUT_MODEL", None)
    if key in ("ANCILLARY", "CATEGORICAL"):
        # A poor image, so that the other layer has a say.
        parameters["INPUT"] = [raster(landscape(noise=50)[0])]
    if key == "REFERENCE":
        del parameters["SITES"]
    return name, {**parameters, **options}


def play(role, value, **options):
    name, parameters = arguments(role, value, **options)
    return run(name, **parameters)


def _north_up(path):
    with gdal.Warp("", path, format="MEM") as dataset:
        band = dataset.GetRasterBand(1)
        values = np.where(band.GetMaskBand().ReadAsArray(), band.ReadAsArray(), -99.0)
    return values.ravel().tolist()


def _columns(path, ignored):
    table = fields(path)
    order = np.argsort(table["uid"]) if "uid" in table else range(len(next(iter(table.values()))))
    ignored = {"fid", "row_id", "taught_by", *ignored}
    return [column[row] for name, column in table.items() if name not in ignored for row in order]


def outcome(results, ignored=()):
    """Every figure, pixel and cell that a run gave. Names of bands and fields play no part."""
    found = {}
    for key, value in results.items():
        if key in ("log", "OUTPUT_HTML", "FIELD", *ignored):
            continue
        if isinstance(value, str):
            found[key] = _north_up(value) if value.endswith(".tif") else _columns(value, ignored)
        else:
            found[key] = [value]
    return found


def assert_alike(found, expected, tolerance=1e-5):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert len(found[key]) == len(values), key
        for one, other in zip(found[key], values):
            if isinstance(one, float) and isinstance(other, float):
                assert math.isclose(one, other, rel_tol=tolerance, abs_tol=tolerance), key
            else:
                assert one == other, key
