"""Predicting each site without its own fold, and the score that this gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, distinct
from ..monitor import SILENT, Monitor


@dataclass(frozen=True)
class SiteSample:
    site: Array
    values: Array
    """(rows, sources): the bands, and then any ancillary layers."""
    weight: Array
    """The pixels that each row stands for, where a large site was thinned."""


@dataclass(frozen=True)
class SitePixelSample(SiteSample):
    pixel: Array
    """Each row's flat number in the grid."""


@dataclass(frozen=True)
class CrossValidation:
    """Rows that belong to sites, for scoring predictions made without their own site."""

    classes: Array
    weight: Array
    folds: Array
    """Each row's, with -1 for one that always trains."""
    count: int
    """The number of classes."""

    @property
    def scored(self) -> Array:
        return self.folds >= 0

    def subset(self, rows: Array) -> CrossValidation:
        return CrossValidation(self.classes[rows], self.weight[rows], self.folds[rows], self.count)

    def present_folds(self) -> list[int]:
        return distinct(self.folds[self.scored]).tolist()

    def predict(
        self, fit_and_predict: Callable[[int, Array], Array], out: Array, monitor: Monitor = SILENT
    ) -> Array:
        """Fill `out` (..., rows) fold by fold. `fit_and_predict` is given a fold and the mask of
        its rows, trains on the others, and gives (..., rows of the fold)."""
        folds = self.present_folds()
        results = monitor.map(lambda fold: fit_and_predict(fold, self.folds == fold), folds)
        for fold, result in zip(folds, results):
            out[..., self.folds == fold] = result
        return out

    def score(self, predicted: Array) -> ErrorMatrix:
        scored = self.scored
        return ErrorMatrix.of(
            predicted[scored], self.classes[scored], self.weight[scored], self.count
        )
