"""Clustering from the user's settings: the one path of pixels, features and the estimator."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import numpy as np

from ..arrays import Array, spread
from ..choices import Choice
from ..errors import LandClassError, listed
from ..monitor import SILENT, Monitor
from ..scaling import Scaling
from . import kmeans
from .isodata_limits import CountMembers, IsodataOptions, fit_within_limits
from .missing import filled, known_costs, nearest_by_known, telling_rows
from .nearest import Centres, Distance
from .variable_scaling import VariableScaling

# Up to this many rows, running until nothing moves takes no time.
_MAX_QUICK_ROWS = 20_000


class ClusteringMethod(Choice):
    KMEANS = "kmeans"
    ISODATA = "isodata"


@dataclass(frozen=True)
class ClusteringOptions:
    clusters: int = 10
    method: ClusteringMethod = ClusteringMethod.KMEANS
    distance: Distance = Distance.EUCLIDEAN
    sample_size: int = 200_000
    """0 is all the rows."""
    restarts: int = 1
    stable_percent: float | None = None
    max_iterations: int = kmeans.KMeansOptions.max_iterations
    seed: int = 0
    isodata: IsodataOptions = IsodataOptions()

    def check(self, start: Array | None) -> None:
        """Refuse a setting that would have no effect. `start` is any starting means (k, d)."""
        given = [name.upper() for name, value in asdict(self.isodata).items() if value is not None]
        if given and self.method is ClusteringMethod.KMEANS:
            raise LandClassError(
                f"{listed(given)} would have no effect, because the method is kmeans. "
                "Choose isodata, or leave that empty."
            )
        if start is not None and self.restarts > 1:
            raise LandClassError(
                f"All {self.restarts} starts would be the same, because starting means are given. "
                "Leave out one of the two."
            )
        if start is not None and self.clusters not in (len(start), ClusteringOptions.clusters):
            raise LandClassError(
                f"There are {len(start)} starting means for {self.clusters} clusters. "
                f"Ask for {len(start)} clusters, or leave the means out."
            )
        if 0 < self.sample_size < (clusters := self.clusters if start is None else len(start)):
            raise LandClassError(
                f"A sample of {self.sample_size} cannot give {clusters} clusters. "
                "Raise the sample size."
            )


def fit_centres(
    sample: Array,
    scaling: Scaling,
    options: ClusteringOptions,
    count_members: CountMembers,
    monitor: Monitor = SILENT,
    start: Array | None = None,
    all_rows: kmeans.RowBlocks | None = None,
) -> kmeans.KMeansFit:
    """K-means or ISODATA on a sample (n, d) that has no gaps, or on `all_rows` where given."""
    # The last thousandth of the moves takes most of the iterations, and hardly changes the SSE.
    is_quick = all_rows is None and (len(sample) <= _MAX_QUICK_ROWS or not options.sample_size)
    stable_share = 1.0 if is_quick else kmeans.KMeansOptions.stable_share
    migration = kmeans.KMeansOptions(
        clusters=options.clusters if start is None else len(start),
        distance=options.distance,
        stable_share=options.stable_percent / 100 if options.stable_percent else stable_share,
        max_iterations=options.max_iterations,
        restarts=options.restarts,
        seed=options.seed,
    )
    if options.method is ClusteringMethod.ISODATA:
        fit = fit_within_limits(
            sample, scaling, migration, options.isodata, count_members, monitor, start, all_rows
        )
    else:
        fit = kmeans.fit(sample, scaling, migration, monitor, start, all_rows)
        if len(fit.centres.means) < migration.clusters:
            monitor.warn(
                f"There are {len(fit.centres.means)} clusters and not {migration.clusters}, "
                "because the values fitted have no more distinct combinations."
            )
    (monitor.info if fit.converged else monitor.warn)(fit.ending)
    return fit


@dataclass(frozen=True)
class ClusteredRows:
    fit: kmeans.KMeansFit
    sample: Array
    """The rows that were fitted. Like the centres, they have been through the scaling's curves."""
    labels: Array
    """(n,), with -1 for a row that has no value to go by."""
    distance: Array
    """(n,), to the row's centre, on the scaled values that it has."""
    sse: float


def sample_rows(
    values: Array, scaling: VariableScaling, size: int, seed: int, monitor: Monitor = SILENT
) -> Array:
    """At most so many of the rows (n, d), with their gaps filled, through the scaling's curves."""
    values = values[telling_rows(values)]
    rows = scaling.curves.apply(filled(values, scaling.apply(values), monitor))
    # Sorted, so that the order of the rows changes nothing.
    rows = rows[np.lexsort(rows.T)]
    if size >= len(rows):
        return rows
    return np.random.default_rng(seed).choice(rows, size, replace=False)


def cluster_rows(
    values: Array,
    scaling: VariableScaling,
    options: ClusteringOptions,
    monitor: Monitor = SILENT,
    start: Array | None = None,
) -> ClusteredRows:
    """Cluster values (n, d) with NaN for gaps. `start` is any starting means, in their units."""
    options.check(start)
    rows = scaling.curves.apply(values)
    sample = sample_rows(values, scaling, options.sample_size or len(rows), options.seed, monitor)

    def count_members(centres: Centres) -> Array:
        labels = nearest_by_known(centres, rows, monitor)
        return np.bincount(labels + 1, minlength=len(centres.means) + 1)[1:]

    start = None if start is None else scaling.curves.apply(start)
    fit = fit_centres(sample, scaling.linear, options, count_members, monitor, start)
    centres = fit.centres
    labels = nearest_by_known(centres, rows, monitor)
    squares = known_costs(centres, rows, labels, Distance.EUCLIDEAN)
    distance = np.sqrt(squares)
    if options.distance is Distance.CITYBLOCK:
        distance = known_costs(centres, rows, labels, Distance.CITYBLOCK)
    distance = spread(distance, labels >= 0, len(rows), np.nan)
    return ClusteredRows(fit, sample, labels, distance, float(squares.sum()))
