"""Fill that has no nodata tag: markers, black borders, and in imagery stripes and patches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.geometry.runs import Runs, Window
from ...core.imagery.band_facts import BandRole
from ...core.imagery.untagged_fill import (
    MARKERS,
    ConnectedRuns,
    distance_from,
    markers_among,
    runs_within,
)
from ...core.monitor import Monitor
from ...core.prepare.neighbourhoods import buffered
from ...core.prepare.words import is_amount, is_imagery, says_nothing
from ..raster.gaps import Fill
from ..raster.source import Band
from ..raster.stack import Layer, Stack
from ..raster.survey import View, sample_views

_MIN_BANDS, _MIN_EARLY_BANDS = 3, 2
# JPEG works in squares of up to 16 pixels. Beside a sharp edge it typically moves a value by 12.
_JPEG_SQUARE, _RINGING = 16, 12
_JPEG_FRINGE = 3 * _RINGING
_MAX_BORDER_NOISE = 8
# Of the usual distance from the fill's value. Water beside a stripe lies farther off than this.
_FADING = 1 / 10
_MIN_DOUBTED_SHARE = 0.01
_TO_KEEP = "To use those pixels, set the nodata value to a number that does not occur."

StackBand = tuple[Layer, Band]


def without_fill(stack: Stack, is_early_model: bool, monitor: Monitor) -> Stack:
    """The stack with its untagged borders and patches as gaps. For an early model they are sought
    as they were when it was made: in any image of two bands, tagged or not, and across files."""
    files: dict[object, list[StackBand]] = {}
    for layer, band in stack.bands:
        is_untagged = band.tag is None or (is_early_model and band.tag != 0)
        if is_untagged and band.facts.nodata is None and band.facts.role is not BandRole.MASK:
            is_joined = is_early_model and len(layer.bands) == 1
            files.setdefault(band.dtype if is_joined else layer, []).append((layer, band))
    fewest = _MIN_EARLY_BANDS if is_early_model else _MIN_BANDS
    fills, small_files = [], []
    for bands in files.values():
        if max(len(bands[0][0].bands), len(bands)) < fewest:
            small_files += bands
        elif is_early_model or not _holds_amounts(bands):
            fills += _fill_in_file(Stack(stack.grid, tuple(bands)), is_early_model, monitor)
    if not is_early_model:
        _doubt_zeros([band for band in small_files if _is_imagery([band])], stack, monitor)
    return replace(stack, fills=tuple(fills))


def _names(bands: Sequence[StackBand]) -> str:
    """The bands' own names, or else their file's."""
    own = " ".join(band.facts.label.variable for _, band in bands[:50])
    return bands[0][0].name if says_nothing(own) else own


def _holds_amounts(bands: Sequence[StackBand]) -> bool:
    return is_amount(_names(bands)) and not is_imagery(_names(bands))


def _is_imagery(bands: Sequence[StackBand]) -> bool:
    facts = bands[0][1].facts
    is_named = is_imagery(_names(bands)) and not is_amount(_names(bands))
    return bool(facts.declared.is_picture or facts.product or is_named)


def _as_stored(stack: Stack) -> Stack:
    bands = tuple((layer, replace(band, scale=1.0, offset=0.0)) for layer, band in stack.bands)
    return replace(stack, bands=bands)


def without_markers(stack: Stack, monitor: Monitor) -> Stack:
    places = [
        place
        for place, (_, band) in enumerate(stack.bands)
        if band.dtype.kind != "u" and band.dtype.itemsize > 1 and not band.facts.is_of_product
    ]
    if not places:
        return stack
    signed = replace(stack, bands=tuple(stack.bands[place] for place in places))
    views, bands = sample_views(_as_stored(signed), monitor), list(stack.bands)
    seen: set[int] = set()
    for row, place in enumerate(places):
        values = np.concatenate([image[row][image[row] < 0] for _, image in views])
        markers = markers_among(values) if len(values) else list(MARKERS)
        layer, band = bands[place]
        bands[place] = layer, replace(band, markers=(*band.markers, *markers))
        seen.update(marker for marker in markers if marker in values)
    if seen:
        monitor.info(f"In {stack.title}, {listed(seen)} is treated as nodata. {_TO_KEEP}")
    return replace(stack, bands=tuple(bands))


def _dates(bands: Sequence[StackBand]) -> list[list[int]]:
    dates: dict[float | None, list[int]] = {}
    for place, (_, band) in enumerate(bands):
        dates.setdefault(None if band.label.step is None else band.label.time, []).append(place)
    return list(dates.values())


def _fill_in_file(chosen: Stack, is_early_model: bool, monitor: Monitor) -> list[Fill]:
    layer, first = chosen.bands[0]
    is_known, is_wide = _is_imagery(chosen.bands), first.dtype.itemsize > 1
    # One or two bands can really be 0 together, so others of the file have a say.
    numbers = {band.number for _, band in chosen.bands}
    others = [(layer, band) for band in layer.bands if band.number not in numbers]
    needed = max(_MIN_BANDS - len(chosen.bands), 0)
    scene = _as_stored(replace(chosen, bands=(*chosen.bands, *others[:needed])))
    views = sample_views(scene, monitor)
    dates = _dates(chosen.bands)
    is_series = len(dates) > 1
    fills = []
    if is_wide and is_known and not needed:
        # With so many levels, no real pixel is exactly 0 in every band.
        if any(np.any(~image[date].any(axis=0)) for _, image in views for date in dates):
            monitor.info(
                f"In {scene.title}, pixels that are 0 in every band"
                f"{' of a date' if is_series else ''} are treated as nodata: they are a border, "
                f"stripes or clouds. {_TO_KEEP}"
            )
        fills = [Fill(frozenset(chosen.keys[at] for at in date), 0) for date in dates]
    is_searched = is_known or is_early_model
    values = [] if fills else [0]
    if is_searched and first.dtype.kind != "f":
        values.append(np.iinfo(first.dtype).max)
    for value in values:
        # In 8 bits, clouds and roofs are really white.
        has_patches = is_searched and (not value or (is_wide and is_early_model))
        for fill in _patches(scene, views, value, is_searched, has_patches, monitor):
            fills.append(replace(fill, bands=frozenset(chosen.keys)))
    return fills


def _patches(
    scene: Stack,
    views: list[View],
    value: int,
    may_ring: bool,
    has_patches: bool,
    monitor: Monitor,
) -> list[Fill]:
    """Where real pixels can have the value too, it takes a pass to see which patches are fill.
    Fill is cut out, with ordinary pixels right beside it. Shadows and glare fade in."""
    may_ring &= scene.dtype == np.uint8
    noise = _MAX_BORDER_NOISE if may_ring else 0
    corners = [
        distance
        for distance in _corners(scene, views, value)
        if distance[0, 0] == 0 or distance.max() <= noise
    ]
    distances = [(window, distance_from(value, image)) for window, image in views]
    others = np.concatenate([distance[distance > 0] for _, distance in distances])
    fading = _FADING * float(np.median(others[:: len(others) // 20_000 + 1])) if len(others) else 0
    has_patches = has_patches and any(
        _is_cut_out(window, distance, fading, scene.grid.shape) for window, distance in distances
    )
    # Beyond a file that does not fill the grid lies nothing, so its own corners are not seen.
    is_inset = not any(layer.grid.matches(scene.grid) for layer in scene.layers)
    is_inset &= not value and any(np.any(distance == 0) for _, distance in distances)
    if not (corners or has_patches or is_inset):
        return []
    tolerance = max([corner.max() for corner in corners if corner.max() <= noise], default=0)

    def find(window: Window) -> Runs:
        image = scene.read_each(window).reshape(-1, *window.shape)
        distance = distance_from(value, image)
        return runs_within(tolerance, np.nan_to_num(distance) if is_inset else distance, window)

    runs = Runs.joined(list(monitor.without_progress().map(find, scene.windows())))
    patches = ConnectedRuns.of(runs, scene.grid.shape)
    border, sharp = patches.at_corner, ~patches.fades(fading)
    if value and border.sum() < 2:
        # One white corner that fades out is cloud or snow.
        border &= patches.large & sharp
    if not border.any() and not has_patches:
        return []
    rings = may_ring and bool(patches.fades(tolerance + _RINGING)[border].any())
    beside = patches.at_edge & (sharp | rings) & (patches.large | (value == 0))
    runs = patches.runs_of(border | beside | (has_patches & sharp & patches.large))
    what = "a border" if border.any() else "stripes or patches"
    monitor.info(
        f"{scene.title} has {what} of {int((runs.stop - runs.start).sum()):,} pixels that are "
        f"{'about ' if rings else ''}{value} in every band, which are treated as nodata. {_TO_KEEP}"
    )
    if rings:
        return [Fill(frozenset(), value, _JPEG_FRINGE, partial(_near, runs, scene))]
    return [Fill(frozenset(), value, None, runs.mask)]


def _is_cut_out(window: Window, distance: Array, fading: float, shape: tuple[int, int]) -> bool:
    if not np.any(distance == 0):
        return False
    patches = ConnectedRuns.of(runs_within(0, distance, window), shape)
    return bool(np.any(patches.large & ~patches.at_corner & ~patches.fades(fading)))


def _corners(stack: Stack, views: list[View], value: int) -> list[Array]:
    """The distances from a value in each corner of the grid, with the corner's own first."""
    corners = []
    for window, image in views:
        for down, at_row in ((1, 0), (-1, stack.grid.height - window.height)):
            for across, at_column in ((1, 0), (-1, stack.grid.width - window.width)):
                if (window.row, window.column) == (at_row, at_column):
                    corners.append(distance_from(value, image[:, ::down, ::across][:, :4, :4]))
    return corners


def _near(runs: Runs, scene: Stack, window: Window) -> Array:
    padded = window.grown(_JPEG_SQUARE, *scene.grid.shape)
    mask = runs.mask(padded).reshape(padded.shape)
    return (buffered(mask, _JPEG_SQUARE) if mask.any() else mask)[window.slices(padded)].ravel()


def _doubt_zeros(bands: Sequence[StackBand], stack: Stack, monitor: Monitor) -> None:
    """Separate files of imagery are not searched together, but much that is 0 in all of them
    would make a cluster of its own."""
    dates = _dates(bands)
    if len(dates) < 2 and len(bands) < _MIN_BANDS:
        return
    imagery = _as_stored(replace(stack, bands=tuple(bands)))
    views = sample_views(imagery, monitor)
    for date in dates:
        zeros = np.concatenate([~image[date].any(axis=0).ravel() for _, image in views])
        if zeros.mean() > _MIN_DOUBTED_SHARE:
            title = replace(imagery, bands=tuple(bands[at] for at in date)).title
            raise LandClassError(
                f"{title}: about {zeros.mean():.0%} of the pixels are 0, and there is no nodata "
                "tag. If those are a border or clouds, set the Nodata value to 0. If they are "
                "real, set it to a number that does not occur, such as -9999."
            )


def empty_bands(stack: Stack, monitor: Monitor) -> list[int]:
    """The places of the bands that have no data at all."""
    views = sample_views(stack, monitor)
    has_data = np.any([~np.isnan(image).all(axis=(1, 2)) for _, image in views], axis=0)
    places = np.flatnonzero(~has_data)
    if not len(places):
        return []
    suspects = replace(stack, bands=tuple(stack.bands[place] for place in places))

    def look(window: Window) -> list[bool]:
        return [gap is None or not gap.all() for gap in suspects.read_bands(window)[1]]

    for seen in monitor.without_progress().map(look, suspects.windows()):
        has_data[places] |= seen
        if has_data.all():
            break
    return np.flatnonzero(~has_data).tolist()
