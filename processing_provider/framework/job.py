"""One run of an algorithm: its options, its layers, its log and its outputs."""

from __future__ import annotations

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingUtils

from ...geodata.raster.image import finest_layer
from .destinations import Destination
from .inputs import Inputs
from .layers import Layers
from .log import Log
from .options import Options
from .outputs import Outputs


class Job:
    def __init__(
        self,
        options: Options,
        inputs: Inputs,
        destinations: list[Destination],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self.options, self.inputs = options, inputs
        self._destinations, self._context, self._log = destinations, context, Log(feedback)
        self.summary = ""
        """The figures that matter, for the last line of the log."""
        self.monitor = self._log.monitor(max(context.maximumThreads(), 1))

    def __enter__(self) -> Job:
        with ExitStack() as cleanup:
            folder = QgsProcessingUtils.tempFolder(self._context)
            self._scratch = Path(tempfile.mkdtemp(dir=folder))
            cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            self.outputs = Outputs(self._destinations, self._context, cleanup, self.monitor)
            for name, location in self.inputs.locations:
                self.outputs.protect(name, location)
            self.layers = Layers(
                self.inputs,
                self._scratch,
                self._context.transformContext(),
                self.outputs.protect,
                self.monitor,
            )
            cleanup.callback(self.layers.close)
            rasters = self.layers.open_given()
            self.outputs.check_targets()
            if layers := rasters.get("INPUT"):
                self.outputs.expect_rasters(finest_layer(layers).grid)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def scratch_file(self) -> IO[bytes]:
        return self._cleanup.enter_context(tempfile.TemporaryFile(dir=self._scratch))

    def scratch_path(self, name: str) -> Path:
        return self._scratch / name

    def finish(self) -> dict[str, str]:
        self.monitor.check()
        if page := self.outputs.page:
            for rows in reversed(self._log.tables):
                page.begin_with("The image, as it was understood", rows)
            if self._log.notes:
                page.section("Notes", " ".join(self._log.notes))
            page.section("To repeat this run")
            page.table(self.options.table(self.inputs.names()), css="settings")
            self.outputs.text("OUTPUT_HTML", page.html(self._log.warnings))
        self.layers.close()
        results = self.outputs.deliver(
            self.inputs.main_names(), self.monitor.span(self._log.shown, 1)
        )
        self._log.show(1)
        self._log.info(self.summary)
        return results
