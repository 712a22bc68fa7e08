"""Repairing a pixel that is spoilt in one band or on one date, as by a cloud that the mask missed.

Such a pixel lies far from every mean of the training pixels, but close to one of them once that
band is left out. The band then gets the value that the other bands predict, under a normal
distribution round that mean. Otherwise one value could outweigh all the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, spread_evenly
from ..classify.familiarity import Familiarity
from ..classify.privacy import rounded_range
from ..matmul import load_columns, transformed
from ..prepare.band_names import BandLabel
from ..prepare.series import times_of
from ..prepare.words import is_reflective
from ..stored import Stored, read_array, require

MIN_BANDS = 4
NO_DATE, NEVER_SPOILT, ONE_SCENE = -1, -2, -3
"""In place of a band's date. A category, for one, is never spoilt. ONE_SCENE marks a band that is
known to be no part of a series."""

# So many bands of which nothing is known may well be a series.
_MIN_BANDS_FOR_SERIES = 10
# A repair must lower the squared Mahalanobis distance by this much, plus 2 ln(bands), which is what
# the worst of so many sound bands gains by chance. A date must gain more for each further band.
_MIN_GAIN, _MIN_GAIN_PER_BAND = 4, 2.5
# The learners know nothing of a value outside the training range, so replacing it loses little.
_MIN_GAIN_OUT_OF_RANGE = 4
# No cloud spoils one band of a scene alone, and a sensor's fault is gross. Anything milder is
# more likely to be ground that the sites did not show.
_MIN_GAIN_IN_SCENE, _MIN_GAIN_IN_SCENE_OUT_OF_RANGE = 60, 9
# In a longer series, haze on one date is outvoted, and training for it only costs accuracy.
_MAX_DATES_FOR_HAZE = 30
# What cloud, haze and shadow leave of a value.
_DIMMED_SHARES = (0.2, 0.85)
# A value in range is replaced only if it is off by this many times itself: a dip to a third.
_MIN_CORRECTION = 2
_RANGE_QUANTILES, _RANGE_MARGIN = (0.01, 0.99), 0.05
_MAX_RANGE_ROWS = 5_000
_BANDS_PER_REPAIR, _REPAIR_BOUNDS = 5, (2, 12)
# Means tried, times bands. Among many bands, one spoilt value hardly changes which mean is nearest.
_MAX_TRIALS = 700
# For `gross_repairs`: how far out of range, in widths of it, and in what share of the bands.
_MIN_GROSS_EXCESS, _MAX_GROSS_SHARE = 0.05, 0.25
_MIN_BANDS_FOR_GROSS, _MAX_BANDS_FOR_THOROUGH = 8, 64
# In widths of the range. A fill value that lost its tag must not overflow.
_MAX_EXCESS = 1e3
_CHUNK_VALUES = 100_000


def dates_of(labels: Sequence[BandLabel]) -> list[int]:
    """Each band's date, as `Repair` takes them."""
    number = {time: place for place, time in enumerate(times_of(labels))}

    def date_of(label: BandLabel) -> int:
        if label.category is not None:
            return NEVER_SPOILT
        if label.step is not None:
            return number[label.time]
        return ONE_SCENE if is_reflective(label.variable) else NO_DATE

    return [date_of(label) for label in labels]


@dataclass(frozen=True)
class Repair:
    familiarity: Familiarity
    """Its means, and the covariance round them."""
    low: Array
    high: Array
    """(bands,): the range of nearly all the training pixels."""
    dates: Array
    """(bands,): bands with the same number from 0 are of one date, and can be spoilt together."""

    @classmethod
    def fit(cls, values: Array, familiarity: Familiarity, dates: Sequence[int]) -> Repair | None:
        """For training values (n, bands). None if the bands are too few to vouch for each other."""
        date_of = np.array(dates if len(dates) else [NO_DATE] * values.shape[1], np.intp)
        sample = values[spread_evenly(len(values), _MAX_RANGE_ROWS)]
        low, high = np.quantile(sample, _RANGE_QUANTILES, axis=0)
        margin = _RANGE_MARGIN * (high - low)
        low, high = np.transpose(list(map(rounded_range, low - margin, high + margin)))
        repair = cls(familiarity, low, high, date_of)
        return repair if len(repair._alone) >= MIN_BANDS else None

    @cached_property
    def _alone(self) -> Array:
        """The bands that can be spoilt. One that is constant in the sites has no say anyway."""
        varies = np.abs(self.familiarity.whitener).sum(axis=0) > 0
        return np.flatnonzero(varies & (self.dates != NEVER_SPOILT))

    @cached_property
    def _whole_dates(self) -> list[Array]:
        usable = self._alone
        by_date = [usable[self.dates[usable] == date] for date in range(self.dates.max() + 1)]
        # Where one date is most of the bands, the rest cannot stand in for it.
        return [bands for bands in by_date if 1 < len(bands) <= len(usable) / 3]

    @cached_property
    def suspects(self) -> list[Array]:
        """What can be spoilt: each band alone, and then the bands of each date that has several."""
        return [*self._alone[:, None], *self._whole_dates]

    @cached_property
    def _tests(self) -> tuple[Array, Array, Array]:
        """Three things about m standard scores, of which each suspect has one for each of its
        bands: the matrix (m, bands) that gives them from a pixel's deviation, the matrix (bands,
        m) that turns them into corrections, and each one's suspect. The squares of a suspect's
        scores add up to what leaving it out takes off the squared distance."""
        precision = self.familiarity.whitener.T @ self.familiarity.whitener
        scorers, correctors = [], []
        for bands in self.suspects:
            root = np.linalg.inv(np.linalg.cholesky(precision[np.ix_(bands, bands)]))
            scorers.append(root @ precision[bands])
            correctors.append(np.zeros((len(precision), len(bands))))
            correctors[-1][bands] = root.T
        suspect = np.repeat(np.arange(len(scorers)), list(map(len, scorers)))
        return np.vstack(scorers), np.hstack(correctors), suspect

    @property
    def has_dates(self) -> bool:
        return bool(self.dates.max() >= 0)

    @cached_property
    def is_series(self) -> bool:
        """Whether the bands have dates, or are unknown and many."""
        return self.has_dates or int(np.sum(self.dates == NO_DATE)) >= _MIN_BANDS_FOR_SERIES

    @property
    def is_thorough(self) -> bool:
        """Whether every pixel is searched. Among many bands that is slow, and a value that stays in
        range does little harm."""
        return len(self.low) <= _MAX_BANDS_FOR_THOROUGH

    @property
    def leaves_haze(self) -> bool:
        """Whether a mildly wrong value is kept. It still tells something, and a repair often picks
        the wrong class's mean, so the learners are trained on such values instead."""
        steps = self.dates.max() + 1 if self.has_dates else len(self._alone)
        return self.is_series and self.is_thorough and bool(steps <= _MAX_DATES_FOR_HAZE)

    def transform(self, values: Array) -> Array:
        """The values (n, bands) as floats, with the spoilt ones replaced."""
        return self._repaired(values) if self.is_thorough else self.transform_gross(values)

    def _repaired(self, values: Array) -> Array:
        result, bands = values.astype(float), values.shape[1]
        step = max(_CHUNK_VALUES // bands, 2_048)
        for start in range(0, len(values), step):
            rows = np.arange(start, min(start + step, len(values)))
            for _ in range(int(np.clip(bands // _BANDS_PER_REPAIR, *_REPAIR_BOUNDS))):
                spoilt, corrections = self._best_repairs(result[rows])
                rows = rows[spoilt]
                if not len(rows):
                    break
                result[rows] -= corrections.T
        return result

    def transform_gross(self, values: Array) -> Array:
        """As `transform`, but only for the rows that `gross_repairs` finds."""
        rows, repaired = self.gross_repairs(values)
        result = values.astype(float)
        result[rows] = repaired
        return result

    def gross_repairs(self, values: Array) -> tuple[Array, Array]:
        """Quickly: the rows with a few values well out of range, and their repaired values. A
        student learns to allow for the rest, and for any among few bands."""
        if values.shape[1] < _MIN_BANDS_FOR_GROSS:
            return np.zeros(0, np.intp), values[:0]
        margin = np.where(
            self.dates == NEVER_SPOILT, np.inf, _MIN_GROSS_EXCESS * (self.high - self.low)
        )
        low, high = (end.astype(np.float32) for end in (self.low - margin, self.high + margin))
        is_out = values < low
        is_out |= values > high
        count = np.add.reduce(is_out.view(np.uint8), axis=1, dtype=np.uint16)
        rows = np.flatnonzero((count > 0) & (count <= _MAX_GROSS_SHARE * values.shape[1]))
        return rows, self._repaired(values[rows])

    @cached_property
    def _scores_of_means(self) -> Array:
        known = self.familiarity
        return (self._tests[0] @ (known.means - known.origin).T).astype(np.float32)

    def _best_repairs(self, values: Array) -> tuple[Array, Array]:
        """The rows that gain enough by one repair, and what to take off them (bands, rows)."""
        known, (scorer, corrector, suspect) = self.familiarity, self._tests
        columns = np.empty(values.shape[::-1], np.float32)
        limit = _MAX_EXCESS * (self.high - self.low)
        load_columns(values.clip(self.low - limit, self.high + limit), known.origin, columns)
        squares = known.squared_distances(columns)
        needed = self._gains_needed((values < self.low).T | (values > self.high).T)
        rows = np.flatnonzero(squares.min(axis=0) > needed.min(axis=0))
        squares, needed = squares[:, rows], needed[:, rows]
        scores = transformed(scorer, columns[:, rows])
        of_means = self._scores_of_means

        lowest, best_mean = squares.min(axis=0), np.full(len(rows), -1)
        tried = max(_MAX_TRIALS // len(columns), 2)
        for mean in np.argsort(squares, axis=0, kind="stable")[:tried]:
            gains = self._gains(scores - of_means.take(mean, axis=1)) - needed
            repaired = squares[mean, np.arange(len(rows))] - gains.max(axis=0)
            best_mean = np.where(repaired < lowest, mean, best_mean)
            lowest = np.minimum(lowest, repaired)

        spoilt = np.flatnonzero(best_mean >= 0)
        scores = scores[:, spoilt] - of_means[:, best_mean[spoilt]]
        worst = (self._gains(scores) - needed[:, spoilt]).argmax(axis=0)
        scores *= suspect[:, None] == worst
        # A band alone is corrected from its own score, which needs no product.
        alone = len(self._alone)
        corrections = np.zeros((len(corrector), len(spoilt)), np.float32)
        if self._whole_dates:
            corrections = transformed(corrector[:, alone:], scores[alone:])
        spreads = corrector[self._alone, np.arange(alone)].astype(np.float32)
        corrections[self._alone] += spreads[:, None] * scores[:alone]
        rows = rows[spoilt]
        if self.leaves_haze:
            is_mild = self._is_mild(values[rows], corrections.T) & (worst < len(self._alone))
            return rows[~is_mild], corrections[:, ~is_mild]
        return rows, corrections

    def _is_mild(self, values: Array, corrections: Array) -> Array:
        """Which rows (n, bands) would have only a plausible value changed, and not by much."""
        is_out = (values < self.low) | (values > self.high)
        allowed = np.where(is_out, 0, _MIN_CORRECTION * np.abs(values))
        return (np.abs(corrections) <= allowed).all(axis=1)

    def _gains(self, scores: Array) -> Array:
        """(suspects, n) from standard scores (m, n)."""
        squares, start = np.square(scores), len(self._alone)
        for place, bands in enumerate(self._whole_dates, start):
            squares[place] = squares[start : start + len(bands)].sum(axis=0)
            start += len(bands)
        return squares[: len(self.suspects)]

    def _gains_needed(self, out_of_range: Array) -> Array:
        """(suspects, n) from a mask (bands, n)."""
        inside, outside = _MIN_GAIN + 2 * np.log(len(out_of_range)), _MIN_GAIN_OUT_OF_RANGE
        if not self.is_series:
            inside, outside = _MIN_GAIN_IN_SCENE, _MIN_GAIN_IN_SCENE_OUT_OF_RANGE
        dates_out = [out_of_range[bands].any(axis=0) for bands in self._whole_dates]
        is_out = np.vstack([out_of_range[self._alone], *dates_out])
        needed = np.where(is_out, np.float32(outside), np.float32(inside))
        for place, bands in enumerate(self._whole_dates, len(self._alone)):
            needed[place] += _MIN_GAIN_PER_BAND * (len(bands) - 1)
        return needed

    def spoil(self, values: Array, rng: np.random.Generator, wild_share: float = 0.5) -> Array:
        """Values (n, bands) with one suspect of each row spoilt, to train on. It is dimmed or, in
        that share of the rows, gets any value in or near the range."""
        spoilt, width = values.astype(float), self.high - self.low
        singles = len(self._alone)
        # Half are whole dates, where there are any.
        chance = np.where(np.arange(len(self.suspects)) < singles, 1 / singles, 0.0)
        chance[singles:] = 1 / max(len(chance) - singles, 1)
        chosen = rng.choice(len(chance), len(values), p=chance / chance.sum())
        for place, bands in enumerate(self.suspects):
            rows = np.flatnonzero(chosen == place)
            wild = self.low[bands] + width[bands] * rng.uniform(-1, 2, (len(rows), len(bands)))
            dimmed = spoilt[np.ix_(rows, bands)] * rng.uniform(*_DIMMED_SHARES, (len(rows), 1))
            is_wild = rng.random((len(rows), 1)) < wild_share
            spoilt[np.ix_(rows, bands)] = np.where(is_wild, wild, dimmed)
        return spoilt

    def to_stored(self) -> Stored:
        return {"low": self.low.tolist(), "high": self.high.tolist(), "dates": self.dates.tolist()}

    @classmethod
    def from_stored(cls, stored: Stored, familiarity: Familiarity) -> Repair:
        bands = len(familiarity.origin)
        low, high, dates = (read_array(stored, key, bands) for key in ("low", "high", "dates"))
        require(np.all(low <= high) and np.abs(dates).max() <= 1_000, "repair")
        repair = cls(familiarity, low, high, dates.astype(np.intp))
        require(repair.suspects and np.isfinite(repair._tests[0]).all(), "repair")
        return repair
