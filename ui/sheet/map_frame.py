"""A sheet's map, with its grid, scale bar and north arrow."""

from __future__ import annotations

import math
from dataclasses import dataclass

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsDistanceArea,
    QgsFeatureRequest,
    QgsLayoutItemMap,
    QgsLayoutItemMapGrid,
    QgsLayoutItemPicture,
    QgsLayoutItemScaleBar,
    QgsLayoutMeasurement,
    QgsLineSymbol,
    QgsMapLayer,
    QgsPointXY,
    QgsPrintLayout,
    QgsRectangle,
    QgsUnitTypes,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

from ..text import tr
from .lettering import Lettering, place

# Millimetres round the frame for the grid's numbers, and beneath it for the scale bar.
ANNOTATION_ROOM, SCALE_BAR_ROOM = 5.0, 13.0
_PADDING = 1.03
_MAX_SCALE_ERROR = 0.02
# In degrees. No projection keeps one scale over more, and a bar would mislead.
_MAX_SPAN_WITH_SCALE = 100
_DEGREES = "EPSG:4326"


@dataclass(frozen=True)
class MapView:
    crs: QgsCoordinateReferenceSystem
    extent: QgsRectangle
    description: str
    has_scale: bool
    graticule_span: float | None = None
    """Where the grid is of longitude and latitude, the map's greater side in degrees."""

    @classmethod
    def of(cls, layer: QgsMapLayer, context: QgsCoordinateTransformContext) -> MapView:
        """In the layer's CRS where that is true to scale. Degrees and Web Mercator are not, so
        those maps get an equal-area projection about their centre."""
        crs, extent = layer.crs(), layer.extent()
        if not crs.isValid() or not crs.ellipsoidAcronym():
            return cls(crs, extent, tr("The map has no coordinate reference system."), False)
        # isGeographic is false for some CRSs that are in no register.
        in_degrees = crs.mapUnits() == Qgis.DistanceUnit.Degrees or crs.isGeographic()
        # One that is in no register is often called “unnamed”, so its projection says more.
        name = crs.operation().description()
        if in_degrees:
            name = tr("Longitude and latitude")
        if crs.authid():
            name = f"{crs.description()} ({crs.authid()})"
        if not in_degrees and _is_true_to_scale(crs, extent, context):
            return cls(crs, extent, f"{name}." if name else "", True)
        to_degrees = QgsCoordinateTransform(crs, QgsCoordinateReferenceSystem(_DEGREES), context)
        box = to_degrees.transformBoundingBox(extent)
        span, centre = max(box.width(), box.height()), to_degrees.transform(extent.center())
        # In another projection, QGIS would not draw what lies past 180°.
        passes_180 = in_degrees and (extent.xMinimum() < -180 or extent.xMaximum() > 180)
        if span > _MAX_SPAN_WITH_SCALE or passes_180:
            return cls(crs, extent, f"{name}.", False, None if in_degrees else span)
        local = QgsCoordinateReferenceSystem.fromProj(
            f"+proj=laea +lat_0={centre.y():.3f} +lon_0={centre.x():.3f} +datum=WGS84 +units=m"
        )
        description = tr("Lambert azimuthal equal-area projection; the grid is in WGS 84.")
        return cls(local, _extent_in(layer, local, context), description, True, span)

    def units_per_millimetre(self, width: float, height: float) -> float:
        return _PADDING * max(self.extent.width() / width, self.extent.height() / height)

    @property
    def metres_per_unit(self) -> float:
        return QgsUnitTypes.fromUnitToUnitFactor(self.crs.mapUnits(), Qgis.DistanceUnit.Meters)


def _extent_in(
    layer: QgsMapLayer, crs: QgsCoordinateReferenceSystem, context: QgsCoordinateTransformContext
) -> QgsRectangle:
    """Polygons seldom fill the corners of their box, which a projection draws outwards."""
    if not isinstance(layer, QgsVectorLayer):
        transform = QgsCoordinateTransform(layer.crs(), crs, context)
        return transform.transformBoundingBox(layer.extent())
    request = QgsFeatureRequest().setNoAttributes().setDestinationCrs(crs, context)
    extent = QgsRectangle()
    for feature in layer.getFeatures(request):
        extent.combineExtentWith(feature.geometry().boundingBox())
    return extent


def _is_true_to_scale(
    crs: QgsCoordinateReferenceSystem, extent: QgsRectangle, context: QgsCoordinateTransformContext
) -> bool:
    """Across, upwards and diagonally, at the centre."""
    ruler = QgsDistanceArea()
    ruler.setSourceCrs(crs, context)
    ruler.setEllipsoid(crs.ellipsoidAcronym())
    centre, step = extent.center(), extent.width() / 100
    metres = step * QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)
    ends = (QgsPointXY(centre).project(step, bearing) for bearing in (0, 45, 90))
    return all(abs(ruler.measureLine(centre, end) / metres - 1) < _MAX_SCALE_ERROR for end in ends)


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(step for step in (1, 2, 5) if step * power <= value * (1 + 1e-9))


def add_map(
    layout: QgsPrintLayout, layer: QgsMapLayer, view: MapView, box: QRectF, lettering: Lettering
) -> QgsLayoutItemMap:
    """`box` is the frame itself. The grid's numbers and the scale bar lie outside it."""
    frame = QgsLayoutItemMap(layout)
    place(layout, frame, "Map", box)
    frame.setCrs(view.crs)
    frame.setLayers([layer])
    frame.setKeepLayerSet(True)
    frame.setFrameEnabled(True)
    frame.setFrameStrokeWidth(QgsLayoutMeasurement(0.25))
    units = view.units_per_millimetre(box.width(), box.height())
    if view.has_scale:
        # Up to a scale of two figures, such as 1:48,000.
        metres = units * view.metres_per_unit
        step = 10.0 ** (math.floor(math.log10(metres)) - 1)
        units = math.ceil(metres / step) * step / view.metres_per_unit
    size = units * box.width(), units * box.height()
    frame.setExtent(QgsRectangle.fromCenterAndSize(view.extent.center(), *size))
    layout.setReferenceMap(frame)
    _add_grid(frame, view, lettering)
    if view.has_scale:
        strip = QRectF(box.x(), box.bottom() + ANNOTATION_ROOM, box.width(), SCALE_BAR_ROOM)
        _add_scale_and_north(layout, frame, units * view.metres_per_unit, strip, lettering)
    return frame


def _add_grid(frame: QgsLayoutItemMap, view: MapView, lettering: Lettering) -> None:
    grid, extent = frame.grid(), frame.extent()
    interval = _round_down(max(extent.width(), extent.height()) / 3)
    if view.graticule_span is None:
        grid.setAnnotationPrecision(max(-math.floor(math.log10(interval)), 0))
    else:
        interval = _round_down(view.graticule_span / 3)
        grid.setCrs(QgsCoordinateReferenceSystem(_DEGREES))
        grid.setAnnotationFormat(QgsLayoutItemMapGrid.AnnotationFormat.DecimalWithSuffix)
        grid.setAnnotationPrecision(max(-math.floor(math.log10(interval)), 0))
    grid.setEnabled(True)
    grid.setIntervalX(interval)
    grid.setIntervalY(interval)
    grid.setLineSymbol(QgsLineSymbol.createSimple({"color": "0,0,0,80", "width": "0.12"}))
    grid.setAnnotationEnabled(True)
    grid.setAnnotationTextFormat(lettering.format)
    sides, shown = QgsLayoutItemMapGrid.BorderSide, QgsLayoutItemMapGrid.DisplayMode
    grid.setAnnotationDisplay(shown.LatitudeOnly, sides.Left)
    grid.setAnnotationDisplay(shown.LongitudeOnly, sides.Bottom)
    grid.setAnnotationDisplay(shown.HideAll, sides.Right)
    grid.setAnnotationDisplay(shown.HideAll, sides.Top)
    grid.setAnnotationDirection(QgsLayoutItemMapGrid.AnnotationDirection.Vertical, sides.Left)
    frame.updateBoundingRect()


def _add_scale_and_north(
    layout: QgsPrintLayout,
    frame: QgsLayoutItemMap,
    metres_per_millimetre: float,
    strip: QRectF,
    lettering: Lettering,
) -> None:
    segment = _round_down(metres_per_millimetre * min(strip.width() / 5, 30))
    in_kilometres = segment >= 1000
    bar = QgsLayoutItemScaleBar(layout)
    bar.setLinkedMap(frame)
    bar.setStyle("Single Box")
    bar.setTextFormat(lettering.format)
    bar.setUnits(Qgis.DistanceUnit.Kilometers if in_kilometres else Qgis.DistanceUnit.Meters)
    bar.setUnitLabel("km" if in_kilometres else "m")
    bar.setUnitsPerSegment(segment / 1000 if in_kilometres else segment)
    bar.setNumberOfSegmentsLeft(0)
    bar.setNumberOfSegments(2)
    bar.setHeight(1.6)
    bar.setLabelBarSpace(1)
    place(layout, bar, "Scale bar", QRectF(strip.x(), strip.y() + 1, 1, 1))
    bar.resizeToMinimumWidth()

    arrow = QgsLayoutItemPicture(layout)
    arrow.setPicturePath(":/images/north_arrows/layout_default_north_arrow.svg")
    place(layout, arrow, "North", QRectF(strip.right() - 10, strip.y(), 10, 10))
    arrow.setNorthMode(QgsLayoutItemPicture.NorthMode.TrueNorth)
    arrow.setLinkedMap(frame)
