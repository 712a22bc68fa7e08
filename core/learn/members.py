"""The four methods. Each is fitted to weighted rows, and gives the probability of each class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from ..arrays import Array, group_means
from ..choices import Choice
from ..classify.calibration import probabilities
from ..classify.fusion import Fusion, FusionRule
from ..classify.gaussians import IMPOSSIBLE, Gaussians, Shrinkage, shrunken_covariance
from ..classify.histograms import Histogram, fit_histogram
from ..matmul import scatter, transformed
from ..monitor import Monitor
from ..stored import ModelSize, Stored, read_array, read_number, require
from .examples import Examples
from .features import Predictors
from .forest import Forest, grow_forest
from .network import Network, Schedule, train_networks

TREES = 20
# As doubles, so many stay in the processor's cache.
_CHUNK_VALUES = 80_000
_MAX_ROWS_PER_TREE = 5_000
_MAX_FOREST_COMPONENTS = 12
_MAX_NETWORK_COMPONENTS = 64
_SCHEDULE = Schedule(hidden=(96, 48), steps=500, batch=64, decay=0.2, noise=0.1)
# Fewer rows than this are learnt in fewer steps, and the fewest by a narrower network.
_ROWS_FOR_ALL_STEPS, _MIN_SHARE_OF_STEPS = 1_000, 0.3
_MAX_ROWS_FOR_NARROW, _NARROW = 500, (64, 32)
_MAX_POOLED_GAUSSIAN_BANDS, _GAUSSIAN_COMPONENTS = 64, 12


class Method(Choice):
    AUTO = "auto"
    FOREST = "forest"
    NETWORK = "network"
    GAUSSIAN = "gaussian"
    ANGLE = "angle"


class Member(Protocol):
    learns_priors: ClassVar[bool]
    """Whether its probabilities favour the classes that had most weight."""
    floor: ClassVar[float]
    """Added to its probabilities, so that it cannot veto a class alone."""

    @classmethod
    def fit(cls, examples: Examples, rng: np.random.Generator, monitor: Monitor) -> Member: ...

    def outputs(self, rows: Predictors, features: Array) -> Array:
        """(classes, n): probabilities if it learns priors, and otherwise log likelihoods."""

    def to_stored(self) -> Stored: ...

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize, width: int) -> Member: ...


@dataclass(frozen=True)
class ForestMember:
    """Trees split on one feature at a time, so they are also given the bands' principal components
    and linear discriminants."""

    axes: Array
    forest: Forest
    classes: int

    learns_priors: ClassVar[bool] = True
    floor: ClassVar[float] = 0.02

    @classmethod
    def fit(cls, examples: Examples, rng: np.random.Generator, monitor: Monitor) -> ForestMember:
        few = examples.few
        bands, width = len(few.standard_bands), len(examples.features)
        components = examples.axes[: min(bands // 2, _MAX_FOREST_COMPONENTS)]
        discriminants = _discriminants(few)
        axes = np.vstack([components, discriminants]).astype(np.float32)
        features = _with_axes(examples.features, axes)
        # Among many bands, the few discriminants and ancillary layers would seldom be drawn.
        favoured = np.r_[bands:width, width + len(components) : len(features)]
        repeats = max(bands // (2 * examples.count) - 1, 0)
        candidates = np.append(np.arange(len(features)), np.tile(favoured, repeats)).astype(np.intp)
        samples = [_tree_sample(examples.weight, rng) for _ in range(TREES)]
        forest = grow_forest(features, examples.classes, samples, candidates, rng, monitor)
        return cls(axes, forest, examples.count)

    def outputs(self, rows: Predictors, features: Array) -> Array:
        votes = self.forest.votes(_with_axes(features, self.axes), self.classes)
        return votes / np.float32(len(self.forest.roots))

    def to_stored(self) -> Stored:
        return {"axes": self.axes.tolist(), "forest": self.forest.to_stored()}

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize, width: int) -> ForestMember:
        axes = read_array(stored, "axes", None, size.bands).astype(np.float32)
        forest = Forest.from_stored(stored["forest"], width + len(axes), size.classes)
        return cls(axes, forest, size.classes)


def _tree_sample(weight: Array, rng: np.random.Generator) -> Array:
    """A full-grown tree ignores weights, so rows of low weight are left out of it by chance."""
    chance = weight / weight.sum() * min(_MAX_ROWS_PER_TREE, len(weight))
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return rows if len(rows) else np.arange(len(weight))


def _with_axes(features: Array, axes: Array) -> Array:
    return np.vstack([features, _scores(axes, features)])


def _scores(axes: Array, features: Array) -> Array:
    """On axes (k, bands), of the bands that features (width, n) begin with."""
    bands = features[: axes.shape[1]]
    step = max(_CHUNK_VALUES // len(bands) // 64, 1) * 64
    starts = range(0, max(bands.shape[1], 1), step)
    return np.hstack([transformed(axes, bands[:, start : start + step]) for start in starts])


def _discriminants(examples: Examples, ridge: float = 0.1) -> Array:
    """Fisher's directions (k, d) in the standardised bands, at least one. Each band's variance is
    raised by the share `ridge`."""
    values = examples.standard_bands.T.astype(float)
    means = group_means(examples.classes, values, examples.count)
    within = shrunken_covariance(values - means[examples.classes])
    within += np.diag(ridge * np.diag(within) + 1e-4)
    whitener = np.linalg.inv(np.linalg.cholesky(within))
    apart = means[np.isfinite(means[:, 0])] @ whitener.T
    directions = np.linalg.svd(apart - apart.mean(axis=0), full_matrices=False)[2]
    return directions[: max(len(apart) - 1, 1)] @ whitener


@dataclass(frozen=True)
class NetworkMember:
    components: Array | None
    """In models of version 2, the principal axes whose scores stand for many bands."""
    network: Network

    learns_priors: ClassVar[bool] = True
    floor: ClassVar[float] = 1e-3

    @classmethod
    def fit(cls, examples: Examples, rng: np.random.Generator, monitor: Monitor) -> NetworkMember:
        return cls.fit_each(examples, [np.ones(len(examples.classes), bool)], rng, monitor)[0]

    @classmethod
    def fit_each(
        cls, examples: Examples, parts: Sequence[Array], rng: np.random.Generator, monitor: Monitor
    ) -> list[NetworkMember]:
        """One on each part of the examples, given as a mask. That is quicker than one by one."""
        rows = max(map(np.count_nonzero, parts))
        schedule = _SCHEDULE.shortened(
            min(max((rows / _ROWS_FOR_ALL_STEPS) ** 0.5, _MIN_SHARE_OF_STEPS), 1)
        )
        if rows <= _MAX_ROWS_FOR_NARROW:
            schedule = replace(schedule, hidden=_NARROW)
        targets = np.eye(examples.count, dtype=np.float32)[:, examples.classes]
        chances = [examples.weight * part for part in parts]
        return cls.trained(
            examples.features, examples.axes, targets, chances, schedule, rng, monitor
        )

    @classmethod
    def trained(
        cls,
        features: Array,
        axes: Array,
        targets: Array,
        chances: Sequence[Array],
        schedule: Schedule,
        rng: np.random.Generator,
        monitor: Monitor,
    ) -> list[NetworkMember]:
        """As `train_networks`. Where the bands are many, it learns from their scores on the first
        of their principal `axes`."""
        if len(axes) <= _MAX_NETWORK_COMPONENTS:
            networks = train_networks(features, targets, chances, schedule, rng, monitor)
            return [cls(None, network) for network in networks]
        # Scaled so that their mean variance is 1, as the bands' was.
        shrink = np.sqrt(_MAX_NETWORK_COMPONENTS / len(axes))
        components = (axes[:_MAX_NETWORK_COMPONENTS] * shrink).astype(np.float32)
        inputs = _reduced(features, components)
        networks = train_networks(inputs, targets, chances, schedule, rng, monitor)
        return [cls(None, network.after(components)) for network in networks]

    def outputs(self, rows: Predictors, features: Array) -> Array:
        return probabilities(self.network.scores(_reduced(features, self.components)))

    def to_stored(self) -> Stored:
        components = None if self.components is None else self.components.tolist()
        return {"components": components, "layers": self.network.to_stored()}

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize, width: int) -> NetworkMember:
        components = None
        if stored["components"] is not None:
            components = read_array(stored, "components", None, size.bands).astype(np.float32)
            width += len(components) - size.bands
        return cls(components, Network.from_stored(stored["layers"], width, size.classes))


def _reduced(features: Array, components: Array | None) -> Array:
    if components is None:
        return features
    bands = components.shape[1]
    return np.vstack([_scores(components, features), features[bands:]])


@dataclass(frozen=True)
class GaussianMember:
    """The Bayes fusion's gaussian rule, with equal priors."""

    fusion: Fusion
    axes: Array | None = None
    """In a pool, many bands are reduced to their linear discriminants and first principal
    components. A class's own covariance adds next to nothing in the other directions."""

    learns_priors: ClassVar[bool] = False
    floor: ClassVar[float] = 1e-3

    @classmethod
    def fit(cls, examples: Examples, rng: np.random.Generator, monitor: Monitor) -> GaussianMember:
        few, axes = examples.few, None
        values = few.rows.bands
        if examples.is_pooled and values.shape[1] > _MAX_POOLED_GAUSSIAN_BANDS:
            axes = _gaussian_axes(few)
            values = transformed(axes, few.standard_bands).T.astype(float)
        shrinkage = Shrinkage.usual(values.shape[1])
        gaussians = Gaussians.fit(values, few.classes, few.count, few.weight, shrinkage)
        fusion = Fusion(FusionRule.GAUSSIAN, np.ones(few.count), gaussians, _histograms(few))
        return cls(fusion, axes)

    def outputs(self, rows: Predictors, features: Array) -> Array:
        values = rows.bands
        if self.axes is not None:
            values = _scores(self.axes, features).T
        return self.fusion.scores(values, list(rows.ancillary))

    def to_stored(self) -> Stored:
        axes = None if self.axes is None else self.axes.tolist()
        return {**self.fusion.to_stored(), "axes": axes}

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize, width: int) -> GaussianMember:
        if stored.get("axes") is None:
            return cls(Fusion.from_stored(stored, size))
        axes = read_array(stored, "axes", None, size.bands)
        return cls(Fusion.from_stored(stored, size._replace(bands=len(axes))), axes)


def _gaussian_axes(examples: Examples) -> Array:
    """(k, bands), with scores that are uncorrelated within the classes."""
    axes = np.vstack([_discriminants(examples, ridge=0), examples.axes[:_GAUSSIAN_COMPONENTS]])
    scores = transformed(axes, examples.standard_bands).T.astype(float)
    means = group_means(examples.classes, scores, examples.count)
    directions = np.linalg.eigh(scatter(scores - means[examples.classes]))[1]
    return directions.T @ axes


def _histograms(examples: Examples) -> tuple[Histogram, ...]:
    return tuple(
        fit_histogram(
            values,
            classes=examples.classes,
            count=examples.count,
            weight=examples.weight,
            site=examples.site,
            categorical=categorical,
            smooth=True,
        )
        for values, categorical in zip(examples.rows.ancillary, examples.categorical)
    )


@dataclass(frozen=True)
class AngleMember:
    """The spectral angle to each class's mean, which ignores how bright a pixel is."""

    directions: Array
    """(classes, d), of length 1; 0 for a class that had no rows."""
    variance: float
    """The mean squared angle between a training row and its class."""
    layers: Fusion
    """The ancillary layers' evidence."""

    learns_priors: ClassVar[bool] = False
    floor: ClassVar[float] = 1e-3

    @classmethod
    def fit(cls, examples: Examples, rng: np.random.Generator, monitor: Monitor) -> AngleMember:
        few = examples.few
        means = group_means(few.classes, few.rows.bands, few.count, few.weight)
        directions = _unit(np.nan_to_num(means))
        own = _squared_angles(few.rows.bands, directions)[few.classes, np.arange(len(few.classes))]
        layers = Fusion(FusionRule.PRODUCT, np.ones(few.count), None, _histograms(few))
        return cls(directions, max(float(np.average(own, weights=few.weight)), 1e-9), layers)

    def outputs(self, rows: Predictors, features: Array) -> Array:
        scores = _squared_angles(rows.bands, self.directions) / (-0.5 * self.variance)
        scores[~self.directions.any(axis=1)] = IMPOSSIBLE
        return scores.astype(np.float32) + self.layers.scores(
            rows.bands[:, :0], list(rows.ancillary)
        )

    def to_stored(self) -> Stored:
        return {
            "directions": self.directions.tolist(),
            "variance": self.variance,
            "layers": self.layers.to_stored(),
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize, width: int) -> AngleMember:
        directions = read_array(stored, "directions", size.classes, size.bands, least=-1.001)
        require(directions.max() < 1.001, "directions")
        layers = Fusion.from_stored(stored["layers"], size._replace(bands=0))
        return cls(directions, read_number(stored, "variance", least=1e-12), layers)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def _squared_angles(bands: Array, directions: Array) -> Array:
    cosines = np.einsum("cd,nd->cn", directions, _unit(bands.astype(float)))
    return np.arccos(cosines.clip(-1, 1)) ** 2


MEMBERS: dict[Method, type[Member]] = {
    Method.FOREST: ForestMember,
    Method.NETWORK: NetworkMember,
    Method.GAUSSIAN: GaussianMember,
    Method.ANGLE: AngleMember,
}
