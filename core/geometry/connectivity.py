"""Rows of values and a matrix of neighbours as land, where no shapes are known."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array, sum_by_pair
from ..errors import LandClassError
from .graph import RegionGraph, unit_weights
from .land_masses import Land


def land_of(
    X: Array, connectivity: Any, size: Array | None = None, weight: Array | None = None
) -> Land:
    """`X` (n, variables) holds finite values on a common scale. Two rows are neighbours where
    `connectivity` (n, n), sparse or dense, is not 0 in either direction. `size` (n,) is what limits
    apply to, and `weight` (n,) each row's say in the means; both are 1 by default.

    Every row stands for a square of one area, whose outline is shared evenly among the usual number
    of neighbours. Rows that no path joins are as far apart as their values are.
    """
    from scipy.sparse import coo_matrix

    matrix, count = coo_matrix(connectivity), len(X)
    if matrix.shape != (count, count):
        raise LandClassError(f"connectivity has the shape {matrix.shape}, but X has {count} rows.")
    ones, importance = np.ones(count), []
    for name, values in (("size", size), ("weight", weight)):
        if values is None:
            continue
        if values.shape != (count,):
            raise LandClassError(f"{name} has the shape {values.shape}, but X has {count} rows.")
        if not (np.all(np.isfinite(values) & (values >= 0)) and values.any()):
            raise LandClassError(f"{name} must be finite, never negative, and not all 0.")
        importance.append(values / values.mean())

    linked = (matrix.data != 0) & (matrix.row != matrix.col)
    row, column = matrix.row[linked], matrix.col[linked]
    first, second, _ = sum_by_pair(np.minimum(row, column), np.maximum(row, column))
    degree = np.bincount(np.append(first, second), minlength=count)
    usual_degree = max(float(np.median(degree)), 1)
    side = 4 / usual_degree
    graph = RegionGraph(
        means=np.asarray(X, float),
        weight=ones if weight is None else unit_weights(weight),
        area=ones,
        perimeter=np.maximum(degree, usual_degree) * side,
        size=ones if size is None else size.astype(float),
        importance=np.max(importance, axis=0) if importance else ones,
        first=first,
        second=second,
        length=np.full(len(first), side),
    )
    places = graph.means if graph.means.shape[1] else np.zeros((count, 1))
    return Land(
        graph if importance else graph.with_bodies_as_one(), lambda: (places, np.arange(count))
    )
