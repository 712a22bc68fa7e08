import numpy as np
import pytest
from helpers import box, cells, fields, point, refusal, report, run, vector
from partitions import same_partition
from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QSize
from toolbox import load
from zoning import groups_of, is_connected, mean_compactness, totals

BOSTON = (
    "boston-tracts/boston_tracts.gpkg",
    "POP",
    ["CMEDV", "CRIM", "RM", "AGE", "LSTAT", "BB"],
    "EPSG:26986",
)
COUNTIES = (
    "nat-counties/natregimes.shp",
    "PO90",
    ["HR90", "RD90", "PS90", "UE90", "DV90", "MA90"],
    "ESRI:102004",
)
NY8 = "ny8-tracts/NY8_bna_utm18.gpkg", "POP8", None, "EPSG:32618"


@pytest.fixture(autouse=True)
def empty_project():
    yield
    QgsProject.instance().clear()


def real(data, layer, **options):
    """A run whose zones have been checked against their geometry, and their totals."""
    path, size, names, crs = layer
    made = run("zonesvector", INPUT=str(data / path), SIZE_FIELD=size, FIELDS=names, **options)
    assert all(map(is_connected, groups_of(made)))
    assert made["MEAN_COMPACTNESS"] == pytest.approx(mean_compactness(made, crs), rel=0.01)
    return made, np.array(totals(made, size))


@pytest.mark.parametrize(
    ("layer", "least", "count"), [(BOSTON, 50_000, 51), (NY8, 20_000, 49), (COUNTIES, 500_000, 350)]
)
def test_the_most_zones_of_real_layers(data, layer, least, count):
    made, sizes = real(data, layer, MIN_SIZE=least)
    assert made["ZONE_COUNT"] == len(sizes) >= count
    assert made["SMALLEST"] == sizes.min() >= least


def test_at_pygeodas_count_zones_are_more_alike_and_more_compact(data):
    made, sizes = real(data, BOSTON, MIN_SIZE=50_000, ZONES=44, WEIGHTING="equal")
    assert (len(sizes), sizes.min() >= 50_000) == (44, True)
    assert made["R2"] > 0.629
    assert made["MEAN_COMPACTNESS"] > 0.233


@pytest.mark.parametrize(("layer", "count"), [(BOSTON, 10), (COUNTIES, 20)])
def test_equal_zones_of_real_layers(data, layer, count):
    made, sizes = real(data, layer, GOAL="equal", ZONES=count, SIZE_TOLERANCE=2)
    assert len(sizes) == count
    assert np.abs(sizes / sizes.mean() - 1).max() <= 0.02
    assert made["MEAN_COMPACTNESS"] >= 0.25


def test_equal_zones_of_a_strip_are_its_squares():
    layer = cells(n=np.ones((3, 12)))
    made = run(
        "zonesvector", INPUT=layer, GOAL="equal", ZONES=4, OUTPUT_ZONES=True, OUTPUT_HTML=True
    )
    assert (
        fields(made["OUTPUT"])["zone"] == np.kron([[1, 2, 3, 4]], np.ones((3, 3))).ravel().tolist()
    )
    zones = fields(made["OUTPUT_ZONES"])
    assert (zones["zone"], zones["units"], zones["total"]) == ([1, 2, 3, 4], [9] * 4, [9] * 4)
    assert zones["compactness"] == pytest.approx([np.pi / 4] * 4, rel=1e-4)
    assert made["R2"] is None
    assert ">0.785<" in report(made)
    assert ">Total<" not in report(made)


def test_zones_follow_the_values_where_sizes_leave_room():
    stripes = np.tile(np.arange(8) // 2 % 2 * 9.0, (8, 1))
    made = run("zonesvector", INPUT=cells(v=stripes), FIELDS=["v"], MIN_SIZE=16)
    assert made["R2"] == pytest.approx(1)


def test_no_zone_crosses_a_border_and_the_count_is_shared_by_size():
    state = np.tile(np.where(np.arange(8) < 2, "west", "east"), (6, 1))
    made = run(
        "zonesvector",
        INPUT=cells(state=state),
        GOAL="equal",
        ZONES=4,
        WITHIN_FIELD="state",
        OUTPUT_ZONES=True,
    )
    assert [{one["state"] for one in group} for group in groups_of(made)] == [{"east"}] * 3 + [
        {"west"}
    ]
    assert fields(made["OUTPUT_ZONES"])["within"] == ["east"] * 3 + ["west"]


def test_null_values_and_sizes_keep_their_place_and_an_island_joins():
    layer = vector(
        [box(column, 0) for column in (0, 1, 2, 3, 4, 5, 8)],
        v=[1.0, None, 1, 5, 5, 5, 5],
        people=[2, 3, 2, 3, None, 3, 1],
    )
    made = run("zonesvector", INPUT=layer, FIELDS=["v"], SIZE_FIELD="people", MIN_SIZE=7)
    table = fields(made["OUTPUT"])
    assert table["zone"] == [1, 1, 1, 2, 2, 2, 2]
    assert table["remark"] == [None, "no value", *[None] * 4, "detached"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the minimum size"),
        ({"GOAL": "equal"}, "Give the number of zones"),
        (
            {"GOAL": "equal", "ZONES": 3},
            "the largest with 50 where a zone should have 33.33: ids 3 of",
        ),
        ({"GOAL": "equal", "ZONES": 2}, "At best they are 40% off"),
        ({"GOAL": "equal", "ZONES": 9}, "allow 1 to 5 zones"),
        ({"MIN_SIZE": 10, "MAX_SIZE": 40}, "larger than the maximum size of 40: ids 3 of"),
        ({"MIN_SIZE": 101}, "less than the minimum size of 101"),
        ({"MIN_SIZE": 60, "MAX_SIZE": 70}, "cannot be shared out in parts of 60 to 70"),
        ({"MIN_SIZE": 60, "MAX_SIZE": 55}, "is above the maximum"),
        ({"MIN_SIZE": 25, "WITHIN_FIELD": "state"}, "ids 1, 2 of “layer” (in a). Lower it to 20"),
        ({"MIN_SIZE": 5, "WITHIN_FIELD": "state", "ZONES": 1}, "No fewer than 2 zones"),
    ],
)
def test_a_limit_that_cannot_hold_ends_the_run(options, message):
    layer = QgsVectorLayer(cells(people=[[10, 10, 50, 15, 15]], state=[list("aabbb")]), "layer")
    assert message in refusal("zonesvector", INPUT=layer, SIZE_FIELD="people", **options)


def test_points_in_two_fields():
    places = [(column + 30 * far, row) for far in (0, 1) for row in range(4) for column in range(8)]
    places.append(places[0])
    layer = vector(
        [point(*place) for place in places], v=[column % 30 // 4 * 5.0 for column, _ in places]
    )
    truth = [(column % 30 // 4, column // 30) for column, _ in places]
    zones = run("zonesvector", INPUT=layer, FIELDS=["v"], MIN_SIZE=16, OUTPUT_ZONES=True)
    regions = run(
        "regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=4, OUTPUT_TREE=True, OUTPUT_HTML=True
    )
    for made in (zones, regions):
        assert same_partition(fields(made["OUTPUT"])[made["FIELD"]], [2 * a + b for a, b in truth])
    outlines = [one.geometry() for one in QgsVectorLayer(zones["OUTPUT_ZONES"]).getFeatures()]
    assert [shape.area() for shape in outlines] == pytest.approx([16 * 900] * 4, rel=0.1)
    assert sorted(fields(zones["OUTPUT_ZONES"])["units"]) == [16, 16, 16, 17]


@pytest.mark.parametrize("rows", [256, 1], ids=["listed", "too many to list"])
def test_zone_borders_are_drawn_heavier_than_unit_borders(rows, monkeypatch):
    monkeypatch.setattr("landclass.ui.styles.MAX_LEGEND_ROWS", rows)
    layer = load("zonesvector", ["OUTPUT"], INPUT=cells(n=[[1, 1, 1, 1]]), MIN_SIZE=2)[1].popitem()[
        1
    ]
    view = QgsMapSettings()
    view.setLayers([layer])
    view.setOutputSize(QSize(400, 100))
    view.setExtent(layer.extent())
    drawing = QgsMapRendererSequentialJob(view)
    drawing.start()
    drawing.waitForFinished()

    def darkest(x):
        return min(
            drawing.renderedImage().pixelColor(x + step, 50).value() for step in range(-3, 4)
        )

    assert darkest(200) < 0.6 * min(darkest(100), darkest(300))
    assert darkest(50) != darkest(350)


def test_many_zones_get_a_heat_map_and_not_a_tangle_of_lines():
    layer = cells(v=np.random.default_rng(0).normal(size=(8, 10)))
    page = report(run("zonesvector", INPUT=layer, FIELDS=["v"], MIN_SIZE=2, OUTPUT_HTML=True))
    assert page.count("fill-opacity") == 40
    assert "<polyline" not in page


def test_layers_are_named_after_their_count_and_their_input():
    tracts = QgsVectorLayer(cells(n=[[1, 1, 1, 1]]), "tracts")
    _, layers = load("zonesvector", ["OUTPUT", "OUTPUT_ZONES"], INPUT=tracts, MIN_SIZE=2)
    assert layers["Units by zone"].name() == "2 zones – tracts"
    assert layers["Zones"].name() == "Outlines of 2 zones – tracts"
