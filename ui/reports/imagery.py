"""The reports of filling gaps and deriving bands."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...core.errors import listed
from ...core.prepare import series
from ...core.prepare.components import Components
from ...core.prepare.indices import FORMULAS, Index
from ..text import number, percent
from . import charts
from .page import Page

_MAX_LOADINGS = 8


def gaps_report(labels: series.Labels, hidden: Array | None, written: Sequence[str]) -> Page:
    """`hidden` is the share of gaps in each band of the series, if there is one."""
    if hidden is None:
        page = Page("Mosaic", "The scenes are one image.", {"bands written": number(len(written))})
        _add_bands(page, written)
        return page
    dated = [label for label in labels if label.step is not None]
    times = np.array([label.time for label in dated])
    names = {label.time: series.time_text(label) for label in dated}
    dates = [names[time] for time in sorted(names)]
    clear = [1 - hidden[times == time].mean() for time in sorted(names)]
    page = Page(
        "Gaps filled",
        f"The series has {series.describe_dates(labels)}.",
        {
            "dates": number(len(dates)),
            "of the values were clear": percent(1 - hidden.mean()),
            "bands written": number(len(written)),
        },
    )
    page.section("Clear ground", "On each date, as a share of the pixels that get a result.")
    since = [time - times.min() for time in sorted(names)]
    axis = f"{'Days' if series.is_dated(labels) else 'Dates'} since the first"
    page.chart(charts.lines(since, [charts.Series("Clear", clear)], axis, "Clear", percent))
    page.table({"Date": dates, "Clear": map(percent, clear)})
    _add_bands(page, written)
    return page


def derived_report(
    written: Sequence[str], wanted: Sequence[Index], pca: Components | None, bands: Sequence[str]
) -> Page:
    figures = {"bands written": number(len(written))}
    if pca:
        figures[f"of the variance in {len(pca.shares)} components"] = percent(pca.shares.sum())
    page = Page("Derived bands", f"The new bands are {listed(written)}.", figures)
    if wanted:
        page.section("Indices", "Of reflectance from 0 to 1.")
        formulas = [f"is {FORMULAS[index]}" for index in wanted]
        page.table({"Index": [index.name for index in wanted], "": formulas}, css="settings")
    if pca:
        names = [f"PC{place}" for place in range(1, len(pca.shares) + 1)]
        page.section("Principal components", "Each one's share of the scaled bands' variance.")
        running = map(percent, np.cumsum(pca.shares))
        page.table({"Component": names, "Share": map(percent, pca.shares), "So far": running})
        page.section("Loadings", "A component is the sum of (band − mean) / scale × loading.")
        shown = list(zip(names, pca.loadings))[:_MAX_LOADINGS]
        page.chart(
            charts.lines(
                list(bands), [charts.Series(*component) for component in shown], "", "Loading"
            )
        )
        page.table(
            {
                "Band": bands,
                "Mean": map(number, pca.mean),
                "Scale": map(number, pca.scale),
                **{name: [f"{value:.4f}" for value in row] for name, row in shown},
            }
        )
    _add_bands(page, written)
    return page


def _add_bands(page: Page, names: Sequence[str]) -> None:
    page.section("Bands written")
    page.paragraph("; ".join(f"{place}: {name}" for place, name in enumerate(names, 1)))
