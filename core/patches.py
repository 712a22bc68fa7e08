"""Label images as region graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Array, components, per_group, ranges, renumber, sum_by_pair
from .cleanup import hosts
from .graph import RegionGraph


def _runs(values: Array, valid: Array | None) -> tuple[Array, Array]:
    """Where each run of equal values begins, and the 4-connected patch of each run. Pixels that
    are not valid make runs of their own, which are joined to nothing."""
    begins = np.ones(values.shape, bool)
    np.not_equal(values[:, 1:], values[:, :-1], out=begins[:, 1:])
    stacked = values[1:] == values[:-1]
    if valid is not None:
        begins[:, 1:] &= valid[:, 1:]
        begins[:, 1:] |= valid[:, 1:] != valid[:, :-1]
        stacked &= valid[1:] & valid[:-1]
    run = np.cumsum(begins, dtype=np.int32)
    # Two runs that overlap are linked once, where the later one begins.
    links = np.flatnonzero(stacked & (begins[1:] | begins[:-1]))
    return np.flatnonzero(begins), components(
        int(run[-1]), run[links] - 1, run[links + values.shape[1]] - 1
    )


def label_patches(values: Array, valid: Array | None = None) -> Array:
    """The 4-connected patches of equal values in an image, from 0, with -1 where not valid."""
    starts, patch = _runs(values, valid)
    if valid is not None:
        real = valid.ravel()[starts]
        patch[real], patch[~real] = renumber(patch[real]), -1
    return np.repeat(patch, np.diff(starts, append=values.size)).reshape(values.shape)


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


def absorb_small(values: Array, usable: Array, size: int) -> None:
    """Give each patch under `size` pixels the value of the neighbour with the longest border, in
    place. This is quick where such patches are few."""
    starts, patch = _runs(values, None if usable.all() else usable)
    length = np.diff(starts, append=values.size)
    small = np.bincount(patch, length) < size
    chosen = small[patch] & usable.ravel()[starts]
    if not chosen.any():
        return
    pixels, width = ranges(starts[chosen], length[chosen]), values.shape[1]
    row, column = np.divmod(pixels, width)
    steps = (
        (-1, column > 0),
        (1, column < width - 1),
        (-width, row > 0),
        (width, row < len(values) - 1),
    )
    inner, outer = (
        np.concatenate([pixels[on] + step * side for step, on in steps]) for side in (0, 1)
    )
    keep = usable.ravel()[outer]
    one, other, own = (
        patch[np.searchsorted(starts, at, "right") - 1] for at in (inner[keep], outer[keep], pixels)
    )
    ones = np.ones(len(small))
    host = hosts(pixel_graph(ones, ones, *borders(one, other)), small)[own]
    values.flat[pixels[host >= 0]] = per_group(patch, values.ravel()[starts])[host[host >= 0]]


class PatchSummary(NamedTuple):
    """A strip's number of patches, and the labels and values in its first and last rows."""

    patches: int
    labels: Array
    values: Array


def patch_summary(values: Array, valid: Array) -> PatchSummary:
    labels = label_patches(values, valid)
    return PatchSummary(int(labels.max()) + 1, labels[[0, -1]], values[[0, -1]])


def count_patches(strips: Sequence[PatchSummary]) -> int:
    """The patches in a whole image, from its strips in order."""
    total, links = 0, [np.zeros((2, 0), np.int64)]
    for upper, lower in zip(strips, strips[1:]):
        bottom, top = upper.labels[1].astype(np.int64), lower.labels[0].astype(np.int64)
        joined = (bottom >= 0) & (top >= 0) & (upper.values[1] == lower.values[0])
        links.append(np.stack([bottom[joined], top[joined] + upper.patches]) + total)
        total += upper.patches
    nodes, pairs = np.unique(np.hstack(links), return_inverse=True)
    merged = len(nodes) - int(components(len(nodes), *pairs.reshape(2, -1)).max(initial=-1)) - 1
    return total + strips[-1].patches - merged
