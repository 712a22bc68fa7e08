"""The report of a sweep over cluster counts, and for pixels over sample sizes too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import ratio
from ...core.cluster.labelling import LabelRule
from ...core.cluster.sweep import PIXELS_PER_CLUSTER, Sweep
from ...core.errors import listed
from ..text import number, percent
from . import charts
from .page import Page

# Slices of one normal cloud reach about this in two variables, and less in more.
_WEAK_SILHOUETTE = 0.35


def recommendation(sweep: Sweep, of_pixels: bool) -> str:
    advice = f"Use {sweep.best_count} clusters"
    if of_pixels:
        advice += f" and a sample of {sweep.best_size:,} pixels"
    if sweep.by_accuracy:
        return (
            f"{advice}: the simplest setting that cannot be told from the best, with a "
            f"cross-validated accuracy of {percent(sweep.mean('balanced_overall')[sweep.choice])}."
        )
    silhouette = sweep.mean("silhouette")[sweep.choice]
    advice += f": that number has the best silhouette, {silhouette:.2f}."
    if not silhouette > _WEAK_SILHOUETTE:
        advice += " That is low: the groups shade into each other, so other numbers may serve too."
    if sweep.best_count == 2 and (places := sweep.best_counts_above_two()):
        advice += f" Above 2, the best are {listed(sweep.counts[place] for place in places)}."
    return f"{advice} A land-cover map usually needs more." if of_pixels else advice


def _add_heat_map(
    page: Page, sweep: Sweep, figure: str, title: str, style: Callable[[Any], str]
) -> None:
    means, spreads = sweep.mean(figure), sweep.spread(figure)
    marks = np.char.add(np.where(sweep.as_good, " ●", ""), np.where(sweep.unstable, " !", ""))
    cells = np.array(
        [
            [f"{style(mean)} ± {style(spread)}{mark}" for mean, spread, mark in zip(*row)]
            for row in zip(means, spreads, marks)
        ]
    )
    known = np.nan_to_num(means, nan=np.nan_to_num(means).max())
    shade = 0.55 * ratio(known - known.min(), np.ptp(known))
    rows = [str(count) for count in sweep.counts]
    columns = [f"{size:,}" for size in sweep.plan.sizes]
    page.matrix(("Clusters", f"{title}, by sample size"), rows, columns, cells, shade, str)


def sweep_report(sweep: Sweep, of_pixels: bool) -> Page:
    figures = {"clusters": number(sweep.best_count)}
    if of_pixels:
        figures["sample size"] = number(sweep.best_size)
    page = Page("How many clusters", recommendation(sweep, of_pixels), figures)
    titles = {
        "silhouette": "Silhouette",
        "calinski": "Calinski-Harabasz",
        "sse": "SSE per pixel" if of_pixels else "SSE per feature",
    }
    if not sweep.by_accuracy:
        _add_alternatives(page, sweep)
    if of_pixels:
        _add_settings(page, sweep)
    page.section(
        "How compact the clusters are",
        "The silhouette and the Calinski-Harabasz index are higher for clusters that stand apart. "
        "The SSE always falls; look for its bend."
        + (" There is a curve for each sample size." if of_pixels else ""),
    )
    for figure, title in titles.items():
        curves = zip(sweep.plan.sizes, sweep.mean(figure).T)
        series = [charts.Series(f"{size:,}", curve) for size, curve in curves]
        page.chart(charts.lines(sweep.counts, series, "Clusters", title))
    if not of_pixels:
        columns = {title: map(number, sweep.mean(name)[:, 0]) for name, title in titles.items()}
        page.table({"Clusters": sweep.counts, **columns})
    return page


def _add_alternatives(page: Page, sweep: Sweep) -> None:
    places = sweep.best_counts_above_two()
    if not places:
        return
    page.section(
        "The best numbers above 2",
        "The silhouette often favours 2, because most values have one main axis, such as rich to "
        "poor. A typology usually needs more: try these, and read what sets their clusters apart.",
    )
    silhouettes, explained = (
        sweep.mean(figure)[places, sweep.choice[1]] for figure in ("silhouette", "explained")
    )
    page.table(
        {
            "Clusters": [sweep.counts[place] for place in places],
            "Silhouette": [f"{silhouette:.3f}" for silhouette in silhouettes],
            "Variation accounted for": map(percent, explained),
        }
    )


def _add_settings(page: Page, sweep: Sweep) -> None:
    marks = (
        "Mean ± standard deviation over the repeats. ● cannot be told from the best. ! has fewer "
        f"than {PIXELS_PER_CLUSTER} sample pixels a cluster, too few to be stable."
    )
    if sweep.by_accuracy:
        page.section("Cross-validated accuracy of the balanced rule", marks)
        measures = {"overall": "Overall accuracy", "class_mean": "Class-mean accuracy"}
        for measure, title in measures.items():
            _add_heat_map(page, sweep, f"balanced_{measure}", title, percent)
        page.section("The rules side by side", f"With a sample of {sweep.best_size:,} pixels.")
        for measure, title in measures.items():
            series = [
                charts.Series(rule.value, sweep.mean(f"{rule}_{measure}")[:, sweep.choice[1]])
                for rule in LabelRule
            ]
            page.chart(charts.lines(sweep.counts, series, "Clusters", title, percent))
    else:
        page.section("Silhouette", marks)
        _add_heat_map(
            page, sweep, "silhouette", "Silhouette", lambda value: number(round(value, 3))
        )
