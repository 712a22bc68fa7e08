from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...core.errors import LandClassError
from ...geodata.accuracy.maps import RasterMap
from ...geodata.raster.class_raster import ClassRaster
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import ACCURACY, Algorithm
from ..framework.job import Job
from ..framework.layers import Layers
from . import assessment
from .maps import named_raster


class AccuracyRaster(Algorithm):
    ID = "accuracyraster"
    TITLE = tr("Assess accuracy and area (raster)")
    GROUP = ACCURACY
    TAGS = assessment.TAGS
    HELP = tr("Compares a class raster with test sites or a reference raster.\n") + assessment.HELP

    def declare(self) -> list[Any]:
        second = p.raster(
            "SECOND_MAP", tr("Second map"), tr("To test whether it is the better one.")
        )
        return [
            p.raster("INPUT", tr("Map"), tr("The class raster to assess.")),
            *assessment.declarations([second]),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        names = [name for name in ("INPUT", "SECOND_MAP") if job.layers.given(name)]
        maps = [RasterMap(_of_classes(job.layers, name), job.monitor) for name in names]
        raster = maps[0].raster
        return assessment.assess(
            job,
            maps,
            lambda legend: raster_picture(
                raster.layer.path, replace(raster.encoding, legend=legend)
            ),
        )


def _of_classes(layers: Layers, name: str) -> ClassRaster:
    raster = named_raster(layers, name)
    kind = raster.encoding.record.get("kind")
    if kind == "strata":
        raise LandClassError(
            f"“{raster.name}” holds strata for drawing points, not classes. "
            "Assess the map of change on those points."
        )
    if kind != "clusters" or layers.given("MERGE"):
        return raster
    reference = named_raster(layers, "REFERENCE") if layers.given("REFERENCE") else None
    if reference is None or reference.encoding.record.get("kind") != kind:
        raise LandClassError(
            f"“{raster.name}” holds cluster numbers, which match class codes only by chance. "
            "Label it first, or give each cluster its class in the table of classes to merge."
        )
    return raster
