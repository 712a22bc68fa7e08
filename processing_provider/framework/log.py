"""A run's messages and progress, on their way to Processing's feedback."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import QgsProcessingFeedback

from ...core.monitor import Monitor


class Log:
    """Says each thing once, and keeps it for the report.

    This is apart from the job so that a monitor holds no reference to it. A cycle there would
    leave QGIS's context to the garbage collector, which may run in any thread or after QGIS exits.
    """

    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self._feedback = feedback
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.tables: list[Sequence[tuple[str, str, str]]] = []
        self.shown = 0.0

    def monitor(self, threads: int) -> Monitor:
        return Monitor(
            threads, self.info, self.warn, self._feedback.isCanceled, self.show, self.table
        )

    def info(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self._feedback.pushInfo(text)

    def table(self, rows: Sequence[tuple[str, str, str]]) -> None:
        if rows not in self.tables:
            self.tables.append(rows)
            for subject, finding, source in rows:
                by = f" [from {source}]" if source else ""
                self._feedback.pushInfo(f"{subject}: {finding}{by}")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self._feedback.pushWarning(text)

    def show(self, share: float) -> None:
        if share > self.shown + 0.005 or share == 1:
            self.shown = share
            self._feedback.setProgress(100 * share)
