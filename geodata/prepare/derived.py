"""New bands from a stack: each kind is set up from the image, and then computed block by block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...core.prepare import indices, series
from ...core.prepare.band_names import BandLabel
from ...core.prepare.components import Components, cross_products
from ...core.prepare.dates import new_year_before
from ...core.prepare.indices import Index
from ...core.prepare.interpolation import Filling
from ...core.prepare.over_time import Statistic, summarise
from ...core.prepare.texture import Texture
from ...core.prepare.units import Unit
from ..raster.computed_layer import ComputedLayer
from ..raster.encoding import Encoding
from ..raster.stack import Block, Stack
from ..raster.survey import sample_views, sampled_values

_CHUNK = 65_536


class NewBands(NamedTuple):
    names: list[str]
    compute: Callable[[Block, Array], None]
    """Fills (names, pixels of the block's core). Pixels that are left out are set afterwards."""
    halo: int = 0
    units: Sequence[Unit] = ()


def encoding_for(parts: Sequence[NewBands]) -> Encoding:
    names = tuple(name for part in parts for name in part.names)
    units = tuple(
        unit.value for part in parts for unit in part.units or [Unit.STORED] * len(part.names)
    )
    return Encoding(np.dtype(np.float32), np.nan, band_names=names, band_units=units)


def computed_blocks(
    stack: Stack, parts: Sequence[NewBands], monitor: Monitor
) -> Iterator[tuple[Window, list[Array]]]:
    ends = np.cumsum([len(part.names) for part in parts])

    def work(block: Block) -> tuple[Window, list[Array]]:
        out = np.empty((ends[-1], block.core.height * block.core.width), np.float32)
        for part, rows in zip(parts, np.split(out, ends[:-1])) if block.count else ():
            monitor.check()
            part.compute(block, rows)
        if block.valid is not None:
            np.copyto(out, np.nan, where=~block.core_of(block.valid).ravel())
        return block.core, [out]

    halo = max(part.halo for part in parts)
    return stack.map(work, monitor, halo=halo, extra_bytes=4 * int(ends[-1]))


def _core(block: Block) -> Array:
    """The values (bands, pixels) without the halo."""
    if block.core == block.window:
        return block.values.T
    image = block.values.T.reshape(-1, *block.window.shape)
    return image[(slice(None), *block.core.slices(block.window))].reshape(len(image), -1)


def own_bands(names: list[str], labels: Sequence[BandLabel]) -> NewBands:
    units = [label.unit for label in labels]
    return NewBands(names, lambda block, out: np.copyto(out, _core(block), "unsafe"), units=units)


@dataclass(frozen=True)
class IndexPlan:
    """Indices for each date of an image."""

    wanted: Sequence[Index]
    dates: list[tuple[BandLabel | None, dict[str, int]]]
    """A label with each date's time, if there is a series, and the band of each colour."""

    @property
    def labels(self) -> list[BandLabel]:
        return [
            series.at_time_of(when, index.name) if when else BandLabel(index.name, index.value)
            for when, _ in self.dates
            for index in self.wanted
        ]

    def apply(self, values: Array, out: Array) -> None:
        """From values (bands, pixels) into out (labels, pixels)."""
        needed = {colour for index in self.wanted for colour in indices.NEEDS[index]}
        for (_, bands), rows in zip(self.dates, np.split(out, len(self.dates))):
            for start in range(0, values.shape[1], _CHUNK):
                part = slice(start, start + _CHUNK)
                with np.errstate(all="ignore"):
                    colours = {
                        colour: values[bands[colour], part].astype(np.float32, copy=False)
                        for colour in needed
                    }
                    indices.compute(self.wanted, colours, rows[:, part])

    def bands(self) -> NewBands:
        names = [label.name for label in self.labels]
        return NewBands(names, lambda block, out: self.apply(_core(block), out))


def texture_bands(name: str, place: int, texture: Texture, monitor: Monitor) -> NewBands:
    reach = texture.size // 2

    def compute(block: Block, out: Array) -> None:
        kind = np.result_type(block.values.dtype, np.float32)
        values = block.values[:, place].astype(kind)
        if block.valid is not None:
            np.copyto(values, np.nan, where=~block.valid)
        margins = [
            (reach - part.start, reach - (size - part.stop))
            for part, size in zip(block.core.slices(block.window), block.window.shape)
        ]
        image = np.pad(values.reshape(block.window.shape), margins, constant_values=np.nan)
        texture.compute(image, out.reshape(-1, *block.core.shape), monitor)

    return NewBands([f"{name} {measure}" for measure in texture.measures], compute, reach)


def fit_components(stack: Stack, count: int, standardize: bool, monitor: Monitor) -> Components:
    """From every pixel."""
    seen = sampled_values(sample_views(stack, monitor))
    origin = np.array([np.median(row[row == row]) if np.any(row == row) else 0 for row in seen])
    origin = origin.astype(float)
    products = sum(stack.map(lambda block: cross_products(block.rows(), origin), monitor))
    return Components.fit(np.asarray(products), origin, count, standardize)


def component_bands(components: Components) -> NewBands:
    names = [f"PC{number}" for number in range(1, len(components.loadings) + 1)]
    return NewBands(names, lambda block, out: components.project(_core(block).T, out))


def statistic_stack(
    gappy: Stack, plan: IndexPlan | None, wanted: Sequence[Statistic], min_clear: float
) -> Stack:
    """Statistics over each pixel's clear dates: of the plan's indices, or else of the bands."""
    labels = plan.labels if plan else gappy.labels
    tracks, filling = series.tracks(labels), Filling(labels, labels, min_clear)
    # Days count on past New Year, so that a season across it stays in one piece.
    start = new_year_before(series.times_of(labels)[0]) if series.is_dated(labels) else -1
    names = [
        f"{series.title_of(name, labels)} {kind}".strip() for name in tracks for kind in wanted
    ]

    def compute(image: Array) -> Array:
        values = bands = image.reshape(len(image), -1)
        if plan:
            plan.apply(bands, values := np.empty((len(labels), bands.shape[1]), np.float32))
        summaries = np.empty((len(tracks), len(wanted), values.shape[1]), np.float32)
        for places, out in zip(tracks.values(), summaries):
            own = values if places == list(range(len(values))) else values[places]
            summarise(own, np.array([int(labels[at].time) - start for at in places]), wanted, out)
            np.copyto(out, np.nan, where=filling.too_cloudy(np.isnan(own)))
        return summaries.reshape(len(names), *image.shape[1:])

    return Stack.of([ComputedLayer(gappy.layers[0].name, gappy, names, compute)], gappy.grid)


def bands_beside(other: Stack) -> NewBands:
    """Those of another stack on the same grid."""
    return NewBands(other.names, lambda block, out: np.copyto(out, other.read_each(block.core)))
