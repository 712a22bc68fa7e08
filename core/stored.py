"""Checked reading of the parts of a stored format. A fault raises one of `DAMAGE`."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .legend import Legend

Stored = dict[str, Any]
"""A JSON object."""

DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    IndexError,
    AttributeError,
    OverflowError,
    RecursionError,
)


class ModelSize(NamedTuple):
    """What the rest of a model file says that its classifier must fit."""

    classes: int
    bands: int
    ancillary: int


def require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"bad {part}")


def read_array(stored: Stored, key: str, *shape: int | None, least: float = -1e38) -> Array:
    """Finite numbers of that shape, where None is any length."""
    array = np.array(stored[key], float)
    require(array.ndim == len(shape) and array.size, key)
    require(np.all((array >= least) & (array < 1e38)), key)
    require(all(size in (None, actual) for size, actual in zip(shape, array.shape)), key)
    return array


def read_number(stored: Stored, key: str, least: float = -1e38) -> float:
    return float(read_array(stored, key, least=least))


def write_legend(legend: Legend) -> Stored:
    return {
        "codes": list(legend.codes),
        "names": list(legend.names),
        "made_up": legend.made_up,
        "colours": list(legend.colours),
    }


def read_legend(stored: Stored) -> Legend:
    codes, names, colours = (tuple(stored[key]) for key in ("codes", "names", "colours"))
    require(len(set(codes)) == len(codes) == len(names) == len(colours), "legend")
    require(all(type(code) is int and abs(code) < 2**31 - 2 for code in codes), "codes")
    require(all(isinstance(name, str) for name in names), "names")
    require(all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in colours), "colours")
    return Legend(codes, names, bool(stored["made_up"]), colours)
