"""K-means by migrating means, on rows held in memory or streamed in blocks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from ..arrays import Array, group_sums, members
from ..matmul import multiply
from ..monitor import MAX_THREADS, SILENT, Monitor
from ..scaling import Scaling
from .nearest import Centres, Distance, cost_matrix

Result = TypeVar("Result")

# The start is sought on this many rows at least; a cover of 0.1% still has 20 of them.
_MIN_POOL_ROWS = 20_000
_ROWS_PER_PART = 50_000
_SEARCHES = 2
_MAX_CLUSTERS_SEARCHED_TWICE = 32


@dataclass(frozen=True)
class KMeansOptions:
    clusters: int
    distance: Distance = Distance.EUCLIDEAN
    stable_share: float = 0.999
    max_iterations: int = 300
    restarts: int = 1
    seed: int = 0
    thorough: bool = True
    """Whether to spend time on the last few tenths of a percent of the SSE."""


@dataclass(frozen=True)
class KMeansFit:
    centres: Centres
    history: tuple[float, ...]
    """The total cost of the fitted rows at each iteration."""
    converged: bool

    @property
    def ending(self) -> str:
        iterations = len(self.history)
        if self.converged:
            return f"The clusters settled after {iterations} iterations."
        return f"The clusters had not settled when the limit of {iterations} iterations came."


class RowBlocks(Protocol):
    """Blocks of rows, and the cluster that each row had at the last pass."""

    def visit(self, work: Callable[[Hashable, Array], Result]) -> Iterator[Result]: ...

    def swap_labels(self, block: Hashable, labels: Array) -> Array | None: ...

    def medians(self, counts: Array) -> Array: ...


class RowsInMemory:
    """Many rows are visited in parts, on the pool's threads if there is one. The parts are the
    same either way, and so are the sums."""

    def __init__(self, values: Array, pool: Executor | None = None) -> None:
        self.values, self._map = values, pool.map if pool else map
        self._parts = np.array_split(values, 2 * (len(values) // (2 * _ROWS_PER_PART)) or 1)
        self._labels: dict[Hashable, Array] = {}

    def visit(self, work: Callable[[Hashable, Array], Result]) -> Iterator[Result]:
        return self._map(work, range(len(self._parts)), self._parts)

    def swap_labels(self, block: Hashable, labels: Array) -> Array | None:
        previous, self._labels[block] = self._labels.get(block), labels
        return previous

    def medians(self, counts: Array) -> Array:
        medians = np.zeros((len(counts), self.values.shape[1]))
        labels = np.concatenate([self._labels[part] for part in range(len(self._parts))])
        for cluster, rows in enumerate(members(labels, len(counts))):
            if len(rows):
                medians[cluster] = np.median(self.values.T[:, rows].astype(float), axis=1)
        return medians


def fit(
    sample: Array,
    scaling: Scaling,
    options: KMeansOptions,
    monitor: Monitor = SILENT,
    start: Array | None = None,
    all_rows: RowBlocks | None = None,
) -> KMeansFit:
    """Cluster the sample (n, d), or all_rows where given; the sample then only finds a start.

    Clusters are numbered from dark to bright. There are fewer than asked for where the rows have
    fewer distinct values.
    """
    sample = np.asfortranarray(sample)
    fits = []
    attempts = options.restarts if start is None else 1
    for attempt in range(attempts):
        part = monitor.span(attempt / attempts, (attempt + 1) / attempts)
        rng = np.random.default_rng([options.seed, attempt])
        means = _best_start(sample, scaling, options, rng, part) if start is None else start
        centres = Centres(means, scaling.scale, options.distance)
        with ThreadPoolExecutor(min(monitor.threads, MAX_THREADS)) as pool:
            fits.append(migrate(all_rows or RowsInMemory(sample, pool), centres, options, part))
    best = min(fits, key=lambda candidate: candidate.history[-1])
    return replace(best, centres=dark_to_bright(best.centres, scaling))


def dark_to_bright(centres: Centres, scaling: Scaling) -> Centres:
    means = centres.means
    order = np.lexsort((*means.T[::-1], scaling.apply(means).sum(axis=1)))
    return replace(centres, means=means[order])


def migrate(
    rows: RowBlocks, centres: Centres, options: KMeansOptions, monitor: Monitor = SILENT
) -> KMeansFit:
    """Assign and re-centre in turn. Only rows that change cluster update the sums."""
    clusters = len(centres.means)
    origin = np.round(np.median(centres.means, axis=0))
    counts = np.zeros(clusters, np.int64)
    sums = np.zeros(centres.means.shape)
    history: list[float] = []

    def step(block: Hashable, values: Array) -> tuple[Array, Array, int, float]:
        labels, cost = centres.assign(values)
        previous = rows.swap_labels(block, labels)
        if previous is None or not history:
            gain = group_sums(labels, values - origin, clusters)
            return np.bincount(labels, minlength=clusters), gain, len(values), cost
        moved = np.flatnonzero(labels != previous)
        new, old, shifted = labels[moved], previous[moved], values[moved] - origin
        change = np.bincount(new, minlength=clusters) - np.bincount(old, minlength=clusters)
        gain = group_sums(new, shifted, clusters) - group_sums(old, shifted, clusters)
        return change, gain, len(moved), cost

    converged = False
    while len(history) < options.max_iterations and not converged:
        monitor.progress(1 - 0.97 ** len(history))
        moved, cost = 0, 0.0
        for change, gain, block_moved, block_cost in rows.visit(step):
            counts += change
            sums += gain
            moved += block_moved
            cost += block_cost
        history.append(cost)
        if centres.distance is Distance.EUCLIDEAN:
            means = origin + sums / np.maximum(counts, 1)[:, None]
        else:
            means = rows.medians(counts)
        converged = moved <= (1 - options.stable_share) * int(counts.sum())
        empty = np.flatnonzero(counts == 0)
        if len(empty):
            outliers = _farthest_rows(rows, replace(centres, means=means[counts > 0]), len(empty))
            means[empty] = centres.means[empty]
            means[empty[: len(outliers)]] = outliers
            converged = converged and not len(outliers)
        centres = replace(centres, means=means)
    return KMeansFit(replace(centres, means=centres.means[counts > 0]), tuple(history), converged)


def _farthest_rows(rows: RowBlocks, centres: Centres, wanted: int) -> Array:
    """Up to `wanted` distinct rows that lie farthest from every centre, to reseed with."""

    def farthest(_: Hashable, values: Array) -> Array:
        costs = centres.costs(values, centres.assign(values)[0])
        worst = np.argsort(-costs, kind="stable")[:wanted]
        rounding = 1e-24 * ((centres.means / centres.scale) ** 2).sum(axis=1).max()
        return values[worst[costs[worst] > rounding]]

    return farthest(0, np.unique(np.concatenate(list(rows.visit(farthest))), axis=0))


def _best_start(
    sample: Array,
    scaling: Scaling,
    options: KMeansOptions,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Array:
    """With few clusters, luck moves the SSE by half a percent, and with a large sample a search
    costs little beside the rest. So two are run."""
    if not options.thorough:
        return _search(sample, scaling, options, 3, rng, monitor)
    if len(sample) < 5 * _MIN_POOL_ROWS or options.clusters > _MAX_CLUSTERS_SEARCHED_TWICE:
        return _search(sample, scaling, options, 8, rng, monitor)
    rows = np.asfortranarray(sample[:: len(sample) // (2 * _MIN_POOL_ROWS)])
    brief, inner = replace(options, stable_share=0.997, max_iterations=30), monitor.cancel_only()

    def attempt(seed: int) -> tuple[Centres, float]:
        means = _search(sample, scaling, options, 4, np.random.default_rng(seed), inner)
        start = Centres(means, scaling.scale, options.distance)
        centres = migrate(RowsInMemory(rows), start, brief, inner).centres
        return centres, centres.assign(sample)[1]

    seeds = rng.integers(2**31, size=_SEARCHES).tolist()
    best, _ = min(monitor.without_progress().map(attempt, seeds), key=lambda outcome: outcome[1])
    return np.resize(best.means, (options.clusters, sample.shape[1]))


def _search(
    sample: Array,
    scaling: Scaling,
    options: KMeansOptions,
    rounds: int,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Array:
    """Greedy k-means++, then rounds that add centres where they help most and drop the least
    useful. Migration alone cannot carry a centre across the space to a small, distinct cover."""
    wanted = max(_MIN_POOL_ROWS, 50 * options.clusters)
    everything = len(sample) <= wanted
    pool = sample if everything else sample[rng.choice(len(sample), wanted, replace=False)]
    pool = np.asfortranarray(scaling.apply(pool))
    quick = replace(options, stable_share=0.98, max_iterations=10)
    unit, distance = np.ones(pool.shape[1]), options.distance

    def settle(means: Array) -> KMeansFit:
        return migrate(
            RowsInMemory(pool), Centres(means, unit, distance), quick, monitor.cancel_only()
        )

    first = Centres(pool[rng.integers(len(pool))][None], unit, distance)
    best = settle(_add_centres(pool, first, options.clusters - 1, rng, monitor))
    for _ in range(rounds):
        extra = int(rng.integers(1, max(options.clusters // 2, 2) + 1))
        grown = settle(_add_centres(pool, best.centres, extra, rng, monitor)).centres
        if len(grown.means) <= options.clusters:
            break
        trial = settle(_drop_centres(pool, grown, len(grown.means) - options.clusters, monitor))
        best = min(best, trial, key=lambda candidate: candidate.history[-1])
    # Centres that the pool could not supply start as copies, and are reseeded from all rows.
    return scaling.invert(np.resize(best.centres.means, (options.clusters, pool.shape[1])))


def _rough_costs(means: Array, pool: Array, distance: Distance) -> Array:
    if distance is not Distance.EUCLIDEAN:
        return cost_matrix(means, pool, distance)
    costs = np.empty((len(means), len(pool)))
    multiply(-2 * means, pool.T, costs)
    costs += np.einsum("kd,kd->k", means, means)[:, None]
    costs += np.einsum("nd,nd->n", pool, pool)
    return np.maximum(costs, 0, out=costs)


def _add_centres(
    pool: Array, centres: Centres, extra: int, rng: np.random.Generator, monitor: Monitor
) -> Array:
    """Draw candidates in proportion to their cost, and keep the one that lowers it most."""
    means = list(centres.means)
    costs = centres.costs(pool, centres.assign(pool)[0])
    trials = 3 + int(np.log(len(means) + extra))
    for _ in range(extra):
        monitor.check()
        running = np.cumsum(costs)
        if running[-1] <= 0:
            break
        candidates = pool[np.searchsorted(running, rng.random(trials) * running[-1])]
        outcomes = np.minimum(_rough_costs(candidates, pool, centres.distance), costs)
        winner = outcomes.sum(axis=1).argmin()
        means.append(candidates[winner])
        costs = outcomes[winner]
    return np.array(means)


def _drop_centres(pool: Array, centres: Centres, surplus: int, monitor: Monitor) -> Array:
    """Drop the centres whose rows lose least by going elsewhere, but never two close ones."""
    means, distance = centres.means, centres.distance
    loss = np.zeros(len(means))
    for part in np.array_split(pool, 1 + len(pool) * len(means) // 1_000_000):
        monitor.check()
        costs = _rough_costs(means, part, distance)
        own = (centres.assign(part)[0], np.arange(len(part)))
        nearest = costs[own]
        costs[own] = np.inf
        loss += np.bincount(own[0], costs.min(axis=0) - nearest, len(means))
    between = _rough_costs(means, means, distance)
    np.fill_diagonal(between, np.inf)
    keep = np.ones(len(means), bool)
    for _ in range(surplus):
        dropped = np.flatnonzero(keep)[loss[keep].argmin()]
        keep[dropped] = False
        loss[between[dropped].argmin()] = np.inf
    return means[keep]
