"""Scenes that are ready for a model and whose pixels coincide, read as one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.classify.classifier import FittedModel, no_ancillary
from ...core.geometry.runs import Window, tiles
from ..raster.grid import Grid
from ..raster.stack import Block, ComposedLayer, Stack
from .catalogue import Tile
from .files import TileFile, meaning
from .footprints import Footprints, within
from .patches import Patch

_STRIP_ROWS = 512


@dataclass(frozen=True, eq=False)
class Scene:
    """Tiles that are alike, with the mosaic of them as the model takes it."""

    tiles: Sequence[Tile]
    grids: Sequence[Grid]
    """Each tile's own."""
    image: Stack
    ancillary: Stack | None
    shared: Sequence[TileFile]
    """The masks and ancillary layers that belong to no one tile."""
    classifier: FittedModel
    """The model's, with the confidence that holds on this scene's dates."""

    def read(self, window: Window) -> tuple[Block, Array]:
        """The image, and the ancillary layers (layers, pixels)."""
        block = self.image.read(window)
        if self.ancillary is None:
            return block, no_ancillary(len(block.values))
        return block, self.ancillary.read_each(window)

    def decisions(self, window: Window) -> Iterator[object]:
        """All that the reader concluded from the whole scene, as far as it bears on a window."""
        for stack in _with_sources(self.image):
            yield stack.mask_rules
            for _, band in stack.bands:
                yield band.number, band.label.day, band.label.step, meaning(band)
            for fill in stack.fills:
                places = [place for place, key in enumerate(stack.keys) if key in fill.bands]
                if all(stack.bands[place][1].tag == fill.value for place in places):
                    continue
                pixels = hashlib.sha256()
                if fill.where:
                    for strip in tiles(*window.shape, _STRIP_ROWS, window.width):
                        placed = strip._replace(row=strip.row + window.row, column=window.column)
                        pixels.update(np.packbits(fill.where(placed)).tobytes())
                yield places, fill.value, fill.tolerance, pixels.hexdigest()


def _with_sources(stack: Stack) -> Iterator[Stack]:
    """A filled series has its gaps in the stack that it is made from."""
    yield stack
    for layer in stack.layers:
        for source in layer.sources if isinstance(layer, ComposedLayer) else ():
            yield from _with_sources(source)


class Sheet:
    """Windows are counted in the first scene's pixels. Where scenes overlap, as those of different
    days do, a pixel comes from the last in which it is valid."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes, onto = scenes, scenes[0].image.grid
        self.tiles = [(at, tile) for at, scene in enumerate(scenes) for tile in scene.tiles]
        self.grids = [grid for scene in scenes for grid in scene.grids]
        self.footprints = Footprints(self.grids, onto)
        self._frames = Footprints([scene.image.grid for scene in scenes], onto)

    def parts(self, window: Window) -> dict[int, tuple[Window, Window]]:
        """For each scene with a tile in the window, what they share: in the sheet's pixels, and
        in its own."""
        present = {self.tiles[place][0] for place in self.footprints.meeting(window)}
        shared = self._frames.meeting(window)
        return {
            at: (shared[at], within(shared[at], self._frames.window(at))) for at in sorted(present)
        }

    def read(self, window: Window) -> Patch:
        """As much of the window as lies in some scene."""
        parts = self.parts(window).items()
        return Patch.joined(
            [Patch.of(part, *self.scenes[at].read(own)) for at, (part, own) in parts]
        )


def without_holes(stack: Stack, grids: Sequence[Grid]) -> Stack:
    """Less the pixels of its rectangle that lie in none of the tiles."""
    return stack.without("lying between the tiles", Footprints(grids, stack.grid).uncovered)
