"""Several rasters as one stack of bands on one grid, read block by block on threads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.geometry.pixels import ALL, Chosen, Pixels, band_by_band, taken
from ...core.geometry.runs import Runs, Window
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from ...core.prepare.quality import MaskRule
from .blocks import Blocks, Cuts, cuts, merged, strips
from .gaps import (
    BandKey,
    BandValues,
    DateMasks,
    Fill,
    first_of_each,
    gaps_of,
    in_any,
    joined,
)
from .grid import Grid
from .losses import Losses, without_ground
from .source import Band

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_PIXELS = 1 << 19
_BLOCK_BYTES = 12 << 20
_LARGEST_BLOCK_BYTES = 32 << 20
_GOLDEN_RATIO = 0.618


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that is already taken gets its place in the list after it."""
    distinct: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        while name in distinct:
            name = f"{name} ({place})"
        distinct[name] = None
    return list(distinct)


class Layer(Protocol):
    """Bands on one grid, whether stored (`RasterLayer`) or computed (`ComposedLayer`)."""

    name: str
    grid: Grid
    bands: list[Band]
    blocks: Blocks
    pixel_bytes: int
    """What it takes to read one pixel."""

    def read(
        self, numbers: list[int], window: Window, chosen: Chosen = ALL
    ) -> tuple[Array, Array | None]:
        """Raw values (bands, pixels), and which pixels the layer hides, if it has a mask."""

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        """As `read`, on another grid."""


class ComposedLayer(ABC):
    """A layer that is made from stacks, and so knows its own gaps."""

    def __init__(
        self, name: str, grid: Grid, bands: list[Band], blocks: Blocks, depth: int
    ) -> None:
        """`depth` is the bytes that it takes to read one pixel."""
        self.name, self.grid, self.bands, self.blocks = name, grid, bands, blocks
        self.pixel_bytes = max(depth, sum(band.dtype.itemsize for band in bands))
        self.sources: list[Stack] = []

    @abstractmethod
    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        """Some of its bands."""

    def read(
        self, numbers: list[int], window: Window, chosen: Chosen = ALL
    ) -> tuple[Array, Array | None]:
        read = self.read_values([self.bands[number - 1] for number in numbers], window, chosen)
        return read.values, in_any(read.gaps)

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        raise LandClassError(f"“{self.name}” is computed on another grid. Save it first.")


def in_turn(items: list[Item], window: Window) -> list[Item]:
    """Threads on neighbouring windows need the same blocks of the same files. If each starts at
    another file, they share the decoding and do not wait for each other."""
    start = int(window.column // window.width * _GOLDEN_RATIO % 1 * len(items))
    return items[start:] + items[:start]


@dataclass(frozen=True)
class Block(Pixels):
    core: Window
    """The window without its halo, if it was read with one."""
    count: int
    """The valid pixels of the core."""
    losses: Losses
    """Of the core."""

    def core_of(self, per_pixel: Array) -> Array:
        return per_pixel.reshape(self.window.shape)[self.core.slices(self.window)]


@dataclass(frozen=True)
class Stack:
    grid: Grid
    bands: tuple[tuple[Layer, Band], ...]
    nodata: float | None = None
    exclusions: tuple[tuple[str, Callable[[Window], Array]], ...] = ()
    """Reasons to leave pixels out, each with the pixels of a window that it applies to."""
    extent: Window | None = None
    """The exclusions leave nothing outside it."""
    fills: tuple[Fill, ...] = ()
    date_masks: DateMasks | None = None
    mask_rules: tuple[MaskRule, ...] = ()
    """How each cloud mask is read."""
    is_image: bool = False
    """Whether losing much of its ground deserves a warning."""

    @classmethod
    def of(cls, layers: Sequence[Layer], grid: Grid) -> Stack:
        return cls(grid, tuple((layer, band) for layer in layers for band in layer.bands))

    def without(self, reason: str, pixels: Callable[[Window], Array]) -> Stack:
        return replace(self, exclusions=(*self.exclusions, (reason, pixels)))

    @cached_property
    def layers(self) -> list[Layer]:
        return list(dict.fromkeys(layer for layer, _ in self.bands))

    @property
    def title(self) -> str:
        names = [f"“{layer.name}”" for layer in self.layers]
        return listed(names, 1 if len(names) > 3 else 3)

    @property
    def remedy_for_gaps(self) -> str:
        if any(band.label.step is not None for _, band in self.bands):
            return "Lower the least share of clear dates, or check the masks."
        return (
            "Check its nodata value, the bands and any mask. If its bands are a time series, "
            "state their dates, and the gaps will be filled."
        )

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each band."""
        names: list[str] = []
        for layer, band in self.bands:
            plain = layer.name if len(layer.bands) == 1 else f"band {band.number}"
            name = band.description or plain
            if len(self.layers) > 1 and len(layer.bands) > 1 and not band.description:
                name = f"{layer.name} {name}"
            names.append(name)
        return distinct_names(names)

    @cached_property
    def keys(self) -> list[BandKey]:
        return [(layer, band.number) for layer, band in self.bands]

    @cached_property
    def labels(self) -> list[BandLabel]:
        return [replace(band.label, name=name) for (_, band), name in zip(self.bands, self.names)]

    def labelled(self, labels: Sequence[BandLabel]) -> Stack:
        """With these variables and times."""
        bands = [
            (layer, replace(band, label=replace(label, name=band.label.name)))
            for (layer, band), label in zip(self.bands, labels)
        ]
        return replace(self, bands=tuple(bands))

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*{band.shown_dtype for _, band in self.bands})

    @cached_property
    def _warped(self) -> set[Layer]:
        return {layer for layer in self.layers if not layer.grid.matches(self.grid)}

    @cached_property
    def blocks(self) -> Blocks:
        native = [layer.blocks for layer in self.layers if layer not in self._warped]
        return merged(native or [Blocks(256, 256)])

    @cached_property
    def pixel_bytes(self) -> int:
        stored = sum(layer.pixel_bytes for layer in self.layers)
        return max(stored, len(self.bands) * self.dtype.itemsize)

    def windows(self, *others: Stack, extra_bytes: int = 0) -> list[Window]:
        """Windows made of whole blocks of the files, so that none is decoded twice. They are
        smaller where the work takes `extra_bytes` for each pixel."""
        rows, columns = self.window_cuts(*others, extra_bytes=extra_bytes)
        return [Window(row, column, tall, wide) for row, tall in rows for column, wide in columns]

    def window_cuts(self, *others: Stack, extra_bytes: int = 0) -> tuple[Cuts, Cuts]:
        """The rows and the columns of the `windows`."""
        stacks = (self, *others)
        depth = sum(stack.pixel_bytes for stack in stacks) + extra_bytes
        pixels = max(min(BLOCK_PIXELS, _BLOCK_BYTES // depth), 1)
        largest = max(min(_LARGEST_BLOCK_BYTES // depth, 8 * BLOCK_PIXELS), 1)
        blocks = merged([stack.blocks for stack in stacks])
        if blocks.are_cached and blocks.height * blocks.width > largest:
            # Sides that are powers of two line up with the blocks of the result.
            height = min(blocks.height, 256, 1 << (largest.bit_length() - 1) // 2)
            width = min(blocks.width, 1 << (largest // height).bit_length() - 1)
            blocks = replace(blocks, height=height, width=width)
        # A block takes its whole size in GDAL's cache, even where it overhangs the raster.
        width = min(blocks.width, largest)
        height = min(blocks.height, largest // width)
        across = min(max(pixels // (height * width), 1), -(-self.grid.width // width))
        width *= across
        height *= max(pixels // (height * width), 1)
        rows = cuts(self.grid.height, height, blocks.row_seams, blocks.height)
        return rows, cuts(self.grid.width, width, blocks.column_seams, blocks.width)

    @cached_property
    def _places(self) -> dict[Layer, list[int]]:
        places: dict[Layer, list[int]] = {}
        for place, (layer, _) in enumerate(self.bands):
            places.setdefault(layer, []).append(place)
        return places

    @cached_property
    def _marked(self) -> list[Band]:
        """The bands, with the stack's nodata value among their own."""
        more = () if self.nodata is None else (self.nodata,)
        return [replace(band, markers=(*band.markers, *more)) for _, band in self.bands]

    @cached_property
    def _fill_places(self) -> list[tuple[Fill, list[int]]]:
        place = {key: at for at, key in enumerate(self.keys)}
        fills = [(fill, sorted(place[k] for k in fill.bands if k in place)) for fill in self.fills]
        return [(fill, places) for fill, places in fills if places]

    def read_bands(self, window: Window, chosen: Chosen = ALL) -> tuple[Array, list[Array | None]]:
        """Values (bands, pixels), and where each band has none. Bands may share such an array."""
        return self.read_values(window, chosen)[:2]

    def read_values(self, window: Window, chosen: Chosen = ALL) -> BandValues:
        """With nodata, fill and the dates' masks as gaps."""
        count, layers = len(self.bands), list(self._places.items())
        gaps: list[Array | None] = [None] * count
        bare, causes, spans = list(gaps), {}, {}
        pixels = window.height * window.width if isinstance(chosen, slice) else len(chosen)
        values = np.empty((count if len(layers) > 1 else 0, pixels), self.dtype)
        for layer, places in in_turn(layers, window):
            bands = [self._marked[place] for place in places]
            if isinstance(layer, ComposedLayer) and layer not in self._warped:
                raw, own, own_bare, why = layer.read_values(bands, window, chosen)
                causes.update(why)
            else:
                raw, hidden = self._read_stored(layer, bands, window, chosen)
                span, own = gaps_of(bands, raw, bool(self.fills))
                own = own_bare = joined(own, hidden)
                spans.update(dict.fromkeys(places, span))
                for place, missing in first_of_each(places, own):
                    causes[f"no data in “{self.names[place]}”"] = missing
            for place, gap, was_bare in zip(places, own, own_bare):
                gaps[place], bare[place] = gap, was_bare
            if len(layers) == 1 and not any(band.is_scaled for band in bands):
                values = raw.astype(self.dtype, copy=False)
                continue
            if len(layers) == 1:
                values = np.empty((count, pixels), self.dtype)
            for band, stored, place in zip(bands, band_by_band(raw), places):
                band.show(stored, values[place])
        read = BandValues(values, gaps, bare, causes)
        self._add_fill(read, spans, window, chosen)
        self._add_masks(read, window, chosen)
        return read

    def _read_stored(
        self, layer: Layer, bands: list[Band], window: Window, chosen: Chosen
    ) -> tuple[Array, Array | None]:
        numbers = [band.number for band in bands]
        hidden: Array | None
        if layer in self._warped:
            raw, hidden = layer.read_onto(self.grid, numbers, window)
            raw, hidden = taken(raw, chosen), hidden[chosen] if hidden.any() else None
        else:
            raw, hidden = layer.read(numbers, window, chosen)
        by_band = bands[0].label.step is not None or any(band.is_scaled for band in bands)
        return band_by_band(raw) if by_band else raw, hidden

    def _add_fill(
        self,
        read: BandValues,
        spans: dict[int, tuple[float, float]],
        window: Window,
        chosen: Chosen,
    ) -> None:
        """`spans` bounds each band's stored values."""
        for fill, places in self._fill_places:
            absent = any(fill.value < spans[at][0] or fill.value > spans[at][1] for at in places)
            if absent and not fill.where:
                continue
            bands = [self.bands[at][1] for at in places]
            pixels = fill.find(window, chosen, [read.values[at] for at in places], bands)
            if pixels is not None:
                read.causes[f"fill of {fill.value} that has no nodata tag"] = pixels
                for at, gap in zip(places, joined([read.gaps[at] for at in places], pixels)):
                    read.gaps[at] = read.bare[at] = gap

    def _add_masks(self, read: BandValues, window: Window, chosen: Chosen) -> None:
        if not self.date_masks or not self._masked_places:
            return
        masks = taken(self.date_masks.read(window), chosen)
        for rows, places in self._masked_places.items():
            pixels = masks[rows[0]] if len(rows) == 1 else masks[list(rows)].any(axis=0)
            read.causes[f"exclusion by {self.date_masks.title}"] = pixels
            for at, gap in zip(places, joined([read.gaps[at] for at in places], pixels)):
                read.gaps[at] = gap

    @cached_property
    def _masked_places(self) -> dict[tuple[int, ...], list[int]]:
        places: dict[tuple[int, ...], list[int]] = {}
        for place, key in enumerate(self.keys):
            if self.date_masks and (rows := self.date_masks.rows.get(key)):
                places.setdefault(rows, []).append(place)
        return places

    def read(self, core: Window, halo: int = 0) -> Block:
        window = core.grown(halo, self.grid.height, self.grid.width)
        values, gaps, bare, causes = self.read_values(window)
        excluded = {reason: pixels(window) for reason, pixels in self.exclusions}

        def in_core(pixels: Array | None) -> int:
            if pixels is None:
                return 0
            return int(np.count_nonzero(pixels.reshape(window.shape)[core.slices(window)]))

        size = core.height * core.width
        invalid = in_any([*gaps, *excluded.values()])
        if invalid is None:
            return Block(window, values.T, None, core, size, Losses(ground=size))
        first_layer = next(iter(self._places.values()))
        beyond = in_any([without_ground(bare, first_layer), *excluded.values()])
        count = size - in_core(invalid)
        counts = Counter(
            {cause: in_core(pixels) for cause, pixels in {**causes, **excluded}.items()}
        )
        losses = Losses(+counts, size - in_core(beyond))
        if losses.ground > count:
            for cause, pixels in causes.items():
                losses.on_ground[cause] = in_core(pixels if beyond is None else pixels & ~beyond)
        return Block(window, values.T, ~invalid, core, count, losses)

    def _read_masked(self, window: Window, chosen: Chosen) -> tuple[Array, list[Array | None]]:
        values, gaps = self.read_bands(window, chosen)
        for _, pixels in self.exclusions:
            gaps = joined(gaps, pixels(window)[chosen])
        return values, gaps

    def read_each(self, window: Window, chosen: Chosen = ALL) -> Array:
        """Values (bands, pixels) as floats, NaN where that band has none or a mask applies."""
        raw, gaps = self._read_masked(window, chosen)
        values = raw.astype(np.result_type(raw.dtype, np.float32), order="C", copy=False)
        for row, gap in zip(values, gaps):
            if gap is not None:
                np.copyto(row, np.nan, where=gap)
        return values

    def read_some(self, window: Window, pixels: Array) -> tuple[Array, Array]:
        """The values (pixels, bands) at some flat numbers, and which of them are valid."""
        values, gaps = self._read_masked(window, pixels)
        valid = np.ones(len(pixels), bool)
        for gap in gaps:
            if gap is not None:
                valid &= ~gap
        return values.T, valid

    def map(
        self,
        work: Callable[[Block], Result],
        monitor: Monitor,
        *others: Stack,
        halo: int = 0,
        extra_bytes: int = 0,
        is_costly: bool = False,
    ) -> Iterator[Result]:
        """Run work on every block, in order, and then log the pixels left out. Costly work is
        shared among the threads even where one block would hold the whole stack."""

        def read_and_work(window: Window) -> tuple[Result, int, Losses]:
            block = self.read(window, halo)
            return work(block), block.count, block.losses

        kept, losses = 0, Losses()
        windows = self.windows(*others, extra_bytes=extra_bytes)
        if is_costly and len(windows) == 1:
            windows = strips(windows[0])
        for result, count, lost in monitor.map(read_and_work, windows):
            kept += count
            losses.add(lost)
            yield result
        if not losses.causes:
            return
        if not kept:
            worst = (losses.on_ground or losses.causes).most_common(1)[0][0]
            raise LandClassError(
                f"{self.title} has no pixel to work on, mostly because of {worst}. "
                + self.remedy_for_gaps
            )
        ((worst, pixels),) = losses.causes.most_common(1)
        monitor.info(
            f"{self.grid.size - kept:,} of {self.grid.size:,} pixels are left out. "
            f"The commonest cause is {worst}, with {pixels:,}."
        )
        if self.is_image and (warning := losses.warning(kept)):
            monitor.warn(warning)

    def map_runs(
        self, work: Callable[[Block, Runs], Result], runs: Runs, monitor: Monitor, halo: int = 0
    ) -> Iterator[Result]:
        """Run work on the parts of the stack that hold some of the runs, and read no others."""
        parts = [part for window in self.windows() if len(part := runs.within(window))]
        return monitor.map(lambda part: work(self.read(part.bounds(), halo), part), parts)
