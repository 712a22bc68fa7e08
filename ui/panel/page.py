"""What the panel's pages share: their layer, its borrowed style, and work in the background."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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
from qgis.gui import QgisInterface, QgsGui
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QLabel, QVBoxLayout, QWidget

from ..text import tr

# A task's Python objects must outlive the page that started it.
_running: set[Any] = set()


class _Feedback(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)
        super().reportError(error, fatalError)


def _plain_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


class PanelPage(QWidget):
    def __init__(self, iface: QgisInterface, layer: QgsMapLayer, title: str) -> None:
        super().__init__()
        self.iface, self.layer = iface, layer
        self.own_renderer = layer.renderer().clone()
        self.restyled = False
        self.task: QgsTask | None = None
        self.status = _plain_label()
        heading = _plain_label(f"{title}: {layer.name()}")
        heading.setStyleSheet("font-weight: bold")
        self.column = QVBoxLayout(self)
        self.column.addWidget(heading)

    def show_renderer(self, renderer: Any) -> None:
        self.restyled = True
        self.layer.setRenderer(renderer)
        self.layer.triggerRepaint()

    def leave(self) -> None:
        """Stop any work, and give the layer its own style back."""
        task, self.task = self.task, None
        if task:
            task.cancel()
        if self.restyled:
            self.show_renderer(self.own_renderer)

    def start(self, task: QgsTask, finish: Callable[[], None], *keep: object) -> None:
        """Run a task with the page disabled. `finish` is called only if the page is still open."""

        def ended() -> None:
            _running.discard(held)
            if self.task is task:
                self.task = None
                self.setEnabled(True)
                finish()

        held = (task, *keep)
        _running.add(held)
        self.task = task
        self.setEnabled(False)
        self.status.setText(tr("Working…"))
        task.taskCompleted.connect(ended)
        task.taskTerminated.connect(ended)
        QgsApplication.taskManager().addTask(task)

    def run(
        self,
        name: str,
        parameters: dict[str, Any],
        finish: Callable[[dict[str, Any], QgsProcessingContext], None],
    ) -> QgsProcessingContext:
        """Layers go in by id: a layer object could be removed before the task reads it."""
        algorithm = QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")
        context, feedback, results = QgsProcessingContext(), _Feedback(), {}
        context.setProject(QgsProject.instance())
        task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
        task.executed.connect(lambda _, found: results.update(found))

        def ended() -> None:
            self.status.setText("" if results else " ".join(feedback.errors) or tr("Cancelled."))
            if results:
                finish(results, context)

        self.start(task, ended, context, feedback)
        return context

    def apply(self, name: str, parameters: dict[str, Any]) -> None:
        """Run an algorithm as the toolbox would: into the history, with its result on the
        canvas."""
        from processing.gui.Postprocessing import handleAlgorithmResults

        algorithm = QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")
        output = QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", QgsProject.instance())
        parameters = {**parameters, "OUTPUT": output}

        def load(_: dict[str, Any], context: QgsProcessingContext) -> None:
            self.status.setText(tr("The result is on the map, as a temporary layer."))
            handleAlgorithmResults(algorithm, context, QgsProcessingFeedback(), parameters)

        context = self.run(name, parameters, load)
        entry = {
            "algorithm_id": algorithm.id(),
            "parameters": algorithm.asMap(parameters, context),
            "python_command": algorithm.asPythonCommand(parameters, context),
        }
        QgsGui.historyProviderRegistry().addEntry("processing", entry)
