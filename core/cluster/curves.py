"""Ranking and clipping as curves that can be saved, and centres that lie on the curved values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..arrays import Array
from ..classify.classifier import Prediction
from ..geometry.pixels import Pixels
from ..stored import ModelSize, Stored, read_array, require
from .nearest import Centres, Distance


@dataclass(frozen=True)
class Curves:
    knots: Sequence[Array | None]
    """For each column, rising values and what they become (2, knots). A curve is straight between
    its knots and flat beyond them. None leaves the column as it is."""

    def apply(self, values: Array) -> Array:
        return self._through(values, 0, 1)

    def invert(self, curved: Array) -> Array:
        return self._through(curved, 1, 0)

    def _through(self, values: Array, given: int, wanted: int) -> Array:
        result = np.array(values, float, order="F")
        for column, knots in zip(result.T, self.knots):
            if knots is not None:
                column[:] = np.interp(column, knots[given], knots[wanted])
        return result

    def model(self, centres: Centres) -> Centres | CurvedCentres:
        """What takes uncurved values to these centres."""
        straight = all(knots is None for knots in self.knots)
        return centres if straight else CurvedCentres(self, centres)


@dataclass(frozen=True)
class CurvedCentres:
    """It stands in for `Centres` wherever a saved model is applied."""

    curves: Curves
    centres: Centres

    KIND: ClassVar[str] = "curved-kmeans"
    halo: ClassVar[int] = 0

    @property
    def means(self) -> Array:
        return self.curves.invert(self.centres.means)

    @property
    def distance(self) -> Distance:
        return self.centres.distance

    def predict(self, pixels: Pixels, ancillary: Array, with_confidence: bool) -> Prediction:
        curved = replace(pixels, values=self.curves.apply(pixels.values))
        return self.centres.predict(curved, ancillary, with_confidence)

    def costs(self, values: Array, labels: Array, distance: Distance | None = None) -> Array:
        return self.centres.costs(self.curves.apply(values), labels, distance)

    def to_stored(self) -> Stored:
        curves = [
            None if curve is None else {"knots": curve.tolist()} for curve in self.curves.knots
        ]
        return {**self.centres.to_stored(), "curves": curves}

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> CurvedCentres:
        knots = [
            None if curve is None else read_array(curve, "knots", 2, None)
            for curve in stored["curves"]
        ]
        require(len(knots) == size.bands, "curves")
        require(all(curve is None or np.all(np.diff(curve) > 0) for curve in knots), "knots")
        return cls(Curves(knots), Centres.from_stored(stored, size))
