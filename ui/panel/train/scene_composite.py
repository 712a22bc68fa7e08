"""The cloud-free picture of a folder of scenes, on which sites are drawn."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
)
from qgis.gui import QgsMapCanvas

from ....geodata.panel_state.page_settings import read_settings, write_settings
from ...styles import true_colours
from ..files import new_path
from ..page import show_layer
from ..running import RunningPage, add_to_history


def name_of_scenes(path: str) -> str:
    return Path(path).name if Path(path).is_dir() else Path(path).stem


def show_composite(
    page: RunningPage, parameters: dict[str, Any], finish: Callable[[QgsMapLayer], None]
) -> None:
    """`parameters` say what to read. The project's composite of the same is used again."""
    project = QgsProject.instance()
    for layer in project.layerTreeRoot().layerOrder():
        composite_of = read_settings(layer, {"composite_of": {}})["composite_of"]
        if layer.isValid() and composite_of == parameters:
            finish(layer)
            return
    path = new_path(f"{name_of_scenes(parameters['INPUT'][0])} composite", ".tif")

    def load(*_: object) -> None:
        composite = QgsRasterLayer(str(path), path.stem)
        true_colours(composite)
        write_settings(composite, composite_of=parameters)
        project.addMapLayer(composite, False)
        project.layerTreeRoot().insertLayer(0, composite)
        finish(composite)

    median = {**parameters, "METHOD": "median", "OUTPUT": str(path)}
    add_to_history("fillgaps", median, page.run("fillgaps", median, load))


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
