"""Clouds that the mask missed, found as spikes in a pixel's series.

A spike lasts one date: the clear dates on both sides are near in time, and unlike it. A harvest is
none, since the crop takes weeks to grow back. Nor is a flood, which turns a vegetation index
negative and darkens the near infrared, where a cloud does neither. The rules go by ratios, so the
scale of the values does not matter.

At either end of a series nothing shows whether the ground stayed so. There only reflectance can
tell, and it must stand out more than stubble does from a ripe crop.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Array, members

VEGETATION_INDICES = ("ndvi", "evi", "savi")
# A cloud stands out most in the first.
_VISIBLE = ("blue", "green", "red")
_MAX_DAYS_TO_NEIGHBOUR = 35
# A dip is under this share of both neighbours. The share falls as plants get time to grow back.
_DAYS_TO_NEXT, _MAX_SHARE_IN_A_DIP = (16, 30), (0.5, 0.2)
# Below this share of its neighbours, a dip is open water.
_MIN_SHARE_IN_A_DIP = -0.1
_MIN_BRIGHTENING, _MIN_BRIGHTENING_AT_AN_END = 2, 3
_MIN_SHARE_OF_INFRARED = 0.9
_MIN_DATES = 5


def telling_variables(variables: list[str]) -> list[str]:
    """Those of a series' variables that `find_spikes` goes by. Empty if it can tell nothing."""
    visible = [colour for colour in _VISIBLE if colour in variables]
    if visible and "nir" in variables:
        return [visible[0], "nir"]
    return [index for index in VEGETATION_INDICES if index in variables][:1]


def find_spikes(series: Mapping[str, Sequence[Array]], gaps: Array, days: Array) -> list[Array]:
    """For each date, the pixels that have a spike. `series` has the values (dates, pixels) of the
    `telling_variables`, in their order; `gaps` is (dates, pixels) and `days` (dates,), rising."""
    if len(days) < _MIN_DATES:
        return [np.zeros(0, np.intp)] * len(days)
    values, *infrared = series.values()
    date, pixel, earlier, later = _suspects(values, gaps, are_bright=bool(infrared))
    days_to_next = days[later] - days[date]
    is_spike = np.maximum(days[date] - days[earlier], days_to_next) <= _MAX_DAYS_TO_NEIGHBOUR

    track = infrared[0] if infrared else values
    own, before, after = (_taken(track, dates, pixel) for dates in (date, earlier, later))
    lower = np.minimum(before, after)
    if infrared:
        is_spike &= own >= _MIN_SHARE_OF_INFRARED * lower
    else:
        deepest = np.interp(days_to_next, _DAYS_TO_NEXT, _MAX_SHARE_IN_A_DIP)
        is_spike &= (own < deepest * lower) & (own >= _MIN_SHARE_IN_A_DIP * lower)
    date, pixel = date[is_spike], pixel[is_spike]
    for inwards in (np.argsort(days), np.argsort(-days)) if infrared else ():
        near = inwards[np.abs(days[inwards] - days[inwards[0]]) <= _MAX_DAYS_TO_NEIGHBOUR]
        end_date, end_pixel = _bright_ends(values, track, gaps, near)
        date, pixel = np.append(date, end_date), np.append(pixel, end_pixel)
    return [pixel[rows] for rows in members(date, len(days))]


def _bright_ends(
    visible: Sequence[Array], infrared: Sequence[Array], gaps: Array, dates: Array
) -> tuple[Array, Array]:
    """The dates and pixels where the first clear one of `dates` is a cloud beside the next two."""
    seen, end_date, next_date = np.zeros((3, gaps.shape[1]), np.int16)
    end_value, inner_value = np.zeros((2, gaps.shape[1]), np.float32)
    for date in dates.tolist():
        is_clear = ~gaps[date]
        seen += is_clear
        is_end, is_next = is_clear & (seen == 1), is_clear & (seen == 2)
        end_date[is_end], next_date[is_next] = date, date
        np.copyto(end_value, visible[date], where=is_end)
        is_inner = is_next | is_clear & (seen == 3)
        np.maximum(inner_value, visible[date], out=inner_value, where=is_inner)
    stands_out = end_value > _MIN_BRIGHTENING_AT_AN_END * inner_value
    pixel = np.flatnonzero(stands_out & (seen >= 3) & (inner_value > 0))
    own, beside = (_taken(infrared, date[pixel], pixel) for date in (end_date, next_date))
    pixel = pixel[own >= _MIN_SHARE_OF_INFRARED * beside]
    return end_date[pixel], pixel


def _taken(track: Sequence[Array], date: Array, pixel: Array) -> Array:
    values = np.empty(len(date), np.float32)
    for row, rows in zip(track, members(date, len(track))):
        values[rows] = row[pixel[rows]]
    return values


def _suspects(values: Sequence[Array], gaps: Array, are_bright: bool) -> list[Array]:
    """Where a value is twice both its clear neighbours, or else half of both: the date, the pixel,
    and those neighbours' dates."""
    factor = np.float32(_MIN_BRIGHTENING if are_bright else max(_MAX_SHARE_IN_A_DIP))
    stands_out = np.greater if are_bright else np.less
    # What each pixel's next clear value must pass, to stand out from its last.
    limit = np.full(gaps.shape[1], np.nan, np.float32)
    # The few pixels whose last clear value did so, with that value and its date.
    waiting, odd_value, odd_date = np.zeros(0, np.intp), limit[:0], np.zeros(0, np.intp)
    parts = []
    for date, (row, gap) in enumerate(zip(values, gaps)):
        row, is_hidden = row.astype(np.float32, copy=False), gap[waiting]
        following = row[waiting]
        ends = ~is_hidden & stands_out(odd_value, factor * following) & (following > 0)
        parts.append([odd_date[ends], waiting[ends], np.full(np.count_nonzero(ends), date)])
        odd = np.flatnonzero(stands_out(row, limit) > gap)
        odd = odd[limit[odd] > 0]
        waiting = np.append(waiting[is_hidden], odd)
        odd_value = np.append(odd_value[is_hidden], row[odd])
        odd_date = np.append(odd_date[is_hidden], np.full(len(odd), date))
        limit = np.where(gap, limit, factor * row) if gap.any() else factor * row
    dates, pixels, later = (np.concatenate(column).astype(np.intp) for column in zip(*parts))
    earlier = dates - 1
    while (is_gap := gaps[earlier, pixels]).any():
        earlier -= is_gap
    return [dates, pixels, earlier, later]
