"""From land and a goal to finished zones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..choices import Choice
from ..errors import LandClassError
from ..geometry.land_masses import Land
from ..monitor import SILENT, Monitor
from ..regions.limits import Limits, SizeLimits
from ..regions.refinement import DEFAULT_COMPACTNESS, Refinement, refine
from ..regions.sizing import ZonePartition, equal_zones, most_zones

DEFAULT_TOLERANCE = 0.05


class Goal(Choice):
    MOST = "most"
    EQUAL = "equal"


@dataclass(frozen=True)
class ZoneOptions:
    sizes: SizeLimits = SizeLimits()
    goal: Goal = Goal.MOST
    zones: int | None = None
    """How many equal zones there are or, for the most zones, how many are enough."""
    tolerance: float = DEFAULT_TOLERANCE
    """The share by which an equal zone's size may differ from the mean."""
    compactness: float = DEFAULT_COMPACTNESS
    seed: int = 0


def design_zones(land: Land, options: ZoneOptions, monitor: Monitor = SILENT) -> Array:
    """Each node's zone 0, 1, 2..., in order of district and of mean values. The zones are connected
    and within the limits, or `UnmetLimit` is raised."""
    zones = _within_limits(land, options, monitor.span(0, 0.45))
    limits = Limits(zones.sizes.of_groups(zones.labels))
    refinement = Refinement(options.compactness, options.seed, for_zones=True)
    labels = refine(zones.graph, zones.labels, limits, refinement, monitor.span(0.45, 1))
    return land.graph.ranked(labels, land.district)


def _within_limits(land: Land, options: ZoneOptions, monitor: Monitor) -> ZonePartition:
    rng, wanted = np.random.default_rng(options.seed), options.zones
    if options.goal is Goal.EQUAL:
        if not wanted:
            raise LandClassError("Give the number of zones (ZONES) that are to be equal.")
        return equal_zones(land, wanted, options.tolerance, options.sizes, rng, monitor)
    zones = most_zones(land, options.sizes, wanted or np.inf, rng, monitor)
    if wanted and (count := int(zones.labels.max()) + 1) > wanted:
        raise LandClassError(
            f"No fewer than {count:,} zones were found that keep to the borders and the maximum "
            f"size. Allow that many, and not {wanted:,}."
        )
    return zones
