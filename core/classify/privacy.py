"""Keeping the values of training pixels out of a model. Sites are often confidential, and whoever
has the image can search it for a value."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Array, group_means, members

# The mean and the covariance of fewer distinct pixels give those pixels exactly.
MIN_PIXELS_PER_CLASS = 3
_MIN_STEPS_IN_RANGE = 32
_MAX_LOOKALIKE_RANK = 10
# Of the way to the nearest other class's mean, so that a stand-in stays on its own side.
_MAX_SHIFT = 1 / 3
# A value that this share of the scene has singles nothing out.
_MIN_COMMON_SHARE = 0.01


def rounded_range(low: float, high: float) -> tuple[float, float]:
    """The range widened to round numbers, by a thirty-second of it at most on each side."""
    step = _round_step(low, high)
    return (math.floor(low / step) * step, math.ceil(high / step) * step) if step else (low, high)


def rounded_within(value: float, low: float, high: float) -> float:
    """A value in that range, such as the mean, to the same round numbers."""
    step = _round_step(low, high)
    return round(value / step) * step if step else value


def _round_step(low: float, high: float) -> float:
    """A power of two, so that its multiples are exact. 0 for an empty range."""
    return 2.0 ** math.floor(math.log2((high - low) / _MIN_STEPS_IN_RANGE)) if high > low else 0.0


def with_stand_ins(values: Array, classes: Array, read_scene: Callable[[], Array]) -> Array:
    """Training values (n, d), in which each pixel of a class of one or two is replaced by a
    look-alike from the scene. `read_scene` gives a sample (m, d), and is called only then."""
    count = int(classes.max()) + 1
    tiny = [rows for rows in members(classes, count) if len(rows) and _is_tiny(values[rows])]
    if not tiny or len(np.unique(classes)) < 2:
        return values
    scene, result = read_scene().astype(float), values.astype(float)
    spread = np.vstack([scene, result]).std(axis=0)
    spread[spread == 0] = 1
    means = group_means(classes, result, count)
    for rows in tiny:
        other_means = np.delete(means, classes[rows[0]], axis=0)
        for pixel in np.unique(result[rows], axis=0):
            gap = np.nanmin(np.linalg.norm((other_means - pixel) / spread, axis=1))
            same = rows[(values[rows] == pixel).all(axis=1)]
            result[same] = _stand_in(pixel, scene, values[rows], spread, _MAX_SHIFT * gap)
    return result


def _is_tiny(values: Array) -> bool:
    """Whether the rows (n, d) have under `MIN_PIXELS_PER_CLASS` distinct ones."""
    for _ in range(MIN_PIXELS_PER_CLASS - 1):
        values = values[(values != values[:1]).any(axis=1)] if len(values) else values
    return not len(values)


def _stand_in(
    pixel: Array, scene: Array, own_class: Array, spread: Array, max_shift: float
) -> Array:
    """Near one of the pixel's closest look-alikes. The mean of several would not do: they
    surround the pixel, so their mean leads back to it."""
    if np.mean((scene == pixel).all(axis=1)) >= _MIN_COMMON_SHARE and len(scene) > 200:
        return pixel
    for site_pixel in np.unique(own_class, axis=0):
        scene = scene[(scene != site_pixel).any(axis=1)]
    if not len(scene):
        return pixel
    distance = np.linalg.norm((scene - pixel) / spread, axis=1)
    nearest = np.argsort(distance, kind="stable")[:_MAX_LOOKALIKE_RANK]
    chosen = nearest[max(int(np.sum(distance[nearest] <= max_shift)) - 1, 0)]
    # Short of the look-alike itself, which is somebody's ground too.
    return pixel + (scene[chosen] - pixel) * min(0.9, max_shift / distance[chosen])
