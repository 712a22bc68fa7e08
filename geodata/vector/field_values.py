"""Fields as variables: numbers as they are, and categories as a column of 0 and 1 for each."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Optional

import numpy as np

from ...core.arrays import Array, distinct
from ...core.errors import LandClassError, check_limit, listed
from ...core.legend import class_key, classes_of, tidy
from ...core.models.band_matching import label_of
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from .features import Features
from .text_numbers import text_numbers

KnownCategories = Mapping[str, Optional[Sequence[str]]]
"""The categories that a saved model knows in each field, or None for a field of numbers."""

MAX_CATEGORIES = 200
# In a smaller layer, even true categories may each occur once.
_MIN_FEATURES_FOR_NAMES = 20
_PADDED = re.compile(r"0\d+")
# Censuses and surveys mark missing values with a repeated digit, such as -999 or -666666666.
_MISSING_CODES = [-float(str(digit) * length) for digit in range(1, 10) for length in range(4, 11)]
_MISSING_CODES.append(-999.0)
# Beside other negative values, such a code must be this many times the largest of them all.
_MIN_CODE_RATIO = 10


def read_fields(
    features: Features,
    fields: Sequence[str],
    coded: Collection[str],
    known: KnownCategories,
    nodata: float | None,
    monitor: Monitor,
) -> tuple[list[BandLabel], list[Array]]:
    """A label and a column for each numeric field and each category, with NaN for NULL. The
    `coded` fields hold categories, whatever they look like."""
    labels, columns, from_text, guessed = [], [], [], []
    for field, values in zip(fields, features.columns(fields)):
        definition, numbers = features.fields.at(features.fields.lookupField(field)), None
        is_text = not definition.isNumeric() and str in set(map(type, values))
        has_value_map = definition.editorWidgetSetup().type() == "ValueMap"
        if field in known and known[field] is None:
            numbers = text_numbers(values, field, monitor)
        elif field not in known and field not in coded:
            if not has_value_map and not (is_text and _are_padded_codes(values)):
                numbers = text_numbers(values, field, monitor, required=False)
            if numbers is None:
                _refuse_names(values, field)
                guessed.append(f"“{field}”")
            elif is_text:
                from_text.append(f"“{field}”")
        if numbers is None:
            names, indicators = _categories(features, field, known.get(field), nodata, monitor)
            labels += [BandLabel.of_category(field, name) for name in names] or [label_of(field)]
            columns += indicators or [np.full(len(values), np.nan)]
        else:
            labels.append(label_of(field))
            columns.append(_without_missing_codes(numbers, field, nodata, monitor))
    if from_text:
        monitor.info(
            f"Text that is read as numbers: {listed(from_text)}. Any of them that holds codes "
            "belongs under “Coded fields” (CATEGORY_FIELDS)."
        )
    if guessed:
        monitor.info(f"Read as categories: {listed(guessed)}.")
    return labels, columns


def read_numbers(features: Features, field: str, nodata: float | None, monitor: Monitor) -> Array:
    """A field of sizes or counts, with NaN for NULL and for the codes that stand for it."""
    return _without_missing_codes(features.numbers(field)[0], field, nodata, monitor)


def _are_padded_codes(values: Sequence[Any]) -> bool:
    """Such as "02". No measurement is written so."""
    texts = [str(value).strip() for value in set(values) if value is not None]
    return any(map(_PADDED.fullmatch, texts)) and not any("." in t or "," in t for t in texts)


def _without_missing_codes(
    numbers: Array, field: str, nodata: float | None, monitor: Monitor
) -> Array:
    """With NaN for the user's nodata, and for codes such as -9999 that lie far from the rest."""
    is_missing = np.zeros(len(numbers), bool)
    if nodata is not None:
        # A field of single precision holds the code only to seven digits.
        with np.errstate(over="ignore"):
            is_missing = (numbers == nodata) | (numbers == float(np.float32(nodata)))
    is_code = np.isin(numbers, _MISSING_CODES)
    others = numbers[~is_code & ~is_missing & np.isfinite(numbers)]
    if is_code.any() and len(others):
        is_far = numbers < -_MIN_CODE_RATIO * np.abs(others).max()
        is_missing |= is_code & (is_far | (others.min() >= 0))
    if is_missing.any():
        codes = listed(f"{code:.10g}" for code in distinct(numbers[is_missing]))
        monitor.info(f"In “{field}”, {codes} is taken as NULL: {is_missing.sum():,} features.")
    return np.where(is_missing, np.nan, numbers)


def _refuse_names(values: Sequence[Any], field: str) -> None:
    """Names and dates would make a category of nearly every feature."""
    different = set(values) - {None}
    if len(values) >= _MIN_FEATURES_FOR_NAMES and 2 * len(different) > len(values):
        raise LandClassError(
            f"“{field}” has {len(different):,} different values, such as “{min(different)}”, in "
            f"{len(values):,} features. They are neither plain numbers nor categories. Leave it "
            "out, or convert it to numbers with the field calculator."
        )


def _categories(
    features: Features,
    field: str,
    known: Sequence[str] | None,
    nodata: float | None,
    monitor: Monitor,
) -> tuple[Sequence[str], list[Array]]:
    values = features.column(field)
    if nodata is not None:
        missing = {value for value in set(values) if class_key(value) == class_key(nodata)}
        values = [None if value in missing else value for value in values]
    legend, place = classes_of(values, monitor)
    # The legend would write "02" as 2.
    codes = sorted(value for value in set(values) if isinstance(class_key(value), int))
    spelt = {class_key(code): tidy(code) for code in codes if isinstance(code, str)}
    names: Sequence[str] = [spelt.get(class_key(name), name) for name in legend.names]
    if known is None:
        remedy = "Leave it out, or group its values."
        check_limit(len(names), MAX_CATEGORIES, f"categories in “{field}”", remedy)
        known = names
    position = {class_key(name): at for at, name in enumerate(known)}
    if new := [f"“{name}”" for name in names if class_key(name) not in position]:
        monitor.warn(
            f"“{field}” has categories that the model has not seen: {listed(new)}. They count as "
            "unlike all that it has."
        )
    category = np.array([*(position.get(class_key(name), -1) for name in names), -1])[place]
    return known, [np.where(place < 0, np.nan, category == at) for at in range(len(known))]
