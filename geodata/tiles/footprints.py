"""Where grids of one CRS lie in each other's pixels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...core.geometry.runs import Window
from ..crs import Crs
from ..raster.grid import Grid

# In pixels. World files and coordinates in degrees are rounded by less.
_MAX_ROUNDING = 0.025


def bounds(grids: Sequence[Grid], onto: Grid | None = None) -> Array:
    """(grids, 4): the least row and column of `onto`, then the greatest. Without it, y and x."""
    sizes = np.array([grid.shape for grid in grids], float)
    west, across, skew, north, tilt, down = np.array([grid.transform for grid in grids]).T
    rows, columns = np.outer([0, 0, 1, 1], sizes[:, 0]), np.outer([0, 1, 0, 1], sizes[:, 1])
    x, y = west + columns * across + rows * skew, north + columns * tilt + rows * down
    x, y = onto.to_pixels(x, y) if onto else (x, y)
    return np.column_stack([y.min(axis=0), x.min(axis=0), y.max(axis=0), x.max(axis=0)])


def areas(boxes: Array) -> Array:
    return np.prod((boxes[..., 2:] - boxes[..., :2]).clip(0), axis=-1)


def shared_areas(boxes: Array, box: Array) -> Array:
    return areas(np.hstack([np.maximum(boxes[:, :2], box[:2]), np.minimum(boxes[:, 2:], box[2:])]))


def overlapping(boxes: Array) -> Array:
    """Which of a few boxes share some area with another."""
    return np.array([np.count_nonzero(shared_areas(boxes, box)) > 1 for box in boxes], bool)


def hull(boxes: Array) -> Array:
    return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))


def window_of(box: Array) -> Window:
    top, left, bottom, right = box.tolist()
    return Window(top, left, bottom - top, right - left)


def box_of(window: Window) -> Array:
    row, column, height, width = window
    return np.array([row, column, row + height, column + width], np.int64)


def around(window: Window, margin: int) -> Window:
    """With a margin on every side, even beyond the grid."""
    row, column, height, width = window
    return Window(row - margin, column - margin, height + 2 * margin, width + 2 * margin)


def shared(first: Window, second: Window) -> Window | None:
    row, column = max(first.row, second.row), max(first.column, second.column)
    height = min(first.row + first.height, second.row + second.height) - row
    width = min(first.column + first.width, second.column + second.width) - column
    return Window(row, column, height, width) if height > 0 and width > 0 else None


def within(window: Window, outer: Window) -> Window:
    """The window, counted from the corner of another."""
    return window._replace(row=window.row - outer.row, column=window.column - outer.column)


class Footprints:
    """The whole pixels of one grid that each of some others touches. They may lie beyond it."""

    def __init__(self, grids: Sequence[Grid], onto: Grid) -> None:
        exact = bounds(grids, onto)
        edges = np.floor(exact[:, :2] + _MAX_ROUNDING), np.ceil(exact[:, 2:] - _MAX_ROUNDING)
        self.boxes = np.hstack(edges).astype(np.int64)

    def window(self, place: int) -> Window:
        return window_of(self.boxes[place])

    def hull(self) -> Window:
        return window_of(hull(self.boxes))

    def meeting(self, window: Window) -> dict[int, Window]:
        """The places of those that share pixels with a window, in order, and those pixels."""
        box = box_of(window)
        first, last = np.maximum(self.boxes[:, :2], box[:2]), np.minimum(self.boxes[:, 2:], box[2:])
        places = np.flatnonzero((first < last).all(axis=1)).tolist()
        return {place: window_of(np.append(first[place], last[place])) for place in places}

    def uncovered(self, window: Window) -> Array:
        """Which pixels of the window lie in none, flat."""
        bare = np.ones(window.shape, bool)
        for part in self.meeting(window).values():
            bare[part.slices(window)] = False
        return bare.ravel()


def grid_over(grids: Sequence[Grid], like: Grid) -> Grid:
    """The least grid with the pixels of `like` that holds them all."""
    return like.part(Footprints(grids, like).hull())


class Lattices:
    """Keys that are equal for grids with one CRS, or with pixels that coincide."""

    def __init__(self) -> None:
        self._same: dict[Crs, Crs] = {}
        self._first: dict[tuple[object, ...], Grid] = {}

    def crs(self, grid: Grid) -> Crs:
        """One CRS can be written in several ways."""
        if grid.crs not in self._same:
            known = (crs for crs in self._same.values() if crs.wkt and crs.agrees_with(grid.crs))
            self._same[grid.crs] = next(known, grid.crs) if grid.crs.wkt else grid.crs
        return self._same[grid.crs]

    def axes(self, grid: Grid) -> tuple[object, ...]:
        """The CRS, and the directions of the rows and the columns."""
        _, across, skew, _, tilt, down = grid.transform
        angles = np.arctan2([tilt + 0.0, skew + 0.0], [across, down]).round(9)
        return (self.crs(grid), *angles.tolist())

    def of(self, grid: Grid) -> tuple[object, ...]:
        west, across, skew, north, tilt, down = grid.transform
        kind = (*self.axes(grid), f"{np.hypot(across, tilt):.8g} {np.hypot(skew, down):.8g}")
        corner = self._first.setdefault(kind, grid).to_pixels(np.array(west), np.array(north))
        steps = round(0.5 / _MAX_ROUNDING)
        return (*kind, *(round(float(pixels) * steps) % steps for pixels in corner))
