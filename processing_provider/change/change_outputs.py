"""From two dates' classes to the map of change and its tables, wherever the classes came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.change.small_changes import DateReader, without_small_changes
from ...core.change.transitions import Change, Transitions
from ...core.cleanup.mapping_unit import MappingUnit
from ...core.errors import MAX_CLUSTERS, LandClassError, check_limit
from ...core.geometry.graph import Contiguity
from ...core.geometry.runs import Window
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...core.stored import Stored
from ...geodata.change.change_map import ChangeMap
from ...geodata.output.raster_writer import relabel
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.grid import Grid
from ...ui.change_colours import BUFFER_COLOUR, change_legend
from ...ui.reports.change import change_summary
from ...ui.text import tr
from ..cleanup import patch_options
from ..cleanup.patch_options import PatchSizeUnit
from ..deliver.shown import written_map
from ..framework import parameters as p
from ..framework.job import Job
from ..framework.outputs import Outputs
from .change_classes import CHOSEN_LABEL, NODATA_LABEL

_BUFFER_PIXELS = 2


@dataclass(frozen=True)
class ChangeOptions:
    classes: str
    min_patch: float | None
    size_unit: PatchSizeUnit
    contiguity: Contiguity
    buffer: int | None
    nodata_classes: str | None

    def mapping_unit(self, grid: Grid) -> MappingUnit:
        pixels = patch_options.size_in_pixels(
            self.min_patch or 0, self.size_unit, grid.mean_hectares
        )
        return MappingUnit(pixels if pixels > 1 else 0, self.contiguity is Contiguity.QUEEN)

    def refuse_idle(self, outputs: Outputs) -> None:
        if self.buffer and not outputs.wants("OUTPUT_STRATA"):
            raise LandClassError(
                "The buffer goes into the strata for sampling (OUTPUT_STRATA). "
                "Give them a destination, or leave the buffer's width empty."
            )
        if self.contiguity is Contiguity.QUEEN and self.min_patch is None:
            raise LandClassError(
                "CONTIGUITY says which pixels form a patch of change. Give the smallest patch "
                "(MIN_PATCH) too, or leave it at rook."
            )


def change_inputs() -> list[p.Parameter]:
    return [
        p.text(
            "CLASSES",
            CHOSEN_LABEL,
            tr("Names or codes with commas between them, such as forest. Empty is all change."),
        ),
        p.number(
            "MIN_PATCH",
            tr("Smallest patch of change"),
            tr("Smaller patches keep their earlier class."),
            None,
        ),
        p.choice("SIZE_UNIT", tr("Unit"), tr("Of the smallest patch."), PatchSizeUnit),
        *p.advanced(
            patch_options.contiguity(),
            p.integer(
                "BUFFER",
                tr("Width of the buffer stratum (pixels)"),
                tr("For the strata for sampling. Empty is 2."),
                None,
                1,
                50,
            ),
            p.text(
                "NODATA_CLASSES",
                NODATA_LABEL,
                tr("Names or codes, or none. Empty is those that are named cloud or shadow."),
            ),
        ),
    ]


def change_outputs() -> list[Any]:
    """All but OUTPUT."""
    table = p.table_output("OUTPUT_TABLE", tr("Transitions"), tr("From, to and hectares."))
    table.setCreateByDefault(True)
    return [
        table,
        p.table_output(
            "OUTPUT_CLASSES", tr("Gain and loss"), tr("With the net change, for each class.")
        ),
        p.raster_output(
            "OUTPUT_STRATA",
            tr("Strata for sampling"),
            tr(
                "The map of change with a buffer round it, where missed change gathers. Draw "
                "the sample points on this, and assess the map of change on them."
            ),
        ),
        p.report(),
        p.result("CHANGED_HA", tr("Hectares that changed class")),
        p.result("COMPARED_HA", tr("Hectares with a class on both dates")),
        p.result("NODATA_HA", tr("Hectares with no data on either date")),
    ]


@dataclass(frozen=True)
class DatePair:
    """Two dates' states on one grid."""

    transitions: Transitions
    grid: Grid
    read: DateReader
    windows: Sequence[Window]
    names: tuple[str, str]
    training: Stored | None
    """The record of the sites that trained either date."""


def write_change(
    job: Job, dates: DatePair, options: ChangeOptions, monitor: Monitor
) -> tuple[Change, Encoding]:
    """OUTPUT, OUTPUT_STRATA and the tables."""
    transitions, grid, outputs = dates.transitions, dates.grid, job.outputs
    read, windows, unit = dates.read, dates.windows, options.mapping_unit(grid)
    if unit.pixels:
        read, windows = without_small_changes(
            read, transitions, grid.shape, unit, monitor.span(0, 0.3)
        )
    change_map = ChangeMap(transitions, grid)
    blocks = change_map.blocks(read, windows, monitor.span(0.3 if unit.pixels else 0, 0.8))
    outputs.rasters({"OUTPUT": change_map.encoding}, grid, blocks)
    change = change_map.change
    if not change.compared:
        raise LandClassError(
            f"No pixel has a class on both “{dates.names[0]}” and “{dates.names[1]}”. "
            "Check their nodata values, or choose dates with less cloud."
        )
    remedy = "Choose some classes for their loss and gain, or merge classes."
    check_limit(len(change.listed[0]), MAX_CLUSTERS, "transitions", remedy)
    # Neither date's cross-validated accuracy is that of the change.
    training = dates.training and {**dates.training, "cross_validated": None}
    legend, record = change_legend(change), {"kind": "classes", "training": training}
    encoding = replace(change_map.encoding, legend=legend, record=record, mapping_unit=unit)
    relabel(outputs.path("OUTPUT"), encoding, change.unclassified > 0)
    if outputs.wants("OUTPUT_STRATA"):
        legend = Legend(
            codes=(*legend.codes, change_map.buffer_code),
            names=(*legend.names, "near change"),
            made_up=True,
            colours=(*legend.colours, BUFFER_COLOUR),
        )
        strata = replace(encoding, legend=legend, record={**record, "kind": "strata"})
        width = options.buffer or _BUFFER_PIXELS
        blocks = change_map.strata(written_map(job, grid), width, monitor.span(0.8, 1))
        outputs.rasters({"OUTPUT_STRATA": strata}, grid, blocks)
    outputs.table("OUTPUT_TABLE", change.transition_table())
    outputs.table("OUTPUT_CLASSES", change.class_table())
    job.summary = change_summary(change)
    return change, encoding


def change_results(change: Change) -> dict[str, Any]:
    return {
        "CHANGED_HA": change.changes.sum(),
        "COMPARED_HA": change.compared,
        "NODATA_HA": sum(change.unseen),
    }
