"""Moving single nodes between neighbouring regions, which stay whole and within their limits."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from math import dist
from typing import NamedTuple

import numpy as np

from ..arrays import Array, group_means, sum_by_pair
from ..geometry.graph import RegionGraph
from ..monitor import Monitor
from .cost import raggedness, squared_lengths, ward_cost
from .limits import Limits

# Where this many steps round a node find no way between its neighbours, it is taken to hold its
# region together.
_MAX_DETOUR = 80
_MAX_PASSES = 30
# What is left of a region is never taken for less than this share of it, which rounding could do.
_MIN_REMAINDER = 1e-12
# A smaller gain than this share of the price of shape is rounding, and could go round in circles.
_MIN_GAIN = 1e-9
_MOVES_BETWEEN_CHECKS = 5_000


class _Moves(NamedTuple):
    """Nodes on a border, each with a region that it could join."""

    node: Array
    old: Array
    new: Array
    old_growth: Array
    """By how much that region's perimeter would grow."""
    new_growth: Array


class _Move(NamedTuple):
    """One of those, with its node's measures."""

    node: int
    old: int
    new: int
    old_growth: float
    new_growth: float
    values: list[float]
    weight: float
    area: float
    importance: float
    size: float


def can_leave(node: int, region: list[int], neighbours: list[list[int]]) -> bool:
    """Whether the node's region stays connected, and does not vanish, without it."""
    own = region[node]
    wanted = {other for other in neighbours[node] if region[other] == own}
    if not wanted:
        return False
    queue = deque([wanted.pop()])
    seen = {node, queue[0]}
    while queue and wanted and len(seen) < _MAX_DETOUR:
        for other in neighbours[queue.popleft()]:
            if region[other] == own and other not in seen:
                seen.add(other)
                if other in wanted:
                    wanted.discard(other)
                    queue.appendleft(other)
                else:
                    queue.append(other)
    return not wanted


class Mover:
    """Lowers `partition_cost`. Each pass prices every possible move at once with numpy, and only
    the promising ones are then checked and made one at a time, on lists."""

    def __init__(
        self,
        graph: RegionGraph,
        labels: Array,
        limits: Limits,
        price: float,
        monitor: Monitor,
        movable: Array | None = None,
    ) -> None:
        """With `movable`, a mask, the other nodes stay where they are."""
        self.labels = labels.astype(np.intp)
        self._graph, self._limits, self._price, self._monitor = graph, limits, price, monitor
        self._region = labels.tolist()
        count = int(labels.max()) + 1
        self._centres = group_means(labels, graph.means, count, graph.weight).tolist()
        self._weight, self._area, self._importance, self._size = (
            np.bincount(labels, measure).tolist()
            for measure in (graph.weight, graph.area, graph.importance, graph.size)
        )
        self._perimeter = graph.perimeters(labels).tolist()
        self._floor, self._ceiling = (
            np.broadcast_to(end, count).tolist()
            for end in (limits.sizes.floor, limits.sizes.ceiling)
        )
        self._other_totals = graph.group_sizes(labels)[:, 1:]
        self._stuck = np.zeros(len(graph), bool)
        self._movable = movable

    def descend(self) -> Array:
        """Make every move that gains, until there is none."""
        for _ in range(_MAX_PASSES):
            moves, gain = self._possible_moves()
            if not self._pass(moves, gain, np.full(len(gain), _MIN_GAIN * self._price)):
                break
        return self.labels

    def anneal(self, temperatures: Array, rng: np.random.Generator) -> Array:
        """A pass at each temperature, in which a move that loses about that much can be made."""
        for temperature in temperatures.tolist():
            moves, gain = self._possible_moves()
            self._pass(moves, gain, -temperature * rng.standard_exponential(len(gain)))
        return self.descend()

    def _possible_moves(self) -> tuple[_Moves, Array]:
        """And the gain of each."""
        self._monitor.check()
        graph, labels = self._graph, self.labels
        source, target, length = graph.directed
        edges = np.flatnonzero(labels[source] != labels[target])
        edges = edges[~self._stuck[source[edges]]]
        if self._movable is not None:
            edges = edges[self._movable[source[edges]]]
        node, to, contact = sum_by_pair(source[edges], labels[target[edges]], length[edges])
        at_home = graph.inland[node] - np.bincount(node, contact)[node]
        own, outline = labels[node], graph.perimeter[node]
        own_growth, to_growth = 2 * at_home - outline, outline - 2 * contact

        area, perimeter, part = np.array(self._area), np.array(self._perimeter), graph.area[node]
        shape = raggedness(area, perimeter)
        left = np.maximum(area[own] - part, _MIN_REMAINDER * area[own])
        gain = shape[own] - raggedness(left, perimeter[own] + own_growth)
        gain += shape[to] - raggedness(area[to] + part, perimeter[to] + to_growth)
        gain *= self._price

        centres, total = np.array(self._centres), np.array(self._weight)
        values, weight = graph.means[node], graph.weight[node]
        leaving = np.minimum(weight, total[own] * (1 - _MIN_REMAINDER))
        gain -= ward_cost(squared_lengths(values - centres[own]), total[own], -leaving)
        gain -= ward_cost(squared_lengths(values - centres[to]), total[to], weight)
        return _Moves(node, own, to, own_growth, to_growth), gain

    def _listed(self, moves: _Moves, rows: Array) -> Iterator[_Move]:
        graph, nodes = self._graph, moves.node[rows]
        measures = graph.means, graph.weight, graph.area, graph.importance, graph.size
        columns = [*(column[rows] for column in moves), *(measure[nodes] for measure in measures)]
        for done, row in enumerate(zip(*(column.tolist() for column in columns)), 1):
            if not done % _MOVES_BETWEEN_CHECKS:
                self._monitor.check()
            yield _Move(*row)

    def _pass(self, moves: _Moves, gain: Array, least: Array) -> bool:
        """Make the moves that still gain more than their `least` when their turn comes. Returns
        whether there was one."""
        merit, neighbours = gain - least, self._graph.neighbours
        # Around a node that has moved the borders are no longer as they were priced.
        stirred: set[int] = set()
        good = np.flatnonzero(merit > 0)
        good = good[np.argsort(-merit[good], kind="stable")]
        for move, needed in zip(self._listed(moves, good), least[good].tolist()):
            if move.node in stirred or not self._fits(move):
                continue
            if self._gain(move) > needed and self._may_leave(move):
                self._make(move)
                stirred.update([move.node], neighbours[move.node])
        self._stuck[list(stirred)] = False
        return bool(stirred)

    def _fits(self, move: _Move) -> bool:
        old, new, size = move.old, move.new, self._size
        return (
            size[old] - move.size >= self._floor[old]
            and size[new] + move.size <= self._ceiling[new]
        )

    def _fits_other_limits(self, move: _Move) -> bool:
        for column, limit in enumerate(self._limits.sizes.others):
            size, totals = self._graph.sizes[move.node, column + 1], self._other_totals[:, column]
            if totals[move.old] - size < limit.floor or totals[move.new] + size > limit.ceiling:
                return False
        return True

    def _gain(self, move: _Move) -> float:
        _, old, new, old_growth, new_growth, values, own_weight, own_area, _, _ = move
        weight, area, perimeter = self._weight, self._area, self._perimeter
        if weight[old] - own_weight <= _MIN_REMAINDER * weight[old] or area[old] <= own_area:
            return -np.inf
        gain = self._price * (
            raggedness(area[old], perimeter[old])
            + raggedness(area[new], perimeter[new])
            - raggedness(area[old] - own_area, perimeter[old] + old_growth)
            - raggedness(area[new] + own_area, perimeter[new] + new_growth)
        )
        gain -= ward_cost(dist(values, self._centres[old]) ** 2, weight[old], -own_weight)
        return gain - ward_cost(dist(values, self._centres[new]) ** 2, weight[new], own_weight)

    def _may_leave(self, move: _Move) -> bool:
        left = self._area[move.old] - move.area, self._importance[move.old] - move.importance
        if self._limits.island.holds(*left) or not self._fits_other_limits(move):
            return False
        if can_leave(move.node, self._region, self._graph.neighbours):
            return True
        self._stuck[move.node] = True
        return False

    def _make(self, move: _Move) -> None:
        for side, sign, growth in ((move.old, -1, move.old_growth), (move.new, 1, move.new_growth)):
            self._weight[side] += sign * move.weight
            pull, centre = sign * move.weight / self._weight[side], self._centres[side]
            self._centres[side] = [c + (v - c) * pull for c, v in zip(centre, move.values)]
            self._area[side] += sign * move.area
            self._importance[side] += sign * move.importance
            self._size[side] += sign * move.size
            self._perimeter[side] += growth
            if self._limits.sizes.others:
                self._other_totals[side] += sign * self._graph.sizes[move.node, 1:]
        self._region[move.node] = self.labels[move.node] = move.new
