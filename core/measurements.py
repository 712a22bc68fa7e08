"""Telling a field of classes from one of measurements or ids."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from .errors import LandClassError, listed
from .legend import ClassKey

_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?|[-+]?\d+e-\d+")
# Such as 3.1 for forests in CORINE's second level, which has 15 of them.
_OUTLINE_NUMBER = re.compile(r"[1-9]\d?\.\d\d?")
_MAX_OUTLINE_NUMBERS = 20
# Up to this many codes are taken for classes, however few sites each has.
_MAX_THIN_CODES = 20
_MIN_SITES_PER_CODE = 2
# No legend uses most of the numbers from 0 to 100, as a percentage does.
_MAX_PERCENT_CODES = 60

_REMEDY = (
    "Choose the field of classes, or group the values into classes with the field calculator. If "
    "each value is a class, name it in a class scheme or in a field of names."
)


def refuse_fractions(counts: Mapping[ClassKey, int], known: Collection[object], field: str) -> None:
    """Numbers with decimals are measurements, unless they are a few outline numbers that recur.
    `counts` has the rows with each value. The `known` values are classes, whatever they look like.
    """
    fractions = [
        key
        for key in counts
        if isinstance(key, str) and key not in known and _DECIMAL.fullmatch(key)
    ]
    names = sum(isinstance(key, str) for key in counts) - len(fractions)
    are_outline_numbers = (
        len(counts) <= _MAX_OUTLINE_NUMBERS
        and all(map(_OUTLINE_NUMBER.fullmatch, fractions))
        and sum(counts.values()) >= _MIN_SITES_PER_CODE * len(counts)
    )
    # A lone one among many codes or names is a slip.
    is_stray = len(fractions) <= names or (len(fractions) == 1 and counts[fractions[0]] == 1)
    if fractions and not are_outline_numbers and not is_stray:
        raise LandClassError(
            f"The field {field} holds measurements, such as {listed(fractions[:3])}, and not "
            f"classes: each of its {len(counts):,} values would be a class of its own. {_REMEDY}"
        )


def refuse_measurements(
    counts: Mapping[ClassKey, int], known: Collection[object], field: str
) -> None:
    """For sites, where whole numbers too are no classes if few of them recur, or if they run
    through most percentages."""
    refuse_fractions(counts, known, field)
    codes = [key for key in counts if isinstance(key, int) and key not in known]
    sites = sum(counts[code] for code in codes)
    rarely_recur = len(codes) > _MAX_THIN_CODES and sites < _MIN_SITES_PER_CODE * len(codes)
    are_percentages = len(codes) > _MAX_PERCENT_CODES and min(codes) >= 0 and max(codes) <= 100
    if rarely_recur or are_percentages:
        raise LandClassError(
            f"The field {field} has {len(codes):,} different numbers for {sites:,} sites, so it "
            f"holds measurements or ids, and not classes. {_REMEDY}"
        )
