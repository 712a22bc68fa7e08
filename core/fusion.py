"""Bayes' rule over bands and ancillary layers: the fitted classifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .gaussians import IMPOSSIBLE, Gaussians, probabilities
from .histograms import Histogram
from .products import lowest_scores

# With neighbours, a pixel's prior is (floor + the mean probability in its 3 by 3 window) ** power.
# Gaussian classes are too sure of themselves, so those probabilities are softened first. The floor
# lets a pixel that is quite distinct, such as a pond, stand against all eight.
_NEIGHBOUR_FLOOR = 0.01
_NEIGHBOUR_POWER = 12
_SOFTENING = 3
_CHUNK_SCORES = 400_000


@dataclass(frozen=True)
class Fusion:
    rule: str
    priors: Array
    gaussians: Gaussians | None
    histograms: tuple[Histogram, ...]
    """One for each source that the Gaussians do not cover: any bands, then ancillary layers."""
    neighbours: bool = False
    temperature: float = 1.0
    """Log scores are divided by this, so that confidence matches the share that is right."""
    threshold: float = 0.0

    @cached_property
    def _tables(self) -> list[Array]:
        if self.rule == "vote":
            return [histogram.votes(self.priors) for histogram in self.histograms]
        return [histogram.log_evidence() for histogram in self.histograms]

    def evidence(self, source: int, values: Array) -> Array:
        """One histogram's part (classes, n) in the scores."""
        bins = self.histograms[source].bins(values, clamp=self.rule != "vote")
        return np.take(self._tables[source], bins, axis=1)

    def prior_scores(self) -> Array:
        if self.rule == "vote":
            return np.zeros((len(self.priors), 1), np.float32)
        logs = np.where(self.priors > 0, np.log(np.maximum(self.priors, 1e-300)), IMPOSSIBLE)
        return logs.astype(np.float32)[:, None]

    def scores(self, bands: Array, ancillary: Sequence[Array] = ()) -> Array:
        """Log probabilities or votes (classes, n), from bands (n, d) and ancillary columns."""
        if self.gaussians:
            scores, columns = self.gaussians.log_densities(bands), list(ancillary)
        else:
            scores, columns = (
                np.zeros((len(self.priors), len(bands)), np.float32),
                [*bands.T, *ancillary],
            )
        scores += self.prior_scores()
        for source, column in enumerate(columns):
            scores += self.evidence(source, column)
        return scores

    def decide(self, scores: Array, with_confidence: bool = True) -> tuple[Array, Array | None]:
        """Each row's class, -1 where the rule declines, and the confidence in the best class."""
        top = scores.max(axis=0)
        found, tied = lowest_scores(-scores, -top + (1e-6 if self.rule == "vote" else 0))
        labels = found.astype(np.int16)
        labels[tied] = -1 if self.rule == "vote" else scores[:, tied].argmax(axis=0)
        if self.rule == "vote":
            labels[top <= 0] = -1
        if not with_confidence and not self.threshold:
            return labels, None
        if self.rule == "vote":
            confidence = top / len(self.histograms)
        else:
            confidence = probabilities(scores / np.float32(self.temperature)).max(axis=0)
        labels[confidence < self.threshold] = -1
        return labels, confidence

    def classify(
        self, bands: Array, ancillary: Array, valid: Array | None, width: int, with_confidence: bool
    ) -> tuple[Array, Array]:
        """Classes and confidence for whole rows of an image: bands (pixels, d) and ancillary
        layers (layers, pixels). Results for invalid pixels are arbitrary."""
        labels = np.empty(len(bands), np.int16)
        confidence = np.empty(len(bands) if with_confidence else 0, np.float32)
        margin = width * self.neighbours
        step = max(_CHUNK_SCORES // len(self.priors) // width, 1 + 15 * self.neighbours) * width
        for start in range(0, len(bands), step):
            rows = slice(max(start - margin, 0), start + step + margin)
            scores = self.scores(bands[rows], list(ancillary[:, rows]))
            if self.neighbours:
                shares = softened(scores)
                if valid is not None:
                    shares *= valid[rows]
                add_neighbours(scores, _window_sums(shares, width))
            found, sure = self.decide(scores[:, start - rows.start :][:, :step], with_confidence)
            labels[start : start + step] = found
            if with_confidence:
                confidence[start : start + step] = sure
        return labels, confidence


def softened(scores: Array) -> Array:
    """The class probabilities that a pixel offers its neighbours."""
    return probabilities(scores / np.float32(_SOFTENING))


def add_neighbours(scores: Array, window_sums: Array) -> None:
    """Add the evidence of the class probabilities summed over each 3 by 3 window."""
    window_sums += np.float32(9 * _NEIGHBOUR_FLOOR)
    np.log(window_sums, out=window_sums)
    window_sums *= _NEIGHBOUR_POWER
    scores += window_sums


def _window_sums(shares: Array, width: int) -> Array:
    image = shares.reshape(len(shares), -1, width)
    across = image.copy()
    across[:, :, 1:] += image[:, :, :-1]
    across[:, :, :-1] += image[:, :, 1:]
    image[:] = across
    image[:, 1:] += across[:, :-1]
    image[:, :-1] += across[:, 1:]
    return shares
