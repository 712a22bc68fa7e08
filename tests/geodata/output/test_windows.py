"""Under Windows' rules: reruns over loaded outputs, locked files, 32-bit integers."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import WITH_LAYERS, all_outputs, inputs
from helpers import (
    NORTH,
    WEST,
    Log,
    cells,
    fields,
    fresh,
    landscape,
    pixels,
    raster,
    refusal,
    run,
    stripe_sites,
    vector,
    with_outputs,
)
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProject,
    QgsRasterLayer,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QColor

from landclass.core.geometry.runs import Window
from landclass.geodata.output.databases import rasters_take_vector_crs
from landclass.geodata.raster import pixel_sample


@pytest.fixture
def context():
    made = QgsProcessingContext()
    made.setProject(QgsProject.instance())
    yield made
    QgsProject.instance().clear()
    made.temporaryLayerStore().removeAllMapLayers()


def loaded(uri):
    is_raster = uri.endswith((".tif", ".vrt")) or uri.startswith("GPKG:")
    layer = QgsRasterLayer(uri, "old") if is_raster else QgsVectorLayer(uri, "old")
    assert layer.isValid()
    return QgsProject.instance().addMapLayer(layer)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", WITH_LAYERS)
def test_a_rerun_over_loaded_outputs(name, windows, context):
    parameters = with_outputs(name, {**inputs(name), **all_outputs(name)})
    made = run(name, **parameters)
    keys = (set(all_outputs(name)) & set(made)) - {"OUTPUT_HTML", "OUTPUT_MODEL"}
    layers = [loaded(made[key]) for key in keys]
    run(name, context=context, **parameters)
    assert all(layer.isValid() for layer in layers)
    assert not list(Path().glob(".landclass-partial*"))


@pytest.mark.parametrize(
    "ending", [".gpkg", ".shp", ".csv", ".geojson", ".fgb", ".sqlite", ".xlsx", ".ods"]
)
def test_a_loaded_layer_of_any_format_shows_the_rerun(ending, windows, context):
    parameters = {"INPUT": cells(v=[[1, 2, 9]]), "FIELDS": ["v"], "OUTPUT": fresh(ending)}
    old = loaded(run("kmeansvector", CLUSTERS=3, **parameters)["OUTPUT"])
    assert list(map(int, fields(old)["cluster"])) == [1, 2, 3]
    if old.isSpatial():
        old.setRenderer(QgsSingleSymbolRenderer.defaultRenderer(old.geometryType()))
        old.renderer().symbol().setColor(QColor("#123456"))
    run("kmeansvector", CLUSTERS=2, context=context, **parameters)
    assert list(map(int, fields(old)["cluster"])) == [1, 1, 2]
    if old.isSpatial():
        assert isinstance(old.renderer(), QgsSingleSymbolRenderer)
        assert old.renderer().symbol().color().name() == "#123456"


@pytest.mark.parametrize("ending", [".tif", ".gpkg"])
def test_a_rerun_in_the_background_over_a_loaded_raster(ending, windows, context):
    parameters = {"INPUT": [raster(landscape()[0])], "OUTPUT": fresh(ending)}
    old = QgsRasterLayer(run("kmeansraster", CLUSTERS=7, **parameters)["OUTPUT"])
    QgsProject.instance().addMapLayer(old)
    assert old.dataProvider().bandStatistics(1).maximumValue == 7
    algorithm = QgsApplication.processingRegistry().algorithmById("landclass:kmeansraster")
    task = QgsProcessingAlgRunnerTask(
        algorithm, {**parameters, "CLUSTERS": 2}, context, log := Log()
    )
    ended = []
    task.executed.connect(lambda succeeded, _: ended.append(succeeded))
    QgsApplication.taskManager().addTask(task)
    while not ended:
        QCoreApplication.processEvents()
    assert ended == [True], log.lines
    assert len(old.renderer().classes()) == old.dataProvider().bandStatistics(1).maximumValue == 2


class Watching(Log):
    def __init__(self, act):
        super().__init__()
        self.progressChanged.connect(act)


@pytest.mark.parametrize("opened", ["before", "during"])
def test_a_table_that_is_open_in_excel(opened, windows, context):
    parameters = {"INPUT": [raster(landscape()[0])], "OUTPUT": fresh(".tif")}
    table = run("kmeansraster", CLUSTERS=7, OUTPUT_TABLE=fresh(".csv"), **parameters)[
        "OUTPUT_TABLE"
    ]
    old, before, progress, held = loaded(parameters["OUTPUT"]), contents(), [], []

    def open_in_excel(percent=None):
        progress.append(percent)
        held.append(Path(table).open())  # noqa: SIM115

    if opened == "before":
        open_in_excel()
    message = refusal(
        "kmeansraster",
        OUTPUT_TABLE=table,
        context=context,
        feedback=Watching(open_in_excel),
        **parameters,
    )
    for file in held:
        file.close()
    assert f"{table} cannot be replaced" in message
    assert (progress == [None]) == (opened == "before")
    assert contents() == before
    assert len(old.renderer().classes()) == 7


def test_a_move_that_fails_puts_the_others_back(monkeypatch):
    parameters = with_outputs("kmeansraster", {**inputs("kmeansraster"), "OUTPUT_HTML": True})
    run("kmeansraster", **parameters)
    before, replace = contents(), os.replace

    def failing(source, target):
        if str(target) == parameters["OUTPUT_HTML"] and "partial" in Path(source).parent.name:
            raise OSError(5, "The network is gone")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert "network is gone" in refusal("kmeansraster", **{**parameters, "CLUSTERS": 2})
    assert contents() == before


def test_a_drive_that_numbers_every_file_0(monkeypatch):
    def numberless(path, **options):
        found = stat(path, **options)
        return os.stat_result((found[0], 0, *found[2:]))

    image, stat = raster(landscape()[0]), os.stat
    path = run("kmeansraster", INPUT=[image])["OUTPUT"]
    monkeypatch.setattr(os, "stat", numberless)
    assert pixels(run("kmeansraster", INPUT=[image], CLUSTERS=2, OUTPUT=path)["OUTPUT"]).max() == 2
    assert "would overwrite" in refusal("kmeansraster", INPUT=[image], OUTPUT=image)


def test_excel_can_tell_that_a_table_is_utf8():
    sites = stripe_sites(classes=("forêt", "zástavba", "вода"))
    made = run(
        "labelraster",
        INPUT=(clusters := raster(landscape()[1])),
        SITES=sites,
        CLASS_FIELD="cover",
        OUTPUT_TABLE=fresh(".csv"),
    )
    assert Path(made["OUTPUT_TABLE"]).read_bytes().startswith(b"\xef\xbb\xbfcluster,")
    again = run("labelraster", INPUT=clusters, LABELS=made["OUTPUT_TABLE"])
    assert np.array_equal(pixels(again["OUTPUT"]), pixels(made["OUTPUT"]))


def test_the_sample_of_a_vast_grid(request):
    window = Window(59_990, 0, 10, 60_000)
    expected = pixel_sample.lattice(window, 60_000, 1_000, 0)
    request.getfixturevalue("windows")
    assert len(expected) == 600
    assert np.array_equal(pixel_sample.lattice(window, 60_000, 1_000, 0), expected)


def test_a_geotiff_keeps_its_legend_where_older_versions_look():
    path = run("kmeansraster", INPUT=[raster(landscape()[0])], CLUSTERS=2)["OUTPUT"]
    assert "<F>Cluster 2</F>" in Path(f"{path}.aux.xml").read_text()


@pytest.mark.parametrize("beside", ["nothing", "a table", "sites"])
def test_a_raster_in_a_geopackage_opens_in_its_own_crs(beside):
    target = stripe_sites() if beside == "sites" else fresh(".gpkg")
    table = {"OUTPUT_TABLE": f"{target}|layername=table"} if beside == "a table" else {}
    for _ in range(2):
        made = run("kmeansraster", INPUT=[raster(landscape()[0])], OUTPUT=target, **table)
    for uri in (made["OUTPUT"], target):
        assert QgsRasterLayer(uri).crs().authid() == "EPSG:32633"


def test_a_raster_beside_sites_in_degrees():
    package, image = vector(["POINT (15 45)"], 4326, n=[1]), [raster(landscape()[0])]
    if not rasters_take_vector_crs():
        made = run("kmeansraster", INPUT=image, OUTPUT=package)
        assert QgsRasterLayer(made["OUTPUT"]).crs().authid() == "EPSG:32633"
        return
    before, progress = contents(), []
    message = refusal(
        "kmeansraster", INPUT=image, OUTPUT=package, feedback=Watching(progress.append)
    )
    assert "GeoTIFF" in message
    assert (contents(), progress) == (before, [])


def test_the_true_crs_of_another_tools_geopackage_is_read():
    package = vector(["POINT (15 45)"], 4326, n=[1])
    options = "-of GPKG -ot Int16 -co APPEND_SUBDATASET=YES -co RASTER_TABLE=map"
    gdal.Translate(package, raster(landscape()[1] + 1), options=options).Close()
    points = run("samplesites", INPUT=f"GPKG:{package}:map")["OUTPUT"]
    assert fields(points)["stratum_ha"][0] == pytest.approx(108, rel=0.01)
    overridden = QgsRasterLayer(f"GPKG:{package}:map")
    overridden.setCrs(QgsCoordinateReferenceSystem("EPSG:32634"))
    points = QgsVectorLayer(run("samplesites", INPUT=overridden)["OUTPUT"])
    assert points.crs().authid() == "EPSG:32634"
    assert points.extent().contains(WEST + 900, NORTH - 900)


@pytest.mark.parametrize(
    ("module", "name", "old", "message"),
    [
        (gdal, "VersionInfo", lambda *_: "3.6.2", "GDAL 3.8 or later, but this QGIS has 3.6.2"),
        (np, "__version__", "1.20.1", "numpy 1.22 or later, but this QGIS has 1.20.1"),
    ],
)
def test_an_outdated_library_is_named(module, name, old, message, monkeypatch):
    parameters = inputs("kmeansraster")
    monkeypatch.setattr(module, name, old)
    assert message in refusal("kmeansraster", **parameters)


def test_a_scipy_that_is_there_but_broken(monkeypatch, tmp_path):
    parameters = inputs("regionsvector")
    (tmp_path / "scipy.py").write_text("raise ImportError('dlopen failed')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.split(".")[0] == "scipy"]:
        monkeypatch.delitem(sys.modules, name)
    assert "could not be imported (dlopen failed)" in refusal("regionsvector", **parameters)


SCENE = {
    "IMAGE": ["amazon-landsat5/lsat.tif"],
    "SITES": "amazon-landsat5/training.gpkg",
    "CLASS_FIELD": "class",
}
MODELS = {
    "Unsupervised land-cover map": (SCENE, {"land_cover": ".tif", "class_accuracy": ".csv"}),
    "Object-based classification": (SCENE, {"land_cover": ".gpkg", "class_accuracy": ".csv"}),
    "Regions from a raster time series": (
        {
            "POLYGONS": "nat-counties/natregimes.shp",
            "RASTERS": ["north-america-ndvi/ndvi_monthly_conus.tif"],
        },
        {"units_by_region": ".shp", "dissolved_regions": ".gpkg", "pairs_of_regions": ".csv"},
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_ready_made_model_twice_over_its_loaded_outputs(name, data, context, request):
    def located(value):
        if isinstance(value, list):
            return list(map(located, value))
        return str(data / value) if "/" in value else value

    def read(path):
        return pixels(path).tolist() if path.endswith(".tif") else fields(path)

    given, endings = MODELS[name]
    outputs = {key: fresh(ending) for key, ending in endings.items()}
    parameters = {**{key: located(value) for key, value in given.items()}, **outputs}
    run(name, **parameters)
    on_linux = list(map(read, outputs.values()))
    request.getfixturevalue("windows")
    layers = list(map(loaded, outputs.values()))
    for _ in range(2):
        run(name, context=context, **parameters)
        assert list(map(read, outputs.values())) == on_linux
    assert all(layer.isValid() for layer in layers)
