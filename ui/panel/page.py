"""What the panel's pages share: their layer, their keys, and work in the background."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsApplication,
    QgsMapLayer,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsTask,
)
from qgis.gui import QgisInterface, QgsGui, QgsMapTool, QgsScrollArea
from qgis.PyQt import QtGui, QtWidgets
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import QFrame, QVBoxLayout, QWidget

from ...core.errors import LandClassError
from ..text import tr
from .reading import Reading
from .widgets import icon_button, plain_label, side_by_side
from .worker import Worker

# Qt 6 keeps it in another module than Qt 5.
_Shortcut: Any = (QtGui if "QShortcut" in dir(QtGui) else QtWidgets).QShortcut
# A task's Python objects must outlive the page that started it.
_running: set[Any] = set()


class _Feedback(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)
        super().reportError(error, fatalError)

    def pushWarning(self, warning: str) -> None:
        self.warnings.append(warning)
        super().pushWarning(warning)


def _algorithm(name: str) -> Any:
    return QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")


class PanelPage(QWidget):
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
        self.task: QgsTask | None = None
        self.warnings: list[str] = []
        """Those of the last algorithm."""
        self.on_leaving = ExitStack()
        self._workers: list[Worker] = []
        self._has_left = False
        self.status = plain_label()
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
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

    def show_renderer(self, renderer: Any) -> None:
        self.restyled = True
        self.layer.setRenderer(renderer)
        self.layer.triggerRepaint()

    def leave(self) -> None:
        """Stop any work, take everything off the canvas, and give the layer its own style back."""
        task, self.task, self._has_left = self.task, None, True
        if task:
            task.cancel()
        for worker in self._workers:
            worker.cancel()
        for worker in self._workers:
            worker.stop()
        self.on_leaving.close()
        if self.restyled:
            self.show_renderer(self.own_renderer)

    def tried(self, action: Callable[..., Any], arguments: int = 0) -> Callable[..., None]:
        """A slot that passes on so many of its arguments, and shows an error on the page."""

        def slot(*given: Any) -> None:
            try:
                # Its widgets still hear from the project until Qt gets round to deleting them.
                if not self._has_left:
                    action(*given[:arguments])
            except LandClassError as error:
                self.status.setText(str(error))

        return slot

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

    def set_working(self, working: bool) -> None:
        for part in self._parts:
            part.setEnabled(not working)
        self.status.setText(tr("Working…") if working else "")

    def start(self, task: QgsTask, finish: Callable[[], None], *keep: object) -> None:
        """Run a task with the page disabled. `finish` is called only if the page is still open."""

        def ended() -> None:
            _running.discard(held)
            if self.task is task:
                self.task = None
                self.set_working(False)
                self.tried(finish)()

        held = (task, *keep)
        _running.add(held)
        self.task = task
        self.setFocus()
        self.set_working(True)
        task.progressChanged.connect(self._show_progress)
        task.taskCompleted.connect(ended)
        task.taskTerminated.connect(ended)
        QgsApplication.taskManager().addTask(task)

    def _show_progress(self, percent: float) -> None:
        if self.task:
            self.status.setText(tr("Working… {:.0f}%").format(percent))

    def run(
        self,
        name: str,
        parameters: dict[str, Any],
        finish: Callable[[dict[str, Any], QgsProcessingContext], None],
    ) -> QgsProcessingContext:
        """Layers go in by id: a layer object could be removed before the task reads it."""
        context, feedback, results = QgsProcessingContext(), _Feedback(), {}
        context.setProject(QgsProject.instance())
        task = QgsProcessingAlgRunnerTask(_algorithm(name), parameters, context, feedback)
        task.executed.connect(lambda _, outputs: results.update(outputs))

        def ended() -> None:
            self.warnings = feedback.warnings
            self.status.setText("" if results else " ".join(feedback.errors) or tr("Cancelled."))
            if results:
                finish(results, context)

        self.start(task, ended, context, feedback)
        return context

    def apply(
        self,
        name: str,
        parameters: dict[str, Any],
        path: Path | None = None,
        finish: Callable[[QgsMapLayer], None] | None = None,
    ) -> None:
        """Run an algorithm as the toolbox would: into the history, with its result on the canvas.
        Without a path that is a temporary layer."""
        from processing.gui.Postprocessing import handleAlgorithmResults

        project = QgsProject.instance()
        output = QgsProcessingOutputLayerDefinition(str(path or "TEMPORARY_OUTPUT"), project)
        output.destinationName = path.stem if path else ""
        parameters = {**parameters, "OUTPUT": output}

        def load(_: dict[str, Any], context: QgsProcessingContext) -> None:
            where = tr("The result is on the map, as a temporary layer.")
            where = tr("Saved as {}.").format(path) if path else where
            self.status.setText(" ".join([where, *self.warnings]))
            before = set(project.mapLayers())
            handleAlgorithmResults(_algorithm(name), context, QgsProcessingFeedback(), parameters)
            added = set(project.mapLayers()) - before
            if finish and added:
                finish(project.mapLayer(added.pop()))

        add_to_history(name, parameters, self.run(name, parameters, load))


def scrolling(content: QWidget) -> QgsScrollArea:
    area = QgsScrollArea()
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidgetResizable(True)
    area.setWidget(content)
    # Docks above and below would otherwise squeeze it to a strip.
    area.setMinimumHeight(12 * area.fontMetrics().height())
    return area


def add_to_history(name: str, parameters: dict[str, Any], context: QgsProcessingContext) -> None:
    algorithm = _algorithm(name)
    entry = {
        "algorithm_id": algorithm.id(),
        "parameters": algorithm.asMap(parameters, context),
        "python_command": algorithm.asPythonCommand(parameters, context),
    }
    QgsGui.historyProviderRegistry().addEntry("processing", entry)


def show_layer(layer: QgsMapLayer, shown: bool) -> bool:
    """Tick or untick it in the Layers panel. Gives whether that changed anything."""
    node = QgsProject.instance().layerTreeRoot().findLayer(layer)
    changes = bool(node) and node.itemVisibilityChecked() != shown
    if changes:
        node.setItemVisibilityChecked(shown)
    return changes
