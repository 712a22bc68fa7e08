from __future__ import annotations

import hashlib
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterCrs,
    QgsProcessingUtils,
)

from ...core.errors import LandClassError
from ...core.models.model import Model
from ...geodata.crs import Crs
from ...geodata.imagery.description import ImageOptions
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.prediction import CONFIDENCE
from ...geodata.raster.source import RasterSource
from ...geodata.scenes.listing import is_collection
from ...geodata.tiles.files import FileOpener, absolute, source_of
from ...geodata.tiles.mapping import TileMapper
from ...geodata.tiles.runs import Runner, TileRun, map_here
from ...geodata.tiles.store import Store
from ...ui.text import tr
from ..classify import class_map, saved_model
from ..classify.ancillary import ancillary_parameters
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import folder_input, image_options
from ..framework.inputs import layer_of
from ..framework.job import Job
from ..framework.options import checked_values
from . import cluster, scenes
from .delivery import deliver
from .vrts import VrtDestination


@dataclass(frozen=True)
class TileOptions:
    model: str
    check_ranges: bool
    exclude_buffer: int
    scheduler: str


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
        confidence = VrtDestination("OUTPUT_CONFIDENCE", tr("Confidence"), None, True, False)
        return [
            p.optional(
                p.rasters("INPUT", tr("Tiles"), tr("Rasters with one extent are one tile's bands."))
            ),
            folder_input(tr("Folder of tiles")),
            saved_model.model_input(),
            *p.advanced(*ancillary_parameters()),
            *image_options(),
            *p.advanced(
                saved_model.check_input(),
                p.helped(
                    QgsProcessingParameterCrs("CRS", tr("CRS of the map"), None, True),
                    tr("Empty is that of most tiles. Tiles in any other are reprojected."),
                ),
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
            QgsProcessingOutputMultipleLayers("MAPS", tr("The map, as a list of layers")),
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
            crs = Crs.of(self.parameterAsCrs(parameters, "CRS", context))
            self._crs = crs if crs.wkt else None
            parameters = _with_absolute_paths(parameters)
            values = checked_values(self, parameters, context)
            self._given = {
                role: self._sources(role, values[role], context) for role in scenes.ROLES
            }
        except LandClassError as error:
            self._prepared = str(error)
        return True

    def _sources(
        self, role: str, value: Any, context: QgsProcessingContext
    ) -> list[RasterSource | str]:
        return [
            item
            if isinstance(item, str) and is_collection(item)
            else source_of(item)
            if isinstance(item, str)
            and not QgsProcessingUtils.mapLayerFromString(item, context, False)
            else RasterSource.of(layer_of(self, role, item, context))
            for item in (value if isinstance(value, list) else [value] if value else [])
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options = job.options.read(TileOptions)
        model, reader = saved_model.read_model(job), FileOpener()
        folder = job.inputs.rasters.get("INPUT", [])
        job.inputs.rasters.update(self._given, INPUT=[*self._given["INPUT"], *folder])
        with ExitStack() as cleanup:
            cleanup.callback(reader.close)
            runner: Runner = map_here
            if options.scheduler:
                runner = cleanup.enter_context(cluster.connected(options.scheduler, job.monitor))
            reading = job.options.read(ImageOptions)
            sources, failures = scenes.tiles_of(
                job.layers, job.outputs, reading, model, job.monitor.span(0, 0.03)
            )
            model, run = sources.model, TileRun(runner, options.check_ranges, failures)
            settings = _settings(job, options)
            # Again, without them, if some tiles turn out to be in other units than the model.
            while not run.is_complete:
                sheets, unfit = scenes.prepared_sheets(
                    sources,
                    model,
                    reader,
                    job.layers.workspace,
                    options.check_ranges,
                    job.monitor.span(0.03, 0.08),
                )
                if not sheets:
                    raise _all_failed(run.failures + unfit)
                encodings = _encodings(job, model, sheets[0].scenes[0].image.names)
                store = Store({name: job.outputs.target(name) for name in encodings})
                mapper = TileMapper(sheets, model, encodings, store, reader)
                tasks = mapper.tasks(settings, options.exclude_buffer, job.monitor.span(0.08, 0.1))
                cleanup.callback(store.remove_if_empty)
                store.create()
                run.map(mapper, tasks, sources.catalogue, job.monitor.span(0.1, 0.95))
        run.failures += unfit
        if not run.records:
            raise _all_failed(run.failures)
        return deliver(job, mapper, run, self._crs, Path(options.model).name)


def _without_rasters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Processing would load every file as a layer, keep it open, and stop at a damaged one."""
    return {name: value for name, value in parameters.items() if name not in scenes.ROLES}


def _with_absolute_paths(parameters: dict[str, Any]) -> dict[str, Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(item) for item in value]
        return absolute(value) if isinstance(value, str) else value

    return {**parameters, **{role: changed(parameters.get(role)) for role in scenes.ROLES}}


def _all_failed(failures: scenes.Failures) -> LandClassError:
    name, why = failures[-1]
    return LandClassError(f"No tile could be mapped. For “{name}”: {why}")


def _encodings(job: Job, model: Model, names: list[str]) -> dict[str, Encoding]:
    encodings = {"OUTPUT": class_map.map_encoding(model, names)}
    if job.outputs.wants("OUTPUT_CONFIDENCE"):
        if not model.gives_confidence:
            raise LandClassError("A k-means model gives no confidence. Leave that output out.")
        encodings["OUTPUT_CONFIDENCE"] = CONFIDENCE
    return encodings


def _settings(job: Job, options: TileOptions) -> str:
    """A digest of what all tiles depend on, besides the rasters."""
    version = import_module(__name__.partition(".")[0]).__version__
    digest = hashlib.sha256(repr([version, job.options.read(ImageOptions)]).encode())
    digest.update(Path(options.model).read_bytes())
    if job.layers.given("MASK"):
        mask = job.layers.features("MASK")
        for part in (mask.crs.wkt.encode(), mask.outlines.x.tobytes(), mask.outlines.y.tobytes()):
            digest.update(part)
    return digest.hexdigest()
