"""Hiding layers for a while."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsMapLayer, QgsProject

from ...geodata.panel_state.page_settings import layers_of
from .page import show_layer


class Blindfold:
    def __init__(self) -> None:
        self._hidden: set[str] = set()

    def hide(self, which: Callable[[QgsMapLayer], bool]) -> None:
        for layer in QgsProject.instance().layerTreeRoot().checkedLayers():
            if which(layer) and show_layer(layer, False):
                self._hidden.add(layer.id())

    def lift(self) -> None:
        for layer in layers_of(list(self._hidden)):
            show_layer(layer, True)
        self._hidden.clear()
