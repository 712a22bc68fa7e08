"""Parameters, wording and outputs that the region and clean-up algorithms share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsGeometry

from ...core.arrays import Array, ratio
from ...core.choices import Choice
from ...core.errors import LandClassError, counted, listed
from ...core.geometry.land_masses import Land
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...core.regions.hierarchy import RegionOptions, RegionPartition
from ...core.regions.islands import DETACHED, Threshold, Thresholds
from ...core.regions.limits import ELONGATION
from ...core.regions.sizing import upper_bound
from ...geodata.output.vector_writer import VectorResult
from ...ui import styles
from ...ui.reports.cleanup import cleanup_summary
from ...ui.reports.regions import RegionTable
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.outputs import Outputs

_MAX_UNREMARKED_LOSS = 0.2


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


def elongation() -> p.Parameter:
    return p.number(
        "ELONGATION",
        tr("Least elongation of a barrier"),
        tr("Length over width of the rectangle with the same area and perimeter."),
        ELONGATION,
        1,
    )


def island_size(label: str, unit_label: str) -> list[p.Parameter]:
    """The size and its unit. It has no number as its default, which would change with the unit."""
    return [
        p.number("ISLAND_SIZE", label, tr("Anything smaller is absorbed."), None),
        p.choice(
            "SIZE_UNIT",
            unit_label,
            tr(
                "Of the island and barrier sizes, if you give any. percent is of the mean region, "
                "and spares what is small in area but has many units, as a town does. hectares "
                "goes by area alone."
            ),
            RegionSizeUnit,
        ),
    ]


def cleanup_inputs(default_island: str) -> list[p.Parameter]:
    """Those of `ThresholdOptions`, for an algorithm that makes regions."""
    label = tr("Island size (empty for {})").format(default_island)
    return [
        *island_size(label, tr("Unit of the island and barrier sizes")),
        barriers(),
        *barrier_shape(),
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


def refuse_unused(condition: str, **is_set: object) -> None:
    """Stop if any of these parameters, by their names, is set though it could have no effect."""
    if names := [name for name, value in is_set.items() if value]:
        raise LandClassError(
            f"{listed(names)} would have no effect {condition}. Change that, or leave out "
            f"{listed(names)}."
        )


@dataclass(frozen=True)
class ThresholdOptions:
    island_size: float | None
    barrier_size: float | None
    size_unit: RegionSizeUnit
    barriers: bool
    elongation: float

    def thresholds(
        self, defaults: Thresholds, clean: bool = True, hectare: float = 1.0
    ) -> Thresholds:
        """`hectare` is a hectare in the unit of the graph's areas."""
        absolute = self.size_unit is RegionSizeUnit.HECTARES
        if not (clean and self.barriers):
            refuse_unused(
                "while barriers are not removed",
                BARRIER_SIZE=self.barrier_size,
                ELONGATION=self.elongation != ELONGATION,
            )

        def threshold(size: float | None, default: Threshold) -> Threshold:
            if size is None:
                return default
            return Threshold(size * (hectare if absolute else 0.01), absolute)

        barrier = threshold(self.barrier_size, defaults.barrier) if self.barriers else Threshold(0)
        return Thresholds(threshold(self.island_size, defaults.island), barrier, self.elongation)


def name_losses(legend: Legend, before: Array, after: Array, remedy: str, monitor: Monitor) -> None:
    """`before` and `after` are each class's area."""
    lost = 1 - ratio(after, before)
    worst = [place for place in np.argsort(-lost) if lost[place] > _MAX_UNREMARKED_LOSS]
    if worst:
        named = listed(f"“{legend.names[place]}” ({lost[place]:.0%})" for place in worst)
        monitor.warn(f"These classes lost over a fifth of their area: {named}. {remedy}")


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


def remark_on_pieces(land: Land, fate: Array, units: str, group: str, monitor: Monitor) -> None:
    if np.any(fate == DETACHED):
        monitor.warn(
            f"The {units} form {land.pieces:,} separate pieces. Those that could not have "
            f"{group}s of their own joined the nearest {group}."
        )
    elif land.pieces > land.districts:
        monitor.info(
            f"The {units} form {land.pieces:,} separate pieces. Each has {group}s of its own."
        )


def _why_not_the_count(land: Land, options: RegionOptions, count: int, units: str) -> str:
    if count > options.regions:
        if count == land.districts:
            return "each area whose border may not be crossed needs one"
        return "no way was found to keep fewer within the maximum size"
    if count == len(land.graph):
        return f"there are no more {units}"
    most = upper_bound(land, options.sizes)
    if count == most and units != "pixels":
        return "the minimum size allows no more"
    return "no way was found to fit in more within the limits of size"


def conclude(
    partition: RegionPartition, land: Land, units: str, monitor: Monitor
) -> tuple[str, dict[str, Any]]:
    """The run's summary, and its results."""
    count, asked = int(partition.labels.max()) + 1, partition.options.regions
    if count != asked:
        reason = _why_not_the_count(land, partition.options, count, units)
        monitor.warn(f"There are {count:,} regions and not {asked:,}: {reason}.")
    remark_on_pieces(land, partition.fate, units, "region", monitor)
    r_squared, removals = (
        partition.r_squared,
        cleanup_summary(partition.islands, partition.barriers),
    )
    return f"{count:,} regions, R² {r_squared:.4f}. {removals}", {
        "R2": r_squared,
        "REGION_COUNT": count,
        "ISLANDS_REMOVED": partition.islands,
        "BARRIERS_REMOVED": partition.barriers,
    }


def outlines_output(name: str, label: str, help_text: str) -> p.Parameter:
    """Optional, but made by default in the dialog."""
    parameter = p.vector_output(name, label, help_text)
    parameter.setCreateByDefault(True)
    return parameter


def write_outlines(
    outputs: Outputs,
    name: str,
    shapes: list[QgsGeometry],
    crs: QgsCoordinateReferenceSystem,
    table: RegionTable,
    monitor: Monitor,
) -> None:
    """A multipolygon for each region."""
    result = VectorResult(table.columns(), shapes, Qgis.WkbType.MultiPolygon, crs)
    outputs.vector(name, result, monitor.cancel_only())
    legend, field = table.legend, table.noun
    outputs.titles[name] = f"Outlines of {counted(len(table), field)}"
    outputs.styles[name] = styles.bordered(field, legend) if legend else styles.varied(field)
