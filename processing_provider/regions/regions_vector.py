from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array, by_position
from ...core.geometry.graph import Linkage
from ...core.monitor import Monitor
from ...core.regions.anova import evaluate
from ...core.regions.hierarchy import Hierarchy, RegionPartition
from ...core.regions.islands import BARRIER, ISLAND, PLAIN, count_bodies
from ...core.regions.limits import SizeLimits
from ...core.regions.merging import Tree, merge
from ...core.regions.surrogates import SurrogateTest, surrogate_test
from ...core.zones.tidying import tidy_cut
from ...geodata.vector.units import Units, read_removed, read_units
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.reports.page import Page
from ...ui.reports.regions import add_evaluation, add_surrogates, regions_page
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import REGIONS, Algorithm
from ..framework.job import Job
from ..framework.variables import (
    ScalingOptions,
    read_variables,
    remark_on_outliers,
)
from . import grouped_units, shared, unit_inputs
from .region_settings import (
    RegionSettings,
    SizeMeasure,
    Weighting,
    graph_options,
    region_options,
    region_origin,
)

_ALPHA = 0.05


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
            unit_inputs.units_input(),
            *unit_inputs.main_variables(),
            shared.count(),
            unit_inputs.compactness(),
            unit_inputs.min_size(tr("Minimum region size")),
            unit_inputs.size_field(),
            unit_inputs.within_field(),
            *p.advanced(
                unit_inputs.max_size(tr("Maximum region size")),
                p.choice(
                    "MIN_SIZE_BY",
                    tr("Sizes are measured in"),
                    tr("The count of units, hectares, or the sum of the size field."),
                    SizeMeasure,
                ),
                *unit_inputs.neighbours(),
                *unit_inputs.links(),
                *unit_inputs.totals(),
                p.flag(
                    "REFINE",
                    tr("Refine the borders"),
                    tr("Moves units between regions to make those more uniform and compact."),
                ),
                p.flag(
                    "KEEP_CUT",
                    tr("Only tidy the borders of plain merging"),
                    tr("Replaces clean-up and refinement. Every region of the tree's cut is kept."),
                    False,
                ),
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
                unit_inputs.weight_field(),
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
                *shared.cleanup_inputs("15%"),
                unit_inputs.cleanup_field(
                    tr("Units that it calls island or barrier count for nothing.")
                ),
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
                unit_inputs.reruns(),
                p.seed(),
                p.fields(
                    "DROP_FIELDS",
                    tr("Fields to leave out of the output"),
                    tr("Such as the region of an earlier run, whose name is then free again."),
                ),
            ),
            *unit_inputs.advanced_variables(),
            p.vector_output("OUTPUT", tr("Units by region"), tr("Every feature, with its region.")),
            shared.outlines_output(
                "OUTPUT_REGIONS", tr("Regions"), tr("Dissolved, with their sizes and means.")
            ),
            p.table_output("OUTPUT_TREE", tr("Merge table"), tr("Every merger, in order.")),
            grouped_units.neighbours_output(),
            *shared.results(),
            *grouped_units.shape_results(),
            grouped_units.stability_result(),
            p.result("SUGGESTED_REGIONS", tr("Number of regions at the bend of the R² curve")),
            p.result("SURROGATE_P", tr("p-value against the surrogate maps")),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        given, features, monitor = (
            job.options.read(RegionSettings),
            unit_inputs.read_input(job),
            job.monitor,
        )
        options, totals = region_options(given), given.totals.read(features, monitor)
        variables = read_variables(
            job, features, monitor.span(0.05, 0.2), grouped_units.WITHOUT_VALUES, partial=True
        )
        marked = read_removed(features, given.cleanup_field)
        counted = variables.without_rows(marked != PLAIN) if marked.any() else variables
        units = read_units(features, counted, graph_options(given), monitor.span(0.2, 0.35))
        units = given.method.links.applied(units, job.layers, monitor)
        hierarchy = Hierarchy.of(units.land, options.linkage, monitor.span(0.35, 0.5))
        if given.method.max_distance is not None:
            options = replace(
                options, regions=hierarchy.regions_within(given.method.max_distance, options)
            )
        solve = tidy_cut if given.method.keep_cut else Hierarchy.regions
        with grouped_units.naming_units(units):
            partition = solve(hierarchy, options, monitor.span(0.5, 0.7))
        partition = (
            _with_marked(partition, units, marked[units.rows]) if marked.any() else partition
        )
        job.summary, results = shared.conclude(partition, hierarchy.land, "units", monitor)
        labels, units = partition.labels, units.without_weight(partition.removed)
        monitor.check()
        remark_on_outliers(
            features,
            counted,
            np.where(units.weight > 0, units.spread(labels), -1),
            job.options.read(ScalingOptions),
            job.monitor,
        )
        monitor.check()
        suggested = hierarchy.curve(options).elbow
        monitor.info(f"The curve of R² suggests {suggested:,} regions.")
        test = _surrogate_test(partition, given.surrogates, monitor.span(0.7, 0.75))

        def rerun(seed: int) -> Array:
            return solve(
                hierarchy, replace(options, seed=seed, subregions=0), monitor.cancel_only()
            ).labels

        stability = grouped_units.measure_stability(
            units, labels, rerun, options.seed, given.reruns, monitor.span(0.75, 0.8)
        )
        sums = totals.columns(units.spread(labels), results["REGION_COUNT"])
        regions = grouped_units.Grouping(
            "region", tr("Region"), units, variables, labels, sums, stability
        )
        columns: dict[str, Any] = {}
        if partition.sublabels is not None:
            finer = range(1, int(partition.sublabels.max()) + 2)
            columns["subregion"] = by_position(finer, units.spread(partition.sublabels))
        columns["cleanup"] = grouped_units.fate_names(units, units.spread(partition.fate))
        columns.update(variables.raster_columns())
        source = features.without_fields(given.drop_fields)
        result = regions.write_units(job.outputs, source, columns, monitor.span(0.8, 0.9))
        origin = region_origin(given, variables, result, len(regions.legend), job.inputs.names())
        job.outputs.styles["OUTPUT"] = styles.remembering(origin, job.outputs.styles["OUTPUT"])
        regions.write_outlines(job.outputs, "OUTPUT_REGIONS", monitor.span(0.9, 1))
        grouped_units.write_neighbours(
            job.outputs, units, labels, given.method.links.id_field, monitor
        )
        if job.outputs.wants("OUTPUT_TREE"):
            job.outputs.table("OUTPUT_TREE", _merge_table(hierarchy.tree, units, options.linkage))
        if job.outputs.wants("OUTPUT_HTML"):
            picture = regions.picture()
            monitor.check()
            page = regions_page(partition, hierarchy, regions.table, picture, monitor)
            monitor.check()
            add_surrogates(page, test)
            _add_tests(page, regions, variables)
            job.outputs.report(page)
        return {
            **results,
            "STABILITY": None,
            **regions.results(),
            "SUGGESTED_REGIONS": suggested,
            "SURROGATE_P": test.p if test else None,
            "FIELD": result.names["region"],
        }


def _with_marked(partition: RegionPartition, units: Units, marked: Array) -> RegionPartition:
    """With the nodes that the input called islands and barriers, which had no values all along."""
    fate = np.where(marked != PLAIN, marked, partition.fate)
    islands, barriers = (count_bodies(units.graph, fate == kind) for kind in (ISLAND, BARRIER))
    return replace(partition, fate=fate, islands=islands, barriers=barriers)


def _surrogate_test(
    partition: RegionPartition, repeats: int, monitor: Monitor
) -> SurrogateTest | None:
    if not repeats:
        return None
    # Refinement would multiply the time by twenty, so it is left out on both sides, and with it
    # the limits of size, which can call for it.
    plain = replace(partition.options, refine=False, subregions=0, sizes=SizeLimits())
    land, cancel_only = partition.remaining, monitor.cancel_only()

    def score(values: Array) -> float:
        other = land.with_values(values)
        hierarchy = Hierarchy(other, merge(other.graph, plain.linkage, monitor=cancel_only))
        return other.graph.r_squared(hierarchy.regions(plain, cancel_only).labels)

    return surrogate_test(land.graph, score, repeats, plain.seed, monitor)


def _add_tests(page: Page, regions: grouped_units.Grouping, variables: Variables) -> None:
    valued = (regions.units.weight > 0) & variables.complete
    present, labels = np.unique(regions.units.spread(regions.labels)[valued], return_inverse=True)
    if 2 <= len(present) < len(labels):
        evaluation = evaluate(variables.values[valued], labels)
        add_evaluation(page, evaluation, regions.legend.subset(present), variables.names, _ALPHA)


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
