"""Assessing a map on a reference raster, with its training sites kept out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from qgis.core import Qgis

from ...core.accuracy.comparison import Comparison
from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.accuracy.estimators import Estimate, Observations, assess
from ...core.accuracy.matching import MatchedClasses, Side
from ...core.accuracy.result import AccuracyResult, Ground
from ...core.arrays import Array, distinct
from ...core.errors import MAX_CLASSES, LandClassError
from ...core.monitor import Monitor
from ..output.vector_writer import VectorResult
from ..raster.class_raster import ClassRaster
from ..vector.shapes import points_at
from .assessment import AssessmentOptions, error_columns, matched, remark_on_nodata
from .by_zone import mapped_by_zone
from .crossing import NO_MAP, TESTED, TRAINING, Crossing, cross
from .maps import Map


@dataclass(frozen=True)
class _Compared:
    """A crossing with its classes matched."""

    crossing: Crossing
    classes: MatchedClasses
    positions: Callable[[Array, Array], tuple[Array, Array]]
    """From the map's and the reference's codes to the matched classes."""
    labelled: Array
    """The entries where the map has data and the reference a class."""

    @classmethod
    def of(
        cls,
        crossing: Crossing,
        thematic: Map,
        reference: ClassRaster,
        options: AssessmentOptions,
        monitor: Monitor,
    ) -> _Compared:
        codes = distinct(
            crossing.reference[(crossing.state <= TRAINING) | (crossing.state == NO_MAP)]
        )
        reference.limit_classes(codes, MAX_CLASSES)
        legend, in_reference = reference.legend(codes)
        truth = in_reference(crossing.reference)
        labelled = (crossing.state <= TRAINING) & (truth >= 0)
        if not labelled.any():
            raise LandClassError(f"“{reference.name}” is unclassified wherever the map has data.")
        lost = (crossing.state == NO_MAP) & (truth >= 0)
        lost = np.bincount(truth[lost], crossing.pixels[lost], len(legend))
        remark_on_nodata(thematic, legend, lost=lost, noun="pixels", monitor=monitor)
        classes = matched(thematic, Side(f"“{reference.name}”", legend), options.merges, monitor)

        def positions(mapped: Array, true: Array) -> tuple[Array, Array]:
            on_map = classes.of_map[thematic.positions(mapped)]
            return on_map, classes.of_reference[in_reference(true)]

        return cls(crossing, classes, positions, labelled)

    def observe(self, last_state: int, amounts: Array) -> Observations:
        rows = self.labelled & (self.crossing.state <= last_state)
        mapped, true = self.positions(self.crossing.mapped[rows], self.crossing.reference[rows])
        return Observations(
            unit=np.zeros(len(mapped), np.int64),
            mapped=mapped,
            reference=true,
            amount=amounts[rows],
            classes=len(self.classes.legend),
        )


def against_raster(
    maps: Sequence[Map], reference: ClassRaster, options: AssessmentOptions, monitor: Monitor
) -> tuple[AccuracyResult, VectorResult | None]:
    first = maps[0]
    crossing = cross(first, reference, options, monitor)
    compared = _Compared.of(crossing, first, reference=reference, options=options, monitor=monitor)
    in_training, tested = (
        compared.labelled & (crossing.state == state) for state in (TRAINING, TESTED)
    )
    leave_out = options.leaves_out(in_training, tested)
    if leave_out:
        monitor.info(
            f"{int(crossing.pixels[in_training].sum()):,} reference pixels lie in the sites that "
            "trained the map, and are left out."
        )
    last = TESTED if leave_out else TRAINING
    observed, counted = (
        compared.observe(last, amounts) for amounts in (crossing.hectares, crossing.pixels)
    )
    training_hectares = float(crossing.hectares[in_training].sum())
    training_share = 0 if leave_out else training_hectares / observed.amount.sum()
    result = AccuracyResult(
        classes=compared.classes,
        map_legend=first.legend,
        counts=ErrorMatrix.of(
            observed.mapped, observed.reference, counted.amount, observed.classes
        ),
        unit="pixels",
        assessment=assess(observed, None),
        ground=Ground(
            mapped=first.hectares,
            masked=first.masked_hectares,
            assessed=observed.amount.sum(),
            training=training_hectares if leave_out else 0.0,
        ),
        method="every pixel of a reference raster",
        independent=options.independent(training_share),
        training_share=training_share,
        cross_validated=first.record.cross_validated if first.record else None,
        comparison=_compare(maps, reference, options=options, last=last, monitor=monitor)
        if len(maps) > 1
        else None,
    )
    if options.zones is not None:
        by_zone = mapped_by_zone(first, options.zones, compared.classes, monitor)
        result = replace(result, by_zone=by_zone)
    return result, _wrong_pixels(compared, last, monitor) if options.with_errors else None


def _compare(
    maps: Sequence[Map],
    reference: ClassRaster,
    options: AssessmentOptions,
    last: int,
    monitor: Monitor,
) -> Comparison:
    """On the ground that both maps cover."""
    options, matrices = replace(options, with_errors=False), []
    for thematic in maps:
        crossing = cross(thematic, reference, options, monitor, among=maps)
        compared = _Compared.of(
            crossing, thematic, reference=reference, options=options, monitor=monitor
        )
        matrices.append(assess(compared.observe(last, crossing.hectares), None).matrix)
    before, after = (matrix.overall for matrix in matrices)
    return Comparison(Estimate.exact(after - before), before, p=np.nan, test="")


def _wrong_pixels(compared: _Compared, last_state: int, monitor: Monitor) -> VectorResult:
    grid, probes, legend = compared.crossing.grid, compared.crossing.probes, compared.classes.legend
    pixels, code, true_code, _ = probes[probes[:, 3] <= last_state].T
    mapped, true = compared.positions(code, true_code)
    wrong = np.flatnonzero((mapped != true) & (true >= 0))
    wrong = wrong[np.argsort(pixels[wrong])]
    columns = {
        "reference": np.array(legend.names)[true[wrong]],
        **error_columns(legend, mapped[wrong], np.zeros(len(wrong))),
    }
    points = points_at(*grid.centres(pixels[wrong]), monitor)
    return VectorResult(columns, points, Qgis.WkbType.Point, grid.crs.to_qgis())
