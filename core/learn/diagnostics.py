"""What the cross-validation tells the analyst about the methods, the bands and the sites."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, group_means, ratio
from ..monitor import Monitor
from .features import Predictors
from .supervised import prior_adjustment
from .training import Trained

_MAX_IMPORTANCE_ROWS = 600
_MAX_GROUPS = 40
# Two classes are hard to tell apart from this mean share of each taken for the other.
_MIN_CONFUSION = 0.1


def compare_methods(trained: Trained, monitor: Monitor) -> dict[str, ErrorMatrix]:
    selector, classifier = trained.selector, trained.classifier
    adjustment = prior_adjustment(classifier.priors, classifier.shares)
    matrices = {
        committee.method.value: selector.alone(place, adjustment)
        for place, committee in enumerate(classifier.committees)
    }
    trials = {"pooled": False} if len(matrices) > 1 else {}
    if selector.held.windows is not None:
        trials["with context"] = True
    for name, context in trials.items():
        labels = selector.nested_scores(adjustment, monitor, context).argmax(axis=0)
        matrices[name] = selector.held.validation.score(labels)
    return matrices


def importance(trained: Trained, monitor: Monitor) -> tuple[list[range], Array]:
    """Groups of neighbouring sources, which are the bands and then the ancillary layers, and how
    far shuffling each lowers the held-out probability of the right class."""
    data, validation = trained.data, trained.data.validation
    bands, layers = data.rows.bands.shape[1], len(data.rows.ancillary)
    size = math.ceil(bands / _MAX_GROUPS)
    groups = [range(first, min(first + size, bands)) for first in range(0, bands, size)]
    groups += [range(place, place + 1) for place in range(bands, bands + layers)]
    rows, chance = data.validation_rows(_MAX_IMPORTANCE_ROWS)
    few = validation.subset(rows)
    values = np.column_stack([data.rows.bands[rows], data.rows.ancillary[:, rows].T])
    shuffled = values[np.random.default_rng(0).permutation(len(rows))]

    def right_shares(fold: int, held: Array) -> Array:
        trials = np.tile(values[held], (len(groups) + 1, 1, 1))
        for trial, group in zip(trials[1:], groups):
            trial[:, group] = shuffled[held][:, group]
        own = trained.fold_models[fold].own_probabilities(
            Predictors.split(np.concatenate(trials), bands)
        )
        own = own.reshape(len(own), len(trials), -1)
        return own[few.classes[held], :, np.arange(held.sum())].T

    shares = few.predict(right_shares, np.zeros((len(groups) + 1, len(rows))), monitor)
    weight = data.weights()[rows] / chance * few.scored
    means = ratio(shares @ weight, weight.sum())
    return groups, means[0] - means[1:]


def confused_pairs(matrix: ErrorMatrix) -> list[tuple[int, int, float]]:
    """Pairs of classes, worst first, with the mean share of each that is taken for the other."""
    taken = np.nan_to_num(ratio(matrix.cells[:-1], matrix.reference))
    both = np.triu((taken + taken.T) / 2, 1)
    pairs = [(int(a), int(b), float(both[a, b])) for a, b in np.argwhere(both >= _MIN_CONFUSION)]
    return sorted(pairs, key=lambda pair: -pair[2])


@dataclass(frozen=True)
class SiteDoubts:
    """For each site, by models that were not trained on it. NaN and -1 where there was none."""

    looks_like: Array
    own: Array
    """The mean probability of its own class."""
    doubt: Array
    """That of the likeliest other class, less its own: above 0 it looks mislabelled."""

    @property
    def order(self) -> Array:
        """The most doubtful first."""
        return np.argsort(-np.nan_to_num(self.doubt, nan=-2), kind="stable")


def site_doubts(trained: Trained) -> SiteDoubts:
    data, scored = trained.data, trained.data.validation.scored
    # Under nearly equal priors, or every site of a rare class would look doubtful.
    shares = trained.own_probabilities[:, scored] / trained.classifier.shares[:, None] ** 0.5
    shares = (shares / shares.sum(axis=0)).T
    means = group_means(data.site[scored], shares, len(data.site_class), data.pixels[scored])
    judged, own_class = np.isfinite(means[:, 0]), (np.arange(len(means)), data.site_class)
    looks_like, own = np.where(judged, np.nan_to_num(means).argmax(axis=1), -1), means[own_class]
    means[own_class] = 0
    return SiteDoubts(
        looks_like, own, np.where(judged, np.nan_to_num(means).max(axis=1), np.nan) - own
    )
