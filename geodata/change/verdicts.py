"""A change model's verdict on every pixel, computed as it is asked for or kept in a file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.change.change_model import ChangeModel, Verdict
from ...core.change.detector import HALO
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ..output.raster_writer import write_rasters
from ..raster.encoding import Encoding
from ..raster.layer import RasterLayer
from ..raster.source import RasterSource
from ..raster.stack import Stack
from .dated_images import DatedImage

VerdictReader = Callable[[Window], Verdict]

_PROBABILITY_STEPS = 250


def computed_verdicts(
    model: ChangeModel, images: Sequence[DatedImage], with_probability: bool
) -> tuple[VerdictReader, list[Window]]:
    """A reader, and the windows that suit the images' files."""

    def read(window: Window) -> Verdict:
        return model.predict([image.read(window, HALO) for image in images], with_probability)

    first, *later = (image.stack for image in images)
    as_floats = sum(4 * len(image.stack.bands) for image in images)
    return read, first.windows(*later, extra_bytes=as_floats)


def kept_verdicts(
    model: ChangeModel,
    images: Sequence[DatedImage],
    with_probability: bool,
    path: Path,
    open_layer: Callable[[RasterSource], RasterLayer],
    monitor: Monitor,
) -> tuple[VerdictReader, list[Window]]:
    """The same, for several passes. The verdicts are computed once, into a file at `path`."""
    compute, windows = computed_verdicts(model, images, with_probability)
    grid, dtype = images[0].stack.grid, np.min_scalar_type(len(model.allowed))

    def packed(window: Window) -> tuple[Window, list[Array]]:
        classes, probability = compute(window)
        bands = [*(classes + 1)]
        if probability is not None:
            bands.append(np.rint(probability * _PROBABILITY_STEPS))
        return window, [np.array(bands, dtype)]

    names = tuple(map(str, range(len(images) + with_probability)))
    write_rasters(
        [(path, Encoding(dtype, None, band_names=names))], grid, monitor.map(packed, windows)
    )
    layer = open_layer(RasterSource(path.name, str(path), grid.crs))
    numbers = [band.number for band in layer.bands]

    def read(window: Window) -> Verdict:
        bands = layer.read(numbers, window)[0].reshape(-1, *window.shape)
        probability = bands[-1] / np.float32(_PROBABILITY_STEPS) if with_probability else None
        return Verdict(bands[: len(images)].astype(np.int16) - 1, probability)

    return read, Stack.of([layer], grid).windows(extra_bytes=8 * len(images))
