from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...geodata.accuracy.maps import PolygonMap
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import ACCURACY, Algorithm
from ..framework.job import Job
from . import assessment


@dataclass(frozen=True)
class MapFields:
    map_field: str
    second_field: str


class AccuracyVector(Algorithm):
    ID = "accuracyvector"
    TITLE = tr("Assess accuracy and area (vector)")
    GROUP = ACCURACY
    TAGS = assessment.TAGS
    HELP = (
        tr("Compares a polygon map with test sites or a reference raster, by area of overlap.\n")
        + assessment.HELP
    )

    def declare(self) -> list[Any]:
        second = [
            p.source("SECOND_MAP", tr("Second map"), tr("To test whether it is the better one.")),
            p.field(
                "SECOND_FIELD",
                tr("Second map's class field"),
                tr("Empty is the same name."),
                "SECOND_MAP",
            ),
        ]
        return [
            p.source("INPUT", tr("Map"), tr("The polygons to assess.")),
            p.field("MAP_FIELD", tr("Map's class field"), tr("Each polygon's class on the map.")),
            *assessment.declarations(second),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        fields, scheme = job.options.read(MapFields), job.layers.scheme().legend
        maps = [PolygonMap(job.layers.features("INPUT"), fields.map_field, job.monitor, scheme)]
        if job.layers.given("SECOND_MAP"):
            field = fields.second_field or fields.map_field
            maps.append(PolygonMap(job.layers.features("SECOND_MAP"), field, job.monitor, scheme))
        return assessment.assess(
            job,
            maps,
            lambda legend: vector_picture(maps[0].features, maps[0].classes, legend.colours),
        )
