"""What a run needs from its layers, copied on the main thread before the work starts."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsVariantUtils,
)

from ..core.errors import LandClassError
from ..core.legend import ClassKey
from ..geodata.databases import places_of
from ..geodata.features import FeatureSource
from ..geodata.places import Place
from ..geodata.raster_source import RasterSource
from ..ui.styles import class_colours


class Inputs:
    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
    ) -> None:
        self.rasters: dict[str, list[RasterSource]] = {}
        self.sources: dict[str, FeatureSource] = {}
        self.text_files: dict[str, Path] = {}
        """Tables that are whole CSV files, which we read ourselves."""
        self.colours: dict[str, dict[ClassKey | None, str]] = {}
        self.places: list[tuple[str, Place]] = []
        for definition in algorithm.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            value: Any = parameters.get(name)
            if value in (None, "", []) or QgsVariantUtils.isNull(value):
                continue
            if kind == "file":
                path = Path(algorithm.parameterAsFile(parameters, name, context))
                self.places.append((path.name, Place(path)))
                continue
            if kind == "source":
                restricted = isinstance(value, QgsProcessingFeatureSourceDefinition)
                whole = {name: value.source if restricted else value}
                layers = [algorithm.parameterAsVectorLayer(whole, name, context)]
            elif kind == "raster":
                layers = [algorithm.parameterAsRasterLayer(parameters, name, context)]
            elif kind == "multilayer":
                layers = algorithm.parameterAsLayerList(parameters, name, context)
                layers = [layer for layer in layers if isinstance(layer, QgsRasterLayer)]
            else:
                continue
            layers = [layer for layer in layers if layer is not None and layer.isValid()]
            if len(layers) < (len(value) if isinstance(value, list) else 1):
                raise LandClassError(
                    f"A layer given for {name} ({definition.description()}) could not be loaded; "
                    "check that its file exists."
                )
            if kind != "source":
                self.rasters[name] = [RasterSource.of(layer) for layer in layers]
            elif restricted:
                self.sources[name] = FeatureSource.of(
                    algorithm.parameterAsSource(parameters, name, context)
                )
            else:
                self.sources[name] = FeatureSource.of_layer(layers[0])
            if kind == "source" and not (restricted and _leaves_rows_out(value)):
                self._note_text_file(name, layers[0])
            self.colours[name] = class_colours(layers[0])
            self.places += [(layer.name(), place) for layer in layers for place in places_of(layer)]

    def _note_text_file(self, name: str, layer: QgsMapLayer) -> None:
        if not layer.subsetString() and not layer.isModified():
            path = places_of(layer)[0].path
            if path.suffix.lower() in (".csv", ".tsv", ".txt"):
                self.text_files[name] = path


def _leaves_rows_out(source: QgsProcessingFeatureSourceDefinition) -> bool:
    return bool(source.selectedFeaturesOnly or source.filterExpression or source.featureLimit >= 0)
