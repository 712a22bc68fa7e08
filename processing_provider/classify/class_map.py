"""Writing the map that a fitted classifier gives, for the algorithms that fit one or load one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.classify.classifier import Prediction
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.pixel_sample import lattice
from ...geodata.raster.prediction import CONFIDENCE, RasterPrediction
from ...geodata.raster.stack import Block, Stack
from ...ui import styles
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.outputs import Outputs

_MAX_UNREMARKED_UNFAMILIAR = 0.2
_FAMILIARITY_SAMPLE_SIZE = 5_000


@dataclass(frozen=True)
class ClassMap:
    encoding: Encoding
    unclassified: float
    """As a share of the valid pixels."""
    hectares: Array
    """Of each class, if they were measured."""


def map_encoding(model: Model, band_names: Sequence[str]) -> Encoding:
    return Encoding.for_legend(model.legend, **model.map_record(band_names))


def write_classes(
    outputs: Outputs,
    stack: Stack,
    ancillary: Stack | None,
    model: Model,
    monitor: Monitor,
    measure: bool = False,
) -> ClassMap:
    """OUTPUT and, where wanted, OUTPUT_CONFIDENCE and OUTPUT_PROBABILITIES."""
    with_confidence = outputs.wants("OUTPUT_CONFIDENCE")
    encodings, classes = {"OUTPUT": map_encoding(model, stack.names)}, len(model.legend)
    if with_confidence:
        encodings["OUTPUT_CONFIDENCE"] = CONFIDENCE
    if outputs.wants("OUTPUT_PROBABILITIES"):
        if keeping := model.keeping_probabilities():
            model, names = keeping, model.legend.names
            encodings["OUTPUT_PROBABILITIES"] = replace(CONFIDENCE, band_names=names)
        else:
            monitor.warn("Only a model from “Classify” gives a probability for each class.")
    stride = max(stack.grid.size // _FAMILIARITY_SAMPLE_SIZE, 1)

    def totals(block: Block, prediction: Prediction) -> Array:
        """The hectares of each class, then the sampled pixels and the unfamiliar ones."""
        sums = np.zeros(classes + 2)
        if measure:
            labels = block.core_of(prediction.labels).ravel()
            valid = None if block.valid is None else block.core_of(block.valid).ravel()
            labels = labels if valid is None else labels[valid]
            present, _, areas = stack.grid.count_and_measure(block.core, valid, labels + 1)
            sums[:classes] = np.bincount(present, areas, classes + 1)[1:]
        row, column = np.divmod(lattice(block.core, stack.grid.width, stride, 0), block.core.width)
        down, right = (part.start for part in block.core.slices(block.window))
        pixels = (row + down) * block.window.width + column + right
        sample = block.values[pixels[block.is_valid(pixels)]]
        if (unfamiliar := model.unfamiliar_share(sample)) is not None:
            sums[classes:] = len(sample), unfamiliar * len(sample)
        return sums

    mapping = RasterPrediction(
        model.classifier,
        stack,
        encodings["OUTPUT"],
        ancillary,
        with_confidence=with_confidence,
        probability_bands=classes if "OUTPUT_PROBABILITIES" in encodings else 0,
        observe=totals,
    )
    outputs.rasters(encodings, stack.grid, mapping.blocks(monitor))
    for name in ("OUTPUT_CONFIDENCE", "OUTPUT_PROBABILITIES"):
        outputs.styles[name] = styles.confidence()
    hectares, (sampled, unfamiliar) = np.split(mapping.totals, [classes])
    if sampled:
        remark_on_unfamiliar(unfamiliar / sampled, "pixels", monitor)
    return ClassMap(encodings["OUTPUT"], mapping.unclassified / mapping.mapped, hectares)


def remark_on_unfamiliar(share: float, noun: str, monitor: Monitor) -> None:
    text = f"{percent(share)} of the {noun} are unlike any training site, and have low confidence."
    if share > _MAX_UNREMARKED_UNFAMILIAR:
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
