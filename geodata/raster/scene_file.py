"""One of the many files of an image: each block decoded once, and quickly put on another grid."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.geometry.pixels import ALL, Chosen, taken
from ...core.geometry.runs import Window
from .block_cache import BlockCache
from .grid import Grid
from .layer import RasterLayer
from .nearest_pixels import nearest_pixels

# Strips of a few rows are kept together.
_MIN_CELL_ROWS = 32
# A row of windows on another grid touches two rows of blocks, and the threads may be on a third.
_BLOCK_ROWS_IN_USE = 3


class SceneFile:
    """Stands in for a `RasterLayer`. Unless it `stays_open`, its handles are closed after each
    read, so that memory does not grow with the number of files."""

    def __init__(self, layer: RasterLayer, cache: BlockCache, stays_open: bool) -> None:
        self.path, self.recipe = layer.path, layer.recipe
        self.name, self.grid, self.bands = layer.name, layer.grid, layer.bands
        self.pixel_bytes, self.blocks = layer.pixel_bytes, replace(layer.blocks, are_cached=True)
        self._layer, self._cache, self._stays_open = layer, cache, stays_open
        self._dtype = np.result_type(*{band.dtype for band in layer.bands})
        height = layer.blocks.height
        self._cell = height * max(_MIN_CELL_ROWS // height, 1), layer.blocks.width
        if not layer.is_plain:
            row_bytes = self.grid.width * self.pixel_bytes
            # Strips span the scene, so a tilted window touches many.
            rows = _BLOCK_ROWS_IN_USE * max(height, 512)
            cache.expect(min(rows, self.grid.height) * row_bytes, self.grid.height * row_bytes)

    def read(
        self, numbers: list[int], window: Window, chosen: Chosen = ALL
    ) -> tuple[Array, Array | None]:
        if self._layer.is_plain or (self._is_whole(window) and not self._cache.holds_everything):
            return self._read_file(numbers, window, chosen)
        height, width = self._cell
        image = np.empty((0, *window.shape))
        for top in range(window.row // height * height, window.row + window.height, height):
            rows = slice(max(window.row, top), min(window.row + window.height, top + height))
            for left in range(window.column // width * width, window.column + window.width, width):
                first, last = (
                    max(window.column, left),
                    min(window.column + window.width, left + width),
                )
                part = self._cache.rows(
                    (self._layer, tuple(numbers), top, left),
                    slice(rows.start - top, rows.stop - top),
                    partial(self._decode, numbers, top, left),
                )
                if not len(image):
                    image = np.empty((part.shape[1], *window.shape), part.dtype)
                inside = Window(rows.start, first, len(part), last - first).slices(window)
                image[(slice(None), *inside)] = part[..., first - left : last - left].swapaxes(0, 1)
        values = taken(image.reshape(len(image), -1), chosen)
        return values[: len(numbers)], values[-1] != 0 if len(values) > len(numbers) else None

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        nearest = nearest_pixels(self.grid, grid, window)
        if nearest is None:
            warped = self._layer.read_onto(grid, numbers, window)
            self._release()
            return warped
        if nearest.source is None:
            return np.zeros((len(numbers), len(nearest.outside)), self._dtype), nearest.outside
        values, hidden = self.read(numbers, nearest.source)
        values, outside = nearest.take(values), nearest.outside
        if outside.any():
            # As a warp leaves them.
            np.copyto(values, 0, where=outside)
        return values, outside if hidden is None else outside | nearest.take(hidden[None])[0]

    def _is_whole(self, window: Window) -> bool:
        """Whether no other window needs any of its blocks."""
        row, column, height, width = window
        rows = (row, row + height), self.blocks.height, self.grid.height
        columns = (column, column + width), self.blocks.width, self.grid.width
        return all(
            edge % block == 0 or edge == size
            for edges, block, size in (rows, columns)
            for edge in edges
        )

    def _decode(self, numbers: list[int], top: int, left: int) -> Array:
        """A cell as (rows, bands, columns). If the layer hides pixels, a last band tells which."""
        height = min(self._cell[0], self.grid.height - top)
        cell = Window(top, left, height, min(self._cell[1], self.grid.width - left))
        values, hidden = self._read_file(numbers, cell, ALL)
        if hidden is not None:
            values = np.vstack([values, hidden.astype(values.dtype)])
        return values.reshape(-1, *cell.shape).swapaxes(0, 1)

    def _read_file(
        self, numbers: list[int], window: Window, chosen: Chosen
    ) -> tuple[Array, Array | None]:
        values = self._layer.read(numbers, window, chosen)
        self._release()
        return values

    def _release(self) -> None:
        if not self._stays_open:
            self._layer.close_here()
