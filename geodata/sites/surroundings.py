"""The values at chosen pixels, and in the windows round training pixels."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array, distinct
from ...core.classify.classifier import no_ancillary
from ...core.classify.neighbours import Neighbourhoods, window_offsets
from ...core.geometry.runs import Runs
from ...core.learn.features import Predictors
from ...core.monitor import Monitor
from ..raster.grid import Grid
from ..raster.pixel_sample import sample_pixels
from ..raster.stack import Block, Stack


def _runs_at(pixels: Array, grid: Grid) -> Runs:
    """Each pixel is a run, whose owner is its place among them."""
    row, column = np.divmod(pixels, grid.width)
    return Runs.sorted(row, column, column + 1, np.arange(len(pixels)))


def ancillary_at(ancillary: Stack | None, pixels: Array, monitor: Monitor) -> Array:
    """(layers, pixels), for flat pixel numbers."""
    if ancillary is None:
        return no_ancillary(len(pixels))
    runs = _runs_at(pixels, ancillary.grid)

    def read(part: Runs) -> tuple[Array, Array]:
        window = part.bounds()
        return part.owner, ancillary.read_each(window, part.offsets(window))

    values = np.empty((len(ancillary.bands), len(pixels)), np.result_type(ancillary.dtype, "f4"))
    parts = [part for window in ancillary.windows() if len(part := runs.within(window))]
    for places, part_values in monitor.map(read, parts):
        values[:, places] = part_values
    return values


def scene_rows(
    stack: Stack, ancillary: Stack | None, size: int, seed: int, monitor: Monitor
) -> tuple[Predictors, int]:
    """A sample of the valid pixels, and how many of those there are."""
    sample = sample_pixels(stack, size, seed, monitor)
    layers = ancillary_at(ancillary, sample.pixels, monitor.without_progress())
    return Predictors(sample.values, layers), sample.population


def _window_pixels(pixels: Array, radius: int, grid: Grid) -> Array:
    """The flat numbers (pixels, pixels in a window), with -1 off the grid."""
    row, column = np.divmod(pixels[:, None], grid.width)
    down, right = window_offsets(radius)
    row, column = row + down, column + right
    inside = (row >= 0) & (row < grid.height) & (column >= 0) & (column < grid.width)
    return np.where(inside, row * grid.width + column, -1)


def neighbourhoods(
    stack: Stack,
    ancillary: Stack | None,
    pixels: Array,
    radius: int,
    monitor: Monitor,
    max_values: float = np.inf,
) -> Neighbourhoods | None:
    """The windows round some pixels with data, given by their flat numbers. None if that would be
    more than `max_values`."""
    grid = stack.grid
    around = _window_pixels(pixels, radius, grid)
    needed = distinct(around[around >= 0])
    if len(needed) * len(stack.bands) > max_values:
        return None

    def take(block: Block, runs: Runs) -> tuple[Array, Array]:
        pixels = runs.offsets(block.window)
        valid = block.is_valid(pixels)
        return runs.owner[valid], block.values[pixels[valid]]

    places, values = map(
        np.concatenate, zip(*stack.map_runs(take, _runs_at(needed, grid), monitor))
    )
    order = np.argsort(places)
    with_data, values = needed[places[order]], values[order]
    if ancillary:
        layers = ancillary_at(ancillary, with_data, monitor.without_progress())
        values = np.column_stack([values, layers.T])
    windows = np.searchsorted(with_data, around).clip(0, len(with_data) - 1)
    return Neighbourhoods(values, np.where(with_data[windows] == around, windows, -1))
