"""Nothing is lost: cancelling, full disks, kills, reruns and runs at once."""

import gc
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
    pixels,
    raster,
    refusal,
    report,
    run,
    vector,
    with_outputs,
)
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from landclass.geodata.raster import stack
from landclass.processing_provider.framework import canvas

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
@pytest.mark.sampled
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
@pytest.mark.sampled
def test_a_full_disk_spares_the_old_outputs(name, capsys):
    parameters = finished(name)
    before = files()
    with disk_with_room_for(2000):
        message = refusal(name, **parameters)
    assert "could not be written" in message
    assert files() == before


def size_without_style(name, **parameters):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(canvas, "store_default_style", lambda *_: None)
        return Path(run(name, **parameters)["OUTPUT"]).stat().st_size


@posix_only
def test_a_style_that_finds_no_room_is_reported_and_the_layer_is_whole(monkeypatch, capsys):
    with_no_room = disk_with_room_for(0)(canvas.store_default_style)
    monkeypatch.setattr(canvas, "store_default_style", with_no_room)
    results = run("kmeansvector", INPUT=cells(v=np.arange(400).reshape(20, 20)), FIELDS=["v"])
    assert "could not be stored" in results["log"]
    assert len(fields(results["OUTPUT"])["cluster"]) == 400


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
    size = size_without_style(name, INPUT=layer, FIELDS=["v"], OUTPUT=fresh(ending))
    with disk_with_room_for(int(share * size)):
        message = refusal(name, INPUT=layer, FIELDS=["v"], OUTPUT=fresh(ending))
    assert "could not be written" in message


@posix_only
def test_a_kill_while_writing_leaves_the_old_output():
    parameters = finished("kmeansraster")
    before = files()
    script = f"""
import os, landclass
from landclass.geodata.output import raster_writer
raster_writer.describe = lambda *_: os.kill(os.getpid(), 9)
landclass.run("kmeansraster", **{parameters!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert {
        path: content for path, content in files().items() if not str(path).startswith(".")
    } == before


@posix_only
@pytest.mark.parametrize(
    ("name", "step"), [("kmeansraster", "_copy_raster"), ("kmeansvector", "_copy_vector")]
)
def test_a_kill_while_adding_to_a_geopackage_leaves_its_layers(name, step):
    package = vector([box(0, 0)], n=[5])
    parameters = {**inputs(name), "OUTPUT": f"{package}|layername=result"}
    old = run(name, **{**parameters, "CLUSTERS": 2})["OUTPUT"]
    script = f"""
import os, landclass
from landclass.geodata.output import databases
copy = databases.{step}
databases.{step} = lambda *given: (copy(*given), os.kill(os.getpid(), 9))
landclass.run("{name}", **{parameters!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert np.max(pixels(old) if name == "kmeansraster" else fields(old)["cluster"]) == 2
    assert fields(f"{package}|layername=layer")["n"] == [5]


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


def test_missing_scipy_is_said_plainly(monkeypatch):
    parameters = inputs("regionsvector")
    for name in [name for name in sys.modules if name.startswith("scipy")] + ["scipy"]:
        monkeypatch.setitem(sys.modules, name, None)
    said = refusal("regionsvector", **parameters)
    assert "needs scipy 1.8 or later" in said and "python3-scipy" in said


@posix_only
def test_a_full_disk_spares_every_layer_of_a_geopackage(capsys):
    package = cells(v=[[1, 2, 9]])
    target = f"ogr:dbname='{package}' table=\"result\" (geom)"
    run("kmeansvector", INPUT=package, FIELDS=["v"], CLUSTERS=2, OUTPUT=target)
    larger = cells(v=np.arange(2500).reshape(50, 50))
    alone = size_without_style("kmeansvector", INPUT=larger, FIELDS=["v"])
    with disk_with_room_for(alone + 8192):
        message = refusal("kmeansvector", INPUT=larger, FIELDS=["v"], OUTPUT=target)
    assert "could not be written" in message
    assert fields(f"{package}|layername=result")["cluster"] == [1, 1, 2]
    assert fields(f"{package}|layername=layer")["v"] == [1, 2, 9]


@posix_only
def test_a_full_disk_spares_a_geopackage_from_a_raster(capsys):
    package = cells(v=np.arange(2500).reshape(50, 50))
    noise = [raster(np.random.default_rng(0).random((700, 700)).astype(np.float32))]
    run("kmeansraster", INPUT=[raster(landscape()[0])], CLUSTERS=2, OUTPUT=package)
    with disk_with_room_for(Path(package).stat().st_size + 8192):
        message = refusal("kmeansraster", INPUT=noise, CLUSTERS=200, OUTPUT=package)
    assert "could not be written" in message
    assert pixels(package).max() == 2
    assert len(fields(f"{package}|layername=layer")["v"]) == 2500


@posix_only
def test_a_read_only_folder_or_file():
    """In a process of its own, which gives up any right to write regardless."""
    (locked := Path("locked").absolute()).mkdir()
    cases = {name: {**inputs(name), **all_outputs(name)} for name in NAMES}
    (kept := Path(fresh(".tif"))).write_text("mine")
    kept.chmod(0o444)
    script = f"""
import ctypes, os, struct, sys
sys.path.insert(0, {str(ROOT / "tests" / "support")!r})
import helpers, landclass
landclass.start()
if not os.geteuid():
    assert not ctypes.CDLL(None).capset(struct.pack("Ii", 0x20080522, 0), bytes(24))
image = {cases["kmeansraster"]["INPUT"]!r}
print(helpers.refusal("kmeansraster", INPUT=image, OUTPUT={str(kept)!r}))
os.chdir({str(locked)!r})
for name, parameters in {cases!r}.items():
    print(helpers.refusal(name, **parameters))
sys.stdout.flush()
os._exit(0)
"""
    locked.chmod(0o555)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.count("could not be written: Permission denied") == len(NAMES), done.stderr
    assert "the file is read-only" in done.stdout
    assert kept.read_text() == "mine"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.sampled
def test_a_run_outlives_its_layers_and_the_plugin(name, plugin):
    project, context, log = QgsProject.instance(), QgsProcessingContext(), Log()
    context.setProject(project)
    parameters = {**inputs(name), **dict.fromkeys(all_outputs(name), "TEMPORARY_OUTPUT")}
    if "SITES" in parameters:
        sites = project.addMapLayer(QgsVectorLayer(parameters["SITES"], "sites"))
        parameters["SITES"] = QgsProcessingFeatureSourceDefinition(sites.id())
        parameters["SITES"].filterExpression = "cover IS NOT NULL"
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"landclass:{name}")
    assert algorithm.prepare(parameters, context, log)
    project.clear()
    plugin.unload()
    try:
        results = algorithm.runPrepared(parameters, context, log)
        algorithm.postProcess(context, log)
    finally:
        plugin.initProcessing()
    assert results["LAYOUT"] if name == "mapsheet" else "To repeat this run" in report(results)


def test_a_failed_run_is_not_kept_alive():
    refusal("kmeansvector", INPUT=cells(v=[[1, 2]]), FIELDS=["typo"])
    gc.collect()
    assert not [one for one in gc.get_objects() if type(one).__name__ in ("Job", "Inputs")]
