"""The report of a supervised classification."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.arrays import Array
from ...core.learn.diagnostics import SiteDoubts, confused_pairs
from ...core.learn.importance import Importance
from ...core.learn.training import Trained
from ...core.legend import UNCLASSIFIED, Legend
from ..text import number, percent
from . import charts
from .accuracy import shading
from .labels import NOT_VALIDATED, add_rates, validation_figures
from .page import Page

_MAX_SITES = 15
_MAX_PAIRS = 10
_MAX_RANKED = 15


def add_reliability(page: Page, reliability: tuple[Array, Array]) -> None:
    stated, right = (column[np.isfinite(reliability[0])] for column in reliability)
    if len(stated):
        page.section(
            "Can the confidence be trusted?",
            "Held-out sites, grouped by confidence. The closer the curves, the better.",
        )
        series = [
            charts.Series("Share that is right", right),
            charts.Series("Confidence", stated, "#999999"),
        ]
        page.chart(
            charts.lines(np.round(stated, 3), series, "Confidence", "Share that is right", percent)
        )


def classifier_report(trained: Trained, legend: Legend, hectares: Array, picture: str) -> Page:
    score = trained.validated
    sizes = np.bincount(trained.data.site, trained.data.pixels)
    whole = "their area" if np.ptp(sizes[sizes > 0]) else "them"
    conclusion = (
        f"On sites that it has not seen, the classifier is right for {percent(score.overall)} of "
        f"{whole}, and {percent(score.class_mean)} of the average class. That describes the "
        "sites; for the whole map, assess it on a random sample."
    )
    if not np.isfinite(score.overall):
        conclusion = NOT_VALIDATED
    figures = {**validation_figures(score), "classes": number(len(legend))}
    page = Page("Supervised classification", conclusion, figures)
    page.map(picture, legend)
    page.section(
        "Classes",
        "Producer's accuracy is the share of a class that is found, and user's the share of the "
        "mapped class that is right. A dash marks a class with a single site.",
    )
    data = trained.data
    columns = {
        "Class": legend.names,
        "Sites": np.bincount(data.site_class[data.site_class >= 0]),
        "Producer's": map(percent, score.producers),
        "User's": map(percent, score.users),
        "Prior": map(percent, trained.classifier.priors),
    }
    if hectares.any():
        columns["Mapped hectares"] = map(number, hectares)
        columns["Share"] = map(percent, hectares / hectares.sum())
    page.table(columns, legend.colours)

    if np.isfinite(score.overall):
        page.section("Cross-validated error matrix")
        rows = [*legend.names, UNCLASSIFIED] if score.cells[-1].any() else legend.names
        axes = "Mapped as (rows)", "Site's class (columns)"
        page.matrix(axes, rows, legend.names, score.cells.round(), shading(score), number)
    if pairs := confused_pairs(score)[:_MAX_PAIRS]:
        page.section(
            "Classes that are hard to tell apart",
            "Merge them, add sites of both, or add a band or a date on which they differ.",
        )
        names = [f"{legend.names[first]} and {legend.names[other]}" for first, other, _ in pairs]
        page.table(
            {"Classes": names, "Taken for each other": [percent(share) for *_, share in pairs]}
        )
    return page


def add_doubtful_sites(
    page: Page, doubts: SiteDoubts, legend: Legend, site_class: Array, ids: Sequence[object]
) -> None:
    wrong = doubts.order[: int(np.sum(doubts.doubt > 0))]
    page.section(
        "Sites to check",
        f"{len(wrong):,} sites look more like another class than their own, to models that were "
        "not trained on them. Each may be mislabelled, mixed, or the only one of its kind.",
    )
    if len(shown := wrong[:_MAX_SITES]):
        columns = {
            "Feature id": [ids[site] for site in shown],
            "Labelled": [legend.names[place] for place in site_class[shown]],
            "Looks like": [legend.names[place] for place in doubts.looks_like[shown]],
            "Probability of its label": map(percent, doubts.own[shown]),
        }
        page.table(columns)


def add_methods(
    page: Page, trained: Trained, legend: Legend, compared: Mapping[str, ErrorMatrix]
) -> None:
    committees = trained.classifier.committees
    total = sum(committee.weight for committee in committees)
    note = "Each method is scored on sites that it was not trained on."
    if len(committees) > 1:
        shares = ", ".join(f"{part.method} {part.weight / total:.0%}" for part in committees)
        note += f" The map pools them, with the weights {shares}."
    page.section("The methods side by side", note)
    add_rates(page, legend.names, compared)


def add_importance(page: Page, noun: str, importance: Importance) -> None:
    """`noun` is what was shuffled: band or date."""
    page.section(
        f"Which {noun}s matter",
        f"The accuracy lost on held-out sites when one {noun} is shuffled among them, in points. "
        f"{noun.capitalize()}s that say the same thing cover for each other, so each of them "
        "scores low; the fall in the right class's probability then shows which are used.",
    )
    names, order = importance.names, importance.order[:_MAX_RANKED]
    if noun == "date" or len(names) > _MAX_RANKED:
        lost = [charts.Series("Accuracy lost", importance.accuracy_lost)]
        page.chart(charts.lines(names, lost, "", "Accuracy lost", percent))
    page.table(
        {
            noun.capitalize(): [names[place] for place in order],
            "Accuracy lost": [f"{100 * share:.1f}" for share in importance.accuracy_lost[order]],
            "Probability lost": [
                f"{100 * share:.1f}" for share in importance.probability_lost[order]
            ],
        }
    )
