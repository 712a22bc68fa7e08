"""Simplifying all the borders of a tile together, so that none comes to cross or touch another.

Bends are cut off in rounds, the slightest first, and never two neighbours at once. A bend goes only
if the triangle that it makes with its neighbours holds no other corner, and if they are not joined
already. No line can then cross the new one, since it would have to enter by an old one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, pair_keys, ranges, run_starts, scramble
from ..monitor import Monitor

# No cut takes more than this share of a patch, so small patches keep their shape and size.
_MAX_CUT_SHARE = 0.1
_ROUNDING = 1e-6


class LineNetwork(NamedTuple):
    x: Array
    y: Array
    """The corners, row by row, in a tile of `shape` pixels."""
    shape: tuple[int, int]
    smallest: Array
    """The area of the smallest patch at each corner."""
    lines: Array
    """The corners of each line, one line after another."""
    free: Array
    """Which entries of `lines` may go. The ends of a line may not."""
    right: Array
    left: Array
    """The feature on each side of each entry of `lines`."""
    spare: Array
    """The area that each feature may lose."""


def corners_to_keep(network: LineNetwork, tolerance: float, monitor: Monitor) -> Array:
    """A mask of the corners. None that goes is further than the tolerance from its new line."""
    lines, count = network.lines, len(network.lines)
    x, y = network.x[lines], network.y[lines]
    before, after = np.arange(count) - 1, np.minimum(np.arange(count) + 1, count - 1)
    kept, waiting = np.ones(len(network.x), bool), network.free.copy()
    # In a staircase all bends are alike, and a pattern in their order would favour one side.
    chance = scramble(np.arange(count)) * (_ROUNDING / 2**64)
    cost = np.full(count, np.inf)
    changed, spare = np.flatnonzero(waiting), network.spare.copy()
    while len(changed) or waiting.any():
        monitor.check()
        stray = _furthest(x, y, before[changed], after[changed])
        cost[changed] = np.where(stray <= tolerance, stray + chance[changed], np.inf)
        waiting[changed] = stray <= tolerance
        bends = np.flatnonzero(waiting)
        bends = bends[(cost[bends] < cost[before[bends]]) & (cost[bends] <= cost[after[bends]])]
        waiting[bends], cost[bends] = False, np.inf

        triangles = lines[np.array([before[bends], bends, after[bends]])]
        harmless = _is_slight(network, triangles)
        harmless[harmless] = _is_empty(network, kept, triangles[:, harmless])
        harmless[harmless] = _are_new(lines, kept, after, triangles[::2, harmless])
        bends = _affordable(network, bends[harmless], triangles[:, harmless], spare)
        kept[lines[bends]] = False
        previous, following = before[bends], after[bends]
        after[previous], before[following] = following, previous
        beside = np.zeros(count, bool)
        beside[previous] = beside[following] = True
        changed = np.flatnonzero(beside & network.free)
    return kept


def _furthest(x: Array, y: Array, first: Array, last: Array) -> Array:
    """How far the points between each first and last one stray from the line that joins those."""
    count = last - first - 1
    between = ranges(first + 1, count)
    across, down = (np.repeat(axis[last] - axis[first], count) for axis in (x, y))
    right, below = (axis[between] - np.repeat(axis[first], count) for axis in (x, y))
    along = ((right * across + below * down) / np.maximum(across**2 + down**2, 1)).clip(0, 1)
    squared = (right - along * across) ** 2 + (below - along * down) ** 2
    return np.sqrt(np.maximum.reduceat(squared, np.cumsum(count) - count))


def _signed_areas(network: LineNetwork, triangles: Array) -> Array:
    """For triangles (3, n). Positive where the line turns right, as rows are shown."""
    x, y = network.x[triangles], network.y[triangles]
    return ((x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])) / 2


def _affordable(network: LineNetwork, bends: Array, triangles: Array, spare: Array) -> Array:
    """The bends whose cutting takes no more from a feature than it can spare. `spare` is brought
    up to date."""
    area = _signed_areas(network, triangles)
    # The feature on the inside of a bend loses the triangle to the one on the outside.
    sides = network.right[bends], network.left[bends]
    loser, gainer, area = np.where(area > 0, *sides), np.where(area < 0, *sides), np.abs(area)
    order = np.argsort(loser, kind="stable")
    lost, starts = np.cumsum(area[order]), run_starts(loser[order])
    lost -= np.repeat((lost - area[order])[starts], np.diff(starts, append=len(order)))
    cuts = order[lost <= spare[loser[order]]]
    np.subtract.at(spare, loser[cuts], area[cuts])
    np.add.at(spare, gainer[cuts], area[cuts])
    return bends[cuts]


def _is_slight(network: LineNetwork, triangles: Array) -> Array:
    """For triangles (3, n). The new line must not lie on the tile's edge, which others share."""
    x, y = network.x[triangles], network.y[triangles]
    area = np.abs(_signed_areas(network, triangles))
    slight = area <= _MAX_CUT_SHARE * network.smallest[triangles[1]]
    for axis, size in zip((y, x), network.shape):
        slight &= (axis[0] != axis[2]) | (axis[0] % size > 0)
    return slight


def _is_empty(network: LineNetwork, kept: Array, triangles: Array) -> Array:
    """Whether no kept corner but its own three lies in or on each triangle, counted row by row."""
    x, y = network.x[triangles], network.y[triangles]
    top = y.min(axis=0)
    rows = y.max(axis=0) + 1 - top
    row, x, y = ranges(top, rows), np.repeat(x, rows, axis=1), np.repeat(y, rows, axis=1)
    next_x, next_y = np.roll(x, 1, axis=0), np.roll(y, 1, axis=0)
    crossing = x + (row - y) * (next_x - x) / np.where(next_y == y, np.inf, next_y - y)
    crosses = (row - y) * (row - next_y) <= 0
    west = np.ceil(np.where(crosses, crossing, np.inf).min(axis=0) - _ROUNDING)
    east = np.floor(np.where(crosses, crossing, -np.inf).max(axis=0) + _ROUNDING)
    places = pair_keys(network.y[kept], network.x[kept])
    inside = np.searchsorted(places, pair_keys(row, east.astype(np.int64)), side="right")
    inside -= np.searchsorted(places, pair_keys(row, west.astype(np.int64)))
    return np.add.reduceat(inside, np.cumsum(rows) - rows) == 3


def _are_new(lines: Array, kept: Array, after: Array, ends: Array) -> Array:
    """Whether each pair of corners (2, n) is not joined yet, nor by an earlier pair."""
    is_end = np.zeros(len(kept), bool)
    is_end[ends] = True
    near = np.flatnonzero(is_end[lines])
    near = near[is_end[lines[after[near]]]]
    pairs = np.hstack([[lines[near], lines[after[near]]], ends])
    _, first = np.unique(pair_keys(pairs.min(axis=0), pairs.max(axis=0)), return_index=True)
    is_first = np.zeros(pairs.shape[1], bool)
    is_first[first] = True
    return is_first[len(near) :] & (ends[0] != ends[1])
