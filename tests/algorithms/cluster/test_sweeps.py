import numpy as np
import pytest
from helpers import cells, fields, landscape, raster, refusal, report, run, stripe_sites


@pytest.mark.parametrize("with_sites", [True, False])
def test_sweep_recommends_the_simplest_good_setting(with_sites):
    sites = {"SITES": stripe_sites(), "CLASS_FIELD": "cover"} if with_sites else {}
    swept = run(
        "sweepclusters",
        INPUT=[raster(landscape()[0])],
        CLUSTER_COUNTS="2-4, 8",
        SAMPLE_SIZES="100, 500, 2000",
        OUTPUT_HTML=True,
        **sites,
    )
    assert (swept["BEST_CLUSTERS"], swept["BEST_SAMPLE_SIZE"]) == (3, 500)
    table = fields(swept["OUTPUT"])
    assert table["too_few_pixels"] == [0, 0, 0] + [1, 0, 0] * 3
    assert ("nearest_class_mean_sd" in table) == with_sites
    assert "Calinski-Harabasz" in report(swept)


def zones(count, side=30):
    """Groups that stand apart in three bands."""
    rng = np.random.default_rng(count)
    means = np.array([rng.permutation(count) for _ in range(3)]) * 10.0
    truth = np.arange(side * side).reshape(side, side) % count
    return means[:, truth] + rng.normal(50, 1, (3, side, side))


def sweep_pixels(image, **settings):
    return run("sweepclusters", INPUT=[raster(image)], REPEATS=1, **settings)


def test_the_defaults_find_three_zones_in_a_small_field_and_no_larger_sample():
    swept = sweep_pixels(zones(3, 10))
    assert (swept["BEST_CLUSTERS"], swept["BEST_SAMPLE_SIZE"]) == (3, 100)
    table = fields(swept["OUTPUT"])
    assert set(table["sample_size"]) == {100}
    assert max(table["clusters"]) <= 50


@pytest.mark.parametrize(
    ("count", "listed"), [(3, "5, 10, 20"), (3, "40, 60"), (7, "2, 4, 10"), (11, "5, 6")]
)
def test_a_winner_beyond_the_list_or_in_a_gap_is_found(count, listed):
    swept = sweep_pixels(zones(count), CLUSTER_COUNTS=listed)
    assert swept["BEST_CLUSTERS"] == count
    assert {count - 1, count + 1} <= set(fields(swept["OUTPUT"])["clusters"])
    assert "Beside the numbers listed" in swept["log"]
    assert "were tried. List" not in swept["log"] and "could be judged" not in swept["log"]


@pytest.mark.parametrize("listed", ["2", "8, 12"])
def test_sites_extend_the_search_too(listed):
    sites = {"SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    assert sweep_pixels(landscape()[0], CLUSTER_COUNTS=listed, **sites)["BEST_CLUSTERS"] == 3


def test_an_edge_that_cannot_be_passed_is_named():
    fixed = sweep_pixels(zones(3), CLUSTER_COUNTS="5, 10", EXTEND=False)
    assert fields(fixed["OUTPUT"])["clusters"] == [5, 10]
    assert "5 clusters are the fewest that were tried" in fixed["log"]
    starved = sweep_pixels(zones(7), CLUSTER_COUNTS="6", SAMPLE_SIZES="300")
    assert "Try a larger sample" in starved["log"]


def test_features_with_gaps():
    values = zones(4, 12)
    values[np.random.default_rng(0).random(values.shape) < 0.15] = np.nan
    given = {"INPUT": cells(**dict(zip("abc", values))), "FIELDS": list("abc")}
    swept = run("sweepvector", **given, OUTPUT_HTML=True)
    assert swept["BEST_CLUSTERS"] == 4
    assert "Use 4 clusters: that number" in report(swept)
    assert "pixel" not in report(swept).split("<body>")[1].split("To repeat")[0]


def test_figures_of_features_worked_by_hand():
    layer = cells(v=[[0, 2, 10, 12]])
    table = fields(run("sweepvector", INPUT=layer, FIELDS=["v"], SCALING="none")["OUTPUT"])
    assert table["clusters"] == [2]
    assert table["sse"] == pytest.approx([1])
    assert table["calinski"] == pytest.approx([100 / (4 / 2)])
    assert table["silhouette"] == pytest.approx([(9 / 11 + 7 / 9) / 2])
    assert "too few" in refusal("sweepvector", INPUT=cells(v=[[0, 2, 9]]), FIELDS=["v"])


def test_where_two_win_the_best_counts_above_are_named():
    places = np.repeat([0, 10, 20, 500, 510, 520], 10)
    layer = cells(v=[places + np.random.default_rng(0).normal(size=60)])
    swept = run("sweepvector", INPUT=layer, FIELDS=["v"], REPEATS=1, OUTPUT_HTML=True)
    assert swept["BEST_CLUSTERS"] == 2
    assert "Above 2, the best are 6, " in swept["log"] and "best numbers above 2" in report(swept)


def test_a_class_field_needs_sites():
    assert "without sites" in refusal("sweepclusters", INPUT=[raster(zones(3))], CLASS_FIELD="c")
