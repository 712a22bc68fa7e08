"""The fitted classifier: from bands to probabilities, then context, priors and confidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..arrays import Array
from ..classify.calibration import probabilities, winners, with_label_noise
from ..classify.classifier import Prediction
from ..classify.familiarity import Familiarity
from ..classify.gaussians import IMPOSSIBLE
from ..geometry.pixels import Pixels
from ..geometry.runs import Window, tiles
from ..monitor import Monitor
from ..stored import ModelSize, Stored, read_array, read_number, require
from .context import HALO, Surroundings, plain_scores
from .features import Predictors, Standardiser
from .members import NetworkMember
from .pool import Committee, pooled
from .repair import Repair

# A tile's scores then stay in the processor's cache.
_MAX_TILE_SCORES = 500_000
_MAX_TILE_VALUES = 2_000_000
_MAX_TILE_HEIGHT = 160
_MAX_ROWS_PER_TASK = 4_000
_MAX_PIXELS_WITHOUT_STUDENT, _MAX_PIXELS_OF_SERIES_WITHOUT_STUDENT = 100_000, 250_000


def prior_adjustment(priors: Array, shares: Array) -> Array:
    """(classes, 1): what turns log probabilities under the training shares into the priors'."""
    ratio = np.log(np.maximum(priors, 1e-300) / shares)
    return np.where(priors > 0, ratio, IMPOSSIBLE).astype(np.float32)[:, None]


@dataclass(frozen=True)
class Supervised:
    standardiser: Standardiser
    committees: Sequence[Committee]
    shares: Array
    """Each class's share of the training weight."""
    priors: Array
    familiarity: Familiarity
    student: NetworkMember | None = None
    """A small network that was trained on the committees' answers, and stands in for them."""
    context: Array | None = None
    """The weights of the pixel and its two windows."""
    temperature: float = 1.0
    label_noise: float = 0.0
    """The share of errors that the scores give no sign of."""
    threshold: float = 0.0
    keeps_probabilities: bool = False
    repair: Repair | None = None
    date_noise: float = 0.0
    """The label noise to add on an image that has none of its dates."""

    KIND: ClassVar[str] = "supervised"

    @property
    def halo(self) -> int:
        return 0 if self.context is None else HALO

    @property
    def means(self) -> Array:
        return self.familiarity.means

    @property
    def has_dates(self) -> bool:
        return self.repair is not None and self.repair.has_dates

    def has_seen(self, layer: int, values: Array) -> Array:
        return self.standardiser.layers[layer].covers(values)

    def keeping_probabilities(self) -> Supervised:
        return replace(self, keeps_probabilities=True)

    def is_slow_for(self, pixels: int) -> bool:
        """Gaussians and angles alone are as fast as a student."""
        slow = any(committee.members[0].learns_priors for committee in self.committees)
        most = (
            _MAX_PIXELS_OF_SERIES_WITHOUT_STUDENT if self.has_dates else _MAX_PIXELS_WITHOUT_STUDENT
        )
        return slow and not self.student and pixels > most

    def student_features(self, rows: Predictors) -> Array:
        """(width, n), with only gross faults repaired."""
        features = self.standardiser.features(rows)
        if self.repair:
            spoilt, repaired = self.repair.gross_repairs(rows.bands)
            features[:, spoilt] = self.standardiser.features(
                Predictors(repaired, rows.ancillary[:, spoilt])
            )
        return features

    def own_probabilities(self, rows: Predictors) -> Array:
        """(classes, n), from each row alone and under the training shares."""
        if self.student:
            return self.student.outputs(rows, self.student_features(rows))
        if self.repair:
            rows = rows._replace(bands=self.repair.transform(rows.bands))
        features = self.standardiser.features(rows)
        evidence = [
            committee.evidence(committee.outputs(rows, features), self.shares)
            for committee in self.committees
        ]
        return pooled(evidence, [committee.weight for committee in self.committees], self.shares)

    def predict_proba(self, values: Array) -> Array:
        """Calibrated probabilities (n, classes) under the priors, from values (n, bands) alone."""
        own = self.own_probabilities(Predictors.split(values, self.standardiser.bands))
        return self._calibrated(plain_scores(own, prior_adjustment(self.priors, self.shares))).T

    def _calibrated(self, scores: Array) -> Array:
        shares = probabilities(scores / np.float32(self.temperature))
        return with_label_noise(shares, self.label_noise, len(shares))

    def predict(self, pixels: Pixels, ancillary: Array, with_confidence: bool) -> Prediction:
        shape, classes = pixels.window.shape, len(self.shares)
        with_confidence = with_confidence or self.threshold > 0
        labels = np.zeros(shape, np.int16)
        confidence = np.zeros(shape, np.float32) if with_confidence else None
        kept = np.zeros((classes, *shape), np.float32) if self.keeps_probabilities else None
        area = min(_MAX_TILE_SCORES // classes, _MAX_TILE_VALUES // self.standardiser.width)
        height = min(shape[0], _MAX_TILE_HEIGHT, int(area**0.5))
        for tile in tiles(*shape, height, max(area // height, 1)):
            inside = tile.slices()
            if pixels.valid is not None and not pixels.valid.reshape(shape)[inside].any():
                continue
            scores = self._scores(pixels, ancillary, tile)
            labels[inside] = winners(scores).reshape(tile.shape)
            if confidence is None and kept is None:
                continue
            shares = self._calibrated(scores)
            if kept is not None:
                kept[(slice(None), *inside)] = shares.reshape(classes, *tile.shape)
            if confidence is not None:
                familiar = self.familiarity.score_samples(_rows_in(pixels, ancillary, tile).bands)
                confidence[inside] = (shares.max(axis=0) * familiar).reshape(tile.shape)
        if confidence is not None:
            labels[confidence < self.threshold] = -1
        return Prediction(
            labels.ravel(),
            None if confidence is None else confidence.ravel(),
            None if kept is None else kept.reshape(classes, -1),
        )

    def _scores(self, pixels: Pixels, ancillary: Array, tile: Window) -> Array:
        """Log probabilities (classes, pixels of the tile)."""
        around = tile.grown(self.halo, *pixels.window.shape)
        rows, valid = _rows_in(pixels, ancillary, around), None
        if pixels.valid is not None:
            valid = pixels.valid.reshape(pixels.window.shape)[around.slices()].ravel()
        if valid is None or valid.all():
            own = self.own_probabilities(rows)
        else:
            own = np.zeros((len(self.shares), len(valid)), np.float32)
            chosen = np.flatnonzero(valid)
            own[:, chosen] = self.own_probabilities(rows.take(chosen))
        adjustment = prior_adjustment(self.priors, self.shares)
        if self.context is None:
            return plain_scores(own, adjustment)
        frame = Window(
            tile.row - HALO, tile.column - HALO, tile.height + 2 * HALO, tile.width + 2 * HALO
        )
        padded = image = own.reshape(len(own), *around.shape)
        if around != frame:
            padded = np.zeros((len(own), *frame.shape), np.float32)
            padded[(slice(None), *around.slices(frame))] = image
        return Surroundings.of_image(padded).scores(self.context, adjustment)

    def to_stored(self) -> Stored:
        return {
            "standardiser": self.standardiser.to_stored(),
            "committees": []
            if self.student
            else [committee.to_stored() for committee in self.committees],
            "student": self.student and self.student.to_stored(),
            "shares": self.shares.tolist(),
            "priors": self.priors.tolist(),
            "familiarity": self.familiarity.to_stored(),
            "context": None if self.context is None else self.context.tolist(),
            "temperature": self.temperature,
            "slip": self.label_noise,
            "date_noise": self.date_noise,
            "threshold": self.threshold,
            "repair": self.repair and self.repair.to_stored(),
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> Supervised:
        standardiser = Standardiser.from_stored(stored["standardiser"], size)
        width, student, context = standardiser.width, None, None
        committees = [Committee.from_stored(part, size, width) for part in stored["committees"]]
        if stored["student"] is not None:
            student = NetworkMember.from_stored(stored["student"], size, width)
        if stored["context"] is not None:
            context = read_array(stored, "context", 3, least=0)
        require(student or committees, "classifier")
        require(read_number(stored, "slip", least=0) <= 1, "slip")
        familiarity = Familiarity.from_stored(stored["familiarity"], size.bands)
        # Version 2 has no repair, and no noise for other dates.
        repair = stored.get("repair")
        date_noise = read_number(stored, "date_noise", least=0) if "date_noise" in stored else 0.0
        require(date_noise <= 1, "date_noise")
        return cls(
            repair=None if repair is None else Repair.from_stored(repair, familiarity),
            date_noise=date_noise,
            standardiser=standardiser,
            committees=committees,
            shares=read_array(stored, "shares", size.classes, least=1e-12),
            priors=read_array(stored, "priors", size.classes, least=0),
            familiarity=familiarity,
            student=student,
            context=context,
            temperature=read_number(stored, "temperature", least=0.1),
            label_noise=float(stored["slip"]),
            threshold=read_number(stored, "threshold", least=0),
        )


def probabilities_on_threads(classifier: Supervised, rows: Predictors, monitor: Monitor) -> Array:
    """Its `own_probabilities` (classes, n)."""
    count = min(max(rows.size // _MAX_ROWS_PER_TASK + 1, monitor.threads), max(rows.size, 1))
    parts = [rows.take(part) for part in np.array_split(np.arange(rows.size), count)]
    return np.hstack(list(monitor.map(classifier.own_probabilities, parts)))


def _rows_in(pixels: Pixels, ancillary: Array, tile: Window) -> Predictors:
    def cut(columns: Array) -> Array:
        image = columns.reshape(len(columns), *pixels.window.shape)
        return image[(slice(None), *tile.slices())].reshape(len(columns), tile.height * tile.width)

    return Predictors(cut(pixels.values.T).T, cut(ancillary))
