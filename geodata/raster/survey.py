"""Looking at a stack without a pass over it. What is seen does not depend on its blocks."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array, spread_evenly
from ...core.geometry.pixels import ALL
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from .stack import Stack

_WHOLE_VALUES = 2_000_000
_SPOT_SHAPE = (64, 256)
_CORNER_SIDE = 8
_ROWS = 24
_ROW_VALUES = 4_000_000

View = tuple[Window, Array]
"""A window and its values (bands, rows, columns), NaN where there are none."""


def is_small(stack: Stack) -> bool:
    return stack.grid.size * len(stack.bands) <= _WHOLE_VALUES


def sample_views(stack: Stack, monitor: Monitor) -> list[View]:
    """The whole of a small stack. Of a large one, its four corners and five spots."""
    height, width = stack.grid.shape

    def spot(down: float, across: float, tall: int, wide: int) -> Window:
        tall, wide = min(tall, height), min(wide, width)
        # On a multiple of its size, a spot lies within one block of a tiled file.
        row, column = int(down * (height - tall)), int(across * (width - wide))
        if 0 < down < 1:
            row, column = row - row % tall, column - column % wide
        return Window(row, column, tall, wide)

    windows = [Window(0, 0, height, width)]
    if not is_small(stack):
        windows = [spot(y, x, _CORNER_SIDE, _CORNER_SIDE) for y in (0, 1) for x in (0, 1)]
        places = (0.5, 0.5), (0.25, 0.35), (0.35, 0.75), (0.65, 0.25), (0.75, 0.65)
        tall, wide = _SPOT_SHAPE
        tall = min(tall, max(_WHOLE_VALUES // (wide * len(stack.bands)), 1))
        windows += [spot(y, x, tall, wide) for y, x in places]
    images = monitor.without_progress().map(stack.read_each, windows)
    return [(window, image.reshape(-1, *window.shape)) for window, image in zip(windows, images)]


def sampled_values(views: list[View], bands: list[int] | slice = slice(None)) -> Array:
    """Those bands at some of the pixels, (bands, pixels)."""
    images = [image[bands] for _, image in views]
    values = np.concatenate([image.reshape(len(image), -1) for image in images], axis=1)
    return values[:, spread_evenly(values.shape[1], 2_000)]


def transects(stack: Stack, monitor: Monitor) -> Array:
    """Values (bands, rows, columns) along rows that are spread over the part in use."""
    area = stack.extent or Window(0, 0, *stack.grid.shape)
    pixels = max(_ROW_VALUES // len(stack.bands), _ROWS)
    count = area.height if area.height * area.width <= pixels else min(_ROWS, area.height)
    rows = area.row + spread_evenly(area.height, count) + area.height // (2 * count)
    columns = area.column + spread_evenly(area.width, pixels // count)
    sample = np.empty((len(stack.bands), len(rows), len(columns)), np.float32)

    def read(window: Window) -> None:
        down = slice(*np.searchsorted(rows, [window.row, window.row + window.height]))
        across = slice(*np.searchsorted(columns, [window.column, window.column + window.width]))
        ys, xs = rows[down], columns[across]
        if len(ys) and len(xs):
            part = Window(*map(int, (ys[0], xs[0], ys[-1] + 1 - ys[0], xs[-1] + 1 - xs[0])))
            chosen = ((ys - part.row)[:, None] * part.width + xs - part.column).ravel()
            values = stack.read_each(
                part, ALL if len(chosen) == part.height * part.width else chosen
            )
            sample[:, down, across] = values.reshape(-1, len(ys), len(xs))

    for _ in monitor.without_progress().map(read, stack.windows()):
        pass
    return sample
