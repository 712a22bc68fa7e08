"""The earlier and the later image: their parameters, and reading them onto one grid."""

from __future__ import annotations

from dataclasses import replace

from ...geodata.change.dated_images import DatedImage, by_year
from ...geodata.imagery.description import Purpose
from ...geodata.raster.image import finest_layer, require_overlap
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.images import image_options, read_image
from ..framework.job import Job


def image_pair_inputs() -> list[p.Parameter]:
    return [
        p.rasters("BEFORE", tr("Earlier image"), tr("One scene, or the scenes of one season.")),
        p.rasters(
            "AFTER",
            tr("Later image"),
            tr("From any sensor, on any grid. If it spans years, each year is a date."),
        ),
    ]


def image_pair_options() -> list[p.Parameter]:
    later_masks = p.rasters(
        "EXCLUDE_AFTER",
        tr("Cloud masks of the later image"),
        tr("If this is empty, the other cloud masks serve both images."),
    )
    return [*image_options(), *p.advanced(p.optional(later_masks))]


def read_dates(job: Job) -> list[DatedImage]:
    """The earlier image, and then the later one's years, on the finer of their grids."""
    later_masks = "EXCLUDE_AFTER" if job.layers.given("EXCLUDE_AFTER") else "EXCLUDE_RASTER"
    purpose = Purpose(shares_masks=later_masks == "EXCLUDE_RASTER")
    before, after = (
        read_image(job, "BEFORE", purpose),
        read_image(job, "AFTER", purpose, later_masks),
    )
    require_overlap(after, before.grid, f"“{before.name}”")
    grid = finest_layer([before, after]).grid
    earlier, later = (replace(image, grid=grid).filled(job.monitor) for image in (before, after))
    return [DatedImage(earlier, before.name), *by_year(later, after.name)]
