"""Reading a class raster as other numbers than its codes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array, translate
from ...core.geometry.runs import Window
from ..raster.class_raster import ClassRaster


def recoded(
    raster: ClassRaster, present: Array, numbers: Array, nodata: int
) -> Callable[[Window], Array]:
    """Reads a window as an image, with a number from 0 for each of the codes that are present."""
    numbers = numbers.astype(np.min_scalar_type(max(numbers.max(), nodata)))
    are_the_codes = np.array_equal(present, numbers)

    def numbered(codes: Array) -> Array:
        return codes.astype(numbers.dtype) if are_the_codes else translate(codes, present, numbers)

    def read(window: Window) -> Array:
        codes, valid = raster.read(window)
        if valid is None:
            return numbered(codes).reshape(window.shape)
        image = np.full(len(codes), nodata, numbers.dtype)
        image[valid] = numbered(codes[valid])
        return image.reshape(window.shape)

    return read
