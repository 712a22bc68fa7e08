"""A run's destinations: checked before the work, staged during it, and delivered after it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsProviderRegistry,
)

from ..core.arrays import Array
from ..core.errors import LandClassError
from ..core.monitor import SILENT, Monitor
from ..core.runs import Window
from ..geodata.class_raster import Encoding, write_rasters
from ..geodata.errors import writing
from ..geodata.grid import Grid
from ..geodata.places import Place
from ..geodata.staging import Staged, commit
from ..geodata.vector_writer import VectorResult
from ..ui.styles import Style
from . import canvas

RASTER_FORMATS = ["tif", "tiff", "gpkg"]


class Outputs:
    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        cleanup: ExitStack,
    ) -> None:
        self._algorithm, self._parameters, self._context = algorithm, parameters, context
        self._staged: dict[str, Staged] = {}
        self._sinks: dict[str, VectorResult | None] = {}
        """Memory layers and databases, which are filled only once everything else has worked."""
        self._places: dict[str, Place] = {}
        """What each output replaces."""
        self._styles: dict[str, Style | None] = {}
        self.on_main_thread: list[Callable[[QgsProcessingContext], None]] = []
        """What is left to do to layers once the run is over."""
        for definition in algorithm.destinationParameterDefinitions():
            name, kind = definition.name(), definition.type()
            value = parameters.get(name)
            if kind == "fileDestination":
                uri = algorithm.parameterAsFileOutput(parameters, name, context) if value else ""
            else:
                uri = QgsProcessingParameters.parameterAsOutputLayer(
                    definition, value, context, True
                )
            if not uri:
                continue
            appends = isinstance(value, QgsProcessingOutputLayerDefinition) and value.useRemapping()
            provider, _, table = uri.replace("postgis:", "postgres:", 1).partition(":")
            servers = set(QgsProviderRegistry.instance().providerList()) - {"ogr", "spatialite"}
            if kind == "sink" and (appends or (provider in servers and ":" in uri)):
                self._sinks[name] = None
                if provider != "memory" and not appends:
                    self._claim(name, Place.on_server(table))
                continue
            place = _file_place(uri, kind, definition.defaultFileExtension())
            self._claim(name, place)
            self._staged[name] = Staged(place, kind == "rasterDestination")
            cleanup.callback(self._staged[name].discard)

    def _claim(self, name: str, place: Place) -> None:
        for other, taken in self._places.items():
            if place.clashes(taken):
                raise LandClassError(f"{name} and {other} both go to {place}. Rename one.")
        self._places[name] = place

    def protect(self, name: str, place: Place) -> None:
        """Refuse to run if an output would replace this input."""
        for taken in self._places.values():
            if taken.clashes(place):
                raise LandClassError(
                    f"The output {taken} would overwrite the input “{name}”. "
                    "Choose another name for it."
                )

    def wants(self, *names: str) -> bool:
        return any(name in self._staged or name in self._sinks for name in names)

    def path(self, name: str) -> Path:
        """Where a file is until the run ends."""
        return self._staged[name].path

    def rasters(
        self,
        encodings: dict[str, Encoding],
        grid: Grid,
        blocks: Iterable[tuple[Window, Sequence[Array]]],
        styles: dict[str, Style] | None = None,
    ) -> None:
        """A raster with a legend styles itself through its attribute table."""
        if not grid.is_north_up and any(self._places[name].is_database for name in encodings):
            raise LandClassError(
                "A GeoPackage cannot hold a rotated or south-up raster. End the name with .tif."
            )
        write_rasters([(self.path(name), e) for name, e in encodings.items()], grid, blocks)
        self._styles.update({name: (styles or {}).get(name) for name in encodings})

    def vector(
        self, name: str, result: VectorResult, monitor: Monitor, style: Style | None = None
    ) -> None:
        if name in self._sinks:
            self._sinks[name] = result
        elif name in self._staged:
            staged = self._staged[name]
            with writing(staged.place):
                result.write(staged.path, staged.place.layer_name, monitor)
        self._styles[name] = style

    def text(self, name: str, content: str) -> None:
        with writing(self._staged[name].place):
            self.path(name).write_text(content, encoding="utf-8")

    def deliver(self, monitor: Monitor) -> dict[str, str]:
        """Move everything into place, and have it loaded and styled where the caller asked."""
        results = {}
        for name, result in self._sinks.items():
            if result is not None:
                results[name] = self._fill_sink(name, result, monitor)
                if style := self._styles[name]:
                    self.on_main_thread.append(
                        partial(canvas.style_in_memory, results[name], style)
                    )
        written = {name: staged for name, staged in self._staged.items() if staged.path.exists()}
        commit(written.values(), monitor)
        for name, staged in written.items():
            results[name] = uri = staged.uri()
            if name in self._styles:
                self._load_later(name, uri)
                self.on_main_thread.append(canvas.refresher(staged, self._styles[name]))
                if staged.is_raster and staged.place.is_database:
                    canvas.store_style(staged.path, uri, self._styles[name])
        for name, uri in results.items():
            if style := self._styles.get(name):
                canvas.style_on_loading(uri, style, self._context)
        return results

    def _fill_sink(self, name: str, result: VectorResult, monitor: Monitor) -> str:
        monitor.check()
        with writing(name):
            sink, uri = self._algorithm.parameterAsSink(
                self._parameters, name, self._context, result.fields, result.wkb_type, result.crs
            )
            # A table on a server has replaced the old one by now, so it is better finished.
            in_memory = self._context.temporaryLayerStore().mapLayer(uri)
            result.fill(sink, monitor if in_memory else SILENT)
            if not sink.flushBuffer():
                raise OSError(sink.lastError())
        return uri

    def _load_later(self, name: str, uri: str) -> None:
        value = self._parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            definition = self._algorithm.parameterDefinition(name)
            hints = QgsProcessingUtils.LayerHint
            details = QgsProcessingContext.LayerDetails(
                value.destinationName or definition.description(),
                value.destinationProject,
                name,
                hints.Vector if definition.type() == "sink" else hints.Raster,
            )
            self._context.addLayerToLoadOnCompletion(uri, details)


def _file_place(uri: str, kind: str, default: str) -> Place:
    if uri.startswith("/vsi"):
        raise LandClassError(f"{uri} is not on a disk. Choose a plain file, or a temporary output.")
    place = Place.parse(uri)
    if not place.ending:
        default = "gpkg" if kind == "sink" else default
        return Place(place.path.with_name(f"{place.path.name}.{default}"), place.layer)
    if kind == "rasterDestination" and place.ending[1:] not in RASTER_FORMATS:
        raise LandClassError(
            f"{place.path.name}: other raster formats lose the legend or the record of training "
            "sites. End the name with .tif or .gpkg."
        )
    return place
