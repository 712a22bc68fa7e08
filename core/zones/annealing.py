"""Simulated annealing of a plan of connected zones, in which limits may be broken at a price.

Where limits are tight, no single unit can move without breaking one. So each zone pays for its
breach, at a price that rises while it is outside its limits and falls while it is inside. The plan
swings in and out of the limits, and the best state that it passes through is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import add, itemgetter, sub
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.graph import RegionGraph
from ..monitor import Monitor
from ..regions.limits import SizeLimits
from ..regions.moves import can_leave

# The price of a breach by the size of the mean unit, and its factors from one sweep to the next.
_FIRST_PRICE, _MIN_PRICE, _MAX_PRICE = 0.5, 0.1, 60
_PRICE_RISE, _PRICE_FALL = 1.05, 0.9
# Setting up a sweep takes as long as trying this many moves.
_WORK_OF_A_SWEEP = 30
# Running totals drift, so a smaller breach than this share of the mean unit is none.
_MIN_BREACH = 1e-9


class Rank(NamedTuple):
    """Of two plans, the one that sorts first is better."""

    breach: float
    cost: float


@dataclass(frozen=True)
class PlanProblem:
    """Connected zones within their limits, at the lowest cost."""

    graph: RegionGraph
    sizes: SizeLimits
    """One for all zones, or each zone's."""
    edge_price: float = 1.0
    """Of each pair of neighbours in different zones."""
    unit_cost: Callable[[Array, Array], Array] | None = None
    """What it costs to have these nodes in these zones. Without it, zones are interchangeable."""
    fixed: Array | None = None
    """Which nodes may not move."""

    def breaches(self, labels: Array) -> Array:
        return self.sizes.breach(self.graph.group_sizes(labels))

    def rank(self, labels: Array) -> Rank:
        cost = self.edge_price * self.graph.cut_edges(labels)
        if self.unit_cost:
            cost += self.unit_cost(np.arange(len(labels)), labels).sum()
        # Rounded, so that sums in another order rank alike.
        return Rank(float(f"{self.breaches(labels).sum():.9g}"), round(float(cost), 9))

    def part(self, nodes: Array, zones: Array) -> PlanProblem:
        """The problem of some zones and their nodes, both numbered in this order."""
        whole_cost = self.unit_cost
        return PlanProblem(
            self.graph.take(nodes),
            self.sizes.of(zones),
            self.edge_price,
            whole_cost and (lambda node, zone: whole_cost(nodes[node], zones[zone])),
            None if self.fixed is None else self.fixed[nodes],
        )


class Annealer:
    """One run from one start. The state is in lists, which Python reads faster than arrays."""

    def __init__(
        self,
        problem: PlanProblem,
        labels: Array,
        unit_size: float,
        pool: set[tuple[int, int]] | None,
    ) -> None:
        """Breaches are priced by the `unit_size`. Every zone that comes within its limits is added
        to the `pool`, as its number and a bit for each of its nodes."""
        graph, count = problem.graph, int(labels.max()) + 1
        self._problem, self._pool, self._labels = problem, pool, labels.astype(np.intp)
        self.best, self.work = labels, 0
        breach, self._cost = problem.rank(labels)
        self._best_rank = Rank(breach / unit_size, self._cost)
        # The last entry is in no zone. With it, itemgetter gives a tuple even for one neighbour.
        self._zone = [*labels.tolist(), -1]
        self._zones_around = [itemgetter(*around, -1) for around in graph.neighbours]

        limits = problem.sizes.each
        scale = np.array([limit.worth for limit in limits]) / unit_size
        floor, ceiling = (
            np.column_stack([np.broadcast_to(getattr(limit, end), count) for limit in limits])
            * scale
            for end in ("floor", "ceiling")
        )
        sizes, totals = graph.sizes * scale, graph.group_sizes(labels) * scale
        self._main = [column[:, 0].tolist() for column in (sizes, totals, floor, ceiling)]
        self._others = [column[:, 1:].tolist() for column in (sizes, totals, floor, ceiling)]
        self._breach = (problem.breaches(labels) / unit_size).tolist()
        self._price = [_FIRST_PRICE] * count
        self._members = [0] * count
        if pool is not None:
            for node, zone in enumerate(labels.tolist()):
                self._members[zone] |= 1 << node
            pool.update(
                pair for pair, off in zip(enumerate(self._members), self._breach) if not off
            )

    def run(self, temperatures: Array, rng: np.random.Generator, monitor: Monitor) -> Array:
        """A sweep over the borders at each temperature. Gives the best plan that was met."""
        source, target, _ = self._problem.graph.directed
        if self._problem.fixed is not None:
            movable = ~self._problem.fixed[source]
            source, target = source[movable], target[movable]
        labels, unit_cost = self._labels, self._problem.unit_cost
        for temperature in temperatures.tolist():
            monitor.check()
            edges = rng.permutation(np.flatnonzero(labels[source] != labels[target]))
            nodes, neighbours = source[edges], target[edges]
            old, new = labels[nodes], labels[neighbours]
            extra = unit_cost(nodes, new) - unit_cost(nodes, old) if unit_cost else 0 * nodes
            allowance = temperature * rng.standard_exponential(len(edges))
            self._sweep(
                [column.tolist() for column in (nodes, neighbours, old, new, extra, allowance)]
            )
            self.work += len(edges) + _WORK_OF_A_SWEEP
            self._price = [
                min(price * _PRICE_RISE, _MAX_PRICE)
                if off
                else max(price * _PRICE_FALL, _MIN_PRICE)
                for price, off in zip(self._price, self._breach)
            ]
        return self.best

    def _sweep(self, proposals: list[list]) -> None:
        """Try to move each node to its neighbour's zone. A move is made if it raises the cost, with
        the price of the breaches, by no more than its allowance."""
        zone, breach, price = self._zone, self._breach, self._price
        size, total, floor, ceiling = self._main
        edge_price, has_others = self._problem.edge_price, bool(self._problem.sizes.others)
        neighbours, zones_around = self._problem.graph.neighbours, self._zones_around
        moved: list[int] = []
        moves_to_best, all_breaches = 0, sum(breach)
        for node, neighbour, old, new, extra, allowance in zip(*proposals):
            if zone[node] != old or zone[neighbour] != new:
                continue
            around = zones_around[node](zone)
            at_home = around.count(old)
            change = extra + edge_price * (at_home - around.count(new))
            # Written out, since calls of max() would take a third of the time.
            left, low, high = total[old] - size[node], floor[old], ceiling[old]
            old_breach = low - left if left < low else left - high if left > high else 0
            grown, low, high = total[new] + size[node], floor[new], ceiling[new]
            new_breach = low - grown if grown < low else grown - high if grown > high else 0
            if has_others:
                old_breach += self._other_breach(old, node, sub)
                new_breach += self._other_breach(new, node, add)
            penalty = price[old] * (old_breach - breach[old]) + price[new] * (
                new_breach - breach[new]
            )
            if change + penalty > allowance or not (
                at_home == 1 or can_leave(node, zone, neighbours)
            ):
                continue
            all_breaches += old_breach + new_breach - breach[old] - breach[new]
            zone[node], total[old], total[new] = new, left, grown
            breach[old], breach[new] = old_breach, new_breach
            self._cost += change
            self._note_move(node, old, new)
            moved.append(node)
            rank = all_breaches if all_breaches > _MIN_BREACH else 0, self._cost
            if rank < self._best_rank:
                self._best_rank, moves_to_best = Rank(*rank), len(moved)
        # A node moves at most once in a sweep, so the best state is a matter of where to stop.
        if moves_to_best:
            self.best = self._labels.copy()
            self.best[moved[:moves_to_best]] = [zone[node] for node in moved[:moves_to_best]]
        self._labels[moved] = [zone[node] for node in moved]

    def _other_breach(self, zone: int, node: int, step: Callable[[float, float], float]) -> float:
        """Of the zone's other limits, after the node's sizes are added or taken away."""
        sizes, totals, floors, ceilings = self._others
        after = zip(map(step, totals[zone], sizes[node]), floors[zone], ceilings[zone])
        return sum(max(floor - total, total - ceiling, 0) for total, floor, ceiling in after)

    def _note_move(self, node: int, old: int, new: int) -> None:
        sizes, totals, _, _ = self._others
        if sizes[node]:
            totals[old] = list(map(sub, totals[old], sizes[node]))
            totals[new] = list(map(add, totals[new], sizes[node]))
        if self._pool is not None:
            for zone in (old, new):
                self._members[zone] ^= 1 << node
                if not self._breach[zone]:
                    self._pool.add((zone, self._members[zone]))
