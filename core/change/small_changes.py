"""Undoing the patches of change that are too small to trust.

A patch is made of neighbouring pixels that changed from one class, whatever they became. Unlike a
sieve this never makes a change: a pixel keeps its own, or keeps its earlier class.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..cleanup.mapping_unit import MappingUnit
from ..deliver.whole_patches import WholePatches
from ..geometry.runs import Window
from ..geometry.seams import PatchTile, TiledClassMap, rows_of_tiles
from ..monitor import Monitor
from .transitions import Transitions

DateReader = Callable[[Window], tuple[Array, Array]]
"""Gives a window's states on the earlier and the later date, as images."""


def without_small_changes(
    read: DateReader,
    transitions: Transitions,
    shape: tuple[int, int],
    unit: MappingUnit,
    monitor: Monitor,
) -> tuple[DateReader, list[Window]]:
    """A reader in which no patch is smaller than the unit, and the windows that it takes."""

    def changes(before: Array, after: Array) -> tuple[Array, Array]:
        changed = transitions.changed(before, after)
        return (before + 1) * changed, changed

    whole = TiledClassMap(lambda window: changes(*read(window)), shape, unit.diagonal)
    patches, tiles = WholePatches(whole, monitor), dict(rows_of_tiles(shape))

    def read_cleaned(strip: Window) -> tuple[Array, Array]:
        before, after = read(strip)
        for window in tiles[strip]:
            monitor.check()
            inside = window.slices(strip)
            tile = PatchTile.of(window, *changes(before[inside], after[inside]), whole)
            small = tile.patches.valid & (patches.areas(tile) < unit.pixels)
            np.copyto(after[inside], before[inside], where=tile.patches.image(small))
        return before, after

    return read_cleaned, list(tiles)
