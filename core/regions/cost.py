"""What it costs to put units together: in likeness, and in shape."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry.graph import Linkage, RegionGraph

# What it costs, at the default compactness, that the regions' mean raggedness rises by 1, as a
# share of the sum of squares within them. The fewer units a region has, the more it gains by
# reaching out for stray ones, so the price rises below so many units, up to that of zones.
_REGION_PRICE, _ZONE_PRICE, _MANY_UNITS = 0.0095, 0.14, 300
# In multiples of a unit's side.
_MAX_COAST = 3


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


def group_raggedness(graph: RegionGraph, labels: Array) -> Array:
    return raggedness(np.bincount(labels, graph.area), graph.perimeters(labels))


def with_short_coasts(graph: RegionGraph) -> RegionGraph:
    """Nothing can straighten a coast. If a long one counted in full, one region would creep along
    it to spare the others."""
    coast = np.clip(graph.perimeter - graph.inland, 0, _MAX_COAST * np.sqrt(graph.area))
    return replace(graph, perimeter=graph.inland + coast)


def shape_price(graph: RegionGraph, labels: Array, for_zones: bool = False) -> float:
    """The price of raggedness in `partition_cost`, at the default compactness."""
    count = int(labels.max()) + 1
    price = min(_REGION_PRICE * max(_MANY_UNITS * count / len(graph), 1), _ZONE_PRICE)
    price = _ZONE_PRICE if for_zones else price
    if not graph.has_varying_values:
        return price
    total = graph.within_squares(np.zeros_like(labels))
    return price * (max(graph.within_squares(labels), 1e-6 * total) / count)


def partition_cost(graph: RegionGraph, labels: Array, price: float) -> float:
    """What refinement lowers: the sum of squares within the regions, and their raggedness at a
    price."""
    return graph.within_squares(labels) + price * float(group_raggedness(graph, labels).sum())
