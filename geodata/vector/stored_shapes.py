"""Geometries that wait in a scratch file. In memory they would outweigh all the work on them."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import IO, overload

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array

_MAX_SHAPES_PER_READ = 200


class StoredShapes(Sequence[QgsGeometry]):
    """Each is made anew when it is asked for, on any thread. The file must stay open."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._spans = np.zeros((0, 2), np.int64)
        """(shapes, 2): where the well-known binary of each starts in the file, and its size."""

    def _store(self, shapes: Iterable[QgsGeometry]) -> Array:
        encoded = list(binaries(shapes))
        with self._lock:
            end = self._scratch.seek(0, os.SEEK_END)
            self._scratch.write(b"".join(encoded))
        sizes = np.array(list(map(len, encoded)), np.int64)
        return np.column_stack([end + np.cumsum(sizes) - sizes, sizes])

    def extend(self, shapes: Iterable[QgsGeometry]) -> None:
        self._spans = np.vstack([self._spans, self._store(shapes)])

    def take(self, rows: Array | slice) -> StoredShapes:
        """Some of them, which stay in the file. Setting one there leaves these as they are."""
        part = copy.copy(self)
        part._spans = self._spans[rows].copy()
        return part

    def binaries(self) -> Iterator[bytes]:
        """Shapes that follow each other in the file are read together."""
        starts, sizes = self._spans.T
        begins_read = np.ones(len(self), bool)
        begins_read[1:] = starts[1:] != (starts + sizes)[:-1]
        begins_read[::_MAX_SHAPES_PER_READ] = True
        firsts, sizes = np.flatnonzero(begins_read).tolist(), sizes.tolist()
        for first, last in zip(firsts, [*firsts[1:], len(self)]):
            cuts = [0, *accumulate(sizes[first:last])]
            data = self._read(int(starts[first]), cuts[-1])
            yield from [data[start:stop] for start, stop in zip(cuts, cuts[1:])]

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._scratch.seek(start)
            return self._scratch.read(size)

    def __len__(self) -> int:
        return len(self._spans)

    def __iter__(self) -> Iterator[QgsGeometry]:
        return map(from_wkb, self.binaries())

    @overload
    def __getitem__(self, rows: int) -> QgsGeometry: ...

    @overload
    def __getitem__(self, rows: slice) -> StoredShapes: ...

    def __getitem__(self, rows: int | slice) -> QgsGeometry | StoredShapes:
        if isinstance(rows, slice):
            return self.take(rows)
        return from_wkb(self._read(*self._spans[rows].tolist()))

    def __setitem__(self, row: int, shape: QgsGeometry) -> None:
        self._spans[row] = self._store([shape])[0]


def from_wkb(binary: bytes) -> QgsGeometry:
    shape = QgsGeometry()
    if binary:
        shape.fromWkb(binary)
    return shape


def binaries(shapes: Iterable[QgsGeometry]) -> Iterator[bytes]:
    """The well-known binary of each, which is empty for a null geometry."""
    if isinstance(shapes, StoredShapes):
        return shapes.binaries()
    return (shape.asWkb().data() for shape in shapes)


def shapes_in_rows(shapes: Sequence[QgsGeometry], rows: Array) -> Sequence[QgsGeometry]:
    """Those that are stored stay in their file."""
    if isinstance(shapes, StoredShapes):
        return shapes.take(rows)
    return [shapes[row] for row in rows.tolist()]
