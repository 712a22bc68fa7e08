"""LandClass on arrays, in scikit-learn's manner. It needs only numpy and scipy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .core.accuracy.labels import LabelAssessment, assess_labels
from .core.arrays import Array
from .core.cluster.clustering import ClusteringOptions, cluster_rows
from .core.cluster.missing import filled, known_costs, nearest_by_known, telling_rows
from .core.cluster.nearest import Distance
from .core.cluster.variable_scaling import VariableScaling
from .core.errors import LandClassError, listed
from .core.estimator import (
    Estimator,
    InputError,
    choice,
    class_labels,
    neighbour_matrix,
    one_per_row,
    seed_of,
    share,
    warning_monitor,
    whole_number,
)
from .core.geometry.connectivity import land_of
from .core.geometry.graph import Linkage
from .core.geometry.land_masses import Land
from .core.learn.members import Method
from .core.learn.training import TrainingOptions, train_classifier
from .core.regions.hierarchy import Hierarchy, RegionOptions
from .core.regions.limits import SizeLimits, UnmetLimit
from .core.regions.refinement import DEFAULT_COMPACTNESS
from .core.scaling import ScalingMethod
from .core.zones.design import DEFAULT_TOLERANCE, Goal, ZoneOptions, design_zones

__all__ = ["Classifier", "KMeans", "Regions", "Zones", "assess"]

_ROWS_PER_BATCH = 20_000


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except UnmetLimit as unmet:
        raise InputError(f"{unmet.cause}: rows {listed(unmet.nodes)}. {unmet.remedy}") from None
    except LandClassError as error:
        raise InputError(str(error)) from None


def _scaling(values: Array, method: str, distance: str = "euclidean") -> VariableScaling:
    if np.isnan(values).all(axis=0).any():
        raise InputError("A column of X is NaN throughout. Leave it out.")
    weights, is_category = np.ones(values.shape[1]), np.zeros(values.shape[1], bool)
    return VariableScaling.fit(
        values[telling_rows(values)],
        choice(ScalingMethod, method, "scaling"),
        weights,
        is_category,
        Distance(distance),
    )


class KMeans(Estimator):
    """K-means, as in `kmeansvector`. A row with NaN goes by its other values, or gets -1.

    Fitting sets `labels_` (n,), `cluster_centers_` (clusters, d) in the units of X, `inertia_`,
    which is the sum of squared errors on the scaled values, and `n_iter_`.
    """

    _estimator_type = "clusterer"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        scaling: str = "none",
        metric: str = "euclidean",
        sample_size: int = ClusteringOptions.sample_size,
        n_init: int = 1,
        max_iter: int = ClusteringOptions.max_iterations,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.metric = metric
        self.sample_size = sample_size
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    @_as_value_errors()
    def fit(self, X: Any, y: None = None) -> KMeans:
        options = ClusteringOptions(
            clusters=whole_number(self.n_clusters, "n_clusters"),
            distance=choice(Distance, self.metric, "metric"),
            sample_size=whole_number(self.sample_size, "sample_size", least=0),
            restarts=whole_number(self.n_init, "n_init"),
            max_iterations=whole_number(self.max_iter, "max_iter"),
            seed=seed_of(self.random_state),
        )
        values = self._values_to_fit(X)
        scaling = _scaling(values, self.scaling, self.metric)
        clustered = cluster_rows(values, scaling, options, warning_monitor())
        self._model = scaling.curves.model(clustered.fit.centres)
        self.labels_, self.cluster_centers_ = clustered.labels, self._model.means
        self.inertia_, self.n_iter_ = clustered.sse, len(clustered.fit.history)
        return self

    def fit_predict(self, X: Any, y: None = None) -> Array:
        return self.fit(X).labels_

    def predict(self, X: Any) -> Array:
        values = self._values_to_predict(X)
        return nearest_by_known(self._model, values)

    def score(self, X: Any, y: None = None) -> float:
        """Minus the sum of squared errors, so that higher is better."""
        values = self._values_to_predict(X)
        labels = nearest_by_known(self._model, values)
        return -float(known_costs(self._model, values, labels, Distance.EUCLIDEAN).sum())


class Classifier(Estimator):
    """The pooled classifier of `classifyraster` and `classifyvector`.

    Fitting sets `classes_`, and `cv_overall_` and `cv_class_mean_`, which are accuracies
    cross-validated over whole groups.
    """

    _estimator_type = "classifier"
    _allows_nan = False

    def __init__(
        self, method: str = "auto", *, priors: Any = None, random_state: int | None = 0
    ) -> None:
        self.method = method
        self.priors = priors
        self.random_state = random_state

    @_as_value_errors()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Classifier:
        """Rows with the same value in `groups` (n,) are one site, such as a polygon's pixels."""
        values = self._values_to_fit(X)
        classes, positions = np.unique(class_labels(y, len(values)), return_inverse=True)
        if len(classes) < 2:
            raise InputError("y holds only one class. Give two or more.")
        priors = None if self.priors is None else np.asarray(self.priors, float)
        if priors is not None and (priors.shape != classes.shape or not np.all(priors > 0)):
            raise InputError(f"priors needs a positive number for each of {listed(classes)}.")
        method = choice(Method, self.method, "method")
        options = TrainingOptions(method, priors, seed=seed_of(self.random_state))
        sites = None if groups is None else one_per_row(groups, "groups", len(values))
        trained = train_classifier(values, positions, sites, options, warning_monitor())
        self.classes_, self._model = classes, trained.classifier
        self.cv_overall_ = trained.validated.overall
        self.cv_class_mean_ = trained.validated.class_mean
        return self

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities (n, classes), in the order of `classes_`."""
        values = self._values_to_predict(X)
        batches = np.array_split(values, len(values) // _ROWS_PER_BATCH + 1)
        probabilities = np.vstack(list(warning_monitor().map(self._model.predict_proba, batches)))
        return probabilities / probabilities.sum(axis=1, keepdims=True, dtype=float)

    def predict(self, X: Any) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def score(self, X: Any, y: Any) -> float:
        """The share of the rows that are classified rightly."""
        predicted = self.predict(X)
        return float(np.mean(predicted == class_labels(y, len(predicted))))


class _ContiguousEstimator(Estimator):
    _estimator_type = "clusterer"
    connectivity: Any
    scaling: str

    def _land(self, X: Any, size: Any, sample_weight: Any) -> Land:
        values = self._values_to_fit(X)
        matrix = neighbour_matrix(self.connectivity, X)
        if np.isnan(values).all(axis=1).any():
            raise InputError("A row of X is NaN throughout. Give it a value, or leave it out.")
        size, weight = (
            None if column is None else one_per_row(column, name, len(values), float)
            for name, column in (("size", size), ("sample_weight", sample_weight))
        )
        if weight is not None and not weight.any():
            raise InputError("The sizes or weights are all zero.")
        scaled = _scaling(values, self.scaling).apply(values)
        return land_of(filled(scaled, scaled), matrix, size, weight)

    def _set_labels(self, labels: Array, land: Land) -> None:
        self.labels_, self.n_clusters_ = labels.astype(np.intp), int(labels.max()) + 1
        self.r2_ = land.graph.r_squared(labels)


class Regions(_ContiguousEstimator):
    """Contiguous regions, as in `regionsvector`. Rows i and j of X are neighbours where
    `connectivity` (n, n) is not 0.

    Fitting sets `labels_` (n,), `n_clusters_`, and `r2_`, which is the share of the scaled values'
    variation that lies between the regions.
    """

    def __init__(
        self,
        n_clusters: int = 10,
        *,
        connectivity: Any = None,
        scaling: str = "none",
        linkage: str = "ward",
        clean: bool = True,
        refine: bool = True,
        compactness: float = DEFAULT_COMPACTNESS,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.connectivity = connectivity
        self.scaling = scaling
        self.linkage = linkage
        self.clean = clean
        self.refine = refine
        self.compactness = compactness
        self.random_state = random_state

    @_as_value_errors()
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Regions:
        options = RegionOptions(
            regions=whole_number(self.n_clusters, "n_clusters"),
            linkage=choice(Linkage, self.linkage, "linkage"),
            clean=self.clean,
            refine=self.refine,
            compactness=share(self.compactness, "compactness"),
            seed=seed_of(self.random_state),
        )
        land, monitor = self._land(X, None, sample_weight), warning_monitor()
        regions = Hierarchy.of(land, options.linkage, monitor).regions(options, monitor)
        self._set_labels(regions.labels, land)
        if self.n_clusters_ != options.regions:
            monitor.warn(f"There are {self.n_clusters_} regions and not {options.regions}.")
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None) -> Array:
        return self.fit(X, sample_weight=sample_weight).labels_


class Zones(_ContiguousEstimator):
    """Contiguous zones within limits of size, as in `zonesvector`: as many as can be found or, with
    `n_clusters`, that many of equal size within `tolerance`. It is fitted as `Regions` is."""

    def __init__(
        self,
        min_size: float = 0,
        *,
        connectivity: Any = None,
        max_size: float | None = None,
        n_clusters: int | None = None,
        tolerance: float = DEFAULT_TOLERANCE,
        scaling: str = "none",
        compactness: float = DEFAULT_COMPACTNESS,
        random_state: int | None = 0,
    ) -> None:
        self.min_size = min_size
        self.connectivity = connectivity
        self.max_size = max_size
        self.n_clusters = n_clusters
        self.tolerance = tolerance
        self.scaling = scaling
        self.compactness = compactness
        self.random_state = random_state

    @_as_value_errors()
    def fit(self, X: Any, y: None = None, size: Any = None, sample_weight: Any = None) -> Zones:
        """`size` (n,) is 1 by default, and weighs the rows unless weights are given."""
        are_equal = self.n_clusters is not None
        if not are_equal and not self.min_size > 0:
            raise InputError("Give min_size, or n_clusters for zones of equal size.")
        options = ZoneOptions(
            sizes=SizeLimits(self.min_size, self.max_size or np.inf),
            goal=Goal.EQUAL if are_equal else Goal.MOST,
            zones=whole_number(self.n_clusters, "n_clusters") if are_equal else None,
            tolerance=share(self.tolerance, "tolerance"),
            compactness=share(self.compactness, "compactness"),
            seed=seed_of(self.random_state),
        )
        land = self._land(X, size, size if sample_weight is None else sample_weight)
        self._set_labels(design_zones(land, options, warning_monitor()), land)
        return self

    def fit_predict(
        self, X: Any, y: None = None, size: Any = None, sample_weight: Any = None
    ) -> Array:
        return self.fit(X, size=size, sample_weight=sample_weight).labels_


@_as_value_errors()
def assess(
    mapped: Any, reference: Any, strata: Any = None, stratum_areas: Any = None
) -> LabelAssessment:
    """Accuracy and area, with 95% bounds, from each sample point's class on the map and on the
    ground. With `stratum_areas` the sample is stratified, by the mapped class or by `strata`."""
    return assess_labels(mapped, reference, strata, stratum_areas)
