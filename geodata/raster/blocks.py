"""How a raster's files are cut into blocks, which are decoded whole or not at all."""

from __future__ import annotations

from dataclasses import dataclass, replace

from osgeo import gdal

from ...core.geometry.runs import Window
from ..vrt_files import open_source, vrt_sources

# Opening every tile of a large mosaic would take long, and its tiles are alike.
_SOURCES_OPENED = 16
_DEEPEST_VRT = 4
_MIN_STRIP_ROWS, _MAX_STRIPS = 64, 4

Cuts = list[tuple[int, int]]
"""The start and length of each part of an axis."""


@dataclass(frozen=True)
class Blocks:
    height: int
    width: int
    row_seams: tuple[int, ...] = ()
    column_seams: tuple[int, ...] = ()
    """Where the blocks start afresh, as at each tile of a mosaic."""
    are_cached: bool = False
    """Whether a part of a block can be read without decoding it again."""


def blocks_of(dataset: gdal.Dataset, depth: int = 0) -> Blocks:
    """A VRT reports small blocks of its own, so its sources' are looked up."""
    width, height = dataset.GetRasterBand(1).GetBlockSize()
    sources = vrt_sources(dataset) if depth < _DEEPEST_VRT else []
    opened: dict[str, Blocks] = {}
    for path in list(dict.fromkeys(source.path for source in sources))[:_SOURCES_OPENED]:
        if source := open_source(path):
            opened[path] = blocks_of(source, depth + 1)
    if not opened:
        return Blocks(height, width)
    usual = next(iter(opened.values()))
    placed = [_placed(opened.get(source.path, usual), source.window) for source in sources]
    return merged(
        [blocks for blocks in placed if blocks] or [replace(usual, row_seams=(), column_seams=())]
    )


def _placed(blocks: Blocks, window: tuple[float, ...]) -> Blocks | None:
    """A source's blocks in the VRT's pixels, unless it is resampled."""
    if len(window) < 8 or abs(window[2] - window[6]) + abs(window[3] - window[7]) > 1:
        return None
    column, row, _, _, left, top = (round(value) for value in window[:6])

    def seams(own: tuple[int, ...], size: int, skipped: int, start: int) -> tuple[int, ...]:
        last = max([0, *(seam for seam in own if seam <= skipped)])
        later = [start + seam - skipped for seam in own if seam > skipped]
        return (start, start + (last - skipped) % size, *later)

    return replace(
        blocks,
        row_seams=seams(blocks.row_seams, blocks.height, row, top),
        column_seams=seams(blocks.column_seams, blocks.width, column, left),
    )


def merged(layers: list[Blocks]) -> Blocks:
    return Blocks(
        max(blocks.height for blocks in layers),
        max(blocks.width for blocks in layers),
        tuple(sorted({seam for blocks in layers for seam in blocks.row_seams})),
        tuple(sorted({seam for blocks in layers for seam in blocks.column_seams})),
        all(blocks.are_cached for blocks in layers),
    )


def cuts(size: int, step: int, seams: tuple[int, ...], block: int) -> Cuts:
    inner = [seam for seam in seams if 0 < seam < size]
    if len(inner) > 2 * (size // block + 1):
        # Tiles that line up with nothing, as a drone's do, would leave only slivers.
        inner = []
    return [
        (start, min(step, stop - start))
        for first, stop in zip([0, *inner], [*inner, size])
        for start in range(first, stop, step)
    ]


def strips(window: Window) -> list[Window]:
    """An even number of them, if it is tall enough. Their number does not depend on the threads,
    so that sums over them do not either."""
    count = min(window.height // _MIN_STRIP_ROWS // 2 * 2, _MAX_STRIPS) or 1
    tops = [window.row + window.height * place // count for place in range(count + 1)]
    return [
        Window(top, window.column, bottom - top, window.width)
        for top, bottom in zip(tops, tops[1:])
    ]
