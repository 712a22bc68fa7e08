"""What every algorithm shares: its identity, and the step from our errors to Processing's."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingUtils,
)
from qgis.PyQt.QtGui import QIcon

from ...core.errors import LandClassError
from ...geodata.output.vector_writer import plain
from ...geodata.requirements import broken_scipy, outdated_library
from ...ui.text import tr
from .destinations import Destination, destinations
from .inputs import Inputs, as_list, names_collection
from .job import Job
from .map_field import with_map_field
from .options import Options, checked_values

ICON = Path(__file__).parents[2] / "icon.svg"

# Numbered, since the toolbox sorts them by name.
PREPARE = ("prepare", tr("1 Prepare imagery"))
CLUSTER = ("cluster", tr("2 Cluster, then label (unsupervised)"))
CLASSIFY = ("classify", tr("3 Classify from sites (supervised)"))
REGIONS = ("regions", tr("4 Make regions and zones"))
CLEANUP = ("cleanup", tr("5 Clean up a map"))
ACCURACY = ("accuracy", tr("6 Measure accuracy and area"))
DELIVER = ("deliver", tr("7 Map change and deliver"))


class Algorithm(QgsProcessingAlgorithm):
    """A subclass sets these, and defines `declare` and `perform`."""

    ID: str
    TITLE: str
    GROUP: tuple[str, str]
    TAGS: str
    HELP: str
    declare: Callable[..., list[Any]]
    """Gives the inputs, the options, the destinations and the numeric results, in that order."""
    perform: Callable[..., dict[str, Any]]
    """Reads, computes and writes for a job, and gives the results that are not destinations."""

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return self.TITLE

    def groupId(self) -> str:
        return self.GROUP[0]

    def group(self) -> str:
        return self.GROUP[1]

    def tags(self) -> list[str]:
        return self.TAGS.split(",")

    def shortHelpString(self) -> str:
        return self.HELP

    def shortDescription(self) -> str:
        return self.HELP.split("\n")[0]

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def createInstance(self) -> Algorithm:
        return type(self)()

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        for item in self.declare():
            if isinstance(item, QgsProcessingOutputDefinition):
                self.addOutput(item)
                continue
            if item.name() == "OUTPUT_HTML":
                # The results viewer lists reports by this text alone.
                item.setDescription(f"{item.description()}: {self.TITLE}")
            self.addParameter(item)

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        """QGIS's own message does not say which raster of a list is missing, and says that a layer
        of the wrong kind was not found."""
        lists = {
            item.name(): as_list(parameters[item.name()]) or None
            for item in self.parameterDefinitions()
            if item.type() == "multilayer" and item.name() in parameters
        }
        parameters = {**parameters, **lists}
        if any(map(names_collection, as_list(list(lists.values())))):
            # QGIS takes a folder or a catalog for a missing layer. The run checks all else.
            return True, ""
        valid, message = super().checkParameterValues(parameters, context)
        for definition in [] if valid else self.parameterDefinitions():
            name, given = definition.name(), parameters.get(definition.name())
            if definition.type() not in ("multilayer", "raster", "source") or not given:
                continue
            if definition.checkValueIsAcceptable(given, context):
                continue
            paths = [
                path
                for path in (given if isinstance(given, list) else [given])
                if isinstance(path, str)
            ]
            missing = [
                path for path in paths if not QgsProcessingUtils.mapLayerFromString(path, context)
            ]
            if missing:
                text = tr("The layer “{}” given for {} is missing or unreadable; check its path.")
                return False, text.format(missing[0], name)
            if paths:
                # The run itself says what kind of layer is needed.
                return True, ""
        return valid, message

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        """On the main thread. The layers, and even the plugin, can go before the run ends."""
        self._prepared: tuple[dict[str, Any], Inputs, list[Destination]] | str
        try:
            if message := outdated_library():
                raise LandClassError(message)
            values = with_map_field(self, checked_values(self, parameters, context), context)
            self._prepared = (
                values,
                Inputs(self, values, context),
                destinations(self, values, context),
            )
        except LandClassError as error:
            # Raised later: processing.run replaces an error from this step with a vague one.
            self._prepared = str(error)
        return True

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback | None,
    ) -> dict[str, Any]:
        try:
            return self._run(context, feedback or QgsProcessingFeedback())
        except LandClassError as error:
            message = str(error)
        except MemoryError:
            message = tr("There is not enough memory. Clip the input, or use fewer bands.")
        except OSError as error:
            message = tr("A temporary file could not be written: {}.").format(error.strerror)
        except ImportError as error:
            # Nothing else is imported during a run.
            message = broken_scipy(error)
        # Outside the handlers: QGIS never frees this traceback, so it must hold none of the work.
        raise QgsProcessingException(message)

    def _run(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        prepared = self._prepared
        del self._prepared
        if isinstance(prepared, str):
            raise LandClassError(prepared)
        values, inputs, targets = prepared
        with Job(Options(self, values, context), inputs, targets, context, feedback) as job:
            results = {name: plain(value) for name, value in self.perform(job).items()}
            results.update(job.finish())
            self._left_to_do = job.outputs.on_main_thread
            return results

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        while self._left_to_do:
            self._left_to_do.pop()(context)
        return {}
