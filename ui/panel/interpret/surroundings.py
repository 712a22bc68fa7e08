"""The project's other layers: those that would give the map's class away, and those to offer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import QgsCategorizedSymbolRenderer, QgsMapLayer, QgsProject

from ....core.errors import MAX_CLASSES
from ....core.legend import Legend, class_key, classes_of, is_no_class
from ....geodata.panel_state.page_settings import layers_of, read_settings
from ... import styles
from ..layer_kinds import is_image, is_map, kind_of
from .map_choice import styled_field

_MAX_IMAGES = 3


def _layers() -> list[QgsMapLayer]:
    """From the top of the Layers panel down."""
    return QgsProject.instance().layerTreeRoot().layerOrder()


def is_drawn_by_class(layer: QgsMapLayer) -> bool:
    style = layer.renderer() if hasattr(layer, "renderer") else None
    return isinstance(style, QgsCategorizedSymbolRenderer) or is_map(layer)


def classes_in(strata: Sequence[Any]) -> Legend:
    return classes_of([name for name in strata if not is_no_class(name)])[0]


def _matches(layer: QgsMapLayer, strata: Sequence[Any]) -> int:
    """How many of the strata its style or, for polygons, its class field names."""
    if field := styled_field(layer):
        values = layer.uniqueValues(layer.fields().lookupField(field), MAX_CLASSES)
    else:
        entries = layer.renderer().classes() if styles.class_colours(layer) else []
        values = [part for entry in entries for part in (entry.value, entry.label)]
    return len(set(map(class_key, values)) & set(map(class_key, strata)))


def likely_maps(strata: Sequence[Any]) -> list[QgsMapLayer]:
    """Rasters come first, since polygons with the same classes may be the training sites."""
    rasters = [layer for layer in _layers() if is_map(layer) and kind_of(layer) in ("", "classes")]
    polygons = sorted(filter(styled_field, _layers()), key=lambda layer: -layer.featureCount())
    maps = [layer for layer in (*rasters, *polygons) if _matches(layer, strata)]
    return sorted(maps, key=lambda layer: (layer not in rasters, -_matches(layer, strata)))


def strata_rasters(strata: Sequence[Any]) -> list[QgsMapLayer]:
    """Those that were made for sampling, and have all these strata."""
    rasters = [layer for layer in _layers() if is_map(layer) and kind_of(layer) == "strata"]
    return [layer for layer in rasters if _matches(layer, strata) >= len(classes_in(strata))]


def likely_images() -> list[str]:
    """Those that sites were drawn on here, or else the topmost."""
    trained = (read_settings(layer, {"images": [], "field": ""}) for layer in _layers())
    chosen: list[str] = next((saved["images"] for saved in trained if saved["field"]), [])
    topmost = [*filter(is_image, _layers())][:_MAX_IMAGES]
    return [layer.id() for layer in layers_of(chosen) or topmost]


def likely_masks(images: list[str]) -> list[str]:
    pages = (read_settings(layer, {"images": [], "masks": []}) for layer in _layers())
    return next((page["masks"] for page in pages if page["masks"] and page["images"] == images), [])
