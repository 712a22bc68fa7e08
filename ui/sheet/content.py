"""What a sheet says: its legend's rows, and its account of the accuracy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.legend import Legend, class_key
from ...geodata.deliver.class_table import StoredAssessment
from ..text import between, hectares, number, percent, tr


@dataclass(frozen=True)
class LegendRow:
    name: str
    hectares: float


@dataclass(frozen=True)
class SheetContent:
    title: str
    subtitle: str
    credit: str
    rows: Sequence[LegendRow]
    """In the order of the layer's own legend."""
    is_listed: bool
    """False where the colours repeat, so that a list of them would tell nothing."""
    accuracy: str = ""
    table: Sequence[Sequence[str]] = ()
    """Its first row is the heading."""
    has_blanks: bool = False
    """Whether some of a raster has no data."""

    def listed(self, most: int) -> list[int]:
        """The places of the largest rows, in their own order."""
        order = np.argsort([-row.hectares for row in self.rows], kind="stable")
        return sorted(order[:most].tolist()) if self.is_listed else []

    def legend_note(self, listed: Sequence[int]) -> str:
        areas = np.array([row.hectares for row in self.rows])
        total = tr("Total: {} ha.").format(hectares(areas.sum()))
        if self.has_blanks:
            total += " " + tr("Blank areas have no data.")
        if not listed:
            sizes = (hectares(areas.min()), hectares(areas.max()), hectares(np.median(areas)))
            summary = tr("{} areas, from {} to {} ha; the median is {} ha. Colours repeat.")
            return f"{summary.format(number(len(areas)), *sizes)} {total}"
        if len(rest := np.delete(areas, listed)):
            summary = tr("Not listed: {} smaller classes, with {} ha.")
            return f"{summary.format(number(len(rest)), hectares(rest.sum()))} {total}"
        return total


def accuracy_text(assessment: StoredAssessment) -> str:
    overall, low, high, size, independent = (
        assessment.figures[name][0]
        for name in ("overall", "overall_low", "overall_high", "sample_size", "independent")
    )
    sentences = []
    if np.isfinite(overall):
        bounds = tr(" (95% bounds: {})").format(between(low, high)) if low < high else ""
        sentences.append(tr("Overall accuracy: {}{}.").format(percent(overall), bounds))
    if assessment.design:
        count = f", n = {number(size)}" if size > 0 else ""
        sentences.append(tr("Assessed on {}{}.").format(assessment.design, count))
    if (unanswered := assessment.figures["unanswered"][0]) > 0:
        text = tr("Points with no answer: {}. If the map is wrong at all of them, it is {} right.")
        worst = assessment.figures["overall_worst"][0]
        sentences.append(text.format(number(unanswered), percent(worst)))
    if assessment.is_adjusted:
        sentences.append(tr("Adjusted areas allow for the map's errors; quote those."))
    else:
        sentences.append(tr("The figures hold for the ground that was tested, not the whole map."))
    if independent == 0:
        sentences.append(tr("The test is not independent of the training, and flatters the map."))
    return " ".join(sentences)


def accuracy_table(assessment: StoredAssessment, legend: Legend) -> list[list[str]]:
    """A class that the table gives by its code gets the legend's name."""
    figures, known = assessment.figures, legend.positions()
    names = [
        legend.names[known[class_key(name)]] if class_key(name) in known else name
        for name in assessment.classes
    ]
    columns = {tr("Class"): names, tr("Mapped, ha"): list(map(hectares, figures["mapped_ha"]))}
    if assessment.is_adjusted:
        bounds = zip(figures["area_ha_low"], figures["area_ha_high"])
        columns[tr("Adjusted, ha")] = list(map(hectares, figures["area_ha"]))
        columns[tr("95% bounds, ha")] = [between(low, high, hectares) for low, high in bounds]
    columns[tr("User's")] = list(map(percent, figures["users"]))
    columns[tr("Producer's")] = list(map(percent, figures["producers"]))
    return [list(columns), *map(list, zip(*columns.values()))]
