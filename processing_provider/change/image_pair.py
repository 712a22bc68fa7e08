"""The earlier and the later image: their parameters, and reading them onto one grid."""

from __future__ import annotations

from copy import copy

from ...geodata.change.dated_images import DatedImage, by_year
from ...geodata.raster import image
from ...geodata.raster.stack import Stack
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.images import apply_masks, chosen_bands, image_options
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
    layers = {name: job.layers.rasters(name) for name in ("BEFORE", "AFTER")}
    grid = image.finest_layer([*layers["BEFORE"], *layers["AFTER"]]).grid
    grids = {name: image.finest_grid(rasters) for name, rasters in layers.items()}
    image.require_overlap(layers["AFTER"][0], grids["BEFORE"], f"“{layers['BEFORE'][0].name}”")

    def read(name: str, masks: str) -> Stack:
        own = copy(job)
        own.layers = job.layers.with_rasters({"EXCLUDE_RASTER": job.layers.rasters(masks)})
        return apply_masks(own, chosen_bands(own, Stack.of(layers[name], grid)))

    before = read("BEFORE", "EXCLUDE_RASTER")
    after = read(
        "AFTER", "EXCLUDE_AFTER" if job.layers.given("EXCLUDE_AFTER") else "EXCLUDE_RASTER"
    )
    return [DatedImage(before, layers["BEFORE"][0].name), *by_year(after, layers["AFTER"][0].name)]
