"""Where the user asked for each output to go."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingDestinationParameter,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProviderRegistry,
)

from ...core.errors import LandClassError
from ...geodata.locations import Location

RASTER_FORMATS = {"tif": "GTiff", "tiff": "GTiff", "gpkg": "GPKG"}


@dataclass(frozen=True)
class Destination:
    definition: QgsProcessingDestinationParameter
    value: Any
    location: Location | None
    """What the output replaces; nothing for a memory layer, or for rows that are appended."""
    is_file: bool

    @property
    def name(self) -> str:
        return self.definition.name()

    @property
    def is_raster(self) -> bool:
        return self.definition.type() == "rasterDestination"


def destinations(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> list[Destination]:
    resolved: list[Destination] = []
    for definition in algorithm.destinationParameterDefinitions():
        name, value = definition.name(), parameters.get(definition.name())
        if definition.type() == "fileDestination":
            uri = algorithm.parameterAsFileOutput(parameters, name, context) if value else ""
        else:
            uri = QgsProcessingParameters.parameterAsOutputLayer(definition, value, context, True)
        if not uri:
            continue
        new = _destination(definition, value, uri)
        for other in resolved:
            if new.location and other.location and new.location.clashes(other.location):
                raise LandClassError(
                    f"{name} and {other.name} both go to {new.location}. Rename one."
                )
        resolved.append(new)
    return resolved


def _destination(
    definition: QgsProcessingDestinationParameter, value: Any, uri: str
) -> Destination:
    details = value if isinstance(value, QgsProcessingOutputLayerDefinition) else None
    if definition.type() == "sink":
        provider, colon, table = uri.replace("postgis:", "postgres:", 1).partition(":")
        servers = set(QgsProviderRegistry.instance().providerList()) - {"ogr", "spatialite"}
        if (colon and provider == "memory") or (details and details.useRemapping()):
            return Destination(definition, value, None, False)
        if colon and provider in servers:
            return Destination(definition, value, Location.on_server(table), False)
    if uri.startswith("/vsi"):
        raise LandClassError(f"{uri} is not on a disk. Choose a plain file, or a temporary output.")
    location = Location.parse(uri)
    if details and not location.layer:
        location = replace(location, layer=details.createOptions.get("layerName") or None)
    if not location.ending:
        ending = "gpkg" if definition.type() == "sink" else definition.defaultFileExtension()
        location = replace(location, path=location.path.with_name(f"{location.path.name}.{ending}"))
    destination = Destination(definition, value, location, True)
    if destination.is_raster and definition.defaultFileExtension() == "vrt":
        if location.ending != ".vrt":
            raise LandClassError(
                f"{location.path.name}: the tiles are joined in a VRT. End the name with .vrt."
            )
    elif destination.is_raster and location.ending[1:] not in RASTER_FORMATS:
        raise LandClassError(
            f"{location.path.name}: other raster formats lose the legend or the record of training "
            "sites. End the name with .tif or .gpkg."
        )
    return destination
