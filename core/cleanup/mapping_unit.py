"""The smallest patch that a map is meant to have."""

from __future__ import annotations

from typing import NamedTuple


class MappingUnit(NamedTuple):
    pixels: int
    diagonal: bool
    """Whether pixels that meet at a corner belong to one patch."""


NO_UNIT = MappingUnit(0, False)
