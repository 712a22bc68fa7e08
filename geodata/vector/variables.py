"""The values that describe each feature, and how much each counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ...core.arrays import Array
from ...core.cluster.missing import filled, telling_rows
from ...core.cluster.nearest import Distance
from ...core.cluster.variable_scaling import VariableScaling
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel, categories_of
from ...core.scaling import ScalingMethod


class WrittenFields(Protocol):
    """What an output's fields are called."""

    names: dict[str, str]
    """The field that each new column got."""

    def written_as(self, field: str) -> str: ...


@dataclass(frozen=True)
class Variables:
    labels: list[BandLabel]
    """A field of categories has one for each of them."""
    values: Array
    """(features, variables), NaN where a feature has none. A category is 0 or 1."""
    columns: list[str | None]
    """For one that comes from a raster, the name of its field in an output."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By the name of the field or band. The others have 1."""
    outside: Array | None = None
    """The features that a mask leaves out. They have no values."""
    coverage: Array | None = None
    """The share of each feature's area that has data in the rasters, if any were read."""

    @property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    @property
    def is_category(self) -> Array:
        return np.array([label.category is not None for label in self.labels], bool)

    @property
    def complete(self) -> Array:
        return np.isfinite(self.values).all(axis=1)

    @property
    def gaps(self) -> Array:
        """How many fields and bands each feature lacks."""
        places = {label.source: place for place, label in enumerate(self.labels)}
        return np.isnan(self.values[:, [*places.values()]]).sum(axis=1)

    @cached_property
    def weighted(self) -> Variables:
        """Without those of weight 0, which only describe a result."""
        kept = np.flatnonzero(self._column_weights > 0)
        return self if len(kept) == len(self.labels) else self.taking(kept.tolist())

    @cached_property
    def valued(self) -> Array:
        """The features that have a value by which to tell them from others."""
        return telling_rows(self.weighted.values)

    @property
    def _column_weights(self) -> Array:
        return np.array([self.weights.get(label.source, 1.0) for label in self.labels])

    def scaling(
        self, method: ScalingMethod, rows: Array, distance: Distance = Distance.EUCLIDEAN
    ) -> VariableScaling:
        """For the `weighted` variables, set by some of the features."""
        used = self.weighted
        return VariableScaling.fit(
            used.values[rows], method, used._column_weights, used.is_category, distance
        )

    def scaled(self, method: ScalingMethod, rows: Array) -> Array:
        """Every feature's `weighted` values, on the scale that some of them set."""
        return self.scaling(method, rows).apply(self.weighted.values)

    def scaled_without_gaps(self, method: ScalingMethod, rows: Array, monitor: Monitor) -> Array:
        """As `scaled`, with the gaps in those rows filled from the one that is most alike."""
        values = self.scaled(method, rows)
        values[rows] = filled(values[rows], values[rows], monitor)
        return values

    def filled(self, scaling: VariableScaling, monitor: Monitor) -> Array:
        """The `valued` features' `weighted` values with their gaps filled, for fitting to."""
        values = self.weighted.values[self.valued]
        return filled(values, scaling.apply(values), monitor)

    def without_rows(self, rows: Array) -> Variables:
        """In which these features, a mask, have no values."""
        return replace(self, values=np.where(rows[:, None], np.nan, self.values))

    def taking(self, order: Sequence[int]) -> Variables:
        """Some of the variables, in that order."""
        return replace(
            self,
            labels=[self.labels[place] for place in order],
            values=self.values[:, order],
            columns=[self.columns[place] for place in order],
        )

    def fields_in(self, result: WrittenFields) -> list[str]:
        """The fields that hold these variables in an output that got `raster_columns`."""
        return list(self._fields_and_weights(result))

    def weights_in(self, result: WrittenFields) -> dict[str, float]:
        """Of those fields, the weights that are not 1."""
        return {name: by for name, by in self._fields_and_weights(result).items() if by != 1}

    def _fields_and_weights(self, result: WrittenFields) -> dict[str, float]:
        named = zip(self.labels, self.columns, self._column_weights.tolist())
        return {
            result.names[new] if new else result.written_as(label.source): weight
            for label, new, weight in named
        }

    def coded_in(self, result: WrittenFields) -> list[str]:
        """Of those fields, the ones that hold categories."""
        return [result.written_as(name) for name in categories_of(self.labels)]

    def raster_columns(self) -> dict[str, Array]:
        """The rasters' values as fields for an output, so that later steps need not repeat them."""
        return {new: values for new, values in zip(self.columns, self.values.T) if new}
