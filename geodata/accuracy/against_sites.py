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
from ...core.accuracy.result import AccuracyResult, Ground, Unanswered
from ...core.arrays import Array, distinct, ratio
from ...core.monitor import Monitor
from ..output.vector_writer import VectorResult
from ..sites.sites import Sites, Tally
from . import sample_design
from .assessment import (
    AssessmentOptions,
    error_columns,
    matched,
    refuse_hidden_class,
    remark_on_nodata,
)
from .by_zone import adjusted_by_zone, mapped_by_zone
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
    kind = kind.resolved(features, has_strata_layer=strata is not None)
    # In a probability sample every draw counts, even two in one pixel.
    laid, tally = first.lay(sites, resolve_overlaps=kind is Sampling.SITES, monitor=monitor)
    lost = np.bincount(sites.classes[sites.used & ~laid.used], minlength=len(sites.legend))
    given = np.bincount(sites.classes[sites.used], minlength=len(sites.legend))
    refuse_hidden_class(first, sites.legend, lost, given)
    remark_on_nodata(first, sites.legend, lost=lost, noun="sites", monitor=monitor)
    classes = matched(first, _side(sites), options.merges, monitor)

    overlaps_training = options.training.overlapping(features)
    in_training = overlaps_training & laid.used
    leave_out = options.leaves_out(in_training, laid.used & ~in_training)
    if leave_out:
        laid = laid.without(in_training, "overlap the sites that trained the map", monitor)
    unanswered = None
    if kind is Sampling.SITES:
        has_shape = np.bincount(features.outlines.ring_owner, minlength=len(features)) > 0
        sites.report(~sites.used & has_shape, "have no class", monitor)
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
        if not sites.used.all():
            keeps_training = in_training.any() and not leave_out
            excluded = overlaps_training & (options.exclude_training and not keeps_training)
            unanswered = _unanswered(sample, kind, strata, classes, excluded, monitor.cancel_only())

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
        unanswered=unanswered,
    )
    if (zones := options.zones) is not None and plan.estimates_area:
        by_zone = adjusted_by_zone(
            first,
            zones,
            classes,
            sample=features,
            plan=plan,
            observed=observed,
            training=options.training,
            monitor=monitor,
        )
        result = replace(result, by_zone=by_zone)
    elif zones is not None:
        result = replace(result, by_zone=mapped_by_zone(first, zones, classes, monitor))
    errors = _sites_with_errors(laid, tally, observed, classes) if options.with_errors else None
    return result, errors


def _unanswered(
    sample: Sample,
    kind: Sampling,
    strata: RasterMap | None,
    classes: MatchedClasses,
    excluded: Array,
    monitor: Monitor,
) -> Unanswered | None:
    """By weighing the whole sample as if every point had an answer. `excluded` is a mask of the
    points that would be left out as training."""
    is_blank = ~sample.sites.used
    sites = replace(sample.sites, classes=sample.sites.classes.clip(0))
    laid, tally = sample.thematic.lay(sites, resolve_overlaps=False, monitor=monitor)
    on_map = laid.used & ~excluded
    plan = replace(sample, sites=sites, on_map=on_map, tally=tally).plan(kind, strata, monitor)
    tally = tally[on_map[tally.site] & (plan.unit[tally.site] >= 0)]
    observed, blank = _observe(tally, classes, sites, plan), is_blank[tally.site]
    if not blank.any():
        return None
    hectares = observed.amount * plan.design.weight[observed.unit]
    return Unanswered(
        points=len(distinct(tally.site[blank])),
        hectares=float(hectares[blank].sum()),
        worst=float(hectares[observed.right & ~blank].sum() / hectares.sum()),
        best=float(hectares[observed.right | blank].sum() / hectares.sum()),
    )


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
        tally = second.lay(sites, resolve_overlaps, monitor)[1]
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
        np.bincount(tally.site, observed.amount * part)[rows] for part in (observed.right, 1)
    )
    mapped = classes.of_map[tally.majority(len(sites.classes), missing=-1)[rows]]
    columns = error_columns(classes.legend, mapped, ratio(right, whole))
    return VectorResult.extending(sites.features, columns, rows)
