"""Which polygons are neighbours, in coverages that are not quite clean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, distinct, key_pairs, pair_keys, ranges, sum_by_pair
from ..monitor import SILENT, Monitor
from .graph import POINT_CONTACT
from .outlines import Outlines

# By default a gap is a sliver up to this share of the side of the smaller polygon.
RELATIVE_TOLERANCE = 0.005
# A gap under this share of the tolerance is rounding, and the border counts however short.
_MAX_FLUSH_GAP = 1e-3
_ROWS_AT_A_TIME = 100_000
_MAX_SHORE_POINTS = 300_000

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
    vertex, touching = _shared_vertices(outlines, monitor)
    real = vertex[:-1] != vertex[1:]
    real[outlines.first_vertices()[1:] - 1] = False
    start = np.flatnonzero(real).astype(np.int32)
    owner = np.repeat(outlines.ring_owner.astype(np.int32), outlines.ring_size)[start]
    across, down = (np.diff(axis)[real].astype(np.float32) for axis in (outlines.x, outlines.y))
    if upright is not None:
        a, b, c = upright.T.astype(np.float32)
        across, down = a[owner] * across + b[owner] * down, c[owner] * down
    length = np.hypot(across, down)
    del across, down
    monitor.progress(0.4)

    tips = vertex[start], vertex[start + 1]
    key = pair_keys(np.minimum(*tips), np.maximum(*tips))
    del vertex, tips
    monitor.check()
    order = np.argsort(key)
    monitor.progress(0.6)
    key.sort()
    monitor.check()
    twin = key[1:] == key[:-1]
    del key
    this, other = order[:-1][twin], order[1:][twin]
    del order
    monitor.check()
    loose = np.ones(len(start), bool)
    loose[this] = loose[other] = False
    shared = owner[this], owner[other], (length[this] + length[other]) / 2
    monitor.check()
    contacts = [touching, _summed(*shared)]
    del shared
    monitor.progress(0.7)

    corners = [
        np.column_stack([outlines.x[at], outlines.y[at]]) for at in (start[loose], start[loose] + 1)
    ]
    edges = _Edges(corners[0], corners[1], owner[loose], reach[owner[loose]], length[loose])
    middles, edge = _spaced_points(edges)
    if len(edge):
        contacts += _near_contacts(
            edges, _close_pairs(edges, middles, edge, monitor), reach, monitor
        )

    thin, rings = slice(None, None, len(edge) // _MAX_SHORE_POINTS + 1), outlines.first_vertices()
    return Adjacency(
        *_summed(*map(np.concatenate, zip(*contacts))),
        np.bincount(owner, length, outlines.count),
        np.vstack([middles[thin], np.column_stack([outlines.x[rings], outlines.y[rings]])]),
        np.append(edges.owner[edge[thin]], outlines.ring_owner),
    )


def _summed(this: Array, other: Array, length: Array | None = None) -> Contacts:
    """With no lengths, the pairs only touch."""
    apart = this != other
    low, high = np.minimum(this, other)[apart], np.maximum(this, other)[apart]
    first, second, total = sum_by_pair(low, high, None if length is None else length[apart])
    return first, second, np.full(len(first), POINT_CONTACT) if length is None else total


def _shared_vertices(outlines: Outlines, monitor: Monitor) -> tuple[Array, Contacts]:
    """A number for each distinct vertex, and the pairs of polygons that share one."""
    monitor.check()
    step = max(np.ptp(outlines.x), np.ptp(outlines.y), 1e-300) / (2**31 - 2)
    key = pair_keys(
        np.rint((outlines.x - outlines.x.min()) / step).astype(np.int32),
        np.rint((outlines.y - outlines.y.min()) / step).astype(np.int32),
    )
    monitor.check()
    order = np.argsort(key)
    monitor.check()
    key.sort()
    repeats = np.append(key[1:] == key[:-1], False)
    del key
    vertex = np.empty(len(order), np.int32)
    vertex[order] = np.cumsum(~np.roll(repeats, 1), dtype=np.int32)
    owner = np.repeat(outlines.ring_owner.astype(np.int32), outlines.ring_size)[order]
    del order
    contacts: list[Contacts] = []
    at, gap = np.flatnonzero(repeats), 1
    while not contacts or len(at):
        monitor.check()
        contacts.append(_summed(owner[at], owner[at + gap]))
        at, gap = at[repeats[at + gap]], gap + 1
    first, second, length = map(np.concatenate, zip(*contacts))
    return vertex, (first, second, length)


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
        certain.append(_summed(this.owner[touches], other.owner[touches]))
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
