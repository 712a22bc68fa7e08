"""Figures for each zone of any plan."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, per_group, ratio
from ..geometry.graph import RegionGraph

CONFIDENCE = 0.95


class Rates(NamedTuple):
    rate: Array
    low: Array
    high: Array


def poisson_rates(count: Array, base: Array) -> Rates:
    """count / base, with Garwood's exact interval for a Poisson count. NaN where the base is 0."""
    from scipy.special import gammaincinv

    tail = (1 - CONFIDENCE) / 2
    low = np.where(count > 0, gammaincinv(np.where(count > 0, count, 1), tail), 0)
    high = gammaincinv(count + 1, 1 - tail)
    return Rates(ratio(count, base), ratio(low, base), ratio(high, base))


def known_sums(labels: Array, values: Array, zones: int) -> Array:
    """Each zone's sum of the values that are not NaN, or NaN if it has none. -1 is in no zone."""
    known = (labels >= 0) & ~np.isnan(values)
    sums = np.bincount(labels[known], values[known], zones)
    return np.where(np.bincount(labels[known], minlength=zones) > 0, sums, np.nan)


def mean_sizes(size: Array, district: Array) -> Array:
    """For each zone, the mean size of the zones in its district."""
    return np.bincount(district, size)[district] / np.bincount(district)[district]


def deviations(size: Array, district: Array) -> Array:
    """Each zone's departure from that mean, as a share of it."""
    return np.nan_to_num(ratio(size, mean_sizes(size, district)) - 1)


def count_pieces(graph: RegionGraph, labels: Array) -> Array:
    """How many connected pieces each zone is in."""
    return np.bincount(per_group(graph.within(labels).components(), labels))
