"""Tidying a cut of the tree that the user has chosen, so that every region stays what it was."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..monitor import SILENT, Monitor
from ..regions.cost import shape_price, with_short_coasts
from ..regions.hierarchy import Hierarchy, RegionOptions, RegionPartition, subregions
from ..regions.islands import DETACHED, PLAIN
from ..regions.limits import Limits, SizeLimits
from ..regions.moves import Mover
from .design import ZoneOptions
from .revision import revise_plan

# No region is left with less than this share of its size.
_MIN_SHARE_KEPT = 0.75


def tidy_cut(
    hierarchy: Hierarchy, options: RegionOptions, monitor: Monitor = SILENT
) -> RegionPartition:
    """The regions of plain merging, under the same numbers. Only units on a border can change
    sides, unless the limits of size call for more."""
    plain = RegionOptions(options.regions, options.linkage, clean=False, refine=False)
    cut, land = hierarchy.regions(plain, monitor), hierarchy.land
    unlocked = np.zeros(len(cut.labels), bool)
    mended = revise_plan(
        land, cut.labels, unlocked, ZoneOptions(options.sizes, seed=options.seed), monitor
    )

    graph, labels = with_short_coasts(land.graph), mended.labels
    on_border = graph.outside_neighbours(labels) > 0
    least = np.maximum(_MIN_SHARE_KEPT * np.bincount(labels, graph.size), options.sizes.least)
    limits = Limits(SizeLimits(least, options.sizes.most))
    price = shape_price(graph, labels) * options.refinement.price_factor
    labels = Mover(graph, labels, limits, price, monitor, on_border).descend()
    return replace(
        cut,
        labels=labels,
        fate=np.where(land.detached(labels), DETACHED, PLAIN),
        options=options,
        sublabels=subregions(graph, labels, options, monitor) if options.subregions else None,
    )
