"""The reports on regions: how they were made, and whether they differ."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.cluster.profiles import Profiles
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...core.prepare.series import Labels
from ...core.regions.anova import Evaluation
from ...core.regions.hierarchy import Curve, Hierarchy, RegionPartition
from ...core.regions.islands import DETACHED
from ...core.regions.surrogates import SurrogateTest
from ..dendrogram import Dendrogram
from ..palettes import MAX_LEGEND_ROWS
from ..text import number, percent, probability
from . import charts
from .page import Page
from .profiles import add_profiles, mode_columns

CAVEAT = (
    "Regions built from the same values pass these tests even on noise, and neighbouring units are "
    "not independent, so a small p-value is no proof. Variables that played no part in making the "
    "regions are the fairer test."
)
_EXPLANATIONS = {
    "compactness": "Compactness is 4π × area / perimeter²: 1 for a disc, and near 0 for a thread.",
    "stability": "Stability is the share that stays together when only the random seed changes.",
    "rate": "The rate is the total count over the total base, with its exact 95% Poisson interval.",
}
_MAX_PAIRED_REGIONS = 80
_MERGERS = 50
# More rows than this are not read.
_MAX_LISTED = 100
_HEADINGS = {
    "units": "Units",
    "pixels": "Pixels",
    "total": "Total",
    "area_ha": "Hectares",
    "deviation": "From the mean",
    "compactness": "Compactness",
    "pieces": "Pieces",
    "stability": "Stability",
    "rate": "Rate",
    "rate_low": "Rate, at least",
    "rate_high": "Rate, at most",
}


@dataclass(frozen=True)
class RegionTable:
    """A row for each region or zone, in the report and in the layer of their outlines."""

    noun: str
    measures: dict[str, Array]
    """By the names of their fields."""
    variables: Labels
    means: Array
    """(regions, variables)."""
    legend: Legend | None
    """None if the regions are too many to have one."""
    profile: Callable[[], Profiles]
    """Called only for a report."""
    districts: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.means)

    def columns(self) -> dict[str, Any]:
        within = {"within": self.districts} if self.districts else {}
        values = mode_columns(self.variables, self.means)
        for variable, mean in zip(self.variables, self.means.T):
            values[f"mean_{variable.name}"] = mean
        numbers = self.legend.values if self.legend else np.arange(len(self)) + 1
        return {self.noun: numbers, **within, **self.measures, **values}


def _page(
    title: str,
    conclusion: str,
    figures: dict[str, str],
    table: RegionTable,
    fate: Array,
    picture: str,
) -> Page:
    if np.any(fate == DETACHED):
        conclusion += f" Detached pieces joined the nearest {table.noun}."
    if "compactness" in table.measures:
        figures["mean compactness"] = f"{table.measures['compactness'].mean():.3f}"
    page = Page(title, conclusion, figures)
    legend = table.legend if len(table) <= _MAX_LISTED else None
    page.map(picture, legend if len(set(legend.colours if legend else ())) == len(table) else None)
    add_measures(page, table)
    if legend and table.variables:
        add_profiles(page, table.noun, legend, table.variables, table.profile())
    return page


def add_measures(page: Page, table: RegionTable) -> None:
    measures = dict(table.measures)
    if np.array_equal(measures.get("total", ()), measures.get("units", [0])):
        del measures["total"]

    def cells(name: str, values: Array) -> list[str]:
        if name == "deviation":
            return [f"{100 * value:+.3g}%" for value in values]
        if name == "stability":
            return list(map(percent, values))
        return list(map(number, values.round(3) if name == "compactness" else values))

    def columns(shown: Callable[[Array], Array]) -> dict[str, list[str]]:
        return {
            _HEADINGS.get(name) or f"Sum of {name.removeprefix('sum_')}": cells(name, shown(values))
            for name, values in measures.items()
        }

    page.section(
        "Sizes and shapes",
        " ".join(_EXPLANATIONS[name] for name in measures if name in _EXPLANATIONS),
    )
    if table.legend is None or len(table) > _MAX_LISTED:
        ranks = ["Least", "Lower quartile", "Median", "Upper quartile", "Greatest"]
        page.table({"": ranks, **columns(_quartiles)})
    if table.legend:
        within = {"Within": table.districts} if table.districts else {}
        numbers = {table.noun.capitalize(): table.legend.values}
        page.table({**numbers, **within, **columns(np.asarray)}, table.legend.colours)


def _quartiles(values: Array) -> Array:
    known = values[np.isfinite(values)]
    return np.percentile(known, [0, 25, 50, 75, 100]) if len(known) else np.full(5, np.nan)


def zones_page(
    table: RegionTable, summary: str, figures: dict[str, str], fate: Array, picture: str
) -> Page:
    """`figures` follow those of the zones' sizes."""
    total = table.measures["total"]
    sizes = {
        "zones": number(len(table)),
        "smallest": number(total.min()),
        "largest": number(total.max()),
    }
    return _page("Zones", summary, {**sizes, **figures}, table, fate, picture)


def regions_page(
    partition: RegionPartition,
    hierarchy: Hierarchy,
    table: RegionTable,
    picture: str,
    monitor: Monitor,
) -> Page:
    count, r_squared = len(table), partition.r_squared
    conclusion = f"{count:,} contiguous regions hold {percent(r_squared)} of the variation."
    if partition.removed.any():
        conclusion += " The values of the islands and barriers count in no figure here."
    figures = {
        "regions": number(count),
        "R²": number(round(r_squared, 4)),
        "islands removed": number(partition.islands),
        "barriers removed": number(partition.barriers),
    }
    page = _page("Contiguous regions", conclusion, figures, table, partition.fate, picture)
    if table.legend is None or count > MAX_LEGEND_ROWS:
        return page

    monitor.check()
    top = Dendrogram.of(*hierarchy.mainland_tree(partition.options), _MERGERS)
    if len(top.leaf_x) <= 3 * _MERGERS and top.links:
        page.section(
            "The last mergers",
            "Plain merging, before clean-up and refinement. A leaf has the colour of the region "
            "that most of its units ended in.",
        )
        cuts = [count] + (
            [] if partition.sublabels is None else [int(partition.sublabels.max()) + 1]
        )
        colours = [table.legend.colours[label] for label in top.leaf_labels(partition.labels)]
        page.chart(charts.dendrogram(top, colours, cuts))
    monitor.check()
    curve = hierarchy.curve(partition.options, count)
    monitor.check()
    _add_curve(page, curve, hierarchy.curve(partition.options).elbow, count, r_squared)
    return page


def _add_curve(page: Page, curve: Curve, suggested: int, count: int, r_squared: float) -> None:
    def only_at(regions: int, values: Any) -> Array:
        nearest = np.abs(curve.counts - regions).argmin()
        return np.where(np.arange(len(curve.counts)) == nearest, values, np.nan)

    page.section(
        "R² against the number of regions",
        f"The curve bends at {suggested:,} regions, which is the suggested number. Past it, a "
        "further region adds less than the average one does.",
    )
    series = [
        charts.Series("Plain merging", curve.r_squared),
        charts.Series("Suggested", only_at(suggested, curve.r_squared), "#009e73"),
        charts.Series("This result", only_at(count, r_squared), "#d55e00"),
    ]
    page.chart(charts.lines(curve.counts, series, "Regions", "R²"))


def add_surrogates(page: Page, test: SurrogateTest | None) -> None:
    if test is None:
        return
    page.section(
        "Against surrogate maps",
        "The same merging and clean-up, without refinement, was run on maps that are as smooth as "
        "the real one but have no borders in them.",
    )
    verdict = "sharper than" if test.p <= 0.05 else "no sharper than what"
    page.paragraph(
        f"R² is {test.observed:.4f}, against {np.median(test.simulated):.4f} for the median of "
        f"{len(test.simulated)} surrogates (p = {test.p:.3f}). The regions are {verdict} smooth "
        "variation alone gives."
    )


def add_evaluation(
    page: Page, evaluation: Evaluation, legend: Legend, names: Sequence[str], alpha: float
) -> None:
    page.section("Do the regions differ?", CAVEAT)
    tests = evaluation.wilks, evaluation.pillai
    page.table(
        {
            "All variables together": ["Wilks' lambda", "Pillai's trace"],
            "Value": [number(test.statistic) for test in tests],
            "F": [number(test.f) for test in tests],
            "Degrees of freedom": [
                f"{number(t.numerator)} and {number(t.denominator)}" for t in tests
            ],
            "p": [probability(test.p) for test in tests],
        }
    )
    page.table(
        {
            "Variable": names,
            "R²": map(percent, evaluation.r_squared),
            "F": map(number, evaluation.f),
            "p": map(probability, evaluation.p),
        }
    )
    if len(legend) <= _MAX_PAIRED_REGIONS:
        page.section(
            "Pairs of regions",
            f"The number of variables, out of {len(names)}, in which two regions' least-squares "
            f"means do not differ at the {alpha:g} level, after Holm's adjustment.",
        )
        first, second, _, adjusted = evaluation.pairs()
        alike = np.full((len(legend),) * 2, np.nan)
        alike[first, second] = alike[second, first] = np.sum(~(adjusted < alpha), axis=1)
        codes = [str(value) for value in legend.values]
        page.matrix(("Region", "Region"), codes, codes, alike, 0.8 * alike / len(names), number)
