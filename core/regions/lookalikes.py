"""More of what has been recognised as a lake: other lakes like it, and its fringe.

Merging can swallow a small lake long before the cut, so that it never shows as an island. Units on
a shore are part water. Both would still draw one region along the lakes.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, group_means, renumber
from ..geometry.graph import RegionGraph
from .cost import squared_lengths
from .limits import Small

# Contrasts are squared distances from the region's mean, over the usual scatter within a region.
_MIN_LAKE_CONTRAST, _MIN_LOOKALIKE_CONTRAST, _MIN_FRINGE_CONTRAST = 16, 4, 1
# In units of the mean area. An odd tract in a city is smaller, and says nothing about others.
_MIN_LAKE_AREA = 2
_MAX_LAKES = 20
# The shares of the way from the region's mean to the lake's values.
_MIN_LOOKALIKE_SHARE, _MIN_FRINGE_SHARE = 0.5, 0.15
_FRINGE_RINGS = 2


def lake_lookalikes(graph: RegionGraph, labels: Array, removed: Array, island: Small) -> Array:
    """Which further nodes are wholly or partly like the lakes among the `removed` ones. Those that
    are wholly so must form no more than an `island`."""
    land = graph.without_weight(removed)
    usual = group_means(labels, graph.means, int(labels.max()) + 1, land.weight)[labels]
    offset, scatter = graph.means - usual, land.scatter(labels)
    nodes = np.flatnonzero(removed)
    body = renumber(graph.take(nodes).components())
    area, weight = np.bincount(body, graph.area[nodes]), graph.weight[nodes]
    contrast = squared_lengths(group_means(body, offset[nodes], len(area), weight))
    is_lake = (contrast > _MIN_LAKE_CONTRAST * scatter) & (
        area >= _MIN_LAKE_AREA * graph.area.mean()
    )
    largest = np.argsort(-area * is_lake)[: min(int(is_lake.sum()), _MAX_LAKES)]
    if not len(largest):
        return np.zeros(len(graph), bool)

    # Open water is the part of a lake that is further from the land than the lake's mean.
    is_open = squared_lengths(offset[nodes]) >= contrast[body] * (1 - 1e-9)
    lakes = group_means(body, graph.means[nodes], len(area), weight * is_open)[largest]
    nearest = np.argmin([squared_lengths(graph.means - lake) for lake in lakes], axis=0)
    to_lake = lakes[nearest] - usual
    gap = np.maximum(squared_lengths(to_lake), 1e-300)
    share = np.einsum("nd,nd->n", offset, to_lake) / gap
    # Where the land itself is much like the lake, as a desert is, nothing can be told apart.
    is_telling = gap > _MIN_LAKE_CONTRAST * scatter
    towards_lake = share**2 * gap

    alike = (
        is_telling
        & (share > _MIN_LOOKALIKE_SHARE)
        & (towards_lake > _MIN_LOOKALIKE_CONTRAST * scatter)
    )
    patch = graph.within(alike & ~removed).components()
    is_small = island.holds(np.bincount(patch, graph.area), np.bincount(patch, graph.importance))
    water = alike & (is_small[patch] | removed)

    mixed = (share > _MIN_FRINGE_SHARE) & (towards_lake > _MIN_FRINGE_CONTRAST * scatter)
    # A shore unit that is a town, or as large as a region, is more than a fringe.
    mixed &= is_telling & island.holds(graph.area, graph.importance)
    source, target = graph.directed[:2]
    for _ in range(_FRINGE_RINGS):
        water |= mixed & (np.bincount(source, water[target], len(graph)) > 0)
    return water & ~removed
