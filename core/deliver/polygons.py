"""A class map as polygons, tile by tile. Only the patches that are still open are held."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Generator
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from ..arrays import Array, distinct
from ..errors import check_limit
from ..geometry.outlines import Outlines
from ..geometry.runs import Window
from ..geometry.seams import PatchTile, TiledClassMap
from ..monitor import Monitor
from .boundaries import Boundaries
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
    """A polygon for each patch of pixels that join along their sides.

    `read` gives a window's classes as an image, from 1, with 0 for no data, and `hectares` the
    area of each of its pixels, flat.
    """

    def __init__(
        self,
        read: Callable[[Window], Array],
        hectares: Callable[[Window], Array],
        shape: tuple[int, int],
        monitor: Monitor,
    ) -> None:
        def with_validity(window: Window) -> tuple[Array, Array]:
            classes = read(window)
            return classes, classes > 0

        self._read, self._hectares = read, hectares
        self._whole = TiledClassMap(with_validity, shape)
        self._patches = WholePatches(self._whole, monitor, self._pixel_hectares)
        self.count = self._patches.count
        check_limit(self.count, MAX_POLYGONS, "polygons", _REMEDY)

    def _pixel_hectares(self, tile: PatchTile) -> Array:
        """The mean area of a pixel in each patch."""
        of_runs = np.add.reduceat(self._hectares(tile.window), tile.patches.starts)
        return np.bincount(tile.patches.of_run, of_runs) / tile.patches.area

    def _framed_rows(self, row: int, height: int) -> Array:
        """With one more pixel on every side."""
        shape = self._whole.shape
        grown = Window(row, 0, height, shape[1]).grown(1, *shape)
        return np.pad(self._read(grown), ((int(not row), int(row + height == shape[0])), (1, 1)))

    def map(
        self, work: Callable[[Batch], Result], tolerance: float, monitor: Monitor
    ) -> Generator[Result, None, None]:
        """Run work on the polygons, a batch at a time. A border moves by no more than the
        tolerance, in pixels."""
        whole, patches = self._whole, self._patches
        numbered = len(patches.code)
        # A row of tiles is read at once, since most files are stored in rows.
        framed_rows, reading = lru_cache(2)(self._framed_rows), threading.Lock()

        def finished(
            rings: Paths, classes: Array, pixel_hectares: Array, first: int
        ) -> list[Result]:
            if not len(rings.size):
                return []
            numbers, outlines = rings.polygons()
            monitor.check()
            hectares = outlines.areas() * pixel_hectares[numbers - first]
            return [work(Batch(outlines, classes[numbers - first], hectares))]

        def trace(window: Window) -> tuple[list[Result], Paths]:
            with reading:
                rows = framed_rows(window.row, window.height)
            framed = rows[:, window.column : window.column + window.width + 2].copy()
            classes = framed[1:-1, 1:-1].copy()
            tile = PatchTile.of(window, classes, classes > 0, whole)
            number, areas = _numbers(tile, patches)
            boundaries = Boundaries(framed, tile.patches.image(number))
            paths = boundaries.paths(window, whole.shape, tolerance, areas, monitor)
            inner = paths.patch >= numbered
            described = tile.patches.values, self._pixel_hectares(tile)
            return finished(paths[inner], *described, numbered), paths[~inner]

        held: dict[int, list[Paths]] = defaultdict(list)
        for place, (results, others) in enumerate(monitor.map(trace, patches.windows)):
            yield from results
            due = patches.last_tile[others.patch]
            for last in distinct(due).tolist():
                held[last].append(others[due == last])
            corners = sum(len(part.corners) for parts in held.values() for part in parts)
            check_limit(corners, MAX_OPEN_CORNERS, "corners in the largest polygons", _REMEDY)
            if place in held:
                rings = Paths.together(held.pop(place)).joined()
                yield from finished(rings, patches.code, patches.mean, 0)


def _numbers(tile: PatchTile, patches: WholePatches) -> tuple[Array, Array]:
    """A number for each of the tile's patches, or -1 for no data, and the area for each number.
    Those that reach no seam come after all that do."""
    number, numbered = patches.numbers(tile), len(patches.code)
    inner = np.flatnonzero(tile.patches.valid & ~tile.goes_on)
    number[inner] = numbered + inner
    areas, valid = np.zeros(numbered + len(number)), tile.patches.valid
    areas[number[valid]] = patches.areas(tile)[valid]
    return number, areas
