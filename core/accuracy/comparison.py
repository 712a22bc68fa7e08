"""Whether one map is more accurate than another, on the same sample."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, ratio
from .estimators import Design, Estimate, Observations, student


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    """The second map's overall accuracy less the first's."""
    first: float
    """The first's, on the ground that both cover."""
    p: float
    test: str


def compare(first: Observations, second: Observations, design: Design) -> Comparison:
    """Two maps on the units that both cover."""
    from scipy.special import bdtr, stdtr

    def rate(observed: Observations) -> tuple[Array, Array]:
        units, right = (
            len(design.stratum),
            observed.amount * (observed.mapped == observed.reference),
        )
        size = np.bincount(observed.unit, observed.amount, units)
        return ratio(np.bincount(observed.unit, right, units), size), size

    (before, size), (after, _) = rate(first), rate(second)
    size = np.where(np.isnan(after), 0, size)
    gain = np.nan_to_num(after - before)
    difference = design.mean(gain * size, size)
    first_overall = design.mean(np.nan_to_num(before) * size, size).value
    if not design.clustered and len(design.area) == 1:
        better, worse = int(np.sum(gain > 0)), int(np.sum(gain < 0))
        p = min(2 * bdtr(min(better, worse), better + worse, 0.5), 1) if better + worse else 1.0
        return Comparison(difference, first_overall, float(p), "McNemar's exact test")
    if not size.any() or not gain.any():
        return Comparison(
            difference, first_overall, 1.0 if size.any() else np.nan, "a paired t-test"
        )
    freedom = max(design.kish(size) - 1, 1)
    error = (difference.high - difference.value) / student(freedom)
    p = 2 * stdtr(freedom, -abs(difference.value) / max(error, 1e-300))
    return Comparison(difference, first_overall, float(p), "a paired t-test")
