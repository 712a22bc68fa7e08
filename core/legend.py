"""Classes: their codes, names and colours, and when two of them are the same class."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from .arrays import Array
from .errors import LandClassError, listed
from .monitor import SILENT, Monitor

ClassKey = Union[int, str]

UNCLASSIFIED = "Unclassified"
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,9})(?:[.,]0+)?")


def tidy(value: object) -> str:
    """A value as text, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def class_key(value: object) -> ClassKey | None:
    """What identifies a class: 3, 3.0 and "3" are one code; case and spaces do not count."""
    if value is None or value != value:
        return None
    text = tidy(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return int(whole[1]) if whole else text.casefold() or None


@dataclass(frozen=True)
class Legend:
    codes: tuple[int, ...]
    names: tuple[str, ...]
    made_up: bool = False
    """Whether the codes merely number the names. Such codes are never matched."""
    colours: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def values(self) -> tuple[Any, ...]:
        """Each class as the user knows it, for a field or a table."""
        return self.names if self.made_up else self.codes

    def subset(self, places: Sequence[int] | Array) -> Legend:
        codes, names, colours = (
            tuple(part[place] for place in places if part)
            for part in (self.codes, self.names, self.colours)
        )
        return Legend(codes, names, self.made_up, colours)  # type: ignore[arg-type]

    def positions(self) -> dict[ClassKey | None, int]:
        """The position of each class, by name and by any code that the user supplied."""
        found = {class_key(name): place for place, name in enumerate(self.names)}
        if not self.made_up:
            found.update({code: place for place, code in enumerate(self.codes)})
        return found


def classes_of(values: Sequence[object], monitor: Monitor = SILENT) -> tuple[Legend, Array]:
    """The classes among some values, and the position of each value's class, or -1 for none."""
    spellings: dict[ClassKey, Counter[str]] = defaultdict(Counter)
    keys = {}
    for value, count in Counter(values).items():
        keys[value] = key = class_key(value)
        if key is not None:
            spellings[key][str(value if isinstance(key, str) else key)] += count
    ordered = sorted(spellings, key=lambda key: (isinstance(key, str), key))
    names = []
    for key in ordered:
        used = spellings[key]
        names.append(tidy(min(used, key=lambda spelling: (-used[spelling], spelling))))
        if len(used) > 1:
            variants = listed(f"“{spelling}”" for spelling in used)
            monitor.info(f"{variants} are taken as one class, “{names[-1]}”.")
    made_up = any(isinstance(key, str) for key in ordered)
    codes = range(1, len(ordered) + 1) if made_up else map(int, ordered)
    place: dict[ClassKey | None, int] = {key: index for index, key in enumerate(ordered)}
    index = np.array([place.get(keys[value], -1) for value in values], np.intp)
    return Legend(tuple(codes), tuple(names), made_up), index


def match(mapped: Legend, other: Legend, source: str) -> tuple[Legend, Array]:
    """The map's legend followed by the classes that only the other has, and the position in it
    of each of the other's classes."""
    known = mapped.positions()
    names, places = list(mapped.names), []
    for name, value in zip(other.names, other.values):
        by_name = known.get(class_key(name)) if isinstance(class_key(name), str) else None
        place = known.get(class_key(value)) if by_name is None else by_name
        if place is None:
            place = len(names)
            names.append(name)
        places.append(place)
    if min(places, default=len(mapped)) >= len(mapped):
        hint = "Choose the field that holds the map's classes."
        if mapped.made_up and not other.made_up:
            hint = (
                "The map was taught with class names, and its pixel values only number them, "
                "so numeric codes cannot be matched. Choose the field that holds the names."
            )
        raise LandClassError(
            f"The map and {source} have no class in common: the map has {listed(mapped.names)}; "
            f"{source} has {listed(other.names)}. {hint}"
        )
    keys = [class_key(name) for name in names]
    numbers = tuple(key for key in keys if isinstance(key, int))
    named = len(numbers) < len(keys)
    codes = tuple(range(1, len(names) + 1)) if named else numbers
    return Legend(codes, tuple(names), named), np.array(places, np.intp)


def merged(legend: Legend, renames: Mapping[ClassKey | None, str]) -> tuple[Legend, Array]:
    """The legend with classes renamed, those that then share a name being one, and the new
    position of each of its classes."""
    places: dict[ClassKey | None, int] = {}
    codes: list[int] = []
    names: list[str] = []
    index = []
    for name, value, code in zip(legend.names, legend.values, legend.codes):
        new = renames.get(class_key(name)) or renames.get(class_key(value))
        key = class_key(new or name) if renames else len(names)
        if key not in places:
            places[key] = len(names)
            names.append(new or name)
            # A named group has no code of its own, so it gets one that no class can have.
            codes.append(code if not new else key if isinstance(key, int) else 2**40 + len(names))
        index.append(places[key])
    return Legend(tuple(codes), tuple(names), legend.made_up), np.array(index, np.intp)
