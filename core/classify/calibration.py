"""Making confidence match the share of held-out pixels that is right."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, ratio
from ..matmul import lowest_scores

_TEMPERATURES = 2 ** np.arange(-1, 6.1, 0.25)
_LABEL_NOISES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4])
# However well a few sites did, the next might not: each set is taken to hide this much of a site
# that is wrong.
_UNSEEN_ERRORS = 0.25
_CONFIDENCE_BINS = 10


def row_of(value: float, scores: Array) -> Array:
    """A floor for scores (classes, n). numpy's maximum is much slower against a single number."""
    return np.full(scores.shape[-1], value, scores.dtype)


def probabilities(scores: Array) -> Array:
    """Log scores (classes, n) as probabilities."""
    shares = scores - scores.max(axis=0)
    # The floor keeps clear of subnormal floats, which are very slow.
    np.exp(np.maximum(shares, row_of(-50, shares), out=shares), out=shares)
    shares /= shares.sum(axis=0)
    return shares


def winners(scores: Array) -> Array:
    """The class with the highest of scores (classes, n), the first among equals."""
    best, tied = lowest_scores(-scores, -scores.max(axis=0))
    labels = best.astype(np.int16)
    labels[tied] = scores[:, tied].argmax(axis=0)
    return labels


def calibrate(
    scores: Array, classes: Array, weight: Array, sites: int, min_temperature: float = 1
) -> tuple[float, float]:
    """From held-out log scores (classes, n): the temperature to divide them by, and the label
    noise, which is the share of errors that the scores give no sign of. Together they have the
    lowest log loss for being right."""
    if not len(classes):
        return 1.0, _UNSEEN_ERRORS / (sites + 1)
    right = scores.argmax(axis=0) == classes
    label_noises = _UNSEEN_ERRORS / (sites + 1) + _LABEL_NOISES
    temperatures, losses = _TEMPERATURES[min_temperature <= _TEMPERATURES], []
    for temperature in temperatures:
        top = probabilities(scores / np.float32(temperature)).max(axis=0)
        stated = with_label_noise(top, label_noises[:, None], len(scores))
        losses.append(-np.log(np.where(right, stated, 1 - stated)) @ weight)
    row, column = np.unravel_index(np.argmin(losses), np.shape(losses))
    return float(temperatures[row]), float(label_noises[column])


def with_label_noise(shares: Array, label_noise: Array | float, classes: int) -> Array:
    """Probabilities of which that share is spread evenly over the classes."""
    return shares * (1 - label_noise) + label_noise / classes


def reliability(confidence: Array, right: Array, weight: Array) -> tuple[Array, Array]:
    """The mean confidence and the share that is right, in bins of confidence."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(np.intp)
    total, stated, correct = (np.bincount(bins, weight * part) for part in (1, confidence, right))
    return ratio(stated, total), ratio(correct, total)
