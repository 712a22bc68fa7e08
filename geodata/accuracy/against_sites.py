"""Assessing a map on test sites, with its training sites kept out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.accuracy.comparison import Comparison, compare
from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.accuracy.estimators import Observations, assess
from ...core.accuracy.matching import MatchedClasses, Side
from ...core.accuracy.result import AccuracyResult, Ground
from ...core.arrays import Array, distinct, ratio
from ...core.monitor import Monitor
from ..output.vector_writer import VectorResult
from ..sites.sites import Sites, Tally
from . import sample_design
from .assessment import AssessmentOptions, error_columns, matched, remark_on_nodata
from .maps import Map, RasterMap
from .sample_design import Sample, SamplePlan, Sampling


def against_sites(
    maps: Sequence[Map],
    sites: Sites,
    kind: Sampling,
    strata: RasterMap | None,
    options: AssessmentOptions,
    monitor: Monitor,
) -> tuple[AccuracyResult, VectorResult | None]:
    first, features = maps[0], sites.features
    if kind is Sampling.AUTO:
        kind = Sampling.STRATIFIED if strata else sample_design.declared_design(features)
    # In a probability sample every draw counts, even two in one pixel.
    laid, tally = first.lay(sites, resolve_overlaps=kind is Sampling.SITES)
    lost = np.bincount(sites.classes[sites.used & ~laid.used], minlength=len(sites.legend))
    remark_on_nodata(first, sites.legend, lost=lost, noun="sites", monitor=monitor)
    classes = matched(first, _side(sites), options.merges, monitor)

    in_training = options.training.overlapping(features) & laid.used
    leave_out = options.leaves_out(in_training, laid.used & ~in_training)
    if leave_out:
        laid = laid.without(in_training, "overlap the sites that trained the map", monitor)
    if kind is Sampling.SITES:
        plan = sample_design.chosen_sites(laid, monitor)
    else:
        sample = Sample(
            thematic=first,
            sites=sites,
            on_map=laid.used,
            tally=tally,
            options=options,
            lost_training=leave_out,
        )
        plan = sample.plan(kind, strata, monitor)

    tally = tally[laid.used[tally.site] & (plan.unit[tally.site] >= 0)]
    observed, (noun, counted) = _observe(tally, classes, laid, plan), _counted(tally, laid, first)
    assessment = assess(observed, plan.design, monitor)
    training_share = float(counted[in_training[tally.site]].sum() / counted.sum())
    result = AccuracyResult(
        classes=classes,
        map_legend=first.legend,
        counts=ErrorMatrix.of(observed.mapped, observed.reference, counted, observed.classes),
        unit=noun,
        assessment=assessment,
        ground=Ground(
            mapped=first.hectares,
            masked=first.masked_hectares,
            assessed=assessment.matrix.cells.sum() if plan.estimates_area else tally.hectares.sum(),
            training=0 if plan.training_hectares is None else plan.training_hectares.sum(),
        ),
        method=plan.method,
        independent=options.independent(training_share),
        training_share=training_share,
        cross_validated=first.record.cross_validated if first.record else None,
        comparison=_compare(
            maps,
            laid,
            plan=plan,
            observed=observed,
            classes=classes,
            options=options,
            monitor=monitor,
        ),
        sites=len(distinct(observed.unit)),
        sample=plan.design if plan.estimates_area else None,
        training_hectares=plan.training_hectares,
    )
    return result, _sites_with_errors(
        laid, tally, observed, classes
    ) if options.with_errors else None


def _side(sites: Sites) -> Side:
    by_code = sites.scheme.guessed and not sites.legend.made_up
    return Side(
        f"“{sites.features.name}”",
        sites.legend,
        by_code=by_code,
        names_are_classes=sites.scheme.names_are_classes,
        has_fields=True,
    )


def _are_points(sites: Sites) -> bool:
    return bool(np.all(sites.features.outlines.ring_size == 1))


def _counted(tally: Tally, sites: Sites, thematic: Map) -> tuple[str, Array]:
    """The unit of the error matrix, and how many of it each entry of the tally has."""
    if _are_points(sites):
        return "points", tally.count
    if isinstance(thematic, RasterMap):
        return "pixels", tally.count
    if tally.metres is not None:
        return "metres", tally.metres
    return ("hectares", tally.hectares) if np.all(tally.hectares > 0) else ("sites", tally.count)


def _observe(tally: Tally, classes: MatchedClasses, sites: Sites, plan: SamplePlan) -> Observations:
    amount = tally.hectares if tally.metres is None else tally.metres
    if _are_points(sites) or not np.all(amount > 0):
        amount = tally.count
    if plan.estimates_area:
        amount = amount / np.bincount(tally.site, amount)[tally.site]
    return Observations(
        unit=plan.unit[tally.site],
        mapped=classes.of_map[tally.value],
        reference=classes.of_reference[sites.classes[tally.site]],
        amount=amount,
        classes=len(classes.legend),
    )


def _compare(
    maps: Sequence[Any],
    sites: Sites,
    plan: SamplePlan,
    observed: Observations,
    classes: MatchedClasses,
    options: AssessmentOptions,
    monitor: Monitor,
) -> Comparison | None:
    """The maps are of one kind. They are compared on the ground that both cover."""
    if len(maps) < 2:
        return None
    first, second = maps
    sites = replace(sites, classes=np.where(plan.unit >= 0, sites.classes, -1))
    resolve_overlaps = not plan.estimates_area
    if _are_points(sites) and not plan.design.clustered:
        tally = second.lay(sites, resolve_overlaps)[1]
    else:
        observed = _observe(
            first.tally_beside(second, sites, resolve_overlaps), classes, sites, plan
        )
        tally = second.tally_beside(first, sites, resolve_overlaps)
    others = matched(second, _side(sites), options.merges, monitor)
    return compare(observed, _observe(tally, others, sites, plan), plan.design)


def _sites_with_errors(
    sites: Sites, tally: Tally, observed: Observations, classes: MatchedClasses
) -> VectorResult:
    """`observed` has an entry for each of the tally's."""
    rows = distinct(tally.site)
    right, whole = (
        np.bincount(tally.site, observed.amount * part)[rows]
        for part in (observed.mapped == observed.reference, 1)
    )
    mapped = classes.of_map[tally.majority(len(sites.classes), missing=-1)[rows]]
    columns = error_columns(classes.legend, mapped, ratio(right, whole))
    return VectorResult.extending(sites.features, columns, rows)
