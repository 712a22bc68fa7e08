"""Putting features' variables on a common scale, when they are skewed, weighted or categories."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, distinct, members, spread_evenly
from ..scaling import Scaling, ScalingMethod, Summary
from .curves import Curves
from .nearest import Distance

# Tukey's outer fences lie this many interquartile ranges beyond the quartiles.
_FENCE_RANGES = 3
_MAX_RANK_KNOTS = 1_000
# "A few" features are this share of them, or this many.
_MAX_OUTLIER_SHARE, _MAX_OUTLIERS = 0.02, 3
_MIN_RULING_SHARE = 2 / 3


@dataclass(frozen=True)
class VariableScaling:
    """Values (n, d) go through the curves, and then the linear scaling. NaN stays NaN."""

    curves: Curves
    linear: Scaling

    @classmethod
    def fit(
        cls,
        values: Array,
        method: ScalingMethod,
        weights: Array,
        is_category: Array,
        distance: Distance = Distance.EUCLIDEAN,
    ) -> VariableScaling:
        """A column of weight 2 counts as if it were given twice. A category's column holds 0 or 1.
        Two features in different categories are then as far apart as two random features are in
        the average numeric variable."""
        knots: list[Array | None] = []
        offset, scale, variances = np.zeros(len(weights)), np.ones(len(weights)), []
        for place, column in enumerate(values.T):
            # Sorted, so that the order of the features does not even change the rounding.
            known = np.sort(column[np.isfinite(column)])
            numeric = len(known) and known[0] < known[-1] and not is_category[place]
            curve, scale[place] = _curve_and_scale(known, method) if numeric else (None, 1.0)
            curved = known if curve is None else np.interp(known, *curve)
            offset[place] = curved.mean() if len(known) else 0
            knots.append(curve)
            if numeric:
                variances.append(curved.var() / scale[place] ** 2)
        if variances:
            scale[is_category] = np.mean(variances) ** -0.5
        power = 0.5 if distance is Distance.EUCLIDEAN else 1
        return cls(Curves(knots), Scaling(offset, scale / weights**power))

    def apply(self, values: Array) -> Array:
        return self.linear.apply(self.curves.apply(values))


def _curve_and_scale(ordered: Array, method: ScalingMethod) -> tuple[Array | None, float]:
    if method is ScalingMethod.ROBUST:
        spread, fences = _spread_and_fences(ordered)
        return np.array([fences, fences]), spread
    if method is ScalingMethod.RANK:
        values = distinct(
            np.append(ordered[spread_evenly(len(ordered), _MAX_RANK_KNOTS)], ordered[-1])
        )
        # Equal values share the middle of their ranks.
        below, up_to = np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right")
        ranks = (below + up_to) / (2 * len(ordered))
        return np.array([values, ranks]), float(np.interp(ordered, values, ranks).std())
    return None, float(Summary.of(ordered[:, None]).scaling(method).scale[0])


def _spread_and_fences(values: Array) -> tuple[float, tuple[float, float]]:
    """The interquartile range, and the outer fences. Where most values are the same, as zeros
    often are, the others' median distance from them takes the range's place."""
    lower, upper = np.quantile(values, (0.25, 0.75))
    spread = float(upper - lower or np.median(np.abs(values[values != lower] - lower)))
    return spread, (lower - _FENCE_RANGES * spread, upper + _FENCE_RANGES * spread)


def ruling_outliers(scaled: Array, labels: Array, numeric: Array) -> dict[int, Array]:
    """The numeric columns of scaled values (n, d) that are ruled by a few rows beyond their outer
    fences, each with those rows. They hold most of its variation, or have a cluster alone."""
    few = max(int(_MAX_OUTLIER_SHARE * len(scaled)), _MAX_OUTLIERS)
    groups = members(labels, int(labels.max()) + 1)
    # Among hundreds of zones, every one has only a few rows.
    most = min(few, len(scaled) / len(groups) / 3)
    small = [rows for rows in groups if 0 < len(rows) <= most]
    squares = np.nan_to_num(scaled) ** 2
    causes = [squares[rows].sum(axis=0).argmax() for rows in small]
    outliers = {}
    for place in np.flatnonzero(numeric).tolist():
        column = scaled[:, place]
        known = column[np.isfinite(column)]
        if len(known) <= 2 * few or known.min() == known.max():
            continue
        low, high = _spread_and_fences(known)[1]
        far = (column < low) | (column > high)
        own = [rows for rows, cause in zip(small, causes) if cause == place and far[rows].all()]
        farthest = np.flatnonzero(far)[np.argsort(-squares[far, place], kind="stable")[:few]]
        if own:
            outliers[place] = np.concatenate(own)
        elif squares[farthest, place].sum() > _MIN_RULING_SHARE * squares[:, place].sum():
            outliers[place] = farthest
    return outliers
