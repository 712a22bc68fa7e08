"""Laying a map against its reference, and keeping the training sites out of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Union

import numpy as np
from qgis.core import Qgis, QgsCoordinateTransformContext

from ..core.accuracy import Matrix
from ..core.arrays import Array, distinct, ratio
from ..core.errors import MAX_CLASSES, listed
from ..core.estimators import Comparison, Estimate, Observations, assess, compare
from ..core.legend import UNCLASSIFIED, ClassKey, Legend, class_key, match, merged
from ..core.monitor import Monitor
from ..core.runs import Runs
from ..core.verdict import Verdict
from . import sample_design
from .class_raster import ClassRaster
from .maps import NO_MAP, TAUGHT, TESTED, PolygonMap, RasterMap
from .shapes import outlines_of, points_at, transformed
from .sites import Sites, Tally, runs_of
from .vector_writer import VectorResult

Map = Union[RasterMap, PolygonMap]
Renames = Mapping[Union[ClassKey, None], str]


class _Classes:
    """The map's and the reference's classes in one legend, after any merging."""

    def __init__(
        self, thematic: Map, reference: Legend, source: str, renames: Renames, monitor: Monitor
    ) -> None:
        mapped, from_map = merged(thematic.legend, renames)
        truth, from_truth = merged(reference, renames)
        self.legend, places = match(mapped, truth, f"“{source}”")
        self.of_map, self.of_reference = np.append(from_map, -1), np.append(places[from_truth], -1)
        self.hectares = np.bincount(from_map, thematic.hectares[:-1], len(self.legend))
        shown = thematic.legend.subset(np.flatnonzero(thematic.hectares[:-1] > 0))
        known = {*shown.positions(), *map(class_key, renames.values())}
        everything = [
            *zip(thematic.legend.names, thematic.legend.values),
            *zip(reference.names, reference.values),
        ]
        vanished = {
            class_key(n): n for n, v in everything if not known & {class_key(n), class_key(v)}
        }
        if vanished:
            monitor.warn(
                f"These classes are nowhere on “{thematic.name}”: {listed(vanished.values(), 60)}."
            )


def _split_off_training(
    taught: Array, tested: Array, maps: Sequence[Map], exclude: bool
) -> tuple[bool, bool | None]:
    """Whether to leave the training part out, and whether what is assessed is independent."""
    if taught.any() and not (exclude and tested.any()):
        return False, False
    return bool(taught.any()), True if all(one.record for one in maps) else None


def _remark_on_nodata(
    thematic: Map, legend: Legend, lost: Array, noun: str, monitor: Monitor
) -> None:
    place = legend.positions().get(class_key(thematic.nodata)) if not legend.made_up else None
    if place is not None:
        monitor.warn(
            f"The reference class {legend.names[place]} is the nodata value of "
            f"“{thematic.name}”, so "
            f"the map cannot show it: {int(lost[place]):,} of its {noun} lie on nodata "
            "and are left "
            "out. If it is a real class, untick the nodata value in the layer's properties."
        )


def against_sites(
    maps: Sequence[Map],
    sites: Sites,
    kind: str,
    strata: RasterMap | None,
    renames: Renames,
    exclude: bool,
    with_errors: bool,
    monitor: Monitor,
) -> tuple[Verdict, VectorResult | None]:
    first, features = maps[0], sites.features
    if kind == "auto":
        kind = "stratified" if strata else sample_design.declared_design(features)
    # In a probability sample every draw counts, even two in one pixel.
    laid, tally = first.lay(sites, kind == "sites")
    lost = np.bincount(sites.classes[sites.used & ~laid.used], minlength=len(sites.legend))
    _remark_on_nodata(first, sites.legend, lost, "sites", monitor)
    classes = _Classes(first, sites.legend, features.name, renames, monitor)

    taught = np.zeros(len(features), bool)
    for record in filter(None, (one.record for one in maps)):
        taught |= record.overlapping(features, monitor) & laid.used
    leave_out, independent = _split_off_training(taught, laid.used & ~taught, maps, exclude)
    if leave_out:
        laid = laid.without(taught, "overlap the sites that taught the map", monitor)
        sites = replace(sites, classes=np.where(taught, -1, sites.classes))

    are_points = bool(np.all(features.outlines.ring_size == 1))
    if kind == "sites":
        clustered = not are_points or len(features.outlines.ring_size) > len(features)
        plan = sample_design.chosen_sites(laid.used, clustered)
    elif kind == "stratified" and strata:
        plan = sample_design.by_layer(strata, sites, monitor)
    elif kind == "stratified" and sample_design.has_strata(features):
        plan = sample_design.by_fields(first, sites, tally, bool(renames), monitor)
    else:
        plan = sample_design.by_map_classes(first, laid.used, tally, kind, monitor)
    unit = np.full(len(features), -1)
    unit[plan.sites] = np.arange(len(plan.sites))

    def observe(tally: Tally, classes: _Classes) -> tuple[Observations, Array]:
        amount = tally.count if are_points else tally.hectares
        if kind != "sites":
            amount = amount / np.bincount(tally.site, amount)[tally.site]
        rows = unit[tally.site] >= 0
        site = tally.site[rows]
        pairs = classes.of_map[tally.value[rows]], classes.of_reference[sites.classes[site]]
        return Observations(unit[site], *pairs, amount[rows], len(classes.legend)), rows

    seen, rows = observe(tally, classes)
    comparison = None
    for second in maps[1:]:
        other = _Classes(second, sites.legend, features.name, renames, monitor)
        comparison = compare(
            seen, observe(second.lay(laid, kind == "sites")[1], other)[0], plan.design
        )
    noun = "points" if are_points else "pixels" if isinstance(first, RasterMap) else "hectares"
    counted = (tally.hectares if noun == "hectares" else tally.count)[rows]
    verdict = Verdict(
        classes.legend,
        Matrix.of(seen.mapped, seen.reference, counted, seen.classes),
        noun,
        assess(seen, plan.design, monitor),
        classes.hectares,
        plan.design.area.sum() if plan.estimates_area else None,
        plan.method,
        len(distinct(seen.unit)),
        independent,
        first.record.cross_validated if first.record else None,
        comparison,
    )
    if not with_errors:
        return verdict, None
    units = distinct(seen.unit)
    right = ratio(
        *(np.bincount(seen.unit, seen.amount * part) for part in (seen.mapped == seen.reference, 1))
    )
    mapped = classes.of_map[sample_design.majority(tally, len(features), -1)[plan.sites[units]]]
    return verdict, VectorResult.extending(
        features, _error_columns(classes.legend, mapped, right[units]), plan.sites[units]
    )


def _error_columns(legend: Legend, mapped: Array, right: Array) -> dict[str, Array]:
    return {
        "mapped": np.array([*legend.names, UNCLASSIFIED])[mapped],
        "right": right,
        "verdict": np.select([right > 1 - 1e-9, right > 0], ["right", "partly right"], "wrong"),
    }


def against_raster(
    maps: Sequence[Map],
    reference: ClassRaster,
    context: QgsCoordinateTransformContext,
    renames: Renames,
    exclude: bool,
    with_errors: bool,
    monitor: Monitor,
) -> tuple[Verdict, VectorResult | None]:
    grid, parts = reference.grid, []
    for record in filter(None, (one.record for one in maps)):
        shapes = transformed(record.shapes, record.crs, grid.crs, context, monitor)
        parts.append(runs_of(shapes, outlines_of(shapes, monitor), grid, monitor))
    taught = Runs.joined(parts) if parts else None

    def judge(thematic: Map, probe: bool) -> tuple[Verdict, VectorResult | None]:
        found = thematic.cross(reference, taught, probe)
        codes = distinct(found.reference[(found.state <= TAUGHT) | (found.state == NO_MAP)])
        reference.limit_classes(codes, MAX_CLASSES)
        legend, positions = reference.legend(codes)
        truth = positions(found.reference)
        lost = (found.state == NO_MAP) & (truth >= 0)
        _remark_on_nodata(
            thematic,
            legend,
            np.bincount(truth[lost], found.pixels[lost], len(legend)),
            "pixels",
            monitor,
        )
        classes = _Classes(thematic, legend, reference.name, renames, monitor)
        leave_out, independent = _split_off_training(
            found.state == TAUGHT, found.state == TESTED, maps, exclude
        )
        if leave_out:
            count = int(found.pixels[found.state == TAUGHT].sum())
            monitor.warn(
                f"{count:,} reference pixels lie in the sites that taught the map, "
                "and are left out."
            )
        last = TESTED if leave_out else TAUGHT
        rows = (found.state <= last) & (truth >= 0)
        pairs = (
            classes.of_map[thematic.positions(found.mapped[rows])],
            classes.of_reference[truth[rows]],
        )
        size = len(classes.legend)
        verdict = Verdict(
            classes.legend,
            Matrix.of(*pairs, found.pixels[rows], size),
            "pixels",
            assess(
                Observations(np.zeros(rows.sum(), int), *pairs, found.hectares[rows], size), None
            ),
            classes.hectares,
            None,
            "every pixel of a reference raster, which has no sites to take intervals from",
            None,
            independent,
            thematic.record.cross_validated if thematic.record else None,
        )
        if not probe:
            return verdict, None
        pixel, code, true_code, _ = found.probes[found.probes[:, 3] <= last].T
        mapped, true = (
            classes.of_map[thematic.positions(code)],
            classes.of_reference[positions(true_code)],
        )
        wrong = np.flatnonzero((mapped != true) & (true >= 0))
        wrong = wrong[np.argsort(pixel[wrong])]
        columns = {
            "reference": np.array(classes.legend.names)[true[wrong]],
            **_error_columns(classes.legend, mapped[wrong], np.zeros(len(wrong))),
        }
        return verdict, VectorResult(
            columns,
            points_at(*grid.centres(pixel[wrong]), monitor),
            Qgis.WkbType.Point,
            grid.crs.to_qgis(),
        )

    verdict, errors = judge(maps[0], with_errors)
    for second in maps[1:]:
        gain = judge(second, False)[0].found.overall.value - verdict.found.overall.value
        verdict = replace(
            verdict, comparison=Comparison(Estimate(gain, np.nan, np.nan, np.nan), np.nan, "")
        )
    return verdict, errors
