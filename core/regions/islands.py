"""Islands and barriers: small regions that should not stand on their own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, best_in_group, per_group, ranges, renumber, sum_by_pair
from ..geometry.graph import Linkage, RegionGraph
from ..monitor import Monitor
from .batch_merging import BatchMerger
from .cost import squared_distances, squared_lengths
from .limits import ELONGATION, Limits, Small
from .merging import Tree, merge

PLAIN, ISLAND, BARRIER, DETACHED, NO_VALUE = range(5)
FATES = (None, "island", "barrier", "detached", "no value")
REMOVED = (ISLAND, BARRIER)

# A bank lines at least this share of a strip's outline; a patch that meets its tip does not.
BANK_SHARE = 0.1
# A river or a lake differs from its surroundings by more than twice the usual scatter within a
# region. A region that is merely small or ragged does not. At seven times there is no doubt. All
# are squared here.
_MIN_CONTRAST = 4
_MIN_LAKE_CONTRAST = 49
_MAX_ABSORBED_SHARE, _MAX_ORDINARY_SHARE = 0.05, 0.005
# Merging starts again from a quarter more patches than the cut has, and at least 50 more, so that
# the banks are free to regroup once they touch.
_FINER_SHARE, _MIN_FINER_PATCHES = 0.25, 50
# Putting one strip back can change what the others part, so the test is repeated this often.
_BRIDGING_ATTEMPTS = 3


class Threshold(NamedTuple):
    """A share of the mean region or, if `absolute`, an area."""

    size: float
    absolute: bool = False
    gives_way: bool = False
    """Whether it is lowered where it would absorb much that is neither lake nor river."""

    def area(self, graph: RegionGraph, regions: int) -> float:
        return self.size if self.absolute else self.size * float(graph.area.sum()) / regions


@dataclass(frozen=True)
class Thresholds:
    island: Threshold = Threshold(0.15, gives_way=True)
    barrier: Threshold = Threshold(0.4, gives_way=True)
    elongation: float = ELONGATION

    def limits(self, graph: RegionGraph, regions: int) -> Limits:
        """What is small where the graph makes so many regions."""
        island = Small(self.island.area(graph, regions))
        if not self.island.absolute:
            # One ordinary unit is small however few the others are.
            share = self.island.size * float(graph.importance.sum()) / regions
            island = replace(island, importance=max(share, 1))
        return Limits(
            island=island,
            barrier_area=self.barrier.area(graph, regions),
            elongation=self.elongation,
        )

    def lowered(self, graph: RegionGraph, cleaned: Cleaned) -> Thresholds | None:
        """If more than a twentieth was absorbed, these with each one halved that took in more than
        a little of what merely differs from its region. None if there is no call for that."""
        share, absorbed = graph.importance / graph.importance.sum(), cleaned.fate != PLAIN
        if share[absorbed].sum() <= _MAX_ABSORBED_SHARE:
            return None
        ordinary = absorbed & ~stark(graph, cleaned.labels, absorbed, _MIN_LAKE_CONTRAST)

        def halved(threshold: Threshold, fate: int) -> Threshold:
            taken = share[ordinary & (cleaned.fate == fate)].sum()
            return (
                threshold._replace(size=threshold.size / 2)
                if threshold.gives_way and taken > _MAX_ORDINARY_SHARE
                else threshold
            )

        lower = replace(
            self, island=halved(self.island, ISLAND), barrier=halved(self.barrier, BARRIER)
        )
        return None if lower == self else lower


def stark(
    graph: RegionGraph, labels: Array, absorbed: Array, contrast: float = _MIN_CONTRAST
) -> Array:
    """Which of the absorbed nodes, a mask, differ so much from the rest of their region."""
    rest = graph.without_weight(absorbed)
    offset = squared_lengths(graph.means - rest.contract(labels).means[labels])
    return absorbed & (offset > contrast * rest.scatter(labels))


@dataclass(frozen=True)
class Cleaned:
    labels: Array
    fate: Array
    islands: int = 0
    barriers: int = 0


def count_bodies(graph: RegionGraph, nodes: Array) -> int:
    """How many connected pieces the nodes of a mask form."""
    return int(graph.take(np.flatnonzero(nodes)).components().max(initial=-1)) + 1


def _hosts(regions: RegionGraph, small: Array) -> Array:
    """For each region itself or, if it is small, the large one that takes it in: the most similar
    neighbour or, with no values, the one with the longest border. -1 where none is in reach."""
    source, target, _ = regions.directed
    unlikeness = squared_distances(regions.means, source, target)
    own = np.where(small, -1, np.arange(len(regions)))
    return regions.flood(own, unlikeness if regions.means.shape[1] else None)


def severed_banks(
    patches: RegionGraph, strip: Array, bank: Array, similar: Callable[[Array, Array], Array]
) -> tuple[Array, Array, Array]:
    """The strips that cut between two similar patches: each with two such patches."""
    source, target, length = patches.directed
    lines = strip[source] & bank[target] & (length >= BANK_SHARE * patches.perimeter[source])
    source, target = source[lines], target[lines]
    later = np.searchsorted(source, source, side="right") - np.arange(len(source)) - 1
    near, far = np.repeat(np.arange(len(source)), later), ranges(np.arange(len(source)) + 1, later)
    alike = similar(target[near], target[far])
    return source[near][alike], target[near][alike], target[far][alike]


def clean_classes(
    graph: RegionGraph, classes: Array, thresholds: Thresholds, protected: Array | None = None
) -> Cleaned:
    """Clean any partition, whose patches count as its regions. The `protected` nodes, a mask of
    whole classes, neither change nor absorb anything."""
    if protected is not None:
        graph = graph.within(np.where(protected, classes, -1))
    patch = graph.within(classes).components()
    patches = graph.contract(patch)
    limits = thresholds.limits(graph, len(patches))
    kind = per_group(patch, classes)
    variables = graph.means.shape[1]
    noise = graph.scatter(patch) / max(variables, 1) + 1e-18

    def similar(near: Array, far: Array) -> Array:
        close = squared_distances(patches.means, near, far) <= noise
        return (kind[near] == kind[far]) | (close & (variables > 0))

    strip = limits.strips(patches)
    large = limits.large_nodes(patches)
    barrier, near, far = severed_banks(patches, strip, large & ~strip, similar)
    fused = replace(patches, first=near, second=far).components()
    kind = kind[best_in_group(fused, -patches.area)][fused]
    in_barrier, is_bank = np.isin(patch, barrier), np.isin(patch, [near, far])
    reachable = (in_barrier | is_bank)[graph.first] & (in_barrier | is_bank)[graph.second]
    classes = graph.with_edges(reachable).flood(np.where(in_barrier, -1, kind[patch]))

    patch = graph.within(classes).components()
    patches = graph.without_weight(in_barrier).contract(patch)
    kind = per_group(patch, classes)
    small = ~limits.large_nodes(patches)
    host = _hosts(patches, small)
    absorbed = small & (host >= 0) & (kind[host] != kind)
    fate = np.select([in_barrier, absorbed[patch]], [BARRIER, ISLAND], PLAIN)
    labels = np.where(absorbed, kind[host], kind)[patch]
    return Cleaned(labels, fate, int(absorbed.sum()), len(set(barrier.tolist())))


def _last_cut(graph: RegionGraph, tree: Tree, regions: int, limits: Limits) -> int | None:
    """The number of regions at which to cut the tree so that this many are large, if any.

    Merging goes on until two of the large ones would be next, except that it stops at any merger
    that costs more than theirs: a river between two regions has to go before they can touch.
    """
    size = tree.totals(graph.size) if limits.sizes.least else np.zeros(1)
    area = tree.totals(graph.area)
    importance = (
        area if np.array_equal(graph.importance, graph.area) else tree.totals(graph.importance)
    )
    large = limits.large(area, importance, size).astype(np.int64)
    change = large[tree.leaves :] - large[tree.left] - large[tree.right]
    count = np.cumsum([large[: tree.leaves].sum(), *change.tolist()])
    if count.max() < regions:
        return None
    steps = np.flatnonzero(count >= regions)[-1]
    if steps < len(tree):
        first = np.flatnonzero(count[:steps] != regions).max(initial=-1) + 1
        steps = first + np.argmax(np.append(tree.cost[first:steps] > tree.cost[steps], True))
    return tree.leaves - int(steps)


def _stark_strips(graph: RegionGraph, patch: Array, limits: Limits) -> Array:
    """Which units lie in a patch that is a strip, and unlike nearly all that lines it."""
    patches = graph.contract(patch)
    source, target, length = patches.directed
    alike = squared_distances(patches.means, source, target) <= _MIN_CONTRAST * graph.scatter(patch)
    blends_in = np.bincount(source, length * alike, len(patches)) > BANK_SHARE * patches.perimeter
    return (limits.strips(patches) & ~blends_in)[patch]


def _parting_strips(graph: RegionGraph, in_strip: Array, labels: Array) -> Array:
    """Which units lie in a strip that has two separate banks in one region."""
    # Strips side by side, a road along a river, are judged together.
    corridor = graph.within(in_strip).components()
    bank = graph.within(np.where(in_strip, -1, labels)).components()
    source, target, _ = graph.directed
    ashore = in_strip[source] & ~in_strip[target] & (labels[source] == labels[target])
    corridors, banks, _ = sum_by_pair(corridor[source[ashore]], bank[target[ashore]])
    corridors, _, banks_in_region = sum_by_pair(corridors, per_group(bank, labels)[banks])
    return in_strip & np.isin(corridor, corridors[banks_in_region >= 2])


def _across_barriers(
    graph: RegionGraph, tree: Tree, regions: int, limits: Limits, linkage: Linkage, monitor: Monitor
) -> Cleaned | None:
    """Dissolve the strips into their banks, so that opposite banks touch, and merge again from a
    finer level. A strip is a barrier if that joins its banks; the others are put back.
    None if there is no barrier. The islands are still there."""
    widest = replace(
        limits, island=max(Small(limits.barrier_area), limits.island, key=lambda small: small.area)
    )
    level = _last_cut(graph, tree, regions, widest) or _last_cut(graph, tree, regions, limits)
    if level is None:
        return None
    monitor.check()
    patch = tree.cut(level)
    finer = tree.cut(level + max(_MIN_FINER_PATCHES, int(_FINER_SHARE * level)))
    in_strip = _stark_strips(graph, patch, limits)
    for _ in range(_BRIDGING_ATTEMPTS):
        if not in_strip.any():
            break
        groups = graph.flood(np.where(in_strip, -1, finer))
        groups = renumber(np.where(groups < 0, finer, groups))
        bridged = graph.without_weight(in_strip).contract(groups)
        again = merge(bridged, linkage, max(regions - 1, 1), monitor.cancel_only())
        level = _last_cut(bridged, again, regions, limits)
        if level is None:
            break
        labels = again.cut(level)[groups]
        in_barrier = _parting_strips(graph, in_strip, labels)
        if np.array_equal(in_barrier, in_strip):
            fate = np.where(in_barrier, BARRIER, PLAIN)
            return Cleaned(labels, fate)
        in_strip = in_barrier
    return None


def _grow_to_size(graph: RegionGraph, limits: Limits, monitor: Monitor) -> Array:
    """Merge only where a region is too small, small with small first."""
    merger = BatchMerger.of(graph)
    while True:
        monitor.check()
        labels = merger.labels()
        small = np.bincount(labels, graph.size) < limits.sizes.floor
        if not merger.merge(small[merger.first] & small[merger.second]):
            return merger.labels()


def clean_regions(
    graph: RegionGraph, tree: Tree, regions: int, limits: Limits, linkage: Linkage, monitor: Monitor
) -> Cleaned:
    """Cut the tree so that this many regions are left once the small ones are gone. A minimum size
    can leave fewer. The maximum size plays no part."""
    # Close to one region for each unit, not all of them can be of a usual size.
    island = limits.island
    while island.area and _last_cut(graph, tree, regions, Limits(island=island)) is None:
        island = replace(island, area=island.area / 2 if island.area / 2 > graph.area.min() else 0)
    limits = replace(limits, island=island)

    bridged = limits.barrier_area and _across_barriers(
        graph, tree, regions, limits, linkage, monitor
    )
    if bridged:
        labels, in_barrier = bridged.labels, bridged.fate == BARRIER
    else:
        level = _last_cut(graph, tree, regions, limits)
        labels = tree.cut(level) if level else _grow_to_size(graph, limits, monitor)
        in_barrier = np.zeros(len(graph), bool)

    monitor.check()
    patches = graph.without_weight(in_barrier).contract(labels)
    host = _hosts(patches, ~limits.large_nodes(patches))
    absorbed = (host >= 0) & island.holds(patches.area, patches.importance) & bool(bridged or level)
    fate = np.select([in_barrier, absorbed[labels]], [BARRIER, ISLAND], PLAIN)
    # A land mass with no large region on it becomes one region, and the rest make way for it.
    labels = renumber(np.where(host < 0, len(patches) + patches.components(), host)[labels])
    if labels.max() >= regions:
        rest = graph.without_weight(fate != PLAIN).contract(labels)
        labels = merge(rest, linkage, regions, monitor.cancel_only()).cut(regions)[labels]
    return Cleaned(labels, fate)
