"""What the panel's pages share: their layer, their keys, and work in the background."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

from qgis.core import (
    QgsMapLayer,
    QgsProject,
)
from qgis.gui import QgisInterface, QgsMapTool, QgsScrollArea
from qgis.PyQt import QtGui, QtWidgets
from qgis.PyQt.QtCore import Qt, QThreadPool, pyqtSignal
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import QFrame, QVBoxLayout, QWidget

from ...geodata.output.editing import kept_open
from ..text import tr
from .reading import Reading
from .running import RunningPage
from .widgets import icon_button, plain_label, side_by_side
from .worker import Worker

# Qt 6 keeps it in another module than Qt 5.
_Shortcut: Any = (QtGui if "QShortcut" in dir(QtGui) else QtWidgets).QShortcut
# A cancelled drawing can linger on a slow basemap, long after it has opened its files.
_MAX_DRAWING_WAIT_MS = 1000


class PanelPage(RunningPage):
    """A heading, `column`, which scrolls if it must, and `footer`, which stays in sight."""

    left = pyqtSignal()
    wants = pyqtSignal(object, object)
    """The kind of page to open next, and its layer."""

    STAYS: ClassVar[bool] = False
    """Whether it stays open when the analyst chooses a layer that has another page."""

    def __init__(self, iface: QgisInterface, layer: QgsMapLayer, title: str) -> None:
        super().__init__()
        self.iface, self.layer, self.canvas = iface, layer, iface.mapCanvas()
        self.needs = {layer.id()}
        """The page closes with any of these layers."""
        self.own_renderer = layer.renderer().clone()
        self.restyled = False
        self.on_leaving = ExitStack()
        self._workers: list[Worker] = []
        self.back = icon_button("mActionArrowLeft.svg", tr("Back to the start"))
        self.back.clicked.connect(self.left)
        heading = plain_label(f"{title}: {layer.name()}")
        heading.setStyleSheet("font-weight: bold")
        self._parts = QWidget(), QWidget()
        self.column, self.footer = map(QVBoxLayout, self._parts)
        whole = QVBoxLayout(self)
        self.heading = side_by_side(self.back, heading)
        whole.addLayout(self.heading)
        whole.addWidget(scrolling(self._parts[0]), 1)
        whole.addWidget(self._parts[1])
        for layout in (self.column, self.footer, whole):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4)
        whole.setContentsMargins(4, 4, 4, 4)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def busy(self) -> bool:
        return bool(self.task) or any(worker.busy for worker in self._workers)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keep the layer open for edits. The map stops drawing first, since a GeoPackage that it
        opens just as that is made writable reads as empty from then on."""
        self.canvas.stopRendering()
        QThreadPool.globalInstance().waitForDone(_MAX_DRAWING_WAIT_MS)
        self.canvas.refresh()
        with kept_open(self.layer):
            yield

    def show_renderer(self, renderer: Any) -> None:
        self.restyled = True
        self.layer.setRenderer(renderer)
        self.layer.triggerRepaint()

    def leave(self) -> None:
        """Stop any work, take everything off the canvas, and give the layer its own style back."""
        self._has_left = True
        self.cancel_task()
        for worker in self._workers:
            worker.cancel()
        for worker in self._workers:
            worker.stop()
        self.on_leaving.close()
        if self.restyled:
            self.show_renderer(self.own_renderer)

    def add_keys(self, keys: Mapping[str, Callable[[], Any]]) -> None:
        """They work on the page and on the map, except while text is being typed."""
        for parent in (self, self.canvas):
            for key, action in keys.items():
                shortcut = _Shortcut(QKeySequence(key), parent)
                shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                # A key that is held a moment too long must not answer the next points unseen.
                shortcut.setAutoRepeat(False)
                shortcut.activated.connect(self.tried(action))
                self.on_leaving.callback(shortcut.deleteLater)
                self.on_leaving.callback(shortcut.setEnabled, False)

    def add_tool(self, tool: QgsMapTool) -> Any:
        self.on_leaving.callback(tool.deleteLater)
        self.on_leaving.callback(self.canvas.unsetMapTool, tool)
        return tool

    def add_item(self, item: Any) -> Any:
        self.on_leaving.callback(self.canvas.scene().removeItem, item)
        return item

    def listen(self, signal: Any, slot: Callable[..., None]) -> None:
        """To something that outlives the page."""
        signal.connect(slot)
        self.on_leaving.callback(signal.disconnect, slot)

    def new_worker(self) -> Worker:
        self._workers.append(worker := Worker(self))
        worker.failed.connect(self.status.setText)
        return worker

    def reading(self, **parameters: Any) -> Reading:
        reading = Reading(parameters)
        self.on_leaving.callback(reading.close)
        return reading


def scrolling(content: QWidget) -> QgsScrollArea:
    area = QgsScrollArea()
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidgetResizable(True)
    area.setWidget(content)
    # Docks above and below would otherwise squeeze it to a strip.
    area.setMinimumHeight(12 * area.fontMetrics().height())
    return area


def show_layer(layer: QgsMapLayer, shown: bool) -> bool:
    """Tick or untick it in the Layers panel. Gives whether that changed anything."""
    node = QgsProject.instance().layerTreeRoot().findLayer(layer)
    changes = bool(node) and node.itemVisibilityChecked() != shown
    if changes:
        node.setItemVisibilityChecked(shown)
    return changes
