from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import Qgis, QgsProcessingParameterMatrix

from ...core.arrays import per_group
from ...core.regions.islands import DETACHED, PLAIN
from ...core.regions.sizing import upper_bound
from ...core.zones.design import DEFAULT_TOLERANCE, Goal, ShapeMeasure, ZoneOptions
from ...core.zones.measures import deviations
from ...geodata.vector.units import Units, read_units
from ...ui.reports.regions import zones_page
from ...ui.text import number, tr
from ..framework import parameters as p
from ..framework.algorithm import REGIONS, Algorithm
from ..framework.job import Job
from ..framework.variables import ScalingOptions, has_variables, read_variables, remark_on_outliers
from . import grouped_units, shared, unit_inputs
from .zone_plans import ZonePlan, ZoneSettings, ZoneWeighting, planner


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
        "also as uniform as they can be. It can instead mend an existing plan, or make a territory "
        "round each of some centres. Every limit holds, or the run stops and names the units that "
        "cannot meet it."
    )

    def declare(self) -> list[Any]:
        fields, *rasters = unit_inputs.main_variables()
        return [
            unit_inputs.units_input(),
            unit_inputs.size_field(),
            p.choice(
                "GOAL",
                tr("Goal"),
                tr("most needs the minimum size, and equal needs the number of zones."),
                Goal,
            ),
            unit_inputs.min_size(tr("Minimum zone size (for most)")),
            p.integer(
                "ZONES",
                tr("Number of zones (for equal)"),
                tr("With the goal most, there are no more zones than this."),
                None,
                1,
            ),
            fields,
            unit_inputs.within_field(),
            unit_inputs.compactness(),
            *p.advanced(
                p.number(
                    "SIZE_TOLERANCE",
                    tr("Tolerance of equal sizes (%)"),
                    tr("How far a zone's size may be from the mean."),
                    100 * DEFAULT_TOLERANCE,
                    0,
                    100,
                ),
                unit_inputs.max_size(tr("Maximum zone size")),
                _limits(),
                *unit_inputs.totals(),
                *_starting_points(),
                p.choice(
                    "COMPACTNESS_BY",
                    tr("Compactness is measured by"),
                    tr("cut_edges counts the pairs of neighbouring units that are kept apart."),
                    ShapeMeasure,
                ),
                p.choice(
                    "WEIGHTING",
                    tr("Units weigh"),
                    tr("In the means and the search: by size, equal, by area, or by a field."),
                    ZoneWeighting,
                ),
                unit_inputs.weight_field(),
                *unit_inputs.neighbours(),
                *unit_inputs.links(),
                unit_inputs.reruns(),
                p.seed(),
                *rasters,
            ),
            *unit_inputs.advanced_variables(),
            p.vector_output("OUTPUT", tr("Units by zone"), tr("Every feature, with its zone.")),
            shared.outlines_output(
                "OUTPUT_ZONES", tr("Zones"), tr("Dissolved, with their sizes and means.")
            ),
            grouped_units.neighbours_output(),
            p.report(),
            p.result("ZONE_COUNT", tr("Number of zones")),
            p.result("SMALLEST", tr("Size of the smallest zone")),
            p.result("LARGEST", tr("Size of the largest zone")),
            p.result("R2", tr("R²: the share of the variation that lies between zones")),
            *grouped_units.shape_results(),
            p.result("MOVED_SHARE", tr("Share of the total size that left its zone in the plan")),
            p.result("MOVED_BOUND", tr("Share of the total size that had to leave, at the least")),
            grouped_units.stability_result(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        given, features, monitor = (
            job.options.read(ZoneSettings),
            unit_inputs.read_input(job),
            job.monitor,
        )
        centres = job.layers.features("CENTRES") if job.layers.given("CENTRES") else None
        options = given.zone_options(has_centres=centres is not None)
        graph_options = given.graph_options(options.sizes)
        totals = given.totals.read(features, monitor, graph_options.other_sizes)
        variables = None
        if has_variables(job, bool(given.size_field or given.limits or given.totals)):
            part = monitor.span(0.05, 0.15)
            variables = read_variables(
                job, features, part, grouped_units.WITHOUT_VALUES, partial=True
            )
        units = read_units(features, variables, graph_options, monitor.span(0.15, 0.25))
        units = given.links.applied(units, job.layers, monitor)
        solve = planner(units, given, options, centres, monitor)
        with grouped_units.naming_units(units):
            plan = solve(options.seed, monitor.span(0.25, 0.75))
        land, labels, revision = units.land, plan.labels, plan.revision
        fate = np.where(land.detached(labels), DETACHED, PLAIN)
        shared.remark_on_pieces(land, fate, "units", "zone", monitor)
        if variables and (revision or centres):
            monitor.info(
                "With a plan or centres to start from, the variables only describe the zones."
            )
        elif variables and np.ptp(units.weight[units.weight > 0]) == 0:
            remark_on_outliers(
                features,
                variables,
                units.spread(labels),
                job.options.read(ScalingOptions),
                job.monitor,
            )
        if plan.given_up:
            monitor.warn(
                f"These zones could not reach the minimum, and were shared out: {plan.given_up}."
            )

        stability = grouped_units.measure_stability(
            units,
            labels,
            lambda seed: solve(seed, monitor.cancel_only()).labels,
            options.seed,
            given.reruns,
            monitor.span(0.75, 0.8),
        )
        sums = totals.columns(units.spread(labels), int(labels.max()) + 1)
        zones = grouped_units.Grouping(
            "zone", tr("Zone"), units, variables, labels, sums, stability, plan.legend
        )
        columns: dict[str, Any] = {"remark": grouped_units.fate_names(units, units.spread(fate))}
        if revision:
            columns["moved"] = units.spread(revision.moved.astype(np.int32), 0)
        columns.update(variables.raster_columns() if variables else {})
        result = zones.write_units(job.outputs, features, columns, monitor.span(0.8, 0.9))
        zones.write_outlines(job.outputs, "OUTPUT_ZONES", monitor.span(0.9, 1))
        grouped_units.write_neighbours(job.outputs, units, labels, given.links.id_field, monitor)
        size = zones.table.measures["total"]
        results = {
            "ZONE_COUNT": len(size),
            "SMALLEST": size.min(),
            "LARGEST": size.max(),
            "R2": land.graph.r_squared(labels),
            "MOVED_SHARE": revision.moved_share if revision else None,
            "MOVED_BOUND": revision.lower_bound if revision else None,
            "STABILITY": None,
            **zones.results(),
            "FIELD": result.names["zone"],
        }
        job.summary = _summary(units, plan, options, given.within_field)
        if job.outputs.wants("OUTPUT_HTML"):
            figures = {"cut edges": number(results["CUT_EDGES"])}
            if variables:
                figures["R²"] = number(round(results["R2"], 4))
            job.outputs.report(zones_page(zones.table, job.summary, figures, fate, zones.picture()))
        return results


def _limits() -> p.Parameter:
    headings = [tr("Field"), tr("Least"), tr("Most")]
    return p.helped(
        QgsProcessingParameterMatrix(
            "LIMITS", tr("Further limits"), 1, False, headings, None, True
        ),
        tr("A row for each field whose total is limited, such as cases. Empty is no limit."),
    )


def _starting_points() -> list[p.Parameter]:
    parameters = [
        p.field(
            "START_FIELD",
            tr("Existing plan"),
            tr("Each unit's present zone. The plan is mended by moving as little as can be found."),
        ),
        p.field(
            "LOCK_FIELD", tr("Locked units"), tr("1, true or yes keeps a unit in its present zone.")
        ),
        p.source(
            "CENTRES",
            tr("Centres"),
            tr("Points, such as depots. Each gets a zone round it, equal or within the limits."),
            [Qgis.ProcessingSourceType.VectorPoint],
        ),
        p.field(
            "CENTRE_FIELD",
            tr("Name of each centre"),
            tr("Its zone gets this value. Otherwise the zones are numbered in the centres' order."),
            "CENTRES",
        ),
        p.field(
            "CAPACITY_FIELD",
            tr("Capacity of each centre"),
            tr("The greatest size of its zone. NULL is no limit."),
            "CENTRES",
        ),
    ]
    return list(map(p.optional, parameters))


def _summary(units: Units, plan: ZonePlan, options: ZoneOptions, within_field: str) -> str:
    land, labels = units.land, plan.labels
    size = np.bincount(labels, land.graph.size)
    sentences = [
        f"{len(size):,} zones, with sizes from {number(size.min())} to {number(size.max())}."
    ]
    if options.goal is Goal.EQUAL:
        furthest = np.abs(deviations(size, per_group(labels, land.district))).max()
        scope = f" of the zones with the same “{within_field}”" if land.districts > 1 else ""
        sentences.append(f"None is more than {100 * furthest:.2g}% from the mean{scope}.")
    elif plan.is_new:
        sentences.append(f"More than {upper_bound(land, options.sizes):,} are not possible.")
    if options.compactness_by is ShapeMeasure.CUT_EDGES:
        sentences.append(f"Cut edges: {units.touching.cut_edges(labels):,}.")
    if plan.revision and plan.revision.moved.any():
        sentences.append(
            f"Units moved: {plan.revision.moved.sum():,}, with {plan.revision.moved_share:.2%} "
            f"of the total size. The limits call for at least "
            f"{plan.revision.lower_bound:.2%}."
        )
    elif plan.revision:
        sentences.append("The plan meets the limits, and no unit has moved.")
    return " ".join(sentences)
