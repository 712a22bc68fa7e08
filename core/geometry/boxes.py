"""A quick sieve for shapes that cannot meet, so that few go into a spatial index."""

from __future__ import annotations

import numpy as np

from ..arrays import Array

_GRID_SIDE = 512


def may_meet(boxes: tuple[Array, Array], others: tuple[Array, Array]) -> Array:
    """Which boxes share a cell of a coarse grid with any of the others. None that touches one is
    missed. Both are least and greatest corners (n, 2), which are NaN for no shape."""
    placed, others_placed = (
        np.isfinite(np.hstack(corners)).all(axis=1) for corners in (boxes, others)
    )
    is_near = np.zeros(len(placed), bool)
    if not placed.any():
        return is_near
    origin = boxes[0][placed].min(axis=0)
    span = np.maximum(boxes[1][placed].max(axis=0) - origin, 1e-12)

    def cells(corners: tuple[Array, Array], rows: Array) -> tuple[Array, Array]:
        """The first cell of each box, and the one beyond its last."""
        places = (np.array(corners)[:, rows] - origin) / span * _GRID_SIDE
        first, last = np.clip(places, 0, _GRID_SIDE - 1).astype(np.intp)
        return first.T, last.T + 1

    (west, south), (east, north) = cells(others, others_placed)
    steps = np.zeros((_GRID_SIDE + 1, _GRID_SIDE + 1), np.int32)
    for x, y, sign in ((west, south, 1), (east, south, -1), (west, north, -1), (east, north, 1)):
        np.add.at(steps, (x, y), sign)
    covered = steps.cumsum(axis=0).cumsum(axis=1) > 0
    total = np.pad(covered.cumsum(axis=0).cumsum(axis=1), (1, 0))
    (west, south), (east, north) = cells(boxes, placed)
    is_near[placed] = (
        total[east, north] + total[west, south] > total[west, north] + total[east, south]
    )
    return is_near
