"""Change that lasts. In a series, a cloud that the mask missed spoils one scene, and a change
shows on all of them. So the odd and the even scenes are compared apart, and both must agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..geometry.pixels import ALL, Chosen
from ..prepare.band_names import BandLabel
from ..prepare.series import times_of
from .detector import ChangeDetector

# With fewer, a half tells too little of the ground, and real change would be lost.
_MIN_BANDS_IN_HALF = 4


def halves(labels: Sequence[BandLabel]) -> list[Chosen]:
    """The bands of a series' alternate scenes, each with any that are outside the series. An image
    that is too small to split is both halves."""
    times = times_of(labels)
    split: list[Array] = [
        np.flatnonzero([label.step is None or label.time in times[first::2] for label in labels])
        for first in (0, 1)
    ]
    return [ALL, ALL] if len(times) < 2 or len(split[1]) < _MIN_BANDS_IN_HALF else [*split]


@dataclass(frozen=True)
class LastingChange:
    parts: Sequence[tuple[Chosen, Chosen, ChangeDetector]]
    """Some bands of the earlier image, some of the later, and their detector."""

    @classmethod
    def fit(
        cls, before: Array, after: Array, labels: tuple[Sequence[BandLabel], Sequence[BandLabel]]
    ) -> LastingChange:
        """From samples of the two dates, and the labels of their bands."""
        pairs = list(zip(*map(halves, labels)))
        if all(bands is ALL for bands in pairs[0]):
            del pairs[1]
        return cls([(*pair, ChangeDetector.fit(before[pair[0]], after[pair[1]])) for pair in pairs])

    def log_odds(self, before: Array, after: Array) -> Array:
        """As a `ChangeDetector`'s."""
        odds = [part.log_odds(before[earlier], after[later]) for earlier, later, part in self.parts]
        return np.min(odds, axis=0)
