"""The parts of an image's description: what the user sets, and what the bands are made of."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Union

from ...core.geometry.runs import Runs
from ...core.imagery.band_facts import BandFacts
from ...core.prepare.band_names import BandLabel
from ...core.prepare.products import Sensor
from ...core.prepare.quality import MaskKind, MaskRule
from ..raster.grid import Grid
from ..raster.source import Band, RasterSource
from ..raster.stack import Layer, Stack

Source = Union[str, RasterSource, Layer]
"""The path of a folder, an archive or a catalog; a raster; or one that is open already."""


@dataclass(frozen=True)
class ImageOptions:
    """Each is the parameter of that name."""

    bands: str = ""
    nodata: float | None = None
    sensor: Sensor = Sensor.AUTO
    reflectance_scale: float | None = None
    reflectance_offset: float | None = None
    exclude_band: int | None = None
    exclude_kind: MaskKind = MaskKind.AUTO
    exclude_values: str = ""
    exclude_bits: str = ""
    exclude_buffer: int = 0
    dates: str = ""
    bands_per_date: int | None = None
    min_clear: float | None = None
    keep_spikes: bool = False

    def changed(self) -> dict[str, str]:
        """The parameters that do not have their defaults, as text."""
        values = (
            (name, getattr(self, name), default) for name, default in vars(ImageOptions()).items()
        )
        return {name.upper(): str(value) for name, value, default in values if value != default}

    @property
    def is_one_scene(self) -> bool:
        """Whether the user says that the bands are no series."""
        return self.dates.casefold() == "none"

    @property
    def states_series(self) -> bool:
        return not self.is_one_scene and bool(self.dates or self.bands_per_date)


@dataclass(frozen=True)
class AreaOfInterest:
    name: str
    bounds: Grid
    """A grid that just holds it."""
    runs: Callable[[Grid], Runs]
    """Its pixels on a grid."""


@dataclass(frozen=True)
class ImageSources:
    rasters: Sequence[Source]
    masks: Sequence[Source] = ()
    area: AreaOfInterest | None = None
    is_listed: bool = False
    """Set where the rasters were taken from a folder or a catalog beforehand."""


@dataclass(frozen=True)
class Purpose:
    """What the image is for, where that bears on how it is read."""

    grid: Grid | None = None
    """The one to read it on, in place of its own."""
    is_in_parts: bool = False
    """Each grid is read by itself, so its layers need not overlap."""
    colours: Collection[str] = ()
    """If set, the only bands that are needed."""
    needs_reflectance: bool = False
    fills_gaps: bool = False
    """The user asked for a series to be filled or summarised, whatever it measures."""
    is_composite: bool = False
    """All dates become one, so there may be any number, and undated scenes count apart."""
    shares_masks: bool = False
    """The masks are for other images too, so none of them need be for this one."""
    shares_settings: bool = False
    """The settings for masks and series are for another image too, and may be idle for this one."""
    model_bands: Sequence[BandLabel] = ()
    as_stored: bool = False
    """A model learnt the stored numbers, and not reflectance."""
    with_stated_offset: bool = True
    """Those numbers had Sentinel-2's offset taken off, where a file's own metadata stated it."""
    is_early_model: bool = False
    """It is from before units were recorded, when fill was sought in more places."""


ANY_USE = Purpose()


@dataclass(frozen=True, eq=False)
class CloudMask:
    layer: Layer
    band: Band
    rule: MaskRule
    kind: MaskKind
    spared_by: Band | None = None
    """Where this band of the same file is set, a pixel stays all the same."""


@dataclass(frozen=True, eq=False)
class FileBand:
    """One band of one file."""

    layer: Layer
    band: Band
    masks: tuple[CloudMask, ...] = ()

    @property
    def facts(self) -> BandFacts:
        return self.band.facts

    @property
    def title(self) -> str:
        return f"“{self.layer.name}”"


@dataclass(frozen=True, eq=False)
class ImageBand:
    """One variable on one date. Where its pieces overlap, the last that has a value gives it."""

    label: BandLabel
    pieces: tuple[FileBand, ...]
    place: int = 0
    """Among the bands as they were given."""
    description: str = ""
    """Its name, if that is not the file's to give."""

    @property
    def facts(self) -> BandFacts:
        return self.pieces[0].facts

    def with_pieces(self, change: Callable[[FileBand], FileBand]) -> ImageBand:
        return replace(self, pieces=tuple(map(change, self.pieces)))

    def band_of(self, piece: FileBand) -> Band:
        description = self.description or piece.band.description
        return replace(piece.band, label=self.label, description=description)


@dataclass
class LeftOut:
    """The names of bands that are not used, by the reason."""

    names: dict[str, list[str]] = field(default_factory=dict)

    def add(self, reason: str, names: Sequence[str]) -> None:
        if names:
            self.names.setdefault(reason, []).extend(names)


def first_pieces(bands: Sequence[ImageBand]) -> Stack:
    """A stack for the bands' names and labels. It is read only if each band has one piece."""
    firsts = tuple((band.pieces[0].layer, band.band_of(band.pieces[0])) for band in bands)
    return Stack(firsts[0][0].grid, firsts)


def relabelled(bands: Sequence[ImageBand], labels: Sequence[BandLabel]) -> list[ImageBand]:
    """With those variables and times, and their own names."""
    return [
        replace(band, label=replace(label, name=band.label.name))
        for band, label in zip(bands, labels)
    ]
