"""The nearest centre of every row: fast in float32, and settled in float64 where it is close."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import Array
from ..choices import Choice
from ..classify.classifier import Prediction
from ..geometry.pixels import Pixels
from ..matmul import chunk_rows, exact_origin, load_columns, lowest_scores, multiply
from ..stored import ModelSize, Stored, read_array

# Rows that lie a power of two apart compete for the same lines of the processor's cache, which
# makes the products slower.
_STAGGER = 16
# From here on it pays to settle a near-tie among the tied centres alone.
_MIN_BANDS_FOR_TIES_ALONE = 16


class Distance(Choice):
    EUCLIDEAN = "euclidean"
    CITYBLOCK = "cityblock"


def _penalty(difference: Array, distance: Distance) -> Array:
    return (np.square if distance is Distance.EUCLIDEAN else np.abs)(difference, out=difference)


def cost_matrix(centres: Array, values: Array, distance: Distance) -> Array:
    """Squared or city-block distances (k, n), from differences so that nothing cancels."""
    costs = np.zeros((len(centres), len(values)), values.dtype)
    difference = np.empty_like(costs)
    for centre, column in zip(centres.T, values.T):
        costs += _penalty(np.subtract(column, centre[:, None], out=difference), distance)
    return costs


def _some_costs(centres: Array, values: Array, wanted: Array, distance: Distance) -> Array:
    """The `cost_matrix` where `wanted` (k, n) is set, and infinity elsewhere."""
    costs = np.full(wanted.shape, np.inf)
    pairs, step = np.argwhere(wanted), chunk_rows(4 * values.shape[1])
    for start in range(0, len(pairs), step):
        centre, row = pairs[start : start + step].T
        # In this layout, a pair's terms are added in the same order however many pairs there are.
        difference = np.subtract(values[row], centres[centre], order="C")
        costs[centre, row] = _penalty(difference, distance).sum(axis=1)
    return costs


@dataclass(frozen=True)
class Centres:
    """Cluster centres (k, d) in the input's units, and the scale (d,) that distances use."""

    means: Array
    scale: Array
    distance: Distance = Distance.EUCLIDEAN

    KIND: ClassVar[str] = "kmeans"
    halo: ClassVar[int] = 0

    def to_stored(self) -> Stored:
        return {
            "means": self.means.tolist(),
            "scale": self.scale.tolist(),
            "distance": self.distance.value,
        }

    @classmethod
    def from_stored(cls, stored: Stored, size: ModelSize) -> Centres:
        means = read_array(stored, "means", size.classes, size.bands)
        scale = read_array(stored, "scale", size.bands, least=1e-38)
        return cls(means, scale, Distance(stored["distance"]))

    def predict(self, pixels: Pixels, ancillary: Array, with_confidence: bool) -> Prediction:
        labels, cost = self.assign(pixels.rows())
        return Prediction(pixels.image(labels, 0).ravel(), cost=cost)

    def costs(self, values: Array, labels: Array, distance: Distance | None = None) -> Array:
        """Each row's squared or city-block distance to its own centre, in float64."""
        total = np.zeros(len(values))
        index = labels.astype(np.intp)
        for column, centre, scale in zip(values.T, self.means.T, self.scale):
            total += _penalty((column - centre[index]) / scale, distance or self.distance)
        return total

    def assign(self, values: Array) -> tuple[Array, float]:
        """The nearest centre of each row of values (n, d), and the total cost.

        The labels are those of exact arithmetic, whatever the chunking or the BLAS. The total
        comes from float32, and is good to five digits or better.
        """
        clusters, bands = self.means.shape
        if bands == 1 and values.itemsize <= 2 and len(values) > 2**17:
            # So few values are possible that each is assigned once, and then looked up.
            codes = values[:, 0].view(f"u{values.itemsize}").astype(np.intp)
            count = np.bincount(codes)
            possible = np.arange(len(count), dtype=f"u{values.itemsize}").view(values.dtype)[
                :, None
            ]
            table = self.assign(possible)[0]
            return np.take(table, codes), float((count * self.costs(possible, table)).sum())
        origin = exact_origin(np.sort(self.means, axis=0)[clusters // 2])
        centres = (self.means - origin) / self.scale
        euclidean = self.distance is Distance.EUCLIDEAN
        rescale = (1 / self.scale[:, None]).astype(np.float32) if np.any(self.scale != 1) else None
        step = min(chunk_rows((clusters + bands) * (1 if euclidean else 4)), len(values)) or 1
        loaded = np.ones((bands + 1, step + _STAGGER), np.float32)
        products = np.empty((clusters, step + _STAGGER), np.float32)
        labels = np.empty(len(values), np.min_scalar_type(clusters))
        rounding = np.float32(5 * (bands + 3) * np.finfo(np.float32).eps)
        total = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            weights = np.column_stack([-2 * centres, (centres**2).sum(axis=1)]).astype(np.float32)
            for start in range(0, len(values), step):
                rows = values[start : start + step]
                columns = loaded[:bands, : len(rows)]
                load_columns(rows, origin, columns)
                if rescale is not None:
                    columns *= rescale
                if euclidean:
                    # |x - c|² less |x|², which is the same for every centre.
                    scores = products[:, : len(rows)]
                    multiply(weights, loaded[:, : len(rows)], scores)
                    size = np.einsum("dn,dn->n", columns, columns)
                    best = scores.min(axis=0)
                    cost = best + size
                else:
                    scores = cost_matrix(centres.astype(np.float32), columns.T, self.distance)
                    size = np.abs(columns).sum(axis=0)
                    cost = best = scores.min(axis=0)
                ceiling = best + rounding * (size + cost)
                nearest, doubtful = lowest_scores(scores, ceiling)
                if len(doubtful):
                    scaled = (rows[doubtful] - origin) / self.scale
                    if bands < _MIN_BANDS_FOR_TIES_ALONE:
                        exact = cost_matrix(centres, scaled, self.distance)
                    else:
                        # Put this way round, a score that overflowed to NaN stays in the running.
                        tied = ~(scores[:, doubtful] > ceiling[doubtful])
                        exact = _some_costs(centres, scaled, tied, self.distance)
                    nearest[doubtful] = exact.argmin(axis=0)
                labels[start : start + step] = nearest
                subtotal = float(cost.sum())
                cancelled_digits = not 0.01 * float(size.sum()) < subtotal < np.inf
                total += float(self.costs(rows, nearest).sum()) if cancelled_digits else subtotal
        return labels, total
