import numpy as np
import pytest

from landclass.core.accuracy.allocation import (
    allocate,
    allocate_for_class,
    between_zones,
    expected_shares,
    sample_size,
    shared_minimum,
)


def test_allocation_keeps_to_the_minimum_and_to_the_pixels():
    points = allocate(100, np.array([90.0, 9, 1]), np.array([9000, 900, 4]), 20)
    assert points.tolist() == [76, 20, 4]


def test_sample_size():
    assert sample_size(0.01, 0.8) == 1600


def test_what_a_map_misses_is_expected_along_its_border_and_anywhere():
    area, is_class = np.array([100.0, 100, 900]), np.array([True, False, False])
    shares = expected_shares(area, is_class, bordering=np.array([0, 7, 0]), accuracy=0.8)
    assert shares * area == pytest.approx([80, 10 + 1, 9])


def test_with_many_points_the_allocation_for_a_class_is_neymans():
    area, shares = np.array([1.0, 9]), np.array([0.5, 0.01])
    points = allocate_for_class(100_000, area, np.full(2, 10**9), 2, shares)
    assert points[1] / points[0] == pytest.approx(9 * np.sqrt(0.0099) / 0.5, rel=0.01)


def test_a_zone_four_times_as_large_gets_twice_the_points():
    weight = between_zones(120, np.array([300.0, 100, 100]), np.array([0, 0, 1]))
    assert allocate(120, weight, np.full(3, 999), 2).tolist() == [60, 20, 40]


def test_a_class_shares_its_fewest_points_among_zones_by_area():
    area, position = np.array([90.0, 1, 10, 2]), np.array([0, 1, 0, 1])
    assert shared_minimum(30, area, position).tolist() == [27, 10, 3, 20]
