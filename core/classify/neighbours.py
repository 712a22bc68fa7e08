"""A pixel's neighbours as evidence for its class: sums of class probabilities over windows, on an
image when mapping and round the training pixels when cross-validating."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, distinct
from ..monitor import Monitor
from .cross_validation import CrossValidation


def window_offsets(radius: int) -> tuple[Array, Array]:
    """The rows down and the columns right from a square window's centre, in reading order."""
    side = 2 * radius + 1
    down, right = np.indices((side, side)).reshape(2, -1) - radius
    return down, right


@dataclass(frozen=True)
class Neighbourhoods:
    """The windows round some training pixels."""

    values: Array
    """(pixels, sources): each pixel that lies in a window, once."""
    windows: Array
    """(rows, pixels in a window): places in `values` in reading order, with -1 for no data."""

    def predict_by_fold(
        self, validation: CrossValidation, predict: Callable[[Array, int], Array], monitor: Monitor
    ) -> tuple[Array, Array]:
        """Predictions (..., pixels) for each window's pixels without its row's fold, and the
        windows as places among those. A pixel beside rows of two folds is predicted for each.
        `predict` is given values (n, sources) and a fold. There must be a fold."""
        folds, windows = validation.present_folds(), np.full(self.windows.shape, -1)
        needed, start = {}, 0
        for fold in folds:
            rows = validation.folds == fold
            places = self.windows[rows]
            needed[fold] = distinct(places[places >= 0])
            windows[rows] = np.where(places >= 0, np.searchsorted(needed[fold], places) + start, -1)
            start += len(needed[fold])
        parts = monitor.map(lambda fold: predict(self.values[needed[fold]], fold), folds)
        return np.concatenate(list(parts), axis=-1), windows


def in_windows(shares: Array, windows: Array) -> Array:
    """(pixels in a window, rows, classes) from probabilities (classes, pixels); 0 for no data."""
    return np.vstack([shares.T, np.zeros(len(shares), shares.dtype)])[windows.T]


def sum_of_nine(image: Array, step: int = 1) -> Array:
    """Over 3 × 3 places that lie `step` apart in (layers, rows, columns). The result is smaller
    by `step` on every side."""
    across = image[:, :, : -2 * step] + image[:, :, step:-step]
    across += image[:, :, 2 * step :]
    total = across[:, : -2 * step] + across[:, step:-step]
    total += across[:, 2 * step :]
    return total
