"""A polygon map's exact areas in zones, and its polygons joined into patches."""

from __future__ import annotations

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array, members, ratio, sum_by_pair
from ...core.deliver.areas import ZoneAreas
from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ..accuracy.maps import PolygonMap
from ..vector.features import Features
from ..vector.shapes import dissolved, outlines_of, parts_of


def polygon_zone_areas(
    class_map: PolygonMap, codes: Array, zones: Features, monitor: Monitor
) -> ZoneAreas:
    """`codes` has one for each class, and last for the unclassified."""
    shapes, placed = zones.placed_in(class_map.frame)
    tally = class_map.tally(range(len(shapes)), shapes, class_map.frame)
    if not tally.hectares.any():
        raise LandClassError(
            f"No polygon of “{zones.name}” ({placed.extent()}) lies on the classes of "
            f"“{class_map.name}” ({class_map.frame.extent}). Give polygons that lie on the map."
        )
    tally = tally[tally.hectares > 0]
    zone, code, hectares = sum_by_pair(tally.site, codes[tally.value], tally.hectares)
    whole = class_map.frame.assuming(zones.crs).crs.hectares(placed, monitor)
    coverage = np.nan_to_num(ratio(np.bincount(zone, hectares, len(zones)), whole))
    return ZoneAreas(zone, code, hectares, coverage.round(6))


def class_patches(
    class_map: PolygonMap, monitor: Monitor
) -> tuple[list[QgsGeometry], Array, Array]:
    """Each stretch of one class as a polygon, its class with -1 for unclassified, and its
    hectares."""
    features, rows = class_map.features, np.flatnonzero(class_map.mapped)
    groups = members(class_map.classes[rows] + 1, len(class_map.legend) + 1)
    unions = dissolved([[features.shapes[row] for row in rows[group]] for group in groups], monitor)
    parts = list(map(parts_of, unions))
    shapes = [part for of_class in parts for part in of_class]
    classes = np.repeat(np.arange(len(parts)) - 1, list(map(len, parts)))
    return shapes, classes, features.crs.hectares(outlines_of(shapes, monitor), monitor)
