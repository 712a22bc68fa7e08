"""Whether a code in a map with no nodata tag may be a border of fill, and not a class.

Values cannot settle that, since the sea lies as a border does. They only raise the doubt.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array
from ..deliver.whole_patches import WholePatches
from ..geometry.runs import Window
from ..geometry.seams import TiledClassMap, rows_of_tiles
from ..monitor import Monitor

FILL_CODES = (0, 255, 65_535, -9_999, -32_768)
OTHER_CLASS, SUSPECT, NO_DATA = range(3)
# A tilted scene touches each side of its file.
_WHOLE_SIDE_SHARE = 0.9

SuspectReader = Callable[[Window], Array]
"""Gives a window of one date as an image of those three values."""


def may_be_fill(
    dates: Sequence[SuspectReader], shape: tuple[int, int], is_binary: bool, monitor: Monitor
) -> bool:
    """Whether the suspect code of the first of two dates lies as fill does, and counts as change.

    It lies so if it reaches the map's edge and one of these holds:
    - it takes up a whole side of the map, most of which has other classes on the other date;
    - the other date does not have it at all;
    - on both dates, every patch of it reaches the edge. In a map of two classes that is usual
      for the background, so it is no sign there.
    """
    height, width = shape
    sides = [Window(row, 0, 1, width) for row in (0, height - 1)]
    sides += [Window(0, column, height, 1) for column in (0, width - 1)]
    rims = [[read(side) for read in dates] for side in sides]
    if not any(np.any(own == SUSPECT) for own, _ in rims):
        return False
    for own, other in rims:
        if np.mean(own == SUSPECT) >= _WHOLE_SIDE_SHARE and np.mean(other == OTHER_CLASS) > 0.5:
            return True

    changes = on_other_date = False
    for own, other in monitor.map(
        lambda strip: [read(strip) for read in dates], [strip for strip, _ in rows_of_tiles(shape)]
    ):
        changes |= bool(np.any((own == SUSPECT) & (other == OTHER_CLASS)))
        on_other_date |= bool(np.any(other == SUSPECT))
    if not changes or not on_other_date:
        return changes
    return not is_binary and not any(_has_inner_patch(read, shape, monitor) for read in dates)


def _has_inner_patch(read: SuspectReader, shape: tuple[int, int], monitor: Monitor) -> bool:
    """With the map's rim set to the suspect code, all the patches that reach it become one."""

    def with_rim(window: Window) -> tuple[Array, Array]:
        suspect = read(window) == SUSPECT
        rows = np.arange(window.row, window.row + window.height)
        columns = np.arange(window.column, window.column + window.width)
        suspect[np.isin(rows, (0, shape[0] - 1))] = True
        suspect[:, np.isin(columns, (0, shape[1] - 1))] = True
        return suspect, suspect

    return WholePatches(TiledClassMap(with_rim, shape, diagonal=True), monitor).count > 1
