import numpy as np
import pytest
from simulated import bounds

from landclass.core.accuracy.domains import domain_areas
from landclass.core.accuracy.estimators import Design, Observations


def test_a_domain_total_worked_by_hand():
    reference, zone = np.array([0, 0, 0, 1, 1, 1, 0]), np.array([0, 0, 1, 1, 0, 1, 0])
    stratum = np.array([0, 0, 0, 0, 1, 1, 1])
    observed = Observations(np.arange(7), stratum, reference, np.ones(7), 2)
    design = Design(stratum, np.array([400.0, 90]))
    value, error, low, high = domain_areas(observed, design, zone, np.array([300.0, 190]))
    assert value == pytest.approx(np.array([[230, 30], [100, 130]]))
    # Two of four and one of three: variances of 1/3 in both strata.
    assert error[0, 0] == pytest.approx(np.sqrt(400**2 / 3 / 4 + 90**2 / 3 / 3))
    assert np.all(low < value)
    assert high[:, 0] == pytest.approx([300, 190])


@pytest.mark.parametrize("by_zone", [False, True])
def test_the_bounds_of_zones_cover(by_zone):
    coverage, _ = bounds.with_zones(by_zone, samples=40)
    assert coverage.mean() >= 0.94
