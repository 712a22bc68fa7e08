"""What each cluster or class looks like, and which clusters are hard to tell apart."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, group_sums, members, ratio
from .nearest import Centres, Distance, cost_matrix

_MAX_DISTANCES = 100_000_000


@dataclass(frozen=True)
class Signatures:
    """Sums per group that add up over blocks. They are taken about an origin near the data."""

    origin: Array
    count: Array
    known: Array
    """How many rows have a value: (groups, d), or (groups, 1) if that is all of them."""
    sums: Array
    squares: Array

    @classmethod
    def of(cls, labels: Array, values: Array, groups: int, near: Array) -> Signatures:
        # A whole-numbered origin keeps integer sums exact, in any order of blocks.
        origin, index = np.round(near), labels.astype(np.intp)
        sums, squares = np.empty((2, groups, len(origin)))
        for band, column in enumerate(values.T):
            shifted = np.subtract(column, origin[band], dtype=float)
            sums[:, band] = np.bincount(index, shifted, groups)
            squares[:, band] = np.bincount(index, np.square(shifted, out=shifted), groups)
        count = np.bincount(index, minlength=groups)
        return cls(origin, count, count[:, None], sums, squares)

    @classmethod
    def of_known(cls, labels: Array, values: Array, groups: int) -> Signatures:
        """Of values with NaN among them."""
        known = np.isfinite(values)
        origin = np.round(values[known.argmax(axis=0), np.arange(values.shape[1])])
        signatures = cls.of(labels, np.where(known, values, origin), groups, origin)
        return replace(signatures, known=group_sums(labels, known, groups))

    def __add__(self, other: Signatures) -> Signatures:
        return Signatures(
            self.origin,
            self.count + other.count,
            self.known + other.known,
            self.sums + other.sums,
            self.squares + other.squares,
        )

    def pooled(self) -> Signatures:
        """Of all the groups as one."""
        totals = (self.count, self.known, self.sums, self.squares)
        return Signatures(self.origin, *(total.sum(axis=0, keepdims=True) for total in totals))

    @property
    def mean(self) -> Array:
        return self.origin + ratio(self.sums, self.known)

    @property
    def deviation(self) -> Array:
        count = self.known
        return np.sqrt(np.maximum(ratio(self.squares, count) - ratio(self.sums, count) ** 2, 0))

    def explained(self, sse: float, scale: Array) -> float:
        """The share of the scaled values' variation that lies between the groups."""
        total = self.known.sum(axis=0)
        mean = ratio(self.sums.sum(axis=0), total)
        variation = np.nansum((self.squares.sum(axis=0) - total * mean**2) / scale**2)
        return 1 - sse / variation if variation > 0 else np.nan


def separation(first: Array, second: Array, scale: Array) -> float:
    """The distance between the means of two sets of rows, over the sum of their standard
    deviations along the line that joins them. It is 1.3 for the halves of a normal cloud, and
    1.7 for those of an even one."""
    line = (second.mean(axis=0, dtype=float) - first.mean(axis=0, dtype=float)) / scale
    spread = sum(float(np.std((rows / scale) @ line)) for rows in (first, second))
    return float(line @ line) / spread if spread > 0 else np.inf


def closest_pairs(centres: Centres, sample: Array, most: int = 10) -> list[tuple[int, int, float]]:
    """Pairs of clusters with their separation, lowest first."""
    means = centres.means / centres.scale
    sample = sample[:: len(sample) * len(means) // _MAX_DISTANCES + 1]
    rows = members(centres.assign(sample)[0], len(means))
    near = np.argsort(cost_matrix(means, means, Distance.EUCLIDEAN), axis=1)[:, 1:4]
    pairs = {(min(a, int(b)), max(a, int(b))) for a, others in enumerate(near) for b in others}
    separations = [
        (first, second, separation(sample[rows[first]], sample[rows[second]], centres.scale))
        for first, second in sorted(pairs)
        if len(rows[first]) and len(rows[second])
    ]
    separations = [pair for pair in separations if np.isfinite(pair[2])]
    return sorted(separations, key=lambda pair: pair[2])[:most]
