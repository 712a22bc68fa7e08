"""A layer of clusters, raster or vector, as the labelling page needs it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsPointXY,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ....core.legend import ClassKey, class_key
from ....geodata.panel_state.made_from import ClusterOrigin, read_origin
from ... import styles
from ..layer_kinds import is_map, kind_of, may_be_map


def cluster_field(layer: QgsVectorLayer) -> str:
    """For a polygon map of classes, the field that it is styled by."""
    style = layer.renderer()
    styled = (
        style.classAttribute().strip('"') if isinstance(style, QgsCategorizedSymbolRenderer) else ""
    )
    return _own_field(layer) or (styled if styled in layer.fields().names() else "")


def _own_field(layer: QgsVectorLayer) -> str:
    origin, names = read_origin(layer), layer.fields().names()
    field = "" if origin or "class" in names else "cluster"
    if isinstance(origin, ClusterOrigin):
        field = origin.cluster_field
    return field if field in names else ""


def holds_clusters(layer: QgsMapLayer) -> bool:
    """Our own clusters, or another tool's raster once it is styled by unique values."""
    if isinstance(layer, QgsVectorLayer):
        return layer.geometryType() == Qgis.GeometryType.Polygon and bool(_own_field(layer))
    return is_map(layer) and kind_of(layer) in ("", "clusters")


def holds_classes(layer: QgsMapLayer) -> bool:
    """A polygon map, whose classes the labelling page can rename and merge."""
    if not isinstance(layer, QgsVectorLayer) or layer.geometryType() != Qgis.GeometryType.Polygon:
        return False
    return not _own_field(layer) and bool(cluster_field(layer))


def can_be_labelled(layer: QgsMapLayer) -> bool:
    return (
        holds_clusters(layer) or holds_classes(layer) or (may_be_map(layer) and not kind_of(layer))
    )


def cluster_at(layer: QgsMapLayer, point: QgsPointXY) -> ClassKey | None:
    if isinstance(layer, QgsRasterLayer):
        return class_key(layer.dataProvider().sample(point, 1)[0])
    request = QgsFeatureRequest(QgsGeometry.fromPointXY(point).boundingBox().buffered(1e-9))
    hits = (f for f in layer.getFeatures(request) if f.geometry().contains(point))
    return next((class_key(feature[cluster_field(layer)]) for feature in hits), None)


def renderer(layer: QgsMapLayer, clusters: Sequence[tuple[Any, str, str]], chosen: set[int]) -> Any:
    """Each has a value, a colour and a name. The image shows through any that are not chosen."""
    entries = []
    for row, (cluster, colour, name) in enumerate(clusters):
        if chosen and row not in chosen:
            colour = f"#00{colour[1:]}"
        if isinstance(layer, QgsRasterLayer):
            entries.append(QgsPalettedRasterRenderer.Class(cluster, QColor(colour), name))
        else:
            entries.append(QgsRendererCategory(cluster, styles.symbol(layer, colour), name))
    if isinstance(layer, QgsRasterLayer):
        return QgsPalettedRasterRenderer(layer.dataProvider(), 1, entries)
    return QgsCategorizedSymbolRenderer(cluster_field(layer), entries)
