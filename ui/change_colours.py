"""Colours for a map of change: pale for what stayed, and strong for what did not."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.change.transitions import Change
from ..core.legend import Legend
from .palettes import from_hls, shades_for, to_hls

BUFFER_COLOUR = "#8c8c8c"
# None is green or blue, which would read as forest or water. Each has a range of hues for more.
_VIOLET = ("#5e2bb8", "#a970ff", "#2e0854", "#8f00d6"), (0.72, 0.08)
_WARM = ("#e0197d", "#ff8c00", "#ffd400", "#a30015", "#ff5ce1", "#7a4300", "#ff4530"), (0.87, 0.27)


def _strong(family: tuple[Sequence[str], tuple[float, float]]) -> Iterator[str]:
    best, (first_hue, hues) = family
    yield from best
    for step in itertools.count(1):
        # Irrational steps never return to a colour.
        hue, light = first_hue + hues * (step * 0.618034 % 1), 0.25 + 0.35 * (step * 0.414214 % 1)
        yield from_hls(hue, light, 0.9)


def _is_forest(name: str) -> bool:
    return shades_for(name) == shades_for("forest")


def _muted(colour: str) -> str:
    hue, light, saturation = to_hls(colour)
    return from_hls(hue, 0.73 + 0.22 * light, min(saturation, 0.35))


def change_legend(change: Change) -> Legend:
    """Gains, of forest or of the chosen class, are violet, and other changes warm. The largest get
    the colours that are easiest to tell apart."""
    (before, after), classes = change.listed, change.transitions.classes
    gains = after == 0
    if not change.transitions.is_loss_and_gain:
        forest = np.array(list(map(_is_forest, classes.names)))
        gains = forest[after] & ~forest[before]
    colours = [_muted(classes.colours[place]) for place in before]
    violet, warm = _strong(_VIOLET), _strong(_WARM)
    for row in np.argsort(-change.pixels[before, after], kind="stable"):
        if before[row] != after[row]:
            colours[row] = next(violet if gains[row] else warm)
    return replace(change.legend, colours=tuple(colours))


def year_legend(years: Sequence[int]) -> Legend:
    """From yellow for the first year to dark red for the last, after a pale 0 for no change."""
    steps = np.linspace(1, 0, len(years), endpoint=len(years) > 1)[::-1]
    colours = [from_hls(0.14 - 0.17 * step, 0.55 - 0.27 * step, 0.9) for step in steps]
    return Legend((0, *years), ("unchanged", *map(str, years)), False, ("#e3e3e3", *colours))
