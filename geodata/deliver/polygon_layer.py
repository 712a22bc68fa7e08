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

_LITTLE_ENDIAN, _POLYGON, _MULTIPOLYGON = 1, 3, 6


def _polygon_wkb(outlines: Outlines, grid: Grid) -> list[bytes]:
    """For each shell and its holes, from outlines in the grid's pixels."""
    is_shell = ~outlines.ring_is_hole
    shells = np.flatnonzero(is_shell)
    # All is laid out in words of four bytes: a shell's three of header, a ring's size, its points.
    words_in_ring = 3 * is_shell + 1 + 4 * outlines.ring_size.astype(np.int64)
    ring_start = np.cumsum(words_in_ring) - words_in_ring
    headers = ring_start[shells] + np.arange(3)[:, None]
    sizes = ring_start + 3 * is_shell
    words, is_point = np.empty(words_in_ring.sum(), "<u4"), np.ones(words_in_ring.sum(), bool)
    is_point[headers] = is_point[sizes] = False
    words[is_point] = np.column_stack(grid.to_map(outlines.x, outlines.y)).ravel().view("<u4")
    words[sizes] = outlines.ring_size
    # The byte order is a single byte, so WKB begins with the last byte of the first word.
    words[headers[0]], words[headers[1]] = _LITTLE_ENDIAN * 256**3, _POLYGON
    words[headers[2]] = np.diff(shells, append=len(is_shell))
    data, starts = words.tobytes(), [*(4 * headers[0]).tolist(), words.nbytes]
    return [data[start + 3 : stop] for start, stop in zip(starts, starts[1:])]


def _multipolygon_wkb(parts: list[bytes]) -> bytes:
    return struct.pack("<BII", _LITTLE_ENDIAN, _MULTIPOLYGON, len(parts)) + b"".join(parts)


def polygon_layer(
    polygons: Polygons, tolerance: float, grid: Grid, of_classes: Columns
) -> BulkResult:
    """`of_classes` has the fields that go with each of the classes 1, 2, 3..."""
    fields = [np.array([None, *values], object) for values in of_classes.values()]

    def columns(batch: Batch) -> list[Sequence[Any]]:
        outlines = batch.outlines
        shapes = _polygon_wkb(outlines, grid)
        if polygons.is_multipart:
            starts = [*run_starts(outlines.ring_owner[~outlines.ring_is_hole]).tolist(), None]
            shapes = [
                _multipolygon_wkb(shapes[start:stop]) for start, stop in zip(starts, starts[1:])
            ]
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
        return list(zip(batch.classes.tolist(), _polygon_wkb(batch.outlines, grid)))

    parts: list[list[bytes]] = [[] for _ in codes]
    for batch in polygons.map(parts_in, 0, monitor.span(0.3, 1)):
        for region, polygon in batch:
            parts[region - 1].append(polygon)
    shapes = [QgsGeometry() for _ in codes]
    for shape, members in zip(shapes, parts):
        monitor.check()
        shape.fromWkb(_multipolygon_wkb(members))
    return shapes
