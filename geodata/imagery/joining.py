"""Which bands of which files are the same band of the image, in other places."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import combinations

from ...core.geometry.runs import Window
from ...core.imagery.band_facts import FOLDER, BandRole
from ...core.prepare.band_names import is_placeholder, plain_words
from ...core.prepare.dates import split_date
from ...core.prepare.products import product_in
from ...core.prepare.words import is_measure, says_nothing
from ..raster.stack import Layer
from .description import FileBand, ImageBand
from .footprints import is_same_footprint, one_holds_other, shares

# Neighbouring tiles share a tenth of their area; layers of one scene share far more.
_MAX_TILE_OVERLAP = 0.25
_MAX_PIXEL_RATIO = 1.1


def file_bands(layers: Sequence[Layer]) -> list[FileBand]:
    """A folder's date counts for a product, or where it tells scenes apart. Other files often lie
    in a folder that is named for the day of the work."""
    pieces = [FileBand(layer, band) for layer in layers for band in layer.bands]
    by_folder = [
        piece
        for piece in pieces
        if piece.facts.date_source == FOLDER and not piece.facts.is_of_product
    ]
    if len({piece.band.label.day for piece in by_folder}) != 1:
        return pieces
    undated = set(by_folder)
    return [_without_day(piece) if piece in undated else piece for piece in pieces]


def without_dates_of_tiles(pieces: list[FileBand]) -> list[FileBand]:
    """Tiles of a DEM or of aerial photographs carry the days on which they were made. Where no
    place has two of those, they are one mosaic and no series."""
    dated = [piece for piece in pieces if piece.band.label.day]
    visits = list({(piece.layer.grid, piece.band.label.day) for piece in dated})
    if len({day for _, day in visits}) < 2 or any(piece.facts.product for piece in dated):
        return pieces
    for (grid, day), (other_grid, other_day) in combinations(visits, 2):
        if day != other_day and shares(grid, other_grid)[1] > _MAX_TILE_OVERLAP:
            return pieces
    return list(map(_without_day, pieces))


def _without_day(piece: FileBand) -> FileBand:
    label = replace(piece.band.label, day=None)
    facts = replace(piece.facts, label=label, date_source="")
    return replace(piece, band=replace(piece.band, label=label, facts=facts))


def joined_bands(pieces: Sequence[FileBand]) -> list[ImageBand]:
    """In the order in which they first appear."""
    groups: list[list[FileBand]] = []
    alike: dict[Hashable, list[list[FileBand]]] = {}
    for piece in pieces:
        candidates = alike.setdefault(_identity(piece), [])
        fitting = [group for group in candidates if _extends(piece, group)]
        if fitting:
            same_words = (group for group in fitting if _words(group[0]) == _words(piece))
            next(same_words, fitting[0]).append(piece)
        else:
            groups.append([piece])
            candidates.append(groups[-1])
    return [
        ImageBand(group[0].band.label, _finest_last(group), place)
        for place, group in enumerate(groups)
    ]


def _identity(piece: FileBand) -> Hashable:
    """Equal for bands that may be the same, as far as their names and dates tell."""
    facts, label, count = piece.facts, piece.band.label, len(piece.layer.bands)
    if facts.role is BandRole.MASK and _names_its_scene(piece):
        return label.day, facts.masks, label.variable
    if facts.role is BandRole.MASK:
        return label.day, facts.masks, piece.band.number if count > 1 else 0
    if is_measure(label.variable):
        return label.day, label.variable
    if count > 1:
        named = not is_placeholder(piece.band.description)
        return label.day, piece.band.description if named else (piece.band.number, count)
    return label.day, facts.role


def _names_its_scene(piece: FileBand) -> bool:
    """As in a collection that Earth Engine exports as one file, with all tiles of each day."""
    name = piece.band.description
    return len(piece.layer.bands) > 1 and bool(split_date(name)[0] and product_in(name))


def _words(piece: FileBand) -> list[str]:
    return plain_words(piece.band.label.name)


def _extends(piece: FileBand, group: Sequence[FileBand]) -> bool:
    """Whether it is more ground of the group's band, and not another band."""
    if in_file := [other.band.description for other in group if other.layer is piece.layer]:
        is_other_scene = _names_its_scene(piece) and piece.band.description not in in_file
        return is_other_scene and _words(piece) == _words(group[0])
    first = group[0]
    are_products = piece.facts.is_of_product and first.facts.is_of_product
    are_two_sensors = piece.facts.product is not first.facts.product
    if are_products and piece.band.label.day:
        # Even in one place, two products of one day are a split granule, or two sensors.
        is_of_ground = piece.facts.role is not BandRole.AUXILIARY
        if _words(piece) == _words(first) or (are_two_sensors and is_of_ground):
            return True
    grid, variable = piece.layer.grid, piece.band.label.variable
    is_named = is_measure(variable) or piece.facts.role is BandRole.MASK
    if is_named or len(piece.layer.bands) > 1:
        # A sliver at the edge of an orbit can lie within its neighbour.
        is_sliver = is_named and _words(piece) == _words(first) and _is_alike(piece, first)
        is_there = is_same_footprint if is_sliver else one_holds_other
        return (is_named or _is_alike(piece, first)) and not any(
            is_there(grid, other.layer.grid) for other in group
        )
    if not _is_alike(piece, first):
        return False
    if variable == first.band.label.variable or all(
        says_nothing(own.band.label.variable) for own in (piece, first)
    ):
        return not any(one_holds_other(grid, other.layer.grid) for other in group)
    # Under different names, as north and south, they must be neighbours that cannot be stacked.
    # As text, a tag of NaN equals itself.
    has_same_tag = repr(piece.band.tag) == repr(first.band.tag)
    is_typed_alike = has_same_tag and piece.band.dtype == first.band.dtype
    overlap = max(shares(grid, other.layer.grid)[1] for other in group)
    return is_typed_alike and overlap <= _MAX_TILE_OVERLAP and _touches(piece, group)


def _touches(piece: FileBand, group: Sequence[FileBand]) -> bool:
    grid = piece.layer.grid
    margin = max(grid.shape) // 10 + 1
    wider = grid.part(Window(-margin, -margin, grid.height + 2 * margin, grid.width + 2 * margin))
    return any(shares(wider, other.layer.grid)[1] for other in group)


def _is_alike(band: FileBand, other: FileBand) -> bool:
    """Whether their pixels are about as large."""
    ratio = band.layer.grid.mean_hectares / other.layer.grid.mean_hectares
    is_geographic = band.layer.grid.crs.is_geographic and other.layer.grid.crs.is_geographic
    if is_geographic:
        ratio = (band.layer.grid.transform[1] / other.layer.grid.transform[1]) ** 2
    return 1 / _MAX_PIXEL_RATIO**2 <= ratio <= _MAX_PIXEL_RATIO**2


def _finest_last(group: list[FileBand]) -> tuple[FileBand, ...]:
    """A coarser copy of the same product's band, as Sentinel-2 has, is of no use."""
    if len(group) == 1:
        return (group[0],)
    finest = min(group, key=lambda piece: piece.layer.grid.mean_hectares)
    fine = [piece for piece in group if _is_alike(piece, finest)]
    coarse = [
        piece
        for piece in group
        if piece not in fine
        and not any(
            piece.facts.product is other.facts.product
            and is_same_footprint(piece.layer.grid, other.layer.grid)
            for other in fine
        )
    ]
    return (*coarse, *fine)
