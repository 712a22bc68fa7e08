from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...core.deliver.small_changes import without_small_changes
from ...core.errors import MAX_CLUSTERS, LandClassError, check_limit
from ...core.legend import Legend
from ...geodata import site_store
from ...geodata.deliver.change_map import ChangeMap
from ...geodata.deliver.dates import Dates
from ...geodata.output.raster_writer import relabel
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.source import RasterSource
from ...geodata.sites.training_record import TrainingRecord
from ...ui.change_colours import BUFFER_COLOUR, change_legend
from ...ui.reports.change import change_report, change_summary
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..accuracy.maps import named_raster
from ..cleanup import patch_options
from ..framework import parameters as p
from ..framework.algorithm import DELIVER, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from .change_classes import compared_classes

_BUFFER_PIXELS = 2


class ChangeRaster(Algorithm):
    ID = "changeraster"
    TITLE = tr("Map change between two dates")
    GROUP = DELIVER
    TAGS = tr(
        "change detection,from-to,transition matrix,deforestation,forest loss,gain,"
        "cross-tabulation,post-classification"
    )
    HELP = tr(
        "Compares two class maps, and gives a map of what became what, with the hectares.\n"
        "The maps can come from any tool and lie on any grids. Classes are matched by name, or by "
        "your codes. Mapped change adds up the errors of both maps: for an area with a confidence "
        "interval, draw sample points on the result and assess it."
    )

    def declare(self) -> list[Any]:
        table = p.table_output("OUTPUT_TABLE", tr("Transitions"), tr("From, to and hectares."))
        table.setCreateByDefault(True)
        return [
            p.raster("INPUT", tr("Earlier map"), tr("A raster of classes.")),
            p.raster("AFTER", tr("Later map"), tr("With the same classes, on any grid.")),
            p.text(
                "CLASSES",
                tr("Only the loss and gain of"),
                tr("Names or codes with commas between them, such as forest. Empty is all change."),
            ),
            p.number(
                "MIN_PATCH",
                tr("Smallest patch of change"),
                tr("Smaller patches keep their earlier class."),
                None,
            ),
            p.choice(
                "SIZE_UNIT", tr("Unit"), tr("Of the smallest patch."), patch_options.PatchSizeUnit
            ),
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
                    tr("Classes that count as no data"),
                    tr("Names or codes. Empty is those that are named cloud or shadow."),
                ),
                p.table(
                    "MERGE",
                    tr("Classes to merge"),
                    tr(
                        "A table with the columns class and merged. A further column, side, can "
                        "limit a row to before or to after."
                    ),
                ),
            ),
            scheme_input(),
            p.raster_output("OUTPUT", tr("Change"), tr("A class for each transition.")),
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

    def perform(self, job: Job) -> dict[str, Any]:
        if job.options.given("BUFFER") and not job.outputs.wants("OUTPUT_STRATA"):
            raise LandClassError(
                "The buffer goes into the strata for sampling (OUTPUT_STRATA). "
                "Give them a destination, or leave the buffer's width empty."
            )
        monitor, maps = job.monitor, [named_raster(job, name) for name in ("INPUT", "AFTER")]
        _refuse_numbered(maps)
        records = [one.encoding.record.get("training") for one in maps]
        taught = [TrainingRecord.from_json(*one) for one in zip(records, (m.name for m in maps))]
        dates = Dates(maps[0], maps[1], monitor.span(0, 0.25))
        transitions, states = compared_classes(job, dates)
        grid, read, windows = dates.grid, dates.reader(states, transitions.unseen), dates.windows
        size = patch_options.size_in_pixels(
            job, job.options.number("MIN_PATCH"), grid.mean_hectares
        )
        if size > 1:
            diagonal = patch_options.joins_diagonals(job)
            read, windows = without_small_changes(
                read, transitions, grid.shape, size, diagonal, monitor.span(0.25, 0.45)
            )

        made = ChangeMap(transitions, grid)
        blocks = made.blocks(read, windows, monitor.span(0.45 if size > 1 else 0.25, 0.8))
        job.outputs.rasters({"OUTPUT": made.encoding}, grid, blocks)
        change = made.change
        if not change.compared:
            raise LandClassError(
                f"No pixel has a class on both “{maps[0].name}” and “{maps[1].name}”. "
                "Check their nodata values, or choose dates with less cloud."
            )
        remedy = "Choose some classes for their loss and gain, or merge classes."
        check_limit(len(change.listed[0]), MAX_CLUSTERS, "transitions", remedy)
        # Neither date's cross-validated accuracy is that of the change.
        training = site_store.combined(records)
        record = {"kind": "classes", "training": training and {**training, "cross_validated": None}}
        encoding = replace(made.encoding, legend=change_legend(change), record=record)
        relabel(job.outputs.path("OUTPUT"), encoding, change.unclassified > 0)
        if job.outputs.wants("OUTPUT_STRATA"):
            _write_strata(job, made, encoding)

        job.outputs.table("OUTPUT_TABLE", change.transition_table())
        job.outputs.table("OUTPUT_CLASSES", change.class_table())
        job.summary = change_summary(change)
        if job.outputs.wants("OUTPUT_HTML"):
            report = change_report(
                change,
                names=(maps[0].name, maps[1].name),
                accuracies=[one.cross_validated if one else None for one in taught],
                smallest_hectares=size * grid.mean_hectares if size > 1 else None,
                picture=raster_picture(job.outputs.path("OUTPUT"), encoding),
            )
            job.outputs.report(report)
        return {
            "CHANGED_HA": change.changes.sum(),
            "COMPARED_HA": change.compared,
            "NODATA_HA": sum(change.unseen),
        }


def _refuse_numbered(maps: list[ClassRaster]) -> None:
    """Cluster 3 of one run is not cluster 3 of another, unless one model made both."""
    centres = [one.encoding.record.get("centres") for one in maps]
    for one in maps:
        kind = one.encoding.record.get("kind")
        if kind in ("clusters", "regions") and not (centres[0] and centres[0] == centres[1]):
            raise LandClassError(
                f"“{one.name}” holds {kind}, whose numbers mean nothing on the other date. "
                "Label them with classes first."
            )


def _write_strata(job: Job, made: ChangeMap, encoding: Encoding) -> None:
    path, grid, classes = job.outputs.path("OUTPUT"), made.grid, change_legend(made.change)
    legend = Legend(
        codes=(*classes.codes, made.buffer_code),
        names=(*classes.names, "near change"),
        made_up=True,
        colours=(*classes.colours, BUFFER_COLOUR),
    )
    written = ClassRaster(job.layers.open(RasterSource(path.name, str(path), grid.crs)))
    width = job.options.integer("BUFFER") or _BUFFER_PIXELS
    strata = replace(encoding, legend=legend, record={**encoding.record, "kind": "strata"})
    blocks = made.strata(written, width, job.monitor.span(0.8, 0.95))
    job.outputs.rasters({"OUTPUT_STRATA": strata}, grid, blocks)
