"""A sample of pixels spread over the valid area of a stack."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, ranges, scramble, spread_evenly
from ...core.errors import MAX_SAMPLE_VALUES, check_limit
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...core.scaling import looks_like_codes, useless_variables
from .class_raster import Census, ClassRaster
from .grid import Grid
from .stack import Block, Stack

_PROBE_VALUES = 1_500_000
_PROBE_PER_CODE = 20


@dataclass(frozen=True)
class PixelSample:
    values: Array
    pixels: Array
    """The flat number of each sampled pixel in the grid."""
    population: int
    """The number of valid pixels in the whole stack."""


def lattice(window: Window, grid_width: int, stride: int, seed: int) -> Array:
    """One random pixel from each `stride` consecutive pixels of the grid: those in the window,
    as flat numbers in it. The choice does not depend on how the grid is cut into windows."""
    if stride == 1:
        return np.arange(window.height * window.width)
    starts = window.row_starts(grid_width)
    first = starts // stride
    count = (starts + window.width - 1) // stride - first + 1
    cell, row = ranges(first, count), np.repeat(np.arange(window.height, dtype=np.int64), count)
    jitter = (scramble(cell, seed) % np.uint64(stride)).astype(np.int64)
    column = cell * stride + jitter - starts[row]
    return (row * window.width + column)[(column >= 0) & (column < window.width)]


def limit_sample(grid: Grid, bands: int, size: int) -> None:
    values = min(size, grid.size) * bands
    remedy = "Use a smaller sample or fewer bands."
    check_limit(values, MAX_SAMPLE_VALUES, "values in the sample", remedy)


def sample_pixels(stack: Stack, size: int, seed: int, monitor: Monitor) -> PixelSample:
    """`size` valid pixels, or all of them if there are fewer."""

    def draw(expected: int) -> PixelSample:
        stride = _stride(expected, size)

        def pick(block: Block) -> tuple[Array, Array, int]:
            pixels = lattice(block.window, stack.grid.width, stride, seed)
            pixels = pixels[block.is_valid(pixels)]
            return block.values[pixels], block.window.to_grid(pixels, stack.grid.width), block.count

        values, pixels, counts = zip(*stack.map(pick, monitor))
        place = np.concatenate(pixels)
        order = _thinned(place, size, seed)
        return PixelSample(np.concatenate(values)[order], place[order], sum(counts))

    sample = draw(stack.grid.size)
    return draw(sample.population) if len(sample.values) < min(size, sample.population) else sample


def _stride(pixels: int, size: int) -> int:
    """For twice what is needed, so that one pass is enough unless most of the scene is nodata."""
    return max(pixels // (2 * size), 1)


def _thinned(place: Array, size: int, seed: int) -> Array:
    """At most `size` of some pixels, in the grid's order."""
    kept = np.arange(len(place))
    if len(place) > size:
        rank = scramble(place, seed + 1)
        kept = np.flatnonzero(rank <= np.partition(rank, size - 1)[size - 1])
    return kept[np.argsort(place[kept], kind="stable")]


def sample_values(stack: Stack, size: int, seed: int, monitor: Monitor) -> Array:
    """As `sample_pixels`, for a caller that needs no count. Only the pixels drawn are masked and
    filled."""
    grid = stack.grid

    def pick(window: Window) -> tuple[Array, Array]:
        pixels = lattice(window, grid.width, _stride(grid.size, size), seed)
        values, valid = stack.read_some(window, pixels)
        return values[valid], window.to_grid(pixels[valid], grid.width)

    if _stride(grid.size, size) > 1:
        values, place = map(np.concatenate, zip(*monitor.map(pick, stack.windows())))
        if len(place) >= size:
            return values[_thinned(place, size, seed)]
    return sample_pixels(stack, size, seed, monitor).values


def sample_by_code(
    stack: Stack, raster: ClassRaster, census: Census, seed: int, monitor: Monitor
) -> tuple[Array, Array]:
    """Pixels of the stack and the map's code at each, with some for even the rarest code."""
    stride = max(int(census.pixels.sum()) * len(stack.bands) // _PROBE_VALUES, 1)
    rare = census.codes[(census.pixels < _PROBE_PER_CODE * stride) & (stride > 1)]
    rare_stride = np.maximum(census.pixels // _PROBE_PER_CODE, 1).astype(np.uint64)

    def pick(block: Block) -> tuple[Array, Array, Array]:
        mapped, width = raster.stack.read(block.window), stack.grid.width
        pixels = lattice(block.window, width, stride, seed)
        if len(rare):
            is_rare = np.isin(mapped.values[:, 0], rare)
            more = np.flatnonzero(is_rare)
            step = rare_stride[np.searchsorted(census.codes, mapped.values[more, 0])]
            more = more[scramble(block.window.to_grid(more, width), seed) % step == 0]
            pixels = np.append(pixels[~is_rare[pixels]], more)
        pixels = pixels[block.is_valid(pixels) & mapped.is_valid(pixels)]
        return (
            block.values[pixels],
            raster.codes(mapped.values[pixels]),
            block.window.to_grid(pixels, width),
        )

    values, codes, place = map(np.concatenate, zip(*stack.map(pick, monitor, raster.stack)))
    order = np.argsort(scramble(place, seed))
    return values[order], codes[order]


def spot_values(stack: Stack) -> Array:
    """The valid pixels of nine small windows: a look at a stack that costs no pass over it."""
    height, width = stack.grid.height, stack.grid.width
    spots = [
        Window(height * down // 6, width * across // 6, 1, 1).grown(16, height, width)
        for down in (1, 3, 5)
        for across in (1, 3, 5)
    ]
    return np.concatenate([stack.read(spot).rows() for spot in spots])


def remark_on_bands(values: Array, names: list[str], monitor: Monitor) -> None:
    for remark in useless_variables(values, names):
        monitor.warn(remark)
    remark_on_codes(values, names, monitor)


def remark_on_codes(values: Array, names: list[str], monitor: Monitor) -> None:
    few = values[spread_evenly(len(values), 5_000)]
    for band in np.flatnonzero(looks_like_codes(few)) if len(few) else ():
        monitor.warn(
            f"“{names[band]}” looks like codes, such as a quality or cloud band, and not like "
            "measurements. If so, leave it out under Bands; it can serve as the exclusion raster."
        )
