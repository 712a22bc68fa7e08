"""Which classes two dates are compared in."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...core.accuracy.matching import Side, match_classes
from ...core.arrays import Array, number_chosen
from ...core.change.transitions import Transitions
from ...core.errors import LandClassError, listed
from ...core.legend import ClassKey, Legend, class_key
from ...core.monitor import Monitor
from ...geodata.change.map_pair import MapPair
from ...ui.text import tr
from ..accuracy.maps import read_merges
from ..cleanup.patch_options import listed_classes
from ..deliver.shown import as_styled
from ..framework.layers import Layers

CHOSEN_LABEL = tr("Only the loss and gain of")
NODATA_LABEL = tr("Classes that count as no data")

# Whole names only, in English, Spanish, Portuguese, French and German: cloud forest is no cloud.
_CLOUD = r"(clouds?|cirrus|nubes?|nuve(m|ns)|nuages?|wolken?)"
_SHADOW = r"(shadows?|sombras?|ombres?|schatten)"
_HIDES_THE_GROUND = re.compile(
    rf"(?i)((thin|thick)[ _])?({_CLOUD}|{_SHADOW})([\W_]*(and|or|de|y|e|et|und)?[\W_]*"
    rf"({_CLOUD}|{_SHADOW}))?"
)


def compared_classes(
    layers: Layers, pair: MapPair, nodata_classes: str | None, chosen: str, monitor: Monitor
) -> tuple[Transitions, list[Array]]:
    """Also gives the state for each of each date's codes."""
    if nodata_classes is None:
        _refuse_possible_fill(pair, monitor.cancel_only())
    classes, known, positions = _matched(layers, pair, monitor)
    seen = np.ones(len(classes), bool)
    seen[hidden_classes(nodata_classes, classes, known, monitor)] = False
    transitions, state = transitions_among(classes, known, seen, chosen)
    return transitions, [state[places] for places in positions]


def transitions_among(
    classes: Legend, known: Mapping[ClassKey | None, int], seen: Array, chosen: str
) -> tuple[Transitions, Array]:
    """Between the classes that are `seen`, or those of them that the text `chosen` lists. Also
    gives the state for each class, and last for the unclassified."""
    if not seen.any():
        raise LandClassError("Every class counts as no data, so nothing is left to compare.")
    transitions, state = Transitions(classes.subset(np.flatnonzero(seen))), number_chosen(seen)
    known = {key: int(state[place]) for key, place in known.items() if seen[place]}
    if places := listed_classes(chosen, CHOSEN_LABEL, known, transitions.classes.names):
        transitions, place = Transitions.of_chosen(transitions.classes, places)
        state = place[state]
    return transitions, np.append(
        np.where(seen, state, transitions.unseen), transitions.unclassified
    )


def _refuse_possible_fill(pair: MapPair, monitor: Monitor) -> None:
    if suspect := pair.possible_fill(monitor):
        raster, code = suspect
        raise LandClassError(
            f"“{raster.name}” has no nodata value, and its code {code} lies along its edge as an "
            f"empty border does. It would count as change. If {code} is no data, type {code} under "
            f"“{NODATA_LABEL}” (NODATA_CLASSES). If it is a class, type none there. If it is "
            "both, clip the border off first."
        )


def _matched(
    layers: Layers, pair: MapPair, monitor: Monitor
) -> tuple[Legend, dict[ClassKey | None, int], list[Array]]:
    """The classes of both dates, their positions by any name or code that the user knows, and the
    position for each of each date's codes."""
    sides, places = [], []
    for name, raster, codes in zip(("INPUT", "AFTER"), pair.maps, pair.codes):
        legend, positions = raster.legend(codes)
        sides.append(Side(f"“{raster.name}”", as_styled(layers, name, legend)))
        places.append(positions(codes))
        if not len(legend):
            raise LandClassError(f"“{raster.name}” is unclassified wherever it has data.")
    merges = read_merges(layers, ("before", "after"))
    shown = np.ones(len(sides[0].legend), bool)
    matched = match_classes(sides[0], sides[1], merges, shown, monitor)

    lookups = matched.of_map, matched.of_reference
    if not layers.given("MERGE"):
        _refuse_renamed(sides, lookups)
    known, colours = {}, np.empty(len(matched.legend), object)
    # The earlier map has the last word.
    for side, lookup in zip(sides[::-1], lookups[::-1]):
        known.update({key: int(lookup[place]) for key, place in side.legend.positions().items()})
        colours[lookup[:-1]] = side.legend.colours
    known.update(matched.legend.positions())
    classes = replace(matched.legend, colours=tuple(colours))
    return classes, known, [lookup[place] for lookup, place in zip(lookups, places)]


def _refuse_renamed(sides: Sequence[Side], lookups: Sequence[Array]) -> None:
    """Where each map names classes that the other lacks, they are likely the same under other
    names, and all their ground would count as change."""
    unmatched = [
        [
            f"“{name}”"
            for name, place in zip(side.legend.names, own)
            if place not in other
            and isinstance(class_key(name), str)
            and not _HIDES_THE_GROUND.fullmatch(name)
        ]
        for side, own, other in zip(sides, lookups, lookups[::-1])
    ]
    if all(unmatched):
        raise LandClassError(
            f"Only {sides[0].title} has {listed(unmatched[0])}, and only {sides[1].title} has "
            f"{listed(unmatched[1])}. If they are the same classes under other names, pair them "
            "in the table of classes to merge (MERGE). If they differ, give that table with a row "
            "that merges one of them into itself."
        )


def hidden_classes(
    text: str | None, classes: Legend, known: Mapping[ClassKey | None, int], monitor: Monitor
) -> list[int]:
    """The positions of those that count as no data: the listed ones, or else cloud and shadow."""
    if text is None:
        hidden = [at for at, name in enumerate(classes.names) if _HIDES_THE_GROUND.fullmatch(name)]
    elif class_key(text) == "none" and "none" not in known:
        hidden = []
    else:
        hidden = listed_classes(text, NODATA_LABEL, known, classes.names)
    if hidden:
        names = listed(f"“{classes.names[place]}”" for place in hidden)
        monitor.info(f"These classes count as no data, and not as change: {names}.")
    return hidden
