"""Fields with codes for missing values, units and separators, and their settings."""

import pytest
from helpers import box, cells, fields, refusal, run, vector

from landclass.core.errors import LandClassError
from landclass.core.monitor import SILENT
from landclass.geodata.vector.text_numbers import text_numbers


def cluster_means(values, **settings):
    results = run(
        "kmeansvector",
        INPUT=cells(v=[values]),
        FIELDS=["v"],
        CLUSTERS=2,
        OUTPUT_TABLE=True,
        **settings,
    )
    return fields(results["OUTPUT_TABLE"])["mean_v"]


@pytest.mark.parametrize(
    ("values", "nodata", "means"),
    [
        ([10, 12, 50, 52, -666666666], -666666666, [11, 51]),
        ([10, 12, 50, 52, 7777], 7777, [11, 51]),
        (["10", "12", "50", "52", "7777"], 7777, [11, 51]),
        ([10, 12, 50, 52, -666666666, -999], None, [11, 51]),
        ([-10, -12, 50, 52, -9999], None, [-11, 51]),
        # Among other losses of that size, it is a measurement.
        ([-999, -1001, 50, 52], None, [-1000, 51]),
        (["14%", "14%", "16%", "40%", "16%"], None, [15, 40]),
    ],
)
def test_codes_for_missing_values_and_units_stay_out_of_the_means(values, nodata, means):
    assert cluster_means(values, NODATA=nodata) == means


def test_nodata_is_no_category_and_reaches_a_saved_model():
    layer = cells(v=[[1, 1, 2, 2, 9]])
    given = {"CATEGORY_FIELDS": ["v"], "CLUSTERS": 2, "OUTPUT_MODEL": True}
    results = run("kmeansvector", INPUT=layer, NODATA=9, **given)
    clusters = fields(results["OUTPUT"])["cluster"]
    assert clusters[4] is None and set(clusters[:4]) == {1, 2}
    given = {"MODEL": results["OUTPUT_MODEL"], "FEATURES": layer, "OUTPUT_FEATURES": True}
    applied = run("applymodel", NODATA=9, MASK=vector([box(1, 0, 4)]), **given)
    assert fields(applied["OUTPUT_FEATURES"])[applied["FIELD"]] == [None, *clusters[1:]]


@pytest.mark.parametrize(
    ("algorithm", "count"), [("kmeansvector", "CLUSTERS"), ("regionsvector", "REGIONS")]
)
def test_features_outside_the_mask_play_no_part(algorithm, count):
    given = {"INPUT": cells(v=[[0, 1, 10, 11, 900, 901]]), "FIELDS": ["v"], count: 2}
    results = run(algorithm, **given, MASK=vector([box(-1, -1, 5.2, 3)]))
    groups = fields(results["OUTPUT"])[results["FIELD"]]
    assert groups[0] == groups[1] != groups[2] == groups[3] and groups[4:] == [None, None]
    assert "lies inside the mask" in refusal(algorithm, **given, MASK=vector([box(20, 20)]))


def test_settings_with_nothing_to_act_on_are_refused():
    layer = cells(v=[[0, 1, 10, 11]])
    message = refusal("kmeansvector", INPUT=layer, FIELDS=["v"], BANDS="1")
    assert "BANDS" in message and "no rasters are chosen" in message
    assert "MASK" in refusal("zonesvector", INPUT=layer, MIN_SIZE=2, MASK=vector([box(0, 0)]))


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["14%", "7.5 %", "0"], [14, 7.5, 0]),
        (["$16", "-$1,200.50"], [16, -1200.5]),
        (["29 m", "1 200 m", "3,5m"], [29, 1200, 3.5]),
        (["3 rooms", "12 rooms"], [3, 12]),
        (["1.234.567", "2.608", "954"], [1234567, 2608, 954]),
        (["2.608", "1.5", "954"], [2.608, 1.5, 954]),
        (["2.608", "3.100", "0"], [2.608, 3.1, 0]),
        (["2.608", "1500"], [2.608, 1500]),
        (["41 Forest", "11 Water"], None),
        (["3a", "4a"], None),
        (["A1", "A2"], None),
        (["0-10%", "10-20%"], None),
        (["2024-01-05", "2024-02-05"], None),
        (["1.2.1", "2.1.1"], None),
    ],
)
def test_numbers_as_people_type_them_and_their_look_alikes(texts, numbers):
    parsed = text_numbers(texts, "v", SILENT, required=False)
    assert (parsed if parsed is None else parsed.tolist()) == numbers


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2.608", "954"], "decimals or thousands"),
        (["$2,608", "$954"], "decimals or thousands"),
        (["29 m", "3 km"], "different units"),
        (["14%", "0.2"], "different units"),
        (["1.5", "2,5"], "different decimal marks"),
    ],
)
def test_ambiguous_numbers_are_refused(texts, message):
    with pytest.raises(LandClassError, match=message):
        text_numbers(texts, "v", SILENT, required=False)


def test_a_size_field_of_text_follows_the_same_rule():
    layer = cells(pop=[["2.608", "954", "800", "700"]])
    assert "thousands" in refusal("zonesvector", INPUT=layer, SIZE_FIELD="pop", MIN_SIZE=900)
