"""A saved model's bands, and which bands of another image they are."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ..classify.privacy import rounded_range, rounded_within
from ..errors import MAX_BANDS, LandClassError, listed
from ..prepare import series
from ..prepare.band_names import BandLabel, is_placeholder, read_label
from ..prepare.dates import DAYS_IN_A_YEAR, date_text, years_later
from ..prepare.series import Labels
from ..prepare.units import Unit
from ..prepare.words import COLOURS, is_measure, measure_in
from ..scaling import Summary
from ..stored import Stored, read_number, require

_NUMBER_IN_A_FILE = re.compile(r".* band \d+( \(\d+\))?")
# A model's date is covered by an image's within a month, or within the model's own usual step.
_NEAR_DAYS = 31
_LEAST_COVERED = 0.8


@dataclass(frozen=True)
class BandRange:
    name: str
    low: float
    high: float
    mean: float
    label: BandLabel | None = None
    """None in a version 1 model, which holds names only."""
    records_unit: bool = True
    """False before version 3."""

    def to_stored(self) -> Stored:
        stored: Stored = {"name": self.name, "low": self.low, "high": self.high, "mean": self.mean}
        if self.label:
            stored["variable"] = self.label.variable
            if self.records_unit:
                stored["unit"] = self.label.unit.value
            if self.label.category is not None:
                stored["category"] = self.label.category
            if self.label.step is not None:
                stored.update(day=self.label.day, step=self.label.step, steps=self.label.steps)
        return stored

    @classmethod
    def from_stored(cls, stored: Stored) -> BandRange:
        low, high, mean = (read_number(stored, key) for key in ("low", "high", "mean"))
        name = str(stored["name"])
        label = BandLabel(name, str(stored["variable"])) if "variable" in stored else None
        if label and "unit" in stored:
            label = replace(label, unit=Unit(stored["unit"]))
        if label and "category" in stored:
            label = replace(label, category=str(stored["category"]))
        if label and "step" in stored:
            step, steps = (int(read_number(stored, key, 0)) for key in ("step", "steps"))
            day = None if stored["day"] is None else read_number(stored, "day", 1000)
            require(step < steps <= MAX_BANDS and (day or 0) < date(9000, 1, 1).toordinal(), "date")
            label = replace(label, day=day, step=step, steps=steps)
        return cls(name, low, high, mean, label, "unit" in stored)


def bands_of(labels: Labels, summary: Summary) -> list[BandRange]:
    columns = zip(summary.low.tolist(), summary.high.tolist(), summary.mean.tolist())
    # Rounded, since the exact ends are the values of training pixels.
    return [
        BandRange(label.name, *rounded_range(low, high), rounded_within(mean, low, high), label)
        for label, (low, high, mean) in zip(labels, columns)
    ]


def label_of(name: str) -> BandLabel:
    """For a band or a field of which only the name is known."""
    unnamed = is_placeholder(name) or _NUMBER_IN_A_FILE.fullmatch(name)
    return BandLabel(name) if unnamed else read_label(name)


def labels_of(bands: Sequence[BandRange]) -> list[BandLabel]:
    if all(band.label for band in bands):
        return [band.label for band in bands if band.label]
    return series.by_dates([label_of(band.name) for band in bands])


def _is_unnamed(label: BandLabel) -> bool:
    return not label.variable and is_placeholder(label.name)


def _plain_name(label: BandLabel) -> str:
    return " ".join(re.split(r"[\s_]+", label.name.casefold()))


_KEYS: list[Callable[[BandLabel], str]] = [
    lambda label: label.variable if is_measure(label.variable) else _plain_name(label),
    _plain_name,
    lambda label: label.name,
    lambda label: label.variable,
    lambda label: measure_in(label.name) if label.variable else "",
]


def _matched_by(key: Callable[[BandLabel], str], wanted: Labels, present: Labels) -> dict[int, int]:
    """The place of each named band whose key is its own, on both sides."""

    def places(labels: Labels) -> dict[str, int]:
        keys = ["" if _is_unnamed(label) else key(label) for label in labels]
        return {name: at for at, name in enumerate(keys) if name and keys.count(name) == 1}

    there = places(present)
    return {place: there[name] for name, place in places(wanted).items() if name in there}


def _by_name(wanted: Labels, present: Labels) -> list[int] | None:
    unnamed = [place for place, label in enumerate(wanted) if _is_unnamed(label)]
    counted = unnamed or any(_NUMBER_IN_A_FILE.fullmatch(label.name) for label in wanted)
    if counted and len(wanted) != len(present):
        return None
    for key in _KEYS:
        matched = _matched_by(key, wanted, present)
        if matched and len(matched) + len(unnamed) == len(wanted):
            matched.update(zip(unnamed, sorted({*range(len(present))} - {*matched.values()})))
            order = [matched[place] for place in range(len(wanted))]
            colours = [(band.variable, present[at].variable) for band, at in zip(wanted, order)]
            if not any(a != b and a in COLOURS and b in COLOURS for a, b in colours):
                return order
    return None


def _disagree(first: str, other: str) -> bool:
    """Whether two variables are known to be different things. Band 4 may well be red."""
    numbered = [bool(re.match(r"b\d", variable)) for variable in (first, other)]
    return first != other and is_measure(first) and is_measure(other) and numbered[0] == numbered[1]


def match_bands(wanted: Labels, present: Labels, what: str, chosen: bool = False) -> list[int]:
    """The place among those present of each band that a model wants: by real names, and else in
    order, unless the names tell against that and the user has not `chosen` the bands."""
    if order := _by_name(wanted, present):
        return order
    in_order = len(wanted) == len(present)
    if in_order and not chosen:
        moved = any(
            a != b for key in _KEYS[:2] for a, b in _matched_by(key, wanted, present).items()
        )
        other = any(_disagree(a.variable, b.variable) for a, b in zip(wanted, present))
        in_order = not moved and not other
    if not in_order:
        or_list = ", or list them in its order under Bands" if what == "bands" else ""
        raise LandClassError(
            f"The model needs {len(wanted)} {what} ({listed(label.name for label in wanted)}), but "
            f"was given {len(present)} ({listed(label.name for label in present) or 'none'}). "
            f"Give it the same ones{or_list}."
        )
    return list(range(len(wanted)))


def match_series(wanted: Labels, present: Labels, chosen: bool) -> list[BandLabel]:
    """What to make of an image's series for each band of a model's: the same variable at the
    same time of the year."""
    mine, theirs = series.tracks(wanted), series.tracks(present)
    order = match_bands([*map(label_of, mine)], [*map(label_of, theirs)], "bands a date", chosen)
    same_count = len(series.times_of(wanted)) == len(series.times_of(present))
    # Two scenes are a before and an after, whenever they were taken.
    by_season = series.is_dated(wanted) and series.is_dated(present)
    by_season = by_season and not (same_count and len(series.times_of(present)) == 2)
    years = _years_apart(series.times_of(wanted), series.times_of(present)) if by_season else 0

    targets: dict[int, BandLabel] = {}
    for places, match in zip(mine.values(), order):
        own = [present[place] for place in list(theirs.values())[match]]
        for rank, place in enumerate(places):
            band = wanted[place]
            if by_season:
                day = years_later(band.time, years)
                name = f"{date_text(day)} {series.title_of(own[0].variable, present)}".strip()
                interpolated = replace(own[0], name=name, day=day)
                targets[place] = next(
                    (label for label in own if abs(label.time - day) < 1e-6), interpolated
                )
            elif len(own) == band.steps:
                targets[place] = own[band.step or 0]
            elif len(own) == len(places):
                targets[place] = own[rank]
            else:
                raise LandClassError(
                    f"The model learnt from {band.steps} dates, but the image has {len(own)}, and "
                    "they cannot be paired unless both are dated. Give it the same number."
                )
    lone, there = (
        [label for label in labels if label.step is None] for labels in (wanted, present)
    )
    matched = match_bands(lone, there, "bands beside the series", chosen) if lone else []
    others = iter(there[place] for place in matched)
    return [targets.get(place) or next(others) for place in range(len(wanted))]


def _years_apart(learnt: list[float], given: list[float]) -> int:
    """The whole years to add to a model's dates, so that an image's cover them."""
    near = max(_NEAR_DAYS, float(np.median(np.diff(learnt))) if len(learnt) > 1 else 0)
    first, last = (round((end - learnt[0]) / DAYS_IN_A_YEAR) for end in (given[0], given[-1]))

    def covered(years: int) -> float:
        days = np.array(learnt) + years * DAYS_IN_A_YEAR
        return float(np.mean(np.abs(days[:, None] - given).min(axis=1) <= near))

    years = max(sorted(range(first - 1, last + 1), key=abs), key=covered)
    if covered(years) < _LEAST_COVERED:
        raise LandClassError(
            f"The model learnt from {date_text(learnt[0])} to {date_text(learnt[-1])}. The image "
            f"runs from {date_text(given[0])} to {date_text(given[-1])}, and has a date near only "
            f"{covered(years):.0%} of the model's in the year. Give it the same seasons, or state "
            "Dates as none to pair the bands in order."
        )
    return years
