"""Where a raster's pixels lie, and how large they are on the ground."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.arrays import Array, sum_by_key, sum_by_pair
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.geometry.outlines import Extent, Outlines
from ...core.geometry.runs import Window
from ..crs import Crs

_LATTICE = 33
# Across a scene in UTM the pixels' areas stay this close to their mean, which then serves for all.
_SAME_AREA = 1e-3


def _apply(transform: tuple[float, ...], x: Array, y: Array) -> tuple[Array, Array]:
    return (
        transform[0] + x * transform[1] + y * transform[2],
        transform[3] + x * transform[4] + y * transform[5],
    )


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: tuple[float, ...]
    crs: Crs

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def is_north_up(self) -> bool:
        _, across, skew, _, tilt, down = self.transform
        return across > 0 > down and not skew and not tilt

    def to_map(self, column: Array, row: Array) -> tuple[Array, Array]:
        return _apply(self.transform, column, row)

    def to_pixels(self, x: Array, y: Array) -> tuple[Array, Array]:
        # From the corner, so that a point on a pixel's edge is not moved off it by rounding.
        west, across, skew, north, tilt, down = self.transform
        if not skew and not tilt:
            return (x - west) / across, (y - north) / down
        return _apply(gdal.InvGeoTransform((0, across, skew, 0, tilt, down)), x - west, y - north)

    def centres(self, pixels: Array) -> tuple[Array, Array]:
        """The map coordinates of pixels given by flat number."""
        row, column = np.divmod(pixels, self.width)
        return self.to_map(column + 0.5, row + 0.5)

    def in_pixels(self, outlines: Outlines) -> Outlines:
        x, y = self.to_pixels(outlines.x, outlines.y)
        return replace(outlines, x=x, y=y)

    def part(self, window: Window) -> Grid:
        x, y = self.to_map(np.array(window.column), np.array(window.row))
        transform = (float(x), *self.transform[1:3], float(y), *self.transform[4:])
        return Grid(window.height, window.width, transform, self.crs)

    def _lattice(self) -> tuple[Array, Array]:
        across, down = (
            np.linspace(0.5, size - 0.5, _LATTICE) for size in (self.width, self.height)
        )
        return np.tile(across, _LATTICE), np.repeat(down, _LATTICE)

    @property
    def extent(self) -> Extent:
        columns, rows = np.array([0, self.width] * 2), np.array([0, 0, self.height, self.height])
        return Extent.of(*self.to_map(columns, rows))

    def matches(self, other: Grid) -> bool:
        if (self.height, self.width) != (other.height, other.width):
            return False
        column, row = self._lattice()
        moved = other.to_pixels(*self.to_map(column, row))
        return np.allclose(moved, (column, row), 0, 1e-3) and self.crs.agrees_with(other.crs)

    def share_within(self, other: Grid) -> float:
        """Roughly the share of this grid that the other covers."""
        x, y = self._lattice_in(other.crs)
        inside = np.zeros(len(x), bool)
        for shift in other.shifts_onto(self):
            column, row = other.to_pixels(x - shift, y)
            inside |= (column >= 0) & (column <= other.width) & (row >= 0) & (row <= other.height)
        return float(inside.mean())

    def _lattice_in(self, crs: Crs) -> tuple[Array, Array]:
        return self.crs.transform(*self.to_map(*self._lattice()), crs)

    def wraps_in(self, crs: Crs) -> bool:
        """Whether longitudes in that CRS jump within this grid: at 180°, or round a pole."""
        if not crs.is_geographic or self.crs.agrees_with(crs):
            return False
        x = self._lattice_in(crs)[0]
        x = x[np.isfinite(x)]
        return bool(len(x) and np.ptp(x) > crs.full_turn / 2)

    def shifts_onto(self, other: Grid) -> list[float]:
        """What to add to this grid's longitudes, in whole turns, for each part of it to meet the
        other. A grid from 0° to 360° meets one across Greenwich in two parts."""
        if not self.crs.is_geographic:
            return [0.0]
        turn = self.crs.full_turn
        own, wanted = self._lattice_in(self.crs)[0], other._lattice_in(self.crs)[0]
        wanted = wanted[np.isfinite(wanted)]
        if not len(wanted):
            return [0.0]
        # The lattices stop short of the edges, and can step over 180° or a pole.
        margin = turn / 8
        first = np.ceil((wanted.min() - margin - own.max()) / turn)
        last = np.floor((wanted.max() + margin - own.min()) / turn)
        turns = range(max(int(first), -2), min(int(last), 2) + 1)
        return sorted((count * turn for count in turns), key=abs) or [0.0]

    @cached_property
    def _lattice_hectares(self) -> Array:
        _, across, skew, _, tilt, down = self.transform
        flat = abs(across * down - skew * tilt) * self.crs.metres_per_unit**2
        areas = np.full(_LATTICE**2, flat)
        if self.crs.on_ellipsoid:
            column, row = self._lattice()
            # Short steps, so that the chord is the arc even where a pixel spans degrees.
            step = 0.01
            ends = [(column, row), (column + step, row), (column, row + step)]
            x, y = self.to_map(*map(np.concatenate, zip(*ends)))
            points = self.crs.ellipsoid.surface_points(*self.crs.radians(x, y))
            centre, beside, below = points.reshape(3, -1, 3)
            measured = np.linalg.norm(np.cross(beside - centre, below - centre), axis=1) / step**2
            areas = np.where(measured > 0, measured, flat)
        return areas.reshape(_LATTICE, _LATTICE) / SQUARE_METRES_PER_HECTARE

    @cached_property
    def mean_hectares(self) -> float:
        return float(self._lattice_hectares.mean())

    @cached_property
    def has_equal_pixels(self) -> bool:
        return bool(np.abs(self._lattice_hectares / self.mean_hectares - 1).max() < _SAME_AREA)

    def hectares(self, window: Window) -> Array:
        """The ellipsoidal area of each pixel of the window, flat."""
        if self.has_equal_pixels:
            return np.full(window.height * window.width, self.mean_hectares)

        def along(values: Array, first: int, count: int, size: int) -> Array:
            place = np.arange(first, first + count, dtype=float) * (_LATTICE - 1) / max(size - 1, 1)
            low = np.minimum(place.astype(np.int64), _LATTICE - 2)
            interpolated = np.empty((count, values.shape[1]))
            for cell in range(low[0], low[-1] + 1):
                rows = slice(*np.searchsorted(low, [cell, cell + 1]))
                np.outer(
                    place[rows] - cell, values[cell + 1] - values[cell], out=interpolated[rows]
                )
                interpolated[rows] += values[cell]
            return interpolated

        # Taken the other way, a few long rows would cost as much as a whole lattice of them.
        if window.height < _LATTICE:
            rows = along(self._lattice_hectares, window.row, window.height, self.height)
            return along(rows.T, window.column, window.width, self.width).T.ravel()
        columns = along(self._lattice_hectares.T, window.column, window.width, self.width)
        return along(columns.T, window.row, window.height, self.height).ravel()

    def count_and_measure(
        self, window: Window, chosen: Array | slice | None, *labels: Array
    ) -> tuple[Array, ...]:
        """The distinct labels, or pairs of labels, then the pixels and the hectares of each.
        The labels are those of the `chosen` pixels of the window; None is all."""
        totals: Any = sum_by_key if len(labels) == 1 else sum_by_pair
        *distinct, pixels = totals(*labels)
        if self.has_equal_pixels:
            return (*distinct, pixels, pixels * self.mean_hectares)
        areas = self.hectares(window)
        return (*distinct, pixels, totals(*labels, areas if chosen is None else areas[chosen])[-1])
