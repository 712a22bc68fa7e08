"""The VRTs of a run: their parameter, and their contents."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingParameterRasterDestination

from ...core.monitor import Monitor
from ...geodata.crs import Crs
from ...geodata.tiles.mapping import Task, TileMapper
from ...geodata.tiles.reprojection import common_lattice, map_grid, on_lattice
from ...geodata.tiles.store import Record
from ...geodata.tiles.vrt import write_vrt
from ...ui.text import tr


class VrtDestination(QgsProcessingParameterRasterDestination):
    def clone(self) -> VrtDestination:
        twin = VrtDestination(self.name())
        twin.fromVariantMap(self.toVariantMap())
        return twin

    def defaultFileExtension(self) -> str:
        return "vrt"

    def createFileFilter(self) -> str:
        return tr("VRT files (*.vrt)")

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["vrt"]

    def isSupportedOutputValue(self, value: Any, context: QgsProcessingContext) -> tuple[bool, str]:
        """QGIS would ask the provider, whose other algorithms write no VRT."""
        return True, ""


class JoinedTiles:
    """The mapped tiles of each output, on one grid."""

    def __init__(
        self, mapper: TileMapper, records: Mapping[Task, Record], crs: Crs | None, monitor: Monitor
    ) -> None:
        grids = {task: mapper.grid(task) for task in records}
        lattice = common_lattice(list(grids.values()), crs)
        self.grid = map_grid(list(grids.values()), lattice)
        if moved := sum(not grid.crs.agrees_with(lattice.crs) for grid in grids.values()):
            target = lattice.crs.to_qgis().userFriendlyIdentifier()
            monitor.info(f"The map is in {target}, into which {moved:,} tiles are reprojected.")
        self._encodings = mapper.encodings
        self._declined = any(record.unclassified for record in records.values())
        filled = [task for task, record in records.items() if record.pixels]
        self.files = {}
        for output, encoding in mapper.encodings.items():
            tiles = {mapper.store.path(output, task.key): grids[task] for task in filled}
            self.files[output] = on_lattice(tiles, lattice, encoding, monitor)

    def write(self, path: Path, output: str, start: Path | None) -> None:
        """The tiles' paths are written from `start`, or else in full."""
        tiles = {
            file.relative_to(start) if start else file: grid
            for file, grid in self.files[output].items()
        }
        write_vrt(path, self.grid, self._encodings[output], self._declined, tiles)
