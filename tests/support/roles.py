"""Every parameter of every algorithm that takes each kind of input, and a way to compare runs."""

import math

import numpy as np
from cases import CASES, all_outputs, inputs
from helpers import fields, landscape, raster, run
from osgeo import gdal
from qgis.core import QgsProject
from toolbox import legend_labels
from usual import Role


def _playing(role):
    return [
        f"{name}.{key}"
        for name, case in CASES.items()
        for key, kind in case.roles.items()
        if kind is role
    ]


IMAGES, MAPS, POLYGONS = map(_playing, (Role.IMAGE, Role.MAP, Role.POLYGONS))
LEARNERS, ASSESSORS = _playing(Role.TRAINING_SITES), _playing(Role.TEST_SITES)


def arguments(role, value, **options):
    """An algorithm's name and its parameters, with the value in that role."""
    name, key = role.split(".")
    if role in IMAGES or key in ("ANCILLARY", "CATEGORICAL"):
        value = value if isinstance(value, list) else [value]
    parameters = {**inputs(name), **all_outputs(name), key: value}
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
    values = {}
    for key, value in results.items():
        if key in ("log", "OUTPUT_HTML", "FIELD", "MAPS", *ignored) or str(value).endswith(".pdf"):
            continue
        if key == "LAYOUT":
            values[key] = legend_labels(QgsProject.instance().layoutManager().layoutByName(value))
        elif key == "OUTPUT_NEIGHBOURS":
            # The ids depend on the file, and the order of the lines on its CRS.
            values[key] = sorted(map(str, _columns(value, ("from", "to"))))
        elif isinstance(value, str):
            values[key] = (
                _north_up(value) if value.endswith((".tif", ".vrt")) else _columns(value, ignored)
            )
        else:
            values[key] = [value]
    return values


def assert_alike(actual, expected, tolerance=1e-5):
    assert actual.keys() == expected.keys()
    for key, values in expected.items():
        assert len(actual[key]) == len(values), key
        for value, other in zip(actual[key], values):
            if isinstance(value, float) and isinstance(other, float):
                assert math.isclose(value, other, rel_tol=tolerance, abs_tol=tolerance), key
            else:
                assert value == other, key
