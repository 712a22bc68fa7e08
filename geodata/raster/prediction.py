"""Applying any classifier to every pixel of a stack."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.classify.classifier import FittedModel, Prediction, no_ancillary
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from .encoding import Encoding
from .stack import Block, Stack

CONFIDENCE = Encoding(np.dtype(np.float32), -1.0)


@dataclass
class RasterPrediction:
    """Iterate over `blocks` once. The totals are then complete."""

    classifier: FittedModel
    stack: Stack
    encoding: Encoding
    ancillary: Stack | None = None
    with_confidence: bool = False
    probability_bands: int = 0
    """The number of classes, if the classifier keeps their probabilities."""
    observe: Callable[[Block, Prediction], Any] | None = None
    """Runs on each block's thread. What it gives is added up in `totals`."""

    totals: Any = None
    mapped: int = 0
    unclassified: int = 0

    def blocks(self, monitor: Monitor) -> Iterator[tuple[Window, Sequence[Array]]]:
        """Each window's codes and, if they were asked for, its confidence and probabilities."""
        results = self.stack.map(
            self._predict,
            monitor,
            halo=self.classifier.halo,
            extra_bytes=4 * self.probability_bands,
            is_costly=True,
        )
        for window, images, mapped, unclassified, observation in results:
            self.mapped += mapped
            self.unclassified += unclassified
            self.totals = observation if self.totals is None else self.totals + observation
            yield window, images

    def _predict(self, block: Block) -> tuple[Window, list[Array], int, int, Any]:
        layers = no_ancillary(len(block.values))
        if self.ancillary:
            layers = self.ancillary.read_each(block.window)
        return self.predict(block, layers)

    def predict(self, block: Block, layers: Array) -> tuple[Window, list[Array], int, int, Any]:
        """The block's core and its images, its mapped and unclassified pixels, and what was
        observed. `layers` is (ancillary layers, pixels)."""
        prediction = self.classifier.predict(block, layers, self.with_confidence)
        images = [_masked(self.encoding.encode(prediction.labels), block, self.encoding)]
        if self.with_confidence and prediction.confidence is not None:
            images.append(_masked(prediction.confidence, block, CONFIDENCE))
        if prediction.probabilities is not None:
            images.append(
                np.stack(
                    [_masked(shares, block, CONFIDENCE) for shares in prediction.probabilities]
                )
            )
        unclassified = 0
        if self.encoding.unclassified is not None:
            unclassified = int(np.count_nonzero(images[0] == self.encoding.unclassified))
        observation = self.observe(block, prediction) if self.observe else None
        return block.core, images, block.count, unclassified, observation


def _masked(values: Array, block: Block, encoding: Encoding) -> Array:
    if block.valid is not None:
        np.copyto(values, values.dtype.type(encoding.nodata), where=~block.valid)
    return block.core_of(values)
