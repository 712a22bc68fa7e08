"""A pixel's surroundings at several scales, for classifying fine imagery: the mean colour and the
roughness of windows from 3 to 27 pixels wide."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .neighbourhoods import box_sums

MAX_COMPONENTS = 3
_SIDES, _WIDEST_SIDE = (3, 9), 27
REACH = _WIDEST_SIDE // 2 + 1
# In standard deviations, so that perfectly smooth ground has a logarithm.
_MIN_ROUGHNESS = np.float32(0.01)


def multiscale_names(components: int) -> list[str]:
    numbers = range(1, components + 1)
    return [
        *(
            f"PC{number} {measure} in {side} pixels"
            for measure in ("mean", "roughness")
            for side in _SIDES
            for number in numbers
        ),
        f"PC1 roughness in {_WIDEST_SIDE} pixels",
    ]


def multiscale_bands(scores: Array, out: Array) -> None:
    """Into `out` (names, rows, columns), from principal components of unit variance (components,
    rows, columns) with `REACH` more on every side. NaN is no data, and does not count.

    Roughness is the logarithm of the mean difference between a pixel and its 3 × 3 mean."""
    known = ~np.isnan(scores[0])
    is_whole, counts = known.all(), {}

    def window_means(image: Array, side: int, margin: int) -> Array:
        """For an image that has `REACH` more on every side, or one less, and 0 for no data. The
        result has that margin."""

        def sums(layer: Array) -> Array:
            spare = (len(layer) - out.shape[1]) // 2 - side // 2 - margin
            return box_sums(_inner(layer, spare), side, side)

        if is_whole:
            return sums(image) / np.float32(side**2)
        if (side, margin) not in counts:
            counts[side, margin] = np.maximum(sums(known.astype(np.float32)), 1)
        return sums(image) / counts[side, margin]

    count = len(scores)
    for place, component in enumerate(scores):
        values = np.where(known, component, np.float32(0))
        smooth = window_means(values, 3, REACH - 1)
        detail = np.abs(_inner(values, 1) - smooth) * _inner(known, 1)
        for scale, side in enumerate(_SIDES):
            out[scale * count + place] = window_means(values, side, 0)
            roughness = out[(len(_SIDES) + scale) * count + place]
            np.log(window_means(detail, side, 0) + _MIN_ROUGHNESS, out=roughness)
        if not place:
            np.log(window_means(detail, _WIDEST_SIDE, 0) + _MIN_ROUGHNESS, out=out[-1])


def _inner(image: Array, margin: int) -> Array:
    return image[margin : image.shape[0] - margin, margin : image.shape[1] - margin]
