"""GDAL's sieve, run on strips so that it uses threads and bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from osgeo import gdal, gdal_array

from ..core.arrays import Array
from ..core.monitor import Monitor
from ..core.patches import PatchSummary, absorb_small, patch_summary
from ..core.runs import Window, tiles
from .errors import reading
from .grid import Grid

# Fixed, because the largest neighbour is judged within a strip.
STRIP_ROWS = 384


@dataclass(frozen=True)
class Sieved:
    window: Window
    codes: Array
    usable: Array
    absorbed: PatchSummary


def _sieve(codes: Array, usable: Array, size: int, monitor: Monitor) -> Array:
    result = codes.copy()
    if size > 1:
        with reading("The map"):
            image, mask = map(
                gdal_array.OpenArray, (result, np.ascontiguousarray(usable).view(np.uint8))
            )
            band, mask_band = (
                image.GetRasterBand(1),
                None if usable.all() else mask.GetRasterBand(1),
            )
            try:
                gdal.SieveFilter(
                    band, mask_band, band, size, 4, [], lambda *_: not monitor.cancelled()
                )
            finally:
                monitor.check()
            image.FlushCache()
        # GDAL leaves two small patches as they are when each is the other's largest neighbour.
        absorb_small(result, usable, size)
    return result


def sieved(
    read: Callable[[Window], tuple[Array, Array]], grid: Grid, size: int, monitor: Monitor
) -> Iterator[Sieved]:
    """The map from the top down, with patches under `size` pixels absorbed. `read` gives a
    window's codes, and which of them may change or absorb."""
    size = min(size, grid.size, 2**31 - 1)

    def work(core: Window) -> Sieved:
        # A small patch is less than `size` rows tall, so with this margin none is misjudged.
        window = core.grown(size, grid.height, grid.width)
        before, usable = read(window)
        after = _sieve(before, usable, size, monitor)
        before, usable, after = (image[core.slices(window)] for image in (before, usable, after))
        return Sieved(core, after, usable, patch_summary(before, before != after))

    strips = monitor.map(
        work, tiles(grid.height, grid.width, max(STRIP_ROWS, 6 * size), grid.width)
    )
    upper = next(strips)
    for lower in strips:
        # Two strips can give the halves of a patch different classes, so the seam is sieved again.
        reach = 3 * size
        if size > 1:
            codes = np.vstack([upper.codes[-reach:], lower.codes[:reach]])
            usable = np.vstack([upper.usable[-reach:], lower.usable[:reach]])
            mended = _sieve(codes, usable, size, monitor)
            upper.codes[-size:], lower.codes[:size] = (
                mended[reach - size : reach],
                mended[reach : reach + size],
            )
        yield upper
        upper = lower
    yield upper
