"""Giving each cluster a class, from the sites that fall in it and from what it looks like."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, group_means, group_sums, members, ratio
from ..choices import Choice
from ..classify.calibration import probabilities
from ..classify.cross_validation import CrossValidation, SiteSample
from ..classify.gaussians import Gaussians, best_shrinkage
from ..monitor import SILENT, Monitor
from .nearest import Distance, cost_matrix

ALL_SITES = -2

# What a cluster looks like counts for as much as this many single-pixel sites in it.
_PSEUDO_COUNT = 10
PROBE_ROWS = 20_000


class LabelRule(Choice):
    BALANCED = "balanced"
    AREA = "area"
    PERCENTAGE = "percentage"
    NEAREST = "nearest"


@dataclass(frozen=True)
class ClusterSample:
    """What the clusters look like: their means, and some rows of each to judge it by."""

    means: Array
    probe: Array
    cluster: Array
    weight: Array
    """The pixels that each row of the probe stands for."""

    @classmethod
    def of(cls, values: Array, cluster: Array, sizes: Array) -> ClusterSample:
        """From rows in random order, and each cluster's full size."""
        count = len(sizes)
        most = max(PROBE_ROWS // count, 30)
        rows = np.concatenate([rows[:most] for rows in members(cluster, count)])
        weight = ratio(sizes, np.bincount(cluster[rows], minlength=count))[cluster[rows]]
        return cls(group_means(cluster, values, count), values[rows], cluster[rows], weight)


@dataclass(frozen=True)
class Clusters:
    count: int
    site: Array
    cluster: Array
    amount: Array
    """The pixels of each of those sites in each of those clusters."""
    cluster_sample: ClusterSample | None = None
    """With the same probe as the labeller's."""


@dataclass(frozen=True)
class ClusterClasses:
    best: Array
    """Each cluster's class, or -1."""
    runner_up: Array
    margin: Array
    """The lead of the best over the runner-up, from 0 for a tie to 1."""


class ClusterLabeller:
    """What the sites say about the classes. It serves any number of clusterings.

    `probe` is a sample of the image's pixels, by which each cluster is compared with the classes.
    """

    def __init__(
        self,
        site_class: Array,
        classes: int,
        folds: Array,
        sample: SiteSample | None = None,
        probe: Array | None = None,
        monitor: Monitor = SILENT,
    ) -> None:
        self.site_class, self.classes = site_class, classes
        self.folds = folds
        self.rules = [rule for rule in LabelRule if sample or rule is not LabelRule.NEAREST]
        self._by_fold: dict[int, tuple[Array, Array]] = {}
        if sample is None or probe is None:
            return
        self._scale = np.where(np.ptp(probe, axis=0) > 0, probe.std(axis=0, dtype=float), 1)
        labelled = site_class[sample.site] >= 0
        validation = CrossValidation(
            site_class[sample.site], sample.weight, folds[sample.site], classes
        )
        shrinkage = best_shrinkage(
            sample.values[labelled], validation.subset(labelled), monitor.cancel_only()
        )

        def fit(fold: int) -> tuple[int, tuple[Array, Array]]:
            rows = labelled & (self.folds[sample.site] != fold)
            values, row_class = sample.values[rows], site_class[sample.site[rows]]
            means = group_means(row_class, values, classes, sample.weight[rows])
            if not rows.any():
                return fold, (means, np.zeros((classes, len(probe))))
            gaussians = Gaussians.fit(values, row_class, classes, sample.weight[rows], shrinkage)
            shares = probabilities(gaussians.log_densities(probe))
            return fold, (means, shares * np.isfinite(means[:, :1]))

        self._by_fold = dict(
            monitor.map(fit, [ALL_SITES, *set(self.folds[self.folds >= 0].tolist())])
        )

    def counts(self, clusters: Clusters, fold: int = ALL_SITES, power: float = 1) -> Array:
        """Site pixels (clusters, classes), without the sites of one fold."""
        used = (self.folds[clusters.site] != fold) & (self.site_class[clusters.site] >= 0)
        cell = clusters.cluster[used] * self.classes + self.site_class[clusters.site[used]]
        counts = np.bincount(cell, clusters.amount[used] ** power, clusters.count * self.classes)
        return counts.reshape(clusters.count, self.classes).astype(float)

    def _scores(self, clusters: Clusters, rule: LabelRule, fold: int) -> Array:
        """Support (clusters, classes) from 0 upwards."""
        if rule is LabelRule.AREA:
            return self.counts(clusters, fold)
        if rule is LabelRule.PERCENTAGE:
            counts = self.counts(clusters, fold)
            return ratio(counts, counts.sum(axis=0))
        cluster_sample = clusters.cluster_sample if self._by_fold else None
        if rule is LabelRule.NEAREST and cluster_sample:
            means = self._by_fold[fold][0]
            costs = cost_matrix(
                cluster_sample.means / self._scale, means / self._scale, Distance.EUCLIDEAN
            )
            return 1 / (costs + 1e-12)
        # Pixels of one site are not independent, so a site speaks with the square root of them.
        counts = self.counts(clusters, fold, power=0.5)
        scores = _tempered(counts) * counts.sum()
        if cluster_sample:
            shares = self._by_fold[fold][1].T
            likely = _tempered(
                group_sums(cluster_sample.cluster, shares, clusters.count, cluster_sample.weight), 1
            )
            scores += _PSEUDO_COUNT * np.nan_to_num(
                ratio(likely, likely.sum(axis=1, keepdims=True))
            )
        return scores

    def label(self, clusters: Clusters, rule: LabelRule, fold: int = ALL_SITES) -> ClusterClasses:
        scores = np.nan_to_num(self._scores(clusters, rule, fold))
        scores = np.column_stack([scores, np.zeros(len(scores))])
        order = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        top, second = np.take_along_axis(scores, order, axis=1).T
        best = np.where(top > 0, order[:, 0], -1)
        return ClusterClasses(
            best, np.where(second > 1e-3 * top, order[:, 1], -1), ratio(top - second, top + second)
        )

    def held_out(self, clusters: Clusters) -> CrossValidation:
        site = clusters.site
        return CrossValidation(
            self.site_class[site], clusters.amount, self.folds[site], self.classes
        )

    def predictions(self, clusters: Clusters, rule: LabelRule) -> Array:
        """For each of the clusters' entries, the class that it gets without its own site's fold."""

        def label_without(fold: int, rows: Array) -> Array:
            return self.label(clusters, rule, fold).best[clusters.cluster[rows]]

        return self.held_out(clusters).predict(label_without, np.full(len(clusters.site), -1))

    def cross_validate(self, clusters: Clusters, rule: LabelRule) -> ErrorMatrix:
        return self.held_out(clusters).score(self.predictions(clusters, rule))


def _tempered(counts: Array, floor: float = 0) -> Array:
    """Each class's counts over the square root of its total, as shares of the whole. That is
    halfway between the area rule, where large classes win, and the percentage rule."""
    tempered = np.nan_to_num(ratio(counts, np.sqrt(counts.sum(axis=0) + floor)))
    return tempered / (tempered.sum() or 1)
