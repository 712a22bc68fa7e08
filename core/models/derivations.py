"""The kinds of band that can be computed from an image's own, each in a form that can be saved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from ..arrays import Array
from ..geometry.pixels import Pixels
from ..geometry.runs import Window
from ..monitor import Monitor
from ..prepare import indices, multiscale
from ..prepare.components import Components, cross_products
from ..prepare.indices import Index
from ..prepare.texture import Measure, Texture
from ..stored import Stored, read_array, read_number, require

_CHUNK_PIXELS = 65_536
_MAX_WINDOW, _MAX_LEVELS = 51, 64


class Derivation(Protocol):
    KIND: ClassVar[str]

    @property
    def count(self) -> int:
        """How many bands it gives."""

    @property
    def reach(self) -> int:
        """How many pixels away it looks."""

    def compute(self, pixels: Pixels, core: Window, out: Array, monitor: Monitor) -> None:
        """Into `out` (count, pixels of the core), in float32. `pixels` has the reach round the
        core, as far as the image goes. Those without data get arbitrary values."""

    def moved(self, places: Sequence[int]) -> Derivation:
        """For an image that has each band that it was set up on at that place."""

    def to_stored(self) -> Stored: ...

    @classmethod
    def from_stored(cls, stored: Stored, bands: int) -> Derivation: ...


def core_values(pixels: Pixels, core: Window) -> Array:
    """(bands, pixels of the core)."""
    if core == pixels.window:
        return pixels.values.T
    image = pixels.values.T.reshape(-1, *pixels.window.shape)
    return image[(slice(None), *core.slices(pixels.window))].reshape(len(image), -1)


def _padded(layers: Array, pixels: Pixels, core: Window, reach: int) -> Array:
    """Floats (layers, pixels), which it overwrites, as images with exactly that reach round the
    core, and NaN for no data."""
    if pixels.valid is not None:
        np.copyto(layers, np.nan, where=~pixels.valid)
    image, parts, margins = layers.reshape(-1, *pixels.window.shape), [], []
    for part, size in zip(core.slices(pixels.window), pixels.window.shape):
        start, stop = part.start - reach, part.stop + reach
        parts.append(slice(max(start, 0), stop))
        margins.append((max(-start, 0), max(stop - size, 0)))
    return np.pad(image[(slice(None), *parts)], [(0, 0), *margins], constant_values=np.nan)


def _read_places(stored: Stored, key: str, bands: int) -> list[int]:
    places = read_array(stored, key, None, least=0)
    require(places.max() < bands, key)
    return places.astype(np.intp).tolist()


@dataclass(frozen=True)
class IndexBands:
    wanted: Sequence[Index]
    dates: Sequence[dict[str, int]]
    """For each date, the band of each colour."""

    KIND: ClassVar[str] = "indices"
    reach: ClassVar[int] = 0

    @property
    def count(self) -> int:
        return len(self.wanted) * len(self.dates)

    def apply(self, values: Array, out: Array) -> None:
        """From values (bands, pixels) into out (count, pixels)."""
        for bands, rows in zip(self.dates, np.split(out, len(self.dates))):
            for start in range(0, values.shape[1], _CHUNK_PIXELS):
                part = slice(start, start + _CHUNK_PIXELS)
                with np.errstate(all="ignore"):
                    colours = {
                        colour: values[place, part].astype(np.float32, copy=False)
                        for colour, place in bands.items()
                    }
                    indices.compute(self.wanted, colours, rows[:, part])

    def compute(self, pixels: Pixels, core: Window, out: Array, monitor: Monitor) -> None:
        self.apply(core_values(pixels, core), out)

    def moved(self, places: Sequence[int]) -> IndexBands:
        dates = [{colour: places[at] for colour, at in bands.items()} for bands in self.dates]
        return replace(self, dates=dates)

    def to_stored(self) -> Stored:
        colours = {colour: [bands[colour] for bands in self.dates] for colour in self.dates[0]}
        return {"indices": [index.value for index in self.wanted], "colours": colours}

    @classmethod
    def from_stored(cls, stored: Stored, bands: int) -> IndexBands:
        wanted = list(map(Index, stored["indices"]))
        colours = sorted({colour for index in wanted for colour in indices.NEEDS[index]})
        places = [_read_places(stored["colours"], colour, bands) for colour in colours]
        require(wanted, "indices")
        return cls(wanted, [dict(zip(colours, date)) for date in zip(*places)])


@dataclass(frozen=True)
class TextureBands:
    band: int
    texture: Texture

    KIND: ClassVar[str] = "texture"

    @property
    def count(self) -> int:
        return len(self.texture.measures)

    @property
    def reach(self) -> int:
        return self.texture.size // 2

    def compute(self, pixels: Pixels, core: Window, out: Array, monitor: Monitor) -> None:
        values = pixels.values[:, self.band].astype(np.result_type(pixels.values.dtype, np.float32))
        (image,) = _padded(values[None], pixels, core, self.reach)
        self.texture.compute(image, out.reshape(-1, *core.shape), monitor)

    def moved(self, places: Sequence[int]) -> TextureBands:
        return replace(self, band=places[self.band])

    def to_stored(self) -> Stored:
        measures = [measure.value for measure in self.texture.measures]
        return {**vars(self.texture), "measures": measures, "bands": [self.band]}

    @classmethod
    def from_stored(cls, stored: Stored, bands: int) -> TextureBands:
        size, levels = (int(read_number(stored, key, least=2)) for key in ("size", "levels"))
        require(size % 2 and size <= _MAX_WINDOW and levels <= _MAX_LEVELS, "texture")
        low, high = read_number(stored, "low"), read_number(stored, "high")
        texture = Texture(list(map(Measure, stored["measures"])), size, levels, low, high)
        return cls(_read_places(stored, "bands", bands)[0], texture)


@dataclass(frozen=True)
class ComponentBands:
    bands: Sequence[int]
    components: Components

    KIND: ClassVar[str] = "components"

    @property
    def count(self) -> int:
        return len(self.components.loadings)

    @property
    def reach(self) -> int:
        return 0

    def _project(self, values: Array, out: Array) -> None:
        """From values (all the image's bands, pixels)."""
        has_all = list(self.bands) == list(range(len(values)))
        self.components.project((values if has_all else values[list(self.bands)]).T, out)

    def compute(self, pixels: Pixels, core: Window, out: Array, monitor: Monitor) -> None:
        self._project(core_values(pixels, core), out)

    def moved(self, places: Sequence[int]) -> ComponentBands:
        return replace(self, bands=[places[band] for band in self.bands])

    def to_stored(self) -> Stored:
        parts = {name: part.tolist() for name, part in vars(self.components).items()}
        shares = np.nan_to_num(self.components.shares).tolist()
        return {"bands": list(self.bands), **parts, "shares": shares}

    @classmethod
    def from_stored(cls, stored: Stored, bands: int) -> ComponentBands:
        places = _read_places(stored, "bands", bands)
        loadings = read_array(stored, "loadings", None, len(places))
        mean = read_array(stored, "mean", len(places))
        scale = read_array(stored, "scale", len(places), least=1e-38)
        return cls(places, Components(mean, scale, loadings, read_array(stored, "shares", None)))


@dataclass(frozen=True)
class MultiscaleBands(ComponentBands):
    """Its components' loadings are scaled so that the scores have unit variance."""

    KIND: ClassVar[str] = "multiscale"

    @classmethod
    def fit(cls, sample: Array) -> MultiscaleBands:
        """To some pixels (n, bands) of the image."""
        bands, origin = sample.shape[1], sample.mean(axis=0, dtype=float)
        count = min(bands, multiscale.MAX_COMPONENTS)
        fitted = Components.fit(cross_products(sample, origin), origin, count, standardize=True)
        spread = np.sqrt(np.maximum(np.nan_to_num(fitted.shares) * bands, 1e-6))
        return cls(range(bands), replace(fitted, loadings=fitted.loadings / spread[:, None]))

    @property
    def names(self) -> list[str]:
        return multiscale.multiscale_names(len(self.components.loadings))

    @property
    def count(self) -> int:
        return len(self.names)

    @property
    def reach(self) -> int:
        return multiscale.REACH

    def compute(self, pixels: Pixels, core: Window, out: Array, monitor: Monitor) -> None:
        scores = np.empty((len(self.components.loadings), len(pixels.values)), np.float32)
        self._project(pixels.values.T, scores)
        image = _padded(scores, pixels, core, self.reach)
        multiscale.multiscale_bands(image, out.reshape(-1, *core.shape))


DERIVATIONS: dict[str, type[Derivation]] = {
    kind.KIND: kind for kind in (IndexBands, TextureBands, ComponentBands, MultiscaleBands)
}
