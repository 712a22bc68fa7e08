"""GDAL's sieve, on scratch files so that the map is never whole in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ..core.arrays import Array
from ..core.monitor import Monitor
from ..core.runs import Window
from .class_raster import Encoding, write_rasters
from .errors import writing
from .grid import Grid


def progress_callback(
    monitor: Monitor, datasets: Sequence[gdal.Dataset], steps: int
) -> Callable[..., bool]:
    """For a GDAL routine that reads line by line. It also empties GDAL's cache now and then."""
    flushed = 0.0

    def report(share: float, *_: object) -> bool:
        nonlocal flushed
        if share > flushed + 1 / steps:
            flushed = share
            monitor.show(share)
            for dataset in datasets:
                dataset.GetRasterBand(1).FlushCache()
        return not monitor.cancelled()

    return report


class Sieve:
    def __init__(self, grid: Grid, dtype: np.dtype[Any], masked: bool, folder: Path) -> None:
        self._grid = grid
        self._files = [
            (folder / f"{name}.tif", Encoding(dtype, None)) for name in ("before", "after")
        ]
        if masked:
            self._files.append((folder / "usable.tif", Encoding(np.dtype(np.uint8), None)))

    def run(
        self,
        read: Callable[[Window], tuple[Array, Array]],
        strips: Sequence[Window],
        size: int,
        monitor: Monitor,
    ) -> None:
        """Absorb the patches under `size` pixels. `read` gives codes, and which may take part."""

        def images(window: Window) -> tuple[Window, list[Array]]:
            codes, usable = read(window)
            return window, [codes, codes, usable.view(np.uint8)]

        write_rasters(self._files, self._grid, monitor.span(0, 0.1).map(images, strips))
        if size < 2:
            return
        with writing("A temporary file"), ExitStack() as closing:
            datasets = [
                closing.enter_context(gdal.Open(str(path), gdal.GA_Update))
                for path, _ in self._files
            ]
            before, after, *mask = (dataset.GetRasterBand(1) for dataset in datasets)
            callback = progress_callback(monitor.span(0.1, 1), datasets, 3 * len(strips))
            try:
                gdal.SieveFilter(
                    before, mask[0] if mask else None, after, min(size, 2**31 - 1), 4, [], callback
                )
            finally:
                monitor.check()
            datasets[1].FlushCache()

    def read(self, window: Window) -> list[Array]:
        """The codes before and after."""
        box = window.column, window.row, window.width, window.height
        with writing("A temporary file"):
            return [gdal.Open(str(path)).ReadAsArray(*box) for path, _ in self._files[:2]]
