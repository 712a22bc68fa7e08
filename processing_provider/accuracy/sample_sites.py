from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import Qgis

from ...core.accuracy.allocation import allocate, sample_size
from ...core.errors import MAX_CLASSES, MAX_POINTS, check_limit
from ...core.legend import UNCLASSIFIED
from ...geodata.accuracy.maps import RasterMap
from ...geodata.accuracy.sample_design import Sampling
from ...geodata.accuracy.sample_points import stratified_pixels
from ...geodata.output.vector_writer import VectorResult
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.vector.shapes import points_at
from ...ui import styles
from ...ui.reports.page import Page
from ...ui.text import number, tr
from ..framework import parameters as p
from ..framework.algorithm import ACCURACY, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from .maps import named_raster, training_parameters, training_sites


class SampleSites(Algorithm):
    ID = "samplesites"
    TITLE = tr("Draw sample points for an assessment")
    GROUP = ACCURACY
    TAGS = tr("sample,stratified,random points,olofsson,reference,validation,accuracy")
    HELP = tr(
        "Draws random points on a map, for you to fill in the true class.\n"
        "Type each point's class into the field reference, then assess the map on the points. They "
        "carry their stratum and its area, so the assessment picks the right estimator by itself."
    )

    def declare(self) -> list[Any]:
        return [
            p.raster("INPUT", tr("Map"), tr("The class raster to sample.")),
            p.choice(
                "DESIGN",
                tr("Design"),
                tr("stratified draws within each class, so that rare classes get enough points."),
                (Sampling.STRATIFIED, Sampling.RANDOM),
            ),
            p.integer(
                "COUNT", tr("Number of points"), tr("In all."), default=500, low=1, high=MAX_POINTS
            ),
            p.number(
                "TARGET_ERROR",
                tr("Or: standard error of the overall accuracy"),
                tr("Replaces the number of points; 0.01 gives an interval of about ±2 points."),
                default=None,
                low=0.0005,
                high=0.5,
            ),
            p.integer(
                "MIN_PER_CLASS",
                tr("Fewest points in a class"),
                tr("For the stratified design. Empty is 30, or an equal share if that is fewer."),
                None,
            ),
            *p.advanced(
                p.number(
                    "EXPECTED_ACCURACY",
                    tr("Expected accuracy"),
                    tr("A guess, from 0.5 to 0.99, for working out the number of points."),
                    default=0.8,
                    low=0.5,
                    high=0.99,
                ),
                p.seed(),
            ),
            *training_parameters(
                tr("No point is then drawn in them, as none there could be used.")
            ),
            scheme_input(),
            p.vector_output("OUTPUT", tr("Sample points"), tr("With an empty field reference.")),
            p.report(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        raster, design = _sampling_frame(job), job.options.choice("DESIGN", Sampling)
        census = raster.census(job.monitor.span(0, 0.3), MAX_CLASSES)
        legend, positions = raster.legend(census.codes)
        asked = job.options.integer("COUNT")
        if job.options.given("TARGET_ERROR"):
            asked = sample_size(
                job.options.number("TARGET_ERROR"), job.options.number("EXPECTED_ACCURACY")
            )
        points = np.array([min(asked, census.pixels.sum())])
        if design is Sampling.STRATIFIED:
            usual = max(min(30, asked // len(census.codes)), 1)
            least = (
                job.options.integer("MIN_PER_CLASS")
                if job.options.given("MIN_PER_CLASS")
                else usual
            )
            points = allocate(asked, census.hectares, census.pixels, max(least, 1))
        check_limit(int(points.sum()), MAX_POINTS, "points", "Ask for fewer in each class.")
        if points.sum() != asked:
            job.monitor.warn(
                f"There are {points.sum():,} points and not {asked:,}, because of the fewest "
                "allowed in a class or the number of pixels."
            )

        pixels, codes = stratified_pixels(
            raster,
            census,
            points,
            seed=job.options.integer("SEED"),
            monitor=job.monitor.span(0.3, 0.9),
        )
        shapes = points_at(*raster.grid.centres(pixels), job.monitor)
        stratum = np.searchsorted(census.codes, codes)
        names = np.array([*map(str, legend.values), UNCLASSIFIED])[positions(census.codes)]
        columns = {
            "point": np.arange(len(pixels)) + 1,
            "reference": [None] * len(pixels),
            "design": [design.value] * len(pixels),
            "stratum": names[stratum],
            "stratum_ha": census.hectares[stratum],
            "stratum_px": census.pixels[stratum],
        }
        result = VectorResult(columns, shapes, Qgis.WkbType.Point, raster.grid.crs.to_qgis())
        job.outputs.vector("OUTPUT", result, job.monitor.span(0.9, 1))
        job.outputs.styles["OUTPUT"] = styles.sample_points
        job.summary = f"{len(pixels):,} {design} points in {len(names)} classes."
        if job.outputs.wants("OUTPUT_HTML"):
            page = Page("Sample points", job.summary, {"points": number(len(pixels))})
            count = np.bincount(stratum, minlength=len(names))
            shown = np.array([*legend.names, UNCLASSIFIED])[positions(census.codes)]
            page.table({"Class": shown, "Hectares": map(number, census.hectares), "Points": count})
            job.outputs.report(page)
        return {}


def _sampling_frame(job: Job) -> ClassRaster:
    raster = named_raster(job, "INPUT")
    if not job.options.flag("EXCLUDE_TRAINING"):
        return raster
    training = training_sites(job, [RasterMap(raster, job.monitor)])
    if not training:
        return raster
    taught = training.runs(raster.grid)
    return raster.with_stack(raster.stack.without("lying in training sites", taught.mask))
