"""Rates, several limits, existing plans, centres and supplied neighbours."""

import numpy as np
import pytest
from helpers import box, cells, fields, point, refusal, report, run, text_file, vector, xy
from qgis.core import QgsVectorLayer
from zoning import groups_of, is_connected, totals

IOWA = "us-districting/IA_county.gpkg"


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("landclass.core.zones.search._MAX_MOVES_PER_PAIR_OF_NODES", 200)


def zones(**parameters):
    return fields(run("zonesvector", **parameters)["OUTPUT"])["zone"]


def test_a_zones_rate_is_that_of_its_totals():
    cases, expected = np.array([[1, 9, 0, 30]]), np.array([[0.1, 9.9, 5.5, 9.5]])
    layer = cells(cases=cases, expected=expected, smr=cases / expected)
    given = {
        "INPUT": layer,
        "FIELDS": ["smr"],
        "SIZE_FIELD": "expected",
        "MIN_SIZE": 10,
        "OUTPUT_ZONES": True,
    }
    results = run(
        "zonesvector",
        **given,
        SUM_FIELDS=["cases"],
        RATE_COUNT="cases",
        RATE_BASE="expected",
        OUTPUT_HTML=True,
    )
    table = fields(results["OUTPUT_ZONES"])
    assert table["mean_smr"] == pytest.approx([1, 2]) == table["rate"]
    assert table["sum_cases"] == [10, 30]
    assert (table["rate_low"][0], table["rate_high"][0]) == pytest.approx(
        (0.4795, 1.8390), abs=1e-4
    )
    assert fields(results["OUTPUT"])["rate"] == pytest.approx([1, 1, 2, 2])
    assert ">Sum of cases<" in report(results)
    unweighted = fields(run("zonesvector", **given, WEIGHTING="equal")["OUTPUT_ZONES"])
    assert max(unweighted["mean_smr"]) == pytest.approx((10 + 9 / 9.9) / 2)


def test_the_noisy_rate_of_a_tiny_unit_does_not_steer_the_zones():
    layer = cells(size=[[10, 0.01, 5, 10]], rate=[[1.0, 60, 1, 2]])
    given = {
        "INPUT": layer,
        "FIELDS": ["rate"],
        "SIZE_FIELD": "size",
        "MIN_SIZE": 10,
        "COMPACTNESS": 0,
    }
    weighted, equal = zones(**given), zones(**given, WEIGHTING="equal")
    assert weighted[0] == weighted[2] != weighted[3]
    assert equal[0] != equal[2] == equal[3]


def test_a_unit_with_no_count_is_left_out_of_the_base_too():
    layer = vector([box(0, 0), box(1, 0)], zone=[1, 1], cases=[4, None], people=[100, 900])
    results = run(
        "evaluateregions", INPUT=layer, REGION_FIELD="zone", RATE_COUNT="cases", RATE_BASE="people"
    )
    assert fields(results["OUTPUT"])["rate"] == [0.04]
    assert "left out of its totals and the rates: ids 2" in results["log"]


@pytest.mark.parametrize(
    ("limits", "sizes"),
    [
        (["cases", 4, ""], [2, 4]),
        ([["cases", "4", None], ["", "", ""]], [2, 4]),
        ("cases,4,", [2, 4]),
        (["cases", "", 4], [1] * 6),
    ],
)
def test_an_empty_cell_of_the_limits_keeps_its_place(limits, sizes):
    labels = zones(INPUT=cells(cases=[[2, 2, 1, 1, 1, 1]]), MIN_SIZE=1, LIMITS=limits)
    assert np.bincount(labels)[1:].tolist() == sizes


def test_people_and_cases_at_once(data):
    path = str(data / "ny8-tracts/NY8_utm18.gpkg")
    results = run(
        "zonesvector", INPUT=path, SIZE_FIELD="POP8", MIN_SIZE=20_000, LIMITS=["Cases", 10, ""]
    )
    assert results["ZONE_COUNT"] >= 45
    assert min(totals(results, "POP8")) >= 20_000
    assert min(totals(results, "Cases")) >= 10 - 1e-9


def test_a_plan_keeps_its_names_and_its_locked_units():
    old = [["north"] * 4, ["north", "north", "south", "south"]]
    layer = cells(old=old, lock=[[0, 0, 0, 0], [0, 1, 0, 0]])
    results = run(
        "zonesvector",
        INPUT=layer,
        GOAL="equal",
        START_FIELD="old",
        LOCK_FIELD="lock",
        OUTPUT_ZONES=True,
        OUTPUT_HTML=True,
    )
    table = fields(results["OUTPUT"])
    assert table["zone"] == ["north", "north", "south", "south"] * 2
    assert table["moved"] == [0, 0, 1, 1, 0, 0, 0, 0]
    assert (results["MOVED_SHARE"], results["MOVED_BOUND"]) == pytest.approx((0.25, 3.8 / 8 - 0.25))
    assert fields(results["OUTPUT_ZONES"])["zone"] == ["north", "south"]
    assert "25.00% of the total size. The limits call for at least 22.50%" in report(results)


def test_iowas_enacted_plan_is_measured_and_kept(data):
    given = {"INPUT": str(data / IOWA), "SIZE_FIELD": "pop"}
    measured = run("evaluateregions", **given, REGION_FIELD="enacted", OUTPUT_HTML=True)
    table = fields(measured["OUTPUT"])
    assert (table["total"], table["pieces"]) == ([761_548, 761_624, 761_612, 761_571], [1] * 4)
    assert measured["MAX_DEVIATION"] == pytest.approx(40.75 / 761_588.75)
    assert "-0.00535%" in report(measured)
    kept = fields(
        run("zonesvector", **given, GOAL="equal", START_FIELD="enacted", SIZE_TOLERANCE=0.01)[
            "OUTPUT"
        ]
    )
    assert kept["zone"] == kept["enacted"]


def test_iowas_proven_fewest_cut_edges(data):
    """From Validi and Buchanan, Political districting to minimize cut edges."""
    equal = {"SIZE_FIELD": "pop", "GOAL": "equal", "ZONES": 4, "SIZE_TOLERANCE": 0.5}
    results = run("zonesvector", INPUT=str(data / IOWA), **equal, COMPACTNESS_BY="cut_edges")
    assert results["CUT_EDGES"] == 33
    assert np.abs(np.array(totals(results, "pop")) / 761_588.75 - 1).max() <= 0.005
    assert all(map(is_connected, groups_of(results)))


def test_the_tolerance_that_is_advised_works():
    given = {
        "INPUT": cells(size=[[50_000, 50_000, 50_000, 50_030]]),
        "SIZE_FIELD": "size",
        "GOAL": "equal",
        "ZONES": 2,
    }
    message = refusal("zonesvector", **given, SIZE_TOLERANCE=0.005)
    assert "At best they are 0.015% off" in message
    assert "Raise the tolerance to 0.02%" in message
    assert run("zonesvector", **given, SIZE_TOLERANCE=0.02)["ZONE_COUNT"] == 2


def test_a_broken_plan_is_named():
    results = run(
        "evaluateregions",
        INPUT=cells(plan=[list("abba")]),
        REGION_FIELD="plan",
        OUTPUT_REGIONS=True,
    )
    assert fields(results["OUTPUT_REGIONS"])["pieces"] == [2, 1]
    assert (results["BROKEN_REGIONS"], results["CUT_EDGES"]) == (1, 2)
    assert "in several pieces: a." in results["log"]


def test_territories_take_their_centres_names_and_capacities():
    depots = vector([point(5, 0), point(0, 0)], name=["Lund", "Alby"], beds=[None, 2])
    given = {"INPUT": cells(n=np.ones((1, 8))), "CENTRES": depots}
    assert zones(**given) == [2] * 3 + [1] * 5
    assert zones(**given, GOAL="equal") == [2] * 4 + [1] * 4
    assert zones(**given, CENTRE_FIELD="name", CAPACITY_FIELD="beds") == ["Alby"] * 2 + ["Lund"] * 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"CENTRES": vector([point(0, 0), point(0.2, 0)])}, "share a unit"),
        (lambda: {"CENTRES": vector([point(0, 0), point(40, 0)])}, "lie outside"),
        (lambda: {"CENTRES": vector([point(0, 0)]), "START_FIELD": "n"}, "CENTRES would have no"),
        (lambda: {"START_FIELD": "n"}, "Give the limits that the plan must meet"),
        (lambda: {"START_FIELD": "n", "GOAL": "equal", "ZONES": 3}, "has 2 zones, and not 3"),
        (lambda: {"START_FIELD": "n", "MIN_SIZE": 1, "LOCK_FIELD": "n"}, "“n” holds 2. Use 1"),
        (lambda: {"MIN_SIZE": 1, "LOCK_FIELD": "n"}, "LOCK_FIELD would have no effect"),
        (lambda: {"MIN_SIZE": 1, "SIZE_TOLERANCE": 1}, "SIZE_TOLERANCE would have no effect"),
        (lambda: {"LIMITS": ["n", "20,000", ""]}, "not a plain number"),
        (lambda: {"LIMITS": ["n", 2]}, "Give three for each limit"),
        (lambda: {"LIMITS": ["n", 7, ""]}, "less than the minimum “n” of 7"),
        (lambda: {"LIMITS": ["m", 7, ""]}, "no field “m”"),
        (lambda: {"MIN_SIZE": 1, "LINKS": text_file("from,to\n1,2\n")}, "(ID_FIELD)"),
        (
            lambda: {"MIN_SIZE": 1, "LINKS": text_file("from,to\n1,9\n"), "ID_FIELD": "n"},
            "“1”, “9”",
        ),
        (lambda: {"MIN_SIZE": 1, "LINKS": vector([point(0, 0)])}, "has no lines"),
    ],
)
def test_what_is_unclear_or_could_take_no_effect_is_refused(options, message):
    assert message in refusal("zonesvector", INPUT=cells(n=[[1, 1, 2, 2]]), **options())


def coast_and_island():
    """Three units in a row, and an island that is nearest to the last of them."""
    return vector([box(column, 0) for column in (0, 1, 2, 5)], code=["01", "02", "03", "04"])


@pytest.mark.parametrize(
    "links",
    [
        lambda: vector([f"LINESTRING ({xy(0.5, 0.5)}, {xy(3, 4)}, {xy(5.5, 1.2)})"]),
        lambda: text_file("km;To;From\n9;04;01\n"),
        lambda: text_file("02,03\n1,4\n"),
    ],
    ids=["a ferry to a pier", "a table", "no header"],
)
def test_a_ferry_decides_where_an_island_belongs(links):
    given = {"INPUT": coast_and_island(), "MIN_SIZE": 2, "ID_FIELD": "code"}
    assert zones(**given) == [1, 1, 2, 2]
    results = run("zonesvector", **given, LINKS=links(), OUTPUT_NEIGHBOURS=True)
    table, pairs = fields(results["OUTPUT"]), fields(results["OUTPUT_NEIGHBOURS"])
    assert (table["zone"], table["remark"]) == ([1, 2, 2, 1], [None] * 4)
    assert sorted(zip(pairs["from"], pairs["to"], pairs["kind"], pairs["cut"])) == [
        ("01", "02", "border", 1),
        ("01", "04", "link", 0),
        ("02", "03", "border", 0),
    ]


def test_edited_neighbours_can_be_given_back():
    given = {"INPUT": cells(v=[[0.0, 0, 0, 9]]), "FIELDS": ["v"], "REGIONS": 2, "CLEAN": False}
    lines = QgsVectorLayer(
        run("regionsvector", **given, OUTPUT_NEIGHBOURS=True)["OUTPUT_NEIGHBOURS"]
    )
    lines.setSubsetString('"from" <> 2')
    assert fields(run("regionsvector", **given, LINKS=lines, LINKS_ONLY=True)["OUTPUT"])[
        "region"
    ] == [1, 1, 2, 2]
