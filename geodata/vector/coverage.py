"""Which features are neighbours, and the lengths of their borders as they are on the ground."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from qgis.core import Qgis, QgsGeometry, QgsWkbTypes

from ...core.arrays import Array, ratio
from ...core.errors import LandClassError
from ...core.geometry.adjacency import RELATIVE_TOLERANCE, find_neighbours
from ...core.geometry.graph import POINT_CONTACT, Contiguity, RegionGraph
from ...core.geometry.outlines import Outlines
from ...core.geometry.voronoi import voronoi_cells
from ...core.monitor import Monitor
from ..crs import Crs
from .features import Features
from .stored_shapes import from_wkb

# Towards a pole, degrees of longitude are never drawn narrower than this.
_LEAST_WIDTH = 0.05


@dataclass(frozen=True)
class Coverage:
    """The features' polygons or, for points, the Voronoi cells that stand for them."""

    graph: RegionGraph
    """Of the polygons, with no values. Areas are in hectares."""
    shore: Array
    """Points (n, 2) on their outer edges."""
    shore_polygon: Array
    rows: Array
    """The features that take part."""
    polygon: Array
    """Of each of those."""
    places: Array
    """Of each of those (rows, 2), on the same plane as the shore."""
    cells: Outlines | None

    def shapes(self, features: Features, monitor: Monitor) -> Sequence[QgsGeometry]:
        if self.cells is None:
            return features.repaired
        cells, shapes = self.cells, []
        data = np.column_stack([cells.x, cells.y]).astype("<f8").tobytes()
        for start, size in zip(cells.first_vertices().tolist(), cells.ring_size.tolist()):
            monitor.check()
            header = struct.pack("<BIII", 1, Qgis.WkbType.Polygon.value, 1, size)
            shapes.append(from_wkb(header + data[16 * start : 16 * (start + size)]))
        return shapes


def _flattened(outlines: Outlines, crs: Crs) -> tuple[Outlines, float]:
    """On a plane where shapes are about right, and by how much x was shrunk for that."""
    if not crs.is_geographic or not len(outlines.x):
        return outlines, 1.0
    x, turn = outlines.x, crs.full_turn
    if np.ptp(x) > turn / 2:
        # The two sides of 180° belong together if that makes the layer clearly narrower.
        west = np.repeat(x[outlines.first_vertices()] < 0, outlines.ring_size)
        if np.ptp(x + turn * west) < 0.9 * np.ptp(x):
            x = x + turn * west
    shrink = max(np.cos(outlines.y.mean() * 2 * np.pi / turn), _LEAST_WIDTH)
    return replace(outlines, x=x * shrink), shrink


def _centres(outlines: Outlines) -> Array:
    return np.mean(outlines.boxes(), axis=0)


def _upright(centres: Array, shrink: float, crs: Crs) -> Array | None:
    """What `find_neighbours` needs to undo the distortion of shape at some places (n, 2), found by
    following a step in x and one in y on the ellipsoid."""
    if not crs.on_ellipsoid:
        return None
    steps = np.array([[0, 0], [1, 0], [0, 1]]) / crs.metres_per_unit
    x, y = (centres + steps[:, None]).reshape(-1, 2).T
    here, *there = crs.ellipsoid.surface_points(*crs.radians(x / shrink, y)).reshape(3, -1, 3)
    across, up = there - here
    a = np.linalg.norm(across, axis=1)
    b, c = (
        ratio((across * up).sum(axis=1), a),
        ratio(np.linalg.norm(np.cross(across, up), axis=1), a),
    )
    upright = ratio(np.column_stack([a, b, c]), np.sqrt(a * c)[:, None])
    return np.where(np.isfinite(upright).all(axis=1, keepdims=True), upright, [1, 0, 1])


def _rows_with_shape(
    features: Features, has_shape: Array, chosen: Array | None, monitor: Monitor
) -> Array:
    chosen = np.ones(len(features), bool) if chosen is None else chosen
    if not np.any(has_shape & chosen):
        raise LandClassError(f"“{features.name}” has no polygon or point to work on.")
    if np.any(shapeless := chosen & ~has_shape):
        monitor.warn(
            f"Features with no area or place get a NULL result: ids {features.ids(shapeless)}."
        )
    return np.flatnonzero(chosen & has_shape)


def read_coverage(
    features: Features,
    contiguity: Contiguity,
    tolerance: float | None,
    monitor: Monitor,
    chosen: Array | None = None,
) -> Coverage:
    """Of all the features that have a shape, or of the `chosen` ones. `tolerance` is in metres."""
    crs, cells = features.crs, None
    flat, shrink = _flattened(features.outlines, crs)
    places = centres = _centres(flat)
    if QgsWkbTypes.geometryType(features.wkb_type) == Qgis.GeometryType.Point:
        rows = _rows_with_shape(features, np.isfinite(places).all(axis=1), chosen, monitor)
        flat, polygon = voronoi_cells(places[rows], monitor)
        cells, centres = replace(flat, x=flat.x / shrink), _centres(flat)
        hectares = crs.hectares(cells, monitor)
    else:
        hectares = features.hectares
        rows = polygon = _rows_with_shape(features, hectares > 0, chosen, monitor)
    features.release_outlines()

    side = np.sqrt(np.abs(sum((part.areas() for part in flat.batches()), np.zeros(flat.count))))
    reach = RELATIVE_TOLERANCE * side
    if tolerance is not None:
        reach = np.full(len(side), tolerance / crs.metres_per_unit)
    monitor.check()
    adjacency = find_neighbours(flat, reach, monitor, _upright(centres, shrink, crs))
    monitor.check()
    # Lengths follow the same local scale as the true areas, so that shapes have no unit.
    scale = ratio(np.sqrt(np.abs(hectares)), side)
    scale, ones = np.where(scale > 0, scale, 1.0), np.ones(len(side))
    graph = RegionGraph(
        means=np.empty((len(side), 0)),
        weight=ones,
        area=hectares,
        perimeter=adjacency.perimeter * scale,
        size=ones,
        importance=ones,
        first=adjacency.first,
        second=adjacency.second,
        length=adjacency.length * (scale[adjacency.first] + scale[adjacency.second]) / 2,
    )
    if contiguity is Contiguity.ROOK:
        graph = graph.with_edges(adjacency.length > 1e9 * POINT_CONTACT)
    return Coverage(
        graph, adjacency.shore, adjacency.shore_owner, rows, polygon, places[rows], cells
    )
