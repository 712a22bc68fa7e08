"""What labelling and recoding share: a list whose rows are given classes, and shown on the map."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from qgis.core import QgsMapLayer, QgsPalettedRasterRenderer, QgsPointXY, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QPushButton

from ....core.legend import class_key, tidy
from ...text import tr
from ..blindfold import Blindfold
from ..enhancement import Enhancement
from ..layer_kinds import is_image, is_map
from ..map_tools import ClickTool
from ..page import PanelPage, show_layer
from ..undo import History
from ..widgets import RowTable, narrow, side_by_side, text_button
from . import cluster_layer


class ListPage(PanelPage):
    """A subclass sets `values`."""

    def __init__(
        self,
        iface: QgisInterface,
        layer: QgsMapLayer,
        title: str,
        headings: Sequence[str],
        wide: Sequence[int],
    ) -> None:
        super().__init__(iface, layer, title)
        self.values: list[Any] = []
        """Each row's value in the layer."""
        self.history = History(self.bring_about, self.tried)
        self.table = RowTable(headings, wide, 6)
        self.entry = class_box()
        self.entry.setToolTip(tr("Choose rows, then pick a class, or type one and press Enter."))
        self.pick = text_button(tr("Pick on map"))
        self.show_all = text_button(tr("Show all"))
        self.entry.lineEdit().setPlaceholderText(tr("Of the chosen rows"))
        self.flicker = text_button(tr("Hide (F)"), tr("Flick between the map and what is beneath."))
        self.flicker.setCheckable(True)
        self.apply_labels = QPushButton()
        self.tool = self.add_tool(ClickTool(self.canvas, self.pick))

        entry = side_by_side(QLabel(tr("Class")), self.entry)
        buttons = side_by_side(self.pick, self.show_all, self.flicker)
        buttons.addStretch()
        self.history.add_to(entry)
        self.column.addWidget(self.table, 3)
        self.column.addLayout(entry)
        self.column.addLayout(buttons)
        self.footer.addWidget(self.status)
        self.footer.addWidget(self.apply_labels)

        self.tool.clicked.connect(self._choose_at)
        self.table.itemSelectionChanged.connect(self._chose)
        self.entry.lineEdit().returnPressed.connect(self.tried(self._assign))
        self.entry.activated.connect(self.tried(self._assign))
        self.show_all.clicked.connect(self.table.clearSelection)
        self.flicker.toggled.connect(self._flick)
        self._other_maps = Blindfold()
        self.on_leaving.callback(self._other_maps.lift)
        self.on_leaving.callback(self.flicker.setChecked, False)
        self.add_keys({"F": self.flicker.click, **self.history.keys})
        self.enhancement = Enhancement(self)
        shown = QgsProject.instance().layerTreeRoot().checkedLayers()
        self.enhancement.set_images([image.id() for image in shown if is_image(image)][:1])

    @abstractmethod
    def bring_about(self, state: Any) -> None:
        """Take on a state from the history of edits."""

    @abstractmethod
    def assign(self, rows: list[int], name: str) -> None:
        """Give those rows that class, as an edit that can be undone."""

    @abstractmethod
    def repaint_rows(self) -> None:
        """Draw the rows' classes on the map, after an edit or a new choice of rows."""

    def show_on_map(self, colours: Sequence[str], names: Sequence[str]) -> None:
        if not self.values:
            return
        entries = list(zip(self.values, colours, names))
        if isinstance(self.own_renderer, QgsPalettedRasterRenderer):
            # Unclassified pixels have no row.
            unlisted = (
                entry for entry in self.own_renderer.classes() if entry.value not in self.values
            )
            entries += [(entry.value, entry.color.name(), entry.label) for entry in unlisted]
        self.show_renderer(cluster_layer.renderer(self.layer, entries, set(self.table.chosen())))

    def _chose(self) -> None:
        self.flicker.setChecked(False)
        self._uncover_image()
        self.repaint_rows()

    def _flick(self, hidden: bool) -> None:
        show_layer(self.layer, not hidden)
        self._uncover_image()

    def _uncover_image(self) -> None:
        """An earlier or a later version of the map would show in its place."""
        if self.table.chosen() or self.flicker.isChecked():
            self._other_maps.hide(lambda layer: layer is not self.layer and is_map(layer))
        else:
            self._other_maps.lift()

    def _assign(self) -> None:
        name, rows = tidy(self.entry.currentText()), self.table.chosen()
        if name and not rows:
            self.status.setText(tr("Choose some rows first."))
        elif name:
            self.assign(rows, name)
            self.table.setFocus()

    def _choose_at(self, point: QgsPointXY) -> None:
        value = cluster_layer.cluster_at(
            self.layer, self.tool.toLayerCoordinates(self.layer, point)
        )
        for place, listed in enumerate(self.values):
            if class_key(listed) == value:
                self.table.selectRow(place)
                self.entry.setFocus()


def class_box() -> QComboBox:
    box = narrow(QComboBox())
    box.setEditable(True)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    return box


def offer(box: QComboBox, names: Sequence[str], text: str = "") -> None:
    box.clear()
    box.addItems(names)
    box.setCurrentIndex(box.findText(text))
    box.setEditText(text)
