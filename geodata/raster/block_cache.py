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
# Beyond what the system holds in memory, the disk is no quicker than decoding Deflate again. It is
# always quicker than JPEG 2000 or a network.
_MAX_KEPT_BYTES = 1 << 30
_MAX_KEPT_BYTES_IF_SLOW = 16 << 30


class _Entry(NamedTuple):
    start: int
    stop: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class BlockCache:
    """A ring: when it is full, new blocks take the place of the oldest. That would serve a second
    pass nothing, so with `is_read_twice` the first blocks are kept for good, before the ring."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._kept: dict[Hashable, _Entry] = {}
        self._decoding: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()
        self._position = self._ring_start = self._needed = self._decoded_bytes = 0
        self._disk_share = _MAX_KEPT_BYTES_IF_SLOW
        self._has_slow_file = self.is_read_twice = False

    def expect(self, bytes_in_use: int, bytes_in_all: int, is_slow: bool) -> None:
        """For one more file: the size of the blocks that are in use at a time, and of all."""
        self._needed += bytes_in_use
        self._decoded_bytes += bytes_in_all
        self._has_slow_file |= is_slow

    def would_keep(self, key: Hashable) -> bool:
        """Whether that block, once decoded, stays until the end of the run."""
        return self._decoded_bytes <= _MIN_BYTES or key in self._kept or self._can_keep_more()

    def _can_keep_more(self) -> bool:
        most = _MAX_KEPT_BYTES_IF_SLOW if self._has_slow_file else _MAX_KEPT_BYTES
        has_room = self._ring_start < min(most, self._disk_share)
        return self.is_read_twice and has_room and not self._entries

    def rows(self, key: Hashable, rows: slice, decode: Callable[[], Array]) -> Array:
        """Some rows of a block (rows, bands, columns), which is decoded if it is not here."""
        with self._lock:
            if entry := self._kept.get(key) or self._entries.get(key):
                return self._load(entry, rows)
            decoding = self._decoding.setdefault(key, threading.Lock())
        with decoding:
            with self._lock:
                if entry := self._kept.get(key) or self._entries.get(key):
                    return self._load(entry, rows)
            block = np.ascontiguousarray(decode())
            with self._lock:
                self._store(key, block)
                self._decoding.pop(key, None)
        return block[rows]

    def close(self) -> None:
        with self._lock:
            self._entries.clear()
            self._kept.clear()
            self._position = self._ring_start = 0
            if self._file:
                self._file.close()
                self._file = None

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._disk_share = shutil.disk_usage(self._folder).free // 4
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        return self._file

    def _load(self, entry: _Entry, rows: slice) -> Array:
        part = np.empty((rows.stop - rows.start, *entry.shape[1:]), entry.dtype)
        file: Any = self._opened()
        file.seek(entry.start + rows.start * part[0].nbytes)
        file.readinto(part.data.cast("B"))
        return part

    def _store(self, key: Hashable, block: Array) -> None:
        file, keeps = self._opened(), self._can_keep_more()
        ring_bytes = min(max(self._needed, _MIN_BYTES), _MAX_BYTES, self._disk_share)
        if not keeps and self._position + block.nbytes > self._ring_start + ring_bytes:
            # What lies between here and the end is the oldest, and goes with the turn.
            self._forget_up_to(np.inf)
            self._position = self._ring_start
        stop = self._position + block.nbytes
        self._forget_up_to(stop)
        file.seek(self._position)
        file.write(block.data.cast("B"))
        entry = _Entry(self._position, stop, block.shape, block.dtype)
        if keeps:
            self._kept[key], self._ring_start = entry, stop
        else:
            self._entries[key] = entry
        self._position = stop

    def _forget_up_to(self, stop: float) -> None:
        """The blocks of the last turn that begin between the position and there."""
        while self._entries and self._position <= next(iter(self._entries.values())).start < stop:
            self._entries.popitem(last=False)
