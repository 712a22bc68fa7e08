"""The parameters for ancillary layers."""

from __future__ import annotations

from ...ui.text import tr
from ..framework import parameters as p


def ancillary_parameters() -> list[p.Parameter]:
    continuous = p.rasters(
        "ANCILLARY",
        tr("Continuous ancillary layers"),
        tr("Elevation, slope, distance to rivers and the like, on any grid."),
    )
    categorical = p.rasters(
        "CATEGORICAL",
        tr("Categorical ancillary layers"),
        tr("Rasters of codes, such as a soil or geology map, on any grid."),
    )
    return [p.optional(continuous), p.optional(categorical)]
