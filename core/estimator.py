"""scikit-learn's conventions for parameters and input, without depending on it."""

from __future__ import annotations

import inspect
import os
import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

import numpy as np

from .arrays import Array
from .choices import Choice
from .errors import LandClassError, listed
from .monitor import Monitor

Self = TypeVar("Self", bound="Estimator")
Chosen = TypeVar("Chosen", bound=Choice)


class InputError(LandClassError, ValueError):
    """Arrays or parameters that an estimator cannot use."""


class NotFittedError(InputError, AttributeError):
    pass


class Estimator:
    """A subclass stores each argument of `__init__` under its own name, and checks it in `fit`."""

    _estimator_type: ClassVar[str]
    _allows_nan: ClassVar[bool] = True

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise InputError(f"“{name}” is no parameter. Choose from {listed(known, 20)}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is there to be imported."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        is_classifier = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=is_classifier),
            classifier_tags=ClassifierTags() if is_classifier else None,
            input_tags=InputTags(allow_nan=self._allows_nan),
        )

    def _values_to_fit(self, X: Any) -> Array:
        """X as floats (n, d). Its width and any column names are kept, to check later input."""
        values = _as_rows(X, self._allows_nan)
        self.n_features_in_ = values.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, object)
        return values

    def _values_to_predict(self, X: Any) -> Array:
        kind = type(self).__name__
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {kind} is not fitted yet. Call fit first.")
        names, fitted_names = _column_names(X), list(getattr(self, "feature_names_in_", ()))
        if names and fitted_names and names != fitted_names:
            raise InputError(
                f"X has the columns {listed(names)}, but {kind} was fitted on "
                f"{listed(fitted_names)}. Give the same ones, in the same order."
            )
        values = _as_rows(X, self._allows_nan)
        if values.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {values.shape[1]} features, but {kind} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return values


def _column_names(X: Any) -> list[str]:
    names = list(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _frame_values(frame: Any) -> Array:
    """Column by column, since numpy cannot convert pandas' own missing value."""
    values = np.empty(frame.shape)
    for place, name in enumerate(frame.columns):
        try:
            values[:, place] = frame.iloc[:, place].to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"The column “{name}” does not hold numbers. Leave it out.") from error
    return values


def _as_rows(X: Any, allows_nan: bool) -> Array:
    """Some messages hold the phrases that scikit-learn's checks look for."""
    if hasattr(X, "toarray"):
        raise InputError("X is sparse. Pass X.toarray().")
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        X = _frame_values(X)
    if np.iscomplexobj(np.asarray(X)):
        raise InputError("Complex data not supported.")
    # A masked array, as rasterio reads, hides its nodata behind the mask.
    values = np.asarray(
        np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X, float
    )
    if values.ndim != 2:
        raise InputError(
            f"X has the shape {values.shape}. Reshape your data to (samples, features)."
        )
    for count, noun in zip(values.shape, ("sample", "feature")):
        if not count:
            raise InputError(
                f"X has 0 {noun}(s) (shape={values.shape}) while a minimum of 1 is required."
            )
    if np.isinf(values).any():
        raise InputError("X holds infinity. Replace it, or leave those rows out.")
    if not allows_nan and np.isnan(values).any():
        raise InputError("X holds NaN. Fill the gaps, or leave those rows out.")
    return values


def one_per_row(values: Any, name: str, rows: int, dtype: Any = None) -> Array:
    column = np.asarray(values, dtype)
    if column.shape != (rows,):
        raise InputError(f"{name} has the shape {column.shape}, but X has {rows} rows.")
    return column


def class_labels(y: Any, rows: int) -> Array:
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    labels = one_per_row(labels[:, 0] if labels.shape == (rows, 1) else labels, "y", rows)
    if any(label is None or label != label for label in set(labels.tolist())):
        raise InputError("y holds NaN or None. Leave out the rows that have no class.")
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == labels.round())):
        raise InputError("y is continuous, and holds no classes. Group its values first.")
    return labels


def neighbour_matrix(connectivity: Any, X: Any) -> Any:
    """The matrix (n, n) itself, or that of libpysal's graph or weights."""
    if connectivity is None or hasattr(connectivity, "geometry"):
        raise InputError(
            "Give connectivity: a sparse matrix of which rows are neighbours, or a libpysal graph."
        )
    # A graph has the index of the frame that it was built from.
    if hasattr(connectivity, "unique_ids") and hasattr(X, "iloc"):
        graph_ids, row_ids = list(connectivity.unique_ids), list(X.index)
        if graph_ids != row_ids and set(graph_ids) == set(row_ids):
            raise InputError(
                "X has the rows of the graph in another order. Build the graph after sorting. If "
                "only the index has changed, give the graph's .sparse as connectivity."
            )
    return getattr(connectivity, "sparse", connectivity)


def choice(kind: type[Chosen], value: Any, name: str) -> Chosen:
    try:
        return kind(value)
    except ValueError:
        raise InputError(f"{name} is {value!r}. Choose from {listed(kind)}.") from None


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of {least} or more.")
    return int(value)


def share(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} is {value!r}. Give a number from 0 to 1.")
    return float(value)


def seed_of(random_state: int | None) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    return whole_number(random_state, "random_state", least=0)


def warning_monitor() -> Monitor:
    """It uses every core, and turns the log's warnings into Python's."""
    return Monitor(os.cpu_count() or 1, warn=lambda text: warnings.warn(text, stacklevel=2))
