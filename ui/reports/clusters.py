"""The report of a k-means run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.cluster.kmeans import KMeansFit
from ...core.cluster.nearest import Distance
from ...core.cluster.profiles import Profiles
from ...core.cluster.signatures import closest_pairs
from ...core.legend import Legend
from ...core.prepare.series import Labels
from ..text import number, percent
from . import charts
from .page import Page
from .profiles import add_profiles


@dataclass(frozen=True)
class ClusterFigures:
    count: Array
    hectares: Array
    """NaN where the features have no area."""
    sse: float
    explained: float
    """The share of the variation that the clusters account for."""
    profiles: Profiles


def cluster_report(
    fit: KMeansFit,
    legend: Legend,
    labels: Labels,
    figures: ClusterFigures,
    sample: Array,
    picture: str,
) -> Page:
    total, explained = figures.count.sum(), percent(figures.explained)
    page = Page(
        "K-means clusters",
        f"{len(legend)} clusters account for {explained} of the variation. {fit.ending}",
        {
            "clusters": number(len(legend)),
            "variation accounted for": explained,
            "sum of squared errors (SSE)": number(figures.sse),
            "pixels or features": number(total),
        },
    )
    page.map(picture, legend)
    page.section("Sizes")
    columns: dict[str, Any] = {
        "Cluster": legend.codes,
        "Count": map(number, figures.count),
        "Share": map(percent, figures.count / total),
    }
    if np.isfinite(figures.hectares).any():
        columns["Hectares"] = map(number, figures.hectares)
    page.table(columns, legend.colours)
    add_profiles(page, "cluster", legend, labels, figures.profiles)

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
