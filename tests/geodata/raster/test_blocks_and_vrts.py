"""Windows that follow the blocks of files, and VRTs over them."""

from pathlib import Path

import numpy as np
import pytest
from helpers import NORTH, WEST, fresh, pixels, raster
from osgeo import gdal
from qgis.core import QgsCoordinateTransformContext, QgsRasterLayer
from usual import IMAGE

from landclass.core.geometry.runs import Window
from landclass.core.monitor import SILENT
from landclass.geodata.raster import stack
from landclass.geodata.raster.layer import RasterLayer
from landclass.geodata.raster.source import RasterSource

TILES = ["TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=32", "COMPRESS=DEFLATE"]


def stack_of(path):
    source = RasterSource.of(QgsRasterLayer(path, "scene"))
    layer = RasterLayer(source, Path(), QgsCoordinateTransformContext(), SILENT)
    return stack.Stack.of([layer], layer.grid)


def virtual(source, options=""):
    gdal.Translate(path := fresh(".vrt"), source, options=options).Close()
    return path


def test_windows_follow_the_blocks_of_a_vrts_sources(monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 1024)
    places = [(WEST + 1800 * n, 30, 0, NORTH, 0, -30) for n in (0, 1)]
    tiles = [raster(IMAGE, transform=place, options=TILES) for place in places]
    gdal.BuildVRT(mosaic := fresh(".vrt"), tiles).Close()
    assert {one.column for one in stack_of(mosaic).windows()} == {0, 32, 60, 92}
    clipped = stack_of(virtual(mosaic, "-srcwin 10 5 100 50")).windows()
    assert {one.column for one in clipped} == {0, 22, 50, 82}
    assert {one.row for one in clipped} == {0, 27}


@pytest.mark.parametrize(
    "options", ["", "-b 3 -b 2 -b 1", "-b 1 -b 2", "-scale 0 255 0 100", "-srcwin 1 0 60 60"]
)
def test_a_vrt_is_passed_over_only_if_it_changes_nothing(options):
    path = virtual(raster(IMAGE), options)
    values, _ = stack_of(path).read_bands(Window(0, 0, 60, 60))
    assert np.array_equal(values.reshape(-1, 60, 60), pixels(path))


@pytest.mark.parametrize("shape", [(2, 80_000), (80_000, 2)])
def test_a_thin_rasters_windows_hold_few_of_its_tiles(shape):
    path = raster(np.ones(shape, np.uint8), options=["TILED=YES", "COMPRESS=DEFLATE"])
    longest = max(max(one.shape) for one in stack_of(path).windows())
    assert 256 * longest <= stack.BLOCK_PIXELS
