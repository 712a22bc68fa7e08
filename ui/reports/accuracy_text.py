"""An accuracy assessment in words: its conclusion, its scope and its methods."""

from __future__ import annotations

import numpy as np

from ...core.accuracy.estimators import Estimate
from ...core.accuracy.interpreters import InterpreterAgreement
from ...core.accuracy.result import AccuracyResult, Unanswered
from ...core.errors import listed
from ..text import between, hectares, number, percent


def is_agreement(result: AccuracyResult) -> bool:
    return result.training_share > 0.5


def title(result: AccuracyResult) -> str:
    return "Agreement with the training sites" if is_agreement(result) else "Accuracy"


def _with_bounds(estimate: Estimate) -> str:
    bounds = f" (95% bounds {between(estimate.low, estimate.high)})"
    return percent(estimate.value) + (bounds if np.isfinite(estimate.low) else "")


def kappa_text(result: AccuracyResult) -> str:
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
        f"class mean {percent(result.assessment.matrix.class_mean)} and kappa {kappa_text(result)}."
    )
    if result.untested and result.sites:
        text += f" {untested_classes(result)}"
    if result.unanswered:
        text += f" {_unanswered(result.unanswered)}"
    if is_agreement(result):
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


def scope(result: AccuracyResult) -> str:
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


def basis(result: AccuracyResult) -> str:
    total = result.counts.cells.sum()
    amount = f"{number(total)} {result.unit}"
    if result.sites and result.unit in ("points", "sites"):
        return amount if result.sites >= round(total) else f"{amount} in {result.sites:,} groups"
    return f"{amount} in {result.sites:,} sites" if result.sites else amount


def methods(result: AccuracyResult) -> str:
    """Whole in itself, and in the past tense, to be pasted into a paper."""
    assessment, ground = result.assessment, result.ground
    text = [f"The map was assessed against {result.method}: {basis(result)}."]
    if result.independent:
        text.append("No reference data shared ground with the sites that trained the map.")
    elif result.training_share:
        text.append(f"Of these, {percent(result.training_share)} had also trained the map.")
    if result.unanswered:
        text.append(f"Another {result.unanswered.points:,} points had no answer and were left out.")
    if result.interpreters:
        text.append(interpreters_agreed(result.interpreters))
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
        if result.by_zone:
            text.append("Areas by zone came from the same sample, by domain estimation.")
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


def _unanswered(blank: Unanswered) -> str:
    return (
        f"No answer was given at {blank.points:,} of the points, which stand for "
        f"{hectares(blank.hectares)} ha. The estimates take them to be like the others. If the map "
        f"is wrong at all of them its accuracy is {percent(blank.worst)}, and if right "
        f"{percent(blank.best)}."
    )


def interpreters_agreed(agreement: InterpreterAgreement) -> str:
    """In the past tense, as it is part of the methods."""
    text = (
        f"A second interpreter answered {agreement.points:,} of the points, and agreed with the "
        f"first on {_with_bounds(agreement.share)}."
    )
    if agreement.unsettled:
        text += (
            f" At {agreement.unsettled:,} the dispute was not settled, and the first answer stood."
        )
    elif agreement.disputes:
        text += " Every dispute was settled before the assessment."
    return text
