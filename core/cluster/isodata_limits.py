"""From ISODATA's settings to its rules, and a fit that keeps to them on all the rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import MAX_CLUSTERS, LandClassError
from ..monitor import SILENT, Monitor
from ..scaling import Scaling
from . import isodata, kmeans
from .nearest import Centres

CountMembers = Callable[[Centres], Array]
"""Counts the rows that each centre gets, among all of them and not only the sample."""

_DEFAULT_MIN_SHARE = 1e-4


@dataclass(frozen=True)
class IsodataOptions:
    """What is None follows from the number of clusters and from the values."""

    min_clusters: int | None = None
    max_clusters: int | None = None
    max_deviation: float | None = None
    min_distance: float | None = None
    min_size: int | None = None

    def count_range(self, clusters: int) -> tuple[int, int]:
        fewest = self.min_clusters or 0
        most = self.max_clusters or min(2 * max(clusters, fewest), MAX_CLUSTERS)
        if fewest > most:
            raise LandClassError(
                f"The fewest clusters, {fewest}, are more than the most, {most}. Swap the two."
            )
        return fewest or math.ceil(min(clusters, most) / 2), most


def min_size_in_sample(min_size: int, sample_size: int, population: int) -> int:
    """The count that a cluster of that size has in the sample, and two standard errors more, so
    that its count among all the rows seldom falls short."""
    if min_size > population:
        raise LandClassError(
            f"The least size of a cluster is {min_size:,}, but there are only {population:,} "
            "pixels or features with values. Lower it."
        )
    sampled_share = sample_size / population
    expected = min_size * sample_size / population
    return math.ceil(expected + 2 * math.sqrt(expected * max(1 - sampled_share, 0)))


def fit_within_limits(
    sample: Array,
    scaling: Scaling,
    options: kmeans.KMeansOptions,
    limits: IsodataOptions,
    count_members: CountMembers,
    monitor: Monitor = SILENT,
    start: Array | None = None,
    all_rows: kmeans.RowBlocks | None = None,
) -> kmeans.KMeansFit:
    """ISODATA on the sample (n, d). The centres then settle on `all_rows`, where given."""
    min_size = limits.min_size or 1
    least_size = math.ceil(_DEFAULT_MIN_SHARE * len(sample)) if limits.min_size is None else 1
    if min_size > 1:
        population = int(count_members(Centres(scaling.offset[None], scaling.scale)).sum())
        least_size = min_size_in_sample(min_size, len(sample), population)
    spread = float((sample.std(axis=0, dtype=float) / scaling.scale).max())
    counts = limits.count_range(options.clusters)
    rules = isodata.Rules.of(counts, spread, limits.max_deviation, limits.min_distance, least_size)
    if rules.max_deviation > spread > 0:
        monitor.warn(
            f"No cluster is likely to reach a standard deviation of {rules.max_deviation:.4g}, "
            f"since that of all the scaled values is {spread:.4g}. To give ISODATA's "
            "thresholds in the input's units, set the scaling to none."
        )
    options = replace(options, clusters=min(max(options.clusters, rules.fewest), rules.most))
    fit, changes = isodata.fit(sample, scaling, options, rules, monitor, start)
    if all_rows:
        final = kmeans.fit(sample, scaling, options, monitor, fit.centres.means, all_rows)
        fit = replace(final, history=fit.history + final.history)
    while min_size > 1 and (sizes := count_members(fit.centres)).min() < min_size:
        # The sample misjudged it. Its rows go to the others, which only grow.
        means = np.delete(fit.centres.means, sizes.argmin(), axis=0)
        fit = replace(fit, centres=replace(fit.centres, means=means))
        changes = replace(changes, dropped=changes.dropped + 1)
    _conclude(limits, rules, changes, len(fit.centres.means), monitor)
    return fit


def _conclude(
    limits: IsodataOptions,
    rules: isodata.Rules,
    changes: isodata.Changes,
    count: int,
    monitor: Monitor,
) -> None:
    monitor.info(
        f"ISODATA ended with {count} clusters, in a range of {rules.fewest} to {rules.most}. "
        f"Splits: {changes.split}, above a standard deviation of {rules.max_deviation:.4g}. "
        f"Mergers: {changes.merged}, below a distance of {rules.min_distance:.4g}. "
        f"Dropped as too small: {changes.dropped}."
    )
    if changes.still_wide:
        cause = "their halves would end up too small, or too close to other centres"
        cause = "the range allows no more" if count >= rules.most else cause
        monitor.info(f"Clusters that are still wider: {changes.still_wide}, because {cause}.")
    if count >= rules.fewest:
        return
    if limits.min_clusters is None:
        monitor.info("There are no more clusters that are distinct and large enough.")
    elif (limits.min_size or 1) > 1:
        raise LandClassError(
            f"No more than {count} clusters of at least {limits.min_size:,} were found, and not "
            f"{rules.fewest}. Lower the least size or the fewest clusters."
        )
    else:
        raise LandClassError(
            f"No more than {count} distinct clusters were found, and not {rules.fewest}. "
            "Lower the fewest clusters."
        )
