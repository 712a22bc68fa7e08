"""Training a small network on the pool's answers, to map a large scene far faster."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..monitor import Monitor
from .features import Predictors
from .members import NetworkMember, leading_components, reduced
from .network import Schedule, train_network
from .supervised import Supervised, prior_adjustment

_MAX_SAMPLE_PIXELS = 40_000
_MAX_SAMPLE_VALUES = 5_000_000
_CHECKED_SHARE = 0.1
_SPOILT_ROWS = 12_000
_MAX_TRAINING_ROWS = 10_000
_CHUNK_ROWS = 8_000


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
    if fast is None:
        fast = classifier.is_slow_for(scene_pixels)
    if not fast:
        return classifier
    classifier, agreement = distil(classifier, scene, training, seed, monitor)
    monitor.info(
        "For speed, a small network was trained on the classifier's answers and makes the map. "
        f"The two agree on {agreement:.1%} of the pixels."
    )
    return classifier


def distil(
    classifier: Supervised, scene: Predictors, training: Predictors, seed: int, monitor: Monitor
) -> tuple[Supervised, float]:
    """The classifier with a student, and the share of other pixels on which the two agree.
    The training rows are there for the classes that a sample of the scene would miss."""
    rng = np.random.default_rng(seed)
    scene = scene.take(rng.permutation(scene.size))
    training = training.take(rng.permutation(training.size)[:_MAX_TRAINING_ROWS])
    rows = Predictors(
        np.vstack([scene.bands, training.bands]), np.hstack([scene.ancillary, training.ancillary])
    )
    checked = max(int(_CHECKED_SHARE * scene.size), 1)
    if classifier.repair and classifier.repair.is_thorough:
        # Not of the first rows, which are for checking.
        spoilt = rows.take(rng.integers(checked, rows.size, _SPOILT_ROWS))
        bands = np.vstack([rows.bands, classifier.repair.spoil(spoilt.bands, rng)])
        rows = Predictors(bands, np.hstack([rows.ancillary, spoilt.ancillary]))
    parts = np.array_split(np.arange(rows.size), rows.size // _CHUNK_ROWS + 1)
    answers = monitor.span(0, 0.4).map(
        lambda part: classifier.own_probabilities(rows.take(part)), parts
    )
    targets = np.hstack(list(answers))

    adjustment = prior_adjustment(classifier.priors, classifier.shares)

    def decided(shares: Array) -> Array:
        return (np.log(shares + 1e-9) + adjustment).argmax(axis=0)

    labels = decided(targets)
    chance = np.bincount(labels)[labels] ** -0.5
    chance[:checked] = 0
    features = classifier.student_features(rows)
    components = leading_components(features[: classifier.standardiser.bands, :_MAX_TRAINING_ROWS])
    inputs = reduced(features, components)
    network = train_network(
        inputs, targets, chance, _schedule(len(inputs), len(targets)), rng, monitor
    )
    student = NetworkMember(components, network)
    agreement = np.mean(decided(student.outputs(rows, features[:, :checked])) == labels[:checked])
    return replace(classifier, student=student), float(agreement)


def _schedule(features: int, classes: int) -> Schedule:
    """Reading many bands takes long anyway, and their classes need a larger network."""
    if features <= 16 and classes <= 12:
        return Schedule(hidden=(48, 32), steps=3_000, batch=128)
    return Schedule(hidden=(128, 64), steps=4_000, batch=128, rate=0.006)
