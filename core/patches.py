"""Label images as region graphs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .arrays import Array, components, sum_by_pair
from .graph import RegionGraph


def label_patches(values: Array, valid: Array | None = None) -> Array:
    """The 4-connected patches of equal values in an image, from 0, with -1 where not valid."""
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = values[:, 1:] != values[:, :-1]
    stacked = values[1:] == values[:-1]
    if valid is not None:
        starts[:, 1:] |= ~valid[:, :-1]
        starts &= valid
        stacked &= valid[1:] & valid[:-1]
    run = np.cumsum(starts, dtype=np.int32)
    # Two runs that overlap are linked once, where the later one starts.
    links = np.flatnonzero(stacked & (starts[1:] | starts[:-1]))
    patch = components(int(run[-1]), run[links] - 1, run[links + values.shape[1]] - 1)
    labels = np.append(np.int32(-1), patch)[run].reshape(values.shape)
    return labels if valid is None else np.where(valid, labels, np.int32(-1))


def borders(one: Array, other: Array) -> tuple[Array, Array]:
    """The labels on the two sides of each pixel edge that parts two regions, lower first."""
    parting = (one != other) & (one >= 0) & (other >= 0)
    one, other = one[parting], other[parting]
    return np.minimum(one, other), np.maximum(one, other)


def image_borders(labels: Array) -> tuple[Array, Array]:
    across, down = borders(labels[:, 1:], labels[:, :-1]), borders(labels[1:], labels[:-1])
    return np.append(across[0], down[0]), np.append(across[1], down[1])


def pixel_shapes(labels: Array, count: int) -> tuple[Array, Array]:
    """Each region's area and perimeter, in pixels."""
    area = np.bincount(labels.ravel() + 1, minlength=count + 1)[1:]
    # Each top has a bottom and each left side a right one.
    sides = np.full(labels.shape, 4, np.uint8)
    sides[1:] -= 2 * (labels[1:] == labels[:-1]).view(np.uint8)
    sides[:, 1:] -= 2 * (labels[:, 1:] == labels[:, :-1]).view(np.uint8)
    return area.astype(float), np.bincount(labels.ravel() + 1, sides.ravel(), count + 1)[1:]


def pixel_graph(
    area: Array, perimeter: Array, one: Array, other: Array, means: Array | None = None
) -> RegionGraph:
    """A graph measured in pixels, from the two sides of every pixel edge between regions."""
    first, second, length = sum_by_pair(one, other)
    means = np.empty((len(area), 0)) if means is None else means
    return RegionGraph(means, area, area, perimeter, area, first, second, length.astype(float))


def count_patches(parts: Sequence[tuple[int, Array, Array, Array, Array]]) -> int:
    """The patches in a whole image, from `patch_summary` of each of its strips in order."""
    total, links = 0, [np.zeros((2, 0), np.int64)]
    for (count, _, bottom, _, upper), (_, top, _, lower, _) in zip(parts, parts[1:]):
        joined = (bottom >= 0) & (top >= 0) & (upper == lower)
        links.append(np.stack([bottom[joined], top[joined] + count]).astype(np.int64) + total)
        total += count
    nodes, pairs = np.unique(np.hstack(links), return_inverse=True)
    merged = len(nodes) - int(components(len(nodes), *pairs.reshape(2, -1)).max(initial=-1)) - 1
    return total + parts[-1][0] - merged


def patch_summary(values: Array, valid: Array) -> tuple[int, Array, Array, Array, Array]:
    labels = label_patches(values, valid)
    return (
        int(labels.max()) + 1,
        labels[0].copy(),
        labels[-1].copy(),
        values[0].copy(),
        values[-1].copy(),
    )
