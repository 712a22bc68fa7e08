"""The rasters that one run has open, and the scratch files that go with them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from qgis.core import QgsCoordinateTransformContext

from ...core.monitor import Monitor
from ..open_files import allow_many_open_files
from ..raster.block_cache import BlockCache
from ..raster.layer import RasterLayer
from ..raster.scene_file import CachedFile, SceneFile
from ..raster.source import RasterSource
from ..raster.stack import Layer
from .declarations import describe_bands
from .remote import host_of
from .sidecars import Sidecars

# Each open file holds a compressed block on each thread.
_MAX_OPEN_FILES = 48


class Workspace:
    """`on_opening` hears of each raster that is opened."""

    def __init__(
        self,
        scratch: Path,
        context: QgsCoordinateTransformContext,
        on_opening: Callable[[RasterLayer], None] | None = None,
    ) -> None:
        self.scratch, self.context, self._on_opening = scratch, context, on_opening
        self._sidecars, self._cache = Sidecars(), BlockCache(scratch)
        self._opened: dict[int, tuple[RasterSource, RasterLayer]] = {}

    def open(self, source: RasterSource, monitor: Monitor) -> RasterLayer:
        """With what is declared of its bands. A source is opened only once."""
        monitor.check()
        if id(source) not in self._opened:
            if not self._opened:
                allow_many_open_files()
            if source.drivers and (host := host_of(source.uri)):
                monitor.info(f"Some of the rasters are read from {host}.")
            layer = RasterLayer(source, self.scratch, self.context, monitor.cancel_only())
            self._opened[id(source)] = source, layer
            describe_bands(layer, source, self._sidecars)
            if not layer.grid.crs.wkt:
                monitor.info(f"“{layer.name}” has no CRS, so areas take its units as metres.")
            if self._on_opening:
                self._on_opening(layer)
            if len(self._opened) > _MAX_OPEN_FILES:
                layer.close_here()
        return self._opened[id(source)][1]

    def expect_second_pass(self) -> None:
        """The images that are opened from now on keep what they decode, as far as there is room."""
        self._cache.is_read_twice = True

    def open_together(
        self, rasters: Sequence[RasterSource | Layer], monitor: Monitor
    ) -> list[Layer]:
        """The files of one image. One pass over a lone file needs no cache."""
        layers: list[Layer] = []
        for raster in rasters:
            if not isinstance(raster, RasterSource):
                layers.append(raster)
            elif len(rasters) == 1:
                layer = self.open(raster, monitor)
                is_kept = self._cache.is_read_twice and not layer.is_plain
                layers.append(CachedFile(layer, self._cache) if is_kept else layer)
            else:
                layer = self.open(raster, monitor)
                # Opening a remote file again would cost a request, and a plain one holds no block.
                is_cheap = layer.is_plain or bool(raster.drivers and host_of(raster.uri))
                stays_open = is_cheap or len(layers) < _MAX_OPEN_FILES
                layers.append(SceneFile(layer, self._cache, stays_open))
        return layers

    def close(self) -> None:
        """A raster opens again if it is read later."""
        for _, layer in self._opened.values():
            layer.close()
        self._cache.close()
