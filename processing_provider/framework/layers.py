"""A run's input layers, opened as our own types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from qgis.core import QgsCoordinateTransformContext

from ...core.legend import ClassKey
from ...core.monitor import Monitor
from ...geodata.locations import Location, raster_locations
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.raster.image import require_overlap
from ...geodata.raster.layer import RasterLayer
from ...geodata.raster.source import RasterSource
from ...geodata.scenes.listing import list_rasters
from ...geodata.scenes.remote import is_local
from ...geodata.scenes.workspace import Workspace
from ...geodata.sites.scheme import HEADERS, NO_SCHEME, Scheme, scheme_of_table
from ...geodata.vector.features import Features
from ...geodata.vector.tables import Table, read_table
from .inputs import Inputs


class Layers:
    def __init__(
        self,
        inputs: Inputs,
        scratch: Path,
        transform_context: QgsCoordinateTransformContext,
        protect: Callable[[str, Location], None],
        monitor: Monitor,
    ) -> None:
        """`protect` hears of each file that is read, such as a VRT's sources."""

        def opened(layer: RasterLayer) -> None:
            for path in filter(is_local, layer.files()):
                for location in raster_locations(path):
                    protect(layer.name, location)

        self._inputs, self._monitor = inputs, monitor
        self.transform_context = transform_context
        self.workspace = Workspace(scratch, transform_context, opened)
        self._listed: dict[str, list[RasterSource]] = {}

    def open(self, source: RasterSource) -> RasterLayer:
        return self.workspace.open(source, self._monitor)

    def open_given(self) -> dict[str, list[RasterLayer]]:
        """The rasters that the user chose one by one. Those of a folder wait to be needed."""
        return {
            name: [self.open(raster) for raster in rasters if isinstance(raster, RasterSource)]
            for name, rasters in self._inputs.rasters.items()
        }

    def close(self) -> None:
        self.workspace.close()

    def given(self, name: str) -> bool:
        """A name that the algorithm does not declare is an error."""
        return self._inputs.given[name]

    def colours(self, name: str) -> dict[ClassKey | None, str]:
        """Of each class in that layer's style."""
        return self._inputs.colours[name]

    def own_scheme(self, name: str) -> Scheme:
        """What the layer itself, or its style, says of its classes."""
        return self._inputs.schemes.get(name, NO_SCHEME)

    def scheme(self) -> Scheme:
        """The table SCHEME, which not every algorithm that reads a saved model declares."""
        if "SCHEME" not in self._inputs.sources:
            return NO_SCHEME
        return scheme_of_table(self.table("SCHEME", *HEADERS))

    def sources(self, name: str) -> list[RasterSource | str]:
        return self._inputs.rasters.get(name, [])

    def listed(self, name: str) -> list[RasterSource]:
        """With each folder's rasters in its place."""
        if name not in self._listed:
            self._listed[name] = []
            for source in self.sources(name):
                if isinstance(source, str):
                    self._listed[name] += [own for own, _ in list_rasters(source, self._monitor)]
                else:
                    self._listed[name].append(source)
        return self._listed[name]

    def rasters(self, name: str) -> list[RasterLayer]:
        return [self.open(source) for source in self.listed(name)]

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
