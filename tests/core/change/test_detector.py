"""The evidence of change, on a made landscape whose changes are known."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, ndimage

from landclass.core.change.alteration import canonical_pairs
from landclass.core.change.detector import HALO, ChangeDetector, otsu_threshold
from landclass.core.change.lasting import LastingChange
from landclass.core.change.registration import best_shift, filtered, inner, matching_kernel
from landclass.core.errors import LandClassError
from landclass.core.prepare.band_names import BandLabel

SIDE = 90
SPECTRA = np.array([[30, 45, 30, 150, 60], [60, 80, 70, 130, 120], [110, 120, 130, 110, 170.0]])


def landscape():
    """Three covers, each with a texture of its own."""
    rng = np.random.default_rng(0)
    cover = ndimage.gaussian_filter(rng.random((3, SIDE, SIDE)), (0, 4, 4)).argmax(axis=0)
    texture = ndimage.gaussian_filter(rng.normal(0, 18, (5, SIDE, SIDE)), (0.5, 0.7, 0.7))
    return SPECTRA[cover].transpose(2, 0, 1) + texture, cover


GROUND, COVER = landscape()
ROWS, COLUMNS = np.indices(COVER.shape)


def seen(ground, seed):
    return ground + np.random.default_rng(seed).normal(0, 1.5, ground.shape)


def patches(image):
    every_fifth = sliding_window_view(image, (11, 11), (1, 2))[:, ::5, ::5]
    return every_fifth.reshape(len(image), -1, 11, 11)


def changed(later):
    before, after = seen(GROUND, 1), seen(later, 2)
    detector = ChangeDetector.fit(patches(before), patches(after))
    framed = (np.pad(date, [(0, 0), (HALO,) * 2, (HALO,) * 2], "edge") for date in (before, after))
    return detector.log_odds(*framed) > 0


HAZE = np.multiply.outer([60, 45, 30, 12, 5], np.exp(-((ROWS - 30) ** 2 + COLUMNS**2) / 45**2))
WARPED = ROWS + 0.7 * np.sin(COLUMNS / 15), COLUMNS + 0.7 * np.sin(ROWS / 15)
NO_CHANGE = {
    "gain": lambda image: 1.7 * image + 40,
    "uneven haze": lambda image: image + HAZE,
    "other bands": lambda image: np.tensordot(
        [[1, 1, 0, 0, 0], [0, 0, 1, 0, 1], [0, 0, 0, 2, 0]], image, 1
    ),
    "blur": lambda image: ndimage.gaussian_filter(image, (0, 0.8, 0.8)),
    "a pixel here and there": lambda image: np.array(
        [ndimage.map_coordinates(band, WARPED, order=1, mode="nearest") for band in image]
    ),
    "half a pixel": lambda image: ndimage.shift(image, (0, 0.5, 0.5), order=1, mode="nearest"),
}


@pytest.mark.parametrize("kind", NO_CHANGE)
def test_only_a_clearing_is_change(kind):
    assert changed(NO_CHANGE[kind](GROUND)).mean() < 0.005
    clearing = (COVER == 0) & (np.hypot(ROWS - 45, COLUMNS - 45) < 15)
    mapped = changed(NO_CHANGE[kind](np.where(clearing, SPECTRA[2][:, None, None], GROUND)))
    assert mapped[ndimage.binary_erosion(clearing)].mean() > 0.98
    assert mapped[~ndimage.binary_dilation(clearing, np.ones((3, 3)))].mean() < 0.005


def test_single_pixels_are_found_and_do_not_spread():
    felled = ndimage.binary_erosion(COVER == 0) & (ROWS % 9 == 4) & (COLUMNS % 9 == 4)
    assert felled.sum() > 10
    assert np.array_equal(changed(np.where(felled, SPECTRA[2][:, None, None], GROUND)), felled)


def test_a_burn_over_a_third_of_the_scene_does_not_become_the_norm():
    burnt = COLUMNS < 33
    mapped = changed(np.where(burnt, np.array([20, 20, 25, 30, 110])[:, None, None], GROUND))
    assert np.mean(mapped == burnt) > 0.99


def test_the_edges_that_a_mask_missed_are_no_change():
    from_cloud = np.hypot(ROWS % 30 - 15, COLUMNS % 30 - 15)
    clouded = np.where(from_cloud < 4, np.nan, GROUND + 30 * (6 - from_cloud).clip(0))
    clearing = (COVER == 0) & (from_cloud > 9) & (np.hypot(ROWS - 45, COLUMNS - 45) < 18)
    mapped = changed(np.where(clearing, SPECTRA[2][:, None, None], clouded))
    assert not mapped[from_cloud < 7].any()
    assert mapped[clearing].mean() > 0.95


def test_in_a_series_a_change_must_show_on_more_than_one_scene():
    cloud, clearing = (np.hypot(ROWS - row, COLUMNS - 45) < 6 for row in (20, 60))
    cleared = np.where(clearing, 250, GROUND)
    before = np.vstack([seen(GROUND, 1), seen(GROUND, 2)])
    after = np.vstack([seen(cleared, 3), seen(np.where(cloud, 250, cleared), 4)])
    labels = [BandLabel("", str(band), None, step) for step in (0, 1) for band in range(5)]
    lasting = LastingChange.fit(patches(before), patches(after), (labels, labels))
    assert np.array_equal(lasting.log_odds(before, after) > 0, inner(clearing, HALO))


def test_no_data_stays_where_it_is():
    before, after = seen(GROUND, 1), seen(GROUND, 2)
    after[:, 20:30, 40:45] = np.nan
    distances = ChangeDetector.fit(patches(before), patches(after)).distances(before, after)
    assert np.array_equal(np.isnan(distances), np.isnan(inner(after[0], HALO)))
    with pytest.raises(LandClassError, match="Too few pixels"):
        ChangeDetector.fit(patches(before), patches(after * np.nan))


@pytest.mark.parametrize("shift", [(0, 0), (1, 0), (-2, 1)])
def test_a_shift_of_whole_pixels_is_found(shift):
    later = np.roll(seen(GROUND, 2), shift, (1, 2))[::-1]
    assert best_shift(patches(seen(GROUND, 1)), patches(later)) == shift


def test_a_kernel_is_recovered():
    weights = np.array([0, 0.2, 0, 0.1, 0, 0, 0, 0.3])
    target = np.pad(filtered(GROUND, weights), [(0, 0), (1, 1), (1, 1)])
    fitted, residual = matching_kernel(GROUND, target)
    assert (fitted, residual) == (pytest.approx(weights, abs=1e-5), pytest.approx(0, abs=1e-6))


def test_canonical_correlations_solve_the_textbook_problem():
    rng = np.random.default_rng(0)
    before = rng.normal(size=(3, 500))
    after = rng.normal(size=(4, 3)) @ before + rng.normal(size=(4, 500))
    joint = np.cov(before, after)
    explained = joint[:3, 3:] @ linalg.solve(joint[3:, 3:], joint[3:, :3])
    left, right, correlations = canonical_pairs(before, after, ridge=0)
    assert correlations**2 == pytest.approx(linalg.eigvalsh(explained, joint[:3, :3])[::-1])
    assert np.corrcoef(left @ before, right @ after)[:3, 3:] == pytest.approx(np.diag(correlations))


def test_otsus_threshold_by_hand():
    assert otsu_threshold(np.array([9, 1, 2, 3, 10, 2])) == 3
