"""An image whose description is settled, and the stacks that read it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...core.errors import MAX_BANDS, LandClassError, check_limit
from ...core.monitor import Monitor
from ...core.prepare import series
from ...core.prepare.band_names import BandLabel
from ...core.prepare.interpolation import MIN_CLEAR_SHARE
from ...core.prepare.series import Labels
from ...core.prepare.words import INDEX_NAMES, is_measure, is_reflective, measure_in
from ..raster.grid import Grid
from ..raster.image import inside
from ..raster.source import Band
from ..raster.stack import Layer, Stack
from ..raster.survey import is_small
from . import series as over_time
from .dating import naming_text
from .description import (
    AreaOfInterest,
    FileBand,
    ImageBand,
    ImageOptions,
    LeftOut,
    Purpose,
    first_pieces,
    relabelled,
)
from .footprints import shares
from .grids import grid_of
from .mask_rules import masked
from .mosaic import mosaic_of
from .untagged_fill import without_fill, without_markers


@dataclass(frozen=True)
class Image:
    """Little or nothing of it has been read, so limits can be checked first."""

    bands: Sequence[ImageBand]
    grid: Grid
    options: ImageOptions
    purpose: Purpose
    area: AreaOfInterest | None
    left_out: LeftOut

    @cached_property
    def labels(self) -> list[BandLabel]:
        return first_pieces(self.bands).labels

    @property
    def name(self) -> str:
        return self.bands[0].pieces[0].layer.name

    @property
    def title(self) -> str:
        return first_pieces(self.bands).title

    @property
    def is_plain(self) -> bool:
        """Whether it is one date of one scene, with no cloud mask and of no known product. Its
        files then show it as it is read."""
        if series.tracks(self.labels) or any(len(band.pieces) > 1 for band in self.bands):
            return False
        pieces = [band.pieces[0] for band in self.bands]
        return not any(piece.masks or piece.facts.is_of_product for piece in pieces)

    def taking(self, places: Sequence[int]) -> Image:
        """Those bands, in that order."""
        bands = [self.bands[place] for place in places]
        return replace(self, bands=relabelled(bands, series.numbered([b.label for b in bands])))

    def labelled(self, labels: Labels) -> Image:
        return replace(self, bands=relabelled(self.bands, labels))

    def parts(self) -> list[Image]:
        """Split where the grid changes, so that little is resampled. A series stays whole."""
        dated = [place for place, band in enumerate(self.bands) if band.label.step is not None]
        groups: list[list[ImageBand]] = []
        for place, band in enumerate(self.bands):
            in_series = bool(dated) and dated[0] < place <= dated[-1]
            if groups and (in_series or _has_same_grids(band, groups[-1][-1])):
                groups[-1].append(band)
            else:
                groups.append([band])
        return [replace(self, bands=bands, grid=grid_of(bands, None)) for bands in groups]

    @cached_property
    def min_clear(self) -> float:
        """The share of all dates on which a pixel must be clear. The user's is of the dates that
        cover a place, which are fewer where the scenes have several footprints."""
        tracks = series.tracks(self.labels)
        if not tracks:
            return 0.0
        dates = [self.bands[place] for place in max(tracks.values(), key=len)]
        if self.options.min_clear is not None:
            share = self.options.min_clear / 100
        elif self.purpose.is_early_model:
            share = max(MIN_CLEAR_SHARE, 2 / len(dates))
        else:
            share = 0 if self.purpose.is_composite else MIN_CLEAR_SHARE
        return share * _fewest_visits(dates) / len(dates)

    @cached_property
    def despiked(self) -> dict[str, str]:
        """The variables that a cloud spoils, each with what it measures, unless spikes are to stay.
        An early model was fitted with them, and derived bands have lost theirs already."""
        if self.options.keep_spikes or self.purpose.is_early_model:
            return {}
        measures = {}
        for variable, (first, *_) in series.tracks(self.labels).items():
            band = self.bands[first]
            measure = variable if is_measure(variable) else measure_in(naming_text(band))
            is_derived = getattr(band.pieces[0].layer, "recipe", "")
            if (is_reflective(measure) or measure in INDEX_NAMES) and not is_derived:
                measures[variable] = measure
        return measures

    def gap_shares(self, gappy: Stack, monitor: Monitor) -> Array:
        """For each band of the series. In a large product the masks tell, which also mark its
        fill, so that no band is decoded for this."""
        stepped = [band for band in self.bands if band.label.step is not None]
        pieces = [piece for band in stepped for piece in band.pieces]
        if is_small(gappy) or not all(
            piece.masks and piece.facts.is_of_product for piece in pieces
        ):
            return over_time.gap_shares(gappy, self.min_clear, monitor)

        def as_its_mask(piece: FileBand) -> FileBand:
            return replace(piece, layer=piece.masks[0].layer, band=piece.masks[0].band)

        def masks_of(band: ImageBand) -> object:
            return band.label.time, *(piece.masks for piece in band.pieces)

        dates = {masks_of(band): band.with_pieces(as_its_mask) for band in stepped}
        labels = [replace(band.label, variable="") for band in dates.values()]
        masks = replace(self, bands=relabelled(list(dates.values()), labels)).mask_clouds(
            monitor, seeks_fill=False
        )
        of_dates = dict(zip(dates, over_time.gap_shares(masks, self.min_clear, monitor)))
        return np.array([of_dates[masks_of(band)] for band in stepped])

    def at_step(self, days: int | None) -> list[BandLabel] | None:
        """The targets for filling at a regular step, if one is given."""
        if days is None:
            return None
        if not series.is_dated(self.labels):
            raise LandClassError(
                f"A step in days needs the dates of {self.title}. State its Dates."
            )
        targets = series.at_regular_step(self.labels, days)
        check_limit(len(targets), MAX_BANDS, "bands", "Take a longer step.")
        return targets

    def filled(self, monitor: Monitor, targets: Labels | None = None) -> Stack:
        """Ready for use. A series has its gaps filled: at the targets' times, or else at its own
        but the cloudiest. So it can have fewer bands than the image."""
        gappy = self.mask_clouds(monitor)
        if not series.tracks(self.labels):
            return gappy
        if targets is None:
            targets = over_time.clear_dates(gappy, self.gap_shares(gappy, monitor), monitor)
        return over_time.filled(gappy, targets, self.min_clear, self.despiked)

    def mask_clouds(self, monitor: Monitor, seeks_fill: bool = True) -> Stack:
        """With its nodata, fill and clouds as gaps. Seeking fill can take a pass over it."""
        bands = self.bands

        def scene(own: Sequence[tuple[ImageBand, FileBand]], grid: Grid) -> Stack:
            layers = tuple((piece.layer, band.band_of(piece)) for band, piece in own)
            stack = Stack(grid, layers, self.options.nodata)
            if self.options.nodata is None:
                stack = without_markers(stack, monitor)
            if self.options.nodata is None and seeks_fill:
                stack = without_fill(stack, self.purpose.is_early_model, monitor)
            return masked(stack, [piece for _, piece in own], self.options.exclude_buffer)

        has_mosaics = any(len(band.pieces) > 1 for band in bands)
        grids = {band.pieces[0].layer.grid for band in bands if band.label.step is not None}
        is_spread = has_mosaics or any(shares(grid, self.grid)[0] < 0.5 for grid in grids)
        joined = [
            band
            for band in bands
            if len(band.pieces) > 1 or (is_spread and band.label.step is not None)
        ]
        in_mosaic = set(joined)
        single = [(band, band.pieces[0]) for band in bands if band not in in_mosaic]
        stack = scene(single, self.grid) if single else Stack(self.grid, ())
        if joined:
            mosaic = mosaic_of(joined, self.grid, scene)
            layers: dict[ImageBand, tuple[Layer, Band]] = {
                **{band: own for (band, _), own in zip(single, stack.bands)},
                **{band: (mosaic, own) for band, own in zip(joined, mosaic.bands)},
            }
            stack = replace(stack, bands=tuple(layers[band] for band in bands))
        stack = replace(stack, is_image=True)
        return inside(stack, self.area.runs(self.grid), self.area.name) if self.area else stack


def _has_same_grids(band: ImageBand, other: ImageBand) -> bool:
    pairs = zip(band.pieces, other.pieces)
    return len(band.pieces) == len(other.pieces) and all(
        first.layer is second.layer or first.layer.grid.matches(second.layer.grid)
        for first, second in pairs
    )


def _fewest_visits(dates: Sequence[ImageBand]) -> int:
    """Among the scenes' footprints, the least number of dates that cover most of one."""
    grids = [{piece.layer.grid for piece in band.pieces} for band in dates]
    return min(
        sum(any(shares(place, grid)[0] > 0.75 for grid in own) for own in grids)
        for place in set().union(*grids)
    )
