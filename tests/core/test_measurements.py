import numpy as np
import pytest

from landclass.core.errors import LandClassError
from landclass.core.legend import count_classes
from landclass.core.measurements import refuse_measurements

RANDOM = np.random.default_rng(0).random(2000)
MEASUREMENTS = {
    "cover": RANDOM[:60].round(2).tolist(),
    "quarters": [0, 0.25, 0.5, 0.75, 1] * 9,
    "text with commas": ["0,5", "1,25", "3,75"] * 9,
    "heights": (1 + 30 * RANDOM).round(1).tolist(),
    "percentages": (100 * RANDOM).round().tolist(),
    "ids": list(range(30)),
}
CLASSES = {
    "whole numbers as reals": [1.0, 2.0, 70000.0],
    "outline numbers": [1.1, 1.2, 2.1, 5] * 3,
    "three levels": ["3.1.1", "3.1.2"],
    "ranges": ["0.1-0.5", "0.5-1"],
    "many codes": list(range(110, 550, 10)) * 3,
    "a slip": [10, 10, 20, 20, 0.2],
}


@pytest.mark.parametrize("name", MEASUREMENTS)
def test_measurements_are_refused_unless_a_scheme_lists_them(name):
    counts = count_classes(MEASUREMENTS[name])
    with pytest.raises(LandClassError, match="holds measurements"):
        refuse_measurements(counts, (), "x")
    refuse_measurements(counts, set(counts), "x")


@pytest.mark.parametrize("name", CLASSES)
def test_classes_that_look_like_them_pass(name):
    assert refuse_measurements(count_classes(CLASSES[name]), (), "x") is None
