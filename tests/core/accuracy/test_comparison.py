import numpy as np
import pytest
from scipy import stats

from landclass.core.accuracy.comparison import compare
from landclass.core.accuracy.estimators import Design, Observations

FIRST = np.repeat([1, 1, 0, 0], [8, 1, 1, 10])
SECOND = np.repeat([0, 1, 1, 0], [8, 1, 1, 10])


def on_class_0(mapped):
    return Observations(np.arange(20), mapped, np.zeros(20, int), np.ones(20), 2)


def test_mcnemar_worked_by_hand():
    comparison = compare(on_class_0(FIRST), on_class_0(SECOND), Design.simple(20))
    assert (comparison.first, comparison.difference.value) == pytest.approx((0.55, 0.35))
    assert comparison.p == pytest.approx(2 * 10 / 2**9)


def test_sites_get_a_paired_t_test_that_allows_for_their_leverage():
    comparison = compare(on_class_0(FIRST), on_class_0(SECOND), Design.simple(20, clustered=True))
    t = stats.ttest_rel(FIRST, SECOND).statistic * 19 / 20
    assert comparison.p == pytest.approx(2 * stats.t.sf(t, 19))
