"""Training rows, grouped into sites and folds, and the weight of each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, spread
from ..classify.cross_validation import CrossValidation
from ..classify.folds import site_folds
from .features import Predictors

MAX_VALIDATION_ROWS = 3_000


@dataclass(frozen=True)
class TrainingSet:
    rows: Predictors
    site: Array
    pixels: Array
    """How many pixels each row stands for."""
    site_class: Array
    site_fold: Array
    classes: int
    categorical: Sequence[bool] = ()
    """For each ancillary layer."""

    @classmethod
    def of(
        cls,
        values: Array,
        classes: Array,
        groups: Array | None = None,
        *,
        seed: int = 0,
        pixels: Array | None = None,
        site_fold: Array | None = None,
        categorical: Sequence[bool] = (),
    ) -> TrainingSet:
        """The arguments are those of `train_classifier`."""
        site = np.arange(len(classes)) if groups is None else groups
        count = int(classes.max()) + 1
        if site_fold is None:
            # A group that holds several classes becomes a site for each, and they share a fold.
            group = np.unique(site, return_inverse=True)[1].astype(np.int64)
            keys, site = np.unique(group * count + classes, return_inverse=True)
            site_fold = site_folds(keys % count, seed, keys // count)
        return cls(
            rows=Predictors.split(values, values.shape[1] - len(categorical)),
            site=site,
            pixels=np.ones(len(site)) if pixels is None else pixels,
            site_class=spread(classes.astype(np.intp), site, len(site_fold)),
            site_fold=site_fold,
            classes=count,
            categorical=categorical,
        )

    @property
    def validation(self) -> CrossValidation:
        classes, folds = self.site_class[self.site], self.site_fold[self.site]
        return CrossValidation(classes, self.pixels, folds, self.classes)

    def weights(self) -> Array:
        """Each row's weight in training. A site's pixels are alike, so it counts as the square root
        of them, and at most as two usual sites. A class counts as the square root of its sites."""
        size = np.bincount(self.site, self.pixels)
        worth = np.sqrt(size)
        worth = np.minimum(worth, 2 * np.median(worth[size > 0]))
        weight = self.pixels * worth[self.site] / size[self.site]
        classes = self.site_class[self.site]
        weight = weight / np.sqrt(np.bincount(classes, weight))[classes]
        return weight / weight.sum()

    def class_shares(self) -> Array:
        """Each class's share of the weights."""
        shares = np.bincount(self.site_class[self.site], self.weights(), self.classes)
        return np.maximum(shares, 1e-9)

    def validation_rows(self, most: int = MAX_VALIDATION_ROWS) -> tuple[Array, Array]:
        """About so many rows, drawn by their weights, and the chance that each had."""
        count = len(self.site)
        chance = np.minimum(self.weights() * most, 1) if count > most else np.ones(count)
        rows = np.flatnonzero(np.random.default_rng(0).random(count) < chance)
        return rows, chance[rows]
