"""Fitting the classifier to sites.

Each method is fitted once for each fold, without that fold's sites. Those fits are cross-validated,
and are also the committee that maps the scene, so validation costs next to nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array
from ..classify.calibration import calibrate, probabilities, reliability, with_label_noise
from ..classify.familiarity import Familiarity
from ..classify.neighbours import Neighbourhoods
from ..classify.privacy import with_stand_ins
from ..monitor import SILENT, Monitor
from .calendars import NOISE_ON_OTHER_DATES
from .examples import Examples, training_examples
from .features import Predictors, Standardiser
from .members import MEMBERS, Member, Method, NetworkMember
from .pool import Committee
from .priors import scene_priors
from .repair import Repair
from .selection import HeldOut, Selector, with_best_temperature
from .supervised import Supervised, prior_adjustment
from .training_set import MAX_VALIDATION_ROWS, TrainingSet

_COMMITTEE_SIZE = 5
_POOLED = (Method.FOREST, Method.NETWORK, Method.GAUSSIAN)
_MAX_LOSS_BY_REPAIR = 0.02
# On fewer, each step is so short that threads mostly wait for the interpreter.
_MIN_VALUES_FOR_THREADS = 10_000


@dataclass(frozen=True)
class TrainingOptions:
    method: Method = Method.AUTO
    priors: Array | None = None
    """For each class, in any unit. None estimates them from the scene."""
    context: bool | None = False
    """None lets cross-validation decide."""
    threshold: float = 0.0
    seed: int = 0
    dates: Sequence[int] = ()
    """Each band's date, as `Repair` takes them. Empty is no dates."""
    is_interpolated: bool = False
    """Whether the values were put on a regular step, as those of other dates will be."""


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
    """Without each fold, and without repair, which would hide what a band is worth."""


WindowReader = Callable[[Array, Monitor], "Neighbourhoods | None"]
"""Gives the 9 × 9 windows round some training rows, or None if they would take too much memory."""

_DEFAULTS = TrainingOptions()


def train_classifier(
    values: Array,
    classes: Array,
    groups: Array | None = None,
    options: TrainingOptions = _DEFAULTS,
    monitor: Monitor = SILENT,
    *,
    scene: Predictors | None = None,
    pixels: Array | None = None,
    site_fold: Array | None = None,
    categorical: Sequence[bool] = (),
    read_windows: WindowReader | None = None,
) -> Trained:
    """Train and cross-validate on `values` (n, d), whose `classes` (n,) are 0, 1, 2... with none
    missing. The rows of one of the `groups` (n,) are a site, which is held out whole.

    `scene` is a sample of what will be classified, and otherwise the rows stand for it. `pixels`
    (n,) is how many pixels each row stands for. `site_fold` gives the fold of each group, where
    those are numbered from 0 and have one class each. The last columns are ancillary layers, one
    for each entry of `categorical`, and may hold NaN. `read_windows` is needed for context."""
    data = TrainingSet.of(
        values,
        classes,
        groups,
        seed=options.seed,
        pixels=pixels,
        site_fold=site_fold,
        categorical=categorical,
    )
    if scene is None:
        return _train(data, data.rows, read_windows, options, monitor)
    scene_bands = scene.bands
    bands = with_stand_ins(data.rows.bands, classes, lambda: scene_bands)
    data = replace(data, rows=data.rows._replace(bands=bands))
    return _train(data, scene, read_windows, options, monitor)


def _train(
    data: TrainingSet,
    scene: Predictors,
    read_windows: WindowReader | None,
    options: TrainingOptions,
    monitor: Monitor,
) -> Trained:
    validation = data.validation
    standardiser = Standardiser.fit(data.rows, data.categorical)
    shares = data.class_shares()
    methods = _POOLED if options.method is Method.AUTO else (options.method,)
    familiarity = Familiarity.fit(data.rows.bands, validation.classes, data.site)
    repair = Repair.fit(data.rows.bands, familiarity, options.dates)
    examples = training_examples(data, standardiser, repair, options.seed, len(methods) > 1)
    by_fold, final = _fit_members(data, examples, methods, options.seed, monitor.span(0, 0.7))

    def outputs(rows: Predictors, fold: int) -> Array:
        features = standardiser.features(rows)
        return np.stack([by_fold[method, fold].outputs(rows, features) for method in methods])

    own = validation.predict(
        lambda fold, rows: outputs(data.rows.take(rows), fold),
        np.zeros((len(methods), data.classes, len(data.site)), np.float32),
        monitor.span(0.7, 0.75),
    )
    drawn, around = data.validation_rows(), None
    if read_windows and options.context is not False:
        drawn, around = _with_windows(data, read_windows, monitor.span(0.75, 0.8))
    if repair and not _try_repair(repair, data, drawn, outputs, own, monitor.cancel_only()):
        repair = None
    if repair and around:
        bands, layers = np.hsplit(around.values, [standardiser.bands])
        around = replace(around, values=np.hstack([repair.transform(bands), layers]))
    held = HeldOut.of(drawn, validation, data.weights(), data.site, own)
    if around:
        held = held.with_surroundings(
            around,
            lambda values, fold: outputs(Predictors.split(values, standardiser.bands), fold),
            monitor.span(0.8, 0.9),
        )
    committees = [
        with_best_temperature(Committee(method, final[method]), held, place, shares)
        for place, method in enumerate(methods)
    ]
    selector = Selector(held, committees, shares, options.context)
    weights = selector.pool_weights(held.validation.scored)
    classifier = Supervised(
        standardiser,
        [
            replace(committee, weight=float(weight))
            for committee, weight in zip(committees, weights)
        ],
        shares,
        priors=shares,
        familiarity=familiarity,
        repair=repair,
        date_noise=0.0 if options.is_interpolated else NOISE_ON_OTHER_DATES,
        threshold=options.threshold,
    )
    priors = options.priors
    if priors is None:
        priors = scene_priors(classifier, data, scene, monitor.without_progress())
    priors = priors / priors.sum()

    adjustment = prior_adjustment(priors, shares)
    scores = selector.nested_scores(adjustment, monitor.span(0.9, 1))
    judged, scored = held.validation, held.validation.scored
    temperature, label_noise = calibrate(
        scores[:, scored],
        judged.classes[scored],
        judged.weight[scored],
        held.sites,
        min_temperature=0.5,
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
            repair=None,
            committees=[
                replace(committee, members=[by_fold[committee.method, fold]])
                for committee in classifier.committees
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


def _try_repair(
    repair: Repair,
    data: TrainingSet,
    drawn: tuple[Array, Array],
    outputs: Callable[[Predictors, int], Array],
    own: Array,
    monitor: Monitor,
) -> bool:
    """Whether the methods do as well on the drawn rows once those are repaired. They do not where
    an odd value is the very mark of a class. If they do, `own` (methods, classes, rows) gets the
    outputs for the repaired rows."""
    rows, weight = drawn[0], data.weights()[drawn[0]] / drawn[1]
    before = data.rows.take(rows)
    after = before._replace(bands=repair.transform(before.bands))
    changed = np.flatnonzero((after.bands != before.bands).any(axis=1))
    rows, after, validation = (
        rows[changed],
        after.take(changed),
        data.validation.subset(rows[changed]),
    )
    trial = validation.predict(
        lambda fold, held: outputs(after.take(held), fold), own[..., rows], monitor
    )
    right = [
        np.mean(part.argmax(axis=1) == validation.classes, axis=0)
        for part in (own[..., rows], trial)
    ]
    lost = (right[0] - right[1]) * weight[changed] / weight.sum()
    # Beyond chance: among few sites, one changed answer is more than the limit.
    if lost.sum() > max(_MAX_LOSS_BY_REPAIR, 2 * np.linalg.norm(lost)):
        return False
    own[..., rows] = trial
    return True


def _with_windows(
    data: TrainingSet, read_windows: WindowReader, monitor: Monitor
) -> tuple[tuple[Array, Array], Neighbourhoods]:
    """Rows to validate on, with the chance that each had, and their windows. Where bands are
    many, fewer rows are taken."""
    most = MAX_VALIDATION_ROWS
    while True:
        rows, chance = data.validation_rows(most)
        if around := read_windows(rows, monitor):
            return (rows, chance), around
        most = min(most, len(rows)) * 3 // 4


def train_quickly(data: TrainingSet, scene: Predictors, monitor: Monitor) -> Supervised:
    """A first answer in a tenth of the time: one forest and one network, with nothing validated."""
    standardiser, classes = Standardiser.fit(data.rows, data.categorical), data.validation.classes
    examples = training_examples(data, standardiser, repair=None, seed=0, is_pooled=True)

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
    priors = scene_priors(classifier, data, scene)
    return replace(classifier, priors=priors / priors.sum())


def _fit_members(
    data: TrainingSet,
    examples: Examples,
    methods: Sequence[Method],
    seed: int,
    monitor: Monitor,
) -> tuple[dict[tuple[Method, int], Member], dict[Method, list[Member]]]:
    """Each method without each fold, and each method's final committee. A deterministic method
    gains nothing from a committee, so it is fitted once more, on all the rows."""
    folds, present = data.site_fold[examples.site], data.validation.present_folds()
    first_spare = max(present, default=-1) + 1
    spare = list(range(first_spare, first_spare + _COMMITTEE_SIZE))
    committee = (present + spare)[: max(_COMMITTEE_SIZE, len(present))]
    final = {
        method: committee if MEMBERS[method].learns_priors else spare[:1] for method in methods
    }
    wanted = {method: sorted({*present, *final[method]}) for method in methods}
    # The networks are one long task, and the threads run only a few tasks ahead of the oldest. So
    # the other fits are dealt into few enough tasks to run beside it.
    singly = [(method, fold) for method in methods for fold in wanted[method]]
    together = [fit for fit in singly if fit[0] is Method.NETWORK]
    singly = [fit for fit in singly if fit[0] is not Method.NETWORK]
    hands = monitor.threads + 1
    tasks = [task for task in (together, *(singly[at::hands] for at in range(hands))) if task]

    def rng_for(method: Method, fold: int) -> np.random.Generator:
        return np.random.default_rng([seed, fold, list(Method).index(method)])

    def fit(task: list[tuple[Method, int]]) -> Sequence[Member]:
        inner = monitor.cancel_only()
        if task is together:
            parts = [folds != fold for _, fold in task]
            return NetworkMember.fit_each(examples, parts, rng_for(*task[0]), inner)
        return [
            MEMBERS[method].fit(examples.take(folds != fold), rng_for(method, fold), inner)
            for method, fold in task
        ]

    if examples.features.size < _MIN_VALUES_FOR_THREADS:
        monitor = replace(monitor, threads=1)
    fitted = dict(zip(chain(*tasks), chain(*monitor.map(fit, tasks))))
    return fitted, {method: [fitted[method, fold] for fold in final[method]] for method in methods}
