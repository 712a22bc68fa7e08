"""The class scheme on the Train page: choosing a class, and editing the scheme."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from pathlib import Path

from qgis.gui import QgsColorDialog
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QTableWidgetItem,
)

from ....core.legend import ClassKey, Legend, class_key
from ....core.train import scheme_edits
from ....geodata.errors import writing
from ...palettes import coloured
from ...text import percent, tr
from ..files import csv_of, scheme_rows, work_path
from ..page import PanelPage
from ..widgets import CLASS_KEYS, RowTable, icon_button, side_by_side

_KEY, _NAME, _CODE = range(3)
_MIN_ROWS, _MAX_ROWS_IN_SIGHT = 5, 12


class ClassList:
    def __init__(
        self, page: PanelPage, change: Callable[[Legend, Sequence[int | None]], None]
    ) -> None:
        """`change` is given a new scheme, and each old class's position in it."""
        self._page, self._change, self._reader = page, change, page.new_worker()
        self.legend = Legend((), ())
        self.counts: dict[ClassKey | None, int] = {}
        self.accuracies: dict[ClassKey | None, float] = {}
        self.table = RowTable(
            [tr("Key"), tr("Class"), tr("Code"), tr("Sites"), tr("Right")], [_NAME], _MIN_ROWS
        )
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setToolTip(tr("Double-click a colour, a name or a code to change it."))
        self.table.horizontalHeaderItem(4).setToolTip(
            tr("The share of the class's pixels that is right when their site is held out.")
        )
        self.entry = QLineEdit()
        self.entry.setPlaceholderText(tr("New class, then Enter"))
        self.remove = icon_button("symbologyRemove.svg", tr("Remove the class and its sites"))
        load = icon_button("mActionFileOpen.svg", tr("Load a class scheme from a table"))
        save = icon_button("mActionFileSave.svg", tr("Save the class scheme as a table"))
        page.column.addWidget(self.table, 3)
        page.column.addLayout(side_by_side(self.entry, self.remove, load, save))

        self.entry.returnPressed.connect(page.tried(self._add))
        self.entry.textEdited.connect(self._hear_key)
        self.entry.editingFinished.connect(self._drop_key)
        self.remove.clicked.connect(page.tried(self._remove))
        load.clicked.connect(
            page.tried(partial(self._ask_file, QFileDialog.getOpenFileName, self.load))
        )
        save.clicked.connect(
            page.tried(partial(self._ask_file, QFileDialog.getSaveFileName, self.save))
        )
        self.table.itemDoubleClicked.connect(page.tried(self._edit, 1))
        self.table.itemChanged.connect(page.tried(self._edited, 1))
        page.add_keys({key: partial(self.choose, place) for place, key in enumerate(CLASS_KEYS)})

    @property
    def chosen(self) -> int | None:
        return next(iter(self.table.chosen()), None)

    def choose(self, place: int) -> None:
        if place < len(self.legend):
            self.table.setCurrentCell(place, _NAME)

    def _hear_key(self, text: str) -> None:
        """After naming the classes the focus is still in the box, where the first key is pressed.
        The text stays until the focus goes, since it may be the start of a name."""
        if text.isascii() and text.isdigit():
            self.choose(CLASS_KEYS.index(text[-1]))

    def _drop_key(self) -> None:
        if self.entry.text().isdigit():
            self.entry.clear()

    def refresh(self) -> None:
        legend, rows = self.legend, []
        for place, (code, name) in enumerate(zip(legend.codes, legend.names)):
            figures = (
                self.counts.get(class_key(name), 0),
                percent(self.accuracies.get(class_key(name))),
            )
            rows.append([CLASS_KEYS[place : place + 1], name, code, *figures])
        self.table.fill(rows, legend.colours)
        self.table.fit_rows(_MIN_ROWS, _MAX_ROWS_IN_SIGHT)
        if self.chosen is None:
            self.choose(0)
        self.remove.setEnabled(bool(rows))

    def _keeping_places(self, legend: Legend) -> None:
        self._change(coloured(legend), range(len(self.legend)))

    def _add(self) -> None:
        if name := self.entry.text().strip():
            self._keeping_places(scheme_edits.with_class(self.legend, name))
            self.entry.clear()
            self.choose(len(self.legend) - 1)

    def _remove(self) -> None:
        if (place := self.chosen) is None:
            return
        name = self.legend.names[place]
        question = tr("Delete the sites of “{}” too? Undo brings them back.").format(escape(name))
        if self.counts.get(class_key(name)):
            answer = QMessageBox.question(self.table, "LandClass", f"<p>{question}</p>")
            if answer != QMessageBox.StandardButton.Yes:
                return
        kept = [at for at in range(len(self.legend)) if at != place]
        self._change(self.legend.subset(kept), [*range(place), None, *range(place, len(kept))])

    def _edit(self, item: QTableWidgetItem) -> None:
        if item.column() in (_NAME, _CODE):
            self.table.editItem(item)
        elif item.column() == _KEY:
            colour = QgsColorDialog.getColor(item.data(Qt.ItemDataRole.DecorationRole), self.table)
            self.recolour(item.row(), colour)

    def recolour(self, place: int, colour: QColor) -> None:
        if colour.isValid():
            code, name = self.legend.codes[place], self.legend.names[place]
            self._keeping_places(
                scheme_edits.changed(self.legend, place, code, name, colour.name())
            )

    def _edited(self, item: QTableWidgetItem) -> None:
        place = item.row()
        name, code = (self.table.item(place, column).text() for column in (_NAME, _CODE))
        # A class that had only a code gets a colour that suits its new name.
        had_name = self.legend.names[place] != str(self.legend.codes[place])
        colour = self.legend.colours[place] if had_name or item.column() == _CODE else ""
        try:
            number = scheme_edits.checked_code(code)
            self._keeping_places(scheme_edits.changed(self.legend, place, number, name, colour))
        finally:
            self.refresh()

    def _ask_file(self, ask: Callable[..., tuple[str, str]], use: Callable[[str], None]) -> None:
        path, _ = ask(
            self.table, tr("Class scheme"), str(work_path("classes", ".csv")), "CSV (*.csv)"
        )
        if path:
            use(path)

    def load(self, path: str) -> None:
        def adopt(scheme: Legend) -> None:
            legend, places = scheme_edits.adopting(self.legend, scheme)
            own = dict(zip(map(class_key, self.legend.names), self.legend.colours))
            self._change(coloured(legend, own), places)

        self._reader.replace(self._page.reading(SCHEME=path).scheme, adopt)

    def save(self, path: str) -> None:
        with writing(path):
            Path(path).write_bytes(csv_of(scheme_rows(self.legend)))
