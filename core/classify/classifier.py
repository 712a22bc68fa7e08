"""What every fitted model offers, whether it gives clusters or classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from ..arrays import Array
from ..geometry.pixels import Pixels
from ..stored import ModelSize, Stored
from .familiarity import Familiarity


@dataclass(frozen=True)
class Prediction:
    """A result for each pixel or row. Those for invalid ones are arbitrary."""

    labels: Array
    """(n,) positions in the legend, with -1 for unclassified."""
    confidence: Array | None = None
    probabilities: Array | None = None
    """(classes, n), from a classifier that was set to keep them."""
    cost: float = 0.0
    """For clusters, the valid rows' total distance from their centres."""


class FittedModel(Protocol):
    KIND: ClassVar[str]
    """Its name in a model file."""

    @property
    def halo(self) -> int:
        """How many pixels away a neighbour can change a pixel's result."""

    @property
    def means(self) -> Array:
        """Some typical rows (k, bands) of what it was fitted to."""

    def predict(self, pixels: Pixels, ancillary: Array, with_confidence: bool) -> Prediction:
        """`ancillary` is (layers, n), with NaN where a layer has no value."""

    def to_stored(self) -> Stored: ...

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> FittedModel: ...


class FittedClassifier(FittedModel, Protocol):
    """One that gives classes."""

    @property
    def familiarity(self) -> Familiarity | None: ...

    def has_seen(self, layer: int, values: Array) -> Array:
        """Which of an ancillary layer's values are like those that it was trained on. The
        layers are counted back from -1, the last."""

    def keeping_probabilities(self) -> FittedClassifier | None:
        """The same, with each class's probability in its predictions. None if it has none."""

    def is_slow_for(self, pixels: int) -> bool:
        """Whether a student network would save much time on so many pixels."""


def no_ancillary(rows: int) -> Array:
    return np.empty((0, rows), np.float32)
