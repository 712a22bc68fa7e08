"""Packing a GeoPackage's spatial index as its rows are written.

SQLite's R*-tree takes rows one at a time, which is slower than all the rest of an export, and GDAL
builds one only by holding every box. So the nodes are laid out here as SQLite's rtree.c describes
them: a depth and a count of two bytes each, and then the cells, all big-endian.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array

ROOT = 1
"""The number that SQLite expects of it."""

_CELL = np.dtype([("id", ">i8"), ("box", ">f4", 4)])
_HEADER_BYTES = 4


class Nodes(NamedTuple):
    """Some nodes of one level of the tree."""

    numbers: Array
    data: list[bytearray]
    boxes: Array
    """Of each node (nodes, 4): west, east, south and north."""
    holder: Array
    """The number of the node that holds each of the entries that they were made from."""


def packed(ids: Array, boxes: Array, first_number: int, node_bytes: int, depth: int) -> Nodes:
    """Nodes for these entries, by sort-tile-recursive packing (Leutenegger and others 1997).
    `boxes` is (entries, 4), and `depth` is 0 where the entries are rows."""
    capacity = (node_bytes - _HEADER_BYTES) // _CELL.itemsize
    count = -(-len(ids) // capacity)
    place = np.arange(len(ids))
    per_slice = capacity * int(np.ceil(np.sqrt(count)))
    order = np.argsort(boxes[:, 0] + boxes[:, 1])
    northing = boxes[:, 2] + boxes[:, 3]
    for part in np.split(order, place[per_slice::per_slice]):
        part[:] = part[np.argsort(northing[part])]
    ordered, starts = boxes.take(order, axis=0), place[::capacity]

    cells = np.zeros(count * capacity, _CELL)
    cells["id"][: len(ids)], cells["box"][: len(ids)] = ids[order], _rounded_outwards(ordered)
    header = np.column_stack([np.full(count, depth), np.diff(starts, append=len(ids))])
    data = np.zeros((count, node_bytes), np.uint8)
    data[:, :_HEADER_BYTES] = header.astype(">u2").view(np.uint8)
    body = cells.view(np.uint8).reshape(count, -1)
    data[:, _HEADER_BYTES : _HEADER_BYTES + body.shape[1]] = body

    around = np.minimum.reduceat(ordered, starts)
    around[:, 1::2] = np.maximum.reduceat(ordered[:, 1::2], starts)
    holder = np.empty(len(ids), np.int64)
    holder[order] = first_number + place // capacity
    return Nodes(first_number + np.arange(count), list(map(bytearray, data)), around, holder)


def _rounded_outwards(boxes: Array) -> Array:
    """In single precision, and no smaller than they are."""
    single = boxes.astype(np.float32)
    outwards = np.array([-1, 1, -1, 1], np.float32)
    shrunk = (single - boxes) * outwards < 0
    return np.nextafter(single, outwards * np.inf, out=single, where=shrunk)
