"""What users stored with a released version still opens. These files are never regenerated."""

import shutil

import numpy as np
import pytest
from helpers import (
    COVERS,
    ROOT,
    box,
    landscape,
    named_pixels,
    pixels,
    raster,
    run,
    stripe_sites,
    vector,
)
from osgeo import gdal
from qgis.core import QgsVectorLayer

from landclass.core.geometry.graph import Contiguity, Linkage
from landclass.core.scaling import ScalingMethod
from landclass.geodata import site_store
from landclass.geodata.panel_state import made_from, page_settings
from landclass.geodata.sites import scheme
from landclass.ui.panel.label import label_page, recode_page
from landclass.ui.panel.train import setup_form

STORED = ROOT / "tests" / "stored"
IMAGE, TRUTH = landscape(seed=5)


def test_kmeans_model_version_1():
    made = run("applymodel", INPUT=[raster(IMAGE)], MODEL=str(STORED / "kmeans-1.json"))
    assert np.array_equal(pixels(made["OUTPUT"]), TRUTH + 1)


def test_bayes_model_version_1():
    made = run(
        "applymodel",
        INPUT=[raster(IMAGE)],
        CATEGORICAL=[raster(TRUTH)],
        MODEL=str(STORED / "bayes-1.json"),
    )
    assert np.array_equal(named_pixels(made["OUTPUT"]), np.array(COVERS)[TRUTH])


def with_property(name, sample):
    layer = QgsVectorLayer("Polygon", "", "memory")
    layer.setCustomProperty(name, (STORED / sample).read_text())
    return layer


def origin(algorithm):
    """As read from the sample. Written again, it must read the same."""
    layer = with_property("landclass/made_from", f"made_from-1-{algorithm}.json")
    found = made_from.read_origin(layer)
    made_from.write_origin(layer, found)
    assert made_from.read_origin(layer) == found
    return found


def test_made_from_version_1():
    assert origin("kmeansraster").values == {"IMAGE": ["scene.tif"], "BANDS": "1-2", "NODATA": 0}
    assert origin("kmeansvector") == made_from.ClusterOrigin({"FIELDS": ["v"]}, "cluster")
    found = origin("regionsvector")
    graph = found.graph_options
    assert (list(found.fields), found.linkage, found.regions) == (["v"], Linkage.CENTROID, 2)
    assert (graph.scaling, graph.contiguity) == (ScalingMethod.RANGE, Contiguity.QUEEN)
    assert (graph.tolerance, graph.weight, graph.size) == (2, "field:pop", "hectares")


def test_labels_version_1():
    layer = with_property("landclass/labels", "labels-1.json")
    labels = {"1": "forêt", "3": "water"}
    saved = {"labels": labels, "label_field": "cover", "label_sites": "sites_1", "label_image": ""}
    assert page_settings.read_settings(layer, label_page.SETTINGS) == saved
    page_settings.write_settings(layer, label_field="code")
    assert layer.customProperty("landclass/labels") is None
    changed = {**saved, "label_field": "code"}
    assert page_settings.read_settings(layer, label_page.SETTINGS) == changed


def test_panel_settings_version_1():
    layer = with_property("landclass/panel", "panel-1.json")
    training = {"images": ["scene_1"], "masks": [], "bands": "1-5", "field": "class_name"}
    assert page_settings.read_settings(layer, setup_form.SETTINGS) == setup_form.SETTINGS | training
    areas = [("Polygon ((0 0, 9 0, 9 9, 0 0))", None, 3)]
    assert recode_page.saved_edits(layer) == ({"3": "land"}, {"land": 30}, areas)


def assessed(name, sample):
    if name == "accuracyraster":
        layer = raster(TRUTH + 1)
        with gdal.Open(layer, gdal.GA_Update) as dataset:
            dataset.SetMetadataItem("LANDCLASS", (STORED / f"metadata-{sample}.json").read_text())
    else:
        entries = (STORED / f"taught_by-{sample}.txt").read_text().split()
        layer = vector([box(20 * i, 0, 20, 60) for i in range(3)], cover=COVERS, taught_by=entries)
    return layer, run(
        name, INPUT=layer, MAP_FIELD="cover", SITES=stripe_sites((2, 40)), CLASS_FIELD="cover"
    )


@pytest.mark.parametrize("name", ["accuracyraster", "accuracyvector"])
@pytest.mark.parametrize("version", [1, 2])
def test_training_records(name, version):
    shutil.copytree(STORED / "training-sites-2", site_store.folder(), dirs_exist_ok=True)
    made = assessed(name, version)[1]
    assert (made["OVERALL"], made["CV_OVERALL"], made["INDEPENDENT"]) == (1, 1, True)
    assert "3 of the sites overlap" in made["log"]


def test_what_is_made_from_version_1_keeps_the_guard_without_the_shapes():
    cleaned = run("cleanraster", INPUT=assessed("accuracyraster", 1)[0])["OUTPUT"]
    assert '"sites"' not in gdal.Open(cleaned).GetMetadataItem("LANDCLASS")
    made = run("accuracyraster", INPUT=cleaned, SITES=stripe_sites((2, 40)), CLASS_FIELD="cover")
    assert "3 of the sites overlap" in made["log"]


def test_scheme_version_1():
    legend, fields = scheme.read_scheme(with_property("landclass/scheme", "scheme-1.json"))
    assert (legend.codes, legend.names) == ((10, 30), ("forêt", "water"))
    assert (legend.colours, fields) == (("#112233", "#445566"), ["code", "name"])
