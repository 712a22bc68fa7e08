"""How each mask is read: by the settings, its product or its name. Its values can only object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...core.prepare.neighbourhoods import buffered
from ...core.prepare.quality import (
    FMASKS,
    RULES,
    UNKNOWN_KIND,
    MaskKind,
    MaskRule,
    fmasks_possible,
    kinds_given,
    rule_for,
)
from ..raster.gaps import DateMasks
from ..raster.image import whole_numbers
from ..raster.stack import Stack
from ..raster.survey import transects
from .description import CloudMask, FileBand, ImageOptions

# A mask that is plainly named has a code for cloud, and perhaps one for shadow.
_MAX_PLAIN_CODES = 2


def with_rules(
    masks: Sequence[FileBand], image: FileBand, options: ImageOptions, monitor: Monitor
) -> dict[FileBand, CloudMask]:
    """`image` is one of the bands that they are for."""
    codes = whole_numbers(options.exclude_values, "Values to exclude", 65_536)
    bits = whole_numbers(options.exclude_bits, "Bits to exclude", 32)
    if not set(bits) <= set(range(32)):
        raise LandClassError("Bits to exclude are numbered from 0 to 31.")
    groups: dict[tuple[MaskKind, ...], list[FileBand]] = {}
    for mask in masks:
        is_auto = options.exclude_kind is MaskKind.AUTO
        groups.setdefault(_kinds(mask) if is_auto else (options.exclude_kind,), []).append(mask)
    ruled = {}
    for kinds, group in groups.items():
        title = listed(dict.fromkeys(mask.title for mask in group), 3)
        is_specified = len(kinds) == 1 and all(_is_products(mask) for mask in group)
        values = None if is_specified and not (codes or bits) else _sample(group, monitor)
        kind = kinds[0] if kinds else MaskKind.NONZERO
        if values is not None and options.exclude_kind is MaskKind.AUTO and not (codes or bits):
            if not kinds and _has_one_reading(group[0], values, image, monitor):
                kinds = (MaskKind.NONZERO,)
            kind = _checked_kind(kinds, values, group[0].band.tag, title)
        rule = rule_for(kind, codes, bits)
        is_fraction = group[0].band.dtype.kind == "f" and values is not None and np.all(values <= 1)
        if rule.least and is_fraction:
            rule = replace(rule, least=rule.least / 100, meaning="probability of cloud")
        if values is not None:
            _remark_on_share(rule, values, title, monitor)
        for mask in group:
            has_snow = kind is MaskKind.UDM2 and len(mask.layer.bands) > 1
            snow = mask.layer.bands[1] if has_snow else None
            ruled[mask] = CloudMask(mask.layer, mask.band, rule, kind, snow)
    return ruled


def _is_products(mask: FileBand) -> bool:
    return mask.facts.is_of_product and mask.band.dtype.kind != "f"


def _kinds(mask: FileBand) -> tuple[MaskKind, ...]:
    if mask.facts.masks not in ((), UNKNOWN_KIND):
        return mask.facts.masks
    names = mask.band.label.name, mask.layer.name, mask.facts.declared.file_name
    return next(filter(None, map(kinds_given, names)), ())


def _sample(masks: Sequence[FileBand], monitor: Monitor) -> Array:
    by_grid: dict[object, list[FileBand]] = {}
    for mask in masks:
        by_grid.setdefault(mask.layer.grid, []).append(mask)
    stacks = (
        Stack(alike[0].layer.grid, tuple((mask.layer, mask.band) for mask in alike))
        for alike in by_grid.values()
    )
    values = np.concatenate([transects(stack, monitor).ravel() for stack in stacks])
    return values[~np.isnan(values)]


def _has_one_reading(mask: FileBand, values: Array, image: FileBand, monitor: Monitor) -> bool:
    """Every kind of mask that has only the codes 0, 2 and 4 leaves out 2 and 4, but for those in
    which 0 is fill. They are ruled out if the image has data there."""
    if not {0, 4} <= set(np.unique(values).tolist()) <= {0, 2, 4}:
        return False
    both = Stack(mask.layer.grid, ((mask.layer, mask.band), (image.layer, image.band)))
    codes, ground = transects(both, monitor)
    beneath = np.nan_to_num(ground[codes == 0])
    return 2 * int(np.count_nonzero(beneath)) > len(beneath)


def _checked_kind(
    kinds: tuple[MaskKind, ...], values: Array, nodata: float | None, title: str
) -> MaskKind:
    codes = np.unique(values)
    seen = f"Its values are {listed(f'{code:g}' for code in codes) or 'all nodata'}."
    if kinds == FMASKS:
        possible = fmasks_possible(codes, nodata)
        if len({RULES[kind].hits(codes).tobytes() for kind in possible}) > 1:
            raise LandClassError(
                f"The mask {title} can be of several programs that are called Fmask. {seen} Set "
                "Kind of mask: fmask if 0 is clear and 4 is cloud, python_fmask if 1 is clear and "
                "2 is cloud, or hls if it holds bits."
            )
        return possible[0]
    if kinds and _fits(kinds[0], codes):
        return kinds[0]
    if not codes.any():
        # Read the other way, it would leave nothing.
        return MaskKind.NONZERO
    why = "is not named as cloud or as valid ground"
    if kinds:
        why = "does not have the values that its name implies"
    raise LandClassError(
        f"The mask {title} {why}, so it is not known which pixels it leaves out. {seen} Set Kind "
        "of mask: nonzero if 0 is clear, zero if 0 is to be left out, or its product's kind; none "
        "if it is no mask. Or list its Values to exclude."
    )


def _fits(kind: MaskKind, codes: Array) -> bool:
    if kind in (MaskKind.NONZERO, MaskKind.ZERO):
        others = int(np.count_nonzero(codes))
        may_have_shadow = kind is MaskKind.NONZERO and 0 in codes
        return others <= (_MAX_PLAIN_CODES if may_have_shadow else 1)
    if kind is MaskKind.PROBABILITY:
        return bool(np.all((codes >= 0) & (codes <= 100)))
    if kind is MaskKind.MODIS_RELIABILITY:
        # VIIRS has a band of the same name, with twelve ranks.
        return set(codes.tolist()) <= {*range(-1, 5), 255}
    # A mask of 0 and 1 was made from a quality band, and kept its name. Either may mean clear.
    holds_flags = kind in (MaskKind.SCL, MaskKind.QA_PIXEL, MaskKind.PIXEL_QA, MaskKind.QA60)
    return not (holds_flags and set(codes.tolist()) == {0, 1})


def _remark_on_share(rule: MaskRule, values: Array, title: str, monitor: Monitor) -> None:
    share = rule.hits(values).mean() if len(values) else 0
    if share in (0, 1):
        codes = listed(f"{value:g}" for value in np.unique(values)) or "all nodata"
        monitor.warn(
            f"The mask {title} excludes {'everything' if share else 'nothing'} that was sampled. "
            f"Its values are {codes}."
        )


@dataclass(frozen=True)
class _MaskReader:
    masks: Sequence[CloudMask]
    stack: Stack
    """The masks' bands, and then the bands that spare pixels."""
    buffer: int

    def __call__(self, window: Window) -> Array:
        """Which pixels each mask leaves out, (masks, pixels)."""
        padded = window.grown(self.buffer, *self.stack.grid.shape)
        values, gaps = self.stack.read_bands(padded)
        hits = np.empty((len(self.masks), values.shape[1]), bool)
        sparing = iter(values[len(self.masks) :])
        for mask, row, own, gap in zip(self.masks, hits, values, gaps):
            row[:] = mask.rule.hits(own)
            if mask.spared_by:
                row &= next(sparing) == 0
            if gap is not None and mask.kind not in (MaskKind.ZERO, MaskKind.UDM2):
                # Where a mask has no data it says nothing, unless its fill is a code to leave out.
                # Beyond its edge it reads as 0.
                if mask.band.tag and (mask.rule.bits or mask.rule.codes):
                    gap = gap & (own != mask.band.tag)
                row &= ~gap
        if self.buffer:
            hits = buffered(hits.reshape(-1, *padded.shape), self.buffer)
            hits = hits[(slice(None), *window.slices(padded))].reshape(len(hits), -1)
        return hits


def masked(stack: Stack, pieces: Sequence[FileBand], buffer: int) -> Stack:
    """The stack of those pieces, with what their masks leave out as gaps."""
    masks = list(dict.fromkeys(mask for piece in pieces for mask in piece.masks))
    if not masks:
        return stack
    bands = [(mask.layer, mask.band) for mask in masks]
    bands += [(mask.layer, mask.spared_by) for mask in masks if mask.spared_by]
    # A mask's codes are the stored numbers, whatever scale its file has for the other bands.
    plain = tuple((layer, replace(band, scale=1.0, offset=0.0)) for layer, band in bands)
    reader = _MaskReader(masks, Stack(stack.grid, plain), buffer)
    row = {mask: at for at, mask in enumerate(masks)}
    rows = {key: tuple(row[mask] for mask in piece.masks) for key, piece in zip(stack.keys, pieces)}
    date_masks = DateMasks(reader, rows, reader.stack.title)
    return replace(stack, date_masks=date_masks, mask_rules=tuple(mask.rule for mask in masks))
