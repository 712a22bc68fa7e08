"""What cross-validation decides: each method's weight, and whether context helps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, distinct
from ..classify.cross_validation import CrossValidation
from ..classify.neighbours import Neighbourhoods
from ..monitor import Monitor
from .context import CENTRE, USUAL_WEIGHTS, Surroundings, plain_scores
from .members import MEMBERS
from .pool import Committee, fit_weights, log_column, pooled

_TEMPERATURES = 2 ** np.arange(0, 6.1, 0.5)
# Context blurs borders, which sites seldom show, so it must win by this much to be used unasked.
_MIN_CONTEXT_GAIN = 0.005


@dataclass(frozen=True)
class HeldOut:
    """What the methods make of some training rows and their surroundings, without their fold."""

    validation: CrossValidation
    weight: Array
    """The rows' training weights, which sum to the number of sites over the scored rows."""
    sites: int
    outputs: Array
    """(methods, classes, pixels)."""
    own: Array
    """Each row's pixel."""
    windows: Array | None = None

    @classmethod
    def of(
        cls,
        drawn: tuple[Array, Array],
        validation: CrossValidation,
        weight: Array,
        site: Array,
        outputs: Array,
    ) -> HeldOut:
        """From the outputs for all the training rows, of which some were drawn with some chance."""
        rows, chance = drawn
        few = validation.subset(rows)
        sites, weight = len(distinct(site[rows[few.scored]])), weight[rows] / chance
        weight = weight * sites / (weight[few.scored].sum() or 1)
        few = replace(few, weight=few.weight / chance)
        return cls(few, weight, sites, outputs[:, :, rows], np.arange(len(rows)))

    def with_surroundings(
        self, around: Neighbourhoods, predict: Callable[[Array, int], Array], monitor: Monitor
    ) -> HeldOut:
        """`predict` gives the methods' outputs for values (n, sources), without a fold."""
        if not self.validation.scored.any():
            return replace(self, windows=np.full(around.windows.shape, -1))
        outputs, windows = around.predict_by_fold(self.validation, predict, monitor)
        return replace(self, outputs=outputs, own=windows[:, CENTRE], windows=windows)


def with_best_temperature(
    committee: Committee, held: HeldOut, place: int, shares: Array
) -> Committee:
    """The one with the lowest log loss on `held.outputs[place]`, which are this committee's."""
    scored = np.flatnonzero(held.validation.scored)
    if MEMBERS[committee.method].learns_priors or not len(scored):
        return committee
    outputs = held.outputs[place][:, held.own[scored]]
    right = held.validation.classes[scored], np.arange(len(scored))

    def loss(trial: Committee) -> float:
        return -float(held.weight[scored] @ trial.evidence(outputs, shares)[right])

    return min((replace(committee, temperature=float(value)) for value in _TEMPERATURES), key=loss)


class Choices(NamedTuple):
    context: Array | None
    scores: Array
    """(classes, rows), for every row, under these choices."""


class Selector:
    def __init__(
        self, held: HeldOut, committees: Sequence[Committee], shares: Array, context: bool | None
    ) -> None:
        self.held, self.committees, self._shares, self._context = held, committees, shares, context
        self._evidence = self._evidence_of(held.outputs)
        self._own_evidence = self._evidence[:, :, held.own]

    def _evidence_of(self, outputs: Array) -> Array:
        return np.stack(
            [
                committee.evidence(part, self._shares)
                for committee, part in zip(self.committees, outputs)
            ]
        )

    def pool(self, outputs: Array, weights: Array) -> Array:
        return pooled(list(self._evidence_of(outputs)), weights, self._shares)

    def pool_weights(self, rows: Array) -> Array:
        usual = np.full(len(self.committees), 1 / len(self.committees))
        classes, weight = self.held.validation.classes[rows], self.held.weight[rows]
        weights = fit_weights(
            self._own_evidence[:, :, rows], log_column(self._shares), classes, weight, usual
        )
        # Where nothing predicts anything, the methods still have to give a map.
        return np.maximum(weights, 0.1 * usual) if weights.sum() < 0.1 else weights

    def choose(self, rows: Array, adjustment: Array, context: bool | None = None) -> Choices:
        """Going by some rows alone, given as a mask. `context` overrides the user's setting."""
        held, weights = self.held, self.pool_weights(rows)
        context = self._context if context is None else context
        plain = plain_scores(pooled(list(self._own_evidence), weights, self._shares), adjustment)
        if context is False or held.windows is None:
            return Choices(None, plain)
        around = Surroundings.of_windows(
            pooled(list(self._evidence), weights, self._shares), held.windows
        )
        evidence, classes = np.stack(around.evidence())[:, :, rows], held.validation.classes[rows]
        balance = fit_weights(evidence, 0, classes, held.weight[rows], USUAL_WEIGHTS)
        together = around.scores(balance, adjustment)
        gain = self._accuracy(together, rows) - self._accuracy(plain, rows)
        if context or gain >= _MIN_CONTEXT_GAIN:
            return Choices(balance, together)
        return Choices(None, plain)

    def _accuracy(self, scores: Array, rows: Array) -> float:
        """By the training weights, which favour small classes. The class mean would hang on the
        few rows of the rarest."""
        right = scores[:, rows].argmax(axis=0) == self.held.validation.classes[rows]
        return float(self.held.weight[rows] @ right / (self.held.weight[rows].sum() or 1))

    def nested_scores(
        self, adjustment: Array, monitor: Monitor, context: bool | None = None
    ) -> Array:
        """(classes, rows). No row has a part in the choices that it is scored under."""
        validation = self.held.validation

        def score(_: int, rows: Array) -> Array:
            return self.choose(validation.scored & ~rows, adjustment, context).scores[:, rows]

        scores = np.zeros((validation.count, len(validation.folds)), np.float32)
        return validation.predict(score, scores, monitor)

    def alone(self, place: int, adjustment: Array) -> ErrorMatrix:
        """One method on single pixels."""
        scores = self._own_evidence[place] + log_column(self._shares) + adjustment
        return self.held.validation.score(scores.argmax(axis=0))
