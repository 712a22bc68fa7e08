"""How many points a sample needs, and how they are shared among its strata."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, renumber
from .bounds import Z

MIN_STRATUM_POINTS = 2
"""With fewer, a stratum shows no variance."""
_ALLOCATION_ROUNDS = 4
_USUAL_ZONE_POINTS = 30


def sample_size(standard_error: float, expected_accuracy: float) -> int:
    """Points needed for that standard error of the overall accuracy."""
    return int(np.ceil(expected_accuracy * (1 - expected_accuracy) / standard_error**2 - 1e-9))


def allocate(total: int, area: Array, pixels: Array, minimum: Array | int) -> Array:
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


def allocate_for_class(
    total: int,
    area: Array,
    pixels: Array,
    minimum: Array | int,
    expected_share: Array,
) -> Array:
    """As `allocate`, for the narrowest bounds on the area of a class that is expected to cover
    that share of each stratum.

    Neyman's allocation goes by each stratum's standard deviation. The bounds also allow for what a
    stratum's points may have missed, which adds about two points' worth to its variance."""
    points = allocate(total, area, pixels, minimum)
    for _ in range(_ALLOCATION_ROUNDS):
        variance = expected_share * (1 - expected_share) + 2 / points
        points = allocate(total, area * np.sqrt(variance), pixels, minimum)
    return points


def expected_shares(area: Array, is_class: Array, bordering: Array, accuracy: float) -> Array:
    """A guess at how much of each stratum truly has a class, before any point is answered.

    The map is taken to miss as much of the class as it adds. Half of that lies along the class's
    mapped border, of which `bordering` has each stratum's part, and half anywhere."""
    others = np.where(is_class, 0, area)
    bordering = np.where(is_class, 0, bordering)
    parts = [part / part.sum() for part in (others, bordering) if part.any()]
    missed = (1 - accuracy) * area[is_class].sum() * sum(parts) / max(len(parts), 1)
    return np.where(is_class, accuracy, np.minimum(missed / area, 0.5))


def shared_minimum(per_class: int, area: Array, position: Array) -> Array:
    """Each stratum's part of the fewest points that its class must have in all zones together."""
    position = renumber(position)
    return np.ceil(per_class * area / np.bincount(position, area)[position]).astype(np.int64)


def between_zones(total: int, area: Array, zone: Array) -> Array:
    """Weights for `allocate`, by which a zone's points go with the square root of its area. Equal
    numbers would suit the zones best, and proportional ones the whole map. A small zone still gets
    enough for an estimate, if the total allows."""
    zone = renumber(zone)
    zone_area = np.bincount(zone, area)
    minimum = max(min(_USUAL_ZONE_POINTS, total // len(zone_area)), 1)
    points = allocate(total, np.sqrt(zone_area), np.full(len(zone_area), total), minimum)
    return area * (points / zone_area)[zone]
