"""Statistics of each pixel over its clear dates."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..choices import Choice

_CHUNK_VALUES = 100_000
_MIN_CHUNK_PIXELS = 8_192
_MAX_NETWORK_DATES = 40


class Statistic(Choice):
    MEDIAN = "median"
    MINIMUM = "minimum"
    P10 = "p10"
    P25 = "p25"
    P75 = "p75"
    P90 = "p90"
    MAXIMUM = "maximum"
    AMPLITUDE = "amplitude"
    PEAK = "peak"


_QUANTILES = {
    Statistic.MINIMUM: 0,
    Statistic.P10: 0.1,
    Statistic.P25: 0.25,
    Statistic.MEDIAN: 0.5,
    Statistic.P75: 0.75,
    Statistic.P90: 0.9,
    Statistic.MAXIMUM: 1,
}


def summarise(values: Array, days: Array, wanted: Sequence[Statistic], out: Array) -> None:
    """Into out (statistics, pixels), for values (dates, pixels) with NaN for gaps. The peak is
    given as its entry in `days`."""
    step = max(_CHUNK_VALUES // len(values), 1) | 1
    for start in range(0, values.shape[1], step):
        # Turning a compact copy is several times faster than turning a slice.
        part = values[:, start : start + step].copy()
        ordered = np.array(part.T, order="C")
        ordered.sort(axis=1)
        clear = np.add.reduce((part == part).view(np.uint8), axis=0, dtype=np.uint16)
        last = np.maximum(clear, 1) - 1
        for statistic, row in zip(wanted, out[:, start : start + step]):
            if statistic is Statistic.AMPLITUDE:
                row[:] = _quantile(ordered, last, 1) - ordered[:, 0]
            elif statistic is Statistic.PEAK:
                first = (part == _quantile(ordered, last, 1)).argmax(axis=0)
                row[:] = np.where(clear > 0, days[first], np.nan)
            else:
                row[:] = _quantile(ordered, last, _QUANTILES[statistic])


def _quantile(ordered: Array, last: Array, share: float) -> Array:
    """Of each row's entries up to its `last`, between the two nearest."""
    place = last * float(share)
    below = place.astype(np.intp)
    starts = np.arange(len(ordered), dtype=np.intp) * ordered.shape[1]
    low, high = (ordered.take(starts + at) for at in (below, np.minimum(below + 1, last)))
    return low + (high - low) * (place - below)


def median(rows: Sequence[Array], gaps: Sequence[Array], out: Array) -> Array:
    """Into `out`, the median of each pixel's clear values among some rows (pixels). Gives the
    pixels that have none, whose result is arbitrary."""
    if not rows:
        return np.ones(len(out), bool)
    step = max(_CHUNK_VALUES // len(rows), _MIN_CHUNK_PIXELS)
    missing = np.zeros(len(out), np.min_scalar_type(len(rows)))
    for gap in gaps:
        missing += gap
    for start in range(0, len(out), step):
        part = slice(start, start + step)
        values = np.array([row[part] for row in rows], out.dtype)
        # Gaps go to the end of the order.
        np.copyto(values, np.inf, where=np.array([gap[part] for gap in gaps]))
        values = _sorted_down(values)
        clear = len(rows) - missing[part]
        # Clouds come in patches, so copying whole rows under a mask beats picking by index.
        low, high = values[0].copy(), values[0].copy()
        for place in range(1, len(rows) // 2 + 1):
            np.copyto(low, values[place], where=clear > 2 * place)
            np.copyto(high, values[place], where=clear >= 2 * place)
        out[part] = low / 2 + high / 2
    return missing == len(rows)


def _sorted_down(values: Array) -> Array:
    """Each column of values (dates, pixels), in order. For few dates, comparing whole rows in a
    fixed pattern is several times faster than sorting each pixel's."""
    if len(values) > _MAX_NETWORK_DATES:
        turned = np.ascontiguousarray(values.T)
        turned.sort(axis=1)
        return turned.T
    for first, second in _sorting_network(len(values)):
        lower = np.minimum(values[first], values[second])
        np.maximum(values[first], values[second], out=values[second])
        values[first] = lower
    return values


@lru_cache
def _sorting_network(count: int) -> list[tuple[int, int]]:
    """The pairs to put in order, by Batcher's merge exchange (Knuth's Algorithm 5.2.2M)."""
    pairs, top = [], 1 << max(count - 1, 1).bit_length() - 1
    bit = top
    while bit:
        span, wanted, distance = top, 0, bit
        while distance:
            pairs += [(at, at + distance) for at in range(count - distance) if at & bit == wanted]
            span, wanted, distance = span // 2, bit, span - bit
        bit //= 2
    return pairs
