"""Colours for clusters, regions and classes."""

from __future__ import annotations

import colorsys
import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import replace

from ..core.legend import ClassKey, Legend, class_key

# Okabe and Ito's colours first, then Paul Tol's: both were chosen for colour-blind readers.
_DISTINCT = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#332288",
    "#999933",
    "#882255",
    "#44aa99",
    "#ddcc77",
    "#117733",
    "#aa4499",
    "#bbccee",
    "#ee8866",
    "#663333",
    "#bbcc33",
    "#ffaabb",
    "#777777",
]
_BY_MEANING = (
    ("water|lake|river|sea|ocean", ("#2b7bba", "#7db8e0")),
    ("forest|wood|tree|conifer|deciduous", ("#1e6b3a", "#4f9a58")),
    ("urban|built|develop|resid|settle|city", ("#c8402f", "#e58a7a")),
    ("crop|agri|arable|farm", ("#e9b83a", "#f3d98a")),
    ("grass|herb|pasture|meadow", ("#b4d66f", "#d9e8a8")),
    ("shrub|scrub|heath", ("#8f8f3c",)),
    ("wetland|marsh|swamp", ("#4fb3a5",)),
    ("bare|barren|soil|sand|sediment|rock|cleared", ("#c9a67a", "#8c6d4f")),
    ("snow|ice|cloud", ("#e4eef4",)),
)
MAX_LEGEND_ROWS = 256


def distinct_colour(index: int) -> str:
    if index < len(_DISTINCT):
        return _DISTINCT[index]
    # Irrational steps never return to a hue, and keep successive colours far apart.
    hue, light = index * 0.618034 % 1, 0.35 + 0.45 * (index * 0.414214 % 1)
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(hue, light, 0.6)).hex()


def numbered_legend(noun: str, count: int) -> Legend:
    codes = tuple(range(1, count + 1))
    colours = tuple(distinct_colour(index) for index in range(count))
    return Legend(codes, tuple(f"{noun} {code}" for code in codes), False, colours)


def coloured(legend: Legend, preferred: Mapping[ClassKey | None, str] | None = None) -> Legend:
    """Give every class a colour: its own, the preferred one, one that suits its name, or any."""
    colours = [
        own or (preferred or {}).get(class_key(value), "")
        for own, value in zip(legend.colours or [""] * len(legend), legend.values)
    ]
    for place, name in enumerate(legend.names):
        for words, shades in _BY_MEANING:
            if not colours[place] and re.search(rf"(?<![a-z])({words})", name.casefold()):
                colours[place] = next((shade for shade in shades if shade not in colours), "")
    taken = [bytes.fromhex(colour[1:]) for colour in colours if colour]

    def stands_apart(index: int) -> bool:
        shade = bytes.fromhex(distinct_colour(index)[1:])
        return index > 200 or all(math.dist(shade, other) > 60 for other in taken)

    spare = map(distinct_colour, filter(stands_apart, itertools.count()))
    return replace(legend, colours=tuple(colour or next(spare) for colour in colours))
