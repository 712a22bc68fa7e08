"""Vector results open in their colours on a machine that has only the files."""

import shutil
from pathlib import Path

import pytest
from helpers import cells, landscape, raster, run
from qgis.core import QgsRasterLayer, QgsVectorLayer
from toolbox import legend_rows


def cluster(to, count=2):
    layer = cells(v=[[0, 1, 10, 11, 30]])
    return run("kmeansvector", INPUT=layer, FIELDS=["v"], CLUSTERS=count, OUTPUT=to)["OUTPUT"]


@pytest.mark.parametrize(
    "name", ["a.gpkg", "a.sqlite", "a.shp", "a.geojson", "a.gpkg|layername=b'c"]
)
def test_the_style_travels_with_the_files_and_follows_a_rerun(name):
    target = str(Path("here", name).absolute())
    cluster(target)
    assert cluster(target, 3) == target or name == "a.sqlite"
    shutil.move("here", "there")
    rows = legend_rows(QgsVectorLayer(str(Path("there", name).absolute())))
    assert rows == {"Cluster 1": "#0072b2", "Cluster 2": "#e69f00", "Cluster 3": "#009e73"}
    assert not list(Path("there").glob("*.old.*"))


def test_layers_of_one_geopackage_keep_their_own_styles():
    first, second = (cluster(f"{Path.cwd()}/a.gpkg|layername=k{k}", k) for k in (2, 3))
    assert [len(legend_rows(QgsVectorLayer(uri))) for uri in (first, second)] == [2, 3]


def test_the_users_own_styles_are_kept():
    Path("a.qml").write_text("<qgis>mine</qgis>")
    cluster(str(Path("a.shp").absolute()))
    assert Path("a.old.qml").read_text() == "<qgis>mine</qgis>"
    package = cluster(str(Path("a.gpkg").absolute()))
    QgsVectorLayer(package).saveStyleToDatabase("mine", "", False, "")
    assert "mine" in QgsVectorLayer(cluster(package)).listStylesInDatabase()[2]


def test_a_raster_of_the_same_name_keeps_its_legend():
    path = str(Path("map.tif").absolute())
    run("kmeansraster", INPUT=[raster(landscape()[0])], CLUSTERS=3, OUTPUT=path)
    polygons = run("exportclasses", INPUT=path, OUTPUT_POLYGONS=path.replace(".tif", ".shp"))
    rows = legend_rows(QgsRasterLayer(path))
    assert len(rows) == 3 and rows == legend_rows(QgsVectorLayer(polygons["OUTPUT_POLYGONS"]))
