"""Which classes of a map and of its reference are the same."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Optional

import numpy as np

from ..arrays import Array
from ..errors import LandClassError, listed
from ..legend import ClassKey, Legend, class_key
from ..monitor import SILENT, Monitor

Renames = Mapping[Optional[ClassKey], str]

_TRANSLATE = (
    "If they are the same classes under other names, pair them in the table of classes to merge."
)


@dataclass(frozen=True)
class Merges:
    """New names for some classes of each side. Those that then share a name are one class."""

    map: Renames = field(default_factory=dict)
    reference: Renames = field(default_factory=dict)


@dataclass(frozen=True)
class Side:
    title: str
    legend: Legend
    by_code: bool = False
    """Whether the user chose a field of codes, and the names were only found beside them."""
    names_are_classes: bool = True
    """False if those names may be something else, such as each site's surveyor."""
    has_fields: bool = False


@dataclass(frozen=True)
class MatchedClasses:
    legend: Legend
    """The map's classes, and then those that only the reference has."""
    of_map: Array
    """The position in it of each of the map's classes, and a last -1 for unclassified."""
    of_reference: Array

    def totals(self, amounts: Array) -> Array:
        """Each class's total, from the map's classes and its unclassified on the last axis."""
        return amounts @ (self.of_map[:, None] == np.arange(len(self.legend)))


def match_classes(
    mapped: Side, reference: Side, merges: Merges, shown: Array, monitor: Monitor = SILENT
) -> MatchedClasses:
    """By name. A code counts only where one side has no name for it, and never a made-up one.
    `shown` is a mask of the map's classes that it has any of."""
    for_map = _without_merged(merges.map, merges.reference, mapped.legend)
    for_reference = _without_merged(merges.reference, merges.map, reference.legend)
    if reference.by_code and reference.names_are_classes:
        _refuse_two_legends(mapped, reference, translated=for_reference.keys() - for_map.keys())
    ours, theirs = _shared_names(mapped, reference)
    _require_known(merges, (mapped, ours), (reference, theirs), monitor)
    # Merging on both sides would hide that the map has none of a class.
    lacking = [name for name, there in zip(ours, shown) if not there]
    for name, code in zip(theirs, _real_codes(reference.legend)):
        group = merges.map.get(code) or merges.map.get(class_key(name))
        if group and not {class_key(name), class_key(group)} & set(map(class_key, ours)):
            lacking.append(name)
    by_code = [_by_code(mapped.legend, ours), _by_code(reference.legend, theirs)]
    ours = _renamed(mapped.legend, ours, for_map, {**by_code[0], **by_code[1]})
    # One table for both sides must give both the same names.
    order = by_code if merges.map == merges.reference else by_code[::-1]
    theirs = _renamed(reference.legend, theirs, for_reference, {**order[0], **order[1]})

    spelling = {class_key(name): name for name in reversed([*ours, *theirs])}
    keys = list(dict.fromkeys(map(class_key, [*ours, *theirs])))
    if not set(map(class_key, ours)) & set(map(class_key, theirs)):
        raise _nothing_in_common(mapped, reference, ours, theirs)
    on_map = [name for name, there in zip(ours, shown) if there]
    _remark_on_unmatched(
        (mapped.title, reference.title), on_map, lacking=lacking, theirs=theirs, monitor=monitor
    )
    numbers = tuple(key for key in keys if isinstance(key, int))
    named = len(numbers) < len(keys)
    codes = tuple(range(1, len(keys) + 1)) if named else numbers
    of_map, of_reference = (
        np.array([*(keys.index(class_key(name)) for name in side), -1], np.intp)
        for side in (ours, theirs)
    )
    return MatchedClasses(
        Legend(codes, tuple(spelling[key] for key in keys), named), of_map, of_reference
    )


def _own_names(legend: Legend) -> list[str | None]:
    """None for a name that only repeats the code, such as “Class 3”."""
    if legend.made_up:
        return [name if isinstance(class_key(name), str) else None for name in legend.names]
    return [
        None if re.fullmatch(rf"(?i)((class|cluster|value|code)\W?)?{code}", name) else name
        for code, name in zip(legend.codes, legend.names)
    ]


def _real_codes(legend: Legend) -> list[ClassKey | None]:
    if not legend.made_up:
        return list(legend.codes)
    return [key if isinstance(key, int) else None for key in map(class_key, legend.names)]


def _by_code(legend: Legend, names: list[str]) -> dict[ClassKey | None, str]:
    return {code: name for code, name in zip(_real_codes(legend), names) if code is not None}


def _shared_names(mapped: Side, reference: Side) -> tuple[list[str], list[str]]:
    """Each side's names, where a code that has none takes the one that the other side gives it."""
    ours, theirs = list(mapped.legend.names), list(reference.legend.names)
    our_own, their_own = _own_names(mapped.legend), _own_names(reference.legend)
    our_codes, their_codes = _real_codes(mapped.legend), _real_codes(reference.legend)
    repeats = Counter(map(class_key, ours))
    if reference.by_code:
        # A name that was only found beside a code must match nothing by itself.
        their_own = [None if class_key(name) in repeats else name for name in their_own]
        if mapped.legend.made_up:
            their_own = [None] * len(theirs)
        theirs = [name or str(code) for name, code in zip(their_own, their_codes)]
    for other, code in enumerate(their_codes):
        if code is None or code not in our_codes:
            continue
        place = our_codes.index(code)
        if not our_own[place]:
            ours[place] = theirs[other] = their_own[other] or ours[place]
        elif reference.by_code or not their_own[other]:
            if repeats[class_key(ours[place])] > 1:
                ours[place] = f"{ours[place]} ({code})"
            theirs[other] = ours[place]
    return ours, theirs


def _refuse_two_legends(
    mapped: Side, reference: Side, translated: Collection[ClassKey | None]
) -> None:
    """Where both sides name a code, and differently, matching by code may pair any two classes.
    That is no danger for the reference's codes that a table of merges has `translated`."""

    def named_codes(legend: Legend) -> dict[ClassKey | None, str]:
        pairs = zip(_real_codes(legend), _own_names(legend))
        return {code: name for code, name in pairs if code is not None and name}

    def letters(name: str) -> str:
        """A style's label may have the code in it, as in “3 - Forest”."""
        return "".join(filter(str.isalpha, name.casefold()))

    ours, theirs = named_codes(mapped.legend), named_codes(reference.legend)
    differing = [
        f"{code} is “{ours[code]}” and “{name}”"
        for code, name in theirs.items()
        if code in ours and code not in translated and letters(name) != letters(ours[code])
    ]
    if differing:
        raise LandClassError(
            f"{mapped.title} and {reference.title} give the same codes different names: "
            f"{listed(differing)}. If the names are right, choose the field of names as the class "
            "field. If the codes are, give a class scheme with the map's name for each."
        )


def _without_merged(renames: Renames, other_side: Renames, legend: Legend) -> Renames:
    """A side that has nothing but the merged names is merged already, and numbered afresh. The
    codes in a table for both sides are then the other's."""
    if not set(map(class_key, _own_names(legend))) <= set(map(class_key, renames.values())):
        return renames
    shared = {key for key in renames if isinstance(key, int) and key in other_side}
    return {key: name for key, name in renames.items() if key not in shared}


def _renamed(legend: Legend, names: list[str], renames: Renames, by_code: Renames) -> list[str]:
    """A new name that is a code stands for the class with that code."""
    result = []
    for name, own, code in zip(names, legend.names, _real_codes(legend)):
        new = renames.get(code) or renames.get(class_key(own)) or renames.get(class_key(name))
        result.append(by_code.get(class_key(new), new) if new else name)
    return result


def _require_known(
    merges: Merges,
    mapped: tuple[Side, list[str]],
    reference: tuple[Side, list[str]],
    monitor: Monitor,
) -> None:
    recognised = set()
    for renames, (side, names) in ((merges.map, mapped), (merges.reference, reference)):
        recognised |= renames.keys() & {*side.legend.positions(), *map(class_key, names)}
    unknown = [f"“{key}”" for key in {**merges.map, **merges.reference} if key not in recognised]
    if unknown:
        first, second = mapped[0].title, reference[0].title
        problem = f"Neither {first} nor {second} has these classes to merge: {listed(unknown)}"
        if not recognised:
            raise LandClassError(f"{problem}. {first} has {listed(mapped[1])}.")
        monitor.warn(f"{problem}.")


def _nothing_in_common(
    mapped: Side, reference: Side, ours: list[str], theirs: list[str]
) -> LandClassError:
    named = [any(isinstance(class_key(name), str) for name in side) for side in (ours, theirs)]
    hint = _TRANSLATE
    if named == [False, True]:
        hint = (
            f"{mapped.title} has no names, which a merge of tiles or an export can lose. "
            "Give it a class scheme, a table with the columns code and name."
        )
    elif not named[1] and mapped.legend.made_up:
        hint = (
            f"{mapped.title} was trained with class names, so numeric codes cannot be matched with "
            f"it. Give a class scheme that names the codes of {reference.title}."
        )
    if reference.has_fields:
        hint += " Or choose the field that holds the map's classes."
    return LandClassError(
        f"{mapped.title} and {reference.title} have no class in common: the first has "
        f"{listed(dict.fromkeys(ours))}; the second has {listed(dict.fromkeys(theirs))}. {hint}"
    )


def _remark_on_unmatched(
    titles: tuple[str, str],
    shown: list[str],
    lacking: list[str],
    theirs: list[str],
    monitor: Monitor,
) -> None:
    """`shown` has the classes that are on the map, and `lacking` those known not to be."""
    on_map, in_reference = set(map(class_key, shown)), set(map(class_key, theirs))
    unmatched = [name for name in theirs if class_key(name) not in on_map]
    if not lacking and not unmatched:
        return
    absent = listed(dict.fromkeys(lacking + unmatched), 60)
    text = f"These classes are nowhere on {titles[0]}: {absent}."
    only_mapped = dict.fromkeys(name for name in shown if class_key(name) not in in_reference)
    if only_mapped and set(unmatched) - set(lacking):
        text += f" These are not in {titles[1]}: {listed(only_mapped, 60)}. {_TRANSLATE}"
    monitor.warn(text)
