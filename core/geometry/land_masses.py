"""The separate land masses of a graph, and which of them are nearest to each other."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Array, best_in_group, number_chosen, pair_keys, per_group, renumber
from ..monitor import Monitor
from .graph import WEIGHTLESS, RegionGraph

Shore = Callable[[], tuple[Array, Array]]
"""Gives points (n, 2) on the outlines of the land masses, and the node of each."""
Rescale = Callable[[Array], tuple[Array, float]]
"""Given a mask of nodes whose values are not to count, gives every node's values on the scale that
the others set, and the `inner_squares` of those others."""
Divide = Callable[[Array], RegionGraph]
"""Given a mask of nodes, gives the graph of the others once they have shared out its ground."""

# A speck has under this share of its district's units, and land is scattered if over this share
# of the units are on specks.
_MAX_SPECK_SHARE, _MAX_SHARE_ON_SPECKS = 0.02, 0.1


class Land:
    """A graph with the places of its nodes. No edge and no link passes from one district to
    another."""

    def __init__(
        self,
        graph: RegionGraph,
        shore: Shore,
        district: Array | None = None,
        rescale: Rescale | None = None,
        divide: Divide | None = None,
    ) -> None:
        """Without `rescale` the scale is fixed, and without `divide` no node can be cut up."""
        self.graph, self.shore = graph, shore
        self._rescale, self._divide = rescale, divide
        self.district = np.zeros(len(graph), np.intp) if district is None else renumber(district)
        self.districts = int(self.district.max()) + 1
        self._hosts: dict[bytes, Array] = {}

    def with_values(self, means: Array) -> Land:
        """The same land, with all that is known of it, but other values (nodes, variables)."""
        other = copy(self)
        other.graph, other._rescale = replace(self.graph, means=means), None
        return other

    def with_graph(self, graph: RegionGraph) -> Land:
        """The same nodes with other edges."""
        return Land(graph, self.shore, self.district, self._rescale, self._divide)

    def rescaled(self, removed: Array) -> RegionGraph:
        """The graph with its values on the scale that the nodes outside this mask set."""
        if self._rescale is None or not removed.any():
            return self.graph
        means, inner_squares = self._rescale(removed)
        return replace(self.graph, means=means, inner_squares=inner_squares)

    def without(self, removed: Array) -> tuple[Land, Array]:
        """The land in which each node of the mask has become part of the nearest other one, and
        each node's number there. A lake is thus shared among its shores, which then touch.

        What is removed adds to the size and the outline alone. With its area, the fringe of a
        large lake would pass for a large region.
        """
        if not removed.any():
            return self, np.arange(len(removed))
        graph, kept = self.rescaled(removed), ~removed
        node = graph.flood(number_chosen(kept))
        joined = self._divide(removed) if self._divide else graph.contract(node)
        own = {
            name: getattr(graph, name)[kept] for name in ("means", "weight", "area", "importance")
        }

        def shore() -> tuple[Array, Array]:
            points, owner = self.shore()
            return points, node[owner]

        joined = replace(joined, inner_squares=graph.inner_squares, **own)
        return Land(joined, shore, self.district[kept]), node

    def has_values(self, mass: Array) -> Array:
        """Which masses have a node with weight."""
        return np.bincount(mass, self.graph.weight > 10 * WEIGHTLESS) > 0

    @cached_property
    def pieces(self) -> int:
        """How many parts of the land, or of its districts, touch no other."""
        return int(self.graph.overland().components().max()) + 1

    def detached(self, labels: Array) -> Array:
        """Which nodes are across water from the main part of their group."""
        if self.pieces == self.districts:
            return np.zeros(len(labels), bool)
        return self.graph.overland().outlying(labels)

    @cached_property
    def mass(self) -> Array:
        return self.graph.components()

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        """The shore, with each district on a level of its own, further off than any two points."""
        points, node = self.shore()
        height = self.district[node] * (3.0 * np.ptp(points, axis=0).max() + 1)
        return np.column_stack([points, height]), node

    def _nearest(self, sources: Array, targets: Array) -> tuple[Array, Array]:
        """For some shore points, how far the nearest of some others is, and its node."""
        from scipy.spatial import cKDTree

        points, node = self._points
        # Across wide water, a tree with shrunken cells is several times slower to search.
        tree = cKDTree(points[targets], balanced_tree=False, compact_nodes=False)
        distance, nearest = tree.query(points[sources])
        return distance, node[targets][nearest]

    def hosts(self, kept: Array) -> Array:
        """Each node itself if it is kept, and otherwise the kept node nearest to its land mass.
        Every district must keep some."""
        nodes = np.arange(len(kept))
        if not kept.all() and kept.tobytes() not in self._hosts:
            node = self._points[1]
            ashore = kept[node]
            distance, nearest = self._nearest(~ashore, ashore)
            mass = self.mass[node[~ashore]]
            closest = best_in_group(mass, distance)
            host = np.zeros(self.mass.max() + 1, np.intp)
            host[mass[closest]] = nearest[closest]
            self._hosts[kept.tobytes()] = np.where(kept, nodes, host[self.mass])
        return self._hosts.get(kept.tobytes(), nodes)

    def gathered(self, monitor: Monitor) -> Land:
        """Where much of the land is in specks, as with an archipelago or scattered fields, the land
        with those linked to each other. They can then make up regions, and not just join one."""

        def specks(mass: Array, _: Array | None = None) -> Array:
            return (
                np.bincount(mass)
                < _MAX_SPECK_SHARE * np.bincount(self.district)[per_group(mass, self.district)]
            )

        if specks(self.mass)[self.mass].mean() <= _MAX_SHARE_ON_SPECKS:
            return self
        return self.with_graph(self.linked(specks, monitor))

    def linked(self, needs_link: Callable[[Array, Array], Array], monitor: Monitor) -> RegionGraph:
        """The graph in which masses are linked to the nearest other until none needs a link.
        `needs_link` is given each node's mass, and which masses have another to go to."""
        graph, mass = self.graph, self.mass
        while True:
            district = per_group(mass, self.district)
            accompanied = np.bincount(district)[district] > 1
            chosen = needs_link(mass, accompanied) & accompanied
            if not chosen.any():
                return graph
            source, target, distance = self._crossings(mass, chosen, monitor)
            shortest = best_in_group(mass[source], distance)
            graph = graph.with_links(source[shortest], target[shortest])
            mass = graph.components()

    def cross_linked(self, graph: RegionGraph, nodes: Array, monitor: Monitor) -> RegionGraph:
        """A linked graph with more links for the masses of some nodes, a mask: one to every mass
        that faces them and that they can reach already."""
        reach = graph.components()
        source, target, distance = self._crossings(
            self.mass, np.bincount(self.mass, nodes) > 0, monitor
        )
        shortest = best_in_group(pair_keys(self.mass[source], self.mass[target]), distance)
        shortest = shortest[
            (reach[source] == reach[target])[shortest] & np.isfinite(distance[shortest])
        ]
        return graph.with_links(source[shortest], target[shortest])

    def _crossings(
        self, mass: Array, chosen: Array, monitor: Monitor
    ) -> tuple[Array, Array, Array]:
        """For each shore point of the chosen masses: its node, the nearest node on another mass,
        and the distance."""
        node = self._points[1]
        # Two numbers differ in some bit, so searching across each bit finds every other mass.
        number = (np.cumsum(chosen) * chosen)[mass[node]]
        searches = [(number > 0, number == 0)]
        for bit in range(int(number.max()).bit_length()):
            is_set = (number >> bit) % 2 == 1
            is_clear = ~is_set & (number > 0)
            searches += [(is_set, is_clear), (is_clear, is_set)]
        distance, nearest = np.full(len(node), np.inf), node.copy()
        for sources, targets in searches:
            monitor.check()
            if sources.any() and targets.any():
                gap, other = self._nearest(sources, targets)
                closer = gap < distance[sources]
                points = np.flatnonzero(sources)[closer]
                distance[points], nearest[points] = gap[closer], other[closer]
        return node[number > 0], nearest[number > 0], distance[number > 0]
