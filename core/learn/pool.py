"""Several methods' probabilities as one, weighted by how well each did on held-out sites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..classify.calibration import probabilities
from ..stored import ModelSize, Stored, read_number, require
from .features import Predictors
from .members import MEMBERS, Member, Method

# The weights are pulled towards their usual values as hard as this many sites could pull them away.
_PRIOR_SITES = 10
_NEWTON_STEPS = 6


@dataclass(frozen=True)
class Committee:
    """One method's members, whose outputs are averaged."""

    method: Method
    members: Sequence[Member]
    temperature: float = 1.0
    """Log likelihoods are divided by this: on many bands they are far too sure of themselves."""
    weight: float = 1.0

    def outputs(self, rows: Predictors, features: Array) -> Array:
        total = self.members[0].outputs(rows, features)
        for member in self.members[1:]:
            total += member.outputs(rows, features)
        return total / np.float32(len(self.members))

    def evidence(self, outputs: Array, shares: Array) -> Array:
        """Log likelihoods (classes, n), free of the classes' `shares` of the training weight."""
        kind = MEMBERS[self.method]
        if kind.learns_priors:
            return np.log(outputs + np.float32(kind.floor)) - log_column(shares)
        softened = probabilities(outputs / np.float32(self.temperature))
        return np.log(softened + np.float32(kind.floor))

    def to_stored(self) -> Stored:
        return {
            "method": self.method.value,
            "members": [member.to_stored() for member in self.members],
            "temperature": self.temperature,
            "weight": self.weight,
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize, width: int) -> Committee:
        method = Method(stored["method"])
        members = [MEMBERS[method].from_stored(part, size, width) for part in stored["members"]]
        temperature = read_number(stored, "temperature", least=1)
        weight = read_number(stored, "weight", least=0)
        require(members and weight < 1e3, "committee")
        return cls(method, members, temperature, weight)


def log_column(shares: Array) -> Array:
    return np.log(shares).astype(np.float32)[:, None]


def pooled(evidence: Sequence[Array], weights: Sequence[float] | Array, shares: Array) -> Array:
    """Probabilities (classes, n) for classes that are as common as `shares`."""
    scores = log_column(shares) + np.float32(weights[0]) * evidence[0]
    for part, weight in zip(evidence[1:], weights[1:]):
        scores += np.float32(weight) * part
    return probabilities(scores)


def fit_weights(
    evidence: Array, offset: Array | float, classes: Array, weight: Array, usual: Array
) -> Array:
    """The weights, from 0 up, under which evidence (sources, classes, n) plus the offset best
    predicts the classes. `weight` sums to the number of sites."""
    if not len(classes):
        return usual
    rows = np.arange(len(classes))
    own = evidence[:, classes, rows]

    def predicted(weights: Array) -> Array:
        return probabilities(np.einsum("s,scn->cn", weights.astype(np.float32), evidence) + offset)

    def loss(weights: Array) -> float:
        penalty = _PRIOR_SITES / 2 * np.sum((weights - usual) ** 2)
        return float(penalty - weight @ np.log(predicted(weights)[classes, rows]))

    best, lowest = usual, loss(usual)
    for _ in range(_NEWTON_STEPS):
        shares = predicted(best)
        expected = np.einsum("scn,cn->sn", evidence, shares)
        slope = (expected - own) @ weight + _PRIOR_SITES * (best - usual)
        spread = (evidence - expected[:, None]) * np.sqrt(shares * weight)
        curvature = np.einsum("scn,tcn->st", spread, spread) + _PRIOR_SITES * np.eye(len(best))
        # A weight that is 0 and would go on falling takes no part in the step.
        free = np.flatnonzero((best > 0) | (slope < 0))
        step = np.zeros(len(best))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        for length in (1, 0.5, 0.2):
            trial = np.maximum(best - length * step, 0)
            if (cost := loss(trial)) < lowest - 1e-3:
                best, lowest = trial, cost
                break
        else:
            return best
    return best
