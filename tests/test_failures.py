"""Nothing is lost: cancelling, full disks, kills, reruns and runs at once."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from cases import NAMES, all_outputs, inputs
from helpers import (
    ROOT,
    Log,
    box,
    cells,
    fields,
    fresh,
    landscape,
    legend_of,
    pixels,
    point,
    raster,
    refusal,
    run,
    text_file,
    vector,
    with_outputs,
)
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsRasterLayer,
    QgsVectorLayer,
)

from landclass.geodata import stack

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")


def files():
    return {
        path: path.is_file() and path.read_bytes()
        for path in Path().rglob("*")
        if not path.name.endswith(("-wal", "-shm", ".aux.xml"))
    }


def finished(name):
    """The parameters of a run whose outputs all exist already."""
    parameters = with_outputs(name, {**inputs(name), **all_outputs(name)})
    run(name, **parameters)
    return parameters


class CancelAt(Log):
    def __init__(self, percent):
        super().__init__()
        self.progressChanged.connect(lambda now: self.cancel() if percent <= now < 100 else None)
        if not percent:
            self.cancel()


@pytest.mark.parametrize("name", NAMES)
def test_cancelling_at_any_stage_spares_the_old_outputs(name, monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 1000)
    parameters = finished(name)
    threads, cancelled = threading.active_count(), 0
    for percent in (0, 10, 30, 50, 70, 85):
        before = files()
        try:
            run(name, feedback=CancelAt(percent), **parameters)
        except QgsProcessingException as error:
            assert str(error).startswith("Cancelled")
            assert files() == before
            cancelled += 1
        assert threading.active_count() == threads
    assert cancelled


@contextmanager
def disk_with_room_for(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@posix_only
@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_spares_the_old_outputs(name, capsys):
    parameters = finished(name)
    before = files()
    with disk_with_room_for(2000):
        message = refusal(name, **parameters)
    assert "could not be written" in message
    assert files() == before


@posix_only
@pytest.mark.parametrize("ending", [".tif", ".gpkg", ".shp", ".csv", ".geojson"])
@pytest.mark.parametrize("share", [0.5, 0.999])
def test_a_disk_that_fills_at_the_last_moment(ending, share, capsys):
    values = np.random.default_rng(0).random((40, 40))
    name, layer = (
        ("kmeansraster", [raster(np.tile(values, (9, 9)))])
        if ending == ".tif"
        else ("kmeansvector", cells(v=values))
    )
    whole = run(name, INPUT=layer, FIELDS=["v"], OUTPUT=fresh(ending))["OUTPUT"]
    with disk_with_room_for(int(share * Path(whole).stat().st_size)):
        message = refusal(name, INPUT=layer, FIELDS=["v"], OUTPUT=fresh(ending))
    assert "could not be written" in message


def test_a_folder_that_cannot_be_written_to():
    blocked = Path(text_file("")) / "out.tif"
    assert "could not be written" in refusal(
        "kmeansraster", OUTPUT=str(blocked), **inputs("kmeansraster")
    )


@posix_only
def test_a_kill_while_writing_leaves_the_old_output():
    parameters = finished("kmeansraster")
    before = files()
    script = f"""
import os, sys
sys.path.insert(0, {str(ROOT / "scripts")!r})
import headless
processing = headless.start()
from landclass.geodata import class_raster
class_raster._describe = lambda *_: os.kill(os.getpid(), 9)
processing.run("landclass:kmeansraster", {parameters!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert {
        path: content for path, content in files().items() if not str(path).startswith(".")
    } == before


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


def test_runs_at_once_leave_each_other_and_qgis_alone():
    def state():
        return gdal.GetCacheMax(), gdal.GetConfigOptions(), gdal.GetUseExceptions(), np.geterr()

    image = [raster(np.random.default_rng(0).random((3, 300, 300)))]
    # QGIS sets options of its own when it first opens a raster.
    assert QgsRasterLayer(image[0]).isValid()
    before = state()

    def cluster(seed):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(
            "landclass:kmeansraster"
        )
        parameters = {"INPUT": image, "SEED": seed, "OUTPUT": fresh(".tif")}
        return pixels(algorithm.run(parameters, QgsProcessingContext(), Log())[0]["OUTPUT"])

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(cluster, (1, 2)))
    assert np.array_equal(together, [cluster(1), cluster(2)])
    assert state() == before


def test_limits_are_refused():
    image = [raster(landscape()[0])]
    assert "limit is 1,000" in refusal("kmeansraster", INPUT=[raster(np.ones((1001, 2, 2)))])
    assert "limit is 400" in refusal("sweepclusters", INPUT=image, CLUSTER_COUNTS="2-2000000000")
    many = vector([point(1, 1)] * 501, cover=range(501))
    assert "limit is 500" in refusal("bayesfusion", INPUT=image, SITES=many, CLASS_FIELD="cover")
    huge = text_file("", ".json")
    os.truncate(huge, 200_000_000)
    assert "limit is 100,000,000" in refusal("applymodel", INPUT=image, MODEL=huge)
    vast = text_file(
        '<VRTDataset rasterXSize="20000" rasterYSize="20000">'
        '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>',
        ".vrt",
    )
    assert "limit is 250,000,000" in refusal("regionsraster", INPUT=[vast])


def test_missing_scipy_is_said_plainly(monkeypatch):
    parameters = inputs("regionsvector")
    for name in [name for name in sys.modules if name.startswith("scipy")] + ["scipy"]:
        monkeypatch.setitem(sys.modules, name, None)
    assert "needs scipy" in refusal("regionsvector", **parameters)


@posix_only
def test_a_full_disk_spares_every_layer_of_a_geopackage(capsys):
    package = cells(v=[[1, 2, 9]])
    target = f"ogr:dbname='{package}' table=\"result\" (geom)"
    run("kmeansvector", INPUT=package, FIELDS=["v"], CLUSTERS=2, OUTPUT=target)
    larger = cells(v=np.arange(2500).reshape(50, 50))
    alone = run("kmeansvector", INPUT=larger, FIELDS=["v"])["OUTPUT"]
    with disk_with_room_for(Path(alone).stat().st_size + 8192):
        message = refusal("kmeansvector", INPUT=larger, FIELDS=["v"], OUTPUT=target)
    assert "could not be written" in message
    assert fields(f"{package}|layername=result")["cluster"] == [1, 1, 2]
    assert fields(f"{package}|layername=layer")["v"] == [1, 2, 9]
