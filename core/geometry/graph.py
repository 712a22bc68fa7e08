"""The region graph: pieces of a map, their values, and which of them touch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import (
    Array,
    best_in_group,
    components,
    group_means,
    group_sums,
    per_group,
    sum_by_pair,
)
from ..choices import Choice
from ..monitor import SILENT, Monitor

# The length of a contact at a single point: positive, so that it still counts as an edge.
POINT_CONTACT = 1e-30
# That of a link which the user gave, such as a ferry. It counts as a way over land.
GIVEN_LINK = 1e-40
# That of a link between two land masses which nothing else joins.
LINK = 1e-90
# The weight of a unit that has no say in its region's mean, relative to its own.
WEIGHTLESS = 1e-9
# A unit of weight 0 still needs a mean, and so some weight.
_MIN_WEIGHT = 1e-6
_MAP_COLOURS = 12
_NODES_AT_A_TIME = 20_000
# As a share of the usual distance between the values of neighbours.
_MAX_DISTANCE_IN_BODY = 0.1


class Linkage(Choice):
    WARD = "ward"
    CENTROID = "centroid"


class Contiguity(Choice):
    ROOK = "rook"
    QUEEN = "queen"


def elongation(area: Array, perimeter: Array) -> Array:
    """Length over width of the rectangle with that area and perimeter."""
    half = np.maximum(perimeter**2 / (8 * np.maximum(area, 1e-300)) - 1, 1)
    return half + np.sqrt(np.minimum(half, 1e100) ** 2 - 1)


def unit_weights(measure: Array) -> Array:
    """Weights in proportion to a measure, with 1 for the mean unit."""
    return np.maximum(measure / measure.mean(), _MIN_WEIGHT)


def polsby_popper(area: Array, perimeter: Array) -> Array:
    """Compactness: 1 for a disc, and near 0 for a thread."""
    return 4 * np.pi * area / np.maximum(perimeter**2, 4 * np.pi * area)


@dataclass(frozen=True)
class RegionGraph:
    means: Array
    """Scaled values, (nodes, variables)."""
    weight: Array
    area: Array
    perimeter: Array
    """In the unit whose square measures the area."""
    size: Array
    """What a region's least and greatest size are measured in."""
    importance: Array
    """What can make a small place matter: its units or its people, with 1 for the mean unit."""
    first: Array
    second: Array
    length: Array
    """The border shared by first and second. Each pair is listed once."""

    inner_squares: float = 0.0
    """The sum of squares inside the nodes, where they are merged pixels."""
    other_sizes: Array | None = None
    """Further amounts whose totals are limited, (nodes, amounts)."""

    @classmethod
    def of_pixels(
        cls, means: Array, count: Array, perimeter: Array, borders: tuple[Array, Array, Array]
    ) -> RegionGraph:
        """Of groups of pixels, whose count serves for every other measure."""
        return cls(means, count, count, perimeter, count, count, *borders)

    def __len__(self) -> int:
        return len(self.weight)

    @cached_property
    def sizes(self) -> Array:
        """All that can be limited, (nodes, amounts): the size, and then the other sizes."""
        if self.other_sizes is None:
            return self.size[:, None]
        return np.column_stack([self.size, self.other_sizes])

    def group_sizes(self, labels: Array) -> Array:
        """The totals of `sizes` in the groups 0, 1, 2..., (groups, amounts)."""
        return group_sums(labels, self.sizes, int(labels.max(initial=-1)) + 1)

    def contract(self, labels: Array, monitor: Monitor = SILENT) -> RegionGraph:
        """The graph of the groups 0, 1, 2... that the labels make."""
        groups = int(labels.max(initial=-1)) + 1
        near, far = labels[self.first], labels[self.second]
        inner = near == far
        hidden = 2 * np.bincount(near[inner], self.length[inner], groups)
        near, far = near[~inner], far[~inner]
        monitor.check()
        edges = sum_by_pair(np.minimum(near, far), np.maximum(near, far), self.length[~inner])
        monitor.check()
        return RegionGraph(
            group_means(labels, self.means, groups, self.weight),
            np.bincount(labels, self.weight, groups),
            np.bincount(labels, self.area, groups),
            np.maximum(np.bincount(labels, self.perimeter, groups) - hidden, 0),
            np.bincount(labels, self.size, groups),
            np.bincount(labels, self.importance, groups),
            *edges,
            other_sizes=None if self.other_sizes is None else self.group_sizes(labels)[:, 1:],
        )

    def take(self, nodes: Array) -> RegionGraph:
        """The graph of these nodes alone, in this order."""
        place = np.full(len(self), -1)
        place[nodes] = np.arange(len(nodes))
        near, far = place[self.first], place[self.second]
        low, high = np.minimum(near, far), np.maximum(near, far)
        kept = low >= 0
        first, second, length = sum_by_pair(low[kept], high[kept], self.length[kept])
        per_node = {
            name: getattr(self, name)[nodes]
            for name in ("means", "weight", "area", "perimeter", "size", "importance")
        }
        if self.other_sizes is not None:
            per_node["other_sizes"] = self.other_sizes[nodes]
        return replace(self, first=first, second=second, length=length, **per_node)

    def with_edges(self, kept: Array) -> RegionGraph:
        return replace(
            self, first=self.first[kept], second=self.second[kept], length=self.length[kept]
        )

    def with_links(self, near: Array, far: Array, link: float = LINK) -> RegionGraph:
        """With an edge between each of these pairs of nodes, which need not touch."""
        first = np.append(self.first, np.minimum(near, far))
        second = np.append(self.second, np.maximum(near, far))
        first, second, length = sum_by_pair(
            first, second, np.append(self.length, np.full(len(near), link))
        )
        return replace(self, first=first, second=second, length=length)

    def overland(self) -> RegionGraph:
        """Without the links."""
        return self.with_edges(self.length > np.sqrt(LINK * POINT_CONTACT))

    def without_weight(self, nodes: Array) -> RegionGraph:
        """The graph in which these nodes, a mask, have next to no say in their regions' means."""
        return replace(self, weight=np.where(nodes, self.weight * WEIGHTLESS, self.weight))

    def within(self, labels: Array) -> RegionGraph:
        """Without the edges that cross from one label to another."""
        return self.with_edges(labels[self.first] == labels[self.second])

    def components(self) -> Array:
        return components(len(self), self.first, self.second)

    @cached_property
    def directed(self) -> tuple[Array, Array, Array]:
        """Every edge in both directions, sorted by its source: source, target and length."""
        source = np.concatenate([self.first, self.second])
        order = np.argsort(source, kind="stable")
        target = np.concatenate([self.second, self.first])
        return source[order], target[order], np.tile(self.length, 2)[order]

    def banded_order(self) -> Array:
        """A new number for each node, close to those of its neighbours."""
        from scipy.sparse import csgraph, csr_matrix

        source, target, _ = self.directed
        touching = csr_matrix((np.ones(len(source), bool), (source, target)), (len(self),) * 2)
        return np.argsort(csgraph.reverse_cuthill_mckee(touching, symmetric_mode=True))

    def each_nodes_neighbours(self, monitor: Monitor = SILENT) -> Iterator[list[int]]:
        source, target, _ = self.directed
        ends = np.searchsorted(source, np.arange(len(self) + 1))
        # One Python integer for each node, and not one for each edge, halves the memory.
        numbers = np.arange(len(self)).astype(object)
        for first in range(0, len(self), _NODES_AT_A_TIME):
            monitor.check()
            part = ends[first : first + _NODES_AT_A_TIME + 1]
            flat, cuts = numbers[target[part[0] : part[-1]]].tolist(), (part - part[0]).tolist()
            yield from [flat[start:stop] for start, stop in zip(cuts, cuts[1:])]

    @cached_property
    def neighbours(self) -> list[list[int]]:
        return list(self.each_nodes_neighbours())

    @cached_property
    def inland(self) -> Array:
        """The part of each node's perimeter that it shares with other nodes."""
        source, _, length = self.directed
        return np.bincount(source, length, len(self))

    def perimeters(self, labels: Array) -> Array:
        """Of the groups 0, 1, 2... that the labels make."""
        near = labels[self.first]
        hidden = np.bincount(near, self.length * (near == labels[self.second]), labels.max() + 1)
        return np.maximum(np.bincount(labels, self.perimeter) - 2 * hidden, 0)

    def compactness(self, labels: Array) -> Array:
        """Of each group."""
        return polsby_popper(np.bincount(labels, self.area), self.perimeters(labels))

    def cut_edges(self, labels: Array) -> int:
        """The number of pairs of neighbours that lie in different groups."""
        return int(np.count_nonzero(labels[self.first] != labels[self.second]))

    def outside_neighbours(self, labels: Array) -> Array:
        """How many of each node's neighbours lie in another group."""
        source, target, _ = self.directed
        return np.bincount(source, labels[source] != labels[target], len(self))

    def outlying(self, labels: Array) -> Array:
        """Which nodes are cut off from the largest piece of their group."""
        piece = self.within(labels).components()
        largest = best_in_group(per_group(piece, labels), -np.bincount(piece, self.importance))
        return ~np.isin(piece, largest)

    def connected(self, labels: Array) -> Array:
        """Each group keeps its largest piece, and the other pieces go to their neighbours."""
        whole = self.flood(np.where(self.outlying(labels), -1, labels))
        return np.where(whole < 0, labels, whole)

    def with_bodies_as_one(self) -> RegionGraph:
        """Neighbours that are all but equal, where others are not, are one thing cut in pieces,
        such as a lake. In this graph they have the importance of one unit between them."""
        steps = self.means[self.first] - self.means[self.second]
        distance = np.linalg.norm(steps, axis=1)
        if not len(distance):
            return self
        body = self.with_edges(distance < _MAX_DISTANCE_IN_BODY * np.median(distance)).components()
        return replace(self, importance=self.importance / np.bincount(body)[body])

    def ranked(self, labels: Array, parents: Array | None = None) -> Array:
        """The groups numbered in order of their parent, their mean values, and their first node."""
        count = int(labels.max()) + 1
        level = group_means(labels, self.means, count, self.weight).sum(axis=1)
        parent = np.zeros(count) if parents is None else per_group(labels, parents)
        first_node = np.unique(labels, return_index=True)[1]
        return np.argsort(np.lexsort((first_node, level, parent)))[labels]

    def colours(self) -> Array:
        """A small number for each node, which none of its neighbours has."""
        colour = [-1] * len(self)
        for node, around in enumerate(self.neighbours):
            taken = {colour[other] for other in around}
            # Each starts from another colour, so that all are used about as often.
            choices = [*range(node % _MAP_COLOURS, _MAP_COLOURS), *range(len(around) + 1)]
            colour[node] = next(choice for choice in choices if choice not in taken)
        return np.array(colour)

    def within_squares(self, labels: Array) -> float:
        """The weighted sum of squares about each group's mean."""
        centres = group_means(labels, self.means, int(labels.max()) + 1, self.weight)
        return float(self.weight @ ((self.means - centres[labels]) ** 2).sum(axis=1))

    @property
    def has_varying_values(self) -> bool:
        return self.within_squares(np.zeros(len(self), np.intp)) > 1e-18 * self.weight.sum()

    def scatter(self, labels: Array) -> float:
        """The mean squared distance of a unit or a pixel from its group's mean."""
        return (self.within_squares(labels) + self.inner_squares) / float(self.weight.sum())

    def r_squared(self, labels: Array) -> float:
        total = self.scatter(np.zeros_like(labels))
        return 1 - self.scatter(labels) / total if total > 1e-24 else np.nan

    def flood(self, labels: Array, cost: Array | None = None) -> Array:
        """Give each node labelled -1 the label of a neighbour, spreading a step at a time along
        the directed edge of lowest cost; by default, the longest border."""
        source, target, length = self.directed
        cost = -length if cost is None else cost
        labels, waiting = labels.copy(), np.flatnonzero(labels[source] < 0)
        while len(ready := waiting[labels[target[waiting]] >= 0]):
            chosen = ready[best_in_group(source[ready], cost[ready])]
            labels[source[chosen]] = labels[target[chosen]]
            waiting = waiting[labels[source[waiting]] < 0]
        return labels
