import numpy as np
import pytest
from graphs import grid_graph
from scipy import stats

from landclass.core.monitor import SILENT
from landclass.core.regions.limits import UnmetLimit
from landclass.core.zones.measures import count_pieces, deviations, known_sums, poisson_rates
from landclass.core.zones.stability import stability


def test_a_count_lies_in_each_tail_of_its_bounds_one_time_in_forty():
    count, base = np.array([0, 1, 10, 400]), np.array([2, 0.5, 8, 300])
    rate, low, high = poisson_rates(count, base)
    assert rate == pytest.approx(count / base)
    assert stats.poisson.cdf(count, high * base) == pytest.approx([0.025] * 4)
    assert stats.poisson.sf(count - 1, low * base)[1:] == pytest.approx([0.025] * 3)
    assert low[0] == 0
    assert np.isnan(poisson_rates(np.array([3.0]), np.array([0.0]))).all()


def test_sums_deviations_and_pieces():
    sums = known_sums(np.array([0, 0, 1, -1]), np.array([2, np.nan, np.nan, 5]), 2)
    assert sums == pytest.approx([2, np.nan], nan_ok=True)
    assert deviations(np.array([9.0, 11, 50]), np.array([0, 0, 1])) == pytest.approx([-0.1, 0.1, 0])
    assert count_pieces(grid_graph(np.zeros((1, 4, 0))), np.array([0, 1, 1, 0])).tolist() == [2, 1]


def test_stability_goes_by_the_heaviest_part_and_not_by_the_numbers():
    reruns = [[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]]

    def solve(seed):
        if seed == 2:
            raise UnmetLimit("", np.zeros(0), "")
        return np.array(reruns[seed])

    shares = stability(
        np.array([0, 0, 0, 1, 1]), solve, range(3), np.array([5.0, 1, 1, 1, 1]), SILENT
    )
    assert shares.tolist() == [1, 0.5, 0.5, 1, 1]
