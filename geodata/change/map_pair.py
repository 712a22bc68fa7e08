"""Two class maps on one grid, over the ground that both reach."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Array, distinct, sum_by_key
from ...core.change.fill_border import FILL_CODES, NO_DATA, OTHER_CLASS, SUSPECT, may_be_fill
from ...core.change.small_changes import DateReader
from ...core.errors import MAX_CLASSES, LandClassError
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ..deliver.classes import recoded
from ..raster.class_raster import ClassRaster
from ..raster.grid import Grid
from ..raster.image import finest_layer, require_overlap

_SLACK_PIXELS = 1e-3


class MapPair:
    """`grid` is a part of the finer map's, and all windows are in it."""

    def __init__(self, before: ClassRaster, after: ClassRaster, monitor: Monitor) -> None:
        require_overlap(after.layer, before.grid, f"“{before.name}”")
        finer = finest_layer([before.layer, after.layer])
        coarser = after.layer if finer is before.layer else before.layer
        self.maps = before.on(finer.grid), after.on(finer.grid)
        self._extent = _overlap(finer.grid, coarser.grid)
        self.grid = finer.grid.part(self._extent)
        cut = map(self._cut, self.maps[0].stack.windows(self.maps[1].stack))
        self.windows = [window for window in cut if min(window.shape) > 0]
        self.codes = self._codes(monitor)
        """Those that each map has on this ground."""

    def _cut(self, window: Window) -> Window:
        """A window of the finer map, as far as it lies in this grid."""
        row, column = window.row - self._extent.row, window.column - self._extent.column
        bottom = min(row + window.height, self.grid.height)
        right = min(column + window.width, self.grid.width)
        row, column = max(row, 0), max(column, 0)
        return Window(row, column, bottom - row, right - column)

    def _uncut(self, window: Window) -> Window:
        row, column = window.row + self._extent.row, window.column + self._extent.column
        return Window(row, column, *window.shape)

    def _codes(self, monitor: Monitor) -> list[Array]:
        def codes_in(window: Window) -> list[Array]:
            codes = []
            for raster in self.maps:
                codes.append(sum_by_key(raster.codes(raster.stack.read(window).rows()))[0])
                raster.limit_classes(codes[-1], MAX_CLASSES)
            return codes

        parts = monitor.map(codes_in, [self._uncut(window) for window in self.windows])
        codes = [distinct(np.concatenate(part)) for part in zip(*parts)]
        for raster, present in zip(self.maps, codes):
            raster.limit_classes(present, MAX_CLASSES)
            if not len(present):
                raise LandClassError(
                    f"“{raster.name}” has no data where the two maps overlap. "
                    "Check its nodata value."
                )
        return codes

    def reader(self, states: Sequence[Array], unseen: int) -> DateReader:
        """Given the state for each of each map's `codes`."""
        before, after = (self._recoded(date, states[date], unseen) for date in (0, 1))
        return lambda window: (before(window), after(window))

    def _recoded(self, date: int, numbers: Array, nodata: int) -> Callable[[Window], Array]:
        read = recoded(self.maps[date], self.codes[date], numbers, nodata)
        return lambda window: read(self._uncut(window))

    def possible_fill(self, monitor: Monitor) -> tuple[ClassRaster, int] | None:
        """A map with no nodata tag, and a code of it that has no name, lies as a border of fill
        does, and would count as change."""
        for date, raster in enumerate(self.maps):
            if raster.encoding.nodata is not None or raster.encoding.record:
                continue
            legend = raster.legend(self.codes[date])[0]
            for code, name in zip(legend.codes, legend.names):
                if code not in FILL_CODES or name != str(code):
                    continue
                readers = [
                    self._recoded(
                        at, np.where(self.codes[at] == code, SUSPECT, OTHER_CLASS), NO_DATA
                    )
                    for at in (date, 1 - date)
                ]
                if may_be_fill(readers, self.grid.shape, len(legend) <= 2, monitor):
                    return raster, code
        return None


def _rim_within(grid: Grid, other: Grid) -> tuple[Array, Array]:
    """The corners of the pixels round a grid's edge that lie on the other: their columns and rows
    (2, n) in the one, and in the other."""
    across, down = np.arange(grid.width + 1.0), np.arange(grid.height + 1.0)
    sides = [np.broadcast_arrays(across, row) for row in (0, grid.height)]
    sides += [np.broadcast_arrays(column, down) for column in (0, grid.width)]
    own = np.hstack(sides)
    theirs = np.array(other.to_pixels(*grid.crs.transform(*grid.to_map(*own), other.crs)))
    limit = np.array([[other.width], [other.height]])
    within = np.all((theirs > -_SLACK_PIXELS) & (theirs < limit + _SLACK_PIXELS), axis=0)
    return own[:, within], theirs[:, within]


def _overlap(grid: Grid, other: Grid) -> Window:
    """The window of a grid that holds all that the other covers of it."""
    whole = Window(0, 0, *grid.shape)
    wraps = any(grid.shifts_onto(other)) or any(other.shifts_onto(grid))
    # In degrees the edge of a map that lies across 180°, or round a pole, does not enclose it.
    if grid.matches(other) or wraps or other.wraps_in(grid.crs):
        return whole
    rim = np.hstack([_rim_within(grid, other)[0], _rim_within(other, grid)[1]])
    if not rim.size:
        return whole
    left, top = np.floor(rim.min(axis=1) + _SLACK_PIXELS).astype(np.int64).tolist()
    right, bottom = np.ceil(rim.max(axis=1) - _SLACK_PIXELS).astype(np.int64).tolist()
    return Window(top, left, bottom - top, right - left) if top < bottom and left < right else whole
