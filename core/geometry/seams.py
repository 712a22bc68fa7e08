"""Working on a class map tile by tile, and joining the pieces of its patches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, groupby
from typing import NamedTuple, TypeVar

import numpy as np

from ..arrays import Array, components, per_group, sum_by_pair
from ..monitor import Monitor
from .graph import RegionGraph
from .patches import Patches, borders
from .runs import Window, tiles

Result = TypeVar("Result")
CodeReader = Callable[[Window], tuple[Array, Array]]
"""Gives a window's codes and which of its pixels may change or absorb, both as images."""

# Fixed, because the largest neighbour of an island is judged within a tile.
TILE = (512, 2048)
# The share of that area which a thin map's tiles still have.
_MIN_TILE_SHARE = 1 / 8
_TOP, _BOTTOM, _LEFT, _RIGHT = range(4)


class TiledClassMap(NamedTuple):
    read: CodeReader
    shape: tuple[int, int]
    diagonal: bool = False
    """Whether pixels that meet at a corner belong to one patch."""


class PatchTile(NamedTuple):
    window: Window
    codes: Array
    patches: Patches
    sides: list[Array]
    """The patch of each pixel along the top, the bottom, the left and the right."""
    goes_on: Array
    """Which patches can go on into another tile."""

    @classmethod
    def of(cls, window: Window, codes: Array, usable: Array, whole: TiledClassMap) -> PatchTile:
        (row, column, height, width), shape = window, whole.shape
        patches = Patches(codes, None if usable.all() else usable, whole.diagonal)
        across, down = np.arange(width), np.arange(height, dtype=np.intp) * width
        edges = across, across + down[-1], down, down + width - 1
        sides, goes_on = list(map(patches.at, edges)), np.zeros(len(patches.area), bool)
        inner = row > 0, row + height < shape[0], column > 0, column + width < shape[1]
        for side in compress(sides, inner):
            goes_on[side] = patches.valid[side]
        return cls(window, codes, patches, sides, goes_on)


def rows_of_tiles(shape: tuple[int, int]) -> list[tuple[Window, list[Window]]]:
    """Each strip of the map from the top down, with its tiles. Those of a very thin map are
    longer, or there would be thousands with hardly a pixel in them."""
    pixels = int(TILE[0] * TILE[1] * _MIN_TILE_SHARE)
    height, width = max(TILE[0], pixels // shape[1]), max(TILE[1], pixels // shape[0])
    return [
        (strip, [part._replace(row=strip.row) for part in tiles(*strip.shape, height, width)])
        for strip in tiles(*shape, height, shape[1])
    ]


def map_tiles(
    work: Callable[[PatchTile], Result], whole: TiledClassMap, monitor: Monitor
) -> Iterator[Result]:
    """Results row by row. A row of tiles is read at once, since most files are stored in rows."""

    def along(row: tuple[Window, list[Window]]) -> list[Result]:
        strip, windows = row
        (codes, usable), results = whole.read(strip), []
        for window in windows:
            monitor.check()
            inside = window.slices(strip)
            results.append(
                work(PatchTile.of(window, codes[inside].copy(), usable[inside].copy(), whole))
            )
        return results

    return chain.from_iterable(monitor.map(along, rows_of_tiles(whole.shape)))


class Pieces(NamedTuple):
    """Those patches of a tile that matter to the whole map."""

    window: Window
    area: Array
    perimeter: Array
    code: Array
    borders: tuple[Array, Array, Array]
    """Pairs of pieces, and the length between them."""
    sides: list[Array]
    """As a tile's, with -1 for no piece."""
    open_sides: list[Array] | None = None
    """The same with -1 also where a piece must end at the seam, if there are such places."""
    means: Array | None = None
    """(pieces, bands)."""


class Stitched(NamedTuple):
    patches: RegionGraph
    code: Array
    """Of each patch."""
    patch_of: list[Array]
    """For each tile, the patch of each of its pieces."""


def _across_seams(
    sides: dict[Window, list[Array]], diagonal: bool = False
) -> tuple[Array, Array, Array]:
    """The pairs of pieces that face each other, and at how many pairs of pixels."""
    rows = [
        [sides[window] for window in row] for _, row in groupby(sides, lambda window: window.row)
    ]
    seams = [
        (
            np.concatenate([tile[_BOTTOM] for tile in upper]),
            np.concatenate([tile[_TOP] for tile in lower]),
        )
        for upper, lower in zip(rows, rows[1:])
    ]
    seams += [(west[_RIGHT], east[_LEFT]) for row in rows for west, east in zip(row, row[1:])]
    if diagonal:
        forwards = [(near[:-1], far[1:]) for near, far in seams]
        seams += forwards + [(near[1:], far[:-1]) for near, far in seams]
    none = np.zeros(0, np.int32)
    pairs = [_narrow(*sum_by_pair(*borders(*seam))) for seam in [(none, none), *seams]]
    first, second, length = map(np.concatenate, zip(*pairs))
    return first, second, length


def _narrow(first: Array, second: Array, length: Array) -> tuple[Array, Array, Array]:
    return first.astype(np.int32), second.astype(np.int32), length.astype(np.float32)


def stitch(parts: Iterable[Pieces], monitor: Monitor, diagonal: bool = False) -> Stitched:
    """Join the pieces of one code that meet at a seam. The tiles come row by row."""
    nodes, edges, sides, open_sides, starts = [], [], {}, {}, [0]

    def numbered(lines: list[Array]) -> list[Array]:
        return [np.where(line < 0, -1, line + starts[-1]).astype(np.int32) for line in lines]

    for part in parts:
        sides[part.window] = numbered(part.sides)
        if part.open_sides:
            open_sides[part.window] = numbered(part.open_sides)
        first, second, length = part.borders
        edges.append(_narrow(first + starts[-1], second + starts[-1], length))
        means = np.empty((len(part.code), 0)) if part.means is None else part.means
        nodes.append((means, part.area, part.perimeter, part.code))
        starts.append(starts[-1] + len(part.code))
    means, area, perimeter, code = map(np.concatenate, zip(*nodes))
    del nodes
    first, second, length = map(np.concatenate, zip(*edges, _across_seams(sides)))
    del edges
    monitor.check()
    near, far, _ = _across_seams(open_sides or sides, diagonal)
    same = code[near] == code[far]
    patch = components(len(code), near[same], far[same])
    pieces = RegionGraph.of_pixels(means, area, perimeter, (first, second, length))
    return Stitched(
        pieces.contract(patch, monitor), per_group(patch, code), np.split(patch, starts[1:-1])
    )
