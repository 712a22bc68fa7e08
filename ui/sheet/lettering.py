"""Text on a sheet: measured, wrapped and placed. Lengths are in millimetres."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from qgis.core import QgsLayout, QgsLayoutItem, QgsLayoutItemLabel, QgsLayoutPoint, QgsTextFormat
from qgis.PyQt.QtCore import QRectF
from qgis.PyQt.QtGui import QColor, QFont, QFontMetricsF, QTextLayout

INK = "#222222"
_MILLIMETRES_PER_POINT = 25.4 / 72
# Fonts are measured at this size in pixels, where rounding does not matter.
_MEASURED_SIZE = 200
# QGIS wraps a label again if a line is a hair too wide.
_WIDTH_MARGIN = 1.03


@dataclass(frozen=True)
class Lettering:
    points: float
    bold: bool = False

    @cached_property
    def _font(self) -> QFont:
        font = QFont("Arial")
        font.setBold(self.bold)
        font.setPixelSize(_MEASURED_SIZE)
        return font

    @property
    def _scale(self) -> float:
        return self.points * _MILLIMETRES_PER_POINT / _MEASURED_SIZE

    @property
    def format(self) -> QgsTextFormat:
        text_format = QgsTextFormat()
        text_format.setFont(self._font)
        text_format.setSize(self.points)
        text_format.setColor(QColor(INK))
        return text_format

    def width(self, text: str) -> float:
        widest = max(map(QFontMetricsF(self._font).horizontalAdvance, text.split("\n")))
        return widest * self._scale * _WIDTH_MARGIN

    def height(self, text: str) -> float:
        lines = text.count("\n") + 1 if text else 0
        return lines * QFontMetricsF(self._font).lineSpacing() * self._scale

    def wrapped(self, text: str, width: float, most_lines: int = 99) -> str:
        """Broken where its script allows. Beyond so many lines, the middle is left out."""
        text = " ".join(filter(None, text.replace("\n", " ").split(" ")))
        layout, lines = QTextLayout(text, self._font), []
        options = layout.textOption()
        options.setWrapMode(options.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout.setTextOption(options)
        # Qt counts in UTF-16.
        units = text.encode("utf-16-le")
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(width / self._scale / _WIDTH_MARGIN)
            start, stop = line.textStart(), line.textStart() + line.textLength()
            lines.append(units[2 * start : 2 * stop].decode("utf-16-le").strip())
        layout.endLayout()
        if len(lines) > most_lines:
            lines = [*lines[: most_lines - 2], lines[most_lines - 2][:-2] + "…", lines[-1]]
        return "\n".join(lines)


def as_text(text: str) -> str:
    """A layout would run what stands between [% and %] as an expression."""
    return text.replace("[%", "[ %")


def beside_figures(name: str) -> str:
    """Without these marks, the figures after an Arabic or Hebrew name would join its direction."""
    is_right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name)
    mark = "\N{LEFT-TO-RIGHT MARK}"
    return f"{mark}{name}{mark}" if is_right_to_left else name


def place(layout: QgsLayout, item: QgsLayoutItem, name: str, box: QRectF, page: int = 0) -> None:
    layout.addLayoutItem(item)
    move(item, name, box, page)


def move(item: QgsLayoutItem, name: str, box: QRectF, page: int) -> None:
    """`name` is what the layout's list of items shows."""
    item.setId(name)
    item.attemptSetSceneRect(box)
    item.attemptMove(QgsLayoutPoint(box.x(), box.y()), page=page)


def add_label(
    layout: QgsLayout, name: str, text: str, lettering: Lettering, box: QRectF, page: int = 0
) -> float:
    """From the top of the box, and as high as the text needs. Gives its lower edge."""
    height = lettering.height(lettering.wrapped(text, box.width()))
    if text:
        label = QgsLayoutItemLabel(layout)
        label.setText(as_text(text))
        label.setTextFormat(lettering.format)
        place(layout, label, name, QRectF(box.x(), box.y(), box.width(), height + 1), page)
    return box.y() + height
