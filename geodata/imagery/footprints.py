"""Where scenes lie: which share a place, and the grid that holds them all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.geometry.runs import Window
from ..crs import Crs
from ..raster.grid import Grid
from ..raster.stack import Layer

# Landsat's scenes of one place shift a little from date to date. Neighbours share far less.
_SAME_PLACE = 0.9
_EDGE_POINTS = 33
# In pixels. World files and coordinates in degrees are rounded by less.
_SLACK = 0.025
_EARTH_KM = 6371
# Further from its zone, a scene in UTM would be stretched by over a tenth.
_MAX_KM_APART = 2_500
_MAX_EMPTINESS = 20
_MAX_EMPTY_PIXELS = 200_000_000


def _outline(grid: Grid) -> tuple[Array, Array]:
    """Points round its edge, in its own coordinates."""
    along = np.linspace(0, 1, _EDGE_POINTS)
    low, high = np.zeros_like(along), np.ones_like(along)
    columns, rows = np.concatenate([[along, low], [along, high], [low, along], [high, along]], 1)
    return grid.to_map(columns * grid.width, rows * grid.height)


@lru_cache(maxsize=4096)
def _cap(grid: Grid) -> tuple[Array, float] | None:
    """The direction of its centre from the Earth's, and the angle out to its corners."""
    if not grid.crs.on_ellipsoid:
        return None
    columns, rows = np.array([[0.5, 0, 1, 0, 1], [0.5, 0, 0, 1, 1]])
    east, north = grid.crs.radians(*grid.to_map(columns * grid.width, rows * grid.height))
    points = np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    if not np.isfinite(points).all():
        return None
    radius = float(np.arccos((points[:, 0] @ points).clip(-1, 1)).max())
    # The corners of a very large raster say little of its reach.
    return points[:, 0], radius if radius < 0.5 else np.pi


def _angle(grid: Grid, other: Grid) -> tuple[float, float]:
    """Between their centres, and the greatest at which they could still meet."""
    first, second = _cap(grid), _cap(other)
    if first is None or second is None:
        return 0.0, np.pi
    return float(np.arccos(min(first[0] @ second[0], 1))), 1.05 * (first[1] + second[1])


@lru_cache(maxsize=65_536)
def shares(grid: Grid, other: Grid) -> tuple[float, float]:
    """Roughly how much of each lies within the other, the smaller share first."""
    if grid == other:
        return 1.0, 1.0
    apart, reach = _angle(grid, other)
    if apart > reach + 1e-7:
        return 0.0, 0.0
    least, most = sorted((grid.share_within(other), other.share_within(grid)))
    return least, most


def is_same_footprint(grid: Grid, other: Grid) -> bool:
    return shares(grid, other)[0] >= _SAME_PLACE


def one_holds_other(grid: Grid, other: Grid) -> bool:
    return shares(grid, other)[1] >= _SAME_PLACE


def may_meet(grid: Grid, other: Grid) -> bool:
    """Never false where they share even a sliver."""
    apart, reach = _angle(grid, other)
    return apart <= reach + 1e-7 and part_of(grid, other) is not None


def degrees_grid(bounds: Sequence[float]) -> Grid:
    """For west, south, east and north. Across 180°, the west is the greater."""
    west, south, east, north = bounds
    return grid_round(west, south, east + 360 if east < west else east, north, Crs.degrees())


def grid_round(west: float, south: float, east: float, north: float, crs: Crs) -> Grid:
    width, height = (max(side, 1e-9) / _EDGE_POINTS for side in (east - west, north - south))
    return Grid(_EDGE_POINTS, _EDGE_POINTS, (west, width, 0, north, 0, -height), crs)


def _box(scene: Grid, grid: Grid) -> Array:
    """The scene's least row and column in the grid, and then its greatest. They may lie beyond
    it, and are infinite for a scene that has no place in its CRS."""
    x, y = scene.crs.transform(*_outline(scene), grid.crs)
    cap = _cap(scene)
    is_vast = cap is not None and cap[1] == np.pi and not scene.crs.agrees_with(grid.crs)
    if is_vast or not np.isfinite(x).all():
        return np.array([-np.inf, -np.inf, np.inf, np.inf])
    if grid.crs.is_geographic:
        turn, middle = grid.crs.full_turn, np.mean(grid.extent[:2])
        if not scene.crs.is_geographic:
            x = x - turn * np.round((x - x[0]) / turn)
        x = x - turn * np.round((x.mean() - middle) / turn)
    columns, rows = grid.to_pixels(x, y)
    first = np.floor(np.array([rows.min(), columns.min()]) + _SLACK)
    return np.append(first, np.ceil(np.array([rows.max(), columns.max()]) - _SLACK))


def _window(box: Array) -> Window | None:
    top, left, bottom, right = map(int, box)
    return Window(top, left, bottom - top, right - left) if bottom > top and right > left else None


@lru_cache(maxsize=4096)
def part_of(grid: Grid, scene: Grid) -> Window | None:
    """The window of the grid that a scene touches."""
    box = _box(scene, grid)
    box[2:] = np.maximum(box[2:], box[:2] + 1)
    span = grid.extent.east - grid.extent.west
    is_global = grid.crs.is_geographic and span > grid.crs.full_turn / 2
    if is_global and not 0 <= box[1] <= box[3] <= grid.width:
        # It may meet the grid at both of its ends.
        box[[1, 3]] = 0, grid.width
    return _window(box.clip(0, [*grid.shape] * 2))


def union(scenes: Sequence[Layer], like: Grid) -> Grid:
    """The least grid with the pixels of `like` that holds all the scenes."""
    names = {scene.grid: scene.name for scene in reversed(scenes)}
    boxes = np.array([_box(grid, like) for grid in names])
    hull = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
    pixels, covered = np.prod(hull[2:] - hull[:2]), np.prod(boxes[:, 2:] - boxes[:, :2], 1).sum()
    farthest = max(names, key=lambda grid: _angle(like, grid)[0])
    kilometres = _EARTH_KM * _angle(like, farthest)[0]
    is_far = kilometres > _MAX_KM_APART and (
        not farthest.crs.agrees_with(like.crs) or pixels > _MAX_EMPTINESS / 4 * covered
    )
    is_empty = pixels > max(_MAX_EMPTINESS * covered, _MAX_EMPTY_PIXELS)
    window = _window(hull) if np.isfinite(hull).all() else None
    if is_far or is_empty or window is None:
        nearest = min(names, key=lambda grid: _angle(like, grid)[0])
        apart = f", {kilometres:,.0f} km," if kilometres >= 1 else ""
        raise LandClassError(
            f"The scenes “{names[nearest]}” and “{names[farthest]}” lie too far apart{apart} to "
            "make one image. Give the scenes of one region, choose it with Mask polygons, or use "
            "“Map tiles with a saved model”."
        )
    return like.part(window)
