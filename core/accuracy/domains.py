"""Each class's area in each zone, from one sample of the whole map.

This is domain estimation: a point counts for its own zone with its
usual weight, and as 0 for every other. So the zones add up to the estimate for the whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..legend import Legend
from ..monitor import SILENT, Monitor
from .bounds import Z
from .estimators import Design, Observations, Ratio

MIN_ZONE_POINTS = 20
OUTSIDE = "Outside the zones"
TOO_FEW_POINTS, OFF_THE_MAP = "too few points", "not on the map"
# Strata make up a zone if their areas are this close to its own.
_MAX_AREA_MISMATCH = 1e-3


def domain_areas(
    observed: Observations, design: Design, zone: Array, zone_area: Array, monitor: Monitor = SILENT
) -> Array:
    """The value, standard error and bounds of each class's area in each zone, (4, zones, classes).

    `zone` is each unit's, and `zone_area` is the part of each zone that the sample stands for."""
    strata = [_strata_of(zone == place, area, design) for place, area in enumerate(zone_area)]
    classes = [
        observed.per_unit(observed.reference == place, design) for place in range(observed.classes)
    ]

    def ratios() -> Iterator[Ratio]:
        for place, own in enumerate(strata):
            for truly in classes:
                yield Ratio(truly * (zone == place), own[design.stratum] * 1.0, own)

    shares = np.reshape(design.shares(ratios(), monitor), (len(strata), observed.classes, 4))
    totals = np.array([design.area[own].sum() for own in strata])
    value, error, low, high = np.moveaxis(shares, -1, 0) * totals[:, None]
    most = zone_area[:, None]
    high = np.clip(high + design.unsampled_area, 0, np.maximum(most, value))
    return np.array([value, error, np.minimum(low, most), high])


def _strata_of(in_zone: Array, area: float, design: Design) -> Array:
    """A mask of the strata that may reach into a zone. That is all of them, unless the sample was
    stratified by zone, so that those with points in it lie wholly inside and fill it."""
    points = np.bincount(design.stratum, in_zone)
    inside = points > 0
    are_nested = inside.any() and np.array_equal(points[inside], design.count[inside])
    if are_nested and np.isclose(design.area[inside].sum(), area, _MAX_AREA_MISMATCH):
        return inside
    return np.ones(len(inside), bool)


@dataclass(frozen=True)
class AreasByZone:
    """In hectares."""

    names: list[Any]
    """The last is None, for the ground outside every zone."""
    mapped: Array
    """(zones, classes)"""
    mapped_share: Array
    """(zones,). The part of each zone for which the map has data, and so all that is counted."""
    adjusted: Array | None = None
    """As `domain_areas` gives them, if there is a probability sample."""
    points: Array | None = None
    """(zones,), likewise."""

    @property
    def shown(self) -> Array:
        """Every zone, and the outside only if any of the map lies there."""
        has_outside = self.mapped[-1].any() or (self.points is not None and self.points[-1] > 0)
        return np.arange(len(self.names) - 1 + int(has_outside))

    @property
    def too_few(self) -> Array:
        """A mask of the zones that reach the map, but say too little for an estimate."""
        if self.points is None:
            return np.zeros(len(self.names), bool)
        return (self.points < MIN_ZONE_POINTS) & self.mapped.any(axis=1)

    @property
    def notes(self) -> list[str | None]:
        return [
            OFF_THE_MAP if share == 0 else TOO_FEW_POINTS if few else None
            for share, few in zip(self.mapped_share, self.too_few)
        ]

    def table(self, legend: Legend) -> dict[str, Any]:
        zone = np.repeat(self.shown, len(legend))
        mapped = self.mapped[self.shown].ravel()
        value, error, low, high = mapped, *np.full((3, len(mapped)), np.nan)
        if self.adjusted is not None and self.points is not None:
            value, error, low, high = self.adjusted[:, self.shown].reshape(4, -1)
            value = np.where(self.too_few[zone] & (self.points[zone] == 0), np.nan, value)
        return {
            "zone": [self.names[place] for place in zone],
            "class": list(legend.values) * len(self.shown),
            "area_ha": value,
            "area_ha_low": low,
            "area_ha_high": high,
            "area_ha_ci": np.where(self.too_few[zone], np.nan, Z * error),
            "area_kind": ["mapped" if self.adjusted is None else "adjusted"] * len(zone),
            "mapped_ha": mapped,
            "points": [None] * len(zone) if self.points is None else self.points[zone],
            "note": np.array(self.notes, object)[zone].tolist(),
            "mapped_share": self.mapped_share[zone],
        }
