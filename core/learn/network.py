"""A small network of rectified units, trained with Adam."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..classify.calibration import probabilities
from ..matmul import has_fast_matmul, multiply, product
from ..monitor import Monitor
from ..stored import read_array, require

# Not a power of two, or the rows would compete for the same lines of the cache.
_CHUNK_COLUMNS = 4_112
# Units and weights are whole multiples of these, so float32 adds their products exactly. The order
# in which the BLAS adds them, which varies with a pixel's place in its block, then changes nothing.
_UNIT_STEP, _WEIGHT_STEP = 2.0**-8, 2.0**-10
_WARM_UP_STEPS = 20
_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99
_NOISE_ROWS = 1_024
_STEPS_PER_GATHER = 10
# Above this, OpenBLAS starts threads of its own, which on a busy machine take far longer.
_MAX_MULTIPLICATIONS = 2**18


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

    def after(self, axes: Array) -> Network:
        """For features whose first d were turned into scores on `axes` (k, d) for this network.
        Its first layer takes over that work."""
        first, *others = self.layers
        merged = np.hstack([product(first[:, : len(axes)], axes), first[:, len(axes) :]])
        return Network([_rounded(merged), *others])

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

    def shortened(self, share: float) -> Schedule:
        """With that share of the steps, and longer ones to make up for it."""
        return replace(self, steps=round(share * self.steps), rate=self.rate / share**0.5)


def train_networks(
    features: Array,
    targets: Array,
    chances: Sequence[Array],
    schedule: Schedule,
    rng: np.random.Generator,
    monitor: Monitor,
) -> list[Network]:
    """Fit features (d, n) to probabilities (classes, n): a network for each of `chances` (n,),
    which draws the rows by them. They take their steps together, as one step is too little work
    for a call to numpy."""
    sizes = [len(features), *schedule.hidden, len(targets)]
    shapes = [(len(chances), above, below + 1) for below, above in zip(sizes, sizes[1:])]
    # One flat array of each kind, so that a step of Adam is a few calls whatever the depth.
    weights, gradient = np.zeros((2, sum(map(math.prod, shapes))), np.float32)
    layers, slopes = _views(weights, shapes), _views(gradient, shapes)
    for layer, below in zip(layers, sizes):
        layer[..., :-1] = rng.normal(size=layer[..., :-1].shape) / np.sqrt(below)

    adam = _Adam(weights, schedule)
    units = [np.ones((len(chances), size + 1, schedule.batch), np.float32) for size in sizes[:-1]]
    for inputs, wanted in _batches(features, targets, chances, schedule, rng, monitor):
        units[0][:, :-1] = inputs
        _backpropagate(layers, units, wanted, slopes)
        adam.step(gradient)
    return [Network(own) for own in zip(*map(_rounded, layers))]


def _batches(
    features: Array,
    targets: Array,
    chances: Sequence[Array],
    schedule: Schedule,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Iterator[tuple[Array, Array]]:
    """Each step's features (networks, d, batch) and targets (networks, classes, batch)."""
    rows, wanted = np.ascontiguousarray(features.T), np.ascontiguousarray(targets.T)
    draws = np.stack([_draws(chance, schedule, rng) for chance in chances], axis=1)
    noise = rng.standard_normal((_NOISE_ROWS, len(features)), np.float32) * schedule.noise
    for start in range(0, schedule.steps, _STEPS_PER_GATHER):
        monitor.check()
        drawn = draws[start : start + _STEPS_PER_GATHER]
        inputs = rows.take(drawn, axis=0)
        if schedule.noise:
            inputs += noise.take(rng.integers(_NOISE_ROWS, size=drawn.shape), axis=0)
        yield from zip(inputs.swapaxes(2, 3), wanted.take(drawn, axis=0).swapaxes(2, 3))


def _draws(chance: Array, schedule: Schedule, rng: np.random.Generator) -> Array:
    """The rows (steps, batch) of each step."""
    times = rng.multinomial(schedule.steps * schedule.batch, chance / chance.sum())
    return rng.permutation(np.repeat(np.arange(len(chance)), times)).reshape(schedule.steps, -1)


class _Adam:
    """Changes the weights in place. The moments are kept as decaying sums, which saves two passes
    over them, and the rate makes up for that."""

    def __init__(self, weights: Array, schedule: Schedule) -> None:
        self._weights, self._schedule, self._steps = weights, schedule, 0
        self._sum, self._squares = np.zeros((2, len(weights)), np.float32)

    def step(self, gradient: Array) -> None:
        """The gradient's array serves as working space."""
        schedule = self._schedule
        rate = schedule.rate * (1 - self._steps / schedule.steps)
        self._steps += 1
        rate *= min(self._steps / _WARM_UP_STEPS, 1)
        # A dead unit's moments would otherwise decay into subnormal floats, which are slow.
        gradient += 1e-12
        self._sum *= _MOMENTUM
        self._sum += gradient
        self._squares *= _SECOND_MOMENTUM
        self._squares += np.square(gradient, out=gradient)
        change = np.sqrt(self._squares, out=gradient)
        change += 1e-5
        np.divide(self._sum, change, out=change)
        terms = (1 - _SECOND_MOMENTUM**self._steps) / (1 - _SECOND_MOMENTUM)
        change *= rate * (1 - _MOMENTUM) * terms**0.5
        if schedule.decay:
            self._weights *= 1 - rate * schedule.decay
        self._weights -= change


def _rounded(layer: Array) -> Array:
    return np.rint(layer / _WEIGHT_STEP) * _WEIGHT_STEP


def _views(flat: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes)]


def _backpropagate(
    layers: Sequence[Array], units: Sequence[Array], targets: Array, slopes: Sequence[Array]
) -> None:
    """Fill `slopes` with the gradient of the cross-entropy, for the features in `units[0]`. Each
    array has the networks as its first axis."""
    for layer, below, above in zip(layers, units, units[1:]):
        hidden = _products(layer, below, above[:, :-1])
        hidden *= hidden > 0
    scores = _products(layers[-1], units[-1])
    error = probabilities(scores.swapaxes(0, 1)).swapaxes(0, 1)
    error -= targets
    for depth in reversed(range(len(layers))):
        _products(error, units[depth].swapaxes(1, 2), slopes[depth])
        if depth:
            error = _products(layers[depth][..., :-1].swapaxes(1, 2), error)
            error *= units[depth][:, :-1] > 0


def _products(left: Array, right: Array, out: Array | None = None) -> Array:
    """Each network's left (networks, k, d) @ right (networks, d, n), a few rows at a time."""
    networks, rows, terms = left.shape
    if out is None:
        out = np.empty((networks, rows, right.shape[2]), np.float32)
    if not has_fast_matmul():
        return np.einsum("mkd,mdn->mkn", left, right, out=out)
    while rows * terms * right.shape[2] > _MAX_MULTIPLICATIONS and rows % 2 == 0:
        rows //= 2
    parts = out.reshape(networks, -1, rows, right.shape[2])
    np.matmul(left.reshape(networks, -1, rows, terms), right[:, None], out=parts)
    return out
