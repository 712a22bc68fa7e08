"""The legend and the table of accuracy, beside or beneath a sheet's map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from qgis.core import (
    QgsLayoutFrame,
    QgsLayoutItemLegend,
    QgsLayoutItemManualTable,
    QgsLayoutItemMap,
    QgsLayoutMultiFrame,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsPrintLayout,
    QgsRasterLayer,
    QgsTableCell,
)
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor

from ..text import hectares, tr
from .content import SheetContent
from .lettering import Lettering, add_label, as_text, beside_figures, move, place

GAP = 4.0
_SWATCH_WIDTH, _SWATCH_GAP, _ROW_GAP, _COLUMN_GAP, _CELL_MARGIN = 6.0, 2.0, 1.2, 5.0, 0.9
_STROKE = 0.2
_MIN_COLUMN_WIDTH, _MIN_NAME_WIDTH, _MAX_NAME_LINES = 70.0, 28.0, 3


@dataclass(frozen=True)
class LegendPlan:
    """The legend's rows in as many columns as fit a width."""

    content: SheetContent
    lettering: Lettering
    width: float
    most_rows: int

    @cached_property
    def places(self) -> list[int]:
        return self.content.listed(self.most_rows)

    @cached_property
    def _texts(self) -> list[str]:
        rows = [self.content.rows[place] for place in self.places]
        names = [
            tr("Class {}").format(row.name) if row.name.isdigit() else row.name for row in rows
        ]
        space = "\N{NO-BREAK SPACE}"
        return [
            f"{beside_figures(as_text(name))}: {hectares(row.hectares)}{space}ha"
            for name, row in zip(names, rows)
        ]

    @cached_property
    def columns(self) -> int:
        widest = max(map(self.lettering.width, self._texts), default=0)
        column = min(widest + _SWATCH_WIDTH + _SWATCH_GAP, _MIN_COLUMN_WIDTH)
        fitting = int((self.width + _COLUMN_GAP) / (column + _COLUMN_GAP))
        return max(min(fitting, math.ceil(len(self.places) / 2)), 1)

    @cached_property
    def labels(self) -> list[str]:
        column = (self.width + _COLUMN_GAP) / self.columns - _COLUMN_GAP
        room = column - _SWATCH_WIDTH - _SWATCH_GAP
        return [self.lettering.wrapped(text, room, _MAX_NAME_LINES) for text in self._texts]

    @property
    def is_legible(self) -> bool:
        """Names may be cut only in a panel that is at least a full column wide."""
        is_cut = any("…\n" in label for label in self.labels)
        return not is_cut or self.width >= _MIN_COLUMN_WIDTH

    @property
    def note(self) -> str:
        return self.content.legend_note(self.places)

    @cached_property
    def rows_height(self) -> float:
        heights = [self.lettering.height(label) + _ROW_GAP + _STROKE for label in self.labels] or [
            0
        ]
        # Rows do not divide evenly among columns.
        return (sum(heights) + (self.columns - 1) * max(heights)) / self.columns

    @property
    def height(self) -> float:
        note = self.lettering.wrapped(self.note, self.width)
        return self.rows_height + GAP / 2 + self.lettering.height(note)

    def add_to(
        self, layout: QgsPrintLayout, frame: QgsLayoutItemMap, layer: QgsMapLayer, box: QRectF
    ) -> float:
        """Gives its lower edge."""
        top = box.y()
        if self.places:
            legend = QgsLayoutItemLegend(layout)
            place(layout, legend, "Legend", QRectF(box.x(), top, self.width, self.rows_height))
            legend.setLinkedMap(frame)
            self._fill(legend, layer)
            size = QgsLegendRenderer(legend.model(), legend.legendSettings()).minimumSize()
            legend.attemptSetSceneRect(QRectF(box.topLeft(), size))
            top += size.height() + GAP / 2
        below = QRectF(box.x(), top, self.width, 0)
        return add_label(layout, "Legend note", self.note, self.lettering, below)

    def _fill(self, legend: QgsLayoutItemLegend, layer: QgsMapLayer) -> None:
        legend.setAutoUpdateModel(False)
        root = legend.model().rootGroup()
        root.removeAllChildren()
        node = root.addLayer(layer)
        QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
        # A raster's first entry names its band.
        first = int(isinstance(layer, QgsRasterLayer))
        QgsMapLayerLegendUtils.setLegendNodeOrder(node, [first + at for at in self.places])
        for at, label in zip(self.places, self.labels):
            QgsMapLayerLegendUtils.setLegendNodeUserLabel(node, first + at, label)
        legend.model().refreshLayerLegend(node)
        legend.setBackgroundEnabled(False)
        legend.setBoxSpace(0)
        legend.setColumnCount(self.columns)
        legend.setSplitLayer(True)
        legend.setColumnSpace(_COLUMN_GAP)
        legend.setSymbolWidth(_SWATCH_WIDTH)
        legend.setSymbolHeight(self.lettering.height("x"))
        legend.setRasterStrokeWidth(0.1)
        parts, side = QgsLegendStyle.Style, QgsLegendStyle.Side
        legend.rstyle(parts.SymbolLabel).setTextFormat(self.lettering.format)
        legend.rstyle(parts.SymbolLabel).setMargin(side.Left, _SWATCH_GAP)
        legend.rstyle(parts.Symbol).setMargin(side.Top, _ROW_GAP)


@dataclass(frozen=True)
class AccuracyPlan:
    """The account of the accuracy, and its table, at a width."""

    text: str
    cells: Sequence[Sequence[str]]
    lettering: Lettering
    width: float

    @property
    def _heading(self) -> Lettering:
        return Lettering(self.lettering.points, bold=True)

    @cached_property
    def widths(self) -> list[float]:
        """Of the columns' text. The names get what the figures leave."""
        needed = [max(map(self._heading.width, column)) for column in zip(*self.cells)]
        room = self.width - sum(needed[1:]) - 2 * _CELL_MARGIN * len(needed)
        spare = min(max(room - needed[0], 0) / len(needed), GAP)
        return [min(needed[0] + spare, room), *(width + spare for width in needed[1:])]

    @property
    def fits(self) -> bool:
        names = max(self._heading.width(row[0]) for row in self.cells)
        return self.widths[0] >= min(names, _MIN_NAME_WIDTH)

    @cached_property
    def _rows(self) -> list[list[str]]:
        return [
            [self.lettering.wrapped(name, self.widths[0], _MAX_NAME_LINES), *figures]
            for name, *figures in self.cells[1:]
        ]

    @property
    def text_height(self) -> float:
        return self.lettering.height(self.lettering.wrapped(self.text, self.width))

    @property
    def table_height(self) -> float:
        names = ["heading", *(row[0] for row in self._rows)]
        return sum(self.lettering.height(name) + 2 * _CELL_MARGIN + _STROKE for name in names)

    def add_table(self, layout: QgsPrintLayout, box: QRectF, page: int) -> None:
        """On a page of its own, it goes on to further ones as it needs."""
        table = QgsLayoutItemManualTable.create(layout)
        layout.addMultiFrame(table)
        rows = [list(map(QgsTableCell, row)) for row in (self.cells[0], *self._rows)]
        for cell in (cell for row in rows for cell in row[1:]):
            cell.setHorizontalAlignment(Qt.AlignmentFlag.AlignRight)
        # The table's own header could not be aligned with the figures.
        for cell in rows[0]:
            cell.setTextFormat(self._heading.format)
        table.setTableContents(rows)
        table.setColumnWidths(self.widths)
        table.setContentTextFormat(self.lettering.format)
        table.setCellMargin(_CELL_MARGIN)
        table.setVerticalGrid(False)
        table.setGridStrokeWidth(0.1)
        table.setGridColor(QColor("#999999"))
        frame = QgsLayoutFrame(layout, table)
        table.addFrame(frame)
        move(frame, "Accuracy by class", box, page)
        if page:
            table.setResizeMode(QgsLayoutMultiFrame.ResizeMode.RepeatUntilFinished)
