"""Trying many numbers of clusters and sample sizes, and choosing among them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Optional

import numpy as np

from ..accuracy.estimators import Design
from ..arrays import Array, ratio, sum_by_pair
from ..classify.cross_validation import SiteSample
from ..errors import MAX_CLUSTERS, MAX_SWEEP_CELLS
from ..monitor import Monitor
from ..scaling import Scaling
from . import kmeans
from .labelling import ClusterLabeller, Clusters, ClusterSample, LabelRule
from .nearest import Centres, Distance, cost_matrix

PIXELS_PER_CLUSTER = 50
_MAX_SILHOUETTE_ROWS = 1_500
_SSE_TOLERANCE = 0.01
# A search is extended to this many clusters, or to twice the most that were listed.
_MAX_EXTENDED_COUNT = 100

TrainingSample = Optional[tuple[ClusterLabeller, SiteSample]]


class Run(NamedTuple):
    centres: Centres
    figures: dict[str, float]
    right: Array | None = None
    """With sites, how much of each was labelled rightly."""


@dataclass(frozen=True)
class SweepPlan:
    counts: Sequence[int]
    sizes: Sequence[int]
    """Both in rising order."""
    population: int
    """How many pixels or features there are."""
    repeats: int = 3
    seed: int = 0
    extend: bool = True
    """Whether to try further counts round the winner."""

    def unstable(self, counts: Sequence[int]) -> Array:
        """The cells (counts, sizes) whose sample is too small. All the rows never are."""
        sizes = np.array(self.sizes)
        return (sizes < PIXELS_PER_CLUSTER * np.array(counts)[:, None]) & (sizes < self.population)

    def allows(self, count: int) -> bool:
        return count <= self.population // 2 and not self.unstable([count]).all()


@dataclass(frozen=True)
class Sweep:
    """Every figure is an array (counts, sizes, repeats)."""

    plan: SweepPlan
    counts: Sequence[int]
    """The plan's, and those that were added."""
    figures: dict[str, Array]
    as_good: Array
    """The cells (counts, sizes) that cannot be told from the best."""
    choice: tuple[int, int]
    by_accuracy: bool
    """Or else by the silhouette."""
    centres: Centres
    """Of the chosen cell's first repeat."""

    @property
    def best_count(self) -> int:
        return self.counts[self.choice[0]]

    @property
    def best_size(self) -> int:
        return self.plan.sizes[self.choice[1]]

    @property
    def unstable(self) -> Array:
        return self.plan.unstable(self.counts)

    @property
    def fewer_untried(self) -> bool:
        return self.best_count == self.counts[0] > 2

    @property
    def more_untried(self) -> bool:
        """Whether no higher count was judged on a sample that is large enough for it."""
        return bool(self.unstable[self.choice[0] + 1 :].all())

    def best_counts_above_two(self, most: int = 3) -> list[int]:
        """Places in `counts`, by falling silhouette at the chosen sample size. Two clusters often
        win only because the values have one main axis."""
        silhouettes = self.mean("silhouette")[:, self.choice[1]]
        eligible = (np.array(self.counts) > 2) & ~self.unstable[:, self.choice[1]]
        places = np.flatnonzero(eligible & np.isfinite(silhouettes))
        return places[np.argsort(-silhouettes[places], kind="stable")][:most].tolist()

    def mean(self, figure: str) -> Array:
        return self.figures[figure].mean(axis=2)

    def spread(self, figure: str) -> Array:
        """The standard deviation over the repeats."""
        values = self.figures[figure]
        return values.std(axis=2) * np.sqrt(ratio(values.shape[2], values.shape[2] - 1))


def silhouette(distances: Array, labels: Array) -> float:
    """Rousseeuw's mean silhouette, from all the distances between the rows."""
    count = np.bincount(labels)
    if np.count_nonzero(count) < 2:
        return np.nan
    order = np.argsort(labels, kind="stable")
    present = np.flatnonzero(count)
    groups = np.split(order, np.cumsum(count[present])[:-1])
    sums, count = np.stack([distances[rows].sum(axis=0) for rows in groups]), count[present]
    own = np.searchsorted(present, labels), np.arange(len(labels))
    inside, means = ratio(sums[own], count[own[0]] - 1), sums / count[:, None]
    means[own] = np.inf
    nearest = means.min(axis=0)
    return float(np.nan_to_num(ratio(nearest - inside, np.maximum(inside, nearest))).mean())


def sweep(
    pool: Array,
    probe: Array,
    scaling: Scaling,
    plan: SweepPlan,
    monitor: Monitor,
    training: TrainingSample = None,
) -> Sweep:
    """Fit each count, size and repeat on rows of the pool; judge all on the probe, which is in
    random order."""
    repeats, seed = plan.repeats, plan.seed
    scaled = scaling.apply(probe)
    few = scaled[:_MAX_SILHOUETTE_ROWS].astype(np.float32)
    distances = np.sqrt(cost_matrix(few, few, Distance.EUCLIDEAN))
    total = float(((scaled - scaled.mean(axis=0)) ** 2).sum())
    orders = [np.random.default_rng([seed, turn]).permutation(len(pool)) for turn in range(repeats)]

    def run(cell: tuple[int, int, int]) -> Run:
        count, size, repeat = cell
        options = kmeans.KMeansOptions(count, seed=seed + repeat, thorough=False)
        centres = kmeans.fit(
            pool[orders[repeat][:size]], scaling, options, monitor.cancel_only()
        ).centres
        labels, sse = centres.assign(probe)
        fitted_count = len(centres.means)
        figures = {
            "sse": sse / len(probe),
            "explained": 1 - float(ratio(sse, total)),
            "calinski": float(
                ratio((total - sse) * (len(probe) - fitted_count), sse * (fitted_count - 1))
            ),
            "silhouette": silhouette(distances, labels[:_MAX_SILHOUETTE_ROWS]),
        }
        if not training:
            return Run(centres, figures)
        labeller, sample = training
        tally = sum_by_pair(sample.site, centres.assign(sample.values)[0], sample.weight)
        clusters = Clusters(
            fitted_count, *tally, ClusterSample(centres.means, probe, labels, np.ones(len(probe)))
        )
        held = labeller.held_out(clusters)
        predicted = {rule: labeller.predictions(clusters, rule) for rule in labeller.rules}
        for rule, classes in predicted.items():
            matrix = held.score(classes)
            figures.update(
                {f"{rule}_overall": matrix.overall, f"{rule}_class_mean": matrix.class_mean}
            )
        right = held.weight * (predicted[LabelRule.BALANCED] == held.classes)
        return Run(centres, figures, np.bincount(clusters.site, right, len(labeller.folds)))

    runs: dict[tuple[int, int, int], Run] = {}
    counts, part = list(plan.counts), monitor.span(0, 0.9)
    while True:
        cells = [(k, n, turn) for k in counts for n in plan.sizes for turn in range(repeats)]
        new = [cell for cell in cells if cell not in runs]
        runs.update(zip(new, list(part.map(run, new))))
        result = _judged(plan, counts, [runs[cell] for cell in cells], training)
        more = _further_counts(result) if plan.extend else []
        if not more or len(counts + more) * len(plan.sizes) > MAX_SWEEP_CELLS:
            return result
        counts, part = sorted(counts + more), monitor.without_progress()


def _judged(
    plan: SweepPlan, counts: Sequence[int], runs: Sequence[Run], training: TrainingSample
) -> Sweep:
    shape = len(counts), len(plan.sizes), plan.repeats
    figures = {
        name: np.reshape([run.figures[name] for run in runs], shape)
        for name in sorted(runs[0].figures)
    }
    unstable = plan.unstable(counts)
    eligible = unstable if unstable.all() else ~unstable
    by_accuracy = bool(training and np.any(training[0].folds >= 0))
    if training and by_accuracy:
        right = np.reshape(np.array([run.right for run in runs]), (*shape, -1))
        as_good = _as_accurate(right, eligible, *training)
    else:
        as_good = _as_compact(figures, eligible)
    count, size = np.argwhere(as_good & eligible)[0].tolist()
    centres = runs[np.ravel_multi_index((count, size, 0), shape)].centres
    return Sweep(plan, counts, figures, as_good, (count, size), by_accuracy, centres)


def _further_counts(result: Sweep) -> list[int]:
    """Those beyond a winner at either end. The silhouette peaks at the true count, so the gaps
    on each side of its winner are halved too; accuracy only levels off."""
    best, place, counts = result.best_count, result.choice[0], result.counts
    wanted: set[int] = set()
    # Far above the true count the silhouette is level but for noise, so a descent goes to the end.
    low = counts[0]
    if place == 0 or (low < result.plan.counts[0] and not result.by_accuracy):
        wanted.update(range(2, low) if low <= 10 else (low // 2, low * 3 // 4))
    if place == len(counts) - 1:
        wanted.update((math.ceil(1.2 * best), math.ceil(1.5 * best) + 1))
    if not result.by_accuracy:
        wanted.update((best + other) // 2 for other in counts[max(place - 1, 0) : place + 2])
    most = min(max(_MAX_EXTENDED_COUNT, 2 * result.plan.counts[-1]), MAX_CLUSTERS)
    return [
        count
        for count in wanted.difference(counts)
        if count < best or (count <= most and result.plan.allows(count))
    ]


def _as_accurate(
    right: Array, eligible: Array, labeller: ClusterLabeller, sample: SiteSample
) -> Array:
    """Cells within one standard error of the best, on the mean of overall and class-mean accuracy.
    The error combines that from the choice of sites, paired, with that between repeats."""
    scored = labeller.folds >= 0
    size = np.bincount(sample.site, sample.weight, len(scored))[scored]
    classes = labeller.site_class[scored]
    class_size = np.bincount(classes, size)
    worth = (1 / size.sum() + 1 / (class_size[classes] * np.count_nonzero(class_size))) / 2
    credit = right[..., scored] * worth
    runs = credit.sum(axis=3)
    best = np.unravel_index(np.where(eligible, runs.mean(axis=2), -1).argmax(), eligible.shape)
    between_runs = runs.var(axis=2) / max(runs.shape[2] - 1, 1)
    design, as_good = Design.simple(len(size)), np.zeros(eligible.shape, bool)
    for cell in np.ndindex(*eligible.shape):
        lead = design.mean((credit[best] - credit[cell]).mean(axis=0), size * worth)
        variance = lead.error**2 + between_runs[cell] + between_runs[best]
        as_good[cell] = lead.value <= np.sqrt(variance) + 1e-12
    return as_good


def _as_compact(figures: dict[str, Array], eligible: Array) -> Array:
    """At the count with the best silhouette, the sample sizes that fit as well as the best."""
    silhouettes = np.where(eligible, np.nan_to_num(figures["silhouette"].mean(axis=2), nan=-1), -2)
    count = silhouettes.max(axis=1).argmax()
    sse = figures["sse"][count].mean(axis=1)
    as_good = np.zeros(eligible.shape, bool)
    as_good[count] = sse <= sse[eligible[count]].min() * (1 + _SSE_TOLERANCE)
    return as_good
