"""What the cross-validation tells the analyst about the methods and the sites."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, group_means, ratio
from ..monitor import Monitor
from .supervised import prior_adjustment
from .training import Trained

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
