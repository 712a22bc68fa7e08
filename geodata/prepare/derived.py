"""New bands from a stack: each kind is set up from the image, and then computed block by block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.geometry.pixels import Chosen
from ...core.geometry.runs import Window
from ...core.models.derivations import (
    ComponentBands,
    Derivation,
    IndexBands,
    TextureBands,
    core_values,
)
from ...core.monitor import SILENT, Monitor
from ...core.prepare import series
from ...core.prepare.band_names import BandLabel
from ...core.prepare.components import Components, cross_products
from ...core.prepare.dates import new_year_before
from ...core.prepare.indices import Index
from ...core.prepare.interpolation import Filling
from ...core.prepare.over_time import Statistic, summarise
from ...core.prepare.texture import Texture
from ...core.prepare.units import Unit
from ..raster.encoding import Encoding
from ..raster.gaps import BandValues, first_of_each, gaps_of
from ..raster.source import Band
from ..raster.stack import Block, ComposedLayer, Stack
from ..raster.survey import sample_views, sampled_values


class NewBands(NamedTuple):
    names: list[str]
    compute: Callable[[Block, Array], None]
    """Fills (names, pixels of the block's core). Pixels that are left out are set afterwards."""
    halo: int = 0
    units: Sequence[Unit] = ()
    derivation: Derivation | None = None
    """Set where a model can repeat them."""
    labels: Sequence[BandLabel] = ()
    """Set where more is known of them than their names."""

    @classmethod
    def by(cls, derivation: Derivation, names: list[str], monitor: Monitor) -> NewBands:
        def compute(block: Block, out: Array) -> None:
            derivation.compute(block, block.core, out, monitor)

        return cls(names, compute, derivation.reach, derivation=derivation)

    @property
    def band_labels(self) -> Sequence[BandLabel]:
        return self.labels or [BandLabel(name) for name in self.names]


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


def own_bands(names: list[str], labels: Sequence[BandLabel]) -> NewBands:
    units = [label.unit for label in labels]

    def copy(block: Block, out: Array) -> None:
        np.copyto(out, core_values(block, block.core), "unsafe")

    return NewBands(names, copy, units=units)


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

    @property
    def derivation(self) -> IndexBands:
        return IndexBands(self.wanted, [colours for _, colours in self.dates])

    def bands(self) -> NewBands:
        names = [label.name for label in self.labels]
        return NewBands.by(self.derivation, names, SILENT)._replace(labels=self.labels)


def texture_bands(name: str, place: int, texture: Texture, monitor: Monitor) -> NewBands:
    names = [f"{name} {measure}" for measure in texture.measures]
    return NewBands.by(TextureBands(place, texture), names, monitor)


def fit_components(stack: Stack, count: int, standardize: bool, monitor: Monitor) -> Components:
    """From every pixel."""
    seen = sampled_values(sample_views(stack, monitor))
    origin = np.array([np.median(row[row == row]) if np.any(row == row) else 0 for row in seen])
    origin = origin.astype(float)
    products = sum(stack.map(lambda block: cross_products(block.rows(), origin), monitor))
    return Components.fit(np.asarray(products), origin, count, standardize)


def component_bands(components: Components, monitor: Monitor) -> NewBands:
    names = [f"PC{number}" for number in range(1, len(components.loadings) + 1)]
    return NewBands.by(ComponentBands(range(len(components.mean)), components), names, monitor)


class _StatisticLayer(ComposedLayer):
    def __init__(
        self, gappy: Stack, plan: IndexPlan | None, wanted: Sequence[Statistic], min_clear: float
    ) -> None:
        self._labels = labels = plan.labels if plan else gappy.labels
        self._plan, self._wanted, self._filling = plan, wanted, Filling(labels, labels, min_clear)
        titles = [series.title_of(variable, labels) for variable in series.tracks(labels)]
        names = [f"{title} {statistic}".strip() for title in titles for statistic in wanted]
        bands = [Band(number, name, np.dtype(np.float32)) for number, name in enumerate(names, 1)]
        super().__init__(gappy.layers[0].name, gappy.grid, bands, gappy.blocks, gappy.pixel_bytes)
        self.sources = [gappy]

    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        summaries = self._summaries(self.sources[0].read_each(window, chosen))
        places = [band.number - 1 for band in bands]
        values = summaries[places]
        gaps = gaps_of(bands, values, False)[1]
        causes = {
            f"no data in “{self.bands[place].description}”": gap
            for place, gap in first_of_each(places, gaps)
        }
        return BandValues(values, gaps, list(gaps), causes)

    def _summaries(self, bands: Array) -> Array:
        """(its bands, pixels) from the source's, with NaN for gaps."""
        labels, values = self._labels, bands
        if self._plan:
            values = np.empty((len(labels), bands.shape[1]), np.float32)
            self._plan.derivation.apply(bands, values)
        # Days count on past New Year, so that a season across it stays in one piece.
        start = new_year_before(series.times_of(labels)[0]) if series.is_dated(labels) else -1
        tracks = series.tracks(labels)
        summaries = np.empty((len(tracks), len(self._wanted), values.shape[1]), np.float32)
        for places, out in zip(tracks.values(), summaries):
            own = values if places == list(range(len(values))) else values[places]
            days = np.array([int(labels[place].time) - start for place in places])
            summarise(own, days, self._wanted, out)
            np.copyto(out, np.nan, where=self._filling.too_cloudy(np.isnan(own)))
        return summaries.reshape(len(self.bands), -1)


def statistic_stack(
    gappy: Stack, plan: IndexPlan | None, wanted: Sequence[Statistic], min_clear: float
) -> Stack:
    """Statistics over each pixel's clear dates: of the plan's indices, or else of the bands."""
    return Stack.of([_StatisticLayer(gappy, plan, wanted, min_clear)], gappy.grid)


def bands_beside(other: Stack) -> NewBands:
    """Those of another stack on the same grid."""
    return NewBands(other.names, lambda block, out: np.copyto(out, other.read_each(block.core)))
