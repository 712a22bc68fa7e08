"""ISODATA: k-means that also drops small clusters, merges close ones and splits wide ones."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, members
from ..monitor import SILENT, Monitor
from ..scaling import Scaling
from . import kmeans
from .nearest import Centres, Distance, cost_matrix
from .signatures import Signatures, separation

# The default thresholds, in standard deviations of all the rows.
_DEFAULT_MAX_DEVIATION, _DEFAULT_MIN_DISTANCE = 0.5, 1.0
# Slices of one cloud are separated by less. It takes some rows on each side to tell.
_MIN_SEPARATION, _MIN_ROWS_FOR_SEPARATION = 2.0, 20
_STABLE_SHARE_PER_ROUND, _MAX_UNDONE_SPLITS = 0.99, 2
_MAX_CUTS_TRIED = 10


@dataclass(frozen=True)
class Rules:
    """Deviations and distances are on the scaled values."""

    fewest: int
    most: int
    max_deviation: float
    min_distance: float
    least_size: int = 1
    """In rows of the sample."""
    splits_apart: bool = False
    """Whether a narrow cluster is split too, if it holds two groups that stand apart."""
    keeps_apart: bool = False
    """Whether two groups that stand apart stay so, however close."""

    @classmethod
    def of(
        cls,
        counts: tuple[int, int],
        spread: float,
        max_deviation: float | None = None,
        min_distance: float | None = None,
        least_size: int = 1,
    ) -> Rules:
        """The thresholds that are None follow from `spread`, the deviation of all the rows."""
        # The halves of a cluster lie further apart than its deviation, so this undoes no split.
        usual_distance = min(
            _DEFAULT_MIN_DISTANCE * spread, np.inf if max_deviation is None else max_deviation
        )
        return cls(
            *counts,
            max_deviation=_DEFAULT_MAX_DEVIATION * spread
            if max_deviation is None
            else max_deviation,
            min_distance=usual_distance if min_distance is None else min_distance,
            least_size=least_size,
            splits_apart=max_deviation is None,
            keeps_apart=min_distance is None,
        )


@dataclass(frozen=True)
class Changes:
    dropped: int
    merged: int
    split: int
    still_wide: int
    """The clusters that were left wider than the rules ask."""


class _Stage(NamedTuple):
    """A partition with nothing to drop or to merge."""

    partition: Partition
    next_change: str
    changes: Counter[str]
    converged: bool


def fit(
    sample: Array,
    scaling: Scaling,
    options: kmeans.KMeansOptions,
    rules: Rules,
    monitor: Monitor = SILENT,
    start: Array | None = None,
) -> tuple[kmeans.KMeansFit, Changes]:
    """Start as k-means on the sample (n, d), and then revise the clusters and let them settle, in
    turn. The least size always holds, so there can be fewer clusters than `rules.fewest`."""
    sample = np.asfortranarray(sample)
    brief = replace(options, stable_share=min(options.stable_share, _STABLE_SHARE_PER_ROUND))
    fitted = kmeans.fit(sample, scaling, brief, monitor.span(0, 0.3), start)
    history, changes, undone = fitted.history, Counter[str](), 0
    best: _Stage | None = None
    while True:
        monitor.progress(1 - 0.7 * 0.98 ** len(history))
        partition = Partition(sample, fitted.centres, rules, monitor)
        change, means = partition.revised()
        # Settling draws centres to where the rows are dense, so mergers can undo splits for ever.
        if change in ("", "split"):
            if not change or not best or len(partition.size) > len(best.partition.size):
                best = _Stage(partition, change, changes.copy(), fitted.converged)
            else:
                undone += 1
            if not change or undone >= _MAX_UNDONE_SPLITS:
                break
        changes[change] += abs(len(means) - len(partition.size))
        fitted = kmeans.fit(sample, scaling, brief, monitor.without_progress(), means)
        history += fitted.history
    partition, change, changes, converged = best
    fitted = kmeans.fit(
        sample, scaling, options, monitor.without_progress(), partition.centres.means
    )
    settled = Partition(sample, fitted.centres, rules, monitor)
    if settled.revised()[0] in ("", change):
        partition, converged, history = settled, fitted.converged, history + fitted.history
    while len(partition.size) < rules.fewest and (more := partition.with_one_more()):
        partition = more
        changes["split"] += 1
    tally = Changes(
        dropped=changes["dropped"],
        merged=changes["merged"],
        split=changes["split"],
        still_wide=int(np.sum(partition.widest > rules.max_deviation)),
    )
    centres = kmeans.dark_to_bright(partition.centres, scaling)
    return kmeans.KMeansFit(centres, history, converged), tally


class Partition:
    """The sample's rows by cluster. Each revision gives the centres (k, d) that it leaves."""

    def __init__(
        self, sample: Array, centres: Centres, rules: Rules, monitor: Monitor = SILENT
    ) -> None:
        self._sample, self.centres, self._rules = sample, centres, rules
        self._monitor = monitor.cancel_only()
        labels, count = centres.assign(sample)[0], len(centres.means)
        signatures = Signatures.of(labels, sample, count, centres.means.mean(axis=0))
        self._members = members(labels, count)
        self._deviation = np.nan_to_num(signatures.deviation)
        self.size = signatures.count
        self.widest = (self._deviation / centres.scale).max(axis=1)

    def revised(self) -> tuple[str, Array]:
        """The first kind of change that is called for, or none."""
        revisions = {"dropped": self.dropped, "merged": self.merged, "split": self.split}
        for change, revise in revisions.items():
            if len(means := revise()) != len(self.size):
                return change, means
        return "", self.centres.means

    def dropped(self) -> Array:
        """Only the smaller half of the small clusters go at once. Their rows may save the rest."""
        small = min(int(np.sum(self.size < self._rules.least_size)), len(self.size) - 1)
        smallest = np.argsort(self.size, kind="stable")[: (small + 1) // 2]
        return np.delete(self.centres.means, smallest, axis=0)

    def merged(self) -> Array:
        """The closest pairs first, and each cluster once. Beyond the most clusters that are
        allowed, any pair will do."""
        rules, means = self._rules, self.centres.means.copy()
        distances = self._distances(means)
        limit = np.inf if len(means) > rules.most else rules.min_distance
        first, second = np.nonzero(np.triu(distances < limit, 1))
        room = len(means) - (rules.most if len(means) > rules.most else rules.fewest)
        free = np.ones(len(means), bool)
        gone: list[int] = []
        for place in np.argsort(distances[first, second], kind="stable"):
            if len(gone) >= room or free.sum() < 2:
                break
            pair = [first[place], second[place]]
            if not free[pair].all():
                continue
            if rules.keeps_apart and limit < np.inf and self._stand_apart(*map(self._rows, pair)):
                continue
            means[pair[0]] = np.average(means[pair], axis=0, weights=self.size[pair])
            free[pair] = False
            gone.append(pair[1])
        return np.delete(means, gone, axis=0)

    def split(self) -> Array:
        """The widest first. Short of the fewest clusters that are allowed, any will do."""
        rules, means = self._rules, list(self.centres.means)
        for cluster in np.argsort(-self.widest, kind="stable"):
            needed, wide = len(means) < rules.fewest, self.widest[cluster] > rules.max_deviation
            if len(means) >= rules.most or not (needed or wide or rules.splits_apart):
                break
            centres, halves = self._halves(cluster)
            if len(halves) < 2 or min(map(len, halves)) < rules.least_size:
                continue
            apart = self._stand_apart(*halves)
            far = self._distances(centres)[0, 1] >= rules.min_distance
            lasts = far or (apart and rules.keeps_apart)
            if needed or (lasts and (wide or apart)):
                means[cluster] = centres[0]
                means.append(centres[1])
        return np.array(means)

    def with_one_more(self) -> Partition | None:
        """With the largest cluster cut in two equal parts, or the next if that would leave any too
        small. On skewed values, settling would draw the centres out to the tail again."""
        for cluster in np.argsort(-self.size, kind="stable")[:_MAX_CUTS_TRIED]:
            if self.size[cluster] < 2:
                break
            rows = self._rows(cluster)
            order = np.argsort(rows[:, self._widest_band(cluster)], kind="stable")
            halves = [rows[half].mean(axis=0, dtype=float) for half in np.array_split(order, 2)]
            means = np.vstack([np.delete(self.centres.means, cluster, axis=0), *halves])
            centres = replace(self.centres, means=means)
            more = Partition(self._sample, centres, self._rules, self._monitor)
            if more.size.min() >= self._rules.least_size:
                return more
        return None

    def _widest_band(self, cluster: int) -> int:
        return int(np.argmax(self._deviation[cluster] / self.centres.scale))

    def _halves(self, cluster: int) -> tuple[Array, list[Array]]:
        """Two centres start one deviation either side of the cluster's, in its widest band, and
        move among its rows. Gives them and their rows."""
        rows, band = self._rows(cluster), self._widest_band(cluster)
        start = np.tile(self.centres.means[cluster], (2, 1))
        start[:, band] += np.array([-1, 1]) * self._deviation[cluster, band]
        centres = kmeans.migrate(
            kmeans.RowsInMemory(rows),
            replace(self.centres, means=start),
            kmeans.KMeansOptions(2, stable_share=0.98, max_iterations=5),
            self._monitor,
        ).centres
        sides = members(centres.assign(rows)[0], len(centres.means))
        return centres.means, [rows[side] for side in sides]

    def _rows(self, cluster: int) -> Array:
        self._monitor.check()
        return self._sample[self._members[cluster]]

    def _distances(self, means: Array) -> Array:
        scaled = means / self.centres.scale
        return np.sqrt(cost_matrix(scaled, scaled, Distance.EUCLIDEAN))

    def _stand_apart(self, first: Array, second: Array) -> bool:
        enough = min(len(first), len(second)) >= _MIN_ROWS_FOR_SEPARATION + first.shape[1]
        return enough and separation(first, second, self.centres.scale) > _MIN_SEPARATION
