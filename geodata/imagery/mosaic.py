"""Scenes of several footprints, read as one layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.errors import listed
from ...core.geometry.pixels import Chosen, taken
from ...core.geometry.runs import Window
from ..raster.blocks import Blocks
from ..raster.gaps import BandValues, in_all
from ..raster.grid import Grid
from ..raster.source import Band
from ..raster.stack import ComposedLayer, Stack, in_turn
from .description import FileBand, ImageBand, first_pieces
from .footprints import part_of

# The scenes' own blocks line up with nothing, and are cached.
_BLOCKS = Blocks(256, 256, are_cached=True)


@dataclass(frozen=True)
class PlacedScene:
    """Some bands of one footprint and date, masked, on their own part of the image's grid."""

    stack: Stack
    window: Window
    numbers: Sequence[int]
    """Of the image's band that each belongs to."""

    def only(self, numbers: set[int]) -> PlacedScene:
        places = [at for at, number in enumerate(self.numbers) if number in numbers]
        if len(places) == len(self.numbers):
            return self
        stack = replace(self.stack, bands=tuple(self.stack.bands[at] for at in places))
        return PlacedScene(stack, self.window, [self.numbers[at] for at in places])


class MosaicLayer(ComposedLayer):
    """`days` has the scenes of each date. Where they overlap, a pixel comes from the last in
    which it is clear."""

    def __init__(
        self, name: str, grid: Grid, bands: list[Band], days: Sequence[Sequence[PlacedScene]]
    ) -> None:
        super().__init__(name, grid, bands, _BLOCKS, 0)
        self.sources = [scene.stack for scenes in days for scene in scenes]
        self._days = {tuple(band.number for band in bands): [list(scenes) for scenes in days]}
        self._all = days

    def _scenes(self, numbers: tuple[int, ...]) -> list[list[PlacedScene]]:
        if numbers not in self._days:
            wanted = set(numbers)
            days = ([scene.only(wanted) for scene in scenes] for scenes in self._all)
            self._days[numbers] = [[scene for scene in scenes if scene.numbers] for scenes in days]
        return self._days[numbers]

    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        row_of = {band.number: row for row, band in enumerate(bands)}
        values = np.zeros((len(bands), *window.shape), bands[0].dtype)
        gaps, bare = np.ones(values.shape, bool), np.ones(window.shape, bool)
        is_blank = np.ones(len(bands), bool)
        for scenes in in_turn(self._scenes(tuple(row_of)), window):
            for scene in reversed(scenes):
                part = _shared(window, scene.window)
                rows = [row_of[number] for number in scene.numbers]
                inside = part.slices(window) if part else ()
                if not part or not any(is_blank[row] or gaps[row][inside].any() for row in rows):
                    continue
                own = part._replace(
                    row=part.row - scene.window.row, column=part.column - scene.window.column
                )
                read = scene.stack.read_values(own)
                for row, new, gap in zip(rows, read.values, read.gaps):
                    _put(values[row][inside], gaps[row][inside], new, gap, is_blank[row])
                is_blank[rows] = False
                nothing = in_all(read.bare)
                bare[inside] &= False if nothing is None else nothing.reshape(part.shape)
        flat = list(taken(gaps.reshape(len(bands), -1), chosen))
        lost = np.logical_or.reduce(flat)
        return BandValues(
            taken(values.reshape(len(bands), -1), chosen),
            flat,
            [bare.ravel()[chosen]] * len(bands),
            {f"clouds or no data in “{self.name}”": lost},
        )


def _shared(window: Window, other: Window) -> Window | None:
    row, column = max(window.row, other.row), max(window.column, other.column)
    height = min(window.row + window.height, other.row + other.height) - row
    width = min(window.column + window.width, other.column + other.width) - column
    return Window(row, column, height, width) if height > 0 and width > 0 else None


def _put(values: Array, gaps: Array, new: Array, new_gaps: Array | None, is_blank: bool) -> None:
    """Into the gaps of a band's part (rows, columns)."""
    np.copyto(values, new.reshape(values.shape), where=True if is_blank else gaps)
    gaps &= False if new_gaps is None else new_gaps.reshape(gaps.shape)


def mosaic_of(
    bands: Sequence[ImageBand],
    grid: Grid,
    read_scene: Callable[[Sequence[tuple[ImageBand, FileBand]], Grid], Stack],
) -> MosaicLayer:
    """`read_scene` makes the masked stack of some pieces on a grid."""
    scenes: dict[tuple[int, Window, object, float | None], list[tuple[int, FileBand]]] = {}
    for number, band in enumerate(bands, 1):
        for rank, piece in enumerate(band.pieces):
            if window := part_of(grid, piece.layer.grid):
                # A file of many dates is read once for all of them.
                file = piece.layer if len(piece.layer.bands) > 1 else None
                scenes.setdefault(
                    (rank, window, file, None if file else band.label.day), []
                ).append((number, piece))
    has_stacks = any(file for _, _, file, _ in scenes)
    days: dict[float | None, list[PlacedScene]] = {}
    for (_, window, _, day), own in sorted(scenes.items(), key=lambda scene: scene[0][0]):
        stack = read_scene([(bands[number - 1], piece) for number, piece in own], grid.part(window))
        scene = PlacedScene(stack, window, [number for number, _ in own])
        days.setdefault(None if has_stacks else day, []).append(scene)
    dtype = np.result_type(*{piece.band.shown_dtype for band in bands for piece in band.pieces})
    joined = [
        Band(number, name, dtype, label=band.label)
        for number, (band, name) in enumerate(zip(bands, first_pieces(bands).names), 1)
    ]
    files = dict.fromkeys(piece.layer.name for band in bands for piece in band.pieces)
    return MosaicLayer(listed(files, 1), grid, joined, list(days.values()))
