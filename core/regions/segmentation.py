"""From pixels to a region graph small enough for exact merging.

Tiles take the first rounds. Each is worked with a margin, and all follow one schedule of cost
ceilings, so that neighbouring tiles make the same choices where they overlap and leave no seams.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

import numpy as np

from ..arrays import Array, distinct, group_means, group_sums, per_group, ratio, sum_by_pair
from ..geometry.graph import RegionGraph
from ..geometry.patches import Patches, image_borders
from ..geometry.runs import Window, tiles
from ..geometry.seams import Pieces, stitch
from ..monitor import Monitor
from ..scaling import ScalingMethod
from .batch_merging import BatchMerger

ValueReader = Callable[[Window], tuple[Array, Array]]
"""Gives a window's scaled values (pixels, bands), and its zones as an image with -1 for nodata."""

TILE = 384
# Tiles merge down to regions of this mean size, or in a large scene to as much more, up to a limit,
# as leaves about so many regions in all. Their margin is so many times a mean region's side.
_TILE_REGION, _MAX_TILE_REGION, _MANY_REGIONS = 24, 150, 500_000
_MARGIN_IN_REGIONS = 2.4
_PILOT_SIDE_IN_MARGINS = 4
_MAX_TILE_ROUNDS = 60
_PILOT_PATCHES = 36
# Each round merges among this share of the cheapest edges. Smaller is closer to exact, and slower.
_ROUND_SHARE = 0.3


@dataclass(frozen=True)
class Segments:
    shape: tuple[int, int]
    scratch: IO[bytes]
    """Holds each tile's image of its pieces, with -1 for nodata."""
    node: list[Array]
    """For each tile, the node in the graph of each of its pieces."""
    graph: RegionGraph
    zone: Array
    """Of each node."""
    squares: Array
    """Of the pixels about their node's mean, (nodes, bands)."""

    def rescaled(self, method: ScalingMethod, removed: Array) -> tuple[Array, float]:
        """As `Rescale`, for values that this method scaled. A range is that of the nodes' means."""
        graph = self.graph

        def spread(nodes: Array) -> Array:
            means, weight = graph.means[nodes], graph.weight[nodes]
            if method is ScalingMethod.RANGE:
                return np.ptp(means, axis=0)
            between = weight @ (means - np.average(means, axis=0, weights=weight)) ** 2
            return np.sqrt((between + self.squares[nodes].sum(axis=0)) / weight.sum())

        before, after = spread(np.ones_like(removed)), spread(~removed)
        # A band that is flat on the land would have nothing but its rounding enlarged.
        changes = (after > 1e-6 * before) & (method is not ScalingMethod.NONE)
        stretch = np.where(changes, ratio(before, after), 1)
        return graph.means * stretch, float(self.squares[~removed].sum(axis=0) @ stretch**2)

    def strips(
        self, per_node: Array, fill: int, monitor: Monitor
    ) -> Iterator[tuple[Window, Array]]:
        """The scene from the top down, with a value for each node, and `fill` for nodata."""
        self.scratch.seek(0)
        nodes, (height, width) = iter(self.node), self.shape
        for window in tiles(height, width, TILE, width):
            monitor.progress(window.row / height)
            tables = (np.append(per_node[next(nodes)], fill) for _ in range(0, width, TILE))
            yield (
                window,
                np.hstack(
                    [table.astype(per_node.dtype)[np.load(self.scratch)] for table in tables]
                ),
            )

    def shore(self, monitor: Monitor) -> tuple[Array, Array]:
        """Pixels (n, 2) at the edge of a land mass, which every mass has, and their nodes."""
        mass, places, nodes = np.append(self.graph.components(), -1), [], []
        for window, node in self.strips(np.arange(len(self.graph), dtype=np.int32), -1, monitor):
            part = mass[node]
            around = np.pad(part, 1, constant_values=-1)
            inner = (around[:-2, 1:-1] == part) & (around[2:, 1:-1] == part)
            inner &= (around[1:-1, :-2] == part) & (around[1:-1, 2:] == part)
            rows, columns = np.nonzero(~inner & (part >= 0))
            places.append(np.column_stack([rows + window.row, columns]))
            nodes.append(node[rows, columns])
        return np.vstack(places), np.concatenate(nodes)


class _Schedule(NamedTuple):
    ceilings: list[float]
    """The highest cost of a merger in each round."""
    margin: int


def _pixel_merger(parts: Sequence[tuple[Window, Array, Array]], grid_width: int) -> BatchMerger:
    """Rounds whose nodes are the valid pixels of some windows, each with its values and zones."""
    means, first, second, salts, offset = [], [], [], [], 0
    for window, values, zones in parts:
        pixels = np.flatnonzero(zones >= 0)
        node = (np.cumsum(zones >= 0) - 1 + offset).reshape(zones.shape)
        for near, far in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
            joined = (zones[near] == zones[far]) & (zones[near] >= 0)
            first.append(node[near][joined])
            second.append(node[far][joined])
        means.append(values[pixels])
        salts.append(window.to_grid(pixels, grid_width))
        offset += len(pixels)
    return BatchMerger(
        np.concatenate(means), np.ones(offset), *map(np.concatenate, (first, second, salts))
    )


def _schedule(
    read: ValueReader, shape: tuple[int, int], seeds: Array, mean_size: float
) -> _Schedule:
    """What brings patches of the scene to that mean region size."""
    margin = math.ceil(_MARGIN_IN_REGIONS * math.sqrt(max(mean_size, _TILE_REGION)))
    if mean_size <= 1:
        return _Schedule([], margin)
    side = _PILOT_SIDE_IN_MARGINS * margin
    across = -(-shape[1] // side)
    rows, columns = np.divmod(seeds, shape[1])
    cells = distinct(rows // side * across + columns // side)
    cells = np.random.default_rng(0).permutation(cells)[:_PILOT_PATCHES]
    windows = [
        Window(int(row), int(column), side, side).grown(0, *shape)
        for row, column in zip(cells // across * side, cells % across * side)
    ]
    merger = _pixel_merger([(window, *read(window)) for window in windows], shape[1])
    target = merger.count / mean_size
    ceilings: list[float] = []
    while len(merger.cost) and len(ceilings) < _MAX_TILE_ROUNDS:
        ceiling = merger.cheapest(_ROUND_SHARE)
        merger.merge(merger.cost <= ceiling)
        if merger.count < target:
            break
        ceilings.append(ceiling)
    return _Schedule(ceilings, margin)


def _merge_tile(
    read: ValueReader, core: Window, shape: tuple[int, int], schedule: _Schedule
) -> tuple[Pieces, Array, Array]:
    """The tile's pieces, whose code is their zone; their image; and the sums of the squares of
    their pixels' values (pieces, bands)."""
    window = core.grown(schedule.margin, *shape)
    values, zones = read(window)
    merger = _pixel_merger([(window, values, zones)], shape[1])
    for ceiling in schedule.ceilings:
        merger.merge(merger.cost <= ceiling)
    image = np.full(window.shape, -1, np.int32)
    image[zones >= 0] = merger.labels()
    rows, columns = inner = core.slices(window)
    padded = np.pad(image, 1, constant_values=-1)[
        rows.start : rows.stop + 2, columns.start : columns.stop + 2
    ]
    # Whether the region goes on past each pixel of the top, the bottom, the left and the right.
    reaches = [
        (side[edge] == side[beyond]) & (side[edge] >= 0)
        for side in (padded[:, 1:-1], padded.T[:, 1:-1])
        for edge, beyond in ((1, 0), (-2, -1))
    ]
    valid = zones[inner] >= 0
    patches = Patches(image[inner], valid)
    labels = patches.labels()
    count = int(labels.max()) + 1
    kept = values.reshape(*window.shape, -1)[inner][valid]
    owner, zone = labels[valid].astype(np.intp), np.zeros(count, np.int32)
    zone[owner] = zones[inner][valid]
    sides = [labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    pieces = Pieces(
        core,
        area=patches.area[patches.valid],
        perimeter=patches.perimeter()[patches.valid],
        code=zone,
        borders=sum_by_pair(*image_borders(labels)),
        sides=sides,
        open_sides=[np.where(goes_on, side, -1) for goes_on, side in zip(reaches, sides)],
        means=group_means(owner, kept, count),
    )
    return pieces, labels, group_sums(owner, np.square(kept.T, dtype=float, order="C").T, count)


def _pieces(
    read: ValueReader,
    shape: tuple[int, int],
    schedule: _Schedule,
    scratch: IO[bytes],
    monitor: Monitor,
) -> Segments:
    """Merge every tile, and join the pieces that both tiles at a seam take for one region.
    The `squares` are about 0, and of each tile's pieces in turn."""
    windows, squares = tiles(*shape, TILE, TILE), []
    scratch.seek(0)

    def parts() -> Iterator[Pieces]:
        for pieces, labels, raw in monitor.map(
            lambda window: _merge_tile(read, window, shape, schedule), windows
        ):
            np.save(scratch, labels.astype(np.min_scalar_type(-1 - len(pieces.code))))
            squares.append(raw)
            yield pieces

    graph, zone, nodes = stitch(parts(), monitor)
    return Segments(shape, scratch, nodes, graph.within(zone), zone, np.vstack(squares))


def segment(
    read: ValueReader,
    shape: tuple[int, int],
    *,
    valid: int,
    seeds: Array,
    nodes: int,
    scratch: IO[bytes],
    monitor: Monitor,
) -> Segments:
    """Merge the `valid` pixels down to about `nodes` regions, and no fewer. `seeds` are the flat
    numbers of some valid pixels spread over the scene."""
    largest = min(max(valid / _MANY_REGIONS, _TILE_REGION), _MAX_TILE_REGION)
    schedule = _schedule(read, shape, seeds, min(valid / nodes / 1.5, largest))
    pieces = _pieces(read, shape, schedule, scratch, monitor.span(0, 0.8))
    # The pilot patches can miss a large flat area, which merges much further.
    while schedule.ceilings and len(pieces.graph) < nodes / 2:
        schedule = schedule._replace(ceilings=schedule.ceilings[: len(schedule.ceilings) // 2])
        pieces = _pieces(read, shape, schedule, scratch, monitor.span(0, 0.8))
    graph = pieces.graph
    monitor.check()
    # Specks cut off by nodata can merge with nothing, so they do not count towards the goal.
    nodes += int(graph.components().max())
    monitor.check()
    merger = BatchMerger.of(graph)
    while merger.count > nodes and len(merger.cost):
        monitor.progress(0.8 + 0.2 * nodes / merger.count)
        merger.merge(merger.cost <= merger.cheapest(_ROUND_SHARE), merger.count - nodes)
    labels = merger.labels()
    del merger
    monitor.check()
    graph = graph.contract(labels, monitor)
    node = [labels[patch] for patch in pieces.node]
    squares = group_sums(np.concatenate(node), pieces.squares, len(graph))
    squares = np.maximum(squares - graph.weight[:, None] * graph.means**2, 0)
    graph = replace(graph, inner_squares=float(squares.sum()))
    return Segments(shape, scratch, node, graph, per_group(labels, pieces.zone), squares)
