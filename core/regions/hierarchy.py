"""From a graph of units to contiguous regions: merge, clean up, meet the limits, and refine."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, best_in_group, per_group, renumber, spread_evenly
from ..geometry.graph import Linkage, RegionGraph
from ..geometry.land_masses import Land
from ..monitor import SILENT, Monitor
from .islands import DETACHED, PLAIN, Cleaned, Thresholds, clean_regions, stark
from .limits import Limits, SizeLimits
from .merging import Tree, merge
from .refinement import DEFAULT_COMPACTNESS, Refinement, refine
from .sizing import most_zones, require_possible, upper_bound

_CURVE_POINTS = 60
_MAX_LOWERINGS = 5
# With this share of its weight a lake still prefers the more similar region, but cannot sway it.
_FAINT = 1e-4
# A number of regions is suggested from among the last mergers: this many, or one for so many units.
_MERGERS_TO_JUDGE, _UNITS_TO_A_MERGER = 50, 3


@dataclass(frozen=True)
class RegionOptions:
    regions: int
    linkage: Linkage = Linkage.WARD
    clean: bool = True
    refine: bool = True
    thresholds: Thresholds = Thresholds()
    sizes: SizeLimits = SizeLimits()
    compactness: float = DEFAULT_COMPACTNESS
    subregions: int = 0
    seed: int = 0
    every_mass_counts: bool = False
    """Whether even a small land mass keeps a region of its own, while there are enough."""

    @property
    def refinement(self) -> Refinement:
        return Refinement(self.compactness, self.seed)


@dataclass(frozen=True)
class RegionPartition(Cleaned):
    """Labels run from 0, in order of the regions' mean values."""

    options: RegionOptions = RegionOptions(1)
    sublabels: Array | None = None


@dataclass(frozen=True)
class Curve:
    """The R² of plain merging for some numbers of regions."""

    counts: Array
    r_squared: Array

    @property
    def elbow(self) -> int:
        """The number up to which a further region adds more than the average, and after which it
        adds less: the point furthest above the line between the curve's ends."""
        line = np.linspace(self.r_squared[0], self.r_squared[-1], len(self.counts))
        return int(self.counts[np.argmax(np.nan_to_num(self.r_squared - line))])


class Hierarchy:
    """The mergers of a graph, from which any number of regions can be taken."""

    def __init__(self, land: Land, tree: Tree) -> None:
        self.land, self.graph, self.tree = land, land.graph, tree

    @classmethod
    def of(
        cls, land: Land, linkage: Linkage = Linkage.WARD, monitor: Monitor = SILENT
    ) -> Hierarchy:
        """Merge all the way, with scattered specks of land linked to each other."""
        land = land.gathered(monitor)
        return cls(land, merge(land.graph, linkage, monitor=monitor))

    def regions_within(self, distance: float, options: RegionOptions) -> int:
        """How many regions are left before the first merger over this distance, not counting
        those that would be absorbed or attached."""
        over = np.flatnonzero(self.tree.distances(options.linkage) > distance)
        labels = self.tree.cut(self.tree.leaves - (over[0] if len(over) else len(self.tree)))
        limits = options.thresholds.limits(self.graph, int(labels.max()) + 1)
        if options.clean:
            large = replace(limits, sizes=options.sizes).large_groups(self.graph, labels)
        else:
            large = limits.large_groups(self.graph, self.land.mass)[
                per_group(labels, self.land.mass)
            ]
        return max(int(large.sum()), 1)

    def _scope(self, options: RegionOptions) -> tuple[int, Limits, Array]:
        """The number of regions, what is small for that number, and the units on the land masses
        that get regions of their own."""
        graph, mass = self.graph, self.land.mass
        count = max(min(options.regions, len(graph)), self.land.districts)
        limits = replace(options.thresholds.limits(graph, count), sizes=options.sizes)
        area, large = np.bincount(mass, graph.area), limits.large_groups(graph, mass)
        if options.every_mass_counts and len(area) <= count:
            large = np.bincount(mass, graph.size) >= options.sizes.floor
        large &= self.land.has_values(mass)
        chief = np.zeros(len(area), bool)
        chief[best_in_group(per_group(mass, self.land.district), -area - area.max() * large)] = True
        order = np.lexsort((-area, ~large, ~chief))
        needed = np.searchsorted(np.cumsum(np.bincount(mass)[order]), count) + 1
        masses = max(min(int(np.sum(large | chief)), count), int(needed))
        return count, limits, np.isin(mass, order[:masses])

    def mainland_tree(self, options: RegionOptions) -> tuple[Tree, Array]:
        """The mergers without the land masses that are too small for a region, and the unit at
        each leaf."""
        kept = self._scope(options)[2]
        return self.tree.restricted(kept), np.flatnonzero(kept)

    def curve(self, options: RegionOptions, at_least: int = 0) -> Curve:
        """Over the last mergers, and up to `at_least` regions."""
        kept = self._scope(options)[2]
        tree, host = self.tree.restricted(kept), np.cumsum(kept)[self.land.hosts(kept)] - 1
        fewest = tree.leaves - len(tree)
        steps = min(_MERGERS_TO_JUDGE, -(-len(tree) // _UNITS_TO_A_MERGER) + 1)
        steps = min(max(steps, at_least - fewest), len(tree))
        counts = fewest + np.append(spread_evenly(steps, _CURVE_POINTS), steps)
        finest = tree.cut(int(counts[-1]))
        top, above = self.graph.contract(finest[host]), tree.above(int(counts[-1]))
        shares = np.array([top.r_squared(above.cut(count)) for count in counts.tolist()])
        return Curve(counts, shares * self.graph.r_squared(finest[host]))

    def regions(self, options: RegionOptions, monitor: Monitor = SILENT) -> RegionPartition:
        require_possible(self.land, options.sizes)
        count, small, kept = self._scope(options)
        limits = small if options.clean else Limits(options.sizes)
        graph, host, thresholds = self.graph, self.land.hosts(kept), options.thresholds
        cleaned = self._cut(count, limits, kept, options.linkage, monitor)
        for _ in range(_MAX_LOWERINGS):
            if not (lower := thresholds.lowered(graph, cleaned)):
                break
            thresholds, limits = lower, replace(lower.limits(graph, count), sizes=options.sizes)
            cleaned = self._cut(count, limits, kept, options.linkage, monitor)

        size, rebuilt = np.bincount(cleaned.labels, graph.size), False
        broken = bool(options.sizes.breach(size[:, None]).any())
        if broken or len(size) < min(count, upper_bound(self.land, options.sizes)):
            rng = np.random.default_rng(options.seed)
            zones = most_zones(
                self.land, options.sizes, count, rng, monitor.span(0, 0.3), small.island
            )
            if rebuilt := broken or int(zones.labels.max()) >= len(size):
                graph, host = zones.graph, np.arange(len(graph))
                cleaned = Cleaned(zones.labels, np.full(len(graph), PLAIN))

        labels, sublabels = cleaned.labels, None
        # Zones that were built for their sizes alone have yet to take the values into account.
        if options.refine or rebuilt:
            rigid, node = _rigid(graph, labels, cleaned.fate, host)
            start = per_group(node, labels)
            labels = refine(rigid, start, limits, options.refinement, monitor.span(0.3, 1))[node]
        labels = graph.ranked(labels)
        if options.subregions:
            rigid, node = _rigid(graph, labels, cleaned.fate, host)
            finer = _subregions(rigid.within(per_group(node, labels)), options, monitor)[node]
            sublabels = graph.ranked(finer, labels)
        fate = np.where(self.land.detached(labels), DETACHED, cleaned.fate)
        return RegionPartition(labels, fate, cleaned.islands, cleaned.barriers, options, sublabels)

    def _cut(
        self, count: int, limits: Limits, kept: Array, linkage: Linkage, monitor: Monitor
    ) -> Cleaned:
        """The tree cut and cleaned on the land that is kept. The rest joins what is nearest."""
        graph, tree = self.graph, self.tree
        if not kept.all():
            graph, tree = graph.take(np.flatnonzero(kept)), tree.restricted(kept)
        if limits == Limits():
            cleaned = Cleaned(tree.cut(count), np.full(len(graph), PLAIN))
        else:
            cleaned = clean_regions(graph, tree, count, limits, linkage, monitor)
        host = np.cumsum(kept)[self.land.hosts(kept)] - 1
        return replace(
            cleaned, labels=cleaned.labels[host], fate=np.where(kept, cleaned.fate[host], PLAIN)
        )


def _rigid(
    graph: RegionGraph, labels: Array, fate: Array, host: Array
) -> tuple[RegionGraph, Array]:
    """The graph in which each island and barrier is one node, so that it cannot fall apart, and
    a stark one has no weight to pull its region with. What is detached is part of its host.
    Also each unit's node."""
    forced, inside = fate != PLAIN, graph.within(labels)
    node = inside.with_edges(forced[inside.first] & forced[inside.second]).components()
    node = renumber(node[host])
    nodes, labels = graph.contract(node), per_group(node, labels)
    return nodes.without_weight(stark(nodes, labels, per_group(node, forced[host])), _FAINT), node


def _subregions(parted: RegionGraph, options: RegionOptions, monitor: Monitor) -> Array:
    """The finer level. With no edge from one region to another, it cannot but nest."""
    count, monitor = options.subregions, monitor.cancel_only()
    finer = merge(parted, options.linkage, count, monitor).cut(count)
    return refine(parted, finer, Limits(), options.refinement, monitor) if options.refine else finer
