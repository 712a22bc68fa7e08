"""What the estimators make of their input, checked without scikit-learn."""

import numpy as np
import pytest

from landclass.core.estimator import Estimator, InputError, NotFittedError, class_labels


class Smoother(Estimator):
    def __init__(self, width=3, kind="mean"):
        self.width, self.kind = width, kind


def test_parameters_are_read_set_and_shown():
    smoother = Smoother().set_params(width=5)
    assert smoother.get_params() == {"width": 5, "kind": "mean"}
    assert repr(smoother) == "Smoother(width=5)"
    with pytest.raises(InputError, match="Choose from width, kind"):
        smoother.set_params(widht=5)


def test_masked_values_are_gaps_and_the_width_is_remembered():
    smoother = Smoother()
    with pytest.raises(NotFittedError):
        smoother._values_to_predict([[1, 2]])
    values = smoother._values_to_fit(np.ma.masked_equal([[1, -9999]], -9999))
    assert np.array_equal(values, [[1, np.nan]], equal_nan=True)
    with pytest.raises(InputError, match="3 features"):
        smoother._values_to_predict([[1, 2, 3]])


@pytest.mark.parametrize("y", [None, [1], [1, None], [1, np.nan], [0.5, 1.0]])
def test_what_is_not_a_class_for_each_row_is_refused(y):
    with pytest.raises(InputError):
        class_labels(y, 2)
