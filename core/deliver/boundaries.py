"""Tracing the boundaries of the patches in one tile of a class map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, spread
from ..geometry.runs import Window
from ..monitor import Monitor
from .paths import CLOSED, Paths, chained
from .simplify import LineNetwork, corners_to_keep

EAST, SOUTH, WEST, NORTH = range(4)


class PatchSizes(NamedTuple):
    """Of a tile. Each is indexed by number, and has a last entry for no data."""

    area: Array
    """Each patch's pixels, in the whole map."""
    feature: Array
    """The feature that each patch is a part of."""
    spare: Array
    """The pixels that each feature may lose in this tile."""


class Boundaries:
    """The corners at which a boundary turns, forks or leaves the tile, and the edges between them.
    An edge is there once for the patch on each side, heading so that it has that on its right.

    `framed` is the tile's classes with one more pixel all round, and 0 for no data. `patches` is
    the tile's own pixels as numbers of patches, with -1 for no data.
    """

    def __init__(self, framed: Array, patches: Array) -> None:
        self._shape = height, width = patches.shape
        across, down = framed[:, 1:] != framed[:, :-1], framed[1:] != framed[:-1]
        upright, level = across[1:] | across[:-1], down[:, 1:] | down[:, :-1]
        is_corner = upright & level
        is_corner[[0, -1]] |= upright[[0, -1]]
        is_corner[:, [0, -1]] |= level[:, [0, -1]]
        place = np.flatnonzero(is_corner)
        self._y, self._x = np.divmod(place.astype(np.int32), np.int32(width + 1))

        # For each corner and heading, the pixel ahead on the right. That on the left is the one
        # of the heading before.
        pixel, framed_patches = place + self._y, np.pad(patches, 1, constant_values=-1).ravel()
        self._classes = np.empty((len(place), 4), framed.dtype)
        self._patches = np.empty((len(place), 4), patches.dtype)
        for heading, step in enumerate([width + 3, width + 2, 0, 1]):
            self._classes[:, heading] = framed.ravel()[step:].take(pixel)
            self._patches[:, heading] = framed_patches[step:].take(pixel)
        self._parts = np.empty((len(place), 4), bool)
        for heading in range(4):
            self._parts[:, heading] = self._classes[:, heading] != self._classes[:, heading - 1]
        self._edges = np.flatnonzero(self._parts & (self._patches >= 0))
        """Each is 4 × the corner that it leaves + its heading."""

    def _edge_ends(self) -> Array:
        """The corner at which each edge ends, which is the next one in its heading."""
        corners = np.arange(len(self._x), dtype=np.int32)
        by_column = np.argsort(self._x.astype(np.uint16), kind="stable")
        ahead = np.empty((len(corners), 4), np.int32)
        ahead[:, EAST], ahead[:, WEST] = corners + 1, corners - 1
        ahead[by_column, SOUTH] = np.roll(by_column, -1)
        ahead[by_column, NORTH] = np.roll(by_column, 1)
        return ahead.take(self._edges)

    def _following(self, end: Array) -> Array:
        """For each edge, the place in `_edges` of the one that goes on from its end.

        It turns left wherever the patch allows. Where two of its pixels meet at a corner that makes
        a shell and a hole that touch, which is valid, and not a ring that touches itself.
        """
        edges, patches = self._edges, self._patches
        patch, heading = patches.take(edges), edges.astype(np.uint8) & 3
        at_end = np.multiply(end, 4, dtype=np.intp)
        goes_left = patches.take(at_end + ((heading + 3) & 3)) == patch
        goes_right = ~goes_left & (patches.take(at_end + heading) != patch)
        number = np.empty(patches.size, np.int32)
        number[edges] = np.arange(len(edges), dtype=np.int32)
        return number.take(at_end + ((heading + goes_right - goes_left) & 3)).astype(np.intp)

    def _on_seam(self, window: Window, shape: tuple[int, int]) -> Array:
        on_seam = np.zeros(len(self._x), bool)
        for along, first, size, whole in zip((self._y, self._x), window, window.shape, shape):
            if first:
                on_seam |= along == 0
            if first + size < whole:
                on_seam |= along == size
        return on_seam

    def paths(
        self,
        window: Window,
        shape: tuple[int, int],
        tolerance: float,
        sizes: PatchSizes,
        monitor: Monitor,
    ) -> Paths:
        """In a map of that shape, cut at the tile's seams."""
        edges, end = self._edges, self._edge_ends()
        following, is_cut = self._following(end), self._on_seam(window, shape).take(end)
        following[is_cut] = -1
        order, size = chained(following)
        del following
        monitor.check()

        ends = np.cumsum(size)
        first, last, corner = order[ends - size], order[ends - 1], edges[order] >> 2
        corners = np.column_stack([self._x + window.column, self._y + window.row]).astype(np.int32)

        def key(leaving: Array) -> Array:
            column, row = corners[leaving >> 2].T.astype(np.int64)
            keys = 4 * (row * (shape[1] + 1) + column) + leaving % 4
            return spread(keys, cut, len(size), CLOSED)

        cut = np.flatnonzero(is_cut[last])
        turning_left = 4 * end[last[cut]] + ((edges[last[cut]] + 3) & 3)
        start, stop = key(edges[first[cut]]), key(turning_left)
        if tolerance and len(edges):
            network = self._network(edges[order], ends, end[last], sizes)
            kept = corners_to_keep(network, tolerance, monitor)[corner]
            corner, size = corner[kept], np.add.reduceat(kept, ends - size, dtype=np.intp)
        patch = self._patches.take(edges[first])
        owners = patch.astype(np.int64), sizes.feature[patch]
        return Paths(corners.take(corner, axis=0), size, *owners, start, stop)

    def _network(
        self, edges: Array, ends: Array, last_corners: Array, sizes: PatchSizes
    ) -> LineNetwork:
        """Of the edges in the order of their paths, which end at `ends`."""
        height, width = self._shape
        inner = (self._x > 0) & (self._x < width) & (self._y > 0) & (self._y < height)
        is_bend = inner & (self._parts.sum(axis=1) == 2)
        # A border is simplified once, as the higher of its two classes has it.
        higher = self._classes > np.roll(self._classes, 1, axis=1)
        free = is_bend[edges >> 2] & higher.ravel()[edges]
        free[0] = free[ends[:-1]] = False
        right, left = self._patches.ravel()[edges], self._patches[edges >> 2, (edges - 1) & 3]
        return LineNetwork(
            x=self._x.astype(np.int64),
            y=self._y.astype(np.int64),
            shape=self._shape,
            smallest=sizes.area[self._patches].min(axis=1),
            lines=np.insert(edges >> 2, ends, last_corners),
            free=np.insert(free, ends, False),
            right=np.insert(sizes.feature[right], ends, -1),
            left=np.insert(sizes.feature[left], ends, -1),
            spare=sizes.spare,
        )
