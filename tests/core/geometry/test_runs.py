"""Runs and patches against brute force."""

import numpy as np
import pytest
from scipy import ndimage, sparse

from landclass.core.arrays import components, sum_by_pair
from landclass.core.geometry.patches import Patches, image_borders
from landclass.core.geometry.runs import Runs, Window, tiles

SEEDS = range(8)


@pytest.mark.parametrize("seed", SEEDS)
def test_runs_make_masks_and_components(seed):
    mask = np.random.default_rng(seed).random((15, 17)) < 0.55
    runs = Runs.joined(
        [Runs.of_mask(mask[window.slices()], window) for window in tiles(15, 17, 6, 7)]
    )
    part = Window(2, 3, 9, 11)
    assert np.array_equal(Runs.joined([runs, runs]).mask(part), mask[part.slices()].ravel())
    assert runs.connected().max() + 1 == ndimage.label(mask)[1]
    assert runs.connected(diagonally=True).max() + 1 == ndimage.label(mask, np.ones((3, 3)))[1]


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


@pytest.mark.parametrize("shape", [(12, 15), (1, 9), (9, 1)])
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_contacts_of_patches_are_those_of_their_pixels(seed, diagonal, shape):
    rng = np.random.default_rng(seed)
    values = rng.choice(3, shape, p=[0.6, 0.3, 0.1])
    patches = Patches(values, rng.random(shape) >= 0.1 * seed, diagonal)
    labels = patches.image(np.where(patches.valid, np.arange(len(patches.area)), -1))
    found = {(min(pair), max(pair)) for pair in zip(*patches.contacts()) if pair[0] != pair[1]}
    assert found == set(zip(*image_borders(labels)))
