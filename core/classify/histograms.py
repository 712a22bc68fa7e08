"""Each class's distribution in one source, as a histogram."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, distinct, near_range, ratio
from ..stored import Stored, read_array, read_number
from .privacy import rounded_range

_SMOOTH_BINS = 128
_RAW_BINS = 32
# The share of every class's histogram that is the mixture of all: one empty bin vetoes nothing.
_FLOOR = 0.01


@dataclass(frozen=True)
class Histogram:
    shares: Array
    """(classes, bins); each row sums to 1."""
    low: float = 0.0
    width: float = 1.0
    codes: Array | None = None
    """The category of each bin, in order, for a categorical source."""

    def to_stored(self) -> Stored:
        return {
            "shares": self.shares.tolist(),
            "low": self.low,
            "width": self.width,
            "codes": None if self.codes is None else self.codes.tolist(),
        }

    @classmethod
    def from_stored(cls, stored: Stored, classes: int) -> Histogram:
        shares = read_array(stored, "shares", classes, None, least=0)
        codes = None if stored["codes"] is None else read_array(stored, "codes", shares.shape[1])
        return cls(shares, read_number(stored, "low"), read_number(stored, "width", 1e-300), codes)

    @property
    def centres(self) -> Array:
        evenly = self.low + self.width * (np.arange(self.shares.shape[1]) + 0.5)
        return evenly if self.codes is None else self.codes

    def bins(self, values: Array, clamp: bool = True) -> Array:
        """Each value's bin. One past the last stands for a missing value, an unseen category and,
        without `clamp`, a value outside the range."""
        count = self.shares.shape[1]
        if self.codes is not None:
            place = np.searchsorted(self.codes, values)
            return np.where(np.append(self.codes, np.nan)[place] == values, place, count)
        place = np.subtract(values, self.low, dtype=float)
        place /= self.width
        if clamp:
            np.clip(place, 0, count - 1, out=place)
        else:
            place[place < 0] = count
        return np.fmin(place, count, out=place).astype(np.intp)

    def covers(self, values: Array) -> Array:
        if self.codes is not None:
            return np.isin(values, self.codes)
        bins = self.shares.shape[1]
        return near_range(values, self.low, self.low + self.width * bins) | (bins == 1)

    def log_evidence(self) -> Array:
        """(classes, bins + 1) in float32; the last column, for no value, favours none."""
        return np.pad(np.log(np.maximum(self.shares, 1e-12)), ((0, 0), (0, 1))).astype(np.float32)

    def votes(self, priors: Array) -> Array:
        """(classes, bins + 1): the probability of each bin's most probable class, if it has one."""
        joint = self.shares * priors[:, None]
        posterior = np.nan_to_num(ratio(joint, joint.sum(axis=0)))
        top = posterior >= posterior.max(axis=0) - 1e-12
        alone_on_top = top & (top.sum(axis=0) == 1)
        return np.pad(posterior * alone_on_top, ((0, 0), (0, 1))).astype(np.float32)


def fit_histogram(
    values: Array,
    classes: Array,
    count: int,
    weight: Array,
    site: Array,
    categorical: bool,
    smooth: bool,
) -> Histogram:
    known = np.isfinite(values)
    values, classes, weight, site = values[known], classes[known], weight[known], site[known]
    if not len(values):
        return Histogram(np.ones((count, 1)))
    if categorical:
        codes = distinct(values)
        empty = Histogram(np.zeros((count, len(codes))), codes=codes)
    else:
        empty = _empty_bins(values, count, smooth)
    bins = empty.shares.shape[1]
    tally = np.bincount(classes * bins + empty.bins(values), weight, count * bins).reshape(
        count, bins
    )
    shares: Array = np.nan_to_num(ratio(tally, tally.sum(axis=1, keepdims=True)))
    if not smooth:
        return replace(empty, shares=shares)

    # A site's pixels are alike, so they are worth something between one pixel and all of them.
    pixels = np.bincount(classes, minlength=count)
    sites = np.bincount(distinct(site.astype(np.int64) * count + classes) % count, minlength=count)
    worth = np.sqrt(pixels * sites)
    if not categorical:
        place = np.arange(bins)
        variance: Array = shares @ place**2 - (shares @ place) ** 2
        # Few sites understate a class's spread, so it borrows from the classes' common spread.
        variance = (sites * variance + 2 * variance[pixels > 0].mean()) / (sites + 2)
        for row in np.flatnonzero(pixels):
            bandwidth = max(np.sqrt(max(variance[row], 0)) * worth[row] ** -0.2, 0.3)
            kernel = np.exp(-0.5 * np.minimum(((place - place[:, None]) / bandwidth) ** 2, 200))
            shares[row] = shares[row] @ (kernel / kernel.sum(axis=1, keepdims=True))
    mixture = shares[pixels > 0].mean(axis=0)
    borrowed = np.maximum(1 / (1 + worth), _FLOOR)[:, None]
    return replace(empty, shares=(1 - borrowed) * shares + borrowed * mixture)


def _empty_bins(values: Array, count: int, smooth: bool) -> Histogram:
    """Whole numbers get bins of a whole width, or some bins would hold more of them than others."""
    low, high = rounded_range(float(values.min()), float(values.max()))
    bins = _SMOOTH_BINS if smooth else _RAW_BINS
    width = (high - low) / (bins - 1) or 1.0
    if np.array_equal(values, np.round(values)):
        width = np.ceil((high - low + 1) / bins)
        return Histogram(
            np.zeros((count, int((high - low) // width) + 1)), float(low - 0.5), float(width)
        )
    return Histogram(np.zeros((count, bins)), float(low - width / 2), float(width))
