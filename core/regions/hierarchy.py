"""From a graph of units to contiguous regions: merge, clean up, meet the limits, and refine."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, best_in_group, per_group, renumber, spread_evenly
from ..geometry.graph import Linkage, RegionGraph
from ..geometry.land_masses import Land
from ..monitor import SILENT, Monitor
from .islands import (
    BARRIER,
    DETACHED,
    ISLAND,
    PLAIN,
    Cleaned,
    Threshold,
    Thresholds,
    clean_regions,
    count_bodies,
    stark,
)
from .limits import Limits, SizeLimits
from .lookalikes import lake_lookalikes
from .merging import Tree, merge
from .refinement import DEFAULT_COMPACTNESS, Refinement, refine
from .sizing import most_zones, require_possible, upper_bound

_CURVE_POINTS = 60
_MAX_LOWERINGS = 5
# Merging starts again without the lakes, up to so often, if it has swallowed some, or if they have
# distorted the scale so that one variable is stretched by more than this factor against another.
_MAX_RESTARTS, _MAX_STRETCH = 2, 1.25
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

    @property
    def refinement(self) -> Refinement:
        return Refinement(self.compactness, self.seed)


@dataclass(frozen=True)
class RegionPartition:
    labels: Array
    """From 0, in order of the regions' mean values."""
    fate: Array
    """What befell each node: a position in FATES."""
    removed: Array
    """Which nodes lie in an island or a barrier. Their values count for nothing."""
    remaining: Land
    """The other nodes, among which the ground of those is shared."""
    options: RegionOptions
    islands: int = 0
    barriers: int = 0
    sublabels: Array | None = None
    is_divided: bool = True
    """Whether the removed ground goes with the nearest land. Limits of size can prevent that."""

    @property
    def r_squared(self) -> float:
        return self.remaining.graph.r_squared(self.labels[~self.removed])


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
        tree = merge(land.graph, linkage, monitor=monitor)
        monitor.check()
        return cls(land, tree)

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
        cleaned, limits = self._cleaned_without_lakes(options, count, kept, monitor)
        removed = cleaned.fate != PLAIN
        remaining, node = self.land.without(removed)
        # From here on, a unit is one node with all that is removed beside it or detached from it.
        unit = renumber(node[self.land.hosts(kept)][~removed])
        graph, labels = remaining.graph, cleaned.labels[~removed]
        if removed.any() or not kept.all():
            graph, labels, node = graph.contract(unit), per_group(unit, labels), unit[node]
        if removed.any():
            labels = graph.connected(labels)

        sizes, rebuilt = graph.group_sizes(labels), False
        broken = bool(options.sizes.breach(sizes).any())
        if broken or len(sizes) < min(count, upper_bound(self.land, options.sizes)):
            rng = np.random.default_rng(options.seed)
            land = self.land.with_graph(self.land.rescaled(removed).without_weight(removed))
            zones = most_zones(land, options.sizes, count, rng, monitor.span(0, 0.3), small.island)
            if rebuilt := broken or int(zones.labels.max()) >= len(sizes):
                graph, labels, node = zones.graph, zones.labels, np.arange(len(removed))

        # Zones that were built for their sizes alone have yet to take the values into account.
        if options.refine or rebuilt:
            labels = refine(graph, labels, limits, options.refinement, monitor.span(0.3, 1))
        labels = graph.ranked(labels)
        return RegionPartition(
            labels[node],
            np.where(self.land.detached(labels[node]) & ~removed, DETACHED, cleaned.fate),
            removed,
            remaining,
            options,
            islands=count_bodies(self.graph, cleaned.fate == ISLAND),
            barriers=count_bodies(self.graph, cleaned.fate == BARRIER),
            sublabels=subregions(graph, labels, options, monitor)[node]
            if options.subregions
            else None,
            is_divided=not rebuilt,
        )

    def _cleaned_without_lakes(
        self, options: RegionOptions, count: int, kept: Array, monitor: Monitor
    ) -> tuple[Cleaned, Limits]:
        """As `_cleaned`, but repeated without the lakes and rivers if they had a say in it."""
        hierarchy, node, fate = self, np.arange(len(self.graph)), np.full(len(self.graph), PLAIN)
        water = np.zeros(len(node), bool)
        for attempt in range(_MAX_RESTARTS + 1):
            cleaned, limits = hierarchy._cleaned(options, count, per_group(node, kept), monitor)
            labels, fate = cleaned.labels[node], np.where(water, fate, cleaned.fate[node])
            if attempt == _MAX_RESTARTS or not cleaned.fate.any():
                break
            graph, removed = hierarchy.graph, cleaned.fate != PLAIN
            alike = (
                lake_lookalikes(graph, cleaned.labels, removed, limits.island)[node] & kept & ~water
            )
            unlike_land = water | alike | stark(graph, cleaned.labels, removed)[node]
            before, after = graph.means[node], self.land.rescaled(unlike_land).means
            if _is_stretched(before[~unlike_land], after[~unlike_land]):
                # What was an island on a wrong scale need not be one on the right scale.
                water = unlike_land
            elif alike.any():
                # The barriers are known. Each further search would peel off the next ragged region.
                water = unlike_land | removed[node]
                options = replace(
                    options, thresholds=replace(options.thresholds, barrier=Threshold(0))
                )
            else:
                break
            # A fringe shares the fate of what it lines.
            fate = self.graph.within(water).flood(np.where(alike, -1, fate))
            fate = np.where(fate < 0, ISLAND, fate)
            land, node = self.land.without(water)
            stop = max(count - 1, 1)
            hierarchy = Hierarchy(
                land, merge(land.graph, options.linkage, stop, monitor.cancel_only())
            )
        return Cleaned(labels, fate), limits

    def _cleaned(
        self, options: RegionOptions, count: int, kept: Array, monitor: Monitor
    ) -> tuple[Cleaned, Limits]:
        """The cut without its islands and barriers, and the limits that its regions are to keep."""
        thresholds = options.thresholds
        limits = thresholds.limits(self.graph, count) if options.clean else Limits()
        limits = replace(limits, sizes=options.sizes)
        cleaned = self._cut(count, limits, kept, options.linkage, monitor)
        for _ in range(_MAX_LOWERINGS):
            if not (lower := thresholds.lowered(self.graph, cleaned)):
                break
            thresholds, limits = (
                lower,
                replace(lower.limits(self.graph, count), sizes=options.sizes),
            )
            cleaned = self._cut(count, limits, kept, options.linkage, monitor)
        return cleaned, limits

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


def _is_stretched(before: Array, after: Array) -> bool:
    """Whether two scalings of the same values (n, variables) weigh the variables differently."""
    varies = (np.ptp(before, axis=0) > 0) & (np.ptp(after, axis=0) > 0)
    stretch = after[:, varies].std(axis=0) / before[:, varies].std(axis=0)
    return bool(varies.any() and stretch.max() > _MAX_STRETCH * stretch.min())


def subregions(
    graph: RegionGraph, labels: Array, options: RegionOptions, monitor: Monitor
) -> Array:
    """The finer level. With no edge from one region to another, it cannot but nest."""
    parted, count, monitor = graph.within(labels), options.subregions, monitor.cancel_only()
    finer = merge(parted, options.linkage, count, monitor).cut(count)
    if options.refine:
        finer = refine(parted, finer, Limits(), options.refinement, monitor)
    return graph.ranked(finer, labels)
