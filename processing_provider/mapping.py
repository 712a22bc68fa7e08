"""Writing the map that a fitted model gives, for the algorithms that fit one or load one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ..core.arrays import Array
from ..core.errors import MAX_BANDS, MAX_CLUSTERS, check_limit
from ..core.fusion import Fusion
from ..core.legend import Legend
from ..core.model_file import Model
from ..core.monitor import Monitor
from ..core.nearest import Centres
from ..core.runs import Window
from ..core.signatures import Signatures
from ..geodata.class_raster import ClassRaster
from ..geodata.encoding import Encoding
from ..geodata.image import require_overlap
from ..geodata.stack import Block, Stack
from ..ui import styles
from ..ui.text import tr
from . import parameters as p
from .job import Job

# Up to this size a second look at every pixel is free, and gives the SSE to full precision.
_SMALL_SCENE_VALUES = 4_000_000


@dataclass
class ClusterMap:
    encoding: Encoding
    sse: float = 0.0
    signatures: Any = None
    hectares: Any = 0


def write_clusters(
    job: Job, stack: Stack, centres: Centres, legend: Legend, monitor: Monitor, describe: bool
) -> ClusterMap:
    """Assign every pixel. The clusters' statistics are gathered only if `describe` is set."""
    record = {"bands": stack.names, "centres": centres.means.tolist()}
    made = ClusterMap(Encoding.for_legend(legend, "clusters", **record))
    small = stack.grid.size * len(stack.bands) <= _SMALL_SCENE_VALUES
    middle = centres.means.mean(axis=0)

    def assign(block: Block) -> tuple[Window, Array, float, Signatures | None, Any]:
        rows = block.rows()
        labels, sse = centres.assign(rows)
        if small or centres.distance != "euclidean":
            sse = float(centres.costs(rows, labels, "euclidean").sum())
        signatures = hectares = None
        if describe:
            signatures = Signatures.of(labels, rows, len(legend), middle)
            hectares = signatures.count * stack.grid.mean_hectares
            if not stack.grid.has_equal_pixels:
                areas = block.keep(stack.grid.hectares(block.window))
                hectares = np.bincount(labels, areas, len(legend))
        codes = labels.astype(made.encoding.dtype) + 1
        return block.window, block.image(codes, 0), sse, signatures, hectares

    def blocks() -> Iterator[tuple[Window, list[Array]]]:
        for window, image, sse, signatures, hectares in stack.map(assign, monitor):
            made.sse += sse
            if signatures:
                made.signatures = signatures + made.signatures if made.signatures else signatures
                made.hectares += hectares
            yield window, [image]

    image = [source.uri for source in job.inputs.rasters["INPUT"]]
    values = {"IMAGE": image, "BANDS": job.text("BANDS"), "NODATA": job.optional_number("NODATA")}
    job.outputs.styles["OUTPUT"] = styles.remembering({"values": values})
    job.outputs.rasters({"OUTPUT": made.encoding}, stack.grid, blocks())
    return made


def write_fusion(
    job: Job, stack: Stack, ancillary: Stack | None, model: Model, monitor: Monitor
) -> tuple[Encoding, float]:
    """Classify every pixel. Returns the map's encoding and its unclassified share."""
    fusion = cast(Fusion, model.classifier)
    encodings = {"OUTPUT": Encoding.for_legend(model.legend, "classes", training=model.training)}
    with_confidence = job.outputs.wants("OUTPUT_CONFIDENCE")
    if with_confidence:
        encodings["OUTPUT_CONFIDENCE"] = Encoding(np.dtype(np.float32), -1.0)
    lookup, nodata = encodings["OUTPUT"].lookup(), encodings["OUTPUT"].nodata

    def classify(block: Block) -> tuple[Window, list[Array], int, int]:
        window = block.window
        layers = ancillary.read_each(window) if ancillary else np.empty((0, len(block.values)))
        labels, confidence = fusion.classify(
            block.values, layers, block.valid, window.width, with_confidence
        )
        images = [np.take(lookup, labels), confidence][: len(encodings)]
        declined = labels < 0
        if block.valid is not None:
            declined &= block.valid
            for image, fill in zip(images, (nodata, -1)):
                image[~block.valid] = fill
        images = [block.core_of(image) for image in images]
        return block.core, images, int(np.count_nonzero(block.core_of(declined))), block.count

    totals = np.zeros(2)

    def blocks() -> Iterator[tuple[Window, list[Array]]]:
        for window, images, *counts in stack.map(classify, monitor, margin=int(fusion.neighbours)):
            totals[:] += counts
            yield window, images

    job.outputs.rasters(encodings, stack.grid, blocks())
    job.outputs.styles["OUTPUT_CONFIDENCE"] = styles.confidence()
    return encodings["OUTPUT"], totals[0] / totals[1]


def ancillary_stack(job: Job, image: Stack) -> tuple[Stack | None, list[bool]]:
    """The ancillary bands on the image's grid, and which of them are categorical. A raster that
    is in both lists is categorical."""
    categorical = job.rasters("CATEGORICAL")
    paths = {layer.path for layer in categorical}
    layers = [layer for layer in job.rasters("ANCILLARY") if layer.path not in paths] + categorical
    for layer in layers:
        require_overlap(layer, image.grid, image.title)
    for layer in categorical:
        ClassRaster(layer).probe(MAX_CLUSTERS)
    stack = Stack.of(layers, image.grid)
    check_limit(len(stack.bands), MAX_BANDS, "ancillary bands", "Choose fewer layers.")
    return stack if layers else None, [layer in categorical for layer, _ in stack.bands]


def ancillary_parameters() -> list[p.Parameter]:
    continuous = p.rasters(
        "ANCILLARY",
        tr("Continuous ancillary layers"),
        tr("Elevation, slope, distance to rivers and the like, on any grid."),
    )
    categorical = p.rasters(
        "CATEGORICAL",
        tr("Categorical ancillary layers"),
        tr("Rasters of codes, such as a soil or geology map, on any grid."),
    )
    return [p.optional(continuous), p.optional(categorical)]


def confidence_output() -> p.Parameter:
    return p.raster_output(
        "OUTPUT_CONFIDENCE", tr("Confidence"), tr("How likely each pixel's class is to be right.")
    )
