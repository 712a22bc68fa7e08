"""Each kind of class raster that users bring, in every algorithm that reads one."""

import json
import os
from functools import cache

import numpy as np
import pytest
from helpers import NORTH, UTM, WEST, fresh, landscape, pixels, raster, refusal, run, stripe_sites
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsRasterLayer,
    QgsRasterRange,
)
from roles import MAPS, arguments, assert_alike, outcome, play
from usual import HOLE, TRUTH

pytestmark = pytest.mark.sampled

CODES = TRUTH + 1
CODES[3:5, 6:8] = 2


def holed(value, dtype):
    return np.where(HOLE, np.array(value, dtype), CODES.astype(dtype))


def translated(ending, options="", source=None):
    gdal.Translate(path := fresh(ending), source or plain(), options=options).Close()
    return path


def plain():
    return raster(holed(0, np.uint8), 0)


def with_layer_nodata():
    layer = QgsRasterLayer(raster(holed(9, np.uint8)), "map")
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(9, 9)])
    return layer


def crs_overridden():
    layer = QgsRasterLayer(raster(holed(0, np.uint8), 0, epsg=32611), "map")
    layer.setCrs(QgsCoordinateReferenceSystem(f"EPSG:{UTM}"))
    return layer


SAME_MAP = {
    "NaN": lambda: raster(holed(np.nan, np.float32)),
    "NaN as the tag": lambda: raster(holed(np.nan, np.float64), np.nan),
    "lowest float": lambda: raster(holed(np.finfo(np.float32).min, np.float32), -3.4e38),
    "highest integer": lambda: raster(holed(2**32 - 1, np.uint32), 2**32 - 1),
    "lowest integer": lambda: raster(holed(-(2**31), np.int32), -(2**31)),
    "Int8": lambda: raster(holed(-128, np.int8), -128),
    "Int64": lambda: translated(".tif", "-ot Int64"),
    "mask band": lambda: translated(".tif", "-a_nodata none -mask mask,1"),
    "alpha": lambda: translated(".tif", "-a_nodata none -b 1 -b mask -colorinterp_2 alpha"),
    "layer properties": with_layer_nodata,
    "scale": lambda: translated(".tif", "-a_scale 0.5", raster(2 * holed(0, np.uint8), 0)),
    "CRS override": crs_overridden,
    "compressed and tiled": lambda: translated(".tif", "-co COMPRESS=LZW -co TILED=YES"),
    "VRT": lambda: translated(".vrt"),
    "ASCII grid": lambda: translated(".asc"),
    "GeoPackage": lambda: translated(".gpkg", "-ot Int16"),
}


@cache
def usual(role):
    return outcome(play(role, plain()))


@pytest.mark.parametrize("role", MAPS)
def test_the_comparison_notices_a_hole_that_is_taken_for_a_class(role):
    with pytest.raises(AssertionError):
        assert_alike(outcome(play(role, raster(holed(1, np.uint8)))), usual(role))


@pytest.mark.parametrize("role", MAPS)
@pytest.mark.parametrize("kind", SAME_MAP)
def test_the_same_map_stored_another_way(kind, role):
    assert_alike(outcome(play(role, SAME_MAP[kind]())), usual(role))


@pytest.mark.parametrize("role", [role for role in MAPS if not role.startswith("sample")])
def test_a_south_up_map(role):
    layer = raster(holed(0, np.uint8)[::-1], 0, (WEST, 30, 0, NORTH - 1800, 0, 30))
    # Errors and polygons are listed in the order of the pixels.
    unordered = {"OUTPUT_ERRORS": None, "OUTPUT_POLYGONS": None}
    found, expected = (outcome(play(role, one, **unordered)) for one in (layer, plain()))
    assert_alike(found, expected)


def slope():
    rows, columns = np.indices((90, 90))
    return (rows + columns + np.random.default_rng(0).integers(0, 9, (90, 90))).astype(np.uint8)


CONTINUOUS = {
    "floats": lambda: np.random.default_rng(0).uniform(1, 60_000, (90, 90)).astype(np.float32),
    "16 bits": lambda: np.random.default_rng(0).integers(1, 60_000, (90, 90)).astype(np.uint16),
    "an 8-bit image": lambda: np.stack([slope()] * 3),
    "an 8-bit band": slope,
}


@pytest.mark.parametrize("role", MAPS)
@pytest.mark.parametrize("kind", CONTINUOUS)
def test_a_continuous_raster_is_not_a_class_map(kind, role):
    name, parameters = arguments(role, raster(CONTINUOUS[kind]()))
    if kind == "an 8-bit band" and role.endswith(("labelraster.INPUT", "CATEGORICAL")):
        # Clusters that are numbered from dark to bright look just the same.
        assert len(np.unique(pixels(run(name, **parameters)["OUTPUT"]))) > 1
    else:
        assert "looks continuous" in refusal(name, **parameters)


@pytest.mark.parametrize("role", MAPS)
def test_a_picture_of_a_map_is_not_read_as_its_red_band(role):
    colours = np.array([[200, 0, 0], [200, 200, 0], [200, 0, 200]], np.uint8)
    name, parameters = arguments(role, raster(colours[TRUTH].transpose(2, 0, 1)))
    assert "is a picture" in refusal(name, **parameters)


@pytest.mark.parametrize("role", MAPS)
def test_a_truncated_map_is_named(role):
    path = raster(landscape(200)[1])
    path = translated(".tif", source=path)
    os.truncate(path, os.path.getsize(path) // 8)
    name, parameters = arguments(role, QgsRasterLayer(path, "map"))
    assert "“map” could not be read" in refusal(name, **parameters)


def test_any_damage_to_a_maps_record_is_refused_or_harmless():
    clusters = run("kmeansraster", INPUT=[raster(landscape()[0])], CLUSTERS=3)["OUTPUT"]
    training_sites = {"SITES": stripe_sites(), "CLASS_FIELD": "cover", "OUTPUT_HTML": True}
    classes = run("labelraster", INPUT=clusters, **training_sites)["OUTPUT"]
    refused = 0
    for name, path in (("labelraster", clusters), ("accuracyraster", classes)):
        whole = gdal.Open(path).GetMetadataItem("LANDCLASS")
        places = [(None, key) for key in json.loads(whole)]
        places += [("training", key) for key in json.loads(whole).get("training", ())]
        for (parent, key), junk in ((at, junk) for at in places for junk in ("x", [[1]], 7, None)):
            record = json.loads(whole)
            (record[parent] if parent else record)[key] = junk
            with gdal.Open(copy := translated(".tif", source=path), gdal.GA_Update) as dataset:
                dataset.SetMetadataItem("LANDCLASS", json.dumps(record))
            try:
                run(name, INPUT=copy, **training_sites)
            except QgsProcessingException as error:
                assert "Traceback" not in str(error), (key, junk)
                refused += 1
    assert refused > 20
