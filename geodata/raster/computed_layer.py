"""Bands that are computed from a stack as they are read, and can join a stack themselves."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.geometry.pixels import Chosen, taken
from ...core.geometry.runs import Window
from .gaps import BandValues, first_of_each, gaps_of
from .source import Band
from .stack import ComposedLayer, Stack


class ComputedLayer(ComposedLayer):
    """`compute` turns an image (source's bands, rows, columns) into one of (names, rows, columns),
    both with NaN for no data. It may look up to `halo` pixels away."""

    def __init__(
        self,
        name: str,
        source: Stack,
        names: Sequence[str],
        compute: Callable[[Array], Array],
        halo: int = 0,
    ) -> None:
        bands = [Band(number, text, np.dtype(np.float32)) for number, text in enumerate(names, 1)]
        super().__init__(name, source.grid, bands, source.blocks, source.pixel_bytes)
        self.sources, self._compute, self._halo = [source], compute, halo

    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        padded = window.grown(self._halo, *self.grid.shape)
        image = self._compute(self.sources[0].read_each(padded).reshape(-1, *padded.shape))
        rows, columns = window.slices(padded)
        places = [band.number - 1 for band in bands]
        values = image[places, rows, columns].astype(np.float32, copy=False)
        values = taken(values.reshape(len(bands), -1), chosen)
        gaps = gaps_of(bands, values, False)[1]
        causes = {
            f"no data in “{self.bands[place].description}”": gap
            for place, gap in first_of_each(places, gaps)
        }
        return BandValues(values, gaps, list(gaps), causes)
