"""The ground that a sample is drawn from, divided into strata by class and zone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Array
from ...core.errors import MAX_POINTS, check_limit
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.geometry.runs import Window
from ...core.legend import Legend
from ..raster.grid import Grid
from ..vector.reprojection import Frame

# Across a map's extent. The scale of a projection barely changes within such a cell.
SCALE_CELLS = 256
# Most nodes of a grid can miss a map that fills little of its extent.
_MAX_NODES = 10 * MAX_POINTS


@dataclass(frozen=True)
class FrameStrata:
    """Each array is (strata,), and no stratum is empty."""

    legend: Legend
    position: Array
    """Of its class in the legend, or -1 for the unclassified."""
    zone: Array
    hectares: Array
    pixels: Array | None
    """None for polygons."""

    def table(self, zones: int, legend: Legend) -> Array:
        """Hectares (zones + 1, classes + 1), in a legend that has at least these classes. The
        outside and the unclassified come last."""
        place = np.array([*map(legend.codes.index, self.legend.codes), len(legend)], np.intp)
        table = np.zeros((zones + 1, len(legend) + 1))
        np.add.at(table, (self.zone, place[self.position]), self.hectares)
        return table


class DrawnPoints(NamedTuple):
    x: Array
    y: Array
    stratum: Array

    def shuffled(self, seed: int) -> DrawnPoints:
        """So that whoever answers them does not meet them stratum by stratum, or row by row."""
        order = np.random.default_rng(seed).permutation(len(self.x))
        return DrawnPoints(*(part[order] for part in self))


class SamplingFrame(Protocol):
    @property
    def strata(self) -> FrameStrata: ...

    def draw(self, points: Array, seed: int) -> DrawnPoints:
        """In random order, and evenly by area. `points` has a count for each stratum, or a single
        count for the whole map."""

    def on_map(self, x: Array, y: Array) -> DrawnPoints:
        """Those of the points that lie in the frame."""

    def bordering(self, chosen: Array) -> Array:
        """How much of each stratum lies next to a mask of the strata, or zeros if unknown."""


def scale_grid(frame: Frame) -> tuple[Grid, Array]:
    """A coarse grid over a map, and the hectares (rows, columns) of its cells."""
    west, east, south, north = frame.extent
    transform = west, (east - west) / SCALE_CELLS, 0, north, 0, (south - north) / SCALE_CELLS
    grid = Grid(SCALE_CELLS, SCALE_CELLS, transform, frame.crs)
    return grid, grid.hectares(Window(0, 0, *grid.shape)).reshape(grid.shape)


def systematic_nodes(frame: Frame, spacing: float, seed: int) -> tuple[Array, Array]:
    """A square grid with a random start, whose nodes are so many metres apart.

    Where the CRS distorts areas, the rows and columns close up or spread so that each node still
    stands for the same ground."""
    grid, hectares = scale_grid(frame)
    west, east, south, north = frame.extent
    middle = np.array([(west + east) / 2, (south + north) / 2])
    step = np.array([east - west, north - south]) / SCALE_CELLS
    width, height = np.abs(np.diff(frame.crs.in_metres(np.array([middle, middle + step])), axis=0))[
        0
    ]
    nodes = hectares.sum() * SQUARE_METRES_PER_HECTARE / spacing**2
    check_limit(int(nodes), _MAX_NODES, "nodes in the grid", "Space the points further apart.")
    start = np.random.default_rng(seed).random(2)

    def places(sizes: Array, count: float, offset: float) -> Array:
        edges = np.append(0, np.cumsum(sizes)) * count / sizes.sum()
        return np.interp(np.arange(offset, count), edges, np.arange(SCALE_CELLS + 1))

    rows = places(hectares.sum(axis=1), np.sqrt(nodes * height / width), start[0])
    across = np.sqrt(nodes * width / height)
    columns = np.array([places(hectares[int(row)], across, start[1]) for row in rows])
    return grid.to_map(columns.ravel(), np.repeat(rows, columns.shape[-1]))
