"""Sites laid over a polygon map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import Qgis, QgsGeometry, QgsSpatialIndex

from ...core.arrays import Array, ratio
from ...core.geometry.boxes import may_meet
from ...core.monitor import Monitor
from ..crs import Crs
from ..vector.features import Features
from ..vector.shapes import flattened, outlines_of, parts_of
from .sites import Sites, Tally

# Shapes that share less than this part of their area only touch, up to rounding.
_MAX_TOUCHING_SHARE = 1e-6
_PARTS_BETWEEN_CHECKS = 1_000


class ShapeIndex:
    """Of the shapes' single parts, so that a dissolved layer is as quick as any other."""

    def __init__(
        self, shapes: Sequence[QgsGeometry], monitor: Monitor, chosen: Array | None = None
    ) -> None:
        rows = range(len(shapes)) if chosen is None else np.flatnonzero(chosen).tolist()
        self._parts: list[tuple[int, QgsGeometry]] = []
        self._index = QgsSpatialIndex()
        for row in rows:
            for part in parts_of(shapes[row]):
                if not len(self._parts) % _PARTS_BETWEEN_CHECKS:
                    monitor.check()
                self._index.addFeature(len(self._parts), part.boundingBox())
                self._parts.append((row, part))

    def near(self, shape: QgsGeometry, margin: float = 0) -> list[tuple[int, QgsGeometry]]:
        """The parts that may come within the margin of the shape, in order, after their rows."""
        places = self._index.intersects(shape.boundingBox().buffered(margin))
        return [self._parts[place] for place in sorted(places)]

    def overlaps(
        self, shape: QgsGeometry, before: int | None = None
    ) -> list[tuple[int, QgsGeometry]]:
        """The rows that share a point, some length or some area with the shape, and what they
        share. A point or a stretch of line on a border goes to the first of them only."""
        overlaps, kind = [], shape.type()
        for row, other in self.near(shape):
            if before is not None and row >= before:
                break
            if kind == Qgis.GeometryType.Point:
                if other.intersects(shape):
                    return [(row, shape)]
                continue
            shared = flattened(shape.intersection(other), kind == Qgis.GeometryType.Line)
            if kind == Qgis.GeometryType.Line:
                if shared.length() > 0:
                    overlaps.append((row, shared))
                    shape = shape.difference(other)
            elif not shared.isEmpty() and shared.area() >= _MAX_TOUCHING_SHARE * min(
                shape.area(), other.area()
            ):
                overlaps.append((row, shared))
        return overlaps


@dataclass(frozen=True)
class Overlay:
    sites: Sites
    """Without those that missed the map."""
    tally: Tally
    """Its values are rows of the map."""
    pieces: list[QgsGeometry]
    """In the map's coordinates."""


def overlay(
    sites: Sites, units: Features, usable: Array, monitor: Monitor, resolve_overlaps: bool = True
) -> Overlay:
    frame = units.frame
    shapes, placed = sites.features.placed_in(frame)
    if resolve_overlaps:
        shapes = _without_overlaps(shapes, sites, monitor)
    unit_shapes, unit_outlines = units.placed_in(frame)
    near_sites = may_meet(unit_outlines.boxes(), placed.boxes())
    index = ShapeIndex(unit_shapes, monitor, usable & near_sites)
    entries = []
    for site in np.flatnonzero(sites.used).tolist():
        monitor.progress(site / len(shapes))
        for part in parts_of(shapes[site]):
            entries += [(site, unit, piece) for unit, piece in index.overlaps(part)]
    site_of, unit_of = (np.array([entry[i] for entry in entries], np.intp) for i in (0, 1))
    sites = sites.keeping(
        site_of,
        where=f"“{units.name}”",
        extent=frame.extent,
        placed=placed.extent(),
        monitor=monitor,
    )
    pieces = [entry[2] for entry in entries]
    crs = frame.assuming(sites.features.crs).crs
    return Overlay(
        sites, measured(site_of, unit_of, pieces=pieces, crs=crs, monitor=monitor), pieces
    )


def measured(
    site: Array, value: Array, pieces: Sequence[QgsGeometry], crs: Crs, monitor: Monitor
) -> Tally:
    """The tally of some pieces of sites, given each piece's site and value."""
    kinds = [piece.type() for piece in pieces]
    is_line = np.array([kind == Qgis.GeometryType.Line for kind in kinds], bool)
    hectares, metres = np.zeros((2, len(pieces)))
    if set(kinds) - {Qgis.GeometryType.Point}:
        outlines = outlines_of(pieces, monitor)
        hectares = np.where(is_line, 0, crs.hectares(outlines, monitor))
        metres = crs.lengths(outlines) if is_line.any() else metres
    size = np.where(is_line, metres, hectares)
    share = np.nan_to_num(ratio(size, np.bincount(site, size)[site]), nan=1)
    return Tally(
        site, value, count=share, hectares=hectares, metres=metres if is_line.all() else None
    )


def _without_overlaps(
    shapes: list[QgsGeometry], sites: Sites, monitor: Monitor
) -> list[QgsGeometry]:
    """Ground under two sites goes to the first if they agree, and to neither if they do not."""
    outlines, suspect = sites.features.outlines, sites.used
    if np.all(outlines.ring_size == 1):
        _, place, count = np.unique(
            outlines.x + 1j * outlines.y, return_inverse=True, return_counts=True
        )
        suspect = suspect & (np.bincount(outlines.ring_owner, count[place] > 1, len(shapes)) > 0)
    index, trimmed, disputes = ShapeIndex(shapes, monitor, suspect), list(shapes), 0
    for site in np.flatnonzero(suspect).tolist():
        monitor.check()
        for earlier, shared in index.overlaps(shapes[site], before=site):
            trimmed[site] = flattened(trimmed[site].difference(shared), with_lines=True)
            if sites.classes[site] != sites.classes[earlier]:
                trimmed[earlier] = flattened(trimmed[earlier].difference(shared), with_lines=True)
                disputes += 1
    if disputes:
        monitor.info(
            f"Sites of different classes overlap in {disputes:,} places, which are left out."
        )
    return trimmed
