"""95% bounds for a share that was estimated from a stratified sample.

The lower bound is the lowest share of any population that the sample could well have come from:
one whose chi-square distance from it, summed over the strata, is within 1.96². This is a profile
likelihood interval (Owen 2001, Empirical Likelihood), in which a stratum may also hold the kind of
unit that its sample did not show.

Turning a right unit into a wrong one does the same to every such population, and brings it no
further from the sample. So one more error never raises a bound.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, run_starts
from ..monitor import SILENT, Monitor

Z = 1.96
# What a kind of unit that was not seen starts from, since nothing can be scaled up from 0.
_UNSEEN_FREQUENCY = 1e-10
_MAX_CELLS_AT_A_TIME = 50_000
_MAX_ITERATIONS = 60
_TOLERANCE = 1e-7
_TOTAL_TOLERANCE = 1e-12
# A gain is 1 or more, but for the unseen kinds' small addition to each stratum's total.
_MIN_GAIN = 0.999
# The search for a tilt stays within this distance of 0, and moves by at most that step.
_MAX_TILT, _MAX_TILT_STEP = 50.0, 2.0


class SampledShare(NamedTuple):
    """A share, hits / (hits + misses), as a sample shows it in each kind of unit."""

    frequency: Array
    """(strata, kinds). Each row sums to 1."""
    hits: Array
    misses: Array
    """(kinds,) or (strata, kinds). How much of each a unit of that kind has; about 1 in all."""
    area: Array
    size: Array
    """(strata,). The number of independent units that each stratum's sample is worth."""

    def complement(self) -> SampledShare:
        return self._replace(hits=self.misses, misses=self.hits)


def share_bounds(shares: Sequence[SampledShare], monitor: Monitor = SILENT) -> Array:
    """The lower and the upper bound of each, (shares, 2)."""
    sides = [side for share in shares for side in (share, share.complement())]
    lowest = np.zeros(len(sides))
    has_hits = np.flatnonzero([np.any(side.frequency * side.hits > 0) for side in sides])
    cells = np.cumsum([sides[place].frequency.size for place in has_hits], dtype=np.int64)
    for batch in np.split(has_hits, run_starts(cells // _MAX_CELLS_AT_A_TIME))[1:]:
        monitor.check()
        lowest[batch] = _Profile([sides[place] for place in batch]).lowest_shares()
    return np.column_stack([lowest[::2], 1 - lowest[1::2]])


class _Profile:
    """Several shares in flat arrays, to be solved together. A cell is one kind of unit in one
    stratum of one share."""

    def __init__(self, shares: Sequence[SampledShare]) -> None:
        strata, kinds = np.transpose([share.frequency.shape for share in shares])
        self.share_of_stratum = np.repeat(np.arange(len(shares)), strata)
        self.stratum = np.repeat(np.arange(strata.sum()), np.repeat(kinds, strata))
        self.share = self.share_of_stratum[self.stratum]
        cells = [np.broadcast_arrays(share.frequency, share.hits, share.misses) for share in shares]
        observed, self.hits, self.misses = (np.concatenate(part, axis=None) for part in zip(*cells))
        self.observed = np.maximum(observed, _UNSEEN_FREQUENCY)
        self.size = np.concatenate([share.size for share in shares])[self.stratum]
        # Scaled so that the heaviest unit of each share has a weight of 1.
        areas = [share.area / np.max(share.area / share.size) for share in shares]
        self.area = np.concatenate(areas)[self.stratum]
        # The Lagrange multipliers: a logarithm for each share, and an inverse square root for each
        # stratum. Each search starts where the last one ended.
        self.tilt, self.gain = np.full(len(shares), 0.5), np.ones(strata.sum())

    def lowest_shares(self) -> Array:
        """Dinkelbach's method: the population with the fewest hits, beyond those that a trial
        share would give it, has the next and lower trial share."""
        shares = self._shares(self.observed)
        for _ in range(_MAX_ITERATIONS):
            surplus = self.hits - shares[self.share] * (self.hits + self.misses)
            surplus -= np.minimum.reduceat(surplus, run_starts(self.stratum))[self.stratum]
            previous, shares = shares, self._shares(self._furthest(surplus * self.area / self.size))
            # It converges quadratically, so the next step would be within the tolerance.
            if np.all(previous - shares <= np.sqrt(_TOLERANCE) * shares):
                break
        return shares

    def _shares(self, frequency: Array) -> Array:
        hits = np.bincount(self.share, self.area * frequency * self.hits)
        return hits / (hits + np.bincount(self.share, self.area * frequency * self.misses))

    def _furthest(self, penalty: Array) -> Array:
        """The frequencies that move as far from the cells with a high penalty as the limit on
        the distance allows."""

        def excess_distance(tilt: Array) -> tuple[Array, Array]:
            pressure = penalty * np.exp(tilt)[self.share]
            frequency, slope = self._tilted(pressure)
            mean = np.bincount(self.stratum, slope * pressure) / np.bincount(self.stratum, slope)
            growth = self.size * slope * (pressure - mean[self.stratum]) ** 2
            distance = np.bincount(self.share, self.size * _distance(self.observed, frequency))
            return distance / Z**2 - 1, np.bincount(self.share, growth) / Z**2

        self.tilt = _rising_root(excess_distance, self.tilt)
        return self._tilted(penalty * np.exp(self.tilt)[self.share])[0]

    def _tilted(self, pressure: Array) -> tuple[Array, Array]:
        """The frequencies, summing to 1 in each stratum, at which the derivative of the distance
        balances the pressure on each cell; and how fast they would fall under more.

        A stratum's total is concave in its gain, so Newton's method needs no safeguard."""
        for _ in range(_MAX_ITERATIONS):
            offset = 1 / self.gain**2
            load = offset[self.stratum] + pressure
            frequency = self.observed / np.where(load < 1, np.sqrt(load), (1 + load) / 2)
            slope = frequency / (load + np.minimum(load, 1))
            shortfall = 1 - np.bincount(self.stratum, frequency)
            if np.abs(shortfall).max() <= _TOTAL_TOLERANCE:
                break
            growth = 2 * offset * np.bincount(self.stratum, slope)
            self.gain = np.maximum(self.gain * (1 + shortfall / growth), _MIN_GAIN)
        return frequency, slope


def _distance(observed: Array, expected: Array) -> Array:
    """Pearson's statistic or the likelihood ratio's, whichever is less. The first alone would
    give Wilson's bounds, which take a single error for too sure a sign of more. The second alone
    takes none for too sure a sign of none."""
    surplus = observed - expected
    likelihood_ratio = 2 * (observed * np.log(observed / expected) - surplus)
    return np.where(surplus < 0, surplus**2 / expected, likelihood_ratio)


def _rising_root(value_and_slope: Callable[[Array], tuple[Array, Array]], start: Array) -> Array:
    """Newton's method on many rising functions at once, with bisection where it overshoots."""
    root = start
    low, high = np.full(len(root), -_MAX_TILT), np.full(len(root), _MAX_TILT)
    for _ in range(_MAX_ITERATIONS):
        value, slope = value_and_slope(root)
        unsolved = np.abs(value) > _TOLERANCE * 100
        if not unsolved.any():
            break
        low, high = np.where(value < 0, root, low), np.where(value > 0, root, high)
        step = root - np.clip(value / np.maximum(slope, 1e-200), -_MAX_TILT_STEP, _MAX_TILT_STEP)
        step = np.where((step > low) & (step < high), step, (low + high) / 2)
        root = np.where(unsolved, step, root)
    return root
