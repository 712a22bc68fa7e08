"""A small network of rectified units, trained with Adam."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..classify.calibration import probabilities
from ..matmul import multiply, product
from ..monitor import Monitor
from ..stored import read_array, require

# Not a power of two, or the rows would compete for the same lines of the cache.
_CHUNK_COLUMNS = 4_112
# Units and weights are whole multiples of these, so float32 adds their products exactly. The order
# in which the BLAS adds them, which varies with a pixel's place in its block, then changes nothing.
_UNIT_STEP, _WEIGHT_STEP = 2.0**-8, 2.0**-10
_WARM_UP_STEPS = 20
_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99
_NOISE_ROWS = 4_096


@dataclass(frozen=True)
class Network:
    layers: Sequence[Array]
    """Each (outputs, inputs + 1) in float32, with the biases last."""

    def scores(self, features: Array) -> Array:
        """Log probabilities (classes, n), less a constant for each row, from features (d, n)."""
        count = features.shape[1]
        step = min(_CHUNK_COLUMNS, max(count, 1))
        units = [
            np.full((layer.shape[1], step), 1 / _UNIT_STEP, np.float32) for layer in self.layers
        ]
        last = np.empty((len(self.layers[-1]), step), np.float32)
        scores, zeros = np.empty((len(last), count), np.float32), np.zeros(step, np.float32)
        for start in range(0, count, step):
            width = min(step, count - start)
            np.rint(features[:, start : start + step] / _UNIT_STEP, out=units[0][:-1, :width])
            for layer, below, above in zip(self.layers, units, units[1:]):
                multiply(layer, below, above[:-1])
                # Against a row of zeros, which numpy vectorises where it does not a scalar.
                np.maximum(above[:-1], zeros, out=above[:-1])
                np.rint(above[:-1], out=above[:-1])
            multiply(self.layers[-1], units[-1], last)
            np.multiply(last[:, :width], _UNIT_STEP, out=scores[:, start : start + step])
        return scores

    def to_stored(self) -> list[list[list[float]]]:
        return [layer.tolist() for layer in self.layers]

    @classmethod
    def from_stored(cls, stored: list[object], features: int, classes: int) -> Network:
        layers: list[Array] = []
        for layer in stored:
            inputs = len(layers[-1]) if layers else features
            layers.append(
                read_array({"layer": layer}, "layer", None, inputs + 1).astype(np.float32)
            )
        require(layers and len(layers[-1]) == classes, "network")
        return cls(layers)


@dataclass(frozen=True)
class Schedule:
    hidden: tuple[int, ...]
    steps: int
    batch: int
    rate: float = 0.01
    decay: float = 0.0
    noise: float = 0.0
    """The standard deviation of the noise added to the features at each step."""


def train_network(
    features: Array,
    targets: Array,
    chance: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Network:
    """Fit features (d, n) to probabilities (classes, n), drawing each row with its chance."""
    sizes = [len(features), *schedule.hidden, len(targets)]
    shapes = [(above, below + 1) for below, above in zip(sizes, sizes[1:])]
    # One flat array of each kind, so that a step of Adam is a few calls whatever the depth.
    weights, gradient, mean, square = np.zeros((4, sum(a * b for a, b in shapes)), np.float32)
    layers, slopes = _views(weights, shapes), _views(gradient, shapes)
    for layer in layers:
        layer[:, :-1] = rng.normal(size=layer[:, :-1].shape) / np.sqrt(layer.shape[1] - 1)

    batch = schedule.batch
    rows, wanted = np.ascontiguousarray(features.T), np.ascontiguousarray(targets.T)
    draws = rng.choice(len(rows), (schedule.steps, batch), p=chance / chance.sum())
    noise = rng.standard_normal((_NOISE_ROWS + batch, len(features)), np.float32) * schedule.noise
    shifts = rng.integers(_NOISE_ROWS, size=schedule.steps)
    units = [np.ones((shape[1], batch), np.float32) for shape in shapes]
    for step, (drawn, shift) in enumerate(zip(draws, shifts)):
        if not step % 50:
            monitor.check()
        units[0][:-1] = (rows[drawn] + noise[shift : shift + batch]).T
        _backpropagate(layers, units, wanted[drawn].T, slopes)
        rate = schedule.rate * min((step + 1) / _WARM_UP_STEPS, 1) * (1 - step / schedule.steps)
        # A dead unit's moments would otherwise decay into subnormal floats, which are slow.
        gradient += 1e-12
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _SECOND_MOMENTUM) * (gradient * gradient - square)
        weights *= 1 - rate * schedule.decay
        unbiased = rate * (1 - _SECOND_MOMENTUM ** (step + 1)) ** 0.5
        weights -= unbiased * mean / (np.sqrt(square) + 1e-6)
    return Network([np.rint(layer / _WEIGHT_STEP) * _WEIGHT_STEP for layer in layers])


def _views(flat: Array, shapes: Sequence[tuple[int, int]]) -> list[Array]:
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes)]


def _backpropagate(
    layers: Sequence[Array], units: Sequence[Array], targets: Array, slopes: Sequence[Array]
) -> None:
    """Fill `slopes` with the gradient of the cross-entropy, for the features in `units[0]`."""
    for layer, below, above in zip(layers, units, units[1:]):
        np.maximum(product(layer, below), 0, out=above[:-1])
    error = probabilities(product(layers[-1], units[-1])) - targets
    for depth in reversed(range(len(layers))):
        product(error, units[depth].T, slopes[depth])
        if depth:
            error = product(layers[depth][:, :-1].T, error) * (units[depth][:-1] > 0)
