"""All that is fitted to the images of some dates, and its verdict on a part of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.runs import tiles
from ..learn.supervised import Supervised
from . import history
from .detector import HALO
from .lasting import LastingChange
from .registration import inner

NO_DATA = -1
# A tile's arrays then stay in the processor's cache.
_TILE_HEIGHT, _MAX_TILE_PIXELS, _MAX_TILE_VALUES = 64, 32_768, 1_000_000
_UNKNOWN_LOG_ODDS = np.float32(-20)


class DateClassifier(NamedTuple):
    classifier: Supervised
    classes: Array
    """The positions in the common legend of the classes that have sites on this date."""


class Verdict(NamedTuple):
    classes: Array
    """(dates, rows, columns). Without classifiers, 0 is as on the first date and 1 is changed."""
    probability: Array | None
    """(rows, columns): that the first and the last date differ."""


def compared_dates(dates: int, with_classes: bool) -> list[tuple[int, int]]:
    """Each date with the first and, for classes, with the one before."""
    pairs = {(0, date) for date in range(1, dates)}
    return sorted(pairs | {(date - 1, date) for date in range(1, dates) if with_classes})


@dataclass(frozen=True)
class ChangeModel:
    detectors: Mapping[tuple[int, int], LastingChange]
    """For the `compared_dates`."""
    classifiers: Sequence[DateClassifier]
    """One for each date, or none."""
    allowed: Array
    """(classes, classes): which may become which."""
    keeps_flips: bool = False

    def predict(self, images: Sequence[Array], with_probability: bool) -> Verdict:
        """Each date's image is (bands, rows, columns) with the detector's `HALO`."""
        shape = inner(images[0], HALO).shape[1:]
        classes = np.full((len(images), *shape), NO_DATA, np.int16)
        probability = np.zeros(shape, np.float32) if with_probability else None
        depth = sum(map(len, images)) + len(images) * len(self.allowed)
        width = max(min(_MAX_TILE_PIXELS, _MAX_TILE_VALUES // depth) // _TILE_HEIGHT, 16)
        for tile in tiles(shape[0], shape[1], _TILE_HEIGHT, width):
            framed = tile._replace(height=tile.height + 2 * HALO, width=tile.width + 2 * HALO)
            parts = [image[(slice(None), *framed.slices())] for image in images]
            seen = np.array([~np.isnan(inner(part, HALO)).any(axis=0).ravel() for part in parts])
            if not seen.any():
                continue
            log_odds = {
                pair: detector.log_odds(parts[pair[0]], parts[pair[1]]).ravel()
                for pair, detector in self.detectors.items()
            }
            decide = self._classify if self.classifiers else self._detect
            verdict = decide(parts, seen, log_odds, with_probability)
            verdict.classes[~seen] = NO_DATA
            classes[(slice(None), *tile.slices())] = verdict.classes.reshape(-1, *tile.shape)
            if probability is not None and verdict.probability is not None:
                probability[tile.slices()] = np.nan_to_num(verdict.probability).reshape(tile.shape)
        return Verdict(classes, probability)

    def _detect(
        self,
        images: Sequence[Array],
        seen: Array,
        log_odds: Mapping[tuple[int, int], Array],
        with_probability: bool,
    ) -> Verdict:
        changed = np.zeros(seen.shape, np.int16)
        for (_, date), odds in log_odds.items():
            changed[date] = odds > 0
        if not self.keeps_flips:
            history.undo_flips(changed)
        overall = log_odds[0, len(images) - 1]
        return Verdict(changed, 1 / (1 + np.exp(-overall)) if with_probability else None)

    def _classify(
        self,
        images: Sequence[Array],
        seen: Array,
        log_odds: Mapping[tuple[int, int], Array],
        with_probability: bool,
    ) -> Verdict:
        dates = range(len(images))
        scores = np.array([self._scores(date, images[date], seen[date]) for date in dates])
        # After a date with no data, the first date stands in for it.
        steps = np.array(
            [
                np.where(seen[date - 1], log_odds[date - 1, date], log_odds[0, date])
                for date in dates[1:]
            ]
        )
        steps[np.isnan(steps)] = _UNKNOWN_LOG_ODDS
        classes = history.likeliest_history(scores, steps, self.allowed)
        if not self.keeps_flips:
            history.undo_flips(classes)
        if not self.allowed.all():
            history.undo_forbidden(classes, self.allowed)
        if not with_probability:
            return Verdict(classes, None)
        overall = log_odds[0, len(images) - 1]
        return Verdict(classes, history.change_probability(scores[0], scores[-1], overall))

    def _scores(self, date: int, image: Array, seen: Array) -> Array:
        """(classes, pixels), all alike where there is no data."""
        (classifier, known), classes = self.classifiers[date], len(self.allowed)
        values = inner(image, HALO).reshape(len(image), -1)
        scores = np.zeros((classes, len(seen)), np.float32)
        if not seen.any():
            return scores
        chosen = slice(None) if seen.all() else np.flatnonzero(seen)
        probabilities = classifier.predict_proba(values[:, chosen].T).T
        if len(known) < classes:
            # A class that has lost its sites can last where nothing changed. A new one cannot have
            # been there before its sites were.
            is_old = np.isin(np.arange(classes), self.classifiers[0].classes)
            widened = np.outer(is_old, probabilities.max(axis=0) / 2)
            widened[known] = probabilities
            scores[:, chosen] = history.class_scores(widened)
            is_old[known] = True
            scores[np.ix_(~is_old, seen)] = -np.inf
        else:
            scores[:, chosen] = history.class_scores(probabilities)
        return scores
