"""Neighbours and shared borders, on a grid where they are known."""

import numpy as np
import pytest

from landclass.core.geometry import adjacency
from landclass.core.geometry.outlines import Outlines
from landclass.core.monitor import Monitor

ROWS, COLUMNS = 4, 9


@pytest.mark.parametrize("strip_vertices", [10**6, 40, 1])
def test_borders_are_found_whatever_the_strips(strip_vertices, monkeypatch):
    monkeypatch.setattr(adjacency, "_STRIP_VERTICES", strip_vertices)
    count = ROWS * COLUMNS
    row, column = np.divmod(np.arange(count), COLUMNS)
    # Cells that are 3 wide and 2 high.
    x, y = 3.0 * (column[:, None] + [0, 1, 1, 0, 0]), 2.0 * (row[:, None] + [0, 0, 1, 1, 0])
    rings = np.full(count, 5), np.arange(count), np.zeros(count, bool)
    outlines = Outlines(count, x.ravel(), y.ravel(), *rings)
    found = adjacency.find_neighbours(outlines, np.zeros(count), Monitor(threads=2))

    border = {(0, 1): 2, (1, 0): 3, (1, 1): 0}
    expected = {
        (first, second): border[apart]
        for second in range(count)
        for first in range(second)
        if (apart := (abs(row[first] - row[second]), abs(column[first] - column[second]))) in border
    }
    assert dict(zip(zip(found.first, found.second), found.length.round(6))) == expected
    assert found.perimeter.tolist() == [10] * count
