"""Making up a zone's shortfall from one that has some to spare, through the zones between them.

Annealing moves one unit at a time, so a surplus that lies several zones away hardly ever reaches
the zone that needs it. Here each zone on the way hands a unit on, and gets one in its place.
"""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..monitor import Monitor
from ..regions.limits import ROUNDING
from ..regions.moves import can_leave
from .annealing import PlanProblem

# A surplus that is not among this many of the nearest zones would move too many on its way.
_MAX_ZONES_SEARCHED = 150
# Even a move that gains costs something, so that the shorter of two chains is found first.
_MIN_COST = 1e-3


class _Handover(NamedTuple):
    cost: float
    """In a chain, with the cost of those before it."""
    node: int
    giver: int
    taker: int


def relay_surplus(problem: PlanProblem, labels: Array, monitor: Monitor) -> Array:
    """The plan with as little shortfall in size as chains of single units leave. Its zones stay
    connected, and none gets further outside its limits."""
    relay = _Relay(problem, labels)
    for zone in np.flatnonzero(relay.spare < 0).tolist():
        while relay.spare[zone] < 0 and (chain := relay.cheapest_chain(zone)):
            monitor.check()
            if not relay.keeps_limits(chain):
                break
            relay.hand_over(chain)
        monitor.check()
    return np.array(relay.zone)


class _Relay:
    def __init__(self, problem: PlanProblem, labels: Array) -> None:
        graph = problem.graph
        self._problem, self._neighbours, self._size = problem, graph.neighbours, graph.size.tolist()
        self._movable = graph.size > 0
        if problem.fixed is not None:
            self._movable &= ~problem.fixed
        self._totals = graph.group_sizes(labels)
        self.zone: list[int] = labels.tolist()
        self.spare = self._totals[:, 0] - problem.sizes.floor
        self._members: list[set[int]] = [set() for _ in self.spare]
        for node, zone in enumerate(self.zone):
            self._members[zone].add(node)
        self._offers: dict[int, list[_Handover]] = {}

    def cheapest_chain(self, short: int) -> list[_Handover]:
        """From the zone that is short to one with a surplus, or empty. Each zone between them gets
        a unit that is large enough to make up for the one that it gives."""
        queue = sorted(self._offered_to(short))
        chains: dict[int, list[_Handover]] = {short: []}
        while queue and len(chains) < _MAX_ZONES_SEARCHED:
            step = heapq.heappop(queue)
            if step.giver in chains:
                continue
            chains[step.giver] = [*chains[step.taker], step]
            need = self._size[step.node] - max(float(self.spare[step.giver]), 0)
            if need <= 0:
                return chains[step.giver]
            for offer in self._offered_to(step.giver):
                if offer.giver not in chains and self._size[offer.node] >= need:
                    heapq.heappush(queue, offer._replace(cost=step.cost + offer.cost))
        return []

    def keeps_limits(self, chain: list[_Handover]) -> bool:
        """The search looks at the minimum size alone, and a maximum or another limit may forbid
        what it finds."""
        zones = np.array([chain[0].taker, *(step.giver for step in chain)])
        given = self._problem.graph.sizes[[step.node for step in chain]]
        before, after = self._totals[zones], self._totals[zones]
        after[:-1] += given
        after[1:] -= given
        limits = self._problem.sizes.of(zones)
        allowed = limits.breach(before)
        return bool(
            np.all(limits.breach(after) <= allowed + ROUNDING * before[:, 0] * (allowed > 0))
        )

    def hand_over(self, chain: list[_Handover]) -> None:
        """Make all the moves or none. One move can take away the border that the next needs, and
        that unit is then no longer offered."""
        zone, neighbours = self.zone, self._neighbours
        for made, (_, node, _, taker) in enumerate(chain):
            touches = any(zone[other] == taker for other in neighbours[node])
            if not (touches and can_leave(node, zone, neighbours)):
                for step in chain[:made]:
                    zone[step.node] = step.giver
                self._offers[taker] = [one for one in self._offers[taker] if one.node != node]
                return
            zone[node] = taker
        for _, node, giver, taker in chain:
            self._members[giver].remove(node)
            self._members[taker].add(node)
            for side, sign in ((giver, -1), (taker, 1)):
                self._totals[side] += sign * self._problem.graph.sizes[node]
                self.spare[side] += sign * self._size[node]
        # Whoever borders on a zone that has changed may now be offered other units.
        for changed in {chain[0].taker, *(step.giver for step in chain)}:
            for bordering in {changed, *(zone[node] for node in self._around(changed))}:
                self._offers.pop(bordering, None)

    def _around(self, zone: int) -> list[int]:
        """The nodes of other zones that touch this one."""
        members = self._members[zone]
        return sorted({other for node in members for other in self._neighbours[node]} - members)

    def _offered_to(self, taker: int) -> list[_Handover]:
        """The units that a zone could take from its neighbours."""
        if taker in self._offers:
            return self._offers[taker]
        zone, neighbours, unit_cost = self.zone, self._neighbours, self._problem.unit_cost
        nodes = [node for node in self._around(taker) if self._movable[node]]
        nodes = [node for node in nodes if can_leave(node, zone, neighbours)]
        costs = np.zeros(len(nodes))
        if unit_cost and nodes:
            rows, givers = np.array(nodes), np.array([zone[node] for node in nodes])
            costs = unit_cost(rows, np.full(len(rows), taker)) - unit_cost(rows, givers)
        offers = self._offers[taker] = []
        for node, cost in zip(nodes, costs.tolist()):
            around = [zone[other] for other in neighbours[node]]
            cost += self._problem.edge_price * (around.count(zone[node]) - around.count(taker))
            offers.append(_Handover(max(cost, _MIN_COST), node, zone[node], taker))
        return offers
