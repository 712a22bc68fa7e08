"""Colours for clusters, regions and classes."""

from __future__ import annotations

import colorsys
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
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
_FOREST, _LOSS, _GAIN = ("#1e6b3a", "#4f9a58"), ("#d6247f", "#f08a24"), ("#6a3fb5", "#a98fdc")
# The words of a kind of cover, in English, Spanish, Portuguese, French and German, and its shades.
# A word must be whole, but for a plural's s; one that ends in .* is a stem.
_COVERS = (
    (
        "water|waterbod.*|lake|river|sea|ocean|reservoir|pond|agua|eau|wasser|gewasser",
        ("#2b7bba", "#7db8e0"),
    ),
    (
        "forest|forested|wood|woodland|tree|conifer.*|deciduous|evergreen|rainforest|mangrove|"
        "broad ?lea[fv].*|needle ?lea[fv].*|hardwood|pine|spruce|oak|beech|eucalypt.*|jungle|"
        "plantation|bosque|selva|floresta|mata|foret|.*wald",
        _FOREST,
    ),
    (
        "urban.*|built|builtup|building|roof|developed|resid.*|settlement|city|artificial|impervious|"
        "urbain|bati|siedlung",
        ("#c8402f", "#e58a7a"),
    ),
    (
        "crop|cropland|agri.*|arable|farm.*|cultiv.*|orchard|culture|acker.*",
        ("#e9b83a", "#f3d98a"),
    ),
    (
        "grass|grassland|herb.*|pasture|meadow|past(o|izal|agem)|prairie|grunland|wiese",
        ("#b4d66f", "#d9e8a8"),
    ),
    ("vegetat.*|vegetac.*|veg", ("#4c9f50", "#8cc579")),
    ("sc?hrub.*|scrub.*|heath.*|matorral", ("#8f8f3c",)),
    ("wetland|marsh.*|swamp|bog|humedal|marais", ("#4fb3a5",)),
    ("bare|barren|soil|sand|sediment|rock|cleared|suelo|solo|sol", ("#c9a67a", "#8c6d4f")),
    (
        "road|street|highway|rail.*|pavement|paved|carretera|estrada|route|strasse",
        ("#6e6e6e", "#a8a8a8"),
    ),
    ("snow|ice|glacier|cloud|nieve|neve|neige|schnee", ("#e4eef4",)),
)
# These say more than the cover that they go with: forest loss is no forest.
_CHANGES = (
    (
        "loss|lost|deforest.*|desmat.*|degrad.*|disturb.*|burn(t|ed)?|logged|felled|dead|"
        "clear(ed|ing|cut)(?= \\w)|(?<=\\w )clear(ed|ing|cut)|perdida|perda|perte",
        _LOSS,
    ),
    ("gain|regrowth|(re|af)forest.*|ganancia|ganho", _GAIN),
    ("unvegetated|nonveg.*|non|not|no(?! \\d)|nao|non(forest|water|urban)", ("#d9d2c0", "#a9a394")),
)
_SHADES_OF_A_KIND = 12
_MAX_CANDIDATES = 200
# Between two colours' levels of red, green and blue.
_MIN_DIFFERENCE = 75
MAX_LEGEND_ROWS = 256


def distinct_colour(index: int) -> str:
    if index < len(_DISTINCT):
        return _DISTINCT[index]
    # Irrational steps never return to a hue, and keep successive colours far apart.
    return from_hls(index * 0.618034, 0.35 + 0.45 * (index * 0.414214 % 1), 0.6)


def numbered_legend(noun: str, count: int) -> Legend:
    codes = tuple(range(1, count + 1))
    colours = tuple(distinct_colour(index) for index in range(count))
    return Legend(codes, tuple(f"{noun} {code}" for code in codes), False, colours)


def coloured(legend: Legend, preferred: Mapping[ClassKey | None, str] | None = None) -> Legend:
    """Give every class a colour: its own, the preferred one, one that suits its name, or any that
    does not pass it off as water or forest."""
    preferred = preferred or {}
    colours = [
        own or preferred.get(class_key(value)) or preferred.get(class_key(name), "")
        for own, value, name in zip(
            legend.colours or [""] * len(legend), legend.values, legend.names
        )
    ]
    suiting = list(map(shades_for, legend.names))
    for place, shades in enumerate(suiting):
        if not colours[place]:
            colours[place] = next((shade for shade in shades if shade not in colours), "")
    spare = _spare_colours([colour for colour in colours if colour], any(suiting))
    return replace(legend, colours=tuple(colour or next(spare) for colour in colours))


def _spare_colours(taken: Sequence[str], beside_covers: bool) -> Iterator[str]:
    """The usual colours that are unlike those taken, and then always the most unlike one left."""
    nearest = {
        colour: min((_difference(colour, other) for other in taken), default=math.inf)
        for colour in map(distinct_colour, range(_MAX_CANDIDATES))
        if not (beside_covers and _is_green_or_blue(colour))
    }
    usual = [colour for colour in _DISTINCT if nearest.get(colour, 0) > _MIN_DIFFERENCE]
    while nearest:
        colour = usual.pop(0) if usual else max(nearest, key=nearest.__getitem__)
        yield colour
        del nearest[colour]
        nearest = {other: min(gap, _difference(colour, other)) for other, gap in nearest.items()}
    yield from map(distinct_colour, itertools.count(_MAX_CANDIDATES))


def _difference(first: str, second: str) -> float:
    return math.dist(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]))


def shades_for(name: str) -> list[str]:
    """Shades of the colour that a reader expects for that name, the best first; or none."""
    unaccented = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold()))
    text = " ".join(re.findall(r"[^\W_]+", re.sub("→|->|>", " to ", unaccented)))

    def last_named(kinds: Sequence[tuple[str, tuple[str, ...]]], text: str) -> tuple[str, ...]:
        # The last word is the noun: a woody wetland is a wetland.
        named = [
            (match.start(), shades)
            for words, shades in kinds
            for match in re.finditer(rf"\b({words.replace('.*', '[^ ]*')})s?\b", text)
        ]
        return max(named)[1] if named else ()

    before, *after = (last_named(_COVERS, part) for part in text.split(" to "))
    shades = last_named(_CHANGES, text) or last_named(_COVERS, text.split(" with ")[0])
    if before and after and after[-1] and after[-1] != before:
        shades = _GAIN if after[-1] == _FOREST else _LOSS
    return [*shades, *_more_like(shades[0])] if shades else []


def _more_like(colour: str) -> list[str]:
    hue, _, saturation = to_hls(colour)
    return [
        from_hls(hue + 0.03 * (step % 3 - 1), 0.16 + 0.68 * (step * 0.618034 % 1), saturation)
        for step in range(1, _SHADES_OF_A_KIND + 1)
    ]


def to_hls(colour: str) -> tuple[float, float, float]:
    return colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(colour[1:])))


def from_hls(hue: float, light: float, saturation: float) -> str:
    levels = colorsys.hls_to_rgb(hue % 1, light, saturation)
    return "#" + bytes(round(255 * level) for level in levels).hex()


def _is_green_or_blue(colour: str) -> bool:
    hue, _, saturation = to_hls(colour)
    return saturation > 0.1 and 80 < 360 * hue < 255
