"""The report of a k-means run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array, by_position, ratio
from ...core.cluster.kmeans import KMeansFit
from ...core.cluster.nearest import Distance
from ...core.cluster.signatures import Signatures, closest_pairs
from ...core.legend import Legend
from ...core.prepare.band_names import categories_of
from ...core.prepare.series import Labels
from ..text import UNDEFINED, number, percent
from . import charts
from .page import Page

_MAX_CURVES = 60
_MAX_MEAN_COLUMNS = 8
_CATEGORIES_SHOWN = 3


def ending(fit: KMeansFit) -> str:
    if fit.converged:
        return f"The clusters settled after {len(fit.history)} iterations."
    return f"The clusters had not settled when the limit of {len(fit.history)} iterations came."


def add_profiles(page: Page, legend: Legend, names: Sequence[str], means: Array) -> None:
    """A curve for each group across the variables, standardised if their units differ widely."""
    size, unit = np.abs(np.nan_to_num(means)).max(axis=0), "Mean, in the input's units"
    if size.max() > 10 * size.min():
        means = np.nan_to_num(ratio(means - np.nanmean(means, axis=0), np.nanstd(means, axis=0)))
        unit = "Mean, in standard deviations from the average of the means"
    series = [charts.Series(*row) for row in zip(legend.names, means, legend.colours)]
    page.chart(charts.lines(list(names), series[:_MAX_CURVES], "", unit))


def mean_columns(names: Sequence[str], means: Array) -> dict[str, list[str]]:
    """As many of the means as fit on a page. The space keeps a name apart from other headings."""
    shown = list(zip(names, means.T))[:_MAX_MEAN_COLUMNS]
    return {f"{name} ": list(map(number, column)) for name, column in shown}


def numeric_part(labels: Labels, means: Array) -> tuple[list[str], Array]:
    """The names and the means of the variables that are not categories."""
    numeric = [place for place, label in enumerate(labels) if label.category is None]
    return [labels[place].name for place in numeric], means[:, numeric]


def mode_columns(labels: Labels, means: Array) -> dict[str, Any]:
    """Each group's commonest category in every such field. A category's mean is its share."""
    columns = {}
    for field, places in categories_of(labels).items():
        shares = np.nan_to_num(means[:, places])
        commonest = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
        columns[f"mode_{field}"] = by_position([labels[at].category for at in places], commonest)
    return columns


def add_categories(page: Page, noun: str, legend: Legend, labels: Labels, means: Array) -> None:
    def commonest(places: list[int], row: Array) -> str:
        ranked = sorted(places, key=lambda place: -row[place])[:_CATEGORIES_SHOWN]
        shown = [f"{labels[at].category} ({row[at]:.0%})" for at in ranked if row[at] > 0.005]
        return ", ".join(shown) or UNDEFINED

    columns = {
        f"{field} ": [commonest(places, row) for row in means]
        for field, places in categories_of(labels).items()
    }
    if columns:
        page.section("Categories", f"The commonest in each {noun}, with their shares of it.")
        page.table({noun.capitalize(): legend.codes, **columns}, legend.colours)


def cluster_report(
    fit: KMeansFit,
    legend: Legend,
    labels: Labels,
    signatures: Signatures,
    hectares: Array,
    sse: float,
    share: float,
    sample: Array,
    picture: str,
) -> Page:
    """`share` is of the variation, which the clusters account for."""
    total, explained = signatures.count.sum(), percent(share)
    page = Page(
        "K-means clusters",
        f"{len(legend)} clusters account for {explained} of the variation. {ending(fit)}",
        {
            "clusters": number(len(legend)),
            "variation accounted for": explained,
            "sum of squared errors (SSE)": number(sse),
            "pixels or features": number(total),
        },
    )
    page.map(picture, legend)

    names, means = numeric_part(labels, signatures.mean)
    page.section("Signatures", "Each cluster's mean in every band or field." * bool(names))
    if names:
        add_profiles(page, legend, names, means)
    columns: dict[str, Any] = {"Cluster": legend.codes, "Count": map(number, signatures.count)}
    if np.isfinite(hectares).any():
        columns["Hectares"] = map(number, hectares)
    page.table({**columns, **mean_columns(names, means)}, legend.colours)
    add_categories(page, "cluster", legend, labels, signatures.mean)

    pairs = closest_pairs(fit.centres, sample)
    page.section(
        "Hardest to separate",
        "Separation is the distance between two centres over the sum of the clusters' standard "
        "deviations in that direction. Under about 2, they are slices of one cloud.",
    )
    page.table(
        {
            "Clusters": [f"{first + 1} and {second + 1}" for first, second, _ in pairs],
            "Separation": [f"{separation:.2f}" for _, _, separation in pairs],
        }
    )

    cost = "SSE" if fit.centres.distance is Distance.EUCLIDEAN else "Total city-block distance"
    lowest, steps = min(fit.history), range(1, len(fit.history) + 1)
    page.section(
        "Convergence",
        f"{cost} of the rows that were fitted, at each iteration. Its lowest is {number(lowest)}.",
    )
    # After a good start the cost itself moves too little for an axis to show.
    excess = charts.Series(cost, np.subtract(fit.history, lowest))
    page.chart(charts.lines(steps, [excess], "Iteration", f"{cost} above the lowest"))
    return page
