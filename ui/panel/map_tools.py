"""Pointing and drawing on the map, and marking it."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
)
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import QPoint, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent, QWheelEvent
from qgis.PyQt.QtWidgets import QAbstractButton, QApplication

from ...core.errors import LandClassError
from ...geodata.crs import with_definition
from ..text import tr

_WHEEL_NOTCH = 120


def reprojected(
    shape: QgsGeometry, source: QgsCoordinateReferenceSystem, target: QgsCoordinateReferenceSystem
) -> QgsGeometry:
    moved, source, target = QgsGeometry(shape), with_definition(source), with_definition(target)
    try:
        moved.transform(QgsCoordinateTransform(source, target, QgsProject.instance()))
    except QgsCsException as error:
        raise LandClassError(tr("That place lies outside the layer's CRS.")) from error
    return moved


def map_crs(canvas: QgsMapCanvas) -> QgsCoordinateReferenceSystem:
    return canvas.mapSettings().destinationCrs()


def look_at(canvas: QgsMapCanvas, shape: QgsGeometry, width: float | None = None) -> None:
    """Centre on a shape in the canvas's CRS. A `width` sets the scale, for the shorter side."""
    canvas.setCenter(shape.boundingBox().center())
    if width:
        canvas.zoomByFactor(
            width / canvas.mapUnitsPerPixel() / min(canvas.width(), canvas.height())
        )
    canvas.refresh()


class Outline(QgsRubberBand):
    """Yellow on black, which shows on any image."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas, Qgis.GeometryType.Polygon)
        self.setFillColor(QColor(0, 0, 0, 0))
        self.setStrokeColor(QColor("#ffe119"))
        self.setSecondaryStrokeColor(QColor("black"))
        self.setWidth(2)
        self.setIcon(QgsRubberBand.IconType.ICON_BOX)
        self.setIconSize(12)

    def mark(self, shape: QgsGeometry | None, crs: Any = None) -> None:
        """Without a CRS the shape is in the canvas's."""
        self.setToGeometry(shape or QgsGeometry(), crs or QgsCoordinateReferenceSystem())


class ClickTool(QgsMapTool):
    """Dragging pans, so that the analyst need not change tools. Points are in the canvas's CRS."""

    clicked = pyqtSignal(QgsPointXY)
    right_clicked = pyqtSignal(QgsPointXY)
    hovered = pyqtSignal(QgsPointXY)

    def __init__(self, canvas: QgsMapCanvas, button: QAbstractButton) -> None:
        super().__init__(canvas)
        self._pressed: QPoint | None = None
        self._panning = False
        self.setCursor(Qt.CursorShape.CrossCursor)
        button.setCheckable(True)
        button.clicked.connect(self._switch)
        self.setButton(button)

    def _switch(self, on: bool) -> None:
        (self.canvas().setMapTool if on else self.canvas().unsetMapTool)(self)

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        self._pressed = event.pixelPoint() if event.button() == Qt.MouseButton.LeftButton else None

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._pressed is None or not event.buttons() & Qt.MouseButton.LeftButton:
            self.hovered.emit(event.mapPoint())
            return
        moved = (event.pixelPoint() - self._pressed).manhattanLength()
        self._panning |= moved > QApplication.startDragDistance()
        if self._panning:
            self.canvas().panAction(event)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        pressed, panning, self._pressed, self._panning = self._pressed, self._panning, None, False
        if panning:
            self.canvas().panActionEnd(event.pixelPoint())
        elif event.button() == Qt.MouseButton.RightButton:
            self.right_clicked.emit(event.mapPoint())
        elif pressed is not None:
            self.clicked.emit(event.mapPoint())


class WheelTool(ClickTool):
    """The wheel turns a setting, and zooms only with Ctrl."""

    turned = pyqtSignal(float)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.accept()
        notches = event.angleDelta().y() / _WHEEL_NOTCH
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.turned.emit(notches)
            return
        factor, centre = 2**-notches, self.canvas().center()
        fixed = self.toMapCoordinates(event.position().toPoint())
        self.canvas().zoomByFactor(factor, fixed + (centre - fixed) * factor)


class PolygonTool(ClickTool):
    """A click for each corner. A right click or a double click ends it, and Escape drops it."""

    drawn = pyqtSignal(QgsGeometry)
    right_clicked_idle = pyqtSignal(QgsPointXY)

    def __init__(self, canvas: QgsMapCanvas, button: QAbstractButton, outline: Outline) -> None:
        super().__init__(canvas, button)
        self._corners: list[QgsPointXY] = []
        self._outline = outline
        self.clicked.connect(self._add_corner)
        self.hovered.connect(self._show)
        self.right_clicked.connect(self._right_click)
        self.deactivated.connect(self._drop)

    def _add_corner(self, point: QgsPointXY) -> None:
        self._corners.append(QgsPointXY(point))
        self._show(point)

    def _show(self, pointer: QgsPointXY) -> None:
        if self._corners:
            ring = [*self._corners, pointer, self._corners[0]]
            self._outline.mark(QgsGeometry.fromPolylineXY(ring))

    def _drop(self) -> None:
        self._corners = []
        self._outline.mark(None)

    def _right_click(self, point: QgsPointXY) -> None:
        if self._corners:
            self._close()
        else:
            self.right_clicked_idle.emit(point)

    def _close(self) -> None:
        shape = QgsGeometry.fromPolygonXY([self._corners]).makeValid()
        self._drop()
        parts = [part for part in shape.asGeometryCollection() if part.area() > 0]
        if parts:
            self.drawn.emit(QgsGeometry.unaryUnion(parts))

    def canvasDoubleClickEvent(self, event: QgsMapMouseEvent) -> None:
        if len(self._corners) > 2:
            self._close()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._drop()
