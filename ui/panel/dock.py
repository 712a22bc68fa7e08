"""The panel itself: a start page, and the page of the job in hand."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtGui import QHideEvent, QShowEvent
from qgis.PyQt.QtWidgets import QStackedWidget

from ...core.errors import LandClassError
from .label.label_page import LabelPage
from .page import PanelPage, scrolling
from .region_page import RegionPage
from .start_page import StartPage


class Panel(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("LandClass", iface.mainWindow())
        self.setObjectName("LandClassPanel")
        self._iface = iface
        self.page: PanelPage | None = None
        self.start_page = StartPage(iface.mapCanvas())
        self.start_page.wants.connect(self.open_page)
        self._pages = QStackedWidget()
        self._pages.setMinimumWidth(44 * self.fontMetrics().averageCharWidth())
        self._pages.addWidget(scrolling(self.start_page))
        self.setWidget(self._pages)
        # Processing makes a result the current layer before it has its style and its origin.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(lambda: self._open_suited(iface.activeLayer()))
        iface.currentLayerChanged.connect(self._follow_soon)
        QgsProject.instance().layersWillBeRemoved.connect(self._forget)
        QgsProject.instance().cleared.connect(self.start_page.cancel_task)

    def follow(self, layer: QgsMapLayer | None) -> None:
        self._offer(layer)
        self._open_suited(layer)

    def _follow_soon(self, layer: QgsMapLayer | None) -> None:
        self._offer(layer)
        self._soon.start(0)

    def _heeds(self, layer: QgsMapLayer | None) -> bool:
        return not self.isHidden() and layer is not None and layer.isValid()

    def _offer(self, layer: QgsMapLayer | None) -> None:
        if self._heeds(layer):
            self.start_page.offer(layer)

    def _open_suited(self, layer: QgsMapLayer | None) -> None:
        """Any other layer leaves the page as it is, so the analyst can look at the image."""
        if not self._heeds(layer):
            return
        if self.page and (self.page.layer is layer or self.page.STAYS):
            return
        for kind in (RegionPage, LabelPage):
            if kind.suits(layer):
                self.open_page(kind, layer)
                return

    def open_page(self, kind: Any, layer: QgsMapLayer) -> None:
        self._close_page()
        try:
            self.page = page = kind(self._iface, layer)
        except LandClassError as error:
            self.start_page.status.setText(str(error))
            return
        self.start_page.status.clear()
        page.left.connect(self._close_page)
        page.wants.connect(self.open_page)
        self._pages.setCurrentIndex(self._pages.addWidget(page))
        if page.STAYS:
            page.setFocus()

    def _forget(self, layer_ids: list[str]) -> None:
        if self.page and self.page.needs.intersection(layer_ids):
            self._close_page()

    def _close_page(self) -> None:
        page, self.page = self.page, None
        if page:
            page.leave()
            self._pages.removeWidget(page)
            page.deleteLater()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self.page:
            self.follow(self._iface.activeLayer())

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        if self.isHidden():
            self.start_page.cancel_task()
            self._close_page()

    def shut(self) -> None:
        self.start_page.cancel_task()
        self._close_page()
        self._soon.stop()
        self._iface.currentLayerChanged.disconnect(self._follow_soon)
        QgsProject.instance().layersWillBeRemoved.disconnect(self._forget)
        QgsProject.instance().cleared.disconnect(self.start_page.cancel_task)
