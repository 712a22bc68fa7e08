"""Train: sites by clicking, with a preview of the map that they train."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QCheckBox, QPushButton, QSlider

from ....core.arrays import Array
from ....core.errors import LandClassError
from ....core.geometry.runs import Window
from ....core.learn.training import Trained
from ....core.legend import Legend, class_key
from ....core.monitor import Monitor
from ....core.train.growing import least_alike
from ....core.train.scheme_edits import with_classes_of
from ....geodata.panel_state.page_settings import read_settings
from ....geodata.raster.pixel_sample import spot_values
from ....geodata.raster.stack import Stack
from ....geodata.sites.image_training import AncillaryLayers
from ....geodata.sites.scheme import scheme_of_layer
from ....geodata.sites.sites import Sites
from ....geodata.train.patches import pixel_shape
from ....geodata.train.site_layer import ClassFields, SiteLayer, Swap, read_classes
from ....geodata.vector.features import Features, FeatureSource
from ... import styles
from ...palettes import coloured
from ...text import percent, tr
from ..enhancement import Enhancement
from ..map_tools import look_at, map_crs, reprojected
from ..page import PanelPage, show_layer
from ..undo import History
from ..widgets import side_by_side
from .class_list import ClassList
from .next_steps import NextSteps
from .preview import Preview
from .setup_form import SETTINGS
from .site_style import site_style
from .site_tabs import SiteTabs
from .site_tools import Adder, SiteTools

_OPACITY = 60
_REACH_ON_SCREEN = 5
_PIXELS_IN_SIGHT = 80


class TrainPage(PanelPage):
    STAYS = True
    sites: SiteLayer
    preview: Preview

    def __init__(self, iface: QgisInterface, layer: QgsVectorLayer) -> None:
        super().__init__(iface, layer, tr("Train"))
        saved = read_settings(layer, SETTINGS)
        self._field, scenes = saved["field"], saved["scenes"]
        self._image = {
            "INPUT": [scenes] if scenes else saved["images"],
            "EXCLUDE_RASTER": saved["masks"] or None,
            "BANDS": saved["bands"],
            "MASK": saved["area"] or None,
            "ANCILLARY": saved["ancillary"] or None,
            "CATEGORICAL": saved["categorical"] or None,
        }
        self.needs.update(saved["images"], saved["masks"], saved["ancillary"], saved["categorical"])
        scheme, reading = scheme_of_layer(layer, self._field), self.reading(**self._image)
        self.on_leaving.enter_context(self.editing())
        self._suggested: list[int] = []
        self._notes, self._shown_at_next_edit = "", False
        self._lay_out()

        source = FeatureSource.of(layer)
        context = QgsCoordinateTransformContext(QgsProject.instance().transformContext())

        def read(monitor: Monitor) -> tuple[Any, ...]:
            classes = read_classes(Features(source, context, monitor), self._field, scheme, monitor)
            stack = reading.image(monitor, filled=True)
            return *classes, stack, reading.ancillary(stack), spot_values(stack)

        self.set_working(True)
        self.new_worker().add(read, lambda opened: self._open(*opened))
        self.enhancement.set_images(saved["images"], () if scenes else saved["masks"])

    def _lay_out(self) -> None:
        self.history = History(self._bring_about, self.tried)
        self.classes = ClassList(self, self._change_scheme)
        self.tools = SiteTools(self, self._adder, self._remove_at)
        self.history.add_to(self.tools.row)
        self.shown = QCheckBox(tr("Preview (F)"))
        self.shown.setChecked(True)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(10, 100)
        self.opacity.setToolTip(tr("The preview's opacity"))
        self.enhancement = Enhancement(self)
        self.tabs = SiteTabs()
        self.where_next = QPushButton(tr("Where next? (N)"))
        self.where_next.setToolTip(tr("Go to the place where a site would help most."))
        self.classify = QPushButton(tr("Classify the scene"))
        self.next_steps = NextSteps(self)
        for row in (self.tools.row, self.tools.settings, side_by_side(self.shown, self.opacity)):
            self.column.addLayout(row)
        self.column.addWidget(self.tabs, 2)
        self.footer.addWidget(self.status)
        self.footer.addLayout(side_by_side(self.where_next, self.classify))
        self.footer.addWidget(self.next_steps)

    def _open(
        self,
        legend: Legend,
        class_fields: ClassFields,
        stack: Stack,
        ancillary: AncillaryLayers,
        spots: Array,
    ) -> None:
        self.set_working(False)
        self.sites = SiteLayer(self.layer, self._field, class_fields)
        self.preview = Preview(self, stack, ancillary, self._field)
        self._guide = self.new_worker()
        self.tabs.set_bands(stack.names, *least_alike(spots))
        self.tools.open(stack, spots)

        self.preview.fitted.connect(self._show_fit)
        self.preview.validated.connect(self._show_validation)
        self.shown.toggled.connect(self.preview.set_shown)
        self.opacity.valueChanged.connect(
            lambda level: self.preview.overlay.setOpacity(level / 100)
        )
        self.opacity.setValue(_OPACITY)
        self.classes.table.itemSelectionChanged.connect(self._emphasise)
        self.tabs.visited.connect(self.tried(self._visit, 1))
        self.tabs.deleted.connect(self.tried(lambda site: self._edit(self.sites.removing(site)), 1))
        self.tabs.relabelled.connect(self.tried(self._relabel, 2))
        self.where_next.clicked.connect(self.tried(self._suggest))
        self.classify.clicked.connect(self.tried(self._classify))
        self.add_keys({"F": self.shown.click, "N": self.where_next.click, **self.history.keys})
        # QGIS's own editing tools change the sites too.
        self.listen(self.layer.editCommandEnded, self._follow)
        self.listen(self.layer.editingStopped, self._follow)
        self.listen(self.layer.subsetStringChanged, self._follow)

        show_layer(self.layer, True)
        self.next_steps.hide_maps()
        self._take_scheme(coloured(legend, styles.class_colours(self.layer)), to_disk=False)
        self._follow()
        if not len(legend):
            self.classes.entry.setFocus()

    def _take_scheme(self, legend: Legend, to_disk: bool) -> None:
        self.classes.legend = legend
        self.classes.refresh()
        self.sites.note_scheme(legend)
        style = site_style(self._field, legend, self._field in self.sites.class_fields.names)
        style(self.layer)
        self.layer.triggerRepaint()
        # Another layer than ours gets its own style back afterwards.
        self.restyled = not self.sites.is_ours
        if to_disk:
            self.sites.save_scheme(legend, style if self.sites.is_ours else None)
            QgsProject.instance().setDirty()

    def _bring_about(self, state: tuple[Sequence[Swap], Legend]) -> None:
        swaps, legend = state
        self.sites.apply(swaps)
        if legend != self.classes.legend:
            self._take_scheme(legend, to_disk=True)
        self._follow()
        if self.next_steps.hide_maps() or self._shown_at_next_edit:
            self.shown.setChecked(True)
        self._shown_at_next_edit = False

    def _edit(self, swaps: Sequence[Swap], legend: Legend | None = None) -> None:
        back, old = [Swap(new, was) for was, new in swaps], self.classes.legend
        self.history.push((back, old), (swaps, old if legend is None else legend))

    def _change_scheme(self, legend: Legend, places: Sequence[int | None]) -> None:
        self._edit(self.sites.following(self.classes.legend, legend, places), legend)

    def _adder(self) -> Adder:
        if (place := self.classes.chosen) is None:
            raise LandClassError(tr("Add a class first: type its name, and press Enter."))
        legend = self.classes.legend
        return lambda shape: self._edit(self.sites.adding(shape, legend, place))

    def _remove_at(self, point: QgsPointXY) -> None:
        reach = _REACH_ON_SCREEN * self.canvas.mapUnitsPerPixel()
        near = QgsGeometry.fromPointXY(point).buffer(reach, 4)
        if site := self.sites.site_in(reprojected(near, map_crs(self.canvas), self.layer.crs())):
            self._edit(self.sites.removing(site))

    def _relabel(self, site: QgsFeature, name: str) -> None:
        legend = self.classes.legend
        self._edit(self.sites.relabelling(site, legend, legend.positions()[class_key(name)]))

    def _follow(self) -> None:
        self._guide.cancel()
        self.tools.offer(None)
        self.tabs.forget_doubts()
        self.preview.follow_sites(self.classes.legend)

    def _show_fit(self, sites: Sites | None, warnings: list[str]) -> None:
        self.classes.counts, self._notes = {}, " ".join(warnings)
        if sites:
            counts = np.bincount(sites.classes[sites.used]).tolist()
            self.classes.counts = dict(zip(map(class_key, sites.legend.names), counts))
            whole = with_classes_of(self.classes.legend, sites.legend)
            if len(whole) > len(self.classes.legend):
                self._take_scheme(coloured(whole), to_disk=False)
        fit = self.preview.fit
        if not fit:
            self.classes.accuracies = {}
        self.classes.refresh()
        self.tabs.show_fit(fit)
        self.where_next.setEnabled(bool(fit))
        self.classify.setEnabled(bool(fit))
        if fit:
            self._say(tr("Cross-validating…"))
        elif len(self.classes.legend) < 2:
            self._say(tr("Name the classes that you want to map."))
        else:
            self._say(tr("Press a class's key, and click on it in the image."))

    def _say(self, text: str) -> None:
        if not self.task:
            self.status.setText(f"{text} {self._notes}".strip())

    def _show_validation(self, sites: Sites, trained: Trained) -> None:
        score = trained.validated
        self.classes.accuracies = dict(zip(map(class_key, sites.legend.names), score.producers))
        self.classes.refresh()
        self.tabs.show_doubts(sites, trained)
        if np.isfinite(score.overall):
            text = tr("Cross-validated: {} overall, {} class mean.")
            self._say(text.format(percent(score.overall), percent(score.class_mean)))
        else:
            self._say(tr("A class needs two sites to be cross-validated."))

    def _emphasise(self) -> None:
        place = self.classes.chosen
        self.tabs.emphasise("" if place is None else self.classes.legend.names[place])

    def _visit(self, site: QgsFeature) -> None:
        shape = reprojected(site.geometry(), self.layer.crs(), map_crs(self.canvas))
        self._go_to(shape)
        self.tools.point_out(shape)
        self._hide_preview()

    def _hide_preview(self) -> None:
        """Until the next edit: a place is to be judged from the image, and not from the map."""
        self._shown_at_next_edit |= self.shown.isChecked()
        self.shown.setChecked(False)

    def _go_to(self, shape: QgsGeometry) -> None:
        """Near enough to see the pixels of a shape in the canvas's CRS."""
        grid, box = self.tools.grower.stack.grid, shape.boundingBox()
        middle = pixel_shape(Window(grid.height // 2, grid.width // 2, 1, 1), grid)
        side = reprojected(middle, grid.crs.to_qgis(), map_crs(self.canvas)).area() ** 0.5
        look_at(self.canvas, shape, max(_PIXELS_IN_SIGHT * side, 2 * box.width(), 2 * box.height()))

    def _suggest(self) -> None:
        fit, scene, grower = self.preview.fit, self.preview.scene, self.tools.grower
        if not fit or not scene:
            raise LandClassError(tr("The image or the sites are still being read. Try again soon."))
        grower = grower if self.tools.grow.isEnabled() else replace(grower, radius=0)

        def go(suggestion: tuple[int, QgsGeometry]) -> None:
            row, shape = suggestion
            self._suggested.append(row)
            shape = reprojected(shape, grower.stack.grid.crs.to_qgis(), map_crs(self.canvas))
            self._go_to(shape)
            self.tools.offer(shape)
            self._hide_preview()
            self.status.setText(
                tr(
                    "Press the key of the class in the outline, and click inside it. If you "
                    "cannot tell, ask again."
                )
            )

        self._guide.replace(partial(grower.suggest, fit, scene, list(self._suggested)), go)

    def _classify(self) -> None:
        parameters = {**self._image, "SITES": self.layer.id(), "CLASS_FIELD": self._field}
        self.next_steps.classify(parameters, lambda: self.shown.setChecked(False))
