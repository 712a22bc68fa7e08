"""The report of an accuracy assessment."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ...core.accuracy.comparison import Comparison
from ...core.accuracy.domains import MIN_ZONE_POINTS, OUTSIDE, TOO_FEW_POINTS, AreasByZone
from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.accuracy.interpreters import InterpreterAgreement
from ...core.accuracy.result import AccuracyResult
from ...core.arrays import Array, ratio
from ...core.errors import listed
from ...core.legend import UNCLASSIFIED, Legend
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR
from ..text import UNDEFINED, between, hectares, number, percent, points, probability
from . import charts
from .accuracy_text import (
    basis,
    conclusion,
    interpreters_agreed,
    is_agreement,
    kappa_text,
    methods,
    scope,
    title,
)
from .page import Page

_AXES = ("Map (rows)", "Reference (columns)")


def shading(matrix: ErrorMatrix) -> Array:
    """By each cell's share of its reference class. The root lets small errors show."""
    return 0.85 * np.sqrt(ratio(matrix.cells, matrix.reference))


_MIN_WHOLE_SHARE = 0.98


def accuracy_report(result: AccuracyResult, picture: str, shown_legend: Legend) -> Page:
    page = Page(title(result), f"{conclusion(result)} {scope(result)}", _headlines(result))
    if result.comparison:
        page.section("Is the second map better?")
        page.paragraph(_answer(result.comparison))
    _add_accuracies(page, result)
    if result.sample is not None:
        _add_areas(page, result)
    if result.by_zone and len(result.by_zone.names) > 1:
        _add_zones(page, result.by_zone, result.legend)
    if result.interpreters:
        _add_interpreters(page, result.interpreters)
    _add_counts(page, result)
    page.section("The map")
    if result.ground.mapped[-1]:
        shown_legend = replace(
            shown_legend,
            codes=(*shown_legend.codes, 0),
            names=(*shown_legend.names, UNCLASSIFIED),
            colours=(*shown_legend.colours, UNCLASSIFIED_COLOUR),
        )
    page.map(picture, shown_legend)
    page.section("Methods")
    page.paragraph(methods(result))
    return page


def _headlines(result: AccuracyResult) -> dict[str, str]:
    assessment, ground = result.assessment, result.ground
    independent = {True: "yes", False: "no", None: "unknown"}[result.independent]
    if result.training_share and not is_agreement(result):
        independent = percent(1 - result.training_share)
    figures = {
        "overall": percent(assessment.overall.value),
        "class mean": percent(assessment.matrix.class_mean),
        "kappa": kappa_text(result),
        "independent": independent,
    }
    if result.misses_most_classes:
        figures = {"classes not tested": str(len(result.untested)), "independent": independent}
    if is_agreement(result):
        figures["cross-validated accuracy"] = percent(result.cross_validated)
    assessed = f"{hectares(ground.assessed)} ha" if ground.assessed else basis(result)
    return {**figures, "assessed": assessed, "masked": f"{hectares(ground.masked)} ha"}


def _answer(comparison: Comparison) -> str:
    difference, p = comparison.difference, comparison.p
    both = (
        f"On the ground that both cover, the first map is {percent(comparison.first)} right and "
        f"the second {percent(comparison.first + difference.value)}: {points(difference.value)} "
        "points"
    )
    if not np.isfinite(p):
        return f"{both}."
    answer = "Yes" if difference.value > 0 else "No, it is worse"
    return (
        f"{answer if p < 0.05 else 'No difference is shown'}. {both} (95% bounds "
        f"{between(difference.low, difference.high, points)}; p {probability(p)} by "
        f"{comparison.test})."
    )


def _add_accuracies(page: Page, result: AccuracyResult) -> None:
    assessment, names = result.assessment, result.legend.names
    has_bounds, estimated = np.isfinite(assessment.overall.low), result.sample is not None
    page.section(
        "Estimated accuracy of each class" if estimated else "Accuracy of each class",
        "Producer's accuracy is the share of a class's area that the map finds; user's accuracy is "
        "the share of the mapped class that is right. A dash is undefined."
        + (" Bars are 95% bounds." if has_bounds else ""),
    )
    rates = {"Producer's": assessment.producers, "User's": assessment.users}
    panels = [(f"{name} accuracy", *np.array(rate)[:, [0, 2, 3]].T) for name, rate in rates.items()]
    page.chart(charts.intervals(names, panels))
    columns = {"Class": list(names)}
    for name, rate in rates.items():
        columns[name] = [percent(estimate.value) for estimate in rate]
        if has_bounds:
            columns[f"{name} bounds"] = [between(estimate.low, estimate.high) for estimate in rate]
    columns["F1"] = list(map(percent, assessment.matrix.f1))
    columns["Loses most area to"] = [name or UNDEFINED for name in result.confusions]
    if not estimated:
        columns["Share of the reference"] = list(map(percent, assessment.matrix.shares.sum(axis=0)))
        columns["Mapped hectares"] = list(map(hectares, result.mapped_hectares))
    page.table(columns)


def _area_text(value: float, low: float, high: float) -> tuple[str, str]:
    """An estimate and its bounds, with no more decimals than the upper bound has."""
    decimals = len(hectares(high).partition(".")[2])

    def rounded(area: float) -> str:
        return f"{area:,.{decimals}f}"

    return rounded(value), between(low, high, rounded)


def _add_areas(page: Page, result: AccuracyResult) -> None:
    matrix, names, areas = result.assessment.matrix, result.legend.names, result.areas
    page.section("Estimated area of each class, in hectares", "Adjusted for the map's errors.")
    value, bounds = zip(*(_area_text(area.value, area.low, area.high) for area in areas))
    page.table(
        {
            "Class": names,
            "Mapped": map(hectares, result.mapped_hectares),
            "Adjusted": value,
            "95% bounds": bounds,
        }
    )
    page.section("Estimated error matrix, in shares of the area")
    page.matrix(
        axes=_AXES,
        rows=result.row_names,
        columns=names,
        values=matrix.shares,
        shade=shading(matrix),
        style=lambda share: f"{share:.4f}",
        totals=True,
    )


def _add_zones(page: Page, areas: AreasByZone, legend: Legend) -> None:
    note = "As mapped. Adjusting them for the map's errors takes a probability sample."
    if areas.adjusted is not None:
        note = "Adjusted for the map's errors. The zones add up to the whole."
    if areas.too_few.any():
        note += f" A zone with under {MIN_ZONE_POINTS} points has only its bounds."
    # Pixels along a border make a whole zone seem a little short.
    is_partial = areas.mapped_share < _MIN_WHOLE_SHARE
    if is_partial.any():
        note += " The areas are of the covered part of each zone, where the map has data."
    page.section("Area of each class in each zone, in hectares", note)
    table = areas.table(legend)
    too_few = np.repeat(areas.too_few[areas.shown], len(legend))
    value, bounds = zip(
        *map(_area_text, table["area_ha"], table["area_ha_low"], table["area_ha_high"])
    )
    is_first = np.arange(len(table["zone"])) % len(legend) == 0
    names = [OUTSIDE if name is None else str(name) for name in table["zone"]]
    columns: dict[str, Any] = {
        "Zone": np.where(is_first, names, ""),
        "Covered": np.where(is_first, list(map(percent, table["mapped_share"])), ""),
        "Points": np.where(is_first, list(map(number, table["points"])), ""),
        "Class": legend.names * len(areas.shown),
        "Mapped": map(hectares, table["mapped_ha"]),
        "Adjusted": np.where(too_few, UNDEFINED, value),
        "95% bounds": bounds,
        "Note": np.where(is_first & too_few, TOO_FEW_POINTS, ""),
    }
    if not areas.too_few.any():
        del columns["Note"]
    if areas.adjusted is None:
        columns = {name: columns[name] for name in ("Zone", "Covered", "Class", "Mapped")}
    if not is_partial.any():
        del columns["Covered"]
    on_map = table["mapped_share"] != 0
    page.table({name: list(compress(column, on_map)) for name, column in columns.items()})
    if absent := list(compress(areas.names, areas.mapped_share == 0)):
        page.paragraph(f"The map has no data in these zones: {listed(absent)}.")


def _add_interpreters(page: Page, agreement: InterpreterAgreement) -> None:
    page.section(
        "Agreement between the interpreters",
        "Their answers as first given, with each point counted alike. The bounds of the map's "
        "accuracy do not allow for errors in the reference.",
    )
    kappa = f" Their kappa was {agreement.kappa:.3f}." if np.isfinite(agreement.kappa) else ""
    page.paragraph(interpreters_agreed(agreement) + kappa)
    if agreement.disputes:
        pairs, counts = zip(*agreement.disputes.most_common())
        first, second = zip(*pairs)
        page.table({"First interpreter": first, "Second interpreter": second, "Points": counts})


def _add_counts(page: Page, result: AccuracyResult) -> None:
    counts, names = result.counts, result.legend.names
    heading, note = f"Error matrix, in {result.unit}", ""
    if result.sample is not None:
        heading = f"The sample as counted, in {result.unit}"
        note = (
            "These are not estimates: a point of a small stratum stands for less ground than one "
            f"of a large stratum. Counted alike, {percent(counts.overall)} are right."
        )
    page.section(heading, note)
    page.matrix(
        axes=_AXES,
        rows=result.row_names,
        columns=names,
        values=counts.cells,
        shade=shading(counts),
        style=hectares if result.unit == "hectares" else number,
        totals=True,
    )
    if result.sample is None:
        return

    def right_of(totals: Array) -> list[str]:
        return [
            f"{number(right)} / {number(total)}" for right, total in zip(counts.correct, totals)
        ]

    page.table(
        {
            "Class": names,
            "Correct / in the reference": right_of(counts.reference),
            "Producer's, as counted": map(percent, counts.producers),
            "Correct / on the map": right_of(counts.mapped),
            "User's, as counted": map(percent, counts.users),
            "Share of the reference": map(percent, counts.shares.sum(axis=0)),
        }
    )
