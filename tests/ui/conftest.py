import pytest
from helpers import landscape, raster
from panel_driver import MapHand, settle
from qgis.core import QgsProject, QgsRasterLayer

from landclass.ui.panel.dock import Panel


@pytest.fixture
def panel(qgis_iface, monkeypatch, tmp_path):
    monkeypatch.setattr(qgis_iface, "activeLayer", lambda: None)
    QgsProject.instance().clear()
    QgsProject.instance().setPresetHomePath(str(tmp_path))
    canvas = qgis_iface.mapCanvas()
    items = len(canvas.scene().items())
    made = Panel(qgis_iface)
    made.setFloating(True)
    made.resize(420, 700)
    made.show()
    yield made
    made.shut()
    made.deleteLater()
    settle(made)
    QgsProject.instance().clear()
    assert (canvas.mapTool(), len(canvas.scene().items())) == (None, items)


@pytest.fixture
def hand(qgis_iface, panel):
    """On a canvas that shows the usual landscape's extent."""
    canvas, like = qgis_iface.mapCanvas(), QgsRasterLayer(raster(landscape()[0]))
    canvas.window().resize(500, 500)
    canvas.resize(400, 400)
    canvas.window().show()
    canvas.setRotation(0)
    canvas.setDestinationCrs(like.crs())
    canvas.setExtent(like.extent().scaled(1.5))
    settle(panel)
    yield MapHand(canvas, like)
    canvas.window().hide()
