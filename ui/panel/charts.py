"""Charts of band values: signatures, a time series, and two bands against each other."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from html import escape

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF

from ...core.arrays import Array, spread_evenly
from ..reports.charts import ticks
from ..text import number, short_names, shortened
from .plots import Plot

# Bands this many times smaller than the next, as NDVI is beside reflectance, get their own axis.
_MIN_SCALE_RATIO = 8
_MAX_NAME_LENGTH = 14


def small_values(values: Array) -> Array:
    """Which columns of values (lines, points) are far smaller than all the others."""
    size = np.nan_to_num(np.abs(values)).max(axis=0, initial=0)
    ordered = np.sort(size[size > 0])
    steps = ordered[1:] / ordered[:-1]
    if not len(steps) or steps.max() < _MIN_SCALE_RATIO:
        return np.zeros(len(size), bool)
    return size <= ordered[steps.argmax()]


def _ticks_of(values: Array) -> Array:
    known = values[np.isfinite(values)]
    return ticks(float(known.min()), float(known.max())) if len(known) else np.array([0.0, 1.0])


def _share(values: Array, marks: Array) -> Array:
    return (values - marks[0]) / (marks[-1] - marks[0])


class _Chart(Plot):
    """With an axis of values on the left, and perhaps a second on the right."""

    def __init__(self, empty: str) -> None:
        super().__init__()
        self.empty = empty
        self.axes: list[Array] = []
        self.setMinimumHeight(7 * self.fontMetrics().height())

    def area(self) -> QRectF:
        metrics = self.fontMetrics()
        line = metrics.height()
        widths = [max(metrics.horizontalAdvance(number(v)) for v in axis) for axis in self.axes]
        left, right = (width + 0.6 * line for width in [*widths, 0, 0][:2])
        return QRectF(self.rect()).adjusted(left, 0.7 * line, -right, -1.6 * line)

    def draw(self, painter: QPainter, ink: QColor) -> None:
        painter.setPen(ink)
        if not self.axes:
            painter.drawText(QRectF(self.rect()), int(Qt.AlignmentFlag.AlignCenter), self.empty)
            return
        metrics, faint = self.fontMetrics(), QColor(ink)
        faint.setAlpha(40)
        for side, marks in enumerate(self.axes):
            step = int(len(marks) * metrics.height() // max(self.area().height(), 1)) + 1
            for mark in marks[::step]:
                level, text = float(_share(mark, marks)), number(mark)
                if not side:
                    self.curve(painter, [(0, level), (1, level)], QPen(faint, 1))
                across = 4 if side else -4 - metrics.horizontalAdvance(text)
                painter.setPen(ink)
                painter.drawText(
                    self.place(side, level) + QPointF(across, metrics.ascent() / 2.5), text
                )
        self.draw_values(painter, ink)

    def label(self, painter: QPainter, ink: QColor, xs: Array, texts: Sequence[str]) -> None:
        """Along the bottom, as many as have room."""
        metrics, free = self.fontMetrics(), 0.0
        painter.setPen(ink)
        for x, text in sorted(zip(xs.tolist(), texts)):
            width, at = metrics.horizontalAdvance(text), self.place(x, 0)
            left = min(max(at.x() - width / 2, 0), self.width() - width)
            if left >= free:
                painter.drawLine(at, at + QPointF(0, 3))
                painter.drawText(QPointF(left, at.y() + 1.15 * metrics.height()), text)
                free = left + width + metrics.height() / 3

    def dots(self, painter: QPainter, xs: Array, ys: Array, colour: QColor, size: float) -> None:
        area, seen = self.area(), (ys >= 0) & (ys <= 1)
        across, down = area.left() + xs * area.width(), area.bottom() - ys * area.height()
        painter.setPen(QPen(colour, size, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        painter.drawPoints(QPolygonF(map(QPointF, across[seen].tolist(), down[seen].tolist())))


class LineChart(_Chart):
    """Lines across bands, or across dates."""

    clicked = pyqtSignal(int)

    def __init__(self, empty: str) -> None:
        super().__init__(empty)
        self._names: Sequence[str] = ()
        self._x, self.values, self._small = np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0), bool)
        self._colours: Sequence[str] = ()
        self._chosen: Collection[int] = ()
        self._marked: Collection[int] = ()
        self.setMouseTracking(True)

    def show_lines(
        self,
        names: Sequence[str],
        values: Array,
        colours: Sequence[str],
        chosen: Collection[int] = (),
        times: Array | None = None,
    ) -> None:
        """`values` is (lines, names). Without `times` the names are bands, evenly spaced."""
        self._names, self.values, self._colours, self._chosen = names, values, colours, chosen
        if times is None:
            self._x, small = (
                (np.arange(len(names)) + 0.5) / max(len(names), 1),
                small_values(values),
            )
        else:
            self._x = 0.02 + 0.96 * (times - times[0]) / (np.ptp(times) or 1)
            small = small_values(values.T)[:, None]
        self._small = np.broadcast_to(small, values.shape)
        parts = [values[side] for side in (~self._small, self._small) if side.any()]
        self.axes = list(map(_ticks_of, parts)) if np.isfinite(values).any() else []
        self.update()

    def mark(self, places: Collection[int]) -> None:
        self._marked = places
        self.update()

    def draw_values(self, painter: QPainter, ink: QColor) -> None:
        names = [shortened(name, _MAX_NAME_LENGTH) for name in short_names(self._names)]
        on_right = self._small.all(axis=0)
        names = [f"{name} →" if is_right else name for name, is_right in zip(names, on_right)]
        self.label(painter, ink, self._x, names)
        for x in (self._x[place] for place in self._marked):
            self.curve(painter, [(x, 0), (x, 1)], QPen(QColor("#d55e00"), 1, Qt.PenStyle.DashLine))
        for row in sorted(range(len(self.values)), key=self._chosen.__contains__):
            colour, chosen = QColor(self._colours[row] or ink), row in self._chosen
            colour.setAlpha(255 if chosen or not self._chosen else 110)
            for marks, side in zip(self.axes, (~self._small[row], self._small[row])):
                xs, ys = self._x[side], _share(self.values[row, side], marks)
                self.curve(painter, zip(xs, ys), QPen(colour, 3 if chosen else 1.5))
                if len(xs) < 3 or len(self.values) == 1:
                    self.dots(painter, xs, ys, colour, 7 if chosen else 5)

    def _nearest(self, event: QMouseEvent) -> int:
        x = (event.pos().x() - self.area().left()) / self.area().width()
        return int(np.abs(self._x - x).argmin())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.axes:
            self.setToolTip(f"<p>{escape(self._names[self._nearest(event)])}</p>")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.axes:
            self.clicked.emit(self._nearest(event))


class ScatterChart(_Chart):
    def __init__(self, empty: str) -> None:
        super().__init__(empty)
        self._clouds: list[tuple[Array, str]] = []
        self._across = np.zeros(0)

    def show_points(self, values: Array, classes: Array, colours: Sequence[str]) -> None:
        """`values` is (n, 2), across and up. Each class shows a few hundred of its own."""
        groups = [values[classes == place].astype(float) for place in range(len(colours))]
        self._clouds = [(g[spread_evenly(len(g), 300)], c) for g, c in zip(groups, colours)]
        self._across = _ticks_of(values[:, 0])
        self.axes = [_ticks_of(values[:, 1])] if len(values) else []
        self.update()

    def draw_values(self, painter: QPainter, ink: QColor) -> None:
        self.label(
            painter, ink, _share(self._across, self._across), list(map(number, self._across))
        )
        for cloud, colour in self._clouds:
            xs, ys = _share(cloud[:, 0], self._across), _share(cloud[:, 1], self.axes[0])
            self.dots(painter, xs, ys, QColor(colour), 3)
