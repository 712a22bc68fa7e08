"""Sharing the pixels of removed segments, such as lakes and rivers, among the segments round them.

A lake is a few large segments, so it can be divided between two regions only pixel by pixel.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, number_chosen, sum_by_pair
from ..geometry.graph import RegionGraph
from ..geometry.runs import Window
from ..monitor import Monitor
from ..regions.segmentation import Segments


@dataclass(frozen=True)
class _Division:
    removed: Array
    pixels: Array
    """The flat numbers of the removed pixels, sorted."""
    owner: Array
    """The segment that each has joined."""
    graph: RegionGraph


class LakeDivider:
    """Gives each removed pixel to the segment that is the fewest steps away across the water, so
    that every segment stays in one piece."""

    def __init__(self, segments: Segments, monitor: Monitor) -> None:
        self._segments, self._monitor = segments, monitor
        self._latest: _Division | None = None

    def graph(self, removed: Array) -> RegionGraph:
        """Of the segments outside the mask, with the sizes and borders that they then have."""
        return self._division(removed).graph

    def strips(
        self, removed: Array, per_node: Array, fill: int, monitor: Monitor
    ) -> Iterator[tuple[Window, Array]]:
        """As `Segments.strips`, with each removed pixel showing the value of its new segment."""
        division = self._division(removed) if removed.any() else None
        for window, image in self._segments.strips(per_node, fill, monitor):
            if division:
                first = window.row * window.width
                inside = slice(*np.searchsorted(division.pixels, [first, first + image.size]))
                image.flat[division.pixels[inside] - first] = per_node[division.owner[inside]]
            yield window, image

    def _division(self, removed: Array) -> _Division:
        if self._latest is None or not np.array_equal(self._latest.removed, removed):
            pixels, zone, shore_pixel, shore_node = self._survey(removed)
            ashore = np.searchsorted(pixels, shore_pixel)
            owner = np.full(len(pixels), -1, np.int32)
            owner[ashore] = shore_node
            front = np.flatnonzero(owner >= 0)
            while len(front):
                self._monitor.check()
                reached = []
                for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    here, there = self._steps(pixels, zone, front, down, right)
                    free = owner[there] < 0
                    owner[there[free]] = owner[here[free]]
                    reached.append(there[free])
                front = np.concatenate(reached)

            touching = [sum_by_pair(owner[ashore], shore_node)]
            for down, right in ((0, 1), (1, 0)):
                self._monitor.check()
                here, there = self._steps(pixels, zone, np.arange(len(pixels)), down, right)
                touching.append(sum_by_pair(owner[here], owner[there]))
            contacts = map(np.concatenate, zip(*touching))
            self._latest = _Division(removed, pixels, owner, self._grown(removed, owner, *contacts))
        return self._latest

    def _survey(self, removed: Array) -> list[Array]:
        """The removed pixels and their zones; and each side on which one meets a kept segment of
        its zone, as that pixel and that segment."""
        segments, parts = self._segments, []
        width, is_removed = segments.shape[1], np.append(removed, False)
        # Nodata is the last entry, in a zone of its own.
        zone, above = np.append(segments.zone, -1), np.full((1, width), -1, np.int32)
        for window, strip in segments.strips(
            np.arange(len(removed), dtype=np.int32), -1, self._monitor
        ):
            node, first = np.vstack([above, strip]).ravel(), (window.row - 1) * width
            wet, above = is_removed[node], strip[-1:]
            beside = np.flatnonzero(wet[width:-1] != wet[width + 1 :]) + width
            beside = beside[beside % width < width - 1]
            below = np.flatnonzero(wet[:-width] != wet[width:])
            near, far = np.append(beside, below), np.append(beside + 1, below + width)
            water, land = np.where(wet[near], near, far), np.where(wet[near], far, near)
            same = zone[node[water]] == zone[node[land]]
            pixels = np.flatnonzero(wet[width:]) + width
            columns = pixels + first, zone[node[pixels]], water[same] + first, node[land[same]]
            parts.append([column.astype(np.int32) for column in columns])
        return list(map(np.concatenate, zip(*parts)))

    def _steps(
        self, pixels: Array, zone: Array, here: Array, down: int, right: int
    ) -> tuple[Array, Array]:
        """Of some positions in `pixels`, those from which this step leads to another removed pixel
        of the same zone, and the positions that it leads to."""
        width, start = self._segments.shape[1], pixels[here]
        column, target = start % width + right, start + (down * width + right)
        there = np.minimum(np.searchsorted(pixels, target), len(pixels) - 1)
        leads = (
            (pixels[there] == target)
            & (column >= 0)
            & (column < width)
            & (zone[there] == zone[here])
        )
        return here[leads], there[leads]

    def _grown(
        self, removed: Array, owner: Array, near: Array, far: Array, length: Array
    ) -> RegionGraph:
        """The graph of the kept segments, given their new pixels and all the sides at which those
        meet a segment or each other."""
        graph, number = self._segments.graph.take(np.flatnonzero(~removed)), number_chosen(~removed)
        near, far, gained = (
            number[near],
            number[far],
            np.bincount(number[owner], minlength=len(graph)),
        )
        apart = near != far
        borders = sum_by_pair(
            np.append(graph.first, np.minimum(near, far)[apart]),
            np.append(graph.second, np.maximum(near, far)[apart]),
            np.append(graph.length, length[apart]),
        )
        hidden = 2 * np.bincount(near[~apart], length[~apart], len(graph))
        return RegionGraph.of_pixels(
            graph.means, graph.size + gained, graph.perimeter + 4 * gained - hidden, borders
        )
