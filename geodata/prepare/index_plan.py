"""Which indices an image allows, and which of its bands each takes on each date."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.errors import LandClassError, listed
from ...core.monitor import Monitor
from ...core.prepare import indices, series
from ...core.prepare.band_names import BandLabel
from ...core.prepare.indices import NEED_THE_SCALE, NEEDS, Index
from ...core.prepare.series import Labels
from ...core.prepare.units import Unit
from ..imagery.image import Image
from ..imagery.units import doubt
from .derived import IndexPlan


def colours_of(wanted: Sequence[Index]) -> set[str]:
    return {colour for index in wanted for colour in NEEDS[index]}


def _unit_in_doubt(index: Index, labels: Labels) -> Unit | None:
    """A ratio needs only that no offset is left in the values."""
    enough = [Unit.REFLECTANCE]
    if index not in NEED_THE_SCALE:
        enough += [Unit.SUN_UNKNOWN, Unit.STORED]
    units = [label.unit for label in labels if label.variable in NEEDS[index]]
    return next((unit for unit in units if unit not in enough), None)


def allowed_indices(labels: Labels) -> list[Index]:
    """Those that have their colours, less any that need a scale which is not known."""
    colours = {label.variable for label in labels}
    return [
        index
        for index in Index
        if set(NEEDS[index]) <= colours
        and not (index in NEED_THE_SCALE and _unit_in_doubt(index, labels) is not None)
    ]


def require_indices(image: Image, wanted: Sequence[Index]) -> None:
    labels = image.labels
    for index in wanted:
        names = [label.name for label in labels]
        indices.require_colours(index, [label.variable for label in labels], names)
        if (unit := _unit_in_doubt(index, labels)) is not None:
            raise LandClassError(f"{index.name} needs reflectance. {doubt(unit, image.title)}")


def index_plan(labels: Labels, wanted: Sequence[Index], monitor: Monitor) -> IndexPlan:
    """For the dates that have the colours of those indices."""
    in_series, needed = bool(series.tracks(labels)), colours_of(wanted)
    dates: dict[float, tuple[BandLabel | None, dict[str, int]]] = {}
    for place, label in enumerate(labels):
        if in_series == (label.step is not None) and label.variable in needed:
            time, when = (label.time, label) if in_series else (0, None)
            dates.setdefault(time, (when, {}))[1].setdefault(label.variable, place)
    complete = [dates[time] for time in sorted(dates) if needed == set(dates[time][1])]
    if not complete:
        raise LandClassError(f"No date of the image has all of {listed(sorted(needed))}.")
    names = {colour: labels[at].name for colour, at in complete[0][1].items()}
    if pairs := [f"{colour} is “{name}”" for colour, name in names.items() if name != colour]:
        monitor.info(f"For the indices, {listed(pairs)}.")
    return IndexPlan(wanted, complete)
