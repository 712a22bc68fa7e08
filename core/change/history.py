"""Each pixel's classes on all dates, decided together.

The classes are the hidden states of a Markov chain. Each date's classifier speaks for the state,
and the images' evidence of change sets the price of a step from one class to another.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..classify.calibration import winners

# However sure two classifiers are, they cannot map a change that the images do not nearly show:
# their errors at one pixel go together, and so count for less than they claim.
_PROBABILITY_FLOOR = np.float32(0.03)
_CLASSIFIER_WEIGHT = np.float32(0.5)
# Classifiers that merely waver between two classes show no change, whatever the images do.
_MIN_STEP_COST = np.float32(0.3)


def class_scores(probabilities: Array) -> Array:
    return _CLASSIFIER_WEIGHT * np.log(probabilities + _PROBABILITY_FLOOR)


def likeliest_history(scores: Array, log_odds: Array, allowed: Array) -> Array:
    """The class of each pixel on each date, (dates, n).

    `scores` (dates, classes, n) are from `class_scores`, and `log_odds` (dates - 1, n) are for a
    change between each date and the next. `allowed` (classes, classes) says which class may
    become which. Evidence of change makes a step cheap, and never forces one: a field can be
    ploughed and stay a field.
    """
    step_cost = np.maximum(-log_odds, _MIN_STEP_COST)
    totals = scores.sum(axis=0)
    history = np.repeat(winners(totals)[None], len(scores), axis=0)
    may_gain = scores.max(axis=1).sum(axis=0) - totals.max(axis=0)
    in_doubt = np.flatnonzero(may_gain > step_cost.min(axis=0))
    history[:, in_doubt] = _viterbi(scores[:, :, in_doubt], step_cost[:, in_doubt], allowed)
    return history


def _viterbi(scores: Array, step_cost: Array, allowed: Array) -> Array:
    best, origins = scores[0], []
    for score, cost in zip(scores[1:], step_cost):
        reached, origin = best.copy(), np.empty(best.shape, np.int16)
        for target, sources in enumerate(map(np.flatnonzero, allowed.T)):
            stepped = best[sources].max(axis=0) - cost
            steps = stepped > best[target]
            reached[target, steps] = stepped[steps]
            origin[target] = np.where(steps, sources[best[sources].argmax(axis=0)], target)
        best = reached + score
        origins.append(origin)
    path = [best.argmax(axis=0)]
    for origin in reversed(origins):
        path.append(origin[path[-1], np.arange(best.shape[1])])
    return np.array(path[::-1])


def undo_flips(history: Array) -> None:
    """Where a class lasts for one date and the earlier one returns, keep the earlier one."""
    for date in range(1, len(history) - 1):
        np.copyto(history[date], history[date - 1], where=history[date - 1] == history[date + 1])


def undo_forbidden(history: Array, allowed: Array) -> None:
    """A forbidden change is not reached by way of a third class either."""
    for date in range(2, len(history)):
        barred = ~allowed[history[:date], history[date]].all(axis=0)
        np.copyto(history[date], history[date - 1], where=barred)


def change_probability(first: Array, last: Array, log_odds: Array) -> Array:
    """That the class differs between two dates, from their scores (classes, n). The classifiers
    and the images both count in full here."""
    first, last = (np.exp(scores / _CLASSIFIER_WEIGHT) for scores in (first, last))
    same = np.sum(first * last, axis=0)
    differing = np.maximum(first.sum(axis=0) * last.sum(axis=0) - same, 0)
    differing *= np.exp(np.minimum(log_odds, 0) / _CLASSIFIER_WEIGHT)
    return differing / (differing + same)


def date_of_change(history: Array) -> Array:
    """The date from which each pixel never has its first class again, or 0 if it ends with it."""
    dates_since = np.argmax(history[::-1] == history[0], axis=0)
    return np.where(dates_since > 0, len(history) - dates_since, 0)
