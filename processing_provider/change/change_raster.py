from __future__ import annotations

from typing import Any

from ...core.errors import LandClassError
from ...geodata import site_store
from ...geodata.change.map_pair import MapPair
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.sites.training_record import TrainingRecord
from ...ui.reports.change import change_report, errors_add_up
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..accuracy.maps import named_raster
from ..framework import parameters as p
from ..framework.algorithm import DELIVER, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from .change_classes import compared_classes
from .change_outputs import (
    ChangeOptions,
    DatePair,
    change_inputs,
    change_outputs,
    change_results,
    write_change,
)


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
        merge = p.table(
            "MERGE",
            tr("Classes to merge"),
            tr(
                "A table with the columns class and merged. A further column, side, can "
                "limit a row to before or to after."
            ),
        )
        return [
            p.raster("INPUT", tr("Earlier map"), tr("A raster of classes.")),
            p.raster("AFTER", tr("Later map"), tr("With the same classes, on any grid.")),
            *change_inputs(),
            *p.advanced(merge),
            scheme_input(),
            p.raster_output("OUTPUT", tr("Change"), tr("A class for each transition.")),
            *change_outputs(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(ChangeOptions), job.monitor
        options.refuse_idle(job.outputs)
        maps = [named_raster(job.layers, name) for name in ("INPUT", "AFTER")]
        _refuse_numbered(maps)
        names = maps[0].name, maps[1].name
        stored = [raster.encoding.record.get("training") for raster in maps]
        records = list(map(TrainingRecord.from_json, stored, names))
        pair = MapPair(maps[0], maps[1], monitor.span(0, 0.25))
        transitions, states = compared_classes(
            job.layers, pair, options.nodata_classes, options.classes, monitor
        )
        dates = DatePair(
            transitions,
            pair.grid,
            read=pair.reader(states, transitions.unseen),
            windows=pair.windows,
            names=names,
            training=site_store.combined(stored),
        )
        change, encoding = write_change(job, dates, options, monitor.span(0.25, 0.95))
        if job.outputs.wants("OUTPUT_HTML"):
            report = change_report(
                change,
                names,
                method=errors_add_up(
                    [record.cross_validated if record else None for record in records]
                ),
                smallest_hectares=encoding.mapping_unit.pixels * pair.grid.mean_hectares,
                picture=raster_picture(job.outputs.path("OUTPUT"), encoding),
            )
            job.outputs.report(report)
        return change_results(change)


def _refuse_numbered(maps: list[ClassRaster]) -> None:
    """Cluster 3 of one run is not cluster 3 of another, unless one model made both."""
    centres = [raster.encoding.record.get("centres") for raster in maps]
    for raster in maps:
        kind = raster.encoding.record.get("kind")
        if kind in ("clusters", "regions") and not (centres[0] and centres[0] == centres[1]):
            raise LandClassError(
                f"“{raster.name}” holds {kind}, whose numbers mean nothing on the other date. "
                "Label them with classes first."
            )
