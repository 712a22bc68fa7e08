"""The patches of an image, and the borders between them."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, components, number_chosen, roots

# With fewer runs in a row than this, going row by row is all overhead.
_FEW_RUNS = 40
_PIXELS_AT_A_TIME = 65_536


def _from_above(above: Array, tops: Array, row_starts: Array) -> Array:
    """For each run, the place in `tops` of the run that is reached by going up from it."""
    label = np.empty(len(above), np.intp)
    label[tops] = np.arange(len(tops))
    if len(above) < _FEW_RUNS * len(row_starts):
        return label[roots(above)]
    rows = [*row_starts.tolist(), len(above)]
    for first, last in zip(rows[1:], rows[2:]):
        label[first:last] = label.take(above[first:last])
    return label


class Patches:
    """The patches of equal values in an image, numbered from the top down. Pixels join along
    their sides and, if `diagonal`, at their corners.

    The work is done on runs of equal pixels. Runs that are not valid are patches of their own.
    """

    def __init__(self, values: Array, valid: Array | None = None, diagonal: bool = False) -> None:
        self.shape, width = values.shape, values.shape[1]
        self._begins = begins = np.ones(values.shape, bool)
        np.not_equal(values[:, 1:], values[:, :-1], out=begins[:, 1:])
        self._stacked = values[1:] == values[:-1]
        if valid is not None:
            begins[:, 1:] |= valid[:, 1:] != valid[:, :-1]
            self._stacked &= valid[1:] & valid[:-1]
        self.starts = np.flatnonzero(begins)
        self.lengths = np.diff(self.starts, append=values.size)
        self._run = begins.ravel().astype(np.int32)
        self._run[0] = 0
        np.cumsum(self._run, out=self._run)

        # Two runs that overlap are linked once, where the later one begins.
        upper, lower = self._runs_across(self._stacked & (begins[1:] | begins[:-1]))
        # Each run takes the label of one above it. That leaves few links to join.
        above = np.arange(len(self.starts))
        above[lower] = upper
        tops = np.flatnonzero(above == np.arange(len(above)))
        label = _from_above(above, tops, self._run[::width])
        if diagonal:
            corners = self._corner_links(values, valid)
            upper, lower = np.append(upper, corners[0]), np.append(lower, corners[1])
        upper, lower = label.take(upper), label.take(lower)
        apart = np.flatnonzero(upper != lower)
        joined = components(len(tops), upper[apart], lower[apart]).astype(np.intp)

        self.of_run = joined.take(label)
        self.area = np.bincount(self.of_run, self.lengths)
        first_pixel = np.empty(len(self.area), np.intp)
        first_pixel[joined[::-1]] = self.starts[tops][::-1]
        self.values = values.ravel()[first_pixel]
        self.valid = np.ones(len(self.area), bool) if valid is None else valid.ravel()[first_pixel]

    def _runs_across(self, edges: Array) -> tuple[Array, Array]:
        """The runs above and below some edges between rows, given as a mask (rows - 1, columns)."""
        pixels = np.flatnonzero(edges)
        upper, lower = self._run.take(pixels), self._run[self.shape[1] :].take(pixels)
        return upper.astype(np.intp), lower.astype(np.intp)

    def contacts(self) -> tuple[Array, Array]:
        """Pairs of patches, which include every two valid ones that share a side. Pairs repeat,
        and any others are of a patch with itself."""
        upper_begins, lower_begins = self._begins[:-1], self._begins[1:]
        # Where a border between rows turns a corner, the same two patches meet within a row.
        turns = upper_begins ^ lower_begins
        turns[:, 1:] &= self._stacked[:, :-1]
        upper, lower = self._runs_across((upper_begins | lower_begins) & ~(self._stacked | turns))
        first = np.concatenate([self.of_run[:-1], self.of_run.take(upper)])
        second = np.concatenate([self.of_run[1:], self.of_run.take(lower)])
        row_ends = self._run[self.shape[1] :: self.shape[1]] - 1
        second[row_ends] = first[row_ends]
        if not self.valid.all():
            unusable = np.flatnonzero(~(self.valid.take(first) & self.valid.take(second)))
            second[unusable] = first[unusable]
        return first, second

    def _corner_links(self, values: Array, valid: Array | None) -> Array:
        """Pairs of runs (2, n) that meet at a corner, where no third pixel joins them."""
        run, links = self._run.reshape(self.shape), []
        for this, beside in ((np.s_[:-1], np.s_[1:]), (np.s_[1:], np.s_[:-1])):
            meet = values[:-1, this] == values[1:, beside]
            meet &= ~(self._stacked[:, this] | self._stacked[:, beside])
            if valid is not None:
                meet &= valid[:-1, this] & valid[1:, beside]
            links.append([run[:-1, this][meet], run[1:, beside][meet]])
        return np.hstack(links)

    def at(self, pixels: Array) -> Array:
        return self.of_run.take(self._run[pixels])

    def image(self, per_patch: Array) -> Array:
        per_run, image = per_patch.take(self.of_run), np.empty(self._run.size, per_patch.dtype)
        # numpy first widens the runs' numbers, which is quicker in parts that fit the cache.
        for start in range(0, len(image), _PIXELS_AT_A_TIME):
            part = slice(start, start + _PIXELS_AT_A_TIME)
            image[part] = per_run.take(self._run[part])
        return image.reshape(self.shape)

    def perimeter(self) -> Array:
        # Each top has a bottom and each left side a right one.
        covered = np.zeros(self._run.size + 1, np.int32)
        covered[self.shape[1] + 1 :] = self._stacked.ravel()
        np.cumsum(covered, out=covered)
        tops = self.lengths - np.diff(covered[self.starts], append=covered[-1])
        return 2 * np.bincount(self.of_run, tops + 1)

    def labels(self) -> Array:
        """An image of the valid patches, from 0, with -1 elsewhere."""
        return self.image(number_chosen(self.valid))


def borders(first: Array, second: Array) -> tuple[Array, Array]:
    """The labels on the two sides of each pixel edge that parts two regions, lower first."""
    parting = (first != second) & (first >= 0) & (second >= 0)
    first, second = first[parting], second[parting]
    return np.minimum(first, second), np.maximum(first, second)


def image_borders(labels: Array) -> tuple[Array, Array]:
    across, down = borders(labels[:, 1:], labels[:, :-1]), borders(labels[1:], labels[:-1])
    return np.append(across[0], down[0]), np.append(across[1], down[1])
