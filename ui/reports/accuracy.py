"""The report of an accuracy assessment."""

from __future__ import annotations

import numpy as np

from ...core.arrays import ratio
from ...core.estimators import Comparison
from ...core.legend import Legend
from ...core.verdict import Verdict
from .. import charts
from ..page import Page
from ..text import UNDEFINED, between, number, percent, points, probability

_AXES = ("Map (rows)", "Reference (columns)")


def title(verdict: Verdict) -> str:
    return "Agreement with the training sites" if verdict.independent is False else "Accuracy"


def conclusion(verdict: Verdict) -> str:
    overall, agreement = verdict.found.overall, verdict.independent is False
    text = f"Overall {title(verdict).lower()} is {percent(overall.value)}"
    if np.isfinite(overall.low):
        text += f" (95% bounds {between(overall.low, overall.high)})"
    text += (
        f", the class mean {percent(verdict.found.matrix.class_mean)} and kappa "
        f"{verdict.found.kappa.value:.3f}."
    )
    if agreement:
        text += " These sites taught the map, so that flatters it."
        if verdict.cross_validated is not None:
            text += f" Its cross-validated accuracy is {percent(verdict.cross_validated)}."
    elif verdict.independent is None:
        text += (
            " Whether the reference is independent is unknown: "
            "the map has no record of its training."
        )
    return text


def accuracy_report(verdict: Verdict, picture: str, shown_legend: Legend) -> Page:
    found, counts, names = verdict.found, verdict.counts, verdict.legend.names
    figures = {
        "overall": percent(found.overall.value),
        "class mean": percent(found.matrix.class_mean),
        "kappa": f"{found.kappa.value:.3f}",
        "independent of the training": {True: "yes", False: "no", None: "unknown"}[
            verdict.independent
        ],
    }
    if verdict.independent is False:
        figures["cross-validated accuracy"] = percent(verdict.cross_validated)
    page = Page(title(verdict), conclusion(verdict), figures)
    page.paragraph(_design(verdict))
    if verdict.comparison:
        page.section("Is the second map better?")
        page.paragraph(_answer(verdict.comparison))

    rows = verdict.row_names
    page.section(f"Error matrix, in {verdict.unit}")
    shade = 0.85 * np.sqrt(ratio(counts.cells, counts.reference))
    page.matrix(_AXES, rows, names, counts.cells, shade, number)

    _add_classes(page, verdict)
    if verdict.sampled_hectares is not None:
        page.section("Area, adjusted for the map's errors")
        page.table(
            {
                "Class": names,
                "Hectares": [number(area.value) for area in verdict.areas],
                "Conventional half-width": [number(area.half_width) for area in verdict.areas],
                "95% bounds": [between(area.low, area.high, number) for area in verdict.areas],
                "Producer's, count-based": map(percent, counts.producers),
                "User's, count-based": map(percent, counts.users),
            }
        )
        page.section("Error matrix, in estimated shares of the area")
        page.matrix(_AXES, rows, names, found.matrix.shares, shade, lambda share: f"{share:.4f}")
    page.section("The map")
    page.map(picture, shown_legend)
    return page


def _design(verdict: Verdict) -> str:
    found, counts = verdict.found, verdict.counts
    basis = f"{number(counts.cells.sum())} {verdict.unit}"
    if verdict.sites and verdict.unit != "points":
        basis += f" in {verdict.sites:,} sites"
    scope = "The figures describe the reference area, with each class weighed by its share of it."
    if verdict.sampled_hectares is not None:
        scope = (
            "The figures are area-based estimates for the whole map. Count-based, overall accuracy "
            f"is {percent(counts.overall)} and the class mean {percent(counts.class_mean)}."
        )
    return (
        f"Design: {verdict.method}; {basis}. {scope} "
        f"Conventional 95% half-width: {percent(found.overall.half_width)}. "
        f"Quantity disagreement {percent(found.matrix.quantity)}, allocation disagreement "
        f"{percent(found.matrix.allocation)}, unclassified {percent(found.matrix.unclassified)}. "
        f"Variance of kappa: {number(found.kappa.error**2)}."
    )


def _answer(comparison: Comparison) -> str:
    difference, p = comparison.difference, comparison.p
    differs = f"overall accuracy differs by {points(difference.value)} points"
    if not np.isfinite(p):
        return f"Its {differs}. There is no test."
    answer = "Yes" if difference.value > 0 else "No, it is worse"
    return (
        f"{answer if p < 0.05 else 'No difference is shown'}: its {differs} (95% bounds "
        f"{between(difference.low, difference.high, points)}; p {probability(p)} by "
        f"{comparison.test})."
    )


def _add_classes(page: Page, verdict: Verdict) -> None:
    found, counts, names = verdict.found, verdict.counts, verdict.legend.names
    page.section(
        "Classes",
        "Producer's accuracy is the share of a class that the map finds; user's accuracy is the "
        "share of the mapped class that is right. Bars are 95% bounds. A dash is undefined.",
    )
    panels = [
        (name, *np.array(column)[:, [0, 2, 3]].T)
        for name, column in (
            ("Producer's accuracy", found.producers),
            ("User's accuracy", found.users),
        )
    ]
    page.chart(charts.intervals(names, panels))
    page.table(
        {
            "Class": names,
            "Correct / total": [
                f"{number(a)} / {number(b)}" for a, b in zip(counts.correct, counts.reference)
            ],
            "Share of sites": map(percent, counts.shares.sum(axis=0)),
            "Producer's": map(percent, found.matrix.producers),
            "User's": map(percent, found.matrix.users),
            "F1": map(percent, found.matrix.f1),
            "Most often mapped as": [name or UNDEFINED for name in verdict.confusions],
            "Mapped hectares": map(number, verdict.mapped_hectares),
        }
    )
