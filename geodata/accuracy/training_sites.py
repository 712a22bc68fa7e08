"""The ground that trained a map, which an assessment must keep clear of."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.core import Qgis, QgsCoordinateTransformContext, QgsGeometry

from ...core.arrays import Array
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.geometry.runs import Runs
from ...core.monitor import Monitor
from ..crs import Crs
from ..raster.grid import Grid
from ..sites.overlay import ShapeIndex
from ..sites.site_pixels import runs_of
from ..sites.training_record import SiteSet
from ..vector.features import Features
from ..vector.reprojection import Frame, transformed
from ..vector.shapes import flattened, outlines_of
from .maps import Map, RasterMap

# In metres. A polygon map has no pixels, so two points are one site if they are closer than a
# usual polygon is wide, within these limits: rounding, and just short of a Landsat pixel.
_SAME_SITE_METRES = (0.1, 29.9)
# Polygons that share less than this part of their area only touch.
_MAX_TOUCHING_SHARE = 1e-3


class TrainingSites:
    """Those in the maps' records, and any that the user gives."""

    def __init__(
        self,
        maps: Sequence[Map],
        given: Features | None,
        context: QgsCoordinateTransformContext,
        monitor: Monitor,
    ) -> None:
        self._maps, self._context, self._monitor = maps, context, monitor
        self._sets: list[SiteSet] = []
        self.are_known = True
        """Whether these are all the sites that trained the maps."""
        for thematic in maps:
            sets, whole = thematic.record.site_sets() if thematic.record else ([], False)
            self._sets += sets
            if given is None and not (whole and all(self._fits(sites, thematic) for sites in sets)):
                self.are_known = False
                if thematic.record:
                    monitor.warn(
                        f"The sites that trained “{thematic.name}” are not in this QGIS profile, "
                        "or cannot be placed on it, so they cannot be left out. Give their layer "
                        "as the training sites."
                    )
        if given is not None:
            given.require_shapes()
            self._sets.append(SiteSet(given.as_sites().shapes, given.crs))

    def __bool__(self) -> bool:
        return bool(self._sets)

    def _fits(self, sites: SiteSet, thematic: Map) -> bool:
        """Where either lacks a CRS, only lying on the map shows that they share coordinates."""
        if sites.crs.wkt and thematic.frame.crs.wkt:
            return True
        return outlines_of(sites.shapes, self._monitor).extent().meets(thematic.frame.extent)

    def placed_in(self, frame: Frame) -> list[QgsGeometry]:
        return [
            shape
            for sites in self._sets
            for shape in transformed(
                sites.shapes,
                sites.crs,
                frame=frame.assuming(sites.crs),
                context=self._context,
                monitor=self._monitor,
            )
        ]

    def runs(self, grid: Grid, assumed: Crs | None = None) -> Runs:
        shapes = self.placed_in(Frame.of_grid(grid).assuming(assumed or Crs()))
        return runs_of(shapes, outlines_of(shapes, self._monitor), grid, self._monitor)

    def overlapping(self, features: Features) -> Array:
        """Which features share ground or a pixel with a training site. Touching does not count."""
        overlaps = np.zeros(len(features), bool)
        for thematic in self._maps if self else ():
            frame = thematic.frame.assuming(features.crs)
            shapes, outlines = features.placed_in(frame)
            metres = 0.0
            if isinstance(thematic, RasterMap):
                grid = thematic.raster.grid
                tested = runs_of(shapes, outlines, grid, self._monitor)
                overlaps[tested.owner[_meeting(tested, self.runs(grid, frame.crs), grid)]] = True
            else:
                usual = np.median(thematic.features.hectares) * SQUARE_METRES_PER_HECTARE
                metres = float(np.clip(np.sqrt(usual), *_SAME_SITE_METRES))
            index = ShapeIndex(self.placed_in(frame), self._monitor)
            margin = metres / frame.crs.metres_per_unit
            for row in np.flatnonzero(~overlaps).tolist():
                self._monitor.check()
                near = [] if shapes[row].isEmpty() else index.near(shapes[row], margin)
                overlaps[row] = any(_share_ground(shapes[row], other, margin) for _, other in near)
        return overlaps


def _meeting(runs: Runs, others: Runs, grid: Grid) -> Array:
    """Which of the runs have a pixel in common with the others."""
    starts = others.row * grid.width + others.start
    order = np.argsort(starts)
    reach = np.maximum.accumulate(np.append(0, (starts + others.stop - others.start)[order]))
    begun = np.searchsorted(starts[order], runs.row * grid.width + runs.stop)
    return reach[begun] > runs.row * grid.width + runs.start


def _share_ground(first: QgsGeometry, second: QgsGeometry, margin: float) -> bool:
    polygons = (first.type(), second.type()).count(Qgis.GeometryType.Polygon)
    if polygons == 2:
        shared = flattened(first.intersection(second))
        return shared.area() > _MAX_TOUCHING_SHARE * min(first.area(), second.area())
    if polygons == 1:
        return first.intersects(second) and not first.touches(second)
    return 0 <= first.distance(second) < margin
