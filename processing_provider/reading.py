"""Layers opened for the panel by the algorithms' own code, so that it sees just what they see."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProject

from ..core.legend import Legend
from ..core.monitor import Monitor
from ..geodata.raster.class_raster import ClassRaster
from ..geodata.raster.stack import Stack
from ..geodata.sites.image_training import AncillaryLayers
from .accuracy.maps import named_raster
from .classify.ancillary import ancillary_parameters, ancillary_stack
from .framework import images
from .framework import parameters as p
from .framework.algorithm import Algorithm
from .framework.inputs import Inputs
from .framework.job import Job
from .framework.options import Options, checked_values
from .framework.site_inputs import given_scheme, scheme_input


class _Parameters(Algorithm):
    """It is never registered or run."""

    ID = "reading"

    def declare(self) -> list[Any]:
        layers = images.image_input(), p.raster("MAP", "Map", "")
        return [
            *map(p.optional, layers),
            *images.image_options(),
            *ancillary_parameters(),
            scheme_input(),
        ]


class AlgorithmReading:
    """Meets `ui.panel.page.Reading`."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        algorithm, context = _Parameters(), QgsProcessingContext()
        algorithm.initAlgorithm()
        context.setProject(QgsProject.instance())
        values = checked_values(algorithm, parameters, context)
        options, inputs = Options(algorithm, values, context), Inputs(algorithm, values, context)
        self._job = Job(options, inputs, [], context, QgsProcessingFeedback())
        self._cleanup = ExitStack()

    def _opened(self, monitor: Monitor) -> Job:
        self._job.monitor = monitor
        return self._cleanup.enter_context(self._job)

    def image(self, monitor: Monitor, filled: bool) -> Stack:
        job = self._opened(monitor)
        return (images.apply_masks if filled else images.with_gaps)(job, images.read_bands(job))

    def ancillary(self, image: Stack) -> AncillaryLayers:
        return AncillaryLayers(*ancillary_stack(self._job, image))

    def class_map(self, monitor: Monitor) -> ClassRaster:
        return named_raster(self._opened(monitor), "MAP")

    def scheme(self, monitor: Monitor) -> Legend:
        return given_scheme(self._opened(monitor)).legend

    def close(self) -> None:
        self._cleanup.close()
