"""Cutting groups of nodes in two connected parts, all groups at once.

Take two poles in a group, and order its nodes by their distance from the one less their distance
from the other, along paths inside the group. Wherever that order is cut, each node's shortest path
to the pole on its side stays on that side, so both sides are connected. One sweep along the order
prices every such cut, at every size, and the cuts are nearly straight.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, number_chosen, ranges, run_starts, sum_by_pair
from ..geometry.graph import RegionGraph
from ..monitor import SILENT, Monitor
from .cost import raggedness, squared_lengths, ward_cost

# Distances are whole numbers, so that equal ones are exactly equal. The shortest step is this long.
_SHORTEST_STEP = 16
# The longest step is at most this many times the shortest, which keeps the sums exact.
_MAX_STEP_RATIO = 1e6
# The higher this is, the more often the second pole is left to chance.
_POLE_CHANCE = 4
# The second pole is far from the first, and a node inside the group counts as this much as far.
_INLAND_POLE = 0.1
# Up to so many nodes numpy's start-up takes most of the time, so several orders come as cheap as
# one.
_NODES_PER_BATCH, _MAX_ORDERS = 1_500, 16


def _lowest(groups: Array, score: Array) -> Array:
    """As `best_in_group`, and much quicker, for groups that are sorted."""
    if not len(groups):
        return np.zeros(0, np.intp)
    starts = run_starts(groups)
    lowest = np.repeat(np.minimum.reduceat(score, starts), np.diff(starts, append=len(score)))
    ties = np.flatnonzero(score == lowest)
    return ties[run_starts(groups[ties])]


def _levels(
    block: Array,
    edges: tuple[Array, Array],
    width: Array,
    on_rim: Array,
    roughness: float,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Array:
    """Each node's distance from one pole of its block less that from another, across from it.
    The edges run both ways, inside the blocks, and are sorted by their source."""
    from scipy.sparse import csgraph, csr_matrix

    (source, target), nodes, blocks = edges, len(block), int(block.max()) + 1
    width = width * np.exp(
        rng.uniform(0, 2 * roughness, blocks)[block] * rng.standard_normal(nodes)
    )
    width = np.ceil(width * (_SHORTEST_STEP / max(width.min(), width.max() / _MAX_STEP_RATIO)))
    # One more node leads to every block's pole, so that one search serves them all. Each pole is
    # further off than all of the block before, which keeps the search in one block at a time.
    reach = np.bincount(block, 2 * width)
    to_pole = 1 + np.cumsum(reach) - reach
    steps = np.append(width[source] + width[target], to_pole)
    rows = np.zeros(nodes + 2, np.int32)
    rows[1:-1], rows[-1] = np.cumsum(np.bincount(source, minlength=nodes)), len(steps)
    by_block = np.argsort(block, kind="stable")

    def distances(preference: Array) -> Array:
        monitor.check()
        poles = by_block[_lowest(block[by_block], -preference[by_block])]
        columns = np.append(target, poles).astype(np.int32)
        paths = csr_matrix((steps, columns, rows), (nodes + 1, nodes + 1))
        return csgraph.dijkstra(paths, indices=nodes)[:nodes] - to_pole[block]

    near = distances(on_rim + rng.random(nodes))
    # From the furthest node the cut is across the group's length. Others give other directions.
    chance = rng.uniform(0.01, 1, nodes) ** (_POLE_CHANCE * rng.random(blocks)[block])
    return near - distances(near * (on_rim + _INLAND_POLE) * chance)


class RandomOrders:
    """Random orders of each group. Groups are connected and numbered from 0; -1 is in none.

    The orders are laid end to end, each a block. A cut is a position in them: the nodes of its
    block up to there are on the near side.
    """

    def __init__(
        self,
        graph: RegionGraph,
        group: Array,
        roughness: float,
        rng: np.random.Generator,
        orders: int = 1,
        monitor: Monitor = SILENT,
    ) -> None:
        """With a `roughness` of 0 the cuts are smooth, and with 1 they wander. Each group gets at
        least so many `orders`."""
        self._graph = graph
        source, target, length = graph.directed
        inside = np.flatnonzero((group[source] == group[target]) & (group[source] >= 0))
        source, target, length = source[inside], target[inside], length[inside]
        self._outer = graph.perimeter - np.bincount(source, length, len(graph))

        nodes, place = np.flatnonzero(group >= 0), number_chosen(group >= 0)
        orders = max(orders, min(_NODES_PER_BATCH // len(nodes), _MAX_ORDERS))
        copy = np.arange(orders, dtype=np.intp)[:, None]
        source, target = ((place[end] + copy * len(nodes)).ravel() for end in (source, target))
        block, nodes = (group[nodes] * orders + copy).ravel(), np.tile(nodes, orders)
        on_rim = self._outer[nodes] > 1e-6 * graph.perimeter[nodes]
        width = np.sqrt(graph.area[nodes])
        level = _levels(block, (source, target), width, on_rim, roughness, rng, monitor)
        monitor.check()

        order = np.lexsort((level, block))
        self._nodes, self._block, level = nodes[order], block[order], level[order]
        self._starts = run_starts(self._block)
        self._ends = np.append(self._starts[1:], len(nodes)) - 1
        self.group = self._block // orders
        """Of each position."""
        self.cuts = np.flatnonzero((np.diff(level) != 0) & (np.diff(self._block) == 0))
        """Every position at which a group can be cut."""

        position = np.empty_like(order)
        position[order] = np.arange(len(order))
        crossed = np.sign(position[target] - position[source]) * np.tile(length, orders)
        self._border = np.cumsum(np.bincount(position[source], crossed, len(order)))

    def sides(self, per_node: Array, cuts: Array) -> tuple[Array, Array]:
        """The sums of a quantity (nodes, ...) on the near and on the far side of these cuts."""
        ordered = np.take(per_node, self._nodes, axis=0)
        running, block = np.cumsum(ordered, axis=0), self._block[cuts]
        before = running[self._starts] - ordered[self._starts]
        here = running[cuts]
        return here - before[block], running[self._ends][block] - here

    def costs(self, cuts: Array, price: float) -> Array:
        """Each cut's `partition_cost`, less its group's sum of squares."""
        graph = self._graph
        weights = (np.maximum(side, 1e-12) for side in self.sides(graph.weight, cuts))
        near, far = weights
        sums = self.sides(graph.means * graph.weight[:, None], cuts)
        cost = -ward_cost(
            squared_lengths(sums[0] / near[:, None] - sums[1] / far[:, None]), near, far
        )
        for area, outer in zip(self.sides(graph.area, cuts), self.sides(self._outer, cuts)):
            cost += price * raggedness(
                np.maximum(area, graph.area.min()), outer + self._border[cuts]
            )
        return cost

    def best(self, cuts: Array, score: Array) -> Array:
        """The place in `cuts` of each group's lowest score."""
        return _lowest(self.group[cuts], score)

    def divided(self, cuts: Array) -> tuple[Array, Array, Array]:
        """The nodes of the groups that have one of these cuts, their group, and whether they are on
        its far side."""
        block = self._block[cuts]
        counts = self._ends[block] - self._starts[block] + 1
        places = ranges(self._starts[block], counts)
        return self._nodes[places], self.group[places], places > np.repeat(cuts, counts)


class Pairs:
    """Neighbouring regions, paired at random to be cut anew. No region is in two pairs."""

    def __init__(
        self,
        graph: RegionGraph,
        labels: Array,
        rng: np.random.Generator,
        wanted: Array | None = None,
    ) -> None:
        """Each pair has at least one of the `wanted` regions, a mask."""
        first, second = labels[graph.first], labels[graph.second]
        edges = np.flatnonzero(first != second)
        first, second = first[edges], second[edges]
        first, second, _ = sum_by_pair(np.minimum(first, second), np.maximum(first, second))
        eligible = (
            np.arange(len(first))
            if wanted is None
            else np.flatnonzero(wanted[first] | wanted[second])
        )
        order = rng.permutation(eligible)
        pair_of = [-1] * (int(labels.max()) + 1)
        pairs: list[tuple[int, int]] = []
        for near, far in zip(first[order].tolist(), second[order].tolist()):
            if pair_of[near] < 0 and pair_of[far] < 0:
                pair_of[near] = pair_of[far] = len(pairs)
                pairs.append((near, far))
        self.near, self.far = np.array(pairs, np.intp).reshape(-1, 2).T
        self.group = np.array(pair_of)[labels]
        self._labels = labels

    def __len__(self) -> int:
        return len(self.near)

    def recut(self, orders: RandomOrders, cuts: Array) -> Array:
        """The labels after these cuts."""
        nodes, pair, beyond = orders.divided(cuts)
        labels = self._labels.copy()
        labels[nodes] = np.where(beyond, self.far[pair], self.near[pair])
        return labels
