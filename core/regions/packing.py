"""As many connected zones as possible, each with some least totals: the max-p problem."""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from operator import ge, sub
from typing import NamedTuple

import numpy as np

from ..arrays import Array, group_sums, number_chosen, renumber
from ..geometry.graph import RegionGraph
from ..monitor import Monitor
from .cuts import Pairs, RandomOrders
from .limits import SizeLimits

_FREE, _LEFT_OVER = -1, -2
# Work is counted in units visited, and not in time, so that the result is repeatable.
_GROWTH_WORK, _MAX_STARTS = 6_000, 20
_GATHERING_WORK, _MIN_ROUNDS, _MAX_ROUNDS = 200_000, 130, 500
_ROUGHNESS = 0.7
_SEEDS_BETWEEN_CHECKS = 10_000
# A new cut may leave the smaller zone about this share of the least size larger than it was.
# Without that, what is spare would not travel.
_LEEWAY = 0.08


class _Quota(NamedTuple):
    """What every zone needs, in those amounts that have a minimum."""

    sizes: Array
    """What each node can give towards it, (nodes, amounts)."""
    least: Array
    price: Array
    """Of a unit of each amount. A zone is lean if what it holds costs little."""

    @classmethod
    def of(cls, graph: RegionGraph, limits: SizeLimits) -> _Quota:
        least, floor = np.array([(limit.least, limit.floor) for limit in limits.each]).T
        needed = least > 0
        # What a unit has beyond the least size can help no other zone.
        sizes = np.minimum(graph.sizes, least)[:, needed]
        # The amount that suffices for the fewest zones is the dearest.
        price = 1 / (sizes.sum(axis=0) / least[needed]) ** 2 / least[needed]
        return cls(sizes, floor[needed], price / price[0])

    def totals(self, labels: Array) -> Array:
        return group_sums(labels, self.sizes, int(labels.max()) + 1)

    def cost(self, sizes: Array) -> Array:
        return np.einsum("...a,a->...", sizes, self.price)

    def is_met(self, sizes: Array) -> Array:
        return (sizes >= self.least).all(axis=1)


def _grow(graph: RegionGraph, quota: _Quota, rng: np.random.Generator, monitor: Monitor) -> Array:
    """Grow one zone after another, always by the unit with the fewest free neighbours so that none
    is walled in, and finish each with the unit that overshoots least. -1 for what is left over."""
    neighbours, sizes, least = graph.neighbours, quota.sizes.tolist(), quota.least.tolist()
    size, cost = quota.sizes[:, 0].tolist(), quota.cost(quota.sizes).tolist()
    # The random fraction settles ties.
    freedom = (np.array([len(around) for around in neighbours]) + rng.random(len(graph))).tolist()
    # A unit that is enough by itself goes first, so that it is wasted on no other zone.
    first = np.where(quota.is_met(quota.sizes), 0, freedom).tolist()
    seeds = list(zip(first, range(len(graph))))
    heapify(seeds)
    zone, count = [_FREE] * len(graph), 0
    while seeds:
        node = heappop(seeds)[1]
        if not len(seeds) % _SEEDS_BETWEEN_CHECKS:
            monitor.check()
        if zone[node] != _FREE:
            continue
        members, frontier, missing, largest = [], {node}, least, 0.0
        queue: list[tuple[float, int]] = []
        while True:
            zone[node] = count
            members.append(node)
            frontier.remove(node)
            missing = list(map(sub, missing, sizes[node]))
            for other in neighbours[node]:
                if zone[other] == _FREE:
                    freedom[other] -= 1
                    frontier.add(other)
                    heappush(queue, (freedom[other], other))
                    largest = max(largest, size[other])
            if max(missing) <= 0 or not frontier:
                break
            if largest >= missing[0]:
                enough = [other for other in frontier if all(map(ge, sizes[other], missing))]
                node = min(enough, key=cost.__getitem__, default=node)
            while zone[node] != _FREE:
                node = heappop(queue)[1]
        monitor.check()
        for other in frontier:
            heappush(seeds, (freedom[other], other))
        if max(missing) <= 0:
            count += 1
        else:
            for node in members:
                zone[node] = _LEFT_OVER
    return np.maximum(zone, -1)


def _leanest_cuts(orders: RandomOrders, quota: _Quota) -> tuple[Array, Array]:
    """For each group that can be cut into two zones, the cut whose leaner side is the leanest,
    and that side's cost."""
    near, far = orders.sides(quota.sizes, orders.cuts)
    fits = quota.is_met(np.minimum(near, far))
    cuts, leaner = orders.cuts[fits], np.minimum(quota.cost(near), quota.cost(far))[fits]
    best = orders.best(cuts, leaner)
    return cuts[best], leaner[best]


def _split_off(graph: RegionGraph, labels: Array, quota: _Quota, rng: np.random.Generator) -> Array:
    """Cut a zone off each one that has enough for two."""
    large = quota.is_met(quota.totals(labels) / 2)
    if not large.any():
        return labels
    orders = RandomOrders(graph, number_chosen(large)[labels], _ROUGHNESS, rng)
    nodes, group, beyond = orders.divided(_leanest_cuts(orders, quota)[0])
    labels = labels.copy()
    labels[nodes[beyond]] = len(large) + group[beyond]
    return renumber(labels)


def _gather(graph: RegionGraph, labels: Array, quota: _Quota, rng: np.random.Generator) -> Array:
    """Cut pairs of zones anew so that one of each has as little to spare as possible. What the
    zones have to spare thus collects in a few, until it is enough for another."""
    cost = quota.cost(quota.totals(labels))
    pairs = Pairs(graph, labels, rng, wanted=cost > np.median(cost))
    if not len(pairs):
        return labels
    orders = RandomOrders(graph, pairs.group, _ROUGHNESS, rng)
    cuts, leaner = _leanest_cuts(orders, quota)
    before = np.minimum(cost[pairs.near], cost[pairs.far])[orders.group[cuts]]
    leeway = _LEEWAY * quota.cost(quota.least) * rng.standard_exponential(len(cuts))
    return pairs.recut(orders, cuts[leaner <= before + leeway])


def pack(
    graph: RegionGraph, sizes: SizeLimits, enough: float, rng: np.random.Generator, monitor: Monitor
) -> Array:
    """Zones 0, 1, 2... of the least sizes, which every land mass must have. The search ends early
    with `enough` zones or more. It takes no account of the greatest sizes."""
    quota = _Quota.of(graph, sizes)
    enough = min(enough, np.floor(quota.totals(graph.components()) / quota.least).min(axis=1).sum())
    starts = min(_GROWTH_WORK // len(graph) + 1, _MAX_STARTS)
    grown = (_grow(graph, quota, rng, monitor) for _ in range(starts))
    labels = max(grown, key=np.max)
    monitor.check()
    labels = graph.flood(labels)
    # What is spare of several amounts takes longer to collect in one place.
    rounds = int(np.clip(_GATHERING_WORK // len(graph), _MIN_ROUNDS, _MAX_ROUNDS)) * len(
        quota.least
    )
    for done in range(rounds):
        monitor.progress(done / rounds)
        if labels.max() + 1 >= enough:
            break
        labels = _gather(graph, labels, quota, rng)
        if done % 2:
            labels = _split_off(graph, labels, quota, rng)
    return labels
