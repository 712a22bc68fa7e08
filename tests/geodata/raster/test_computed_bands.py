"""Computed bands in a stack, and writing many bands."""

from pathlib import Path

import numpy as np
from helpers import fresh, pixels, raster
from osgeo import gdal
from qgis.core import QgsCoordinateTransformContext, QgsRasterLayer
from scipy import ndimage

from landclass.core.monitor import SILENT
from landclass.core.prepare.texture import Measure, Texture
from landclass.geodata.output.raster_writer import write_rasters
from landclass.geodata.prepare.derived import texture_bands
from landclass.geodata.prepare.recipes import with_derived
from landclass.geodata.raster import stack
from landclass.geodata.raster.encoding import Encoding
from landclass.geodata.raster.layer import RasterLayer
from landclass.geodata.raster.source import RasterSource


def test_a_computed_band_with_a_halo_is_written_beside_a_stored_one(monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 256)
    values = np.random.default_rng(0).random((40, 48)).astype(np.float32)
    path = raster(values, options=["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"])
    source = RasterSource.of(QgsRasterLayer(path, "own"))
    stored = RasterLayer(source, Path(), QgsCoordinateTransformContext(), SILENT)
    alone = stack.Stack.of([stored], stored.grid)
    means = texture_bands("own", 0, Texture([Measure.MEAN], 3, 16, 0, 1), SILENT)
    both, _ = with_derived(alone, [means], SILENT)
    assert len(both.windows()) == 9

    encoding = Encoding(np.dtype(np.float32), None, band_names=tuple(both.names))
    blocks = both.map(lambda block: (block.window, [block.values.T]), SILENT)
    write_rasters([(Path(written := fresh(".tif")), encoding)], both.grid, blocks)
    sums, counts = (
        ndimage.uniform_filter(part, mode="constant") for part in (values, np.ones((40, 48)))
    )
    assert np.allclose(pixels(written), [values, sums / counts], atol=1e-6)
    with gdal.Open(written) as dataset:
        assert dataset.GetRasterBand(2).GetDescription() == "own mean"
