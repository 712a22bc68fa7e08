"""Fitting the classifier to sites.

Each method is fitted once for each fold, without that fold's sites. Those fits are cross-validated,
and are also the committee that maps the scene, so validation costs next to nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, spread_evenly
from ..classify.calibration import calibrate, probabilities, reliability, with_label_noise
from ..classify.cross_validation import CrossValidation
from ..classify.familiarity import Familiarity
from ..monitor import Monitor
from .features import Predictors, Standardiser
from .members import MEMBERS, Examples, Member, Method
from .pool import Committee
from .selection import HeldOut, Neighbourhoods, Selector, with_best_temperature
from .supervised import Supervised, prior_adjustment

SCENE_ROWS = 3_000
_COMMITTEE = 5
_POOLED = (Method.FOREST, Method.NETWORK, Method.GAUSSIAN)
# Between 0 for equal priors, which flood a map with rare classes, and 1 for the classes' shares of
# the scene, which lose them.
_PRIOR_POWER = 0.45
# A class floods the map with this many times its share of the clear pixels, and over an eighth.
_FLOOD, _NEVER_A_FLOOD = 3, 0.125
_CLEAR_POWER = 8
_LOWEST_PRIOR = 0.2
_BLANKED_SHARE = 0.15
VALIDATION_ROWS = 3_000


@dataclass(frozen=True)
class TrainingSet:
    rows: Predictors
    site: Array
    pixels: Array
    """How many pixels each row stands for."""
    site_class: Array
    site_fold: Array
    classes: int
    categorical: Sequence[bool] = ()
    """For each ancillary layer."""

    @property
    def validation(self) -> CrossValidation:
        classes, folds = self.site_class[self.site], self.site_fold[self.site]
        return CrossValidation(classes, self.pixels, folds, self.classes)

    def weights(self) -> Array:
        """Each row's weight in training. A site's pixels are alike, so it counts as the square root
        of them, and at most as two usual sites. A class counts as the square root of its sites."""
        size = np.bincount(self.site, self.pixels)
        worth = np.sqrt(size)
        worth = np.minimum(worth, 2 * np.median(worth[size > 0]))
        weight = self.pixels * worth[self.site] / size[self.site]
        classes = self.site_class[self.site]
        weight = weight / np.sqrt(np.bincount(classes, weight))[classes]
        return weight / weight.sum()

    def class_shares(self) -> Array:
        """Each class's share of the weights."""
        shares = np.bincount(self.site_class[self.site], self.weights(), self.classes)
        return np.maximum(shares, 1e-9)

    def validation_rows(self, most: int = VALIDATION_ROWS) -> tuple[Array, Array]:
        """About so many rows, drawn by their weights, and the chance that each had."""
        count = len(self.site)
        chance = np.minimum(self.weights() * most, 1) if count > most else np.ones(count)
        rows = np.flatnonzero(np.random.default_rng(0).random(count) < chance)
        return rows, chance[rows]


@dataclass(frozen=True)
class TrainingOptions:
    method: Method = Method.AUTO
    priors: Array | None = None
    """None estimates them from the scene."""
    context: bool | None = False
    """None lets cross-validation decide."""
    threshold: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Trained:
    classifier: Supervised
    validated: ErrorMatrix
    """Each fold is scored under choices that were made without it."""
    reliability: tuple[Array, Array]
    data: TrainingSet
    selector: Selector
    own_probabilities: Array
    """(classes, rows): each training row's, from the pool that did not see its fold."""
    fold_models: dict[int, Supervised]


def train(
    data: TrainingSet,
    scene: Predictors,
    around: Neighbourhoods | None,
    options: TrainingOptions,
    monitor: Monitor,
) -> Trained:
    """`scene` is a sample of what will be classified. `around` is needed for context."""
    validation = data.validation
    standardiser = Standardiser.fit(data.rows, data.categorical)
    shares = data.class_shares()
    methods = _POOLED if options.method is Method.AUTO else (options.method,)
    by_fold, final = _fit_members(data, standardiser, methods, options.seed, monitor.span(0, 0.7))

    def outputs(rows: Predictors, fold: int) -> Array:
        features = standardiser.features(rows)
        return np.stack([by_fold[method, fold].outputs(rows, features) for method in methods])

    own = validation.predict(
        lambda fold, rows: outputs(data.rows.take(rows), fold),
        np.zeros((len(methods), data.classes, len(data.site)), np.float32),
        monitor.span(0.7, 0.75),
    )
    drawn = (around.rows, around.chance) if around else data.validation_rows()
    held = HeldOut.of(drawn, validation, data.weights(), data.site, own)
    if around:
        held = held.with_surroundings(around, outputs, monitor.span(0.75, 0.9))
    committees = [
        with_best_temperature(Committee(method, final[method]), held, place, shares)
        for place, method in enumerate(methods)
    ]
    selector = Selector(held, committees, shares, options.context)
    weights = selector.pool_weights(held.validation.scored)
    classifier = Supervised(
        standardiser,
        [replace(one, weight=float(weight)) for one, weight in zip(committees, weights)],
        shares,
        priors=shares,
        familiarity=Familiarity.fit(data.rows.bands, validation.classes, data.site),
        threshold=options.threshold,
    )
    priors = options.priors
    if priors is None:
        priors = _scene_priors(classifier, scene)
    priors = priors / priors.sum()

    adjustment = prior_adjustment(priors, shares)
    scores = selector.nested_scores(adjustment, monitor.span(0.9, 1))
    judged, scored = held.validation, held.validation.scored
    temperature, label_noise = calibrate(
        scores[:, scored],
        judged.classes[scored],
        judged.weight[scored],
        held.sites,
        least_temperature=0.5,
    )
    classifier = replace(
        classifier,
        priors=priors,
        context=selector.choose(scored, adjustment).context,
        temperature=temperature,
        label_noise=label_noise,
    )
    confidence = with_label_noise(
        probabilities(scores / np.float32(temperature)).max(axis=0), label_noise, data.classes
    )
    labels = scores.argmax(axis=0)
    curve = reliability(
        confidence[scored], (labels == judged.classes)[scored], judged.weight[scored]
    )
    fold_models = {
        fold: replace(
            classifier,
            committees=[
                replace(one, members=[by_fold[one.method, fold]]) for one in classifier.committees
            ],
        )
        for fold in validation.present_folds()
    }
    return Trained(
        classifier=classifier,
        validated=judged.score(np.where(confidence < options.threshold, -1, labels)),
        reliability=curve,
        data=data,
        selector=selector,
        own_probabilities=selector.pool(own, weights),
        fold_models=fold_models,
    )


def train_quickly(data: TrainingSet, scene: Predictors, monitor: Monitor) -> Supervised:
    """A first answer in a tenth of the time: one forest and one network, with nothing validated."""
    standardiser, classes = Standardiser.fit(data.rows, data.categorical), data.validation.classes
    examples, _ = _examples(data, standardiser, seed=0)

    def fit(method: Method) -> Committee:
        member = MEMBERS[method].fit(examples, np.random.default_rng(0), monitor.cancel_only())
        return Committee(method, [member], weight=0.5)

    shares = data.class_shares()
    classifier = Supervised(
        standardiser,
        list(monitor.cancel_only().map(fit, (Method.FOREST, Method.NETWORK))),
        shares,
        priors=shares,
        familiarity=Familiarity.fit(data.rows.bands, classes, data.site),
    )
    priors = _scene_priors(classifier, scene)
    return replace(classifier, priors=priors / priors.sum())


def _scene_priors(classifier: Supervised, scene: Predictors) -> Array:
    shares, scene = classifier.shares, scene.take(spread_evenly(scene.size, SCENE_ROWS))
    own = classifier.own_probabilities(scene)
    priors = (0.98 * own.mean(axis=1) + 0.02 * shares) ** _PRIOR_POWER
    # A class that lies between the others, as shrubs do between grass and trees, takes all their
    # mixed pixels. It shows by having few pixels that are clearly its own.
    clear = np.mean(own.astype(float) ** _CLEAR_POWER, axis=1)
    limit, lowered = np.maximum(_FLOOD * clear / clear.sum(), _NEVER_A_FLOOD), np.ones(len(shares))
    for _ in range(20):
        labels = (own * (priors * lowered / shares)[:, None]).argmax(axis=0)
        excess = np.maximum(np.bincount(labels, minlength=len(shares)) / scene.size / limit, 1)
        lowered = np.maximum(lowered / excess**0.7, _LOWEST_PRIOR)
    return priors * lowered


def _fit_members(
    data: TrainingSet,
    standardiser: Standardiser,
    methods: Sequence[Method],
    seed: int,
    monitor: Monitor,
) -> tuple[dict[tuple[Method, int], Member], dict[Method, list[Member]]]:
    """Each method without each fold, and each method's final committee. A deterministic method
    gains nothing from a committee, so it is fitted once more, on all the rows."""
    examples, folds = _examples(data, standardiser, seed)
    present = data.validation.present_folds()
    first_spare = max(present, default=-1) + 1
    spare = list(range(first_spare, first_spare + _COMMITTEE))
    committee = (present + spare)[: max(_COMMITTEE, len(present))]
    final = {one: committee if MEMBERS[one].learns_priors else spare[:1] for one in methods}
    tasks = [
        (one, fold) for fold in present + spare for one in methods if fold in present + final[one]
    ]

    def fit(task: tuple[Method, int]) -> Member:
        method, fold = task
        rng = np.random.default_rng([seed, fold, list(Method).index(method)])
        return MEMBERS[method].fit(examples.take(folds != fold), rng, monitor.cancel_only())

    fitted = dict(zip(tasks, monitor.map(fit, tasks)))
    return fitted, {one: [fitted[one, fold] for fold in final[one]] for one in methods}


def _examples(data: TrainingSet, standardiser: Standardiser, seed: int) -> tuple[Examples, Array]:
    """The rows to learn from, and the fold of each. Some are repeated with ancillary values
    blanked, so that a pixel which lacks one is classified from the rest."""
    count, rows, weight = len(data.site), data.rows, data.weights()
    source = np.arange(count)
    if len(rows.ancillary):
        rng = np.random.default_rng(seed)
        repeats = rng.permutation(count)[: max(count // 3, 200)]
        source = np.append(source, repeats)
        rows = rows.take(source)
        blank = rng.random((len(rows.ancillary), len(repeats))) < 0.5
        blank[rng.integers(len(blank), size=len(repeats)), np.arange(len(repeats))] = True
        rows.ancillary[:, count:][blank] = np.nan
        weight = np.append(weight, weight[repeats] * 2 * _BLANKED_SHARE * count / len(repeats))
    site = data.site[source]
    examples = Examples(
        rows=rows,
        features=standardiser.features(rows),
        classes=data.site_class[site],
        weight=weight,
        site=site,
        count=data.classes,
        categorical=data.categorical,
    )
    return examples, data.site_fold[site]
