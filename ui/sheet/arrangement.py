"""Arranging a sheet so that its map is as large as the legend and the table allow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from qgis.core import QgsLayoutItemPage, QgsLayoutSize, QgsMapLayer, QgsPrintLayout, QgsProject
from qgis.PyQt.QtCore import QRectF

from ...core.choices import Choice
from ...core.errors import LandClassError
from ..text import tr
from .content import SheetContent
from .lettering import Lettering, add_label
from .map_frame import ANNOTATION_ROOM, SCALE_BAR_ROOM, MapView, add_map
from .panel import GAP, AccuracyPlan, LegendPlan


class Paper(Choice):
    A4 = "a4"
    A3 = "a3"


class Orientation(Choice):
    AUTO = "auto"
    PORTRAIT = "portrait"
    LANDSCAPE = "landscape"


# In millimetres, as every length here is.
_PAPER_SIZES = {Paper.A4: (210, 297), Paper.A3: (297, 420)}
_TEXT_POINTS = {Paper.A4: 9.0, Paper.A3: 11.0}
_MARGIN = 12.0
_SIDE_PANEL_SHARES = (0.2, 0.28, 0.36, 0.48)
_MIN_MAP_SHARE = 0.33
_MAX_ROWS_BESIDE_MAP = 12
_MAX_TITLE_LETTERS = 60
# Tried in turn until one fits: the legend's most rows, and its text's size against the usual.
_LEGEND_SIZES = ((60, 1.0), (60, 0.8), (30, 0.8), (12, 0.8))


@dataclass(frozen=True)
class _Arrangement:
    page: QRectF
    frame: QRectF
    panel: QRectF
    legend: LegendPlan
    accuracy: AccuracyPlan | None
    table_is_overleaf: bool


class SheetDesigner:
    def __init__(
        self, content: SheetContent, view: MapView, paper: Paper, orientation: Orientation
    ) -> None:
        self._content, self._view, self._paper = content, view, paper
        points = _TEXT_POINTS[paper]
        is_long = len(content.title) > _MAX_TITLE_LETTERS
        self._title = Lettering(points * (1.6 if is_long else 2.1), bold=True)
        self._subtitle, self._small = Lettering(points * 1.2), Lettering(points * 0.8)
        self._footer = " · ".join(filter(None, (content.credit, view.description)))
        short, long = _PAPER_SIZES[paper]
        self._pages = {
            Orientation.PORTRAIT: [QRectF(0, 0, short, long)],
            Orientation.LANDSCAPE: [QRectF(0, 0, long, short)],
        }.get(orientation, [QRectF(0, 0, short, long), QRectF(0, 0, long, short)])

    def layout(self, layer: QgsMapLayer, project: QgsProject) -> QgsPrintLayout:
        content, chosen = self._content, self._best()
        layout = QgsPrintLayout(project)
        layout.initializeDefaults()
        size = QgsLayoutSize(chosen.page.width(), chosen.page.height())
        layout.pageCollection().page(0).setPageSize(size)
        inner = _within_margins(chosen.page)
        below = add_label(layout, "Title", content.title, self._title, inner)
        add_label(layout, "Subtitle", content.subtitle, self._subtitle, _from(inner, below))
        footer = _from(inner, inner.bottom() - _height(self._footer, self._small, inner))
        add_label(layout, "Credit", self._footer, self._small, footer)
        frame = add_map(layout, layer, self._view, chosen.frame, self._small)
        below = chosen.legend.add_to(layout, frame, layer, chosen.panel)
        if accuracy := chosen.accuracy:
            box = _from(chosen.panel, below + GAP)
            below = add_label(layout, "Accuracy", accuracy.text, accuracy.lettering, box)
            if chosen.table_is_overleaf:
                self._add_second_page(layout, size, inner)
            else:
                box = QRectF(box.x(), below + GAP / 2, box.width(), accuracy.table_height + GAP / 2)
                accuracy.add_table(layout, box, page=0)
        return layout

    def _add_second_page(self, layout: QgsPrintLayout, size: QgsLayoutSize, inner: QRectF) -> None:
        page = QgsLayoutItemPage(layout)
        page.setPageSize(size)
        layout.pageCollection().addPage(page)
        heading = tr("{}: accuracy and area by class").format(self._content.title)
        below = add_label(layout, "Table title", heading, self._subtitle, inner, page=1)
        lettering = Lettering(_TEXT_POINTS[self._paper])
        table = AccuracyPlan("", self._content.table, lettering, inner.width())
        table.add_table(layout, _from(inner, below + GAP), page=1)

    def _best(self) -> _Arrangement:
        is_short = len(self._content.table) <= _MAX_ROWS_BESIDE_MAP + 1
        for (rows, shrink), overleaf in product(_LEGEND_SIZES, (False, True)[not is_short :]):
            lettering = Lettering(_TEXT_POINTS[self._paper] * shrink)
            fitting = [
                arrangement
                for page in self._pages
                for arrangement in self._arrangements(page, lettering, rows, overleaf)
            ]
            if fitting:
                return min(fitting, key=self._coarseness)
        raise LandClassError(
            "The title, subtitle and credit leave no room for the map. Shorten them, or use A3."
        )

    def _coarseness(self, arrangement: _Arrangement) -> tuple[float, float]:
        """At one scale, the wider panel is better: its names wrap less."""
        frame = arrangement.frame
        units = self._view.units_per_millimetre(frame.width(), frame.height())
        return units, -arrangement.panel.width()

    def _arrangements(
        self, page: QRectF, lettering: Lettering, rows: int, overleaf: bool
    ) -> Iterator[_Arrangement]:
        """Those that fit, with the panel beneath the map or at its side."""
        content, inner = self._content, _within_margins(page)
        head = _height(content.title, self._title, inner)
        head += _height(content.subtitle, self._subtitle, inner)
        foot = _height(self._footer, self._small, inner)
        body = inner.adjusted(0, head + GAP, 0, -foot - GAP)
        beneath_frame = ANNOTATION_ROOM + (SCALE_BAR_ROOM if self._view.has_scale else GAP)
        for share in (1, *_SIDE_PANEL_SHARES):
            width = share * body.width()
            legend, accuracy = LegendPlan(content, lettering, width, rows), None
            height = legend.height
            if content.table:
                note = tr("The table is on the next page.") if overleaf else ""
                text = f"{content.accuracy} {note}".strip()
                accuracy = AccuracyPlan(text, content.table, lettering, width)
                if not overleaf and not accuracy.fits:
                    continue
                height += GAP + accuracy.text_height
                height += 0 if overleaf else GAP + accuracy.table_height
            frame = body.adjusted(ANNOTATION_ROOM, 0, 0, -beneath_frame)
            if share == 1:
                frame.setBottom(frame.bottom() - height)
                panel = _from(body, body.bottom() - height)
            else:
                frame.setRight(frame.right() - width - GAP * 1.5)
                panel = QRectF(body.right() - width, body.y(), width, body.height())
            has_room = frame.height() >= _MIN_MAP_SHARE * page.height()
            if has_room and height <= body.height() and legend.is_legible:
                yield _Arrangement(page, frame, panel, legend, accuracy, overleaf)


def _within_margins(page: QRectF) -> QRectF:
    return page.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)


def _from(box: QRectF, top: float) -> QRectF:
    return box.adjusted(0, top - box.y(), 0, 0)


def _height(text: str, lettering: Lettering, box: QRectF) -> float:
    return lettering.height(lettering.wrapped(text, box.width()))
