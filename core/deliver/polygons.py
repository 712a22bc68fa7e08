"""A class map as polygons, tile by tile. Only the patches that are still open are held."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from ..arrays import Array, distinct, per_group
from ..cleanup.mapping_unit import NO_UNIT, MappingUnit
from ..errors import check_limit
from ..geometry.outlines import Outlines
from ..geometry.runs import Window
from ..geometry.seams import PatchTile, TiledClassMap
from ..monitor import Monitor
from .boundaries import Boundaries, PatchSizes
from .paths import Paths
from .whole_patches import WholePatches

Result = TypeVar("Result")

MAX_POLYGONS = 10_000_000
# A GeoPackage cannot hold one polygon with many more than this.
MAX_OPEN_CORNERS = 40_000_000
_REMEDY = "Remove the map's islands first, or clip it."


class Batch(NamedTuple):
    outlines: Outlines
    """In pixel coordinates."""
    classes: Array
    hectares: Array


class Polygons:
    """A feature for each patch of a map. Where the map's unit joins pixels at their corners, a
    feature can have several parts, since no valid polygon is pinched to a point.

    `read` gives a window's classes as an image, from 1, with 0 for no data, and `hectares` the
    area of each of its pixels, flat, unless it is the area of them all. A unit of no pixels stands
    for the map's smallest patch.
    """

    def __init__(
        self,
        read: Callable[[Window], Array],
        hectares: Callable[[Window], Array] | float,
        shape: tuple[int, int],
        monitor: Monitor,
        unit: MappingUnit = NO_UNIT,
    ) -> None:
        def with_validity(window: Window) -> tuple[Array, Array]:
            classes = read(window)
            return classes, classes > 0

        self._read, self._hectares = read, hectares
        self._whole = TiledClassMap(with_validity, shape, unit.diagonal)
        self._features = self._parts = WholePatches(self._whole, monitor, self._pixel_hectares)
        if unit.diagonal:
            self._parts = WholePatches(TiledClassMap(with_validity, shape), monitor.cancel_only())
        check_limit(self._parts.count, MAX_POLYGONS, "polygons", _REMEDY)
        self.count, self.is_multipart = self._features.count, unit.diagonal
        self._least_area = unit.pixels or self._features.smallest

    def _pixel_hectares(self, tile: PatchTile) -> Array:
        """The mean area of a pixel in each patch."""
        if not callable(self._hectares):
            return np.full(len(tile.patches.area), self._hectares)
        of_runs = np.add.reduceat(self._hectares(tile.window), tile.patches.starts)
        return np.bincount(tile.patches.of_run, of_runs) / tile.patches.area

    def _framed_rows(self, row: int, height: int) -> Array:
        """With one more pixel on every side."""
        shape = self._whole.shape
        grown = Window(row, 0, height, shape[1]).grown(1, *shape)
        return np.pad(self._read(grown), ((int(not row), int(row + height == shape[0])), (1, 1)))

    def _sizes(self, part_tile: PatchTile, feature_tile: PatchTile) -> PatchSizes:
        parts, features = self._parts.numbers(part_tile), self._features.numbers(feature_tile)
        area = np.full(parts.max() + 2, np.inf)
        area[parts] = self._parts.areas(part_tile)
        feature = np.full(len(area), -1)
        feature[parts] = features[per_group(part_tile.patches.of_run, feature_tile.patches.of_run)]
        # What a feature has beyond the unit is shared among its tiles. One that is under the unit
        # already, as a protected road may be, has no unit to keep.
        spare_share = 1 - self._least_area / self._features.areas(feature_tile)
        spare = np.zeros(features.max() + 2)
        np.add.at(
            spare,
            features,
            np.where(spare_share < 0, np.inf, spare_share) * feature_tile.patches.area,
        )
        area[-1] = spare[-1] = np.inf
        return PatchSizes(area, feature, spare)

    def map(
        self, work: Callable[[Batch], Result], tolerance: float, monitor: Monitor
    ) -> Generator[Result, None, None]:
        """Run work on the polygons, a batch at a time. A border moves by no more than the
        tolerance, in pixels, and no feature shrinks below the map's unit."""
        whole, features = self._whole, self._features
        numbered = len(features.code)
        # A row of tiles is read at once, since most files are stored in rows.
        framed_rows, reading = lru_cache(2)(self._framed_rows), threading.Lock()

        def finished(
            rings: Paths, classes: Array, pixel_hectares: Array, first: int
        ) -> list[Result]:
            results = []
            for numbers, pixels, outlines in rings.polygons():
                monitor.check()
                hectares = pixels * pixel_hectares[numbers - first]
                results.append(work(Batch(outlines, classes[numbers - first], hectares)))
            return results

        def trace(window: Window) -> tuple[list[Result], Paths]:
            with reading:
                rows = framed_rows(window.row, window.height)
            framed = rows[:, window.column : window.column + window.width + 2].copy()
            classes = framed[1:-1, 1:-1].copy()
            tile = part_tile = PatchTile.of(window, classes, classes > 0, whole)
            if whole.diagonal:
                part_tile = PatchTile.of(
                    window, classes, classes > 0, whole._replace(diagonal=False)
                )
            parts, sizes = self._parts.numbers(part_tile), self._sizes(part_tile, tile)
            boundaries = Boundaries(framed, part_tile.patches.image(parts))
            codes, pixel_hectares = tile.patches.values, self._pixel_hectares(tile)
            del tile, part_tile
            paths = boundaries.paths(window, whole.shape, tolerance, sizes, monitor)
            del boundaries
            inner = paths.feature >= numbered
            results = finished(paths[inner], codes, pixel_hectares, numbered)
            return results, self._with_unique_parts(paths[~inner], window)

        held: dict[int, list[Paths]] = defaultdict(list)
        for place, (results, others) in enumerate(monitor.map(trace, features.windows)):
            yield from results
            due = features.last_tile[others.feature]
            for last in distinct(due).tolist():
                held[last].append(others[due == last])
            corners = sum(len(part.corners) for parts in held.values() for part in parts)
            check_limit(corners, MAX_OPEN_CORNERS, "corners in the largest polygons", _REMEDY)
            if place in held:
                rings = Paths.together(held.pop(place)).joined()
                yield from finished(rings, features.code, features.mean, 0)

    def _with_unique_parts(self, paths: Paths, window: Window) -> Paths:
        """The parts that reach no seam get numbers that no other tile uses."""
        earlier_pixels = window.row * self._whole.shape[1] + window.column * window.height
        inner = paths.patch >= len(self._parts.code)
        return replace(paths, patch=np.where(inner, paths.patch + earlier_pixels, paths.patch))
