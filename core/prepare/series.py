"""Which bands of an image are one variable on several dates."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import LandClassError
from .band_names import BandLabel, plain_words
from .dates import date_text, month_in, split_date
from .words import is_imagery, words_of

Labels = Sequence[BandLabel]

# Days between two acquisitions of one day in one file. It keeps them in order.
_MOMENT = 1e-4
_MIN_UNDATED_STEPS = 3
_TIME_WORDS = frozenset(("date", "day", "doy", "week", "month", "time"))


def tracks(labels: Labels) -> dict[str, list[int]]:
    """For each variable of a series, its bands in the order of time."""
    places: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        if label.step is not None:
            places.setdefault(label.variable, []).append(place)
    return {name: sorted(places[name], key=lambda at: labels[at].time) for name in places}


def times_of(labels: Labels) -> list[float]:
    return sorted({label.time for label in labels if label.step is not None})


def is_dated(labels: Labels) -> bool:
    return any(label.day and label.step is not None for label in labels)


def time_text(label: BandLabel) -> str:
    return date_text(label.day) if label.day else f"date {int(label.time) + 1}"


def title_of(variable: str, labels: Labels) -> str:
    """A variable in a band's name. A lone one that had no name needs none."""
    return "" if list(tracks(labels)) == [variable] == ["band 1"] else variable


def at_time_of(when: BandLabel, title: str) -> BandLabel:
    """A label for something else on the same date, with a name that gives that away."""
    name = f"{date_text(when.day)} {title}" if when.day else f"{title} {int(when.time) + 1}"
    return replace(when, name=name.strip(), variable=title)


def at_regular_step(labels: Labels, days: int) -> list[BandLabel]:
    """Every variable from the first date up to the last, and then the bands outside the series."""
    times, regular = times_of(labels), []
    firsts = [labels[places[0]] for places in tracks(labels).values()]
    titles = [title_of(first.variable, labels) for first in firsts]
    steps = range(int(times[0]), int(times[-1]) + 1, days)
    for step, day in enumerate(steps):
        for first, title in zip(firsts, titles):
            name = f"{date_text(day)} {title}".strip()
            regular.append(replace(first, name=name, day=day, step=step, steps=len(steps)))
    return regular + [label for label in labels if label.step is None]


def describe_dates(labels: Labels) -> str:
    times = times_of(labels)
    if is_dated(labels):
        return f"{len(times)} dates from {date_text(times[0])} to {date_text(times[-1])}"
    return f"{len(times)} dates, evenly spaced"


def by_dates(labels: Labels) -> list[BandLabel]:
    """The labels, with steps for each variable that has several dates. Bands that share a
    variable and a date are told apart by the other words in their names, or else by their order."""
    usual = _bands_per_day(labels)
    wordings: dict[str, list[list[str]]] = {}
    for label in labels:
        own = wordings.setdefault(label.variable, [])
        if label.day and usual[label.variable] > 1 and plain_words(label.name) not in own:
            own.append(plain_words(label.name))
    seen: Counter[tuple[str, float | None]] = Counter()
    stepped = []
    for label in labels:
        if label.day and usual[label.variable]:
            repeat, position = divmod(seen[label.variable, label.day], usual[label.variable])
            seen[label.variable, label.day] += 1
            variable = label.variable
            if len(wordings[variable]) == usual[variable]:
                # Such as ndvi_min and ndvi_max, in whichever order they come.
                position = wordings[variable].index(plain_words(label.name))
            if usual[variable] > 1 or not variable:
                variable = f"{variable or 'band'} {position + 1}"
            label = replace(label, variable=variable, day=label.day + repeat * _MOMENT, step=0)
        stepped.append(label)
    return numbered(stepped)


def _bands_per_day(labels: Labels) -> dict[str, int]:
    """How many bands each dated variable has on most of its days; 0 where there is no such
    number. A day that has more of them has two acquisitions."""
    on_day = Counter((label.variable, label.day) for label in labels if label.day)
    counts_of: dict[str, list[int]] = {}
    for (variable, _), count in on_day.items():
        counts_of.setdefault(variable, []).append(count)
    usual = {}
    for variable, counts in counts_of.items():
        middle = sorted(counts)[len(counts) // 2]
        usual[variable] = middle if counts.count(middle) > max(len(counts) / 2, 1) else 0
    return usual


def by_names(labels: Labels) -> list[BandLabel]:
    """With steps where undated names are months, or one index and a number: ndvi_1, ndvi_2."""
    groups: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        groups.setdefault(label.variable, []).append(place)
    stepped = list(labels)
    for variable, places in groups.items():
        if len(places) < _MIN_UNDATED_STEPS:
            continue
        names = [labels[place].name for place in places]
        order = _month_order(names) or _number_order(names, variable)
        for step, at in enumerate(order):
            label = labels[places[at]]
            stepped[places[at]] = replace(label, variable=variable or "band 1", day=None, step=step)
    return numbered(stepped)


def _month_order(names: Sequence[str]) -> list[int]:
    """A season may run across New Year: it starts after its longest gap, unless the bands
    come in a cycle already."""
    words = [words_of(name) for name in names]
    months = [next(filter(None, map(month_in, own)), 0) for own in words]
    if not all(months):
        return []
    years = list(map(_year_in, words))
    places = list(range(len(names)))
    steps = np.diff(months) % 12
    if len(set(zip(years, months))) < len(names):
        # Either several years in turn, or the bands of one month's scene.
        return places if np.all(steps == 1) else []
    if all(years):
        return sorted(places, key=lambda at: (years[at], months[at]))
    if steps.sum() < 12:
        return places
    present = sorted(set(months))
    gaps = (np.array(present) - np.roll(present, 1)) % 12
    first = present[int(np.argmax(gaps))]
    return sorted(places, key=lambda at: (months[at] - first) % 12)


def _year_in(words: Sequence[str]) -> int:
    return next((int(word) for word in words if re.fullmatch(r"\d{4}", word)), 0)


def _number_order(names: Sequence[str], variable: str) -> list[int]:
    words = [words_of(name) for name in names]
    # Names that differ in a word, as ndvi_mean and ndvi_max do, are different things.
    stems = {tuple(word for word in own if not word.isdigit()) for own in words}
    counts_time = not _TIME_WORDS.isdisjoint(variable.split())
    if len(stems) > 1 or not (is_imagery(variable) or counts_time):
        return []
    numbers = [tuple(int(word) for word in own if word.isdigit()) for own in words]
    # NDVI_10, NDVI_50 and NDVI_90 are percentiles.
    lasts = {own[-1] for own in numbers if own}
    if len(lasts) == len(numbers) and lasts <= set(range(0, 101, 5)):
        return []
    return sorted(range(len(names)), key=numbers.__getitem__)


def in_order(labels: Labels, per_date: int, days: Sequence[int] = ()) -> list[BandLabel]:
    """With steps for bands that come date by date, so many for each."""
    dates, rest = divmod(len(labels), per_date)
    if rest or dates < 2 or len(days) not in (0, dates):
        raise LandClassError(
            f"{len(labels)} bands do not make {len(days) or 'several'} dates of {per_date} each. "
            "Check Dates, Bands for each date, and Bands."
        )
    variables = [label.variable for label in labels[:per_date]]
    if len(set(variables) - {""}) < per_date:
        variables = [f"band {number}" for number in range(1, per_date + 1)]
    stepped = []
    for place, label in enumerate(labels):
        step, position = divmod(place, per_date)
        day = days[step] + days[:step].count(days[step]) * _MOMENT if days else None
        stepped.append(replace(label, variable=variables[position], day=day, step=step))
    return numbered(stepped)


def stated(labels: Labels, dates: str, per_date: int | None) -> list[BandLabel]:
    """As the user states it, by a list of dates, a number of bands for each, or both."""
    days = []
    for word in filter(None, re.split(r"[\s,;]+", dates)):
        day = split_date(word)[0]
        if day is None:
            raise LandClassError(f"Dates: “{word}” is not a date such as 2024-05-31, or “none”.")
        days.append(day)
    return in_order(labels, per_date or max(len(labels) // len(days), 1), days)


def numbered(labels: Labels) -> list[BandLabel]:
    """With the steps counted afresh. A variable that has one date is no series."""
    counted = list(labels)
    for places in tracks(labels).values():
        for step, place in enumerate(places):
            counted[place] = replace(labels[place], step=step, steps=len(places))
        if len(places) == 1:
            counted[places[0]] = replace(labels[places[0]], step=None, steps=None)
    return counted


def time_order(labels: Labels) -> list[int]:
    """The places of the bands, with a series put in the order of time if it is not so already."""
    order, variables = list(range(len(labels))), tracks(labels)
    if all(places == sorted(places) for places in variables.values()):
        return order
    rank = {variable: at for at, variable in enumerate(variables)}
    slots = [place for place in order if labels[place].step is not None]
    by_time = sorted(slots, key=lambda at: (labels[at].time, rank[labels[at].variable]))
    for slot, place in zip(slots, by_time):
        order[slot] = place
    return order


def look_like_clouds(gaps: Array) -> bool:
    """For the gaps (bands, rows, columns) in some rows of an image. A single scene's gaps lie
    along its edge, or at about the same place in every band, as Landsat 7's stripes do. Clouds
    lie amid data, and elsewhere on each date."""
    from_left = np.logical_or.accumulate(~gaps, axis=2)
    from_right = np.logical_or.accumulate(~gaps[..., ::-1], axis=2)[..., ::-1]
    rows_above = np.logical_or.accumulate(~gaps, axis=1)
    rows_below = np.logical_or.accumulate(~gaps[:, ::-1], axis=1)[:, ::-1]
    amid = gaps & ((from_left & from_right) | (rows_above & rows_below))
    passing = amid & (gaps.mean(axis=0) <= 2 / 3)
    if 2 * np.count_nonzero(passing) <= np.count_nonzero(amid):
        return False
    return len({band.tobytes() for band in passing if band.any()}) >= _MIN_UNDATED_STEPS
