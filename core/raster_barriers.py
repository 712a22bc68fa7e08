"""Thin barriers in a class raster, found strip by strip."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array, per_group, run_starts
from .cleanup import severed_banks
from .graph import RegionGraph
from .monitor import Monitor
from .patches import borders, image_borders, label_patches, pixel_graph, pixel_shapes
from .runs import Runs, Window

Reader = Callable[[Window], tuple[Array, Array]]
"""Gives a window's codes and which of its pixels may change or absorb, both as images."""


@dataclass(frozen=True)
class Barriers:
    runs: Runs
    """Their pixels; the owners number the barriers."""
    banks: Array
    """owner * 2**32 + code, for each class that a barrier cuts through."""
    reach: int
    """How far from such a bank a pixel is given its class."""

    @property
    def count(self) -> int:
        return len(set(self.runs.owner.tolist()))

    def remove(self, codes: Array, usable: Array, window: Window) -> Array:
        """The codes with the banks grown over the barriers; right to within `reach` of the edge."""
        pixels, owner = self.runs.pixels(window)
        if not len(pixels):
            return codes
        stride = window.width + 2
        pixels = pixels + 2 * (pixels // window.width) + stride + 1
        padded, settled = np.pad(codes, 1).ravel(), np.pad(usable, 1).ravel()
        settled[pixels] = False
        for _ in range(self.reach):
            filled = np.zeros(len(pixels), bool)
            for step in (-1, 1, -stride, stride):
                code = padded[pixels + step]
                takes = ~filled & settled[pixels + step] & np.isin((owner << 32) + code, self.banks)
                padded[pixels[takes]] = code[takes]
                filled |= takes
            settled[pixels[filled]] = True
            pixels, owner = pixels[~filled], owner[~filled]
        return padded.reshape(-1, stride)[1:-1, 1:-1]


def _roles(patches: RegionGraph, width: float, elongation: float) -> tuple[Array, Array]:
    """Which patches are strips, and which are wide enough to be banks."""
    thin = 2 * patches.area <= width * patches.perimeter
    return thin & (patches.elongation() >= elongation), ~thin


def find_barriers(
    read: Reader, strips: Sequence[Window], width: float, elongation: float, monitor: Monitor
) -> Barriers:
    """Patches of at most this mean width that cut between two wide patches of one class. The
    strips are whole rows, from the top down. Only patches that could matter are remembered."""

    def survey(window: Window) -> tuple[RegionGraph, Array, Array, Array]:
        codes, usable = read(window)
        labels = label_patches(codes, usable)
        count, none = int(labels.max()) + 1, np.zeros(0, int)
        patches = pixel_graph(*pixel_shapes(labels, count), none, none)
        strip, bank = (np.append(role, False) for role in _roles(patches, width, elongation))
        strip[labels[[0, -1]]] = True
        strip[-1] = False
        kept = np.flatnonzero(strip | bank)
        place = np.full(count + 1, -1, np.int32)
        place[kept] = np.arange(len(kept))
        labels = place[labels]
        graph = pixel_graph(patches.area[kept], patches.perimeter[kept], *image_borders(labels))
        starts = run_starts(np.pad(labels, ((0, 0), (0, 1)), constant_values=-1).ravel())
        row, start = np.divmod(starts, window.width + 1)
        inside = start < window.width
        row, start, stop = (
            row[inside],
            start[inside],
            (start + np.diff(starts, append=starts[-1]))[inside],
        )
        owner = labels[row, start]
        kind = np.zeros(len(kept) + 1, np.int64)
        kind[owner] = codes[row, start]
        runs = np.stack([row + window.row, start, stop, owner]).astype(np.int32)
        return graph, kind[:-1], runs[:, np.append(strip[kept], False)[owner]], labels[[0, -1]]

    graphs, kinds, runs, offset = [], [], [], 0
    above = np.full(strips[0].width, -1)
    for graph, kind, found, ends in monitor.map(survey, strips):
        top, bottom = np.where(ends < 0, -1, ends + offset)
        one, other = borders(above, top)
        edges = np.append(graph.first + offset, one), np.append(graph.second + offset, other)
        graphs.append(
            (graph.area, graph.perimeter, *edges, np.append(graph.length, np.ones(len(one))))
        )
        found[3] += offset
        kinds.append(kind)
        runs.append(found)
        above, offset = bottom, offset + len(kind)
    area, perimeter, first, second, length = map(np.concatenate, zip(*graphs))
    pieces = RegionGraph(np.empty((offset, 0)), area, area, perimeter, area, first, second, length)
    kind = np.concatenate(kinds)
    patch = pieces.within(kind).components()
    patches, kind = pieces.contract(patch), per_group(patch, kind)
    strip, bank = _roles(patches, width, elongation)
    barrier, one, _ = severed_banks(patches, strip, bank, lambda a, b: kind[a] == kind[b])
    chosen = np.isin(patch, barrier)
    row, start, stop, owner = np.hstack([part[:, chosen[part[3]]] for part in runs])
    return Barriers(
        Runs.sorted(row, start, stop, patch[owner]), (barrier << 32) + kind[one], int(3 * width)
    )
