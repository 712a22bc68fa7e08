"""How like the training pixels a pixel is. A classifier is surest far from all of them, where it
knows least."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, group_means, members, spread_evenly
from ..matmul import exact_origin, load_columns, transformed
from ..stored import Stored, read_array, read_number
from .gaussians import shrunken_covariance

MIN_FAMILIAR = 0.5
"""A pixel whose familiarity is under this is counted as unfamiliar."""

_MAX_MEANS = 56
_MIN_ROWS_PER_MEAN = 8
_MAX_ROWS = 4_000
_REACH_QUANTILE = 0.95
_MIN_REACH_PER_BAND = 0.9
_FALLOFF = 0.6
# Pure sites understate how much a class varies, so some of the bands' whole spread is added.
_WHOLE_SPREAD = 0.01
_CHUNK_ROWS = 16_384


@dataclass(frozen=True)
class Familiarity:
    """By the Mahalanobis distance to the nearest of some means of training pixels. Means are kept
    and not pixels, whose values would show anyone who has the image where the sites are."""

    origin: Array
    whitener: Array
    """(d, d)."""
    means: Array
    """(k, d), in the bands' units."""
    reach: float
    """Nearly every training pixel lies this near to a mean that its own site did not make."""
    falloff: float

    @classmethod
    def fit(cls, values: Array, classes: Array, site: Array) -> Familiarity:
        """From values (n, d)."""
        rows = np.union1d(
            spread_evenly(len(values), _MAX_ROWS), np.unique(classes, return_index=True)[1]
        )
        values, classes, site = values[rows].astype(float), classes[rows], site[rows]
        origin = exact_origin(values.mean(axis=0))
        spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        standard = (values - origin) / spread
        residuals = standard - group_means(classes, standard, int(classes.max()) + 1)[classes]
        covariance = shrunken_covariance(residuals) + _WHOLE_SPREAD * np.eye(len(origin))
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        white = standard @ whitener.T

        groups = _groups(white, classes)
        squares = np.array([((white - white[rows].mean(axis=0)) ** 2).sum(1) for rows in groups])
        sites = int(site.max()) + 1
        is_own_mean = np.array(
            [np.bincount(site[rows], minlength=sites)[site] > len(rows) / 2 for rows in groups]
        )
        # A class with one site has only that to be compared with.
        group_class = classes[[rows[0] for rows in groups]]
        is_own_mean &= (~is_own_mean & (group_class[:, None] == classes)).any(axis=0)
        nearest = np.sqrt(np.where(is_own_mean, np.inf, squares).min(axis=0))
        middle, reach = np.quantile(nearest, (0.5, _REACH_QUANTILE))
        reach = max(float(reach), _MIN_REACH_PER_BAND * len(origin) ** 0.5)
        falloff = max(_FALLOFF * (reach - float(middle)), 0.2 * reach)
        means = np.array([values[rows].mean(axis=0) for rows in groups])
        return cls(origin, whitener / spread, means, reach, falloff)

    def score_samples(self, values: Array) -> Array:
        """From 1 down to 0, for each of values (n, d)."""
        scores = np.empty(len(values), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(values), _CHUNK_ROWS):
                rows = values[start : start + _CHUNK_ROWS]
                columns = np.empty(rows.shape[::-1], np.float32)
                load_columns(rows, self.origin, columns)
                squares, lengths = self._distance_terms(columns)
                nearest = squares.min(axis=0) + lengths
                excess = (np.sqrt(np.maximum(nearest, 0)) - self.reach) / self.falloff
                # NaN, from a value too large to square, counts as far away.
                excess = np.maximum(np.fmin(excess, 10), 0)
                scores[start : start + _CHUNK_ROWS] = np.exp(-0.5 * excess * excess)
        return scores

    def squared_distances(self, columns: Array) -> Array:
        """To each mean (k, n), from values less the origin (d, n)."""
        squares, lengths = self._distance_terms(columns)
        return squares + lengths

    @cached_property
    def _white_means(self) -> Array:
        return (self.means - self.origin) @ self.whitener.T

    def _distance_terms(self, columns: Array) -> tuple[Array, Array]:
        """The part (k, n) of a squared distance that depends on the mean, and the rest (n,)."""
        centres = self._white_means
        white = transformed(self.whitener, columns)
        squares = transformed(-2 * centres, white)
        squares += (centres**2).sum(axis=1, dtype=np.float32)[:, None]
        return squares, (white * white).sum(axis=0)

    def to_stored(self) -> Stored:
        return {
            "origin": self.origin.tolist(),
            "whitener": self.whitener.tolist(),
            "means": self.means.tolist(),
            "reach": self.reach,
            "falloff": self.falloff,
        }

    @classmethod
    def from_stored(cls, stored: Stored, bands: int) -> Familiarity:
        return cls(
            origin=read_array(stored, "origin", bands),
            whitener=read_array(stored, "whitener", bands, bands),
            means=read_array(stored, "means", None, bands),
            reach=read_number(stored, "reach", least=0),
            falloff=read_number(stored, "falloff", least=1e-6),
        )


def _groups(white: Array, classes: Array) -> list[Array]:
    """The rows of each class, and of parts of it that lie round rows drawn by k-means++."""
    rng, groups = np.random.default_rng(0), []
    present = [rows for rows in members(classes, int(classes.max()) + 1) if len(rows)]
    for rows in present:
        values, nearest = white[rows], np.full(len(rows), np.inf)
        part, chance = np.zeros(len(rows), np.intp), np.ones(len(rows))
        parts = min(_MAX_MEANS // len(present), len(rows) // _MIN_ROWS_PER_MEAN)
        for number in range(parts if parts > 1 else 0):
            seed = values[rng.choice(len(rows), p=chance / chance.sum())]
            distance = np.sqrt(((values - seed) ** 2).sum(axis=1))
            part[distance < nearest] = number
            nearest = np.minimum(nearest, distance)
            chance = nearest + 1e-9
        smaller = [rows[some] for some in members(part, max(parts, 1))]
        groups += [rows, *(some for some in smaller if _MIN_ROWS_PER_MEAN <= len(some) < len(rows))]
    return groups
