"""Rows too many to hold, for k-means: their labels wait in a file between passes."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import IO, Any, TypeVar

import numpy as np

from ..arrays import Array

Result = TypeVar("Result")

_MAX_HISTOGRAM_CELLS = 4_000_000


class StreamedRows:
    def __init__(
        self,
        visit: Callable[[Callable[[Hashable, Array], Any]], Iterator[Any]],
        example: Array,
        scratch: IO[bytes],
    ) -> None:
        self._visit = visit
        self._dtype, self._bands = example.dtype, example.shape[1]
        self._scratch = scratch
        self._places: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def visit(self, work: Callable[[Hashable, Array], Result]) -> Iterator[Result]:
        return self._visit(work)

    def _labels(self, block: Hashable, count: int) -> Array:
        with self._lock:
            self._scratch.seek(self._places[block])
            return np.frombuffer(self._scratch.read(2 * count), np.uint16)

    def swap_labels(self, block: Hashable, labels: Array) -> Array | None:
        previous = self._labels(block, len(labels)) if block in self._places else None
        with self._lock:
            self._scratch.seek(self._places.setdefault(block, self._scratch.seek(0, 2)))
            self._scratch.write(labels.astype(np.uint16).tobytes())
        return previous

    def medians(self, counts: Array) -> Array:
        ranks = np.stack([np.maximum(counts - 1, 0) // 2, counts // 2])
        return self._select(ranks).mean(axis=0, dtype=float)

    def _select(self, ranks: Array) -> Array:
        """The values (r, k, d) at ranks (r, k) in each cluster, found a few bits a pass."""
        shape = (*ranks.shape, self._bands)
        digit_bits = 8 if 256 * math.prod(shape) <= _MAX_HISTOGRAM_CELLS else 2
        digits, clusters = 1 << digit_bits, ranks.shape[1]
        remaining = np.broadcast_to(ranks[..., None], shape).copy()
        prefix = np.zeros(shape, f"u{self._dtype.itemsize}")

        def histogram(block: Hashable, values: Array) -> Array:
            labels = self._labels(block, len(values)).astype(np.intp)
            tallies = np.zeros((*shape, digits), np.int64)
            for band, column in enumerate(values.T):
                keys = _sortable(column) >> shift
                cells = labels * digits + (keys & (digits - 1)).astype(np.intp)
                leading = keys >> (digit_bits - 1) >> 1
                for rank, known in enumerate(prefix):
                    matching = cells[leading == known[:, band][labels]]
                    tally = np.bincount(matching, minlength=clusters * digits)
                    tallies[rank, :, band] = tally.reshape(clusters, digits)
            return tallies

        for shift in range(8 * self._dtype.itemsize - digit_bits, -1, -digit_bits):  # noqa: B007
            tally = np.asarray(sum(self.visit(histogram)))
            passed = tally.cumsum(axis=-1) <= remaining[..., None]
            remaining -= (tally * passed).sum(axis=-1)
            digit = np.minimum(passed.sum(axis=-1), digits - 1).astype(prefix.dtype)
            prefix = prefix << (digit_bits - 1) << 1 | digit
        return _from_sortable(prefix, self._dtype)


def _sortable(values: Array) -> Array:
    """Unsigned integers in the same order as the values."""
    bits = values.view(f"u{values.itemsize}")
    sign = bits.dtype.type(1 << 8 * values.itemsize - 1)
    if values.dtype.kind == "f":
        return np.where(bits >= sign, ~bits, bits | sign)
    return bits ^ sign if values.dtype.kind == "i" else bits


def _from_sortable(keys: Array, dtype: np.dtype[Any]) -> Array:
    sign = keys.dtype.type(1 << 8 * keys.itemsize - 1)
    if dtype.kind == "f":
        return np.where(keys >= sign, keys ^ sign, ~keys).view(dtype)
    return (keys ^ sign if dtype.kind == "i" else keys).view(dtype)
