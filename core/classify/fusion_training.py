"""Fitting the fusion to sites, and finding by cross-validation what each source is worth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, distinct, ratio, spread_evenly
from ..monitor import Monitor
from .calibration import calibrate, reliability
from .cross_validation import CrossValidation, SiteSample
from .familiarity import Familiarity
from .fusion import COMBINERS, Fusion, FusionRule, add_neighbours, softened
from .gaussians import Gaussians, Shrinkage, best_shrinkage
from .histograms import Histogram, fit_histogram
from .neighbours import Neighbourhoods, in_windows

# Neighbours blur fine detail, so they must win by this much before they are used unasked.
_MIN_NEIGHBOUR_GAIN = 0.01
_MAX_TAKEN_SHARE, _MAX_HALVINGS, _MAX_FLOOD_ROWS = 0.03, 8, 5_000


@dataclass(frozen=True)
class FusionOptions:
    bands: int
    categorical: Sequence[bool]
    """For each ancillary layer."""
    rule: FusionRule = FusionRule.GAUSSIAN
    priors: Array | None = None
    """In any unit. None is equal, but for a class of one site that would flood another."""
    neighbours: bool | None = False
    """None lets cross-validation decide."""
    shrink: bool = True
    threshold: float = 0.0


@dataclass(frozen=True)
class TrainedFusion:
    fusion: Fusion
    validated: ErrorMatrix
    before_threshold: ErrorMatrix
    """What the single sources are compared with, since no threshold applies to them."""
    reliability: tuple[Array, Array]
    """Mean confidence, and the share that is right, in bins of confidence."""


@dataclass(frozen=True)
class SourceAccuracies:
    alone: list[ErrorMatrix]
    """Each band and then each ancillary layer on its own."""
    bands_only: ErrorMatrix
    without: list[ErrorMatrix]
    """The fusion less each ancillary layer."""
    histograms: list[Histogram]


class FusionTrainer:
    """`around` has the 3 × 3 window of every row of the sample, if neighbours may be used."""

    def __init__(
        self,
        sample: SiteSample,
        site_class: Array,
        site_fold: Array,
        classes: int,
        options: FusionOptions,
        around: Neighbourhoods | None = None,
    ) -> None:
        self.options, self._site = options, sample.site
        self._values, self._around = sample.values, around
        folds = site_fold[sample.site]
        self._held = CrossValidation(site_class[sample.site], sample.weight, folds, classes)
        self._is_categorical = [False] * options.bands + list(options.categorical)
        self._shrinkage = Shrinkage.NONE
        self._priors = np.ones(classes) if options.priors is None else options.priors

    def _fit(self, rows: Array, sources: Sequence[int]) -> Fusion:
        options, count = self.options, self._held.count
        values = self._values[rows]
        classes, weight = self._held.classes[rows], self._held.weight[rows]
        area = np.bincount(classes, weight, count)
        priors = self._priors * (area > 0)
        joint = [s for s in sources if s < options.bands and options.rule is FusionRule.GAUSSIAN]
        shrinkage = self._shrinkage
        if len(joint) < options.bands and options.shrink:
            shrinkage = Shrinkage.usual(len(joint))
        gaussians = (
            Gaussians.fit(values[:, joint], classes, count, weight, shrinkage) if joint else None
        )
        smooth = COMBINERS[options.rule].smooths_histograms
        histograms = [self._histogram(rows, s, smooth) for s in sources if s not in joint]
        return Fusion(options.rule, priors / (priors.sum() or 1), gaussians, tuple(histograms))

    def _histogram(self, rows: Array, source: int, smooth: bool) -> Histogram:
        held, values = self._held, self._values[rows, source]
        return fit_histogram(
            values,
            classes=held.classes[rows],
            count=held.count,
            weight=held.weight[rows],
            site=self._site[rows],
            categorical=self._is_categorical[source],
            smooth=smooth,
        )

    def _held_out_scores(self, sources: Sequence[int], neighbours: bool, monitor: Monitor) -> Array:
        """Scores (2, classes, rows) from the other folds: of the pixel alone, and with its
        neighbours."""
        held = self._held
        bands = sum(source < self.options.bands for source in sources)
        folds, monitor = held.present_folds(), monitor.cancel_only()
        fusions = {}
        for fold in folds:
            monitor.check()
            fusions[fold] = self._fit(held.folds != fold, sources)

        def score(values: Array, fold: int) -> Array:
            values = values[:, sources]
            return fusions[fold].scores(values[:, :bands], list(values[:, bands:].T))

        alone = held.predict(
            lambda fold, rows: score(self._values[rows], fold),
            np.zeros((held.count, len(held.folds)), np.float32),
            monitor,
        )
        together = alone.copy()
        if neighbours and self._around and folds:
            scores, windows = self._around.predict_by_fold(held, score, monitor)
            add_neighbours(together, in_windows(softened(scores), windows).sum(axis=0).T)
        return np.stack([alone, together])

    def _priors_without_floods(self, fusion: Fusion) -> Array:
        """Equal, but a class of a single site is lowered while it takes pixels from the sites of
        a class that has several. Such a site is often mistyped, and would halve that class."""
        held, priors = self._held, np.ones(self._held.count)
        is_lone = np.bincount(held.classes[held.scored], minlength=held.count) == 0
        if not is_lone.any() or is_lone.all():
            return priors
        rows = np.flatnonzero(held.scored)
        rows = rows[spread_evenly(len(rows), _MAX_FLOOD_ROWS)]
        bands, layers = np.hsplit(self._values[rows], [self.options.bands])
        for _ in range(_MAX_HALVINGS):
            trial = replace(fusion, priors=priors / priors.sum())
            matrix = held.subset(rows).score(trial.decide(trial.scores(bands, list(layers.T)))[0])
            taken = np.nan_to_num(ratio(matrix.cells[:-1], matrix.reference)).max(axis=1)
            floods = is_lone & (taken > _MAX_TAKEN_SHARE)
            if not floods.any():
                break
            priors[floods] /= 2
        return priors

    def train(self, monitor: Monitor) -> TrainedFusion:
        options, held, sources = self.options, self._held, list(range(len(self._is_categorical)))
        if options.shrink and options.rule is FusionRule.GAUSSIAN:
            bands = self._values[:, : options.bands]
            self._shrinkage = best_shrinkage(bands, held, monitor.cancel_only())
        fusion = self._fit(np.ones(len(held.folds), bool), sources)
        if options.priors is None:
            self._priors = self._priors_without_floods(fusion)
            fusion = replace(fusion, priors=self._priors / self._priors.sum())
        plain, together = self._held_out_scores(sources, options.neighbours is not False, monitor)
        neighbours = options.neighbours
        if neighbours is None:
            before, after = (held.score(fusion.decide(s)[0]) for s in (plain, together))
            gain = (after.overall + after.class_mean - before.overall - before.class_mean) / 2
            neighbours = bool(gain >= _MIN_NEIGHBOUR_GAIN)
        scores = together if neighbours else plain
        scored, temperature, label_noise = held.scored, 1.0, 0.0
        if COMBINERS[options.rule].is_calibrated:
            sites = len(distinct(self._site[scored]))
            temperature, label_noise = calibrate(
                scores[:, scored], held.classes[scored], held.weight[scored], sites
            )
        familiarity = Familiarity.fit(self._values[:, : options.bands], held.classes, self._site)
        fusion = replace(
            fusion,
            neighbours=neighbours,
            temperature=temperature,
            threshold=options.threshold,
            label_noise=label_noise,
            familiarity=familiarity,
        )
        labels, confidence = fusion.decide(scores)
        right = scores.argmax(axis=0) == held.classes
        curve = reliability(confidence[scored], right[scored], held.weight[scored])
        validated = held.score(np.where(confidence < options.threshold, -1, labels))
        return TrainedFusion(fusion, validated, held.score(labels), curve)

    def by_source(self, fusion: Fusion, monitor: Monitor) -> SourceAccuracies:
        sources, bands = list(range(len(self._is_categorical))), self.options.bands
        trials = [([source], False) for source in sources] + [(sources[:bands], fusion.neighbours)]
        trials += [
            ([s for s in sources if s != left], fusion.neighbours) for left in sources[bands:]
        ]

        def validate(trial: tuple[list[int], bool]) -> ErrorMatrix:
            scores = self._held_out_scores(*trial, monitor)[1]
            return self._held.score(COMBINERS[fusion.rule].winners(scores))

        matrices = list(monitor.map(validate, trials))
        everything = np.ones(len(self._site), bool)
        histograms = [self._histogram(everything, source, False) for source in sources]
        return SourceAccuracies(
            alone=matrices[: len(sources)],
            bands_only=matrices[len(sources)],
            without=matrices[len(sources) + 1 :],
            histograms=histograms,
        )
