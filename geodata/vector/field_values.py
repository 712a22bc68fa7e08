"""Fields as variables: numbers as they are, and categories as a column of 0 and 1 for each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Optional

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError, check_limit, listed
from ...core.legend import class_key, classes_of, tidy
from ...core.models.band_matching import label_of
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from .features import Features
from .tables import MAYBE_THOUSANDS, NUMBER

Learnt = Mapping[str, Optional[Sequence[str]]]
"""The categories that a saved model knows in each field, or None for a field of numbers."""

MAX_CATEGORIES = 200
# In a smaller layer, even true categories may each occur once.
_FEW_FEATURES = 20
_PADDED = re.compile(r"0\d+")
_NO_NUMBER = re.compile(r"(?i)|n/?a|#n/a|nan|null|no ?data|[-–.?]")
_AS_CODES = "If it holds codes, choose it under “Coded fields” (CATEGORY_FIELDS)."


def read_fields(
    features: Features,
    fields: Sequence[str],
    coded: Collection[str],
    learnt: Learnt,
    monitor: Monitor,
) -> tuple[list[BandLabel], list[Array]]:
    """A label and a column for each numeric field and each category, with NaN for NULL. The
    `coded` fields hold categories, whatever they look like."""
    labels, columns, from_text, guessed = [], [], [], []
    for field, values in zip(fields, features.columns(fields)):
        definition, numbers = features.fields.at(features.fields.lookupField(field)), None
        is_text = not definition.isNumeric() and str in set(map(type, values))
        has_value_map = definition.editorWidgetSetup().type() == "ValueMap"
        if field in learnt and learnt[field] is None:
            numbers = _numbers(values, field, monitor, required=True)
        elif field not in learnt and field not in coded:
            if not has_value_map and not (is_text and _are_padded_codes(values)):
                numbers = _numbers(values, field, monitor, required=False)
            if numbers is None:
                _refuse_names(values, field)
                guessed.append(f"“{field}”")
            elif is_text:
                from_text.append(f"“{field}”")
        if numbers is None:
            names, indicators = _categories(features, field, learnt.get(field), monitor)
            labels += [BandLabel.of_category(field, name) for name in names] or [label_of(field)]
            columns += indicators or [np.full(len(values), np.nan)]
        else:
            labels.append(label_of(field))
            columns.append(numbers)
    if from_text:
        monitor.info(
            f"Text that is read as numbers: {listed(from_text)}. Any of them that holds codes "
            "belongs under “Coded fields” (CATEGORY_FIELDS)."
        )
    if guessed:
        monitor.info(f"Read as categories: {listed(guessed)}.")
    return labels, columns


def _are_padded_codes(values: Sequence[Any]) -> bool:
    """Such as "02". No measurement is written so."""
    texts = [str(value).strip() for value in set(values) if value is not None]
    return any(map(_PADDED.fullmatch, texts)) and not any("." in t or "," in t for t in texts)


def _numbers(values: Sequence[Any], field: str, monitor: Monitor, required: bool) -> Array | None:
    """None where most of the values are words."""
    try:
        numbers = np.array([None if value == "" else value for value in values], float)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    except ValueError:
        counts = Counter(value for value in values if value is not None)
    texts = {value: tidy(value).replace("−", "-") for value in counts}
    found = {value: text for value, text in texts.items() if NUMBER.fullmatch(text)}
    marks = sorted(value for value, text in texts.items() if _NO_NUMBER.fullmatch(text))
    words = sorted(texts.keys() - found.keys() - {*marks})
    if words and not required and sum(counts[v] for v in words) > sum(counts[v] for v in found):
        return None
    if words:
        raise LandClassError(
            f"“{field}” has “{words[0]}” where a number is expected. Correct it, or make it NULL."
            + ("" if required else f" {_AS_CODES}")
        )
    commas = [text for text in found.values() if "," in text]
    if commas and all(map(MAYBE_THOUSANDS.fullmatch, commas)):
        raise LandClassError(
            f"The comma in “{min(commas)}” under “{field}” could mark decimals or thousands. "
            "Write the numbers with a decimal point and no separator."
        )
    if named := [f"“{mark}”" for mark in marks if mark.strip()]:
        monitor.info(f"In “{field}”, {listed(named)} is taken as NULL.")
    plain = {value: text.replace(",", ".") for value, text in found.items()}
    return _numbers([plain.get(value) for value in values], field, monitor, required)


def _refuse_names(values: Sequence[Any], field: str) -> None:
    """Names, dates and numbers with units would make a category of nearly every feature."""
    different = set(values) - {None}
    if len(values) >= _FEW_FEATURES and 2 * len(different) > len(values):
        raise LandClassError(
            f"“{field}” has {len(different):,} different values, such as “{min(different)}”, in "
            f"{len(values):,} features. They are neither plain numbers nor categories. Leave it "
            "out, or convert it to numbers with the field calculator."
        )


def _categories(
    features: Features, field: str, learnt: Sequence[str] | None, monitor: Monitor
) -> tuple[Sequence[str], list[Array]]:
    values = features.column(field)
    legend, place = classes_of(values, monitor)
    # The legend would write "02" as 2.
    codes = sorted(value for value in set(values) if isinstance(class_key(value), int))
    spelt = {class_key(code): tidy(code) for code in codes if isinstance(code, str)}
    names: Sequence[str] = [spelt.get(class_key(name), name) for name in legend.names]
    if learnt is None:
        remedy = "Leave it out, or group its values."
        check_limit(len(names), MAX_CATEGORIES, f"categories in “{field}”", remedy)
        learnt = names
    known = {class_key(name): at for at, name in enumerate(learnt)}
    if new := [f"“{name}”" for name in names if class_key(name) not in known]:
        monitor.warn(
            f"“{field}” has categories that the model has not seen: {listed(new)}. They count as "
            "unlike all that it has."
        )
    category = np.array([*(known.get(class_key(name), -1) for name in names), -1])[place]
    return learnt, [np.where(place < 0, np.nan, category == at) for at in range(len(learnt))]
