"""A polygon round each of some points, so that points can be treated as a coverage.

These are Voronoi cells, which touch where the points are Delaunay neighbours. At the rim and round
any wide gap, extra points end the cells half a spacing out, and so part the long edges.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from ..arrays import Array, distinct, key_pairs, pair_keys, ranges, run_starts
from ..monitor import Monitor
from .outlines import Outlines

# A triangle spans a gap if its circumcircle's radius is over this many spacings of its corners.
_MAX_RADIUS_IN_SPACINGS = 2.0
# Around points within a unit square. With these, any points can be triangulated, even one.
_FRAME = 10.0 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
# As shares of the points' extent: points this close are one, and so are corners of cells.
_MIN_POINT_DISTANCE, _MIN_CORNER_DISTANCE = 2.0**-24, 2.0**-32


def _triangles(points: Array, monitor: Monitor) -> Array:
    """Delaunay's (triangles, 3), made on another thread because Qhull cannot be interrupted."""
    from scipy.spatial import Delaunay

    pool = ThreadPoolExecutor(1, thread_name_prefix="landclass")
    work = pool.submit(Delaunay, points)
    pool.shutdown(wait=False)
    while wait([work], timeout=0.1).not_done:
        monitor.check()
    return work.result().simplices


def _circumcentres(corners: Array) -> Array:
    """(triangles, 2), from (triangles, 3, 2)."""
    (ax, ay), (bx, by) = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
    a, b, twice = ax**2 + ay**2, bx**2 + by**2, 2 * (ax * by - ay * bx)
    offset = np.column_stack([by * a - ay * b, ax * b - bx * a])
    flat = twice[:, None] == 0
    return np.where(
        flat, corners.mean(axis=1), corners[:, 0] + offset / np.where(flat, 1, twice[:, None])
    )


def _medians(owner: Array, values: Array, count: int) -> Array:
    """For each owner, the upper median of its values; 1 if it has none."""
    order = np.lexsort((values, owner))
    starts = run_starts(owner[order])
    middle = order[starts + np.diff(starts, append=len(order)) // 2]
    medians = np.ones(count)
    medians[owner[middle]] = values[middle]
    return medians


def _spacing(points: Array, triangles: Array) -> Array:
    """The usual distance between neighbours around each point. Medians keep a stray point or the
    far side of a gap out of it, and for points along tracks it is the distance between those."""
    source, target = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    real = np.maximum(source, target) < len(points)
    source, target = source[real], target[real]
    own = _medians(source, np.hypot(*(points[source] - points[target]).T), len(points))
    return _medians(source, own[target], len(points))


def _fence(points: Array, monitor: Monitor) -> Array:
    """The extra points (n, 2): from each corner of a gap, one spacing towards its middle."""
    framed = np.vstack([points, _FRAME])
    triangles = _triangles(framed, monitor)
    spacing = np.append(_spacing(points, triangles), np.zeros(len(_FRAME)))
    monitor.check()
    towards = _circumcentres(framed[triangles])[:, None] - framed[triangles]
    radius = np.hypot(*towards[:, 0].T)
    is_real = triangles < len(points)
    gap = (radius > _MAX_RADIUS_IN_SPACINGS * spacing[triangles].max(axis=1)) | ~is_real.all(axis=1)
    triangle, corner = np.nonzero(gap[:, None] & is_real)
    point = triangles[triangle, corner]
    return points[point] + towards[triangle, corner] * (spacing[point] / radius[triangle])[:, None]


def voronoi_cells(places: Array, monitor: Monitor) -> tuple[Outlines, Array]:
    """The cells of some places (n, 2), and each place's cell. Equal places share one."""
    from scipy.spatial import cKDTree

    origin, extent = places.min(axis=0), float(np.ptp(places, axis=0).max()) or 1e-3
    scaled = (places - origin) / extent
    keys = distinct(pair_keys(*np.rint(scaled / _MIN_POINT_DISTANCE).astype(np.int64).T))
    points = np.column_stack(key_pairs(keys)) * _MIN_POINT_DISTANCE
    everything = np.vstack([points, _fence(points, monitor), _FRAME])
    triangles = _triangles(everything, monitor)
    centres = (
        np.rint(_circumcentres(everything[triangles]) / _MIN_CORNER_DISTANCE) * _MIN_CORNER_DISTANCE
    )
    monitor.check()

    triangle, corner = np.nonzero(triangles < len(points))
    point, vertices = triangles[triangle, corner], centres[triangle]
    order = np.lexsort((np.arctan2(*(vertices - points[point]).T), point))
    monitor.check()
    starts = run_starts(point[order])
    sizes = np.diff(starts, append=len(order))
    # Each ring ends with its first vertex again.
    closed = ranges(starts, sizes + 1)
    closed[np.cumsum(sizes + 1) - 1] = starts
    x, y = (origin + extent * vertices[order[closed]]).T
    count = len(starts)
    cells = Outlines(count, x, y, sizes + 1, np.arange(count), np.zeros(count, bool))
    # Qhull can leave out a point that is all but on another.
    return cells, cKDTree(points[point[order[starts]]], balanced_tree=False).query(scaled)[1]
