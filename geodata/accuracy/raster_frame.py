"""Sampling the pixels of a class raster."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array, distinct, members, pair_keys, scramble, sum_by_pair
from ...core.errors import MAX_CLASSES
from ...core.geometry.outlines import point_runs
from ...core.geometry.runs import Runs
from ...core.monitor import Monitor
from ..raster.class_raster import ClassRaster
from ..raster.stack import Block
from ..sites.site_pixels import runs_of
from ..vector.shapes import outlines_of
from .reporting_zones import ReportingZones
from .sampling_frame import DrawnPoints, FrameStrata


class RasterFrame:
    """Meets `SamplingFrame`. A pixel lies in the zone that has its centre."""

    def __init__(
        self,
        raster: ClassRaster,
        zones: ReportingZones,
        training: list[QgsGeometry],
        monitor: Monitor,
    ) -> None:
        self._grid, self._outside, self._monitor = raster.grid, len(zones), monitor
        self._zones = self._runs(zones.shapes, even_tiny=False) if len(zones) else None
        if training:
            in_training = self._runs(training, even_tiny=True).mask
            raster = raster.with_stack(raster.stack.without("lying in training sites", in_training))
        self._raster = raster

    def _runs(self, shapes: list[QgsGeometry], even_tiny: bool) -> Runs:
        quiet = self._monitor.without_progress()
        return runs_of(shapes, outlines_of(shapes, quiet), self._grid, quiet, even_tiny)

    def _zone_and_code(self, block: Block, pixels: Array) -> tuple[Array, Array]:
        """Of some valid pixels of a block."""
        codes = self._raster.codes(block.values[pixels])
        if self._zones is None:
            return np.zeros(len(pixels), np.int16), codes
        zone = np.full(len(block.values), self._outside, np.int16)
        inside, owner = self._zones.pixels(block.window)
        zone[inside] = owner
        return zone[pixels], codes

    @cached_property
    def _census(self) -> tuple[Array, Array, Array, Array]:
        """The zone, the code, the pixels and the hectares of each stratum."""
        monitor = self._monitor.span(0, 0.3)
        if self._zones is None:
            census = self._raster.census(monitor, MAX_CLASSES)
            return np.zeros_like(census.codes), census.codes, census.pixels, census.hectares

        def count(block: Block) -> tuple[Array, ...]:
            pixels = (
                np.arange(len(block.values)) if block.valid is None else np.flatnonzero(block.valid)
            )
            zone, codes = self._zone_and_code(block, pixels)
            return self._grid.count_and_measure(block.window, block.valid, zone, codes)

        zone, codes, pixels, hectares = map(
            np.concatenate, zip(*self._raster.stack.map(count, monitor))
        )
        self._raster.limit_classes(distinct(codes), MAX_CLASSES)
        zone_of, code_of, counts = sum_by_pair(zone, codes, pixels.astype(float))
        return zone_of, code_of, counts.astype(np.int64), sum_by_pair(zone, codes, hectares)[2]

    @cached_property
    def strata(self) -> FrameStrata:
        zone, codes, pixels, hectares = self._census
        legend, positions = self._raster.legend(distinct(codes))
        return FrameStrata(legend, positions(codes), zone, hectares, pixels)

    def _strata_of(self, block: Block, pixels: Array) -> Array:
        keys = pair_keys(*self._census[:2])
        return np.searchsorted(keys, pair_keys(*self._zone_and_code(block, pixels)))

    def draw(self, points: Array, seed: int) -> DrawnPoints:
        grid, by_stratum = self._grid, len(points) > 1
        area = self.strata.hectares if by_stratum else self.strata.hectares.sum(keepdims=True)
        # Each pixel draws a waiting time and the earliest win. Twice enough are kept as candidates.
        cutoff = -np.log1p(-np.minimum((2 * points + 30) * grid.mean_hectares / area, 1 - 1e-16))

        def candidates(block: Block) -> tuple[Array, Array, Array]:
            window = block.window
            place = (window.row_starts(grid.width)[:, None] + np.arange(window.width)).ravel()
            wait = -np.log1p((scramble(place, seed) >> np.uint64(11)).astype(float) * -(2.0**-53))
            if not grid.has_equal_pixels:
                wait *= grid.mean_hectares / grid.hectares(window)
            pixels = np.flatnonzero(wait < cutoff.max())
            pixels = pixels[block.is_valid(pixels)]
            stratum = self._strata_of(block, pixels)
            early = wait[pixels] < cutoff[stratum * by_stratum]
            return place[pixels[early]], stratum[early], wait[pixels[early]]

        blocks = self._raster.stack.map(candidates, self._monitor.span(0.5, 1))
        place, stratum, wait = map(np.concatenate, zip(*blocks))
        order = np.argsort(wait)
        groups = members(stratum[order] * by_stratum, len(points))
        chosen = order[np.concatenate([rows[:count] for rows, count in zip(groups, points)])]
        chosen = chosen[np.argsort(scramble(place[chosen], seed + 1))]
        return DrawnPoints(*grid.centres(place[chosen]), stratum[chosen])

    def on_map(self, x: Array, y: Array) -> DrawnPoints:
        """Each moves to the centre of its pixel."""
        grid = self._grid
        runs = point_runs(
            *grid.to_pixels(x, y), owner=np.arange(len(x)), height=grid.height, width=grid.width
        )

        def look_up(block: Block, part: Runs) -> Array:
            pixels = distinct(part.pixels(block.window)[0])
            pixels = pixels[block.is_valid(pixels)]
            place = block.window.to_grid(pixels, grid.width)
            return np.column_stack([place, self._strata_of(block, pixels)])

        blocks = self._raster.stack.map_runs(look_up, runs, self._monitor.span(0.5, 1))
        rows = np.vstack([np.zeros((0, 2), np.int64), *blocks])
        place, stratum = rows[np.argsort(rows[:, 0])].T
        return DrawnPoints(*grid.centres(place), stratum)

    def bordering(self, chosen: Array) -> Array:
        """In pixels that share an edge with a pixel of their classes."""
        codes = distinct(self._census[1][chosen])

        def count(block: Block) -> Array:
            inside = np.pad(np.isin(block.values[:, 0], codes).reshape(block.window.shape), 1)
            beside = inside[:-2, 1:-1] | inside[2:, 1:-1] | inside[1:-1, :-2] | inside[1:-1, 2:]
            in_core = np.zeros(block.window.shape, bool)
            in_core[block.core.slices(block.window)] = True
            pixels = np.flatnonzero(beside & in_core & ~inside[1:-1, 1:-1])
            stratum = self._strata_of(block, pixels[block.is_valid(pixels)])
            return np.bincount(stratum, minlength=len(chosen))

        blocks = self._raster.stack.map(count, self._monitor.span(0.3, 0.5), halo=1)
        return sum(blocks, np.zeros(len(chosen)))
