"""Which classes of a map and its reference are taken for the same, and on which ground."""

import numpy as np
import pytest
from helpers import NORTH, WEST, box, fields, raster, refusal, report, run, text_file, vector
from osgeo import gdal
from qgis.core import QgsPalettedRasterRenderer, QgsRasterLayer
from qgis.PyQt.QtGui import QColor

CODES = np.array([[1, 2, 3, 4]], np.uint8)
OURS, THEIRS = ("Forest", "Water", "Urban", "Crop"), ("Wetland", "Water", "Bare soil", "Snow")


def named(codes, names, first=1):
    with gdal.Open(path := raster(codes), gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetCategoryNames([""] * first + list(names))
    return path


def styled(codes, names):
    layer = QgsRasterLayer(raster(codes))
    rows = [QgsPalettedRasterRenderer.Class(c, QColor("red"), n) for c, n in enumerate(names, 1)]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, rows))
    return layer


def overall(layer, reference, **options):
    return run("accuracyraster", INPUT=layer, REFERENCE=reference, **options)["OVERALL"]


@pytest.mark.parametrize("make", [named, styled])
def test_two_legends_are_matched_by_name(make):
    made = run("accuracyraster", INPUT=make(CODES, OURS), REFERENCE=make(CODES, THEIRS))
    assert made["OVERALL"] == 0.25
    assert ": Wetland, Bare soil, Snow. These are not in" in made["log"]
    assert ": Forest, Urban, Crop." in made["log"]
    assert overall(make(CODES, OURS), make(CODES[:, ::-1], OURS[::-1])) == 1


def test_a_code_counts_where_one_side_has_no_name():
    for other in (raster(CODES), named(CODES, [f"Class {code}" for code in range(1, 5)])):
        assert overall(named(CODES, OURS), other) == overall(other, named(CODES, OURS)) == 1


@pytest.mark.parametrize("side", ["map", "Reference"])
def test_a_table_translates_one_side_alone(side):
    table = text_file(f"class,merged,side\n1,2,{side}\n2,1,{side}\n")
    assert overall(raster(CODES), raster([[2, 1, 3, 4]]), MERGE=table) == 1
    assert overall(named(CODES, OURS), raster([[2, 1, 3, 4]]), MERGE=table) == 1
    assert overall(raster(CODES), raster(CODES), MERGE=table) == 0.5


def test_the_codes_of_a_merge_table_spare_a_map_that_is_merged_already():
    table = text_file("class,merged\n1,town\n2,town\n3,wood\n4,lake\n")
    merged = named(np.array([[1, 1, 2, 3]], np.uint8), ("town", "wood", "lake"))
    assert overall(merged, raster(CODES), MERGE=table) == 1
    assert overall(raster(CODES), merged, MERGE=table) == 1


def test_a_side_must_be_one():
    options = {"INPUT": raster(CODES), "REFERENCE": raster(CODES)}
    table = text_file("class,merged,side\n1,2,left\n")
    assert "row 2: “left” is no side" in refusal("accuracyraster", MERGE=table, **options)


@pytest.mark.parametrize("field", ["surveyor", "surveyor_name", "name"])
def test_a_text_field_that_happens_to_pair_with_the_codes_decides_nothing(field):
    def sites(row, people):
        shapes = [box(column, row) for column in range(4)]
        return {"SITES": vector(shapes, id=[1, 1, 2, 2], **{field: people}), "CLASS_FIELD": "id"}

    layer = run("labelraster", INPUT=raster([[1, 1, 2, 2]] * 2), **sites(0, list("AABB")))["OUTPUT"]
    assert run("accuracyraster", INPUT=layer, **sites(1, list("BBAA")))["OVERALL"] == 1


def test_codes_that_two_legends_name_differently_are_refused_until_a_scheme_says_which():
    sites = vector([box(0, 0), box(1, 0)], id=[1, 2], label=("Woods", "Lakes"))
    given = {"INPUT": named(CODES, OURS), "SITES": sites, "CLASS_FIELD": "id"}
    assert "1 is “Forest” and “Woods”" in refusal("accuracyraster", **given)
    scheme = text_file("code,name\n1,Forest\n2,Water\n")
    assert run("accuracyraster", SCHEME=scheme, **given)["OVERALL"] == 1


def test_an_answer_among_codes_counts():
    shapes = [box(column, 0) for column in range(31)]
    sites = vector(shapes, cover=[*"123" * 10, "other"])
    layer = named(np.array([[1, 2, 3] * 11], np.uint8), OURS)
    made = run("accuracyraster", INPUT=layer, SITES=sites, CLASS_FIELD="cover")
    assert made["OVERALL"] == pytest.approx(30 / 31)


def test_a_test_that_misses_most_classes_has_no_headline():
    sites = vector([box(0, 0)], cover=["Forest"])
    given = {"SITES": sites, "CLASS_FIELD": "cover", "OUTPUT_HTML": True}
    made = run("accuracyraster", INPUT=named(CODES, OURS), **given)
    top = report(made).split("<body>")[1].split("<h2>")[0]
    assert "3 of the map&#x27;s 4 classes: Water, Urban, Crop" in top
    assert "100" not in top + made["log"]
    assert set(fields(made["OUTPUT"])["overall"]) == {None}
    assert {made[name] for name in ("OVERALL", "OVERALL_LOW", "OVERALL_HIGH", "KAPPA")} == {None}


def test_a_random_sample_that_misses_rare_classes_keeps_its_headline():
    sites = vector([box(0, 0)], cover=["Forest"])
    given = {"SITES": sites, "CLASS_FIELD": "cover", "DESIGN": "random"}
    assessed = run("accuracyraster", INPUT=named(CODES, OURS), **given)
    assert assessed["OVERALL"] == 1 and assessed["OVERALL_LOW"] < 0.5


def test_a_raster_of_several_maps_is_refused_and_one_with_a_confidence_is_read():
    classes = np.tile(CODES, (40, 10))
    assert "band 2 could be a map" in refusal("samplesites", INPUT=raster([classes, 5 - classes]))
    confidence = np.random.default_rng(0).integers(0, 101, classes.shape)
    made = run("accuracyraster", INPUT=raster([classes, confidence]), REFERENCE=raster(classes))
    assert made["OVERALL"] == 1
    assert "read from the first" in made["log"]


def test_a_class_called_unclassified_is_none():
    blank = named([[0, 2, 3, 4]], ("Unclassified", *OURS), first=0)
    assert overall(named(CODES, OURS), blank) == 1
    made = run("accuracyraster", INPUT=blank, REFERENCE=named(CODES, OURS))
    assert (made["OVERALL"], made["UNCLASSIFIED"]) == pytest.approx((0.75, 0.25))
    assert overall(named([[0, 2, 3, 4]], ("No data", *OURS), first=0), named(CODES, OURS)) == 1
    sites = vector([box(0, 0), box(1, 0), box(2, 0)], cover=["unclassified", "water", "urban"])
    made = run("accuracyraster", INPUT=named(CODES, OURS), SITES=sites, CLASS_FIELD="cover")
    assert made["OVERALL"] == 1


@pytest.mark.parametrize("kind", ["raster", "vector"])
@pytest.mark.parametrize("reference", ["REFERENCE", "SITES"])
def test_masking_the_bad_half_of_a_map_gains_nothing(kind, reference):
    first, second = raster([[1, 1, 2, 2]] * 2), raster([[1, 1, 0, 0]] * 2, 0)
    if kind == "vector":
        first, second = (vector([box(0, 0, 2, 2), box(2, 0, 2, 2)], k=[1, k]) for k in (2, None))
    truth = {
        "REFERENCE": raster([[1] * 4] * 2),
        "SITES": vector([box(0, row, 4) for row in range(2)], cover=[1, 1]),
    }
    options = {"MAP_FIELD": "k", "CLASS_FIELD": "cover", reference: truth[reference]}
    made = run(f"accuracy{kind}", INPUT=first, SECOND_MAP=second, **options)
    assert (made["OVERALL"], made["DIFFERENCE"]) == pytest.approx((0.5, 0), abs=1e-5)


def test_every_pixel_of_a_finer_reference_counts():
    truth = np.full((30, 30), 2, np.uint8)
    truth[1::3, 1::3] = 1
    reference = raster(truth, transform=(WEST - 60, 10, 0, NORTH + 30, 0, -10))
    made = run("accuracyraster", INPUT=raster(np.ones((2, 3), np.uint8)), REFERENCE=reference)
    assert made["OVERALL"] == pytest.approx(1 / 9)
    assert fields(made["OUTPUT"])["total"] == [6, 48]
    assert fields(made["OUTPUT"])["mapped_ha"] == pytest.approx([0.54, 0], rel=1e-3)


def test_cluster_numbers_are_not_matched_with_class_codes():
    clusters = run("kmeansraster", INPUT=[raster([[1.0, 1, 9, 9]])], CLUSTERS=2)["OUTPUT"]
    truth = raster([[2, 2, 1, 1]])
    assert "Label it first" in refusal("accuracyraster", INPUT=clusters, REFERENCE=truth)
    table = text_file("class,merged,side\n1,2,map\n2,1,map\n")
    assert overall(clusters, truth, MERGE=table) == overall(clusters, clusters) == 1


def test_a_reference_elsewhere_is_told_from_one_with_no_data():
    elsewhere = raster(CODES, transform=(0, 60, 0, 0, 0, -60))
    assert "does not overlap" in refusal("accuracyraster", INPUT=raster(CODES), REFERENCE=elsewhere)
    halves = {"INPUT": raster([[1, 0]], 0), "REFERENCE": raster([[0, 1]], 0)}
    assert "CRS" not in refusal("accuracyraster", **halves)
