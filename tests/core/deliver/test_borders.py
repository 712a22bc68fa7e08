"""One tile's borders and their simplification, on shapes that can be drawn by hand."""

import numpy as np
import pytest

from landclass.core.deliver.boundaries import Boundaries, PatchSizes
from landclass.core.deliver.simplify import LineNetwork, corners_to_keep
from landclass.core.geometry.runs import Window
from landclass.core.monitor import SILENT


def test_an_l_has_six_corners():
    classes = np.array([[1, 0], [1, 1]])
    sizes = PatchSizes(np.array([3, 0]), np.array([0, -1]), np.zeros(2))
    boundaries = Boundaries(np.pad(classes, 1), classes - 1)
    paths = boundaries.paths(Window(0, 0, 2, 2), (2, 2), 0, sizes, SILENT)
    ring = paths.corners.tolist()
    start = ring.index([0, 0])
    assert ring[start:] + ring[:start] == [[0, 0], [1, 0], [1, 1], [2, 1], [2, 2], [0, 2]]


@pytest.mark.parametrize(
    ("tolerance", "spare", "other_corner", "is_cut"),
    [(2, 10, 9, True), (1.9, 10, 9, False), (2, 7, 9, False), (2, 10, 5, False)],
    ids=["free", "too far", "costs too much", "would sweep over a corner"],
)
def test_a_bend_is_cut_only_if_nothing_forbids_it(tolerance, spare, other_corner, is_cut):
    """The bend is 2 high over a base of 8, so its triangle has an area of 8."""
    network = LineNetwork(
        x=np.array([5, other_corner, 1, 9]),
        y=np.array([1, 2, 3, 3]),
        shape=(10, 10),
        smallest=np.full(4, 1000),
        lines=np.array([2, 0, 3]),
        free=np.array([False, True, False]),
        right=np.zeros(3, int),
        left=np.ones(3, int),
        spare=np.full(2, float(spare)),
    )
    assert corners_to_keep(network, tolerance, SILENT).tolist() == [not is_cut, True, True, True]
