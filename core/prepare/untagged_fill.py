"""Telling fill that has no nodata tag from ground that is really black or white.

Fill is cut out: ordinary pixels lie right beside it. Shadows and glare fade in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, ratio
from ..geometry.runs import Runs, Window

MARKERS = (-9999, -32768, -32767, -99999, -999999)
"""Numbers that stand for no data in any one band."""
RINGING = 12
"""How far JPEG typically moves an 8-bit value beside a sharp edge."""
_SPECK_PIXELS = 25
_NEAR_STEPS = 20
# Of the usual distance from the value. Water beside a stripe lies farther off than this.
_FADING = 1 / 10
_DASH_PIXELS = 6


def distance_from(value: float, image: Array) -> Array:
    """For an image (bands, rows, columns), how far each pixel's farthest band is from a value."""
    return np.maximum(image.max(axis=0) - np.float32(value), np.float32(value) - image.min(axis=0))


def markers_among(values: Array) -> list[int]:
    """The markers that real values do not come near, whether or not the sample holds any."""
    low = values[values < 0.9 * max(MARKERS)]
    real = low[~np.isin(low, MARKERS)]
    return [one for one in MARKERS if np.sum(abs(real - one) < -0.1 * one) <= np.sum(low == one)]


def rests_on_zero(values: Array) -> bool:
    """Whether bands (bands, pixels) hold an amount, as rain is, of which there is often little
    or none. So does a band of 0 and one other value."""
    if np.any(values < 0):
        return False
    amounts = [row[row > 0] for row in values if np.any(row > 0)]
    little = [np.mean(one < np.median(one) / 3) if np.ptp(one) else 1 for one in amounts]
    return bool(little) and bool(np.mean(little) > 0.02)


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
        long = self._total(self.runs.stop - self.runs.start >= _DASH_PIXELS) > 0
        return (self.pixels > _SPECK_PIXELS) | long

    @property
    def at_edge(self) -> Array:
        return self._total(np.logical_or(*self._sides())) > 0

    @property
    def at_corner(self) -> Array:
        return self._total(np.logical_and(*self._sides())) > 0

    def fades(self, within: float) -> Array:
        """Which patches mostly have pixels beside them that are this close to their value."""
        flank = self.runs.weight
        return ratio(self._total(flank <= within), self._total(flank == flank)) > 0.5

    def runs_of(self, chosen: Array) -> Runs:
        return self.runs[chosen[self.patch]]


@dataclass(frozen=True)
class Evidence:
    """What some windows of a scene show of the pixels that have one value in every band."""

    fading: float
    """A pixel within this distance of the value is on its way there."""
    approached: bool
    """Real pixels come close to the value, so some may reach it."""
    cut_out: bool
    """It has large patches with sharp edges, away from the corners."""
    enclosed: bool
    """Some of those do not reach the edge, so they are clouds and not a border."""
    specks: bool

    @classmethod
    def of(cls, views: Sequence[tuple[Window, Array]], shape: tuple[int, int]) -> Evidence:
        """Each view is a window and its pixels' distances from the value, NaN for no data."""
        others = np.concatenate([distance[distance > 0] for _, distance in views])
        few = others[:: len(others) // 20_000 + 1]
        usual = float(np.median(few)) if len(few) else 0.0
        near = max(0.01 * usual, _NEAR_STEPS if np.all(few == few.round()) else 0)
        cut = faded = 0.0
        enclosed = specks = False
        for window, distance in views:
            if not np.any(distance == 0):
                continue
            patches = ConnectedRuns.of(runs_within(0, distance, window), shape)
            inner, fades = patches.large & ~patches.at_corner, patches.fades(_FADING * usual)
            cut += patches.pixels[inner & ~fades].sum()
            faded += patches.pixels[inner & fades].sum()
            enclosed |= bool(np.any(inner & ~fades & ~patches.at_edge))
            specks |= bool(np.any(~patches.large & ~patches.at_edge))
        # Where all values are near, they are codes or counts, and 0 is one of them.
        cut_out = usual > near and cut > faded
        approached = not len(others) or bool(others.min() <= near)
        return cls(_FADING * usual, approached, cut_out, cut_out and enclosed, specks)
