"""Texture in a moving window: the values' mean and spread, and measures of co-occurrence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..choices import Choice
from ..geometry.runs import tiles
from ..monitor import SILENT, Monitor
from .neighbourhoods import box_sums, sums_along

# Small enough for the processor's cache.
_TILE = (128, 1024)


class Measure(Choice):
    MEAN = "mean"
    SPREAD = "spread"
    CONTRAST = "contrast"
    HOMOGENEITY = "homogeneity"
    ENTROPY = "entropy"


@dataclass(frozen=True)
class Texture:
    measures: Sequence[Measure]
    size: int
    levels: int
    low: float
    high: float
    """Values from low to high are cut into `levels` equal steps for co-occurrence."""

    def compute(self, image: Array, out: Array, monitor: Monitor = SILENT) -> None:
        """Into `out` (measures, rows, columns), for an image with half a window more on every
        side. NaN is no data, and such pixels and their pairs do not count."""
        margin = self.size - 1
        for tile in tiles(out.shape[1], out.shape[2], *_TILE):
            monitor.check()
            rows, columns = tile.slices()
            part = image[rows.start : rows.stop + margin, columns.start : columns.stop + margin]
            known = part == part
            by_measure = {}
            with np.errstate(divide="ignore", invalid="ignore"):
                if known.any() and {Measure.MEAN, Measure.SPREAD} & {*self.measures}:
                    by_measure.update(self._moments(part, known))
                if known.any() and {*self.measures} - {Measure.MEAN, Measure.SPREAD}:
                    by_measure.update(self._co_occurrence(part, known, monitor))
            for measure, layer in zip(self.measures, out):
                layer[rows, columns] = by_measure.get(measure, np.nan)

    def _moments(self, image: Array, known: Array) -> dict[Measure, Array]:
        size, origin = self.size, float(np.round(self.low))
        values = np.subtract(image, origin, dtype=float)
        count: Array | int = size**2
        if not known.all():
            values[~known] = 0
            count = box_sums(known.astype(np.uint16), size, size)
        mean = box_sums(values, size, size) / count
        by_measure = {Measure.MEAN: mean + origin}
        if Measure.SPREAD in self.measures:
            variance = box_sums(np.square(values, out=values), size, size) / count
            variance -= np.square(mean, out=mean)
            by_measure[Measure.SPREAD] = np.sqrt(np.abs(variance.astype(np.float32)))
        return by_measure

    def _co_occurrence(self, image: Array, known: Array, monitor: Monitor) -> dict[Measure, Array]:
        """From one symmetric matrix of all the neighbouring pairs in a window, in 4 directions."""
        scaled = (
            np.subtract(image, self.low, dtype=float) * self.levels / (self.high - self.low or 1)
        )
        grey = np.fmin(np.fmax(scaled, 0), self.levels - 1).astype(np.uint8)
        most = 2 * (self.size - 1) * (2 * self.size - 1)
        counter = np.min_scalar_type(most)
        valid = [pixel & neighbour for pixel, neighbour in _pairs(known)]
        darker = [np.minimum(pixel, neighbour) for pixel, neighbour in _pairs(grey)]
        steps = [
            (np.maximum(pixel, neighbour) - low) * both
            for (pixel, neighbour), low, both in zip(_pairs(grey), darker, valid)
        ]

        def count(chosen: Sequence[Array]) -> Array:
            return self._sum([mask.view(np.uint8).astype(counter, copy=False) for mask in chosen])

        pairs = count(valid).astype(np.float32)
        squares = [np.square(step, dtype=np.float32) for step in steps]
        by_measure = {}
        if Measure.CONTRAST in self.measures:
            by_measure[Measure.CONTRAST] = self._sum(squares) / pairs
        if Measure.HOMOGENEITY in self.measures:
            weights = [both / (1 + square) for both, square in zip(valid, squares)]
            by_measure[Measure.HOMOGENEITY] = self._sum(weights) / pairs
        if Measure.ENTROPY in self.measures:
            # Each kind of pair has a number from 1, and a pair that lacks data has 0.
            kind = np.min_scalar_type(self.levels**2).type
            kinds = [
                (step.astype(kind) * kind(self.levels) + low + kind(1)) * both
                for step, low, both in zip(steps, darker, valid)
            ]
            present = sum(
                np.bincount(pairs.ravel(), minlength=self.levels**2 + 1) for pairs in kinds
            )
            counts = np.arange(most + 1, dtype=np.float32)
            c_log_c, total = counts * np.log(np.maximum(counts, 1)), np.zeros_like(pairs)
            for number in np.flatnonzero(np.asarray(present)[1:]) + 1:
                monitor.check()
                total += c_log_c.take(
                    count([pairs == kind(number) for pairs in kinds]), mode="clip"
                )
            # A pair of unequal levels is shared between two cells of the matrix.
            total -= np.float32(np.log(2)) * count([step != 0 for step in steps])
            by_measure[Measure.ENTROPY] = np.maximum(np.log(pairs) - total / pairs, 0)
        return by_measure

    def _sum(self, per_pair: Sequence[Array]) -> Array:
        """Over the pairs that lie wholly in each window. The four directions share a square one
        pixel short of it, which leaves its last row and column."""
        across, down, falling, rising = per_pair
        short = self.size - 1
        total = box_sums(across[:-1] + down[:, :-1] + falling + rising, short, short)
        total += sums_along(across[short:], short, 1)
        total += sums_along(down[:, short:], short, 0)
        return total


def _pairs(image: Array) -> list[tuple[Array, Array]]:
    """The two ends of the pairs across, down and along each diagonal."""
    return [
        (image[:, :-1], image[:, 1:]),
        (image[:-1], image[1:]),
        (image[:-1, :-1], image[1:, 1:]),
        (image[1:, :-1], image[:-1, 1:]),
    ]
