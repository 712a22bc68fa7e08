"""The pixels that a stack leaves out, and how much of its ground they are."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array
from .gaps import in_all

_MAX_QUIET_LOSS = 0.1


@dataclass
class Losses:
    causes: Counter[str] = field(default_factory=Counter)
    """The pixels that are left out, by cause."""
    ground: int = 0
    """The pixels that had data, and lie in the area of interest."""
    on_ground: Counter[str] = field(default_factory=Counter)
    """Those of them that are left out, by cause."""

    def add(self, other: Losses) -> None:
        self.causes += other.causes
        self.ground += other.ground
        self.on_ground += other.on_ground

    def warning(self, kept: int) -> str:
        """Empty unless much of the ground is lost."""
        if self.ground - kept <= _MAX_QUIET_LOSS * self.ground or not self.on_ground:
            return ""
        return (
            f"{1 - kept / self.ground:.0%} of the ground that had data gets no result, mostly "
            f"because of {self.on_ground.most_common(1)[0][0]}."
        )


def without_ground(bare: list[Array | None], first_layer: list[int]) -> Array | None:
    """Where the first layer's bands and half of all the bands have no data. So a DEM beside the
    image makes no ground of its border, and a sparse layer that comes first hides none."""
    pixels = in_all([bare[at] for at in first_layer])
    if pixels is None or 2 * len(first_layer) >= len(bare):
        return pixels
    empty_bands = np.zeros(len(pixels), np.int16)
    for gap in bare:
        if gap is not None:
            empty_bands += gap
    return pixels & (2 * empty_bands >= len(bare))
