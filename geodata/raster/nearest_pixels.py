"""Which pixel of a scene lies under each pixel of another grid, for the usual pairs of grids.

All bands and dates on one grid share the answer, which GDAL would work out for each file."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.arrays import Array
from ...core.geometry.runs import Window
from .grid import Grid

# As GDAL does, a centre on the edge between two pixels takes the later one.
_TIE = 1e-10
# Over this distance a change of UTM zone departs from a straight line by a few centimetres.
_LATTICE_METRES = 5_000
_MAX_LATTICE_STEP = 256
_MAX_RECENT = 8
_recent = threading.local()


@dataclass(frozen=True)
class NearestPixels:
    source: Window | None
    """The part of the scene to read; None if the window misses it."""
    outside: Array
    """Which pixels of the window lie beyond the scene."""
    places: tuple[Array, ...] = ()
    """Within that part: the flat number of each pixel or, where rows and columns are independent,
    the row of each row and the column of each column."""

    def take(self, values: Array) -> Array:
        """From the source's (bands, pixels) to the window's."""
        if self.source is None or len(self.places) == 1:
            return values.take(self.places[0], axis=1)
        image = values.reshape(-1, *self.source.shape)
        for axis in (2, 1):
            if not np.array_equal(self.places[axis - 1], np.arange(image.shape[axis])):
                image = image.take(self.places[axis - 1], axis=axis)
        return image.reshape(len(image), -1)


def nearest_pixels(scene: Grid, grid: Grid, window: Window) -> NearestPixels | None:
    """None where the grids are turned, in degrees, or in CRSs other than two UTM zones."""
    recent = vars(_recent)
    key = scene, grid, window
    if key not in recent.setdefault("answers", {}):
        if len(recent["answers"]) >= _MAX_RECENT:
            del recent["answers"][next(iter(recent["answers"]))]
        recent["answers"][key] = _nearest(scene, grid, window)
    return recent["answers"][key]


def _nearest(scene: Grid, grid: Grid, window: Window) -> NearestPixels | None:
    if _are_parallel(scene, grid):
        return _along_each_axis(scene, grid, window)
    if lattice := _lattice(scene, grid):
        return _interpolated(scene, lattice, window)
    return None


@lru_cache(maxsize=1024)
def _are_parallel(scene: Grid, grid: Grid) -> bool:
    is_turned = any(side.transform[2] or side.transform[4] for side in (scene, grid))
    return not is_turned and scene.crs.agrees_with(grid.crs) and not scene.crs.is_geographic


def _along_each_axis(scene: Grid, grid: Grid, window: Window) -> NearestPixels:
    down = np.arange(window.row, window.row + window.height) + 0.5
    across = np.arange(window.column, window.column + window.width) + 0.5
    x, y = grid.to_map(across, np.array(0))[0], grid.to_map(np.array(0), down)[1]
    columns, rows = (np.floor(exact + _TIE).astype(np.intp) for exact in scene.to_pixels(x, y))
    beyond_rows = (rows < 0) | (rows >= scene.height)
    beyond_columns = (columns < 0) | (columns >= scene.width)
    outside = (beyond_rows[:, None] | beyond_columns).ravel()
    if beyond_rows.all() or beyond_columns.all():
        return NearestPixels(None, outside)
    source = _clipped(scene, rows, columns)
    return NearestPixels(source, outside, (rows - source.row, columns - source.column))


def _clipped(scene: Grid, rows: Array, columns: Array) -> Window:
    """Brings the rows and columns into the scene, and gives the window that holds them."""
    np.clip(rows, 0, scene.height - 1, out=rows)
    np.clip(columns, 0, scene.width - 1, out=columns)
    top, left = int(rows.min()), int(columns.min())
    return Window(top, left, int(rows.max()) + 1 - top, int(columns.max()) + 1 - left)


@lru_cache(maxsize=256)
def _lattice(scene: Grid, grid: Grid) -> tuple[int, Array] | None:
    """A step, and the scene's exact (columns, rows) at every so many pixels of the grid."""
    if not (scene.crs.wkt and grid.crs.wkt):
        return None
    own, other = scene.crs.to_gdal(), grid.crs.to_gdal()
    if not (own.GetUTMZone() and other.GetUTMZone() and own.IsSameGeogCS(other)):
        return None
    step = int(
        np.clip(_LATTICE_METRES / np.abs(grid.transform)[[1, 2]].sum(), 1, _MAX_LATTICE_STEP)
    )
    row, column = np.meshgrid(
        *(np.arange(size // step + 2, dtype=float) * step + 0.5 for size in grid.shape),
        indexing="ij",
    )
    x, y = grid.crs.transform(*grid.to_map(column.ravel(), row.ravel()), scene.crs)
    exact = np.array(scene.to_pixels(x, y)).reshape(2, *row.shape)
    return (step, exact) if np.isfinite(exact).all() else None


def _interpolated(scene: Grid, lattice: tuple[int, Array], window: Window) -> NearestPixels:
    step, exact = lattice
    cells, across = np.divmod(np.arange(window.column, window.column + window.width), step)
    bands, down = np.divmod(np.arange(window.row, window.row + window.height), step)
    near = exact[:, bands[0] : bands[-1] + 2]
    lines = near[..., cells] + (near[..., cells + 1] - near[..., cells]) * (across / step)
    columns, rows = places = np.empty((2, *window.shape), np.intp)
    for band in range(bands[-1] - bands[0] + 1):
        part = slice(*np.searchsorted(bands, [bands[0] + band, bands[0] + band + 1]))
        for line, out in zip(lines, places):
            between = np.outer(down[part] / step, line[band + 1] - line[band])
            between += line[band]
            out[part] = np.floor(between, out=between)
    outside = (rows < 0) | (rows >= scene.height) | (columns < 0) | (columns >= scene.width)
    if outside.all():
        return NearestPixels(None, outside.ravel())
    source = _clipped(scene, rows, columns)
    rows *= source.width
    rows += columns
    rows -= source.row * source.width + source.column
    return NearestPixels(source, outside.ravel(), (rows.ravel(),))
