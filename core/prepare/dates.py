"""Dates in the names of bands and files. A date is held as its day number, `date.toordinal`."""

from __future__ import annotations

import re
from calendar import monthrange
from datetime import date
from functools import lru_cache

_YEAR = r"(?P<year>19[7-9]\d|20\d\d)"
_MONTH, _DAY = r"(?P<month>[01]\d)", r"(?P<day>[0-3]\d)"
_DAY_OF_YEAR = r"(?P<ordinal>[0-3]\d\d)"
_PATTERNS = [
    re.compile(rf"(?<!\d){pattern}(?!\d)")
    for pattern in (
        # Landsat before Collection 1, where the path and the row run into the date.
        rf"L[CEMOT]\d{{7}}{_YEAR}{_DAY_OF_YEAR}[A-Z]{{3}}\d\d",
        rf"{_YEAR}(?P<mark>[-_./]?){_MONTH}(?P=mark){_DAY}(?:T?\d{{6}}|T[\d:.]+Z?)?",
        rf"(?<=doy){_YEAR}{_DAY_OF_YEAR}\d{{6}}",
        rf"{_YEAR}{_DAY_OF_YEAR}(?:T\d{{6}})?",
        rf"{_YEAR}-{_MONTH}",
    )
]
DAYS_IN_A_YEAR = 365.25
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {
    **{word: number for number, name in enumerate(_MONTHS, 1) for word in (name, name[:3])},
    "sept": 9,
}
_TIME_AXIS = re.compile(r"(?i)\s*([a-z]+?)s? since (\d+)-(\d+)-(\d+)(?:[ T](\d+):)?")
_DAYS_PER_UNIT = {"day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_COMMON_YEAR = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_LEAP_YEAR = (31, 29, *_COMMON_YEAR[2:])
# Climate models use calendars in which every year is alike.
_MONTH_LENGTHS = {
    "noleap": _COMMON_YEAR,
    "365_day": _COMMON_YEAR,
    "all_leap": _LEAP_YEAR,
    "366_day": _LEAP_YEAR,
    "360_day": (30,) * 12,
}


@lru_cache(maxsize=4096)
def split_date(text: str) -> tuple[int | None, str]:
    """The first date in a name, and the name without it. Products give the day of acquisition
    before the day of processing."""
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            if day := _day_of(match.groupdict()):
                return day, f"{text[: match.start()]} {text[match.end() :]}"
    return None, text


def _day_of(parts: dict[str, str]) -> int | None:
    year = int(parts["year"])
    if "ordinal" in parts:
        ordinal = int(parts["ordinal"])
        return date(year, 1, 1).toordinal() + ordinal - 1 if 1 <= ordinal <= 366 else None
    try:
        return date(year, int(parts["month"]), int(parts.get("day", 15))).toordinal()
    except ValueError:
        return None


def month_in(word: str) -> int | None:
    """From 1 to 12, for a month's English name in lower case, whole or in three letters."""
    return _MONTH_NUMBERS.get(word)


def axis_day(elapsed: float, units: str, calendar: str) -> int | None:
    """The day at a value of a netCDF time axis, whose units are such as "days since 2000-1-1"."""
    axis = _TIME_AXIS.match(units)
    if not axis:
        return None
    unit, (year, month, day) = axis[1].lower(), map(int, axis.groups()[1:4])
    lengths = _MONTH_LENGTHS.get(calendar.lower())
    try:
        if unit in ("month", "year"):
            years, month = divmod(month - 1 + int(elapsed * (12 if unit == "year" else 1)), 12)
            return _nearest_real_day(year + years, month + 1, day)
        # The margin is for hours and seconds, whose share of a day is rounded.
        days = int((elapsed * _DAYS_PER_UNIT[unit] + int(axis[5] or 0) / 24 + 1e-7) // 1)
        if not lengths:
            return date.fromordinal(date(year, month, day).toordinal() + days).toordinal()
        years, rest = divmod(sum(lengths[: month - 1]) + day - 1 + days, sum(lengths))
        month = next(count for count in range(1, 13) if sum(lengths[:count]) > rest)
        return _nearest_real_day(year + years, month, rest - sum(lengths[: month - 1]) + 1)
    except (KeyError, ValueError, OverflowError):
        return None


def _nearest_real_day(year: int, month: int, day: int) -> int:
    """30 February is the last day of that month."""
    return date(year, month, min(day, monthrange(year, month)[1])).toordinal()


def date_text(day: float) -> str:
    return date.fromordinal(int(day)).isoformat()


def new_year_before(day: float) -> int:
    """The number of the last day of the year before, from which days of the year count."""
    return date(date.fromordinal(int(day)).year, 1, 1).toordinal() - 1


def years_later(day: float, years: int) -> float:
    """The same day of the year. Composites of 8 or 16 days keep theirs in a leap year."""
    year = date.fromordinal(int(day)).year + years
    return day - new_year_before(day) + date(year, 1, 1).toordinal() - 1
