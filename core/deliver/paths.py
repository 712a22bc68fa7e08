"""The boundaries of patches as paths through the corners of pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, number_chosen, ranges
from ..geometry.outlines import Outlines

CLOSED = -1


def chained(following: Array) -> tuple[Array, Array]:
    """Items in the order of their chains, and each chain's length, given what follows each item,
    or -1. A chain can be a loop.

    A walker starts at each item that comes before both its neighbours, and all step together until
    they reach another's start. The same is then done to the chains of walkers, which are at most
    half as long.
    """
    items = np.arange(len(following))
    previous = np.full(len(items) + 1, -1)
    previous[following] = items
    is_start = (previous[:-1] < 0) | ((items <= previous[:-1]) & (items <= following))
    at = np.flatnonzero(is_start)
    if len(at) == len(items):
        return items, np.ones(len(items), np.intp)

    stops, walkers = np.append(is_start, True), np.arange(len(at))
    reached, length, steps = np.empty_like(at), np.empty_like(at), []
    while len(at):
        steps.append((walkers, at))
        at = following[at]
        reached[walkers], length[walkers] = at, len(steps)
        going = np.flatnonzero(~stops[at])
        walkers, at = walkers[going], at[going]

    walkers, counts = chained(np.append(number_chosen(is_start), -1).astype(np.intp)[reached])
    length = length[walkers]
    place, order = np.empty_like(walkers), np.empty_like(items)
    place[walkers] = np.cumsum(length) - length
    for step, (walkers, at) in enumerate(steps):
        order[place[walkers] + step] = at
    return order, np.add.reduceat(length, np.cumsum(counts) - counts)


@dataclass(frozen=True)
class Paths:
    """Laid end to end, each with its patch on the right as rows are shown, from the top down. None
    holds its last corner, which is the first of the path that goes on from it, or its own."""

    corners: Array
    """(n, 2): column and row."""
    size: Array
    patch: Array
    feature: Array
    """Patches that meet at corners can be the parts of one feature."""
    start: Array
    stop: Array
    """Keys that sort by place, and then so that a path's stop meets the next one's start. Both
    are `CLOSED` for a ring."""

    @classmethod
    def together(cls, parts: Sequence[Paths]) -> Paths:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))

    def __getitem__(self, chosen: Array) -> Paths:
        first, size = (np.cumsum(self.size) - self.size)[chosen], self.size[chosen]
        corners = self.corners.take(ranges(first, size), axis=0)
        described = (part[chosen] for part in (self.patch, self.feature, self.start, self.stop))
        return Paths(corners, size, *described)

    def joined(self) -> Paths:
        """As rings, where these are all the paths of their patches."""
        following, cut = np.arange(len(self.size)), np.flatnonzero(self.start != CLOSED)
        starts, stops = (
            cut[np.lexsort((key[cut], self.patch[cut]))] for key in (self.start, self.stop)
        )
        following[stops] = starts
        order, counts = chained(following)
        paths, first = self[order], np.cumsum(counts) - counts
        closed = np.full(len(first), CLOSED)
        size = np.add.reduceat(paths.size, first)
        return Paths(paths.corners, size, paths.patch[first], paths.feature[first], closed, closed)

    def polygons(self) -> tuple[Array, Outlines]:
        """Of rings: the features, and their outlines in that order. A shell precedes its holes."""
        first = np.cumsum(self.size) - self.size
        ahead = np.arange(1, len(self.corners) + 1)
        ahead[first + self.size - 1] = first
        x, y = self.corners.T
        is_hole = np.add.reduceat((x + x[ahead]).astype(np.int64) * (y[ahead] - y), first) < 0
        order = np.argsort(2 * self.patch.astype(np.int64) + is_hole, kind="stable")
        order = order[np.argsort(self.feature[order], kind="stable")]
        first, size, is_hole = first[order], self.size[order] + 1, is_hole[order]
        corners = ranges(first, size)
        corners[np.cumsum(size) - 1] = first
        begins = np.diff(self.feature[order], prepend=-1) > 0
        features, owner = self.feature[order][begins], np.cumsum(begins) - 1
        x, y = (axis[corners].astype(float) for axis in (x, y))
        return features, Outlines(len(features), x, y, size, owner, is_hole)
