from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array, per_group, ratio
from ...core.errors import LandClassError
from ...core.geometry.land_masses import Land
from ...core.regions.islands import DETACHED, PLAIN
from ...core.regions.sizing import upper_bound
from ...core.zones.design import Goal, ZoneOptions, design_zones
from ...geodata.vector.units import by_field, read_units
from ...ui.reports.regions import zones_page
from ...ui.text import number, percent, tr
from ..framework import parameters as p
from ..framework.algorithm import REGIONS, Algorithm
from ..framework.job import Job
from ..framework.variables import (
    has_variables,
    read_variables,
    remark_on_outliers,
    scaling_inputs,
    variable_inputs,
)
from . import grouped_units, shared


class ZonesVector(Algorithm):
    ID = "zonesvector"
    TITLE = tr("Zones of a minimum or equal size")
    GROUP = REGIONS
    TAGS = tr(
        "max-p,maxp,balanced zones,districting,redistricting,territories,census,health,sales,"
        "minimum population,azp,zone design"
    )
    HELP = tr(
        "Groups polygons or points into connected, compact zones of a guaranteed size.\n"
        "The goal “most” makes as many zones as possible that each reach the minimum size. The "
        "goal “equal” makes a given number of zones of the same size. With fields, the zones are "
        "also as uniform as they can be. Every limit holds, or the run stops and names the units "
        "that cannot meet it."
    )

    def declare(self) -> list[Any]:
        fields, *rasters = variable_inputs()
        return [
            grouped_units.units_input(),
            grouped_units.size_field(),
            p.choice(
                "GOAL",
                tr("Goal"),
                tr("most needs the minimum size, and equal needs the number of zones."),
                Goal,
            ),
            grouped_units.min_size(tr("Minimum zone size (for most)")),
            p.integer(
                "ZONES",
                tr("Number of zones (for equal)"),
                tr("With the goal most, there are no more zones than this."),
                None,
                1,
            ),
            fields,
            grouped_units.within_field(),
            grouped_units.compactness(),
            *p.advanced(
                p.number(
                    "SIZE_TOLERANCE",
                    tr("Tolerance of equal sizes (%)"),
                    tr("How far a zone's size may be from the mean."),
                    5,
                    0,
                    100,
                ),
                grouped_units.max_size(tr("Maximum zone size")),
                *shared.neighbours(),
                *scaling_inputs(),
                *rasters,
                p.seed(),
            ),
            p.vector_output("OUTPUT", tr("Units by zone"), tr("Every feature, with its zone.")),
            p.vector_output(
                "OUTPUT_ZONES", tr("Zones"), tr("Dissolved, with their sizes and means.")
            ),
            p.report(),
            p.result("ZONE_COUNT", tr("Number of zones")),
            p.result("SMALLEST", tr("Size of the smallest zone")),
            p.result("LARGEST", tr("Size of the largest zone")),
            p.result("R2", tr("R²: the share of the variation that lies between zones")),
            grouped_units.compactness_result(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        goal = _checked_goal(job)
        features, monitor, variables = job.layers.features("INPUT"), job.monitor, None
        if has_variables(job):
            part = monitor.span(0.05, 0.15)
            variables = read_variables(
                job, features, part, grouped_units.WITHOUT_VALUES, partial=True
            )
        graph_options = replace(
            shared.read_neighbours(job),
            size=by_field(job.options.text("SIZE_FIELD")) or "count",
            within=job.options.text("WITHIN_FIELD"),
        )
        units = read_units(features, variables, graph_options, monitor.span(0.15, 0.25))
        land = units.land
        options = ZoneOptions(
            grouped_units.read_sizes(job),
            goal,
            job.options.integer("ZONES"),
            job.options.number("SIZE_TOLERANCE") / 100,
            job.options.number("COMPACTNESS"),
            job.options.integer("SEED"),
        )
        with grouped_units.naming_units(units):
            labels = design_zones(land, options, monitor.span(0.25, 0.8))
        fate = np.where(land.detached(labels), DETACHED, PLAIN)
        shared.remark_on_pieces(job, land, fate, "units", "zone")
        if variables:
            remark_on_outliers(job, features, variables, units.spread(labels))

        found = grouped_units.Grouping("zone", tr("Zone"), units, variables, labels)
        result = found.write_units(job, {"remark": grouped_units.fate_names(units, fate)})
        found.write_outlines(job, "OUTPUT_ZONES")
        size, r_squared = found.table.measures["total"], land.graph.r_squared(labels)
        job.summary = _summary(job, goal, land, labels)
        if job.outputs.wants("OUTPUT_HTML"):
            job.outputs.report(
                zones_page(found.table, job.summary, r_squared, fate, found.picture())
            )
        return {
            "ZONE_COUNT": len(size),
            "SMALLEST": size.min(),
            "LARGEST": size.max(),
            "R2": r_squared,
            "MEAN_COMPACTNESS": found.mean_compactness,
            "FIELD": result.names["zone"],
        }


def _checked_goal(job: Job) -> Goal:
    goal = job.options.choice("GOAL", Goal)
    if goal is Goal.EQUAL and not job.options.given("ZONES"):
        raise LandClassError("Give the number of zones (ZONES) that are to be equal.")
    if goal is Goal.MOST and not job.options.number("MIN_SIZE"):
        raise LandClassError(
            "Give the minimum size (MIN_SIZE) that each zone must reach. For a number of zones of "
            "the same size, choose the goal “equal” instead."
        )
    return goal


def _summary(job: Job, goal: Goal, land: Land, labels: Array) -> str:
    size = np.bincount(labels, land.graph.size)
    summary = f"{len(size):,} zones, with sizes from {number(size.min())} to {number(size.max())}."
    if goal is Goal.MOST:
        bound = upper_bound(land, grouped_units.read_sizes(job))
        return f"{summary} More than {bound:,} are not possible."
    district = per_group(labels, land.district)
    mean = (np.bincount(district, size) / np.bincount(district))[district]
    off = np.nan_to_num(np.abs(ratio(size, mean) - 1)).max()
    scope = f" of the zones with the same “{job.options.text('WITHIN_FIELD')}”" * (
        land.districts > 1
    )
    return f"{summary} None is more than {percent(off)} from the mean{scope}."
