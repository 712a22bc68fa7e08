"""What a band's values are in, and how its stored numbers become those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..choices import Choice

# Snow and cloud reach a little over 1.
_MAX_REFLECTANCE = 1.6
# No scene is this dark in every band.
_MIN_BRIGHTNESS = 0.002


class Unit(Choice):
    """The values are written into rasters and models."""

    STORED = ""
    REFLECTANCE = "reflectance"
    OFFSET_UNKNOWN = "reflectance, offset unknown"
    SUN_UNKNOWN = "reflectance, sun unknown"
    UNCALIBRATED = "uncalibrated"
    KELVIN = "kelvin"
    INDEX = "index"
    EMBEDDING = "embedding"


@dataclass(frozen=True)
class Conversion:
    """The stored number × scale + offset."""

    scale: float = 1.0
    offset: float = 0.0
    unit: Unit = Unit.REFLECTANCE

    def __str__(self) -> str:
        if self.unit is Unit.EMBEDDING:
            return "embedding = sign(value) × (value / 127.5)²"
        formula = "value" if self.scale == 1 else f"value × {self.scale:.6g}"
        if self.offset:
            formula += f" {'−' if self.offset < 0 else '+'} {abs(self.offset):.6g}"
        if formula == "value":
            return self.unit.value or "as stored"
        return f"{self.unit.value or 'shown'} = {formula}"


def possible(
    conversions: Sequence[Conversion], samples: Sequence[Array], darkest: float
) -> list[Conversion]:
    """The conversions that give possible reflectances or indices. `samples` has some stored
    values of each band of a scene. A twentieth of a band never lies below `darkest`."""
    quantiles = [np.percentile(values, [5, 50, 98]) for values in samples if len(values)]
    if not quantiles:
        return list(conversions)

    def is_possible(conversion: Conversion) -> bool:
        low, middle, high = np.array(quantiles).T * conversion.scale + conversion.offset
        is_black = np.abs([low, high]).max() < _MIN_BRIGHTNESS
        return low.min() >= darkest and middle.max() <= _MAX_REFLECTANCE and not is_black

    return list(filter(is_possible, conversions))
