"""Ancillary layers on an image's grid."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from dataclasses import replace

from ...core.errors import MAX_BANDS, MAX_CLUSTERS, LandClassError, check_limit
from ...core.models.band_matching import label_of, match_bands
from ...core.monitor import Monitor
from ..raster.class_raster import ClassRaster
from ..raster.image import require_overlap
from ..raster.layer import RasterLayer
from ..raster.stack import Stack
from .for_models import log_pairs


def ancillary_stack(
    continuous: Sequence[RasterLayer], categorical: Sequence[RasterLayer], image: Stack
) -> tuple[Stack | None, list[bool]]:
    """The ancillary bands on the image's grid, and which of them are categorical. A raster that
    is in both lists is categorical."""
    paths = {layer.path for layer in categorical}
    layers = [*(layer for layer in continuous if layer.path not in paths), *categorical]
    for layer in layers:
        require_overlap(layer, image.grid, image.title)
    for layer in categorical:
        ClassRaster(layer).probe(MAX_CLUSTERS)
    stack = Stack.of(layers, image.grid)
    check_limit(len(stack.bands), MAX_BANDS, "ancillary bands", "Choose fewer layers.")
    return stack if layers else None, [layer in categorical for layer, _ in stack.bands]


def ancillary_for_model(
    continuous: Sequence[RasterLayer],
    categorical: Sequence[RasterLayer],
    image: Stack,
    names: Sequence[str],
    monitor: Monitor,
) -> Stack | None:
    """In the order of the model, which knows them by those names."""
    refuse_idle_layers([*continuous, *categorical], names)
    if not names:
        return None
    stack = ancillary_stack(continuous, categorical, image)[0] or Stack(image.grid, ())
    wanted = [label_of(name) for name in names]
    order = match_bands(wanted, stack.labels, "ancillary layers")
    log_pairs(wanted, [stack.labels[place] for place in order], monitor)
    return replace(stack, bands=tuple(stack.bands[place] for place in order))


def refuse_idle_layers(given: Sized, names: Sequence[str]) -> None:
    if len(given) and not names:
        raise LandClassError("This model was fitted without ancillary layers. Leave them out.")
