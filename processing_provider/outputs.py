"""A run's destinations: checked before the work, staged during it, and delivered after it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsProviderRegistry,
)
from qgis.PyQt import sip

from ..core.arrays import Array
from ..core.errors import LandClassError
from ..core.monitor import Monitor
from ..core.runs import Window
from ..geodata.class_raster import Encoding, write_rasters
from ..geodata.errors import writing
from ..geodata.grid import Grid
from ..geodata.staging import Place, Staged
from ..geodata.vector_writer import VectorResult
from ..ui.styles import Style


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()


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
        self._styles: dict[str, Style | None] = {}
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
            provider = uri.split(":")[0].replace("postgis", "postgres")
            is_provider = ":" in uri and provider in QgsProviderRegistry.instance().providerList()
            if kind == "sink" and (appends or (is_provider and provider != "ogr")):
                self._sinks[name] = None
                continue
            place = _with_extension(Place.parse(uri), kind, definition.defaultFileExtension())
            for other, staged in self._staged.items():
                if place.clashes(staged.place):
                    raise LandClassError(f"{name} and {other} both go to {uri}. Rename one.")
            self._staged[name] = Staged(place)
            cleanup.callback(self._staged[name].discard)

    def protect(self, name: str, place: Place) -> None:
        """Refuse to run if an output would replace this input."""
        for staged in self._staged.values():
            if staged.place.clashes(place):
                raise LandClassError(
                    f"The output {staged.uri} would overwrite the input “{name}”. "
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
        write_rasters([(self.path(name), e) for name, e in encodings.items()], grid, blocks)
        self._styles.update({name: (styles or {}).get(name) for name in encodings})

    def vector(
        self, name: str, result: VectorResult, monitor: Monitor, style: Style | None = None
    ) -> None:
        if name in self._sinks:
            self._sinks[name] = result
        elif name in self._staged:
            staged = self._staged[name]
            with writing(staged.uri):
                result.write(staged.path, staged.place.layer_name, monitor)
        self._styles[name] = style

    def text(self, name: str, content: str) -> None:
        with writing(self._staged[name].uri):
            self.path(name).write_text(content, encoding="utf-8")

    def deliver(self, monitor: Monitor) -> dict[str, str]:
        """Move everything into place, and have it loaded and styled where the caller asked."""
        results = {}
        for name, result in self._sinks.items():
            if result is not None:
                results[name] = self._fill_sink(name, result, monitor)
        monitor.check()
        for name, staged in self._staged.items():
            if staged.path.exists():
                staged.commit()
                results[name] = staged.uri
                if name in self._styles:
                    self._load_later(name, staged.uri)
        for name, uri in results.items():
            style = self._styles.get(name)
            if style and self._context.willLoadLayerOnCompletion(uri):
                styler = _Styler(style)
                self._context.layerToLoadOnCompletionDetails(uri).setPostProcessor(styler)
                # Without this Python collects it, and it is never called. The context deletes it.
                sip.transferto(styler, styler)
        return results

    def memory_styles(self, results: dict[str, Any]) -> dict[str, Style]:
        styled = {name: self._styles.get(name) for name in self._sinks}
        return {results[name]: style for name, style in styled.items() if style}

    def _fill_sink(self, name: str, result: VectorResult, monitor: Monitor) -> str:
        with writing(name):
            sink, uri = self._algorithm.parameterAsSink(
                self._parameters, name, self._context, result.fields, result.wkb_type, result.crs
            )
            result.fill(sink, monitor)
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


def _with_extension(place: Place, kind: str, default: str) -> Place:
    if not place.path.suffix:
        default = "gpkg" if kind == "sink" else default
        return Place(place.path.with_name(f"{place.path.name}.{default}"), place.layer)
    if kind == "rasterDestination" and place.path.suffix.lower() not in (".tif", ".tiff"):
        raise LandClassError(
            f"{place.path.name}: other raster formats lose the legend or the record of training "
            "sites, so LandClass writes GeoTIFF. End the name with .tif."
        )
    return place
