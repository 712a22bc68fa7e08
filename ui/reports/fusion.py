"""The report of a Bayes fusion: did it help, and which layer?"""

from __future__ import annotations

import numpy as np

from ...core.classify.fusion_training import SourceAccuracies, TrainedFusion
from ...core.errors import listed
from ...core.legend import Legend
from ..text import number, percent, points
from . import charts
from .classifier import add_reliability
from .labels import NOT_VALIDATED, VALIDATION, add_rates, validation_figures
from .page import Page

_MAX_SOURCES = 40


def fusion_report(
    trained: TrainedFusion,
    by_source: SourceAccuracies,
    legend: Legend,
    names: list[str],
    declined: float,
    picture: str,
) -> Page:
    score, layers = trained.before_threshold, names[len(names) - len(by_source.without) :]
    ranked = np.argsort([-np.nan_to_num(alone.overall) for alone in by_source.alone], kind="stable")
    best = by_source.alone[ranked[0]]
    conclusion = (
        f"The fusion gets {percent(score.overall)} of the site pixels right, against "
        f"{percent(best.overall)} for the best single source, “{names[ranked[0]]}”."
    )
    gains = [score.overall - without.overall for without in by_source.without]
    if layers:
        most = int(np.argmax(gains))
        conclusion += (
            " The ancillary layers change it by "
            f"{points(score.overall - by_source.bands_only.overall)} points; "
            + (
                f"“{layers[most]}” helps most."
                if gains[most] > 0
                else "none is missed when left out."
            )
        )
    if trained.fusion.threshold:
        conclusion += (
            " Those comparisons are before the threshold. With what it leaves unclassified counted "
            f"as wrong, the fusion gets {percent(trained.validated.overall)}."
        )
    if np.isnan(score.overall):
        conclusion = NOT_VALIDATED
    figures = {
        **validation_figures(trained.validated),
        "of the map unclassified": percent(declined),
    }
    page = Page("Bayes fusion", conclusion, figures)
    page.map(picture, legend)

    page.section("Did fusion help?", VALIDATION)
    baseline = "Bands only" if layers else f"“{names[ranked[0]]}” alone"
    results = {"Fusion": score, baseline: by_source.bands_only if layers else best}
    add_rates(
        page,
        legend.names,
        {**results, **{f"Without {n}": m for n, m in zip(layers, by_source.without)}},
    )
    change = score.producers - results[baseline].producers
    for verb, moved in (("gained", change > 0.005), ("lost", change < -0.005)):
        classes = listed(
            (f"{legend.names[i]} ({points(change[i])})" for i in np.flatnonzero(moved)), 60
        )
        page.paragraph(
            f"Classes that {verb} against the second column, in points: {classes or 'none'}."
        )

    shown = sorted(ranked[:_MAX_SOURCES])
    page.section("Each source alone")
    add_rates(page, legend.names, {names[source]: by_source.alone[source] for source in shown})

    add_reliability(page, trained.reliability)

    page.section(
        "Class histograms", "Where the curves overlap, that source cannot tell the classes apart."
    )
    page.chart(charts.key(legend.names, legend.colours))
    for source in shown:
        histogram = by_source.histograms[source]
        x = (
            histogram.centres
            if histogram.codes is None
            else [number(code) for code in histogram.codes]
        )
        series = [
            charts.Series(*row) for row in zip(legend.names, histogram.shares, legend.colours)
        ]
        page.chart(charts.lines(x, series, "", names[source], percent, small=True))
    return page
