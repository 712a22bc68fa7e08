"""The values at chosen pixels, and in the windows round training pixels."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array, distinct
from ...core.classify.classifier import no_ancillary
from ...core.geometry.runs import Runs
from ...core.learn.context import DOWN, RIGHT
from ...core.learn.features import Predictors
from ...core.learn.selection import Neighbourhoods
from ...core.learn.training import VALIDATION_ROWS, TrainingSet
from ...core.monitor import Monitor
from ..raster.grid import Grid
from ..raster.pixel_sample import sample_pixels
from ..raster.stack import Block, Stack

_WINDOW_VALUES = 8_000_000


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
    for places, found in monitor.map(read, parts):
        values[:, places] = found
    return values


def scene_rows(
    stack: Stack, ancillary: Stack | None, size: int, seed: int, monitor: Monitor
) -> tuple[Predictors, int]:
    """A sample of the valid pixels, and how many of those there are."""
    sample = sample_pixels(stack, size, seed, monitor)
    layers = ancillary_at(ancillary, sample.pixels, monitor.without_progress())
    return Predictors(sample.values, layers), sample.population


def neighbourhoods(
    stack: Stack, ancillary: Stack | None, data: TrainingSet, pixel: Array, monitor: Monitor
) -> Neighbourhoods:
    """`pixel` is each training row's flat number. Where bands are many, fewer rows are taken."""
    grid, most = stack.grid, VALIDATION_ROWS
    while True:
        rows, chance = data.validation_rows(most)
        row, column = np.divmod(pixel[rows, None], grid.width)
        row, column = row + DOWN, column + RIGHT
        inside = (row >= 0) & (row < grid.height) & (column >= 0) & (column < grid.width)
        around = row * grid.width + column
        needed = distinct(around[inside])
        if len(needed) * len(stack.bands) <= _WINDOW_VALUES:
            break
        most = min(most, len(rows)) * 3 // 4

    def take(block: Block, runs: Runs) -> tuple[Array, Array]:
        pixels = runs.offsets(block.window)
        valid = block.is_valid(pixels)
        return runs.owner[valid], block.values[pixels[valid]]

    places, values = map(
        np.concatenate, zip(*stack.map_runs(take, _runs_at(needed, grid), monitor))
    )
    order = np.argsort(places)
    found = needed[places[order]]
    windows = np.searchsorted(found, around).clip(0, len(found) - 1)
    layers = ancillary_at(ancillary, found, monitor.without_progress())
    windows = np.where(inside & (found[windows] == around), windows, -1)
    return Neighbourhoods(rows, chance, Predictors(values[order], layers), windows)
