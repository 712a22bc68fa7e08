import re

import numpy as np
import published
import pytest
from helpers import (
    UTM,
    box,
    fields,
    fresh,
    landscape,
    point,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    text_file,
    vector,
)
from osgeo import gdal
from qgis.core import QgsVectorLayer
from sampling import labelled_sample, speckled


def assess(layer, sites, **options):
    return run("accuracyraster", INPUT=layer, SITES=sites, CLASS_FIELD="cover", **options)


def test_polygon_sites_worked_by_hand():
    layer = raster([[1, 1, 1, 2], [1, 1, 2, 2], [2, 2, 2, 2]])
    sites = vector([box(0, 0, 4, 2), box(0, 2, 2, 1)], cover=[1, 2])
    made = assess(layer, sites, OUTPUT_MATRIX=True, OUTPUT_ERRORS=True, OUTPUT_HTML=True)
    assert (made["OVERALL"], made["CLASS_MEAN"], made["KAPPA"]) == pytest.approx((0.7, 0.8125, 0.4))
    assert made["OVERALL_CI"] == pytest.approx(1.96 * 0.12)
    assert made["INDEPENDENT"] is None
    matrix, table = fields(made["OUTPUT_MATRIX"]), fields(made["OUTPUT"])
    assert (matrix["reference_1"], matrix["reference_2"]) == ([5, 3], [0, 2])
    assert table["users"] == pytest.approx([1, 0.4])
    assert table["area_ha"] == pytest.approx([0.45, 0.63], rel=1e-3)
    assert table["area_ha_ci"] == [None, None]
    assert fields(made["OUTPUT_ERRORS"])["verdict"] == ["mostly right", "right"]
    assert "<b>unknown</b>independent" in report(made)


def test_olofsson_2014_from_a_raster_and_points():
    case = published.OLOFSSON_2014
    image = np.repeat(np.arange(1, 5, dtype=np.uint8), case["mapped_pixels"]).reshape(4000, 2500)
    starts = np.cumsum([0, *case["mapped_pixels"]])
    shapes = [
        point(*divmod(start + 7 * i, 2500)[::-1])
        for start, row in zip(starts, case["counts"])
        for i in range(sum(row))
    ]
    cover = np.concatenate([np.repeat([1, 2, 3, 4], row) for row in case["counts"]])
    # An equal-area CRS, in which a pixel is exactly the paper's 0.09 ha.
    made = assess(
        raster(image, epsg=3035),
        vector(shapes, 3035, cover=cover),
        DESIGN="stratified",
        OUTPUT_HTML=True,
    )
    table, expected = fields(made["OUTPUT"]), case["recomputed"]
    assert (made["OVERALL"], made["OVERALL_CI"]) == pytest.approx(
        (expected["overall"], expected["overall_ci95"])
    )
    for ours, theirs in (("users", "users"), ("producers", "producers"), ("area_ha", "area")):
        assert table[ours] == pytest.approx(expected[theirs], rel=1e-5)
        assert table[f"{ours}_ci"] == pytest.approx(expected[f"{theirs}_ci95"], rel=1e-5)


def test_sampled_points_choose_their_own_estimator():
    (first, truth), (second, _) = speckled(0.3), speckled(0.1, 1)
    layer = raster(first)
    sample = {
        "SITES": labelled_sample(layer, truth, COUNT=300, MIN_PER_CLASS=90),
        "CLASS_FIELD": "reference",
    }
    assert sorted(np.unique(fields(sample["SITES"])["stratum"], return_counts=True)[1]) == [
        90,
        90,
        120,
    ]
    own = run("accuracyraster", INPUT=layer, SECOND_MAP=raster(second), **sample)
    assert "Olofsson" in own["log"]
    assert own["OVERALL_LOW"] < np.mean(first == truth) < own["OVERALL_HIGH"]
    assert own["DIFFERENCE_LOW"] > 0
    table = fields(own["OUTPUT"])
    assert table["area_ha_low"][2] < 45 < table["area_ha_high"][2] < table["mapped_ha"][2]
    other = run("accuracyraster", INPUT=raster(second), **sample)
    assert "Stehman" in other["log"]
    assert other["OVERALL"] == pytest.approx(own["OVERALL"] + own["DIFFERENCE"])
    by_layer = run("accuracyraster", INPUT=raster(second), STRATA=layer, **sample)
    assert by_layer["OVERALL_CI"] == pytest.approx(other["OVERALL_CI"])
    random = labelled_sample(layer, truth, DESIGN="random", TARGET_ERROR=0.02)
    assert len(fields(random)["point"]) == 400
    assert (
        "simple random"
        in run("accuracyraster", INPUT=layer, SITES=random, CLASS_FIELD="reference")["log"]
    )


def test_sample_points_are_as_likely_as_their_pixels_are_large():
    layer = raster(np.ones((400, 100), np.uint8), transform=(0, 0.2, 0, 80, 0, -0.2), epsg=4326)
    drawn = QgsVectorLayer(run("samplesites", INPUT=layer, COUNT=2000)["OUTPUT"])
    places = {tuple(feature.geometry().asPoint()) for feature in drawn.getFeatures()}
    assert len(places) == 2000
    assert np.mean([y < 30 for _, y in places]) == pytest.approx(
        0.5 / np.sin(np.radians(80)), abs=0.035
    )


def test_mcnemar_for_two_maps():
    first, second = np.ones((2, 1, 20), np.uint8)
    first[0, :9] = second[0, 8:10] = 2
    made = assess(
        raster(first),
        vector([point(i, 0) for i in range(20)], cover=[1] * 20),
        SECOND_MAP=raster(second),
        OUTPUT_HTML=True,
    )
    assert made["DIFFERENCE"] == pytest.approx(0.35)
    assert made["P_VALUE"] == pytest.approx(2 * 10 / 2**9)
    assert "McNemar" in report(made)


def test_merging_classes_still_names_one_that_vanished():
    sites = vector([point(i, 0) for i in range(3)], cover=[1, 2, 3])
    made = assess(
        raster([[1, 1, 3]]),
        sites,
        MERGE=text_file("class,merged\n1,built\n2,Built\n"),
        OUTPUT_HTML=True,
    )
    assert made["OVERALL"] == 1
    assert fields(made["OUTPUT"])["class"] == ["built", "3"]
    assert "nowhere on" in report(made)


@pytest.fixture
def trained_map():
    return run(
        "bayesfusion",
        INPUT=[raster(landscape()[0])],
        SITES=stripe_sites(),
        CLASS_FIELD="cover",
        OUTPUT_MODEL=True,
    )


@pytest.mark.parametrize("step", ["none", "reprojected", "cleaned", "applied"])
def test_training_sites_are_left_out(trained_map, step):
    layer = trained_map["OUTPUT"]
    if step == "reprojected":
        layer = fresh(".tif")
        gdal.Warp(layer, trained_map["OUTPUT"], dstSRS="EPSG:3857").Close()
    elif step == "cleaned":
        layer = run("cleanraster", INPUT=layer)["OUTPUT"]
    elif step == "applied":
        layer = run(
            "applymodel", INPUT=[raster(landscape(seed=1)[0])], MODEL=trained_map["OUTPUT_MODEL"]
        )["OUTPUT"]
    made = assess(layer, stripe_sites((4, 7, 40)))
    assert (made["INDEPENDENT"], made["OVERALL"]) == (True, 1)
    assert "3 of the sites overlap" in made["log"]


def test_only_training_sites_give_agreement(trained_map):
    made = assess(trained_map["OUTPUT"], stripe_sites(), OUTPUT_HTML=True)
    assert made["INDEPENDENT"] is False
    assert made["CV_OVERALL"] == trained_map["CV_OVERALL"]
    assert "<h1>Agreement with the training sites" in report(made)


def test_reference_raster(trained_map):
    image, truth = speckled(0.2)
    image[:10], truth[:, :5] = 0, 9
    made = run(
        "accuracyraster",
        INPUT=raster(image, 0),
        REFERENCE=raster(truth * 1.0, 9),
        OUTPUT_ERRORS=True,
        OUTPUT_HTML=True,
    )
    assert made["OVERALL"] == pytest.approx(np.mean(image[10:, 5:] == truth[10:, 5:]))
    assert made["OVERALL_CI"] is None
    assert sum(fields(made["OUTPUT"])["area_ha"]) == pytest.approx(810, rel=1e-3)
    assert len(fields(made["OUTPUT_ERRORS"])["verdict"]) == np.sum(image[10:, 5:] != truth[10:, 5:])
    named = run(
        "accuracyraster",
        INPUT=trained_map["OUTPUT"],
        REFERENCE=run("cleanraster", INPUT=trained_map["OUTPUT"])["OUTPUT"],
    )
    assert named["INDEPENDENT"] is True
    assert sum(fields(named["OUTPUT"])["total"]) == 3600 - 9 * 25


def test_polygon_map_by_area_of_overlap():
    layer = vector([box(0, 0, 3, 4), box(3, 0, 3, 4)], kind=[1, 2])
    options = {"INPUT": layer, "MAP_FIELD": "kind", "OUTPUT_HTML": True}
    made = run(
        "accuracyvector",
        SITES=vector([box(1.5, 1, 2, 1)], cover=[1]),
        CLASS_FIELD="cover",
        **options,
    )
    assert made["OVERALL"] == pytest.approx(0.75, rel=1e-5)
    truth = raster(np.tile([1, 1, 2, 2, 2, 2], (4, 1)))
    assert run("accuracyvector", REFERENCE=truth, **options)["OVERALL"] == pytest.approx(5 / 6)


def test_hectares_do_not_depend_on_the_crs():
    source = raster(
        np.tile(np.arange(600) // 200 + 1, (600, 1)).astype(np.uint8),
        0,
        (400_000, 300, 0, 7_000_000, 0, -300),
    )
    areas = []
    for epsg in (UTM, 4326, 3857):
        layer = fresh(".tif")
        gdal.Warp(layer, source, dstSRS=f"EPSG:{epsg}").Close()
        areas.append(
            fields(run("accuracyraster", INPUT=layer, REFERENCE=layer)["OUTPUT"])["area_ha"]
        )
    assert np.array(areas) == pytest.approx(np.full((3, 3), 1_080_000), rel=0.003)


def test_split_keeps_sites_whole_and_names_a_lone_class():
    sites = vector(
        [box(i, 0) for i in range(14)], cover=["a"] * 10 + ["b"] * 2 + ["c", None], n=range(14)
    )
    made = run("splitsites", INPUT=sites, CLASS_FIELD="cover")
    train, test = fields(made["OUTPUT_TRAIN"]), fields(made["OUTPUT_TEST"])
    assert test["cover"] == ["a"] * 3 + ["b"]
    assert sorted(train["n"] + test["n"]) == list(range(13))
    assert "cannot be tested: “c”" in made["log"]
    assert (
        fields(run("splitsites", INPUT=sites, CLASS_FIELD="cover", SEED=1)["OUTPUT_TEST"])["n"]
        != test["n"]
    )


def test_the_split_writes_only_usable_sites_and_later_warnings_give_the_users_ids():
    shapes = [None, box(0, 0), *(box(70 + i, 0) for i in range(4)), box(1, 0), box(2, 0)]
    sites = vector(shapes, cover=[1, None, 2, 2, 2, 2, 1, 1])
    split = run("splitsites", INPUT=sites, CLASS_FIELD="cover", TEST_SHARE=0.5)
    train, test = (fields(split[name])["split_from"] for name in ("OUTPUT_TRAIN", "OUTPUT_TEST"))
    assert sorted(train + test) == [3, 4, 5, 6, 7, 8]
    log = assess(raster([[1, 1, 1]]), split["OUTPUT_TEST"])["log"]
    assert f"left out: ids {test[0]}, {test[1]} (of the layer that was split)." in log


def test_test_points_from_a_few_patches_are_no_surer_than_the_patches():
    image = np.ones((4, 160), np.uint8)
    image[:, :40] = 2
    patches = [box(20 * i, 0, 4, 4) for i in range(8)]
    points = [point(20 * i + x, y) for i in range(8) for x, y in np.ndindex(4, 4)]
    drawn, dotted = (
        assess(raster(image), vector(one, cover=[1] * len(one))) for one in (patches, points)
    )
    assert dotted["OVERALL_LOW"] == pytest.approx(drawn["OVERALL_LOW"])
    assert dotted["OVERALL_CI"] == pytest.approx(1.96 * np.sqrt(0.75 * 0.25 / 7))


@pytest.fixture
def map_of_many_sites():
    """A map whose training sites take a fifth of it, and its truth."""
    truth = landscape()[1] + 1
    sites = vector([box(20 * i, 0, 20, 12) for i in range(3)], cover=[1, 2, 3])
    return run("labelraster", INPUT=raster(truth), SITES=sites, CLASS_FIELD="cover")[
        "OUTPUT"
    ], truth


@pytest.mark.parametrize("avoiding", [True, False])
@pytest.mark.parametrize("design", ["stratified", "random"])
def test_a_sample_stands_for_the_map_without_its_training_sites(
    map_of_many_sites, design, avoiding
):
    layer, truth = map_of_many_sites
    truth[12:, :20] = 2
    sample = labelled_sample(layer, truth, COUNT=90, DESIGN=design, EXCLUDE_TRAINING=avoiding)
    made = run(
        "accuracyraster", INPUT=layer, SITES=sample, CLASS_FIELD="reference", OUTPUT_HTML=True
    )
    assert ("overlap" in made["log"]) != avoiding
    assert (made["OVERALL"], made["INDEPENDENT"]) == (pytest.approx(2 / 3), True)
    assert fields(made["OUTPUT"])["area_ha"] == pytest.approx([21.6, 194.4, 108], rel=1e-3)
    assert "259 of the 324 ha that are mapped, without the 64.9 ha of training" in report(made)


def test_a_few_training_sites_among_many_do_not_retitle_the_report(map_of_many_sites):
    sites = vector(
        [point(5 + 20 * (row > 30), row) for row in range(10, 60, 2)], cover=[1] * 11 + [2] * 14
    )
    made = assess(map_of_many_sites[0], sites, EXCLUDE_TRAINING=False, OUTPUT_HTML=True)
    assert made["INDEPENDENT"] is False
    assert "<h1>Accuracy</h1>" in report(made)
    assert "4.0% lie in sites that trained the map" in made["log"]


def test_the_strata_are_no_reference():
    layer = raster(landscape()[1] + 1)
    sample = run("samplesites", INPUT=layer, COUNT=9)["OUTPUT"]
    message = refusal("accuracyraster", INPUT=layer, SITES=sample, CLASS_FIELD="stratum")
    assert "holds what a map says" in message


def test_the_report_of_a_weighted_sample():
    image = np.repeat([1, 2, 3, 0], [20, 20, 690, 270]).reshape(50, 20)
    shapes = [point(x, row) for row in (0, 1, 2) for x in range(10)]
    # Class 1 is mapped as 2 three times, and as 3 only once, which stands for far more ground.
    cover = [1] * 10 + [1] * 3 + [2] * 7 + [1] + [3] * 9
    made = assess(
        raster(image, 0), vector(shapes, cover=cover), DESIGN="stratified", OUTPUT_HTML=True
    )
    assert fields(made["OUTPUT"])["confused_with"][0] == "3"
    estimates, counts = report(made).split("The sample as counted")
    assert "10 / 14" in counts
    assert " / 14" not in estimates
    assert re.findall('class="total"[^>]*>([^<]*)', counts) == [
        "10",
        "10",
        "10",
        "14",
        "7",
        "9",
        "30",
    ]
    assert "<b>65.8 ha</b>assessed" in estimates
    assert "<b>24.3 ha</b>masked" in estimates
    assert "27.0% of the layer" in estimates
    assert report(made).count("Olofsson") == 1
    assert "against a sample stratified by the map" in counts.split("<h2>Methods</h2>")[1]


def test_sites_are_graded_by_how_much_of_them_is_right():
    image = np.where(np.arange(10) < np.array([[10], [9], [1], [0]]), 1, 2)
    sites = vector([box(0, row, 10) for row in range(4)], cover=[1] * 4)
    verdicts = fields(assess(raster(image), sites, OUTPUT_ERRORS=True)["OUTPUT_ERRORS"])["verdict"]
    assert verdicts == ["right", "mostly right", "mostly wrong", "wrong"]
