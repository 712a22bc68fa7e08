"""Assessing a map on a reference raster, with its training sites kept out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from qgis.core import Qgis

from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.accuracy.estimators import Comparison, Estimate, Observations, assess
from ...core.accuracy.matching import MatchedClasses, Side
from ...core.accuracy.result import AccuracyResult, Ground
from ...core.arrays import Array, distinct
from ...core.errors import MAX_CLASSES, LandClassError
from ...core.monitor import Monitor
from ..output.vector_writer import VectorResult
from ..raster.class_raster import ClassRaster
from ..vector.shapes import points_at
from .assessment import AssessmentOptions, error_columns, matched, remark_on_nodata
from .crossing import NO_MAP, TAUGHT, TESTED, Crossing, cross
from .maps import Map


@dataclass(frozen=True)
class _Compared:
    """A crossing with its classes matched."""

    found: Crossing
    classes: MatchedClasses
    positions: Callable[[Array, Array], tuple[Array, Array]]
    """From the map's and the reference's codes to the matched classes."""
    labelled: Array
    """The entries where the map has data and the reference a class."""

    @classmethod
    def of(
        cls,
        found: Crossing,
        thematic: Map,
        reference: ClassRaster,
        options: AssessmentOptions,
        monitor: Monitor,
    ) -> _Compared:
        codes = distinct(found.reference[(found.state <= TAUGHT) | (found.state == NO_MAP)])
        reference.limit_classes(codes, MAX_CLASSES)
        legend, in_reference = reference.legend(codes)
        truth = in_reference(found.reference)
        labelled = (found.state <= TAUGHT) & (truth >= 0)
        if not labelled.any():
            raise LandClassError(f"“{reference.name}” is unclassified wherever the map has data.")
        lost = (found.state == NO_MAP) & (truth >= 0)
        lost = np.bincount(truth[lost], found.pixels[lost], len(legend))
        remark_on_nodata(thematic, legend, lost=lost, noun="pixels", monitor=monitor)
        classes = matched(thematic, Side(f"“{reference.name}”", legend), options.merges, monitor)

        def positions(mapped: Array, true: Array) -> tuple[Array, Array]:
            on_map = classes.of_map[thematic.positions(mapped)]
            return on_map, classes.of_reference[in_reference(true)]

        return cls(found, classes, positions, labelled)

    def observe(self, last_state: int, amounts: Array) -> Observations:
        rows = self.labelled & (self.found.state <= last_state)
        mapped, true = self.positions(self.found.mapped[rows], self.found.reference[rows])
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
    found = cross(first, reference, options, monitor)
    compared = _Compared.of(found, first, reference=reference, options=options, monitor=monitor)
    taught, tested = (compared.labelled & (found.state == state) for state in (TAUGHT, TESTED))
    leave_out = options.leaves_out(taught, tested)
    if leave_out:
        monitor.info(
            f"{int(found.pixels[taught].sum()):,} reference pixels lie in the sites that taught "
            "the map, and are left out."
        )
    last = TESTED if leave_out else TAUGHT
    seen, counted = (compared.observe(last, amounts) for amounts in (found.hectares, found.pixels))
    taught_hectares = float(found.hectares[taught].sum())
    taught_share = 0 if leave_out else taught_hectares / seen.amount.sum()
    result = AccuracyResult(
        classes=compared.classes,
        map_legend=first.legend,
        counts=ErrorMatrix.of(seen.mapped, seen.reference, counted.amount, seen.classes),
        unit="pixels",
        found=assess(seen, None),
        ground=Ground(
            mapped=first.hectares,
            masked=first.masked_hectares,
            assessed=seen.amount.sum(),
            training=taught_hectares if leave_out else 0.0,
        ),
        method="every pixel of a reference raster",
        independent=options.independent(taught_share),
        taught_share=taught_share,
        cross_validated=first.record.cross_validated if first.record else None,
        comparison=_compare(maps, reference, options=options, last=last, monitor=monitor)
        if len(maps) > 1
        else None,
    )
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
        found = cross(thematic, reference, options, monitor, among=maps)
        compared = _Compared.of(
            found, thematic, reference=reference, options=options, monitor=monitor
        )
        matrices.append(assess(compared.observe(last, found.hectares), None).matrix)
    before, after = (matrix.overall for matrix in matrices)
    return Comparison(Estimate.exact(after - before), before, p=np.nan, test="")


def _wrong_pixels(compared: _Compared, last_state: int, monitor: Monitor) -> VectorResult:
    grid, probes, legend = compared.found.grid, compared.found.probes, compared.classes.legend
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
