"""The boundaries of patches as paths through the corners of pixels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ranges, run_starts
from ..geometry.outlines import Outlines

CLOSED = -1
# What is then done to the polygons fits the processor's cache.
_CORNERS_AT_A_TIME = 100_000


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

    goes_on, walkers = np.append(~is_start, False), np.arange(len(at))
    reached, length, steps = np.empty_like(at), np.empty_like(at), []
    while len(at):
        steps.append((walkers, at))
        at = following[at]
        reached[walkers], length[walkers] = at, len(steps)
        going = np.flatnonzero(goes_on.take(at))
        walkers, at = walkers[going], at[going]

    # `previous` has served, and now gives the walker that starts at an item.
    walker_at, starts = previous, steps[0][1]
    walker_at[starts], walker_at[-1] = np.arange(len(starts)), -1
    walkers, counts = chained(walker_at[reached])
    length = length[walkers]
    place, order = np.empty_like(walkers), np.empty_like(items)
    place[walkers] = np.cumsum(length) - length
    for step, (walkers, at) in enumerate(steps):
        order[step:][place[walkers]] = at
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

    def polygons(self) -> Iterator[tuple[Array, Array, Outlines]]:
        """Of rings, some features at a time: their numbers, their pixels and their outlines. A
        shell precedes its holes."""
        first, area = np.cumsum(self.size) - self.size, self._signed_areas()
        order = np.argsort(2 * self.patch.astype(np.int64) + (area < 0), kind="stable")
        order = order[np.argsort(self.feature[order], kind="stable")]
        starts = run_starts(self.feature[order])
        corners_so_far = np.cumsum(self.size[order])[starts]
        cuts = starts[run_starts(corners_so_far // _CORNERS_AT_A_TIME)]
        for rings in np.split(order, cuts[1:]) if len(order) else ():
            begins = np.diff(self.feature[rings], prepend=-1) > 0
            features, owner = self.feature[rings[begins]], np.cumsum(begins) - 1
            size = self.size[rings] + 1
            corners = ranges(first[rings], size)
            corners[np.cumsum(size) - 1] = first[rings]
            x, y = self.corners.take(corners, axis=0).T.astype(float, order="C")
            del corners
            outlines = Outlines(len(features), x, y, size, owner, area[rings] < 0)
            yield features, np.bincount(owner, area[rings]), outlines

    def _signed_areas(self) -> Array:
        """Of rings, in pixels. A hole's is negative."""
        last = np.cumsum(self.size) - 1
        first = last + 1 - self.size
        ahead = np.roll(self.corners, -1, axis=0)
        ahead[last] = self.corners[first]
        width, rise = ahead[:, 0] + self.corners[:, 0], ahead[:, 1] - self.corners[:, 1]
        del ahead
        return np.add.reduceat(np.multiply(width, rise, dtype=np.int64), first) / 2
