from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array, by_position
from ...core.choices import Choice
from ...core.errors import LandClassError
from ...core.geometry.graph import Linkage
from ...core.geometry.land_masses import Land
from ...core.regions.anova import evaluate
from ...core.regions.hierarchy import Hierarchy, RegionOptions
from ...core.regions.islands import Thresholds
from ...core.regions.limits import SizeLimits
from ...core.regions.merging import Tree, merge
from ...core.regions.surrogates import SurrogateTest, surrogate_test
from ...geodata.output.vector_writer import VectorResult
from ...geodata.panel_state.made_from import RegionOrigin
from ...geodata.vector.units import GraphOptions, Units, by_field, read_units
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.reports.page import Page
from ...ui.reports.regions import add_evaluation, add_surrogates, regions_page
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import REGIONS, Algorithm
from ..framework.job import Job
from ..framework.variables import (
    read_variables,
    remark_on_outliers,
    scaling_inputs,
    variable_inputs,
)
from . import grouped_units, shared

_ALPHA = 0.05
# What the panel needs to repeat a run, beside the values, the linkage and the graph's options.
_REMEMBERED = (
    *("REGIONS", "MAX_DISTANCE", "SUBREGIONS", "MIN_SIZE", "MAX_SIZE", "COMPACTNESS", "SEED"),
    *("CLEAN", "REFINE", "BARRIERS", "ISLAND_SIZE", "BARRIER_SIZE", "SIZE_UNIT", "ELONGATION"),
)


class Weighting(Choice):
    EQUAL = "equal"
    AREA = "area"
    FIELD = "field"


class SizeMeasure(Choice):
    COUNT = "count"
    HECTARES = "hectares"
    FIELD = "field"


class RegionsVector(Algorithm):
    ID = "regionsvector"
    TITLE = tr("Contiguous regions (vector)")
    GROUP = REGIONS
    TAGS = tr(
        "regionalization,regionalisation,ward,skater,redcap,zones,contiguous,spatial clustering"
    )
    HELP = tr(
        "Merges neighbouring polygons or points with similar values into contiguous regions.\n"
        "The most similar pair of neighbours always merges first. Islands and barriers are then "
        "removed, and the borders are refined for likeness and for compact shapes. The output adds "
        "the fields region and cleanup, which says whether a unit was an island, a barrier, "
        "detached or without a value. The log suggests a number of regions."
    )

    def declare(self) -> list[Any]:
        return [
            grouped_units.units_input(),
            *variable_inputs(),
            shared.count(),
            grouped_units.compactness(),
            grouped_units.min_size(tr("Minimum region size")),
            grouped_units.size_field(),
            grouped_units.within_field(),
            *p.advanced(
                grouped_units.max_size(tr("Maximum region size")),
                p.choice(
                    "MIN_SIZE_BY",
                    tr("Sizes are measured in"),
                    tr("The count of units, hectares, or the sum of the size field."),
                    SizeMeasure,
                ),
                *shared.neighbours(),
                p.flag(
                    "REFINE",
                    tr("Refine the borders"),
                    tr("Moves units between regions to make those more uniform and compact."),
                ),
                *scaling_inputs(),
                p.choice(
                    "LINKAGE",
                    tr("Similarity"),
                    tr(
                        "ward keeps the sum of squares low; centroid is the distance between means."
                    ),
                    Linkage,
                ),
                p.choice(
                    "WEIGHTING",
                    tr("Units weigh"),
                    tr("equal, by area, or by the weight field."),
                    Weighting,
                ),
                p.numeric_field("WEIGHT_FIELD", tr("Weight field"), tr("Such as population.")),
                p.number(
                    "MAX_DISTANCE",
                    tr("Stop at this distance"),
                    tr("Replaces the number of regions. The merge table lists the distances."),
                    None,
                ),
                p.integer(
                    "SUBREGIONS",
                    tr("Number of subregions"),
                    tr("A finer level, nested in the regions, in the field subregion."),
                    None,
                ),
                shared.clean(),
                *shared.island_size("15%"),
                shared.barriers(),
                *shared.barrier_shape(),
                p.integer(
                    "SURROGATES",
                    tr("Surrogate maps for the test"),
                    tr(
                        "99 tests the regions against smooth maps with no borders; "
                        "0 skips the test."
                    ),
                    0,
                    0,
                    9999,
                ),
                p.seed(),
            ),
            p.vector_output("OUTPUT", tr("Units by region"), tr("Every feature, with its region.")),
            p.vector_output(
                "OUTPUT_REGIONS", tr("Regions"), tr("Dissolved, with their sizes and means.")
            ),
            p.table_output("OUTPUT_TREE", tr("Merge table"), tr("Every merger, in order.")),
            *shared.results(),
            grouped_units.compactness_result(),
            p.result("SUGGESTED_REGIONS", tr("Number of regions at the bend of the R² curve")),
            p.result("SURROGATE_P", tr("p-value against the surrogate maps")),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        features, monitor = job.layers.features("INPUT"), job.monitor
        variables = read_variables(
            job, features, monitor.span(0.05, 0.2), grouped_units.WITHOUT_VALUES, partial=True
        )
        options = _options(job)
        units = read_units(features, variables, _graph_options(job), monitor.span(0.2, 0.35))
        land = units.land.gathered(monitor)
        tree = merge(land.graph, options.linkage, monitor=monitor.span(0.35, 0.5))
        hierarchy = Hierarchy(land, tree)
        if job.options.given("MAX_DISTANCE"):
            count = hierarchy.regions_within(job.options.number("MAX_DISTANCE"), options)
            options = replace(options, regions=count)
        with grouped_units.naming_units(units):
            found = hierarchy.regions(options, monitor.span(0.5, 0.7))
        results = shared.conclude(job, found, land, "units")
        monitor.check()
        remark_on_outliers(job, features, variables, units.spread(found.labels))
        monitor.check()
        suggested = hierarchy.curve(options).elbow
        monitor.info(f"The curve of R² suggests {suggested:,} regions.")
        test = _test(job, land, options) if job.options.integer("SURROGATES") else None

        regions = grouped_units.Grouping("region", tr("Region"), units, variables, found.labels)
        columns: dict[str, Any] = {}
        if found.sublabels is not None:
            finer = range(1, int(found.sublabels.max()) + 2)
            columns["subregion"] = by_position(finer, units.spread(found.sublabels))
        columns["cleanup"] = grouped_units.fate_names(units, found.fate)
        result = regions.write_units(job, columns)
        origin = _origin(job, variables, result, len(regions.legend))
        job.outputs.styles["OUTPUT"] = styles.remembering(origin, job.outputs.styles["OUTPUT"])
        regions.write_outlines(job, "OUTPUT_REGIONS")
        if job.outputs.wants("OUTPUT_TREE"):
            job.outputs.table("OUTPUT_TREE", _merge_table(tree, units, options.linkage))
        if job.outputs.wants("OUTPUT_HTML"):
            page = regions_page(found, hierarchy, regions.table, results["R2"], regions.picture())
            add_surrogates(page, test)
            _add_tests(page, regions, variables)
            job.outputs.report(page)
        return {
            **results,
            "MEAN_COMPACTNESS": regions.mean_compactness,
            "SUGGESTED_REGIONS": suggested,
            "SURROGATE_P": test.p if test else None,
            "FIELD": result.names["region"],
        }


def _graph_options(job: Job, written_as: Callable[[str], str] = str) -> GraphOptions:
    """`written_as` gives a field's name in the layer that the options are for."""

    def measure(name: str, kind: type[Weighting | SizeMeasure], field_name: str) -> str:
        choice, field = job.options.choice(name, kind), job.options.text(field_name)
        if choice is kind.FIELD and not field:
            raise LandClassError(
                f"“{job.options.label(name)}” is set to a field. Choose the field."
            )
        # Naming a field is enough to choose it.
        by_area = choice in (Weighting.AREA, SizeMeasure.HECTARES)
        return by_field(written_as(field)) if field and not by_area else choice.value

    return replace(
        shared.read_neighbours(job),
        weight=measure("WEIGHTING", Weighting, "WEIGHT_FIELD"),
        size=measure("MIN_SIZE_BY", SizeMeasure, "SIZE_FIELD"),
        within=written_as(job.options.text("WITHIN_FIELD")),
    )


def _options(job: Job) -> RegionOptions:
    return RegionOptions(
        regions=job.options.integer("REGIONS"),
        linkage=job.options.choice("LINKAGE", Linkage),
        clean=job.options.flag("CLEAN"),
        refine=job.options.flag("REFINE"),
        thresholds=shared.read_thresholds(job, Thresholds()),
        sizes=grouped_units.read_sizes(job),
        compactness=job.options.number("COMPACTNESS"),
        subregions=job.options.integer("SUBREGIONS"),
        seed=job.options.integer("SEED"),
    )


def _origin(job: Job, variables: Variables, result: VectorResult, count: int) -> RegionOrigin:
    return RegionOrigin(
        fields=variables.fields_in(result),
        coded=variables.coded_in(result),
        weights=variables.weights_in(result),
        linkage=job.options.choice("LINKAGE", Linkage),
        regions=count,
        graph_options=_graph_options(job, result.written_as),
        parameters={name: text for name in _REMEMBERED if (text := job.options.text(name))},
    )


def _test(job: Job, land: Land, options: RegionOptions) -> SurrogateTest:
    # Refinement would multiply the time by twenty, so it is left out on both sides, and with it
    # the limits of size, which can call for it.
    plain = replace(options, refine=False, subregions=0, sizes=SizeLimits())
    cancel_only = job.monitor.cancel_only()

    def score(values: Array) -> float:
        other = land.with_values(values)
        hierarchy = Hierarchy(other, merge(other.graph, plain.linkage, monitor=cancel_only))
        return other.graph.r_squared(hierarchy.regions(plain, cancel_only).labels)

    repeats = job.options.integer("SURROGATES")
    return surrogate_test(land.graph, score, repeats, options.seed, job.monitor.span(0.7, 0.8))


def _add_tests(page: Page, regions: grouped_units.Grouping, variables: Variables) -> None:
    valued = (regions.units.weight > 0) & variables.complete
    present, labels = np.unique(regions.units.spread(regions.labels)[valued], return_inverse=True)
    if 2 <= len(present) < len(labels):
        found = evaluate(variables.values[valued], labels)
        add_evaluation(page, found, regions.legend.subset(present), variables.names, _ALPHA)


def _merge_table(tree: Tree, units: Units, linkage: Linkage) -> dict[str, Any]:
    """Each side of a merger is a feature's id or an earlier step."""
    ids = [units.features.rows[row].id() for row in units.rows]
    steps = np.arange(len(tree)) + 1
    columns: dict[str, Any] = {"step": steps}
    for side, nodes in (("a", tree.left), ("b", tree.right)):
        columns[f"feature_{side}"] = by_position(ids, np.where(nodes < tree.leaves, nodes, -1))
        columns[f"step_{side}"] = by_position(steps, nodes - tree.leaves)
    columns["units"] = tree.totals(np.bincount(units.node[units.node >= 0]))[tree.leaves :]
    return {
        **columns,
        "cost": tree.cost,
        "distance": tree.distances(linkage),
        "regions": tree.leaves - steps,
    }
