"""What a tile cannot know of its patches: which of them go on elsewhere, and their whole size."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..arrays import Array, number_chosen
from ..geometry.runs import Window
from ..geometry.seams import PatchTile, Pieces, TiledClassMap, map_tiles, stitch
from ..monitor import Monitor


def _pieces(tile: PatchTile, mean: Callable[[PatchTile], Array] | None) -> tuple[Pieces, Array]:
    """Those at the tile's seams, and the areas of the other patches."""
    patches, piece, none = tile.patches, number_chosen(tile.goes_on), np.zeros(0, np.int32)
    area = patches.area[tile.goes_on]
    pieces = Pieces(
        tile.window,
        area=area,
        perimeter=np.zeros(len(area)),
        code=patches.values[tile.goes_on],
        borders=(none, none, none),
        sides=[piece[side] for side in tile.sides],
        means=mean(tile)[tile.goes_on, None] if mean else None,
    )
    return pieces, patches.area[patches.valid & ~tile.goes_on]


class WholePatches:
    """From one pass over a map. The patches that reach a seam are numbered from 0.
    `mean` can give some quantity's mean over each of a tile's patches."""

    def __init__(
        self,
        whole: TiledClassMap,
        monitor: Monitor,
        mean: Callable[[PatchTile], Array] | None = None,
    ) -> None:
        self.windows: list[Window] = []
        self.count = 0
        """Of all the map's patches."""
        self.smallest = np.inf
        """The pixels of the smallest patch."""

        def pieces() -> Iterator[Pieces]:
            for at_seams, inner_areas in map_tiles(partial(_pieces, mean=mean), whole, monitor):
                self.windows.append(at_seams.window)
                self.count += len(inner_areas)
                self.smallest = inner_areas.min(initial=self.smallest)
                yield at_seams

        patches, self.code, patch_of = stitch(pieces(), monitor, whole.diagonal)
        self.count += len(self.code)
        self.smallest = patches.area.min(initial=self.smallest)
        self.mean = patches.means.ravel()
        self._area, self._patch_of = patches.area, dict(zip(self.windows, patch_of))
        self.last_tile = np.zeros(len(self.code), np.intp)
        """For each numbered patch, the last of the windows that holds a piece of it."""
        for place, numbers in enumerate(patch_of):
            self.last_tile[numbers] = place

    def numbers(self, tile: PatchTile) -> Array:
        """For each of a tile's patches, its number, or -1 for no data. Those that reach no seam
        come after all that do, and other tiles use the same numbers for theirs."""
        numbers = np.arange(len(tile.goes_on), dtype=np.int32) + np.int32(len(self.code))
        numbers[~tile.patches.valid] = -1
        numbers[tile.goes_on] = self._patch_of[tile.window]
        return numbers

    def areas(self, tile: PatchTile) -> Array:
        """The pixels of each of a tile's patches, with those in other tiles."""
        areas = tile.patches.area.copy()
        areas[tile.goes_on] = self._area[self._patch_of[tile.window]]
        return areas
