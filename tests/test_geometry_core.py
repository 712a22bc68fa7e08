"""Pixel cover, runs and patches against brute force."""

import numpy as np
import pytest
from qgis.core import QgsGeometry, QgsPointXY, QgsRectangle
from scipy import ndimage, sparse

from landclass.core.arrays import components, sum_by_pair
from landclass.core.monitor import SILENT
from landclass.core.outlines import Cover, centre_runs
from landclass.core.patches import Patches
from landclass.core.runs import Runs, Window, tiles
from landclass.geodata.shapes import outlines_of

SEEDS = range(8)


def random_shape(rng):
    """A star with a hole, which may stick out of a grid of 10 by 12."""
    angle, radius = np.linspace(0, 2 * np.pi, 9)[:-1], rng.uniform(2, 7, 8)
    x, y = rng.uniform(1, 10, 2)
    ring = [QgsPointXY(x + r * np.cos(a), y + r * np.sin(a)) for a, r in zip(angle, radius)]
    star = QgsGeometry.fromPolygonXY([ring])
    holed = star.difference(QgsGeometry.fromRect(QgsRectangle(x - 1, y - 0.7, x + 0.8, y + 1)))
    return (
        holed.forcePolygonClockwise()
        if rng.random() < 0.5
        else holed.forcePolygonCounterClockwise()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_cover_and_centres_match_geos(seed):
    rng = np.random.default_rng(seed)
    shapes = [random_shape(rng) for _ in range(2)]
    outlines = outlines_of(shapes, SILENT)
    cover, centres = np.zeros((2, 10, 12)), np.zeros((2, 120), bool)
    for window in tiles(10, 12, 4, 5):
        for row, start, stop, owner, weight in zip(*vars(Cover(outlines).runs(window)).values()):
            cover[owner, row, start:stop] += weight
    pixel, owner = centre_runs(outlines, 10, 12).pixels(Window(0, 0, 10, 12))
    centres[owner, pixel] = True
    for owner, row, column in np.ndindex(cover.shape):
        square = QgsGeometry.fromRect(QgsRectangle(column, row, column + 1, row + 1))
        assert cover[owner, row, column] == pytest.approx(
            shapes[owner].intersection(square).area(), abs=1e-9
        )
        assert centres[owner, row * 12 + column] == shapes[owner].contains(square.centroid())


@pytest.mark.parametrize("seed", SEEDS)
def test_runs_make_masks_and_components(seed):
    mask = np.random.default_rng(seed).random((15, 17)) < 0.55
    runs = Runs.joined(
        [Runs.of_mask(mask[window.slices()], window) for window in tiles(15, 17, 6, 7)]
    )
    part = Window(2, 3, 9, 11)
    assert np.array_equal(Runs.joined([runs, runs]).mask(part), mask[part.slices()].ravel())
    assert runs.connected().max() + 1 == ndimage.label(mask)[1]


@pytest.mark.parametrize("seed", SEEDS)
def test_patches_match_scipy(seed):
    rng = np.random.default_rng(seed)
    values, valid = rng.integers(0, 3, (20, 13)), rng.random((20, 13)) < 0.85
    expected = sum(ndimage.label(valid & (values == value))[1] for value in range(3))
    patches = Patches(values, valid)
    labels = patches.labels()
    assert labels.max() + 1 == expected
    assert np.array_equal(labels >= 0, valid)
    described = patches.area[patches.valid], patches.perimeter()[patches.valid]
    for label, (area, perimeter) in enumerate(zip(*described)):
        inside = np.pad(labels == label, 1)
        assert ndimage.label(inside)[1] == len(set(values[labels == label])) == 1
        assert area == inside.sum()
        assert perimeter == np.diff(inside, axis=0).sum() + np.diff(inside, axis=1).sum()


@pytest.mark.parametrize("seed", SEEDS)
def test_components_match_scipy(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(0, 300, (2, rng.integers(0, 400)))
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), (300, 300))
    expected = sparse.csgraph.connected_components(links, directed=False)[1]
    assert np.array_equal(components(300, first, second), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16, np.uint16, np.int32])
def test_pairs_are_counted_at_the_extremes_of_each_type(dtype):
    low, high = max(np.iinfo(dtype).min, -(2**30)), min(np.iinfo(dtype).max, 2**30)
    first, second = np.array([[low, high, high, low], [high, low, low, low]], dtype)
    found = [column.tolist() for column in sum_by_pair(first, second)]
    assert found == [[low, low, high], [low, high, low], [1, 1, 2]]
