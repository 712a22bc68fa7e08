import numpy as np
import published
import pytest
from simulated import bounds

from landclass.core.accuracy.labels import assess_labels
from landclass.core.errors import LandClassError


def test_olofsson_2014():
    case, expected = published.OLOFSSON_2014, published.OLOFSSON_2014["recomputed"]
    points = bounds.points(case["counts"])
    hectares = np.array(case["mapped_pixels"]) * 0.09
    assessment = assess_labels(points.mapped, points.reference, stratum_areas=hectares)
    assert assessment.counts.tolist() == case["counts"]
    assert assessment.overall.value == pytest.approx(expected["overall"])
    assert [area.value for area in assessment.area.values()] == pytest.approx(expected["area"])


def test_stehman_2014():
    case = published.STEHMAN_2014
    mapped, reference, strata = (list(case[key]) for key in ("map", "reference", "stratum"))
    assessment = assess_labels(mapped, reference, strata, list(case["stratum_pixels"].values()))
    assert assessment.users["B"].value == pytest.approx(case["recomputed"]["users_B"][0])


def test_a_stratum_with_no_point_may_hold_anything():
    whole, part = (
        assess_labels(["a"] * 50, ["a"] * 50, stratum_areas=areas)
        for areas in ({"a": 90}, {"a": 90, "b": 10})
    )
    assert part.overall.low == pytest.approx(0.9 * whole.overall.low)
    assert (part.area["a"].value, part.area["a"].high) == pytest.approx((90, 100))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1]), "has 1 labels"),
        (([1, 2], ["1", "2"]), "names"),
        ((["a", "b"], ["a", np.nan]), "missing"),
        (([1, 2], [1, 2], [1, 1]), "needs stratum_areas"),
        (([1, 2], [1, 2], None, {1: 5}), "no positive area for 2"),
    ],
)
def test_faulty_input_names_the_cause(arguments, cause):
    with pytest.raises(LandClassError, match=cause):
        assess_labels(*arguments)
