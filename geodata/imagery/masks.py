"""Cloud and quality rasters: which of them masks which band, and what it leaves out."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import LandClassError, listed
from ...core.imagery.band_facts import BandRole
from ...core.monitor import Monitor
from ...core.prepare import series
from ...core.prepare.quality import RANKS, MaskKind
from ..raster.grid import Grid
from ..raster.image import require_overlap
from ..raster.stack import Layer
from .description import CloudMask, FileBand, ImageBand, ImageOptions, Purpose, first_pieces
from .footprints import is_same_footprint, may_meet, shares
from .joining import file_bands, joined_bands
from .mask_rules import with_rules

_EVERY, _NO_DATE = None, -1


def mask_bands(
    given: Sequence[Layer], unused: Sequence[ImageBand], options: ImageOptions
) -> list[ImageBand]:
    """Those in the cloud masks that were given, or else the best that came with the image."""
    if options.exclude_kind is MaskKind.NONE:
        return []
    own = [piece for band in unused for piece in band.pieces]
    pieces = file_bands(given) or own
    if number := options.exclude_band:
        for layer in given:
            if number > len(layer.bands):
                raise LandClassError(
                    f"There is no band {number}: “{layer.name}” has bands 1 to {len(layer.bands)}."
                )
        return joined_bands([piece for piece in pieces if piece.band.number == number])
    named = [piece for piece in pieces if piece.facts.role is BandRole.MASK]
    has_named = {piece.layer for piece in named}
    unnamed = [piece for piece in pieces if given and piece.layer not in has_named]
    chosen = {*unnamed, *_best(named, by_file=bool(given))}
    return joined_bands([piece for piece in pieces if piece in chosen])


def _best(masks: Sequence[FileBand], by_file: bool) -> list[FileBand]:
    """Of a product's masks for one scene, those that know most. A mask of valid ground, and one
    that someone made, always serve."""

    def scene(mask: FileBand) -> object:
        return mask.layer if by_file else (mask.band.label.day, mask.facts.product)

    def rank(mask: FileBand) -> int | None:
        kind = mask.facts.masks[0]
        is_own = kind is MaskKind.NONZERO and "classi" not in mask.band.label.name.casefold()
        return None if is_own or kind is MaskKind.ZERO else RANKS.get(kind, 0)

    def is_beaten(mask: FileBand, others: Sequence[FileBand]) -> bool:
        return any(
            (rank(other) or 0) < (rank(mask) or 0)
            and is_same_footprint(mask.layer.grid, other.layer.grid)
            for other in others
            if rank(other) is not None
        )

    scenes: dict[object, list[FileBand]] = {}
    for mask in masks:
        scenes.setdefault(scene(mask), []).append(mask)
    return [mask for mask in masks if not is_beaten(mask, scenes[scene(mask)])]


def with_masks(
    bands: Sequence[ImageBand],
    masks: Sequence[ImageBand],
    are_given: bool,
    options: ImageOptions,
    purpose: Purpose,
    monitor: Monitor,
) -> list[ImageBand]:
    """Each piece of each band with the masks of its own date and place."""
    if not masks:
        if not purpose.shares_settings:
            refuse_mask_settings(options)
        return list(bands)
    times = _pairing(bands, masks)
    used = [(mask, time) for mask, time in zip(masks, times) if time != _NO_DATE]
    rules = with_rules(
        [piece for mask, _ in used for piece in mask.pieces], bands[0].pieces[0], options, monitor
    )
    by_time: dict[float | None, list[ImageBand]] = {}
    for mask, time in used:
        by_time.setdefault(time, []).append(mask)
    grids = {piece.layer.grid for band in bands for piece in band.pieces}

    def masked(band: ImageBand) -> ImageBand:
        label = band.label
        dated = by_time.get(label.time, []) if label.step is not None or label.day else []
        own = [*by_time.get(_EVERY, []), *dated]

        def piece_masked(piece: FileBand) -> FileBand:
            here = [part for mask in own for part in _at_place(piece, mask, grids, are_given)]
            return replace(piece, masks=tuple(rules[part] for part in here))

        return band.with_pieces(piece_masked)

    paired = list(map(masked, bands))
    _require_use(paired, list(rules.values()), masks, are_given and not purpose.shares_masks)
    return paired


def refuse_mask_settings(options: ImageOptions) -> None:
    settings = {
        "Exclusion band": options.exclude_band,
        "Values to exclude": options.exclude_values,
        "Bits to exclude": options.exclude_bits,
        "Buffer round clouds": options.exclude_buffer,
        "Kind of mask": options.exclude_kind not in (MaskKind.AUTO, MaskKind.NONE),
    }
    if idle := [f"“{name}”" for name, value in settings.items() if value]:
        raise LandClassError(
            f"No cloud mask is in use, so {listed(idle)} would have no effect. Give one under "
            "Cloud masks, or clear that setting."
        )


def _at_place(piece: FileBand, mask: ImageBand, grids: set[Grid], is_given: bool) -> list[FileBand]:
    """The mask of a neighbouring scene must not serve: its fill lies on this one's ground."""
    grid, product = piece.layer.grid, piece.facts.product
    parts = [part for part in mask.pieces if part.layer is piece.layer] or list(mask.pieces)
    if product and piece.facts.is_of_product:
        parts = [
            part for part in parts if not part.facts.is_of_product or _is_same_sensor(part, piece)
        ]
    same = [part for part in parts if is_same_footprint(grid, part.layer.grid)]
    if same:
        return [max(same, key=lambda part: _kinship(part, piece))]
    if len(mask.pieces) == 1 and len(grids) == 1:
        return parts
    of_no_scene = [
        part
        for part in parts
        if not any(is_same_footprint(other, part.layer.grid) for other in grids)
    ]
    holding = [part for part in parts if shares(grid, part.layer.grid)[1] > 0.9]
    serving = dict.fromkeys([*of_no_scene, *(holding if is_given or not product else ())])
    return [part for part in serving if may_meet(grid, part.layer.grid)]


def _is_same_sensor(mask: FileBand, piece: FileBand) -> bool:
    sensors = [own.facts.product and own.facts.product.sensor for own in (mask, piece)]
    return sensors[0] is sensors[1] or None in sensors


def _kinship(mask: FileBand, piece: FileBand) -> tuple[bool, int, float]:
    """Among masks of one place and day, a scene's own lies beside it and is named like it."""
    names = [f"{own.layer.name} {own.band.description}" for own in (mask, piece)]
    return (
        mask.facts.declared.folders[:1] == piece.facts.declared.folders[:1],
        len(os.path.commonprefix(names)),
        shares(mask.layer.grid, piece.layer.grid)[0],
    )


def _require_use(
    bands: Sequence[ImageBand],
    used: Sequence[CloudMask],
    masks: Sequence[ImageBand],
    are_given: bool,
) -> None:
    """A scene without a mask would bring its clouds into all the others."""
    pieces = [(band, piece) for band in bands for piece in band.pieces]
    if are_given and not any(piece.masks for _, piece in pieces):
        stack = first_pieces(bands)
        for mask in used:
            require_overlap(mask.layer, stack.grid, stack.title)
        raise LandClassError(
            f"No mask in {first_pieces(masks).title} is for a date and place of {stack.title}. "
            "Give its own mask, or none."
        )

    def track(band: ImageBand) -> object:
        return band if band.label.step is None else band.label.variable

    masked = {track(band) for band, piece in pieces if piece.masks}
    bare = [
        series.time_text(band.label) if len(band.pieces) == 1 else piece.title
        for band, piece in pieces
        if track(band) in masked and not piece.masks
    ]
    if bare:
        raise LandClassError(
            f"There is no mask for {listed(dict.fromkeys(bare))}, though the other scenes have "
            "one, so its clouds would be taken for ground. Add its mask, or leave it out. To use "
            "no masks at all, set Kind of mask to none."
        )


def _pairing(bands: Sequence[ImageBand], masks: Sequence[ImageBand]) -> list[float | None]:
    """For each mask, the time that it is for."""
    labels = [band.label for band in bands]
    times, days = series.times_of(labels), [mask.label.day for mask in masks]
    own_days = sorted({label.day for label in labels if label.day})
    one_day_for_many = len(set(days)) == 1 and len(days) == len(times)
    are_separate = len({mask.pieces[0].layer for mask in masks}) == len(masks)
    if len(own_days) > 1 and not one_day_for_many and (are_separate or all(days)):
        by_date = _by_date(own_days, masks)
        if any(time not in (_EVERY, _NO_DATE) for time in by_date):
            return by_date
    if not times and own_days and any(days):
        # One scene, perhaps with the masks of other scenes too.
        return [_EVERY if day is None or day in own_days else _NO_DATE for day in days]
    groups: dict[str, list[int]] = {}
    for place, mask in enumerate(masks):
        groups.setdefault("" if len(masks) == len(times) else mask.label.variable, []).append(place)
    paired: dict[int, float | None] = {}
    for places in groups.values():
        paired.update(zip(places, _in_turn(bands, [masks[place] for place in places])))
    return [paired[place] for place in range(len(masks))]


def _in_turn(bands: Sequence[ImageBand], masks: Sequence[ImageBand]) -> list[float | None]:
    """For masks of one name that no date pairs."""
    stepped = [band for band in bands if band.label.step is not None]
    times = series.times_of([band.label for band in bands])
    layers = list(dict.fromkeys(band.pieces[0].layer for band in stepped))
    if len(layers) == 1 and len(layers[0].bands) == len(masks):
        # A mask for each band of the file, of which perhaps only some are in use.
        in_use = {band.pieces[0].band.number: band.label.time for band in stepped}
        return [in_use.get(number, _NO_DATE) for number in range(1, len(masks) + 1)]
    if len(masks) == len(times):
        # Masks that are numbered or named by month are ordered as such bands are.
        named = series.by_names([replace(mask.label, variable="ndvi") for mask in masks])
        is_dated = any(band.label.day for band in stepped)
        if not is_dated and all(label.step is not None for label in named):
            return [times[label.step or 0] for label in named]
        as_given = sorted(stepped, key=lambda band: band.place)
        return list(dict.fromkeys(band.label.time for band in as_given))
    are_separate = len({mask.pieces[0].layer for mask in masks}) == len(masks)
    if len(masks) == 1 or (are_separate and not times):
        return [_EVERY] * len(masks)
    dates = f"{len(times)} dates" if times else "one date"
    raise LandClassError(
        f"{first_pieces(masks).title} has {len(masks)} masks, but {first_pieces(bands).title} has "
        f"{dates}, and no dates in their names pair them. Give a mask for each date in the same "
        "order, choose one under Exclusion band, or state the image's dates. If it is no mask, "
        "set Kind of mask to none."
    )


def _by_date(times: Sequence[float], masks: Sequence[ImageBand]) -> list[float | None]:
    """Masks of one name and day take that day's acquisitions in turn."""
    seen: Counter[tuple[float, str]] = Counter()
    paired: list[float | None] = []
    for mask in masks:
        day = mask.label.day
        own = [time for time in times if int(time) == day]
        if day and own:
            paired.append(own[seen[day, mask.label.variable] % len(own)])
            seen[day, mask.label.variable] += 1
        else:
            paired.append(_NO_DATE if day else _EVERY)
    return paired
