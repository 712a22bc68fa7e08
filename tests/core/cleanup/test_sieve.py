"""The sieve and the search for barriers, against brute force and across the seams of tiles."""

import io

import numpy as np
import pytest
from scipy import ndimage

from landclass.core.cleanup.raster_barriers import Shape, find_barriers
from landclass.core.cleanup.sieve import Sieve
from landclass.core.geometry import seams
from landclass.core.monitor import SILENT


def speckled(seed):
    rng = np.random.default_rng(seed)
    codes = ndimage.gaussian_filter(rng.normal(size=(4, 50, 40)), (0, 2, 2)).argmax(axis=0)
    codes = np.where(rng.random(codes.shape) < 0.25, rng.integers(0, 4, codes.shape), codes)
    return codes.astype(np.int16) - 1, rng.random(codes.shape) > 0.2 * (seed % 3)


def class_map(codes, usable, diagonal=False):
    def read(window):
        return codes[window.slices()], usable[window.slices()]

    return seams.TiledClassMap(read, codes.shape, diagonal)


def sieved(codes, usable, size, diagonal=False):
    sieve = Sieve(class_map(codes, usable, diagonal), size, io.BytesIO(), SILENT)
    return np.vstack([image for _, image in sieve.strips(SILENT)]), sieve.absorbed


def patches_of(codes, usable, diagonal=False):
    labels = np.zeros(codes.shape, int)
    for code in np.unique(codes):
        found = ndimage.label(usable & (codes == code), np.ones((3, 3)) if diagonal else None)[0]
        labels[found > 0] = found[found > 0] + labels.max()
    return labels, np.bincount(labels.ravel(), usable.ravel())


@pytest.mark.parametrize("seed", range(6))
def test_an_island_takes_the_class_of_its_largest_neighbour(seed):
    codes, usable = speckled(seed)
    (labels, area), (after, _), checked = patches_of(codes, usable), sieved(codes, usable, 8), 0
    for patch in np.flatnonzero((area > 0) & (area < 8)):
        around = ndimage.binary_dilation(labels == patch)
        largest = area[labels[around]].max()
        if largest >= 8:
            assert set(after[labels == patch]) <= set(codes[around & (area[labels] == largest)])
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tile", [(1, 40), (50, 1), (3, 4), (7, 13), (99, 99)])
@pytest.mark.parametrize("size", [1, 8, 60, 10**12])
def test_tiles_leave_no_island_and_change_nothing_else(seed, tile, size, monkeypatch):
    monkeypatch.setattr(seams, "TILE", tile)
    codes, usable = speckled(seed)
    (labels, area), (after, absorbed) = patches_of(codes, usable), sieved(codes, usable, size)
    ground, large = ndimage.label(usable)[0], area[labels] >= size
    within_reach = np.isin(ground, ground[large])
    assert np.array_equal(after[large | ~within_reach], codes[large | ~within_reach])
    new_labels, new_area = patches_of(after, usable)
    assert np.all(new_area[new_labels[within_reach]] >= size)
    assert absorbed == len(set(labels[after != codes]))
    assert len(set(zip(labels.flat, after.flat * usable.ravel()))) <= labels.max() + 1


@pytest.mark.parametrize("seed", range(6))
def test_the_search_for_far_hosts_leaves_no_island_either(seed, monkeypatch):
    monkeypatch.setattr("landclass.core.cleanup.sieve._MAX_STEPS", 0)
    codes, usable = speckled(seed)
    (labels, area), (after, _) = patches_of(codes, usable), sieved(codes, usable, 60)
    ground, large = ndimage.label(usable)[0], area[labels] >= 60
    within_reach = np.isin(ground, ground[large & usable])
    assert np.array_equal(after[large | ~within_reach], codes[large | ~within_reach])
    new_labels, new_area = patches_of(after, usable)
    assert np.all(new_area[new_labels[within_reach]] >= 60)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tile", [(1, 40), (50, 1), (3, 4), (99, 99)])
def test_patches_that_join_at_corners(seed, tile, monkeypatch):
    monkeypatch.setattr(seams, "TILE", tile)
    codes, usable = speckled(seed)
    # A line of single pixels, through the very corners of the tiles.
    codes[range(1, 41), range(40)], usable[range(1, 41), range(40)] = 7, True
    (labels, area), (after, _) = patches_of(codes, usable, True), sieved(codes, usable, 8, True)
    ground, large = ndimage.label(usable)[0], area[labels] >= 8
    assert np.array_equal(after[large], codes[large])
    assert np.sum(after == 7) >= 40
    new_labels, new_area = patches_of(after, usable, True)
    assert np.all(new_area[new_labels[np.isin(ground, ground[large])]] >= 8)


@pytest.mark.parametrize("turned", [False, True])
def test_specks_far_along_a_thin_map_go_to_the_nearer_patch(turned):
    codes = np.tile(np.arange(6000, dtype=np.int16) % 2, (2, 1))
    codes[:, :10], codes[:, -10:] = 5, 6
    codes = codes.T.copy() if turned else codes
    after, absorbed = sieved(codes, np.ones(codes.shape, bool), 9)
    assert np.all((after.T if turned else after) == np.repeat([5, 6], 3000))
    assert absorbed == 5980


@pytest.mark.parametrize("seed", range(6))
def test_tiles_do_not_change_the_barriers(seed, monkeypatch):
    rng, codes = np.random.default_rng(seed), np.zeros((90, 90), np.uint8)
    for code, at in enumerate(rng.choice(np.arange(8, 85, 14), 3, replace=False), 1):
        codes[at, :], codes[:, at + 3] = code, code + 3
    codes[rng.random(codes.shape) < 0.01] = 9
    found = []
    for tile in ((99, 99), (11, 17), (1, 30)):
        monkeypatch.setattr(seams, "TILE", tile)
        whole = class_map(codes, np.ones(codes.shape, bool))
        barriers = find_barriers(whole, Shape(3, 8), io.BytesIO(), SILENT)
        found.append((barriers.count, barriers.runs.mask(seams.Window(0, 0, 90, 90)).tolist()))
    assert found[0] == found[1] == found[2]
    assert found[0][0] > 3
