"""Sites that grow from a click, and the best place for the next."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qgis.core import QgsGeometry, QgsRectangle
from qgis.PyQt.QtGui import QTransform

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.geometry.runs import Runs, Window
from ...core.monitor import Monitor
from ...core.train.growing import band_gains, grow
from ...core.train.suggestion import best_place
from ..raster.grid import Grid
from ..raster.pixel_sample import PixelSample
from ..raster.stack import Stack
from .learning import LiveFit


def shape_of(runs: Runs, grid: Grid) -> QgsGeometry:
    """The outline of some pixels, in the grid's CRS."""
    ends = zip(runs.row.tolist(), runs.start.tolist(), runs.stop.tolist())
    strips = [QgsGeometry.fromRect(QgsRectangle(a, row, b, row + 1)) for row, a, b in ends]
    shape = QgsGeometry.unaryUnion(strips).simplify(0)
    west, across, skew, north, tilt, down = grid.transform
    shape.transform(QTransform(across, tilt, skew, down, west, north))
    return shape


def pixel_under(point: QgsGeometry, grid: Grid) -> Window | None:
    """The point is in the grid's CRS."""
    x, y = point.asPoint()
    column, row = (float(np.floor(part)) for part in grid.to_pixels(np.array(x), np.array(y)))
    inside = 0 <= row < grid.height and 0 <= column < grid.width
    return Window(int(row), int(column), 1, 1) if inside else None


def pixel_shape(pixel: Window, grid: Grid) -> QgsGeometry:
    return shape_of(Runs.of_mask(np.ones((1, 1), bool), pixel), grid)


@dataclass(frozen=True)
class Grower:
    stack: Stack
    spots: Array
    """Some pixels (n, bands) from all over the scene, whose spread is the tolerance's unit."""
    tolerance: float
    radius: int

    @cached_property
    def _gains(self) -> Array:
        return band_gains(self.spots)

    def _grown(self, seed: Window) -> tuple[Runs, Array]:
        """The patch, and its values."""
        block = self.stack.read(seed.grown(self.radius, *self.stack.grid.shape))
        if not block.count:
            return Runs.sorted(*np.zeros((4, 0))), block.rows()
        gains = self._gains if len(self.spots) else band_gains(block.rows())
        runs = grow(block, seed.row, seed.column, gains, self.tolerance, self.radius)
        return runs, block.values[runs.pixels(block.window)[0]]

    def shape_at(self, seed: Window) -> QgsGeometry | None:
        """None where the image has no data."""
        runs, _ = self._grown(seed)
        return shape_of(runs, self.stack.grid) if len(runs) else None

    def suggest(
        self, fit: LiveFit, scene: PixelSample, earlier: list[int], monitor: Monitor
    ) -> tuple[int, QgsGeometry]:
        """The next place, as a row of the scene's sample and as a patch. `earlier` are the rows
        that were suggested before."""
        grid = self.stack.grid
        whole, free = Window(0, 0, *grid.shape), ~np.isin(scene.pixels, fit.pixels)
        skipped = scene.values[[row for row in earlier if free[row]]]
        free[earlier] = False
        rows = np.flatnonzero(free)
        if not len(rows):
            raise LandClassError("The sites already cover the image.")

        def seed_of(place: int) -> Window:
            return Window(*divmod(int(scene.pixels[rows[place]]), grid.width), 1, 1)

        def patch_at(place: int) -> Array:
            runs, values = self._grown(seed_of(place))
            return values[~np.isin(runs.pixels(whole)[0], fit.pixels)]

        best = best_place(
            fit.classifier, scene.values[rows], fit.site_means, skipped, patch_at, monitor
        )
        return int(rows[best]), self.shape_at(seed_of(best))
