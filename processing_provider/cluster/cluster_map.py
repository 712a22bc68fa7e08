"""Writing a raster of clusters, for the algorithms that fit the centres or load them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.classify.classifier import Prediction
from ...core.cluster.nearest import Centres, Distance
from ...core.cluster.signatures import Signatures
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...geodata.imagery.description import ImageOptions
from ...geodata.panel_state.made_from import ClusterOrigin
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.prediction import RasterPrediction
from ...geodata.raster.source import RasterSource
from ...geodata.raster.stack import Block, Stack
from ...geodata.scenes.remote import is_address
from ...ui import styles
from ..framework.layers import Layers
from ..framework.outputs import Outputs

# Up to this size a second look at every pixel is free, and gives the SSE to full precision.
_MAX_SMALL_SCENE_VALUES = 4_000_000


def _to_reopen(source: RasterSource | str) -> str:
    """The query of an address can hold a key, which must not reach a project."""
    if isinstance(source, RasterSource):
        return source.uri
    return source.partition("?")[0] if is_address(source) else source


@dataclass(frozen=True)
class ClusterTotals:
    sse: float
    signatures: Any = 0
    hectares: Any = 0

    def __add__(self, other: ClusterTotals) -> ClusterTotals:
        return ClusterTotals(
            self.sse + other.sse, self.signatures + other.signatures, self.hectares + other.hectares
        )


def cluster_encoding(names: list[str], centres: Centres, legend: Legend) -> Encoding:
    return Encoding.for_legend(legend, "clusters", bands=names, centres=centres.means.tolist())


def cluster_origin(layers: Layers, options: ImageOptions) -> ClusterOrigin:
    """What lets the panel read the same image again."""
    values: dict[str, Any] = {**options.changed()}
    for name, given in (("IMAGE", "INPUT"), ("EXCLUDE_RASTER", "EXCLUDE_RASTER")):
        if sources := layers.sources(given):
            values[name] = [_to_reopen(source) for source in sources]
    return ClusterOrigin(values)


def write_clusters(
    outputs: Outputs,
    origin: ClusterOrigin,
    stack: Stack,
    centres: Centres,
    legend: Legend,
    monitor: Monitor,
    describe: bool,
) -> tuple[Encoding, ClusterTotals]:
    """Assign every pixel. The clusters' statistics are gathered only if `describe` is set."""
    encoding = cluster_encoding(stack.names, centres, legend)
    small = stack.grid.size * len(stack.bands) <= _MAX_SMALL_SCENE_VALUES
    measures_sse = small or centres.distance is not Distance.EUCLIDEAN
    middle = centres.means.mean(axis=0)

    def total(block: Block, prediction: Prediction) -> ClusterTotals:
        if not measures_sse and not describe:
            return ClusterTotals(prediction.cost)
        rows, labels, sse = block.rows(), block.keep(prediction.labels), prediction.cost
        if measures_sse:
            sse = float(centres.costs(rows, labels, Distance.EUCLIDEAN).sum())
        if not describe:
            return ClusterTotals(sse)
        present, _, areas = stack.grid.count_and_measure(block.window, block.valid, labels)
        hectares = np.bincount(present, areas, len(legend))
        return ClusterTotals(sse, Signatures.of(labels, rows, len(legend), middle), hectares)

    outputs.styles["OUTPUT"] = styles.remembering(origin)
    mapping = RasterPrediction(centres, stack, encoding, observe=total)
    outputs.rasters({"OUTPUT": encoding}, stack.grid, mapping.blocks(monitor))
    return encoding, mapping.totals
