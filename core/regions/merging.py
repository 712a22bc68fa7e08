"""Exact contiguous merging: always the most similar pair of neighbours next."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from math import dist

import numpy as np

from ..arrays import Array, best_in_group, renumber, roots
from ..geometry.graph import Linkage, RegionGraph
from ..monitor import SILENT, Monitor
from .cost import merge_costs

# From this many neighbours on, numpy's start-up cost is less than a Python loop's.
_MANY_NEIGHBOURS = 80
_UNITS_AT_A_TIME = 20_000

_Entry = tuple[float, float, int, int, int, int]
"""A merger: its cost, its total weight, the two regions' slots, and their nodes in the tree."""


@dataclass(frozen=True)
class Tree:
    """Mergers in order. Nodes below `leaves` are the units; step s makes node leaves + s."""

    leaves: int
    left: Array
    right: Array
    cost: Array

    def __len__(self) -> int:
        return len(self.cost)

    def _tops(self, steps: int) -> Array:
        parent = np.arange(self.leaves + steps)
        parent[self.left[:steps]] = parent[self.right[:steps]] = self.leaves + np.arange(steps)
        return roots(parent)

    def cut(self, regions: int) -> Array:
        """Each unit's region where that many are left, or as few as the mergers reach."""
        steps = min(max(self.leaves - regions, 0), len(self))
        return renumber(self._tops(steps)[: self.leaves])

    def above(self, regions: int) -> Tree:
        """The later mergers, as a tree whose leaves are the regions of that cut."""
        steps = self.leaves - regions
        used = np.ones(self.leaves + len(self), bool)
        used[self.left[:steps]] = used[self.right[:steps]] = False
        place = np.cumsum(used) - 1
        return Tree(regions, place[self.left[steps:]], place[self.right[steps:]], self.cost[steps:])

    def totals(self, per_unit: Array) -> Array:
        """The sum of a quantity over each node."""
        totals = per_unit.tolist()
        for left, right in zip(self.left.tolist(), self.right.tolist()):
            totals.append(totals[left] + totals[right])
        return np.array(totals)

    def restricted(self, units: Array) -> Tree:
        """The mergers among some whole land masses, given as a mask of their units."""
        tops = self._tops(len(self))
        nodes = np.isin(tops, tops[: self.leaves][units])
        place, steps = np.cumsum(nodes) - 1, nodes[self.leaves :]
        return Tree(
            int(units.sum()), place[self.left[steps]], place[self.right[steps]], self.cost[steps]
        )

    def distances(self, linkage: Linkage) -> Array:
        """Costs in the unit of the values. Ward's is scaled so that two single units of weight 1
        merge at their plain distance."""
        return np.sqrt(self.cost * (2 if linkage is Linkage.WARD else 1))


def _first_entries(
    graph: RegionGraph, means: Array, weight: Array, linkage: Linkage, monitor: Monitor
) -> list[_Entry]:
    """The cheapest merger of each unit that has a neighbour."""
    source, target, _ = graph.directed
    cuts = [*np.searchsorted(source, np.arange(0, len(graph), _UNITS_AT_A_TIME)), len(source)]
    entries: list[_Entry] = []
    for start, stop in zip(cuts, cuts[1:]):
        monitor.check()
        near, far = source[start:stop], target[start:stop]
        costs = merge_costs(means, weight, near, far, linkage)
        best = best_in_group(near, costs)
        totals = weight[near[best]] + weight[far[best]]
        slots, partners = near[best].tolist(), far[best].tolist()
        entries += zip(costs[best].tolist(), totals.tolist(), slots, partners, slots, partners)
    return entries


def merge(
    graph: RegionGraph, linkage: Linkage = Linkage.WARD, stop: int = 1, monitor: Monitor = SILENT
) -> Tree:
    """Merge until `stop` regions are left, or no two touch.

    The heap holds one entry for each region: its cheapest merger when the entry was made. Every
    edge is covered by the entry of its younger end, so a stale entry is renewed only on surfacing.
    """
    count, ward = len(graph), linkage is Linkage.WARD
    mean_array, weight_array = graph.means.astype(float), graph.weight.astype(float)
    heap = _first_entries(graph, mean_array, weight_array, linkage, monitor)
    heapify(heap)
    means = list(zip(*mean_array.T.tolist())) or [()] * count
    weight, node = weight_array.tolist(), list(range(count))
    neighbours = list(map(set, graph.each_nodes_neighbours(monitor)))

    def cheapest(slot: int) -> _Entry:
        mean, own, around = means[slot], weight[slot], neighbours[slot]
        if len(around) >= _MANY_NEIGHBOURS:
            others = np.fromiter(around, np.intp, len(around))
            costs = merge_costs(mean_array, weight_array, np.array([slot]), others, linkage)
            best, partner = float(costs.min()), int(others[costs.argmin()])
        else:
            best, partner = np.inf, slot
            for other in around:
                cost = dist(mean, means[other]) ** 2
                if ward:
                    # This is `ward_cost`, whose call would take longer than its arithmetic.
                    theirs = weight[other]
                    cost *= own * theirs / (own + theirs)
                if cost < best or (cost == best and weight[other] < weight[partner]):
                    best, partner = cost, other
        # Among equal costs the smallest go first, or a flat area would grow one unit at a time.
        return best, own + weight[partner], slot, partner, node[slot], node[partner]

    lefts, rights, costs = array("q"), array("q"), array("d")
    wanted = count - stop
    while heap and len(costs) < wanted:
        cost, total, keep, drop, left, right = heappop(heap)
        if node[keep] != left:
            continue
        if node[drop] == right:
            if len(neighbours[keep]) < len(neighbours[drop]):
                keep, drop = drop, keep
            share = weight[drop] / total
            means[keep] = tuple([a + (b - a) * share for a, b in zip(means[keep], means[drop])])
            mean_array[keep] = means[keep]
            weight[keep] = weight_array[keep] = total
            moved, around = neighbours[drop], neighbours[keep]
            moved.discard(keep)
            around.discard(drop)
            for slot in moved:
                neighbours[slot].discard(drop)
                neighbours[slot].add(keep)
            around |= moved
            moved.clear()
            node[keep], node[drop] = count + len(costs), -1
            lefts.append(left)
            rights.append(right)
            costs.append(cost)
            if not len(costs) % 512:
                monitor.progress(len(costs) / wanted)
        if neighbours[keep]:
            heappush(heap, cheapest(keep))
    return Tree(count, np.array(lefts, np.intp), np.array(rights, np.intp), np.array(costs))
