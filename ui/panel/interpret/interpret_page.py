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

from ....core.errors import LandClassError
from ....core.legend import Legend, class_key, classes_of
from ....core.train.scheme_edits import with_class, with_classes_of
from ....geodata.accuracy import interpretation
from ....geodata.accuracy.interpretation import Point
from ....geodata.output.editing import is_lasting, move_to_file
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
from .map_choice import MapField, map_reader
from .second_box import SecondBox

_SETTINGS: dict[str, Any] = {"map": "", "map_field": "", "sampled": "", "images": [], "masks": []}
_PIXELS_IN_SIGHT = 60
_POINT_TAB, _LAYERS_TAB, _RESULTS_TAB = range(3)


class InterpretPage(PanelPage):
    STAYS = True

    def __init__(self, iface: QgisInterface, layer: QgsVectorLayer) -> None:
        if not is_lasting(layer):
            move_to_file(layer, new_path(layer.name(), ".gpkg"), "sample")
        super().__init__(iface, layer, tr("Interpret"))
        with ExitStack() as opened:
            opened.enter_context(self.editing())
            interpretation.add_fields(layer)
            sample = features_of(layer)
            self.points, self.at = interpretation.read_points(sample), -1
            if not self.points:
                raise LandClassError(tr("“{}” has no points.").format(layer.name()))
            self.on_leaving.enter_context(opened.pop_all())
        self._saved, self._strata = (
            read_settings(layer, _SETTINGS),
            interpretation.mapped_classes(sample),
        )
        self._zones = surroundings.sampled_zones(sample)
        self._legend = Legend((), ())
        self._grid: Grid | None = None
        self._has_zoomed, self._pixel_side = False, interpretation.pixel_side(sample)
        self._reader, self._blind = self.new_worker(), Blindfold()
        self.on_leaving.callback(self._blind.lift)
        self.outline = self.add_item(Outline(self.canvas))
        self._lay_out()
        self._connect()

        self.points = self.second.take_turn(self.points)
        maps = layers_of([self._saved["map"]]) or surroundings.likely_maps(self._strata)
        self.images.tick(
            [image.id() for image in layers_of(self._saved["images"])]
            or surroundings.likely_images()
        )
        self.masks.tick(self._saved["masks"] or surroundings.likely_masks(self.images.ids()))
        self.map.setLayer(maps[0] if maps else None)
        self.map_field.follow(self.map.currentLayer(), self._saved["map_field"])
        self.tried(self._take_images)()
        self.tried(self._take_map)()
        self.map.layerChanged.connect(self.map_field.follow)
        self.map.layerChanged.connect(self.tried(self._take_map))
        self.map_field.fieldChanged.connect(self.tried(self._take_map))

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

        self.map = layer_box(Qgis.LayerFilter.RasterLayer | Qgis.LayerFilter.PolygonLayer)
        self.map_field = MapField()
        self.images, self.masks = (
            RasterList(lambda layer: not is_map(layer)),
            RasterList(is_file_raster),
        )
        self.new_class = QLineEdit()
        self.new_class.setPlaceholderText(tr("One that the map lacks"))
        layers = QWidget()
        form = QFormLayout(layers)
        form.addRow(tr("Map to assess"), self.map)
        form.addRow(tr("Its class field"), self.map_field)
        form.addRow(tr("Images"), self.images)
        form.addRow(tr("Cloud masks"), self.masks)
        form.addRow(tr("New class"), self.new_class)

        self.results = AssessmentBox(self, self._sampled, self._reread)
        self.second, self.tabs = SecondBox(self.layer), QTabWidget()
        for widget, title in (
            (point, tr("Point")),
            (layers, tr("Layers")),
            (self.results, tr("Results")),
            (self.second, tr("Second")),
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
        self.second.changed.connect(self.tried(self._reread))
        self.second.chosen.connect(self.tried(self.go, 1))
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
        write_settings(self.layer, map=thematic.id(), map_field=self.map_field.currentField())
        self.needs = {self.layer.id(), thematic.id()}
        self._hide_maps()
        read = map_reader(self, self.map_field.map_inputs(thematic))
        self.status.setText(tr("Reading the map…"))
        self._reader.add(read, lambda classes_and_grid: self._open(*classes_and_grid))

    def _hide_maps(self) -> None:
        """The zones' fill would cover the image, and another sample's dots the pixel."""
        named = [self.map.currentLayer(), *layers_of([self._zones.get("ZONES", "")])]
        self._blind.hide(
            lambda layer: layer in named
            or interpretation.is_sample(layer)
            or surroundings.is_drawn_by_class(layer)
        )

    def _open(self, legend: Legend, grid: Grid | None) -> None:
        known = legend.positions()
        given = map(self._answer_of, self.points)
        others = [answer for answer in given if class_key(answer) not in known]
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

    def _answer_of(self, point: Point) -> str:
        return point.second if self.second.is_second else point.answer

    def _is_done(self, point: Point) -> bool:
        return bool(self._answer_of(point)) or (point.unsure and not self.second.is_second)

    def _open_point(self, start: int) -> int:
        """The next that has not been looked at or, when there are none, simply the next."""
        order = [*range(start, len(self.points)), *range(start)]
        waiting = (at for at in order if not self._is_done(self.points[at]))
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
        point, total, is_first = self.points[self.at], len(self.points), not self.second.is_second
        place = self._legend.positions().get(class_key(self._answer_of(point)))
        self.table.clearSelection()
        if place is not None:
            self.table.selectRow(place)
        for widget in (self.unsure, self.note, self.assess, self.results):
            widget.setEnabled(is_first)
        self.unsure.setChecked(point.unsure and is_first)
        if self.note.text() != (note := point.note if is_first else ""):
            self.note.setText(note)
        self.second.show_disputes(self.points, self._legend)
        done = sum(map(self._is_done, self.points))
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.progress.setFormat(tr("{} of {} done").format(done, total))
        if self.at in self.second.disputed:
            text = tr("Point {0}. You said {1}, and the second interpreter {2}. Which is it?")
        elif done < total:
            text = tr("Point {0}. What covers the outlined pixel?")
        elif is_first:
            text = tr("Point {0}. All are done: press Assess.")
        else:
            text = tr("Point {0}. All are done: untick the box under Second.")
        self.status.setText(text.format(self.at + 1, point.answer, point.second))

    def _save(self, **changes: Any) -> None:
        if self.at >= 0:
            self._keep(replace(self.points[self.at], **changes))

    def _keep(self, point: Point) -> None:
        try:
            interpretation.save_point(self.layer, point)
            self.points[self.at] = point
        finally:
            self._show_answer()

    def _answer(self, place: int) -> None:
        if place >= len(self._legend) or self.at < 0 or self.task:
            return
        answer, is_settling = self._legend.names[place], self.at in self.second.disputed
        if self.second.is_second:
            self._save(second=answer)
        else:
            self._keep(self.points[self.at].answered(answer))
        disputed = self.second.disputed
        self.go(disputed[0] if is_settling and disputed else self._open_point(self.at + 1))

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

    def _sampled(self) -> dict[str, Any]:
        """The parameters that give the map which the points were drawn on."""
        maps = layers_of([self._saved["sampled"]]) or surroundings.strata_rasters(self._strata)
        return self.map_field.map_inputs(maps[0] if maps else self._thematic())

    def _assess(self) -> None:
        if not any(point.answer for point in self.points):
            raise LandClassError(tr("Give some points their class first."))
        thematic = self._thematic()
        given = self.map_field.map_inputs(thematic)
        self.results.assess(thematic.name(), given, self._legend, self.points)
        self.tabs.setCurrentIndex(_RESULTS_TAB)

    def _reread(self) -> None:
        self.points = self.second.take_turn(interpretation.read_points(features_of(self.layer)))
        self.go(self._open_point(0))
