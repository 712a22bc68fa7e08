"""From land and a goal to finished zones."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, per_group
from ..choices import Choice
from ..errors import LandClassError
from ..geometry.graph import RegionGraph
from ..geometry.land_masses import Land
from ..monitor import SILENT, Monitor
from ..regions.limits import ROUNDING, Limits, SizeLimits, UnmetLimit
from ..regions.refinement import DEFAULT_COMPACTNESS, Refinement, refine
from ..regions.sizing import ZonePartition, equal_zones, in_words, most_zones
from .annealing import PlanProblem
from .measures import deviations
from .search import PlanSearch

DEFAULT_TOLERANCE = 0.05
# In moves tried, and in cut edges.
_CUT_EDGE_WORK, _BALANCING_WORK, _CUT_EDGE_TEMPERATURES = 4_000_000, 1_000_000, (0.8, 3.0)
_ROUND_PERCENTAGES = (
    0.001,
    0.002,
    0.005,
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.5,
    1,
    2,
    3,
    5,
    7,
    10,
    15,
    *range(20, 101, 10),
)
_MAX_TOLERANCES_TRIED = 4


class Goal(Choice):
    MOST = "most"
    EQUAL = "equal"


class ShapeMeasure(Choice):
    PERIMETER = "perimeter"
    CUT_EDGES = "cut_edges"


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
    compactness_by: ShapeMeasure = ShapeMeasure.PERIMETER


def design_zones(land: Land, options: ZoneOptions, monitor: Monitor = SILENT) -> Array:
    """Each node's zone 0, 1, 2..., in order of district and of mean values. The zones are connected
    and within the limits, or `UnmetLimit` is raised."""
    make = _equal_zones if options.goal is Goal.EQUAL else _most_zones
    zones = make(land, options, monitor.span(0, 0.45))
    graph, sizes = zones.graph, zones.sizes.of_groups(zones.labels)
    by_cut_edges = options.compactness_by is ShapeMeasure.CUT_EDGES
    is_searched = by_cut_edges and not graph.has_varying_values
    if by_cut_edges:
        graph = _with_unit_borders(graph)
    refinement = Refinement(options.compactness, options.seed, for_zones=True)
    end = 0.5 if is_searched else 1
    labels = refine(graph, zones.labels, Limits(sizes), refinement, monitor.span(0.45, end))
    if is_searched:
        search = _cut_edge_search(zones, options, monitor.span(end, 1))
        labels = search.improve(labels, _CUT_EDGE_WORK)
    return land.graph.ranked(labels, land.district)


def _with_unit_borders(graph: RegionGraph) -> RegionGraph:
    """The graph in which a zone's perimeter is its number of cut edges."""
    ones, degree = np.ones(len(graph)), np.bincount(graph.directed[0], minlength=len(graph))
    return replace(
        graph, area=ones, perimeter=degree.astype(float), length=np.ones(len(graph.first))
    )


def _cut_edge_search(zones: ZonePartition, options: ZoneOptions, monitor: Monitor) -> PlanSearch:
    problem = PlanProblem(zones.graph, zones.sizes.of_groups(zones.labels))
    return PlanSearch(problem, _CUT_EDGE_TEMPERATURES, np.random.default_rng(options.seed), monitor)


def _most_zones(land: Land, options: ZoneOptions, monitor: Monitor) -> ZonePartition:
    if not options.sizes.has_minimum:
        raise LandClassError(
            "Give the minimum size (MIN_SIZE) that each zone must reach. For a number of zones of "
            "the same size, choose the goal “equal” instead."
        )
    rng, wanted = np.random.default_rng(options.seed), options.zones
    zones = most_zones(land, options.sizes, wanted or np.inf, rng, monitor)
    if wanted and (count := int(zones.labels.max()) + 1) > wanted:
        raise LandClassError(
            f"No fewer than {count:,} zones were found that keep to the borders and the maximum "
            f"size. Allow that many, and not {wanted:,}."
        )
    return zones


def _closest_equal_zones(land: Land, options: ZoneOptions, monitor: Monitor) -> ZonePartition:
    if not options.zones:
        raise LandClassError("Give the number of zones (ZONES) that are to be equal.")
    rng = np.random.default_rng(options.seed)
    zones = equal_zones(land, options.zones, options.tolerance, options.sizes, rng, monitor)
    if zones.at_fault.any():
        search = _cut_edge_search(zones, options, monitor.without_progress())
        zones = replace(zones, labels=search.improve(zones.labels, _BALANCING_WORK))
    return zones


def _equal_zones(land: Land, options: ZoneOptions, monitor: Monitor) -> ZonePartition:
    zones = _closest_equal_zones(land, options, monitor)
    if not zones.at_fault.any():
        return zones
    size = np.bincount(zones.labels, land.graph.size)
    reached = float(np.abs(deviations(size, per_group(zones.labels, land.district))).max())
    cause = f"No way was found to make equal zones of {in_words(zones.sizes)}"
    remedy = "Widen the limits"
    if reached > options.tolerance:
        cause = (
            f"No way was found to make the zones equal to within {100 * options.tolerance:g}%. "
            f"At best they are {100 * reached:.3g}% off, around these"
        )
        if tolerance := _tolerance_that_works(land, options, reached, monitor):
            remedy = f"Raise the tolerance to {tolerance:g}%"
    raise UnmetLimit(
        cause,
        np.flatnonzero(zones.at_fault),
        f"{remedy}, ask for fewer zones, or use smaller units.",
    )


def _tolerance_that_works(
    land: Land, options: ZoneOptions, reached: float, monitor: Monitor
) -> float | None:
    """A round percentage that has been tried. The search takes another course under another
    tolerance, so what it has reached once is no promise."""
    candidates = [
        percent for percent in _ROUND_PERCENTAGES if percent / 100 >= reached * (1 - ROUNDING)
    ]
    for percent in candidates[:_MAX_TOLERANCES_TRIED]:
        wider = replace(options, tolerance=percent / 100)
        if not _closest_equal_zones(land, wider, monitor.without_progress()).at_fault.any():
            return percent
    return None
