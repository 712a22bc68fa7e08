"""What a band measures and when, as far as a name tells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .dates import month_in, split_date
from .products import Product, product_in
from .units import Unit
from .words import measure_in, words_of

_PLACEHOLDER = re.compile(r"((band|layer)[ _.]?\d+( \(\d+\))?)?", re.IGNORECASE)


@dataclass(frozen=True)
class BandLabel:
    name: str
    variable: str = ""
    """What it measures, in a form that is the same on every date. Empty if nothing says."""
    day: float | None = None
    step: int | None = None
    """Its place among the `steps` dates of its variable, if it belongs to a series."""
    steps: int | None = None
    category: str | None = None
    """Set where it says whether a feature is of one category of a field."""
    unit: Unit = Unit.STORED

    @classmethod
    def of_category(cls, field: str, category: str) -> BandLabel:
        return cls(f"{field}={category}", category=category)

    @property
    def source(self) -> str:
        """The name of its band or field."""
        return self.name if self.category is None else self.name.removesuffix(f"={self.category}")

    @property
    def time(self) -> float:
        """In a series: its day, or its place where the dates are unknown."""
        return self.day or self.step or 0


def categories_of(labels: Sequence[BandLabel]) -> dict[str, list[int]]:
    """The columns that belong to each field of categories."""
    columns: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        if label.category is not None:
            columns.setdefault(label.source, []).append(place)
    return columns


def is_placeholder(name: str) -> bool:
    """Whether a name only counts the bands of its file."""
    return bool(_PLACEHOLDER.fullmatch(name))


def plain_words(name: str) -> list[str]:
    """Without its date and month, and without words with digits: those are tiles, orbits and
    processing dates, which change from scene to scene."""
    return [word for word in words_of(split_date(name)[1]) if word.isalpha() and not month_in(word)]


def read_label(name: str, product: Product | None = None) -> BandLabel:
    """A product's band goes by its colour, so Landsat 7's band 4 is Landsat 8's band 5."""
    day, rest = split_date(name)
    measure, product = measure_in(rest), product or product_in(name)
    variable = product.bands.get(measure, measure) if product else measure
    return BandLabel(name, variable or " ".join(plain_words(name)), day)
