"""Where outputs go, what they replace, and what they must leave alone."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from cases import WITH_LAYERS, all_outputs, inputs
from helpers import (
    COVERS,
    NORTH,
    WEST,
    Log,
    box,
    cells,
    fields,
    fresh,
    landscape,
    legend_of,
    pixels,
    raster,
    refusal,
    run,
    stripe_sites,
    vector,
)
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)


def test_an_input_is_never_overwritten():
    image, layer = raster(landscape()[0]), cells(v=[[1, 2]])
    mosaic = fresh(".vrt")
    gdal.BuildVRT(mosaic, [image]).Close()
    for source in (image, mosaic):
        assert "would overwrite the input" in refusal("kmeansraster", INPUT=[source], OUTPUT=image)
    same = f"ogr:dbname='{layer}' table=\"LAYER\" (geom)"
    assert "would overwrite the input" in refusal(
        "kmeansvector", INPUT=layer, FIELDS=["v"], OUTPUT=same
    )
    twice = fresh(".gpkg")
    assert "both go to" in refusal(
        "kmeansvector", INPUT=layer, FIELDS=["v"], OUTPUT=twice, OUTPUT_TABLE=twice
    )


def test_results_join_the_geopackage_of_their_inputs():
    package = cells(v=[[1, 2, 9]])
    vector([box(0, 0)], path=package, layer="other", n=[5])
    held_open = QgsVectorLayer(f"{package}|layername=layer")
    for clusters in (3, 2):
        made = run(
            "kmeansvector",
            INPUT=held_open,
            FIELDS=["v"],
            CLUSTERS=clusters,
            OUTPUT=f"ogr:dbname='{package}' table=\"result\" (geom)",
            OUTPUT_TABLE=package,
        )
    assert fields(made["OUTPUT"])["cluster"] == [1, 1, 2]
    assert fields(made["OUTPUT_TABLE"])["count"] == [2, 1]
    assert fields(f"{package}|layername=other")["n"] == [5]
    assert fields(held_open)["v"] == [1, 2, 9]


def test_a_rerun_shows_no_stale_legend_or_statistics():
    image = [raster(landscape()[0])]
    path = run("kmeansraster", INPUT=image, CLUSTERS=7)["OUTPUT"]
    with gdal.Open(path) as dataset:
        dataset.GetRasterBand(1).ComputeStatistics(False)
        dataset.BuildOverviews("NEAREST", [2])
    run("kmeansraster", INPUT=image, CLUSTERS=2, OUTPUT=path)
    assert len(legend_of(path)) == 2
    with gdal.Open(path) as dataset:
        assert dataset.GetRasterBand(1).GetMetadataItem("STATISTICS_MAXIMUM") is None
        assert dataset.GetRasterBand(1).GetOverviewCount() == 0


def shown_legend(layer):
    layer = QgsRasterLayer(layer) if isinstance(layer, str) else layer
    return [entry.label for entry in layer.renderer().classes()]


@pytest.mark.parametrize("ending", [".tif", ".gpkg"])
def test_a_rerun_updates_the_old_layer_in_the_project(ending):
    image, project, context = (
        [raster(landscape()[0])],
        QgsProject.instance(),
        QgsProcessingContext(),
    )
    context.setProject(project)
    path = run("kmeansraster", INPUT=image, CLUSTERS=7, OUTPUT=fresh(ending))["OUTPUT"]
    old = project.addMapLayer(QgsRasterLayer(path, "old"))
    assert old.dataProvider().bandStatistics(1).maximumValue == 7
    run("kmeansraster", INPUT=image, CLUSTERS=2, OUTPUT=path, context=context)
    assert len(shown_legend(old)) == old.dataProvider().bandStatistics(1).maximumValue == 2
    project.clear()
    assert shown_legend(path) == ["Cluster 1", "Cluster 2"]


def test_a_rerun_sets_the_old_maps_style_aside():
    image = [raster(landscape()[0])]
    path = run("kmeansraster", INPUT=image, CLUSTERS=7)["OUTPUT"]
    QgsRasterLayer(path).saveDefaultStyle()
    saved = Path(path).with_suffix(".qml").read_bytes()
    run("kmeansraster", INPUT=image, CLUSTERS=2, OUTPUT=path)
    assert len(shown_legend(path)) == 2
    assert Path(path).with_suffix(".old.qml").read_bytes() == saved
    QgsVectorLayer(cells(v=[[1]])).saveNamedStyle(
        str(of_a_vector := Path(path).with_suffix(".qml"))
    )
    run("kmeansraster", INPUT=image, CLUSTERS=2, OUTPUT=path)
    assert of_a_vector.exists()


def test_a_geopackage_is_refused_several_bands():
    message = refusal(
        "classifyraster", **inputs("classifyraster"), OUTPUT_PROBABILITIES=fresh(".gpkg")
    )
    assert "would have 3 bands" in message


@pytest.mark.parametrize("name", [name for name in WITH_LAYERS if name != "maptiles"])
@pytest.mark.sampled
def test_every_layer_of_a_run_joins_a_geopackage(name):
    parameters, package = inputs(name), vector([box(0, 0)], n=[5])
    others = ("OUTPUT_HTML", "OUTPUT_MODEL", "OUTPUT_PROBABILITIES")
    layers = [key for key in all_outputs(name) if key not in others]
    apart = run(name, **parameters, **dict.fromkeys(layers, True))
    for _ in range(2):
        joined = run(name, **parameters, **{key: f"{package}|layername={key}" for key in layers})
    for key in set(layers) & set(apart):
        read = pixels if apart[key].endswith(".tif") else fields
        np.testing.assert_equal(read(joined[key]), read(apart[key]))
    assert fields(f"{package}|layername=layer")["n"] == [5]
    assert b"landclass_partial" not in b"".join(table_names(package))


def table_names(package):
    with gdal.OpenEx(package) as store, store.ExecuteSQL("SELECT name FROM sqlite_master") as rows:
        return [row.GetField(0).encode() for row in rows]


@pytest.mark.parametrize("classes", [COVERS, (0, 255, 254), (-1, 0, 9), (0, 70000, 3)])
def test_a_raster_in_a_geopackage_keeps_its_codes_legend_and_record(classes):
    sites = stripe_sites(classes=classes)
    image = landscape()[0]
    image[:, 40:] = 0
    training_sites = {"SITES": sites, "CLASS_FIELD": "cover"}
    plain = run("bayesfusion", INPUT=[raster(image, 0)], **training_sites)["OUTPUT"]
    made = run("bayesfusion", INPUT=[raster(image, 0)], OUTPUT=sites, **training_sites)["OUTPUT"]
    assert np.array_equal(pixels(made)[:40], pixels(plain)[:40])
    assert shown_legend(made) == shown_legend(plain)
    cleaned = run("cleanraster", INPUT=made)
    assert "1,200 of 3,600 pixels are left out" in cleaned["log"]
    tested = run("accuracyraster", INPUT=cleaned["OUTPUT"], **training_sites)
    assert (tested["OVERALL"], tested["INDEPENDENT"]) == (1, False)
    for source in (made, sites):
        assert "would overwrite" in refusal("cleanraster", INPUT=source, OUTPUT=made)


def test_runs_at_once_add_their_layers_to_one_new_geopackage():
    image = [raster(np.random.default_rng(0).random((300, 4500)).astype(np.float32), epsg=None)]
    package = fresh(".gpkg")

    def cluster(count, target):
        parameters = {"INPUT": image, "CLUSTERS": count, "SAMPLE_SIZE": 500, "OUTPUT": target}
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(
            "landclass:kmeansraster"
        )
        results, succeeded = algorithm.run(parameters, QgsProcessingContext(), log := Log())
        assert succeeded, log.lines
        return results["OUTPUT"]

    with ThreadPoolExecutor(2) as pool:
        made = list(pool.map(cluster, (2, 3), (f"{package}|layername={name}" for name in "ab")))
    for count, layer in zip((2, 3), made):
        assert np.array_equal(pixels(layer), pixels(cluster(count, fresh(".tif"))))


def test_what_a_geopackage_cannot_hold_is_refused():
    south_up = raster([[1, 2]], transform=(WEST, 30, 0, NORTH, 0, 30))
    assert "south-up" in refusal("cleanraster", INPUT=south_up, OUTPUT=fresh(".gpkg"))
    long_codes = raster([[1, 2**24 + 3]])
    assert "exactly" in refusal(
        "cleanraster", INPUT=long_codes, ISLAND_SIZE=0, OUTPUT=fresh(".gpkg")
    )
    assert "not on a disk" in refusal("cleanraster", INPUT=long_codes, OUTPUT="/vsimem/map.tif")


def test_cancelling_the_copy_into_a_geopackage_leaves_it_as_it_was():
    class CancelOnceCopied(Log):
        def isCanceled(self):
            return any(name.startswith(b"landclass_partial") for name in table_names(package))

    package = vector([box(0, 0)], n=[5])
    image = [raster(landscape()[0])]
    run("kmeansraster", INPUT=image, CLUSTERS=2, OUTPUT=package)
    before = sorted(table_names(package))
    assert "Cancelled" in refusal(
        "kmeansraster", INPUT=image, OUTPUT=package, feedback=CancelOnceCopied()
    )
    assert (sorted(table_names(package)), pixels(package).max()) == (before, 2)


def test_a_project_stored_in_a_geopackage_survives_a_rerun():
    options = {"INPUT": cells(v=[[1, 2, 9]]), "FIELDS": ["v"], "OUTPUT": fresh(".gpkg")}
    stored = f"geopackage:{run('kmeansvector', **options)['OUTPUT']}?projectName=mine"
    assert QgsProject().write(stored)
    run("kmeansvector", **options)
    assert QgsProject().read(stored)


@pytest.mark.parametrize("kind", ["ogr:", "spatialite://"])
def test_a_spatialite_file_keeps_its_other_layers(kind):
    options = "-f SQLite -dsco SPATIALITE=YES"
    gdal.VectorTranslate(path := fresh(".sqlite"), cells(v=[[1, 2, 9]]), options=options).Close()
    target = f"{kind}dbname='{path}' table=\"My result\" (geom)"
    made = run("kmeansvector", INPUT=path, FIELDS=["v"], CLUSTERS=2, OUTPUT=target)
    assert fields(made["OUTPUT"])["cluster"] == [1, 1, 2]
    assert fields(f"{path}|layername=layer")["v"] == [1, 2, 9]


def test_two_outputs_cannot_share_a_table_on_a_server():
    table = 'dbname=\'gis\' table="public"."result"'
    outputs = {"OUTPUT": f"postgres://{table}", "OUTPUT_TABLE": f"postgis:{table} (geom)"}
    assert "both go to" in refusal("kmeansvector", INPUT=cells(v=[[1, 2]]), FIELDS=["v"], **outputs)


def test_a_layer_name_in_the_options_of_an_output():
    target = QgsProcessingOutputLayerDefinition(package := cells(v=[[1, 2, 9]]))
    target.createOptions = {"layerName": "named"}
    made = run("kmeansvector", INPUT=package, FIELDS=["v"], OUTPUT=target)
    assert made["OUTPUT"] == f"{package}|layername=named"


def test_a_result_loads_while_its_geopackage_is_open_without_a_layer_name():
    held = QgsVectorLayer(package := cells(v=[[1, 2, 9]]))
    made = run("kmeansvector", INPUT=held, FIELDS=["v"], OUTPUT=f"{package}|layername=new")
    assert fields(made["OUTPUT"])["cluster"] == [1, 2, 3]


def test_the_parts_of_an_input_shapefile_are_inputs():
    gdal.VectorTranslate(path := fresh(".shp"), cells(v=[[1, 2, 9]])).Close()
    table = path.replace(".shp", ".dbf")
    assert "would overwrite" in refusal(
        "kmeansvector", INPUT=path, FIELDS=["v"], OUTPUT_TABLE=table
    )


@pytest.mark.parametrize("ending", [".shp", ".json", ".fgb", ".sqlite", ".xlsx", ".ods", ".GPKG"])
def test_layers_and_tables_in_other_formats(ending):
    made = run(
        "kmeansvector",
        INPUT=cells(v=[[9, 1, 2]]),
        FIELDS=["v"],
        CLUSTERS=2,
        OUTPUT=fresh(ending),
        OUTPUT_TABLE=fresh(ending),
    )
    assert fields(made["OUTPUT"])["cluster"] == [2, 1, 1]
    assert fields(made["OUTPUT_TABLE"])["count"] == [2, 1]
