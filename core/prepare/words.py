"""The words in the name of a band or a file, and those that say what it measures."""

from __future__ import annotations

import re
from functools import lru_cache

COLOURS = ("blue", "green", "red", "nir", "swir1", "swir2")
"""Those that the indices use."""
SPECTRUM = (
    *("coastal", "blue", "green1", "green", "yellow", "red", "nir", "rededge", "rededge1"),
    *("rededge2", "rededge3", "broadnir", "nir08", "nir12", "swir1", "swir2", "mir"),
    *("pan", "vapour", "cirrus"),
)
"""All reflective bands, in the order in which a product's are listed."""
THERMAL = ("thermal", "thermal2")
INDEX_NAMES = ("ndvi", "evi", "ndwi", "mndwi", "ndbi", "nbr", "savi")
MEASURES = (*SPECTRUM, *THERMAL, *INDEX_NAMES, "vv", "vh", "hh", "hv")
"""All that go by a name, and not by a band's number."""
_PLACES = "river|bay|lake|sea|nile|mountains?|hills?|creek|valley|ridge|rock|island|space|roofs?"
_SYNONYMS = {
    # The Red River and Green Bay are no colours.
    rf"\b(red|green|blue) ({_PLACES})\b": r"\1\2",
    r"\bcld(?= [126]0m\b)": "cldprb",
    r"red ?edge ?(\d?)\b": r"rededge\1",
    r"near ?infra ?red": "nir",
    r"\bcoastal (blue|aerosol)\b": "coastal",
    r"\bgreen (i|1)\b(?= *$)": "green1",
    r"\bnir09\b": "vapour",
    r"\blwir12\b": "thermal2",
    r"\blwir(11)?\b": "thermal",
    r"swir ?(1|16)\b": "swir1",
    r"swir ?(2|22)\b": "swir2",
    # Collection 1 ARD runs its words together.
    r"\b(sr|ta|bt)(b\d+)$": r"\1 \2",
    r"\b(pixel|radsat|lineage|sraerosol|srcloud|sratmosopacity)qa$": r"\1 qa",
    r"\b(?:b|band ?)0*(\d+a?)\b": r"b\1",
}
_BAND_NUMBER = re.compile(r"b\d+a?")
_IMAGERY_WORD = re.compile(
    "lai|fapar|lst|ndmi|ndre|ndsi|gndvi|kndvi|evi2|msavi|vi|greenness"
    "|reflectance|refl|sr|toa|radiance|backscatter|sigma|landsat|sentinel|modis|viirs|planet|hls"
)
_AMOUNT_WORD = re.compile(
    "cover|treecover|fcover|canopy|height|elevation|dem|slope|depth|yields?|production"
    "|rain|rainfall|precip|precipitation|prec|prcp|ppt|pr|snow|swe"
    "|population|pop|density|count|area|fraction|percent|pct|biomass|agb"
)
_EMPTY_WORD = re.compile(
    r"\d+|x|v|band|layer|file|image|img|scene|tile|stack|series|ts|cube|data|raster|mosaic|merged"
    "|clip|clipped|subset|output|date|day|doy|week|month|year|time|t"
)


def words_of(text: str) -> list[str]:
    return list(_words(text))


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    plain = re.sub(r"[\W_]+", " ", text.casefold())
    for pattern, word in _SYNONYMS.items():
        plain = re.sub(pattern, word, plain)
    return tuple(plain.split())


def is_band_number(word: str) -> bool:
    return bool(_BAND_NUMBER.fullmatch(word))


def is_measure(variable: str) -> bool:
    """Whether it is a colour, a band's number on its sensor, an index or a polarisation."""
    return variable in MEASURES or is_band_number(variable)


def is_reflective(variable: str) -> bool:
    return variable in SPECTRUM or is_band_number(variable)


def measure_in(text: str) -> str:
    """The last measure that a name mentions. A colour outranks all but an index after it."""
    measures = [word for word in _words(text) if is_measure(word)]
    if not measures:
        return ""
    colours = [word for word in measures if word in COLOURS]
    return colours[-1] if colours and measures[-1] not in INDEX_NAMES else measures[-1]


def is_amount(text: str) -> bool:
    """Whether a name is that of a quantity such as cover, yield or rain, for which 0 is a value
    and one date says little of the next."""
    return any(map(_AMOUNT_WORD.fullmatch, _words(text)))


def is_imagery(text: str) -> bool:
    """Whether a name is that of a band of imagery, or of an index made from such bands."""
    return any(is_measure(word) or _IMAGERY_WORD.fullmatch(word) for word in _words(text))


def says_nothing(variable: str) -> bool:
    """Whether it has only numbers, and words such as "band" or "scene"."""
    return all(map(_EMPTY_WORD.fullmatch, variable.split()))
