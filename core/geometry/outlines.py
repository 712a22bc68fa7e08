"""Polygons as arrays of edges, and the pixels that they cover."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, ranges, run_starts, sum_by_pair
from ..monitor import SILENT, Monitor
from .runs import Runs, Window

_MIN_COVER = 1e-12
# In pixels. A line that only grazes a pixel's corner or edge is not in it.
_MIN_CROSSING = 1e-6


class Extent(NamedTuple):
    west: float
    east: float
    south: float
    north: float

    @classmethod
    def of(cls, x: Array, y: Array) -> Extent:
        """NaN for no points."""
        return cls(x.min(), x.max(), y.min(), y.max()) if len(x) else cls(*[np.nan] * 4)

    def meets(self, other: Extent) -> bool:
        across = self.west <= other.east and other.west <= self.east
        return across and self.south <= other.north and other.south <= self.north

    def __str__(self) -> str:
        if np.isnan(self.west):
            return "nothing"
        return f"x {self.west:.8g} to {self.east:.8g}, y {self.south:.8g} to {self.north:.8g}"


@dataclass(frozen=True)
class Outlines:
    """Closed rings laid end to end. A point is a ring of one vertex, and a line is a ring that
    goes there and back."""

    count: int
    """The number of features, with or without rings."""
    x: Array
    y: Array
    ring_size: Array
    ring_owner: Array
    ring_is_hole: Array

    def edges(self) -> tuple[Array, Array]:
        """Each edge's first vertex, whose successor ends it, and its ring."""
        ring = np.repeat(np.arange(len(self.ring_size)), self.ring_size)
        first = np.flatnonzero(ring[:-1] == ring[1:])
        return first, ring[first]

    def signed_ring_areas(self) -> Array:
        if not len(self.x):
            return np.zeros(0)
        starts = self.first_vertices()
        # From each ring's first vertex, so that large coordinates do not cancel.
        width = self.x - np.repeat(self.x[starts], self.ring_size)
        width[:-1] += width[1:]
        width[:-1] *= np.diff(self.y)
        width[starts + self.ring_size - 1] = 0
        return np.add.reduceat(width, starts) / 2

    def batches(self, rings: int = 4_000) -> Iterator[Outlines]:
        """A few whole features at a time, with their owners unchanged."""
        edges = np.append(0, np.cumsum(self.ring_size))
        cuts = sorted({0, *np.searchsorted(self.ring_owner, self.ring_owner[::rings]).tolist()})
        for first, last in zip(cuts, [*cuts[1:], len(self.ring_size)]):
            part, vertices = slice(first, last), slice(edges[first], edges[last])
            described = self.ring_size[part], self.ring_owner[part], self.ring_is_hole[part]
            yield Outlines(self.count, self.x[vertices], self.y[vertices], *described)

    def of_features(self, features: Array) -> Outlines:
        """Only their rings, with their owners unchanged."""
        rings = np.isin(self.ring_owner, features)
        vertices = ranges(self.first_vertices()[rings], self.ring_size[rings])
        described = self.ring_size[rings], self.ring_owner[rings], self.ring_is_hole[rings]
        return Outlines(self.count, self.x[vertices], self.y[vertices], *described)

    def areas(self, ring_areas: Array | None = None) -> Array:
        area = np.abs(self.signed_ring_areas() if ring_areas is None else ring_areas)
        return np.bincount(self.ring_owner, np.where(self.ring_is_hole, -area, area), self.count)

    def boxes(self) -> tuple[Array, Array]:
        """Each feature's least and greatest x and y, both (count, 2). NaN if it has no ring."""
        low, high = np.full((2, self.count, 2), np.nan)
        if len(self.x):
            rings = run_starts(self.ring_owner)
            owners, starts = self.ring_owner[rings], self.first_vertices()[rings]
            for axis, values in enumerate((self.x, self.y)):
                low[owners, axis] = np.minimum.reduceat(values, starts)
                high[owners, axis] = np.maximum.reduceat(values, starts)
        return low, high

    def extent(self) -> Extent:
        return Extent.of(self.x, self.y)

    def first_vertices(self) -> Array:
        """The first vertex of each ring."""
        return np.cumsum(self.ring_size, dtype=np.int64) - self.ring_size


def _directed_edges(outlines: Outlines, level: Array) -> tuple[Array, ...]:
    """Edges whose ends differ in level, from the top down: x0, y0, x1, y1, the owner, and +1 or -1
    for whether the polygon lies to the right."""
    first, ring = outlines.edges()
    sloping = np.flatnonzero(level[first] != level[first + 1])
    first, ring = first[sloping], ring[sloping]
    down = outlines.y[first + 1] > outlines.y[first]
    inward = (outlines.signed_ring_areas() < 0) != outlines.ring_is_hole
    top, bottom = first + ~down, first + down
    ends = outlines.x[top], outlines.y[top], outlines.x[bottom], outlines.y[bottom]
    return (*ends, outlines.ring_owner[ring], np.where(inward[ring] == down, 1, -1))


def _crossed(low: Array, high: Array, first: int, last: int) -> tuple[Array, Array]:
    """Every whole number from low up to high, kept between first and last, and its entry."""
    low, high = (np.clip(end, first, last).astype(np.int64) for end in (low, high))
    return ranges(low, high - low), np.repeat(np.arange(len(low)), high - low)


def centre_runs(outlines: Outlines, height: int, width: int, monitor: Monitor = SILENT) -> Runs:
    """The pixels whose centres lie inside each polygon, given in pixel coordinates."""
    parts = list(outlines.batches())
    return Runs.joined(
        list(monitor.without_progress().map(lambda part: _centre_runs(part, height, width), parts))
    )


def _centre_runs(outlines: Outlines, height: int, width: int) -> Runs:
    x0, y0, x1, y1, owner, sign = _directed_edges(outlines, np.ceil(outlines.y - 0.5))
    row, edge = _crossed(np.ceil(y0 - 0.5), np.ceil(y1 - 0.5), 0, height)
    x = x0[edge] + (row + 0.5 - y0[edge]) * ((x1 - x0) / (y1 - y0))[edge]
    column = np.clip(np.ceil(x - 0.5), 0, width).astype(np.int64)
    order = np.argsort((row * outlines.count + owner[edge]) * (width + 1) + column)
    row, column, edge = row[order], column[order], edge[order]
    inside = np.flatnonzero((np.cumsum(sign[edge])[:-1] != 0) & (column[1:] > column[:-1]))
    return Runs.sorted(row[inside], column[inside], column[inside + 1], owner[edge[inside]])


def point_runs(x: Array, y: Array, owner: Array, height: int, width: int) -> Runs:
    """The pixel beneath each point that is on the grid."""
    on = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return Runs.sorted(np.floor(y[on]), np.floor(x[on]), np.floor(x[on]) + 1, owner[on])


def line_runs(outlines: Outlines, height: int, width: int) -> Runs:
    """The pixels that each owner's edges pass through, given in pixel coordinates."""
    first, ring = outlines.edges()
    x0, y0 = outlines.x[first], outlines.y[first]
    across, down = outlines.x[first + 1] - x0, outlines.y[first + 1] - y0

    def cells(one_end: Array, other_end: Array, count: int) -> tuple[Array, Array]:
        low = np.floor(np.minimum(one_end, other_end) + _MIN_CROSSING)
        high = np.ceil(np.maximum(one_end, other_end) - _MIN_CROSSING)
        return _crossed(low, np.maximum(high, low + 1), 0, count)

    row, edge = cells(y0, y0 + down, height)
    level = np.abs(down[edge]) < _MIN_CROSSING
    along = (np.array([row, row + 1]) - y0[edge]) / np.where(level, 1, down[edge])
    enters, leaves = x0[edge] + across[edge] * np.where(level, [[0], [1]], along.clip(0, 1))
    column, piece = cells(enters, leaves, width)
    owner = outlines.ring_owner[ring[edge[piece]]]
    owner, pixel, _ = sum_by_pair(owner, row[piece] * width + column)
    row, column = np.divmod(pixel, width)
    return Runs.sorted(row, column, column + 1, owner)


class Cover:
    """The exact share of each pixel that each polygon covers, worked out a window at a time.

    An edge adds its signed height to every pixel on its right, and a part of that to the pixel
    it passes through; a running sum along the row then gives the cover.
    """

    def __init__(self, outlines: Outlines) -> None:
        self._edges = _directed_edges(outlines, outlines.y)
        x0, y0, x1, y1, owner, _ = self._edges
        left, right = np.full(outlines.count, np.inf), np.full(outlines.count, -np.inf)
        np.minimum.at(left, owner, np.minimum(x0, x1))
        np.maximum.at(right, owner, np.maximum(x0, x1))
        self._left, self._right = left, right

    def runs(self, window: Window) -> Runs:
        top, bottom = window.row, window.row + window.height
        left, right = window.column, window.column + window.width
        _, y0, _, y1, owner, _ = self._edges
        near = np.flatnonzero((y1 > top) & (y0 < bottom))
        near = near[(self._right[owner[near]] > left) & (self._left[owner[near]] < right)]
        x0, y0, x1, y1, owner, sign = (part[near] for part in self._edges)

        row, edge = _crossed(np.floor(y0), np.ceil(y1), top, bottom)
        upper, lower = np.maximum(y0[edge], row), np.minimum(y1[edge], row + 1)
        slope = ((x1 - x0) / (y1 - y0))[edge]
        ends = [x0[edge] + (y - y0[edge]) * slope for y in (upper, lower)]
        west, east = np.minimum(*ends), np.maximum(*ends)

        # The columns just outside the window stand for all that lies beyond it.
        first = np.clip(np.floor(west), left - 1, right)
        column, piece = _crossed(first, np.maximum(np.floor(east), first) + 1, left - 1, right + 1)
        west, east = west[piece], east[piece]
        start = np.where(column < left, west, np.maximum(west, column))
        stop = np.where(column == right, east, np.minimum(east, column + 1))
        share = np.divide(stop - start, east - west, out=np.ones(len(piece)), where=east > west)
        rise = ((lower - upper) * sign[edge])[piece] * share
        own = rise * (column + 1 - (start + stop) / 2)

        stride = window.width + 2
        line = ((row - top) * len(self._left) + owner[edge])[piece]
        key = line * stride + column - left + 1
        order = np.argsort(key)
        key = key[order]
        cells = run_starts(key)
        if not len(cells):
            return Runs.sorted(cells, cells, cells, cells)
        line, column = np.divmod(key[cells], stride)
        column += left - 1
        rise, own = (np.add.reduceat(part[order], cells) for part in (rise, own))
        after = np.cumsum(rise)
        lines = run_starts(line)
        after -= np.repeat((after - rise)[lines], np.diff(lines, append=len(line)))
        following = np.append(np.where(line[1:] == line[:-1], column[1:], left), left)
        # Each cell that an edge passes through, and then the stretch up to the next such cell.
        weight = np.column_stack([after - rise + own, after]).ravel()
        start = np.column_stack([column, column + 1]).ravel().clip(left, right)
        stop = np.column_stack([column + 1, following]).ravel().clip(left, right)
        kept = np.flatnonzero((weight > _MIN_COVER) & (start < stop))
        row, owner = np.divmod(line[kept // 2], len(self._left))
        return Runs(row + top, start[kept], stop[kept], owner, weight[kept])
