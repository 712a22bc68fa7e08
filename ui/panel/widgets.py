"""Small widgets that several pages use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsMapLayer, QgsProject, QgsRasterLayer
from qgis.gui import QgsCheckableComboBox, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QWidget,
)

from ..text import tr

CLASS_KEYS = "1234567890ABCDEGHIJKLM"
"""They pass over the panel's other keys, and QGIS's own."""


def plain_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    # A long path would otherwise widen the panel.
    label.setMinimumWidth(1)
    return label


def icon_button(icon: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setIcon(QgsApplication.getThemeIcon(icon))
    button.setToolTip(tip)
    button.setAccessibleName(tip)
    return button


def text_button(text: str, tip: str = "") -> QToolButton:
    """Narrower than a push button."""
    button = QToolButton()
    button.setText(text)
    button.setToolTip(f"<p>{tip}</p>" if tip else "")
    return button


def side_by_side(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def narrow(box: QComboBox) -> Any:
    """The same box, whose width no longer follows its longest entry."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(4)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


def layer_box(kinds: Any, none: str = "") -> QgsMapLayerComboBox:
    box = narrow(QgsMapLayerComboBox())
    box.setFilters(Qgis.LayerFilters(kinds))
    box.setAllowEmptyLayer(True, none)
    box.setLayer(None)
    return box


def sites_box(none: str = "") -> QgsMapLayerComboBox:
    return layer_box(Qgis.LayerFilter.PointLayer | Qgis.LayerFilter.PolygonLayer, none)


class RasterList(QgsCheckableComboBox):
    """The project's rasters that suit, any of which can be ticked."""

    changed = pyqtSignal()

    def __init__(self, suits: Callable[[QgsRasterLayer], bool], none: str = "") -> None:
        super().__init__()
        narrow(self)
        self._suits = suits
        self.setDefaultText(none or tr("None"))
        self._refill()
        self.checkedItemsChanged.connect(self.changed)
        QgsProject.instance().layersAdded.connect(self._refill)
        QgsProject.instance().layersRemoved.connect(self._refill)

    def ids(self) -> list[str]:
        return self.checkedItemsData()

    def _refill(self, *_: object) -> None:
        self.tick(self.ids())

    def tick(self, ids: Sequence[str]) -> None:
        layers: list[QgsMapLayer] = list(QgsProject.instance().mapLayers().values())
        rasters = [
            raster for raster in layers if isinstance(raster, QgsRasterLayer) and raster.isValid()
        ]
        self.blockSignals(True)
        self.clear()
        for layer in sorted(rasters, key=lambda raster: raster.name().casefold()):
            state = Qt.CheckState.Checked if layer.id() in ids else Qt.CheckState.Unchecked
            if layer.id() in ids or self._suits(layer):
                self.addItemWithCheckState(layer.name(), state, layer.id())
        self.setCheckedItems([])
        self.blockSignals(False)


class ScenesBox(QWidget):
    """A path. It has two buttons because no system's dialog chooses both folders and files."""

    def __init__(self) -> None:
        super().__init__()
        self.entry = QLineEdit()
        self.entry.setPlaceholderText(tr("A folder, as downloaded"))
        self.entry.setClearButtonEnabled(True)
        self.folder = icon_button("mIconFolder.svg", tr("Choose a folder of scenes"))
        self.file = icon_button("mIconFile.svg", tr("Choose a .tar, a .zip or a STAC catalog"))
        self.folder.clicked.connect(self._choose_folder)
        self.file.clicked.connect(self._choose_file)
        self.setLayout(row := side_by_side(self.entry, self.folder, self.file))
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(2)

    def path(self) -> str:
        # Windows puts quotes round a path that is copied.
        return self.entry.text().strip().strip('"')

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, self.folder.toolTip(), self.path()):
            self.entry.setText(path)

    def _choose_file(self) -> None:
        kinds = tr("Archives and catalogs") + " (*.tar *.tar.gz *.tgz *.zip *.json *.geojson)"
        if path := QFileDialog.getOpenFileName(self, self.file.toolTip(), self.path(), kinds)[0]:
            self.entry.setText(path)


class RowTable(QTableWidget):
    """Whole rows are chosen. The `wide` columns share the spare width."""

    def __init__(self, headings: Sequence[str], wide: Sequence[int], least_rows: int) -> None:
        super().__init__(0, len(headings))
        height = self.fontMetrics().height() * 4 // 3 + 1
        self.setHorizontalHeaderLabels(headings)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(height)
        self.verticalHeader().setDefaultSectionSize(height)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        for column in wide:
            self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(least_rows * height + self.horizontalHeader().sizeHint().height() + 4)

    def fill(self, rows: Sequence[Sequence[Any]], colours: Sequence[str] = ()) -> None:
        """The same rows stay chosen."""
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for place, row in enumerate(rows):
            for column, value in enumerate(row):
                if not (item := self.item(place, column)):
                    self.setItem(place, column, item := QTableWidgetItem())
                # Setting a cell afresh would undo what is being typed in it.
                if item.text() != str(value):
                    item.setText(str(value))
            if colours:
                self.item(place, 0).setData(Qt.ItemDataRole.DecorationRole, QColor(colours[place]))
        self.blockSignals(False)

    def limit_to_rows(self) -> None:
        """Other widgets get the height that it has no use for."""
        self.setMaximumHeight(max(self.verticalHeader().length() + 4, self.minimumHeight()))

    def fit_rows(self, least: int, most: int) -> None:
        """At least as tall as its rows, within those limits, and never much taller."""
        height, heading = self.verticalHeader().defaultSectionSize(), self.horizontalHeader()
        rows, frame = max(self.rowCount(), least), heading.sizeHint().height() + 4
        self.setMinimumHeight(min(rows, most) * height + frame)
        self.setMaximumHeight((rows + 1) * height + frame)

    def chosen(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())
