import csv

import numpy as np
import pytest
from helpers import COVERS, box, fields, landscape, point, raster, refusal, run, text_file, vector

SHAPES = [box(10 * (at % 6), 10 * (at // 6), 10, 10) for at in range(36)]
KINDS = [COVERS[at % 6 // 2] for at in range(36)]
KNOWN = [kind if at < 18 else None for at, kind in enumerate(KINDS)]
IMAGE = landscape()[0]


def classify(layer, **options):
    return run("classifyvector", INPUT=layer, METHOD="gaussian", **options)


def test_labelled_parcels_train_the_rest_and_keep_their_own_class():
    known = ["water", *KNOWN[1:]]
    made = classify(vector(SHAPES, known=known), RASTERS=[raster(IMAGE)], KNOWN_FIELD="known")
    table = fields(made["OUTPUT"])
    assert table[made["FIELD"]] == ["water", *KINDS[1:]]
    assert np.argmin(table["confidence"]) == 0


def test_parcels_that_taught_are_left_out_of_an_assessment():
    parcels = vector(SHAPES, known=KNOWN, truth=KINDS)
    made = classify(parcels, RASTERS=[raster(IMAGE)], CLASS_FIELD="known")
    found = run(
        "accuracyvector",
        INPUT=made["OUTPUT"],
        MAP_FIELD="class",
        SITES=parcels,
        CLASS_FIELD="truth",
    )
    assert "18 of the sites overlap" in found["log"] and found["OVERALL"] == 1


def test_a_table_with_no_geometry_and_a_row_that_lacks_a_value():
    rows = [f"{at % 3 * 10 + at / 50},{COVERS[at % 3] if at < 24 else ''}" for at in range(30)]
    table = text_file("\n".join(["v,known", *rows, ",", ",urban"]))
    made = classify(table, FIELDS=["v"], CLASS_FIELD="known", OUTPUT_HTML=True, OUTPUT_MODEL=True)
    assert fields(made["OUTPUT"])["class"] == [*COVERS * 10, None, "urban"]


def test_a_class_whose_features_all_lack_a_value_is_kept_though_it_trains_nothing():
    rows = [f"{at % 2 * 10 + at / 50},{COVERS[1 + at % 2]}" for at in range(12)]
    table = text_file("\n".join(["v,known", *rows, ",forest", "10.1,"]))
    made = classify(table, FIELDS=["v"], CLASS_FIELD="known", OUTPUT_TABLE=True)
    assert fields(made["OUTPUT"])["class"] == [*COVERS[1:] * 6, "forest", "water"]
    classes = fields(made["OUTPUT_TABLE"])
    assert classes["class"] == ["urban", "water"] and classes["area_ha"] == [None, None]


def test_known_features_that_all_lack_a_value_are_refused():
    table = text_file("v,known\n,forest\n,water\n1,\n2,\n")
    assert "known class" in refusal(
        "classifyvector", INPUT=table, FIELDS=["v"], CLASS_FIELD="known"
    )


def test_unclassified_parcels_are_errors_even_beside_an_earlier_field_declined():
    values = [at % 6 // 2 * 10 + at / 30 for at in range(35)]
    parcels = vector(SHAPES, v=[*values, 90.0], known=KNOWN, truth=KINDS, declined=[None] * 36)
    made = classify(parcels, FIELDS=["v"], CLASS_FIELD="known", THRESHOLD=0.001)
    test = vector(SHAPES[-2:], truth=KINDS[-2:])
    found = run(
        "accuracyvector", INPUT=made["OUTPUT"], MAP_FIELD="class", SITES=test, CLASS_FIELD="truth"
    )
    assert found["UNCLASSIFIED"] == pytest.approx(0.5, abs=0.001)


def test_many_points_in_one_parcel_do_not_flatter_the_validation():
    rng = np.random.default_rng(0)
    places = [
        point(10 * (at % 6) + x, 10 * (at // 6) + 3 * x % 10) for at in range(36) for x in (1, 5, 8)
    ]
    sites = vector(places, cover=np.repeat(rng.integers(2, size=36), 3).tolist())
    parcels = vector(SHAPES, v=rng.random(36).tolist())
    made = run(
        "classifyvector",
        INPUT=parcels,
        FIELDS=["v"],
        SITES=sites,
        CLASS_FIELD="cover",
        METHOD="forest",
    )
    assert made["CV_OVERALL"] < 0.75


@pytest.mark.parametrize("measure", ["SPREAD", "SHAPE"])
def test_spread_or_shape_parts_classes_of_one_mean_and_the_model_applies_elsewhere(measure):
    def parcels(seed):
        rng, second = np.random.default_rng(seed), np.arange(36) % 2
        noise = np.kron(second.reshape(6, 6) * (measure == "SPREAD") * 8 + 1, np.ones((10, 10)))
        heights = np.where(second & (measure == "SHAPE"), 2, 8) + rng.random(36)
        shapes = [box(10 * (at % 6), 10 * (at // 6), 9, heights[at]) for at in range(36)]
        return vector(shapes, known=second.tolist()), [raster(rng.normal(50, noise))]

    layer, image = parcels(0)
    made = classify(layer, RASTERS=image, CLASS_FIELD="known", OUTPUT_MODEL=True, **{measure: True})
    layer, image = parcels(1)
    applied = run(
        "applymodel", FEATURES=layer, INPUT=image, MODEL=made["OUTPUT_MODEL"], OUTPUT_FEATURES=True
    )
    table = fields(applied["OUTPUT_FEATURES"])
    assert table[applied["FIELD"]] == table["known"] and table["taught_by"][0]


def test_a_saved_model_finds_its_fields_by_name_and_keeps_its_threshold():
    first = (np.arange(36) % 6 // 2 * 10 + np.arange(36) / 30).tolist()
    second = np.random.default_rng(0).random(36).tolist()
    made = classify(
        vector(SHAPES, a=first, b=second, known=KNOWN),
        FIELDS=["a", "b"],
        CLASS_FIELD="known",
        THRESHOLD=0.3,
        OUTPUT_MODEL=True,
    )
    other = vector(SHAPES[:4], B=[0.5] * 4, other=[1, 2, 3, 4], A=[20.2, 0.2, 40.0, None])
    applied = run("applymodel", FEATURES=other, MODEL=made["OUTPUT_MODEL"], OUTPUT_FEATURES=True)
    table = fields(applied["OUTPUT_FEATURES"])
    assert table["class"] == ["water", "forest", None, None]
    assert table["declined"] == [None, None, "Unclassified", None]


def test_refusals_name_the_cause():
    layer = vector(SHAPES, v=list(range(36)), known=[at % 2 for at in range(36)])
    assert "known classes" in refusal("classifyvector", INPUT=layer, FIELDS=["v"])
    assert "holds the classes" in refusal(
        "classifyvector", INPUT=layer, FIELDS=["v", "known"], CLASS_FIELD="known"
    )


def test_statlog_beats_the_forest(data):
    """scikit-learn's forest of 100 trees gets 89.2% of the average class on this split."""
    with open(data / "statlog-landsat-mss" / "satellite.csv") as file:
        rows = list(csv.DictReader(file))
    columns = [f"x.{number}" for number in range(1, 37)]
    lines = [
        ",".join([*map(row.get, columns), row["classes"] * (at < 4435)])
        for at, row in enumerate(rows)
    ]
    table = text_file("\n".join([",".join([*columns, "known"]), *lines]))
    made = run("classifyvector", INPUT=table, FIELDS=columns, CLASS_FIELD="known")
    truth = np.array([row["classes"] for row in rows[4435:]])
    right = np.array(fields(made["OUTPUT"])["class"][4435:]) == truth
    assert np.mean([right[truth == name].mean() for name in set(truth)]) > 0.892


def test_a_parcel_that_the_image_hardly_covers_gets_its_coverage_and_no_class():
    # Of the last two, 0.08% and half lie on the image.
    shapes = [*SHAPES, box(59.9, 0, 125, 10), box(55, 20, 10, 10)]
    layer, image = vector(shapes, known=[*KNOWN, None, None]), [raster(IMAGE)]
    trained = classify(layer, RASTERS=image, KNOWN_FIELD="known", OUTPUT_MODEL=True)
    given = {"FEATURES": layer, "INPUT": image, "MODEL": trained["OUTPUT_MODEL"]}
    applied = run("applymodel", **given, OUTPUT_FEATURES=True)
    for table in map(fields, (trained["OUTPUT"], applied["OUTPUT_FEATURES"])):
        assert table["coverage"][-3:] == [1, 0.0008, 0.5]
        assert table["class"][-2:] == [None, "water"] and table["confidence"][-2] is None
    lenient = run("applymodel", **given, OUTPUT_FEATURES=True, MIN_COVERAGE=0)
    assert fields(lenient["OUTPUT_FEATURES"])["class"][-2] == "water"


def test_settings_that_could_have_no_effect_are_refused():
    layer = vector(SHAPES, v=list(range(36)), known=KNOWN)
    given = {"INPUT": layer, "FIELDS": ["v"], "KNOWN_FIELD": "known"}
    assert "on rasters" in refusal("classifyvector", **given, SPREAD=True)
    assert "not both" in refusal("classifyvector", **given, SITES=layer, CLASS_FIELD="known")


def test_a_known_class_that_looks_like_a_slip_is_kept():
    known = ["beach", *["beech" if kind == "forest" else kind for kind in KNOWN[1:]]]
    result = classify(vector(SHAPES, known=known), RASTERS=[raster(IMAGE)], KNOWN_FIELD="known")
    classes = fields(result["OUTPUT"])["class"]
    assert classes[:18] == known[:18] and "beach" not in classes[18:]
