"""The options of algorithms that work on a class raster's patches and on some of its classes."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from ...core.choices import Choice
from ...core.errors import LandClassError, listed
from ...core.geometry.graph import Contiguity
from ...core.legend import ClassKey, Legend, class_key
from ...ui.text import tr
from ..framework import parameters as p


class PatchSizeUnit(Choice):
    PIXELS = "pixels"
    HECTARES = "hectares"


def contiguity() -> p.Parameter:
    return p.choice(
        "CONTIGUITY",
        tr("Pixels form a patch"),
        tr(
            "rook: along their sides (4-connected). queen: at their corners too "
            "(8-connected), which keeps diagonal streams and roads."
        ),
        Contiguity,
    )


def protect() -> p.Parameter:
    return p.text(
        "PROTECT",
        tr("Classes to protect"),
        tr("Names or codes with commas between them, such as water, roads."),
    )


def protected_classes(text: str, legend: Legend) -> list[int]:
    return listed_classes(text, tr("Classes to protect"), legend.positions(), legend.names)


def size_in_pixels(size: float, unit: PatchSizeUnit, pixel_hectares: float) -> int:
    if unit is PatchSizeUnit.HECTARES:
        # With slack for the projection's scale, or 1 ha of 10 m pixels could come to 101.
        size *= 0.998 / pixel_hectares
    return math.ceil(size)


def listed_classes(
    text: str, setting: str, known: Mapping[ClassKey | None, int], names: Sequence[str]
) -> list[int]:
    """The positions of the classes that a setting's text lists by name or code."""
    given = [text] if class_key(text) in known else [n for n in re.split("[,;]", text) if n.strip()]
    if unknown := [name.strip() for name in given if class_key(name) not in known]:
        raise LandClassError(
            f"{setting}: there is no class {listed(unknown)}. Choose from {listed(names)}."
        )
    return list(dict.fromkeys(known[class_key(name)] for name in given))
