"""As many connected zones as possible, each of a least size: the max-p problem."""

from __future__ import annotations

from dataclasses import replace
from heapq import heapify, heappop, heappush

import numpy as np

from ..arrays import Array, number_chosen, renumber
from ..geometry.graph import RegionGraph
from ..monitor import Monitor
from .cuts import Pairs, RandomOrders
from .limits import SizeLimits

_FREE, _LEFT_OVER = -1, -2
# Work is counted in units visited, and not in time, so that the result is repeatable.
_GROWTH_WORK, _MAX_STARTS = 6_000, 20
_GATHERING_WORK, _MIN_ROUNDS, _MAX_ROUNDS = 200_000, 130, 500
_ROUGHNESS = 0.7
# A new cut may leave the smaller zone about this share of the least size larger than it was.
# Without that, what is spare would not travel.
_LEEWAY = 0.08


def _grow(graph: RegionGraph, least: float, rng: np.random.Generator, monitor: Monitor) -> Array:
    """Grow one zone after another, always by the unit with the fewest free neighbours so that none
    is walled in, and finish each with the unit that overshoots least. -1 for what is left over."""
    neighbours, size = graph.neighbours, graph.size.tolist()
    # The random fraction settles ties.
    freedom = (np.array([len(around) for around in neighbours]) + rng.random(len(graph))).tolist()
    # A unit that is enough by itself goes first, so that it is wasted on no other zone.
    first = np.where(graph.size >= least, 0, freedom).tolist()
    seeds = list(zip(first, range(len(graph))))
    heapify(seeds)
    zone, count = [_FREE] * len(graph), 0
    while seeds:
        node = heappop(seeds)[1]
        if zone[node] != _FREE:
            continue
        members, frontier, missing, largest = [], {node}, least, 0.0
        queue: list[tuple[float, int]] = []
        while True:
            zone[node] = count
            members.append(node)
            frontier.remove(node)
            missing -= size[node]
            for other in neighbours[node]:
                if zone[other] == _FREE:
                    freedom[other] -= 1
                    frontier.add(other)
                    heappush(queue, (freedom[other], other))
                    largest = max(largest, size[other])
            if missing <= 0 or not frontier:
                break
            enough = [o for o in frontier if size[o] >= missing] if largest >= missing else []
            if enough:
                node = min(enough, key=size.__getitem__)
            while zone[node] != _FREE:
                node = heappop(queue)[1]
        monitor.check()
        for other in frontier:
            heappush(seeds, (freedom[other], other))
        if missing <= 0:
            count += 1
        else:
            for node in members:
                zone[node] = _LEFT_OVER
    return np.maximum(zone, -1)


def _leanest_cuts(sweep: RandomOrders, size: Array, least: float) -> tuple[Array, Array]:
    """For each group that can be cut into two zones, the cut whose smaller side is the smallest,
    and that side's size."""
    smaller = np.minimum(*sweep.sides(size, sweep.cuts))
    cuts, smaller = sweep.cuts[smaller >= least], smaller[smaller >= least]
    best = sweep.best(cuts, smaller)
    return cuts[best], smaller[best]


def _split_off(graph: RegionGraph, labels: Array, least: float, rng: np.random.Generator) -> Array:
    """Cut a zone off each one that has enough for two."""
    large = np.bincount(labels, graph.size) >= 2 * least
    if not large.any():
        return labels
    sweep = RandomOrders(graph, number_chosen(large)[labels], _ROUGHNESS, rng)
    nodes, group, beyond = sweep.divided(_leanest_cuts(sweep, graph.size, least)[0])
    labels = labels.copy()
    labels[nodes[beyond]] = len(large) + group[beyond]
    return renumber(labels)


def _gather(graph: RegionGraph, labels: Array, least: float, rng: np.random.Generator) -> Array:
    """Cut pairs of zones anew so that one of each has as little to spare as possible. What the
    zones have to spare thus collects in a few, until it is enough for another."""
    size = np.bincount(labels, graph.size)
    pairs = Pairs(graph, labels, rng, wanted=size > np.median(size))
    if not len(pairs):
        return labels
    sweep = RandomOrders(graph, pairs.group, _ROUGHNESS, rng)
    cuts, smaller = _leanest_cuts(sweep, graph.size, least)
    before = np.minimum(size[pairs.near], size[pairs.far])[sweep.group[cuts]]
    leeway = _LEEWAY * least * rng.standard_exponential(len(cuts))
    return pairs.recut(sweep, cuts[smaller <= before + leeway])


def pack(
    graph: RegionGraph, sizes: SizeLimits, enough: float, rng: np.random.Generator, monitor: Monitor
) -> Array:
    """Zones 0, 1, 2... of the least size, which every land mass must have. The search ends early
    with `enough` zones or more. It takes no account of the greatest size."""
    # What a unit has beyond the least size can help no other zone.
    graph = replace(graph, size=np.minimum(graph.size, sizes.least))
    enough = min(enough, sizes.counts(np.bincount(graph.components(), graph.size))[1].sum())
    starts = min(_GROWTH_WORK // len(graph) + 1, _MAX_STARTS)
    grown = (_grow(graph, sizes.floor, rng, monitor) for _ in range(starts))
    labels = graph.flood(max(grown, key=np.max))
    rounds = int(np.clip(_GATHERING_WORK // len(graph), _MIN_ROUNDS, _MAX_ROUNDS))
    for done in range(rounds):
        monitor.progress(done / rounds)
        if labels.max() + 1 >= enough:
            break
        labels = _gather(graph, labels, sizes.floor, rng)
        if done % 2:
            labels = _split_off(graph, labels, sizes.floor, rng)
    return labels
