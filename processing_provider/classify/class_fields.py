"""The classes that a model gives to features, and writing classes as fields."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from ...core.arrays import Array, by_position
from ...core.classify.classifier import ClassModel, Prediction, no_ancillary
from ...core.classify.familiarity import UNFAMILIAR
from ...core.cluster.missing import nearest_by_known
from ...core.cluster.nearest import Centres
from ...core.geometry.pixels import Pixels
from ...core.geometry.runs import Window
from ...core.legend import UNCLASSIFIED, Legend
from ...core.models.model_file import Model
from ...core.monitor import Monitor
from ...geodata.output.vector_writer import Columns, VectorResult
from ...geodata.sites.training_record import DECLINED_FIELD
from ...geodata.vector.features import Features
from ...geodata.vector.variables import Variables
from ...ui import styles
from ..framework.job import Job
from .class_map import remark_on_unfamiliar

_AT_A_TIME = 4_000
NO_VALUES = -2


def predict_features(model: Model, variables: Variables, monitor: Monitor) -> Prediction:
    """The label is NO_VALUES, and the confidence NaN, for a feature that lacks a value. Clusters
    make do with some of the values."""
    classifier, rows = model.classifier, np.flatnonzero(variables.complete)
    if classifier.gives_clusters:
        clusters = nearest_by_known(cast(Centres, classifier), variables.values, monitor)
        return Prediction(np.where(clusters < 0, NO_VALUES, clusters))

    familiarity = cast(ClassModel, classifier).familiarity

    def predict(some: Array) -> tuple[Prediction, int]:
        """With the number of unfamiliar rows."""
        values = variables.values[some]
        pixels = Pixels(Window(0, 0, 1, len(some)), values, None)
        unfamiliar = np.count_nonzero(familiarity.of(values) < UNFAMILIAR) if familiarity else 0
        return classifier.predict(pixels, no_ancillary(len(some)), True), int(unfamiliar)

    labels = np.full(len(variables.values), NO_VALUES)
    confidence, unfamiliar = np.full(len(labels), np.nan), 0
    parts = np.array_split(rows, len(rows) // _AT_A_TIME + 1)
    for some, (found, count) in zip(parts, monitor.map(predict, parts)):
        labels[some] = found.labels
        confidence[some] = np.nan if found.confidence is None else found.confidence
        unfamiliar += count
    if familiarity:
        remark_on_unfamiliar(unfamiliar / len(rows), "features", monitor)
    return Prediction(labels, confidence.round(4))


def write_features(
    job: Job,
    name: str,
    features: Features,
    legend: Legend,
    found: Prediction,
    more: Columns,
    field: str = "class",
) -> str:
    """To the output of that name, with some more columns. Gives the field that holds the result."""
    classes = np.maximum(found.labels, -1)
    columns: dict[str, Any] = {field: by_position(legend.values, classes)}
    if found.confidence is not None:
        columns["confidence"] = found.confidence
    if np.any(found.labels == -1):
        # A NULL class alone could not tell unclassified, an error, from having no data.
        columns[DECLINED_FIELD] = [UNCLASSIFIED if one == -1 else None for one in found.labels]
    result = VectorResult.extending(features, {**columns, **more})
    job.outputs.vector(name, result, job.monitor.cancel_only())
    with_gaps = bool(np.any(classes < 0))
    job.outputs.styles[name] = styles.categories(result.names[field], legend, with_gaps)
    return result.names[field]
