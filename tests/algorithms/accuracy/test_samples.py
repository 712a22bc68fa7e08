"""Samples by zone, on polygons, on a grid and for one class, through to their assessment."""

import numpy as np
import pytest
from helpers import NORTH, PIXEL, WEST, box, fields, polygon, raster, refusal, report, run, vector
from qgis.core import QgsVectorLayer
from sampling import labelled_sample, speckled

MAPPED, TRUTH = speckled(0.2)


def districts():
    """The north is in two parts, and the last ten rows are in no district."""
    shapes = [box(0, 0, 50, 50), box(50, 0, 50, 50), box(0, 50, 100, 39), box(0, 89, 100, 1)]
    zones = vector(shapes, district=["North", "North", "South", "Strip"])
    return {"ZONES": zones, "ZONE_FIELD": "district"}


def assessed(layer, sample, kind="raster", **options):
    given = {"SITES": sample, "CLASS_FIELD": "reference", "OUTPUT_HTML": True, **options}
    return run(f"accuracy{kind}", INPUT=layer, **given)


def places(sample):
    """Columns and rows."""
    x, y = np.transpose(
        [tuple(f.geometry().asPoint()) for f in QgsVectorLayer(sample).getFeatures()]
    )
    return (x - WEST) / PIXEL, (NORTH - y) / PIXEL


def by_zone(results, column):
    return np.array(fields(results["OUTPUT_BY_ZONE"])[column], float).reshape(-1, 3)


def test_zones_add_up_to_the_whole_and_a_thin_one_says_so():
    layer = raster(MAPPED)
    sample = labelled_sample(layer, TRUTH, COUNT=400)
    results = assessed(layer, sample, OUTPUT_BY_ZONE=True, **districts())
    table, area = fields(results["OUTPUT_BY_ZONE"]), by_zone(results, "area_ha")
    assert table["zone"][::3] == ["North", "South", "Strip", None]
    assert table["note"][::3] == [None, None, "too few points", None]
    assert np.nansum(area, axis=0) == pytest.approx(fields(results["OUTPUT"])["area_ha"])
    points = fields(sample)
    weight = np.array(points["stratum_ha"]) / [*map(points["stratum"].count, points["stratum"])]
    counted = (places(sample)[1] < 50) & (np.array(points["reference"]) == "2")
    assert area[0, 1] == pytest.approx(weight[counted].sum())
    true = np.outer([50, 39, 1, 10], [70, 25, 5]) * 0.09
    assert np.all(by_zone(results, "area_ha_low") < true)
    assert np.all(by_zone(results, "area_ha_high") > true)
    assert "too few for an estimate: Strip" in results["log"]
    assert "too few points" in report(results)


def test_a_sample_by_zone_gives_each_zone_its_own_area_with_its_training_sites():
    layer, given = raster(MAPPED), {"TRAINING_SITES": vector([box(60, 0, 20, 20)]), **districts()}
    sample = labelled_sample(layer, TRUTH, COUNT=400, **given)
    results = assessed(layer, sample, OUTPUT_BY_ZONE=True, **given)
    area = by_zone(results, "area_ha")
    assert area.sum(axis=1) == pytest.approx([450, 351, 9, 90], rel=1e-3)
    assert area.sum(axis=0) == pytest.approx(fields(results["OUTPUT"])["area_ha"])
    assert np.all(by_zone(results, "area_ha_high")[2] < 9)
    assert fields(sample)["zone"].count("Strip") >= 20


def test_a_zone_says_how_much_of_it_the_map_covers():
    shapes = [box(0, 0, 50, 100), box(50, 0, 200, 100), box(300, 0, 10, 10)]
    given = {"ZONES": vector(shapes, name=["In", "Across", "Away"]), "ZONE_FIELD": "name"}
    layer = raster(MAPPED)
    results = assessed(layer, labelled_sample(layer, TRUTH, COUNT=90), OUTPUT_BY_ZONE=True, **given)
    assert by_zone(results, "mapped_share")[:, 0] == pytest.approx([0.25, 0, 1], abs=1e-3)
    assert fields(results["OUTPUT_BY_ZONE"])["note"][::3] == [None, "not on the map", None]
    assert "no data in these zones: Away" in report(results)
    assert report(results).count("Away") == 1


def test_a_rare_class_gets_its_points_in_a_sample_by_zone():
    image = np.ones((100, 100), np.uint8)
    image[:, 7] = 2
    sample = run("samplesites", INPUT=raster(image), COUNT=300, **districts())["OUTPUT"]
    classes = fields(sample)["stratum_cl"]
    assert len(classes) == 300 and 30 <= classes.count("2") <= 35


def test_zones_that_overlap_are_refused():
    zones = vector([box(0, 0, 60, 100), box(40, 0, 60, 100)])
    assert "overlap" in refusal("samplesites", INPUT=raster(MAPPED), ZONES=zones)


def test_a_polygon_map_is_sampled_by_its_exact_areas():
    halves = [polygon((0, 0), (100, 0), (0, 100)), polygon((100, 0), (100, 100), (0, 100))]
    given = {"MAP_FIELD": "cover", **districts()}
    layer = vector([*halves, box(200, 0, 5, 5)], cover=[1, 2, None])
    sample = labelled_sample(layer, TRUTH, COUNT=300, **given)
    points, (column, row) = fields(sample), places(sample)
    assert points["stratum_cl"] == np.where(column + row < 100, "1", "2").tolist()
    assert points["stratum_ha"][points["stratum"].index("1 in zone 1")] == pytest.approx(
        337.5, 1e-3
    )
    results = assessed(layer, sample, "vector", OUTPUT_BY_ZONE=True, **given)
    assert by_zone(results, "area_ha").sum(axis=1) == pytest.approx([450, 351, 9, 90], rel=1e-3)
    assert results["OVERALL_LOW"] < 0.455 + 0.20625 < results["OVERALL_HIGH"]
    plain = labelled_sample(layer, TRUTH, COUNT=40, MAP_FIELD="cover")
    assert "Olofsson" in assessed(layer, plain, "vector", MAP_FIELD="cover")["log"]


@pytest.mark.parametrize("design", ["stratified", "systematic"])
def test_points_on_polygons_in_degrees_are_even_on_the_ground(design):
    layer = vector(["POLYGON ((0 0, 20 0, 20 80, 0 80, 0 0))"], 4326, cover=["a"])
    sample = run("samplesites", INPUT=layer, MAP_FIELD="cover", DESIGN=design, COUNT=1500)["OUTPUT"]
    latitude = NORTH - PIXEL * places(sample)[1]
    assert np.mean(latitude < 30) == pytest.approx(0.5 / np.sin(np.radians(80)), abs=0.04)


def test_a_systematic_sample_is_a_grid_with_a_random_start():
    layer, starts = raster(np.where(np.arange(100) < 80, MAPPED, 0), 0), set()
    for seed, size in enumerate([{"COUNT": 80}, {"SPACING": 300}]):
        sample = labelled_sample(layer, TRUTH, DESIGN="systematic", SEED=seed, **size)
        column, row = places(sample)
        assert len(column) == 80
        assert {*np.diff(np.unique(column)), *np.diff(np.unique(row))} == {10}
        starts.add((column.min(), row.min()))
    assert len(starts) == 2
    assert "a systematic sample" in assessed(layer, sample)["log"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"SPACING": 100}, "SPACING is for the systematic design"),
        ({"DESIGN": "random", "TARGET_CLASS": "1"}, "TARGET_CLASS is for the stratified"),
        ({"TARGET_CLASS": "loss"}, "no class “loss”. Choose from 1, 2, 3"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(given, cause):
    assert cause in refusal("samplesites", INPUT=raster(MAPPED), **given)


def test_a_sample_for_one_class_favours_it_and_its_border():
    image = np.ones((100, 100), np.uint8)
    image[38:62, 38:62], image[40:60, 40:60], image[:4] = 2, 3, 4
    sample = run("samplesites", INPUT=raster(image), TARGET_CLASS="3")["OUTPUT"]
    points = np.bincount(list(map(int, fields(sample)["stratum"])))
    density = points[1:] / np.bincount(image.ravel())[1:]
    assert points.sum() == 500
    assert min(density[1], density[2]) > 3 * density[0]


def test_unanswered_points_are_bounded_and_each_figure_has_one_interval():
    layer = raster(TRUTH)
    sample = labelled_sample(layer, TRUTH, blank=range(1, 11), COUNT=60, MIN_PER_CLASS=20)
    results = assessed(layer, sample)
    blank_share = sum(fields(sample)["stratum_ha"][:10]) / 20 / 900
    assert (results["OVERALL"], results["UNANSWERED"], results["OVERALL_BEST"]) == (1, 10, 1)
    assert results["OVERALL_WORST"] == pytest.approx(1 - blank_share, rel=1e-3)
    assert f"its accuracy is {results['OVERALL_WORST']:.1%}" in report(results)
    assert "half-width" not in report(results)
