"""What the learners are fitted to: the training rows, and copies with the faults of real data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .features import Predictors, Standardiser, principal_axes
from .repair import Repair
from .training_set import TrainingSet

_MAX_ROWS_FOR_MOMENTS = 20_000
# The copies' weight in all, where the training rows have 1.
_BLANKED_WEIGHT, _DIMMED_WEIGHT = 0.3, 2.0
_DIMMED_PER_ROW, _DIMMED_BOUNDS = 4, (400, 4_000)


@dataclass(frozen=True)
class Examples:
    rows: Predictors
    features: Array
    """The rows standardised, (width, n)."""
    classes: Array
    weight: Array
    site: Array
    count: int
    """The number of classes."""
    categorical: Sequence[bool]
    axes: Array
    """The principal axes (bands, bands) of the standardised bands. They owe nothing to the
    classes, so all the folds share them."""
    is_pooled: bool
    """Whether several methods will be pooled."""

    def take(self, chosen: Array) -> Examples:
        return replace(
            self,
            rows=self.rows.take(chosen),
            features=self.features[:, chosen],
            classes=self.classes[chosen],
            weight=self.weight[chosen],
            site=self.site[chosen],
        )

    @property
    def standard_bands(self) -> Array:
        return self.features[: self.rows.bands.shape[1]]

    @cached_property
    def few(self) -> Examples:
        """Enough of them for means and covariances."""
        step = len(self.classes) // _MAX_ROWS_FOR_MOMENTS + 1
        first_of_class = np.unique(self.classes, return_index=True)[1]
        return self.take(np.union1d(np.arange(0, len(self.classes), step), first_of_class))


class _Copies(NamedTuple):
    source: Array
    """The training row that each is a copy of."""
    rows: Predictors
    weight: Array


def training_examples(
    data: TrainingSet, standardiser: Standardiser, repair: Repair | None, seed: int, is_pooled: bool
) -> Examples:
    """A copy belongs to its row's site, and so is held out with it."""
    rng = np.random.default_rng(seed)
    parts = [_Copies(np.arange(len(data.site)), data.rows, data.weights())]
    if len(data.rows.ancillary):
        parts.append(_blanked(data, rng))
    if repair and repair.leaves_haze:
        parts.append(_dimmed(data, repair, rng))
    rows = Predictors.joined([part.rows for part in parts])
    site = data.site[np.concatenate([part.source for part in parts])]
    features = standardiser.features(rows)
    return Examples(
        rows=rows,
        features=features,
        classes=data.site_class[site],
        weight=np.concatenate([part.weight for part in parts]),
        site=site,
        count=data.classes,
        categorical=data.categorical,
        axes=principal_axes(features[: standardiser.bands, : len(data.site)]),
        is_pooled=is_pooled,
    )


def _blanked(data: TrainingSet, rng: np.random.Generator) -> _Copies:
    """Without some ancillary values, so that a pixel that lacks one is judged by the rest."""
    count = len(data.site)
    source = rng.permutation(count)[: max(count // 3, 200)]
    rows = data.rows.take(source)
    blank = rng.random((len(rows.ancillary), len(source))) < 0.5
    blank[rng.integers(len(blank), size=len(source)), np.arange(len(source))] = True
    rows.ancillary[blank] = np.nan
    return _Copies(source, rows, data.weights()[source] * _BLANKED_WEIGHT * count / len(source))


def _dimmed(data: TrainingSet, repair: Repair, rng: np.random.Generator) -> _Copies:
    """With one date dimmed and then repaired, as a scene's pixels will be. Thin haze leaves a
    plausible value, which no repair finds, so the learners must not lean on any one date."""
    count = int(np.clip(_DIMMED_PER_ROW * len(data.site), *_DIMMED_BOUNDS))
    # At even steps through the weights, so that each class keeps its share.
    source = np.searchsorted(np.cumsum(data.weights()), (np.arange(count) + 0.5) / count)
    rows = data.rows.take(source)
    bands = repair.transform(repair.spoil(rows.bands, rng, wild_share=0))
    return _Copies(source, rows._replace(bands=bands), np.full(count, _DIMMED_WEIGHT / count))
