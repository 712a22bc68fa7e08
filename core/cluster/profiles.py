"""How each cluster or region differs from the whole, variable by variable."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, members, ratio, run_starts, spread_evenly
from .missing import known_means
from .nearest import Centres
from .signatures import Signatures

# Half a standard deviation is Cohen's medium effect.
MIN_RANK_SCORE = 0.5
_MAX_PIXELS, _MAX_VALUES = 20_000, 500_000


@dataclass(frozen=True)
class Profiles:
    """Of the groups (groups, d) and of all their rows (d,). NaN where there is no value."""

    mean: Array
    median: Array
    rank_score: Array
    """As `score`, but of the values' ranks, so that a few outliers cannot hide a difference."""
    overall_mean: Array
    overall_median: Array
    overall_deviation: Array
    is_signed: Array
    """Whether a variable has negative values."""

    @property
    def score(self) -> Array:
        """Each mean's distance from the overall mean, in standard deviations of all the rows."""
        return ratio(self.mean - self.overall_mean, self.overall_deviation)

    @property
    def index(self) -> Array:
        """Each median as a percentage of the overall median. Signed values have no such ratio."""
        return np.where(self.is_signed, np.nan, 100 * ratio(self.median, self.overall_median))

    def distinguishing(self, group: int) -> list[int]:
        """The variables that set a group apart, the strongest first."""
        strength = np.nan_to_num(np.abs(self.rank_score[group]))
        order = np.argsort(-strength, kind="stable")
        return order[strength[order] >= MIN_RANK_SCORE].tolist()


def profile_groups(
    labels: Array, values: Array, groups: int, weight: Array | None = None
) -> Profiles:
    """Of values (n, d) with NaN for gaps. A row with the label -1 or no weight is left out."""
    weight = np.ones(len(labels)) if weight is None else weight
    used = (labels >= 0) & (weight > 0)
    labels, values, weight = labels[used].astype(np.intp), values[used].astype(float), weight[used]
    ranks = np.full(values.shape, np.nan)
    median = np.full((groups, values.shape[1]), np.nan)
    overall_median = np.full(values.shape[1], np.nan)
    for place, column in enumerate(values.T):
        order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
        ordered, ordered_weight = column[order], weight[order]
        if len(order):
            ranks[order, place] = _mid_ranks(ordered, ordered_weight)
            overall_median[place] = _median(ordered, ordered_weight)
            for group, rows in enumerate(members(labels[order], groups)):
                if len(rows):
                    median[group, place] = _median(ordered[rows], ordered_weight[rows])
    mean_rank, rank_deviation = _mean_and_deviation(ranks, weight)
    overall_mean, overall_deviation = _mean_and_deviation(values, weight)
    return Profiles(
        mean=known_means(labels, values, groups, weight),
        median=median,
        rank_score=ratio(known_means(labels, ranks, groups, weight) - mean_rank, rank_deviation),
        overall_mean=overall_mean,
        overall_median=overall_median,
        overall_deviation=overall_deviation,
        is_signed=(values < 0).any(axis=0),
    )


def profile_pixels(centres: Centres, sample: Array, signatures: Signatures) -> Profiles:
    """With medians and ranks from some of the sample (n, d), and means from all the pixels."""
    rows = sample[spread_evenly(len(sample), min(_MAX_PIXELS, _MAX_VALUES // sample.shape[1]))]
    whole = signatures.pooled()
    return replace(
        profile_groups(centres.assign(rows)[0], rows, len(centres.means)),
        mean=signatures.mean,
        overall_mean=whole.mean[0],
        overall_deviation=whole.deviation[0],
    )


def _mean_and_deviation(values: Array, weight: Array) -> tuple[Array, Array]:
    everything = np.zeros(len(values), np.intp)
    (mean,) = known_means(everything, values, 1, weight)
    (variance,) = known_means(everything, (values - mean) ** 2, 1, weight)
    # Rounding leaves a constant with a trace of variance.
    varies = np.fmin.reduce(values) < np.fmax.reduce(values)
    return mean, np.sqrt(variance) * varies


def _mid_ranks(ordered: Array, weight: Array) -> Array:
    """The weight below each value, and half that of the values equal to it."""
    starts = run_starts(ordered)
    tied = np.add.reduceat(weight, starts)
    return np.repeat(np.cumsum(tied) - tied / 2, np.diff(starts, append=len(ordered)))


def _median(ordered: Array, weight: Array) -> float:
    running = np.cumsum(weight)
    half = running[-1] / 2
    lower, upper = np.searchsorted(running, half), np.searchsorted(running, half, "right")
    return float(ordered[lower] + ordered[upper]) / 2
