from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...core.choices import Choice
from ...core.errors import MAX_BANDS, LandClassError, check_limit, listed
from ...core.prepare.series import tracks
from ...geodata.imagery import series
from ...geodata.imagery.description import Purpose
from ...geodata.imagery.image import Image
from ...geodata.prepare import derived
from ...ui import styles
from ...ui.reports.imagery import gaps_report
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import PREPARE, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job


class FillMethod(Choice):
    INTERPOLATE = "interpolate"
    MEDIAN = "median"


@dataclass(frozen=True)
class FillOptions:
    method: FillMethod
    step: int | None


class FillGaps(Algorithm):
    ID = "fillgaps"
    TITLE = tr("Mosaic, composite or fill gaps")
    GROUP = PREPARE
    TAGS = tr(
        "cloud,gap,interpolate,median,composite,mosaic,merge,time series,landsat,sentinel,stac"
    )
    HELP = tr(
        "Writes scenes as one image: a mosaic, a cloud-free composite, or a series without gaps.\n"
        "Scenes of one day are mosaicked. A gap gets the value on the line between that pixel's "
        "clear dates on either side. The other algorithms do the same by themselves as they read; "
        "use this one to keep the result, or to put it on regular dates."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            p.choice(
                "METHOD",
                tr("Method"),
                tr("interpolate keeps the series. median makes one image of its clear values."),
                FillMethod,
            ),
            p.integer(
                "STEP",
                tr("Regular step, in days"),
                tr("Empty keeps the series' own dates. With median, a composite for each step."),
                None,
                1,
            ),
            *image_options(),
            p.raster_output("OUTPUT", tr("Filled image"), tr("Bands named by date and variable.")),
            p.report(),
            p.result("BAND_COUNT", tr("Bands written")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(FillOptions), job.monitor
        is_median = options.method is FillMethod.MEDIAN
        image = read_image(job, purpose=Purpose(fills_gaps=True, is_composite=is_median))
        _require_work(image)
        targets, gappy = image.at_step(options.step) or [], image.mask_clouds(monitor)
        drops_dates = not is_median and not targets
        shares = None
        if tracks(image.labels) and (drops_dates or job.outputs.wants("OUTPUT_HTML")):
            shares = image.gap_shares(gappy, monitor)
        if is_median:
            stack = series.composites(gappy, options.step, targets, image.min_clear)
        else:
            if drops_dates and shares is not None:
                targets = series.clear_dates(gappy, shares, monitor)
            stack = series.filled(gappy, targets, image.min_clear, image.despiked)
        check_limit(len(stack.bands), MAX_BANDS, "bands to write", "Choose some under Bands.")
        parts = [derived.own_bands(series.names_to_save(stack), stack.labels)]
        blocks = derived.computed_blocks(stack, parts, monitor)
        job.outputs.rasters({"OUTPUT": derived.encoding_for(parts)}, stack.grid, blocks)
        job.outputs.styles["OUTPUT"] = styles.true_colours
        if job.outputs.wants("OUTPUT_HTML"):
            job.outputs.report(gaps_report(gappy.labels, shares, parts[0].names))
        job.summary = f"{len(stack.bands)} bands written."
        return {"BAND_COUNT": len(stack.bands)}


def _require_work(image: Image) -> None:
    """A series whose dates are not known would come back as it is, with its clouds."""
    if image.is_plain and not image.options.is_one_scene:
        raise LandClassError(
            f"The bands of {image.title} ({listed(label.name for label in image.labels)}) look "
            "like one date of one scene, so there is nothing to fill or to mosaic. If they are a "
            "time series, state its Dates, or its Bands for each date. To save them as they are, "
            "type none under Dates."
        )
