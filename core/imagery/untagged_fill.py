"""Finding fill that has no nodata tag: marker values, and patches that are black in every band."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, ratio
from ..geometry.runs import Runs, Window

MARKERS = (-9999, -32768, -32767, -99999, -999999)
"""Numbers that stand for no data in any one band."""
# As a share of the marker.
_NEAR_MARKER = 0.1
_MAX_SPECK_PIXELS = 25
_MIN_DASH_PIXELS = 6


def distance_from(value: float, image: Array) -> Array:
    """For an image (bands, rows, columns), how far each pixel's farthest band is from a value."""
    return np.maximum(image.max(axis=0) - np.float32(value), np.float32(value) - image.min(axis=0))


def markers_among(values: Array) -> list[int]:
    """The markers that real values do not come near, whether or not the sample holds any."""
    low = values[values < (1 - _NEAR_MARKER) * max(MARKERS)]
    real = low[~np.isin(low, MARKERS)]
    markers = []
    for marker in MARKERS:
        near = np.abs(real - marker) < _NEAR_MARKER * abs(marker)
        if np.count_nonzero(near) <= np.count_nonzero(low == marker):
            markers.append(marker)
    return markers


def runs_within(tolerance: float, distance: Array, window: Window) -> Runs:
    """Runs of pixels at a value. Their weight is the distance of the nearer pixel beside them."""
    runs = Runs.of_mask(distance <= tolerance, window)
    row, flanks = runs.row - window.row, []
    for column in (runs.start - 1 - window.column, runs.stop - window.column):
        inside = (column >= 0) & (column < window.width)
        flanks.append(np.where(inside, distance[row, column.clip(0, window.width - 1)], np.nan))
    return replace(runs, weight=np.fmin(*flanks))


@dataclass(frozen=True)
class ConnectedRuns:
    """Connected runs from `runs_within`, in a grid of some shape."""

    runs: Runs
    patch: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, runs: Runs, shape: tuple[int, int]) -> ConnectedRuns:
        return cls(runs, runs.connected(diagonally=True), shape)

    def _total(self, per_run: Array) -> Array:
        return np.bincount(self.patch, per_run)

    def _sides(self) -> tuple[Array, Array]:
        runs, (height, width) = self.runs, self.shape
        return (runs.row == 0) | (runs.row == height - 1), (runs.start == 0) | (runs.stop == width)

    @property
    def pixels(self) -> Array:
        return self._total(self.runs.stop - self.runs.start)

    @property
    def large(self) -> Array:
        """Or long, as the thin end of a stripe is."""
        long = self._total(self.runs.stop - self.runs.start >= _MIN_DASH_PIXELS) > 0
        return (self.pixels > _MAX_SPECK_PIXELS) | long

    @property
    def at_edge(self) -> Array:
        return self._total(np.logical_or(*self._sides())) > 0

    @property
    def at_corner(self) -> Array:
        return self._total(np.logical_and(*self._sides())) > 0

    def fades(self, within: float) -> Array:
        """Which patches mostly have pixels beside them that are this close to their value."""
        flank = self.runs.weight
        return ratio(self._total(flank <= within), self._total(~np.isnan(flank))) > 0.5

    def runs_of(self, chosen: Array) -> Runs:
        return self.runs[chosen[self.patch]]
