"""Finding fill that has no nodata tag: borders, stripes and clouds of one value."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Array
from ...core.errors import listed
from ...core.geometry.runs import Runs, Window
from ...core.monitor import Monitor
from ...core.prepare.band_names import is_measure
from ...core.prepare.neighbourhoods import buffered
from ...core.prepare.untagged_fill import (
    MARKERS,
    RINGING,
    ConnectedRuns,
    Evidence,
    distance_from,
    markers_among,
    rests_on_zero,
    runs_within,
)
from ..raster.gaps import Fill
from ..raster.stack import Stack
from .survey import View, is_small, sample_views, sampled_values

# JPEG works in squares of up to 16 pixels, within which a border's edge rings up to this much.
_JPEG_SQUARE = 16
_JPEG_FRINGE = 3 * RINGING
_BORDER_NOISE = 8
_TO_KEEP = "To use those pixels, set the nodata value to a number that does not occur."


def without_fill(stack: Stack, monitor: Monitor) -> Stack:
    """The stack with its untagged fill as gaps."""
    scenes = _scenes(stack)
    if not scenes and all(band.dtype.kind == "u" for _, band in stack.bands):
        return stack
    views = [(window, _as_stored(stack, image)) for window, image in sample_views(stack, monitor)]
    stack = _without_markers(stack, views, monitor)
    for dates in scenes:
        kind = stack.bands[dates[0][0]][1].dtype
        for value in [0] if kind.kind == "f" else [0, np.iinfo(kind).max]:
            stack = _without_value(stack, dates, value, views, monitor)
    return stack


def _as_stored(stack: Stack, image: Array) -> Array:
    for (_, band), values in zip(stack.bands, image):
        if band.is_scaled:
            values[:] = (values - band.offset) / band.scale
            values[:] = values.round() if band.dtype.kind != "f" else values
    return image


def _scenes(stack: Stack) -> list[list[list[int]]]:
    """Groups of bands that share their fill: for each scene or series, the bands of each date."""
    scenes: dict[object, dict[float, list[int]]] = {}
    for place, (layer, band) in enumerate(stack.bands):
        # Single-band files of one type are the bands of one scene; a DEM seldom shares the type.
        scene: object = layer if len(layer.bands) > 1 else band.dtype
        time = 0.0
        if band.label.step is not None:
            scene, time = ("series", band.dtype), band.label.time
        scenes.setdefault(scene, {}).setdefault(time, []).append(place)
    return [
        list(dates.values())
        for scene, dates in scenes.items()
        if sum(map(len, dates.values())) > 1 or scene in stack.layers
    ]


def _without_markers(stack: Stack, views: list[View], monitor: Monitor) -> Stack:
    bands, seen = list(stack.bands), set()
    for place, (layer, band) in enumerate(bands):
        if band.dtype.kind == "u":
            continue
        values = np.concatenate([image[place][image[place] < 0] for _, image in views])
        markers = markers_among(values) if len(values) else list(MARKERS)
        bands[place] = layer, replace(band, markers=tuple(markers))
        for marker in (marker for marker in markers if marker in values):
            seen.add(marker)
            for _, image in views:
                image[place][image[place] == marker] = np.nan
    if seen:
        monitor.info(f"In {stack.title}, {listed(seen)} is treated as nodata. {_TO_KEEP}")
    return replace(stack, bands=tuple(bands))


def _without_value(
    stack: Stack, dates: list[list[int]], value: int, views: list[View], monitor: Monitor
) -> Stack:
    everything = [place for date in dates for place in date]
    scene = replace(stack, bands=tuple(stack.bands[place] for place in everything))
    distances = [(w, distance_from(value, image[date])) for w, image in views for date in dates]
    seen = Evidence.of(distances, stack.grid.shape)
    # In 8 bits clouds and roofs are really white. One band by itself can really be 0.
    only_borders = value in (127, 255) or len(everything) == 1
    if len(dates) > 1:
        everywhere = seen.cut_out or not (seen.approached or seen.specks)
        if len(dates[0]) == 1 and not is_measure(scene.labels[0].variable):
            only_borders |= rests_on_zero(sampled_values(views, everything))
    else:
        unseen = not is_small(stack) and not seen.specks
        everywhere = not seen.approached and (seen.enclosed or unseen)
    if everywhere and not only_borders:
        if any(np.any(distance == 0) for _, distance in distances):
            monitor.info(
                f"In {scene.title}, pixels that are {value} in every band"
                f"{' of a date' if len(dates) > 1 else ''} are treated as nodata: they are a "
                f"border, stripes or clouds. {_TO_KEEP}"
            )
        fills = [Fill(frozenset(stack.keys[at] for at in date), value) for date in dates]
        return replace(stack, fills=(*stack.fills, *fills))
    corners = _corners(stack, [(w, image[everything]) for w, image in views], value)
    noise = _BORDER_NOISE if scene.dtype == np.uint8 else 0
    border = [distance for distance in corners if distance[0, 0] == 0 or distance.max() <= noise]
    patches = seen.cut_out and not only_borders and len(dates) == 1
    if not border and not patches:
        return stack
    tolerance = max([one.max() for one in border if one.max() <= noise], default=0)
    fill = _search(scene, value, float(tolerance), seen, patches, monitor)
    return replace(stack, fills=(*stack.fills, *fill))


def _corners(stack: Stack, views: list[View], value: int) -> list[Array]:
    """The distances from a value in each corner of the grid, with the corner's own first."""
    found = []
    for window, image in views:
        for down, at_row in ((1, 0), (-1, stack.grid.height - window.height)):
            for across, at_column in ((1, 0), (-1, stack.grid.width - window.width)):
                if (window.row, window.column) == (at_row, at_column):
                    found.append(distance_from(value, image[:, ::down, ::across][:, :4, :4]))
    return found


def _search(
    scene: Stack, value: int, tolerance: float, seen: Evidence, inner: bool, monitor: Monitor
) -> list[Fill]:
    """Where real pixels can have the value too, it takes a pass to see which patches are fill."""

    def find(window: Window) -> Runs:
        image = _as_stored(scene, scene.read_each(window)).reshape(-1, *window.shape)
        return runs_within(tolerance, distance_from(value, image), window)

    runs = Runs.joined(list(monitor.without_progress().map(find, scene.windows())))
    patches = ConnectedRuns.of(runs, scene.grid.shape)
    corners, sharp = patches.at_corner, ~patches.fades(seen.fading)
    if value and corners.sum() < 2:
        # One white corner that fades out is cloud or snow.
        corners &= patches.large & sharp
    if not corners.any() and not inner:
        return []
    rings = scene.dtype == np.uint8 and bool(patches.fades(tolerance + RINGING)[corners].any())
    beside = patches.at_edge & (sharp | rings) & (patches.large | (value == 0))
    runs = patches.runs_of(corners | beside | (inner & sharp & (patches.large | seen.enclosed)))
    what = "a border" if corners.any() else "stripes or patches"
    monitor.info(
        f"{scene.title} has {what} of {int((runs.stop - runs.start).sum()):,} pixels that are "
        f"{'about ' if rings else ''}{value} in every band, which are treated as nodata. {_TO_KEEP}"
    )
    if rings:
        return [Fill(frozenset(scene.keys), value, _JPEG_FRINGE, partial(_near, runs, scene))]
    return [Fill(frozenset(scene.keys), value, None, runs.mask)]


def _near(runs: Runs, scene: Stack, window: Window) -> Array:
    padded = window.grown(_JPEG_SQUARE, *scene.grid.shape)
    mask = runs.mask(padded).reshape(padded.shape)
    return (buffered(mask, _JPEG_SQUARE) if mask.any() else mask)[window.slices(padded)].ravel()
