"""A map and a reference raster, counted pixel by pixel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsGeometry, QgsRectangle

from ...core.arrays import Array, distinct, sum_by_key
from ...core.errors import MAX_CLASSES, LandClassError
from ...core.geometry.runs import Runs, Window
from ...core.monitor import Monitor
from ..raster.class_raster import Census, ClassRaster
from ..raster.grid import Grid
from ..raster.image import finest_layer, require_overlap
from ..raster.pixel_sample import lattice
from ..sites.site_pixels import runs_of
from ..vector.reprojection import Frame, transformed
from ..vector.shapes import outlines_of
from .assessment import AssessmentOptions
from .maps import Map, RasterMap

_MAX_ERROR_PROBES = 100_000
_STEPS_ALONG_AN_EDGE = 32
_MAX_OUTLINED_METRES = 3_000_000
TESTED, TRAINING, NO_REFERENCE, NO_MAP = range(4)


@dataclass(frozen=True)
class Crossing:
    """Pixels and hectares for each pair of codes, in each of the four states above."""

    grid: Grid
    state: Array
    mapped: Array
    reference: Array
    pixels: Array
    hectares: Array
    probes: Array
    """(flat pixel, map code, reference code, state) for a spread of pixels, to show where errors
    lie."""


def cross(
    thematic: Map,
    reference: ClassRaster,
    options: AssessmentOptions,
    monitor: Monitor,
    among: Sequence[Map] = (),
) -> Crossing:
    """On the finest of their grids. With `among`, only where all those maps have data."""
    rasters = [other.raster for other in among or [thematic] if isinstance(other, RasterMap)]
    for raster in rasters:
        require_overlap(reference.layer, raster.grid, f"“{raster.name}”")
    grid = finest_layer([raster.layer for raster in (*rasters, reference)]).grid
    reference = reference.on(grid)
    windows = reference.stack.windows(*(raster.on(grid).stack for raster in rasters))
    is_own_grid = isinstance(thematic, RasterMap) and thematic.raster.grid.matches(grid)
    if not is_own_grid:
        windows = _near(thematic.frame, windows, grid=grid, options=options, monitor=monitor)
    read = thematic.reader(grid)
    masks = [other.reader(grid) for other in among if other is not thematic]
    training = options.training.runs(grid) if options.training else None
    stride = max(sum(w.height * w.width for w in windows) // _MAX_ERROR_PROBES, 1)

    def count(window: Window) -> tuple[list[tuple[Array, ...]], Array]:
        (mapped, on_map), (truth, on_truth) = read(window), reference.read(window)
        state = _states(window, training, on_map, [on_truth, *(mask(window)[1] for mask in masks)])
        parts: list[tuple[Array, ...]] = []
        for code in range(min(int(state.max()), NO_MAP) + 1):
            chosen = state == code if state.any() else slice(None)
            map_codes, true_codes, pixels, hectares = grid.count_and_measure(
                window, chosen, mapped[chosen], truth[chosen]
            )
            reference.limit_classes(distinct(true_codes), MAX_CLASSES)
            parts.append((np.full(len(map_codes), code), map_codes, true_codes, pixels, hectares))
        at = (
            lattice(window, grid.width, stride, 0) if options.with_errors else np.zeros(0, np.int64)
        )
        at = at[state[at] <= TRAINING]
        return parts, np.column_stack(
            [window.to_grid(at, grid.width), mapped[at], truth[at], state[at]]
        )

    blocks = list(monitor.map(count, windows))
    parts = [part for block, _ in blocks for part in block]
    if not any(np.any(part[0] <= TRAINING) for part in parts):
        advice = (
            "Check their nodata values." if windows else "They do not overlap: check their CRSs."
        )
        where = "both maps have" if among else "the map has"
        raise LandClassError(f"“{reference.name}” has no data where {where}. {advice}")
    state, mapped, truth, pixels, hectares = map(np.concatenate, zip(*parts))
    crossing = Crossing(
        grid=grid,
        state=state,
        mapped=mapped,
        reference=truth,
        pixels=pixels,
        hectares=hectares,
        probes=np.vstack([probes for _, probes in blocks]),
    )
    if is_own_grid and not among and isinstance(thematic, RasterMap):
        # This has seen every pixel of the map, which spares the census a pass of its own.
        thematic.census = _census(crossing)
        thematic.raster.limit_classes(thematic.census.codes, MAX_CLASSES)
    return crossing


def _states(
    window: Window, training: Runs | None, on_map: Array | None, on_others: list[Array | None]
) -> Array:
    """Each pixel's state, or one past NO_MAP where there is no reference either."""
    state = np.zeros(window.height * window.width, np.uint8)
    if training is not None:
        state += training.mask(window)
    for valid in on_others:
        if valid is not None:
            np.maximum(state, ~valid * np.uint8(NO_REFERENCE), out=state)
    if on_map is not None:
        neither = ~on_map & (state == NO_REFERENCE)
        np.maximum(state, ~on_map * np.uint8(NO_MAP), out=state)
        state += neither
    return state


def _near(
    frame: Frame, windows: list[Window], grid: Grid, options: AssessmentOptions, monitor: Monitor
) -> list[Window]:
    """The windows that a layer reaches into. A reference can be far larger than the map."""
    west, east, south, north = frame.extent
    if (east - west) * frame.crs.metres_per_unit > _MAX_OUTLINED_METRES:
        # Such a map may have no outline in a local CRS.
        return windows
    outline = QgsGeometry.fromRect(QgsRectangle(west, south, east, north))
    outline = outline.densifyByCount(_STEPS_ALONG_AN_EDGE)
    target = Frame.of_grid(grid).assuming(frame.crs)
    placed = transformed(
        [outline], frame.crs, frame=target, context=options.context, monitor=monitor
    )
    runs = runs_of(placed, outlines_of(placed, monitor), grid, monitor)
    return [window for window in windows if len(runs.within(window.grown(1, *grid.shape)))]


def _census(crossing: Crossing) -> Census:
    on_map = crossing.state != NO_MAP
    codes, pixels = sum_by_key(crossing.mapped[on_map], crossing.pixels[on_map].astype(float))
    return Census(codes, pixels, sum_by_key(crossing.mapped[on_map], crossing.hectares[on_map])[1])
