"""Improving any partition: regions more alike inside, and more compact, within the same limits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, group_means, per_group, renumber
from ..geometry.graph import RegionGraph
from ..monitor import Monitor
from .batch_merging import BatchMerger
from .cost import (
    group_raggedness,
    merge_costs,
    partition_cost,
    raggedness,
    shape_price,
    with_short_coasts,
)
from .cuts import Pairs, RandomOrders
from .limits import Limits
from .merging import merge
from .moves import Mover

DEFAULT_COMPACTNESS = 0.5
# The price is doubled, up to so often, while the regions come out less compact than they went in,
# or while that makes them so much more compact and still leaves this share of their R².
_MAX_DOUBLINGS, _MIN_COMPACTNESS_GAIN, _MIN_R2_KEPT = 3, 1.05, 0.99
# The price at each tenth of compactness from 0 to 1, relative to the default's.
_PRICES = (0.01, 0.1, 0.25, 0.45, 0.7, 1, 1.5, 2.2, 3.3, 5, 8)
# Compactness counts as changed only by this share, more than two ways of measuring it differ.
_MIN_COMPACTNESS_CHANGE = 0.005

# Work is counted in units visited, and not in time, so that the result is repeatable.
_TRIAL_WORK = 70_000
_WORK_OF_A_REGION = 20
_RECUT_WORK, _MIN_RECUTS, _MAX_RECUTS = 150_000, 80, 200
_ANNEALING_PASSES = 40
# Trials without gain before the search starts from elsewhere, where the units are many.
_MAX_STALLED_TRIALS = 4

_ROUGHNESS = 0.3
_RECUT_TEMPERATURE = 0.3
_MOVE_TEMPERATURE = 0.5
# The spread of the noise that gives another start, relative to that of the values.
_RESTART_NOISE = 0.7
# Groups are made along this random share of the edges in each round, and each level has at most
# this share of the nodes of the one before.
_GROUPING_SHARE, _LEVEL_SHARE = 0.7, 0.4
# The least number of groups for each region: to be moved, and to be split. The least in all for a
# new start.
_MIN_GROUPS_TO_MOVE, _MIN_GROUPS_TO_SPLIT, _MIN_GROUPS_TO_RESTART = 3, 6, 150
# With so few edges left, a round can merge nothing by chance alone.
_FEW_EDGES = 10
# A trial adds up to half as many regions again, or up to this many.
_EXTRA_REGIONS = 4


@dataclass(frozen=True)
class Refinement:
    compactness: float = DEFAULT_COMPACTNESS
    seed: int = 0
    for_zones: bool = False
    """Zones are made for their sizes. They are not regrouped, and shape counts for more."""

    @property
    def price_factor(self) -> float:
        """The price of shape, relative to the default's."""
        return _PRICES[round(self.compactness * (len(_PRICES) - 1))]


class _Effort(NamedTuple):
    share: float
    """Of a whole search's work."""
    most_trials: int
    """Which is all that a small layer pays for."""


_WHOLE, _SHORT, _BRIEF = _Effort(1, 20), _Effort(0.3, 6), _Effort(0.1, 1)
# With nothing but likeness at stake, there are many more local optima.
_FOR_LIKENESS = _Effort(0.4, 70)


@dataclass(frozen=True)
class _Search:
    """Ways to lower `partition_cost`."""

    graph: RegionGraph
    limits: Limits
    price: float
    rng: np.random.Generator
    monitor: Monitor

    def cost(self, labels: Array) -> float:
        return partition_cost(self.graph, labels, self.price)

    def recut(self, labels: Array, temperature: float) -> Array:
        """Cut pairs of regions anew. Where limits are tight no single unit can move, but this can
        still change everything."""
        graph, limits, pairs = self.graph, self.limits, Pairs(self.graph, labels, self.rng)
        if not len(pairs):
            return labels
        orders = RandomOrders(graph, pairs.group, _ROUGHNESS, self.rng)
        cuts = orders.cuts
        sizes = limits.sizes.of(pairs.near[orders.group[cuts]])
        near, far = orders.sides(graph.sizes, cuts)
        cuts = cuts[sizes.breach(near) + sizes.breach(far) == 0]
        if limits.island.area:
            small = map(
                limits.island.holds,
                orders.sides(graph.area, cuts),
                orders.sides(graph.importance, cuts),
            )
            cuts = cuts[~np.logical_or(*small)]
        costs = orders.costs(cuts, self.price)
        best = orders.best(cuts, costs)

        weight = np.bincount(labels, graph.weight)
        means = group_means(labels, graph.means, len(weight), graph.weight)
        shape = group_raggedness(graph, labels)
        before = self.price * (shape[pairs.near] + shape[pairs.far])
        before -= merge_costs(means, weight, pairs.near, pairs.far)
        before += temperature * self.price * self.rng.standard_exponential(len(pairs))
        return pairs.recut(orders, cuts[best[costs[best] < before[orders.group[cuts[best]]]]])

    def groupings(self, labels: Array) -> list[Array]:
        """Ever coarser groups of similar neighbours inside the regions, a little different each
        time."""
        merger = BatchMerger.of(self.graph.within(labels))
        levels, last = [], merger.count
        while merger.count > _MIN_GROUPS_TO_MOVE * (labels.max() + 1) and len(merger.cost):
            self.monitor.check()
            merged = merger.merge(self.rng.random(len(merger.cost)) < _GROUPING_SHARE)
            if not merged and len(merger.cost) > _FEW_EDGES:
                break
            if merger.count <= _LEVEL_SHARE * last:
                levels.append(merger.labels())
                last = merger.count
        return levels

    def settle(self, labels: Array, passes: int = 0) -> Array:
        """Move large groups of units, then smaller ones, then single units."""
        for groups in reversed(self.groupings(labels)):
            labels = self._moved(self.graph.contract(groups), per_group(groups, labels), passes)[
                groups
            ]
        return self._moved(self.graph, labels, passes)

    def _moved(self, graph: RegionGraph, labels: Array, passes: int) -> Array:
        mover = Mover(graph, labels, self.limits, self.price, self.monitor)
        settled = mover.descend().copy()
        if not passes:
            return settled
        # About what one node's move changes, in the sum of squares and in shape.
        stake = graph.within_squares(labels) / len(graph)
        stake += 2 * self.price * np.sqrt((labels.max() + 1) / len(graph))
        annealed = mover.anneal(
            np.linspace(_MOVE_TEMPERATURE * stake, 0, passes, endpoint=False), self.rng
        )
        return min(
            settled, annealed, key=lambda candidate: partition_cost(graph, candidate, self.price)
        )

    def regroup(self, labels: Array, afresh: bool) -> Array:
        """Split the regions into more, let the parts settle, and join them up again. Moves alone
        cannot give up a weak region to make a better one elsewhere. `afresh`, the parts ignore the
        present borders, and are found in values with noise added."""
        count = int(labels.max()) + 1
        parts = count + int(self.rng.integers(1, max(count // 2, _EXTRA_REGIONS) + 1))
        least = max(_MIN_GROUPS_TO_SPLIT * count, _MIN_GROUPS_TO_RESTART * afresh)
        levels = [groups for groups in self.groupings(labels) if groups.max() >= least]
        groups = levels[-1] if levels else np.arange(len(labels))
        coarse = self.graph.contract(groups)
        if afresh:
            noise = (
                self.rng.normal(size=coarse.means.shape) * coarse.means.std(axis=0) * _RESTART_NOISE
            )
            coarse = replace(coarse, means=coarse.means + noise)
        else:
            coarse = coarse.within(per_group(groups, labels))
        split = merge(coarse, stop=parts, monitor=self.monitor.cancel_only()).cut(parts)[groups]
        return self._joined(self.settle(split), count)

    def _joined(self, labels: Array, count: int) -> Array:
        """Join the cheapest pair until so many regions are left, any that is too small first."""
        regions, joined = self.graph.contract(labels), np.arange(labels.max() + 1)
        while len(regions) > count:
            self.monitor.check()
            first, second = regions.first, regions.second
            area, perimeter = regions.area, regions.perimeter
            shape = raggedness(area, perimeter)
            together = raggedness(
                area[first] + area[second],
                perimeter[first] + perimeter[second] - 2 * regions.length,
            )
            cost = merge_costs(regions.means, regions.weight, first, second)
            cost += self.price * (together - shape[first] - shape[second])
            too_large = regions.size[first] + regions.size[second] > self.limits.sizes.ceiling
            large = self.limits.large_nodes(regions)
            pair = np.lexsort((cost, large[first] & large[second], too_large))[0]
            step = np.arange(len(regions))
            step[second[pair]] = first[pair]
            step = renumber(step)
            regions, joined = regions.contract(step), step[joined]
        return joined[labels]

    def _is_allowed(self, labels: Array, start: Array) -> bool:
        if self.limits.sizes.breach(self.graph.group_sizes(labels)).any():
            return False
        large, before = (
            self.limits.large_groups(self.graph, plan).sum() for plan in (labels, start)
        )
        return large >= before

    def _trials(self, labels: Array, trials: int, monitor: Monitor) -> Array:
        best = current = labels
        lowest = level = self.cost(labels)
        stalled = 0
        for trial in range(trials):
            monitor.progress(trial / trials)
            afresh = stalled >= (_MAX_STALLED_TRIALS if len(labels) > _MIN_GROUPS_TO_RESTART else 1)
            candidate, level = (
                self.settle(self.regroup(current, afresh)),
                np.inf if afresh else level,
            )
            stalled, cost = stalled + 1, self.cost(candidate) * (1 + 1e-9)
            if cost < level and self._is_allowed(candidate, best):
                current, level, stalled = candidate, self.cost(candidate), 0
                if cost < lowest:
                    best, lowest = candidate, level
        return best

    def improved(self, labels: Array, effort: _Effort, regroups: bool, monitor: Monitor) -> Array:
        nodes, count = len(labels), int(labels.max()) + 1
        work = int(effort.share * _TRIAL_WORK)
        trials = min(work // (nodes + _WORK_OF_A_REGION * count), effort.most_trials)
        candidate, recuts = labels, min(trials, _WHOLE.most_trials)
        if self.limits.sizes.bind or not regroups:
            recuts = int(effort.share * np.clip(_RECUT_WORK // nodes, _MIN_RECUTS, _MAX_RECUTS))
        for done in range(recuts):
            monitor.progress(0.5 * done / recuts)
            candidate = self.recut(candidate, _RECUT_TEMPERATURE * max(1 - 1.25 * done / recuts, 0))
        if regroups:
            candidate = (
                min(self.settle(labels), self.settle(candidate), key=self.cost)
                if recuts
                else self.settle(candidate)
            )
            candidate = self._trials(candidate, trials, monitor.span(0.5, 0.9))
        candidate = self.settle(candidate, min(int(effort.share * _ANNEALING_PASSES), 2 * recuts))
        return min(labels, candidate, key=self.cost)


def refine(
    graph: RegionGraph, labels: Array, limits: Limits, options: Refinement, monitor: Monitor
) -> Array:
    """As many regions 0, 1, 2..., connected, and within the limits if they were.

    More `compactness` never gives less compact regions. A search by chance could not promise that,
    so every run starts with the default's, and steps from there to its own a tenth at a time.
    A step counts only if it changes the shapes in the right direction.
    """
    labels = graph.connected(renumber(labels))
    count = int(labels.max()) + 1
    if count in (1, len(graph)):
        return labels
    smoothed, rng = with_short_coasts(graph), np.random.default_rng(options.seed)
    total, has_values = graph.within_squares(np.zeros_like(labels)), graph.has_varying_values
    price = shape_price(graph, labels, options.for_zones)

    def improved(start: Array, price: float, effort: _Effort, part: Monitor) -> Array:
        search = _Search(smoothed, limits, price, rng, monitor)
        return search.improved(start, effort, has_values and not options.for_zones, part)

    def compactness(partition: Array) -> float:
        return float(graph.compactness(partition).mean())

    default, wanted = (
        round(c * (len(_PRICES) - 1)) for c in (DEFAULT_COMPACTNESS, options.compactness)
    )
    direction = 1 if wanted > default else -1
    steps = range(default + direction, wanted + direction, direction) if has_values else range(0)
    result = improved(labels, price, _WHOLE, monitor.span(0, 0.5 if steps else 1))
    affordable = graph.within_squares(result) * _MIN_R2_KEPT + total * (1 - _MIN_R2_KEPT)
    for _ in range(_MAX_DOUBLINGS if has_values else 0):
        is_worse = compactness(result) < compactness(labels)
        if options.for_zones and not is_worse:
            break
        rounder = improved(
            result, 2 * price, _SHORT if is_worse else _BRIEF, monitor.without_progress()
        )
        is_cheap = graph.within_squares(rounder) <= affordable
        if not (
            is_worse
            or (is_cheap and compactness(rounder) > _MIN_COMPACTNESS_GAIN * compactness(result))
        ):
            break
        result, price = rounder, 2 * price

    latest = result
    for done, step in enumerate(steps):
        monitor.progress(0.5 + 0.5 * done / len(steps))
        effort = _SHORT if direction > 0 else _BRIEF if step else _FOR_LIKENESS
        latest = improved(latest, price * _PRICES[step], effort, monitor.without_progress())
        if direction * (compactness(latest) / compactness(result) - 1) > _MIN_COMPACTNESS_CHANGE:
            result = latest
    return result
