"""A run's outputs: staged during the work, and delivered after it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingParameters,
)

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.geometry.runs import Window
from ...core.monitor import SILENT, Monitor
from ...geodata.crs import Crs
from ...geodata.errors import writing
from ...geodata.locations import Location
from ...geodata.output.locks import one_at_a_time, sole_writer
from ...geodata.output.raster_writer import write_rasters
from ...geodata.output.reopening import require_opens, require_shared_crs, watch_for_changes
from ...geodata.output.staging import Staged, check_targets, commit
from ...geodata.output.vector_writer import Columns, VectorResult
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.grid import Grid
from ...ui.reports.page import Page
from ...ui.styles import Style
from . import canvas, open_layers
from .destinations import Destination


class Outputs:
    def __init__(
        self,
        destinations: list[Destination],
        context: QgsProcessingContext,
        cleanup: ExitStack,
        monitor: Monitor,
    ) -> None:
        self._destinations, self._context = {to.name: to for to in destinations}, context
        self._monitor = monitor.cancel_only()
        self.page: Page | None = None
        self._staged: dict[str, Staged] = {}
        self._sinks: dict[str, VectorResult] = {}
        """Memory layers and servers' tables, filled only once everything else has worked."""
        self.styles: dict[str, Style] = {}
        """A raster with a legend needs none: it styles itself through its attribute table."""
        self.titles: dict[str, str] = {}
        """What a layer is, such as "10 clusters", where that says more than its parameter does."""
        self.on_main_thread: list[Callable[[QgsProcessingContext], None]] = []
        """What is left to do to layers once the run is over."""
        self.after_delivery: list[Callable[[], None]] = []
        """What is done once the files are in place, while no other run can write to them."""
        files = [(to, to.location) for to in destinations if to.location and to.is_file]
        databases = [location.path for _, location in files if location.is_database]
        self._one_at_a_time = partial(one_at_a_time, databases, monitor)
        with self._one_at_a_time():
            for to, location in files:
                staged = self._staged[to.name] = Staged(location, to.is_raster)
                cleanup.callback(staged.discard)
                if location.ending == ".vrt":
                    cleanup.enter_context(sole_writer(staged.location.path))
        self._released = partial(open_layers.released, context)
        self._crss: dict[str, Crs] = {}
        self._wkb_types: dict[str, Qgis.WkbType] = {}

    def check_targets(self) -> None:
        check_targets(list(self._staged.values()), self._released)

    def expect_rasters(self, grid: Grid) -> None:
        """Refuse, before the work, a grid that a GeoPackage cannot hold."""
        names = [name for name, staged in self._staged.items() if staged.is_raster]
        if not grid.is_north_up and any(self._staged[name].location.is_database for name in names):
            raise LandClassError(
                "A GeoPackage cannot hold a rotated or south-up raster. End the name with .tif."
            )
        self._expect(dict.fromkeys(names, grid.crs))

    def _expect(self, crss: dict[str, Crs]) -> None:
        self._crss.update(crss)
        layers = {self._staged[name]: crs for name, crs in self._crss.items()}
        if any(self._staged[name].location.is_database for name in crss):
            with self._one_at_a_time():
                require_shared_crs(
                    {staged.location: (staged.is_raster, crs) for staged, crs in layers.items()}
                )

    def protect(self, name: str, location: Location) -> None:
        """Refuse to run if an output would replace this input."""
        for to in self._destinations.values():
            if to.location and to.location.clashes(location):
                raise LandClassError(
                    f"The output {to.location} would overwrite the input “{name}”. "
                    "Choose another name for it."
                )

    def wants(self, *names: str) -> bool:
        return any(name in self._destinations for name in names)

    def path(self, name: str) -> Path:
        """Where a file is until the run ends."""
        return self._staged[name].path

    def target(self, name: str) -> Path:
        """Where it is afterwards."""
        return self._staged[name].location.path

    def rasters(
        self,
        encodings: dict[str, Encoding],
        grid: Grid,
        blocks: Iterable[tuple[Window, Sequence[Array]]],
    ) -> None:
        self.expect_rasters(grid)
        for name, encoding in encodings.items():
            if len(encoding.band_names) > 1 and self._staged[name].location.is_database:
                raise LandClassError(
                    f"{self._staged[name].location} would have {len(encoding.band_names)} bands, "
                    "and a GeoPackage holds only one. End the name with .tif."
                )
        write_rasters([(self.path(name), e) for name, e in encodings.items()], grid, blocks)

    def vector(self, name: str, result: VectorResult, monitor: Monitor) -> None:
        if staged := self._staged.get(name):
            if result.wkb_type != Qgis.WkbType.NoGeometry:
                self._expect({name: Crs.of(result.crs)})
                self._wkb_types[name] = result.wkb_type
            with writing(staged.location):
                result.write(staged.path, staged.location.layer_name, monitor)
        elif self.wants(name):
            self._sinks[name] = result

    def table(self, name: str, columns: Columns) -> None:
        if self.wants(name):
            self.vector(name, VectorResult(columns), self._monitor)

    def report(self, page: Page) -> None:
        """The run's notes and settings are added to it at the end."""
        self.page = page

    def text(self, name: str, content: str) -> None:
        with writing(self._staged[name].location):
            self.path(name).write_text(content, encoding="utf-8")

    def deliver(self, inputs: Sequence[str], monitor: Monitor) -> dict[str, str]:
        """Move everything into place, and have it loaded and styled where the caller asked. The
        layers are named after those inputs."""
        with self._one_at_a_time():
            results = self._deliver(inputs, monitor)
        while self.after_delivery:
            self.after_delivery.pop()()
        return results

    def _deliver(self, inputs: Sequence[str], monitor: Monitor) -> dict[str, str]:
        def load_later(name: str, uri: str) -> None:
            to = self._destinations[name]
            title = self.titles.get(name, to.definition.description())
            canvas.load_later(to, uri, canvas.layer_name(title, inputs), self._context)

        results = {}
        for name, result in self._sinks.items():
            results[name] = uri = self._fill_sink(self._destinations[name], result, monitor)
            if self._context.temporaryLayerStore().mapLayer(uri):
                load_later(name, uri)
            if style := self.styles.get(name):
                self.on_main_thread.append(partial(canvas.style_in_memory, uri, style))
        written = {name: staged for name, staged in self._staged.items() if staged.path.exists()}
        layers = {
            name: staged
            for name, staged in written.items()
            if self._destinations[name].definition.type() != "fileDestination"
        }
        for name, staged in layers.items():
            # A VRT finds its tiles only once it is in place.
            if staged.location.ending != ".vrt":
                self._require_opens(name, staged.staged_uri())
            watch_for_changes(staged.location)
        qmls = {
            name: canvas.vector_qml(self._wkb_types[name], self.styles[name])
            for name in self._wkb_types.keys() & self.styles.keys()
        }
        for name, qml in qmls.items():
            if not layers[name].location.is_database and layers[name].location.ending != ".csv":
                layers[name].add_style(qml)
        commit(list(written.values()), self._released, monitor)
        results.update({name: staged.uri() for name, staged in written.items()})
        for name, staged in layers.items():
            uri = results[name]
            if staged.is_raster and staged.location.is_database:
                self.styles[name] = canvas.store_style(
                    staged.path, uri, self.styles.get(name), monitor
                )
            if name in qmls and staged.location.is_database:
                canvas.store_default_style("ogr", uri, qmls[name], monitor)
            if staged.location.is_database:
                self._require_opens(name, uri)
            load_later(name, uri)
            self.on_main_thread.append(partial(open_layers.restyle, staged, self.styles.get(name)))
        for name in results.keys() & self.styles.keys():
            canvas.style_on_loading(results[name], self.styles[name], self._context)
        return results

    def _require_opens(self, name: str, uri: str) -> None:
        staged = self._staged[name]
        require_opens(uri, staged.is_raster, self._crss.get(name, Crs()), staged.location)

    def _fill_sink(self, to: Destination, result: VectorResult, monitor: Monitor) -> str:
        monitor.check()
        with writing(to.name):
            sink, uri = QgsProcessingParameters.parameterAsSink(
                to.definition, to.value, result.fields, result.wkb_type, result.crs, self._context
            )
            # Anything but a memory layer has been changed by now, so it is better finished.
            in_memory = self._context.temporaryLayerStore().mapLayer(uri)
            result.fill(sink, monitor if in_memory else SILENT)
            if not sink.flushBuffer():
                raise OSError(sink.lastError())
        return uri
