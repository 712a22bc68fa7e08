"""Growing a site from one pixel over those that are like it."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, ratio
from ..geometry.pixels import Pixels
from ..geometry.runs import Runs

TOLERANCE = 0.5
RADIUS = 10


def band_gains(values: Array) -> Array:
    """One over each band's standard deviation in values (n, d), and 0 for a constant band."""
    return np.nan_to_num(ratio(1, values.std(axis=0, dtype=float)))


def least_alike(values: Array) -> tuple[int, int]:
    """The two bands of values (n, d) that are least correlated, for a scatter plot."""
    if not len(values):
        return 0, values.shape[1] - 1
    gains = band_gains(values)
    standard = (values - values.mean(axis=0)) * gains
    alike = np.abs(standard.T @ standard) / len(values) + 2 * (np.outer(gains, gains) == 0)
    first, second = divmod(int(alike.argmin()), len(alike))
    return first, second


def grow(
    pixels: Pixels, row: int, column: int, gains: Array, tolerance: float, radius: int
) -> Runs:
    """The pixels within `radius` that are joined by their sides to the seed, which is at that row
    and column of the grid. Each differs from it by at most `tolerance` standard deviations, as a
    root mean square over the bands. There are none if the seed has no data."""
    window = pixels.window
    down, across = np.indices(window.shape)
    near = np.hypot(down + window.row - row, across + window.column - column).ravel() <= radius
    seed = (row - window.row) * window.width + column - window.column
    usable = np.flatnonzero(near if pixels.valid is None else near & pixels.valid)
    alike = np.zeros(len(near), bool)
    if seed in usable:
        apart = np.subtract(pixels.values[usable], pixels.values[seed], dtype=float) * gains
        alike[usable] = (apart**2).sum(axis=1) <= tolerance**2 * np.count_nonzero(gains)
    runs = Runs.of_mask(alike.reshape(window.shape), window)
    if not len(runs):
        return runs
    patch = runs.connected()
    at_seed = (runs.row == row) & (runs.start <= column) & (column < runs.stop)
    return runs[patch == patch[at_seed]]
