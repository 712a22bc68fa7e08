"""The report of change between two dates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array, ratio
from ...core.change.transitions import Change
from ...geodata.change.carried_sites import DateTraining
from ...geodata.change.dated_images import DatedImage
from ..change_colours import change_legend
from ..text import hectares, percent
from .page import Page

_MAX_KEY_ROWS = 14
_UNNAMED = "the earlier map", "the later map"


def change_summary(change: Change) -> str:
    changes, transitions = change.changes, change.transitions
    compared = f"the {hectares(change.compared)} ha compared"
    if transitions.is_loss_and_gain:
        loss, gain = hectares(changes[0, 1]), hectares(changes[1, 0])
        name = transitions.classes.names[0]
        return f"As mapped, {name} lost {loss} ha and gained {gain} ha, in {compared}."
    if not transitions.has_classes:
        share = percent(changes.sum() / change.compared)
        return f"As mapped, {hectares(changes.sum())} ha changed, which is {share} of {compared}."
    if not changes.any():
        return f"None of {compared} changed class."
    before, after = divmod(int(changes.argmax()), len(changes))
    return (
        f"As mapped, {hectares(changes.sum())} ha changed class, which is "
        f"{percent(changes.sum() / change.compared)} of {compared}. The largest change is "
        f"{transitions.name(before, after)}, with {hectares(changes.max())} ha."
    )


def _signed(values: Array, style: Callable[[Any], str]) -> list[str]:
    signs = np.select([values > 0, values < 0], ["+", "−"], "")
    return [sign + style(abs(value)) for sign, value in zip(signs.tolist(), values)]


def errors_add_up(accuracies: Sequence[float | None]) -> str:
    """For two maps that were made apart, and their cross-validated accuracies."""
    text = (
        "These areas count pixels, and add up the errors of both maps: a pixel that is wrong on "
        "one date shows as change. "
    )
    before, after = accuracies
    if before is None or after is None:
        text += "Two maps that are each 90% right can differ on up to 20% of unchanged ground. "
    else:
        text += (
            f"These two were {percent(before)} and {percent(after)} right in cross-validation, "
            f"so errors alone could show up to about {min(2 - before - after, 1):.0%} of the "
            "ground as changed. "
        )
    return text + "Quote the adjusted area, and not these."


def decided_together(has_sites: bool) -> str:
    text = "A pixel has changed if the two images differ there far more than on most of the ground."
    if has_sites:
        text = (
            "The dates were decided together: a pixel changes class only if the images show a "
            "change there, and the classifiers give it different classes."
        )
    return f"{text} These areas count pixels. For an area with bounds, take the steps below."


def add_dates(page: Page, images: Sequence[DatedImage], trainings: Sequence[DateTraining]) -> None:
    note = (
        "A later date is trained on the sites and the earlier map, where the ground is unchanged."
    )
    if np.isfinite(accuracy := trainings[0].validated.overall):
        note += (
            f" The earlier date's classifier alone was {percent(accuracy)} right, cross-validated "
            "over whole sites."
        )
    page.section("Training", note)
    columns = {
        "Image": [image.name for image in images],
        "Bands": [len(image.stack.bands) for image in images],
        "Pixels of sites": [f"{training.site_pixels:,.0f}" for training in trainings],
    }
    page.table(columns)


def _add_classes(page: Page, change: Change) -> None:
    table = change.class_table()
    page.section("Gain and loss", "In hectares, on the ground that has a class on both dates.")
    columns = {
        "Class": change.transitions.classes.names,
        "Before": map(hectares, table["before_ha"]),
        "After": map(hectares, table["after_ha"]),
        "Loss": map(hectares, table["loss_ha"]),
        "Gain": map(hectares, table["gain_ha"]),
        "Net": _signed(table["net_ha"], hectares),
        "Net, of before": _signed(ratio(table["net_ha"], table["before_ha"]), percent),
    }
    page.table(columns, change.transitions.classes.colours)


def _add_transitions(page: Page, change: Change) -> None:
    names, changes = change.transitions.classes.names, change.changes
    page.section("Transitions", "In hectares. The larger a change, the darker its cell.")
    shade = ratio(changes, changes.max())
    page.matrix(("Before", "After"), names, names, change.hectares, shade, hectares, totals=True)


def _add_left_out(page: Page, change: Change, names: tuple[str, str]) -> None:
    reasons = {
        f"Cloud or no data on {names[0]} alone": change.unseen[0],
        f"Cloud or no data on {names[1]} alone": change.unseen[1],
        "Cloud or no data on both, with any margin round the maps": change.unseen[2],
        "Unclassified on either date": change.unclassified,
    }
    reasons = {reason: area for reason, area in reasons.items() if area}
    if reasons:
        page.section("Ground that was not compared", "Change here is in none of the figures.")
        page.table({"Reason": reasons, "Hectares": map(hectares, reasons.values())})


def change_report(
    change: Change,
    names: tuple[str, str],
    method: str,
    smallest_hectares: float,
    picture: str,
) -> Page:
    """`names` are those of the two dates, and `method` says how far to trust the areas."""
    # Temporary layers are all named alike.
    names = _UNNAMED if names[0] == names[1] else (f"“{names[0]}”", f"“{names[1]}”")
    figures = {
        "ha changed, as mapped": change.changes.sum(),
        "ha compared": change.compared,
        "ha of cloud or no data": sum(change.unseen),
    }
    page = Page(
        f"Change from {names[0]} to {names[1]}",
        change_summary(change),
        {name: hectares(area) for name, area in figures.items()},
    )
    page.paragraph(method)
    if smallest_hectares:
        page.paragraph(
            f"Patches of change under {hectares(smallest_hectares)} ha keep their earlier class."
        )
    legend, (before, after) = change_legend(change), change.listed
    largest = np.argsort(-change.pixels[before, after], kind="stable")[:_MAX_KEY_ROWS]
    page.map(picture, legend.subset(sorted(largest, key=lambda row: before[row] == after[row])))
    if len(legend) > _MAX_KEY_ROWS:
        page.paragraph(f"The key has the {_MAX_KEY_ROWS} largest of {len(legend):,} transitions.")
    if change.transitions.has_classes:
        _add_classes(page, change)
        _add_transitions(page, change)
    _add_left_out(page, change, names)
    page.section("The adjusted area, with a confidence interval")
    example = legend.names[int(change.changes[before, after].argmax())]
    page.paragraph(
        "1. Run “Draw sample points for an assessment” on the strata for sampling, if you asked "
        "for them, or else on the map of change."
    )
    page.paragraph(
        "2. Look at each point in images of both dates, and put what really happened in its field "
        f"reference, such as “{example}”."
    )
    page.paragraph(
        "3. Run “Assess accuracy and area (raster)” on the map of change and those points. It "
        "gives the area of each kind of change, corrected for the map's errors, with 95% bounds."
    )
    return page
