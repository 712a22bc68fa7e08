"""Paints and clicks the panel's plain Qt widgets under PyQt6. Run it where PyQt6 is installed.

QGIS is not there, so its names are mocked, and no widget that needs more of it is run.
"""

import importlib
import os
import sys
import time
from unittest.mock import MagicMock

import numpy as np
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
RED, BLUE = "#ff0000", "#0000ff"


def stand_in_for_qgis():
    core, gui = MagicMock(), MagicMock(QgsCheckableComboBox=object)
    core.QgsApplication.getThemeIcon = lambda _: QIcon()
    core.QgsApplication.maxThreads = lambda: 1
    sys.modules.update({"qgis": MagicMock(), "qgis.core": core, "qgis.gui": gui})
    for part in ("QtCore", "QtGui", "QtWidgets"):
        sys.modules[f"qgis.PyQt.{part}"] = importlib.import_module(f"PyQt6.{part}")


def colours_of(widget):
    widget.resize(300, 200)
    image = widget.grab().toImage()
    return {image.pixelColor(x, y).name() for x in range(300) for y in range(200)}


def charts():
    from landclass.ui.panel.charts import LineChart, ScatterChart

    lines, clicks = LineChart("Empty"), []
    assert len(colours_of(lines)) > 1
    lines.show_lines(["red", "nir", "ndvi"], np.array([[9, 40, 0.5], [9, 9, 0]]), [RED, BLUE], [0])
    lines.mark([1])
    lines.clicked.connect(clicks.append)
    assert RED in colours_of(lines)
    QTest.mouseClick(lines, LEFT, PLAIN, lines.place(0.5, 0.5).toPoint())
    assert clicks == [1]
    scatter = ScatterChart("Empty")
    scatter.show_points(np.array([[1, 2], [3, 5]]), np.array([0, 1]), [RED, BLUE])
    assert {RED, BLUE} <= colours_of(scatter)


def dendrogram():
    from landclass.ui.dendrogram import Dendrogram
    from landclass.ui.panel.plots import DendrogramPlot

    plot, cuts, link = DendrogramPlot(), [], [(0.25, 0), (0.25, 0.5), (0.75, 0.5), (0.75, 0)]
    plot.tree = Dendrogram([link], [0.25, 0.75], np.arange(2), np.arange(2), np.array([0.5]))
    plot.show_cut(2, [RED, BLUE])
    plot.dragged.connect(cuts.append)
    assert {RED, BLUE} <= colours_of(plot)
    for level in (0.9, 0.1):
        QTest.mouseClick(plot, LEFT, PLAIN, plot.place(0.5, level).toPoint())
    assert cuts == [1, 2]


def table():
    from landclass.ui.panel.widgets import RowTable

    rows = RowTable(["Key", "Class"], [1], 2)
    rows.fill([(1, "forest"), (2, "water")], [RED, BLUE])
    assert {RED, BLUE} <= colours_of(rows)
    rows.fit_rows(2, 5)
    QTest.mouseClick(rows.viewport(), LEFT, PLAIN, QPoint(5, rows.rowViewportPosition(1) + 2))
    assert rows.chosen() == [1]


def history():
    from landclass.ui.panel.undo import History

    shown = []
    steps = History(shown.append, lambda action: lambda *_: action())
    steps.push("old", "new")
    for button in (steps.undo, steps.redo):
        QTest.mouseClick(button, LEFT)
    assert shown == ["new", "old", "new"]


def worker():
    from landclass.ui.panel.worker import Worker

    thread, results = Worker(QApplication.instance()), []
    thread.add(lambda _: 7, results.append)
    deadline = time.monotonic() + 30
    while thread.busy and time.monotonic() < deadline:
        QApplication.processEvents()
    thread.stop()
    assert results == [7]


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    stand_in_for_qgis()
    application = QApplication([])
    for check in (charts, dendrogram, table, history, worker):
        check()
    print("The panel's charts, tables, undo and worker run under PyQt6.")
