"""`landclass.run`, here inside a QGIS that is running already, as it is in the desktop."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, landscape, pixels, raster, run, stripe_sites
from qgis.core import QgsApplication

import landclass
from landclass.geodata.raster.stack import Stack


def test_paths_and_numpys_numbers_are_taken_and_the_provider_is_left_alone():
    provider = QgsApplication.processingRegistry().providerById("landclass")
    image = raster(landscape()[0])
    made = landclass.run(
        "kmeansraster", INPUT=[Path(image)], CLUSTERS=np.int64(4), OUTPUT=Path("map.tif")
    )
    expected = run("kmeansraster", INPUT=[image], CLUSTERS=4)
    assert made["SSE"] == expected["SSE"]
    assert np.array_equal(pixels("map.tif"), pixels(expected["OUTPUT"]))
    assert QgsApplication.processingRegistry().providerById("landclass") is provider


def test_warnings_reach_the_logger(caplog):
    image = np.vstack([landscape()[0], np.ones((1, 60, 60), np.int16)])
    landclass.run("landclass:kmeansraster", INPUT=[raster(image)], OUTPUT="map.tif")
    warnings = [text for _, level, text in caplog.record_tuples if level == logging.WARNING]
    assert any("“band 4” is constant" in text for text in warnings)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("kmeans", {}, "no algorithm “kmeans”.*kmeansraster"),
        ("kmeansraster", {"CLUSTER": 3}, "no parameter CLUSTER.*CLUSTERS"),
        ("kmeansraster", {"CLUSTERS": 0}, "Give a number from 1"),
        ("kmeansraster", {"OUTPUT": None}, "Give OUTPUT a file name"),
        ("kmeansraster", {"INPUT": ["gone.tif"]}, "^The layer “gone.tif”"),
        ("kmeansraster", {"BANDS": "9"}, "^There is no band 9"),
    ],
)
def test_a_mistake_is_named(name, change, message):
    parameters = {"INPUT": [raster(landscape()[0])], "OUTPUT": "map.tif", **change}
    with pytest.raises(landclass.LandClassError, match=message):
        landclass.run(name, **parameters)


def test_an_interrupt_stays_one_and_leaves_no_file(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    image = raster(landscape()[0])
    monkeypatch.setattr(Stack, "read", interrupt)
    with pytest.raises(KeyboardInterrupt):
        landclass.run("kmeansraster", INPUT=[image], OUTPUT="out/map.tif")
    assert not list(Path("out").iterdir())


def test_importing_is_light_and_the_core_needs_no_qgis():
    Path("landclass").symlink_to(ROOT)
    script = """
import importlib, pkgutil, sys
import landclass
assert not {"numpy", "scipy", "qgis", "osgeo", "distributed"} & set(sys.modules)
sys.modules.update(qgis=None, osgeo=None)
import landclass.core
for module in pkgutil.walk_packages(landclass.core.__path__, "landclass.core."):
    importlib.import_module(module.name)
try:
    landclass.run("kmeansraster")
except landclass.LandClassError as error:
    print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("LandClass needs QGIS")


def test_a_ready_made_model_needs_only_the_outputs_that_are_wanted():
    given = {"IMAGE": [raster(landscape()[0])], "SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    made = landclass.run("Unsupervised land-cover map", **given, land_cover="cover.tif")
    assert np.array_equal(pixels("cover.tif"), pixels(made["land_cover"]))
    assert len(np.unique(pixels("cover.tif"))) == 3 and Path(made["accuracy_report"]).exists()


def test_starting_in_a_folder_with_subfolders_named_like_qgiss_packages():
    Path("landclass").symlink_to(ROOT)
    for name in ("qgis", "processing"):
        Path(name).mkdir()
    Path("processing/__init__.py").touch()
    script = """
import qgis, landclass
landclass.start()
import processing
processing.algorithmHelp("landclass:kmeansraster")
"""
    # As in a notebook, where nothing has put QGIS's packages on the path.
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    assert b"CLUSTERS" in subprocess.check_output([sys.executable, "-c", script], env=plain)
