"""Rows added through SQLite, against SQLite's own check and GDAL. These need no QGIS."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr, osr

from landclass.core.monitor import SILENT
from landclass.geodata.output.geopackage_rows import (
    EMPTY_LAYER,
    Rows,
    fill_geopackage,
    shape_headers,
)

pytestmark = pytest.mark.no_qgis
gdal.UseExceptions()
PATH, NAME = Path("rows.gpkg"), "a\"b'c"


def rectangle(west, east, south, north):
    ring = ogr.Geometry(ogr.wkbLinearRing)
    for x, y in (west, south), (east, south), (east, north), (west, north), (west, south):
        ring.AddPoint_2D(x, y)
    shape = ogr.Geometry(ogr.wkbPolygon)
    shape.AddGeometry(ring)
    return shape


def filled(count, batches):
    """Writes rectangles whose sides single precision cannot hold, and gives their boxes."""
    rng, crs = np.random.default_rng(count), osr.SpatialReference()
    boxes = np.repeat(rng.uniform(0, 1000, (count, 2)) + [5e5, -5e6], 2, axis=1) + [0, 9, 0, 9]
    crs.ImportFromEPSG(32633)
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(PATH)) as store:
        store.CreateLayer(EMPTY_LAYER, crs, ogr.wkbPolygon).CreateField(ogr.FieldDefn("name"))

    def source(srs, _):
        for part in np.array_split(boxes, batches):
            shapes = [
                header.tobytes() + rectangle(*box).ExportToIsoWkb()
                for header, box in zip(shape_headers(part, srs), part.tolist())
            ]
            yield Rows([shapes, [NAME] * len(part)], part)

    fill_geopackage(PATH, NAME, source, SILENT)
    return boxes


def index_check():
    with closing(sqlite3.connect(PATH)) as database:
        return database.execute("SELECT rtreecheck(?)", [f"rtree_{NAME}_geom"]).fetchone()[0]


def found_in(layer, west, east, south, north):
    layer.SetSpatialFilterRect(west, south, east, north)
    return sorted(feature.GetFID() for feature in layer)


# A node holds 51 entries, so these trees have one, two and three levels.
@pytest.mark.parametrize(("count", "batches"), [(1, 2), (51, 1), (2, 2), (52, 1), (3000, 3)])
def test_the_index_finds_what_a_search_of_all_boxes_does(count, batches):
    boxes = filled(count, batches)
    assert index_check() == "ok"
    with ogr.Open(str(PATH)) as store:
        (layer,) = store
        assert (layer.GetName(), layer.GetFeatureCount()) == (NAME, count)
        assert layer.TestCapability(ogr.OLCFastSpatialFilter)
        assert layer.GetExtent()[::2] == tuple(boxes.min(axis=0)[::2])
        assert layer.GetExtent()[1::2] == tuple(boxes.max(axis=0)[1::2])
        assert layer.GetFeature(count)["name"] == NAME
        for _, east, _, north in boxes[:20].tolist():
            # It takes in only the very corner of that box.
            window = east - 1e-4, east + 50, north - 1e-4, north + 50
            meets = (boxes[:, ::2] <= window[1::2]) & (boxes[:, 1::2] >= window[::2])
            assert found_in(layer, *window) == (np.flatnonzero(meets.all(axis=1)) + 1).tolist()


@pytest.mark.parametrize(("count", "batches"), [(0, 1), (1, 1), (2, 2), (120, 2)])
def test_the_layer_can_be_emptied_and_added_to(count, batches):
    filled(count, batches)
    with ogr.Open(str(PATH), update=True) as store:
        (layer,) = store
        layer.StartTransaction()
        for feature in range(1, count + 1):
            layer.DeleteFeature(feature)
        added = ogr.Feature(layer.GetLayerDefn())
        added.SetGeometry(rectangle(0, 1, 0, 1))
        layer.CreateFeature(added)
        layer.CommitTransaction()
    assert index_check() == "ok"
    with ogr.Open(str(PATH)) as store:
        assert store.GetLayer(0).GetFeatureCount() == 1
        assert found_in(store.GetLayer(0), -1, 2, -1, 2) == [count + 1]
