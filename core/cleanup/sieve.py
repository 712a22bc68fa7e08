"""Absorbing the small patches of a class map, tile by tile.

A tile settles what it can. A small piece at its edge may belong to a large patch, so it stays
undecided, with the specks that cling to it, until the edges of all the tiles have been joined.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from ..arrays import Array, number_chosen, ranges, sum_by_pair
from ..geometry.runs import Window
from ..geometry.seams import PatchTile, Pieces, TiledClassMap, map_tiles, rows_of_tiles, stitch
from ..monitor import Monitor

# Each step looks at all that still waits, which is too slow for specks far from any large patch.
_MAX_STEPS = 50


class _Draft(NamedTuple):
    """A tile as far as it is settled."""

    codes: Array
    runs: Array
    """(3, n): the undecided runs of pixels, as their start, length and the piece they follow."""
    followers: Array
    """(2, n): the code of each patch that follows a piece, and that piece."""
    absorbed: Array
    """The number of patches that have changed already."""


def _spread(host: Array, first: Array, second: Array, monitor: Monitor) -> None:
    """Give each patch with no host the highest one around it, a step at a time, in place. `first`
    and `second` are the pairs of patches that touch."""
    for _ in range(_MAX_STEPS):
        monitor.check()
        waits = host == 0
        first_waits, second_waits = waits.take(first), waits.take(second)
        front = np.flatnonzero(first_waits != second_waits)
        if not len(front):
            return
        near, far = first.take(front), second.take(front)
        # Of each pair one has no host, so this is the other's.
        offered = host.take(near) | host.take(far)
        np.maximum.at(host, far + (near - far) * first_waits.take(front), offered)
        # Dropping the settled pairs costs as much as a step, so it waits until they are many.
        waiting = first_waits & second_waits
        if 2 * np.count_nonzero(waiting) < len(waiting):
            rest = np.flatnonzero(waiting)
            first, second = first.take(rest), second.take(rest)
    _spread_far(host, first, second)


def _spread_far(host: Array, first: Array, second: Array) -> None:
    """Give each patch with no host the one that is the fewest patches away, in place."""
    from scipy.sparse import csgraph, csr_matrix

    waits = (host[first] == 0) | (host[second] == 0)
    ends = np.sort(np.array([first[waits], second[waits]], np.int32), axis=0)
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


def _host_borders(host: Array, undecided: Array, first: Array, second: Array) -> tuple[Array, ...]:
    """The pairs of hosts that meet at an undecided patch, and at how many of these contacts."""
    beside = np.flatnonzero(undecided.take(first) | undecided.take(second))
    near, far = host.take(first.take(beside)), host.take(second.take(beside))
    apart = np.flatnonzero(near != far)
    return sum_by_pair(near.take(apart), far.take(apart))


def _draft(tile: PatchTile, size: int, monitor: Monitor) -> tuple[_Draft, Pieces]:
    # A seed is a patch that is large, or may turn out to be. It is its own host. Hosts go by
    # their rank in size, from 1, so the highest around a speck is its largest neighbour.
    patches = tile.patches
    seeds = np.flatnonzero(tile.goes_on | (patches.valid & (patches.area >= size)))
    seeds = seeds[np.argsort(patches.area[seeds], kind="stable")]
    host = np.zeros(len(patches.area), np.min_scalar_type(len(seeds)))
    host[seeds] = np.arange(len(seeds)) + 1
    contacts = patches.contacts()
    _spread(host, *contacts, monitor)

    # What has a large host is settled. The rest follows a small seed, whose fate is still open.
    small_seeds = int(np.sum(patches.area[seeds] < size))
    settled, undecided = np.flatnonzero(host > small_seeds), (host > 0) & (host <= small_seeds)
    after = patches.values.copy()
    after[settled] = patches.values[seeds][host[settled] - 1]
    runs = np.flatnonzero(undecided[patches.of_run])
    near, far, length = _host_borders(host, undecided, *contacts)

    # The whole map needs the seeds at the tile's edge, and those beside anything undecided.
    is_piece = np.append(False, tile.goes_on[seeds])
    is_piece[near] = is_piece[far] = True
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
        runs=np.array(
            [
                patches.starts[runs],
                patches.lengths[runs],
                piece_of_host[host[patches.of_run[runs]]],
            ],
            np.int32,
        ),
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
        self._shape, self._scratch, self._lock = whole.shape, scratch, threading.Lock()
        self._place_in_file: dict[Window, int] = {}

        def pieces() -> Iterator[Pieces]:
            for draft, tile_pieces in map_tiles(lambda t: _draft(t, size, monitor), whole, monitor):
                self._place_in_file[tile_pieces.window] = scratch.tell()
                for part in draft:
                    np.save(scratch, part)
                yield tile_pieces

        patches, code, patch_of = stitch(pieces(), monitor, whole.diagonal)
        self._patch_of = dict(zip(self._place_in_file, patch_of))
        large = np.where(patches.area >= size, np.arange(len(patches)), -1)
        host = patches.flood(large, -patches.area[patches.directed[1]])
        self._reached, self._code = host >= 0, code[host]
        self.absorbed = int(np.count_nonzero(self._reached & (self._code != code)))
        """The number of patches that changed, once all the strips have been taken."""

    def strips(self, monitor: Monitor) -> Iterator[tuple[Window, Array]]:
        def finish(row: tuple[Window, list[Window]]) -> tuple[Window, Array, int]:
            strip, windows = row
            codes, absorbed = zip(*map(self._finish, windows))
            return strip, np.hstack(codes), sum(absorbed)

        for strip, codes, absorbed in monitor.map(finish, rows_of_tiles(self._shape)):
            self.absorbed += absorbed
            yield strip, codes

    def _finish(self, tile: Window) -> tuple[Array, int]:
        """Its codes, and how many of the patches that lie wholly in it have changed."""
        with self._lock:
            self._scratch.seek(self._place_in_file[tile])
            draft = _Draft(*(np.load(self._scratch) for _ in _Draft._fields))
        patch = self._patch_of[tile]
        reached, code = self._reached[patch], self._code[patch]
        starts, lengths, piece = draft.runs.compress(reached[draft.runs[2]], axis=1)
        draft.codes.ravel()[ranges(starts, lengths)] = np.repeat(code[piece], lengths)
        before, piece = draft.followers
        return draft.codes, int(draft.absorbed + np.sum(reached[piece] & (code[piece] != before)))
