"""Filling an empty GeoPackage layer through SQLite, at several times the speed of features.

The layer has a fixed name until it is full, and every value is bound as a parameter, so nothing
that a user wrote is ever part of a statement.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Generator, Sequence
from contextlib import closing as closed_after
from pathlib import Path
from typing import Any, NamedTuple, Optional

import numpy as np
from osgeo import gdal

from ...core.arrays import Array
from ...core.monitor import Monitor
from ..errors import closing
from .databases import identifier
from .spatial_index import ROOT, Nodes, packed

EMPTY_LAYER = "landclass_rows"
"""The name of the layer to fill. Its shapes, if any, are in an indexed column called geom."""

# Each is followed by question marks alone.
_ADD_ROWS = "INSERT INTO landclass_rows VALUES "
_ADD_NODES = "INSERT INTO rtree_landclass_rows_geom_node VALUES "
_ADD_PARENTS = "INSERT INTO rtree_landclass_rows_geom_parent VALUES "
_ADD_LEAF_OF_ROWS = "INSERT INTO rtree_landclass_rows_geom_rowid VALUES "
_MAX_ROWS_PER_STATEMENT = 1024
# SQLite's default, which some builds raise.
_MAX_VALUES_PER_STATEMENT = 32_766

_LITTLE_ENDIAN_WITH_BOX = 0b11
SHAPE_HEADER = np.dtype(
    [("magic", "S2"), ("version", "u1"), ("flags", "u1"), ("srs", "<i4"), ("box", "<f8", 4)]
)


class Rows(NamedTuple):
    columns: Sequence[Sequence[Any]]
    """A list of plain values for each field, after one of shapes if the layer has them."""
    boxes: Array | None = None
    """Of the shapes (rows, 4): west, east, south and north."""


RowSource = Callable[[Optional[int], Monitor], Generator[Rows, None, None]]
"""Its shapes are WKB. Given a GeoPackage's number for the CRS, they follow `shape_headers`."""


def shape_headers(boxes: Array, srs: int) -> Array:
    """The bytes (shapes, 40) that come before each shape's WKB."""
    headers = np.zeros(len(boxes), SHAPE_HEADER)
    headers["magic"], headers["flags"] = b"GP", _LITTLE_ENDIAN_WITH_BOX
    headers["srs"], headers["box"] = srs, boxes
    return headers.view(np.uint8).reshape(len(boxes), SHAPE_HEADER.itemsize)


def fill_geopackage(path: Path, name: str, source: RowSource, monitor: Monitor) -> None:
    """Add the rows to the file's only layer, EMPTY_LAYER, and then give it this name."""
    try:
        with closed_after(sqlite3.connect(path)) as database:
            # The file is still staged, and is thrown away if anything fails.
            database.executescript(
                "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; "
                "PRAGMA page_size = 16384; VACUUM"
            )
            _fill(database, source, monitor)
            database.commit()
    except sqlite3.Error as error:
        raise OSError(str(error)) from error
    # To SQLite, names that differ only in case are the same.
    if name.lower() != EMPTY_LAYER:
        with closing(gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE)) as package:
            package.ExecuteSQL("PRAGMA synchronous = OFF")
            package.GetLayer(0).Rename(name)


def _fill(database: sqlite3.Connection, source: RowSource, monitor: Monitor) -> None:
    # They count and index the rows one by one.
    triggers = database.execute(
        "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?", [EMPTY_LAYER]
    ).fetchall()
    for trigger, _ in triggers:
        database.execute(f"DROP TRIGGER {identifier(trigger)}")
    ((srs,),) = database.execute("SELECT srs_id FROM gpkg_contents")
    index, count = _Index(database, monitor), 0
    with closed_after(source(srs, monitor)) as batches:
        for columns, boxes in batches:
            _insert(database, _ADD_ROWS, columns, monitor, numbered=True)
            if boxes is not None and len(boxes):
                index.add_rows(count + 1, boxes)
            count += len(columns[0])
    index.finish()
    database.execute("UPDATE gpkg_ogr_contents SET feature_count = ?", [count])
    for _, definition in triggers:
        database.execute(definition)


def _insert(
    database: sqlite3.Connection,
    opening: str,
    columns: Sequence[Sequence[Any]],
    monitor: Monitor,
    numbered: bool = False,
) -> None:
    """Rows that are `numbered` get the next free keys from SQLite."""
    width, start, count = len(columns), 0, len(columns[0])
    marks = "(" + ",".join(["NULL"] * numbered + ["?"] * width) + ")"
    while start < count:
        monitor.check()
        # Only in powers of two, so that few statements have to be compiled.
        most = min(count - start, _MAX_ROWS_PER_STATEMENT, _MAX_VALUES_PER_STATEMENT // width)
        rows = 2 ** (most.bit_length() - 1)
        values: list[Any] = [None] * (rows * width)
        for place, column in enumerate(columns):
            values[place::width] = column[start : start + rows]
        database.execute(opening + ",".join([marks] * rows), values)
        start += rows


class _Index:
    """Writes the leaves as the rows come, and holds only their boxes until the end."""

    def __init__(self, database: sqlite3.Connection, monitor: Monitor) -> None:
        self._database, self._monitor = database, monitor
        self._leaf_boxes: list[Array] = []
        self._last_node = ROOT

    def _add_nodes(self, ids: Array, boxes: Array, depth: int) -> Nodes:
        ((node_bytes,),) = self._database.execute(
            "SELECT length(data) FROM rtree_landclass_rows_geom_node WHERE nodeno = ?", [ROOT]
        )
        nodes = packed(ids, boxes, self._last_node + 1, node_bytes, depth)
        _insert(self._database, _ADD_NODES, [nodes.numbers.tolist(), nodes.data], self._monitor)
        self._last_node += len(nodes.numbers)
        return nodes

    def add_rows(self, first_id: int, boxes: Array) -> None:
        leaves = self._add_nodes(first_id + np.arange(len(boxes)), boxes, depth=0)
        holders = [leaves.holder.tolist()]
        _insert(self._database, _ADD_LEAF_OF_ROWS, holders, self._monitor, numbered=True)
        self._leaf_boxes.append(leaves.boxes)

    def finish(self) -> None:
        """Add the levels above the leaves, and record the layer's extent."""
        if not self._leaf_boxes:
            return
        database, boxes, depth = self._database, np.vstack(self._leaf_boxes), 0
        numbers = ROOT + 1 + np.arange(len(boxes))
        while len(numbers) > 1:
            depth += 1
            level = self._add_nodes(numbers, boxes, depth)
            _insert(
                database, _ADD_PARENTS, [numbers.tolist(), level.holder.tolist()], self._monitor
            )
            numbers, boxes = level.numbers, level.boxes
        # The last node takes the place of the empty root.
        move = [ROOT, self._last_node]
        database.execute(
            "UPDATE OR REPLACE rtree_landclass_rows_geom_node SET nodeno = ? WHERE nodeno = ?", move
        )
        database.execute(
            "UPDATE rtree_landclass_rows_geom_parent SET parentnode = ? WHERE parentnode = ?", move
        )
        if not depth:
            database.execute("UPDATE rtree_landclass_rows_geom_rowid SET nodeno = ?", [ROOT])
        database.execute(
            "UPDATE gpkg_contents SET min_x = ?, max_x = ?, min_y = ?, max_y = ?", boxes[0].tolist()
        )
