"""Features with categories, weights, gaps and skewed values."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COVERS,
    ROOT,
    box,
    cells,
    damaged,
    fields,
    fresh,
    landscape,
    pixels,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    text_file,
    vector,
)
from partitions import same_partition
from qgis.core import QgsEditorWidgetSetup, QgsProcessingException, QgsProject, QgsVectorLayer
from toolbox import load

from landclass.core.errors import LandClassError
from landclass.core.models import model_file
from landclass.estimators import KMeans
from landclass.geodata.panel_state.made_from import read_origin


def row_of(**columns):
    count = len(next(iter(columns.values())))
    return vector([box(place, 0) for place in range(count)], **columns)


def cluster(layer, names, count=2, **settings):
    made = run("kmeansvector", INPUT=layer, FIELDS=list(names), CLUSTERS=count, **settings)
    return fields(made["OUTPUT"])["cluster"], made


def applied(made, layer):
    again = run("applymodel", MODEL=made["OUTPUT_MODEL"], FEATURES=layer, OUTPUT_FEATURES=True)
    return fields(again["OUTPUT_FEATURES"])[again["FIELD"]], again["log"]


def test_categories_in_the_table_and_the_report():
    layer = row_of(v=[0, 0, 0, 0, 9, 9], soil=["clay", "Clay ", "<b>", None, "sand", "sand"])
    found, made = cluster(layer, ["v", "soil"], OUTPUT_TABLE=True, OUTPUT_HTML=True)
    table = fields(made["OUTPUT_TABLE"])
    assert found == [1, 1, 1, 1, 2, 2]
    assert table["mode_soil"] == ["Clay", "sand"]
    assert table["mean_soil=Clay"] == pytest.approx([2 / 3, 0])
    assert [name for name in table if name.startswith("sd_")] == ["sd_v"]
    assert "Clay (67%), &lt;b&gt; (33%)" in report(made)


def test_the_estimator_gives_the_algorithms_clusters():
    a, b = np.random.default_rng(0).lognormal(size=(2, 80))
    b[::7] = np.nan
    clusters, results = cluster(row_of(a=a, b=b), "ab", 5, SCALING="rank")
    model = KMeans(5, scaling="rank").fit(np.column_stack([a, b]))
    assert (model.labels_ + 1).tolist() == clusters
    assert model.inertia_ == pytest.approx(results["SSE"])


def two_types():
    noise = np.random.default_rng(0).normal(size=200)
    layer = row_of(income=[1000] * 100 + [3000] * 100, noise=noise)
    return cluster(layer, ["income", "noise"], VARIABLE_WEIGHTS="noise=0", OUTPUT_HTML=True), noise


def test_the_chart_shows_noise_as_small_as_it_is():
    (_, results), noise = two_types()
    points = re.search(r'<title>Cluster 1</title><polyline points="([^"]+)"', report(results))[1]
    income_y, noise_y = (float(point.split(",")[1]) for point in points.split())
    # The axis runs from -1 at the income's point to 1 at the top, where y is 24.
    drawn = -1 + 2 * (income_y - noise_y) / (income_y - 24)
    assert drawn == pytest.approx((noise[:100].mean() - noise.mean()) / noise.std(), abs=0.01)


def test_the_report_says_what_sets_each_type_apart():
    page = report(two_types()[0][1])
    assert ">low income (1,000 against 2,000)<" in page and ">3,000 (150)<" in page


def value_map(layer):
    layer = QgsVectorLayer(layer)
    setup = QgsEditorWidgetSetup("ValueMap", {"map": [{"loam": "1"}]})
    layer.setEditorWidgetSetup(layer.fields().indexOf("c"), setup)
    return layer


@pytest.mark.parametrize("kind", ["padded", "listed", "value map", "numbers", "text"])
def test_codes_are_categories_and_plain_numbers_are_not(kind):
    codes = [1, 1, 1, 2, 2, 2, 50]
    written = {"padded": [f"{code:02}" for code in codes], "text": list(map(str, codes))}
    layer = row_of(c=written.get(kind, codes))
    layer = value_map(layer) if kind == "value map" else layer
    listed = ["c"] if kind == "listed" else None
    found, made = cluster(layer, "c", CATEGORY_FIELDS=listed, OUTPUT_TABLE=True)
    assert (found[0] == found[3]) == (kind in ("numbers", "text"))
    assert ("mean_c=02" in fields(made["OUTPUT_TABLE"])) == (kind == "padded")
    assert ("Text that is read as numbers: “c”" in made["log"]) == (kind == "text")


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.5,0\n1.5,\n-20,10\n-2.1e1,11\n",
        "a;b\n0,5;0\n1,5;#N/A\n−20;10\n-21;11\n",
        "a,b\n00.5,0\n01.5,NA\n-20,10\n-21,11\n",
    ],
)
def test_a_csv_file_of_numbers(text):
    _, made = cluster(text_file(text), "ab", OUTPUT_TABLE=True, SCALING="none")
    table = fields(made["OUTPUT_TABLE"])
    assert (table["mean_a"], table["mean_b"]) == ([-20.5, 1], [10.5, 0])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "<5"], "“<5” where a number is expected"),
        (["1,200", "900", "3,400"], "decimals or thousands"),
        ([f"Farm {size}" for size in range(30)], "neither plain numbers nor categories"),
        ([f"0{code}" for code in range(201)] * 3, "limit is 200"),
    ],
)
def test_text_that_is_neither_is_refused(values, message):
    assert message in refusal("kmeansvector", INPUT=row_of(c=values), FIELDS=["c"])


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_a_weight_of_two_is_the_field_given_twice_and_zero_only_describes(distance):
    a, b, c = np.random.default_rng(0).normal(size=(3, 6, 10))
    layer, settings = cells(a=a, twin=a, b=b, c=c), {"DISTANCE": distance, "OUTPUT_TABLE": True}
    _, twice = cluster(layer, ["a", "twin", "b"], 1, **settings)
    expected = fields(twice["OUTPUT"])["distance"]
    for weights in ("A = 2; c=0", "a=2,0, c=0", {"a": 2, "c": 0}):
        _, made = cluster(layer, "abc", 1, VARIABLE_WEIGHTS=weights, **settings)
        assert fields(made["OUTPUT"])["distance"] == pytest.approx(expected)
        assert fields(made["OUTPUT_TABLE"])["mean_c"] == pytest.approx([c.mean()])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("x=2", "“x”, which is not among the variables: a, b"),
        ("a=1; b=-1", "“b=-1” is not a list of weights"),
        ("2, 1", "not a list of weights"),
        ("a=0, b=0", "weight of 0"),
    ],
)
def test_wrong_weights(weights, message):
    given = {"INPUT": row_of(a=[1, 2], b=[3, 4]), "FIELDS": ["a", "b"]}
    assert message in refusal("kmeansvector", **given, VARIABLE_WEIGHTS=weights)


def test_gaps_worked_by_hand():
    layer = row_of(a=[0, 2, 10, 12, 11.5, None], b=[0, 0, 50, 50, None, None], flat=[7] * 6)
    found, made = cluster(layer, ["a", "b", "flat"], SCALING="none", OUTPUT_TABLE=True)
    assert found == [1, 1, 2, 2, 2, None]
    table = fields(made["OUTPUT"])
    assert table["missing"] == [0, 0, 0, 0, 1, 2]
    assert table["distance"][4] == pytest.approx(1 / 3)
    assert fields(made["OUTPUT_TABLE"])["mean_b"] == [0, 50]
    assert "values that they have: ids 5" in made["log"] and "NULL result: ids 6" in made["log"]


def mixed_layer():
    """Three stripes of parcels. None has every value, and two have a wild one."""
    rng, truth = np.random.default_rng(0), np.tile(np.arange(12) // 4, 10)
    a, b, c = (np.roll([0, 10, 20], turn)[truth] + rng.normal(size=120) for turn in range(3))
    columns = {"a": a, "b": b, "c": c, "soil": np.array(["01", "02", "07"])[truth]}
    a[[1, 2]] = 9000, 9100
    columns = {
        name: [None if row % 4 == turn else value for row, value in enumerate(values)]
        for turn, (name, values) in enumerate(columns.items())
    }
    shapes = [box(5 * column, 6 * row, 5, 6) for row, column in np.ndindex(10, 12)]
    return vector(shapes, **columns), list(columns), truth


@pytest.mark.parametrize("scaling", ["standardize", "range", "none", "robust", "rank"])
def test_outliers_are_named_or_tamed_and_the_model_repeats_the_clusters(scaling):
    layer, names, truth = mixed_layer()
    settings = {"SCALING": scaling, "VARIABLE_WEIGHTS": "soil=1.5", "OUTPUT_MODEL": True}
    found, made = cluster(layer, names, 3, OUTPUT_HTML=True, **settings)
    if scaling in ("robust", "rank"):
        assert same_partition(np.array(found)[3:], truth[3:])
        assert "skewed" not in made["log"]
    else:
        assert "“a” is so skewed" in made["log"] and made["log"].count("skewed") == 1
    assert applied(made, layer)[0] == found


def test_a_model_meets_other_spellings_new_categories_and_an_image():
    _, made = cluster(row_of(c=["01", "01", "02", "x"], v=[0, 1, 9, 9]), "cv", OUTPUT_MODEL=True)
    found, log = applied(made, row_of(V=[None, None, 8, 0], C=[2, 1, 5, 5]))
    assert found == [2, 1, 2, 1]
    assert "has not seen: “5”" in log
    image = [raster(np.ones((4, 3, 3)))]
    assert "Apply it to features" in refusal("applymodel", MODEL=made["OUTPUT_MODEL"], INPUT=image)


def test_a_ranked_model_maps_pixels_and_refuses_damage():
    image, truth = landscape()
    layer, image = vector([box(5 * i, 0, 5, 60) for i in range(12)]), [raster(image)]
    _, made = cluster(layer, "", 3, RASTERS=image, SCALING="rank", OUTPUT_MODEL=True)
    mapped = run("applymodel", INPUT=image, MODEL=made["OUTPUT_MODEL"])
    assert np.array_equal(pixels(mapped["OUTPUT"]), truth + 1)
    stored = json.loads(Path(made["OUTPUT_MODEL"]).read_text())
    stored["classifier"]["curves"][0]["knots"][0].reverse()
    broken = text_file(json.dumps(stored), ".json")
    assert "damaged" in refusal("applymodel", INPUT=image, MODEL=broken)


STORED = ROOT / "tests" / "stored" / "curved-kmeans-2.json"
OTHERS = {"income": [2.5, 1e4, None, 45, None], "soil": [None, "07", "02", None, None]}


def test_the_stored_model_of_ranks_and_categories():
    assert applied({"OUTPUT_MODEL": str(STORED)}, row_of(**OTHERS))[0] == [1, 2, 1, 2, None]


def test_any_damage_to_it_is_refused_or_still_gives_clusters():
    stored, rng = json.loads(STORED.read_text()), np.random.default_rng(0)
    layer, outcomes = row_of(**OTHERS), []
    for _ in range(400):
        text = json.dumps(damaged(stored, rng))
        try:
            legend = model_file.loads(text.encode(), "model").legend
            found, _ = applied({"OUTPUT_MODEL": text_file(text, ".json")}, layer)
            outcomes.append(set(found) <= {*legend.values, None})
        except (LandClassError, QgsProcessingException) as error:
            assert "Traceback" not in str(error)
    assert all(outcomes) and 10 < len(outcomes) < 100


def test_the_table_restarts_a_run_on_ranks_and_categories():
    layer, names, _ = mixed_layer()
    found, made = cluster(layer, names, 3, SCALING="rank", OUTPUT_TABLE=fresh(".csv"))
    assert cluster(layer, names, 3, SCALING="rank", INITIAL_MEANS=made["OUTPUT_TABLE"])[0] == found


def test_the_panels_record_lets_labelvector_name_a_typology():
    layer, names, truth = mixed_layer()
    given = {"INPUT": layer, "FIELDS": names, "CLUSTERS": 3, "SCALING": "rank"}
    (clusters,) = load("kmeansvector", ["OUTPUT"], **given)[1].values()
    values = read_origin(clusters).values
    assert values == {"FIELDS": names, "CATEGORY_FIELDS": ["soil"]}
    sites = {"SITES": stripe_sites((12, 24, 36)), "CLASS_FIELD": "cover", "OUTPUT_TABLE": True}
    for rule in ("balanced", "nearest"):
        made = run(
            "labelvector", INPUT=clusters, CLUSTER_FIELD="cluster", RULE=rule, **values, **sites
        )
        assert fields(made["OUTPUT"])["class"][3:] == [COVERS[one] for one in truth[3:]]
    assert "mean_soil=07" in fields(made["OUTPUT_TABLE"])
    QgsProject.instance().clear()


def test_a_classifier_learns_from_categories():
    rng = np.random.default_rng(0)
    soil = rng.choice(["clay", "loam", "sand", "peat"], 120)
    crop = np.where(np.isin(soil, ["clay", "sand"]), "wheat", "rice").tolist()
    layer = row_of(soil=soil, noise=rng.normal(size=120), crop=crop[:80] + [None] * 40)
    given = {"INPUT": layer, "FIELDS": ["soil", "noise"], "CLASS_FIELD": "crop"}
    made = run("classifyvector", **given, OUTPUT_MODEL=True)
    table = fields(made["OUTPUT"])
    assert table["class"] == crop == applied(made, layer)[0]
    assert np.median(table["confidence"][80:]) > 0.9
