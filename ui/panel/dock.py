"""The panel itself: it shows the page that suits the active layer."""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QHideEvent, QShowEvent
from qgis.PyQt.QtWidgets import QLabel, QStackedWidget

from ..text import tr
from .label_page import LabelPage
from .page import PanelPage
from .region_page import RegionPage


class Panel(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("LandClass", iface.mainWindow())
        self.setObjectName("LandClassPanel")
        self._iface = iface
        self.page: PanelPage | None = None
        self._hint = QLabel(
            tr(
                "Choose a layer of clusters in the Layers panel to label it, or a layer of regions "
                "to explore its mergers.\n\nBoth are made in the Processing Toolbox, "
                "under LandClass."
            )
        )
        self._hint.setWordWrap(True)
        self._hint.setMargin(12)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._hint)
        self.setWidget(self._pages)
        iface.currentLayerChanged.connect(self.follow)
        QgsProject.instance().layersWillBeRemoved.connect(self._forget)

    def follow(self, layer: QgsMapLayer | None) -> None:
        """Any other layer leaves the page as it is, so the analyst can look at the image."""
        if self.isHidden() or layer is None or (self.page and self.page.layer is layer):
            return
        for kind in (RegionPage, LabelPage):
            if kind.suits(layer):
                self._close_page()
                self.page = kind(self._iface, layer)
                self._pages.setCurrentIndex(self._pages.addWidget(self.page))
                return

    def _forget(self, layer_ids: list[str]) -> None:
        if self.page and self.page.layer.id() in layer_ids:
            self._close_page()

    def _close_page(self) -> None:
        page, self.page = self.page, None
        if page:
            page.leave()
            self._pages.removeWidget(page)
            page.deleteLater()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.follow(self._iface.activeLayer())

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        if self.isHidden():
            self._close_page()

    def shut(self) -> None:
        self._close_page()
        self._iface.currentLayerChanged.disconnect(self.follow)
        QgsProject.instance().layersWillBeRemoved.disconnect(self._forget)
