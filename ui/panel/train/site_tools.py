"""The tools that make a site: growing one from a click, a single pixel, and a polygon."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from qgis.core import Qgis, QgsGeometry, QgsPointXY
from qgis.PyQt.QtWidgets import QDoubleSpinBox, QLabel, QSpinBox

from ....core.arrays import Array
from ....core.errors import LandClassError
from ....core.geometry.runs import Window
from ....core.monitor import Monitor
from ....core.train.growing import RADIUS, TOLERANCE
from ....geodata.raster.stack import Stack
from ....geodata.train.patches import Grower, pixel_under
from ...text import tr
from ..map_tools import ClickTool, Outline, PolygonTool, WheelTool, map_crs, reprojected
from ..page import PanelPage
from ..widgets import side_by_side, text_button

_WHEEL_STEP = 1.15
_LARGEST_RADIUS = 100

Adder = Callable[[QgsGeometry], None]


class SiteTools:
    def __init__(
        self, page: PanelPage, adder: Callable[[], Adder], remove: Callable[[QgsPointXY], None]
    ) -> None:
        """`adder` gives what adds a shape, in the layer's CRS, to the class that is chosen now."""
        self._page, self._adder, self._canvas = page, adder, page.canvas
        self._hoverer, self._clicker = page.new_worker(), page.new_worker()
        self._image: tuple[Stack, Array] | None = None
        self._pointer: QgsPointXY | None = None
        self._offered: QgsGeometry | None = None
        self.outline = page.add_item(Outline(page.canvas))
        self.offer_outline = page.add_item(Outline(page.canvas))
        hint = tr("Drag to pan. Right-click a site to delete it.")
        self.grow = text_button(
            tr("Grow"),
            tr(
                "Click to grow a site over similar pixels. The wheel sets the tolerance, and Ctrl "
                "with the wheel zooms."
            )
            + f" {hint}",
        )
        self.point = text_button(tr("Point"), tr("Click for a site of one pixel.") + f" {hint}")
        self.polygon = text_button(
            tr("Polygon"), tr("Click each corner, and right-click to finish.") + f" {hint}"
        )
        self.tolerance, self.radius = QDoubleSpinBox(), QSpinBox()
        self.tolerance.setRange(0.04, 5)
        self.tolerance.setSingleStep(0.05)
        self.tolerance.setValue(TOLERANCE)
        self.tolerance.setToolTip(
            tr("How far a pixel may differ, in standard deviations of the scene.")
        )
        self.radius.setRange(1, _LARGEST_RADIUS)
        self.radius.setValue(RADIUS)
        self.radius.setToolTip(tr("How far a site may grow, in pixels."))
        self.row = side_by_side(self.grow, self.point, self.polygon)
        self.row.addStretch()
        self.settings = side_by_side(
            QLabel(tr("Tolerance")), self.tolerance, QLabel(tr("Radius")), self.radius
        )
        self.settings.addStretch()

        growing = page.add_tool(WheelTool(page.canvas, self.grow))
        pointing = page.add_tool(ClickTool(page.canvas, self.point))
        drawing = page.add_tool(PolygonTool(page.canvas, self.polygon, self.outline))
        growing.clicked.connect(page.tried(self._grow_at, 1))
        growing.hovered.connect(page.tried(self._hover, 1))
        growing.turned.connect(self._turn)
        growing.deactivated.connect(self._unhover)
        page.listen(page.canvas.destinationCrsChanged, lambda: self.point_out(None))
        self.tolerance.valueChanged.connect(page.tried(lambda: self._hover(self._pointer)))
        pointing.clicked.connect(page.tried(self._point_at, 1))
        drawing.drawn.connect(page.tried(self._drawn, 1))
        for signal in (growing.right_clicked, pointing.right_clicked, drawing.right_clicked_idle):
            signal.connect(page.tried(remove, 1))

    @property
    def grower(self) -> Grower:
        if not self._image:
            raise LandClassError(tr("The image is still being read. Try again in a moment."))
        return Grower(*self._image, self.tolerance.value(), self.radius.value())

    def open(self, stack: Stack, spots: Array) -> None:
        self._image, self._crs = (stack, spots), stack.grid.crs.to_qgis()
        self._takes_polygons = self._page.layer.geometryType() == Qgis.GeometryType.Polygon
        for widget in (self.grow, self.polygon, self.tolerance, self.radius):
            widget.setEnabled(self._takes_polygons)
        self.take_up()

    def take_up(self) -> None:
        if not any(button.isChecked() for button in (self.grow, self.point, self.polygon)):
            (self.grow if self._takes_polygons else self.point).click()

    def offer(self, shape: QgsGeometry | None) -> None:
        """As `point_out`, and a click inside it with the growing tool takes it whole."""
        self.point_out(shape)
        self._offered = shape
        if shape is not None:
            self.take_up()

    def point_out(self, shape: QgsGeometry | None) -> None:
        """In the canvas's CRS."""
        self._offered = None
        self.offer_outline.mark(shape)

    def _pixel_at(self, point: QgsPointXY) -> Window | None:
        spot = reprojected(QgsGeometry.fromPointXY(point), map_crs(self._canvas), self._crs)
        return pixel_under(spot, self.grower.stack.grid)

    def _is_offered(self, point: QgsPointXY) -> bool:
        return self._offered is not None and self._offered.contains(point)

    def _turn(self, notches: float) -> None:
        self.tolerance.setValue(self.tolerance.value() * _WHEEL_STEP**notches)

    def _hover(self, point: QgsPointXY | None) -> None:
        pixel = None if point is None or self._is_offered(point) else self._pixel_at(point)
        if pixel is None:
            self._unhover()
            return
        self._pointer, grower = QgsPointXY(point), self.grower
        self._hoverer.replace(
            lambda _: grower.shape_at(pixel), partial(self.outline.mark, crs=self._crs)
        )

    def _unhover(self) -> None:
        self._pointer = None
        self._hoverer.cancel()
        self.outline.mark(None)

    def _grow_at(self, point: QgsPointXY) -> None:
        if self._is_offered(point):
            self._drawn(self._offered)
        else:
            self._add_grown(point, self.grower)
        self._unhover()

    def _point_at(self, point: QgsPointXY) -> None:
        self._add_grown(point, replace(self.grower, radius=0))

    def _add_grown(self, point: QgsPointXY, grower: Grower) -> None:
        add, pixel = self._adder(), self._pixel_at(point)

        def grow(_: Monitor) -> QgsGeometry:
            shape = pixel and grower.shape_at(pixel)
            if shape is None:
                raise LandClassError(tr("The image has no data there."))
            return shape if self._takes_polygons else shape.centroid()

        self._clicker.add(
            grow, lambda shape: add(reprojected(shape, self._crs, self._page.layer.crs()))
        )

    def _drawn(self, shape: QgsGeometry) -> None:
        self._adder()(reprojected(shape, map_crs(self._canvas), self._page.layer.crs()))
