import numpy as np
from helpers import box, cells, fields, polygon, refusal, run, vector


def test_cleaning_any_polygon_map():
    halves = np.tile(np.arange(20) >= 12, (20, 1))
    names = np.where(halves, "east", "west").astype("U5")
    names[:, 6], names[8:10, 15:17] = "river", "lake"
    made = run("cleanvector", INPUT=cells(kind=names), CLASS_FIELD="kind", BARRIERS=True)
    table = fields(made["OUTPUT"])
    assert table["cleaned"] == np.where(halves, "east", "west").ravel().tolist()
    assert table["kind"] == names.ravel().tolist()
    assert (made["ISLANDS_REMOVED"], made["BARRIERS_REMOVED"]) == (1, 1)


def test_an_island_goes_by_border_or_by_values():
    shapes = [
        polygon((0, 0), (10, 0), (10, 4), (9, 4), (9, 5), (10, 5), (10, 9), (0, 9)),
        box(9, 4),
        box(10, 0, 10, 9),
    ]
    layer = vector(shapes, kind=[1, 2, 3], v=[0.0, 8, 9])
    assert fields(run("cleanvector", INPUT=layer, CLASS_FIELD="kind")["OUTPUT"])["cleaned"] == [
        1,
        1,
        3,
    ]
    assert fields(run("cleanvector", INPUT=layer, CLASS_FIELD="kind", FIELDS=["v"])["OUTPUT"])[
        "cleaned"
    ] == [1, 3, 3]


def test_a_barrier_joins_similar_regions_with_different_numbers():
    shapes = [box(0, 0, 10, 20), box(10, 0, 1, 20), box(11, 0, 9, 20)]
    for east, expected in ((0.0, [1, 1, 1]), (7.0, [1, 3, 3])):
        layer = vector(shapes, kind=[1, 2, 3], v=[0.0, 50, east])
        assert (
            fields(
                run("cleanvector", INPUT=layer, CLASS_FIELD="kind", FIELDS=["v"], BARRIERS=True)[
                    "OUTPUT"
                ]
            )["cleaned"]
            == expected
        )


def test_a_default_keeps_its_own_unit():
    """A long lake of 34 ha, in land of 72 ha: under 40 hectares, but not under 40%."""
    layer = vector([box(0, 0, 4, 100), box(4, 0, 3.8, 100), box(7.8, 0, 4, 100)], kind=list("aba"))
    given = {"INPUT": layer, "CLASS_FIELD": "kind", "ISLAND_SIZE": 1, "SIZE_UNIT": "hectares"}
    assert fields(run("cleanvector", **given, BARRIERS=True)["OUTPUT"])["cleaned"] == list("aba")


def test_a_strip_stays_unless_barriers_are_asked_for():
    layer = vector([box(0, 0, 10, 40), box(10, 0, 2, 40), box(12, 0, 10, 40)], kind=list("aba"))
    kept, gone = (
        run("cleanvector", INPUT=layer, CLASS_FIELD="kind", **more)
        for more in ({}, {"BARRIERS": True})
    )
    assert fields(kept["OUTPUT"])["cleaned"] == list("aba")
    assert fields(gone["OUTPUT"])["cleaned"] == list("aaa")
    assert "lost over a fifth of their area: “b” (100%)" in gone["log"]


def test_protected_classes_stay():
    names = np.full((6, 6), "field", "U5")
    names[1, 1], names[4, 4] = "pond", "shed"
    given = {"INPUT": cells(kind=names), "CLASS_FIELD": "kind"}
    cleaned = fields(run("cleanvector", **given, PROTECT="Pond")["OUTPUT"])["cleaned"]
    assert cleaned == np.where(names == "shed", "field", names).ravel().tolist()
    assert "no class lake" in refusal("cleanvector", **given, PROTECT="lake")
    assert "BARRIER_SIZE would have no effect" in refusal("cleanvector", **given, BARRIER_SIZE=9)


def test_a_polygon_with_no_value_does_not_cut_its_patch():
    layer = cells(kind=[[1] * 10 + [2] * 10], v=[[0.0] * 8 + [None, 0] + [9] * 10])
    made = run("cleanvector", INPUT=layer, CLASS_FIELD="kind", FIELDS=["v"])
    assert fields(made["OUTPUT"])["cleaned"] == [1] * 10 + [2] * 10
