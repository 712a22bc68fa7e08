"""The second interpreter's turn, and the points on which the two disagree."""

from __future__ import annotations

import math

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QLabel, QSpinBox, QVBoxLayout, QWidget

from ....core.legend import Legend
from ....geodata.accuracy import interpretation
from ....geodata.accuracy.interpretation import Point
from ....geodata.panel_state.page_settings import read_settings, write_settings
from ...text import tr
from ..widgets import RowTable, plain_label, side_by_side

_SETTINGS = {"second_turn": False, "second_percent": 20}


class SecondBox(QWidget):
    changed = pyqtSignal()
    chosen = pyqtSignal(int)
    """The place of a disputed point that was clicked."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        super().__init__()
        self._layer, saved = layer, read_settings(layer, _SETTINGS)
        self.disputed: list[int] = []
        self.turn, self.percent = QCheckBox(tr("I am the second interpreter")), QSpinBox()
        self.turn.setChecked(saved["second_turn"])
        self.percent.setRange(1, 100)
        self.percent.setSuffix(" %")
        self.percent.setValue(saved["second_percent"])
        self.percent.setKeyboardTracking(False)
        self.summary = plain_label()
        self.table = RowTable([tr("Point"), tr("First"), tr("Second")], [1, 2], 4)
        column = QVBoxLayout(self)
        column.addWidget(self.turn)
        column.addLayout(side_by_side(QLabel(tr("Share of the points")), self.percent))
        column.addWidget(self.summary)
        column.addWidget(self.table, 1)
        self.turn.toggled.connect(self.changed)
        self.percent.valueChanged.connect(self.changed)
        self.table.cellClicked.connect(lambda row, _: self.chosen.emit(self.disputed[row]))

    @property
    def is_second(self) -> bool:
        return self.turn.isChecked()

    def take_turn(self, points: list[Point]) -> list[Point]:
        """Those for whoever's turn it is. They are in random order, so the first are a sample."""
        if not self.is_second:
            write_settings(self._layer, second_turn=False)
            return points
        write_settings(self._layer, second_turn=True, second_percent=self.percent.value())
        interpretation.add_fields(self._layer, for_second=True)
        return points[: math.ceil(len(points) * self.percent.value() / 100)]

    def show_disputes(self, points: list[Point], legend: Legend) -> None:
        """The second interpreter must not see the first one's answers."""
        both = [at for at, point in enumerate(points) if point.answer and point.second]
        self.disputed = [at for at in both if not self.is_second and points[at].is_disputed(legend)]
        self.table.fill([(at + 1, points[at].answer, points[at].second) for at in self.disputed])
        if self.is_second:
            text = tr("The first interpreter's answers and notes are hidden from you.")
        elif self.disputed:
            text = tr("Disputes to settle: {}. Click one, and give the class that you agree on.")
        elif both:
            text = tr("No dispute is left to settle.")
        else:
            text = tr("Someone else can answer a share of the points, without seeing your answers.")
        self.summary.setText(text.format(len(self.disputed)))
