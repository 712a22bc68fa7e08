"""The project's other layers: those that would give the map's class away, and those to offer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsProject,
    QgsVectorLayer,
)

from ....core.accuracy.domains import OUTSIDE
from ....core.errors import MAX_CLASSES
from ....core.legend import Legend, class_key, classes_of, is_no_class
from ....core.prepare.quality import kinds_named
from ....geodata.accuracy.sample_design import STRATUM_CLASS, STRATUM_ZONE
from ....geodata.panel_state.page_settings import layers_of, read_settings
from ....geodata.vector.features import Features
from ... import styles
from ...styles import is_polygons, styled_field
from ..layer_kinds import is_image, is_map, kind_of
from ..map_tools import reprojected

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


def sampled_zones(sample: Features) -> dict[str, str]:
    """The parameters for the zones that a sample was drawn in, if it was: those of the polygons
    that give its points the zones' names that they carry. Empty if no such layer is open."""
    if not sample.has(STRATUM_CLASS):
        return {}
    points = dict(zip(sample.column(STRATUM_ZONE), (row.geometry() for row in sample.rows)))
    points.pop(OUTSIDE, None)
    # Parcels may carry their district's name too, but cover less of it.
    for layer in sorted(filter(is_polygons, _layers()), key=lambda layer: layer.featureCount()):
        fields = ["", *layer.fields().names()]
        for zone, point in points.items():
            naming = _fields_that_say(layer, reprojected(point, sample.qgis_crs, layer.crs()), zone)
            fields = [field for field in fields if field in naming]
        if fields:
            return {"ZONES": layer.id(), "ZONE_FIELD": fields[-1]}
    return {}


def _fields_that_say(layer: QgsVectorLayer, point: QgsGeometry, name: str) -> set[str]:
    """Those that have this value near the point. An empty name stands for the feature's id."""
    naming = set()
    for feature in layer.getFeatures(QgsFeatureRequest(point.boundingBox())):
        values = {"": feature.id(), **feature.attributeMap()}
        naming |= {field for field, value in values.items() if str(value) == name}
    return naming


def likely_images() -> list[str]:
    """Those that sites were drawn on here, or else the topmost that are not named as masks."""
    trained = (read_settings(layer, {"images": [], "field": ""}) for layer in _layers())
    chosen: list[str] = next((saved["images"] for saved in trained if saved["field"]), [])
    images = [layer for layer in _layers() if is_image(layer) and not kinds_named(layer.name())]
    return [layer.id() for layer in layers_of(chosen) or images[:_MAX_IMAGES]]


def likely_masks(images: list[str]) -> list[str]:
    pages = (read_settings(layer, {"images": [], "masks": []}) for layer in _layers())
    return next((page["masks"] for page in pages if page["masks"] and page["images"] == images), [])
