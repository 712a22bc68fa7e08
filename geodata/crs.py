"""Coordinate systems: comparing them, and measuring on their ellipsoid."""

from __future__ import annotations

import itertools
import threading
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from osgeo import gdal, osr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
)

from ..core.arrays import Array
from ..core.errors import LandClassError
from ..core.geometry.earth import SQUARE_METRES_PER_HECTARE, Ellipsoid
from ..core.geometry.outlines import Outlines
from ..core.monitor import Monitor

_POINTS_AT_A_TIME = 100_000

# GDAL 3.10.0 to 3.10.2, which QGIS 3.40 ships, crash when a cached transformation passes from a
# thread that has ended to a new one (GDAL pull request 11846). The cache goes by the options, so
# there each thread sets one to a value of its own that changes nothing else.
_CACHE_IS_UNSAFE = "3100000" <= gdal.VersionInfo() < "3100300"
_threads, _this_thread = itertools.count(1), threading.local()


def _thread_number() -> int:
    return vars(_this_thread).setdefault("number", next(_threads) % 1_000_000)


def warp_options() -> str:
    """For any gdal.Warp that reprojects."""
    north = 90 - _thread_number() * 1e-6
    return f" -to AREA_OF_INTEREST=-180,-90,180,{north:.6f}" if _CACHE_IS_UNSAFE else ""


def _transformation_options() -> osr.CoordinateTransformationOptions:
    options = osr.CoordinateTransformationOptions()
    if _CACHE_IS_UNSAFE:
        options.SetDesiredAccuracy(-1 - _thread_number())
    return options


def with_definition(crs: QgsCoordinateReferenceSystem) -> QgsCoordinateReferenceSystem:
    """The same CRS, fit to be written and to transform with.

    QGIS drops the definition of a CRS when the thread that first made it ends, as a task's does
    half a minute after the task. The CRS still counts as valid, and QGIS's caches hand it on."""
    if not crs.isValid() or crs.toWkt():
        return crs
    _clear_caches()
    fresh = QgsCoordinateReferenceSystem(crs.authid() or f"PROJ:{crs.toProj()}")
    if not fresh.toWkt():
        raise LandClassError(
            "QGIS has lost the definition of a layer's custom CRS. Remove the layer and add it "
            "again, or restart QGIS."
        )
    fresh.setCoordinateEpoch(crs.coordinateEpoch())
    return fresh


def _from_wkt(wkt: str) -> QgsCoordinateReferenceSystem:
    """See `with_definition`. Here the text is at hand, so a custom CRS is mended too."""
    crs = QgsCoordinateReferenceSystem.fromWkt(wkt)
    if crs.isValid() and not crs.toWkt():
        _clear_caches()
        return QgsCoordinateReferenceSystem.fromWkt(wkt)
    return crs


def _clear_caches() -> None:
    QgsCoordinateReferenceSystem.invalidateCache()
    QgsCoordinateTransform.invalidateCache()


def look_like_degrees(x: Array, y: Array) -> bool:
    """A local grid can have numbers as small, but it starts at its origin or has round ones."""
    if not len(x) or x.min() < -180.001 or x.max() > 360.001 or np.abs(y).max() > 90.001:
        return False
    starts_at_origin = all(abs(axis.min()) <= 0.1 * np.ptp(axis) for axis in (x, y))
    are_round = np.allclose([x, y], np.round([x, y], 2), rtol=0, atol=1e-9)
    return not starts_at_origin and not are_round


def _inverse(pipeline: str) -> str:
    steps = [step.split() for step in pipeline.removeprefix("+proj=pipeline").split("+step")]
    turned = [
        [word for word in step if word != "+inv"] if "+inv" in step else [*step, "+inv"]
        for step in reversed(steps)
        if step
    ]
    return "+proj=pipeline" + "".join(f" +step {' '.join(step)}" for step in turned)


@dataclass(frozen=True)
class Crs:
    """A CRS as text, so that any thread can use it. Empty text is no CRS: the coordinates are
    then taken to be those of the other layers, and to be metres."""

    wkt: str = ""
    epoch: float | None = None

    @classmethod
    def of(cls, crs: QgsCoordinateReferenceSystem) -> Crs:
        if not crs.isValid():
            return cls()
        epoch = crs.coordinateEpoch()
        wkt = with_definition(crs).toWkt(Qgis.CrsWktVariant.PreferredGdal)
        return cls(wkt, None if np.isnan(epoch) else epoch)

    @classmethod
    def of_gdal(cls, reference: osr.SpatialReference | None) -> Crs:
        if reference is None or "Undefined" in reference.GetName():
            return cls()
        crs = _from_wkt(reference.ExportToWkt(["FORMAT=WKT2"]))
        return replace(cls.of(crs), epoch=reference.GetCoordinateEpoch() or None)

    @classmethod
    def degrees(cls) -> Crs:
        return cls.of(QgsCoordinateReferenceSystem("EPSG:4326"))

    def to_qgis(self) -> QgsCoordinateReferenceSystem:
        crs = _from_wkt(self.wkt)
        if self.epoch:
            crs.setCoordinateEpoch(self.epoch)
        return crs

    def to_gdal(self) -> osr.SpatialReference:
        with osr.ExceptionMgr(useExceptions=False):
            reference = osr.SpatialReference(self.wkt)
        reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        reference.SetCoordinateEpoch(self.epoch or 0)
        return reference

    def agrees_with(self, other: Crs) -> bool:
        if self.wkt == other.wkt or not self.wkt or not other.wkt:
            return True
        return bool(self.to_gdal().IsSame(other.to_gdal()))

    @property
    def is_geographic(self) -> bool:
        return bool(self.wkt and self.to_gdal().IsGeographic())

    @property
    def on_ellipsoid(self) -> bool:
        return self.is_geographic or bool(self.wkt and self.to_gdal().IsProjected())

    @property
    def ellipsoid(self) -> Ellipsoid:
        reference = self.to_gdal()
        return Ellipsoid(reference.GetSemiMajor(), reference.GetSemiMinor())

    @property
    def metres_per_unit(self) -> float:
        """Along a meridian, for a CRS in degrees."""
        if self.is_geographic:
            return self.to_gdal().GetAngularUnits() * self.ellipsoid.major
        return self.to_gdal().GetLinearUnits() if self.wkt else 1.0

    @property
    def full_turn(self) -> float:
        """360, for a CRS in degrees."""
        return round(2 * np.pi / self.to_gdal().GetAngularUnits(), 6)

    @property
    def geographic(self) -> Crs:
        """Longitude and latitude on this CRS's own datum."""
        return self if self.is_geographic else Crs(self.to_gdal().CloneGeogCS().ExportToWkt())

    @property
    def central_meridian(self) -> float:
        """A projection tears the world half a turn from here."""
        reference = self.to_gdal()
        centre = reference.GetProjParm(osr.SRS_PP_LONGITUDE_OF_CENTER)
        return reference.GetProjParm(osr.SRS_PP_CENTRAL_MERIDIAN, centre)

    def in_metres(self, points: Array) -> Array:
        """Points (n, 2) on a plane where short distances are about those on the ground."""
        if self.is_geographic and len(points):
            turn = self.full_turn
            east = (points[:, 0] - points[0, 0] + turn / 2) % turn - turn / 2
            shrink = np.cos(np.median(points[:, 1]) * 2 * np.pi / turn)
            points = np.column_stack([east * shrink, points[:, 1]])
        return points * self.metres_per_unit

    def transform(self, x: Array, y: Array, target: Crs) -> tuple[Array, Array]:
        """The points in the target CRS; NaN where they have no place in it."""
        if self.agrees_with(target):
            return x, y
        points = np.column_stack([x, y]).astype(float)
        with osr.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
            operation = osr.CreateCoordinateTransformation(
                self.to_gdal(), target.to_gdal(), _transformation_options()
            )
            for start in range(0, len(points), _POINTS_AT_A_TIME):
                part = points[start : start + _POINTS_AT_A_TIME]
                part[:] = np.array(operation.TransformPoints(part))[:, :2] if operation else np.nan
        points[~np.isfinite(points)] = np.nan
        return points[:, 0], points[:, 1]

    def operation_to(
        self, target: Crs, x: Array, y: Array, context: QgsCoordinateTransformContext
    ) -> str:
        """The PROJ pipeline with which QGIS moves this one point, or nothing if it is unknown.
        Left to itself GDAL can choose another datum shift, metres from the polygons'."""
        transform = QgsCoordinateTransform(self.to_qgis(), target.to_qgis(), context)
        pipeline = transform.instantiatedCoordinateOperationDetails().proj
        with suppress(QgsCsException), osr.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
            shown = transform.transform(x[0], y[0])
            # A project keeps one operation for both directions.
            for candidate in (pipeline, _inverse(pipeline)) if pipeline else ():
                options = _transformation_options()
                options.SetOperation(candidate)
                move = osr.CreateCoordinateTransformation(None, None, options)
                if move and np.allclose(move.TransformPoint(x[0], y[0])[:2], list(shown), 1e-9):
                    return candidate
        return ""

    def radians(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Longitude and latitude on this CRS's own datum."""
        base = self.geographic
        x, y = self.transform(x, y, base)
        unit = base.to_gdal().GetAngularUnits()
        return x * unit, y * unit

    def lengths(self, lines: Outlines) -> Array:
        """In metres, of each line."""
        first, ring = lines.edges()
        points = self.in_metres(np.column_stack([lines.x, lines.y]))
        there_and_back = np.hypot(*(points[first + 1] - points[first]).T)
        return np.bincount(lines.ring_owner[ring], there_and_back / 2, lines.count)

    def hectares(self, outlines: Outlines, monitor: Monitor) -> Array:
        def measure(part: Outlines) -> Array:
            if self.on_ellipsoid:
                x, y = self.radians(part.x, part.y)
                if np.isfinite(x).all():
                    return self.ellipsoid.hectares(replace(part, x=x, y=y), not self.is_geographic)
            return part.areas() * self.metres_per_unit**2 / SQUARE_METRES_PER_HECTARE

        return sum(
            monitor.without_progress().map(measure, list(outlines.batches())),
            np.zeros(outlines.count),
        )
