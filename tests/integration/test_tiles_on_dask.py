"""`maptiles` on a real scheduler with two worker processes, all started here on the loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import seasons
from helpers import Log, box, pixels, raster, refusal, run, vector
from qgis.core import QgsProcessingException, QgsRasterLayer, QgsRasterRange
from tiling import TRUTH, counts, cut, fit, patches, whole

from landclass.processing_provider.tiles import cluster as dask_runner

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Neither LandClass nor QGIS is on this path.
PLAIN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture
def cluster():
    from distributed import Client

    def start(kind, *arguments, env=None):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *arguments]
        processes.append(subprocess.Popen(command, env=env))
        return processes[-1]

    def add_workers(count, env=None):
        for name in map(str, range(count)):
            options = ["--name", name, "--no-nanny", "--nthreads", "1", "--local-directory", "."]
            workers[name] = start("worker", address, *options, env=env)
        client.wait_for_workers(count, timeout=120)

    processes, workers = [], {}
    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json", env=PLAIN)
        with Client(scheduler_file="scheduler.json", timeout=120, set_as_default=False) as client:
            address = json.loads(Path("scheduler.json").read_text())["address"]
            yield SimpleNamespace(
                address=address,
                client=client,
                scheduler=processes[0],
                workers=workers,
                add_workers=add_workers,
            )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def at(percent, action):
    """A log that does something once, when the run has come so far."""
    log, pending = Log(), [action]
    log.progressChanged.connect(lambda now: now > percent and pending and pending.pop()(log))
    return log


def test_the_map_is_whole_though_a_worker_is_killed_in_mid_run(cluster):
    cluster.add_workers(2)
    model, scene = fit("classifier"), raster(patches(1))
    cut(scene, 6)
    lost = []

    def kill(_):
        busy = cluster.client.processing()
        address = max(busy, key=lambda worker: len(busy[worker]))
        name = cluster.client.scheduler_info()["workers"][address]["name"]
        cluster.workers[str(name)].kill()
        lost.extend(busy[address])

    given = {"FOLDER": "tiles", "MODEL": model, "OUTPUT": "map.vrt"}
    made = run("maptiles", at(30, kill), SCHEDULER=cluster.address, **given)
    assert lost and len(cluster.client.nthreads()) == 1
    assert counts(made) == (100, 0, 0, 0)
    assert np.array_equal(pixels("map.vrt"), whole(model, [scene]))
    assert not list(Path("map_tiles").glob(".*"))
    assert counts(run("maptiles", **given)) == (0, 100, 0, 0)


def test_masks_series_layer_settings_and_damage_reach_the_workers(cluster):
    cluster.add_workers(2)
    values = np.concatenate([patches(seed) for seed in range(4)])
    scene = raster(values, names=seasons.named())
    clouds = raster(np.kron(seasons.clouds(), np.ones((2, 2))).astype(np.uint8))
    heights = QgsRasterLayer(raster(TRUTH * 100 + 5), "heights")
    heights.dataProvider().setUserNoDataValue(1, [QgsRasterRange(100, 110)])
    options = {
        "EXCLUDE_RASTER": [clouds],
        "EXCLUDE_KIND": "nonzero",
        "ANCILLARY": [heights],
        "MASK": vector([box(0, 0, 55, 60)]),
    }
    model = fit("classifier", [scene], **options)
    os.truncate(cut(scene, 20, options="-co BLOCKYSIZE=2")[0], 6000)
    given = {"FOLDER": "tiles", "MODEL": model, "OUTPUT_CONFIDENCE": True, **options}
    there, here = run("maptiles", SCHEDULER=cluster.address, **given), run("maptiles", **given)
    assert counts(there) == counts(here) == (8, 0, 0, 1)
    for output in ("OUTPUT", "OUTPUT_CONFIDENCE"):
        assert np.array_equal(pixels(there[output]), pixels(here[output]))


def test_a_workers_own_failure_is_not_blamed_on_the_scheduler(cluster):
    cluster.add_workers(1)

    def break_the_disk():
        import landclass

        landclass.start()
        from landclass.geodata.tiles.store import Store

        Store.keep = lambda *_: open("no/such/folder")  # noqa: SIM115

    cluster.client.run(break_the_disk)
    given = {"INPUT": [raster(patches())], "MODEL": fit("k-means"), "OUTPUT": "map.vrt"}
    with pytest.raises(QgsProcessingException, match="^On a worker: .*no/such/folder"):
        run("maptiles", SCHEDULER=cluster.address, **given)


def test_a_worker_without_the_package_is_named_as_the_cause(cluster):
    cluster.add_workers(1, PLAIN)
    given = {"INPUT": [raster(patches())], "MODEL": fit("k-means"), "OUTPUT": "map.vrt"}
    with pytest.raises(
        QgsProcessingException, match="No module named 'landclass'. Each worker needs"
    ):
        run("maptiles", SCHEDULER=cluster.address, **given)


def test_waiting_for_workers_ends_on_cancel_or_with_the_scheduler(cluster):
    class Acting(Log):
        def __init__(self, action):
            super().__init__()
            self.action = action

        def pushInfo(self, text):
            if "no workers yet" in text:
                threading.Timer(1, self.action, [self]).start()

    given = {"INPUT": [raster(patches())], "MODEL": fit("k-means"), "SCHEDULER": cluster.address}
    assert refusal("maptiles", feedback=Acting(Log.cancel), **given).startswith("Cancelled")
    stop = Acting(lambda _: cluster.scheduler.kill())
    assert refusal("maptiles", feedback=stop, **given).startswith("The scheduler was lost")


def test_an_address_where_no_scheduler_listens(monkeypatch):
    monkeypatch.setattr(dask_runner, "_CONNECT_SECONDS", 1)
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        said = refusal(
            "maptiles", INPUT=[raster(patches())], MODEL=fit("k-means"), SCHEDULER=address
        )
    assert f"{address} could not be reached" in said
