"""The pixels of a map of change, and of the strata for sampling it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.change.small_changes import DateReader
from ...core.change.transitions import Change, Transitions
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...core.prepare.neighbourhoods import buffered
from ..raster.class_raster import ClassRaster
from ..raster.encoding import Encoding
from ..raster.grid import Grid
from ..raster.stack import Block

ChangeBlocks = Iterator[tuple[Window, list[Array]]]


class ChangeMap:
    """Iterate over `blocks` once. The areas in `change` are then complete."""

    def __init__(self, transitions: Transitions, grid: Grid) -> None:
        self._transitions, self.grid = transitions, grid
        self.buffer_code = len(transitions.classes) ** 2 + 1
        self.encoding = Encoding.for_codes(1, self.buffer_code)
        shape = transitions.states, transitions.states
        self.change = Change(transitions, np.zeros(shape, np.int64), np.zeros(shape))
        self._code_of_pair = np.full(shape, self.encoding.nodata, self.encoding.dtype)
        self._code_of_pair[:-1, :-1] = self.encoding.unclassified
        self._code_of_pair[:-2, :-2] = transitions.codes

    def blocks(self, read: DateReader, windows: Sequence[Window], monitor: Monitor) -> ChangeBlocks:
        def work(window: Window) -> tuple[Window, Array, tuple[Array, ...]]:
            pairs = self._transitions.pairs(*read(window))
            counted = self.grid.count_and_measure(window, None, pairs.ravel())
            return window, self._code_of_pair.take(pairs), counted

        for window, codes, (pairs, pixels, hectares) in monitor.map(work, windows):
            self.change.pixels.flat[pairs] += pixels
            self.change.all_hectares.flat[pairs] += hectares
            yield window, [codes]

    def strata(self, written: ClassRaster, width: int, monitor: Monitor) -> ChangeBlocks:
        """The written map, with the buffer's code on unchanged pixels that are near a change."""
        last_unchanged = self._transitions.last_unchanged_code

        def work(block: Block) -> tuple[Window, list[Array]]:
            codes = block.values.reshape(block.window.shape)
            near = buffered((codes > last_unchanged) & (codes < self.buffer_code), width)
            near &= (codes > 0) & (codes <= last_unchanged)
            strata = np.where(near, codes.dtype.type(self.buffer_code), codes)
            return block.core, [block.core_of(strata)]

        return written.stack.map(work, monitor.without_info(), halo=width)
