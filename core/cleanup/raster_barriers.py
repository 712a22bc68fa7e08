"""Thin barriers in a class raster, found tile by tile."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from ..arrays import Array, distinct, number_chosen, pair_keys, sum_by_pair
from ..geometry.graph import elongation
from ..geometry.runs import Runs, Window
from ..geometry.seams import PatchTile, Pieces, TiledClassMap, map_tiles, stitch
from ..monitor import Monitor
from ..regions.islands import BANK_SHARE, severed_banks


@dataclass(frozen=True)
class Barriers:
    runs: Runs
    """Their pixels; the owners number the barriers."""
    banks: Array
    """The sorted `pair_keys` of each barrier and each class that it cuts through."""
    reach: int
    """How far from such a bank a pixel is given its class."""

    @property
    def count(self) -> int:
        return len(distinct(self.runs.owner))

    def removed_from(self, whole: TiledClassMap) -> TiledClassMap:
        def without(core: Window) -> tuple[Array, Array]:
            window = core.grown(self.reach, *whole.shape)
            codes, usable = whole.read(window)
            inner = core.slices(window)
            return self._remove(codes, usable, window)[inner], usable[inner]

        return whole._replace(read=without)

    def _remove(self, codes: Array, usable: Array, window: Window) -> Array:
        """The codes with the banks grown over the barriers; right to within `reach` of the edge."""
        pixels, owner = self.runs.pixels(window)
        if not len(pixels):
            return codes
        stride = window.width + 2
        pixels = pixels + 2 * (pixels // window.width) + stride + 1
        padded, settled = np.pad(codes, 1).ravel(), np.pad(usable, 1).ravel()
        settled[pixels] = False
        for _ in range(self.reach):
            filled = np.zeros(len(pixels), bool)
            for step in (-1, 1, -stride, stride):
                code = padded[pixels + step]
                key = pair_keys(owner, code)
                is_bank = self.banks.take(np.searchsorted(self.banks, key), mode="clip") == key
                takes = ~filled & settled[pixels + step] & is_bank
                padded[pixels[takes]] = code[takes]
                filled |= takes
            settled[pixels[filled]] = True
            pixels, owner = pixels[~filled], owner[~filled]
        return padded.reshape(-1, stride)[1:-1, 1:-1]


class Shape(NamedTuple):
    """What a barrier looks like."""

    width: float
    elongation: float

    def roles(self, area: Array, perimeter: Array) -> tuple[Array, Array]:
        """Which patches are strips, and which are wide enough to be banks."""
        thin = 2 * area <= self.width * perimeter
        # Most patches are specks, with too short an outline to be worth the square root.
        long = np.flatnonzero(thin & (perimeter >= 2 * self.elongation))
        strip = np.zeros(len(area), bool)
        strip[long] = elongation(area[long], perimeter[long]) >= self.elongation
        return strip, ~thin


def _strip_borders(tile: PatchTile, strip: Array, bank: Array) -> tuple[Array, Array, Array]:
    """The pairs of patches of which one is a strip and the other a bank, and their border."""
    # One image for both roles is quicker to make than two.
    role = tile.patches.image(strip.view(np.uint8) + 2 * bank.view(np.uint8))
    in_strip, in_bank = (role & 1).view(bool), role >= 2
    pixel_pairs = []
    for step, this, following in (
        (1, np.s_[:, :-1], np.s_[:, 1:]),
        (tile.window.width, np.s_[:-1], np.s_[1:]),
    ):
        meets = np.zeros(role.shape, bool)
        meets[this] = (in_strip[this] & in_bank[following]) | (in_bank[this] & in_strip[following])
        meets[this] &= tile.codes[this] != tile.codes[following]
        pixels = np.flatnonzero(meets)
        pixel_pairs.append([pixels, pixels + step])
    first, second = tile.patches.at(np.hstack(pixel_pairs))
    return sum_by_pair(np.minimum(first, second), np.maximum(first, second))


def _between_like_banks(tile: PatchTile, perimeter: Array, borders: tuple[Array, ...]) -> Array:
    """Which patches have two neighbours of one class that line them, or may in another tile."""
    first, second, length = borders
    source, target = np.append(first, second), np.append(second, first)
    lines = tile.goes_on[target] | (np.tile(length, 2) >= BANK_SHARE * perimeter[source])
    patch, _, banks_of_class = sum_by_pair(source[lines], tile.patches.values[target[lines]])
    between = np.zeros(len(perimeter), bool)
    between[patch[banks_of_class > 1]] = True
    return between


def _survey(tile: PatchTile, shape: Shape) -> tuple[Pieces, Array]:
    """The pieces that could be a barrier or its bank, and the runs (4, runs) of the former: row,
    start, stop and piece."""
    patches, perimeter = tile.patches, tile.patches.perimeter()
    # What goes on in another tile could turn out to be either.
    strip, bank = (
        (role & patches.valid) | tile.goes_on for role in shape.roles(patches.area, perimeter)
    )
    borders = _strip_borders(tile, strip, bank)
    candidate = tile.goes_on | (~bank & _between_like_banks(tile, perimeter, borders))
    useful = candidate[borders[0]] | candidate[borders[1]]
    first, second, length = (column[useful] for column in borders)
    kept = candidate.copy()
    kept[first] = kept[second] = True
    piece = number_chosen(kept)
    pieces = Pieces(
        tile.window,
        area=patches.area[kept],
        perimeter=perimeter[kept],
        code=patches.values[kept],
        borders=(piece[first], piece[second], length),
        sides=[piece[side] for side in tile.sides],
    )

    runs = np.flatnonzero(candidate[patches.of_run])
    row, start = np.divmod(patches.starts[runs], tile.window.width)
    row, start = row + tile.window.row, start + tile.window.column
    stop = start + patches.lengths[runs]
    return pieces, np.array([row, start, stop, piece[patches.of_run[runs]]], np.int32)


def find_barriers(
    whole: TiledClassMap, shape: Shape, scratch: IO[bytes], monitor: Monitor
) -> Barriers:
    """Patches of this shape that cut between two wide patches of one class. The runs of what may
    be a barrier wait in the scratch file."""

    def pieces() -> Iterator[Pieces]:
        for tile_pieces, runs in map_tiles(lambda tile: _survey(tile, shape), whole, monitor):
            np.save(scratch, runs)
            yield tile_pieces

    patches, kind, patch_of = stitch(pieces(), monitor, whole.diagonal)
    monitor.check()
    strip, bank = shape.roles(patches.area, patches.perimeter)
    barrier, near_bank, _ = severed_banks(patches, strip, bank, lambda a, b: kind[a] == kind[b])
    is_barrier, parts = np.bincount(barrier, minlength=len(patches)) > 0, []
    scratch.seek(0)
    for patch in patch_of:
        monitor.check()
        runs = np.load(scratch)
        parts.append(runs[:, is_barrier[patch][runs[3]]])
        parts[-1][3] = patch[parts[-1][3]]
    banks = distinct(pair_keys(barrier, kind[near_bank]))
    return Barriers(Runs.sorted(*np.hstack(parts)), banks, int(3 * shape.width))
