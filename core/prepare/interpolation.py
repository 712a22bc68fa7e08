"""Filling the gaps of a series from each pixel's own clear dates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Array
from .series import Labels, tracks
from .spikes import find_spikes, telling_variables

MIN_CLEAR_SHARE = 0.15


def interpolate(
    values: Array, gaps: Array, times: Array, wanted: Sequence[float], out: Sequence[Array]
) -> None:
    """Into each row of `out`, the values (dates, pixels) at a wanted time: on the straight line
    between the clear dates on either side, or the nearest one's beyond them. Every pixel must
    have a clear date."""
    dates, pixels = values.shape
    before, after = _nearest_clear(gaps)
    flat = values.reshape(-1)
    for time, row in zip(wanted, out):
        earlier = max(int(np.searchsorted(times, time, "right")) - 1, 0)
        later = min(int(np.searchsorted(times, time)), dates - 1)
        if earlier == later:
            row[:] = values[earlier]
            at = np.flatnonzero(gaps[earlier])
        else:
            at = np.arange(pixels, dtype=np.intp)
        if not len(at):
            continue
        first, last = before[earlier].take(at), after[later].take(at)
        first = np.where(first == 0, last, first).astype(np.intp) - 1
        last = np.where(last == 0, first, last.astype(np.intp) - 1)
        away = (times - time).astype(row.dtype)
        behind, ahead = away.take(first), away.take(last)
        start = flat.take(first * pixels + at).astype(row.dtype, copy=False)
        with np.errstate(all="ignore"):
            rise = flat.take(last * pixels + at) - start
            row[at] = start + rise * (behind / (behind - ahead + (first == last)))


def _nearest_clear(gaps: Array) -> tuple[Array, Array]:
    """For each date and pixel, the clear date at or before it and the one at or after it,
    counted from 1. Where there is none it is 0."""
    kind = np.min_scalar_type(len(gaps) + 1)
    numbers = np.arange(1, len(gaps) + 1, dtype=kind)[:, None]
    before = (~gaps).view(np.uint8) * numbers
    # 0 wraps round to the largest number, so that it loses to any date, and back again.
    after = before - kind.type(1)
    # Row by row this is many times faster than `accumulate`.
    for date in range(1, len(gaps)):
        np.maximum(before[date], before[date - 1], out=before[date])
        np.minimum(after[-date - 1], after[-date], out=after[-date - 1])
    after += kind.type(1)
    return before, after


@dataclass(frozen=True)
class Filling:
    """From the bands of a series to gap-free ones, on the same dates or others."""

    sources: Labels
    targets: Labels
    """Each has a variable of the sources, and a time."""
    min_clear: float = MIN_CLEAR_SHARE
    """The share of a variable's dates on which a pixel must be clear. It always needs one."""
    despiked: Mapping[str, str] = field(default_factory=dict)
    """The variables in which clouds that the masks missed are filled like gaps, each with what it
    measures."""

    @cached_property
    def _tracks(self) -> dict[str, list[int]]:
        places = tracks(self.sources)
        return {target.variable: places[target.variable] for target in self.targets}

    def _spikes(self, values: Array, gaps: Sequence[Array | None]) -> dict[float, Array]:
        """For each day, the pixels with a spike."""
        of_variable = tracks(self.sources) if self.despiked else {}
        of_measure = {measure: of_variable[name] for name, measure in self.despiked.items()}
        telling = {measure: of_measure[measure] for measure in telling_variables(list(of_measure))}
        times = {tuple(self.sources[place].day for place in own) for own in telling.values()}
        if len(times) != 1 or None in next(iter(times)):
            return {}
        days = [day for day in times.pop() if day is not None]
        hidden = np.zeros((len(days), values.shape[1]), bool)
        for places in telling.values():
            for row, gap in zip(hidden, (gaps[place] for place in places)):
                if gap is not None:
                    row |= gap
        series = {name: [values[place] for place in places] for name, places in telling.items()}
        return dict(zip(days, find_spikes(series, hidden, np.array(days))))

    def fewest_dates(self, dates: int) -> int:
        return max(math.ceil(self.min_clear * dates - 1e-9), 1)

    def too_cloudy(self, gaps: Array) -> Array:
        """Which pixels have too few clear dates, for one variable's gaps (dates, pixels)."""
        missed = np.add.reduce(gaps.view(np.uint8), 0, np.min_scalar_type(len(gaps)))
        return missed > len(gaps) - self.fewest_dates(len(gaps))

    def apply(self, values: Array, gaps: Sequence[Array | None]) -> tuple[Array, Array]:
        """The targets (targets, pixels), and which pixels have too few clear dates for them.
        Those get arbitrary values."""
        pixels = values.shape[1]
        kind, clear = np.result_type(values.dtype, np.float32), np.zeros(pixels, bool)
        spikes = self._spikes(values, gaps)
        is_whole = all(gap is gaps[0] for gap in gaps) and not any(map(len, spikes.values()))
        if self.targets == self.sources and is_whole:
            return values.astype(kind, copy=False), clear if gaps[0] is None else gaps[0]
        out, unfit = np.empty((len(self.targets), pixels), kind), clear.copy()
        for variable, places in self._tracks.items():
            own = np.array([clear if gaps[place] is None else gaps[place] for place in places])
            unfit |= self.too_cloudy(own)
            for row, place in zip(own, places) if spikes and variable in self.despiked else ():
                row[spikes.get(self.sources[place].time, [])] = True
            # No time is spent on those, which may be a whole border.
            own &= ~unfit
            rows = [at for at, target in enumerate(self.targets) if target.variable == variable]
            in_place = places == list(range(len(values)))
            interpolate(
                np.ascontiguousarray(values if in_place else values[places]),
                own,
                np.array([self.sources[place].time for place in places], float),
                [self.targets[row].time for row in rows],
                [out[row] for row in rows],
            )
        return out, unfit
