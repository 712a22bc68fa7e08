"""Absorbing the small patches of a class map, tile by tile.

A tile settles what it can. A small piece at its edge may belong to a large patch, so it stays
undecided, with the specks that cling to it, until the edges of all the tiles have been joined.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from ..arrays import Array, number_chosen, ranges, sum_by_pair
from ..geometry.patches import Patches, image_borders
from ..geometry.runs import Window
from ..geometry.seams import PatchTile, Pieces, TiledClassMap, map_tiles, rows_of_tiles, stitch
from ..monitor import Monitor

# Each step looks at all that still waits, which is too slow for specks far from any large patch.
_MAX_STEPS = 50


class _Draft(NamedTuple):
    """A tile as far as it is settled."""

    codes: Array
    pixels: Array
    """(2, n): the undecided pixels, and the piece that each follows."""
    followers: Array
    """(2, n): the code of each patch that follows a piece, and that piece."""
    absorbed: Array
    """The number of patches that have changed already."""


def _spread(patches: Patches, host: Array, monitor: Monitor) -> Array:
    """Give each patch with no host the highest one around it, a step at a time, in place. Returns
    the hosts as an image with a frame of zeros, flat."""
    waiting = np.flatnonzero((patches.valid & (host == 0))[patches.of_run])
    owner = np.repeat(patches.of_run[waiting], patches.lengths[waiting])
    image, width = np.pad(patches.image(host), 1).ravel(), patches.shape[1]
    starts = patches.starts[waiting]
    # Where the pixel above each waiting one lies in the framed image.
    above = ranges(starts + 2 * (starts // width) + 1, patches.lengths[waiting])
    for _ in range(_MAX_STEPS):
        monitor.check()
        best = image[above]
        for step in (width + 1, width + 3, 2 * width + 4):
            np.maximum(best, image[step:][above], out=best)
        if not best.any():
            return image
        np.maximum.at(host, owner, best)
        image[width + 2 :][above] = owner_host = host[owner]
        rest = np.flatnonzero(owner_host == 0)
        above, owner = above[rest], owner[rest]
    _spread_far(patches, host)
    return np.pad(patches.image(host), 1).ravel()


def _spread_far(patches: Patches, host: Array) -> None:
    """Give each patch with no host the one that is the fewest patches away, in place."""
    from scipy.sparse import csgraph, csr_matrix

    near, far = image_borders(patches.image(np.where(patches.valid, np.arange(len(host)), -1)))
    waits = (host[near] == 0) | (host[far] == 0)
    ends = np.array([near[waits], far[waits]], np.int32)
    touching = csr_matrix((np.ones(ends.shape[1]), tuple(ends)), (len(host), len(host)))
    nearest = csgraph.dijkstra(
        touching,
        directed=False,
        indices=np.flatnonzero(host),
        return_predecessors=True,
        unweighted=True,
        min_only=True,
    )[2]
    host[nearest >= 0] = host[nearest[nearest >= 0]]


def _host_borders(hosts: Array, pixels: Array, width: int) -> tuple[Array, tuple[Array, ...]]:
    """The host of each of these pixels, and those hosts' borders with any other: the one, the
    other and the length. `hosts` is the framed image that `_spread` gives."""
    stride = width + 2
    framed = pixels + 2 * (pixels // width) + stride + 1
    own, around = hosts[framed], hosts[framed + [[-1], [1], [-stride], [stride]]]
    touch = (around != own) & (around > 0)
    return own, sum_by_pair(np.broadcast_to(own, around.shape)[touch], around[touch])


def _draft(tile: PatchTile, size: int, monitor: Monitor) -> tuple[_Draft, Pieces]:
    # A seed is a patch that is large, or may turn out to be. It is its own host. Hosts go by
    # their rank in size, from 1, so the highest around a speck is its largest neighbour.
    patches = tile.patches
    seeds = np.flatnonzero(tile.goes_on | (patches.valid & (patches.area >= size)))
    seeds = seeds[np.argsort(patches.area[seeds], kind="stable")]
    host = np.zeros(len(patches.area), np.min_scalar_type(len(seeds)))
    host[seeds] = np.arange(len(seeds)) + 1
    host_image = _spread(patches, host, monitor)

    # What has a large host is settled. The rest follows a small seed, whose fate is still open.
    small_seeds = int(np.sum(patches.area[seeds] < size))
    settled, undecided = np.flatnonzero(host > small_seeds), (host > 0) & (host <= small_seeds)
    after = patches.values.copy()
    after[settled] = patches.values[seeds][host[settled] - 1]
    runs = np.flatnonzero(undecided[patches.of_run])
    pixels = ranges(patches.starts[runs], patches.lengths[runs])
    pixel_host, (near, far, length) = _host_borders(host_image, pixels, tile.window.width)

    # The whole map needs the seeds at the tile's edge, and those beside anything undecided.
    is_piece = np.append(False, tile.goes_on[seeds])
    is_piece[far] = True
    piece_of_host, kept = number_chosen(is_piece), seeds[is_piece[1:]]
    pieces = Pieces(
        tile.window,
        area=patches.area[kept],
        perimeter=np.zeros(len(kept)),
        code=patches.values[kept],
        borders=(piece_of_host[near], piece_of_host[far], length),
        sides=[piece_of_host[host[side] * tile.goes_on[side]] for side in tile.sides],
    )
    undecided[seeds] = False
    draft = _Draft(
        codes=patches.image(after),
        pixels=np.array([pixels, piece_of_host[pixel_host]], np.int32),
        followers=np.array([patches.values[undecided], piece_of_host[host[undecided]]]),
        absorbed=np.array(np.count_nonzero(after != patches.values)),
    )
    return draft, pieces


class Sieve:
    """Each patch under `size` pixels takes the code of its largest neighbour that is not. One with
    no such neighbour waits for those around it. The map waits in the scratch file."""

    def __init__(
        self, whole: TiledClassMap, size: int, scratch: IO[bytes], monitor: Monitor
    ) -> None:
        self._shape, self._scratch = whole.shape, scratch

        def pieces() -> Iterator[Pieces]:
            for draft, tile_pieces in map_tiles(lambda t: _draft(t, size, monitor), whole, monitor):
                for part in draft:
                    np.save(scratch, part)
                yield tile_pieces

        patches, code, self._patch = stitch(pieces(), monitor, whole.diagonal)
        large = np.where(patches.area >= size, np.arange(len(patches)), -1)
        host = patches.flood(large, -patches.area[patches.directed[1]])
        self._reached, self._code = host >= 0, code[host]
        self.absorbed = int(np.count_nonzero(self._reached & (self._code != code)))
        """The number of patches that changed, once all the strips have been taken."""

    def strips(self, monitor: Monitor) -> Iterator[tuple[Window, Array]]:
        self._scratch.seek(0)
        patches = iter(self._patch)
        for strip, parts in rows_of_tiles(self._shape):
            monitor.progress(strip.row / self._shape[0])
            yield strip, np.hstack([self._finish(next(patches)) for _ in parts])

    def _finish(self, patch: Array) -> Array:
        """The next tile in the file, given the patch of each of its pieces."""
        draft = _Draft(*(np.load(self._scratch) for _ in _Draft._fields))
        reached, code = self._reached[patch], self._code[patch]
        pixels, piece = draft.pixels[:, reached[draft.pixels[1]]]
        draft.codes.flat[pixels] = code[piece]
        before, piece = draft.followers
        self.absorbed += int(draft.absorbed + np.sum(reached[piece] & (code[piece] != before)))
        return draft.codes
