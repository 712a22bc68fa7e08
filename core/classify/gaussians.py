"""Classes as multivariate normal distributions."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from ..arrays import Array, members, spread_evenly
from ..matmul import chunk_rows, exact_origin, load_columns, multiply, repeatable_type, scatter
from ..monitor import Monitor
from ..stored import ModelSize, Stored, read_array
from .calibration import row_of
from .cross_validation import CrossValidation

# Up to this many bands, classes have pixels enough for covariances of their own.
_MAX_BANDS_FOR_OWN_COVARIANCE = 10
_DIAGONAL_SHARE = 0.3
_RIDGE = 1e-4
_MAX_CROSS_VALIDATED_VALUES = 1_000_000
IMPOSSIBLE = -1e30


class Shrinkage(Enum):
    """How far each class's covariance is pulled towards the classes' common one (Friedman's
    regularised discriminant analysis). Each says what the common one is worth."""

    NONE = auto()
    LIGHT = auto()
    """A tenth of a pixel for each band: decisive for a class of one pixel, negligible for one of
    hundreds."""
    STRONG = auto()
    """A tenth of a pixel for each entry of the covariance."""
    COMMON = auto()
    """Everything, which is linear discriminant analysis."""

    @classmethod
    def usual(cls, bands: int) -> Shrinkage:
        return cls.LIGHT if bands <= _MAX_BANDS_FOR_OWN_COVARIANCE else cls.STRONG


@dataclass(frozen=True)
class Gaussians:
    means: Array
    """(classes, bands)."""
    whiteners: Array
    """(classes, bands, bands): each turns its class's deviations into independent unit ones."""
    log_norms: Array
    """IMPOSSIBLE for a class that had no pixels."""

    def to_stored(self) -> Stored:
        return {
            "means": self.means.tolist(),
            "whiteners": self.whiteners.tolist(),
            "log_norms": self.log_norms.tolist(),
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> Gaussians:
        return cls(
            read_array(stored, "means", size.classes, size.bands),
            read_array(stored, "whiteners", size.classes, size.bands, size.bands),
            read_array(stored, "log_norms", size.classes),
        )

    @classmethod
    def fit(
        cls, values: Array, classes: Array, count: int, weight: Array, shrinkage: Shrinkage
    ) -> Gaussians:
        bands = values.shape[1]
        spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        means = np.tile(values.mean(axis=0), (count, 1))
        covariances = np.zeros((count, bands, bands))
        residuals = np.empty(values.shape)
        for place, rows in enumerate(members(classes, count)):
            if len(rows):
                share = weight[rows] / weight[rows].sum()
                means[place] = np.einsum("n,nd->d", share, values[rows])
                residuals[rows] = (values[rows] - means[place]) / spread
                deviations = residuals[rows] * np.sqrt(share)[:, None]
                covariances[place] = scatter(deviations)
        pixels = np.bincount(classes, minlength=count)
        ridge = 1e-9 if shrinkage is Shrinkage.NONE else _RIDGE
        if shrinkage is not Shrinkage.NONE:
            common, worth = _common_covariance(covariances, pixels, residuals, shrinkage)
            covariances += (worth / (worth + pixels))[:, None, None] * (common - covariances)
        factors = np.linalg.cholesky(covariances + ridge * np.eye(bands))
        log_norms = -np.log(np.einsum("cdd->cd", factors)).sum(axis=1)
        # A band that is constant in the sites has an infinite spread here, and so no say.
        return cls(means, np.linalg.inv(factors) / spread, np.where(pixels, log_norms, IMPOSSIBLE))

    def log_densities(self, values: Array) -> Array:
        """(classes, n) in float32, less a constant, for values (n, bands)."""
        count, bands = self.means.shape
        origin = exact_origin(self.means.mean(axis=0))
        shifts = np.einsum("cij,cj->ci", self.whiteners, origin - self.means)
        weights = np.dstack([self.whiteners, shifts]).reshape(-1, bands + 1) * np.sqrt(0.5)
        kind: Any = repeatable_type(bands + 1)
        weights, log_norms = weights.astype(kind), self.log_norms.astype(kind)[:, None]
        # Whole multiples of 64, so that every pixel takes the same path through the BLAS.
        step = min(chunk_rows(2 * len(weights)), len(values) // 64 * 64 + 64)
        loaded = np.ones((bands + 1, step), kind)
        whitened = np.empty((count, bands, step), kind)
        densities = np.empty((count, len(values)), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(values), step):
                rows = values[start : start + step]
                load_columns(rows, origin, loaded[:bands, : len(rows)])
                used = slice(-(-len(rows) // 64) * 64)
                multiply(weights, loaded[:, used], whitened.reshape(-1, step)[:, used])
                deviations = whitened[..., used]
                squares = np.einsum("cdn,cdn->cn", deviations, deviations)[:, : len(rows)]
                np.subtract(log_norms, squares, out=densities[:, start : start + step])
        return np.fmax(densities, row_of(IMPOSSIBLE, densities), out=densities)


def _common_covariance(
    covariances: Array, pixels: Array, residuals: Array, shrinkage: Shrinkage
) -> tuple[Array, Array]:
    """The covariance (d, d) that the classes share, and the pixels that it is worth to each."""
    bands = residuals.shape[1]
    if shrinkage is Shrinkage.LIGHT:
        common = _towards_diagonal(covariances[pixels > 0].mean(axis=0), _DIAGONAL_SHARE)
        # A class with fewer pixels than bands has no spread at all in some directions.
        return common, np.where(pixels > bands, 0.1 * bands, max(0.1 * bands, 1))
    worth = 0.1 * bands**2 if shrinkage is Shrinkage.STRONG else 1e12
    return shrunken_covariance(residuals), np.full(len(pixels), worth)


def _towards_diagonal(covariance: Array, share: float) -> Array:
    return covariance + share * (np.diag(np.diag(covariance)) - covariance)


def shrunken_covariance(residuals: Array) -> Array:
    """Of rows (n, d) about 0, with the correlations shrunk by the share of them that is sampling
    error (Ledoit and Wolf's estimate)."""
    count = len(residuals)
    covariance = scatter(residuals) / count
    variance = np.maximum(np.diag(covariance), 1e-12)
    squares = residuals**2 / variance
    correlation = covariance / np.sqrt(np.outer(variance, variance))
    error = (scatter(squares) / count - correlation**2) / count
    apart = ~np.eye(len(covariance), dtype=bool)
    share = error[apart].sum() / max((correlation[apart] ** 2).sum(), 1e-12)
    return _towards_diagonal(covariance, min(share, 1.0))


def best_shrinkage(values: Array, validation: CrossValidation, monitor: Monitor) -> Shrinkage:
    """For values (n, d). With many bands and few sites, a class's own covariance describes those
    sites more than the class, so cross-validation decides how much of it to keep."""
    if values.shape[1] <= _MAX_BANDS_FOR_OWN_COVARIANCE or not validation.scored.any():
        return Shrinkage.usual(values.shape[1])
    rows = spread_evenly(len(values), _MAX_CROSS_VALIDATED_VALUES // values.shape[1])
    values, few = values[rows], validation.subset(rows)

    def accuracy(shrinkage: Shrinkage) -> float:
        def predict(_: int, held: Array) -> Array:
            fitted = Gaussians.fit(
                values[~held], few.classes[~held], few.count, few.weight[~held], shrinkage
            )
            return fitted.log_densities(values[held]).argmax(axis=0)

        matrix = few.score(few.predict(predict, np.full(len(rows), -1), monitor))
        return matrix.overall + matrix.class_mean

    return max((Shrinkage.STRONG, Shrinkage.COMMON, Shrinkage.LIGHT), key=accuracy)
