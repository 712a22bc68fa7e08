"""The report of an accuracy assessment."""

from __future__ import annotations

import numpy as np

from ...core.arrays import ratio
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
    basis = f"{number(counts.cells.sum())} {verdict.unit}"
    if verdict.sites and verdict.unit != "points":
        basis += f" in {verdict.sites:,} sites"
    by_area = verdict.sampled_hectares is not None
    page.paragraph(
        f"Design: {verdict.method}; {basis}. "
        + (
            "The figures are area-based estimates for the whole map. Count-based, "
            "overall accuracy is "
            f"{percent(counts.overall)} and the class mean {percent(counts.class_mean)}. "
            if by_area
            else (
                "The figures describe the reference area, "
                "with each class weighed by its share of it. "
            )
        )
        + f"Conventional 95% half-width: {percent(found.overall.half_width)}. "
        f"Quantity disagreement {percent(found.matrix.quantity)}, allocation disagreement "
        f"{percent(found.matrix.allocation)}, unclassified {percent(found.matrix.unclassified)}. "
        f"Variance of kappa: {number(found.kappa.error**2)}."
    )
    if verdict.comparison:
        difference, p = verdict.comparison.difference, verdict.comparison.p
        page.section("Is the second map better?")
        answer = (
            "No difference is shown"
            if not p < 0.05
            else "Yes"
            if difference.value > 0
            else "No, it is worse"
        )
        test = (
            f" (95% bounds {between(difference.low, difference.high, points)}; "
            f"p {probability(p)} by {verdict.comparison.test})"
        )
        page.paragraph(
            f"{answer}: its overall accuracy differs by {points(difference.value)} points{test}."
            if np.isfinite(p)
            else (
                f"Its overall accuracy differs by {points(difference.value)} points. "
                "There is no test."
            )
        )

    rows = verdict.row_names
    page.section(f"Error matrix, in {verdict.unit}")
    shade = 0.85 * np.sqrt(ratio(counts.cells, counts.reference))
    page.matrix(_AXES, rows, names, counts.cells, shade, number)

    page.section(
        "Classes",
        "Producer's accuracy is the share of a class that the map finds; "
        "user's accuracy is the share "
        "of the mapped class that is right. Bars are 95% bounds. A dash is undefined.",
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
    if by_area:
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
