"""Sampling a polygon map, by its exact areas."""

from __future__ import annotations

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array, members, pair_keys
from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ..sites.overlay import ShapeIndex
from ..vector.shapes import flattened, outlines_of, parts_of
from .maps import PolygonMap
from .reporting_zones import ReportingZones, contains, first_containing
from .sampling_frame import SCALE_CELLS, DrawnPoints, FrameStrata, scale_grid

# Cutting along a shared border leaves slivers below this share of a polygon, by rounding alone.
_MIN_PIECE_SHARE = 1e-6
# Tries for each point. A piece that needs more is a hairline, whose points all lie on that line.
_MAX_TRIES = 2_000


class PolygonFrame:
    """Meets `SamplingFrame`. The polygons are cut into pieces along the zones' borders."""

    def __init__(
        self,
        thematic: PolygonMap,
        zones: ReportingZones,
        training: list[QgsGeometry],
        monitor: Monitor,
    ) -> None:
        self._monitor, self._frame = monitor, thematic.frame
        self._pieces, rows, zone = _cut(thematic, zones, training, monitor.span(0, 0.5))
        if not self._pieces:
            raise LandClassError(
                f"“{thematic.name}” has no polygon with a class outside its training sites."
            )
        quiet = monitor.without_progress()
        self._hectares = thematic.frame.crs.hectares(outlines_of(self._pieces, quiet), quiet)
        position = thematic.classes[rows]
        _, first, self._stratum = np.unique(
            pair_keys(zone, position), return_index=True, return_inverse=True
        )
        hectares = np.bincount(self._stratum, self._hectares)
        self.strata = FrameStrata(thematic.legend, position[first], zone[first], hectares, None)

    def draw(self, points: Array, seed: int) -> DrawnPoints:
        rng, by_stratum = np.random.default_rng(seed), len(points) > 1
        counts = np.zeros(len(self._pieces), np.int64)
        for pieces, count in zip(members(self._stratum * by_stratum, len(points)), points):
            hectares = self._hectares[pieces]
            counts[pieces] = rng.multinomial(count, hectares / hectares.sum())
        grid, cell_hectares = scale_grid(self._frame)

        def inside(shape: QgsGeometry, count: int) -> Array:
            """Random points of its bounding box, kept as often as the ground there is large."""
            box, kept = shape.boundingBox(), np.zeros((0, 2))
            corners = (box.xMinimum(), box.yMinimum()), (box.xMaximum(), box.yMaximum())
            tries = int(min(2 * box.area() / shape.area(), _MAX_TRIES))
            for _ in range(_MAX_TRIES // tries):
                x, y = rng.uniform(*corners, (tries * (count - len(kept)), 2)).T
                column, row = np.clip(grid.to_pixels(x, y), 0, SCALE_CELLS - 1).astype(np.intp)
                is_kept = rng.random(len(x)) * cell_hectares.max() < cell_hectares[row, column]
                is_kept[is_kept] = contains(shape, x[is_kept], y[is_kept], self._monitor)
                kept = np.vstack([kept, np.column_stack([x, y])[is_kept]])
                if len(kept) >= count:
                    return kept[:count]
            on_line = tuple(shape.pointOnSurface().asPoint())
            return np.vstack([kept, np.tile(on_line, (count - len(kept), 1))])

        chosen = np.flatnonzero(counts)
        x, y = np.vstack([inside(self._pieces[piece], counts[piece]) for piece in chosen]).T
        return DrawnPoints(x, y, np.repeat(self._stratum, counts)).shuffled(seed)

    def on_map(self, x: Array, y: Array) -> DrawnPoints:
        piece = first_containing(self._pieces, x, y, self._monitor)
        return DrawnPoints(x[piece >= 0], y[piece >= 0], self._stratum[piece[piece >= 0]])

    def bordering(self, chosen: Array) -> Array:
        """A polygon is mostly right or wrong as a whole, and not along its border."""
        return np.zeros(len(chosen))


def _cut(
    thematic: PolygonMap, zones: ReportingZones, training: list[QgsGeometry], monitor: Monitor
) -> tuple[list[QgsGeometry], Array, Array]:
    """Single polygons that lie in one zone and in no training site, with the row and the zone of
    each."""
    in_training = ShapeIndex([shape for shape in training if shape.area() > 0], monitor)
    in_zones = ShapeIndex(zones.shapes, monitor)
    engines = [QgsGeometry.createGeometryEngine(shape.constGet()) for shape in zones.shapes]
    for engine in engines:
        engine.prepareGeometry()

    def by_zone(shape: QgsGeometry) -> list[tuple[int, QgsGeometry]]:
        near = {zone for zone, _ in in_zones.near(shape)}
        for zone in near:
            if engines[zone].contains(shape.constGet()):
                return [(zone, shape)]
        shared = in_zones.overlaps(shape)
        for _, piece in shared:
            shape = flattened(shape.difference(piece))
        return [*shared, (len(zones), shape)]

    pieces, rows, zone_of = [], [], []
    for row in np.flatnonzero(thematic.mapped).tolist():
        monitor.progress(row / len(thematic.features))
        for polygon in parts_of(thematic.features.shapes[row]):
            least = _MIN_PIECE_SHARE * polygon.area()
            for _, site in in_training.near(polygon):
                polygon = flattened(polygon.difference(site))
            for zone, shape in by_zone(polygon) if polygon.area() > least else ():
                kept = [part for part in parts_of(shape) if part.area() > least]
                pieces += kept
                rows += [row] * len(kept)
                zone_of += [zone] * len(kept)
    return pieces, np.array(rows, np.intp), np.array(zone_of, np.intp)
