"""From the user's rasters and masks to a stack: which grid, which bands, which pixels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from ...core.errors import MAX_BANDS, LandClassError, check_limit, listed
from ...core.geometry.runs import Runs
from .grid import Grid
from .stack import Stack


class Placed(Protocol):
    """A layer or an image."""

    @property
    def name(self) -> str: ...

    @property
    def grid(self) -> Grid: ...


AnyPlaced = TypeVar("AnyPlaced", bound=Placed)


def whole_numbers(text: str, what: str, most: int) -> list[int]:
    """The numbers in a list such as "1-5, 7"."""
    numbers: list[int] = []
    for item in re.sub(r"(?<=\d)\s*[-–](?=\s*\d)\s*", "–", text).replace(";", ",").split(","):
        for word in item.split():
            match = re.fullmatch(r"(-?\d{1,10})(?:–(\d{1,10}))?", word)
            if not match or int(match[2] or match[1]) < int(match[1]):
                raise LandClassError(f"{what}: “{word}” is not a whole number or a range like 1-5.")
            span = range(int(match[1]), int(match[2] or match[1]) + 1)
            check_limit(len(numbers) + len(span), most, f"numbers in {what}", "List fewer.")
            numbers += span
    return list(dict.fromkeys(numbers))


def require_overlap(layer: Placed, grid: Grid, other: str) -> None:
    if layer.grid.matches(grid) or layer.grid.share_within(grid) or grid.share_within(layer.grid):
        return
    raise LandClassError(
        f"“{layer.name}” ({layer.grid.extent}) does not overlap {other} ({grid.extent}). "
        "Check their CRSs, or give a layer of the same place."
    )


def finest_layer(layers: Sequence[AnyPlaced]) -> AnyPlaced:
    finest = layers[0]
    for layer in layers[1:]:
        # The margin keeps the first among layers whose pixels differ only by projection.
        differs = not layer.grid.matches(finest.grid)
        if differs and layer.grid.mean_hectares < 0.98 * finest.grid.mean_hectares:
            finest = layer
    return finest


def choose_bands(stack: Stack, text: str) -> Stack:
    """The bands in a list such as "1-5, 7", counted through the stack; all for an empty list."""
    numbers = whole_numbers(text, "Bands", MAX_BANDS)
    beyond = [number for number in numbers if not 1 <= number <= len(stack.bands)]
    if beyond:
        raise LandClassError(
            f"There is no band {listed(beyond)}: {stack.title} has bands 1 to {len(stack.bands)}."
        )
    bands = tuple(stack.bands[number - 1] for number in numbers) or stack.bands
    check_limit(len(bands), MAX_BANDS, "bands", "Choose some of them under Bands.")
    return replace(stack, bands=bands)


def inside(stack: Stack, runs: Runs, name: str) -> Stack:
    stack = replace(stack, extent=runs.bounds() if len(runs) else None)
    return stack.without(f"lying outside “{name}”", lambda window: ~runs.mask(window))
