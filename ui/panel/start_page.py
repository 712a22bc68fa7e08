"""The panel's first page, from which each job starts."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsMapLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QGridLayout, QGroupBox, QPushButton, QVBoxLayout

from ...geodata.accuracy.interpretation import is_sample
from ..text import tr
from .interpret.interpret_page import InterpretPage
from .interpret.map_choice import can_be_sampled
from .interpret.sample_page import SamplePage
from .label import cluster_layer
from .label.label_page import LabelPage
from .label.recode_page import RecodePage
from .layer_kinds import is_image, may_be_map
from .region_page import RegionPage
from .running import RunningPage
from .train.scene_composite import show_composite, show_under
from .train.setup_form import SetupForm
from .train.train_page import TrainPage
from .widgets import layer_box, plain_label


class StartPage(RunningPage):
    wants = pyqtSignal(object, object)
    """The kind of page to open, and its layer."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._canvas = canvas
        self.setup = SetupForm()
        self.setup.start.clicked.connect(self.tried(self._train))
        self.layer = layer_box(Qgis.LayerFilter.RasterLayer | Qgis.LayerFilter.HasGeometry)
        self.layer.layerChanged.connect(self._enable)
        self._jobs: list[tuple[Any, str, Any]] = [
            (RecodePage, tr("Recode or correct"), may_be_map),
            (LabelPage, tr("Label clusters"), cluster_layer.can_be_labelled),
            (SamplePage, tr("Draw a sample"), can_be_sampled),
            (InterpretPage, tr("Interpret a sample"), is_sample),
            (RegionPage, tr("Explore regions"), RegionPage.suits),
        ]
        self.buttons = {kind: QPushButton(title) for kind, title, _ in self._jobs}

        others = QGroupBox(tr("Work on a layer"))
        grid = QGridLayout(others)
        grid.addWidget(
            plain_label(tr("A class map, clusters, sample points or regions:")), 0, 0, 1, 2
        )
        grid.addWidget(self.layer, 1, 0, 1, 2)
        for place, (kind, button) in enumerate(self.buttons.items()):
            button.clicked.connect(lambda _, kind=kind: self._open(kind))
            grid.addWidget(button, 2 + place // 2, place % 2)
        column = QVBoxLayout(self)
        for widget in (self.setup, self.status, others):
            column.addWidget(widget)
        column.addStretch()
        self._parts = self.setup, others
        self._enable()

    def offer(self, layer: QgsMapLayer) -> None:
        """Fill in what the layer that was chosen in the Layers panel suggests."""
        self.setup.offer(layer)
        if not is_image(layer) or may_be_map(layer):
            self.layer.setLayer(layer)
        self._enable()

    def _enable(self, *_: object) -> None:
        layer = self.layer.currentLayer()
        for kind, _title, suits in self._jobs:
            self.buttons[kind].setEnabled(layer is not None and layer.isValid() and suits(layer))

    def _open(self, kind: Any) -> None:
        self.wants.emit(kind, self.layer.currentLayer())

    def _train(self) -> None:
        if self.setup.scenes.path():
            show_composite(self, self.setup.scene_parameters(), self._train_on_scenes)
        else:
            self.wants.emit(TrainPage, self.setup.prepared_sites(self.setup.images.ids()))

    def _train_on_scenes(self, composite: QgsMapLayer) -> None:
        sites = self.setup.prepared_sites([composite.id()])
        show_under(sites, composite, self._canvas)
        self.wants.emit(TrainPage, sites)
