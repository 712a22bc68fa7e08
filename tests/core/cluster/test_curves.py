import numpy as np
import pytest

from landclass.core.cluster.curves import CurvedCentres, Curves
from landclass.core.cluster.nearest import Centres
from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.stored import DAMAGE, ModelSize

# The first column goes by rank: 1, 10 and 1,000 are evenly spaced.
CURVES = Curves([np.array([[1, 10, 1000], [0, 0.5, 1]]), None])
MODEL = CurvedCentres(CURVES, Centres(np.array([[0, 7.0], [0.8, 7]]), np.ones(2)))


def test_a_curve_is_straight_between_its_knots_and_flat_beyond():
    values = np.array([[-5, 1], [5.5, 2], [505, 3], [9999, 4]])
    assert CURVES.apply(values).tolist() == [[0, 1], [0.25, 2], [0.75, 3], [1, 4]]
    assert CURVES.invert(CURVES.apply(values[1:3])) == pytest.approx(values[1:3])


def test_saved_centres_are_nearest_along_the_curve():
    loaded = CurvedCentres.from_stored(MODEL.to_stored(), ModelSize(2, 2, 0))
    assert loaded.means[:, 0] == pytest.approx([1, 604])
    pixels = Pixels(Window(0, 0, 1, 2), np.array([[2, 7.0], [10, 7]]), None)
    assert loaded.predict(pixels, np.empty((0, 2)), False).labels.tolist() == [0, 1]


def test_a_curve_that_falls_is_damaged():
    stored = {**MODEL.to_stored(), "curves": [{"knots": [[1, 2], [1, 0]]}, None]}
    with pytest.raises(DAMAGE):
        CurvedCentres.from_stored(stored, ModelSize(2, 2, 0))
