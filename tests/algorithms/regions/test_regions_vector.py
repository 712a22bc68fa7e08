import re

import numpy as np
import published
import pytest
from helpers import ROOT, box, cells, fields, polygon, refusal, report, run, vector
from partitions import same_partition
from qgis.core import QgsGeometry, QgsRectangle, QgsVectorLayer
from zoning import groups_of, is_connected, mean_compactness, totals

from landclass.geodata.panel_state.made_from import read_origin

GUERRY = ["Crm_prs", "Crm_prp", "Litercy", "Donatns", "Infants", "Suicids"]
COUNTIES = ["HR90", "RD90", "PS90", "UE90", "DV90", "MA90"]
BOSTON = "boston-tracts/boston_tracts.gpkg"
TRACTS = ["CMEDV", "CRIM", "RM", "AGE", "LSTAT", "BB"]
PLAIN = {"CLEAN": False, "REFINE": False}


def regions(image, count, **options):
    image = image + np.random.default_rng(0).normal(0, 0.2, np.shape(image))
    made = run("regionsvector", INPUT=cells(v=image), FIELDS=["v"], REGIONS=count, **options)
    table = fields(made["OUTPUT"])
    return made, *(np.reshape(table[name], image.shape) for name in ("region", "cleanup"))


def river_and_lake():
    """West and east, a river through the west, and a lake in the east."""
    halves = np.tile(np.arange(20) >= 12, (20, 1))
    image = halves * 5.0
    image[:, 6], image[8:10, 15:17] = 60, -60
    return image, halves


@pytest.mark.parametrize("many", [10, 1000])
def test_river_and_lake_use_up_no_region(many, monkeypatch):
    monkeypatch.setattr("landclass.geodata.vector.units._MANY_NODES", many)
    image, halves = river_and_lake()
    made, region, fate = regions(image, 2, OUTPUT_HTML=True)
    assert same_partition(region, halves)
    assert np.array_equal(fate == "barrier", image == 60)
    assert np.array_equal(fate == "island", image == -60)
    assert (made["ISLANDS_REMOVED"], made["BARRIERS_REMOVED"], made["REGION_COUNT"]) == (1, 1, 2)
    assert not same_partition(regions(image, 2, CLEAN=False)[1], halves)


def test_a_lake_counts_in_no_mean_and_in_no_later_test():
    results, _, _ = regions(river_and_lake()[0], 2, OUTPUT_REGIONS=True, REFINE=False)
    assert fields(results["OUTPUT_REGIONS"])["mean_v"] == pytest.approx([0, 5], abs=0.05)
    tested = run("evaluateregions", INPUT=results["OUTPUT"], REGION_FIELD="region", FIELDS=["v"])
    assert tested["R2"] == pytest.approx(results["R2"])
    assert fields(tested["OUTPUT"])["diff_v"] == pytest.approx([-5], abs=0.05)


def test_the_great_lakes_leave_no_trace(data):
    folder = data / "north-america-ndvi"
    results = run(
        "regionsvector",
        INPUT=str(folder / "half_degree_grid.gpkg"),
        RASTERS=[str(folder / "ndvi_monthly_conus.tif")],
        OUTPUT_REGIONS=True,
    )
    layer = QgsVectorLayer(results["OUTPUT"])

    def cell(x, y):
        return next(layer.getFeatures(QgsRectangle(x, y, x + 0.01, y + 0.01)))

    iowa, superior, ontario = cell(-93.6, 42.1), cell(-87.6, 47.6), cell(-77.6, 43.6)
    assert superior["cleanup"] == ontario["cleanup"] == "island"
    assert iowa["region"] not in (superior["region"], ontario["region"])
    assert superior["region"] == cell(-87.6, 49.4)["region"]
    assert fields(results["OUTPUT_REGIONS"])["mean_ndvi.7"][iowa["region"] - 1] > 7000


def test_a_sharp_region_is_stable():
    """A sharp western third, and a flat rest that must be cut somewhere."""
    image = np.tile(np.where(np.arange(12) < 4, 9.0, 0), (8, 1))
    given = {"INPUT": cells(v=image), "FIELDS": ["v"], "MIN_SIZE": 32}
    results = run("zonesvector", **given, RERUNS=2)
    stability = np.reshape(fields(results["OUTPUT"])["stability"], image.shape)
    assert stability[:, :4].min() == 1
    assert results["STABILITY"] == pytest.approx(stability.mean())
    assert regions(image, 2, RERUNS=1, REFINE=False)[0]["STABILITY"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"WEIGHTING": "area", "WEIGHT_FIELD": "v"}, "WEIGHT_FIELD would have no effect"),
        ({"MIN_SIZE_BY": "hectares", "SIZE_FIELD": "v"}, "SIZE_FIELD would have no effect"),
        ({"CLEAN": False, "BARRIER_SIZE": 5}, "BARRIER_SIZE would have no effect"),
        ({"REFINE": False, "COMPACTNESS": 0.9}, "COMPACTNESS would have no effect"),
        ({"LINKS_ONLY": True}, "LINKS_ONLY would have no effect"),
        ({"SUBREGIONS": 3}, "cannot be 3 where there are 10 regions"),
        ({"RATE_COUNT": "v"}, "needs both"),
    ],
)
def test_a_setting_that_could_take_no_effect_is_refused(options, message):
    assert message in refusal(
        "regionsvector", INPUT=cells(v=[[1.0, 2, 3]]), FIELDS=["v"], **options
    )


def test_a_river_across_two_regions_is_shared_between_them():
    halves = np.tile(np.arange(20) >= 10, (20, 1))
    image = halves * 5.0
    image[9] = 60
    assert same_partition(regions(image, 2)[1], halves)


def test_a_strip_between_unlike_regions_does_not_fuse_them():
    image = np.tile(np.where(np.arange(20) >= 10, 9.0, 0), (20, 1))
    image[:, 9] = 60
    made, region, fate = regions(image, 2)
    assert same_partition(np.delete(region, 9, 1), np.delete(image, 9, 1))
    assert set(fate[:, 9]) == {"island"}
    assert made["BARRIERS_REMOVED"] == 0


def with_a_diced_cell(spread, **columns):
    """Two halves of 8 by 8 cells, in which one cell is cut into 25 of another value."""
    rng = np.random.default_rng(0)
    places = [(column, row) for column, row in np.ndindex(8, 8) if (column, row) != (1, 3)]
    shapes = [box(*place) for place in places]
    shapes += [box(1 + column / 5, 3 + row / 5, 0.2, 0.2) for column, row in np.ndindex(5, 5)]
    land = [5.0 * (column > 3) + rng.normal(0, 0.5) for column, _ in places]
    return vector(shapes, v=[*land, *rng.normal(20, spread, 25)], **columns)


@pytest.mark.parametrize(
    ("spread", "options", "absorbed"),
    [
        (1, {}, 0),
        (0, {}, 25),
        (1, {"SIZE_FIELD": "people"}, 25),
        (1, {"ISLAND_SIZE": 0.2, "SIZE_UNIT": "hectares"}, 25),
    ],
    ids=["a town", "a lake in pieces", "where nobody lives", "by area alone"],
)
def test_what_is_small_in_area_goes_only_if_it_matters_little(spread, options, absorbed):
    layer = with_a_diced_cell(spread, people=[9] * 63 + [0] * 25)
    made = run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=2, REFINE=False, **options)
    assert fields(made["OUTPUT"])["cleanup"].count("island") == absorbed


def test_borders_and_the_maximum_hold_even_if_that_takes_more_regions():
    layer = cells(
        v=np.random.default_rng(0).normal(size=(6, 6)), state=np.tile(list("aabbcc"), (6, 1))
    )
    given = {"INPUT": layer, "FIELDS": ["v"], "REGIONS": 2, "WITHIN_FIELD": "state"}
    three, six = run("regionsvector", **given), run("regionsvector", **given, MAX_SIZE=6)
    assert (
        "3 regions and not 2: each area whose border may not be crossed needs one" in three["log"]
    )
    for made, sizes in ((three, [12] * 3), (six, [6] * 6)):
        assert list(map(len, groups_of(made))) == sizes
        assert all(len({one["state"] for one in group}) == 1 for group in groups_of(made))


def test_scattered_fields_make_up_regions_between_them():
    places = list(np.ndindex(12, 6))
    layer = vector([box(2 * c, 2 * r) for c, r in places], v=[9.0 * (c > 3) for c, _ in places])
    made = run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=2)
    assert made["R2"] > 0.6


def test_dissolved_regions_and_merge_table():
    layer = cells(v=[[0.0, 2, 10, 14]])
    made = run(
        "regionsvector",
        INPUT=layer,
        FIELDS=["v"],
        REGIONS=2,
        SCALING="none",
        OUTPUT_REGIONS=True,
        OUTPUT_TREE=True,
    )
    assert made["R2"] == pytest.approx(121 / 131)
    assert fields(made["OUTPUT_REGIONS"])["mean_v"] == [1, 12]
    assert [f.geometry().area() for f in QgsVectorLayer(made["OUTPUT_REGIONS"]).getFeatures()] == [
        1800
    ] * 2
    tree = fields(made["OUTPUT_TREE"])
    assert tree["cost"] == pytest.approx([2, 8, 121])
    assert (
        {tree["feature_a"][0], tree["feature_b"][0]}
        == {tree["step_a"][2], tree["step_b"][2]}
        == {1, 2}
    )


def test_distance_weights_and_minimum_size():
    layer = cells(v=[[0.0, 4, 9, 30, 31]], people=[[1, 1, 50, 30, 30]], few=[[99, 99, 1, 99, 99]])

    def found(**options):
        settings = {"INPUT": layer, "FIELDS": ["v"], "SCALING": "none", **PLAIN, **options}
        return fields(run("regionsvector", **settings)["OUTPUT"])["region"]

    assert found(MAX_DISTANCE=4.5, LINKAGE="centroid") == [1, 1, 2, 3, 3]
    assert found(REGIONS=4) == [1, 2, 3, 4, 4]
    assert found(REGIONS=4, WEIGHT_FIELD="few") == [1, 2, 2, 3, 4]
    assert found(REGIONS=3, MIN_SIZE=30, SIZE_FIELD="people") == [1, 1, 1, 2, 3]
    assert found(REGIONS=5, MIN_SIZE=2) == [1, 1, 1, 2, 2]


def test_land_masses():
    shapes = (
        [box(c, 0, 1, 20) for c in range(4)]
        + [box(10 + c, 0, 1, 20) for c in range(3)]
        + [box(14, 0)]
    )
    layer = vector(shapes, v=[0.0, 0, 5, 5, 0, 0, 0, 5])
    table = fields(run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=3)["OUTPUT"])
    assert same_partition(table["region"], [1, 1, 2, 2, 3, 3, 3, 3])
    assert table["cleanup"] == [None] * 7 + ["detached"]
    one = run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=1, OUTPUT_HTML=True)
    assert fields(one["OUTPUT"])["cleanup"] == [None] * 4 + ["detached"] * 4
    assert "joined the nearest region" in report(one)
    lone = run(
        "regionsvector",
        INPUT=vector([box(0, 0)], v=[1.0]),
        FIELDS=["v"],
        OUTPUT_HTML=True,
        OUTPUT_TREE=True,
    )
    assert fields(lone["OUTPUT"])["region"] == [1]


def are_neighbours(one, other, **options):
    layer = vector([one, other], v=[0.0, 1])
    return (
        "separate pieces"
        not in run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=1, **options)["log"]
    )


@pytest.mark.parametrize(
    ("other", "rook", "queen"),
    [
        (box(4, 1, 4, 1), True, True),
        (box(4, 3.99, 4, 4), True, True),
        (box(4 + 1e-9, 1e-9, 4, 4), True, True),
        (box(4.002, 0, 4, 4), True, True),
        (box(3.7, 1, 4, 2), True, True),
        (box(4, 4, 4, 4), False, True),
        (box(4.001, 3.999, 4, 4), False, True),
        (polygon((4, 2), (8, 0), (8, 4)), False, True),
        (polygon((4, 0), (8, 0), (8, 4), (4, 4), (5, 2)), False, True),
        (box(4.3, 0, 4, 4), False, False),
    ],
)
def test_neighbours_on_imperfect_borders(other, rook, queen):
    assert are_neighbours(box(0, 0, 4, 4), other) == rook
    assert are_neighbours(box(0, 0, 4, 4), other, CONTIGUITY="queen") == queen


def test_tolerance_bridges_a_wider_gap():
    assert are_neighbours(box(0, 0, 4, 4), box(4.3, 0, 4, 4), TOLERANCE=10)


@pytest.mark.parametrize("many", [10, 100])
def test_order_of_features_changes_nothing(many, monkeypatch):
    monkeypatch.setattr("landclass.geodata.vector.units._MANY_NODES", many)
    rng = np.random.default_rng(0)
    values, order = rng.normal(size=64), rng.permutation(64)
    shapes = np.array([box(*divmod(i, 8)) for i in range(64)])
    first, second = (
        fields(
            run(
                "regionsvector",
                INPUT=vector(shapes[rows].tolist(), v=values[rows]),
                FIELDS=["v"],
                REGIONS=5,
            )["OUTPUT"]
        )["region"]
        for rows in (np.arange(64), order)
    )
    assert np.array(first)[order].tolist() == second


def test_surrogate_test_is_offered():
    made, _, _ = regions(
        np.tile(np.arange(12) // 4 % 2 * 2.0, (12, 1)),
        3,
        SURROGATES=19,
        REFINE=False,
        OUTPUT_HTML=True,
    )
    assert made["SURROGATE_P"] == 0.05
    assert "no proof" in report(made)


def test_evaluation_of_any_partition():
    layer = cells(zone=[list("aaabbbccc")], v=[[1.0, 2, 3, 11, 12, 13, 1.5, 2.5, 3.5]])
    made = run("evaluateregions", INPUT=layer, REGION_FIELD="zone", FIELDS=["v"], OUTPUT_HTML=True)
    assert made["F"] == pytest.approx(95.25)
    assert made["R2"] == pytest.approx(190.5 / 196.5)
    assert fields(made["OUTPUT"])["alike_in"] == [0, 1, 0]
    assert "even on noise" in report(made)


def test_plain_ward_on_guerry(data):
    made = run(
        "regionsvector",
        INPUT=str(data / "guerry/Guerry.shp"),
        FIELDS=GUERRY,
        REGIONS=5,
        CONTIGUITY="queen",
        **PLAIN,
    )
    assert made["R2"] == pytest.approx(0.4241728844, abs=1e-10)
    assert same_partition(
        fields(made["OUTPUT"])[made["FIELD"]],
        list(published.GUERRY_WARD),
    )


@pytest.mark.parametrize(
    ("name", "names", "count", "r_squared"),
    [
        ("guerry/Guerry.shp", GUERRY, 5, 0.4405),
        ("guerry/Guerry.shp", GUERRY, 10, 0.5995),
        ("nat-counties/natregimes.shp", COUNTIES, 10, 0.3773),
        ("nat-counties/natregimes.shp", COUNTIES, 50, 0.5675),
    ],
)
def test_with_no_compactness_regions_are_as_alike_as_ever(data, name, names, count, r_squared):
    made = run(
        "regionsvector",
        INPUT=str(data / name),
        FIELDS=names,
        REGIONS=count,
        CONTIGUITY="queen",
        CLEAN=False,
        COMPACTNESS=0,
    )
    assert made["R2"] >= r_squared
    assert made["REGION_COUNT"] == count


def test_default_regions_of_the_counties_beat_redcap_in_likeness_and_shape(data):
    made = run("regionsvector", INPUT=str(data / "nat-counties/natregimes.shp"), FIELDS=COUNTIES)
    assert made["R2"] >= 0.35
    assert mean_compactness(made, "ESRI:102004") >= 0.11
    assert all(map(is_connected, groups_of(made)))


@pytest.mark.parametrize(
    ("name", "names"),
    [(BOSTON, TRACTS), ("ny8-tracts/NY8_utm18.gpkg", ["PCTOWNHOME", "PCTAGE65P", "PEXPOSURE"])],
)
def test_cities_are_not_absorbed(data, name, names):
    made = run("regionsvector", INPUT=str(data / name), FIELDS=names)
    fate = fields(made["OUTPUT"])["cleanup"]
    assert fate.count(None) >= 0.95 * len(fate)
    assert made["R2"] >= 0.55


def test_units_with_null_values_connect_and_count_towards_the_minimum(data):
    sized = {"REGIONS": 506, "MIN_SIZE": 50_000, "SIZE_FIELD": "POP"}
    made = run("regionsvector", INPUT=str(data / BOSTON), FIELDS=[*TRACTS, "median"], **sized)
    assert min(totals(made, "POP")) >= 50_000
    assert all(map(is_connected, groups_of(made)))
    assert fields(made["OUTPUT"])["cleanup"].count("no value") == 0
    assert "17 features lack some values" in made["log"]
    assert "no way was found to fit in more" in made["log"]


def test_imperfect_coverages_give_the_same_regions(data):
    found = []
    for name in ("floatnoise", "seams"):
        features = sorted(
            QgsVectorLayer(str(data / f"england-lsoa/london_{name}.gpkg")).getFeatures(),
            key=lambda f: f["LSOA11CD"],
        )
        shapes = [QgsGeometry(feature.geometry()).asWkt() for feature in features]
        layer = vector(shapes, 4326, v=np.random.default_rng(0).normal(size=len(shapes)))
        found.append(
            fields(run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=40, **PLAIN)["OUTPUT"])[
                "region"
            ]
        )
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("version", "region_field", "layers"), [(2, None, {}), (3, "region_2", {"LINKS": "ferries"})]
)
def test_made_from(version, region_field, layers):
    layer = QgsVectorLayer("Polygon", "", "memory")
    sample = ROOT / "tests" / "stored" / f"made_from-{version}-regionsvector.json"
    layer.setCustomProperty("landclass/made_from", sample.read_text())
    origin = read_origin(layer)
    assert (origin.graph_options.size, origin.graph_options.within) == ("field:pop", "state")
    assert (origin.parameters["MIN_SIZE"], origin.parameters["SEED"], origin.regions) == (
        "3",
        "7",
        2,
    )
    assert (origin.results.get("region"), origin.layers) == (region_field, layers)


def test_a_large_layer_is_pictured_from_coarser_outlines(monkeypatch):
    def picture():
        layer = cells(v=np.repeat([[0.0, 0.1, 5.0, 5.1]], 3, axis=0))
        made = run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=2, OUTPUT_HTML=True)
        return re.search(r'base64,([^"]+)', report(made))[1]

    exact = picture()
    monkeypatch.setattr("landclass.geodata.vector.features._MAX_VERTICES_HELD", 0)
    # The cells are four across, so their corners lie on this lattice.
    monkeypatch.setattr("landclass.geodata.vector.features._SKETCH_STEPS", 120)
    assert picture() == exact
