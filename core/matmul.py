"""Matrix products that stay fast inside our own threads, with or without BLAS."""

from __future__ import annotations

from functools import cache

import numpy as np

from .arrays import Array

# OpenBLAS starts threads of its own above 2**18 multiplications, and they fight with ours.
_MAX_MULTIPLICATIONS = 200_000
_MIN_ROWS, _MIN_COLUMNS, _MIN_TERMS = 4, 32, 16


@cache
def has_fast_matmul() -> bool:
    """False on a numpy without BLAS, as some Windows installers ship, where einsum is faster.
    Those began with 1.26, as did this record of the build."""
    build = getattr(np.__config__, "CONFIG", None)
    return build is None or bool(build["Build Dependencies"]["blas"].get("found"))


def _power_of_two_within(limit: int) -> int:
    return 1 << (limit.bit_length() - 1)


def multiply(left: Array, right: Array, out: Array) -> None:
    """out (k, n) = left (k, d) @ right (d, n), as a batch of small products in one call."""
    if not has_fast_matmul():
        np.einsum("kd,dn->kn", left, right, out=out)
        return
    columns = _power_of_two_within(max(_MAX_MULTIPLICATIONS // left.size, _MIN_COLUMNS))
    whole = right.shape[1] // columns * columns
    # Many classes on many bands make `left` too large by itself, so it is cut as well.
    rows = max(_MAX_MULTIPLICATIONS // (columns * len(right)), _MIN_ROWS)

    def batches(matrix: Array) -> Array:
        return matrix[:, :whole].reshape(len(matrix), -1, columns).transpose(1, 0, 2)

    if rows < len(left):
        rows -= rows % _MIN_ROWS
    for start in range(0, len(left), rows):
        some, result = left[start : start + rows], out[start : start + rows]
        if whole:
            np.matmul(some, batches(right), out=batches(result))
        if whole < right.shape[1]:
            np.matmul(some, right[:, whole:], out=result[:, whole:])


def repeatable_type(terms: int) -> type:
    """The type in which to take sums of that many products, so that a pixel's result does not
    depend on its place in a block. With AVX2, OpenBLAS adds eight terms or more in an order that
    varies from column to column. In float64 that vanishes once the result is rounded to float32."""
    return np.float32 if terms < 8 else np.float64


def transformed(matrix: Array, columns: Array) -> Array:
    """matrix @ columns (d, n) in float32, where a column's result does not depend on the others."""
    count = columns.shape[1]
    # The BLAS rounds differently in an incomplete group of columns.
    padded = np.pad(columns, ((0, 0), (0, -count % 64))) if count % 64 else columns
    kind = repeatable_type(len(columns))
    result: Array = np.empty((len(matrix), padded.shape[1]), kind)
    if result.size:
        multiply(matrix.astype(kind, copy=False), np.ascontiguousarray(padded, kind), result)
    return result[:, :count].astype(np.float32, copy=False)


def product(left: Array, right: Array, out: Array | None = None) -> Array:
    """left @ right. Beside a small `right` it takes a few rows at a time: on a busy machine,
    waiting for the BLAS's threads takes many times longer than such a product."""
    if not has_fast_matmul():
        return np.einsum("kd,dn->kn", left, right, out=out)
    rows = _MAX_MULTIPLICATIONS // max(right.size, 1) // _MIN_ROWS * _MIN_ROWS
    if not 0 < rows < len(left):
        return np.matmul(left, right, out=out)
    if out is None:
        out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    whole = len(left) // rows * rows
    batches, results = (part[:whole].reshape(-1, rows, part.shape[1]) for part in (left, out))
    np.matmul(batches, right, out=results)
    np.matmul(left[whole:], right, out=out[whole:])
    return out


def scatter(rows: Array) -> Array:
    """rows.T @ rows (d, d) in float64, for rows (n, d)."""
    rows, width = rows.astype(float, copy=False), rows.shape[1]
    step = _MAX_MULTIPLICATIONS // max(width**2, 1)
    if step < _MIN_TERMS:
        return product(rows.T, rows)
    total = np.zeros((width, width))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        total += product(part.T, part)
    return total


def chunk_rows(width: int) -> int:
    """Rows at a time for `width` float32 numbers a row: enough that threads seldom wait for the
    interpreter, few enough to stay in the processor's cache."""
    return min(_power_of_two_within(max(1_400_000 // width, 256)), 65_536)


def load_columns(values: Array, origin: Array, out: Array) -> None:
    """out (d, n) = (values - origin).T in float32, for an origin from `exact_origin`."""
    if np.can_cast(values.dtype, np.float32):
        out[:] = values.T
        out -= origin.astype(np.float32)[:, None]
    else:
        np.subtract(values.T, origin[:, None], out=out, casting="same_kind")


def exact_origin(near: Array) -> Array:
    """A point close by that float32 holds exactly, so that subtracting it loses nothing."""
    return near.astype(np.float32).astype(float)


def lowest_scores(scores: Array, ceiling: Array) -> tuple[Array, Array]:
    """For scores (k, n): the row at or under each column's ceiling, and the columns where there
    is not exactly one. Several times faster than argmin over a short axis."""
    kind: type = np.uint8 if len(scores) < 256 else np.uint16
    under: Array = (scores <= ceiling).view(np.uint8).astype(kind, copy=False)
    doubtful = np.flatnonzero(np.add.reduce(under, axis=0, dtype=kind) != 1)
    under *= np.arange(len(scores), dtype=kind)[:, None]
    return np.add.reduce(under, axis=0, dtype=kind), doubtful
