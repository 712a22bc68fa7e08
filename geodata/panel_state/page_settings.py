"""The project property in which the panel's pages keep their choices with a layer."""

from __future__ import annotations

import json
from typing import Any

from qgis.core import QgsMapLayer, QgsProject

from ...core.stored import DAMAGE, Stored

PROPERTY = "landclass/panel"
VERSION = 1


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
        QgsProject.instance().setDirty()


def _stored(layer: QgsMapLayer) -> Stored:
    try:
        stored = json.loads(layer.customProperty(PROPERTY, "{}"))
        return stored if stored["version"] <= VERSION else {}
    except DAMAGE:
        return {}


def layers_of(ids: list[Any]) -> list[QgsMapLayer]:
    """Those that are still in the project."""
    found = (QgsProject.instance().mapLayer(str(one)) for one in ids)
    return [layer for layer in found if layer is not None]
