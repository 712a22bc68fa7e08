"""Writing result rasters as GeoTIFFs, with their legend and record."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ...core.arrays import Array
from ...core.geometry.runs import Window
from ..errors import closing, writing
from ..raster.encoding import SOFTWARE, SOFTWARE_KEY, Encoding, describe, legend_rows
from ..raster.grid import Grid
from .overviews import Overviews


def write_rasters(
    targets: Sequence[tuple[Path, Encoding]],
    grid: Grid,
    blocks: Iterable[tuple[Window, Sequence[Array]]],
) -> None:
    """Write a GeoTIFF for each target, from blocks that have an image for each: (rows, columns),
    or (bands, rows, columns) where the encoding names its bands."""
    opened: list[_Target] = []
    with writing(targets[0][0].name), ExitStack() as files:
        for window, images in blocks:
            for path, encoding in targets[len(opened) :]:
                dataset = files.enter_context(closing(_create(path, grid, encoding, window)))
                opened.append(_Target(dataset, encoding))
            for target, image in zip(opened, images):
                target.write(window, image.reshape(-1, *window.shape))
        for target in opened:
            target.finish()
    for path, encoding in targets:
        # Older GDALs let some failed writes pass, which leaves a short file or a broken directory.
        with writing(path.name), gdal.Open(str(path)) as written:
            if path.stat().st_size < grid.size * encoding.dtype.itemsize * written.RasterCount:
                raise OSError("the file came out incomplete")
            written.ReadAsArray(window.column, window.row, window.width, window.height)
            _copy_legend_beside(written)


def relabel(path: Path, encoding: Encoding, declined: bool) -> None:
    """Give a written map another legend, where that is known only once all of it has been seen."""
    with writing(path.name):
        with closing(gdal.Open(str(path), gdal.GA_Update)) as dataset:
            _set_colour_table(dataset, encoding)
            describe(dataset, encoding, declined)
        with gdal.Open(str(path)) as written:
            _copy_legend_beside(written)


class _Target:
    def __init__(self, dataset: gdal.Dataset, encoding: Encoding) -> None:
        self._dataset, self._encoding, self._declined = dataset, encoding, False
        # Named bands are an image to work on, and not a map to look at.
        self._overviews = None if encoding.band_names else Overviews(dataset)

    def write(self, window: Window, bands: Array) -> None:
        for number, values in enumerate(bands, 1):
            band = self._dataset.GetRasterBand(number)
            band.WriteArray(values, window.column, window.row)
            band.FlushCache()
        if self._overviews:
            self._overviews.write(window, bands[0])
        if self._encoding.unclassified is not None and not self._declined:
            self._declined = bool(np.any(bands == self._encoding.unclassified))

    def finish(self) -> None:
        if self._overviews:
            self._overviews.flush()
        describe(self._dataset, self._encoding, self._declined)
        self._dataset.FlushCache()


def _copy_legend_beside(written: gdal.Dataset) -> None:
    """From 3.12 GDAL keeps the attribute table inside the file, where older ones do not look."""
    band = written.GetRasterBand(1)
    if table := band.GetDefaultRAT():
        with gdal.config_option("GTIFF_WRITE_RAT_TO_PAM", "YES"):
            band.SetDefaultRAT(table.Clone())
            written.FlushCache()


def _create(path: Path, grid: Grid, encoding: Encoding, first: Window) -> gdal.Dataset:
    options = ["BIGTIFF=IF_SAFER"]
    count = len(encoding.band_names) or 1
    if count > 1:
        options += ["INTERLEAVE=BAND", "PHOTOMETRIC=MINISBLACK"]
    if first.width < grid.width:
        common = math.gcd(first.width, first.height)
        side = next((side for side in (256, 128, 64) if common % side == 0), 256)
        # Tiles are stored whole, so a ribbon of a few rows gets low ones.
        height = min(side, 16 * math.ceil(grid.height / 16))
        options += ["TILED=YES", f"BLOCKXSIZE={side}", f"BLOCKYSIZE={height}"]
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(encoding.dtype)
    driver = gdal.GetDriverByName("GTiff")
    dataset = driver.Create(str(path), grid.width, grid.height, count, kind, options)
    dataset.SetGeoTransform(grid.transform)
    dataset.SetMetadataItem(SOFTWARE_KEY, SOFTWARE)
    if grid.crs.wkt:
        dataset.SetSpatialRef(grid.crs.to_gdal())
    for number in range(1, count + 1):
        band = dataset.GetRasterBand(number)
        if encoding.nodata is not None:
            band.SetNoDataValue(encoding.nodata)
        if encoding.band_names:
            band.SetDescription(encoding.band_names[number - 1])
        if any(encoding.band_units):
            band.SetUnitType(encoding.band_units[number - 1])
    _set_colour_table(dataset, encoding)
    return dataset


def _set_colour_table(dataset: gdal.Dataset, encoding: Encoding) -> None:
    """For other software; QGIS prefers the attribute table. A GeoTIFF has room for one only with
    one band of unsigned codes of 8 or 16 bits."""
    if encoding.legend and encoding.dtype in (np.uint8, np.uint16) and dataset.RasterCount == 1:
        palette = gdal.ColorTable()
        for code, _, colour in legend_rows(encoding, True):
            palette.SetColorEntry(code, (*colour, 255))
        dataset.GetRasterBand(1).SetColorTable(palette)
