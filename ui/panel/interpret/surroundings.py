"""The project's other layers: those that would give the map's class away, and those to offer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import QgsCategorizedSymbolRenderer, QgsMapLayer, QgsProject, QgsRasterLayer

from ....core.legend import Legend, class_key, classes_of, is_no_class
from ....geodata.panel_state.page_settings import layers_of, read_settings
from ... import styles
from ..layer_kinds import is_image, is_map, kind_of

_IMAGES = 3


def _layers() -> list[QgsMapLayer]:
    """From the top of the Layers panel down."""
    return QgsProject.instance().layerTreeRoot().layerOrder()


def is_drawn_by_class(layer: QgsMapLayer) -> bool:
    style = layer.renderer() if hasattr(layer, "renderer") else None
    return isinstance(style, QgsCategorizedSymbolRenderer) or is_map(layer)


def classes_in(strata: Sequence[Any]) -> Legend:
    return classes_of([name for name in strata if not is_no_class(name)])[0]


def _matches(layer: QgsRasterLayer, strata: Sequence[Any]) -> int:
    """How many of the strata its style names."""
    entries = layer.renderer().classes() if styles.class_colours(layer) else []
    keys = {class_key(part) for entry in entries for part in (entry.value, entry.label)}
    return len(keys & set(map(class_key, strata)))


def likely_maps(strata: Sequence[Any]) -> list[QgsMapLayer]:
    maps = [one for one in _layers() if is_map(one) and kind_of(one) in ("", "classes")]
    return sorted(
        (one for one in maps if _matches(one, strata)), key=lambda one: -_matches(one, strata)
    )


def strata_rasters(strata: Sequence[Any]) -> list[QgsMapLayer]:
    """Those that were made for sampling, and have all these strata."""
    found = [one for one in _layers() if is_map(one) and kind_of(one) == "strata"]
    return [one for one in found if _matches(one, strata) >= len(classes_in(strata))]


def likely_images() -> list[str]:
    """Those that sites were drawn on here, or else the topmost."""
    trained = (read_settings(one, {"images": [], "field": ""}) for one in _layers())
    chosen: list[str] = next((saved["images"] for saved in trained if saved["field"]), [])
    return [one.id() for one in layers_of(chosen) or [*filter(is_image, _layers())][:_IMAGES]]


def likely_masks(images: list[str]) -> list[str]:
    saved = (read_settings(one, {"images": [], "masks": []}) for one in _layers())
    return next((one["masks"] for one in saved if one["masks"] and one["images"] == images), [])
