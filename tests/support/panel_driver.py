"""Working the panel with mouse and key events, in the desktop or without it."""

import time

from qgis.core import QgsApplication, QgsPointXY, QgsProject
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt
from qgis.PyQt.QtGui import QMouseEvent, QWheelEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, CONTROL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier


def wait_until(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "the panel never got there"
        QApplication.processEvents()
        # QTest's own wait would keep the interpreter from the panel's threads.
        time.sleep(0.002)


def settle(panel):
    def idle():
        QApplication.processEvents()
        busy = panel.start_page.task or (panel.page is not None and panel.page.busy)
        return not busy and not QgsApplication.taskManager().countActiveTasks()

    wait_until(idle)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return panel.page


def click(button):
    assert button.isEnabled() and button.isVisible()
    QTest.mouseClick(button, LEFT)


def click_cell(table, row, column=0, modifier=PLAIN):
    table.scrollToItem(item := table.item(row, column))
    place = table.visualItemRect(item).center()
    QTest.mouseClick(table.viewport(), LEFT, modifier, place)
    return place


def click_tab(tabs, place):
    QTest.mouseClick(tabs.tabBar(), LEFT, pos=tabs.tabBar().tabRect(place).center())


def focus(widget):
    widget.activateWindow()
    widget.setFocus()
    wait_until(lambda: widget.isActiveWindow(), 10)


def press(widget, key, modifier=PLAIN):
    focus(widget)
    QTest.keyClick(widget, key, modifier)


def enter(widget, text):
    """Type over what is there, and press Enter."""
    press(widget, "a", CONTROL)
    QTest.keyClicks(widget, text)
    QTest.keyClick(widget, Qt.Key.Key_Return)


def edit_cell(table, row, column, text):
    focus(table)
    QTest.mouseDClick(table.viewport(), LEFT, pos=click_cell(table, row, column))
    enter(QApplication.focusWidget(), text)
    QApplication.processEvents()


def column_of(table, column):
    return [table.item(row, column).text() for row in range(table.rowCount())]


class MapHand:
    """The pointer on a canvas, going by the columns and rows of a raster."""

    def __init__(self, canvas, raster):
        self.canvas, self._raster = canvas, raster

    def place(self, column, row):
        raster, box = self._raster, self._raster.extent()
        x = box.xMinimum() + (column + 0.5) * raster.rasterUnitsPerPixelX()
        y = box.yMaximum() - (row + 0.5) * raster.rasterUnitsPerPixelY()
        point = self.canvas.mapSettings().layerToMapCoordinates(raster, QgsPointXY(x, y))
        return self.canvas.getCoordinateTransform().transform(point).toQPointF().toPoint()

    def click(self, column, row, button=LEFT):
        self.click_at(self.place(column, row), button)

    def click_at(self, place, button=LEFT):
        assert self.canvas.viewport().rect().contains(place)
        QTest.mouseClick(self.canvas.viewport(), button, pos=place)

    def hover(self, column, row, held=Qt.MouseButton.NoButton):
        place = QPointF(self.place(column, row))
        event = QMouseEvent(QEvent.Type.MouseMove, place, Qt.MouseButton.NoButton, held, PLAIN)
        QApplication.sendEvent(self.canvas.viewport(), event)

    def wheel(self, column, row, notches, modifier=PLAIN):
        place, turn = QPointF(self.place(column, row)), QPoint(0, 120 * notches)
        buttons, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(place, place, QPoint(), turn, buttons, modifier, phase, False)
        QApplication.sendEvent(self.canvas.viewport(), event)

    def draw(self, *corners):
        for corner in corners:
            self.click(*corner)
        self.click(*corners[-1], RIGHT)


def added_by(panel, button):
    """The layer that pressing it brings."""
    before = set(QgsProject.instance().mapLayers())
    click(button)
    settle(panel)
    (key,) = set(QgsProject.instance().mapLayers()) - before
    return QgsProject.instance().mapLayer(key)
