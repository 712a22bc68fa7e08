"""Bayes' rule over bands and ancillary layers: the fitted classifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..arrays import Array
from ..choices import Choice
from ..geometry.pixels import Pixels
from ..matmul import lowest_scores
from ..stored import ModelSize, Stored, read_array, read_number, require
from .calibration import probabilities, winners, with_label_noise
from .classifier import Prediction
from .familiarity import Familiarity
from .gaussians import IMPOSSIBLE, Gaussians
from .histograms import Histogram

# With neighbours, a pixel's prior is (floor + the mean probability in its 3 by 3 window) ** power.
# Gaussian classes are too sure of themselves, so those probabilities are softened first. The floor
# lets a pixel that is quite distinct, such as a pond, stand against all eight.
_NEIGHBOUR_FLOOR = 0.01
_NEIGHBOUR_POWER = 12
_SOFTENING = 3
_CHUNK_SCORES = 400_000
_VOTE_TOLERANCE = 1e-6


class FusionRule(Choice):
    GAUSSIAN = "gaussian"
    PRODUCT = "product"
    VOTE = "vote"


class _Multiplying:
    """Scores are log probabilities."""

    smooths_histograms = True
    is_calibrated = True

    def table(self, histogram: Histogram, priors: Array) -> Array:
        return histogram.log_evidence()

    def bins(self, histogram: Histogram, values: Array) -> Array:
        return histogram.bins(values)

    def prior_scores(self, priors: Array) -> Array:
        return np.where(priors > 0, np.log(np.maximum(priors, 1e-300)), IMPOSSIBLE)

    def winners(self, scores: Array) -> Array:
        return winners(scores)

    def confidence(self, scores: Array, fusion: Fusion) -> Array:
        top = probabilities(scores / np.float32(fusion.temperature)).max(axis=0)
        return with_label_noise(top, fusion.label_noise, len(scores))


class _Voting:
    """Scores are sums of votes. A tie, or no vote at all, is unclassified."""

    smooths_histograms = False
    is_calibrated = False

    def table(self, histogram: Histogram, priors: Array) -> Array:
        return histogram.votes(priors)

    def bins(self, histogram: Histogram, values: Array) -> Array:
        return histogram.bins(values, clamp=False)

    def prior_scores(self, priors: Array) -> Array:
        return np.zeros(len(priors))

    def winners(self, scores: Array) -> Array:
        top = scores.max(axis=0)
        best, tied = lowest_scores(-scores, -top + _VOTE_TOLERANCE)
        labels = best.astype(np.int16)
        labels[tied] = labels[top <= 0] = -1
        return labels

    def confidence(self, scores: Array, fusion: Fusion) -> Array:
        return scores.max(axis=0) / len(fusion.histograms)


COMBINERS: dict[FusionRule, _Multiplying | _Voting] = {
    FusionRule.GAUSSIAN: _Multiplying(),
    FusionRule.PRODUCT: _Multiplying(),
    FusionRule.VOTE: _Voting(),
}


@dataclass(frozen=True)
class Fusion:
    rule: FusionRule
    priors: Array
    gaussians: Gaussians | None
    histograms: tuple[Histogram, ...]
    """One for each source that the Gaussians do not cover: any bands, then ancillary layers."""
    neighbours: bool = False
    temperature: float = 1.0
    """Log scores are divided by this, so that confidence matches the share that is right."""
    threshold: float = 0.0
    label_noise: float = 0.0
    """The share of errors that the scores give no sign of."""
    familiarity: Familiarity | None = None

    KIND: ClassVar[str] = "bayes"

    def to_stored(self) -> Stored:
        return {
            "rule": self.rule.value,
            "priors": self.priors.tolist(),
            "gaussians": self.gaussians and self.gaussians.to_stored(),
            "histograms": [histogram.to_stored() for histogram in self.histograms],
            "neighbours": self.neighbours,
            "temperature": self.temperature,
            "threshold": self.threshold,
            "slip": self.label_noise,
            "familiarity": self.familiarity and self.familiarity.to_stored(),
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> Fusion:
        rule, gaussians = FusionRule(stored["rule"]), None
        if rule is FusionRule.GAUSSIAN:
            gaussians = Gaussians.from_stored(stored["gaussians"], size)
        histograms = [Histogram.from_stored(part, size.classes) for part in stored["histograms"]]
        require(len(histograms) == size.ancillary + (0 if gaussians else size.bands), "histograms")
        # Version 1 has neither the label noise, which is stored as "slip", nor the familiarity.
        label_noise = read_number(stored, "slip", least=0) if "slip" in stored else 0.0
        known = stored.get("familiarity")
        require(label_noise <= 1, "slip")
        return cls(
            label_noise=label_noise,
            familiarity=None if known is None else Familiarity.from_stored(known, size.bands),
            rule=rule,
            priors=read_array(stored, "priors", size.classes, least=0),
            gaussians=gaussians,
            histograms=tuple(histograms),
            neighbours=bool(stored["neighbours"]),
            temperature=read_number(stored, "temperature", least=1),
            threshold=read_number(stored, "threshold", least=0),
        )

    @property
    def halo(self) -> int:
        return int(self.neighbours)

    @property
    def means(self) -> Array:
        if known := self.familiarity or self.gaussians:
            return known.means
        return np.column_stack([source.shares @ source.centres for source in self.histograms])

    def has_seen(self, layer: int, values: Array) -> Array:
        return self.histograms[layer].covers(values)

    def keeping_probabilities(self) -> None:
        return None

    def is_slow_for(self, pixels: int) -> bool:
        return False

    @cached_property
    def _tables(self) -> list[Array]:
        return [COMBINERS[self.rule].table(source, self.priors) for source in self.histograms]

    def scores(self, bands: Array, ancillary: Sequence[Array] = ()) -> Array:
        """Log probabilities or votes (classes, n), from bands (n, d) and ancillary columns."""
        combiner = COMBINERS[self.rule]
        if self.gaussians:
            scores, columns = self.gaussians.log_densities(bands), list(ancillary)
        else:
            scores = np.zeros((len(self.priors), len(bands)), np.float32)
            columns = [*bands.T, *ancillary]
        scores += combiner.prior_scores(self.priors).astype(np.float32)[:, None]
        for histogram, table, column in zip(self.histograms, self._tables, columns):
            scores += np.take(table, combiner.bins(histogram, column), axis=1)
        return scores

    def decide(self, scores: Array) -> tuple[Array, Array]:
        """Each row's class, -1 where the rule declines, and the confidence in the best class."""
        combiner = COMBINERS[self.rule]
        return combiner.winners(scores), combiner.confidence(scores, self)

    def predict(self, pixels: Pixels, ancillary: Array, with_confidence: bool) -> Prediction:
        bands, valid, width = pixels.values, pixels.valid, pixels.window.width
        with_confidence = with_confidence or self.threshold > 0
        labels = np.empty(len(bands), np.int16)
        confidence = np.empty(len(bands) if with_confidence else 0, np.float32)
        # With neighbours, each chunk of rows is scored with one more above and below it.
        margin, min_height = (width, 16) if self.neighbours else (0, 1)
        step = max(_CHUNK_SCORES // len(self.priors) // width, min_height) * width
        for start in range(0, len(bands), step):
            rows = slice(max(start - margin, 0), start + step + margin)
            scores = self.scores(bands[rows], list(ancillary[:, rows]))
            if self.neighbours:
                shares = softened(scores)
                if valid is not None:
                    shares *= valid[rows]
                add_neighbours(scores, _window_sums(shares, width))
            scores, own = scores[:, start - rows.start :][:, :step], slice(start, start + step)
            if with_confidence:
                labels[own], confidence[own] = self.decide(scores)
            else:
                labels[own] = COMBINERS[self.rule].winners(scores)
        if not with_confidence:
            return Prediction(labels)
        if self.familiarity:
            confidence *= self.familiarity.score_samples(bands)
        labels[confidence < self.threshold] = -1
        return Prediction(labels, confidence)


def softened(scores: Array) -> Array:
    """The class probabilities that a pixel offers its neighbours."""
    return probabilities(scores / np.float32(_SOFTENING))


def _window_sums(shares: Array, width: int) -> Array:
    """Over 3 × 3 pixels, for whole rows of an image (classes, pixels), which it overwrites. There
    is nothing beyond its edges. Sums along unbroken memory are quicker than `sum_of_nine`."""
    across, flat = np.empty_like(shares), shares.ravel()
    middle = across.ravel()[1:-1]
    np.add(flat[:-2], flat[1:-1], out=middle)
    middle += flat[2:]
    across[:, ::width] = shares[:, ::width]
    if width > 1:
        across[:, ::width] += shares[:, 1::width]
        np.add(
            shares[:, width - 2 :: width],
            shares[:, width - 1 :: width],
            across[:, width - 1 :: width],
        )
    shares[:, :width] = across[:, :width]
    np.add(across[:, :-width], across[:, width:], out=shares[:, width:])
    shares[:, :-width] += across[:, width:]
    return shares


def add_neighbours(scores: Array, window_sums: Array) -> None:
    """Add the evidence of the class probabilities summed over each 3 by 3 window."""
    window_sums += np.float32(9 * _NEIGHBOUR_FLOOR)
    np.log(window_sums, out=window_sums)
    window_sums *= _NEIGHBOUR_POWER
    scores += window_sums
