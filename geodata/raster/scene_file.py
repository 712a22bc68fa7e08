"""The files of an image, with each block decoded once."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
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
from .stack import Stack

# Strips of a few rows are kept together.
_MIN_CELL_ROWS = 32
# A row of windows on another grid touches two rows of blocks, and the threads may be on a third.
_BLOCK_ROWS_IN_USE = 3


class CachedFile:
    """Stands in for a `RasterLayer`, and decodes it in cells that go into the cache."""

    def __init__(self, layer: RasterLayer, cache: BlockCache) -> None:
        self.path, self.recipe = layer.path, layer.recipe
        self.name, self.grid, self.bands = layer.name, layer.grid, layer.bands
        self.pixel_bytes, self.blocks = layer.pixel_bytes, layer.blocks
        self._layer, self._cache = layer, cache
        self._row_edges, self._column_edges = self._cell_edges()
        if not layer.is_plain:
            row_bytes = self.grid.width * self.pixel_bytes
            # Strips span the scene, so a tilted window touches many.
            rows = min(_BLOCK_ROWS_IN_USE * max(self._row_edges[1], 512), self.grid.height)
            cache.expect(rows * row_bytes, self.grid.height * row_bytes, layer.is_slow)

    def _cell_edges(self) -> tuple[list[int], list[int]]:
        """Down and across. The cells of a lone file are the windows of a pass over it."""
        rows, columns = Stack.of([self._layer], self.grid).window_cuts()
        tops, lefts = [top for top, _ in rows], [left for left, _ in columns]
        return [*tops, self.grid.height], [*lefts, self.grid.width]

    def read(
        self, numbers: list[int], window: Window, chosen: Chosen = ALL
    ) -> tuple[Array, Array | None]:
        if self._layer.is_plain:
            return self._read_file(numbers, window, chosen)
        cells = [
            Window(top, left, bottom - top, right - left)
            for top, bottom in _spans(self._row_edges, window.row, window.height)
            for left, right in _spans(self._column_edges, window.column, window.width)
        ]
        keys = [(self._layer, tuple(numbers), cell) for cell in cells]
        if self._is_whole(window) and not self._cache.would_keep(keys[0]):
            return self._read_file(numbers, window, chosen)
        image = np.empty((0, *window.shape))
        for cell, key in zip(cells, keys):
            top, left = max(window.row, cell.row), max(window.column, cell.column)
            bottom = min(window.row + window.height, cell.row + cell.height)
            right = min(window.column + window.width, cell.column + cell.width)
            common = Window(top, left, bottom - top, right - left)
            rows, columns = common.slices(cell)
            part = self._cache.rows(key, rows, partial(self._decode, numbers, cell))
            if not len(image):
                image = np.empty((part.shape[1], *window.shape), part.dtype)
            image[(slice(None), *common.slices(window))] = part[..., columns].swapaxes(0, 1)
        values = taken(image.reshape(len(image), -1), chosen)
        return values[: len(numbers)], values[-1] != 0 if len(values) > len(numbers) else None

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        return self._layer.read_onto(grid, numbers, window)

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

    def _decode(self, numbers: list[int], cell: Window) -> Array:
        """A cell as (rows, bands, columns). If the layer hides pixels, a last band tells which."""
        values, hidden = self._read_file(numbers, cell, ALL)
        if hidden is not None:
            values = np.vstack([values, hidden.astype(values.dtype)])
        return values.reshape(-1, *cell.shape).swapaxes(0, 1)

    def _read_file(
        self, numbers: list[int], window: Window, chosen: Chosen
    ) -> tuple[Array, Array | None]:
        return self._layer.read(numbers, window, chosen)


def _spans(edges: list[int], start: int, length: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each cell that a stretch of an axis meets."""
    met = edges[bisect_right(edges, start) - 1 : bisect_left(edges, start + length) + 1]
    return zip(met, met[1:])


class SceneFile(CachedFile):
    """One of the many files of an image, which is quickly put on another grid. Unless it
    `stays_open`, its handles are closed after each read, so that memory does not grow with the
    number of files."""

    def __init__(self, layer: RasterLayer, cache: BlockCache, stays_open: bool) -> None:
        super().__init__(layer, cache)
        self.blocks, self._stays_open = replace(layer.blocks, are_cached=True), stays_open
        self._dtype = np.result_type(*{band.dtype for band in layer.bands})

    def _cell_edges(self) -> tuple[list[int], list[int]]:
        """The cells are the file's blocks, since the windows over many files are small."""
        (height, width), tall = self.grid.shape, self.blocks.height
        tall *= max(_MIN_CELL_ROWS // tall, 1)
        return [*range(0, height, tall), height], [*range(0, width, self.blocks.width), width]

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

    def _read_file(
        self, numbers: list[int], window: Window, chosen: Chosen
    ) -> tuple[Array, Array | None]:
        values = self._layer.read(numbers, window, chosen)
        self._release()
        return values

    def _release(self) -> None:
        if not self._stays_open:
            self._layer.close_here()
