"""Pieces of an image, and a way to give each window its halo without reading it twice."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

import numpy as np

from ...core.arrays import Array
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ..raster.losses import Losses
from ..raster.stack import Block
from .footprints import around, box_of, hull, shared, shared_areas, window_of

Result = TypeVar("Result")


@dataclass(frozen=True)
class Patch:
    window: Window
    values: Array
    """(bands, rows, columns)."""
    valid: Array | None
    """(rows, columns), or None if all pixels are."""
    layers: Array
    """The ancillary ones, (layers, rows, columns)."""
    losses: Losses

    @classmethod
    def of(cls, window: Window, block: Block, layers: Array) -> Patch:
        valid = None if block.valid is None else block.valid.reshape(window.shape)
        values = block.values.T.reshape(-1, *window.shape)
        return cls(window, values, valid, layers.reshape(len(layers), *window.shape), block.losses)

    @classmethod
    def joined(cls, patches: Sequence[Patch]) -> Patch:
        """Each pixel from the last in which it is valid. The losses are the last one's."""
        last = patches[-1]
        if len(patches) == 1:
            return last
        window = window_of(hull(np.array([box_of(patch.window) for patch in patches])))
        dtype = np.result_type(*{patch.values.dtype for patch in patches})
        values = np.zeros((len(last.values), *window.shape), dtype)
        dtype = np.result_type(*{patch.layers.dtype for patch in patches})
        layers = np.full((len(last.layers), *window.shape), np.nan, dtype)
        valid = np.zeros(window.shape, bool)
        for patch in patches:
            inside = (..., *patch.window.slices(window))
            own = True if patch.valid is None else patch.valid
            taken = own if valid[inside].any() else True
            np.copyto(values[inside], patch.values, where=taken)
            np.copyto(layers[inside], patch.layers, where=taken)
            valid[inside] |= own
        return cls(window, values, None if valid.all() else valid, layers, last.losses)

    def part(self, window: Window) -> Patch | None:
        """A copy of what lies in the window, if anything does."""
        if not (common := shared(self.window, window)):
            return None
        inside = (..., *common.slices(self.window))
        valid = None if self.valid is None else self.valid[inside].copy()
        return Patch(
            common, self.values[inside].copy(), valid, self.layers[inside].copy(), Losses()
        )

    def block(self, core: Window) -> tuple[Block, Array]:
        """As a classifier takes it, and the ancillary layers (layers, pixels)."""
        values, valid = self.values.reshape(len(self.values), -1).T, self.valid
        count = core.height * core.width
        if valid is not None:
            count, valid = int(np.count_nonzero(valid[core.slices(self.window)])), valid.ravel()
        block = Block(self.window, values, valid, core, count, self.losses)
        return block, self.layers.reshape(len(self.layers), len(values))


def map_with_halo(
    work: Callable[[Block, Array], Result],
    read: Callable[[Window], Patch],
    windows: Sequence[Window],
    halo: int,
    monitor: Monitor,
) -> Iterator[Result]:
    """Work on blocks whose cores fill the windows, which come row by row.

    Reading a window with its halo would decode nine blocks of a compressed file in place of one.
    So each is read as it is, and the work lags a halo behind, up and to the left, where the
    windows before it have left their edges."""
    whole = window_of(hull(np.array([box_of(window) for window in windows])))
    edges: dict[Window, Future[list[Patch | None]]] = {window: Future() for window in windows}
    boxes = np.array([box_of(around(window, halo)) for window in windows])

    def step(window: Window) -> list[Result]:
        at_side = box_of(window) == box_of(whole)
        own = window_of(box_of(window) + halo * at_side * [-1, -1, 1, 1])
        try:
            patch = read(own)
            edges[window].set_result([patch.part(edge) for edge in _far_edges(own, 2 * halo)])
        except BaseException as error:
            edges[window].set_exception(error)
            raise
        core = shared(window_of(box_of(own) - halo), whole)
        if not core:
            return []
        needed = around(core, halo)
        near = compress(windows, shared_areas(boxes, box_of(needed)))
        # Threads take the windows in order, so the earlier ones have all been begun.
        left = [
            edge for earlier in near if earlier < window for edge in edges[earlier].result() if edge
        ]
        parts = [edge.part(needed) for edge in left]
        return [work(*Patch.joined([*filter(None, parts), patch]).block(core))]

    kept = deque(windows)
    for results, window in zip(monitor.map(step, windows), windows):
        yield from results
        while kept[0].row + kept[0].height + 3 * halo < window.row:
            del edges[kept.popleft()]


def _far_edges(window: Window, thickness: int) -> list[Window]:
    """Its last rows and its last columns."""
    row, column, height, width = window
    return [
        Window(row + height - thickness, column, thickness, width),
        Window(row, column + width - thickness, height, thickness),
    ]
