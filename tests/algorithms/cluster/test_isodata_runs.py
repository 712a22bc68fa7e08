import numpy as np
import pytest
from helpers import cells, fields, landscape, pixels, raster, refusal, report, run

IMAGE, TRUTH = landscape()


def isodata(image=IMAGE, **settings):
    return run("kmeansraster", INPUT=[raster(image)], METHOD="isodata", **settings)


def test_the_count_is_found_and_the_model_is_an_ordinary_one():
    made = isodata(MIN_CLUSTERS=2, OUTPUT_MODEL=True, OUTPUT_HTML=True)
    assert made["CLUSTER_COUNT"] == 3
    assert np.array_equal(pixels(made["OUTPUT"]), TRUTH + 1)
    assert "ISODATA ended with 3 clusters, in a range of 2 to 20" in report(made)
    applied = run("applymodel", INPUT=[raster(IMAGE)], MODEL=made["OUTPUT_MODEL"])
    assert np.array_equal(pixels(applied["OUTPUT"]), TRUTH + 1)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, 5),
        ({"MAX_CLUSTERS": 2}, 2),
        ({"MIN_CLUSTERS": 25}, 25),
        ({"SCALING": "none", "MAX_DEVIATION": 1, "MAX_CLUSTERS": 14}, 14),
        ({"SCALING": "none", "MAX_DEVIATION": 5, "CLUSTERS": 2}, 3),
        ({"SCALING": "none", "MIN_DISTANCE": 80, "CLUSTERS": 3}, 2),
    ],
)
def test_the_range_and_thresholds_in_the_images_units(settings, count):
    assert pixels(isodata(**settings)["OUTPUT"]).max() == count


@pytest.mark.parametrize("sample", [0, 300])
def test_the_least_size_holds_on_the_whole_map(sample, monkeypatch):
    monkeypatch.setattr(
        "landclass.processing_provider.cluster.kmeans_raster._MAX_VALUES_IN_MEMORY", 1200
    )
    image = np.random.default_rng(0).lognormal(0, 0.7, (2, 60, 60))
    made = isodata(image, MIN_SIZE=150, SAMPLE_SIZE=sample, MAX_ITERATIONS=20)
    assert np.bincount(pixels(made["OUTPUT"]).ravel())[1:].min() >= 150
    assert made["CLUSTER_COUNT"] > 2


def test_features():
    layer = cells(v=[[0, 1, 2, 20, 21, 22, 40, 41, 42, 55]])
    given = {"INPUT": layer, "FIELDS": ["v"], "METHOD": "isodata", "SCALING": "none"}
    given.update(MIN_CLUSTERS=2, MAX_DEVIATION=4, MIN_DISTANCE=5)
    clusters = [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert fields(run("kmeansvector", **given)["OUTPUT"])["cluster"] == [*clusters, 4]
    assert fields(run("kmeansvector", **given, MIN_SIZE=2)["OUTPUT"])["cluster"] == [*clusters, 3]


def test_settings_that_cannot_be_met_or_do_nothing():
    image = {"INPUT": [raster(IMAGE)]}
    for settings, message in [
        ({"MIN_CLUSTERS": 9, "MAX_CLUSTERS": 4}, "Swap the two"),
        ({"MIN_SIZE": 4000}, "only 3,600 pixels"),
        ({"MIN_SIZE": 1000, "MIN_CLUSTERS": 4}, "No more than 3 clusters of at least 1,000"),
    ]:
        assert message in refusal("kmeansraster", **image, METHOD="isodata", **settings)
    assert "set the scaling to none" in isodata(MAX_DEVIATION=5)["log"]
    assert "MIN_SIZE would have no effect" in refusal("kmeansraster", **image, MIN_SIZE=9)


def test_splits_and_mergers_do_not_see_saw_over_a_dense_forest(data):
    given = {"INPUT": [str(data / "amazon-landsat5" / "lsat.tif")], "METHOD": "isodata"}
    made = run("kmeansraster", **given)
    assert made["ITERATIONS"] < 1000
    assert 10 < made["CLUSTER_COUNT"] <= 20
