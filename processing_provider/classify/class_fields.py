"""The classes that a model gives to features, and writing classes as fields."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import by_position
from ...core.classify.classifier import Prediction
from ...core.legend import UNCLASSIFIED, Legend
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...geodata.output.vector_writer import Columns, VectorResult
from ...geodata.sites.training_record import DECLINED_FIELD
from ...geodata.vector.features import Features
from ...geodata.vector.variables import Variables
from ...ui import styles
from ..framework.outputs import Outputs
from .class_map import remark_on_unfamiliar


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
