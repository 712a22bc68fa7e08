"""A stack as a time series: which dates to keep, its bands without gaps, and its medians."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, filterfalse

import numpy as np

from ...core.arrays import Array
from ...core.errors import listed
from ...core.geometry.pixels import Chosen
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...core.prepare import series
from ...core.prepare.band_names import BandLabel, read_label
from ...core.prepare.interpolation import Filling
from ...core.prepare.over_time import median
from ...core.prepare.series import Labels
from ...core.prepare.words import is_measure
from ..raster.gaps import BandValues, in_all, in_any
from ..raster.source import Band
from ..raster.stack import ComposedLayer, Layer, Stack, distinct_names
from ..raster.survey import sample_views, transects

_MAX_GAP_SHARE = 0.95


def series_part(stack: Stack) -> tuple[Stack, Labels]:
    """The bands that belong to the series, and their labels in the whole."""
    bands = tuple((layer, band) for layer, band in stack.bands if band.label.step is not None)
    return replace(stack, bands=bands), [label for label in stack.labels if label.step is not None]


def gap_shares(stack: Stack, min_clear: float, monitor: Monitor) -> Array:
    """The share of gaps in each band of the series, among the pixels that will get a result."""
    part, labels = series_part(stack)
    has_masks = stack.date_masks or any(isinstance(layer, ComposedLayer) for layer in part.layers)
    if not has_masks and not any(np.isnan(image).any() for _, image in sample_views(part, monitor)):
        monitor.info("No gaps were seen in a sample. Any that there are will be filled.")
        return np.zeros(len(labels))
    gaps = np.isnan(transects(part, monitor)).reshape(len(labels), -1)
    filling, usable = Filling(labels, labels, min_clear), np.ones(gaps.shape[1], bool)
    for places in series.tracks(labels).values():
        usable &= ~filling.too_cloudy(gaps[places])
    return np.count_nonzero(gaps & usable, axis=1) / max(np.count_nonzero(usable), 1)


def clear_dates(stack: Stack, shares: Array, monitor: Monitor) -> list[BandLabel]:
    """The stack's labels, less the dates that are nearly all gaps."""
    labels = series_part(stack)[1]
    is_dropped = shares >= _MAX_GAP_SHARE
    # A variable is never dropped altogether.
    for places in series.tracks(labels).values():
        is_dropped[places] &= not is_dropped[places].all()
    dropped = list(compress(labels, is_dropped))
    if dropped:
        dates = listed(dict.fromkeys(map(series.time_text, dropped)), 100)
        monitor.info(f"These dates are nearly all cloud or empty, and are dropped: {dates}.")
    if share := shares[~is_dropped].mean():
        monitor.info(f"{share:.1%} of the values are gaps, and are filled from other dates.")
    return list(filterfalse(set(dropped).__contains__, stack.labels))


def _beside_series(stack: Stack) -> dict[str, tuple[Layer, Band]]:
    """A band's name can depend on the other layers of its stack, so it is written down."""
    return {
        name: (layer, replace(band, description=name))
        for name, (layer, band) in zip(stack.names, stack.bands)
        if band.label.step is None
    }


class _OverTime(ComposedLayer):
    """Bands that each pixel's own series gives."""

    def __init__(self, source: Stack, labels: Labels) -> None:
        dtype = np.result_type(source.dtype, np.float32)
        bands = [Band(at, label.name, dtype, label=label) for at, label in enumerate(labels, 1)]
        name = listed((layer.name for layer in source.layers), 1)
        super().__init__(name, source.grid, bands, source.blocks, source.pixel_bytes)
        self.sources = [source]

    def _of(
        self, bands: list[Band], values: Array, gaps: list[Array | None], source: BandValues
    ) -> BandValues:
        places = [band.number - 1 for band in bands]
        if places != list(range(len(values))):
            values, gaps = values[places], [gaps[place] for place in places]
        lost = in_any(gaps)
        causes = {} if lost is None else {f"too few clear dates in {self.sources[0].title}": lost}
        bare = None if lost is None else in_all(source.bare)
        return BandValues(values, gaps, [bare] * len(bands), causes)


class FilledLayer(_OverTime):
    """A series without gaps. Every clear value counts, on a dropped date too, so a pixel's values
    depend on that pixel alone."""

    def __init__(self, source: Stack, filling: Filling) -> None:
        super().__init__(source, filling.targets)
        self._filling = filling

    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        source = self.sources[0].read_values(window, chosen)
        values, unfit = self._filling.apply(source.values, source.gaps)
        return self._of(bands, values, [unfit if unfit.any() else None] * len(values), source)


class MedianLayer(_OverTime):
    """Each band is the median of the clear values among some places of the source."""

    def __init__(
        self, source: Stack, labels: Labels, periods: Sequence[list[int]], filling: Filling
    ) -> None:
        super().__init__(source, labels)
        self._periods, self._filling = periods, filling

    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        source = self.sources[0].read_values(window, chosen)
        pixels = source.values.shape[1]
        clear = np.zeros(pixels, bool)
        hidden = [clear if gap is None else gap for gap in source.gaps]
        unfit = clear.copy()
        for places in (
            series.tracks(self._filling.sources).values() if self._filling.min_clear else ()
        ):
            unfit |= self._filling.too_cloudy(np.array([hidden[at] for at in places]))
        values = np.empty((len(self.bands), pixels), self.bands[0].dtype)
        gaps: list[Array | None] = []
        for places, out in zip(self._periods, values):
            rows = [source.values[at] for at in places]
            gaps.append(median(rows, [hidden[at] for at in places], out) | unfit)
        return self._of(bands, values, gaps, source)


def filled(
    stack: Stack,
    targets: Sequence[BandLabel],
    min_clear: float,
    despiked: Mapping[str, str] | None = None,
) -> Stack:
    """A stack of the targets: bands outside the series as they are, and the others filled."""
    part, labels = series_part(stack)
    if not labels:
        return stack
    stepped = [target for target in targets if target.step is not None]
    layer = FilledLayer(part, Filling(labels, stepped, min_clear, despiked or {}))
    by_name, new = _beside_series(stack), iter(layer.bands)
    bands = [by_name[label.name] if label.step is None else (layer, next(new)) for label in targets]
    return replace(stack, bands=tuple(bands))


def composites(stack: Stack, days: int | None, targets: Labels, min_clear: float) -> Stack:
    """Each variable's median: of all its dates, or of the `days` from each target's on. A period
    in which a pixel was never clear is filled from its neighbours."""
    part, labels = series_part(stack)
    if not labels:
        return stack
    tracks = series.tracks(labels)
    medians = [label for label in targets if label.step is not None] or [
        BandLabel(series.title_of(variable, labels) or "median", variable, unit=labels[at].unit)
        for variable, (at, *_) in tracks.items()
    ]
    periods = [
        [
            at
            for at in tracks[label.variable]
            if not days or 0 <= labels[at].time - label.time < days
        ]
        for label in medians
    ]
    layer = MedianLayer(part, medians, periods, Filling(labels, labels, min_clear))
    bands = [(layer, band) for band in layer.bands]
    whole = replace(stack, bands=(*bands, *_beside_series(stack).values()))
    return filled(whole, whole.labels, 0)


def names_to_save(stack: Stack) -> list[str]:
    """Names from which the dates and the colours can be read again."""
    names = []
    for label in stack.labels:
        again, name = read_label(label.name), label.name
        lost_colour = is_measure(label.variable) and again.variable != label.variable
        if label.step is not None and (lost_colour or (label.day and again.day != int(label.day))):
            name = series.at_time_of(label, series.title_of(label.variable, stack.labels)).name
        elif lost_colour:
            name = label.variable
        names.append(name)
    return distinct_names(names)
