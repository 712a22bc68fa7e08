"""The report of a sweep over cluster counts, and for pixels over sample sizes too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import ratio
from ...core.cluster.labelling import LabelRule
from ...core.cluster.sweep import PIXELS_PER_CLUSTER, Sweep
from ..text import number, percent
from . import charts
from .page import Page

# Slices of one normal cloud reach about this in two variables, and less in more.
_WEAK_SILHOUETTE = 0.35


def recommendation(found: Sweep, of_pixels: bool) -> str:
    advice = f"Use {found.best_count} clusters"
    if of_pixels:
        advice += f" and a sample of {found.best_size:,} pixels"
    if found.by_accuracy:
        return (
            f"{advice}: the simplest setting that cannot be told from the best, with a "
            f"cross-validated accuracy of {percent(found.mean('balanced_overall')[found.choice])}."
        )
    silhouette = found.mean("silhouette")[found.choice]
    advice += f": that number has the best silhouette, {silhouette:.2f}."
    if not silhouette > _WEAK_SILHOUETTE:
        advice += " That is low: the groups shade into each other, so other numbers may serve too."
    return f"{advice} A land-cover map usually needs more." if of_pixels else advice


def _add_heat_map(
    page: Page, found: Sweep, figure: str, title: str, style: Callable[[Any], str]
) -> None:
    means, spreads = found.mean(figure), found.spread(figure)
    marks = np.char.add(np.where(found.as_good, " ●", ""), np.where(found.unstable, " !", ""))
    cells = np.array(
        [
            [f"{style(mean)} ± {style(spread)}{mark}" for mean, spread, mark in zip(*row)]
            for row in zip(means, spreads, marks)
        ]
    )
    known = np.nan_to_num(means, nan=np.nan_to_num(means).max())
    shade = 0.55 * ratio(known - known.min(), np.ptp(known))
    rows = [str(count) for count in found.counts]
    columns = [f"{size:,}" for size in found.plan.sizes]
    page.matrix(("Clusters", f"{title}, by sample size"), rows, columns, cells, shade, str)


def sweep_report(found: Sweep, of_pixels: bool) -> Page:
    figures = {"clusters": number(found.best_count)}
    if of_pixels:
        figures["sample size"] = number(found.best_size)
    page = Page("How many clusters", recommendation(found, of_pixels), figures)
    titles = {
        "silhouette": "Silhouette",
        "calinski": "Calinski-Harabasz",
        "sse": "SSE per pixel" if of_pixels else "SSE per feature",
    }
    if of_pixels:
        _add_settings(page, found)
    page.section(
        "How compact the clusters are",
        "The silhouette and the Calinski-Harabasz index are higher for clusters that stand apart. "
        "The SSE always falls; look for its bend."
        + (" There is a curve for each sample size." if of_pixels else ""),
    )
    for figure, title in titles.items():
        curves = zip(found.plan.sizes, found.mean(figure).T)
        series = [charts.Series(f"{size:,}", curve) for size, curve in curves]
        page.chart(charts.lines(found.counts, series, "Clusters", title))
    if not of_pixels:
        columns = {title: map(number, found.mean(name)[:, 0]) for name, title in titles.items()}
        page.table({"Clusters": found.counts, **columns})
    return page


def _add_settings(page: Page, found: Sweep) -> None:
    marks = (
        "Mean ± standard deviation over the repeats. ● cannot be told from the best. ! has fewer "
        f"than {PIXELS_PER_CLUSTER} sample pixels a cluster, too few to be stable."
    )
    if found.by_accuracy:
        page.section("Cross-validated accuracy of the balanced rule", marks)
        measures = {"overall": "Overall accuracy", "class_mean": "Class-mean accuracy"}
        for measure, title in measures.items():
            _add_heat_map(page, found, f"balanced_{measure}", title, percent)
        page.section("The rules side by side", f"With a sample of {found.best_size:,} pixels.")
        for measure, title in measures.items():
            series = [
                charts.Series(rule.value, found.mean(f"{rule}_{measure}")[:, found.choice[1]])
                for rule in LabelRule
            ]
            page.chart(charts.lines(found.counts, series, "Clusters", title, percent))
    else:
        page.section("Silhouette", marks)
        _add_heat_map(
            page, found, "silhouette", "Silhouette", lambda value: number(round(value, 3))
        )
