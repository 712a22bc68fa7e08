"""How small and how large a region may be."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..arrays import Array, per_group
from ..errors import LandClassError
from ..geometry.graph import RegionGraph, elongation

ELONGATION = 8.0
# Sums taken in another order differ by less than this share.
ROUNDING = 1e-10


class UnmetLimit(LandClassError):
    """Some nodes cannot be brought within a limit. The caller knows what to call them."""

    def __init__(self, cause: str, nodes: Array, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}")
        self.cause, self.nodes, self.remedy = cause, nodes, remedy


@dataclass(frozen=True)
class SizeLimits:
    """The least and the greatest size: one number for all, or an array with each one's."""

    least: Any = 0.0
    most: Any = np.inf
    others: tuple[SizeLimits, ...] = ()
    """The limits on each of a graph's `other_sizes`, which are the same for all."""
    name: str = ""
    """What one of those others measures, for messages."""
    worth: float = 1.0
    """How much size a unit of it counts for, where breaches are added up."""

    def of(self, rows: Array) -> SizeLimits:
        least, most = (end[rows] if np.ndim(end) else end for end in (self.least, self.most))
        return SizeLimits(least, most, self.others)

    def of_groups(self, labels: Array) -> SizeLimits:
        """From each node's limits, which its whole group shares, each group's."""
        return self.of(per_group(labels, np.arange(len(labels))))

    def weighed(self, graph: RegionGraph) -> SizeLimits:
        """With the mean unit worth as much in each of the other amounts as in size."""
        worths = (graph.size.sum() / graph.sizes.sum(axis=0)[1:]).tolist()
        others = (replace(limit, worth=worth) for limit, worth in zip(self.others, worths))
        return replace(self, others=tuple(others))

    def around(self, target: Array, tolerance: float) -> SizeLimits:
        """Narrowed, so that each size is also within this share of its target."""
        least = np.maximum(target * (1 - tolerance), self.least)
        return SizeLimits(least, np.minimum(target * (1 + tolerance), self.most), self.others)

    @property
    def each(self) -> tuple[SizeLimits, ...]:
        """The limits on each column of a graph's `sizes`."""
        return (self, *self.others)

    @property
    def has_minimum(self) -> bool:
        return any(np.any(limit.least > 0) for limit in self.each)

    @property
    def has_maximum(self) -> bool:
        return any(np.any(limit.most < np.inf) for limit in self.each)

    @property
    def bind(self) -> bool:
        return self.has_minimum or self.has_maximum

    @property
    def floor(self) -> Any:
        return self.least * (1 - ROUNDING)

    @property
    def ceiling(self) -> Any:
        return self.most * (1 + ROUNDING)

    def shortfall(self, sizes: Array) -> Array:
        """By how much each row of sizes (n, amounts) is below the limits."""
        pairs = zip(self.each, sizes.T)
        return reduce(
            add, (np.maximum(limit.floor - size, 0) * limit.worth for limit, size in pairs)
        )

    def excess(self, sizes: Array) -> Array:
        """By how much each row of sizes (n, amounts) is above the limits."""
        pairs = zip(self.each, sizes.T)
        return reduce(
            add, (np.maximum(size - limit.ceiling, 0) * limit.worth for limit, size in pairs)
        )

    def breach(self, sizes: Array) -> Array:
        return self.shortfall(sizes) + self.excess(sizes)

    def counts(self, totals: Array) -> tuple[Array, Array]:
        """The fewest and the most regions that could share each row of totals (n, amounts)."""
        fewest, most = np.ones(len(totals)), np.full(len(totals), np.inf)
        for limit, total in zip(self.each, totals.T):
            with np.errstate(divide="ignore", invalid="ignore"):
                most = np.minimum(
                    most, np.where(limit.least > 0, np.floor(total / limit.floor), np.inf)
                )
            fewest = np.maximum(fewest, np.ceil(total / limit.ceiling))
        return fewest, most


@dataclass(frozen=True)
class Small:
    """A region is small if it has less than this area and no more than this importance. A town is
    small in area alone."""

    area: float = 0.0
    importance: float = np.inf

    def holds(self, area: Any, importance: Any) -> Any:
        return (area < self.area * (1 - ROUNDING)) & (
            importance <= self.importance * (1 + ROUNDING)
        )


@dataclass(frozen=True)
class Limits:
    sizes: SizeLimits = SizeLimits()
    island: Small = Small()
    barrier_area: float = 0.0
    """Only something smaller can be a barrier."""
    elongation: float = ELONGATION

    def large(self, area: Array, importance: Array, size: Array) -> Array:
        """Which regions can stand on their own."""
        return ~self.island.holds(area, importance) & (size >= self.sizes.floor)

    def large_nodes(self, regions: RegionGraph) -> Array:
        return self.large(regions.area, regions.importance, regions.size)

    def large_groups(self, graph: RegionGraph, labels: Array) -> Array:
        measures = graph.area, graph.importance, graph.size
        return self.large(*(np.bincount(labels, measure) for measure in measures))

    def strips(self, regions: RegionGraph) -> Array:
        long = elongation(regions.area, regions.perimeter) >= self.elongation
        return long & (regions.area < self.barrier_area)
