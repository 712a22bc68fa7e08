"""Training a small network on the pool's answers, to map a large scene far faster."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..monitor import Monitor
from .features import Predictors, principal_axes
from .members import NetworkMember
from .network import Schedule
from .supervised import Supervised, prior_adjustment, probabilities_on_threads

_MAX_SAMPLE_PIXELS = 40_000
_MAX_SAMPLE_VALUES = 5_000_000
_CHECKED_SHARE = 0.1
_SPOILT_ROWS = 12_000
_MAX_TRAINING_ROWS = 10_000
# A small scene gets a smaller sample and fewer steps, or training would outlast mapping. Many
# training rows draw fine borders between the classes, which take the full effort to imitate.
_PIXELS_FOR_FULL_EFFORT, _ROWS_FOR_FULL_EFFORT, _MIN_EFFORT = 2_000_000, 3_000, 0.25


def sample_size(bands: int) -> int:
    return min(_MAX_SAMPLE_PIXELS, _MAX_SAMPLE_VALUES // bands)


def for_scene(
    classifier: Supervised,
    fast: bool | None,
    scene: Predictors,
    scene_pixels: int,
    training: Predictors,
    seed: int,
    monitor: Monitor,
) -> Supervised:
    """The classifier that maps the scene, of which `scene` is a sample: with a student if that
    was asked for or, where `fast` is None, if it pays."""
    effort = 1.0
    if fast is None:
        fast = classifier.is_slow_for(scene_pixels)
        # In a series, most of the effort goes into learning to ignore a spoilt date.
        if not classifier.has_dates:
            needs = scene_pixels / _PIXELS_FOR_FULL_EFFORT, training.size / _ROWS_FOR_FULL_EFFORT
            effort = min(max(*needs, _MIN_EFFORT), 1)
    if not fast:
        return classifier
    classifier, agreement = distil(classifier, scene, training, seed, monitor, effort)
    monitor.info(
        "For speed, a small network was trained on the classifier's answers and makes the map. "
        f"The two agree on {agreement:.1%} of the pixels."
    )
    return classifier


def distil(
    classifier: Supervised,
    scene: Predictors,
    training: Predictors,
    seed: int,
    monitor: Monitor,
    effort: float = 1.0,
) -> tuple[Supervised, float]:
    """The classifier with a student, and the share of other pixels on which the two agree.
    The training rows are there for the classes that a sample of the scene would miss. `effort`
    is the share of the rows and of the steps that is used."""
    rng = np.random.default_rng(seed)
    scene = scene.take(rng.permutation(scene.size)[: round(effort * _MAX_SAMPLE_PIXELS)])
    training = training.take(rng.permutation(training.size)[:_MAX_TRAINING_ROWS])
    rows = Predictors.joined([scene, training])
    checked = max(int(_CHECKED_SHARE * scene.size), 1)
    if classifier.repair and classifier.repair.is_thorough:
        # Not of the first rows, which are for checking.
        spoilt = rows.take(rng.integers(checked, rows.size, round(effort * _SPOILT_ROWS)))
        spoilt = spoilt._replace(bands=classifier.repair.spoil(spoilt.bands, rng))
        rows = Predictors.joined([rows, spoilt])
    targets = probabilities_on_threads(classifier, rows, monitor.span(0, 0.4))

    adjustment = prior_adjustment(classifier.priors, classifier.shares)

    def decided(shares: Array) -> Array:
        return (np.log(shares + 1e-9) + adjustment).argmax(axis=0)

    labels = decided(targets)
    chance = np.bincount(labels)[labels] ** -0.5
    chance[:checked] = 0
    features = classifier.student_features(rows)
    axes = principal_axes(features[: classifier.standardiser.bands])
    schedule = _schedule(len(features), len(targets)).shortened(effort)
    (student,) = NetworkMember.trained(features, axes, targets, [chance], schedule, rng, monitor)
    agreement = np.mean(decided(student.outputs(rows, features[:, :checked])) == labels[:checked])
    return replace(classifier, student=student), float(agreement)


def _schedule(features: int, classes: int) -> Schedule:
    """Reading many bands takes long anyway, and their classes need a larger network."""
    if features <= 16 and classes <= 12:
        return Schedule(hidden=(48, 32), steps=3_000, batch=128)
    return Schedule(hidden=(128, 64), steps=4_000, batch=128, rate=0.006)
