"""Rasters that meet across Greenwich, across 180° or round a pole."""

from pathlib import Path

import numpy as np
import pytest
from helpers import clouds_file, pixels, raster, reference, run
from osgeo import osr
from qgis.core import QgsCoordinateTransformContext, QgsRasterLayer

from landclass.core.geometry.runs import Window
from landclass.core.monitor import SILENT
from landclass.geodata.raster.image import require_overlap
from landclass.geodata.raster.layer import RasterLayer
from landclass.geodata.raster.source import RasterSource
from landclass.geodata.raster.stack import Stack

# The CRS, the west and north edges, the pixel, and the rows and columns.
GRIDS = {
    "0 to 360": (4326, 0, 90, 2, (90, 180)),
    "-180 to 180": (4326, -180, 90, 2, (90, 180)),
    "Greenwich": (4326, -10.1, 50.1, 0.5, (30, 40)),
    "past 180": (4326, 176.03, -14.03, 0.1, (50, 80)),
    "before -180": (4326, -183.05, -14.55, 0.07, (50, 80)),
    "UTM across 180": (32760, 650_000, 8_300_000, 6_000, (40, 60)),
    "south pole": (3031, -1_010_000, 1_030_000, 40_000, (50, 50)),
}


def layer(name):
    epsg, west, north, pixel, shape = GRIDS[name]
    numbers = np.arange(shape[0] * shape[1]).reshape(shape)
    path = raster(numbers, epsg=epsg, transform=(west, pixel, 0, north, 0, -pixel))
    source = RasterSource.of(QgsRasterLayer(path, name))
    return RasterLayer(source, Path(), QgsCoordinateTransformContext(), SILENT)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("0 to 360", "Greenwich"),
        ("Greenwich", "0 to 360"),
        ("0 to 360", "-180 to 180"),
        ("-180 to 180", "past 180"),
        ("past 180", "before -180"),
        ("-180 to 180", "UTM across 180"),
        ("past 180", "UTM across 180"),
        ("before -180", "UTM across 180"),
        ("UTM across 180", "past 180"),
        ("0 to 360", "south pole"),
        ("-180 to 180", "south pole"),
        ("south pole", "0 to 360"),
    ],
)
def test_each_pixel_gets_the_one_on_the_same_ground(source, target):
    given, grid = layer(source), layer(target).grid
    require_overlap(given, grid, target)
    (found,) = Stack.of([given], grid).read_each(Window(0, 0, *grid.shape))

    epsg, west, north, pixel, (height, width) = GRIDS[source]
    move = osr.CoordinateTransformation(reference(GRIDS[target][0]), reference(epsg))
    centres = np.column_stack(grid.centres(np.arange(grid.size)))
    x, y, _ = np.array(move.TransformPoints(centres)).T
    column = ((x - west) % 360 if epsg == 4326 else x - west) // pixel
    row = (north - y) // pixel
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    expected = np.where(inside, row * width + column, -1)
    # GDAL places pixels to a hundredth of their size.
    assert np.mean(np.nan_to_num(found, nan=-1)[inside] == expected[inside]) > 0.97
    assert np.mean(np.isnan(found) != ~inside) < 0.002


def test_a_cloud_mask_from_0_to_360_covers_both_sides_of_greenwich():
    image = raster(np.ones((4, 20)), epsg=4326, transform=(-10, 1, 0, 50, 0, -1))
    cloud = np.tile((np.arange(360) < 2) | (np.arange(360) >= 355), (180, 1)).astype(np.uint8)
    mask = clouds_file(cloud, epsg=4326, transform=(0, 1, 0, 90, 0, -1))
    found = pixels(run("kmeansraster", INPUT=[image], EXCLUDE_RASTER=mask, CLUSTERS=1)["OUTPUT"])
    assert np.flatnonzero(found[0] == 0).tolist() == list(range(5, 12))
