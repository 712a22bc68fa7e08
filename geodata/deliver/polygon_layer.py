"""A map's polygons as a layer to write, or as shapes."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsGeometry

from ...core.arrays import run_starts
from ...core.deliver.polygons import Batch, Polygons
from ...core.geometry.outlines import Outlines
from ...core.monitor import Monitor
from ..output.vector_writer import Columns, VectorResult
from ..raster.class_raster import ClassRaster
from ..raster.grid import Grid
from .bulk_writer import Batches, BulkResult
from .classes import recoded

_COUNT, _HEADER = struct.Struct("<I"), struct.Struct("<BII")
_LITTLE_ENDIAN, _POLYGON, _MULTIPOLYGON = 1, 3, 6
_POINT_BYTES = 16


def _grouped(kind: int, members: list[bytes], starts: list[int]) -> list[bytes]:
    """WKB of that kind for each group of rings or polygons, given where each group starts."""
    return [
        _HEADER.pack(_LITTLE_ENDIAN, kind, stop - start) + b"".join(members[start:stop])
        for start, stop in zip(starts, [*starts[1:], len(members)])
    ]


def _as_wkb(outlines: Outlines, grid: Grid, multipart: bool) -> list[bytes]:
    """A shape for each feature, from outlines in the grid's pixels."""
    points = np.column_stack(grid.to_map(outlines.x, outlines.y)).astype("<f8").tobytes()
    rings = [
        _COUNT.pack(size) + points[_POINT_BYTES * first : _POINT_BYTES * (first + size)]
        for first, size in zip(outlines.first_vertices().tolist(), outlines.ring_size.tolist())
    ]
    shells = np.flatnonzero(~outlines.ring_is_hole)
    polygons = _grouped(_POLYGON, rings, shells.tolist())
    if not multipart:
        return polygons
    return _grouped(_MULTIPOLYGON, polygons, run_starts(outlines.ring_owner[shells]).tolist())


def polygon_layer(
    polygons: Polygons, tolerance: float, grid: Grid, of_classes: Columns
) -> BulkResult:
    """`of_classes` has the fields that go with each of the classes 1, 2, 3..."""
    fields = [np.array([None, *values], object) for values in of_classes.values()]

    def columns(batch: Batch) -> list[Sequence[Any]]:
        shapes = _as_wkb(batch.outlines, grid, polygons.is_multipart)
        described = (values[batch.classes].tolist() for values in fields)
        return [shapes, *described, batch.hectares.tolist()]

    def batches(monitor: Monitor) -> Batches:
        return polygons.map(columns, tolerance, monitor)

    kind = Qgis.WkbType.MultiPolygon if polygons.is_multipart else Qgis.WkbType.Polygon
    like = VectorResult({**of_classes, "area_ha": np.zeros(0)}, (), kind, grid.crs.to_qgis())
    return BulkResult(like, polygons.count, batches)


def region_polygons(raster: ClassRaster, count: int, monitor: Monitor) -> list[QgsGeometry]:
    """A multipolygon for each of a raster's regions, which are numbered from 1 to `count`."""
    grid, codes = raster.grid, np.arange(1, count + 1)
    read = recoded(raster, codes, codes, nodata=0)
    polygons = Polygons(read, grid.hectares, grid.shape, monitor.span(0, 0.3))

    def parts_in(batch: Batch) -> list[tuple[int, bytes]]:
        return list(zip(batch.classes.tolist(), _as_wkb(batch.outlines, grid, multipart=False)))

    parts: list[list[bytes]] = [[] for _ in codes]
    for batch in polygons.map(parts_in, 0, monitor.span(0.3, 1)):
        for region, polygon in batch:
            parts[region - 1].append(polygon)
    shapes = [QgsGeometry() for _ in codes]
    for shape, members in zip(shapes, parts):
        monitor.check()
        shape.fromWkb(_grouped(_MULTIPOLYGON, members, [0])[0])
    return shapes
