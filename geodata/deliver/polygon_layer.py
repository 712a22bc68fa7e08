"""A map's polygons as a layer to write, or as shapes."""

from __future__ import annotations

import struct
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

import numpy as np
from qgis.core import Qgis, QgsGeometry

from ...core.arrays import Array, run_starts
from ...core.cleanup.mapping_unit import NO_UNIT, MappingUnit
from ...core.deliver.polygons import Batch, Polygons
from ...core.geometry.outlines import Outlines
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ..output.geopackage_rows import Rows, shape_headers
from ..output.vector_writer import Columns, VectorResult
from ..raster.class_raster import ClassRaster
from ..raster.grid import Grid
from ..vector.stored_shapes import from_wkb
from .bulk_writer import BulkResult
from .classes import recoded

_LITTLE_ENDIAN, _POLYGON, _MULTIPOLYGON = 1, 3, 6
_PADDING = 3


def polygons_on(
    grid: Grid, read: Callable[[Window], Array], monitor: Monitor, unit: MappingUnit = NO_UNIT
) -> Polygons:
    hectares = grid.mean_hectares if grid.has_equal_pixels else grid.hectares
    return Polygons(read, hectares, grid.shape, monitor, unit)


def _on_map(outlines: Outlines, grid: Grid) -> Outlines:
    x, y = grid.to_map(outlines.x, outlines.y)
    return replace(outlines, x=x, y=y)


def _polygon_wkb(outlines: Outlines, prefixes: Array | None = None) -> list[bytearray]:
    """For each shell and its holes. `prefixes` (shells, 4 n) are bytes to put before each."""
    is_shell = ~outlines.ring_is_hole
    shells = np.flatnonzero(is_shell)
    prefix_bytes = 0 if prefixes is None else prefixes.shape[1]
    # All is laid out in words of four bytes: a shell's header, a ring's size, and its points. The
    # byte order is a single byte, so a header begins with padding.
    headers = np.zeros((len(shells), _PADDING + prefix_bytes + 9), np.uint8)
    if prefixes is not None:
        headers[:, _PADDING : _PADDING + prefix_bytes] = prefixes
    headers[:, -9] = _LITTLE_ENDIAN
    header_words = headers.view("<u4")
    header_words[:, -2], header_words[:, -1] = _POLYGON, np.diff(shells, append=len(is_shell))

    lengths = np.ones((len(is_shell), 3), np.int64)
    lengths[:, 0], lengths[:, 2] = is_shell * header_words.shape[1], 4 * outlines.ring_size
    ends = np.cumsum(lengths).reshape(-1, 3)
    data = bytearray(4 * int(ends[-1, -1]))
    words = np.frombuffer(data, "<u4")

    def places_of(part: int) -> Array:
        return np.repeat(np.tile(np.arange(3) == part, len(is_shell)), lengths.ravel())

    words[places_of(0)], words[ends[:, 0]] = header_words.ravel(), outlines.ring_size
    words[places_of(2)] = np.column_stack([outlines.x, outlines.y]).ravel().view("<u4")
    stops = 4 * ends[np.append(is_shell[1:], True), 2]
    starts = np.append(0, stops[:-1]) + _PADDING
    return [data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist())]


def _multipolygon_wkb(parts: Sequence[bytearray], prefix: bytes = b"") -> bytes:
    header = struct.pack("<BII", _LITTLE_ENDIAN, _MULTIPOLYGON, len(parts))
    return b"".join([prefix, header, *parts])


def _multipolygons_wkb(outlines: Outlines, prefixes: Array) -> list[bytes]:
    """For each feature, after its row of `prefixes`."""
    parts = _polygon_wkb(outlines)
    starts = [*run_starts(outlines.ring_owner[~outlines.ring_is_hole]).tolist(), None]
    return [
        _multipolygon_wkb(parts[start:stop], prefix.tobytes())
        for start, stop, prefix in zip(starts, starts[1:], prefixes)
    ]


def polygon_layer(
    polygons: Polygons, tolerance: float, grid: Grid, of_classes: Columns
) -> BulkResult:
    """`of_classes` has the fields that go with each of the classes 1, 2, 3..."""
    fields = [np.array([None, *values], object) for values in of_classes.values()]
    encoded = _multipolygons_wkb if polygons.is_multipart else _polygon_wkb

    def batches(srs: int | None, monitor: Monitor) -> Generator[Rows, None, None]:
        def rows(batch: Batch) -> Rows:
            outlines = _on_map(batch.outlines, grid)
            boxes, headers = None, np.zeros((outlines.count, 0), np.uint8)
            if srs is not None:
                boxes = np.stack(outlines.boxes(), axis=2).reshape(-1, 4)
                headers = shape_headers(boxes, srs)
            described = (values[batch.classes].tolist() for values in fields)
            return Rows([encoded(outlines, headers), *described, batch.hectares.tolist()], boxes)

        return polygons.map(rows, tolerance, monitor)

    kind = Qgis.WkbType.MultiPolygon if polygons.is_multipart else Qgis.WkbType.Polygon
    like = VectorResult({**of_classes, "area_ha": np.zeros(0)}, (), kind, grid.crs.to_qgis())
    return BulkResult(like, polygons.count, batches)


def region_polygons(raster: ClassRaster, count: int, monitor: Monitor) -> list[QgsGeometry]:
    """A multipolygon for each of a raster's regions, which are numbered from 1 to `count`."""
    grid, codes = raster.grid, np.arange(1, count + 1)
    read = recoded(raster, codes, codes, nodata=0)
    polygons = polygons_on(grid, read, monitor.span(0, 0.3))

    def parts_in(batch: Batch) -> list[tuple[int, bytearray]]:
        return list(zip(batch.classes.tolist(), _polygon_wkb(_on_map(batch.outlines, grid))))

    parts: list[list[bytearray]] = [[] for _ in codes]
    for batch in polygons.map(parts_in, 0, monitor.span(0.3, 1)):
        for region, polygon in batch:
            parts[region - 1].append(polygon)
    shapes = []
    for members in parts:
        monitor.check()
        shapes.append(from_wkb(_multipolygon_wkb(members)))
    return shapes
