"""The see-through preview, which follows the sites and the map's extent."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qgis.core import (
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsProject,
    QgsRectangle,
)
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QColor, QImage, QPainter

from ....core.arrays import Array
from ....core.learn.supervised import Supervised
from ....core.learn.training import Trained
from ....core.legend import Legend
from ....core.monitor import Monitor
from ....geodata.raster.pixel_sample import PixelSample
from ....geodata.raster.stack import Stack
from ....geodata.sites.image_training import AncillaryLayers
from ....geodata.sites.scheme import Scheme
from ....geodata.sites.sites import Sites
from ....geodata.train import learning
from ....geodata.train.site_layer import has_classes
from ....geodata.train.view import CanvasView
from ....geodata.vector.features import Features, FeatureSource
from ...palettes import coloured
from ..map_tools import map_crs
from ..page import PanelPage

_MESH = 25
_LONGEST_SIDE = 1_200
# Zooming changes the extent many times in a row.
_SETTLE_SECONDS = 0.05


class PreviewItem(QgsMapCanvasItem):
    """A picture of the whole canvas as it was, which moves with the map until the next is ready."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.picture = QImage()
        # Above the map and beneath the outlines.
        self.setZValue(-5)

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.drawImage(self.boundingRect().adjusted(1, 1, -1, -1), self.picture)

    def show_classes(self, classes: Array, legend: Legend, place: QgsRectangle) -> None:
        palette = [*(QColor(colour).rgb() for colour in coloured(legend).colours), 0]
        height, width = classes.shape
        pixels = np.array(palette, np.uint32)[classes].tobytes()
        self.picture = QImage(pixels, width, height, QImage.Format.Format_ARGB32).copy()
        self.setRect(place)
        self.update()

    def clear(self) -> None:
        self.picture = QImage()
        self.update()


class Preview(QObject):
    fitted = pyqtSignal(object, list)
    """The sites, or None, and any warnings about them. `fit` is None for under two classes."""
    validated = pyqtSignal(object, object)
    """The sites, and the full classifier's `Trained`."""
    shown = pyqtSignal()

    def __init__(
        self, page: PanelPage, stack: Stack, ancillary: AncillaryLayers, field: str
    ) -> None:
        super().__init__(page)
        self._canvas, self._layer, self._stack, self._field = page.canvas, page.layer, stack, field
        self.overlay = page.add_item(PreviewItem(page.canvas))
        self.scene: PixelSample | None = None
        self.fit: learning.LiveFit | None = None
        self._values = learning.SiteValues(stack, ancillary.stack)
        self._ancillary = ancillary
        self._classifiers: list[tuple[Supervised, Legend]] = []
        """The quick one, and then the full one once it is there."""
        self._unrefined: Sites | None = None
        self._view: tuple[CanvasView, QgsRectangle] | None = None
        self._viewer, self._fitter, self._painter, self._refiner, sampler = (
            page.new_worker() for _ in range(5)
        )
        page.listen(page.canvas.extentsChanged, self._moved)
        page.listen(page.canvas.destinationCrsChanged, self._reprojected)
        self._read_view()
        sampler.add(partial(learning.scene_sample, stack), self._take_scene)

    def set_shown(self, shown: bool) -> None:
        self.overlay.setVisible(shown)
        if shown and not self._view:
            self._read_view()

    def _moved(self) -> None:
        self._view = None
        self._painter.cancel()
        self._viewer.replace(lambda _: time.sleep(_SETTLE_SECONDS), lambda _: self._read_view())

    def _reprojected(self) -> None:
        self.overlay.clear()
        self._moved()

    def _read_view(self) -> None:
        if not self.overlay.isVisible():
            self._refine()
            return
        settings, crs = self._canvas.mapSettings(), self._stack.grid.crs.to_qgis()
        width, height = settings.outputSize().width(), settings.outputSize().height()
        move = QgsCoordinateTransform(map_crs(self._canvas), crs, QgsProject.instance())
        to_map, mesh = settings.mapToPixel().toMapCoordinatesF, np.full((2, _MESH, _MESH), np.nan)
        for row, column in np.ndindex(_MESH, _MESH):
            with suppress(QgsCsException):
                point = move.transform(
                    to_map(column * width / (_MESH - 1), row * height / (_MESH - 1))
                )
                mesh[:, row, column] = point.x(), point.y()
        mesh[~np.isfinite(mesh)] = np.nan
        corner, size = to_map(0, 0), settings.mapUnitsPerPixel()
        place = QgsRectangle(
            corner.x(), corner.y() - height * size, corner.x() + width * size, corner.y()
        )
        shrink = max(max(width, height) / _LONGEST_SIDE, 1)
        shape = max(round(height / shrink), 1), max(round(width / shrink), 1)

        def take(view: CanvasView) -> None:
            self._view = view, place
            self._paint(self._classifiers)

        self._viewer.replace(
            partial(CanvasView.read, self._stack, mesh, shape, ancillary=self._ancillary.stack),
            take,
        )

    def _take_scene(self, scene: PixelSample) -> None:
        self.scene = scene
        self._refine()

    def follow_sites(self, scheme: Legend) -> None:
        """Whatever is still being worked out for the earlier sites is dropped."""
        self.fit, self._classifiers, self._unrefined = None, [], None
        self._painter.cancel()
        self._refiner.cancel()
        source, scene, view = FeatureSource.of(self._layer), self.scene, self._view
        context = QgsCoordinateTransformContext(QgsProject.instance().transformContext())
        warnings: list[str] = []

        def fit(monitor: Monitor) -> tuple[Sites | None, learning.LiveFit | None]:
            features = Features(source, context, monitor)
            if not has_classes(features, self._field):
                return None, None
            monitor = replace(monitor, warn=warnings.append)
            drawn = Sites.read(features, self._field, monitor, Scheme(scheme))
            seen = scene.values if scene else view and view[0].rows()
            sites, sample = self._values.sample(drawn, monitor)
            categorical = self._ancillary.categorical
            return drawn, learning.fit_quickly(sites, sample, seen, monitor, categorical)

        def take(result: tuple[Sites | None, learning.LiveFit | None]) -> None:
            drawn, self.fit = result
            if self.fit:
                self._classifiers = [(self.fit.classifier, self.fit.sites.legend)]
                self._unrefined = drawn
                self._paint(self._classifiers)
            else:
                self.overlay.clear()
            self.fitted.emit(drawn, warnings)

        self._fitter.replace(fit, take)

    def _paint(self, classifiers: list[tuple[Supervised, Legend]]) -> None:
        def show(legend: Legend, place: QgsRectangle, classes: Array) -> None:
            self.overlay.show_classes(classes, legend, place)
            self.shown.emit()
            self._refine()

        for classifier, legend in classifiers:
            if self._view:
                view, place = self._view
                self._painter.add(partial(view.classes, classifier), partial(show, legend, place))
        self._refine()

    def _refine(self) -> None:
        """Only once the quick preview is on the map, which it would otherwise hold up."""
        if not self._unrefined or not self.scene or self._painter.busy:
            return

        def take(result: tuple[Sites, Trained | None]) -> None:
            sites, trained = result
            if trained:
                self._classifiers.append((trained.classifier, sites.legend))
                self._paint(self._classifiers[1:])
                self.validated.emit(sites, trained)

        sites, self._unrefined = self._unrefined, None
        self._refiner.replace(
            partial(learning.fit_fully, self._stack, self._ancillary, sites, self.scene), take
        )
