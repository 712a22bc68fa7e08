"""A pixel's surroundings as evidence: the class probabilities in its 3 × 3 and 9 × 9 windows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..classify.neighbours import in_windows, sum_of_nine, window_offsets

HALO = 4
USUAL_WEIGHTS = np.array([0.3, 0.6, 0.7])
"""For the pixel, the small window and the large one."""

CENTRE = (2 * HALO + 1) ** 2 // 2
_SMALL = np.flatnonzero(np.abs(window_offsets(HALO)).max(axis=0) <= 1)

_FLOOR = np.float32(0.01)
# A pixel rules out a class that is this much less likely than its best. Where three in a window do
# so, as along a road through a forest, the surroundings cannot give it that class.
_MIN_SHARE_OF_BEST, _MIN_LINE_PIXELS = np.float32(0.2), 3
_BARRED_PENALTY = np.float32(20)


@dataclass(frozen=True)
class Surroundings:
    """Each is (classes, n). The windows hold sums over their valid pixels."""

    own: Array
    small: Array
    large: Array
    barred: Array

    @classmethod
    def of_image(cls, padded: Array) -> Surroundings:
        """For the inner part of probabilities (classes, rows, columns), which have the halo on
        every side and are 0 where there is no data."""
        small = sum_of_nine(padded, 1)
        against = _ruled_out(padded[:, HALO - 1 : 1 - HALO, HALO - 1 : 1 - HALO])
        parts = (
            padded[:, HALO:-HALO, HALO:-HALO],
            small[:, 3:-3, 3:-3],
            sum_of_nine(small, 3),
            against[:, 1:-1, 1:-1] & (sum_of_nine(against, 1) >= _MIN_LINE_PIXELS),
        )
        return cls(*(part.reshape(len(padded), -1) for part in parts))

    @classmethod
    def of_windows(cls, shares: Array, windows: Array) -> Surroundings:
        """`windows` (n, 81) are columns of probabilities (classes, m), with -1 for no data."""
        gathered = in_windows(shares, windows)
        against = _ruled_out(gathered[_SMALL].T)
        return cls(
            own=gathered[CENTRE].T,
            small=gathered[_SMALL].sum(axis=0).T,
            large=gathered.sum(axis=0).T,
            barred=against[..., len(_SMALL) // 2] & (against.sum(axis=2) >= _MIN_LINE_PIXELS),
        )

    def evidence(self) -> list[Array]:
        """Log shares, each less a constant for its pixel."""
        floored = [self.own + np.float32(1e-6)]
        floored += [sums + (_FLOOR * sums.sum(axis=0) + 1e-9) for sums in (self.small, self.large)]
        return [np.log(part, out=part) for part in floored]

    def scores(self, weights: Array, adjustment: Array) -> Array:
        """Log probabilities (classes, n), with the priors' `adjustment` (classes, 1) added."""
        together, *windows = evidence = self.evidence()
        for part, weight in zip(evidence, weights):
            part *= np.float32(weight)
        for part in (*windows, adjustment, -_BARRED_PENALTY * self.barred):
            together += part
        return together


def _ruled_out(shares: Array) -> Array:
    """1 or 0, for probabilities (classes, ...). A pixel with no data rules out nothing."""
    return (shares < _MIN_SHARE_OF_BEST * shares.max(axis=0)).view(np.uint8)


def plain_scores(own: Array, adjustment: Array) -> Array:
    """The same from each pixel alone."""
    return np.log(own + np.float32(1e-6)) + adjustment
