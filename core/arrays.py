"""Small operations on arrays of group numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

Array = np.ndarray


def pair_keys(high: Array, low: Array) -> Array:
    """One integer for each pair of 32-bit integers, which sorts as the pairs do."""
    return (high.astype(np.int64, copy=False) << 32) + low


def key_pairs(keys: Array) -> tuple[Array, Array]:
    """The inverse of `pair_keys`, where no `low` was negative."""
    return keys >> 32, keys & 0xFFFFFFFF


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    first = np.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    return np.flatnonzero(first)


def distinct(values: Array) -> Array:
    """Sorted distinct values. np.unique hashes in numpy 2, which is far slower."""
    ordered = np.sort(values, axis=None)
    return ordered[run_starts(ordered)]


def renumber(labels: Array) -> Array:
    """Non-negative labels as 0, 1, 2..., in the same order."""
    used = np.zeros(int(labels.max(initial=-1)) + 1, bool)
    used[labels] = True
    return (np.cumsum(used, dtype=np.int32) - 1)[labels]


def number_chosen(chosen: Array) -> Array:
    """0, 1, 2... for the entries of a mask that are set, and -1 for the others."""
    return np.where(chosen, np.cumsum(chosen, dtype=np.int32) - 1, -1)


def roots(parent: Array) -> Array:
    """The root of each node in a forest, where a root is its own parent."""
    while not np.array_equal(higher := parent[parent], parent):
        parent = higher
    return parent


def per_group(groups: Array, values: Array) -> Array:
    """The value of each group 0, 1, 2..., whose rows all have the same one."""
    by_group = np.empty(int(groups.max(initial=-1)) + 1, values.dtype)
    by_group[groups] = values
    return by_group


def spread(values: Array, rows: Array, count: int, fill: float = -1) -> Array:
    """The values of some rows, given by number or as a mask, laid out over all `count` rows."""
    result = np.full(count, fill, values.dtype)
    result[rows] = values
    return result


def ranges(start: Array, count: Array) -> Array:
    """start[0], start[0] + 1, ... for count[0] items, then the same for each later entry."""
    ends = np.cumsum(count, dtype=np.int64)
    steps = np.arange(ends[-1] if len(ends) else 0, dtype=np.int64)
    return np.repeat(start - (ends - count), count) + steps


def members(labels: Array, groups: int) -> list[Array]:
    """The rows of each group."""
    order = np.argsort(labels.astype(np.min_scalar_type(groups)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=groups))[:-1])


def group_sums(labels: Array, values: Array, groups: int, weight: Array | None = None) -> Array:
    """Sums (groups, d) of the rows of values (n, d)."""
    index = labels.astype(np.intp, copy=False)
    sums = np.empty((groups, values.shape[1]))
    for band, column in enumerate(values.T):
        sums[:, band] = np.bincount(index, column if weight is None else column * weight, groups)
    return sums


def group_means(labels: Array, values: Array, groups: int, weight: Array | None = None) -> Array:
    """Means (groups, d), NaN for an empty group."""
    total = np.bincount(labels, weight, groups)
    return ratio(group_sums(labels, values, groups, weight), total[:, None])


def sum_by_key(keys: Array, weight: Array | None = None) -> tuple[Array, Array]:
    """Sorted distinct integer keys, and the count or the positive total weight of each."""
    if not len(keys):
        return keys.astype(np.int64), np.zeros(0, np.int64 if weight is None else float)
    if keys.dtype == np.uint8 and weight is None and len(keys) > 2**17:
        return _count_bytes(np.ascontiguousarray(keys))
    low, high = int(keys.min()), int(keys.max())
    low = 0 if 0 <= low < 2**16 else low
    if high - low < 2**16 + len(keys):
        totals = np.bincount(np.subtract(keys, low, dtype=np.int64) if low else keys, weight)
        present = np.flatnonzero(totals)
        return present + low, totals[present]
    if weight is None:
        keys = np.sort(keys).astype(np.int64)
        starts = run_starts(keys)
        return keys[starts], np.diff(starts, append=len(keys))
    order = np.argsort(keys)
    keys = keys[order].astype(np.int64, copy=False)
    starts = run_starts(keys)
    return keys[starts], np.add.reduceat(weight[order], starts)


def _count_bytes(keys: Array) -> tuple[Array, Array]:
    """Counting them two at a time is faster, and most class maps are bytes."""
    even = len(keys) // 2 * 2
    pairs = np.bincount(keys[:even].view(np.uint16), minlength=2**16).reshape(256, 256)
    counts = pairs.sum(axis=0) + pairs.sum(axis=1)
    counts[keys[even:]] += 1
    present = np.flatnonzero(counts)
    return present, counts[present]


def sum_by_pair(
    first: Array, second: Array, weight: Array | None = None
) -> tuple[Array, Array, Array]:
    """Sorted distinct pairs of integers, and the count or total weight of each."""
    if not len(first):
        return first.astype(np.int64), *sum_by_key(second, weight)
    lows = int(first.min()), int(second.min())
    span = int(second.max()) - lows[1] + 1
    # Narrow keys are several times faster. Wrapping round is harmless: the true key fits.
    kind: Any = np.uint16 if (int(first.max()) - lows[0] + 1) * span < 2**16 else np.int64
    keys = first.astype(kind) * kind(span) + second.astype(kind)
    keys -= np.array(lows[0] * span + lows[1]).astype(kind)
    keys, totals = sum_by_key(keys, weight)
    return keys // span + lows[0], keys % span + lows[1], totals


def translate(codes: Array, known: Array, results: Array) -> Array:
    """The result for each code, where `known` is sorted and holds them all."""
    if len(known) and known[0] >= 0 and known[-1] < 2**20:
        table = np.zeros(known[-1] + 1, results.dtype)
        table[known] = results
        return np.take(table, codes)
    return results[np.searchsorted(known, codes)]


def by_position(values: Sequence[Any] | Array, positions: Array) -> list[Any]:
    """The value at each position, and None for -1."""
    return [values[place] if place >= 0 else None for place in positions.tolist()]


def best_in_group(labels: Array, cost: Array) -> Array:
    """For each label present, the row with the lowest cost; the first among equals."""
    order = np.lexsort((cost, labels))
    return order[run_starts(labels[order])]


def near_range(values: Array, low: float, high: float) -> Array:
    """Which values lie in the range, or within a tenth of its width."""
    return np.abs(values - (low + high) / 2) <= 0.6 * (high - low)


def ratio(top: Any, bottom: Any) -> Array:
    """top / bottom, NaN where that is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(bottom) != 0, np.true_divide(top, bottom), np.nan)


def spread_evenly(count: int, wanted: int) -> Array:
    """At most `wanted` row numbers, evenly spaced over `count` rows."""
    wanted = min(count, wanted)
    return np.arange(wanted, dtype=np.int64) * count // max(wanted, 1)


def scramble(numbers: Array, seed: int = 0) -> Array:
    """Random-looking uint64 values that depend on the number alone, not on the block it is in."""
    mixed = numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(31)
        mixed *= np.uint64(multiplier)
    return mixed ^ (mixed >> np.uint64(31))


def components(nodes: int, first: Array, second: Array) -> Array:
    """The connected component of each node, numbered in order of first appearance."""
    # scipy's would hold the interpreter against our other threads, and take 0.2 s to load.
    parent = np.arange(nodes)
    while len(first):
        low, high = np.minimum(first, second), np.maximum(first, second)
        np.minimum.at(parent, high, low)
        climbing, above = high, parent[high]
        while len(climbing):
            parent[climbing] = higher = parent[above]
            climbs_on = np.flatnonzero(higher != above)
            climbing, above = climbing[climbs_on], higher[climbs_on]
        first, second = parent[low], parent[high]
        apart = np.flatnonzero(first != second)
        first, second = first[apart], second[apart]
    return renumber(roots(parent))
