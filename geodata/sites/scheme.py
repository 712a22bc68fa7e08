"""A class scheme, which gives each class its code, name and colour: in a table, or kept with sites.

A scheme is a `Legend` whose colours may be empty.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType
from qgis.PyQt.QtGui import QColor

from ...core.errors import MAX_CLASSES, LandClassError, check_limit
from ...core.legend import ClassKey, Legend, class_key, is_no_class, tidy
from ...core.stored import DAMAGE, read_legend, write_legend
from ..vector.features import UNDECODED, Features
from ..vector.tables import Table

PROPERTY = "landclass/scheme"
VERSION = 1
CODE_FIELD, NAME_FIELD, COLOUR_FIELD = "class_code", "class_name", "colour"

_CODE_COLUMNS = ("code", CODE_FIELD, "value", "id")
_NAME_COLUMNS = ("name", NAME_FIELD, "class", "label")
_COLOUR_COLUMNS = (COLOUR_FIELD, "color")
HEADERS = [(code, name) for code in _CODE_COLUMNS for name in _NAME_COLUMNS]

_MAYBE_CODES = re.compile(r"(id|code|class|value)$")
_SURELY_CODES = re.compile(r"code$|^class")
# Whole field names, so that neither surveyor_name nor soil_type is taken for one.
_CLASS_WORDS = r"(land|lu|lc|lulc|macro|mc|c|cover|class|clase|classe|klasse|crop|veg|[\d_ ])*"
_SURELY_NAMES = re.compile(
    rf"label|{_CLASS_WORDS}(cover|clase|classe?|klasse){_CLASS_WORDS}(name|label|type)?"
)
_MAYBE_NAMES = re.compile(
    rf"{_CLASS_WORDS}(name|label|type|use|crop|category|legend|desc|description|nom|nombre|nome)"
)
# A field of names may have this share of slips, and still name the codes.
_MAX_SLIP_SHARE = 0.1


@dataclass(frozen=True)
class Scheme:
    legend: Legend
    guessed: bool = False
    """Whether it was only inferred, from the layer's other fields or its style."""
    names_are_classes: bool = True
    """False where they come from a field such as name, which may hold anything."""


NO_SCHEME = Scheme(Legend((), ()))


def write_scheme(layer: QgsMapLayer, legend: Legend, fields: Sequence[str]) -> None:
    """Keep a scheme with a layer, whose `fields` hold its codes or names. Every class needs a
    colour. QGIS saves it with the project, and with the layer's style."""
    stored = {"version": VERSION, "fields": list(fields), "legend": write_legend(legend)}
    layer.setCustomProperty(PROPERTY, json.dumps(stored))


def read_scheme(layer: QgsMapLayer) -> tuple[Legend, list[str]] | None:
    """What `write_scheme` was given."""
    if not (text := layer.customProperty(PROPERTY)):
        return None
    try:
        stored = json.loads(text)
        if stored["version"] > VERSION:
            raise LandClassError(
                f"“{layer.name()}” has a scheme from a newer LandClass. Update the plugin."
            )
        return read_legend(stored["legend"]), [str(field) for field in stored["fields"]]
    except DAMAGE as error:
        raise LandClassError(
            f"The class scheme kept with “{layer.name()}” is damaged. Give one as a table."
        ) from error


def scheme_of_layer(layer: QgsVectorLayer, field: str) -> Scheme:
    """The one kept with it for that field, or else the labels that its style gives the codes."""
    legend, fields = read_scheme(layer) or (NO_SCHEME.legend, [])
    if field.casefold() in map(str.casefold, fields):
        return Scheme(legend)
    style = layer.renderer()
    if not isinstance(style, QgsCategorizedSymbolRenderer):
        return NO_SCHEME
    if style.classAttribute().strip('"').casefold() != field.casefold():
        return NO_SCHEME
    return _labelled([(entry.value(), entry.label()) for entry in style.categories()])


def scheme_of_raster(layer: QgsRasterLayer) -> Scheme:
    """The labels that its style gives the codes."""
    style = layer.renderer()
    if not isinstance(style, QgsPalettedRasterRenderer) or style.inputBand() != 1:
        return NO_SCHEME
    return _labelled([(entry.value, entry.label) for entry in style.classes()])


def _labelled(labels: list[tuple[Any, str]]) -> Scheme:
    keyed = [(class_key(value), tidy(label)) for value, label in labels]
    names = {
        code: label
        for code, label in keyed
        if isinstance(code, int) and isinstance(class_key(label), str)
    }
    if not names or len(set(map(class_key, names.values()))) < len(names):
        return NO_SCHEME
    return Scheme(Legend(tuple(names), tuple(names.values())), guessed=True)


def parse_colour(text: str) -> str | None:
    """As #rrggbb, from that, from red, green and blue up to 255, or from an English name."""
    levels = re.fullmatch(
        r"(?:rgba?)?\(?(\d{1,3})[,; ]+(\d{1,3})[,; ]+(\d{1,3})([,; ].*)?\)?", text
    )
    if levels:
        colour = QColor(*map(int, levels.groups()[:3]))
    elif digits := re.fullmatch(r"#?([0-9a-fA-F]{6})([0-9a-fA-F]{2})?", text):
        colour = QColor(f"#{digits[1]}")
    else:
        colour = QColor(text)
    return colour.name() if colour.isValid() else None


def scheme_of_table(table: Table) -> Scheme:
    """From a table that has one of the `HEADERS`."""
    code_column, name_column = next(pair for pair in HEADERS if set(pair) <= set(table.header))
    shades = [""] * len(table.rows)
    if given := [column for column in _COLOUR_COLUMNS if column in table.header]:
        shades = table.text(given[0])
    elif {"red", "green", "blue"} <= set(table.header):
        levels = zip(*map(table.text, ("red", "green", "blue")))
        shades = [" ".join(row).strip() for row in levels]
    classes: dict[int, tuple[str, str]] = {}
    codes: dict[ClassKey | None, int] = {}
    for row, (cell, name) in enumerate(zip(table.text(code_column), table.text(name_column))):
        code = class_key(cell.replace("−", "-"))
        if not isinstance(code, int) or re.fullmatch(r"-?[1-9]\d{0,2}[.,]000", cell):
            raise table.fault(row, f"“{cell}” is not a code. Give a plain whole number.")
        colour = parse_colour(shades[row]) if shades[row] else ""
        if colour is None:
            raise table.fault(row, f"“{shades[row]}” is not a colour. Write it like #1e6b3a.")
        name = name or str(code)
        if classes.setdefault(code, (name, colour)) != (name, colour):
            raise table.fault(row, f"the code {code} is given twice. Keep one row.")
        if codes.setdefault(class_key(name), code) != code and not is_no_class(name):
            raise table.fault(row, f"“{name}” has two codes. Keep one, or rename the other.")
    if not classes:
        raise LandClassError(f"“{table.name}” lists no class. Give it a row for each.")
    check_limit(len(classes), MAX_CLASSES, f"classes in “{table.name}”", "Choose the right table.")
    names, colours = zip(*classes.values())
    return Scheme(Legend(tuple(classes), names, colours=colours))


def scheme_in_fields(features: Features, field: str, classes: Sequence[Any]) -> Scheme:
    """From another field that has a name for each code among the `classes`, or a code for each
    name. `classes` is the class field's value in each row."""
    key_of = {value: class_key(value) for value in set(classes)}
    keys, present = [key_of[value] for value in classes], set(key_of.values()) - {None}
    are_codes = all(isinstance(key, int) for key in present)
    # With a site or so for each class, any field at all would pair up with them.
    repeated = len(present) > 1 and len(keys) - keys.count(None) >= len(present) + 2
    for other, is_sure in _candidates(features, field, want_names=are_codes):
        slips = _MAX_SLIP_SHARE if are_codes else 0
        pairs = _paired(keys, features.columns([other])[0], slips) if repeated or is_sure else {}
        partners = list(map(class_key, pairs.values()))
        # One code may go without a name.
        least = len(present) - 1 if are_codes else len(present)
        is_whole = len(pairs) >= least and len(set(partners)) == len(pairs)
        wanted = str if are_codes else int
        if pairs and is_whole and all(isinstance(key, wanted) for key in partners):
            declared = {field.lower(), other.lower()} & {CODE_FIELD, NAME_FIELD}
            legend = _legend(pairs, _paired(keys, list(classes), 1), are_codes)
            legend = replace(
                legend,
                made_up=not are_codes and not declared,
                colours=_colours(features, keys, list(pairs)),
            )
            return Scheme(legend, guessed=not declared, names_are_classes=is_sure or not are_codes)
    return NO_SCHEME


def _candidates(features: Features, field: str, want_names: bool) -> list[tuple[str, bool]]:
    """The fields that could hold them, the likeliest first, and whether the name says they do."""
    ranked = []
    for other in features.fields:
        name = other.name().lower()
        if name == field.lower() or name in _COLOUR_COLUMNS:
            continue
        if want_names and other.type() == QMetaType.Type.QString:
            if (sure := _SURELY_NAMES.fullmatch(name)) or _MAYBE_NAMES.fullmatch(name):
                ranked.append((name != NAME_FIELD, not sure, other.name()))
        elif not want_names and _MAYBE_CODES.search(name):
            ranked.append((name != CODE_FIELD, not _SURELY_CODES.search(name), other.name()))
    return [(name, not unsure) for _, unsure, name in sorted(ranked)]


def _paired(keys: list[Any], values: list[Any], slips: float) -> dict[Any, str]:
    """Each class's commonest value; or nothing, if more than that share of the rows disagree."""
    spellings: dict[Any, Counter[str]] = defaultdict(Counter)
    for (key, value), count in Counter(zip(keys, values)).items():
        if key is not None and class_key(value) is not None and UNDECODED not in str(value):
            spellings[key][tidy(value)] += count
    pairs = {
        key: min(used, key=lambda text: (-used[text], text)) for key, used in spellings.items()
    }
    rows = sum(sum(used.values()) for used in spellings.values())
    agreeing = sum(
        count
        for key, used in spellings.items()
        for text, count in used.items()
        if class_key(text) == class_key(pairs[key])
    )
    return pairs if agreeing >= (1 - slips) * rows else {}


def _legend(partners: dict[Any, str], own: dict[Any, str], are_codes: bool) -> Legend:
    if are_codes:
        return Legend(tuple(partners), tuple(partners.values()))
    codes: list[Any] = list(map(class_key, partners.values()))
    return Legend(tuple(codes), tuple(own[key] for key in partners))


def _colours(features: Features, keys: list[Any], classes: list[Any]) -> tuple[str, ...]:
    field = next(filter(features.has, _COLOUR_COLUMNS), None)
    shades = _paired(keys, features.columns([field])[0], 1) if field else {}
    return tuple(parse_colour(shades.get(key, "")) or "" for key in classes)
