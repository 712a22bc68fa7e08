"""The panel, driven by clicks and keys."""

import numpy as np
import pytest
from helpers import (
    COVERS,
    box,
    fields,
    fresh,
    landscape,
    named_pixels,
    raster,
    stripe_sites,
    vector,
    xy,
)
from panel_driver import CONTROL, LEFT, added_by, click, click_cell, press, settle
from qgis.core import (
    QgsExpressionContextUtils,
    QgsProject,
    QgsRasterLayer,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from toolbox import load


def opened(panel, layer):
    panel.follow(layer)
    return settle(panel)


def clusters(name="kmeansraster"):
    image = [raster(landscape()[0])]
    stripes = vector([box(20 * i, 0, 20, 60) for i in range(3)])
    given = {"INPUT": image} if name == "kmeansraster" else {"INPUT": stripes, "RASTERS": image}
    return load(name, ["OUTPUT"], CLUSTERS=3, **given)[1]["Clusters"]


def type_class(page, name):
    QTest.keyClicks(page.entry, name)
    QTest.keyClick(page.entry, Qt.Key.Key_Return)


def classes(page):
    return [page.table.item(row, 1).text() for row in range(page.table.rowCount())]


def drawn_colours(widget):
    image = widget.grab().toImage()
    return {image.pixelColor(x, y).name() for x, y in np.ndindex(image.width(), image.height())}


def test_typing_undoing_and_applying_labels(panel):
    layer = clusters()
    page = opened(panel, layer)
    click_cell(page.table, 0)
    click_cell(page.table, 2, 0, CONTROL)
    assert [entry.color.alpha() for entry in layer.renderer().classes()] == [255, 0, 255]
    node = QgsProject.instance().layerTreeRoot().findLayer(layer)
    for shown in (False, True):
        press(page.table, "f")
        assert node.isVisible() is shown
    type_class(page, "water")
    assert classes(page) == ["water", "", "water"]
    assert [entry.color.name() for entry in layer.renderer().classes()][::2] == ["#2b7bba"] * 2
    click_cell(page.table, 1)
    type_class(page, "=urban")
    QTest.mouseClick(page.history.undo, LEFT)
    assert classes(page) == ["water", "", "water"]
    QTest.mouseClick(page.history.redo, LEFT)
    assert layer.renderer().classes()[1].color.name() in drawn_colours(page.plot)
    assert named_pixels(added_by(panel, page.apply_labels).source())[0, 10::20].tolist() == [
        "water",
        "=urban",
        "water",
    ]
    assert (
        QgsGui.historyProviderRegistry().queryEntries()[-1].entry["algorithm_id"]
        == "landclass:labelraster"
    )


@pytest.mark.parametrize("name", ["kmeansraster", "kmeansvector"])
def test_suggestions_and_picking_on_the_canvas(panel, hand, name):
    sites = QgsProject.instance().addMapLayer(QgsVectorLayer(stripe_sites(), "sites"))
    page = opened(panel, clusters(name))
    page.sites.setLayer(sites)
    QTest.keyClicks(page.field, "c")
    settle(panel)
    assert sorted(classes(page)) == list(COVERS)
    click(page.pick)
    hand.click(50, 30)
    assert classes(page)[page.table.currentRow()] == "water"
    type_class(page, "lake")
    result = added_by(panel, page.apply_labels)
    found = (
        named_pixels(result.source())[0, 10::20].tolist()
        if isinstance(result, QgsRasterLayer)
        else fields(result)["class"]
    )
    assert found == ["forest", "urban", "lake"]


def test_unfinished_labels_survive_the_project(panel):
    page, project, path = opened(panel, clusters()), QgsProject.instance(), fresh(".qgs")
    click_cell(page.table, 1)
    type_class(page, "town")
    key = page.layer.id()
    assert project.write(path)
    project.clear()
    assert panel.page is None
    assert project.read(path)
    assert classes(opened(panel, project.mapLayer(key))) == ["", "town", ""]


def test_applying_says_which_clusters_have_no_class(panel):
    page = opened(panel, clusters())
    click_cell(page.table, 1)
    type_class(page, "town")
    assert "leaving 2 of 3 unclassified" in page.apply_labels.text()
    added_by(panel, page.apply_labels)
    assert "stay unclassified: 1, 3" in page.status.text()


def test_the_list_keeps_its_rows_in_a_low_panel(panel):
    page = opened(panel, clusters())
    panel.resize(panel.width(), 1)
    settle(panel)
    in_sight = page.table.viewport().visibleRegion().boundingRect().height()
    assert panel.height() < 400
    assert in_sight >= 6 * page.table.rowHeight(0)


def shown_colours(layer):
    context, renderer = QgsRenderContext(), layer.renderer().clone()
    context.expressionContext().appendScope(QgsExpressionContextUtils.layerScope(layer))
    renderer.startRender(context, layer.fields())
    colours = []
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        colours.append(renderer.symbolForFeature(feature, context).color().name())
    renderer.stopRender(context)
    return colours


def regions(**options):
    shapes = [box(*divmod(i, 8)) for i in range(64)] + [box(20, 0)]
    layer = vector(
        shapes, row_id=[*range(1, 65), 10**9], v=np.random.default_rng(0).normal(size=65)
    )
    return load(
        "regionsvector",
        ["OUTPUT"],
        INPUT=layer,
        FIELDS=["v"],
        REGIONS=3,
        WEIGHTING="area",
        **options,
    )[1]["Units by region"]


def test_dragging_the_cut_recolours_and_apply_writes_that_cut(panel):
    layer = regions()
    own = shown_colours(layer)
    page = opened(panel, layer)
    assert shown_colours(layer) == own
    QTest.mouseClick(page.plot, LEFT, pos=page.plot.place(0.5, 0.55).toPoint())
    count, shown = page.count.value(), shown_colours(layer)
    assert len(set(shown)) == count > 3
    assert set(shown) <= drawn_colours(page.plot)
    assert shown_colours(added_by(panel, page.apply_cut)) == shown
    assert len(set(shown_colours(added_by(panel, page.apply_refined)))) == count
    panel.hide()
    assert shown_colours(layer) == own


def test_the_tree_has_the_maps_colours_and_a_tidied_cut_is_a_file_of_the_same_regions(panel):
    layer = regions()
    page = opened(panel, layer)
    assert set(shown_colours(layer)) <= drawn_colours(page.plot)
    page.count.setValue(7)
    shown = shown_colours(layer)
    tidied = added_by(panel, page.apply_refined)
    colours = shown_colours(tidied)
    assert set(colours) == set(shown)
    assert np.mean(np.array(colours) == shown) > 0.8
    assert tidied.providerType() == "ogr"
    assert tidied.fields().names() == ["fid", "row_id", "v", "region", "cleanup"]


def test_a_lake_stays_out_of_the_tree_and_ferries_stay_in(panel):
    image = np.tile(np.arange(12) // 4 * 5.0, (8, 1)) + np.random.default_rng(0).normal(
        0, 0.1, (8, 12)
    )
    image[3:5, 1] = 90
    shapes = [box(column + 9 * (column > 10), row) for row, column in np.ndindex(8, 12)]
    ferries = QgsVectorLayer(vector([f"LINESTRING ({xy(10.5, 0.5)}, {xy(20.5, 0.5)})"]), "ferries")
    QgsProject.instance().addMapLayer(ferries)
    given = {
        "INPUT": vector(shapes, v=image.ravel()),
        "FIELDS": ["v"],
        "LINKS": ferries,
        "REFINE": False,
    }
    page = opened(
        panel, load("regionsvector", ["OUTPUT"], REGIONS=2, **given)[1]["Units by region"]
    )
    page.count.setValue(3)
    table = fields(added_by(panel, page.apply_refined))
    assert table["region"] == (np.arange(96) % 12 // 4 + 1).tolist()
    assert table["cleanup"] == np.where(image == 90, "island", None).ravel().tolist()


def test_the_panel_keeps_the_runs_own_settings(panel):
    layer = regions(MIN_SIZE=9, ISLAND_SIZE=30, SEED=5, COMPACTNESS=0.7)
    own, page = shown_colours(layer), opened(panel, layer)
    assert shown_colours(added_by(panel, page.apply_cut)) == shown_colours(layer) == own
    assert shown_colours(added_by(panel, page.apply_refined)) == own
    page.count.setValue(6)
    sizes = np.unique(shown_colours(added_by(panel, page.apply_refined)), return_counts=True)[1]
    assert (len(sizes), sizes.min() >= 9) == (6, True)


def test_the_tree_keeps_the_runs_categories_and_weights(panel):
    settings = {"CATEGORY_FIELDS": ["row_id"], "VARIABLE_WEIGHTS": "v=0.01", "SCALING": "rank"}
    layer = regions(CLEAN=False, REFINE=False, **settings)
    own, page = shown_colours(layer), opened(panel, layer)
    for count in (4, 3):
        page.count.setValue(count)
    assert shown_colours(added_by(panel, page.apply_cut)) == shown_colours(layer) == own


@pytest.mark.parametrize("make", [regions, clusters])
def test_removing_the_layer_during_a_task(panel, make):
    layer = make()
    panel.follow(layer)
    assert panel.page.task
    QgsProject.instance().removeMapLayer(layer)
    settle(panel)
    assert panel.page is None
