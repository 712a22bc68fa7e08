"""The pixels beneath sites and other shapes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from qgis.core import Qgis, QgsGeometry

from ...core.arrays import Array, distinct, scramble, sum_by_pair
from ...core.classify.cross_validation import SitePixelSample
from ...core.errors import LandClassError, listed
from ...core.geometry.outlines import Outlines, centre_runs, line_runs, point_runs
from ...core.geometry.runs import Runs
from ...core.monitor import Monitor
from ..imagery.description import AreaOfInterest
from ..imagery.footprints import grid_round
from ..raster.class_raster import ClassRaster
from ..raster.grid import Grid
from ..raster.stack import Block, Stack
from ..vector.features import Features
from ..vector.reprojection import Frame
from .sites import Sites, Tally

# Beyond this many values, more pixels from the same sites no longer change a class's statistics.
_MAX_TRAINING_VALUES = 4_000_000
_TRAINING_PIXEL_BOUNDS = (5_000, 100_000)


def runs_of(
    shapes: list[QgsGeometry],
    outlines: Outlines,
    grid: Grid,
    monitor: Monitor,
    even_tiny: bool = True,
) -> Runs:
    """Each shape's pixels: those whose centres it covers, or else the one beneath it. A line has
    those that it passes through."""
    outlines = grid.in_pixels(outlines)
    covered = centre_runs(outlines, grid.height, grid.width, monitor)
    if not even_tiny:
        return covered
    is_point = outlines.ring_size == 1
    at, owner = outlines.first_vertices()[is_point], outlines.ring_owner[is_point]
    others = distinct(outlines.ring_owner[~is_point])
    tiny, inner, lines = [], [], []
    for site in others[np.bincount(covered.owner, minlength=len(shapes))[others] == 0].tolist():
        monitor.check()
        if shapes[site].type() == Qgis.GeometryType.Line:
            lines.append(site)
        else:
            tiny.append(site)
            inner.append(shapes[site].pointOnSurface().asPoint())
    x, y = grid.to_pixels(np.array([p.x() for p in inner]), np.array([p.y() for p in inner]))
    x, y, owner = np.append(outlines.x[at], x), np.append(outlines.y[at], y), np.append(owner, tiny)
    parts = [covered, point_runs(x, y, owner=owner, height=grid.height, width=grid.width)]
    for batch in outlines.of_features(np.array(lines, np.intp)).batches():
        monitor.check()
        parts.append(line_runs(batch, grid.height, grid.width))
    return Runs.joined(parts)


def area_of(mask: Features, monitor: Monitor) -> AreaOfInterest:
    mask.require_shapes()
    if not len(mask.outlines.x):
        raise LandClassError(f"The mask “{mask.name}” has no polygons. Check its filter.")

    def runs(grid: Grid) -> Runs:
        return runs_of(*mask.placed_on(grid), grid, monitor)

    west, east, south, north = mask.outlines.extent()
    return AreaOfInterest(mask.name, grid_round(west, south, east, north, mask.crs), runs)


@dataclass(frozen=True)
class SitePixels:
    """Sites laid on a grid."""

    sites: Sites
    grid: Grid
    runs: Runs
    outlines: Outlines
    resolve_overlaps: bool
    """A pixel under several sites then counts once if they agree on its class, and not at all if
    they do not."""

    @classmethod
    def of(cls, sites: Sites, grid: Grid, resolve_overlaps: bool = True) -> SitePixels:
        shapes, outlines = sites.features.placed_on(grid)
        runs = runs_of(shapes, outlines, grid, sites.features.monitor)
        return cls(
            sites=replace(sites, grid=grid),
            grid=grid,
            runs=runs[sites.used[runs.owner]],
            outlines=outlines,
            resolve_overlaps=resolve_overlaps,
        )

    def _pixels(self, block: Block, runs: Runs) -> tuple[Array, Array, int]:
        """The valid pixels of sites in a block, their sites, and the number in dispute."""
        pixels, site = runs.pixels(block.window)
        keep, disputed = block.is_valid(pixels), 0
        if self.resolve_overlaps:
            entry = np.empty(len(block.values), np.int32)
            # Backwards, so that the first site keeps the pixel.
            entry[pixels[::-1]] = np.arange(len(pixels))[::-1]
            winner = entry[pixels]
            repeats = np.flatnonzero(winner != np.arange(len(pixels)))
            classes = self.sites.classes
            clashes = winner[repeats][classes[site[repeats]] != classes[site[winner[repeats]]]]
            disputed = len(np.unique(clashes))
            keep[repeats] = keep[clashes] = False
        return pixels[keep], site[keep], disputed

    def _collect(
        self, parts: list[tuple[Array, ...]], stack: Stack, monitor: Monitor
    ) -> tuple[Sites, list[Array]]:
        """The sites that had a result in some block, and the blocks' results joined."""
        *columns, disputed = [np.concatenate(column) for column in zip(*parts)] or [np.zeros(0)] * 2
        if disputed.sum():
            monitor.info(
                f"{int(disputed.sum()):,} pixels lie under sites of different classes, "
                "and are left out."
            )
        kept = self.sites.keeping(
            on_data=columns[0],
            where=stack.title,
            extent=Frame.of_grid(self.grid).extent,
            placed=self.outlines.extent(),
            monitor=monitor,
        )
        return kept, columns

    def tally(self, raster: ClassRaster, monitor: Monitor) -> tuple[Sites, Tally]:
        """The sites that lie on the map, and how much of each has each code."""

        def count(block: Block, runs: Runs) -> tuple[Array, ...]:
            pixels, site, disputed = self._pixels(block, runs)
            codes = raster.codes(block.values[pixels])
            measured = self.grid.count_and_measure(block.window, pixels, site, codes)
            return (*measured, np.array([disputed]))

        parts = list(raster.stack.map_runs(count, self.runs, monitor))
        sites, (site, code, pixels, hectares) = self._collect(parts, raster.stack, monitor)
        return sites, Tally(
            *sum_by_pair(site, code, pixels.astype(float)), sum_by_pair(site, code, hectares)[2]
        )

    def sample(
        self, stack: Stack, monitor: Monitor, extra: Stack | None = None
    ) -> tuple[Sites, SitePixelSample]:
        """The sites that lie on data, and a row for each pixel beneath them, with the values of
        `extra` as more columns that may be NaN. Large sites are thinned, so that the whole stays
        small."""
        size = np.bincount(self.runs.owner, self.runs.stop - self.runs.start)
        columns = len(stack.bands) + (len(extra.bands) if extra else 0)
        cap = _site_cap(
            size, int(np.clip(_MAX_TRAINING_VALUES // columns, *_TRAINING_PIXEL_BOUNDS))
        )
        stride = np.ceil(size / cap).clip(1).astype(np.uint64)

        def take(block: Block, runs: Runs) -> tuple[Array, ...]:
            pixels, site, disputed = self._pixels(block, runs)
            place = block.window.to_grid(pixels, self.grid.width)
            chosen = scramble(place) % stride[site] == 0
            values = block.values[pixels[chosen]].astype(float)
            if extra:
                layers = extra.read_each(block.window)[:, pixels[chosen]]
                values = np.column_stack([values, layers.T])
            return site[chosen], values, place[chosen], np.array([disputed])

        parts = list(stack.map_runs(take, self.runs, monitor))
        if not any(len(site) for site, *_ in parts):
            self._refuse_empty_bands(stack, monitor)
        sites, (site, values, place) = self._collect(parts, stack, monitor)
        order = np.argsort(place)
        return sites, SitePixelSample(
            site[order], values[order], stride[site[order]].astype(float), place[order]
        )

    def _refuse_empty_bands(self, stack: Stack, monitor: Monitor) -> None:
        """Name the bands that have no data beneath any site, if others have some."""

        def has_data(block: Block, runs: Runs) -> Array:
            values = stack.read_each(block.window, runs.pixels(block.window)[0])
            return np.isfinite(values).any(axis=1)

        has_any = np.any(list(stack.map_runs(has_data, self.runs, monitor)), axis=0)
        if has_any.any() and not has_any.all():
            empty = listed(f"“{name}”" for name in np.compress(~has_any, stack.names))
            raise LandClassError(
                f"These bands of {stack.title} have no data beneath any site of "
                f"“{self.sites.features.name}”: {empty}. Leave them out under Bands. If they are "
                "dates of a time series, state the dates, and the gaps will be filled."
            )


def _site_cap(size: Array, budget: int) -> float:
    """The most pixels a site can keep if all of them together are to keep about `budget`."""
    ordered = np.sort(size)
    kept = np.cumsum(ordered) + ordered * np.arange(len(size) - 1, -1, -1, dtype=float)
    over = np.flatnonzero(kept > budget)
    if not len(over):
        return np.inf
    return max((budget - ordered[: over[0]].sum()) / (len(size) - over[0]), 20.0)
