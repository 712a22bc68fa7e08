"""Training and test sites, and the pixels beneath them."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace

import numpy as np
from qgis.core import QgsGeometry

from ..core.arrays import Array, distinct, scramble, sum_by_pair
from ..core.errors import MAX_CLASSES, LandClassError, check_limit, listed
from ..core.labelling import SiteSample
from ..core.legend import Legend, classes_of
from ..core.monitor import Monitor
from ..core.outlines import Outlines, centre_runs, point_runs
from ..core.runs import Runs
from .class_raster import ClassRaster
from .features import Features
from .grid import Grid, extent_text
from .stack import Block, Stack

# Beyond this many values, more pixels from the same sites no longer change a class's statistics.
_TRAINING_VALUES = 4_000_000
_TRAINING_PIXELS = (5_000, 100_000)


@dataclass(frozen=True)
class Sites:
    features: Features
    legend: Legend
    classes: Array
    """Each feature's position in the legend, or -1 if it is left out."""

    @classmethod
    def read(cls, features: Features, field: str, monitor: Monitor) -> Sites:
        if not field:
            raise LandClassError(f"Choose the field that holds the class in “{features.name}”.")
        legend, classes = classes_of(features.column(field), monitor)
        if not len(legend):
            raise LandClassError(
                f"No site in “{features.name}” has a class in “{field}”. Fill the field in first."
            )
        remedy = f"Check that “{field}” holds classes, and not measurements or ids."
        check_limit(len(legend), MAX_CLASSES, f"classes in “{features.name}”", remedy)
        everything = cls(features, legend, np.zeros_like(classes))
        everything.report(classes < 0, "have no class", monitor)
        shapeless = np.bincount(features.outlines.ring_owner, minlength=len(features)) == 0
        return replace(everything, classes=classes).without(
            shapeless, "have no point or polygon", monitor
        )

    @property
    def used(self) -> Array:
        return self.classes >= 0

    def report(self, dropped: Array, reason: str, monitor: Monitor) -> None:
        if dropped.any():
            monitor.warn(
                f"{int(dropped.sum()):,} of the sites {reason}, and are left out: "
                f"ids {self.features.ids(dropped)}."
            )

    def without(self, dropped: Array, reason: str, monitor: Monitor) -> Sites:
        """Leave sites out, counting them and naming any class that goes with them."""
        self.report(dropped & self.used, reason, monitor)
        rest = replace(self, classes=np.where(dropped, -1, self.classes))
        lost = sorted(set(self.classes[self.used]) - set(rest.classes))
        if lost and rest.used.any():
            names = listed(f"“{self.legend.names[place]}”" for place in lost)
            monitor.warn(f"That leaves no site of {names}.")
        return rest

    def keeping(
        self, found: Array, where: str, extent: str, placed: Outlines, monitor: Monitor
    ) -> Sites:
        """Only the sites among `found`, which are those that have data beneath them."""
        if not len(found):
            raise LandClassError(
                f"No site of “{self.features.name}” ({extent_text(placed.x, placed.y)}) "
                "lies on data "
                f"in {where} ({extent}); check that their CRSs are right."
            )
        missed = np.bincount(found, minlength=len(self.classes)) == 0
        reason = f"lie off {where}, on nodata, or wholly under other sites"
        return self.without(missed, reason, monitor)

    def remark_on_single_sites(self, monitor: Monitor) -> None:
        single = np.bincount(self.classes[self.used], minlength=len(self.legend)) == 1
        if single.any():
            names = listed(f"“{name}”" for name in np.compress(single, self.legend.names))
            monitor.warn(f"With a single site, these train but cannot be cross-validated: {names}.")

    def compact(self) -> Sites:
        """Without the classes that have no site left."""
        kept = np.flatnonzero(np.bincount(self.classes[self.used], minlength=len(self.legend)))
        legend = self.legend.subset(kept)
        return Sites(
            self.features, legend, np.where(self.used, np.searchsorted(kept, self.classes), -1)
        )


def runs_of(
    shapes: list[QgsGeometry],
    outlines: Outlines,
    grid: Grid,
    monitor: Monitor,
    even_tiny: bool = True,
) -> Runs:
    """Each shape's pixels: those whose centres it covers, or else the one beneath it."""
    outlines = grid.in_pixels(outlines)
    covered = centre_runs(outlines, grid.height, grid.width, monitor)
    if not even_tiny:
        return covered
    is_point = outlines.ring_size == 1
    at, owner = outlines.first_vertices()[is_point], outlines.ring_owner[is_point]
    polygons = distinct(outlines.ring_owner[~is_point])
    tiny, inner = polygons[np.bincount(covered.owner, minlength=len(shapes))[polygons] == 0], []
    for site in tiny.tolist():
        monitor.check()
        inner.append(shapes[site].pointOnSurface().asPoint())
    x, y = grid.to_pixels(np.array([p.x() for p in inner]), np.array([p.y() for p in inner]))
    x, y, owner = np.append(outlines.x[at], x), np.append(outlines.y[at], y), np.append(owner, tiny)
    return Runs.joined([covered, point_runs(x, y, owner, grid.height, grid.width)])


@dataclass(frozen=True)
class Tally:
    """How much of each site lies on each value of a map."""

    site: Array
    value: Array
    count: Array
    """Pixels or points; for polygons on a polygon map, the share of the site."""
    hectares: Array


class SitePixels:
    """Sites laid on a grid. A pixel under several sites counts once if they agree on its class,
    and not at all if they do not."""

    def __init__(self, sites: Sites, grid: Grid, resolve_overlaps: bool = True) -> None:
        self.sites, self.grid, self._resolve = sites, grid, resolve_overlaps
        shapes, self._outlines = sites.features.placed_in(grid.crs)
        runs = runs_of(shapes, self._outlines, grid, sites.features.monitor)
        self.runs = runs[sites.used[runs.owner]]

    def copy(self) -> SitePixels:
        """For reading another raster, whose nodata should not remove sites from this one."""
        return copy.copy(self)

    def _pixels(self, block: Block, runs: Runs) -> tuple[Array, Array, int]:
        """The valid pixels of sites in a block, their sites, and the number in dispute."""
        pixels, site = runs.pixels(block.window)
        keep, disputed = block.counts(pixels), 0
        if self._resolve:
            entry = np.empty(len(block.values), np.int32)
            entry[pixels] = np.arange(len(pixels))
            winner = entry[pixels]
            repeats = np.flatnonzero(winner != np.arange(len(pixels)))
            classes = self.sites.classes
            clashes = winner[repeats][classes[site[repeats]] != classes[site[winner[repeats]]]]
            disputed = len(np.unique(clashes))
            keep[repeats] = keep[clashes] = False
        return pixels[keep], site[keep], disputed

    def _collect(
        self, parts: list[tuple[Array, ...]], stack: Stack, monitor: Monitor
    ) -> list[Array]:
        """Join the blocks' results, and leave out the sites that had none."""
        *columns, disputed = [np.concatenate(column) for column in zip(*parts)] or [np.zeros(0)] * 2
        if disputed.sum():
            monitor.warn(
                f"{int(disputed.sum()):,} pixels lie under sites of different classes, "
                "and are left out."
            )
        extent = self.grid.extent_text()
        self.sites = self.sites.keeping(columns[0], stack.title, extent, self._outlines, monitor)
        return columns

    def tally(self, raster: ClassRaster, monitor: Monitor) -> Tally:
        def count(block: Block, runs: Runs) -> tuple[Array, ...]:
            pixels, site, disputed = self._pixels(block, runs)
            codes = raster.codes(block.values[pixels])
            found = sum_by_pair(site, codes)
            if self.grid.has_equal_pixels:
                hectares = found[2] * self.grid.mean_hectares
            else:
                hectares = sum_by_pair(site, codes, self.grid.hectares(block.window)[pixels])[2]
            return (*found, hectares, np.array([disputed]))

        parts = list(raster.stack.map_runs(count, self.runs, monitor))
        site, code, pixels, hectares = self._collect(parts, raster.stack, monitor)
        return Tally(
            *sum_by_pair(site, code, pixels.astype(float)), sum_by_pair(site, code, hectares)[2]
        )

    def sample(
        self, stack: Stack, monitor: Monitor, extra: Stack | None = None, neighbours: bool = False
    ) -> SiteSample:
        """The values beneath the sites, with those of `extra` as more columns that may be NaN.
        With `neighbours`, each row is a 3 by 3 window (9, columns) that starts with the pixel
        itself. Large sites are thinned so that the whole stays small."""
        steps = [(0, 0)] + [
            (r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if neighbours and (r or c)
        ]
        down, right = np.array(steps).T
        size = np.bincount(self.runs.owner, self.runs.stop - self.runs.start)
        columns = (len(stack.bands) + (len(extra.bands) if extra else 0)) * len(steps)
        cap = _site_cap(size, int(np.clip(_TRAINING_VALUES // columns, *_TRAINING_PIXELS)))
        stride = np.ceil(size / cap).clip(1).astype(np.uint64)

        def take(block: Block, runs: Runs) -> tuple[Array, ...]:
            pixels, site, disputed = self._pixels(block, runs)
            place = block.window.to_grid(pixels, self.grid.width)
            chosen = scramble(place) % stride[site] == 0
            row, column = np.divmod(pixels[chosen, None], block.window.width)
            row, column = row + down, column + right
            on = (
                (row >= 0)
                & (row < block.window.height)
                & (column >= 0)
                & (column < block.window.width)
            )
            around = np.where(on, row * block.window.width + column, 0).ravel()
            values = block.values[around].astype(float)
            values[~(on.ravel() & block.counts(around))] = np.nan
            if extra:
                values = np.column_stack([values, extra.read_each(block.window)[:, around].T])
            values = values.reshape(-1, len(steps), values.shape[1])
            return (
                site[chosen],
                values if neighbours else values[:, 0],
                place[chosen],
                np.array([disputed]),
            )

        parts = list(stack.map_runs(take, self.runs, monitor, int(neighbours)))
        site, values, place = self._collect(parts, stack, monitor)
        order = np.argsort(place)
        return SiteSample(site[order], values[order], stride[site[order]].astype(float))


def _site_cap(size: Array, budget: int) -> float:
    """The most pixels a site can keep if all of them together are to keep about `budget`."""
    ordered = np.sort(size)
    kept = np.cumsum(ordered) + ordered * np.arange(len(size) - 1, -1, -1)
    over = np.flatnonzero(kept > budget)
    if not len(over):
        return np.inf
    return max((budget - ordered[: over[0]].sum()) / (len(size) - over[0]), 20.0)
