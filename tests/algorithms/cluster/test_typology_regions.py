"""Regions and zones take categories, weights, gaps and skewed values as k-means does."""

import numpy as np
import pytest
from helpers import ROOT, cells, fields, report, run
from partitions import same_partition
from qgis.core import QgsVectorLayer

from landclass.geodata.panel_state.made_from import read_origin

ROW, COLUMN = np.indices((8, 8))
NORTH, WEST = ROW < 4, COLUMN < 4
HALVES = {
    "regionsvector": {"REGIONS": 2, "CLEAN": False},
    "zonesvector": {"GOAL": "equal", "ZONES": 2},
}
both = pytest.mark.parametrize("name", HALVES)


def halves(name, layer, **settings):
    outlines = f"OUTPUT_{name.removesuffix('vector').upper()}"
    made = run(name, INPUT=layer, **HALVES[name], **settings, **{outlines: True})
    made["outlines"] = made[outlines]
    return np.array(fields(made["OUTPUT"])[made["FIELD"]]), made


@both
@pytest.mark.parametrize(("weights", "truth"), [("soil=5", NORTH), ("v=5", WEST), ("v=0", NORTH)])
def test_weights_decide_between_a_category_and_a_number(name, weights, truth):
    layer = cells(soil=np.where(NORTH, "02", "07"), v=WEST * 9.0)
    given = {"FIELDS": ["soil", "v"], "VARIABLE_WEIGHTS": weights}
    found, made = halves(name, layer, **given, OUTPUT_HTML=True)
    assert same_partition(found, truth.ravel())
    assert ("02 (100%)" if truth is NORTH else "02 (50%), 07 (50%)") in report(made)
    again = run("evaluateregions", INPUT=made["OUTPUT"], REGION_FIELD=made["FIELD"], **given)
    assert again["R2"] == pytest.approx(made["R2"])


@both
def test_coded_fields_alone_are_enough(name):
    layer = cells(code=np.where(NORTH, 3, 4))
    _, made = halves(name, layer, CATEGORY_FIELDS=["code"], OUTPUT_HTML=True)
    assert made["R2"] == pytest.approx(1)
    table = fields(made["outlines"])
    assert dict(zip(table["mode_code"], table["mean_code=3"])) == {"3": 1, "4": 0}


@both
def test_a_unit_goes_by_the_values_that_it_has(name):
    odd = (ROW + COLUMN) % 2 == 1
    layer = cells(a=np.where(odd, np.nan, WEST * 2.0), b=np.where(odd, WEST * 6.0, np.nan))
    found, made = halves(name, layer, FIELDS=["a", "b"], OUTPUT_HTML=True)
    assert same_partition(found, WEST.ravel())
    table = fields(made["outlines"])
    assert (table["mean_a"], table["mean_b"]) == ([0, 2], [0, 6])


@both
def test_the_evaluation_repeats_the_r_squared_of_units_with_gaps(name):
    a, b = WEST * 3.0 + np.random.default_rng(0).normal(size=(2, 8, 8))
    given = {"FIELDS": ["a", "b"]}
    _, made = halves(name, cells(a=np.where(ROW < 2, np.nan, a), b=b), **given)
    again = run("evaluateregions", INPUT=made["OUTPUT"], REGION_FIELD=made["FIELD"], **given)
    assert again["R2"] == pytest.approx(made["R2"])


@both
def test_a_skewed_variable_is_named_and_ranks_tame_it(name):
    v = WEST * 9.0 + np.random.default_rng(0).random((8, 8))
    v[0, 0] = 1e6
    assert "“v” is so skewed" in halves(name, cells(v=v), FIELDS=["v"])[1]["log"]
    for scaling in ("rank", "robust"):
        found, made = halves(name, cells(v=v), FIELDS=["v"], SCALING=scaling)
        assert same_partition(found, WEST.ravel()) and "so skewed" not in made["log"]


def test_the_stored_record_of_categories_and_weights():
    text = (ROOT / "tests" / "stored" / "made_from-2-typology.json").read_text()
    layer = QgsVectorLayer("Polygon", "", "memory")
    layer.setCustomProperty("landclass/made_from", text)
    found = read_origin(layer)
    assert (found.coded, found.weights, found.graph_options.scaling) == (["c"], {"v": 0.5}, "rank")
    for wrong in ("null", '"x"', "-1", "[]", "{}", "NaN", "1e999"):
        layer.setCustomProperty("landclass/made_from", text.replace('"v": 0.5', f'"v": {wrong}'))
        assert read_origin(layer) is None
