"""The one step from whatever the user gives to an image."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import MAX_BANDS, LandClassError, check_limit
from ...core.imagery.band_facts import BandRole
from ...core.monitor import Monitor
from ...core.prepare.dates import date_text
from ...core.prepare.series import at_time_of, tracks
from ...core.prepare.words import is_measure
from ..raster.image import require_overlap
from ..raster.stack import Stack
from ..scenes.listing import MAX_FILES
from ..scenes.workspace import Workspace
from . import dating, units
from .description import (
    ANY_USE,
    AreaOfInterest,
    FileBand,
    ImageBand,
    ImageOptions,
    ImageSources,
    LeftOut,
    Purpose,
    first_pieces,
)
from .footprints import may_meet
from .grids import grid_of
from .image import Image
from .joining import file_bands, joined_bands, without_dates_of_tiles
from .masks import mask_bands, with_masks
from .selection import Needed, chosen_bands, needed_rasters, with_near_infrared, without_masks
from .summary import summary_of
from .untagged_fill import empty_bands


def open_image(
    sources: ImageSources,
    options: ImageOptions,
    workspace: Workspace,
    monitor: Monitor,
    purpose: Purpose = ANY_USE,
) -> Image:
    """Settles what the scenes, bands, dates, masks, units and grid are. Pixels are looked at only
    where they could object to that, and a doubt that would change the result stops the run."""
    left_out, area = LeftOut(), sources.area
    needed = needed_rasters(sources.rasters, area, options, purpose, left_out, monitor)
    needed = needed._replace(is_listed=needed.is_listed or sources.is_listed)
    if not options.exclude_band:
        needed = without_masks(needed, sources.masks)
    if not needed.rasters:
        raise LandClassError("No raster is among the files given. Give an image, or its folder.")
    layers = workspace.open_together(needed.rasters, monitor)
    pieces = units.with_sensor(file_bands(layers), options.sensor)
    if not (options.states_series or tracks(purpose.model_bands)):
        pieces = without_dates_of_tiles(pieces)
    everything = joined_bands(_within(pieces, area, needed))
    bands = chosen_bands(everything, needed, options, purpose, left_out)
    if options.exclude_band and not sources.masks and not options.bands:
        bands = [band for band in bands if band.pieces[0].band.number != options.exclude_band]
    if not bands:
        raise LandClassError("The Exclusion band is the only band. Give an image beside it.")
    limit = MAX_FILES if purpose.is_composite else MAX_BANDS
    remedy = "Choose some under Bands, or make a composite with “Mosaic, composite or fill gaps”."
    check_limit(len(bands), limit, "bands", remedy)

    chosen = set(bands)
    of_masks = needed_rasters(sources.masks, area, ImageOptions(), ANY_USE, LeftOut(), monitor)
    given = workspace.open_together(of_masks.rasters, monitor)
    masks = mask_bands(given, [band for band in everything if band not in chosen], options)
    bands = dating.with_series(bands, masks, options, purpose)
    bands = units.with_colours(bands, options.sensor)
    if purpose.needs_reflectance and not purpose.model_bands:
        bands = with_near_infrared(bands)
    if purpose.colours and set(purpose.colours) <= {band.label.variable for band in bands}:
        # The others' gaps need not cost a pixel.
        bands = [band for band in bands if band.label.variable in purpose.colours]
    if not options.bands:
        bands = dating.without_odd_bands(bands, purpose, left_out)
    if purpose.grid:
        _require_on_grid(bands, purpose)
    stepped = [band for band in bands if band.label.step is not None]
    on_one_grid = (stepped or bands[:1]) if purpose.is_in_parts else bands
    grid = purpose.grid or grid_of(on_one_grid, area, needed.is_listed)
    bands = with_masks(bands, masks, bool(given), options, purpose, monitor)
    image = Image(_named(bands, needed), grid, options, purpose, area, left_out)
    image = _without_empty_bands(image, monitor)

    def read(some: Sequence[ImageBand]) -> Stack:
        return replace(image, bands=some).mask_clouds(monitor.without_info(), seeks_fill=False)

    is_asked = purpose.fills_gaps or options.states_series or options.min_clear is not None
    is_settled = is_asked or options.is_one_scene or bool(purpose.model_bands)
    bands = dating.with_fillable_series(image.bands, is_settled, read, monitor)
    if options.min_clear is not None and not (purpose.shares_settings or dating.has_series(bands)):
        raise LandClassError(
            f"{image.title} is no time series, so a Least share of clear dates would have no "
            "effect. State its Dates, or clear that setting."
        )
    image = replace(image, bands=units.with_units(bands, options, purpose, monitor))
    monitor.understood(summary_of(image))
    return image


def _within(
    pieces: Sequence[FileBand], area: AreaOfInterest | None, needed: Needed
) -> Sequence[FileBand]:
    """Less the scenes beyond the area. If all are, the usual message on the mask will say so."""
    grids = {piece.layer.grid for piece in pieces}
    if not area or len(grids) == 1:
        return pieces
    near = {grid for grid in grids if may_meet(grid, area.bounds)}
    variables = {piece.band.label.variable for piece in pieces if piece.layer.grid in near}

    def is_another_scene(piece: FileBand) -> bool:
        return (
            needed.is_listed or piece.facts.is_of_product or piece.band.label.variable in variables
        )

    kept = [piece for piece in pieces if piece.layer.grid in near or not is_another_scene(piece)]
    return kept if any(piece.facts.role is BandRole.GROUND for piece in kept) else pieces


def _require_on_grid(bands: Sequence[ImageBand], purpose: Purpose) -> None:
    layers = [piece.layer for band in bands for piece in band.pieces]
    if purpose.grid and not any(may_meet(purpose.grid, layer.grid) for layer in layers):
        require_overlap(layers[0], purpose.grid, "the map")


def _named(bands: Sequence[ImageBand], needed: Needed) -> list[ImageBand]:
    """A band goes by its date and its variable where a file's name would not fit or not tell."""
    files = Counter(band.label.name for band in bands if len(band.pieces[0].layer.bands) == 1)
    has_dates = len({band.label.day for band in bands} - {None}) > 1

    def named(band: ImageBand) -> ImageBand:
        label, is_alone = band.label, len(band.pieces[0].layer.bands) == 1
        is_dated_or_product = label.day or band.facts.is_of_product
        is_unfit = len(band.pieces) > 1 or files[label.name] > 1
        is_unfit |= bool(needed.is_listed and is_dated_or_product)
        is_placed = band.facts.product is not None and band.facts.product.goes_by_place
        is_known = is_measure(label.variable) or (label.day and label.step is not None)
        if not (is_placed or (is_unfit and is_known and (is_alone or not label.name))):
            return band
        if label.step is not None:
            return replace(band, description=at_time_of(label, label.variable).name)
        day = date_text(label.day) if label.day and has_dates else ""
        return replace(band, description=f"{day} {label.variable}".strip())

    return list(map(named, bands))


def _without_empty_bands(image: Image, monitor: Monitor) -> Image:
    suspects = [band for band in image.bands if _can_be_empty(band)]
    if len(image.bands) in (1, len(image.purpose.model_bands)) or not suspects:
        return image
    unmasked = [band.with_pieces(lambda piece: replace(piece, masks=())) for band in suspects]
    stack = replace(image, bands=unmasked, area=None).mask_clouds(
        monitor.without_info(), seeks_fill=False
    )
    empty = {suspects[place] for place in empty_bands(stack, monitor)}
    if len(empty) == len(image.bands):
        return image
    names = first_pieces(image.bands).names
    image.left_out.add("empty", [name for band, name in zip(image.bands, names) if band in empty])
    return replace(image, bands=[band for band in image.bands if band not in empty])


def _can_be_empty(band: ImageBand) -> bool:
    """A series drops its empty dates later, and a product's own file is never empty."""
    piece = band.pieces[0]
    if band.label.step is not None or (band.facts.is_of_product and len(piece.layer.bands) == 1):
        return False
    return bool(piece.band.dtype.kind != "u" or piece.band.nodata_values or piece.band.ranges)
