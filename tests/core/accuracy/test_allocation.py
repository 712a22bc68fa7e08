import numpy as np

from landclass.core.accuracy.allocation import allocate, sample_size


def test_allocation_keeps_to_the_minimum_and_to_the_pixels():
    points = allocate(100, np.array([90.0, 9, 1]), np.array([9000, 900, 4]), 20)
    assert points.tolist() == [76, 20, 4]


def test_sample_size():
    assert sample_size(0.01, 0.8) == 1600
