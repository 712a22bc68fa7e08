"""Where the bands of a block have no data, found with as few looks at it as will do."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.geometry.pixels import Chosen, band_by_band
from ...core.geometry.runs import Window
from .source import FLOAT_FILL, Band

_PIECE = 400_000

BandKey = tuple[Any, int]
"""A layer and the number of one of its bands."""


@dataclass(frozen=True)
class Fill:
    """Pixels that are gaps in some bands, because all of those have one stored value."""

    bands: frozenset[BandKey]
    value: int
    tolerance: float | None = 0
    """None if the values need no looking at."""
    where: Callable[[Window], Array] | None = None
    """The pixels of a window that can be fill, if not all can."""

    def find(
        self, window: Window, chosen: Chosen, rows: list[Array], bands: list[Band]
    ) -> Array | None:
        is_fill = self.where(window)[chosen] if self.where else None
        if self.tolerance is None:
            return is_fill if is_fill is not None and is_fill.any() else None
        for row, band in zip(rows, bands):
            if is_fill is not None and not is_fill.any():
                return None
            shown = self.value * band.scale + band.offset
            if self.tolerance:
                same = (row >= shown - self.tolerance) & (row <= shown + self.tolerance)
            else:
                same = row == row.dtype.type(shown)
            is_fill = same if is_fill is None else is_fill & same
        return is_fill if is_fill is not None and is_fill.any() else None


@dataclass(frozen=True)
class DateMasks:
    read: Callable[[Window], Array]
    """The pixels that each mask leaves out, (masks, pixels)."""
    rows: dict[BandKey, tuple[int, ...]]
    """The masks of each band."""
    title: str


class BandValues(NamedTuple):
    """Bands may share any of these arrays, and None stands for no pixel."""

    values: Array
    """(bands, pixels)."""
    gaps: list[Array | None]
    """Where each band has no value to use."""
    bare: list[Array | None]
    """Where it had none even before clouds were masked."""
    causes: dict[str, Array]
    """The gaps, by their cause."""


def first_of_each(places: Sequence[int], gaps: Sequence[Array | None]) -> list[tuple[int, Array]]:
    """Each distinct array of gaps, with the place of the first band that has it."""
    firsts: dict[int, tuple[int, Array]] = {}
    for place, gap in zip(places, gaps):
        if gap is not None:
            firsts.setdefault(id(gap), (place, gap))
    return list(firsts.values())


def in_any(gaps: Sequence[Array | None]) -> Array | None:
    """The pixels that are gaps in some band."""
    distinct = [gap for _, gap in first_of_each(range(len(gaps)), gaps) if gap.any()]
    return reduce(operator.or_, distinct) if distinct else None


def in_all(gaps: Sequence[Array | None]) -> Array | None:
    """The pixels that are gaps in every band."""
    distinct = list({id(gap): gap for gap in gaps}.values())
    if any(gap is None for gap in distinct):
        return None
    return reduce(operator.and_, distinct)


def joined(gaps: Sequence[Array | None], more: Array | None) -> list[Array | None]:
    """Each band's gaps with some more. Those that shared an array still do."""
    if more is None:
        return list(gaps)
    distinct = {id(gap): gap for gap in gaps}
    unions = {key: more if gap is None else gap | more for key, gap in distinct.items()}
    return [unions[id(gap)] for gap in gaps]


def gaps_of(
    bands: Sequence[Band], raw: Array, with_span: bool
) -> tuple[tuple[float, float], list[Array | None]]:
    """For stored values (bands, pixels): bounds on them, which are close if that is asked for,
    and each band's gaps."""
    low, high = -np.inf, np.inf
    if not raw.size:
        return (low, high), [None] * len(bands)
    if with_span or any(band.nodata_values for band in bands) or raw.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            low, high = raw.min(), raw.max()
    finite = raw.dtype.kind != "f" or (low > -FLOAT_FILL and high < FLOAT_FILL)
    # With a NaN among the values the bounds are NaN, and rule nothing out.
    values = [[v for v in band.nodata_values if not (v < low or v > high)] for band in bands]
    plain = finite and not any(band.ranges for band in bands)
    if plain and not any(values):
        return (low, high), [None] * len(bands)
    if plain and not raw.flags.c_contiguous and all(own == values[0][:1] for own in values):
        return (low, high), _where_equal(raw.T, values[0][0])
    # Comparing each band is far faster when its values lie side by side.
    rows = zip(bands, band_by_band(raw), values)
    gaps = [band.missing(row, own, finite) for band, row, own in rows]
    first = gaps[0]
    if first is not None and all(
        gap is not None and np.array_equal(gap, first) for gap in gaps[1:]
    ):
        # One array for all spares the later steps their work on each.
        gaps = [first] * len(gaps)
    return (low, high), gaps


def _where_equal(values: Array, nodata: Any) -> list[Array | None]:
    """Each band's gaps in values (pixels, bands). Mostly all bands have the same, which shows
    where they change. Pieces that fit the processor's cache halve the time."""
    pixels, bands = values.shape
    flat, edges = values.reshape(-1), []
    for start in range(0, len(flat), _PIECE):
        gaps = flat[start : start + _PIECE + 1] == nodata
        edges.append(np.flatnonzero(gaps[1:] != gaps[:-1]) + start + 1)
        if np.any(edges[-1] % bands):
            return list(band_by_band((values == nodata).T))
    changes = np.concatenate(edges)
    lengths = np.diff(changes // bands, prepend=0, append=pixels)
    return [np.repeat(flat[np.append(0, changes)] == nodata, lengths)] * bands
