"""What it costs to put units together: in likeness, and in shape."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry.graph import Linkage, RegionGraph


def ward_cost(squared: Any, weight: Any, other_weight: Any) -> Any:
    """The rise in the sum of squares when groups of these weights, whose means are that squared
    distance apart, are joined. A negative `other_weight` takes a part out of the first group, and
    gives the fall. Takes numbers or arrays."""
    return squared * (weight * other_weight / (weight + other_weight))


def squared_lengths(steps: Array) -> Array:
    """Of the rows of steps (n, variables)."""
    return np.einsum("nd,nd->n", steps, steps)


def squared_distances(means: Array, first: Array, second: Array) -> Array:
    """Between each pair of rows of means (nodes, variables)."""
    return squared_lengths(np.take(means, first, axis=0) - np.take(means, second, axis=0))


def merge_costs(
    means: Array, weight: Array, first: Array, second: Array, linkage: Linkage = Linkage.WARD
) -> Array:
    """For each pair of nodes. The centroid linkage takes no account of their weights."""
    squared = squared_distances(means, first, second)
    return ward_cost(squared, weight[first], weight[second]) if linkage is Linkage.WARD else squared


def raggedness(area: Any, perimeter: Any) -> Any:
    """The cost of a region's shape, whatever its size: 1 for a square. It is inverse to
    compactness, so one snake is not made up for by many discs. Takes numbers or arrays."""
    return perimeter * perimeter / (16 * area)


def partition_cost(graph: RegionGraph, labels: Array, price: float) -> float:
    """What refinement lowers: the sum of squares within the regions, and their raggedness at a
    price."""
    shapes = raggedness(np.bincount(labels, graph.area), graph.perimeters(labels))
    return graph.within_squares(labels) + price * float(shapes.sum())
