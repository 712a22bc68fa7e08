"""ISODATA's settings, and a fit that keeps to them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.choices import Choice
from ...core.cluster import isodata, kmeans
from ...core.cluster.nearest import Centres
from ...core.errors import MAX_CLUSTERS, LandClassError, listed
from ...core.monitor import Monitor
from ...core.scaling import Scaling
from ...ui.text import number, tr
from ..framework import parameters as p
from ..framework.job import Job

Sizes = Callable[[Centres], Array]
"""Counts the pixels or features that each centre gets, among all of them."""

_LEAST_SHARE = 1e-4


class ClusteringMethod(Choice):
    KMEANS = "kmeans"
    ISODATA = "isodata"


def declarations() -> list[p.Parameter]:
    units = tr("On the scaled values, which are the input's own if the scaling is none.")
    return [
        p.integer(
            "MIN_CLUSTERS",
            tr("ISODATA: fewest clusters"),
            tr("Empty is half the number of clusters."),
            None,
            1,
            MAX_CLUSTERS,
        ),
        p.integer(
            "MAX_CLUSTERS",
            tr("ISODATA: most clusters"),
            tr("Empty is twice the number of clusters."),
            None,
            1,
            MAX_CLUSTERS,
        ),
        p.number(
            "MAX_DEVIATION",
            tr("ISODATA: split above this standard deviation"),
            tr("In any band. {} Empty is half that of all the values.").format(units),
            None,
        ),
        p.number(
            "MIN_DISTANCE",
            tr("ISODATA: merge below this distance"),
            tr("Between centres. {} Empty is one standard deviation of them all.").format(units),
            None,
        ),
        p.integer(
            "MIN_SIZE",
            tr("ISODATA: least size of a cluster"),
            tr("In pixels or features. Empty is 0.01% of them."),
            None,
        ),
    ]


def is_chosen(job: Job) -> bool:
    chosen = job.options.choice("METHOD", ClusteringMethod) is ClusteringMethod.ISODATA
    given = [one.name() for one in declarations() if job.options.given(one.name())]
    if given and not chosen:
        job.monitor.warn(f"The method is kmeans, which ignores {listed(given)}. Choose isodata.")
    return chosen


def fit(
    job: Job,
    sample: Array,
    scaling: Scaling,
    options: kmeans.KMeansOptions,
    start: Array | None,
    sizes: Sizes,
    monitor: Monitor,
    all_rows: kmeans.RowBlocks | None,
) -> kmeans.KMeansFit:
    least, spread = job.options.integer("MIN_SIZE"), _spread(sample, scaling)
    rules = isodata.Rules.of(
        _counts(job, options.clusters),
        spread,
        max_deviation=job.options.optional_number("MAX_DEVIATION"),
        min_distance=job.options.optional_number("MIN_DISTANCE"),
        least_size=_least_in_sample(job, sample, scaling, sizes),
    )
    if rules.max_deviation > spread > 0:
        monitor.warn(
            f"No cluster is likely to reach a standard deviation of {number(rules.max_deviation)}, "
            f"since that of all the scaled values is {number(spread)}. To give ISODATA's "
            "thresholds in the input's units, set the scaling to none."
        )
    options = replace(options, clusters=min(max(options.clusters, rules.fewest), rules.most))
    found, changes = isodata.fit(sample, scaling, options, rules, monitor, start)
    if all_rows:
        final = kmeans.fit(sample, scaling, options, monitor, found.centres.means, all_rows)
        found = replace(final, history=found.history + final.history)
    while least > 1 and (size := sizes(found.centres)).min() < least:
        # The sample misjudged it. Its rows go to the others, which only grow.
        means = np.delete(found.centres.means, size.argmin(), axis=0)
        found = replace(found, centres=replace(found.centres, means=means))
        changes = replace(changes, dropped=changes.dropped + 1)
    _conclude(job, rules, changes, len(found.centres.means))
    return found


def _spread(sample: Array, scaling: Scaling) -> float:
    return float((sample.std(axis=0, dtype=float) / scaling.scale).max())


def _counts(job: Job, clusters: int) -> tuple[int, int]:
    fewest, most = job.options.integer("MIN_CLUSTERS"), job.options.integer("MAX_CLUSTERS")
    most = most or min(2 * max(clusters, fewest), MAX_CLUSTERS)
    if fewest > most:
        raise LandClassError(
            f"The fewest clusters, {fewest}, are more than the most, {most}. Swap the two."
        )
    return fewest or math.ceil(min(clusters, most) / 2), most


def _least_in_sample(job: Job, sample: Array, scaling: Scaling, sizes: Sizes) -> int:
    if not job.options.given("MIN_SIZE"):
        return math.ceil(_LEAST_SHARE * len(sample))
    least = job.options.integer("MIN_SIZE")
    if least <= 1:
        return 1
    total = int(sizes(Centres(scaling.offset[None], scaling.scale)).sum())
    if least > total:
        raise LandClassError(
            f"The least size of a cluster is {least:,}, but there are only {total:,} pixels or "
            "features with values. Lower it."
        )
    expected, unsampled = least * len(sample) / total, max(1 - len(sample) / total, 0)
    # Two standard errors more, so that the count of all seldom falls short.
    return math.ceil(expected + 2 * math.sqrt(expected * unsampled))


def _conclude(job: Job, rules: isodata.Rules, changes: isodata.Changes, count: int) -> None:
    job.monitor.info(
        f"ISODATA ended with {count} clusters, in a range of {rules.fewest} to {rules.most}. "
        f"Splits: {changes.split}, above a standard deviation of {number(rules.max_deviation)}. "
        f"Mergers: {changes.merged}, below a distance of {number(rules.min_distance)}. "
        f"Dropped as too small: {changes.dropped}."
    )
    if changes.still_wide:
        cause = "their halves would end up too small, or too close to other centres"
        cause = "the range allows no more" if count >= rules.most else cause
        job.monitor.info(f"Clusters that are still wider: {changes.still_wide}, because {cause}.")
    if count >= rules.fewest:
        return
    least = job.options.integer("MIN_SIZE")
    if least > 1 and job.options.given("MIN_CLUSTERS"):
        raise LandClassError(
            f"No more than {count} clusters of at least {least:,} were found, and not "
            f"{rules.fewest}. Lower the least size or the fewest clusters."
        )
    job.monitor.warn(
        f"There are {count} clusters and not {rules.fewest}, because no more were found that "
        "are distinct and large enough."
    )
