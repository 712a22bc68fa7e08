"""Bringing two dates' images into line: by whole pixels, and then in parts of one and in sharpness.

An image is (bands, ..., rows, columns), with NaN for no data. A sample of one is (bands, patches,
side, side).
"""

from __future__ import annotations

import itertools

import numpy as np

from ..arrays import Array, spread_evenly
from ..errors import LandClassError
from ..matmul import scatter
from .alteration import canonical_pairs, principal_components

MAX_SHIFT = 2
NEIGHBOURS = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]
_MAX_FITTED_PIXELS = 20_000
_MIN_PIXELS = 30
# In nats, for each pixel of the shift. Less than this is chance.
_MIN_SHIFT_GAIN = 0.03
# Small, since it is the faint texture that shows a shift.
_SHIFT_RIDGE = 1e-3
_MAX_RESIDUAL_MEDIANS = 10


def inner(image: Array, margin: int, down: int = 0, right: int = 0) -> Array:
    """The image without a margin, seen from so many pixels further down and to the right."""
    rows, columns = image.shape[-2:]
    return image[
        ..., margin + down : rows - margin + down, margin + right : columns - margin + right
    ]


def common_pixels(before: Array, after: Array) -> Array:
    """The flat numbers of some of the pixels that have data on both dates."""
    valid = np.flatnonzero(np.isfinite(before).all(axis=0) & np.isfinite(after).all(axis=0))
    if len(valid) < _MIN_PIXELS:
        raise LandClassError(
            "Too few pixels have data on both dates to compare them. Check the masks and nodata "
            "values, or choose dates with less cloud."
        )
    return valid[spread_evenly(len(valid), _MAX_FITTED_PIXELS)]


def values_at(image: Array, pixels: Array) -> Array:
    """(bands, n), for flat numbers."""
    return image.reshape(len(image), -1)[:, pixels]


def as_components(before: Array, after: Array) -> list[Array]:
    pixels = common_pixels(before, after)
    return [principal_components(values_at(date, pixels)).apply(date) for date in (before, after)]


def best_shift(before: Array, after: Array) -> tuple[int, int]:
    """How many rows down and columns to the right the later image shows the same ground: the shift
    with the most mutual information. Both images have a margin of `MAX_SHIFT`."""
    before, after = as_components(before, after)
    before = inner(before, MAX_SHIFT)
    pixels = common_pixels(before, inner(after, MAX_SHIFT))
    earlier = values_at(before, pixels)

    def information(shift: tuple[int, int]) -> float:
        later = values_at(inner(after, MAX_SHIFT, *shift), pixels)
        valid = np.isfinite(later[0])
        if valid.mean() < 0.5:
            return -np.inf
        correlations = canonical_pairs(earlier[:, valid], later[:, valid], ridge=_SHIFT_RIDGE)[2]
        return float(-0.5 * np.log1p(-(correlations**2)).sum() - _MIN_SHIFT_GAIN * np.hypot(*shift))

    steps = range(-MAX_SHIFT, MAX_SHIFT + 1)
    return max(itertools.product(steps, steps), key=information)


def matching_kernel(source: Array, target: Array) -> tuple[Array, float]:
    """The weights of the `NEIGHBOURS` that make one image most like another of the same bands, by
    least squares, and the share of their squared difference that is left."""
    centre = inner(source, 1)
    steps = [inner(source, 1, *step) - centre for step in NEIGHBOURS]
    table = np.stack([*steps, inner(target, 1) - centre]).reshape(len(steps) + 1, len(source), -1)
    table = table[:, :, np.isfinite(table).all(axis=(0, 1))]
    if table.shape[2] < _MIN_PIXELS:
        return np.zeros(len(steps)), 1.0
    # Real change would pull the weights about.
    squares = np.sum(table[-1] ** 2, axis=0)
    table = table[:, :, squares <= _MAX_RESIDUAL_MEDIANS * np.median(squares)]
    moments = scatter(table.reshape(len(table), -1).T)
    weights = np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1], rcond=1e-6)[0]
    explained = weights @ moments[:-1, -1]
    return weights, 1 - explained / moments[-1, -1] if explained > 0 else 1.0


def filtered(image: Array, weights: Array | None) -> Array:
    """With a kernel's weights, if any, and without a margin of one pixel. A pixel that lacks a
    neighbour stays as it is."""
    centre = inner(image, 1)
    if weights is None:
        return centre
    total = centre * np.float32(1 - weights.sum())
    for step, weight in zip(NEIGHBOURS, weights.astype(np.float32)):
        total += weight * inner(image, 1, *step)
    return np.where(np.isnan(total), centre, total)
