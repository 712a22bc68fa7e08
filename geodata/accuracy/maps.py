"""A map under assessment, whether raster or polygons, laid against sites or read on a grid."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Union

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array, number_chosen
from ...core.errors import MAX_CLASSES, LandClassError, check_limit
from ...core.geometry.runs import Runs, Window
from ...core.legend import (
    UNCLASSIFIED,
    Legend,
    classes_of,
    count_classes,
    is_no_class,
    means_nodata,
    named_by,
)
from ...core.measurements import refuse_fractions
from ...core.monitor import Monitor
from ..raster.class_raster import Census, ClassRaster
from ..raster.grid import Grid
from ..raster.stack import Block
from ..sites.overlay import ShapeIndex, measured, overlay
from ..sites.site_pixels import SitePixels, runs_of
from ..sites.sites import Sites, Tally
from ..sites.training_record import DECLINED_FIELD, TrainingRecord
from ..vector.features import Features
from ..vector.reprojection import Frame
from ..vector.shapes import dissolved, outlines_of, parts_of

MapReader = Callable[[Window], "tuple[Array, Array | None]"]
"""Gives the code of each pixel of a window, and which pixels have one, or None if all do."""


def _by_class(legend: Legend, positions: Array, amounts: Array) -> Array:
    """The total for each class, and last for the unclassified, whose position is -1."""
    return np.bincount(np.where(positions < 0, len(legend), positions), amounts, len(legend) + 1)


class RasterMap:
    def __init__(self, raster: ClassRaster, monitor: Monitor) -> None:
        self.raster, self.name, self._monitor = raster, raster.name, monitor
        self.record = TrainingRecord.from_json(raster.encoding.record.get("training"), self.name)
        self.nodata, self.frame = raster.encoding.nodata, Frame.of_grid(raster.grid)

    @cached_property
    def census(self) -> Census:
        return self.raster.census(self._monitor, MAX_CLASSES)

    @property
    def legend(self) -> Legend:
        return self.raster.legend(self.census.codes)[0]

    def positions(self, codes: Array) -> Array:
        return self.raster.legend(self.census.codes)[1](codes)

    def by_class(self, codes: Array, amounts: Array) -> Array:
        return _by_class(self.legend, self.positions(codes), amounts)

    @property
    def hectares(self) -> Array:
        """Of each class, and last of the unclassified."""
        return self.by_class(self.census.codes, self.census.hectares)

    @property
    def masked_hectares(self) -> float:
        grid = self.raster.grid
        masked = grid.size - self.census.pixels.sum()
        if grid.has_equal_pixels or not masked:
            return float(masked * grid.mean_hectares)
        whole = sum(grid.hectares(window).sum() for window in self.raster.stack.windows())
        return float(whole - self.census.hectares.sum())

    def hectares_under(self, shapes: list[QgsGeometry]) -> Array:
        """As `hectares`, of the pixels beneath shapes in the map's own coordinates."""
        grid, monitor = self.raster.grid, self._monitor.without_progress()

        def measure(block: Block, runs: Runs) -> Array:
            pixels = np.flatnonzero(runs.mask(block.window))
            pixels = pixels[block.is_valid(pixels)]
            codes = self.raster.codes(block.values[pixels])
            present, _, hectares = grid.count_and_measure(block.window, pixels, codes)
            return self.by_class(present, hectares)

        nothing = np.zeros_like(self.hectares)
        runs = runs_of(shapes, outlines_of(shapes, monitor), grid, monitor)
        return sum(self.raster.stack.map_runs(measure, runs, monitor), nothing)

    def lay(self, sites: Sites, resolve_overlaps: bool, monitor: Monitor) -> tuple[Sites, Tally]:
        """The sites that lie on the map, and their tally by position in its legend."""
        return self._lay(self.raster, sites, resolve_overlaps, monitor)

    def _lay(
        self, raster: ClassRaster, sites: Sites, resolve_overlaps: bool, monitor: Monitor
    ) -> tuple[Sites, Tally]:
        sites, tally = SitePixels.of(sites, raster.grid, resolve_overlaps).tally(raster, monitor)
        return sites, replace(tally, value=self.positions(tally.value))

    def tally_beside(self, other: RasterMap, sites: Sites, resolve_overlaps: bool) -> Tally:
        """Of only the ground that the other map covers too."""
        raster = self.raster.where(other.raster)
        return self._lay(raster, sites, resolve_overlaps, self._monitor.cancel_only())[1]

    def reader(self, grid: Grid) -> MapReader:
        return self.raster.on(grid).read


class PolygonMap:
    def __init__(
        self,
        features: Features,
        field: str,
        monitor: Monitor,
        scheme: Legend | None = None,
        most: int = MAX_CLASSES,
    ) -> None:
        features.require_shapes()
        self.features, self.name, self._monitor = features, features.name, monitor
        self.record, self.nodata = TrainingRecord.from_field(features), None
        self.frame = features.frame
        values = features.column(field)
        known = scheme.positions() if scheme else {}
        refuse_fractions(count_classes(values), known, f"“{field}” of “{self.name}”")
        legend, classes = classes_of(values, monitor)
        check_limit(len(legend), most, f"classes in “{field}”", "Check that it holds classes.")
        legend = named_by(legend, scheme) if scheme else legend
        real = ~np.array([*map(is_no_class, legend.names), True])
        self.legend = legend.subset(np.flatnonzero(real))
        self.classes = number_chosen(real)[classes]
        self.mapped = ~np.array([*map(means_nodata, legend.names), True])[classes]
        # The field gets a number where the layer had one of that name already.
        names = [
            name for name in features.fields.names() if name.lower().startswith(DECLINED_FIELD)
        ]
        for declined in features.columns(names):
            self.mapped |= np.array([value == UNCLASSIFIED for value in declined], bool)
        if not self.mapped.any():
            raise LandClassError(f"No feature of “{self.name}” has a class in “{field}”.")
        self.hectares = _by_class(self.legend, self.classes, features.hectares * self.mapped)
        self.masked_hectares = float(features.hectares[~self.mapped].sum())

    def positions(self, codes: Array) -> Array:
        return codes

    def tally(self, owners: Sequence[int], shapes: Sequence[QgsGeometry], frame: Frame) -> Tally:
        """Of shapes in that frame, each of which belongs to a site."""
        index = ShapeIndex(self.features.placed_in(frame)[0], self._monitor, self.mapped)
        sites, units, pieces = [], [], []
        for site, shape in zip(owners, shapes):
            self._monitor.check()
            for unit, piece in chain.from_iterable(map(index.overlaps, parts_of(shape))):
                sites.append(site)
                units.append(unit)
                pieces.append(piece)
        return measured(
            site=np.array(sites, np.intp),
            value=self.classes[np.array(units, np.intp)],
            pieces=pieces,
            crs=frame.crs,
            monitor=self._monitor,
        )

    def hectares_under(self, shapes: list[QgsGeometry]) -> Array:
        """As `hectares`, of the ground beneath shapes in the map's own coordinates."""
        areas = [shape for shape in shapes if shape.area() > 0]
        whole = dissolved([areas], self._monitor.cancel_only()) if areas else []
        tally = self.tally([0], whole, self.frame)
        return _by_class(self.legend, tally.value, tally.hectares)

    def lay(self, sites: Sites, resolve_overlaps: bool, monitor: Monitor) -> tuple[Sites, Tally]:
        laid = overlay(
            sites,
            self.features,
            usable=self.mapped,
            monitor=monitor,
            resolve_overlaps=resolve_overlaps,
        )
        return laid.sites, replace(laid.tally, value=self.classes[laid.tally.value])

    def tally_beside(self, other: PolygonMap, sites: Sites, resolve_overlaps: bool) -> Tally:
        """Of only the ground that the other map covers too."""
        quiet = self._monitor.cancel_only()
        laid = overlay(
            sites,
            other.features,
            usable=other.mapped,
            monitor=quiet,
            resolve_overlaps=resolve_overlaps,
        )
        return self.tally(laid.tally.site.tolist(), laid.pieces, other.frame)

    def reader(self, grid: Grid) -> MapReader:
        runs = runs_of(*self.features.placed_on(grid), grid, self._monitor, even_tiny=False)
        runs = runs[self.mapped[runs.owner]]

        def read(window: Window) -> tuple[Array, Array | None]:
            pixels, owner = runs.pixels(window)
            classes = np.zeros(window.height * window.width, np.int16)
            classes[pixels] = self.classes[owner]
            return classes, runs.mask(window)

        return read


Map = Union[RasterMap, PolygonMap]
