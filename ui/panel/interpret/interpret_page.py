"""Interpret: giving each sample point its true class, without seeing the map."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from qgis.core import Qgis, QgsGeometry, QgsMapLayer, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QFormLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ....core.errors import MAX_CLASSES, LandClassError
from ....core.legend import Legend, class_key, classes_of
from ....core.monitor import Monitor
from ....core.train.scheme_edits import with_class, with_classes_of
from ....geodata.accuracy import interpretation
from ....geodata.output.editing import is_lasting, kept_open, move_to_file
from ....geodata.panel_state.page_settings import layers_of, read_settings, write_settings
from ....geodata.raster.grid import Grid
from ....geodata.train.patches import pixel_shape, pixel_under
from ...palettes import coloured
from ...text import tr
from ..blindfold import Blindfold
from ..enhancement import Enhancement
from ..files import new_path
from ..layer_kinds import is_file_raster, is_map
from ..map_tools import Outline, look_at, map_crs, reprojected
from ..page import PanelPage
from ..widgets import CLASS_KEYS, RasterList, RowTable, icon_button, layer_box, side_by_side
from . import surroundings
from .assessment import AssessmentBox, features_of
from .chips import Chips

_SETTINGS: dict[str, Any] = {"map": "", "sampled": "", "images": [], "masks": []}
_PIXELS_IN_SIGHT = 60
_POINT_TAB, _LAYERS_TAB, _RESULTS_TAB = range(3)


class InterpretPage(PanelPage):
    STAYS = True

    def __init__(self, iface: QgisInterface, layer: QgsVectorLayer) -> None:
        if not is_lasting(layer):
            move_to_file(layer, new_path(layer.name(), ".gpkg"), "sample")
        super().__init__(iface, layer, tr("Interpret"))
        with ExitStack() as opened:
            opened.enter_context(kept_open(layer))
            interpretation.add_fields(layer)
            sample = features_of(layer)
            self.points, self.at = interpretation.read_points(sample), -1
            if not self.points:
                raise LandClassError(tr("“{}” has no points.").format(layer.name()))
            self.on_leaving.enter_context(opened.pop_all())
        self._saved, self._strata = read_settings(layer, _SETTINGS), sample.column("stratum")
        self._legend = Legend((), ())
        self._grid: Grid | None = None
        self._has_zoomed, self._pixel_side = False, interpretation.pixel_side(sample)
        self._reader, self._blind = self.new_worker(), Blindfold()
        self.on_leaving.callback(self._blind.lift)
        self.outline = self.add_item(Outline(self.canvas))
        self._lay_out()
        self._connect()

        found = layers_of([self._saved["map"]]) or surroundings.likely_maps(self._strata)
        self.images.tick(
            [one.id() for one in layers_of(self._saved["images"])] or surroundings.likely_images()
        )
        self.masks.tick(self._saved["masks"] or surroundings.likely_masks(self.images.ids()))
        self.map.setLayer(found[0] if found else None)
        self.tried(self._take_images)()
        self.tried(self._take_map)()
        self.map.layerChanged.connect(self.tried(self._take_map))

    def _lay_out(self) -> None:
        self.previous = icon_button("mActionArrowLeft.svg", tr("Previous point (P)"))
        self.next = icon_button("mActionArrowRight.svg", tr("Next point (N)"))
        self.progress = QProgressBar()
        self.chips, self.enhancement = Chips(self), Enhancement(self)
        self.table = RowTable([tr("Key"), tr("True class")], [1], 4)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().hide()
        self.unsure, self.note = QPushButton(tr("Unsure (U)")), QLineEdit()
        self.unsure.setCheckable(True)
        self.note.setPlaceholderText(tr("A note on this point"))
        point = QWidget()
        column = QVBoxLayout(point)
        column.setContentsMargins(2, 2, 2, 2)
        column.setSpacing(3)
        column.addWidget(self.chips, 1)
        column.addWidget(self.table, 1)
        column.addLayout(side_by_side(self.unsure, self.note))

        self.map = layer_box(Qgis.LayerFilter.RasterLayer)
        self.images, self.masks = (
            RasterList(lambda one: not is_map(one)),
            RasterList(is_file_raster),
        )
        self.new_class = QLineEdit()
        self.new_class.setPlaceholderText(tr("One that the map lacks"))
        layers = QWidget()
        form = QFormLayout(layers)
        form.addRow(tr("Map to assess"), self.map)
        form.addRow(tr("Images"), self.images)
        form.addRow(tr("Cloud masks"), self.masks)
        form.addRow(tr("New class"), self.new_class)

        self.results = AssessmentBox(self, self._sampled, self._reread)
        self.tabs = QTabWidget()
        for widget, title in (
            (point, tr("Point")),
            (layers, tr("Layers")),
            (self.results, tr("Results")),
        ):
            self.tabs.addTab(widget, title)
        self.assess = QPushButton(tr("Assess"))
        self.column.addWidget(self.tabs)
        self.footer.addWidget(self.status)
        self.footer.addLayout(side_by_side(self.previous, self.progress, self.next, self.assess))

    def _connect(self) -> None:
        self.previous.clicked.connect(self.tried(lambda: self.go(self.at - 1)))
        self.next.clicked.connect(self.tried(lambda: self.go(self.at + 1)))
        self.table.cellClicked.connect(self.tried(self._answer, 1))
        self.unsure.clicked.connect(self.tried(self._doubt))
        self.note.textEdited.connect(self.tried(lambda text: self._save(note=text), 1))
        self.note.returnPressed.connect(self.setFocus)
        self.images.changed.connect(self.tried(self._take_images))
        self.masks.changed.connect(self.tried(self._take_images))
        self.new_class.returnPressed.connect(self.tried(self._add_class))
        self.assess.clicked.connect(self.tried(self._assess))
        answers = {key: partial(self._answer, place) for place, key in enumerate(CLASS_KEYS)}
        self.add_keys(
            {**answers, "N": self.next.click, "P": self.previous.click, "U": self.unsure.click}
        )

    def _take_images(self) -> None:
        write_settings(self.layer, images=self.images.ids(), masks=self.masks.ids())
        self.chips.set_images(self.images.ids(), self.masks.ids())
        self.enhancement.set_images(self.images.ids(), self.masks.ids())

    def _take_map(self) -> None:
        """The map gives the classes and the pixels. Without one, the strata are the classes."""
        thematic = self.map.currentLayer()
        self._reader.cancel()
        if thematic is None:
            self._open(surroundings.classes_in(self._strata), None)
            self.status.setText(tr("Choose the map to assess under Layers."))
            return
        write_settings(self.layer, map=thematic.id())
        self.needs = {self.layer.id(), thematic.id()}
        self._hide_maps()
        reading = self.reading(MAP=thematic.id())

        def read(monitor: Monitor) -> tuple[Legend, Grid]:
            raster = reading.class_map(monitor)
            return raster.legend(raster.census(monitor, MAX_CLASSES).codes)[0], raster.grid

        self.status.setText(tr("Reading the map…"))
        self._reader.add(read, lambda found: self._open(*found))

    def _hide_maps(self) -> None:
        named = self.layer, self.map.currentLayer()
        self._blind.hide(lambda layer: layer in named or surroundings.is_drawn_by_class(layer))

    def _open(self, legend: Legend, grid: Grid | None) -> None:
        known = legend.positions()
        others = [one.answer for one in self.points if class_key(one.answer) not in known]
        self._grid = grid
        self._set_classes(with_classes_of(legend, classes_of(others, scheme=legend)[0]), legend)
        self.go(self._open_point(0) if self.at < 0 else self.at)

    def _set_classes(self, legend: Legend, like: Legend) -> None:
        self._legend = coloured(replace(legend, made_up=like.made_up))
        keys = [CLASS_KEYS[place : place + 1] for place in range(len(legend))]
        self.table.fill(list(zip(keys, legend.names)), self._legend.colours)
        self.table.limit_to_rows()

    def _add_class(self) -> None:
        self._set_classes(with_class(self._legend, self.new_class.text()), self._legend)
        self.new_class.clear()
        self.tabs.setCurrentIndex(_POINT_TAB)
        self.setFocus()

    def _open_point(self, start: int) -> int:
        """The next that has not been looked at or, when there are none, simply the next."""
        order = [*range(start, len(self.points)), *range(start)]
        waiting = (at for at in order if not self.points[at].answer and not self.points[at].unsure)
        return next(waiting, min(start, len(self.points) - 1))

    def go(self, at: int) -> None:
        self.at = at % len(self.points)
        self._hide_maps()
        self._show_answer()
        self.tabs.setCurrentIndex(_POINT_TAB)
        shape, crs = self.points[self.at].shape, map_crs(self.canvas)
        pixel = self._pixel_of(shape)
        on_map = reprojected(pixel, self.layer.crs(), crs)
        self.outline.mark(on_map)
        # After the first point the scale is the analyst's own.
        width = None if self._has_zoomed else _PIXELS_IN_SIGHT * on_map.area() ** 0.5
        look_at(self.canvas, on_map, width)
        self._has_zoomed = True
        self.chips.look_at(on_map, crs)

    def _pixel_of(self, point: QgsGeometry) -> QgsGeometry:
        """In the points' CRS. Without the map, its size follows from the strata's areas."""
        if self._grid:
            crs = self._grid.crs.to_qgis()
            if pixel := pixel_under(reprojected(point, self.layer.crs(), crs), self._grid):
                return reprojected(pixel_shape(pixel, self._grid), crs, self.layer.crs())
        side = self._pixel_side
        return QgsGeometry.fromRect(point.boundingBox().buffered(side / 2))

    def _show_answer(self) -> None:
        point, total = self.points[self.at], len(self.points)
        place = self._legend.positions().get(class_key(point.answer))
        self.table.clearSelection()
        if place is not None:
            self.table.selectRow(place)
        self.unsure.setChecked(point.unsure)
        if self.note.text() != point.note:
            self.note.setText(point.note)
        done = sum(bool(one.answer or one.unsure) for one in self.points)
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.progress.setFormat(tr("{} of {} done").format(done, total))
        text = tr("Point {}. What covers the outlined pixel?").format(self.at + 1)
        self.status.setText(
            text
            if done < total
            else tr("Point {}. All are done: press Assess.").format(self.at + 1)
        )

    def _save(self, **changes: Any) -> None:
        if self.at < 0:
            return
        point = replace(self.points[self.at], **changes)
        try:
            interpretation.save_point(self.layer, point)
            self.points[self.at] = point
        finally:
            self._show_answer()

    def _answer(self, place: int) -> None:
        if place < len(self._legend) and self.at >= 0 and not self.task:
            self._save(answer=self._legend.names[place], unsure=False)
            self.go(self._open_point(self.at + 1))

    def _doubt(self) -> None:
        """A class that was given stays, as the best guess."""
        self._save(unsure=self.unsure.isChecked())
        if self.points[self.at].unsure:
            self.go(self._open_point(self.at + 1))

    def _thematic(self) -> QgsMapLayer:
        if (thematic := self.map.currentLayer()) is None:
            self.tabs.setCurrentIndex(_LAYERS_TAB)
            raise LandClassError(tr("Choose the map to assess."))
        return thematic

    def _sampled(self) -> QgsMapLayer:
        found = layers_of([self._saved["sampled"]]) or surroundings.strata_rasters(self._strata)
        return found[0] if found else self._thematic()

    def _assess(self) -> None:
        blank = [one for one in self.points if not one.answer]
        if len(blank) == len(self.points):
            raise LandClassError(tr("Give some points their class first."))
        unsure = sum(one.unsure for one in blank)
        waiting = tr("{} points are not answered yet.").format(len(blank) - unsure)
        doubtful = tr(
            "{} unsure points have no class and are left out, which flatters the map. Give each "
            "your best guess."
        ).format(unsure)
        left_out = " ".join([waiting] * (len(blank) > unsure) + [doubtful] * bool(unsure))
        self.results.assess(self._thematic(), self._legend, left_out)
        self.tabs.setCurrentIndex(_RESULTS_TAB)

    def _reread(self) -> None:
        self.points = interpretation.read_points(features_of(self.layer))
        self.go(self._open_point(0))
