"""The part of a report that describes clusters, regions or zones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array, by_position
from ...core.cluster.profiles import Profiles
from ...core.legend import Legend
from ...core.prepare.band_names import BandLabel, categories_of
from ..text import UNDEFINED, number, short_names
from . import charts
from .page import Page

# More curves than this cannot be told apart, and more rows or columns than these are not read.
_MAX_CURVES, _MAX_HEAT_ROWS, _MAX_VARIABLES = 10, 100, 18
_COLUMNS_PER_TABLE = 6
_MAX_SERIES_CHARTS = 12
_MAX_TRAITS = _MAX_CATEGORIES = 3
# Variables whose means differ by more than this factor cannot share an axis.
_MAX_SIZE_RATIO = 10


def mode_columns(labels: Sequence[BandLabel], means: Array) -> dict[str, Any]:
    """Each group's commonest category in every such field. A category's mean is its share."""
    columns = {}
    for field, places in categories_of(labels).items():
        shares = np.nan_to_num(means[:, places])
        commonest = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
        columns[f"mode_{field}"] = by_position([labels[at].category for at in places], commonest)
    return columns


def add_profiles(
    page: Page, noun: str, legend: Legend, labels: Sequence[BandLabel], profiles: Profiles
) -> None:
    """What sets each group apart, a chart, and tables of means, medians and categories."""
    page.section(
        f"What sets each {noun} apart",
        "The variables in which it ranks furthest from the whole, with its median against the "
        "overall median.",
    )
    traits = [_traits(labels, profiles, group) for group in range(len(legend))]
    page.table({noun.capitalize(): legend.codes, "Marked by": traits}, legend.colours, "settings")
    numeric = [place for place, label in enumerate(labels) if label.category is None]
    if numeric:
        names = [label.name for label in labels]
        page.section("Signatures", f"Each {noun}'s mean in every band or field.")
        series = _series_of(labels, numeric)
        if series and len(legend) <= _MAX_CURVES:
            _add_series_charts(page, legend, names, profiles.mean, series)
        else:
            _add_chart(page, legend, names, profiles, numeric)
        _add_tables(page, noun, legend, names, profiles, numeric)
    _add_categories(page, noun, legend, labels, profiles.mean)


def _traits(labels: Sequence[BandLabel], profiles: Profiles, group: int) -> str:
    if np.isnan(profiles.median[group]).all():
        return "too small to describe"
    traits = []
    for place in profiles.distinguishing(group):
        label, is_high = labels[place], profiles.rank_score[group, place] > 0
        if label.category is None:
            own, overall = profiles.median[group, place], profiles.overall_median[place]
            level = "high" if is_high else "low"
            traits.append(f"{level} {label.name} ({number(own)} against {number(overall)})")
        elif is_high:
            own, overall = profiles.mean[group, place], profiles.overall_mean[place]
            traits.append(f"{label.source} {label.category} ({own:.0%} against {overall:.0%})")
    return "; ".join(traits[:_MAX_TRAITS]) or "near the whole in every variable"


def _series_of(labels: Sequence[BandLabel], numeric: list[int]) -> dict[str, list[int]]:
    """The places of each band's dates, if the variables are a time series of several bands."""
    series: dict[str, list[int]] = {}
    for place in numeric:
        series.setdefault(labels[place].variable, []).append(place)
    is_series = all(labels[place].step is not None for place in numeric)
    return series if is_series and 1 < len(series) <= _MAX_SERIES_CHARTS else {}


def _add_series_charts(
    page: Page, legend: Legend, names: Sequence[str], means: Array, series: dict[str, list[int]]
) -> None:
    """A chart for each band. In a single one the bands would zigzag, and hide the seasons."""
    drawn = []
    for band, places in series.items():
        curves = [
            charts.Series(*row) for row in zip(legend.names, means[:, places], legend.colours)
        ]
        dates = short_names([names[place] for place in places])
        drawn.append(charts.lines(dates, curves, "", f"Mean {band}", small=True))
    page.chart("".join(drawn) + charts.key(legend.names, legend.colours))


def _add_chart(
    page: Page, legend: Legend, names: Sequence[str], profiles: Profiles, numeric: list[int]
) -> None:
    names, means = [names[at] for at in numeric], profiles.mean[:, numeric]
    scores = np.nan_to_num(profiles.score[:, numeric])
    if len(legend) > _MAX_CURVES:
        shown = slice(_MAX_HEAT_ROWS)
        page.chart(charts.heat_map(legend.names[shown], legend.colours, names, means, scores))
        return
    size, unit = np.abs(np.nan_to_num(means)).max(axis=0), "Mean, in the input's units"
    if size.max() > _MAX_SIZE_RATIO * size.min():
        means, unit = scores, "Mean, in standard deviations from the overall mean"
    series = [charts.Series(*row) for row in zip(legend.names, means, legend.colours)]
    page.chart(charts.lines(names, series, "", unit))


def _add_tables(
    page: Page,
    noun: str,
    legend: Legend,
    names: Sequence[str],
    profiles: Profiles,
    numeric: list[int],
) -> None:
    def add(columns: dict[int, list[str]]) -> None:
        for start in range(0, len(shown), _COLUMNS_PER_TABLE):
            # The space keeps a name apart from the first heading.
            part = {f"{names[at]} ": columns[at] for at in shown[start:][:_COLUMNS_PER_TABLE]}
            rows = [*legend.codes, "All"]
            page.table({noun.capitalize(): rows, **part}, [*legend.colours, "none"])

    contrast = np.nan_to_num(profiles.rank_score**2).sum(axis=0)
    shown = sorted(sorted(numeric, key=lambda place: -contrast[place])[:_MAX_VARIABLES])
    if len(shown) < len(numeric):
        page.paragraph(
            f"The tables show the {len(shown)} variables, of {len(numeric)}, that differ most."
        )
    means = np.vstack([profiles.mean, profiles.overall_mean])
    # The mean of a centred variable is 0 but for rounding.
    means[np.abs(means) < 1e-9 * profiles.overall_deviation] = 0
    add({at: list(map(number, means[:, at])) for at in shown})
    page.section(
        "Medians",
        "In brackets is the index: the median as a percentage of the overall median, so that 200 "
        "is twice the usual value. A variable with negative values has none.",
    )
    index = profiles.index
    add(
        {
            at: [
                *map(_with_index, profiles.median[:, at], index[:, at]),
                number(profiles.overall_median[at]),
            ]
            for at in shown
        }
    )


def _with_index(median: float, index: float) -> str:
    return f"{number(median)} ({index:,.0f})" if np.isfinite(index) else number(median)


def _add_categories(
    page: Page, noun: str, legend: Legend, labels: Sequence[BandLabel], means: Array
) -> None:
    def commonest(places: list[int], row: Array) -> str:
        ranked = sorted(places, key=lambda place: -row[place])[:_MAX_CATEGORIES]
        shown = [f"{labels[at].category} ({row[at]:.0%})" for at in ranked if row[at] > 0.005]
        return ", ".join(shown) or UNDEFINED

    columns = {
        f"{field} ": [commonest(places, row) for row in means]
        for field, places in categories_of(labels).items()
    }
    if columns:
        page.section("Categories", f"The commonest in each {noun}, with their shares of it.")
        page.table({noun.capitalize(): legend.codes, **columns}, legend.colours)
