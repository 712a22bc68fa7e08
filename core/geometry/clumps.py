"""Which points sample the same patch of ground, and so are not independent of each other."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, components, per_group
from ..monitor import SILENT, Monitor

# In steps of a lattice, this takes in the eight points around one.
_REACH_IN_STEPS = 1.5
_MAX_NEIGHBOURS = 8
# Points strewn at random have about 1.6 others within reach, and those of a 2 by 2 plot have 3.
_MIN_CLUMP_NEIGHBOURS = 2.5
# Points whose step is this near to their even spacing fill their area: a systematic sample.
_MIN_SYSTEMATIC_STEP = 0.85
# A clump of several classes with this share of all the points is a study area of its own.
_MIN_STUDY_AREA_SHARE = 0.1
_BLOCKS_ACROSS = 5
_POINTS_AT_A_TIME = 50_000


def clumps(places: Array, classes: Array, pixel: float = 0, monitor: Monitor = SILENT) -> Array:
    """Each point's group, numbered in order of first appearance, from places (n, 2).

    Points at one place are always one group. So are neighbours of one class, if the points as a
    whole lie in clumps. `pixel` is the side of the pixels that they sample, where that is known.
    """
    _, kept, place = np.unique(places @ [1, 1j], return_index=True, return_inverse=True)
    first, second = _links(
        places[kept], classes[kept], pixel=pixel, total=len(kept), monitor=monitor
    )
    if len(first):
        first, second = _loosen_lone_groups(
            places[kept], classes[kept], pixel=pixel, first=first, second=second
        )
        first, second = _cut_wide_groups(places[kept], first, second)
    everyone = np.arange(len(places))
    return components(
        len(places), np.append(kept[first], everyone), np.append(kept[second], kept[place])
    )


def _even_spacing(places: Array) -> float:
    """How far apart the points would be, spread evenly over the rectangle or line they span."""
    width, length = np.sqrt(12 * np.linalg.eigvalsh(np.cov(places.T)).clip(0))
    return float(max(np.sqrt(width * length / len(places)), length / len(places)))


def _nearest(places: Array, monitor: Monitor) -> tuple[Array, Array]:
    """The distances to each point's nearest others, and their rows: both (n, neighbours)."""
    from scipy.spatial import cKDTree

    tree, count = cKDTree(places, balanced_tree=False), min(_MAX_NEIGHBOURS + 1, len(places))
    batches = np.array_split(places, len(places) // _POINTS_AT_A_TIME + 1)
    answers = monitor.without_progress().map(lambda batch: tree.query(batch, count), batches)
    distance, row = map(np.concatenate, zip(*answers))
    return distance[:, 1:], row[:, 1:]


def _links(
    places: Array, classes: Array, pixel: float, total: int, monitor: Monitor
) -> tuple[Array, Array]:
    """Pairs of rows that belong together, among distinct places that are part of `total`."""
    none = np.zeros(0, np.intp)
    if len(places) - 1 < _MIN_CLUMP_NEIGHBOURS:
        return none, none
    distance, row = _nearest(places, monitor)
    step, spacing = float(np.median(distance[:, 0])), _even_spacing(places)
    reach = max(_REACH_IN_STEPS * step, spacing / 2) if step < _MIN_SYSTEMATIC_STEP * spacing else 0
    near = distance <= max(reach, _REACH_IN_STEPS * pixel)
    first, second = np.nonzero(near)[0], row[near]
    alike = classes[first] == classes[second]
    if alike.sum() < _MIN_CLUMP_NEIGHBOURS * len(places):
        return none, none

    # Between study areas that lie far apart the spacing says nothing, so each is judged alone.
    clump = components(len(places), first, second)
    size = np.bincount(clump)
    is_area = np.bincount(clump[first], ~alike, len(size)) > 0
    is_area &= (size >= _MIN_STUDY_AREA_SHARE * total) & (size < len(places))
    kept = alike & ~is_area[clump[first]]
    links = [(first[kept], second[kept])]
    for area in np.flatnonzero(is_area):
        rows = np.flatnonzero(clump == area)
        this, other = _links(places[rows], classes[rows], pixel=pixel, total=total, monitor=monitor)
        links.append((rows[this], rows[other]))
    first, second = map(np.concatenate, zip(*links))
    return first, second


def _loosen_lone_groups(
    places: Array, classes: Array, pixel: float, first: Array, second: Array
) -> tuple[Array, Array]:
    """A class that is all one group could not be held out, so only its closest links stay."""
    group = components(len(places), first, second)
    length, step = np.hypot(*(places[first] - places[second]).T), np.full(len(places), np.inf)
    np.minimum.at(step, first, length)
    reach = np.full(classes.max() + 1, np.inf)
    for label in np.flatnonzero(np.bincount(per_group(group, classes)) == 1):
        reach[label] = _REACH_IN_STEPS * max(np.median(step[classes == label]), pixel)
    kept = length <= reach[classes[first]]
    return first[kept], second[kept]


def _cut_wide_groups(places: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """A group that runs across half the layer is no patch, and could hardly be held out. Its links
    are cut along the edges of square blocks."""
    group, extent = components(len(places), first, second), np.ptp(places, axis=0).max()
    low, high = np.full((group.max() + 1, 2), np.inf), np.full((group.max() + 1, 2), -np.inf)
    np.minimum.at(low, group, places)
    np.maximum.at(high, group, places)
    wide = (high - low).max(axis=1) > extent / 2
    block = np.floor((places - places.min(axis=0)) / extent * _BLOCKS_ACROSS)
    block = block.clip(0, _BLOCKS_ACROSS - 1)
    kept = ~wide[group[first]] | np.all(block[first] == block[second], axis=1)
    return first[kept], second[kept]
