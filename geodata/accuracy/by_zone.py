"""A map's areas in each zone: as mapped, and adjusted by a sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from qgis.core import QgsGeometry

from ...core.accuracy.domains import MIN_ZONE_POINTS, AreasByZone, domain_areas
from ...core.accuracy.estimators import Observations
from ...core.accuracy.matching import MatchedClasses
from ...core.arrays import Array, group_means, ratio
from ...core.errors import listed
from ...core.monitor import Monitor
from ..vector.features import Features
from .maps import Map, RasterMap
from .polygon_frame import PolygonFrame
from .raster_frame import RasterFrame
from .reporting_zones import ReportingZones
from .sample_design import SamplePlan
from .sampling_frame import SamplingFrame
from .training_sites import TrainingSites


def sampling_frame(
    thematic: Map, zones: ReportingZones, training: list[QgsGeometry], monitor: Monitor
) -> SamplingFrame:
    """`training` has the shapes to leave out, in the map's coordinates."""
    if isinstance(thematic, RasterMap):
        return RasterFrame(thematic.raster, zones, training, monitor)
    return PolygonFrame(thematic, zones, training, monitor)


def _hectares(
    thematic: Map, zones: ReportingZones, training: list[QgsGeometry], monitor: Monitor
) -> Array:
    quiet = monitor.without_info().without_progress()
    return sampling_frame(thematic, zones, training, quiet).strata.table(
        len(zones), thematic.legend
    )


def mapped_by_zone(
    thematic: Map, zones: ReportingZones, classes: MatchedClasses, monitor: Monitor
) -> AreasByZone:
    return _as_mapped(zones, classes, _hectares(thematic, zones, [], monitor))


def _as_mapped(zones: ReportingZones, classes: MatchedClasses, mapped: Array) -> AreasByZone:
    share = ratio(mapped.sum(axis=1), np.append(zones.hectares, np.nan))
    return AreasByZone([*zones.names, None], classes.totals(mapped), np.minimum(share, 1))


def adjusted_by_zone(
    thematic: Map,
    zones: ReportingZones,
    classes: MatchedClasses,
    sample: Features,
    plan: SamplePlan,
    observed: Observations,
    training: TrainingSites,
    monitor: Monitor,
) -> AreasByZone:
    """Training sites that the sample leaves out are added to their zones as they are mapped."""
    mapped = sampled = _hectares(thematic, zones, [], monitor)
    if plan.training_hectares is not None:
        sampled = _hectares(thematic, zones, training.placed_in(thematic.frame), monitor)
    low, high = sample.placed_in(thematic.frame)[1].boxes()
    used = plan.unit >= 0
    centres = group_means(plan.unit[used], (low + high)[used] / 2, len(plan.design.stratum))
    zone = zones.at(centres[:, 0], centres[:, 1], monitor)
    adjusted = domain_areas(observed, plan.design, zone, sampled.sum(axis=1), monitor)
    adjusted[[0, 2, 3]] += classes.totals((mapped - sampled).clip(0))
    on_map = observed.per_unit(1.0, plan.design) > 0
    points = np.bincount(zone[on_map], minlength=len(mapped))
    areas = replace(_as_mapped(zones, classes, mapped), adjusted=adjusted, points=points)
    if thin := [name for name, few in zip(zones.names, areas.too_few) if few]:
        monitor.warn(
            f"These zones have under {MIN_ZONE_POINTS} points, which is too few for an estimate: "
            f"{listed(thin)}. Quote only their bounds, or draw more points, stratified by zone."
        )
    return areas
