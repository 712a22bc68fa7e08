import io

import numpy as np
import pytest

from landclass.core.cluster import kmeans
from landclass.core.cluster.clustering import ClusteringMethod, ClusteringOptions, cluster_rows
from landclass.core.cluster.isodata_limits import IsodataOptions, min_size_in_sample
from landclass.core.cluster.nearest import Centres, Distance
from landclass.core.cluster.streamed_rows import StreamedRows
from landclass.core.cluster.sweep import SweepPlan, silhouette, sweep
from landclass.core.cluster.variable_scaling import VariableScaling
from landclass.core.errors import LandClassError
from landclass.core.monitor import SILENT
from landclass.core.scaling import ScalingMethod, Summary

ISODATA = ClusteringMethod.ISODATA


def cluster(rows, start=None, **options):
    values = np.array(rows, float).reshape(len(rows), -1)
    ones = np.ones(values.shape[1])
    scaling = VariableScaling.fit(values, ScalingMethod.NONE, ones, ones == 0)
    return cluster_rows(values, scaling, ClusteringOptions(**options), start=start)


def test_rows_with_gaps_worked_by_hand():
    result = cluster([[0, 0], [2, 0], [10, 5], [12, 5], [11, np.nan], [np.nan] * 2], clusters=2)
    assert result.labels.tolist() == [0, 0, 1, 1, 1, -1]
    assert result.distance[:5] == pytest.approx([1, 1, 1, 1, 0])
    assert result.sse == pytest.approx(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"isodata": IsodataOptions(max_deviation=0)}, "MAX_DEVIATION would have no effect"),
        ({"start": np.zeros((2, 1)), "restarts": 3}, "All 3 starts would be the same"),
        ({"start": np.zeros((2, 1)), "clusters": 3}, "2 starting means for 3 clusters"),
        ({"sample_size": 2, "clusters": 3}, "sample of 2 cannot give 3"),
        ({"method": ISODATA, "isodata": IsodataOptions(min_clusters=4)}, "No more than 3 distinct"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(options, message):
    with pytest.raises(LandClassError, match=message):
        cluster([0, 0, 5, 5, 9, 9], **options)


def test_isodatas_range_and_least_size():
    assert IsodataOptions().count_range(5) == (3, 10)
    assert IsodataOptions(min_clusters=25).count_range(10) == (25, 50)
    assert min_size_in_sample(40, 100, 100) == 40
    # 100 are expected, with a standard error of 9.5.
    assert min_size_in_sample(1_000, 1_000, 10_000) == 119


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_streamed_rows_give_the_medians_of_rows_in_memory(dtype):
    values = np.random.default_rng(0).normal(0, 300, (200, 2)).astype(dtype)
    streamed = StreamedRows(
        lambda work: map(work, range(4), np.split(values, 4)), values, io.BytesIO()
    )
    start = Centres(values[:3].astype(float), np.ones(2), Distance.CITYBLOCK)
    options = kmeans.KMeansOptions(3, max_iterations=4)
    fits = [
        kmeans.migrate(rows, start, options) for rows in (streamed, kmeans.RowsInMemory(values))
    ]
    assert fits[0].centres.means == pytest.approx(fits[1].centres.means)


def test_silhouette_worked_by_hand():
    x = np.array([0.0, 2, 10])
    expected = ((10 - 2) / 10 + (8 - 2) / 8 + 0) / 3
    assert silhouette(np.abs(x[:, None] - x), np.array([0, 0, 3])) == pytest.approx(expected)


def test_six_groups_in_two_families_are_the_best_count_above_two():
    places = np.repeat([0, 10, 20, 500, 510, 520], 30)
    values = (places + np.random.default_rng(0).normal(size=180))[:, None]
    plan = SweepPlan(range(2, 9), [180], 180, repeats=1, extend=False)
    result = sweep(values, values, Summary.of(values).scaling(ScalingMethod.NONE), plan, SILENT)
    assert result.best_count == 2
    assert result.counts[result.best_counts_above_two()[0]] == 6
