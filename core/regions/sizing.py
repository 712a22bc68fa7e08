"""Connected zones within limits of size: as many as possible, or so many of equal size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

import numpy as np

from ..arrays import Array, group_sums, per_group, run_starts
from ..errors import LandClassError
from ..geometry.graph import RegionGraph
from ..geometry.land_masses import Land
from ..monitor import Monitor
from .balancing import balance, breaches, split
from .limits import SizeLimits, Small, UnmetLimit
from .merging import merge
from .packing import pack

_MAX_RELINKING = 3


@dataclass(frozen=True)
class ZonePartition:
    graph: RegionGraph
    """With links wherever a zone may have to reach across to another land mass."""
    labels: Array
    sizes: SizeLimits
    """For each node."""

    @property
    def at_fault(self) -> Array:
        """Which nodes lie in a zone that breaks a limit."""
        return breaches(self.graph, self.labels, self.sizes)[self.labels] > 0


def amount(size: float) -> str:
    return f"{size:,.0f}" if size >= 1000 else f"{size:.4g}"


def apportion(totals: Array, count: float, fewest: Array, most: Array) -> Array:
    """Share out a count in proportion to the totals, as nearly as whole numbers from `fewest` to
    `most` allow. Each further one goes where it evens out the sizes most (Huntington-Hill)."""
    if count >= most.sum():
        return most.astype(np.int64)
    shares = fewest.astype(np.int64).tolist()

    def claim(place: int) -> tuple[float, int]:
        return -totals[place] / np.sqrt(shares[place] * (shares[place] + 1.0)), place

    claims = [claim(place) for place in np.flatnonzero(fewest < most).tolist()]
    heapify(claims)
    for _ in range(int(count - fewest.sum())):
        place = heappop(claims)[1]
        shares[place] += 1
        if shares[place] < most[place]:
            heappush(claims, claim(place))
    return np.array(shares, np.int64)


def _counts(graph: RegionGraph, part: Array, sizes: SizeLimits) -> tuple[Array, Array, Array]:
    """Each part's total size, and the fewest and the most zones that it could hold."""
    totals = graph.group_sizes(part)
    fewest, most = sizes.of_groups(part).counts(totals)
    return totals[:, 0], fewest, np.minimum(most, np.bincount(part))


def upper_bound(land: Land, sizes: SizeLimits) -> int:
    """No more zones than this can have the least size, to which no unit adds more than that."""
    useful = np.minimum(land.graph.sizes, [limit.least for limit in sizes.each])
    useful = group_sums(land.district, useful, land.districts)
    return int(np.minimum(sizes.counts(useful)[1], np.bincount(land.district)).sum())


def in_words(sizes: SizeLimits) -> str:
    """Such as "20,000 to 30,000 and 10 or more in “cases”"."""
    ranges = []
    for limit in sizes.each:
        least, most = np.min(limit.least), np.max(limit.most)
        if least > 0 or most < np.inf:
            span = (
                f"{amount(least)} to {amount(most)}"
                if most < np.inf
                else f"{amount(least)} or more"
            )
            ranges.append(f"{span} in “{limit.name}”" if limit.name else span)
    return " and ".join(ranges)


def require_possible(land: Land, sizes: SizeLimits) -> None:
    """Refuse the limits that plainly cannot be met."""
    subject, way_out = "These", ""
    if land.districts > 1:
        subject = "These make up an area whose border may not be crossed, and"
        way_out = ", or leave them out"
    for limit, size in zip(sizes.each, land.graph.sizes.T):
        least, most = amount(limit.least), amount(limit.most)
        measure = f"“{limit.name}”" if limit.name else "size"
        if limit.least > limit.most:
            raise LandClassError(f"The minimum {measure}, {least}, is above the maximum, {most}.")
        if np.any(large := size > limit.ceiling):
            raise UnmetLimit(
                f"These alone are larger than the maximum {measure} of {most}",
                np.flatnonzero(large),
                f"Raise it to {amount(np.ceil(size.max()))}, or split them or leave them out.",
            )
        total = np.bincount(land.district, size)
        if np.any(small := total < limit.floor):
            raise UnmetLimit(
                f"{subject} add up to less than the minimum {measure} of {least}",
                np.flatnonzero(small[land.district]),
                f"Lower it to {amount(total.min())}{way_out}.",
            )
    total, fewest, greatest = _counts(land.graph, land.district, sizes)
    if np.any(awkward := fewest > greatest):
        raise UnmetLimit(
            f"{subject} add up to {amount(total[awkward][0])}, which cannot be shared out in "
            f"parts of {in_words(sizes)}",
            np.flatnonzero(land.district == awkward.argmax()),
            "Move the limits further apart.",
        )


def _smallest(total: Array, group: Array, eligible: Array, how_many: Array) -> Array:
    """Which are among the smallest eligible of their group, given how many for each group."""
    order = np.lexsort((total, ~eligible, group))
    rank = np.empty(len(order), np.intp)
    rank[order] = np.arange(len(order)) - run_starts(group[order])[group[order]]
    return eligible & (rank < how_many[group])


def _with_links_as_needed(
    land: Land,
    sizes: SizeLimits,
    also_needs_link: Callable[[Array, Array], Array],
    attempt: Callable[[RegionGraph], Array],
    monitor: Monitor,
) -> ZonePartition:
    """A land mass keeps to itself unless it is wanting, or cannot hold whole zones. Where the
    attempt fails, it is made again with more links, if any can be added."""
    failed: list[Array] = []

    def needs_link(mass: Array, accompanied: Array) -> Array:
        _, fewest, most = _counts(land.graph, mass, sizes)
        unfit = (fewest > most) & accompanied
        for nodes in failed:
            unfit |= (np.bincount(mass, ~nodes) == 0) & accompanied
        return unfit if unfit.any() else also_needs_link(mass, accompanied)

    graph = land.linked(needs_link, monitor)
    labels = attempt(graph)
    for _ in range(_MAX_RELINKING):
        at_fault, mass = breaches(graph, labels, sizes)[labels] > 0, graph.components()
        if not at_fault.any():
            break
        failed.append(np.isin(mass, mass[at_fault]))
        closer = land.cross_linked(land.linked(needs_link, monitor), failed[-1], monitor)
        if len(closer.first) == len(graph.first):
            break
        graph, labels = closer, attempt(closer)
    return ZonePartition(graph, labels, sizes)


def most_zones(
    land: Land,
    sizes: SizeLimits,
    count: float,
    rng: np.random.Generator,
    monitor: Monitor,
    speck: Small | None = None,
) -> ZonePartition:
    """As many zones as the search finds room for, up to `count`. There are more only if the
    districts or the greatest size call for it. A land mass that is a `speck` gets no zone of its
    own."""
    require_possible(land, sizes)

    def also_needs_link(mass: Array, accompanied: Array) -> Array:
        total, fewest, _ = _counts(land.graph, mass, sizes)
        measures = (np.bincount(mass, part) for part in (land.graph.area, land.graph.importance))
        if speck and np.any(specks := speck.holds(*measures) & accompanied):
            return specks
        return _smallest(
            total, np.zeros(len(total), np.intp), accompanied, np.array([fewest.sum() - count])
        )

    def attempt(graph: RegionGraph) -> Array:
        mass = labels = graph.components()
        total, fewest, most = _counts(graph, mass, sizes)
        if sizes.has_minimum:
            labels = pack(graph, sizes, count, rng, monitor)
            most = np.maximum(np.bincount(per_group(labels, mass)), fewest)
        counts = apportion(total, count, fewest, most)
        if sizes.has_minimum and not sizes.has_maximum:
            wanted = int(counts.sum())
            return merge(graph.contract(labels), stop=wanted, monitor=monitor.cancel_only()).cut(
                wanted
            )[labels]
        if not np.array_equal(counts, np.bincount(per_group(labels, mass))):
            labels = split(graph, mass, counts, rng, monitor)
        return balance(graph, labels, sizes, rng, monitor, any_count=True)

    zones = _with_links_as_needed(land, sizes, also_needs_link, attempt, monitor)
    if zones.at_fault.any():
        raise UnmetLimit(
            f"No way was found to put these into connected parts of {in_words(sizes)}",
            np.flatnonzero(zones.at_fault),
            "Move the limits further apart, or use smaller units.",
        )
    return zones


def _equal_shares(land: Land, count: int, sizes: SizeLimits) -> tuple[Array, Array]:
    """Each district's count of zones, and the size that each of them should have."""
    require_possible(land, sizes)
    total, fewest, most = _counts(land.graph, land.district, sizes)
    if not fewest.sum() <= count <= most.sum():
        raise LandClassError(
            f"The units, the limits of size and the borders to keep allow {fewest.sum():,.0f} to "
            f"{most.sum():,.0f} zones. Ask for such a number, and not for {count:,}."
        )
    counts = apportion(total, count, fewest, most)
    return counts, total / counts


def equal_zones(
    land: Land,
    count: int,
    tolerance: float,
    limits: SizeLimits,
    rng: np.random.Generator,
    monitor: Monitor,
) -> ZonePartition:
    """So many zones, each within this share of the mean size of those in its district, or as
    close as the search gets."""
    counts, mean = _equal_shares(land, count, limits)
    target, size = mean[land.district], land.graph.size
    sizes = limits.around(target, tolerance)
    if np.any(large := size > sizes.ceiling):
        worst = np.argmax(np.where(large, size / np.maximum(target, 1e-300), 0))
        fewer = int(count * sizes.most[worst] / size[worst])
        raise UnmetLimit(
            f"These alone are too large for a zone, the largest with {amount(size[worst])} where "
            f"a zone should have {amount(target[worst])}",
            np.flatnonzero(large),
            f"Ask for about {max(fewer, 1):,} zones or fewer, or split them or leave them out.",
        )

    def also_needs_link(mass: Array, accompanied: Array) -> Array:
        total, fewest, most = _counts(land.graph, mass, sizes)
        district = per_group(mass, land.district)
        over, under = np.bincount(district, fewest) - counts, counts - np.bincount(district, most)
        return _smallest(total, district, accompanied, np.maximum(over, under))

    def attempt(graph: RegionGraph) -> Array:
        mass = graph.components()
        total, fewest, most = _counts(graph, mass, sizes)
        district = per_group(mass, land.district)
        shares = counts[district]
        for shared in np.flatnonzero(np.bincount(district) > 1):
            own = district == shared
            shares[own] = apportion(total[own], counts[shared], fewest[own], most[own])
        labels = split(graph, mass, shares, rng, monitor)
        return balance(graph, labels, sizes, rng, monitor, any_count=False)

    return _with_links_as_needed(land, sizes, also_needs_link, attempt, monitor)
