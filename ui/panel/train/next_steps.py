"""Classifying the whole scene from the Train page, and what can be done with the map next."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ....core.errors import LandClassError
from ....geodata.panel_state.page_settings import layers_of, read_settings, write_settings
from ... import styles
from ...text import tr
from ..files import new_path
from ..interpret.sample_page import SamplePage
from ..page import PanelPage, show_layer
from ..widgets import side_by_side, text_button
from .scene_composite import name_of_scenes

# After the map's name, for the files that are kept beside it.
_ENDINGS = {
    "OUTPUT_MODEL": " model.json",
    "OUTPUT_CONFIDENCE": " confidence.tif",
    "OUTPUT_HTML": " report.html",
}


def _beside(path: Path, output: str) -> Path:
    return path.with_name(path.stem + _ENDINGS[output])


class NextSteps(QWidget):
    """It shows once there is a map, which may be from an earlier sitting."""

    def __init__(self, page: PanelPage) -> None:
        super().__init__()
        self._page = page
        self.report = text_button(tr("Report"), tr("The accuracy, and the sites to check."))
        self.confidence = text_button(tr("Confidence"), tr("Add the map's confidence as a layer."))
        self.clean = text_button(tr("Clean up…"), tr("Remove patches below a least size."))
        self.export = text_button(tr("Export…"), tr("Save the classes as polygons, with areas."))
        self.assess = QPushButton(tr("Assess this map…"))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(side_by_side(self.report, self.confidence, self.clean, self.export))
        column.addWidget(self.assess)
        self.report.clicked.connect(page.tried(self._open_report))
        self.confidence.clicked.connect(page.tried(self._add_confidence))
        self.clean.clicked.connect(page.tried(lambda: self._open_dialog("cleanraster")))
        self.export.clicked.connect(page.tried(lambda: self._open_dialog("exportclasses")))
        self.assess.clicked.connect(page.tried(lambda: page.wants.emit(SamplePage, self._map())))
        self.setHidden(not self._layers("maps"))

    def _layers(self, setting: str) -> list[QgsMapLayer]:
        return layers_of(read_settings(self._page.layer, {setting: []})[setting])

    def _remember(self, setting: str, layer: QgsMapLayer) -> None:
        ids = [earlier.id() for earlier in self._layers(setting)]
        write_settings(self._page.layer, **{setting: [*ids, layer.id()]})

    def hide_maps(self) -> bool:
        """They would cover the image. Gives whether any was shown."""
        layers = [*self._layers("maps"), *self._layers("confidences")]
        return sum(show_layer(layer, False) for layer in layers) > 0

    def classify(self, parameters: dict[str, Any], on_done: Callable[[], None]) -> None:
        def done(layer: QgsMapLayer) -> None:
            self._remember("maps", layer)
            self.show()
            on_done()

        images = layers_of(parameters["INPUT"])
        name = images[0].name() if images else name_of_scenes(parameters["INPUT"][0])
        path = new_path(f"{name} classes", ".tif")
        kept = {output: str(_beside(path, output)) for output in _ENDINGS}
        self._page.apply("classifyraster", {**parameters, **kept}, path, done)

    def _map(self) -> QgsMapLayer:
        if not (maps := self._layers("maps")):
            raise LandClassError(tr("That map has left the project. Classify the scene again."))
        return maps[-1]

    def _kept(self, output: str) -> Path:
        path = _beside(Path(self._map().source()), output)
        if not path.is_file():
            raise LandClassError(tr("{} is gone. Classify the scene again.").format(path))
        return path

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._kept("OUTPUT_HTML"))))

    def _add_confidence(self) -> None:
        path = self._kept("OUTPUT_CONFIDENCE")
        layer = QgsRasterLayer(str(path), path.stem)
        styles.confidence()(layer)
        QgsProject.instance().addMapLayer(layer, False)
        QgsProject.instance().layerTreeRoot().insertLayer(0, layer)
        self._remember("confidences", layer)

    def _open_dialog(self, algorithm: str) -> None:
        import processing

        processing.execAlgorithmDialog(f"landclass:{algorithm}", {"INPUT": self._map().id()})
