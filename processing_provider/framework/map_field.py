"""The class field of a map that may be a raster or polygons. QGIS cannot offer a list for it."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingAlgorithm, QgsProcessingContext

from ...core.errors import LandClassError, listed
from ...ui.styles import is_polygons, styled_field
from .inputs import load_kept_style

_MAX_LISTED_FIELDS = 30


def with_map_field(
    algorithm: QgsProcessingAlgorithm, values: dict[str, Any], context: QgsProcessingContext
) -> dict[str, Any]:
    """Where polygons are given with no MAP_FIELD, it is the field that they are coloured by."""
    definition = algorithm.parameterDefinition("MAP_FIELD")
    if not definition or definition.type() != "string" or values.get("MAP_FIELD"):
        return values
    if algorithm.parameterAsRasterLayer(values, "INPUT", context) is not None:
        return values
    layer = algorithm.parameterAsVectorLayer(values, "INPUT", context)
    if not is_polygons(layer):
        return values
    load_kept_style(layer, context)
    if field := styled_field(layer):
        return {**values, "MAP_FIELD": field}
    raise LandClassError(
        f"“{layer.name()}” is a vector layer that is not coloured by class. Type its class field "
        f"(MAP_FIELD). It has {listed(layer.fields().names(), _MAX_LISTED_FIELDS) or 'no fields'}."
    )
