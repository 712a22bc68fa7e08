"""The Interpret page, driven by clicks and keys."""

import numpy as np
import pytest
from helpers import COVERS, NORTH, WEST, box, fields, landscape, raster, run, stripe_sites, vector
from panel_driver import (
    LEFT,
    added_by,
    click,
    click_cell,
    click_tab,
    column_of,
    enter,
    press,
    settle,
)
from qgis.core import QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtTest import QTest
from toolbox import load

from landclass.ui.panel.interpret.interpret_page import InterpretPage
from landclass.ui.panel.interpret.sample_page import SamplePage

IMAGE, TRUTH = landscape()


def add(path, name):
    return QgsProject.instance().addMapLayer(QgsRasterLayer(path, name))


def named_map(codes=TRUTH):
    return run("labelraster", INPUT=raster(codes + 1), SITES=stripe_sites(), CLASS_FIELD="cover")[
        "OUTPUT"
    ]


def open_from_start(panel, kind, layer):
    panel.follow(layer)
    click(panel.start_page.buttons[kind])
    return settle(panel)


def drawn(panel, thematic, count):
    page = open_from_start(panel, SamplePage, thematic)
    enter(page.count, str(count))
    added_by(panel, page.draw)
    return settle(panel)


def outlined(page):
    """The row and the column of the pixel, which the outline must fit exactly."""
    box = page.outline.asGeometry().boundingBox()
    assert (box.width(), box.height(), (box.xMinimum() - WEST) % 30) == pytest.approx((30, 30, 0))
    return round((NORTH - box.yMaximum()) / 30), round((box.xMinimum() - WEST) / 30)


def shown():
    return sorted(layer.name() for layer in QgsProject.instance().layerTreeRoot().checkedLayers())


def test_answers_are_blind_saved_at_once_and_resumed(panel, hand):
    add(raster(IMAGE), "scene")
    thematic = add(path := named_map(), "map")
    (points,) = load("samplesites", ["OUTPUT"], INPUT=thematic, COUNT=12)[1].values()
    page = open_from_start(panel, InterpretPage, points)
    assert shown() == ["scene"]
    assert column_of(page.table, 1) == list(COVERS)
    first = outlined(page)
    assert hand.canvas.center().distance(page.outline.asGeometry().centroid().asPoint()) < 1
    press(hand.canvas, "3")
    enter(page.note, "1 cloud?")
    press(page, "u")
    click_tab(page.tabs, 1)
    enter(page.new_class, "quarry")
    click_cell(page.table, 3)
    for _ in range(3):
        press(page, "p")
    assert (outlined(page), page.table.chosen()) == (first, [2])
    saved = fields(source := points.source())
    assert saved["reference"][:4] == ["water", None, "quarry", None]
    assert (saved["unsure"][:3], saved["note"][:3]) == ([0, 1, 0], [None, "1 cloud?", None])
    assert saved["stratum"] != sorted(saved["stratum"])
    click(page.back)
    assert shown() == [points.name(), "map", "scene"]

    QgsProject.instance().clear()
    add(raster(TRUTH + 7), "another")
    add(path, "map")
    page = open_from_start(
        panel, InterpretPage, QgsProject.instance().addMapLayer(QgsVectorLayer(source, "again"))
    )
    assert (page.at, page.progress.text(), page.map.currentLayer().name()) == (
        3,
        "3 of 12 done",
        "map",
    )
    assert column_of(page.table, 1) == [*COVERS, "quarry"]


def answer_all(page, truth):
    while page.progress.value() < page.progress.maximum():
        press(page, str(truth[outlined(page)] + 1))


def test_assessing_and_adding_the_points_that_it_asks_for(panel, hand):
    truth = TRUTH.copy()
    truth[30:, 20:40] = 0
    page = drawn(panel, add(named_map(), "map"), 18)
    click(page.assess)
    assert "their class first" in page.status.text()
    answer_all(page, truth)
    click(page.assess)
    settle(panel)
    results = page.results
    direct = run(
        "accuracyraster", INPUT=page.map.currentLayer(), SITES=page.layer, CLASS_FIELD="reference"
    )
    assert direct["OVERALL"] < 1 and f"{direct['OVERALL']:.1%}" in results.figures.text()
    assert f"{direct['OVERALL']:.1%}" in results.report.read_text("utf-8")
    enter(results.margin, "11")
    more = dict(zip(column_of(results.table, 0), map(int, column_of(results.table, 3))))
    assert more["urban"] > more["forest"] == more["water"] > 0
    click(results.add)
    settle(panel)
    saved = fields(page.layer.source())
    assert {name: saved["stratum"].count(name) - 6 for name in COVERS} == more
    assert (
        len({one.geometry().asWkt() for one in page.layer.getFeatures()})
        == len(set(saved["point"]))
        == 18 + sum(more.values())
    )
    assert page.at == 18
    answer_all(page, truth)
    click(page.assess)
    settle(panel)
    again = run(
        "accuracyraster", INPUT=page.map.currentLayer(), SITES=page.layer, CLASS_FIELD="reference"
    )
    assert again["OVERALL_CI"] <= 0.11


def test_a_sample_by_zone_is_reported_by_zone_and_gets_more_points(panel, hand):
    project, halves = QgsProject.instance(), [box(0, 0, 60, 30), box(0, 30, 60, 30)]
    # The same names on other ground.
    project.addMapLayer(QgsVectorLayer(vector(halves, name=["South", "North"]), "turned"))
    zones = QgsVectorLayer(vector(halves, code=[7, 8], name=["North", "South"]), "districts")
    project.addMapLayer(zones)
    page = open_from_start(panel, SamplePage, add(named_map(), "map"))
    page.zones.setLayer(zones)
    page.zone_field.setField("name")
    enter(page.count, "12")
    added_by(panel, page.draw)
    answer_all(page := settle(panel), TRUTH)
    assert shown() == ["turned"]
    click(page.assess)
    settle(panel)
    assert "South" in page.results.report.read_text("utf-8")
    enter(page.results.margin, "8")
    table = page.results.table
    more = dict(zip(column_of(table, 0), map(int, column_of(table, 3))))
    click(page.results.add)
    settle(panel)
    saved = fields(page.layer.source())
    added = [f"{zone}: {name}" for zone, name in zip(saved["zone"], saved["stratum_cl"])][12:]
    assert added and {title: added.count(title) for title in more} == more
    north = [point.geometry().asPoint().y() > NORTH - 900 for point in page.layer.getFeatures()]
    assert north == [zone == "North" for zone in saved["zone"]]

    project.removeMapLayer(zones)
    click_tab(page.tabs, 2)
    enter(page.results.margin, "3")
    click(page.results.add)
    assert "Add the zones" in page.status.text()


@pytest.mark.parametrize("sampled", ["OUTPUT", "OUTPUT_STRATA"])
def test_a_map_of_change_with_its_two_dates_side_by_side(panel, hand, sampled):
    later = TRUTH.copy()
    later[40:, 10:20] = 1
    images = [add(raster(landscape(seed=year)[0]), str(year)) for year in (2020, 2024)]
    made = run("changeraster", INPUT=named_map(), AFTER=named_map(later), OUTPUT_STRATA=True)
    layers = {name: add(made[name], name) for name in ("OUTPUT", "OUTPUT_STRATA")}
    page = drawn(panel, layers[sampled], 15)
    assert page.map.currentLayer() is layers["OUTPUT"]
    views = [chip.canvas.layers()[0] for chip in page.chips.chips if chip.isVisible()]
    assert {view.source() for view in views} == {image.source() for image in images}
    stretches = [view.renderer().redContrastEnhancement() for view in views]
    assert len({(red.minimumValue(), red.maximumValue()) for red in stretches}) == 1
    curves = [landscape(seed=year)[0][(slice(None), *outlined(page))] for year in (2020, 2024)]
    np.testing.assert_array_equal(page.chips.chart.values, curves)
    names = column_of(page.table, 1)
    truth = np.array([names.index(f"{name} → {name}") for name in COVERS])[TRUTH]
    truth[later != TRUTH] = names.index("forest → urban")
    answer_all(page, truth)
    click(page.assess)
    settle(panel)
    assert "100.0%" in page.results.figures.text()
    click(page.results.add)
    settle(panel)
    assert "points were added" in page.status.text()


def test_a_series_shows_its_curve_and_its_clear_dates(panel, hand):
    values = np.arange(1, 7, dtype=np.float32)[:, None, None] + TRUTH / 10
    values[3] = np.nan
    add(raster(values, names=[f"NDVI 2024-0{month}-01" for month in range(1, 7)]), "series")
    add(raster(np.zeros_like(values)), "clouds")
    page = drawn(panel, add(named_map(), "map"), 6)
    press(page, "n")
    settle(panel)
    np.testing.assert_array_equal(page.chips.chart.values, [values[(slice(None), *outlined(page))]])
    chips = page.chips.chips
    assert [chip.choice.currentText() for chip in chips] == [
        "2024-02-01",
        "2024-03-01",
        "2024-06-01",
    ]
    assert [chip.canvas.layers()[0].renderer().usesBands() for chip in chips] == [[2], [3], [6]]
    QTest.mouseClick(page.chips.chart, LEFT, pos=page.chips.chart.place(0, 0.5).toPoint())
    assert chips[0].canvas.layers()[0].renderer().usesBands() == [1]


def test_a_second_interpreter_is_blind_and_disputes_are_settled(panel, hand):
    page = drawn(panel, add(named_map(), "map"), 12)
    enter(page.note, "a clue")
    answer_all(page, TRUTH)
    page.second.turn.setChecked(True)
    assert (page.at, page.progress.text()) == (0, "0 of 3 done")
    assert (page.table.chosen(), page.note.text()) == ([], "")
    first = TRUTH[outlined(page)]
    other = (first + 1) % 3
    press(page, str(other + 1))
    answer_all(page, TRUTH)
    assert not page.second.table.rowCount()
    page.second.turn.setChecked(False)
    click_tab(page.tabs, 3)
    assert column_of(page.second.table, 2) == [COVERS[other]]
    click_cell(page.second.table, 0)
    assert f"You said {COVERS[first]}" in page.status.text()
    press(page, str(other + 1))
    assert not page.second.table.rowCount()
    saved = fields(page.layer.source())
    assert (saved["reference"][0], saved["answer_1"][0]) == (COVERS[other], COVERS[first])
    click(page.assess)
    settle(panel)
    assert "agreed on 66.7%" in page.results.figures.text()
    assert "Every dispute was settled" in page.results.report.read_text("utf-8")


def test_a_polygon_map_is_sampled_interpreted_and_assessed(panel, hand):
    stripes = vector([box(20 * stripe, 0, 20, 60) for stripe in range(3)], **{"class": COVERS})
    page = drawn(panel, QgsProject.instance().addMapLayer(QgsVectorLayer(stripes, "objects")), 6)
    assert (column_of(page.table, 1), shown()) == (list(COVERS), [])
    for _ in range(6):
        press(page, str(int(page.outline.asGeometry().centroid().asPoint().x() - WEST) // 600 + 1))
    click(page.assess)
    settle(panel)
    assert "100.0%" in page.results.figures.text()
    enter(page.results.margin, "20")
    click(page.results.add)
    settle(panel)
    assert page.layer.featureCount() > 6
