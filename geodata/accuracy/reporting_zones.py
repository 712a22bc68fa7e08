"""Districts or other zones that a map is sampled or reported by."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsGeometry, QgsPoint

from ...core.accuracy.domains import OUTSIDE
from ...core.arrays import Array
from ...core.errors import LandClassError, check_limit
from ...core.legend import class_key
from ...core.monitor import Monitor
from ..sites.overlay import ShapeIndex
from ..vector.features import Features
from ..vector.reprojection import Frame
from ..vector.shapes import dissolved, flattened

_MAX_ZONES = 5_000
# Borders that were drawn twice overlap by less than this share of the zones' area.
_MAX_OVERLAP_SHARE = 0.01


@dataclass(frozen=True)
class ReportingZones:
    """The ground outside them all counts as one more zone, which comes last."""

    names: list[Any]
    shapes: list[QgsGeometry]
    """In the map's coordinates. No two overlap."""
    hectares: Array
    """The whole of each, on the map or off it."""

    @classmethod
    def read(cls, features: Features, field: str, frame: Frame, monitor: Monitor) -> ReportingZones:
        """Polygons with the same value in the field are one zone. With no field, each is one."""
        shapes, outlines = features.placed_in(frame)
        values = features.column(field) if field else [row.id() for row in features.rows]
        groups: dict[Any, list[QgsGeometry]] = {}
        hectares: dict[Any, float] = {}
        for value, shape, area in zip(values, shapes, features.hectares):
            if class_key(value) is not None and shape.area() > 0:
                groups.setdefault(value, []).append(shape)
                hectares[value] = hectares.get(value, 0) + area
        if not groups:
            named = f" with a name in “{field}”" if field else ""
            raise LandClassError(f"“{features.name}” has no polygons{named}, to serve as zones.")
        if not outlines.extent().meets(frame.extent):
            raise LandClassError(
                f"The zones of “{features.name}” ({outlines.extent()}) do not overlap the map "
                f"({frame.extent}). Check that their CRSs are right."
            )
        check_limit(len(groups), _MAX_ZONES, "zones", "Choose a field that joins them.")
        names = sorted(groups)
        whole = dissolved([groups[name] for name in names], monitor.without_progress())
        trimmed = _without_overlaps(whole, names, features.name, monitor)
        return cls(names, trimmed, np.array([hectares[name] for name in names]))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def titles(self) -> Array:
        """The names as text, and last one for the outside."""
        return np.array([*map(str, self.names), OUTSIDE])

    def at(self, x: Array, y: Array, monitor: Monitor) -> Array:
        """The zone of each point."""
        zone = first_containing(self.shapes, x, y, monitor)
        return np.where(zone < 0, len(self), zone)


NO_ZONES = ReportingZones([], [], np.zeros(0))


def first_containing(shapes: list[QgsGeometry], x: Array, y: Array, monitor: Monitor) -> Array:
    """For each point, the first of the shapes that it lies in or on, or -1."""
    owner, order = np.full(len(x), -1, np.intp), np.argsort(x)
    ordered_x = x[order]
    for place, shape in enumerate(shapes):
        box = shape.boundingBox()
        start = np.searchsorted(ordered_x, box.xMinimum())
        near = order[start : np.searchsorted(ordered_x, box.xMaximum(), "right")]
        near = near[(y[near] >= box.yMinimum()) & (y[near] <= box.yMaximum()) & (owner[near] < 0)]
        if len(near) and not shape.isEmpty():
            owner[near[contains(shape, x[near], y[near], monitor)]] = place
    return owner


def contains(shape: QgsGeometry, x: Array, y: Array, monitor: Monitor) -> Array:
    engine = QgsGeometry.createGeometryEngine(shape.constGet())
    engine.prepareGeometry()
    inside = np.zeros(len(x), bool)
    for place, point in enumerate(zip(x.tolist(), y.tolist())):
        monitor.check()
        inside[place] = engine.intersects(QgsPoint(*point))
    return inside


def _without_overlaps(
    shapes: list[QgsGeometry], names: list[Any], layer: str, monitor: Monitor
) -> list[QgsGeometry]:
    """A sliver under two zones goes to the first."""
    index, trimmed = ShapeIndex(shapes, monitor), list(shapes)
    overlaps = []
    for zone, shape in enumerate(shapes):
        monitor.check()
        for earlier, shared in index.overlaps(shape, before=zone):
            trimmed[zone] = flattened(trimmed[zone].difference(shared))
            overlaps.append((shared.area(), earlier, zone))
    if sum(area for area, _, _ in overlaps) > _MAX_OVERLAP_SHARE * sum(s.area() for s in shapes):
        _, first, second = max(overlaps)
        raise LandClassError(
            f"Zones of “{layer}” overlap, “{names[first]}” and “{names[second]}” the most, so "
            "their areas would not add up. Give zones of one level at a time."
        )
    return trimmed
