"""Overviews that are filled from a raster's blocks as those are written.

Each of their pixels is the one at its centre in the full raster, so no code is invented and the
classes keep their shares.
"""

from __future__ import annotations

import numpy as np
from osgeo import gdal

from ...core.arrays import Array
from ...core.geometry.runs import Window

# A level at half size would add a quarter to the file. Without it a screen never needs more than
# sixteen times its own pixels.
_FIRST_FACTOR = 4
_MIN_SIDE = 256
_MAX_PIXELS_HELD = 1 << 21


def _centres(full: int, reduced: int) -> Array:
    """The row or column of the full raster at the centre of each of an overview's."""
    return (2 * np.arange(reduced, dtype=np.int64) + 1) * full // (2 * reduced)


class Overviews:
    """Those of a new dataset of one band. A small raster gets none."""

    def __init__(self, dataset: gdal.Dataset) -> None:
        height, width = dataset.RasterYSize, dataset.RasterXSize
        factors, factor = [], _FIRST_FACTOR
        while max(height, width) >= factor * _MIN_SIDE and min(height, width) >= factor:
            factors.append(factor)
            factor *= 2
        if factors:
            dataset.BuildOverviews("NONE", factors)
        band = dataset.GetRasterBand(1)
        self._levels = [
            (level, _centres(height, level.YSize), _centres(width, level.XSize))
            for level in map(band.GetOverview, range(band.GetOverviewCount()))
        ]
        self._held = 0

    def write(self, window: Window, image: Array) -> None:
        """`image` is the window's values (rows, columns)."""
        for level, rows, columns in self._levels:
            top, bottom = np.searchsorted(rows, [window.row, window.row + window.height])
            left, right = np.searchsorted(columns, [window.column, window.column + window.width])
            if top < bottom and left < right:
                part = image[rows[top:bottom] - window.row]
                part = part.take(columns[left:right] - window.column, axis=1)
                level.WriteArray(part, int(left), int(top))
                self._held += part.size
        # Not after every block: one fills only a part of each tile, which would be read back.
        if self._held > _MAX_PIXELS_HELD:
            self.flush()

    def flush(self) -> None:
        for level, _, _ in self._levels:
            level.FlushCache()
        self._held = 0
