"""Joining the pieces of patches that were found strip by strip."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Array, components, per_group, sum_by_pair
from .graph import RegionGraph
from .patches import Patches, borders
from .runs import Window, tiles

Reader = Callable[[Window], tuple[Array, Array]]
"""Gives a window's codes and which of its pixels may change or absorb, both as images."""

# Fixed, because the largest neighbour of an island is judged within a strip.
STRIP_ROWS = 192


def strips_of(shape: tuple[int, int]) -> list[Window]:
    return tiles(*shape, STRIP_ROWS, shape[1])


def at_seams(patches: Patches, strip: Window, height: int) -> tuple[Array, Array]:
    """The patch of each pixel in a strip's first and last row, and which patches can go on into
    another strip."""
    ends = patches.at(np.arange(strip.width) + [[0], [(strip.height - 1) * strip.width]])
    goes_on = np.zeros(len(patches.area), bool)
    goes_on[ends[[strip.row > 0, strip.row + strip.height < height]]] = True
    return ends, goes_on & patches.valid


class Pieces(NamedTuple):
    """Those patches of a strip that matter to the whole map."""

    area: Array
    perimeter: Array
    code: Array
    borders: tuple[Array, Array, Array]
    """Pairs of pieces, and the length between them."""
    ends: Array
    """The piece of each pixel in the first and the last row, or -1."""


def stitch(strips: Iterable[Pieces]) -> tuple[RegionGraph, Array, list[Array]]:
    """The graph of whole patches, each one's code, and for each strip the patch of its pieces."""
    nodes, edges, seams, offset, above = [], [], [], 0, np.array([-1])
    for strip in strips:
        top, bottom = np.where(strip.ends < 0, -1, strip.ends + offset)
        first, second, length = strip.borders
        seams.append(sum_by_pair(*borders(np.broadcast_to(above, top.shape), top)))
        edges.append((first + offset, second + offset, length))
        nodes.append((strip.area, strip.perimeter, strip.code))
        above, offset = bottom, offset + len(strip.code)
    area, perimeter, code = map(np.concatenate, zip(*nodes))
    one, other, _ = map(np.concatenate, zip(*seams))
    same = code[one] == code[other]
    patch = components(offset, one[same], other[same])
    first, second, length = map(np.concatenate, zip(*edges, *seams))
    pieces = RegionGraph(
        np.empty((offset, 0)), area, area, perimeter, area, first, second, length.astype(float)
    )
    counts = np.cumsum([len(node[0]) for node in nodes])
    return pieces.contract(patch), per_group(patch, code), np.split(patch, counts[:-1])
