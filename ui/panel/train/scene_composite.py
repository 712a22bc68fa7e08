"""The cloud-free picture of a folder of scenes, on which sites are drawn."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import (
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
)
from qgis.gui import QgsMapCanvas

from ....core.monitor import Monitor
from ....geodata.panel_state.page_settings import read_settings, write_settings
from ...styles import true_colours
from ...text import tr
from ..files import new_path
from ..page import show_layer
from ..reading import Reading
from ..running import RunningPage, add_to_history


def name_of_scenes(path: str) -> str:
    return Path(path).name if Path(path).is_dir() else Path(path).stem


class _Scenes(NamedTuple):
    digest: str
    """Of the files' names, so it changes when a scene is added or taken away."""
    is_plain: bool
    only_file: str
    """Empty unless the image is plain, and one file on disk."""


def _look_at(reading: Reading, monitor: Monitor) -> _Scenes:
    with closing(reading):
        image = reading.described(monitor)
    layers = list({piece.layer for band in image.bands for piece in band.pieces})
    names = "\n".join(sorted(layer.name for layer in layers))
    path = getattr(layers[0], "path", "") if image.is_plain and len(layers) == 1 else ""
    # A file inside an archive is copied out, or QGIS would write its statistics into the archive.
    only_file = path if Path(path).is_file() else ""
    return _Scenes(hashlib.sha256(names.encode()).hexdigest(), image.is_plain, only_file)


def show_composite(
    page: RunningPage, parameters: dict[str, Any], finish: Callable[[QgsMapLayer], None]
) -> None:
    """`parameters` say what to read. The project's composite of the same is used again."""
    project = QgsProject.instance()

    def load(path: Path, made_from: dict[str, Any]) -> None:
        composite = QgsRasterLayer(str(path), path.stem)
        true_colours(composite)
        write_settings(composite, composite_of=made_from)
        project.addMapLayer(composite, False)
        project.layerTreeRoot().insertLayer(0, composite)
        finish(composite)

    def show(scenes: _Scenes) -> None:
        made_from = {**parameters, "files": scenes.digest}
        for layer in project.layerTreeRoot().layerOrder():
            composite_of = read_settings(layer, {"composite_of": {}})["composite_of"]
            if layer.isValid() and composite_of == made_from:
                finish(layer)
                return
        if scenes.only_file:
            load(Path(scenes.only_file), made_from)
            return
        path = new_path(f"{name_of_scenes(parameters['INPUT'][0])} composite", ".tif")
        median = {**parameters, "METHOD": "median", "OUTPUT": str(path)}
        if scenes.is_plain:
            median["DATES"] = "none"
        add_to_history(
            "fillgaps", median, page.run("fillgaps", median, lambda *_: load(path, made_from))
        )

    page.compute(tr("Opening the scenes"), partial(_look_at, Reading(parameters)), show)


def show_under(sites: QgsMapLayer, composite: QgsMapLayer, canvas: QgsMapCanvas) -> None:
    """In sight, without covering the sites."""
    root = QgsProject.instance().layerTreeRoot()
    order = root.layerOrder()
    if sites in order and order.index(composite) < order.index(sites):
        old, above = root.findLayer(composite), root.findLayer(sites)
        above.parent().insertLayer(above.parent().children().index(above) + 1, composite)
        old.parent().removeChildNode(old)
    show_layer(composite, True)
    extent = canvas.mapSettings().layerExtentToOutputExtent(composite, composite.extent())
    if not extent.contains(canvas.center()):
        canvas.setExtent(extent)
        canvas.refresh()
