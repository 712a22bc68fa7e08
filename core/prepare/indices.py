"""Spectral indices."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..arrays import Array
from ..choices import Choice
from ..errors import LandClassError, listed


class Index(Choice):
    NDVI = "ndvi"
    EVI = "evi"
    NDWI = "ndwi"
    MNDWI = "mndwi"
    NDBI = "ndbi"
    NBR = "nbr"
    SAVI = "savi"


NEEDS = {
    Index.NDVI: ("nir", "red"),
    Index.EVI: ("nir", "red", "blue"),
    Index.NDWI: ("green", "nir"),
    Index.MNDWI: ("green", "swir1"),
    Index.NDBI: ("swir1", "nir"),
    Index.NBR: ("nir", "swir2"),
    Index.SAVI: ("nir", "red"),
}
FORMULAS = {
    **{index: "({0} − {1}) / ({0} + {1})".format(*needs) for index, needs in NEEDS.items()},
    Index.EVI: "2.5 (nir − red) / (nir + 6 red − 7.5 blue + 1)",
    Index.SAVI: "1.5 (nir − red) / (nir + red + 0.5)",
}
NEED_THE_SCALE = (Index.EVI, Index.SAVI)
"""The others are ratios, in which it cancels."""
NEAR_INFRARED = ("nir", "nir08", "broadnir", "b8a")
"""The best for the indices first."""


def require_colours(index: Index, colours: Collection[str], names: Sequence[str]) -> None:
    if lacking := [colour for colour in NEEDS[index] if colour not in colours]:
        raise LandClassError(
            f"{index.name} needs a band for {listed(lacking)}, and none of {listed(names)} is "
            "known to be that. Choose the Sensor, or add the band."
        )


def compute(wanted: Sequence[Index], reflectance: Mapping[str, Array], out: Array) -> None:
    """The indices into the rows of `out`, with NaN where they are undefined."""
    negative = any(np.fmin.reduce(values) < 0 for values in reflectance.values())
    for index, row in zip(wanted, out):
        first, second, *blue = (reflectance[colour] for colour in NEEDS[index])
        np.subtract(first, second, out=row)
        below = first + second
        if index is Index.EVI:
            below = (first + 6 * second - 7.5 * blue[0] + 1) / 2.5
        elif index is Index.SAVI:
            below += 0.5
            below /= 1.5
        row /= below
        if negative or index is Index.EVI:
            np.copyto(row, np.nan, where=below == 0)
        if negative and index not in NEED_THE_SCALE:
            # Over water a reflectance can come out a little below 0, and the ratio then explodes.
            np.clip(row, -1, 1, out=row)
