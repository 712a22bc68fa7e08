"""The zones that a map is sampled or reported by: their parameters, and reading them."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ...geodata.accuracy.maps import Map
from ...geodata.accuracy.reporting_zones import NO_ZONES, ReportingZones
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.layers import Layers


@dataclass(frozen=True)
class ReportingZoneOptions:
    zone_field: str


def zone_inputs(help_text: str) -> list[p.Parameter]:
    field_help = tr("Polygons with the same value are one zone. Empty takes each polygon's id.")
    return [
        p.optional(p.source("ZONES", tr("Zones"), help_text)),
        p.optional(p.field("ZONE_FIELD", tr("Zone's name field"), field_help, "ZONES")),
    ]


def read_zones(
    layers: Layers, options: ReportingZoneOptions, thematic: Map, monitor: Monitor
) -> ReportingZones:
    if layers.given("ZONES"):
        features = layers.features("ZONES")
        return ReportingZones.read(features, options.zone_field, thematic.frame, monitor)
    if options.zone_field:
        raise LandClassError("A field of zones is given, but no zones. Choose their layer.")
    return NO_ZONES
