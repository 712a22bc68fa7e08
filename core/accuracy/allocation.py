"""How many points a sample needs, and how they are shared among its strata."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .bounds import Z

MIN_STRATUM_POINTS = 2
"""With fewer, a stratum shows no variance."""


def sample_size(standard_error: float, expected_accuracy: float) -> int:
    """Points needed for that standard error of the overall accuracy."""
    return int(np.ceil(expected_accuracy * (1 - expected_accuracy) / standard_error**2 - 1e-9))


def allocate(total: int, area: Array, pixels: Array, minimum: int) -> Array:
    """Points for each stratum: in proportion to its area, but at least the minimum and at most
    all of its pixels. The sum is the total wherever those limits allow it."""
    floor = np.minimum(minimum, pixels)
    total = int(np.clip(total, floor.sum(), pixels.sum()))
    low, high = 0.0, float(np.max(pixels / area))
    for _ in range(100):
        density = (low + high) / 2
        exact = np.clip(density * area, floor, pixels)
        low, high = (density, high) if exact.sum() < total else (low, density)
    points = np.floor(exact + 1e-6).astype(np.int64)
    points[np.argsort(points - exact, kind="stable")[: total - points.sum()]] += 1
    return points


def points_needed(
    area: Array, pixels: Array, answered: Array, right: Array, margin: float
) -> Array:
    """The fewest points in each stratum, those answered included, for which the overall accuracy
    has a 95% half-width of `margin`. This is Neyman's allocation. All the arrays are (strata,)."""
    # With half a point on either side, a stratum that has shown no error yet still gets points.
    share = (right + 0.5) / (answered + 1)
    spread = area / area.sum() * np.sqrt(share * (1 - share))
    floor = np.maximum(answered, np.minimum(MIN_STRATUM_POINTS, pixels))
    ceiling = np.maximum(pixels, floor)

    def allocated(scale: float) -> Array:
        return np.clip(np.ceil(scale * spread), floor, ceiling)

    low, high = 0.0, float(np.max(ceiling / spread))
    for _ in range(100):
        scale = (low + high) / 2
        points = allocated(scale)
        variance = np.sum(spread**2 * (1 / points - 1 / ceiling))
        low, high = (scale, high) if variance > (margin / Z) ** 2 else (low, scale)
    return allocated(high).astype(np.int64)
