"""Two images of the same bands, made comparable by eye."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Array
from ....core.monitor import Monitor
from ....core.train.composite import composite, stretch
from ....geodata.raster.stack import Stack
from ....geodata.raster.survey import sample_views, sampled_values
from ..enhancement import Stretched

# Stretches that differ by more than this factor are of images in different units.
_MAX_WIDTH_RATIO = 5
# One date's stretch may reach this much higher than the other's. Beyond that it is cloud.
_MAX_EXTRA_REACH = 0.25


def common_stretches(first: Array, second: Array) -> list[tuple[float, float]]:
    """For samples of one band on two dates: one stretch for both, so that a change of shade is a
    change in the values. In different units, each is clipped at the same percentiles."""
    own = [stretch(first), stretch(second)]
    (low, higher_low), (lower_high, high) = np.sort(own, axis=0).T
    narrow, wide = sorted(top - bottom for bottom, top in own)
    is_alike = higher_low < lower_high and (
        wide < _MAX_WIDTH_RATIO * narrow or higher_low < 2 * low
    )
    if not is_alike:
        return own
    return [(float(low), float(min(high, lower_high + _MAX_EXTRA_REACH * narrow)))] * 2


@dataclass(frozen=True)
class TwoDates:
    stacks: list[Stack]
    places: list[list[int]]
    """In each stack, of the bands that both have."""
    views: list[Stretched]

    @classmethod
    def of(cls, stacks: list[Stack], monitor: Monitor) -> TwoDates:
        numbers = [[band.number for _, band in stack.bands] for stack in stacks]
        shared = [number for number in numbers[0] if number in numbers[1]]
        places = [list(map(own.index, shared)) for own in numbers]
        first, second = (
            sampled_values(sample_views(stack, monitor))[own] for stack, own in zip(stacks, places)
        )
        labels = [stacks[0].labels[place] for place in places[0]]
        shown = composite(labels, first) if len(shared) > 2 else range(len(shared))[:1]
        stretches = {band: common_stretches(first[band], second[band]) for band in shown}
        views = [[(shared[band], *stretches[band][date]) for band in shown] for date in range(2)]
        return cls(stacks, places, views)

    @property
    def band_names(self) -> list[str]:
        return [self.stacks[0].names[place] for place in self.places[0]]
