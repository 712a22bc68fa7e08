"""The settings of zones, and three ways to a plan: afresh, from an old one, or round centres."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array, renumber
from ...core.choices import Choice
from ...core.errors import LandClassError, listed
from ...core.legend import Legend, class_key, classes_of
from ...core.monitor import Monitor
from ...core.regions.limits import SizeLimits
from ...core.regions.refinement import DEFAULT_COMPACTNESS
from ...core.zones.design import DEFAULT_TOLERANCE, Goal, ShapeMeasure, ZoneOptions, design_zones
from ...core.zones.revision import Revision, revise_plan
from ...core.zones.territories import grow_territories
from ...geodata.vector.features import Features
from ...geodata.vector.field_values import read_numbers
from ...geodata.vector.links import centre_nodes
from ...geodata.vector.tables import MAYBE_THOUSANDS, NUMBER
from ...geodata.vector.units import GraphOptions, Units, by_field
from .shared import refuse_unused
from .unit_inputs import LinkOptions, NeighbourOptions, TotalOptions, chosen_measure

_YES, _NO = {1, "true", "yes", "t", "y"}, {None, 0, "false", "no", "f", "n"}


class ZoneWeighting(Choice):
    SIZE = "size"
    EQUAL = "equal"
    AREA = "area"
    FIELD = "field"


@dataclass(frozen=True)
class ZoneSettings:
    goal: Goal
    size_field: str
    min_size: float
    max_size: float | None
    zones: int | None
    size_tolerance: float
    limits: tuple[str, ...]
    within_field: str
    compactness: float
    compactness_by: ShapeMeasure
    weighting: ZoneWeighting
    weight_field: str
    start_field: str
    lock_field: str
    centre_field: str
    capacity_field: str
    reruns: int
    seed: int
    totals: TotalOptions
    neighbours: NeighbourOptions
    links: LinkOptions

    def zone_options(self, has_centres: bool) -> ZoneOptions:
        tolerance, sizes = self.size_tolerance / 100, self._sizes()
        if self.goal is not Goal.EQUAL:
            refuse_unused(
                "unless the goal is “equal”", SIZE_TOLERANCE=tolerance != DEFAULT_TOLERANCE
            )
        if self.start_field:
            refuse_unused("on a plan to start from (START_FIELD)", CENTRES=has_centres)
            if self.goal is Goal.MOST and not sizes.bind:
                raise LandClassError(
                    "Give the limits that the plan must meet, or choose the goal “equal”. To "
                    "measure a plan as it is, use “Check regions or zones”."
                )
        else:
            refuse_unused("without a plan to start from (START_FIELD)", LOCK_FIELD=self.lock_field)
        if not has_centres:
            refuse_unused(
                "without CENTRES",
                CENTRE_FIELD=self.centre_field,
                CAPACITY_FIELD=self.capacity_field,
            )
        if self.start_field or has_centres:
            refuse_unused(
                "where a plan (START_FIELD) or CENTRES settle the shapes",
                COMPACTNESS=self.compactness != DEFAULT_COMPACTNESS,
                COMPACTNESS_BY=self.compactness_by is not ShapeMeasure.PERIMETER,
            )
        return ZoneOptions(
            sizes,
            self.goal,
            self.zones,
            tolerance,
            self.compactness,
            self.seed,
            self.compactness_by,
        )

    def graph_options(self, sizes: SizeLimits) -> GraphOptions:
        size = by_field(self.size_field) or "count"
        weight = chosen_measure(self.weighting, self.weight_field, "WEIGHTING", "WEIGHT_FIELD")
        return self.neighbours.graph_options(
            weight=size if weight == ZoneWeighting.SIZE.value else weight,
            size=size,
            within=self.within_field,
            other_sizes=tuple(limit.name for limit in sizes.others),
        )

    def _sizes(self) -> SizeLimits:
        """Rows of LIMITS about one field, the size field included, all hold."""
        if len(self.limits) % 3:
            raise LandClassError(
                f"LIMITS has {len(self.limits)} cells. Give three for each limit: the field, its "
                "least total and its greatest, of which either may be empty."
            )
        main = self.size_field.casefold()
        limits = {main: SizeLimits(self.min_size, self.max_size or np.inf)}
        for field, least, most in zip(*(self.limits[column::3] for column in range(3))):
            if not field and (least or most):
                raise LandClassError("A row of LIMITS has no field. Name it in the first column.")
            known = limits.get(field.casefold(), SizeLimits(name=field))
            row = replace(
                known,
                least=max(known.least, _limit(least, 0)),
                most=min(known.most, _limit(most, np.inf)),
            )
            if row.bind:
                limits[field.casefold()] = row
        return replace(limits.pop(main), others=tuple(limits.values()))


def _limit(cell: str, default: float) -> float:
    if not cell:
        return default
    if not NUMBER.fullmatch(cell) or MAYBE_THOUSANDS.fullmatch(cell) or cell.startswith("-"):
        raise LandClassError(
            f"“{cell}” in LIMITS is not a plain number of 0 or more. Write it with no unit or "
            "thousands separator."
        )
    return float(cell.replace(",", "."))


@dataclass(frozen=True)
class ZonePlan:
    labels: Array
    is_new: bool = False
    """Whether the zones were designed afresh."""
    legend: Legend | None = None
    """Where the zones have numbers or names of their own."""
    revision: Revision | None = None
    given_up: str = ""
    """The zones of the old plan that are gone."""


Planner = Callable[[int, Monitor], ZonePlan]
"""Gives the plan for a seed."""


def planner(
    units: Units,
    given: ZoneSettings,
    options: ZoneOptions,
    centres: Features | None,
    monitor: Monitor,
) -> Planner:
    options = replace(options, sizes=options.sizes.weighed(units.graph))
    if given.start_field:
        return _revising(units, given, options, monitor)
    if centres is not None:
        return _round_centres(units, given, options, centres, monitor)

    def design(seed: int, part: Monitor) -> ZonePlan:
        return ZonePlan(design_zones(units.land, replace(options, seed=seed), part), is_new=True)

    return design


def _revising(units: Units, given: ZoneSettings, options: ZoneOptions, monitor: Monitor) -> Planner:
    features, has_node = units.features, units.node >= 0
    legend, zone = classes_of(features.column(given.start_field), monitor)
    is_locked = _read_locks(features, given.lock_field) & has_node
    if np.any(homeless := is_locked & (zone < 0)):
        raise LandClassError(
            f"These are locked, but have no zone in “{given.start_field}”: "
            f"ids {features.ids(homeless)}. Give them one, or unlock them."
        )
    plan = np.full(len(units.graph), -1)
    np.maximum.at(plan, units.node[has_node], zone[has_node])
    if np.any(torn := (zone >= 0) & has_node & (units.spread(plan) != zone)):
        raise LandClassError(
            f"Points in one place share a zone, but “{given.start_field}” parts these from others "
            f"there: ids {features.ids(torn)}. Give them one zone, or move them apart."
        )
    if plan.max() < 0:
        raise LandClassError(
            f"“{given.start_field}” is empty for every unit. Choose the field of the plan."
        )
    if np.any(new := has_node & (zone < 0)):
        monitor.info(f"These have no zone yet, and join one: ids {features.ids(new)}.")
    legend = legend.subset(np.unique(plan[plan >= 0]))
    plan[plan >= 0] = renumber(plan[plan >= 0])
    locked = np.bincount(units.node[is_locked], minlength=len(plan)) > 0

    def revise(seed: int, part: Monitor) -> ZonePlan:
        revision = revise_plan(units.land, plan, locked, replace(options, seed=seed), part)
        given_up = listed(np.delete(legend.names, revision.kept_zones))
        return ZonePlan(
            revision.labels,
            legend=legend.subset(revision.kept_zones),
            revision=revision,
            given_up=given_up,
        )

    return revise


def _read_locks(features: Features, field: str) -> Array:
    if not field:
        return np.zeros(len(features), bool)
    keys = list(map(class_key, features.column(field)))
    if unclear := {key for key in keys if key not in _YES | _NO}:
        raise LandClassError(
            f"“{field}” holds {listed(sorted(map(str, unclear)))}. Use 1, true or yes for a locked "
            "unit, and 0, false, no or NULL for the others."
        )
    return np.array([key in _YES for key in keys], bool)


def _round_centres(
    units: Units, given: ZoneSettings, options: ZoneOptions, centres: Features, monitor: Monitor
) -> Planner:
    nodes, legend, capacity = centre_nodes(centres, units, monitor), None, None
    if options.zones and options.zones != len(nodes):
        raise LandClassError(
            f"“{centres.name}” has {len(nodes):,} centres, so there cannot be {options.zones:,} "
            "zones. Leave the number of zones empty."
        )
    if given.capacity_field:
        capacity = np.nan_to_num(
            read_numbers(centres, given.capacity_field, given.totals.nodata, monitor),
            nan=np.inf,
            posinf=np.inf,
        )
    if given.centre_field:
        legend, place = classes_of(centres.column(given.centre_field), monitor)
        if np.any(unclear := (place < 0) | (np.bincount(place + 1)[place + 1] > 1)):
            raise LandClassError(
                f"“{given.centre_field}” is empty or the same for these centres: "
                f"ids {centres.ids(unclear)}. Give each a name of its own."
            )
        order = np.argsort(place)
        nodes, capacity = nodes[order], None if capacity is None else capacity[order]

    def grow(seed: int, part: Monitor) -> ZonePlan:
        labels = grow_territories(
            units.land, units.places, nodes, replace(options, seed=seed), capacity, part
        )
        return ZonePlan(labels, legend=legend)

    return grow
