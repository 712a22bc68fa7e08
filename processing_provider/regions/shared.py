"""Parameters, wording and outputs that the region and clean-up algorithms share."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsGeometry

from ...core.arrays import Array, ratio
from ...core.choices import Choice
from ...core.errors import listed
from ...core.geometry.graph import Contiguity
from ...core.geometry.land_masses import Land
from ...core.legend import Legend
from ...core.regions.hierarchy import RegionOptions, RegionPartition
from ...core.regions.islands import DETACHED, Threshold, Thresholds
from ...core.regions.limits import ELONGATION
from ...core.regions.sizing import upper_bound
from ...core.scaling import ScalingMethod
from ...geodata.output.vector_writer import VectorResult
from ...geodata.vector.units import GraphOptions
from ...ui import styles
from ...ui.reports.cleanup import cleanup_summary
from ...ui.reports.regions import RegionTable
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job

_GREAT_LOSS = 0.2


class RegionSizeUnit(Choice):
    PERCENT = "percent"
    HECTARES = "hectares"


def count(most: int = 2**31 - 1) -> p.Parameter:
    return p.integer(
        "REGIONS",
        tr("Number of regions"),
        tr("The number that is left after clean-up."),
        10,
        1,
        most,
    )


def clean() -> p.Parameter:
    return p.flag(
        "CLEAN",
        tr("Remove islands and barriers"),
        tr("Lakes, rivers and roads then join their surroundings, and use up no region."),
    )


def barriers(default: bool = True) -> p.Parameter:
    return p.flag(
        "BARRIERS",
        tr("Remove barriers"),
        tr("A thin strip between two similar patches, such as a river or a road, joins them."),
        default,
    )


def neighbours() -> list[p.Parameter]:
    return [
        p.choice(
            "CONTIGUITY",
            tr("Neighbours"),
            tr("rook needs a shared border; queen also accepts a shared corner."),
            Contiguity,
        ),
        p.number(
            "TOLERANCE",
            tr("Widest gap between neighbours (metres)"),
            tr("Empty bridges slivers only: 0.5% of the smaller polygon's side."),
            None,
        ),
    ]


def read_neighbours(job: Job) -> GraphOptions:
    return GraphOptions(
        scaling=job.options.choice("SCALING", ScalingMethod),
        contiguity=job.options.choice("CONTIGUITY", Contiguity),
        tolerance=job.options.optional_number("TOLERANCE"),
    )


def elongation() -> p.Parameter:
    return p.number(
        "ELONGATION",
        tr("Least elongation of a barrier"),
        tr("Length over width of the rectangle with the same area and perimeter."),
        ELONGATION,
        1,
    )


def island_size(default: str) -> list[p.Parameter]:
    """The size and its unit. It has no number as its default, which would change with the unit."""
    return [
        p.number(
            "ISLAND_SIZE",
            tr("Island size (empty for {})").format(default),
            tr("Anything smaller is absorbed."),
            None,
        ),
        p.choice(
            "SIZE_UNIT",
            tr("Unit of the island and barrier sizes that you give"),
            tr(
                "percent is of the mean region, and spares what is small in area but has many "
                "units, as a town does. hectares goes by area alone."
            ),
            RegionSizeUnit,
        ),
    ]


def barrier_shape() -> list[p.Parameter]:
    return [
        p.number(
            "BARRIER_SIZE",
            tr("Barrier size (empty for 40%)"),
            tr("Only something smaller can be a barrier. It has the island size's unit."),
            None,
        ),
        elongation(),
    ]


def read_thresholds(job: Job, defaults: Thresholds, hectare: float = 1.0) -> Thresholds:
    """`hectare` is a hectare in the unit of the graph's areas."""
    absolute = job.options.choice("SIZE_UNIT", RegionSizeUnit) is RegionSizeUnit.HECTARES

    def threshold(name: str, default: Threshold) -> Threshold:
        if not job.options.given(name):
            return default
        return Threshold(job.options.number(name) * (hectare if absolute else 0.01), absolute)

    barrier = threshold("BARRIER_SIZE", defaults.barrier)
    return Thresholds(
        threshold("ISLAND_SIZE", defaults.island),
        barrier if job.options.flag("BARRIERS") else Threshold(0),
        job.options.number("ELONGATION"),
    )


def name_losses(job: Job, legend: Legend, before: Array, after: Array, remedy: str) -> None:
    """`before` and `after` are each class's area."""
    lost = 1 - ratio(after, before)
    worst = [place for place in np.argsort(-lost) if lost[place] > _GREAT_LOSS]
    if worst:
        named = listed(f"“{legend.names[place]}” ({lost[place]:.0%})" for place in worst)
        job.monitor.warn(f"These classes lost over a fifth of their area: {named}. {remedy}")


def cleanup_results() -> list[Any]:
    return [
        p.result("ISLANDS_REMOVED", tr("Islands removed")),
        p.result("BARRIERS_REMOVED", tr("Barriers removed")),
    ]


def results() -> list[Any]:
    return [
        p.report(),
        p.result("R2", tr("R²: the share of the variation that lies between regions")),
        p.result("REGION_COUNT", tr("Number of regions")),
        *cleanup_results(),
    ]


def remark_on_pieces(job: Job, land: Land, fate: Array, units: str, group: str) -> None:
    if np.any(fate == DETACHED):
        job.monitor.warn(
            f"The {units} form {land.pieces:,} separate pieces. Those that could not have "
            f"{group}s of their own joined the nearest {group}."
        )
    elif land.pieces > land.districts:
        job.monitor.info(
            f"The {units} form {land.pieces:,} separate pieces. Each has {group}s of its own."
        )


def _why_not_the_count(land: Land, options: RegionOptions, made: int, units: str) -> str:
    if made > options.regions:
        if made == land.districts:
            return "each area whose border may not be crossed needs one"
        return "no way was found to keep fewer within the maximum size"
    if made == len(land.graph):
        return f"there are no more {units}"
    most = upper_bound(land, options.sizes)
    if made == most and units != "pixels":
        return "the minimum size allows no more"
    return "no way was found to fit in more within the limits of size"


def conclude(job: Job, found: RegionPartition, land: Land, units: str) -> dict[str, Any]:
    made, asked = int(found.labels.max()) + 1, found.options.regions
    if made != asked:
        reason = _why_not_the_count(land, found.options, made, units)
        job.monitor.warn(f"There are {made:,} regions and not {asked:,}: {reason}.")
    remark_on_pieces(job, land, found.fate, units, "region")
    r_squared = land.graph.r_squared(found.labels)
    job.summary = f"{made:,} regions, R² {r_squared:.4f}. " + cleanup_summary(
        found.islands, found.barriers
    )
    return {
        "R2": r_squared,
        "REGION_COUNT": made,
        "ISLANDS_REMOVED": found.islands,
        "BARRIERS_REMOVED": found.barriers,
    }


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def write_outlines(
    job: Job,
    name: str,
    shapes: list[QgsGeometry],
    crs: QgsCoordinateReferenceSystem,
    table: RegionTable,
) -> None:
    """A multipolygon for each region."""
    result = VectorResult(table.columns(), shapes, Qgis.WkbType.MultiPolygon, crs)
    job.outputs.vector(name, result, job.monitor.cancel_only())
    legend, field = table.legend, table.noun
    job.outputs.titles[name] = f"Outlines of {counted(len(table), field)}"
    job.outputs.styles[name] = styles.bordered(field, legend) if legend else styles.varied(field)
