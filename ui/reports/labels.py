"""The report of a labelling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.cluster.label_decision import Decision
from ...core.cluster.labelling import LabelRule
from ...core.legend import UNCLASSIFIED
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR
from ..text import UNDEFINED, number, percent
from .page import Page

VALIDATION = (
    "Each site is scored by a result made without it, in five folds. A dash marks a class that is "
    "not assessable, having one site or none; it is left out of the figures."
)
NOT_VALIDATED = "No class has two sites, so nothing could be cross-validated."


def validation_summary(overall: float, class_mean: float) -> str:
    if np.isnan(overall):
        return NOT_VALIDATED
    return (
        f"Cross-validated accuracy: {percent(overall)} overall, {percent(class_mean)} class mean."
    )


def validation_figures(score: ErrorMatrix) -> dict[str, str]:
    return {
        "overall, cross-validated": percent(score.overall),
        "class mean, cross-validated": percent(score.class_mean),
    }


def add_rates(page: Page, names: Sequence[str], results: Mapping[str, ErrorMatrix]) -> None:
    """Cross-validated rates: a row for each class after the two totals, a column for each
    result."""
    rates = np.array([[m.overall, m.class_mean, *m.producers] for m in results.values()]).T
    rows = ["Overall", "Class mean", *names]
    page.matrix(
        ("Share right", ""),
        rows=rows,
        columns=list(results),
        values=rates,
        shade=0.55 * rates,
        style=percent,
    )


def label_report(
    decision: Decision, rule: LabelRule, site_classes: Sequence[str], picture: str
) -> Page:
    legend, classes, columns = decision.legend, decision.classes, decision.columns
    validated = {compared.value: matrix for compared, matrix in decision.validated.items()}
    hectares, mine = columns["area_ha"], list(columns["decided_by"]).count("you")
    conclusion = f"{len(classes)} clusters became {len(set(classes.tolist()) - {-1})} classes."
    figures = {
        "clusters": number(len(classes)),
        "unclassified clusters": number(np.sum(classes < 0)),
    }
    if validated:
        score = validated[rule]
        conclusion += (
            f" On sites that it has not seen, the {rule} rule gets {percent(score.overall)} of the "
            f"pixels right, and {percent(score.class_mean)} of the average class."
        )
        if mine:
            conclusion += f" You changed {mine} labels, which those figures do not cover."
        figures = {**validation_figures(score), **figures}
    page = Page("Clusters as classes", conclusion, figures)
    page.map(picture, legend)
    if validated:
        page.section("The rules side by side", VALIDATION)
        add_rates(page, site_classes, validated)

    page.section("Classes")
    page.table(
        {
            "Class": legend.names,
            "Clusters": np.bincount(classes + 1, minlength=len(legend) + 1)[1:],
            "Hectares": map(number, np.bincount(classes + 1, hectares, len(legend) + 1)[1:]),
        },
        legend.colours,
    )
    page.section(
        "Clusters, doubtful ones first",
        "Support is the site pixels in the cluster, and purity the share of them in its class.",
    )
    order = np.argsort(
        np.where(classes < 0, -1, np.nan_to_num(columns["margin"], nan=2)), kind="stable"
    )
    name_of = dict(zip(legend.values, legend.names))
    shown = {
        "Cluster": columns["cluster"],
        "Class": [(*legend.names, UNCLASSIFIED)[place] for place in classes],
        "Hectares": list(map(number, hectares)),
        "Support": list(map(number, columns["support"])),
        "Purity": list(map(percent, columns["purity"])),
        "Runner-up": [name_of.get(value, UNDEFINED) for value in columns["runner_up"]],
        "Decided by": [name or UNDEFINED for name in columns["decided_by"]],
    }
    colours = [(*legend.colours, UNCLASSIFIED_COLOUR)[place] for place in classes[order]]
    page.table({name: [cells[row] for row in order] for name, cells in shown.items()}, colours)
    return page
