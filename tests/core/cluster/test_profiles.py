import numpy as np
import pytest

from landclass.core.cluster.nearest import Centres
from landclass.core.cluster.profiles import profile_groups, profile_pixels
from landclass.core.cluster.signatures import Signatures


def test_worked_by_hand():
    values = np.array([[1, -1, 7], [3, 1, 7], [4, 1, 7], [8, -1, 7], [np.nan, 0, 7], [99, 99, 99]])
    profiles = profile_groups(np.array([0, 0, 1, 1, 1, -1]), values, 2)
    assert profiles.median.tolist() == [[2, 0, 7], [6, 0, 7]]
    assert profiles.overall_median.tolist() == [3.5, 0, 7]
    assert profiles.score[:, 0] == pytest.approx(np.array([-2, 2]) / np.sqrt(26 / 4))
    assert profiles.index[:, 0] == pytest.approx([200 / 3.5, 600 / 3.5])
    assert np.isnan(profiles.index[:, 1]).all()
    assert profiles.distinguishing(0) == profiles.distinguishing(1) == [0]


def test_a_weight_is_a_repeated_row():
    rng = np.random.default_rng(0)
    labels, values = rng.integers(3, size=40), rng.integers(9, size=(40, 2))
    weight = rng.integers(4, size=40)
    weighted = profile_groups(labels, values, 3, weight)
    repeated = profile_groups(labels.repeat(weight), values.repeat(weight, axis=0), 3)
    for name in ("mean", "median", "rank_score", "score", "index"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name))
    assert repeated.overall_median == pytest.approx(np.median(values.repeat(weight, 0), axis=0))


def test_an_outlier_does_not_hide_a_difference():
    values = np.r_[np.arange(99.0), 1e9][:, None]
    profiles = profile_groups(np.arange(100) // 50, values, 2)
    assert abs(profiles.score[0, 0]) < 0.2 and profiles.distinguishing(0) == [0]


def test_the_means_of_pixels_come_from_them_all():
    pixels, centres = np.array([[0.0], [2], [10], [12]]), Centres(np.array([[1], [11]]), np.ones(1))
    signatures = Signatures.of(np.array([0, 0, 1, 1]), pixels, 2, np.zeros(1))
    profiles = profile_pixels(centres, pixels[::2], signatures)
    assert profiles.median.tolist() == [[0], [10]]
    assert profiles.score[:, 0] == pytest.approx(np.array([-5, 5]) / pixels.std())
