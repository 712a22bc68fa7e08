from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import Qgis

from ...core.accuracy import allocation
from ...core.arrays import Array
from ...core.errors import MAX_POINTS, LandClassError, check_limit, listed
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.legend import UNCLASSIFIED, class_key
from ...core.monitor import Monitor
from ...geodata.accuracy.by_zone import sampling_frame
from ...geodata.accuracy.maps import PolygonMap, RasterMap
from ...geodata.accuracy.reporting_zones import ReportingZones
from ...geodata.accuracy.sample_design import STRATUM_CLASS, STRATUM_ZONE, Sampling
from ...geodata.accuracy.sampling_frame import (
    DrawnPoints,
    FrameStrata,
    SamplingFrame,
    systematic_nodes,
)
from ...geodata.output.vector_writer import VectorResult
from ...geodata.vector.reprojection import Frame
from ...geodata.vector.shapes import points_at
from ...ui import styles
from ...ui.reports.page import Page
from ...ui.text import number, tr
from ..framework import parameters as p
from ..framework.algorithm import ACCURACY, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from .maps import map_inputs, read_map, training_parameters, training_sites
from .zones import ReportingZoneOptions, read_zones, zone_inputs

_USUAL_MINIMUM = 30
# Polygons have no pixels to run out of.
_UNLIMITED_PIXELS = 10**12


@dataclass(frozen=True)
class SampleOptions:
    map_field: str
    design: Sampling
    count: int
    target_error: float | None
    min_per_class: int | None
    target_class: str
    spacing: float | None
    expected_accuracy: float
    seed: int
    exclude_training: bool
    zones: ReportingZoneOptions

    @property
    def size(self) -> int:
        if self.target_error is None:
            return self.count
        return allocation.sample_size(self.target_error, self.expected_accuracy)


class SampleSites(Algorithm):
    ID = "samplesites"
    TITLE = tr("Draw sample points for an assessment")
    GROUP = ACCURACY
    TAGS = tr("sample,stratified,systematic,grid,random points,olofsson,validation,accuracy")
    HELP = tr(
        "Draws random points on a map, for you to fill in the true class.\n"
        "Type each point's class into the field reference, then assess the map on the points. They "
        "carry their stratum and its area, so the assessment picks the right estimator by itself."
    )

    def declare(self) -> list[Any]:
        return [
            *map_inputs(tr("The class raster or the polygons to sample.")),
            p.choice(
                "DESIGN",
                tr("Design"),
                tr(
                    "stratified draws within each class, so that rare classes get enough points. "
                    "systematic lays a square grid with a random start."
                ),
                (Sampling.STRATIFIED, Sampling.RANDOM, Sampling.SYSTEMATIC),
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
            p.text(
                "TARGET_CLASS",
                tr("Class whose area matters most"),
                tr("A name or a code. The points are shared out for the narrowest bounds on it."),
            ),
            *zone_inputs(tr("Districts or other polygons, to stratify by as well as by class.")),
            *p.advanced(
                p.integer(
                    "MIN_PER_CLASS",
                    tr("Fewest points in a class"),
                    tr("For the stratified design. Empty is 30, or fewer if the points are few."),
                    None,
                ),
                p.number(
                    "SPACING",
                    tr("Spacing of the grid, in metres"),
                    tr("For the systematic design. Replaces the number of points."),
                    default=None,
                    low=0.01,
                ),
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
        options, monitor = job.options.read(SampleOptions), job.monitor
        _refuse_unused(options, has_zones=job.layers.given("ZONES"))
        layer = read_map(job.layers, options.map_field, monitor)
        thematic = layer if isinstance(layer, PolygonMap) else RasterMap(layer, monitor)
        zones = read_zones(job.layers, options.zones, thematic, monitor)
        training = []
        if options.exclude_training:
            training = training_sites(job.layers, [thematic], monitor).placed_in(thematic.frame)
        frame = sampling_frame(thematic, zones, training, monitor.span(0, 0.9))
        if options.design is Sampling.SYSTEMATIC:
            drawn = _on_grid(frame, thematic.frame, options)
        else:
            drawn = frame.draw(_allocated(frame, options, monitor), options.seed)

        strata, count = frame.strata, len(drawn.stratum)
        columns = {
            "point": np.arange(count) + 1,
            "reference": [None] * count,
            "design": [options.design.value] * count,
            **{name: column[drawn.stratum] for name, column in _fields(strata, zones).items()},
        }
        shapes, crs = points_at(drawn.x, drawn.y, monitor), thematic.frame.crs.to_qgis()
        result = VectorResult(columns, shapes, Qgis.WkbType.Point, crs)
        job.outputs.vector("OUTPUT", result, monitor.span(0.9, 1))
        job.outputs.styles["OUTPUT"] = styles.sample_points
        kind = "strata" if len(zones) else "classes"
        job.summary = f"{count:,} {options.design} points in {len(strata.zone):,} {kind}."
        if job.outputs.wants("OUTPUT_HTML"):
            job.outputs.report(_report(job.summary, strata, zones, drawn))
        return {}


def _refuse_unused(options: SampleOptions, has_zones: bool) -> None:
    needs = {
        "ZONES": (has_zones, Sampling.STRATIFIED),
        "MIN_PER_CLASS": (options.min_per_class, Sampling.STRATIFIED),
        "TARGET_CLASS": (options.target_class, Sampling.STRATIFIED),
        "SPACING": (options.spacing, Sampling.SYSTEMATIC),
    }
    for name, (value, design) in needs.items():
        if value and options.design is not design:
            raise LandClassError(
                f"{name} is for the {design} design, and the design is {options.design}. Leave it "
                "empty, or change the design."
            )
    if options.target_error and (options.target_class or options.spacing):
        raise LandClassError(
            "TARGET_ERROR is for the overall accuracy, and would not be met with TARGET_CLASS or "
            "SPACING. Give only one of them."
        )


def _on_grid(frame: SamplingFrame, extent: Frame, options: SampleOptions) -> DrawnPoints:
    area = frame.strata.hectares.sum() * SQUARE_METRES_PER_HECTARE
    spacing = options.spacing or float(np.sqrt(area / options.size))
    check_limit(round(area / spacing**2), MAX_POINTS, "points", "Space them further apart.")
    drawn = frame.on_map(*systematic_nodes(extent, spacing, options.seed))
    if not len(drawn.stratum):
        raise LandClassError(
            f"No node of a grid of {spacing:,.0f} m falls on the map. Ask for more points."
        )
    return drawn.shuffled(options.seed)


def _allocated(frame: SamplingFrame, options: SampleOptions, monitor: Monitor) -> Array:
    """The points for each stratum or, in a random sample, one count for the whole map."""
    strata, asked = frame.strata, options.size
    area, pixels = strata.hectares, strata.pixels
    if pixels is None:
        pixels = np.full(len(area), _UNLIMITED_PIXELS, np.int64)
    by_zone = len(set(strata.zone.tolist())) > 1
    minimum = np.maximum(_fewest_points(strata, options, by_zone), 1)
    if options.design is Sampling.RANDOM:
        points = np.array([min(asked, pixels.sum())])
    elif options.target_class:
        is_class = _strata_of_class(strata, options.target_class)
        shares = allocation.expected_shares(
            area, is_class, frame.bordering(is_class), options.expected_accuracy
        )
        points = allocation.allocate_for_class(asked, area, pixels, minimum, shares)
    else:
        weight = allocation.between_zones(asked, area, strata.zone) if by_zone else area
        points = allocation.allocate(asked, weight, pixels, minimum)
    check_limit(int(points.sum()), MAX_POINTS, "points", "Ask for fewer in each class.")
    if points.sum() != asked:
        monitor.warn(
            f"There are {points.sum():,} points and not {asked:,}, because of the fewest "
            "allowed in a stratum or the number of pixels."
        )
    return points


def _fewest_points(strata: FrameStrata, options: SampleOptions, by_zone: bool) -> Array | int:
    """In each stratum."""
    if options.min_per_class is not None:
        return options.min_per_class
    asked, count = options.size, len(strata.hectares)
    if not by_zone and not options.target_class:
        return min(_USUAL_MINIMUM, asked // count)
    # Most of the points must stay free, to go where they narrow the bounds.
    fewest = max(min(_USUAL_MINIMUM, asked // (6 * count)), allocation.MIN_STRATUM_POINTS)
    if not by_zone:
        return fewest
    # Without this a rare class, such as forest loss, would get hardly any points in all.
    spare = max(asked - fewest * count, 0)
    per_class = min(_USUAL_MINIMUM, spare // (2 * len(set(strata.position.tolist()))))
    return np.maximum(
        allocation.shared_minimum(per_class, strata.hectares, strata.position), fewest
    )


def _strata_of_class(strata: FrameStrata, name: str) -> Array:
    is_class = strata.position == strata.legend.positions().get(class_key(name), len(strata.legend))
    if not is_class.any():
        names = (strata.legend.names[place] for place in np.unique(strata.position) if place >= 0)
        raise LandClassError(f"The map has no class “{name}”. Choose from {listed(names)}.")
    return is_class


def _fields(strata: FrameStrata, zones: ReportingZones) -> dict[str, Array]:
    """What a point carries of its stratum, as arrays (strata,)."""
    classes = np.array([*map(str, strata.legend.values), UNCLASSIFIED])[strata.position]
    fields = {
        "stratum": classes,
        "stratum_ha": strata.hectares,
        "stratum_px": np.full(len(classes), np.nan) if strata.pixels is None else strata.pixels,
    }
    if len(zones):
        # Numbered, since two zones' names may differ in case alone.
        fields["stratum"] = np.array(
            [f"{name} in zone {zone + 1}" for name, zone in zip(classes, strata.zone)]
        )
        fields[STRATUM_CLASS], fields[STRATUM_ZONE] = classes, zones.titles[strata.zone]
    return fields


def _report(summary: str, strata: FrameStrata, zones: ReportingZones, drawn: DrawnPoints) -> Page:
    page = Page("Sample points", summary, {"points": number(len(drawn.stratum))})
    columns = {
        "Class": np.array([*strata.legend.names, UNCLASSIFIED])[strata.position],
        "Hectares": map(number, strata.hectares),
        "Points": np.bincount(drawn.stratum, minlength=len(strata.zone)),
    }
    page.table({"Zone": zones.titles[strata.zone], **columns} if len(zones) else columns)
    return page
