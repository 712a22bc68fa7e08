"""Which polygons are neighbours, in coverages that are not quite clean."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from ..arrays import (
    Array,
    distinct,
    key_pairs,
    pair_keys,
    ranges,
    spread_evenly,
    sum_by_key,
    sum_by_pair,
)
from ..monitor import SILENT, Monitor
from .graph import POINT_CONTACT
from .outlines import Outlines

# By default a gap is a sliver up to this share of the side of the smaller polygon.
RELATIVE_TOLERANCE = 0.005
# A gap under this share of the tolerance is rounding, and the border counts however short.
_MAX_FLUSH_GAP = 1e-3
_ROWS_AT_A_TIME = 100_000
_MAX_SHORE_POINTS = 300_000
# Vertices are sorted in strips of about so many, which bounds memory and the wait for Cancel.
_STRIP_VERTICES = 200_000
# Each strip costs a scan of all the vertices.
_MAX_STRIPS = 64
# Each thread holds a strip, when memory is at its peak.
_MAX_THREADS = 2

Result = TypeVar("Result")

Contacts = tuple[Array, Array, Array]
"""Pairs of polygons, and the length that each pair shares."""


@dataclass(frozen=True)
class Adjacency:
    first: Array
    second: Array
    length: Array
    """The shared border; POINT_CONTACT for polygons that only touch, which are queen neighbours."""
    perimeter: Array
    shore: Array
    """Points (n, 2) on edges that no other polygon shares, and one on every ring."""
    shore_owner: Array


class _Edges(NamedTuple):
    start: Array
    """(edges, 2), as is `end`."""
    end: Array
    owner: Array
    reach: Array
    upright_length: Array

    def take(self, rows: Array) -> _Edges:
        return _Edges(*(column[rows] for column in self))

    def lengths(self) -> Array:
        return np.hypot(*(self.end - self.start).T)


def find_neighbours(
    outlines: Outlines, reach: Array, monitor: Monitor = SILENT, upright: Array | None = None
) -> Adjacency:
    """Most borders share their vertices, and sorting finds them. Only the edges left over are
    compared by geometry, across gaps up to the smaller of the two polygons' reach.

    `upright` (polygons, 3) undoes the projection's distortion of shape around each polygon: with
    its a, b and c, an edge's length is the hypotenuse of a dx + b dy and c dy.
    """
    monitor = replace(monitor, threads=min(monitor.threads, _MAX_THREADS))
    contacts, shared, perimeter, start, owner = _exact_contacts(
        outlines, upright, monitor.span(0, 0.7)
    )
    monitor.check()
    contacts.append(shared.borders())
    del shared
    monitor.check()

    tails, heads = (np.column_stack([outlines.x[at], outlines.y[at]]) for at in (start, start + 1))
    length = _upright_lengths(outlines, start, owner, upright)
    edges = _Edges(tails, heads, owner, reach[owner], length)
    middles, edge = _spaced_points(edges)
    if len(edge):
        contacts += _near_contacts(
            edges, _close_pairs(edges, middles, edge, monitor), reach, monitor
        )

    monitor.check()
    thin, rings = slice(None, None, len(edge) // _MAX_SHORE_POINTS + 1), outlines.first_vertices()
    return Adjacency(
        *_summed(*map(np.concatenate, zip(*contacts))),
        perimeter,
        np.vstack([middles[thin], np.column_stack([outlines.x[rings], outlines.y[rings]])]),
        np.append(edges.owner[edge[thin]], outlines.ring_owner),
    )


def _exact_contacts(
    outlines: Outlines, upright: Array | None, monitor: Monitor
) -> tuple[list[Contacts], _SharedEdges, Array, Array, Array]:
    """The polygons that share a vertex, the edges that two share, and the perimeters. Then the
    first vertex and the owner of each edge that is left over."""
    vertices = _Vertices(outlines, monitor.span(0, 0.5))

    def match(start: Array) -> tuple[Contacts, Array, Array]:
        owner = vertices.owner[start]
        length = _upright_lengths(outlines, start, owner, upright)
        this, other = _twins(vertices.number[start], vertices.number[start + 1])
        loose = np.ones(len(start), bool)
        loose[this] = loose[other] = False
        twins = owner[this], owner[other], (length[this] + length[other]) / 2
        return twins, np.bincount(owner, length, outlines.count), start[loose]

    perimeter, unshared, shared = np.zeros(outlines.count), [], _SharedEdges(outlines)
    for twins, lengths, loose in vertices.edges_by_strip(match, monitor.span(0.5, 1)):
        shared.add(*twins)
        perimeter += lengths
        unshared.append(loose)
    start = np.sort(np.concatenate(unshared))
    return vertices.contacts, shared, perimeter, start, vertices.owner[start]


def _between_two(this: Array, other: Array, length: Array) -> Contacts:
    """Without the contacts of a polygon with itself, and with the lower of each pair first."""
    apart = this != other
    return np.minimum(this, other)[apart], np.maximum(this, other)[apart], length[apart]


def _summed(this: Array, other: Array, length: Array) -> Contacts:
    return sum_by_pair(*_between_two(this, other, length))


def _points_of_contact(this: Array, other: Array) -> Contacts:
    """Each pair of different polygons once."""
    keys = pair_keys(np.minimum(this, other), np.maximum(this, other))
    first, second = key_pairs(distinct(keys[this != other]))
    return first, second, np.full(len(first), POINT_CONTACT)


class _SharedEdges:
    """Collects them in two growing buffers. A list of arrays would take twice the memory."""

    def __init__(self, outlines: Outlines) -> None:
        self._polygons, self._pairs, self._lengths = outlines.count, bytearray(), bytearray()

    def add(self, this: Array, other: Array, length: Array) -> None:
        low, high, length = _between_two(this, other, length)
        self._pairs += (low.astype(np.int64) * self._polygons + high).tobytes()
        self._lengths += length.astype(np.float32).tobytes()

    def borders(self) -> Contacts:
        pairs, length = sum_by_key(
            np.frombuffer(self._pairs, np.int64), np.frombuffer(self._lengths, np.float32)
        )
        return pairs // self._polygons, pairs % self._polygons, length


class _Vertices:
    """Numbers the distinct vertices, in upright strips that each hold about as many."""

    def __init__(self, outlines: Outlines, monitor: Monitor) -> None:
        x, y = outlines.x, outlines.y
        west, east, south, north = outlines.extent()
        step = max(east - west, north - south, 1e-300) / (2**31 - 2)

        def snapped(values: Array, least: float) -> Array:
            return np.rint((values - least) / step).astype(np.int32)

        self._strips = min(len(x) // _STRIP_VERTICES + 1, _MAX_STRIPS)
        sample = np.sort(snapped(x[spread_evenly(len(x), 100 * self._strips)], west))
        cuts = sample[spread_evenly(len(sample), self._strips)[1:]]
        self._strip = np.empty(len(x), np.uint8)
        for first in range(0, len(x), _ROWS_AT_A_TIME):
            monitor.check()
            part = slice(first, first + _ROWS_AT_A_TIME)
            self._strip[part] = np.searchsorted(cuts, snapped(x[part], west))

        self._ring_ends = outlines.first_vertices()[1:] - 1
        self.owner = np.repeat(outlines.ring_owner.astype(np.int32), outlines.ring_size)
        self.number = np.empty(len(x), np.int32)

        def number(strip: int) -> Contacts:
            rows = np.flatnonzero(self._strip == strip)
            key = pair_keys(snapped(x[rows], west), snapped(y[rows], south))
            order = np.argsort(key)
            rows, key = rows[order], key[order]
            repeats = np.zeros(len(key), bool)
            repeats[:-1] = key[1:] == key[:-1]
            earlier = np.count_nonzero(self._strip < strip)
            self.number[rows] = earlier + np.cumsum(~np.roll(repeats, 1), dtype=np.int32)
            return _touching(self.owner[rows], repeats, monitor)

        self.contacts = list(monitor.map(number, range(self._strips)))
        """The pairs of polygons that share a vertex."""

    def edges_by_strip(self, work: Callable[[Array], Result], monitor: Monitor) -> Iterator[Result]:
        """Run work on the first vertices of each strip's edges, if those have a length. Edges with
        the same two ends are in the same strip."""
        strips = np.minimum(self._strip[:-1], self._strip[1:])
        strips[self.number[:-1] == self.number[1:]] = strips[self._ring_ends] = self._strips
        return monitor.map(lambda strip: work(np.flatnonzero(strips == strip)), range(self._strips))


def _touching(owner: Array, repeats: Array, monitor: Monitor) -> Contacts:
    """From the owners of sorted vertices, and which of those are the same as the next."""
    at, gap = np.flatnonzero(repeats), 1
    contacts = [_points_of_contact(owner[at], owner[at + gap])]
    while len(at := at[repeats[at + gap]]):
        monitor.check()
        gap += 1
        contacts.append(_points_of_contact(owner[at], owner[at + gap]))
    first, second, _ = map(np.concatenate, zip(*contacts))
    return _points_of_contact(first, second)


def _twins(tail: Array, head: Array) -> tuple[Array, Array]:
    """The pairs of edges that join the same two vertices."""
    key = pair_keys(np.minimum(tail, head), np.maximum(tail, head))
    order = np.argsort(key)
    key = key[order]
    twin = key[1:] == key[:-1]
    return order[:-1][twin], order[1:][twin]


def _upright_lengths(
    outlines: Outlines, start: Array, owner: Array, upright: Array | None
) -> Array:
    """Of the edges that begin at these vertices."""
    across, down = (
        (axis[start + 1] - axis[start]).astype(np.float32) for axis in (outlines.x, outlines.y)
    )
    if upright is not None:
        a, b, c = upright.take(owner, axis=0).T.astype(np.float32)
        across, down = a * across + b * down, c * down
    return np.hypot(across, down)


def _spaced_points(edges: _Edges) -> tuple[Array, Array]:
    """Points (n, 2) along the edges, at most a mean edge apart, and the edge of each."""
    length = edges.lengths()
    count = np.ceil(length / length.mean() if len(length) else length).astype(np.int64)
    edge = np.repeat(np.arange(len(count)), count)
    along = (ranges(np.zeros_like(count), count) + 0.5) / count[edge]
    return edges.start[edge] + (edges.end - edges.start)[edge] * along[:, None], edge


def _close_pairs(edges: _Edges, points: Array, edge: Array, monitor: Monitor) -> Array:
    """The `pair_keys` of the edges of different polygons that may be within reach of each other,
    given their `_spaced_points`."""
    from scipy.spatial import cKDTree

    # Two edges within reach have two of their points within the sum of these radii.
    radius = (edges.lengths() / np.bincount(edge) / 2 + edges.reach / 2)[edge]
    # Points whose radii are within a factor of four are searched together, so that long rural
    # edges do not widen the search in a town.
    scale = np.ceil(np.log2(np.maximum(radius / radius.max(), 2**-12)) / 2)
    groups = [np.flatnonzero(scale == level) for level in distinct(scale)]
    trees = [cKDTree(points[group], balanced_tree=False) for group in groups]
    keys = []
    for place, group in enumerate(groups):
        for part in np.array_split(group, len(group) // _ROWS_AT_A_TIME + 1):
            local = cKDTree(points[part], balanced_tree=False)
            for smaller, tree in zip(groups[: place + 1], trees):
                monitor.check()
                within = radius[part].max() + radius[smaller].max()
                near = local.sparse_distance_matrix(tree, within, output_type="ndarray")
                this, other = part[near["i"]], smaller[near["j"]]
                close = near["v"] <= (radius[this] + radius[other]) * (1 + 1e-9)
                this, other = edge[this[close]], edge[other[close]]
                pairs = pair_keys(np.minimum(this, other), np.maximum(this, other))
                keys.append(distinct(pairs[edges.owner[this] != edges.owner[other]]))
    return distinct(np.concatenate(keys))


def _near_contacts(edges: _Edges, pairs: Array, reach: Array, monitor: Monitor) -> list[Contacts]:
    """The contacts that these pairs of edges make without sharing vertices."""
    certain, across_gaps = [], []
    for part in np.array_split(pairs, len(pairs) // _ROWS_AT_A_TIME + 1):
        monitor.check()
        this, other = map(edges.take, key_pairs(part))
        limit = np.minimum(this.reach, other.reach)
        forth, back = _seen_from(this, other, limit), _seen_from(other, this, limit)
        touches = forth.touches | back.touches
        length = np.minimum(forth.alongside, back.alongside)
        # Edges that cross show an overlap. Its length is unknown, but it is more than a touch.
        length = np.where(forth.crosses & back.crosses, 3 * limit + POINT_CONTACT, length)
        rounding = _MAX_FLUSH_GAP * limit
        flush = (np.maximum(forth.gap, back.gap) <= rounding) & (length > 2 * rounding)
        gapped = ~flush & (length > 0)
        length = (
            length
            * (this.upright_length / this.lengths() + other.upright_length / other.lengths())
            / 2
        )
        certain.append(_points_of_contact(this.owner[touches], other.owner[touches]))
        certain.append(_summed(this.owner[flush], other.owner[flush], length[flush]))
        across_gaps.append(_summed(this.owner[gapped], other.owner[gapped], length[gapped]))
    first, second, length = _summed(*map(np.concatenate, zip(*across_gaps)))
    # Two corners that meet run side by side for about the tolerance, and that is no border.
    border = length > 2 * np.minimum(reach[first], reach[second])
    return [*certain, (first[border], second[border], length[border])]


class _View(NamedTuple):
    """How one edge lies, seen from another."""

    touches: Array
    """Whether one of its ends is within the limit."""
    crosses: Array
    """Whether it passes from clearly one side of the line to clearly the other."""
    alongside: Array
    """The length for which it runs beside it, if it stays within the limit."""
    gap: Array
    """The widest gap along that length."""


def _seen_from(base: _Edges, seen: _Edges, limit: Array) -> _View:
    length = base.lengths()
    cosine, sine = ((base.end - base.start) / length[:, None]).T

    def place(points: Array) -> tuple[Array, Array, Array]:
        """How far along the base's line, how far off it, and the nearest place on the base."""
        x, y = (points - base.start).T
        along = x * cosine + y * sine
        return along, y * cosine - x * sine, np.clip(along, 0, length)

    (along0, off0, foot0), (along1, off1, foot1) = place(seen.start), place(seen.end)
    nearest = np.minimum(np.hypot(along0 - foot0, off0), np.hypot(along1 - foot1, off1))
    crosses = (off0 * off1 < 0) & (np.minimum(np.abs(off0), np.abs(off1)) > limit)
    slope = np.divide(off1 - off0, along1 - along0, out=np.zeros_like(off0), where=foot0 != foot1)
    gap = np.maximum(*(np.abs(off0 + slope * (foot - along0)) for foot in (foot0, foot1)))
    return _View(nearest <= limit, crosses, np.where(gap <= limit, np.abs(foot1 - foot0), 0), gap)
