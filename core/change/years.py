"""Whether a series is one period or several years."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

import numpy as np

_MAX_SEASON_DAYS = 366
_MAX_GAP_DAYS = 240


def year_of(day: float) -> int:
    return date.fromordinal(int(day)).year


def bands_by_year(days: Sequence[float | None]) -> dict[int | None, list[int]]:
    """The bands of each calendar year, given each band's day. One with no day, such as a DEM,
    serves every year.

    A season that runs over New Year stays whole, under its last year. It is one season if it
    lasts no more than a year and has no gap of eight months.
    """
    known = sorted({day for day in days if day})
    if not known:
        return {None: list(range(len(days)))}
    if known[-1] - known[0] <= _MAX_SEASON_DAYS and np.all(np.diff(known) <= _MAX_GAP_DAYS):
        return {year_of(known[-1]): list(range(len(days)))}
    return {
        year: [band for band, day in enumerate(days) if not day or year_of(day) == year]
        for year in sorted(set(map(year_of, known)))
    }
