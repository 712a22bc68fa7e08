"""The project property that keeps the labelling page's unfinished work."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from qgis.core import QgsMapLayer

from ...core.stored import DAMAGE

PROPERTY = "landclass/labels"
VERSION = 1


@dataclass(frozen=True)
class SavedLabels:
    typed: dict[str, str] = field(default_factory=dict)
    """The class that the analyst gave each cluster."""
    class_field: str = ""
    sites_id: str = ""
    image_id: str = ""


def write_labels(layer: QgsMapLayer, labels: SavedLabels) -> None:
    stored = {
        "version": VERSION,
        "typed": labels.typed,
        "field": labels.class_field,
        "sites": labels.sites_id,
        "image": labels.image_id,
    }
    layer.setCustomProperty(PROPERTY, json.dumps(stored))


def read_labels(layer: QgsMapLayer) -> SavedLabels | None:
    try:
        stored = json.loads(layer.customProperty(PROPERTY, "{}"))
        typed = {str(cluster): str(name) for cluster, name in stored["typed"].items()}
        return SavedLabels(typed, str(stored["field"]), str(stored["sites"]), str(stored["image"]))
    except DAMAGE:
        return None
