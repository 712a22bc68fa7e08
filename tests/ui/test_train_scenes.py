"""Training on a folder of scenes, through the panel's widgets."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from downloads import DESERT, FOREST, landsat, saved
from helpers import pixels
from panel_driver import MapHand, added_by, click, enter, press, settle
from qgis.core import QgsProject
from qgis.PyQt.QtWidgets import QFileDialog


def two_tiles(folder, monkeypatch):
    """Forest in the west and desert in the east, on three dates."""
    folder.mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        for day in ("20200105", "20200121", "20200206"):
            landsat(day, cover=FOREST)
            landsat(day, cover=DESERT, wrs="190029", column=20)
    return str(folder)


def test_a_folder_is_shown_as_a_composite_and_mapped_from_its_dates(
    panel, hand, tmp_path, monkeypatch
):
    folder, form = two_tiles(tmp_path / "scenes", monkeypatch), panel.start_page.setup
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: folder)
    click(form.scenes.folder)
    assert not form.images.isEnabled()
    click(form.start)
    page, project = settle(panel), QgsProject.instance()
    sites, composite = project.layerTreeRoot().layerOrder()
    shown = map(composite.dataProvider().bandDescription, composite.renderer().usesBands())
    assert (composite.name(), list(shown)) == ("scenes composite", ["red", "green", "blue"])
    assert sites is page.layer and sites.crs() == composite.crs()
    assert len(page.tools.grower.stack.bands) == 3 * composite.bandCount()

    hand = MapHand(hand.canvas, composite)
    for key, name, column in (("1", "forest", 2), ("2", "desert", 37)):
        enter(page.classes.entry, name)
        press(hand.canvas, key)
        hand.click(column, 16)
        settle(panel)
    result = added_by(panel, page.classify)
    assert result.name() == "scenes classes"
    np.testing.assert_array_equal(pixels(result.source())[-1], [1] * 20 + [2] * 20)
    assert "2020-01-21" in (tmp_path / "scenes classes model.json").read_text()

    # The sites remember the folder, and its composite is not made twice.
    click(page.back)
    form.scenes.entry.clear()
    panel.follow(sites)
    assert form.scenes.path() == folder
    click(form.start)
    assert settle(panel).layer is sites
    assert len(list(tmp_path.glob("*composite*.tif"))) == 1

    # One that has left the project is made again, and does not cover the sites.
    project.removeMapLayer(composite.id())
    click(form.start)
    settle(panel)
    names = [layer.name() for layer in project.layerTreeRoot().layerOrder()]
    assert names.index("scenes composite 2") == names.index(sites.name()) + 1


def test_a_path_without_scenes_is_named_and_leaves_nothing(panel, tmp_path):
    form, status = panel.start_page.setup, panel.start_page.status
    (tmp_path / "empty").mkdir()
    for name, message in (("missing", "is no folder"), ("empty", "No image")):
        form.scenes.entry.setText(str(tmp_path / name))
        click(form.start)
        assert settle(panel) is None
        assert message in status.text() and name in status.text()
    assert form.isEnabled() and not QgsProject.instance().mapLayers()


def test_a_scene_that_joins_the_folder_gets_into_the_composite(panel, tmp_path, monkeypatch):
    form, widths = panel.start_page.setup, []
    (folder := tmp_path / "scenes").mkdir()
    form.scenes.entry.setText(str(folder))
    for wrs, column in (("190028", 0), ("190029", 20)):
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            landsat(wrs=wrs, column=column)
        click(form.start)
        click(settle(panel).back)
        widths.append(QgsProject.instance().layerTreeRoot().layerOrder()[1].width())
    assert widths == [20, 40]


@pytest.mark.parametrize("kind", ["one file", "a file for each band", "a zip"])
def test_a_plain_image_needs_no_composite(panel, tmp_path, kind):
    values = np.random.default_rng(0).integers(1, 200, (3, 20, 20), np.uint8)
    source = tmp_path / "photo"
    if kind == "a file for each band":
        for colour, band in zip(("red", "green", "blue"), values):
            saved(source / f"{colour}.tif", band)
        values = values[::-1]  # Files are read in the order of their names.
    else:
        saved(source / "photo.tif", values)
    if kind == "a zip":
        source = Path(shutil.make_archive(source, "zip", source))
    form = panel.start_page.setup
    form.scenes.entry.setText(str(source))
    click(form.start)
    page = settle(panel)
    assert page is not None, panel.start_page.status.text()
    assert len(page.tools.grower.stack.bands) == 3
    _, shown = QgsProject.instance().layerTreeRoot().layerOrder()
    np.testing.assert_array_equal(pixels(shown.source()), values)
    assert (Path(shown.source()).parent == source) == (kind == "one file")
