from dataclasses import replace

import numpy as np
import pytest
from simulated import bounds

from landclass.core.accuracy.error_matrix import ErrorMatrix
from landclass.core.accuracy.estimators import Design, assess
from landclass.core.accuracy.matching import MatchedClasses
from landclass.core.accuracy.result import AccuracyResult, Ground
from landclass.core.legend import Legend

LEGEND = Legend((1, 2, 3), ("crop", "forest", "water"))


def result_of(counts, design):
    observed, positions = bounds.points(counts), np.array([0, 1, 2, -1])
    return AccuracyResult(
        classes=MatchedClasses(LEGEND, positions, positions),
        map_legend=LEGEND,
        counts=ErrorMatrix.of(observed.mapped, observed.reference, observed.amount, 3),
        unit="points",
        assessment=assess(observed, design),
        ground=Ground(np.array([105.0, 200, 50, 0]), masked=0, assessed=300, training=5),
        method="",
        independent=True,
        training_share=0,
        cross_validated=None,
        comparison=None,
        sites=len(observed.unit),
    )


def test_areas_add_the_training_sites_and_allow_for_a_stratum_with_no_point():
    design = Design(np.repeat([0, 1], 4), np.array([100.0, 200]), unsampled_area=50)
    result = result_of([[3, 1, 0], [0, 4, 0], [0, 0, 0]], design)
    result = replace(result, sample=design, training_hectares=np.array([5.0, 0, 0, 0]))
    table = result.class_table()
    assert table["area_ha"] == pytest.approx([80, 225, 0])
    assert table["area_ha_high"][2] > 50
    assert (result.untested, result.misses_most_classes) == (["water"], False)


def test_sites_of_one_class_in_three_give_no_overall_figure():
    result = result_of([[8, 0, 0], [1, 0, 0], [0, 0, 0]], Design.simple(9))
    assert (result.untested, result.misses_most_classes) == (["forest", "water"], True)
    assert np.isnan(result.class_table()["overall"]).all()
