"""The part of an image that a map canvas shows, read once and classified after each edit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.geometry.pixels import Pixels
from ...core.geometry.runs import Window, tiles
from ...core.learn.supervised import Supervised
from ...core.monitor import Monitor
from ..raster.stack import Stack
from ..sites.surroundings import ancillary_at

_PIXEL_BOUNDS = (25_000, 130_000)
_MAX_VALUES = 2_500_000
# Small enough that the slowest classifier hears Cancel at once.
_TILE_SIDE = 96


@dataclass(frozen=True)
class CanvasView:
    image: Array
    """(rows, columns, bands): every `step`th pixel of the grid, with NaN for no data."""
    step: int
    cell: Array
    """For each pixel of the screen, its flat number in `image`, or -1."""
    layers: Array
    """(ancillary layers, rows, columns)."""

    @classmethod
    def read(
        cls,
        stack: Stack,
        mesh: Array,
        shape: tuple[int, int],
        monitor: Monitor,
        ancillary: Stack | None = None,
    ) -> CanvasView:
        """`mesh` (2, n, n) has the map's x and y at even steps from corner to corner of a screen
        of that shape, with NaN where it has none."""
        grid, bands = stack.grid, len(stack.bands)
        column, row = (np.floor(_between(part, shape)) for part in grid.to_pixels(*mesh))
        inside = (row >= 0) & (row < grid.height) & (column >= 0) & (column < grid.width)
        cell = np.full(shape, -1, np.int64)
        if not inside.any():
            return cls(np.empty((0, 0, bands)), 1, cell, np.empty((0, 0, 0)))
        row, column = row[inside].astype(np.int64), column[inside].astype(np.int64)
        most = min(np.clip(_MAX_VALUES // bands, *_PIXEL_BOUNDS), len(row))
        step = int(np.ceil(np.sqrt((np.ptp(row) + 1) * (np.ptp(column) + 1) / most)))
        row, column = row // step, column // step
        rows, columns = (
            np.minimum(
                np.arange(part.min(), part.max() + 1, dtype=np.int64) * step + step // 2, size - 1
            )
            for part, size in ((row, grid.height), (column, grid.width))
        )
        cell[inside] = (row - row.min()) * len(columns) + column - column.min()
        pixels, size = (rows[:, None] * grid.width + columns).ravel(), (len(rows), len(columns))
        values, layers = (ancillary_at(part, pixels, monitor) for part in (stack, ancillary))
        image = np.ascontiguousarray(values.T).reshape(*size, -1)
        return cls(image, step, cell, layers.reshape(len(layers), *size))

    def rows(self) -> Array:
        """The pixels (n, bands) that have data."""
        return self.image[~np.isnan(self.image).any(axis=2)]

    def classes(self, classifier: Supervised, monitor: Monitor) -> Array:
        """For each pixel of the screen, its position in the legend, or -1."""
        if self.step > 1:
            # These pixels are no neighbours of each other.
            classifier = replace(classifier, context=None)
        height, width, bands = self.image.shape

        def predict(tile: Window) -> Array:
            window = tile.grown(classifier.halo, height, width)
            values = self.image[window.slices()].reshape(-1, bands)
            valid = ~np.isnan(values).any(axis=1)
            pixels = Pixels(window, values, valid)
            layers = self.layers[(slice(None), *window.slices())].reshape(
                len(self.layers), len(values)
            )
            classes = classifier.predict(pixels, layers, False).labels
            return np.where(valid, classes, -1).reshape(window.shape)[tile.slices(window)]

        labels, parts = (
            np.empty((height, width), np.int16),
            tiles(height, width, _TILE_SIDE, _TILE_SIDE),
        )
        for tile, classes in zip(parts, monitor.map(predict, parts)):
            labels[tile.slices()] = classes
        return np.append(labels, np.int16(-1))[self.cell]


def _between(mesh: Array, shape: tuple[int, int]) -> Array:
    """Interpolated at the centres of the screen's pixels."""
    for size in shape[::-1]:
        mesh = mesh.T
        place = (np.arange(size) + 0.5) * (len(mesh) - 1) / size
        low = place.astype(np.intp)
        mesh = mesh[low] + np.diff(mesh, axis=0)[low] * (place - low)[:, None]
    return mesh
