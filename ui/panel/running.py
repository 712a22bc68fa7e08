"""Running algorithms in the background, from a page that shows how they go."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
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
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QWidget

from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ..text import tr
from .widgets import plain_label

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


class _Task(QgsTask):
    def __init__(self, title: str, work: Callable[[Monitor], Any]) -> None:
        super().__init__(title)
        self._work = work
        self.result: Any = None
        self.error = ""

    def run(self) -> bool:
        monitor = Monitor(
            cancelled=self.isCanceled, show=lambda share: self.setProgress(100 * share)
        )
        try:
            self.result = self._work(monitor)
        except LandClassError as error:
            self.error = str(error)
        return not self.error


def _algorithm(name: str) -> Any:
    return QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")


class RunningPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.task: QgsTask | None = None
        self.warnings: list[str] = []
        """Those of the last algorithm."""
        self.status = plain_label()
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._parts: tuple[QWidget, ...] = ()
        """They are disabled while a task runs."""
        self._has_left = False

    def cancel_task(self) -> None:
        task, self.task = self.task, None
        if task:
            task.cancel()
            self.set_working(False)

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

    def compute(
        self, title: str, work: Callable[[Monitor], Any], finish: Callable[[Any], None]
    ) -> None:
        """Do work that is no algorithm as a task. `finish` gets its result, which is not None."""
        task = _Task(title, work)

        def ended() -> None:
            if task.result is None:
                self.status.setText(task.error or tr("Cancelled."))
            else:
                finish(task.result)

        self.start(task, ended)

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
        project = QgsProject.instance()
        output = QgsProcessingOutputLayerDefinition(str(path or "TEMPORARY_OUTPUT"), project)
        output.destinationName = path.stem if path else ""
        parameters = {**parameters, "OUTPUT": output}

        def load(results: dict[str, Any], context: QgsProcessingContext) -> None:
            where = tr("The result is on the map, as a temporary layer.")
            where = tr("Saved as {}.").format(path) if path else where
            self.status.setText(" ".join([where, *self.warnings]))
            before = set(project.mapLayers())
            load_results(name, results, context)
            added = set(project.mapLayers()) - before
            if finish and added:
                finish(project.mapLayer(added.pop()))

        add_to_history(name, parameters, self.run(name, parameters, load))


def load_results(name: str, results: dict[str, Any], context: QgsProcessingContext) -> None:
    """Put an algorithm's layers into the project, as its dialog does."""
    registry, feedback = QgsApplication.processingRegistry(), QgsProcessingFeedback()
    # In the course of QGIS 4 this moved from the Processing plugin to the registry.
    if hasattr(registry, "handleAlgorithmResults"):
        registry.handleAlgorithmResults(_algorithm(name), context, results, feedback)
    else:
        from processing.gui.Postprocessing import handleAlgorithmResults

        handleAlgorithmResults(_algorithm(name), context, feedback, results)


def add_to_history(name: str, parameters: dict[str, Any], context: QgsProcessingContext) -> None:
    algorithm = _algorithm(name)
    entry = {
        "algorithm_id": algorithm.id(),
        "parameters": algorithm.asMap(parameters, context),
        "python_command": algorithm.asPythonCommand(parameters, context),
    }
    QgsGui.historyProviderRegistry().addEntry("processing", entry)
