"""Classes that are more likely slips of the keyboard than classes."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .legend import ClassKey

# Shorter words are often one letter apart by right: pea and peat, beet and beer.
_MIN_LETTERS = 5
_MAX_RARE_SHARE = 0.1


def likely_slips(
    counts: Mapping[ClassKey, int], known: Collection[object] = ()
) -> dict[str, str | None]:
    """The rare names that stand among codes or are one letter off a commoner name, each with that
    name if there is one. `counts` has each class's sites. The `known` classes are no slips."""
    names = {key: count for key, count in counts.items() if isinstance(key, str)}
    coded_sites = sum(counts.values()) - sum(names.values())
    if len(counts) >= 3 * len(names) and coded_sites:
        usual = coded_sites / (len(counts) - len(names))
        rare = [name for name, count in names.items() if count <= max(1, _MAX_RARE_SHARE * usual)]
        return {name: None for name in rare if name not in known}
    slips: dict[str, str | None] = {}
    rivals = [*names, *(key for key in known if isinstance(key, str))]
    for name, count in names.items():
        for other in rivals if name not in known else ():
            commoner = names.get(other, 0) >= (2 if count == 1 else count / _MAX_RARE_SHARE)
            if (commoner or (count == 1 and other in known)) and _one_letter_off(name, other):
                slips.setdefault(name, other)
    return slips


def _one_letter_off(name: str, other: str) -> bool:
    """By a letter added, dropped, changed, or swapped with the next."""
    if (
        name == other
        or abs(len(name) - len(other)) > 1
        or max(len(name), len(other)) < _MIN_LETTERS
    ):
        return False
    at = next((at for at, (a, b) in enumerate(zip(name, other)) if a != b), None)
    at = min(len(name), len(other)) if at is None else at
    word = max(name, other, key=len)
    # Not alder and elder, and not the marks that tell subclasses apart: crop 1, forest B, type II.
    place_in_word = at - max(word.rfind(mark, 0, at) for mark in " _-.") - 1
    if place_in_word < (2 if at > 1 else 1) or any(
        text[at : at + 1].isdigit() for text in (name, other)
    ):
        return False
    ours, theirs = name[at:], other[at:]
    swapped = ours[1::-1] + ours[2:] == theirs
    return swapped or ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:]
