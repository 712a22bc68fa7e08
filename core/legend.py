"""Classes: their codes, names and colours, and when two of them are the same class."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Union

import numpy as np

from .arrays import Array
from .errors import listed
from .monitor import SILENT, Monitor

ClassKey = Union[int, str]

UNCLASSIFIED = "Unclassified"
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,9})(?:[.,]0+)?")
# A class of change, such as “forest → cleared”, is typed with whatever arrow the keyboard has.
_ARROW = re.compile(r"(?<=\w) ?(?:→|-+>|=>) ?(?=\w)")
_UNCLASSIFIED = re.compile(r"(?i)(un|not[ _-]?)(classified|labell?ed)")
_NODATA = re.compile(r"(?i)no[ _-]?data( value)?")


def tidy(value: object) -> str:
    """A value as text, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(value)).replace("\0", " ").split())


def class_key(value: object) -> ClassKey | None:
    """What identifies a class: 3, 3.0 and "3" are one code; case and spaces do not count."""
    if value is None or value != value:
        return None
    text = tidy(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return int(whole[1]) if whole else _ARROW.sub(" → ", text).casefold() or None


def sort_key(key: ClassKey | None) -> tuple[bool, Any]:
    """Codes in their order, and then names in theirs."""
    return isinstance(key, str), key


@dataclass(frozen=True)
class Legend:
    codes: tuple[int, ...]
    names: tuple[str, ...]
    made_up: bool = False
    """Whether the codes merely number the names. Such codes are never matched."""
    colours: tuple[str, ...] = ()
    by_name: bool = False
    """Whether the user gave the classes by name, and their real codes come from a scheme."""

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def values(self) -> tuple[Any, ...]:
        """Each class as the user knows it, for a field or a table."""
        return self.names if self.made_up or self.by_name else self.codes

    def subset(self, places: Sequence[int] | Array) -> Legend:
        codes, names, colours = (
            tuple(part[place] for place in places if part)
            for part in (self.codes, self.names, self.colours)
        )
        return replace(self, codes=codes, names=names, colours=colours)  # type: ignore[arg-type]

    def positions(self) -> dict[ClassKey | None, int]:
        """The position of each class, by name and by any code that the user supplied."""
        places = {class_key(name): place for place, name in enumerate(self.names)}
        if not self.made_up:
            places.update({code: place for place, code in enumerate(self.codes)})
        return places


def is_no_class(name: object) -> bool:
    """Whether a name says that there is no class, as “Unclassified” and “No data” do."""
    return bool(_UNCLASSIFIED.fullmatch(tidy(name))) or means_nodata(name)


def means_nodata(name: object) -> bool:
    return bool(_NODATA.fullmatch(tidy(name)))


def count_classes(values: Sequence[object]) -> Counter[ClassKey]:
    """How many of the values have each class."""
    counts: Counter[ClassKey] = Counter()
    for value, count in Counter(values).items():
        if (key := class_key(value)) is not None:
            counts[key] += count
    return counts


def classes_of(
    values: Sequence[object], monitor: Monitor = SILENT, scheme: Legend | None = None
) -> tuple[Legend, Array]:
    """The classes among some values, and the position of each value's class, or -1 for none.

    A class has the code, name and colour that the scheme gives it. Otherwise a number is its own
    code, and names are numbered in alphabetical order after all the codes that are taken.
    """
    scheme = scheme or Legend((), ())
    spellings: dict[ClassKey, Counter[str]] = defaultdict(Counter)
    keys = {}
    for value, count in Counter(values).items():
        keys[value] = key = class_key(value)
        if key is not None:
            spellings[key][str(value if isinstance(key, str) else key)] += count
    known, made_up = scheme.positions(), False
    last = max([0, *scheme.codes, *(key for key in spellings if isinstance(key, int))])
    code_of: dict[ClassKey | None, int] = {}
    entries: dict[int, tuple[str, str]] = {}
    for key in sorted(spellings, key=sort_key):
        name, colour = _commonest(spellings[key], monitor), ""
        if key in known:
            place, made_up = known[key], made_up or scheme.made_up
            code, name = scheme.codes[place], scheme.names[place]
            colour = scheme.colours[place] if scheme.colours else ""
        elif isinstance(key, int) and key not in scheme.codes:
            code = key
        else:
            code, last, made_up = last + 1, last + 1, True
        code_of[key], entries[code] = code, (name, colour)
    codes = sorted(entries)
    names, colours = (tuple(entries[code][part] for code in codes) for part in (0, 1))
    by_name = not made_up and any(isinstance(key, str) for key in spellings)
    legend = Legend(
        tuple(codes),
        names,
        made_up=made_up,
        colours=colours if any(colours) else (),
        by_name=by_name,
    )
    place_of = {code: place for place, code in enumerate(codes)}
    position = {value: -1 if key is None else place_of[code_of[key]] for value, key in keys.items()}
    return legend, np.array([position[value] for value in values], np.intp)


def _commonest(spellings: Counter[str], monitor: Monitor) -> str:
    name = tidy(min(spellings, key=lambda spelling: (-spellings[spelling], spelling)))
    if len(spellings) > 1:
        variants = listed(f"“{spelling}”" for spelling in spellings)
        monitor.info(f"{variants} are taken as one class, “{name}”.")
    return name


def named_by(legend: Legend, scheme: Legend) -> Legend:
    """With the scheme's names for the codes that have none, and its colours for its classes."""
    known, names = scheme.positions(), list(legend.names)
    colours = list(legend.colours or [""] * len(legend))
    for place, name in enumerate(legend.names):
        if (entry := known.get(class_key(name))) is not None:
            names[place] = scheme.names[entry]
            colours[place] = (scheme.colours and scheme.colours[entry]) or colours[place]
    return replace(legend, names=tuple(names), colours=tuple(colours))
