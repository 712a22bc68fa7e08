"""The published cases."""

import numpy as np
import published
import pytest
from simulated import bounds

from landclass.core.accuracy.error_matrix import ErrorMatrix
from landclass.core.accuracy.estimators import Design, Observations, assess


def check(counts, expected):
    observed = bounds.points(counts)
    size = len(observed.unit)
    assessment = assess(observed, Design.simple(size))
    for figure in ("overall", "kappa", "quantity", "allocation"):
        assert getattr(assessment.matrix, figure) == pytest.approx(expected[figure])
    # The textbook variance divides by n where the sampling one divides by n - 1.
    assert assessment.kappa.error**2 * (size - 1) / size == pytest.approx(
        expected["kappa_variance_delta_method"]
    )
    return assessment


def test_congalton_1991():
    case = published.CONGALTON_1991
    assessment = check(case["counts"], case["recomputed"])
    assert assessment.matrix.users.round(2).tolist() == case["published"]["users"]
    assert assessment.matrix.producers.round(2).tolist() == case["published"]["producers"]


@pytest.mark.parametrize("table", ["table2", "table3"])
def test_pontius_and_millones_2011(table):
    case = published.PONTIUS_MILLONES_2011
    check(case[f"counts_{table}"], case["recomputed"][table])


def test_stehman_2014():
    case = published.STEHMAN_2014
    mapped, reference = (
        np.array(["ABCD".index(c) for c in case[key]]) for key in ("map", "reference")
    )
    size = np.array(list(case["stratum_pixels"].values()), float)
    assessment = assess(
        Observations(np.arange(40), mapped, reference, np.ones(40), 4),
        Design(np.array(list(case["stratum"]), np.intp) - 1, size, size),
    )
    figures = {
        "area_A": assessment.area[0],
        "area_C": assessment.area[2],
        "overall": assessment.overall,
        "users_B": assessment.users[1],
        "producers_B": assessment.producers[1],
    }
    for name, estimate in figures.items():
        assert estimate[:2] == pytest.approx(case["recomputed"][name])
    assert assessment.matrix.shares[1, 2] == pytest.approx(0.08)


def test_matrix_worked_by_hand():
    matrix = ErrorMatrix(np.array([[6.0, 1, 0], [2, 0, 0], [0, 0, 0], [0, 1, 0]]))
    assert (matrix.overall, matrix.class_mean, matrix.unclassified) == (0.6, 0.375, 0.1)
    assert np.isnan(matrix.producers[2])
    assert matrix.confused_with.tolist() == [1, 0, -1]
