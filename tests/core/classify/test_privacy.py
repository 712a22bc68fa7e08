import numpy as np
import pytest

from landclass.core.classify.privacy import rounded_range, rounded_within, with_stand_ins


def test_a_range_is_widened_to_round_numbers():
    assert rounded_range(1_687, 7_218) == (1_664, 7_296)
    assert rounded_within(4_321.5, 1_687, 7_218) == 4_352
    assert rounded_range(3, 3) == (3, 3) and rounded_range(0, 1) == (0, 1)


@pytest.mark.parametrize("bands", [3, 12])
def test_a_lone_pixel_is_seldom_the_nearest_to_its_stand_in(bands):
    rng, classes, is_nearest = np.random.default_rng(0), np.array([0] * 10 + [1]), []
    scene = rng.normal(size=(2_000, bands)) + 8 * (np.arange(2_000) >= 1_000)[:, None]
    for lone in range(1_000, 1_020):
        values = scene[[*range(10), lone]]
        changed = with_stand_ins(values, classes, lambda: scene)
        assert np.array_equal(changed[:10], values[:10]) and changed[10].mean() > 6
        is_nearest.append(np.linalg.norm(scene - changed[10], axis=1).argmin() == lone)
    assert not any(is_nearest)


def test_a_pixel_like_no_other_moves_a_third_of_the_way_to_the_next_class():
    values = np.array([[-1.0], [0], [1], [30]])
    assert with_stand_ins(values, np.array([0, 0, 0, 1]), lambda: values)[3] == pytest.approx(20)


def test_the_scene_is_not_read_for_classes_of_three_pixels():
    values = np.arange(12.0).reshape(6, 2)
    assert with_stand_ins(values, np.arange(6) % 2, pytest.fail) is values
