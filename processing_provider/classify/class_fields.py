"""The classes that a model gives to features, and writing classes as fields."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import by_position
from ...core.classify.classifier import Prediction
from ...core.errors import LandClassError
from ...core.legend import UNCLASSIFIED, Legend
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...geodata.output.vector_writer import Columns, VectorResult
from ...geodata.sites.training_record import DECLINED_FIELD
from ...geodata.vector.features import Features
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.outputs import Outputs
from .class_map import remark_on_unfamiliar


@dataclass(frozen=True)
class CoverageOptions:
    min_coverage: float


def coverage_input() -> p.Parameter:
    help_text = tr("A polygon with less of its area on the rasters' data gets no class.")
    return p.number("MIN_COVERAGE", tr("Least coverage, in percent"), help_text, 25, 0, 100)


def without_slivers(
    variables: Variables, features: Features, options: CoverageOptions, monitor: Monitor
) -> Variables:
    """With no values for a feature that the rasters hardly cover: the part says little about
    the whole."""
    if variables.coverage is None:
        return variables
    percent = (100 * variables.coverage).round(1)
    slivers = (percent < options.min_coverage) & (variables.coverage > 0)
    if not slivers.any():
        return variables
    cause = f"under {options.min_coverage:g}% of their area on the rasters' data"
    values = np.where(slivers[:, None], np.nan, variables.values)
    if np.isnan(values).all():
        raise LandClassError(
            f"The features of “{features.name}” have {cause}. Give rasters that cover them, or "
            "lower the least coverage."
        )
    monitor.warn(
        f"{int(slivers.sum()):,} features have {cause}, so they are not classified or trained on: "
        f"ids {features.ids(slivers)}."
    )
    return replace(variables, values=values)


def measured_columns(variables: Variables) -> dict[str, Any]:
    """What was read from the rasters, as fields for an output."""
    if variables.coverage is None:
        return variables.raster_columns()
    return {"coverage": variables.coverage.round(4), **variables.raster_columns()}


def predict_features(model: Model, variables: Variables, monitor: Monitor) -> Prediction:
    prediction = model.predict_rows(variables.values, monitor)
    unfamiliar = model.unfamiliar_share(variables.values[variables.complete])
    if unfamiliar is not None:
        remark_on_unfamiliar(unfamiliar, "features", monitor)
    return prediction


def write_features(
    outputs: Outputs,
    name: str,
    features: Features,
    legend: Legend,
    prediction: Prediction,
    more: Columns,
    monitor: Monitor,
    field: str = "class",
) -> str:
    """To the output of that name, with some more columns. Gives the field that holds the result."""
    classes, declined = np.maximum(prediction.labels, -1), prediction.labels == -1
    columns: dict[str, Any] = {field: by_position(legend.values, classes)}
    if prediction.confidence is not None:
        columns["confidence"] = prediction.confidence
    if declined.any():
        # A NULL class alone could not tell unclassified, an error, from having no data.
        columns[DECLINED_FIELD] = [UNCLASSIFIED if is_so else None for is_so in declined]
    result = VectorResult.extending(features, {**columns, **more})
    outputs.vector(name, result, monitor.cancel_only())
    with_gaps = bool(np.any(classes < 0))
    outputs.styles[name] = styles.categories(result.names[field], legend, with_gaps)
    return result.names[field]
