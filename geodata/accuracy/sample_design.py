"""How the test sites were chosen, which decides the estimator."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.accuracy.allocation import MIN_STRATUM_POINTS
from ...core.accuracy.estimators import Design
from ...core.arrays import Array, number_chosen, per_group, renumber, spread
from ...core.choices import Choice
from ...core.errors import LandClassError, listed
from ...core.legend import UNCLASSIFIED, class_key, classes_of
from ...core.monitor import Monitor
from ..sites.sites import Sites, Tally
from ..vector.features import Features
from .assessment import AssessmentOptions
from .maps import Map, RasterMap

STRATUM_CLASS, STRATUM_ZONE = "stratum_cl", "zone"
"""In a sample stratified by zone too, the fields with each point's mapped class and zone."""
_OLOFSSON = "the map's classes (Olofsson et al. 2014)"


class Sampling(Choice):
    AUTO = "auto"
    SITES = "sites"
    RANDOM = "random"
    STRATIFIED = "stratified"
    SYSTEMATIC = "systematic"

    def resolved(self, features: Features, has_strata_layer: bool) -> Sampling:
        """For `auto`, what points from the sampling algorithm say of themselves."""
        if has_strata_layer and self not in (Sampling.AUTO, Sampling.STRATIFIED):
            raise LandClassError(
                f"Strata are given, but the design is {self}. Leave them out, or set it to auto."
            )
        if self is not Sampling.AUTO:
            return self
        if has_strata_layer:
            return Sampling.STRATIFIED
        if not has_strata(features):
            return Sampling.SITES
        declared = set(features.column("design")) - {None} if features.has("design") else set()
        is_unstratified = declared in ({Sampling.RANDOM.value}, {Sampling.SYSTEMATIC.value})
        return Sampling(declared.pop()) if is_unstratified else Sampling.STRATIFIED


@dataclass(frozen=True)
class SamplePlan:
    design: Design
    unit: Array
    """Each site's unit in the design, or -1."""
    method: str
    estimates_area: bool = True
    training_hectares: Array | None = None
    """Each class's mapped hectares in training sites, if the design leaves those out."""


def has_strata(features: Features) -> bool:
    return features.has("stratum") and features.has("stratum_ha")


def chosen_sites(sites: Sites, monitor: Monitor) -> SamplePlan:
    # Test points that fill the map pixel by pixel are a census of it, and not a few patches.
    sites = replace(sites, grid=None)
    sites.remark_on_groups(monitor)
    unit = spread(renumber(sites.groups[sites.used]), sites.used, len(sites.classes))
    count = int(unit.max()) + 1
    clustered = count < sites.used.sum() or np.any(sites.features.outlines.ring_size > 1)
    design = Design.simple(count, area=count, clustered=bool(clustered))
    method = "sites chosen by the analyst, each taken as one unit"
    return SamplePlan(design, unit, method, estimates_area=False)


@dataclass(frozen=True)
class Sample:
    """A probability sample, laid on the map."""

    thematic: Map
    sites: Sites
    on_map: Array
    """Which sites have data beneath them, and are not left out as training."""
    tally: Tally
    options: AssessmentOptions
    lost_training: bool
    """Whether some were left out as training."""

    def plan(self, kind: Sampling, strata: RasterMap | None, monitor: Monitor) -> SamplePlan:
        if kind is Sampling.STRATIFIED and strata:
            plan = self._by_layer(strata, monitor)
        elif kind is Sampling.STRATIFIED and has_strata(self.sites.features):
            plan = self._by_fields(monitor)
        else:
            plan = self._by_map_classes(kind, self.on_map, monitor)
        return replace(
            plan, training_hectares=self._training_hectares if self._avoids_training else None
        )

    def _training_in(self, thematic: Map) -> Array:
        return thematic.hectares_under(self.options.training.placed_in(thematic.frame))

    @cached_property
    def _training_hectares(self) -> Array:
        return self._training_in(self.thematic)

    @cached_property
    def _avoids_training(self) -> bool:
        """Whether the sample stands for the map without its training sites: it was drawn so, or
        has lost its points in them."""
        features = self.sites.features
        if self.lost_training or not self.options.training or not has_strata(features):
            return self.lost_training
        strata = dict(zip(features.column("stratum"), features.numbers("stratum_ha")[0]))
        missing = self.thematic.hectares.sum() - np.nansum(list(strata.values()))
        # Half, to allow for rounding, and for a map that has since been cleaned or resampled.
        return bool(missing > self._training_hectares.sum() / 2 > 0)

    @property
    def _sampled(self) -> Array:
        """The hectares of each of the map's classes that the sample stands for."""
        whole = self.thematic.hectares
        return _without(whole, self._training_hectares) if self._avoids_training else whole

    def _by_map_classes(self, kind: Sampling, used: Array, monitor: Monitor) -> SamplePlan:
        unit, hectares = number_chosen(used), self._sampled
        stratum = self.tally.majority(len(unit), missing=0)[used] % len(hectares)
        points = np.bincount(stratum, minlength=len(hectares))
        # A grid's variance has no unbiased estimate. That of a random sample errs on the safe side.
        sample = "a systematic sample" if kind is Sampling.SYSTEMATIC else "a simple random sample"
        if kind is not Sampling.STRATIFIED and np.any(points[hectares > 0] < MIN_STRATUM_POINTS):
            method = f"{sample}, with too few points in some class to post-stratify"
            return SamplePlan(Design.simple(len(stratum), hectares.sum()), unit, method)
        design = _design(
            stratum, hectares, pixels=None, names=_names(self.thematic), monitor=monitor
        )
        if kind is not Sampling.STRATIFIED:
            return SamplePlan(design, unit, f"{sample}, post-stratified by {_OLOFSSON}")
        return SamplePlan(design, unit, f"a sample stratified by {_OLOFSSON}")

    def _by_layer(self, strata: RasterMap, monitor: Monitor) -> SamplePlan:
        sites, tally = strata.lay(self.sites, resolve_overlaps=False, monitor=monitor)
        used, hectares = sites.used, strata.hectares
        pixels = strata.by_class(strata.census.codes, strata.census.pixels)
        if self.lost_training:
            used = used & ~self.options.training.overlapping(sites.features)
        if self._avoids_training:
            hectares = _without(hectares, self._training_in(strata))
        stratum = tally.majority(len(used), missing=0)[used] % len(hectares)
        design = _design(stratum, hectares, pixels=pixels, names=_names(strata), monitor=monitor)
        method = "a sample stratified by another raster (Stehman 2014)"
        return SamplePlan(design, number_chosen(used), method)

    def _by_fields(self, monitor: Monitor) -> SamplePlan:
        """Points that carry their stratum. Those off this map stay in the design, as its nodata."""
        features, thematic = self.sites.features, self.thematic
        names, stratum = classes_of(features.column("stratum"))
        (hectares,) = features.numbers("stratum_ha")
        drawn = (stratum >= 0) & (hectares > 0)
        used = self.sites.without(~drawn, "have no stratum", monitor).used
        area = np.zeros(len(names))
        area[stratum[drawn]] = hectares[drawn]
        if not used.any() or not np.allclose(area[stratum[drawn]], hectares[drawn], 1e-4):
            raise LandClassError(
                f"The fields stratum and stratum_ha of “{features.name}” do not give one area for "
                "each stratum. If two samples were merged, assess them apart; or set the design to "
                "sites."
            )
        covered = (thematic.hectares, self._sampled)
        if all(abs(area.sum() / whole.sum() - 1) > 0.01 for whole in covered):
            monitor.warn(
                f"The sample was drawn from {area.sum():,.0f} ha but the map covers "
                f"{thematic.hectares.sum():,.0f} ha. The figures hold for what they have in common."
            )
        known = {**thematic.legend.positions(), class_key(UNCLASSIFIED): -1}
        as_class = np.array([known.get(class_key(value), -2) for value in names.values])
        mapped = self.tally.majority(len(stratum), missing=-3)
        merges = self.options.merges
        if (
            np.array_equal(as_class[stratum[used]], mapped[used])
            and not (merges.map or merges.reference)
            and any(np.allclose(area, whole[as_class], 1e-3) for whole in covered)
        ):
            return self._by_map_classes(Sampling.STRATIFIED, self.on_map & used, monitor)
        pixels = None
        if features.has("stratum_px"):
            pixels = per_group(stratum[drawn], features.numbers("stratum_px")[0][drawn])
            pixels = np.nan_to_num(pixels, nan=np.inf)
        design = _design(
            stratum[used], area, pixels=pixels, names=list(names.names), monitor=monitor
        )
        method = "a sample stratified by classes other than this map's (Stehman 2014)"
        if features.has(STRATUM_CLASS):
            method = "a sample stratified by zone and by mapped class (Stehman 2014)"
        return SamplePlan(design, number_chosen(used), method)


def _without(whole: Array, part: Array) -> Array:
    return np.where(np.isclose(whole, part), 0, whole - part)


def _names(thematic: Map) -> list[str]:
    return [*thematic.legend.names, UNCLASSIFIED]


def _design(
    stratum: Array, area: Array, pixels: Array | None, names: list[str], monitor: Monitor
) -> Design:
    present, stratum = np.unique(stratum, return_inverse=True)
    unsampled = np.setdiff1d(np.flatnonzero(area > 0), present)
    if len(unsampled):
        share = area[unsampled].sum() / area.sum()
        monitor.warn(
            f"No test site lies in {listed(f'“{names[place]}”' for place in unsampled)}, "
            f"which is {share:.1%} of the area. The estimates leave it out, and the bounds allow "
            "for anything there."
        )
    population = None if pixels is None else pixels[present]
    return Design(stratum, area[present], population, unsampled_area=float(area[unsampled].sum()))
