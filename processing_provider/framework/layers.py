"""A run's input layers, opened as our own types."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from pathlib import Path

from qgis.core import QgsCoordinateTransformContext

from ...core.monitor import Monitor
from ...geodata.locations import Location, raster_locations
from ...geodata.open_files import allow_many_open_files
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.raster.image import require_overlap
from ...geodata.raster.layer import RasterLayer
from ...geodata.raster.source import RasterSource
from ...geodata.vector.features import Features
from ...geodata.vector.tables import Table, read_table
from .inputs import Inputs


class Layers:
    def __init__(
        self,
        inputs: Inputs,
        scratch: Path,
        transform_context: QgsCoordinateTransformContext,
        monitor: Monitor,
    ) -> None:
        self._inputs, self._scratch, self._monitor = inputs, scratch, monitor
        self.transform_context = transform_context
        self._rasters: dict[str, list[RasterLayer]] = {}
        self._opened: list[RasterLayer] = []

    def open(self, source: RasterSource) -> RasterLayer:
        self._monitor.check()
        layer = RasterLayer(
            source, self._scratch, self.transform_context, self._monitor.cancel_only()
        )
        self._opened.append(layer)
        return layer

    def open_rasters(self) -> list[tuple[str, Location]]:
        """Open every input raster. Gives the files that they read, such as a VRT's sources."""
        if self._inputs.rasters:
            allow_many_open_files()
        for name, sources in self._inputs.rasters.items():
            self._rasters[name] = [self.open(source) for source in sources]
        for layer in self._opened:
            if not layer.grid.crs.wkt:
                self._monitor.info(f"“{layer.name}” has no CRS, so areas take its units as metres.")
        return [
            (layer.name, location)
            for layer in self._opened
            for path in layer.files()
            for location in raster_locations(path)
        ]

    def close(self) -> None:
        for layer in self._opened:
            layer.close()

    def given(self, name: str) -> bool:
        """A name that the algorithm does not declare is an error."""
        return self._inputs.given[name]

    def rasters(self, name: str) -> list[RasterLayer]:
        return self._rasters.get(name, [])

    def with_rasters(self, rasters: dict[str, list[RasterLayer]]) -> Layers:
        """With these in place of the user's, for each parameter."""
        changed = copy(self)
        changed._rasters = rasters
        return changed

    def class_raster(
        self, name: str, most: int | None, like: ClassRaster | None = None
    ) -> ClassRaster:
        """A map of at most so many classes, on the grid of `like` where that is given."""
        (layer,) = self.rasters(name)
        if like:
            require_overlap(layer, like.grid, f"“{like.name}”")
        ClassRaster(layer).probe(most, self._monitor)
        return ClassRaster(layer, like.grid if like else None)

    def features(self, name: str) -> Features:
        return Features(self._inputs.sources[name], self.transform_context, self._monitor)

    def table(self, name: str, *headers: Sequence[str], any_width: int = 0) -> Table:
        return read_table(self.table_source(name), *headers, any_width=any_width)

    def table_source(self, name: str) -> Features | Path:
        return self._inputs.text_files.get(name) or self.features(name)
