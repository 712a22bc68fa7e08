"""Accuracy and area with their uncertainty, under each sampling design.

Every figure is a ratio of two totals over stratified units (Stehman 2014). With the map's classes
as the strata that is the estimator of Olofsson et al. (2014); with one stratum and whole sites as
the units, it is the estimator for a cluster sample.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, ratio, renumber
from ..monitor import SILENT, Monitor
from .bounds import SampledShare, Z, share_bounds
from .error_matrix import ErrorMatrix

_TAIL = 0.025
# A variance below this is rounding error.
_MIN_VARIANCE = 1e-20
# A stratum that was counted whole has no sampling error, but its size must stay finite.
_MIN_UNSAMPLED_SHARE = 1e-4


class Estimate(NamedTuple):
    value: float
    error: float
    """The standard error."""
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> Estimate:
        """A figure from a census, which has no interval."""
        return cls(float(value), np.nan, np.nan, np.nan)

    @property
    def half_width(self) -> float:
        return Z * self.error


UNDEFINED_ESTIMATE = Estimate(np.nan, np.nan, np.nan, np.nan)


def student(freedom: float) -> float:
    """Student's t for 95% bounds."""
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 1 - _TAIL))


class Ratio(NamedTuple):
    """A share to estimate: the weighted total of `part` over that of `whole`, both (units,)."""

    part: Array
    whole: Array
    strata: Array | None = None
    """A mask of the only strata that can hold any of the whole, if that is known."""
    part_strata: Array | None = None
    """Likewise for the part."""


@dataclass(frozen=True)
class Design:
    stratum: Array
    """Each unit's stratum, 0, 1, 2..., none of them empty."""
    area: Array
    """Each stratum's area."""
    population: Array | None = None
    """Each stratum's number of pixels, for the finite population correction."""
    clustered: bool = False
    """Whether the units are sites of several pixels in one stratum, and not single points."""
    unsampled_area: float = 0.0
    """That of further strata, in which no unit lies."""

    @classmethod
    def simple(cls, units: int, area: float = 1.0, clustered: bool = False) -> Design:
        return cls(np.zeros(units, np.intp), np.array([area]), None, clustered)

    @cached_property
    def count(self) -> Array:
        return np.bincount(self.stratum)

    @cached_property
    def weight(self) -> Array:
        """The area that each unit stands for."""
        return (self.area / self.count)[self.stratum]

    def _variance(self, residual: Array) -> float:
        """The variance of the weighted total of the residuals."""
        centred = residual - (np.bincount(self.stratum, residual) / self.count)[self.stratum]
        squares = np.bincount(self.stratum, centred**2)
        # A stratum with one unit borrows the others' variance.
        pooled = ratio(squares.sum(), np.sum(self.count - 1))
        variance = np.where(self.count > 1, ratio(squares, self.count - 1), pooled)
        if self.population is not None:
            variance = variance * np.clip(1 - self.count / self.population, 0, 1)
        return float(np.sum(self.area**2 * variance / self.count))

    def _ratio(self, part: Array, whole: Array) -> Estimate:
        """With its standard error, and no bounds."""
        total = self.weight @ whole
        if not total:
            return UNDEFINED_ESTIMATE
        value = float(self.weight @ part / total)
        variance = self._variance((part - value * whole) / total)
        error = float(np.sqrt(variance)) if variance > _MIN_VARIANCE * value**2 else 0.0
        return Estimate(value, error, np.nan, np.nan)

    def mean(self, part: Array, whole: Array) -> Estimate:
        """A ratio of totals with Student's bounds, for figures that are not shares."""
        estimate, total = self._ratio(part, whole), self.weight @ whole
        if not total:
            return estimate
        residual = (part - estimate.value * whole) / total
        if self.clustered:
            # A large site pulls the estimate towards itself, and so hides its own residual.
            residual = residual / np.maximum(1 - self.weight * whole / total, 1e-3)
        reach = student(self.kish(whole) - 1) * np.sqrt(self._variance(residual))
        return estimate._replace(low=estimate.value - reach, high=estimate.value + reach)

    def kish(self, whole: Array) -> float:
        """How many equal units would be worth as much as these unequal ones."""
        size = self.weight * whole
        return float(size.sum() ** 2 / (size @ size))

    def shares(self, ratios: Iterable[Ratio], monitor: Monitor = SILENT) -> list[Estimate]:
        """Ratios from 0 to 1, with their bounds. Many at once cost little more than one."""
        estimates, sampled = [], []
        for share in ratios:
            monitor.check()
            estimates.append(self._ratio(share.part, share.whole))
            if np.isfinite(estimates[-1].value):
                sampled.append(self._of_sites(share) if self.clustered else self._of_points(share))
        defined = np.flatnonzero([np.isfinite(estimate.value) for estimate in estimates])
        for place, (low, high) in zip(defined, share_bounds(sampled, monitor).tolist()):
            value, error = min(estimates[place].value, 1.0), estimates[place].error
            estimates[place] = Estimate(value, error, min(low, value), max(high, value))
        return estimates

    @cached_property
    def _collapsed(self) -> Array:
        """Each stratum's number, once those with a single unit are joined to show a variance."""
        return renumber(np.where(self.count > 1, np.arange(len(self.area)) + 1, 0))

    def _of_points(self, share: Ratio) -> SampledShare:
        """A point is a hit, a miss, or no part of the whole."""
        stratum = self._collapsed[self.stratum]
        area = np.bincount(self._collapsed, self.area)
        hits, whole = (np.bincount(stratum, self.weight * amount) / area for amount in share[:2])
        frequency = np.column_stack([hits, whole - hits, 1 - whole]).clip(0, 1)
        size = area**2 / np.bincount(self._collapsed, self.area**2 / self.count)
        possible, may_hit = (
            np.bincount(self._collapsed, mask) > 0 for mask in (share.strata, share.part_strata)
        )
        # Each stratum's own mean uses up a point, which tells where many small strata add up.
        influence = np.where(possible, area**2 / size, 0)
        size = np.maximum(size - 1 + influence / influence.sum(), 1)
        if self.population is not None:
            sampled_share = np.bincount(stratum) / np.bincount(self._collapsed, self.population)
            size = size / np.maximum(1 - sampled_share, _MIN_UNSAMPLED_SHARE)
        return SampledShare(
            frequency[possible],
            hits=np.outer(may_hit[possible], [1.0, 0, 0]),
            misses=np.array([0.0, 1, 0]),
            area=area[possible],
            size=size[possible],
        )

    def _of_sites(self, share: Ratio) -> SampledShare:
        """Sites with the same amounts are one kind. Two more kinds may have gone unseen: a site
        that is wholly right, and one that is wholly wrong."""
        part, whole = share.part[share.whole > 0], share.whole[share.whole > 0]
        # The root mean square, because a large site matters more than a small one.
        sites, unseen_size = len(whole), np.sqrt(np.mean(whole**2))
        kinds, counts = np.unique(part + 1j * whole, return_counts=True)
        part, whole = kinds.real, kinds.imag
        return SampledShare(
            np.append(counts / sites, [0, 0])[None],
            hits=np.append(part / unseen_size, [1, 0]),
            misses=np.append((whole - part).clip(0) / unseen_size, [0, 1]),
            area=np.ones(1),
            size=np.array([float(sites)]),
        )

    def area_of(self, share: Estimate) -> Estimate:
        """A share of the sampled area as an area, to which the strata with no unit may add."""
        value, error, low, high = (part * float(self.area.sum()) for part in share)
        return Estimate(value, error, low, high + self.unsampled_area)

    def allowing_for_unsampled(self, share: Estimate) -> Estimate:
        """For a share of the whole area, of which the strata with no unit may hold any."""
        unknown = self.unsampled_area / (self.unsampled_area + self.area.sum())
        return share._replace(
            low=share.low * (1 - unknown), high=share.high * (1 - unknown) + unknown
        )


@dataclass(frozen=True)
class Observations:
    """How much of each unit has each pair of classes. A mapped class of -1 is unclassified."""

    unit: Array
    mapped: Array
    reference: Array
    amount: Array
    classes: int

    @property
    def right(self) -> Array:
        return self.mapped == self.reference

    def per_unit(self, factor: Array | float, design: Design) -> Array:
        """Each unit's total of the amounts, times a mask or a factor for each entry."""
        return np.bincount(self.unit, self.amount * factor, len(design.stratum))


@dataclass(frozen=True)
class Assessment:
    matrix: ErrorMatrix
    """In units of area, or of whatever the amounts measure."""
    overall: Estimate
    kappa: Estimate
    producers: list[Estimate]
    users: list[Estimate]
    area: list[Estimate]
    """Each reference class's share of the design's whole area."""


def assess(observed: Observations, design: Design | None, monitor: Monitor = SILENT) -> Assessment:
    """With no design the observations are a census, whose figures have no intervals."""
    weight = observed.amount if design is None else observed.amount * design.weight[observed.unit]
    matrix = ErrorMatrix.of(observed.mapped, observed.reference, weight, observed.classes)
    area = list(map(Estimate.exact, matrix.shares.sum(axis=0)))
    if design is None:
        return Assessment(
            matrix=matrix,
            overall=Estimate.exact(matrix.overall),
            kappa=Estimate.exact(matrix.kappa),
            producers=list(map(Estimate.exact, matrix.producers)),
            users=list(map(Estimate.exact, matrix.users)),
            area=area,
        )
    overall, *rates = design.shares(_accuracies(observed, design), monitor)
    if not design.clustered:
        everywhere = np.ones(len(design.stratum))
        truly = (observed.reference == place for place in range(observed.classes))
        ratios = (Ratio(observed.per_unit(chosen, design), everywhere) for chosen in truly)
        area = design.shares(ratios, monitor)
    return Assessment(
        matrix=matrix,
        overall=design.allowing_for_unsampled(overall),
        kappa=_kappa(matrix, observed, design),
        producers=rates[::2],
        users=rates[1::2],
        area=area,
    )


def _accuracies(observed: Observations, design: Design) -> Iterator[Ratio]:
    """The overall accuracy, and then the producer's and the user's of each class."""
    right = observed.right
    yield Ratio(observed.per_unit(right, design), observed.per_unit(1.0, design))
    for place in range(observed.classes):
        hits = observed.per_unit(right & (observed.mapped == place), design)
        mapped = observed.per_unit(observed.mapped == place, design)
        truly = observed.per_unit(observed.reference == place, design)
        on_map = np.bincount(design.stratum, mapped) > 0
        yield Ratio(hits, truly, part_strata=on_map if on_map.any() else None)
        yield Ratio(hits, mapped, strata=on_map)


def _kappa(matrix: ErrorMatrix, observed: Observations, design: Design) -> Estimate:
    """Its error is by the delta method."""
    influence = matrix.kappa_influence()[observed.mapped, observed.reference]
    spread = design.mean(observed.per_unit(influence, design), observed.per_unit(1.0, design))
    reach = spread.high - spread.value
    return Estimate(
        matrix.kappa, spread.error, max(matrix.kappa - reach, -1), min(matrix.kappa + reach, 1)
    )
