"""The totals and shapes of any plan's regions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array, spread
from ...core.cluster.missing import known_means
from ...core.cluster.profiles import profile_groups
from ...core.errors import counted, listed
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...core.zones.measures import count_pieces, deviations, known_sums
from ...geodata.vector.features import Features
from ...geodata.vector.field_values import read_numbers
from ...geodata.vector.units import read_units
from ...geodata.vector.variables import Variables
from ...ui.reports.regions import RegionTable
from ...ui.text import number
from ..framework.job import Job
from . import grouped_units, shared
from .unit_inputs import LinkOptions, NeighbourOptions, TotalOptions


@dataclass(frozen=True)
class EvaluationOptions:
    region_field: str
    size_field: str
    alpha: float
    cleanup_field: str
    totals: TotalOptions
    neighbours: NeighbourOptions
    links: LinkOptions


def plan_table(
    features: Features,
    region: Array,
    legend: Legend,
    variables: Variables | None,
    options: EvaluationOptions,
    monitor: Monitor,
) -> RegionTable:
    """All that needs no shapes."""
    count, size, used = len(legend), np.ones(len(features)), region >= 0
    if not used.all():
        monitor.warn(f"These are in no region, and count in no total: ids {features.ids(~used)}.")
    if options.size_field:
        size = read_numbers(features, options.size_field, options.totals.nodata, monitor)
        if np.any(unknown := used & np.isnan(size)):
            monitor.warn(
                f"“{options.size_field}” is NULL for some features, which are left out of its "
                f"totals: ids {features.ids(unknown)}."
            )
    total = known_sums(region, size, count)
    measures = {
        "units": np.bincount(region[used]),
        "total": total,
        "deviation": deviations(np.nan_to_num(total), np.zeros(count, np.intp)),
        **options.totals.read(features, monitor).columns(region, count),
    }
    values = variables.values if variables else np.empty((len(features), 0))
    weight = np.maximum(np.nan_to_num(size), 0)
    return RegionTable(
        "region",
        measures,
        variables=variables.labels if variables else [],
        means=known_means(region[used], values[used], count, weight[used]),
        legend=legend,
        profile=lambda: profile_groups(region, values, count, weight),
    )


def measure_shapes(
    job: Job, features: Features, region: Array, table: RegionTable, options: EvaluationOptions
) -> tuple[RegionTable, dict[str, Any]]:
    """The table with each region's shape, and the results about those. Writes the layers."""
    monitor, count = job.monitor, len(table)
    graph_options = options.neighbours.graph_options()
    units = read_units(features, None, graph_options, monitor.span(0.5, 0.7), region >= 0)
    units = options.links.applied(units, job.layers, monitor)
    # A region has no shape if none of its units has one.
    present, labels = np.unique(region[units.rows], return_inverse=True)
    pieces, compactness = count_pieces(units.graph, labels), units.touching.compactness(labels)
    shapes = {
        "pieces": spread(pieces, present, count, 0),
        "area_ha": spread(np.bincount(labels, units.graph.area), present, count, 0),
        "compactness": spread(compactness, present, count, np.nan),
    }
    table = replace(table, measures={**table.measures, **shapes})
    if job.outputs.wants("OUTPUT_REGIONS"):
        outlines = dict(zip(present.tolist(), units.dissolved(labels, monitor.span(0.7, 0.9))))
        ordered = [outlines.get(place, QgsGeometry()) for place in range(count)]
        shared.write_outlines(
            job.outputs, "OUTPUT_REGIONS", ordered, features.qgis_crs, table, monitor
        )
    grouped_units.write_neighbours(job.outputs, units, labels, options.links.id_field, monitor)
    return table, {
        "MEAN_COMPACTNESS": compactness.mean(),
        "CUT_EDGES": units.touching.cut_edges(labels),
        "BROKEN_REGIONS": np.count_nonzero(pieces > 1),
    }


def plan_summary(table: RegionTable, results: dict[str, Any]) -> str:
    summary = (
        f"{counted(len(table), 'region')}, with sizes from {number(results['SMALLEST'])} to "
        f"{number(results['LARGEST'])}. None is more than "
        f"{100 * results['MAX_DEVIATION']:.3g}% from the mean."
    )
    if results["BROKEN_REGIONS"] is None or table.legend is None:
        return summary
    if broken := listed(np.compress(table.measures["pieces"] > 1, table.legend.names)):
        return f"{summary} These are in several pieces: {broken}."
    return f"{summary} Each is in one piece."
