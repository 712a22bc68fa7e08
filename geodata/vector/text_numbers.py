"""Numbers that are stored as text, with the units and separators that people type."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.legend import tidy
from ...core.monitor import Monitor

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₦]|USD|EUR|GBP|CHF"
_KNOWN_UNIT = re.compile(
    rf"{_CURRENCY}|[%‰]|°[CF]?|(?:[mck]?m|ft|mi)[23²³]?|ha|ac|kg|t|(?:acre|year)s?"
)
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<currency>{_CURRENCY}) ?)?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,]|[ '’](?=\d{3}))*(?:[eE][-+]?\d+)?)"
    r"(?P<space> ?)(?P<unit>[^\d\s.,+-]\S*)?"
)
_NO_NUMBER = re.compile(r"(?i)|n/?a|#n/a|nan|-?inf|null|no ?data|[-–.?]")
_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")
_AS_CODES = "If it holds codes, choose it under “Coded fields” (CATEGORY_FIELDS)."


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    return re.compile(
        rf"[-+]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    )


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


class _Quantity(NamedTuple):
    digits: str
    unit: str


def text_numbers(
    values: Sequence[Any], field: str, monitor: Monitor, required: bool = True
) -> Array | None:
    """The values as floats, with NaN for NULL. “14%” is 14, and “$1,200.50” is 1200.5.

    Where most of them are words, this gives None unless numbers are `required`."""
    with_points = [value for value in values if isinstance(value, str) and "." in value]
    if not with_points or not all(map(_MAYBE_THOUSANDS.fullmatch, with_points)):
        # Plain numbers, which are the usual case, are read many times faster so.
        with suppress(ValueError):
            return _finite([None if value == "" else value for value in values])
    counts = Counter(value for value in values if value is not None)
    texts = {value: tidy(value).replace("−", "-") for value in counts}
    blanks = {value for value, text in texts.items() if _NO_NUMBER.fullmatch(text)}
    quantities = _quantities({value: texts[value] for value in texts.keys() - blanks})
    words = sorted(texts.keys() - blanks - quantities.keys(), key=str)
    if (
        words
        and not required
        and sum(map(counts.__getitem__, words)) > sum(map(counts.__getitem__, quantities))
    ):
        return None
    if words:
        advice = "" if required else f" {_AS_CODES}"
        raise LandClassError(
            f"“{field}” has “{words[0]}” where a number is expected. "
            f"Correct it, or make it NULL.{advice}"
        )
    _require_one_unit(quantities.values(), field, monitor)
    if marks := sorted(f"“{blank}”" for blank in blanks if texts[blank]):
        monitor.info(f"In “{field}”, {listed(marks)} is taken as NULL.")
    decimal = _decimal_mark({quantity.digits for quantity in quantities.values()}, field)
    separators = re.compile(rf"[^\deE+{decimal}-]")
    numbers = {
        value: float(separators.sub("", quantity.digits).replace(",", "."))
        for value, quantity in quantities.items()
    }
    return _finite([numbers.get(value) for value in values])


def _finite(values: Sequence[Any]) -> Array:
    numbers = np.array(values, float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _quantities(texts: dict[Any, str]) -> dict[Any, _Quantity]:
    """Those of the texts that are a number, perhaps with a unit. An unknown word is a unit if it
    alone follows the numbers, after a space: “3 rooms” is a number, but “41 Forest” beside
    “11 Water” is a name, and so is “3a”."""
    parsed = {value: parts for value, text in texts.items() if (parts := _QUANTITY.fullmatch(text))}
    suffixes = {parts["unit"] for parts in parsed.values()}
    quantities = {}
    for value, parts in parsed.items():
        digits, suffix = parts["sign"] + parts["digits"], parts["unit"] or ""
        is_shared_word = len(suffixes) == 1 and parts["space"] and len(parsed) == len(texts)
        is_number = any(notation.fullmatch(digits) for notation in _NOTATIONS.values())
        if is_number and (not suffix or is_shared_word or _KNOWN_UNIT.fullmatch(suffix)):
            unit = re.sub(r"(?<=acre|year)s", "", suffix)
            quantities[value] = _Quantity(digits, (parts["currency"] or "") + unit)
    return quantities


def _require_one_unit(quantities: Collection[_Quantity], field: str, monitor: Monitor) -> None:
    """Zero needs none. Any other bare number could be in another unit, as 0.14 is beside 14%."""
    units = {unit for digits, unit in quantities if unit or re.search("[1-9]", digits)}
    if len(units) > 1:
        names = [f"“{unit}”" if unit else "no unit" for unit in sorted(units)]
        raise LandClassError(
            f"The numbers under “{field}” are in different units: {listed(names)}. "
            "Convert them to one with the field calculator."
        )
    if any(units):
        monitor.info(f"“{field}” is read as numbers in the unit “{units.pop()}”.")


def _decimal_mark(numbers: set[str], field: str) -> str:
    """The one that fits all the numbers. Where both do, as with “2,608”, nothing tells decimals
    from thousands. Points are decimals if every number but 0 has one, as a rounded column has."""
    fitting = [mark for mark, form in _NOTATIONS.items() if all(map(form.fullmatch, numbers))]
    marked = {number for number in numbers if "." in number or "," in number}
    if not fitting:
        point, comma = (
            min(number for number in numbers if not _NOTATIONS[mark].fullmatch(number))
            for mark in ",."
        )
        raise LandClassError(
            f"“{point}” and “{comma}” under “{field}” have different decimal marks. "
            "Write the numbers with a decimal point and no separator."
        )
    if len(fitting) == 1 or not marked:
        return fitting[0]
    whole = [number.lstrip("+-") for number in numbers - marked if re.search("[1-9]", number)]
    # Someone who writes 1500 or 2e-5 does not separate thousands.
    separates_thousands = bool(whole) and all(len(number) <= 3 for number in whole)
    if not separates_thousands and not any("," in number for number in marked):
        return "."
    raise LandClassError(
        f"The mark in “{min(marked)}” under “{field}” could stand for decimals or thousands. "
        "Write the numbers with no separator, and convert the field to a numeric one."
    )
