"""The images of several dates on one grid, brought into line and compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.change.change_model import compared_dates
from ...core.change.lasting import LastingChange
from ...core.change.registration import MAX_SHIFT, best_shift, inner
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ..raster.pixel_sample import remark_on_bands, sample_pixels
from ..raster.stack import Stack
from ..sites.surroundings import ancillary_at

_PATCH_RADIUS = 7
_PATCH_COUNT_RANGE = 100, 2_000
_MAX_SAMPLE_VALUES = 5_000_000

Detectors = dict[tuple[int, int], LastingChange]


@dataclass(frozen=True)
class DatedImage:
    stack: Stack
    name: str
    year: int | None = None
    shift: tuple[int, int] = (0, 0)
    """The rows down and columns to the right at which it shows the first date's ground."""

    def _along(self, axis: int, places: Array) -> tuple[Array, Array]:
        """This image's own rows or columns for the first date's, and which of them it lacks after
        its shift. A halo beyond the grid repeats the edge."""
        last = self.stack.grid.shape[axis] - 1
        shifted = np.clip(places, 0, last) + self.shift[axis]
        return np.clip(shifted, 0, last), (shifted < 0) | (shifted > last)

    def read(self, window: Window, halo: int) -> Array:
        """(bands, rows, columns) with the whole halo, and NaN for no data."""
        rows, no_row = self._along(0, np.arange(-halo, window.height + halo) + window.row)
        columns, no_column = self._along(1, np.arange(-halo, window.width + halo) + window.column)
        top, left = int(rows[0]), int(columns[0])
        own = Window(top, left, int(rows[-1]) + 1 - top, int(columns[-1]) + 1 - left)
        image = self.stack.read_each(own).reshape(-1, *own.shape)
        if len(rows) > own.height:
            image = image.take(rows - top, axis=1)
        if len(columns) > own.width:
            image = image.take(columns - left, axis=2)
        image[:, no_row] = image[:, :, no_column] = np.nan
        return image

    def patches(self, centres: Array, radius: int, monitor: Monitor) -> Array:
        """(bands, centres, side, side), round pixels that are given by their flat numbers."""
        width, steps = self.stack.grid.width, np.arange(-radius, radius + 1)
        row, column = np.divmod(centres.astype(np.int64)[:, None, None], width)
        rows, no_row = self._along(0, row + steps[:, None])
        columns, no_column = self._along(1, column + steps)
        pixels = rows * width + columns
        values = ancillary_at(self.stack, pixels.ravel(), monitor).reshape(-1, *pixels.shape)
        values[:, no_row | no_column] = np.nan
        return values


def _where_seen(stack: Stack, other: DatedImage) -> Stack:
    def unseen(window: Window) -> Array:
        valid = other.stack.read(window).valid
        return np.zeros(window.height * window.width, bool) if valid is None else ~valid

    return stack.without(f"cloud or no data in “{other.name}”", unseen)


def fit_detectors(
    images: Sequence[DatedImage], with_classes: bool, seed: int, monitor: Monitor
) -> tuple[list[DatedImage], Detectors]:
    """The images with their shifts, and a detector for each pair of them that is compared. All
    is fitted to a sample of small patches, so its cost does not grow with the scene."""
    bands = max(len(image.stack.bands) for image in images)
    side = 2 * _PATCH_RADIUS + 1
    count = min(_MAX_SAMPLE_VALUES // (bands * side**2), images[0].stack.grid.size // (3 * side))
    both = _where_seen(images[0].stack, images[-1])
    centres = sample_pixels(
        both, int(np.clip(count, *_PATCH_COUNT_RANGE)), seed, monitor.span(0, 0.4)
    ).pixels

    def patches(date: int) -> Array:
        share = 0.4 / len(images)
        span = monitor.span(0.4 + date * share, 0.4 + (date + 1) * share)
        sample = images[date].patches(centres, _PATCH_RADIUS, span)
        values = sample[:, :, ::_PATCH_RADIUS, ::_PATCH_RADIUS].reshape(len(sample), -1).T
        remark_on_bands(values[np.isfinite(values).all(axis=1)], images[date].stack.names, monitor)
        return sample

    first = patches(0)
    aligned, samples = [images[0]], [inner(first, MAX_SHIFT)]
    for date, image in enumerate(images[1:], 1):
        sample = patches(date)
        shift = best_shift(first, sample)
        aligned.append(replace(image, shift=shift))
        samples.append(inner(sample, MAX_SHIFT, *shift))
        if any(shift):
            monitor.info(
                f"“{image.name}” is out of line with “{images[0].name}”, and is moved by "
                f"{-shift[1]:+} columns and {-shift[0]:+} rows."
            )
    pairs = compared_dates(len(images), with_classes)

    def fit(pair: tuple[int, int]) -> LastingChange:
        earlier, later = pair
        labels = images[earlier].stack.labels, images[later].stack.labels
        return LastingChange.fit(samples[earlier], samples[later], labels)

    return aligned, dict(zip(pairs, monitor.span(0.8, 1).map(fit, pairs)))
