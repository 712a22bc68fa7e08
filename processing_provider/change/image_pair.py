"""The earlier and the later image: their parameters, and reading them onto one grid."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...core.change.years import bands_by_year
from ...core.errors import LandClassError
from ...core.prepare.quality import MaskKind
from ...geodata.change.dated_images import DatedImage
from ...geodata.imagery.dating import has_series
from ...geodata.imagery.description import ImageOptions, Purpose
from ...geodata.imagery.image import Image
from ...geodata.imagery.masks import refuse_mask_settings
from ...geodata.raster.image import finest_layer, require_overlap
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.images import folder_input, image_options, read_image
from ..framework.job import Job


@dataclass(frozen=True)
class ImagePairOptions:
    shared: ImageOptions
    bands_after: str
    dates_after: str


def image_pair_inputs() -> list[p.Parameter]:
    earlier = p.rasters("BEFORE", tr("Earlier image"), tr("One scene, or those of one season."))
    later = p.rasters(
        "AFTER",
        tr("Later image"),
        tr("From any sensor, on any grid. If it spans years, each year is a date."),
    )
    return [
        p.optional(earlier),
        folder_input(tr("Or a folder of earlier scenes"), "FOLDER_BEFORE"),
        p.optional(later),
        folder_input(tr("Or a folder of later scenes"), "FOLDER_AFTER"),
    ]


def image_pair_options() -> list[p.Parameter]:
    same = tr("If this is empty, the setting above serves both images.")
    later = p.advanced(
        p.optional(p.rasters("EXCLUDE_AFTER", tr("Cloud masks of the later image"), same)),
        p.text("BANDS_AFTER", tr("Bands of the later image"), same),
        p.text("DATES_AFTER", tr("Dates of the later image"), same),
    )
    return [*image_options(), *later]


def read_dates(job: Job) -> list[DatedImage]:
    """The earlier image, and then the later one's years, on the finer of their grids."""
    before, after = _read_pair(job)
    require_overlap(after, before.grid, f"“{before.name}”")
    grid, monitor = finest_layer([before, after]).grid, job.monitor
    before, after = replace(before, grid=grid), replace(after, grid=grid)
    dates = [DatedImage(before.filled(monitor), before.name)]
    years = bands_by_year([label.day for label in after.labels])
    if len(years) == 1:
        return [*dates, DatedImage(after.filled(monitor), after.name, next(iter(years)))]
    # A year's clouds are filled from that year alone, or a change would leak into its neighbours.
    for year, bands in years.items():
        dates.append(DatedImage(after.taking(bands).filled(monitor), str(year), year))
    return dates


def _read_pair(job: Job) -> tuple[Image, Image]:
    options, has_own_masks = job.options.read(ImagePairOptions), job.layers.given("EXCLUDE_AFTER")
    earlier = shared = options.shared
    if has_own_masks and not job.layers.given("EXCLUDE_RASTER"):
        # These say how to read the masks that were given, which are the later image's alone.
        earlier = replace(
            shared,
            exclude_band=None,
            exclude_kind=MaskKind.AUTO,
            exclude_values="",
            exclude_bits="",
        )
    later = replace(
        shared, bands=options.bands_after or shared.bands, dates=options.dates_after or shared.dates
    )
    purpose = Purpose(shares_masks=not has_own_masks, shares_settings=True)
    job.layers.workspace.expect_second_pass()
    before = read_image(job, "BEFORE", purpose, options=earlier)
    after = read_image(
        job, "AFTER", purpose, "EXCLUDE_AFTER" if has_own_masks else "EXCLUDE_RASTER", later
    )

    bands = [*before.bands, *after.bands]
    if not any(piece.masks for band in bands for piece in band.pieces):
        if job.layers.given("EXCLUDE_RASTER") and shared.exclude_kind is not MaskKind.NONE:
            raise LandClassError(
                "No cloud mask is for a date and place of either image. Give their own, or none."
            )
        refuse_mask_settings(shared)
    if shared.min_clear is not None and not has_series(bands):
        raise LandClassError(
            "Neither image is a time series, so a Least share of clear dates would have no effect."
        )
    return before, after
