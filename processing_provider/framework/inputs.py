"""What a run needs from its layers, copied on the main thread, where the layers live."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorLayer,
)

from ...core.errors import LandClassError
from ...core.legend import ClassKey
from ...geodata.locations import Location, locations_of
from ...geodata.raster.source import RasterSource
from ...geodata.scenes.listing import is_collection
from ...geodata.scenes.remote import is_address
from ...geodata.sites.scheme import Scheme, scheme_of_layer, scheme_of_raster
from ...geodata.vector.features import FeatureSource
from ...ui.styles import class_colours

_VECTOR_TWINS = {"sweepclusters": "sweepvector"}


class Inputs:
    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
    ) -> None:
        self.rasters: dict[str, list[RasterSource | str]] = {}
        """A text is the path of a folder, an archive or a catalog."""
        self.sources: dict[str, FeatureSource] = {}
        self.text_files: dict[str, Path] = {}
        """Tables that are whole CSV files, which we read ourselves."""
        self.colours: dict[str, dict[ClassKey | None, str]] = {}
        self.schemes: dict[str, Scheme] = {}
        """What each raster's style, and the layer with the class field, says of its classes."""
        self.locations: list[tuple[str, Location]] = []
        self.given = {
            definition.name(): parameters.get(definition.name()) is not None
            for definition in algorithm.parameterDefinitions()
        }
        for definition in algorithm.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            value = parameters.get(name)
            if kind == "layer":
                # A GeoPackage can hold both, so the field says which is meant.
                kind = "source" if self.given["MAP_FIELD"] else "raster"
            if kind == "file" and value:
                path = Path(algorithm.parameterAsFile(parameters, name, context))
                if name.startswith("FOLDER"):
                    self._add_folder(path, name.partition("_")[2] or _image_parameter(algorithm))
                self.locations.append((path.name, Location(path)))
            if value is None or kind not in ("source", "raster", "multilayer"):
                continue
            items = as_list(value)
            if kind == "multilayer":
                paths = [_absolute(item) for item in items if names_collection(item)]
                items = [item for item in items if not names_collection(item)]
                self.rasters[name] = [*paths]
                self.locations += [(_name_of(path), Location(Path(path))) for path in paths]
                if not items:
                    continue
            layers = [layer_of(algorithm, name, item, context, kind == "source") for item in items]
            locations = [
                (layer.name(), location) for layer in layers for location in locations_of(layer)
            ]
            if kind == "source" and name == _parent_of_class_field(algorithm):
                load_kept_style(layers[0], context)
                field = algorithm.parameterAsString(parameters, "CLASS_FIELD", context)
                self.schemes[name] = scheme_of_layer(layers[0], field)
            elif kind == "raster":
                self.schemes[name] = scheme_of_raster(layers[0])
            if kind == "source":
                self._add_features(
                    name, layers[0], value=items[0], path=locations[0][1].path, context=context
                )
            else:
                self.rasters[name] = [*map(RasterSource.of, layers), *self.rasters.get(name, [])]
            self.colours[name] = class_colours(layers[0])
            self.locations += locations

    def main_names(self) -> list[str]:
        """The layers that the results are about."""
        if source := self.sources.get("FEATURES") or self.sources.get("INPUT"):
            return [source.name]
        return [*map(_name_of, self.rasters.get("INPUT") or self.rasters.get("AFTER", []))]

    def names(self) -> dict[str, str]:
        """The layers given for each parameter. A source would not do: it can hold a password."""
        rasters = {key: ", ".join(map(_name_of, given)) for key, given in self.rasters.items()}
        return {**rasters, **{key: source.name for key, source in self.sources.items()}}

    def _add_folder(self, path: Path, image: str) -> None:
        if not path.is_dir():
            raise LandClassError(f"The folder {path} was not found. Check its path.")
        self.rasters.setdefault(image, []).append(str(path.absolute()))
        self.given[image] = True

    def _add_features(
        self,
        name: str,
        layer: QgsVectorLayer,
        value: Any,
        path: Path,
        context: QgsProcessingContext,
    ) -> None:
        part = value if isinstance(value, QgsProcessingFeatureSourceDefinition) else None
        if part and not (
            part.selectedFeaturesOnly or part.filterExpression or part.featureLimit >= 0
        ):
            part = None
        self.sources[name] = FeatureSource.of(layer, part, context.expressionContext())
        whole = not (part or layer.subsetString() or layer.isModified())
        if whole and path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file():
            self.text_files[name] = path


def as_list(value: Any) -> list[Any]:
    """Flat and without blanks. A model nests the sources of a parameter, empty ones included."""
    if isinstance(value, (list, tuple)):
        return [item for part in value for item in as_list(part)]
    return [] if value in (None, "") else [value]


def names_collection(item: Any) -> bool:
    return isinstance(item, str) and is_collection(item)


def _absolute(path: str) -> str:
    return path if is_address(path) else str(Path(path).absolute())


def _name_of(raster: RasterSource | str) -> str:
    """Not the whole of an address, which can hold a key."""
    if isinstance(raster, RasterSource):
        return raster.name
    path = Path(urlsplit(raster).path if is_address(raster) else raster)
    return path.parent.name if path.stem in ("catalog", "collection") else path.stem


def layer_of(
    algorithm: QgsProcessingAlgorithm,
    name: str,
    value: Any,
    context: QgsProcessingContext,
    is_vector: bool = False,
) -> QgsMapLayer:
    definition = algorithm.parameterDefinition(name)
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source
    if is_vector or definition.type() == "source":
        layer = algorithm.parameterAsVectorLayer({name: value}, name, context)
    else:
        # One at a time: QGIS's own reading of a list takes a GeoPackage for its vector layer.
        layer = algorithm.parameterAsRasterLayer({name: value}, name, context)
    if layer is not None and layer.isValid():
        return layer
    given_for = f"given for {name} ({definition.description()})"
    value = value.staticValue() if isinstance(value, QgsProperty) else value
    other = (
        QgsProcessingUtils.mapLayerFromString(value, context) if isinstance(value, str) else value
    )
    if not isinstance(other, QgsMapLayer) or not other.isValid():
        raise LandClassError(
            f"A layer {given_for} could not be loaded; check that its file exists."
        )
    if definition.type() == "layer":
        advice = "is a vector layer. Choose its class field (MAP_FIELD)."
        if is_vector:
            advice = "is a raster, which has no fields. Leave MAP_FIELD empty."
        raise LandClassError(f"“{other.name()}”, {given_for}, {advice}")
    if not isinstance(other, QgsVectorLayer):
        raise LandClassError(
            f"“{other.name()}”, {given_for}, is no vector layer or table. Give one."
        )
    twin = _VECTOR_TWINS.get(algorithm.name(), algorithm.name().replace("raster", "vector"))
    for_polygons = algorithm.provider().algorithm(twin) if twin != algorithm.name() else None
    advice = (
        f"For polygons, use “{for_polygons.displayName()}”." if for_polygons else "Give a raster."
    )
    raise LandClassError(
        f"“{other.name()}”, {given_for}, is a vector layer, not a raster. {advice}"
    )


def _image_parameter(algorithm: QgsProcessingAlgorithm) -> str:
    """The list of rasters that FOLDER adds to. INPUT may be a map, or features."""
    lists = [
        item.name() for item in algorithm.parameterDefinitions() if item.type() == "multilayer"
    ]
    return next(name for name in ("INPUT", "RASTERS", "IMAGE") if name in lists)


def _parent_of_class_field(algorithm: QgsProcessingAlgorithm) -> str | None:
    field = algorithm.parameterDefinition("CLASS_FIELD")
    if field and algorithm.parameterDefinition("SCHEME"):
        return field.parentLayerParameterName()
    return None


def load_kept_style(layer: QgsVectorLayer, context: QgsProcessingContext) -> None:
    """Processing opens a file without its default style, which may hold the scheme."""
    if layer.providerType() == "ogr" and context.temporaryLayerStore().mapLayer(layer.id()):
        layer.loadDefaultStyle()
