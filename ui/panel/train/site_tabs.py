"""What the sites show: each class's signature, two bands plotted, and the sites to check."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.core import QgsFeature
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QLabel,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ....core.arrays import group_means
from ....core.learn.diagnostics import site_doubts
from ....core.learn.training import Trained
from ....geodata.sites.sites import Sites
from ....geodata.train.learning import LiveFit
from ...palettes import coloured
from ...text import percent, tr
from ..charts import LineChart, ScatterChart
from ..widgets import RowTable, narrow, side_by_side

_MAX_DOUBTS = 200


class SiteTabs(QTabWidget):
    visited = pyqtSignal(QgsFeature)
    relabelled = pyqtSignal(QgsFeature, str)
    deleted = pyqtSignal(QgsFeature)

    def __init__(self) -> None:
        super().__init__()
        self._fit: LiveFit | None = None
        self._chosen = ""
        self._bands: Sequence[str] = ()
        self._doubts: list[tuple[QgsFeature, str]] = []
        empty = tr("Add sites of two classes.")
        self.signatures, self.scatter = LineChart(empty), ScatterChart(empty)
        self.across, self.up = narrow(QComboBox()), narrow(QComboBox())
        self.doubts = RowTable([tr("Site's class"), tr("Looks like"), tr("Doubt")], [0, 1], 2)
        self.doubts.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.relabel, self.delete = (
            QPushButton(tr("Give it that class")),
            QPushButton(tr("Delete it")),
        )
        self.addTab(self.signatures, tr("Signatures"))
        axes = QLabel(tr("Up")), self.up, QLabel(tr("Across")), self.across
        self.addTab(_above(self.scatter, axes), tr("Scatter"))
        self.addTab(_above(self.doubts, (self.relabel, self.delete)), tr("To check"))
        for box in (self.across, self.up):
            box.currentIndexChanged.connect(lambda _: self._plot())
        self.doubts.itemSelectionChanged.connect(self._visit)
        self.relabel.clicked.connect(lambda: self.relabelled.emit(*self._doubt()))
        self.delete.clicked.connect(lambda: self.deleted.emit(self._doubt()[0]))
        self.forget_doubts()

    def set_bands(self, names: Sequence[str], across: int, up: int) -> None:
        self._bands = names
        for box, place in ((self.across, across), (self.up, up)):
            box.addItems(names)
            box.setCurrentIndex(place)

    def show_fit(self, fit: LiveFit | None) -> None:
        self._fit = fit
        self._plot()

    def emphasise(self, name: str) -> None:
        self._chosen = name
        self._plot()

    def _plot(self) -> None:
        if not self._fit:
            self.signatures.show_lines([], np.zeros((0, 0)), [])
            self.scatter.show_points(np.zeros((0, 2)), np.zeros(0), [])
            return
        data, legend = self._fit.data, coloured(self._fit.sites.legend)
        values, classes = data.rows.bands, data.site_class[data.site]
        chosen = [place for place, name in enumerate(legend.names) if name == self._chosen]
        means = group_means(classes, values, len(legend), data.pixels)
        self.signatures.show_lines(self._bands, means, legend.colours, chosen)
        pair = [self.across.currentIndex(), self.up.currentIndex()]
        self.scatter.show_points(values[:, pair], classes, legend.colours)

    def show_doubts(self, sites: Sites, trained: Trained) -> None:
        doubts, legend = site_doubts(trained), coloured(sites.legend)
        order = doubts.order[doubts.doubt[doubts.order] > 0]
        listed, names = order[:_MAX_DOUBTS].tolist(), legend.names
        self._doubts = [(sites.features.rows[at], names[doubts.looks_like[at]]) for at in listed]
        rows = [
            (names[sites.classes[at]], names[doubts.looks_like[at]], percent(doubts.doubt[at]))
            for at in listed
        ]
        self.doubts.fill(rows, [legend.colours[sites.classes[at]] for at in listed])
        self.setTabText(2, tr("To check ({})").format(len(order)))

    def forget_doubts(self) -> None:
        """After an edit they may be of sites that are gone."""
        self._doubts = []
        self.doubts.fill([])
        self.setTabText(2, tr("To check"))
        self._visit()

    def _doubt(self) -> tuple[QgsFeature, str]:
        return self._doubts[self.doubts.chosen()[0]]

    def _visit(self) -> None:
        chosen = bool(self.doubts.chosen())
        self.relabel.setEnabled(chosen)
        self.delete.setEnabled(chosen)
        if chosen:
            self.visited.emit(self._doubt()[0])


def _above(main: QWidget, row: Sequence[QWidget]) -> QWidget:
    both = QWidget()
    column = QVBoxLayout(both)
    column.setContentsMargins(2, 2, 2, 2)
    column.setSpacing(2)
    column.addWidget(main, 1)
    column.addLayout(side_by_side(*row))
    return both
