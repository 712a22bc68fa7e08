"""Iteratively reweighted multivariate alteration detection (IR-MAD; Nielsen 2007).

Canonical correlation finds the combinations of each date's bands that agree best on unchanged
ground. Whatever is linear between the dates drops out: gain, even haze, or another sensor's bands.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import LandClassError
from ..matmul import exact_origin, load_columns, product, scatter, transformed

MAX_COMPONENTS = 8
# As a share of the scene's variance. Plain IR-MAD magnifies combinations that hold only noise,
# until a faint stripe outweighs a clearing.
_RIDGE = 0.05
_TRIMMED_ROUNDS, _KEPT_SHARE = 6, 0.5
_FINAL_ROUNDS, _MAX_DISTANCE_MEDIANS = 3, 1.5
_TAIL_SHARE = 0.02
_MIN_VARIANCE = 1e-6


@dataclass(frozen=True)
class Projection:
    origin: Array
    """(bands,)"""
    matrix: Array
    """(components, bands)"""

    def apply(self, values: Array) -> Array:
        """From (bands, ...) to (components, ...), in float32."""
        columns = values.reshape(len(values), -1)
        centred = np.empty(columns.shape, np.float32)
        load_columns(columns.T, self.origin, centred)
        return transformed(self.matrix, centred).reshape(-1, *values.shape[1:])

    def followed_by(self, matrix: Array, centre: Array | None = None) -> Projection:
        """The projection that subtracts `centre` from this one's result, and applies `matrix`."""
        moved = 0 if centre is None else np.linalg.pinv(self.matrix) @ centre
        return Projection(exact_origin(self.origin + moved), matrix @ self.matrix)


def principal_components(values: Array) -> Projection:
    """Of standardised pixels (bands, n), scaled so that their variances add up to about 1. A few
    extreme pixels, such as a cloud's, do not set a band's spread."""
    tails = np.quantile(values, [_TAIL_SHARE, 1 - _TAIL_SHARE], axis=1)[:, :, None]
    spread = np.clip(values, *tails).std(axis=1, dtype=float)
    spread = np.where(spread > 0, spread, values.std(axis=1, dtype=float))
    if not spread.any():
        raise LandClassError("An image has one value throughout, so it cannot be compared.")
    scale = 1 / np.where(spread > 0, spread, np.inf) / np.sqrt(np.count_nonzero(spread))
    origin = exact_origin(values.mean(axis=1, dtype=float))
    variances, axes = np.linalg.eigh(scatter((values.T - origin) * scale) / values.shape[1])
    kept = np.flatnonzero(variances > _MIN_VARIANCE)[-MAX_COMPONENTS:]
    return Projection(origin, axes[:, kept].T * scale)


def canonical_pairs(
    before: Array, after: Array, *, ridge: float = _RIDGE
) -> tuple[Array, Array, Array]:
    """For principal components (d, n) and (e, n): the two matrices that give min(d, e) canonical
    variates, and each pair's correlation."""
    both, split = np.vstack([before, after]).T, len(before)
    covariance = scatter(both - both.mean(axis=0, dtype=float)) / len(both)

    def whitening(part: Array) -> Array:
        variances, axes = np.linalg.eigh(part)
        return (axes / np.sqrt(variances + ridge)).T

    earlier, later = whitening(covariance[:split, :split]), whitening(covariance[split:, split:])
    cross = earlier @ covariance[:split, split:] @ later.T
    left, correlations, right = np.linalg.svd(cross, full_matrices=False)
    return left.T @ earlier, right @ later, correlations


def fit_alteration(before: Array, after: Array, start: Array) -> tuple[Projection, Projection]:
    """From the same pixels (bands, n) on two dates: two projections that agree on unchanged
    ground.

    `start` is a mask of the pixels that are likeliest to be unchanged. The first rounds fit the
    best-agreeing half, so that change over a third of the scene does not set the norm. The last
    ones take back all that agree nearly as well.
    """
    reductions = principal_components(before), principal_components(after)
    dates = [reduction.apply(date) for reduction, date in zip(reductions, (before, after))]
    unchanged = start
    for step in range(_TRIMMED_ROUNDS + _FINAL_ROUNDS):
        kept = [date[:, unchanged] for date in dates]
        *matrices, correlations = canonical_pairs(*kept)
        matrices = [matrix / np.sqrt(2 * (1 - correlations))[:, None] for matrix in matrices]
        centres = [date.mean(axis=1, dtype=float) for date in kept]
        earlier, later = (
            product(matrix, date - centre[:, None])
            for matrix, date, centre in zip(matrices, dates, centres)
        )
        distance = np.linalg.norm(later - earlier, axis=0)
        if step < _TRIMMED_ROUNDS - 1:
            unchanged = distance <= np.quantile(distance, _KEPT_SHARE)
        else:
            unchanged = distance <= _MAX_DISTANCE_MEDIANS * np.median(distance)
    earlier_projection, later_projection = map(
        Projection.followed_by, reductions, matrices, centres
    )
    return earlier_projection, later_projection
