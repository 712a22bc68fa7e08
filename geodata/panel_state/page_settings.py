"""The project property in which the panel's pages keep their choices with a layer."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from qgis.core import QgsMapLayer, QgsProject

from ...core.stored import DAMAGE, Stored

PROPERTY = "landclass/panel"
VERSION = 1
# Up to 0.3.0 the labelling page had a property of its own. These are its parts' names here.
_LABELS_PROPERTY = "landclass/labels"
_LABELS_NAMES = {
    "typed": "labels",
    "field": "label_field",
    "sites": "label_sites",
    "image": "label_image",
}


def read_settings(layer: QgsMapLayer, defaults: Stored) -> Stored:
    """The defaults, with whatever is stored under their names and is of their type."""
    stored = _stored(layer)
    return {
        name: stored[name] if type(stored.get(name)) is type(default) else default
        for name, default in defaults.items()
    }


def write_settings(layer: QgsMapLayer, **settings: Any) -> None:
    old = _stored(layer)
    if (new := {**old, **settings, "version": VERSION}) != old:
        layer.setCustomProperty(PROPERTY, json.dumps(new))
        layer.removeCustomProperty(_LABELS_PROPERTY)
        QgsProject.instance().setDirty()


def has_setting(layer: QgsMapLayer, name: str) -> bool:
    return name in _stored(layer)


def _stored(layer: QgsMapLayer) -> Stored:
    stored = {}
    with suppress(*DAMAGE):
        labels = json.loads(layer.customProperty(_LABELS_PROPERTY, "{}"))
        stored.update({new: labels[old] for old, new in _LABELS_NAMES.items()})
    with suppress(*DAMAGE):
        settings = json.loads(layer.customProperty(PROPERTY, "{}"))
        if settings["version"] <= VERSION:
            stored.update(settings)
    return stored


def layers_of(ids: list[Any]) -> list[QgsMapLayer]:
    """Those that are still in the project."""
    layers = (QgsProject.instance().mapLayer(str(layer_id)) for layer_id in ids)
    return [layer for layer in layers if layer is not None]
