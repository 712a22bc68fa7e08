"""Recoding and correcting a class map."""

import json

import numpy as np
import pytest
from helpers import (
    box,
    legend_of,
    named_pixels,
    nodata_of,
    pixels,
    raster,
    refusal,
    run,
    text_file,
    vector,
)
from osgeo import gdal
from usual import HOLE, TRUTH, class_map, sites


def record_of(path):
    return json.loads(gdal.Open(path).GetMetadataItem("LANDCLASS"))


def merges(*rows):
    return text_file("\n".join(["class,merged", *rows]))


def trained_map():
    return run("labelraster", **class_map(), **sites())["OUTPUT"]


@pytest.mark.parametrize(
    ("rows", "legend", "stripes"),
    [
        (["forest,trees"], {1: "trees", 2: "urban", 3: "water"}, [1, 2, 3]),
        (["forest,land", "URBAN,land"], {1: "land", 3: "water"}, [1, 1, 3]),
        (["forest,water"], {2: "urban", 3: "water"}, [3, 2, 3]),
        (["forest,water", "water,forest"], {1: "forest", 2: "urban", 3: "water"}, [3, 2, 1]),
        (["forest,trees", "urban,forest"], {1: "forest", 3: "water", 4: "trees"}, [4, 1, 3]),
        (["water,70"], {1: "forest", 2: "urban", 70: "water"}, [1, 2, 70]),
        (["forest,No data", "urban,unclassified"], {3: "water", 254: "Unclassified"}, [0, 254, 3]),
    ],
)
def test_merges(rows, legend, stripes):
    made = run("recoderaster", INPUT=trained_map(), MERGE=merges(*rows))["OUTPUT"]
    assert legend_of(made) == legend
    assert (pixels(made) == np.array(stripes)[TRUTH]).all()


def test_a_renamed_map_keeps_its_colours_and_a_merged_one_its_training_sites():
    original = trained_map()
    before = record_of(original)
    renamed = record_of(run("recoderaster", INPUT=original, MERGE=merges("urban,x"))["OUTPUT"])
    assert renamed["legend"] == {**before["legend"], "names": ["forest", "x", "water"]}
    assert renamed["training"] == before["training"]
    merged = run("recoderaster", INPUT=original, MERGE=merges("urban,forest"))["OUTPUT"]
    assert record_of(merged)["training"] == {**before["training"], "cross_validated": None}
    assert run("accuracyraster", INPUT=merged, **sites())["INDEPENDENT"] is False


def test_a_new_scheme_gives_codes_and_colours():
    scheme = text_file("code,name,colour\n0,land,#112233\n-5,water,\n")
    given = {"MERGE": merges("1,land", "2,land", "3,water"), "NEW_SCHEME": scheme}
    made = run("recoderaster", **class_map(), **given)["OUTPUT"]
    assert record_of(made)["legend"] == {
        "codes": [-5, 0],
        "names": ["water", "land"],
        "made_up": False,
        "colours": ["#2b7bba", "#112233"],
    }
    assert (pixels(made) == np.array([0, 0, -5])[TRUTH]).all()


def test_areas_change_one_class_in_turn_and_never_nodata():
    original = raster(np.where(HOLE, 0, TRUTH + 1), 0)
    areas = vector(
        [box(10, 20, 40, 15), box(0, 0, 30, 22), box(55, 0, 5, 5)],
        wrong=["2", "3", None],
        right=["3", "quarry", "1"],
    )
    made = run("recoderaster", INPUT=original, AREAS=areas, FROM_FIELD="wrong", TO_FIELD="right")
    expected = np.array(["1", "2", "3"], object)[TRUTH]
    expected[20:30, 20:40], expected[20:22, 20:30], expected[:5, 55:] = "3", "quarry", "1"
    assert (named_pixels(made["OUTPUT"])[~HOLE] == expected[~HOLE]).all()
    assert (pixels(made["OUTPUT"])[HOLE] == nodata_of(made["OUTPUT"])).all()
    assert made["CORRECTED_HA"] == pytest.approx(225 * 0.09, rel=0.002)


def test_refusals():
    areas = vector([box(0, 0), box(1, 1)], wrong=["lake", "1"], right=["2", None], n=[1, 2])
    given, table = class_map(), merges("lake,1")
    assert "nothing to change" in refusal("recoderaster", **given)
    assert "has no class lake" in refusal("recoderaster", **given, MERGE=table)
    given["AREAS"] = areas
    assert "ids 2" in refusal("recoderaster", **given, TO_FIELD="right")
    assert "no class lake" in refusal("recoderaster", **given, TO_FIELD="n", FROM_FIELD="wrong")
