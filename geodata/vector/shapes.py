"""QGIS geometries made fit for computing, and turned into arrays."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence

import numpy as np
from qgis.core import Qgis, QgsGeometry, QgsPointXY, QgsWkbTypes

from ...core.arrays import Array
from ...core.geometry.outlines import Outlines
from ...core.monitor import Monitor
from ..crs import Crs
from .longitudes import is_torn, unwrapped
from .stored_shapes import StoredShapes, binaries

_PLAIN = (
    Qgis.WkbType.Point,
    Qgis.WkbType.MultiPoint,
    Qgis.WkbType.Polygon,
    Qgis.WkbType.MultiPolygon,
)
_LINES = (Qgis.WkbType.LineString, Qgis.WkbType.MultiLineString)
_POINT, _LINE, _POLYGON = 1, 2, 3
_BATCH = 2_000
_UNION_BATCH = 1_500


def flattened(geometry: QgsGeometry, with_lines: bool = False) -> QgsGeometry:
    """Points, polygons and perhaps lines, in two dimensions and with straight edges. Anything else
    is left empty."""
    kinds = _PLAIN + _LINES if with_lines else _PLAIN
    if geometry.wkbType() in kinds or geometry.isNull():
        return geometry
    # Not convertToStraightSegment, which leaves the type curved where every edge is straight.
    plain = QgsGeometry(geometry.constGet().segmentize())
    plain.get().dropZValue()
    plain.get().dropMValue()
    if QgsWkbTypes.flatType(plain.wkbType()) == Qgis.WkbType.GeometryCollection:
        only_lines = with_lines and not plain.area()
        plain.convertGeometryCollectionToSubclass(
            Qgis.GeometryType.Line if only_lines else Qgis.GeometryType.Polygon
        )
    return plain if plain.wkbType() in kinds else QgsGeometry()


def made_valid(shape: QgsGeometry) -> QgsGeometry:
    """A flat shape that keeps all its area, both halves of a bow tie included."""
    if shape.type() != Qgis.GeometryType.Polygon or shape.isGeosValid():
        return shape
    return flattened(shape.makeValid(Qgis.MakeValidMethod.Structure))


def repaired(
    geometries: list[QgsGeometry] | StoredShapes,
    crs: Crs,
    monitor: Monitor,
    with_lines: bool = False,
) -> Sequence[QgsGeometry]:
    """Each flat and valid."""
    turn = crs.full_turn if crs.is_geographic else None

    def repair(geometry: QgsGeometry) -> QgsGeometry:
        shape = flattened(geometry, with_lines)
        return made_valid(unwrapped(shape, turn) if turn and is_torn(shape, turn) else shape)

    def changes(start: int) -> list[tuple[int, QgsGeometry]]:
        batch = enumerate(geometries[start : start + _BATCH], start)
        return [(row, shape) for row, drawn in batch if (shape := repair(drawn)) is not drawn]

    shapes = geometries[:]
    for changed in monitor.without_progress().map(changes, range(0, len(geometries), _BATCH)):
        for row, shape in changed:
            shapes[row] = shape
    return shapes


def parts_of(shape: QgsGeometry) -> list[QgsGeometry]:
    """Its single parts that are not empty."""
    parts = shape.asGeometryCollection() if shape.isMultipart() else [shape]
    return [part for part in parts if not part.isEmpty()]


def outlines_of(geometries: Sequence[QgsGeometry], monitor: Monitor, grain: float = 0) -> Outlines:
    """The rings, lines and points of flattened geometries. With a `grain` the vertices are snapped
    to a lattice of that step, which leaves fewer of them and opens no gap between neighbours."""
    x, y, rings = bytearray(), bytearray(), [np.zeros((0, 3), np.int64)]
    for start in range(0, len(geometries), _BATCH):
        monitor.check()
        points, own_rings = _read_rings(binaries(geometries[start : start + _BATCH]), start)
        if grain:
            points, own_rings[:, 0] = _snapped(points, own_rings[:, 0], grain)
        x += points[:, 0].tobytes()
        y += points[:, 1].tobytes()
        rings.append(own_rings)
    size, owner, is_hole = np.vstack(rings).T
    return Outlines(len(geometries), np.frombuffer(x), np.frombuffer(y), size, owner, is_hole > 0)


def _snapped(points: Array, ring_size: Array, grain: float) -> tuple[Array, Array]:
    """Without the points (n, 2) that fall on the one before. Also gives the rings' new sizes."""
    points, starts = np.rint(points / grain) * grain, np.cumsum(ring_size) - ring_size
    kept = np.ones(len(points), bool)
    kept[1:] = (points[1:, 0] != points[:-1, 0]) | (points[1:, 1] != points[:-1, 1])
    kept[starts] = True
    return points[kept], np.add.reduceat(kept, starts, dtype=np.int64)


def _read_rings(shapes: Iterable[bytes], first_owner: int) -> tuple[Array, Array]:
    """From well-known binary: the points (n, 2), and the rings (m, 3) with their size, their owner
    and whether they are holes."""
    coordinates = bytearray()
    rings: list[tuple[int, int, bool]] = []
    number = struct.Struct("=I").unpack_from
    for owner, data in enumerate(shapes, first_owner):
        at = 9 if data and number(data, 1)[0] > _POLYGON else 0
        while at < len(data):
            kind = number(data, at + 1)[0]
            if kind == _POINT:
                point, at = data[at + 5 : at + 21], at + 21
                # An empty point is written as NaN.
                if not math.isnan(struct.unpack_from("=d", point)[0]):
                    coordinates += point
                    rings.append((1, owner, False))
                continue
            count = number(data, at + 5)[0] if kind == _POLYGON else 1
            at += 9 if kind == _POLYGON else 5
            for ring in range(count):
                size = number(data, at)[0]
                points, at = data[at + 4 : at + 4 + 16 * size], at + 4 + 16 * size
                coordinates += points
                if kind == _LINE:
                    coordinates += np.frombuffer(points).reshape(-1, 2)[-2::-1].tobytes()
                    size = max(2 * size - 1, 0)
                if size:
                    rings.append((size, owner, ring > 0))
    return np.frombuffer(coordinates).reshape(-1, 2), np.array(rings, np.int64).reshape(-1, 3)


def dissolved(groups: Sequence[Sequence[QgsGeometry]], monitor: Monitor) -> list[QgsGeometry]:
    """One valid multipolygon for each group of valid polygons."""

    def union(shapes: Sequence[QgsGeometry]) -> QgsGeometry:
        shapes = list(shapes)
        # In batches of neighbours, because one long call to GEOS could not be cancelled.
        if len(shapes) > _UNION_BATCH:
            shapes = sorted(shapes, key=lambda shape: shape.boundingBox().xMinimum())
            half = len(shapes) // 2
            shapes = [union(shapes[:half]), union(shapes[half:])]
        monitor.check()
        # Far faster where the polygons share their vertices exactly, and invalid where not.
        whole = QgsGeometry.collectGeometry(shapes).unionCoverage()
        if whole.isEmpty() or not whole.isGeosValid():
            whole = QgsGeometry.unaryUnion(shapes)
        whole.convertToMultiType()
        return whole

    return list(monitor.map(union, groups))


def points_at(x: Array, y: Array, monitor: Monitor) -> list[QgsGeometry]:
    points = []
    for point in zip(x.tolist(), y.tolist()):
        monitor.check()
        points.append(QgsGeometry.fromPointXY(QgsPointXY(*point)))
    return points
