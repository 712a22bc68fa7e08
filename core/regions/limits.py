"""How small and how large a region may be."""

from __future__ import annotations

from dataclasses import dataclass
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

    def of(self, rows: Array) -> SizeLimits:
        return SizeLimits(*(end[rows] if np.ndim(end) else end for end in (self.least, self.most)))

    def of_groups(self, labels: Array) -> SizeLimits:
        """From each node's limits, which its whole group shares, each group's."""
        return self.of(per_group(labels, np.arange(len(labels))))

    @property
    def bind(self) -> bool:
        return bool(np.any(self.least > 0) or np.any(self.most < np.inf))

    @property
    def floor(self) -> Any:
        return self.least * (1 - ROUNDING)

    @property
    def ceiling(self) -> Any:
        return self.most * (1 + ROUNDING)

    def breach(self, size: Array) -> Array:
        """By how much each size is outside the limits."""
        return np.maximum(np.maximum(self.floor - size, size - self.ceiling), 0)

    def counts(self, total: Array) -> tuple[Array, Array]:
        """The fewest and the most regions among which each total could be shared."""
        with np.errstate(divide="ignore", invalid="ignore"):
            most = np.where(self.least > 0, np.floor(total / self.floor), np.inf)
        return np.maximum(np.ceil(total / self.ceiling), 1), most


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
