"""The report of an accuracy assessment."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.accuracy.comparison import Comparison
from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.accuracy.estimators import Estimate
from ...core.accuracy.result import AccuracyResult
from ...core.arrays import Array, ratio
from ...core.errors import listed
from ...core.legend import UNCLASSIFIED, Legend
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR
from ..text import UNDEFINED, between, hectares, number, percent, points, probability
from . import charts
from .page import Page

_AXES = ("Map (rows)", "Reference (columns)")


def shading(matrix: ErrorMatrix) -> Array:
    """By each cell's share of its reference class. The root lets small errors show."""
    return 0.85 * np.sqrt(ratio(matrix.cells, matrix.reference))


def _is_agreement(result: AccuracyResult) -> bool:
    return result.training_share > 0.5


def title(result: AccuracyResult) -> str:
    return "Agreement with the training sites" if _is_agreement(result) else "Accuracy"


def _with_bounds(estimate: Estimate) -> str:
    bounds = f" (95% bounds {between(estimate.low, estimate.high)})"
    return percent(estimate.value) + (bounds if np.isfinite(estimate.low) else "")


def _kappa(result: AccuracyResult) -> str:
    kappa = result.assessment.kappa.value
    return f"{kappa:.3f}" if np.isfinite(kappa) else "undefined"


def untested_classes(result: AccuracyResult) -> str:
    on_map = int(np.sum(result.mapped_hectares > 0))
    return (
        f"No test site has {len(result.untested)} of the map's {on_map} classes: "
        f"{listed(result.untested)}."
    )


def conclusion(result: AccuracyResult) -> str:
    if result.misses_most_classes:
        return (
            f"This test cannot say how accurate the map is. {untested_classes(result)} Add sites "
            "of those, or draw a sample of the map."
        )
    text = (
        f"Overall {title(result).lower()} is {_with_bounds(result.assessment.overall)}, the "
        f"class mean {percent(result.assessment.matrix.class_mean)} and kappa {_kappa(result)}."
    )
    if result.untested and result.sites:
        text += f" {untested_classes(result)}"
    if _is_agreement(result):
        text += " These sites trained the map, so that flatters it."
        if result.cross_validated is not None:
            text += f" Its cross-validated accuracy is {percent(result.cross_validated)}."
    elif result.training_share:
        text += (
            f" Of the {result.unit}, {percent(result.training_share)} lie in sites that trained "
            "the map, and are counted."
        )
    elif result.independent is None:
        text += (
            " Whether the reference is independent is unknown, for want of the sites that "
            "trained the map."
        )
    return text


def accuracy_report(result: AccuracyResult, picture: str, shown_legend: Legend) -> Page:
    page = Page(title(result), f"{conclusion(result)} {_scope(result)}", _headlines(result))
    if result.comparison:
        page.section("Is the second map better?")
        page.paragraph(_answer(result.comparison))
    _add_accuracies(page, result)
    if result.sample is not None:
        _add_areas(page, result)
    _add_counts(page, result)
    page.section("The map")
    if result.ground.mapped[-1]:
        shown_legend = replace(
            shown_legend,
            codes=(*shown_legend.codes, 0),
            names=(*shown_legend.names, UNCLASSIFIED),
            colours=(*shown_legend.colours, UNCLASSIFIED_COLOUR),
        )
    page.map(picture, shown_legend)
    page.section("Methods")
    page.paragraph(_methods(result))
    return page


def _headlines(result: AccuracyResult) -> dict[str, str]:
    assessment, ground = result.assessment, result.ground
    independent = {True: "yes", False: "no", None: "unknown"}[result.independent]
    if result.training_share and not _is_agreement(result):
        independent = percent(1 - result.training_share)
    figures = {
        "overall": percent(assessment.overall.value),
        "class mean": percent(assessment.matrix.class_mean),
        "kappa": _kappa(result),
        "independent": independent,
    }
    if result.misses_most_classes:
        figures = {"classes not tested": str(len(result.untested)), "independent": independent}
    if _is_agreement(result):
        figures["cross-validated accuracy"] = percent(result.cross_validated)
    assessed = f"{hectares(ground.assessed)} ha" if ground.assessed else _basis(result)
    return {**figures, "assessed": assessed, "masked": f"{hectares(ground.masked)} ha"}


def _scope(result: AccuracyResult) -> str:
    ground, mapped = result.ground, result.ground.mapped.sum()
    if result.sample is None and result.sites:
        text = f"The figures describe the test sites only; the map covers {hectares(mapped)} ha"
    elif np.isclose(ground.assessed, mapped, rtol=1e-3) and not ground.training:
        text = f"The figures describe all {hectares(mapped)} ha that are mapped"
    else:
        text = (
            f"The figures describe {hectares(ground.assessed)} of the {hectares(mapped)} ha that "
            "are mapped"
        )
    if ground.training:
        text += f", without the {hectares(ground.training)} ha of training sites"
    if ground.masked:
        share = percent(ground.masked / (ground.masked + mapped))
        text += (
            f". Another {hectares(ground.masked)} ha, {share} of the layer, are masked or have no "
            "data, and were not assessed"
        )
    return text + "."


def _basis(result: AccuracyResult) -> str:
    total = result.counts.cells.sum()
    basis = f"{number(total)} {result.unit}"
    if result.sites and result.unit in ("points", "sites"):
        return basis if result.sites >= round(total) else f"{basis} in {result.sites:,} groups"
    return f"{basis} in {result.sites:,} sites" if result.sites else basis


def _methods(result: AccuracyResult) -> str:
    """Whole in itself, and in the past tense, to be pasted into a paper."""
    assessment, ground = result.assessment, result.ground
    text = [f"The map was assessed against {result.method}: {_basis(result)}."]
    if result.independent:
        text.append("No reference data shared ground with the sites that trained the map.")
    elif result.training_share:
        text.append(f"Of these, {percent(result.training_share)} had also trained the map.")
    if ground.masked:
        text.append(f"The {hectares(ground.masked)} ha that were masked were not assessed.")
    if result.sample is not None:
        text.append(
            f"Accuracies and class areas were estimated for {hectares(ground.assessed)} ha, with "
            "each sample unit weighted by the area that it stands for."
        )
        if ground.training:
            text.append(
                f"The {hectares(ground.training)} ha of training sites were outside the sampling "
                "frame, and were added to the class areas as mapped."
            )
        text.append("The 95% bounds are profile likelihood intervals over the strata.")
    elif result.sites:
        text.append(
            "This was no probability sample, so the accuracies hold for those sites and areas were "
            "not adjusted. The 95% bounds are empirical likelihood intervals over whole sites."
        )
    else:
        text.append("This was a census, weighted by area, and has no sampling error.")
    if assessment.matrix.unclassified:
        text.append(
            f"Unclassified ground ({percent(assessment.matrix.unclassified)}) counted as error."
        )
    if result.misses_most_classes:
        text.append(untested_classes(result))
    else:
        text.append(
            f"Overall {title(result).lower()} was {_with_bounds(assessment.overall)}, with "
            f"{percent(assessment.matrix.quantity)} quantity and "
            f"{percent(assessment.matrix.allocation)} allocation disagreement (Pontius and "
            "Millones 2011)."
        )
    text.append("The assessment was made with the LandClass plugin for QGIS.")
    return " ".join(text)


def _answer(comparison: Comparison) -> str:
    difference, p = comparison.difference, comparison.p
    both = (
        f"On the ground that both cover, the first map is {percent(comparison.first)} right and "
        f"the second {percent(comparison.first + difference.value)}: {points(difference.value)} "
        "points"
    )
    if not np.isfinite(p):
        return f"{both}."
    answer = "Yes" if difference.value > 0 else "No, it is worse"
    return (
        f"{answer if p < 0.05 else 'No difference is shown'}. {both} (95% bounds "
        f"{between(difference.low, difference.high, points)}; p {probability(p)} by "
        f"{comparison.test})."
    )


def _add_accuracies(page: Page, result: AccuracyResult) -> None:
    assessment, names = result.assessment, result.legend.names
    has_bounds, estimated = np.isfinite(assessment.overall.low), result.sample is not None
    page.section(
        "Estimated accuracy of each class" if estimated else "Accuracy of each class",
        "Producer's accuracy is the share of a class's area that the map finds; user's accuracy is "
        "the share of the mapped class that is right. A dash is undefined."
        + (" Bars are 95% bounds." if has_bounds else ""),
    )
    rates = {"Producer's": assessment.producers, "User's": assessment.users}
    panels = [(f"{name} accuracy", *np.array(rate)[:, [0, 2, 3]].T) for name, rate in rates.items()]
    page.chart(charts.intervals(names, panels))
    columns = {"Class": list(names)}
    for name, rate in rates.items():
        columns[name] = [percent(estimate.value) for estimate in rate]
        if has_bounds:
            columns[f"{name} bounds"] = [between(estimate.low, estimate.high) for estimate in rate]
    columns["F1"] = list(map(percent, assessment.matrix.f1))
    columns["Loses most area to"] = [name or UNDEFINED for name in result.confusions]
    if not estimated:
        columns["Share of the reference"] = list(map(percent, assessment.matrix.shares.sum(axis=0)))
        columns["Mapped hectares"] = list(map(hectares, result.mapped_hectares))
    page.table(columns)


def _add_areas(page: Page, result: AccuracyResult) -> None:
    matrix, names, areas = result.assessment.matrix, result.legend.names, result.areas
    page.section("Estimated area of each class, in hectares", "Adjusted for the map's errors.")
    page.table(
        {
            "Class": names,
            "Mapped": map(hectares, result.mapped_hectares),
            "Adjusted": [hectares(area.value) for area in areas],
            "95% bounds": [between(area.low, area.high, hectares) for area in areas],
        }
    )
    page.section("Estimated error matrix, in shares of the area")
    page.matrix(
        axes=_AXES,
        rows=result.row_names,
        columns=names,
        values=matrix.shares,
        shade=shading(matrix),
        style=lambda share: f"{share:.4f}",
        totals=True,
    )


def _add_counts(page: Page, result: AccuracyResult) -> None:
    counts, names = result.counts, result.legend.names
    heading, note = f"Error matrix, in {result.unit}", ""
    if result.sample is not None:
        heading = f"The sample as counted, in {result.unit}"
        note = (
            "These are not estimates: a point of a small stratum stands for less ground than one "
            f"of a large stratum. Counted alike, {percent(counts.overall)} are right."
        )
    page.section(heading, note)
    page.matrix(
        axes=_AXES,
        rows=result.row_names,
        columns=names,
        values=counts.cells,
        shade=shading(counts),
        style=hectares if result.unit == "hectares" else number,
        totals=True,
    )
    if result.sample is None:
        return

    def right_of(totals: Array) -> list[str]:
        return [
            f"{number(right)} / {number(total)}" for right, total in zip(counts.correct, totals)
        ]

    page.table(
        {
            "Class": names,
            "Correct / in the reference": right_of(counts.reference),
            "Producer's, as counted": map(percent, counts.producers),
            "Correct / on the map": right_of(counts.mapped),
            "User's, as counted": map(percent, counts.users),
            "Share of the reference": map(percent, counts.shares.sum(axis=0)),
        }
    )
