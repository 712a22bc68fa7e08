"""Writing the map that a fitted classifier gives, for the algorithms that fit one or load one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...core.arrays import Array
from ...core.classify.classifier import ClassModel, Prediction
from ...core.classify.familiarity import UNFAMILIAR
from ...core.learn.supervised import Supervised
from ...core.models.model_file import Model
from ...core.monitor import Monitor
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.pixel_sample import lattice
from ...geodata.raster.prediction import CONFIDENCE, RasterPrediction
from ...geodata.raster.stack import Block, Stack
from ...ui import styles
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.job import Job

_MANY_UNFAMILIAR = 0.2
_FAMILIARITY_SAMPLE = 20_000


@dataclass(frozen=True)
class ClassMap:
    encoding: Encoding
    unclassified: float
    """As a share of the valid pixels."""
    hectares: Array
    """Of each class, if they were measured."""


def class_encoding(model: Model) -> Encoding:
    return Encoding.for_legend(model.legend, "classes", training=model.training)


def write_classes(
    job: Job,
    stack: Stack,
    ancillary: Stack | None,
    model: Model,
    monitor: Monitor,
    measure: bool = False,
) -> ClassMap:
    """OUTPUT and, where wanted, OUTPUT_CONFIDENCE and OUTPUT_PROBABILITIES."""
    encoding = class_encoding(model)
    encodings, classifier, classes = {"OUTPUT": encoding}, model.classifier, len(model.legend)
    if job.outputs.wants("OUTPUT_CONFIDENCE"):
        encodings["OUTPUT_CONFIDENCE"] = CONFIDENCE
    if job.outputs.wants("OUTPUT_PROBABILITIES"):
        if isinstance(classifier, Supervised):
            encodings["OUTPUT_PROBABILITIES"] = replace(CONFIDENCE, band_names=model.legend.names)
            classifier = replace(classifier, keeps_probabilities=True)
        else:
            monitor.warn("Only a model from “Classify” gives a probability for each class.")

    familiarity = cast(ClassModel, classifier).familiarity
    stride = max(stack.grid.size // _FAMILIARITY_SAMPLE, 1)

    def totals(block: Block, found: Prediction) -> Array:
        """The hectares of each class, then the sampled pixels and the unfamiliar ones."""
        sums = np.zeros(classes + 2)
        if measure:
            labels = block.core_of(found.labels).ravel()
            valid = None if block.valid is None else block.core_of(block.valid).ravel()
            labels = labels if valid is None else labels[valid]
            present, _, areas = stack.grid.count_and_measure(block.core, valid, labels + 1)
            sums[:classes] = np.bincount(present, areas, classes + 1)[1:]
        if familiarity:
            row, column = np.divmod(
                lattice(block.core, stack.grid.width, stride, 0), block.core.width
            )
            down, right = (part.start for part in block.core.slices(block.window))
            pixels = (row + down) * block.window.width + column + right
            familiar = familiarity.of(block.values[pixels[block.is_valid(pixels)]])
            sums[classes:] = len(familiar), np.sum(familiar < UNFAMILIAR)
        return sums

    prediction = RasterPrediction(
        classifier,
        stack,
        encoding,
        ancillary,
        with_confidence="OUTPUT_CONFIDENCE" in encodings,
        probability_bands=classes if "OUTPUT_PROBABILITIES" in encodings else 0,
        observe=totals,
    )
    job.outputs.rasters(encodings, stack.grid, prediction.blocks(monitor))
    for name in ("OUTPUT_CONFIDENCE", "OUTPUT_PROBABILITIES"):
        job.outputs.styles[name] = styles.confidence()
    hectares, (sampled, unfamiliar) = np.split(prediction.totals, [classes])
    if sampled:
        remark_on_unfamiliar(unfamiliar / sampled, "pixels", monitor)
    return ClassMap(encoding, prediction.unclassified / prediction.mapped, hectares)


def remark_on_unfamiliar(share: float, noun: str, monitor: Monitor) -> None:
    text = f"{percent(share)} of the {noun} are unlike any training site, and have low confidence."
    if share > _MANY_UNFAMILIAR:
        cloud = ", or mask them if they are cloud" if noun == "pixels" else ""
        monitor.warn(f"{text} Add sites there{cloud}.")
    else:
        monitor.info(text)


def confidence_output() -> p.Parameter:
    return p.raster_output(
        "OUTPUT_CONFIDENCE", tr("Confidence"), tr("How likely each pixel's class is to be right.")
    )


def probabilities_output() -> p.Parameter:
    return p.raster_output(
        "OUTPUT_PROBABILITIES", tr("Class probabilities"), tr("A band for each class, from 0 to 1.")
    )
