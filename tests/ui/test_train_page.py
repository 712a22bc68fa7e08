"""The Train page, driven by clicks and keys."""

from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COVERS,
    WEST,
    box,
    fields,
    fresh,
    landscape,
    legend_of,
    pixels,
    point,
    raster,
    run,
    stripe_sites,
    text_file,
    vector,
)
from osgeo import gdal
from panel_driver import (
    CONTROL,
    LEFT,
    RIGHT,
    added_by,
    click,
    click_cell,
    click_tab,
    column_of,
    edit_cell,
    enter,
    focus,
    press,
    settle,
    wait_until,
)
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProject,
    QgsRasterLayer,
    QgsSingleBandGrayRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QSignalSpy, QTest
from qgis.PyQt.QtWidgets import QMessageBox

from landclass.ui.text import percent

IMAGE, TRUTH = landscape()


def add(layer):
    return QgsProject.instance().addMapLayer(layer)


def start(panel, image=None, sites=None, field=None, masks=()):
    form = panel.start_page.setup
    panel.follow(add(QgsRasterLayer(image or raster(IMAGE), "scene")))
    form.masks.tick([add(QgsRasterLayer(path, "clouds")).id() for path in masks])
    if sites is not None:
        form.sites.setLayer(add(QgsVectorLayer(sites, "own") if isinstance(sites, str) else sites))
        form.field.setField(field or "cover")
    click(form.start)
    return settle(panel)


def on_disk(page):
    layer = QgsVectorLayer(page.layer.source())
    sizes = [round(one.geometry().area() / 900) for one in layer.getFeatures()]
    return {**fields(layer), "pixels": sizes}


def previewed(page, hand, places):
    """The class that the canvas shows at each column and row."""
    page.opacity.setValue(100)
    screen, legend = hand.canvas.viewport().grab().toImage(), page.classes.legend
    names = dict(zip(legend.colours, legend.names))
    return [names.get(screen.pixelColor(hand.place(*place)).name()) for place in places]


def test_clicks_become_sites_on_disk_and_a_map(panel, hand):
    page = start(panel)
    hand.click(10, 10)
    assert "Add a class first" in page.status.text()
    for name in COVERS:
        enter(page.classes.entry, name)
    press(hand.canvas, "1")
    hand.click(19, 30)
    # The class is the one that was chosen at the click, though the site is still growing.
    press(hand.canvas, "3")
    click(page.tools.point)
    hand.click(50, 5)
    settle(panel)
    assert previewed(page, hand, [(2, 2), (58, 58), (-3, 30)]) == ["forest", "water", None]
    click(page.tools.polygon)
    press(page, "2")
    hand.draw((25.5, 9.5), (35.5, 9.5), (35.5, 14.5), (25.5, 14.5))
    settle(panel)
    found = on_disk(page)
    assert (found["class_name"], found["class_code"]) == (["forest", "water", "urban"], [1, 3, 2])
    assert found["pixels"] == [pytest.approx(168, abs=8), 1, pytest.approx(50, abs=3)]
    assert next(page.layer.getFeatures()).geometry().boundingBox().xMaximum() == WEST + 600

    hand.click(30, 12, RIGHT)
    assert on_disk(page)["class_name"] == ["forest", "water"]
    press(hand.canvas, "z", CONTROL)
    assert on_disk(page)["pixels"] == found["pixels"]
    settle(panel)
    made = added_by(panel, page.classify)
    assert legend_of(made.source()) == dict(enumerate(COVERS, 1))
    assert (pixels(made.source()) == TRUTH + 1).mean() > 0.99


def test_the_wheel_sets_the_tolerance_and_a_drag_pans(panel, hand):
    page = start(panel)
    enter(page.classes.entry, "forest")
    hand.hover(10, 30)
    settle(panel)
    wide, scale = page.tools.outline.asGeometry().area(), hand.canvas.scale()
    hand.wheel(10, 30, -14)
    settle(panel)
    assert 0 < page.tools.outline.asGeometry().area() < wide / 10
    assert hand.canvas.scale() == scale
    place = hand.place(10, 30)
    hand.wheel(10, 30, 1, CONTROL)
    assert hand.canvas.scale() == pytest.approx(scale / 2)
    assert (hand.place(10, 30) - place).manhattanLength() <= 2

    end = hand.place(15, 30)
    QTest.mousePress(hand.canvas.viewport(), LEFT, pos=place)
    hand.hover(15, 30, held=LEFT)
    QTest.mouseRelease(hand.canvas.viewport(), LEFT, pos=end)
    settle(panel)
    assert (hand.place(10, 30) - end).manhattanLength() <= 3
    assert not page.layer.featureCount()


def test_the_preview_lies_on_the_image_in_any_view(panel, hand):
    page = start(panel, sites=stripe_sites())
    hand.canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:3035"))
    hand.canvas.setExtent(
        hand.canvas.mapSettings()
        .layerExtentToOutputExtent(page.layer, page.layer.extent())
        .scaled(2)
    )
    hand.canvas.setRotation(30)
    settle(panel)
    places = [(19, 9), (20, 9), (39, 20), (40, 20), (30, 0), (30, -1)]
    assert previewed(page, hand, places) == ["forest", "urban", "urban", "water", "urban", None]
    press(hand.canvas, "f")
    assert previewed(page, hand, places) == [None] * 6


def test_a_cloudy_series_is_read_and_scored_as_the_algorithm_does(panel, hand):
    rng = np.random.default_rng(0)
    series = np.concatenate([landscape(noise=45, seed=seed)[0][:1] for seed in range(4)])
    clouds = (rng.random((4, 6, 6)) < 0.2).repeat(10, 1).repeat(10, 2)
    clouds[:, 50:, :10] = True
    dates = [f"2024-0{month}-01" for month in range(1, 5)]
    image, masks = raster(np.where(clouds, 250, series), names=dates), raster(clouds.astype("u1"))
    sites = stripe_sites()
    page = start(panel, image, sites, masks=[masks])
    made = run(
        "classifyraster",
        INPUT=[image],
        EXCLUDE_RASTER=[masks],
        SITES=sites,
        CLASS_FIELD="cover",
        OUTPUT_TABLE=True,
    )
    assert 0.5 < made["CV_OVERALL"] < 1
    assert percent(made["CV_OVERALL"]) in page.status.text()
    assert column_of(page.classes.table, 4) == list(
        map(percent, fields(made["OUTPUT_TABLE"])["producers"])
    )
    places = [(column, row) for column in range(1, 60, 3) for row in range(1, 60, 3)]
    codes = pixels(made["OUTPUT"])
    assert previewed(page, hand, places) == [[None, *COVERS][codes[r, c]] for c, r in places]


def test_the_scheme_is_edited_and_comes_back_without_a_project(panel, hand, monkeypatch):
    image = raster(IMAGE)
    page = start(panel, image)
    for name in ("forest", "town", "lake"):
        enter(page.classes.entry, name)
    hand.click(50, 30)
    settle(panel)
    table = page.classes.table
    edit_cell(table, 2, 1, "=<b>\"Sea'")
    edit_cell(table, 2, 2, "-7")
    page.classes.recolour(2, QColor("#123456"))
    for column, text, refusal in (
        (1, " FOREST", "already a class"),
        (2, "1", "has the code 1"),
        (2, "x", "not a code"),
    ):
        edit_cell(table, 1, column, text)
        assert refusal in page.status.text()
    click_cell(table, 1)
    click(page.classes.remove)
    page.classes.save(path := fresh(".csv"))
    assert Path(path).read_text("utf-8-sig").splitlines()[1:] == [
        "1,forest,#1e6b3a",
        '-7,"\'=<b>""Sea\'",#123456',
    ]
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    click_cell(table, 1)
    click(page.classes.remove)
    assert not page.layer.featureCount()
    click(page.history.undo)
    legend, folder = page.classes.legend, QgsProject.instance().homePath()

    QgsProject.instance().clear()
    QgsProject.instance().setPresetHomePath(folder)
    page = start(panel, image)
    assert page.classes.legend == legend
    assert (on_disk(page)["class_code"], on_disk(page)["class_name"]) == ([-7], ["=<b>\"Sea'"])
    page.classes.load(text_file("code;name\n10;Forest\n1;snow\n"))
    settle(panel)
    assert (page.classes.legend.codes, page.classes.legend.names[:2]) == (
        (10, 1, -7),
        ("Forest", "snow"),
    )


def test_a_shapefile_in_degrees_keeps_both_its_fields_and_its_style(panel, hand):
    shapes = [box(20 * stripe + 5, row, 5, 5) for stripe in range(3) for row in (2, 22, 42)]
    codes = [10, 10, 10, 20, 20, 20, 30, 30, 10]
    source = vector(shapes, id=codes, label=[COVERS[code // 10 - 1] for code in codes])
    gdal.VectorTranslate(path := fresh(".shp"), source, dstSRS="EPSG:4326").Close()
    page = start(panel, sites=path, field="id")
    assert column_of(page.classes.table, 1) == list(COVERS)
    click_tab(page.tabs, 2)
    assert [column_of(page.tabs.doubts, column)[0] for column in (0, 1)] == ["forest", "water"]
    click_cell(page.tabs.doubts, 0)
    click(page.tabs.relabel)
    hand.canvas.zoomByFactor(2)
    hand.click(7, 4, RIGHT)
    press(hand.canvas, "2")
    hand.click(30, 55)
    settle(panel)
    assert on_disk(page)["id"] == [10, 10, 20, 20, 20, 30, 30, 30, 20]
    assert on_disk(page)["label"][-2:] == ["water", "urban"]
    for _ in range(3):
        click(page.history.undo)
    assert sorted(on_disk(page)["id"]) == sorted(codes)
    layer = page.layer
    click(page.back)
    assert layer.renderer().type() == "singleSymbol"


def test_one_part_of_a_dissolved_class_is_one_site(panel, hand):
    parts = ", ".join(box(5, row, 5, 5).removeprefix("POLYGON ") for row in (2, 22))
    page = start(panel, sites=vector([f"MULTIPOLYGON ({parts})"], cover=["forest"]))
    hand.click(7, 4, RIGHT)
    assert on_disk(page)["pixels"] == [25]
    page.layer.startEditing()
    click(page.history.undo)
    assert "stop editing" in page.status.text()
    page.layer.rollBack()
    click(page.history.undo)
    assert on_disk(page)["pixels"] == [50]


def test_scratch_points_move_to_a_file_and_where_next_finds_the_missing_cover(panel, hand):
    places = [(5, 5), (12, 40), (25, 8), (33, 50)]
    stored = QgsVectorLayer(vector([point(*one) for one in places], cover=["a", "a", "b", "b"]))
    scratch = QgsVectorLayer(
        "Point?crs=EPSG:32633&field=row_id:integer&field=cover:string", "scratch", "memory"
    )
    scratch.dataProvider().addFeatures(list(stored.getFeatures()))
    page = start(panel, sites=scratch)
    assert not page.tools.grow.isEnabled()
    found = []
    for _ in range(2):
        press(hand.canvas, "n")
        settle(panel)
        found.append(page.tools.offer_outline.asGeometry().centroid().asPoint())
    assert found[0].x() > WEST + 1200 and found[0] != found[1]
    assert hand.canvas.center().distance(found[1]) < 1
    assert not page.preview.overlay.isVisible()
    hand.click_at(hand.canvas.viewport().rect().center())
    settle(panel)
    assert Path(page.layer.source().partition("|")[0]).name == "scratch.gpkg"
    assert on_disk(page)["cover"] == ["a", "a", "b", "b", "a"]
    assert page.preview.overlay.isVisible()


def test_what_cannot_be_used_is_said(panel, hand):
    form = panel.start_page.setup
    click(form.start)
    assert "Tick the image" in panel.start_page.status.text()
    other = vector([box(0, 0)], n=[1])
    form.file.setFilePath(other)
    assert start(panel) is None
    assert "holds other data" in panel.start_page.status.text()
    assert fields(other)["n"] == [1]

    holed = np.where(np.arange(60) < 10, 0, IMAGE)
    page = start(
        panel, raster(holed, 0), vector([box(0, 0, 5, 5), box(30, 0, 5, 5)], cover=["a", "b"])
    )
    assert "no site of “a”" in page.status.text()
    hand.click(5, 30)
    settle(panel)
    assert "no data there" in page.status.text()
    QgsProject.instance().removeMapLayer(form.images.ids()[0])
    assert panel.page is None


def test_a_key_pressed_straight_after_naming_the_classes_chooses_one(panel, hand):
    page = start(panel)
    for name in ("forest", "urban", "2020 burn"):
        enter(page.classes.entry, name)
    QTest.keyClick(page.classes.entry, "1")
    focus(hand.canvas)
    hand.click(10, 30)
    settle(panel)
    assert on_disk(page)["class_name"] == ["forest"]
    assert (page.classes.legend.names[2], page.classes.entry.text()) == ("2020 burn", "")


def test_an_unstyled_image_is_enhanced_only_while_the_page_is_open(panel, hand):
    names = ["blue", "green", "red", "nir", "swir1", "swir2"]
    page = start(panel, raster(np.concatenate([IMAGE, IMAGE[::-1] // 2]), names=names))
    (image,) = QgsProject.instance().mapLayersByName("scene")
    assert image.renderer().usesBands() == [5, 4, 3]
    press(hand.canvas, "v")
    assert image.renderer().usesBands() == [1, 2, 3]
    press(hand.canvas, "v")
    assert image.renderer().usesBands() == [5, 4, 3]
    click(page.back)
    assert image.renderer().usesBands() == [1, 2, 3]

    click(panel.start_page.setup.start)
    page = settle(panel)
    image.setRenderer(QgsSingleBandGrayRenderer(image.dataProvider(), 4))
    click(page.back)
    click(panel.start_page.setup.start)
    settle(panel)
    assert image.renderer().usesBands() == [4]


def test_an_area_and_an_ancillary_layer_shape_the_preview_and_the_map(panel, hand):
    twins = np.where(TRUTH == 2, IMAGE - np.array([50, 40, 40])[:, None, None], IMAGE)
    height = 100.0 * (TRUTH == 2) + np.random.default_rng(0).normal(size=TRUTH.shape)
    form = panel.start_page.setup
    form.ancillary.tick([add(QgsRasterLayer(raster(height), "height")).id()])
    form.area.setLayer(add(QgsVectorLayer(vector([box(0, 0, 60, 50)]), "area")))
    page = start(panel, raster(twins), stripe_sites())
    places = [(column, 40) for column in (10, 25, 30, 35, 45, 50, 55)] + [(30, 55)]
    assert previewed(page, hand, places) == ["forest", *["urban"] * 3, *["water"] * 3, None]
    click(page.where_next)
    assert "Press the key" in settle(panel).status.text()
    classes = pixels(added_by(panel, page.classify).source())
    assert np.array_equal(classes[:50], TRUTH[:50] + 1) and not classes[50:].any()


def test_the_map_keeps_its_files_offers_what_is_next_and_is_hidden_on_resuming(panel, hand):
    page = start(panel, sites=stripe_sites())
    sites, mapped = page.layer, added_by(panel, page.classify)
    folder = Path(mapped.source()).parent
    model = str(folder / "scene classes model.json")
    applied = run("applymodel", INPUT=[raster(IMAGE)], MODEL=model)
    assert np.array_equal(pixels(applied["OUTPUT"]), pixels(mapped.source()))
    assert "error matrix" in (folder / "scene classes report.html").read_text(encoding="utf-8")
    confidence = added_by(panel, page.next_steps.confidence)
    assert np.median(pixels(confidence.source())) > 0.9

    root = QgsProject.instance().layerTreeRoot()
    assert root.findLayer(mapped).isVisible()
    click(page.back)
    panel.follow(sites)
    click(panel.start_page.setup.start)
    assert settle(panel).next_steps.isVisible()
    assert not any(root.findLayer(layer).isVisible() for layer in (mapped, confidence))


def test_the_map_stops_drawing_while_the_sites_are_opened(panel, hand):
    sites, canvas = add(QgsVectorLayer(vector([box(5, 2, 5, 5)], cover=["forest"]))), hand.canvas
    click(start(panel, sites=sites).back)
    started = QSignalSpy(canvas.renderStarting)
    canvas.setLayers([sites])
    canvas.refreshAllLayers()
    wait_until(lambda: len(started))
    click(panel.start_page.setup.start)
    assert not canvas.isDrawing()
    settle(panel)
    wait_until(lambda: len(started) > 1 and not canvas.isDrawing())
    # Each takes one of the connections that QGIS shares between threads.
    readers = [sites.getFeatures() for _ in range(3)]
    assert [len(list(reader)) for reader in readers] == [1, 1, 1]
