from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterFile,
    QgsProcessingUtils,
)

from ...core.errors import Cancelled, LandClassError
from ...core.models.model import Model
from ...core.monitor import MAX_THREADS, Monitor
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.prediction import CONFIDENCE
from ...geodata.raster.source import RasterSource
from ...geodata.tiles.files import FileOpener, source_of
from ...geodata.tiles.mapping import Task, TileMapper
from ...geodata.tiles.store import Record, Store
from ...ui.text import tr
from ..classify import class_map, saved_model
from ..classify.ancillary import ancillary_parameters
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import image_options, with_products_opened
from ..framework.inputs import layer_of
from ..framework.job import Job
from ..framework.options import checked_values
from . import cluster, scenes
from .delivery import deliver
from .vrts import VrtDestination


class MapTiles(Algorithm):
    ID = "maptiles"
    TITLE = tr("Map tiles with a saved model")
    GROUP = CLASSIFY
    TAGS = tr("predict,model,tiles,batch,mosaic,vrt,country,dask,cluster")
    HELP = tr(
        "Maps a list or a folder of tiles with a saved model, and joins the results in a VRT.\n"
        "Neighbours lend each other their edges, so there are no seams. A damaged tile is named "
        "and the rest go on. A rerun maps only what is missing or out of date."
    )

    def declare(self) -> list[Any]:
        folder = QgsProcessingParameterFile(
            "FOLDER", tr("Folder of tiles"), Qgis.ProcessingFileParameterBehavior.Folder
        )
        confidence = VrtDestination("OUTPUT_CONFIDENCE", tr("Confidence"), None, True, False)
        return [
            p.optional(
                p.rasters("INPUT", tr("Tiles"), tr("Rasters with one extent are one tile's bands."))
            ),
            p.optional(p.helped(folder, tr("The images in it and in its subfolders are taken."))),
            saved_model.model_input(),
            *p.advanced(*ancillary_parameters()),
            *image_options(),
            *p.advanced(
                saved_model.check_input(),
                p.text(
                    "SCHEDULER",
                    tr("Dask scheduler"),
                    tr("Such as tcp://host:8786. Its workers need LandClass and the same folders."),
                ),
            ),
            p.helped(
                VrtDestination("OUTPUT", tr("Map")),
                tr("The mapped tiles go into a folder beside it. Give the same name to resume."),
            ),
            p.helped(confidence, tr("How likely each pixel's class is to be right.")),
            p.report(),
            QgsProcessingOutputMultipleLayers("MAPS", tr("The map's VRT for each CRS")),
            p.result("TILES_MAPPED", tr("Tiles mapped in this run")),
            p.result("TILES_KEPT", tr("Tiles that were up to date")),
            p.result("TILES_EMPTY", tr("Tiles with nothing to map")),
            p.result("TILES_FAILED", tr("Tiles that could not be mapped")),
        ]

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        return super().checkParameterValues(_without_rasters(parameters), context)

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        super().prepareAlgorithm(_without_rasters(parameters), context, feedback)
        try:
            values = checked_values(self, with_products_opened(self, parameters), context)
            self._given = {
                role: self._sources(role, values[role], context) for role in scenes.ROLES
            }
        except LandClassError as error:
            self._prepared = str(error)
        return True

    def _sources(self, role: str, value: Any, context: QgsProcessingContext) -> list[RasterSource]:
        return [
            source_of(item)
            if isinstance(item, str)
            and not QgsProcessingUtils.mapLayerFromString(item, context, False)
            else RasterSource.of(layer_of(self, role, item, context))
            for item in (value if isinstance(value, list) else [value] if value else [])
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        model, reader = saved_model.read_model(job), FileOpener()
        job.inputs.rasters.update(self._given)
        with ExitStack() as cleanup:
            cleanup.callback(reader.close)
            runner: cluster.Runner = _map_here
            if address := job.options.text("SCHEDULER"):
                runner = cleanup.enter_context(cluster.connected(address, job.monitor))
            catalogue, failures = scenes.catalogue_of(
                job, self._given, model, job.monitor.span(0, 0.03)
            )
            sheets, unfit = scenes.prepared_sheets(
                job, catalogue, model, reader, job.monitor.span(0.03, 0.08)
            )
            failures += unfit
            if not sheets:
                raise _all_failed(failures)
            encodings = _encodings(job, model, sheets[0].scenes[0].image.names)
            store = Store({name: job.outputs.target(name) for name in encodings})
            mapper = TileMapper(sheets, model, encodings, store, reader)
            buffer = job.options.integer("EXCLUDE_BUFFER")
            tasks = mapper.tasks(_settings(job), buffer, job.monitor.span(0.08, 0.1))
            cleanup.callback(store.remove_if_empty)
            store.create()
            found, fresh = _map_missing(mapper, tasks, runner, job.monitor.span(0.1, 0.98))
        failures += [
            (mapper.tile(one).name, why) for one, why in found.items() if isinstance(why, str)
        ]
        records = {task: record for task, record in found.items() if isinstance(record, Record)}
        if not records:
            raise _all_failed(failures)
        return deliver(job, mapper, records, fresh, failures)


def _without_rasters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Processing would load every file as a layer, keep it open, and stop at a damaged one."""
    return {name: value for name, value in parameters.items() if name not in scenes.ROLES}


def _all_failed(failures: scenes.Failures) -> LandClassError:
    name, why = failures[-1]
    return LandClassError(f"No tile could be mapped. For “{name}”: {why}")


def _encodings(job: Job, model: Model, names: list[str]) -> dict[str, Encoding]:
    wanted = job.outputs.wants("OUTPUT_CONFIDENCE")
    encodings = {"OUTPUT": class_map.map_encoding(model, names)}
    if wanted and model.gives_confidence:
        encodings["OUTPUT_CONFIDENCE"] = CONFIDENCE
    elif wanted:
        job.monitor.warn("A k-means model gives no confidence.")
    return encodings


def _settings(job: Job) -> str:
    """A digest of what all tiles depend on, besides the rasters."""
    version = import_module(__name__.partition(".")[0]).__version__
    names = [one.name() for one in image_options() if one.type() not in ("source", "multilayer")]
    found = hashlib.sha256(repr([version, *map(job.options.text, names)]).encode())
    found.update(Path(job.options.text("MODEL")).read_bytes())
    if job.options.given("MASK"):
        mask = job.layers.features("MASK")
        for part in (mask.crs.wkt.encode(), mask.outlines.x.tobytes(), mask.outlines.y.tobytes()):
            found.update(part)
    return found.hexdigest()


def _map_missing(
    mapper: TileMapper, tasks: Sequence[Task], runner: cluster.Runner, monitor: Monitor
) -> tuple[dict[Task, Record | str], set[Task]]:
    """Each tile's record or what is wrong with it, and those that were mapped just now."""
    store, fresh = mapper.store, set()
    found: dict[Task, Any] = {task: store.record(task.key) for task in tasks}

    def run(work: cluster.Work, monitor: Monitor) -> None:
        mapper.reader.damaged.clear()
        try:
            for task, result in runner(mapper, work, monitor) if work else ():
                found[task] = result
                fresh.add(task)
        except Cancelled:
            kept = "Cancelled. The tiles that were finished are kept for a rerun."
            raise LandClassError(kept) from None

    work = [(task, store.missing(task.key, found[task])) for task in tasks]
    run([(task, outputs) for task, outputs in work if outputs], monitor)
    # A neighbour that could not be read for a moment, as on a network, must leave no seam.
    failed = {mapper.tile(task).name for task in tasks if isinstance(found[task], str)}
    again = [one for one in tasks if set(getattr(found[one], "lacked", ())) - failed]
    run([(task, list(store.folders)) for task in again], monitor.without_progress())
    return found, fresh


def _map_here(
    mapper: TileMapper, work: cluster.Work, monitor: Monitor
) -> Iterator[tuple[Task, Record | str]]:
    """Many tiles get a thread each, and a few share all the threads."""
    if len(work) >= 4 * min(monitor.threads, MAX_THREADS):
        found = monitor.map(lambda item: mapper.map(*item, monitor.cancel_only()), work)
    else:
        spans = [monitor.span(at / len(work), (at + 1) / len(work)) for at in range(len(work))]
        found = (mapper.map(*item, span) for item, span in zip(work, spans))
    for result, (task, _) in zip(found, work):
        yield task, result
