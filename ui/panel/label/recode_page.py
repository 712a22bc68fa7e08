"""Recode a class map: rename, merge and renumber its classes, and correct drawn areas."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from qgis.core import Qgis, QgsGeometry, QgsRasterLayer
from qgis.gui import QgisInterface, QgsRubberBand
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QGroupBox, QTableWidgetItem

from ....core.arrays import Array
from ....core.cleanup.recoding import recoded
from ....core.errors import MAX_CLASSES, LandClassError
from ....core.legend import UNCLASSIFIED, Legend, class_key, tidy
from ....core.monitor import Monitor
from ....core.stored import DAMAGE
from ....core.train.scheme_edits import checked_code
from ....geodata.output.editing import write_layer
from ....geodata.output.vector_writer import VectorResult
from ....geodata.panel_state.page_settings import read_settings, write_settings
from ....geodata.raster.encoding import UNCLASSIFIED_COLOUR
from ... import styles
from ...palettes import coloured
from ...text import UNDEFINED, hectares, tr
from ..files import history_path, history_table, new_path, scheme_rows
from ..map_tools import Outline, PolygonTool, map_crs, reprojected
from ..widgets import narrow, text_button
from .list_page import ListPage, class_box, offer

_CODE_COLUMN = 2


class _Area(NamedTuple):
    """A class is given by the code of an old one, so that it follows later merges, or by name."""

    wkt: str
    before: int | str | None
    after: int | str


class _Edits(NamedTuple):
    names: dict[str, str]
    """What some classes become, by their old code."""
    codes: dict[str, int]
    """The codes that were typed for some of the new classes."""
    areas: list[_Area]


def saved_edits(layer: QgsRasterLayer) -> _Edits:
    saved = read_settings(layer, {"names": {}, "codes": {}, "areas": []})
    try:
        return _Edits(
            names={code: str(name) for code, name in saved["names"].items()},
            codes={name: int(code) for name, code in saved["codes"].items()},
            areas=[_Area(str(wkt), before, after) for wkt, before, after in saved["areas"]],
        )
    except DAMAGE:
        return _Edits({}, {}, [])


class RecodePage(ListPage):
    STAYS = True

    def __init__(self, iface: QgisInterface, layer: QgsRasterLayer) -> None:
        headings = [tr("Class"), tr("Becomes"), tr("Code"), tr("Hectares")]
        super().__init__(iface, layer, tr("Recode or correct"), headings, [0, 1])
        self._old = Legend((), ())
        self._hectares: list[float] = []
        self._edits = _Edits({}, {}, [])
        self._bands: list[QgsRubberBand] = []
        self.on_leaving.callback(self._clear_areas)
        self._lay_out()
        reading = self.reading(MAP=layer.id())

        def read(monitor: Monitor) -> tuple[Legend, Array]:
            raster = reading.class_map(monitor)
            census = raster.census(monitor, MAX_CLASSES)
            legend = raster.legend(census.codes)[0]
            return legend, census.hectares_of(legend.codes)

        self.set_working(True)
        self.new_worker().add(read, lambda classes: self._open(*classes))

    def _lay_out(self) -> None:
        self.table.setToolTip(
            tr("Give rows the same class to merge them. Double-click a code to change it.")
        )
        self.before, self.after = narrow(QComboBox()), class_box()
        self.draw = text_button(
            tr("Draw the area"), tr("Click each corner, and right-click to finish.")
        )
        drawing = self.add_tool(
            PolygonTool(self.canvas, self.draw, self.add_item(Outline(self.canvas)))
        )
        correction = QGroupBox(tr("Correct an area"))
        form = QFormLayout(correction)
        form.addRow(tr("Change"), self.before)
        form.addRow(tr("Into"), self.after)
        form.addRow(self.draw)
        self.column.addWidget(correction)
        self.apply_labels.setText(tr("Save as a new map"))
        self.apply_labels.clicked.connect(self.tried(self._apply))
        drawing.drawn.connect(self.tried(self._add_area, 1))
        self.table.itemDoubleClicked.connect(self._edit_code)
        self.table.itemChanged.connect(self.tried(self._take_code, 1))
        self.listen(self.canvas.destinationCrsChanged, self._show_areas)

    def _open(self, legend: Legend, sizes: Array) -> None:
        self.set_working(False)
        self._old, self._hectares = (
            coloured(legend, styles.class_colours(self.layer)),
            sizes.tolist(),
        )
        self.values = list(legend.codes)
        self.bring_about(saved_edits(self.layer))

    def _name_of(self, given: int | str) -> str:
        """The new name of an old code."""
        old = dict(zip(self._old.codes, self._old.names))
        return (
            self._edits.names.get(str(given), old[given])
            if isinstance(given, int) and given in old
            else str(given)
        )

    def _result(self) -> tuple[Legend, list[int]]:
        """The new legend, and the position in it of each row and then of each area."""
        targets = [
            self._name_of(given)
            for given in (*self.values, *(area.after for area in self._edits.areas))
        ]
        typed = {name: code for name, code in self._edits.codes.items() if name in targets}
        legend, places = recoded(self._old, targets, Legend(tuple(typed.values()), tuple(typed)))
        return coloured(legend), places.tolist()

    def bring_about(self, edits: _Edits) -> None:
        self._edits = edits
        if any(edits) or any(saved_edits(self.layer)):
            write_settings(self.layer, **edits._asdict())
        legend, places = self._result()
        codes = [legend.codes[place] if place >= 0 else UNDEFINED for place in places]
        names = [
            legend.names[at] if at >= 0 else self._name_of(old)
            for old, at in zip(self.values, places)
        ]
        rows = list(zip(self._old.names, names, codes, map(hectares, self._hectares)))
        self.table.fill(rows, self._colours())
        offer(self.entry, [*legend.names, UNCLASSIFIED, "No data"])
        offer(self.after, [*legend.names, UNCLASSIFIED, "No data"], self.after.currentText())
        chosen = self.before.currentText()
        self.before.clear()
        self.before.addItems([tr("Any class"), *legend.names, UNCLASSIFIED])
        self.before.setCurrentIndex(max(self.before.findText(chosen), 0))
        self.apply_labels.setEnabled(any(edits))
        text = tr("Areas to correct: {}.").format(len(edits.areas)) if edits.areas else ""
        self.status.setText(text or tr("This map is {}").format(self.layer.publicSource()))
        self._show_areas()
        if any(edits) or self.restyled:
            self.repaint_rows()

    def _colours(self) -> list[str]:
        legend, places = self._result()
        return [legend.colours[place] if place >= 0 else UNCLASSIFIED_COLOUR for place in places]

    def repaint_rows(self) -> None:
        """Under the old names: for another tool's map, its style is all that has them."""
        self.show_on_map(self._colours(), self._old.names)

    def assign(self, rows: list[int], name: str) -> None:
        names = {**self._edits.names, **{str(self.values[row]): name for row in rows}}
        self.history.push(self._edits, self._edits._replace(names=names))

    def _edit_code(self, item: QTableWidgetItem) -> None:
        if item.column() == _CODE_COLUMN and item.text() != UNDEFINED:
            self.table.editItem(item)

    def _take_code(self, item: QTableWidgetItem) -> None:
        text, row = item.text(), item.row()
        self.bring_about(self._edits)
        code, (legend, places) = checked_code(text), self._result()
        if code in legend.codes and code != legend.codes[places[row]]:
            other = legend.names[legend.codes.index(code)]
            raise LandClassError(
                tr("“{}” has that code. To merge them, give both that class.").format(other)
            )
        name = legend.names[places[row]]
        if isinstance(class_key(name), int):
            self.assign(
                [at for at in range(len(self.values)) if places[at] == places[row]], str(code)
            )
        else:
            self.history.push(
                self._edits, self._edits._replace(codes={**self._edits.codes, name: code})
            )

    def _given(self, name: str) -> int | str:
        return next(
            (old for old in self.values if class_key(self._name_of(old)) == class_key(name)), name
        )

    def _add_area(self, shape: QgsGeometry) -> None:
        if not (after := tidy(self.after.currentText())):
            raise LandClassError(tr("Choose the class to change it into, and draw the area again."))
        before = self._given(self.before.currentText()) if self.before.currentIndex() else None
        wkt = reprojected(shape, map_crs(self.canvas), self.layer.crs()).asWkt()
        areas = [*self._edits.areas, _Area(wkt, before, self._given(after))]
        self.history.push(self._edits, self._edits._replace(areas=areas))

    def _clear_areas(self) -> None:
        while self._bands:
            self.canvas.scene().removeItem(self._bands.pop())

    def _show_areas(self) -> None:
        self._clear_areas()
        for area, colour in zip(self._edits.areas, self._colours()[len(self.values) :]):
            self._bands.append(band := Outline(self.canvas))
            band.setFillColor(QColor(f"#a0{colour[1:]}"))
            band.mark(QgsGeometry.fromWkt(area.wkt), self.layer.crs())

    def _areas_file(self) -> str:
        areas = self._edits.areas
        columns = {
            "before": [
                None if area.before is None else self._name_of(area.before) for area in areas
            ],
            "after": [self._name_of(area.after) for area in areas],
        }
        texts, crs = [area.wkt for area in areas], self.layer.crs()
        path = history_path("areas", json.dumps([columns, texts, crs.toWkt()]).encode(), ".gpkg")
        if not path.exists():
            shapes = [QgsGeometry.collectGeometry([QgsGeometry.fromWkt(text)]) for text in texts]
            write_layer(
                VectorResult(columns, shapes, Qgis.WkbType.MultiPolygon, crs), path, "areas"
            )
        return str(path)

    def _apply(self) -> None:
        old, legend = self._old, self._result()[0]
        merges = [("class", "merged"), *zip(old.values, map(self._name_of, old.codes))]
        parameters: dict[str, Any] = {
            "INPUT": self.layer.id(),
            "MERGE": history_table("merges", merges),
        }
        # In a scheme, codes that merely number the names would pass for the analyst's own.
        if self._edits.codes or not old.made_up:
            parameters["NEW_SCHEME"] = history_table("scheme", scheme_rows(legend))
        if self._edits.areas:
            parameters.update(AREAS=self._areas_file(), FROM_FIELD="before", TO_FIELD="after")
        self.table.clearSelection()
        path = new_path(f"{self.layer.name()} recoded", ".tif")
        self.apply(
            "recoderaster", parameters, path, lambda layer: self.wants.emit(RecodePage, layer)
        )
