"""Decoded blocks of compressed files, kept in a scratch file so that none is decoded twice.

Scenes on other grids cut across our windows, and a long series needs windows that are smaller
than a block. A row of blocks of every scene would not fit in memory, so the system's own cache of
files is left to hold as much of it as it can."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ...core.arrays import Array

_MIN_BYTES = 256 << 20
_MAX_BYTES = 4 << 30


class _Entry(NamedTuple):
    start: int
    stop: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class BlockCache:
    """A ring: when it is full, new blocks take the place of the oldest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._decoding: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()
        self._position = self._needed = self._decoded_bytes = 0
        self._limit = _MAX_BYTES

    def expect(self, bytes_in_use: int, bytes_in_all: int) -> None:
        """For one more file: the size of the blocks that are in use at a time, and of all."""
        self._needed += bytes_in_use
        self._decoded_bytes += bytes_in_all

    @property
    def holds_everything(self) -> bool:
        return self._decoded_bytes <= _MIN_BYTES

    def rows(self, key: Hashable, rows: slice, decode: Callable[[], Array]) -> Array:
        """Some rows of a block (rows, bands, columns), which is decoded if it is not here."""
        with self._lock:
            if key in self._entries:
                return self._load(self._entries[key], rows)
            decoding = self._decoding.setdefault(key, threading.Lock())
        with decoding:
            with self._lock:
                if key in self._entries:
                    return self._load(self._entries[key], rows)
            block = np.ascontiguousarray(decode())
            with self._lock:
                self._store(key, block)
                self._decoding.pop(key, None)
        return block[rows]

    def close(self) -> None:
        with self._lock:
            self._entries.clear()
            self._position = 0
            if self._file:
                self._file.close()
                self._file = None

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._limit = min(_MAX_BYTES, shutil.disk_usage(self._folder).free // 4)
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        return self._file

    def _load(self, entry: _Entry, rows: slice) -> Array:
        part = np.empty((rows.stop - rows.start, *entry.shape[1:]), entry.dtype)
        file: Any = self._opened()
        file.seek(entry.start + rows.start * part[0].nbytes)
        file.readinto(part.data.cast("B"))
        return part

    def _store(self, key: Hashable, block: Array) -> None:
        file, entries = self._opened(), self._entries
        if self._position + block.nbytes > min(max(self._needed, _MIN_BYTES), self._limit):
            # What lies between here and the end is the oldest, and goes with the turn.
            self._forget_up_to(np.inf)
            self._position = 0
        stop = self._position + block.nbytes
        self._forget_up_to(stop)
        file.seek(self._position)
        file.write(block.data.cast("B"))
        entries[key] = _Entry(self._position, stop, block.shape, block.dtype)
        self._position = stop

    def _forget_up_to(self, stop: float) -> None:
        """The blocks of the last turn that begin between the position and there."""
        while self._entries and self._position <= next(iter(self._entries.values())).start < stop:
            self._entries.popitem(last=False)
