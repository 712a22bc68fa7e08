import gc
import importlib.util
import os
import sys
import zlib
from pathlib import Path

import pytest
import windows_rules

ROOT = Path(__file__).parent.parent

# The tests' GeoPackages need not outlast a power cut, so nothing waits for the disk.
os.environ.setdefault("OGR_SQLITE_SYNCHRONOUS", "OFF")

# The checkout can have any name, so it is registered under the plugin's.
_spec = importlib.util.spec_from_file_location("landclass", ROOT / "__init__.py")
sys.modules["landclass"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["landclass"])


def pytest_addoption(parser):
    parser.addoption("--all-inputs", action="store_true", help="try every input in every role")


def pytest_collection_modifyitems(config, items):
    """Tests marked `sampled` take long, so a fixed eighth of their cases runs by default."""

    def left_out(item):
        matrix = item.get_closest_marker("sampled") and hasattr(item, "callspec")
        return matrix and zlib.crc32(item.name.encode()) % 8

    if not config.getoption("--all-inputs"):
        config.hook.pytest_deselected(items=list(filter(left_out, items)))
        items[:] = [item for item in items if not left_out(item)]


@pytest.fixture(scope="session")
def plugin(qgis_app, qgis_processing):
    from qgis.core import QgsMapLayer
    from qgis.PyQt import sip

    loaded = sys.modules["landclass"].classFactory(None)
    loaded.initProcessing()
    # All that is loaded by now stays, and each collection would take a tenth of a second over it.
    gc.freeze()
    yield loaded
    gc.unfreeze()
    # QGIS never frees the tracebacks of expected errors, and their layers must go before it does.
    gc.collect()
    for layer in [item for item in gc.get_objects() if issubclass(type(item), QgsMapLayer)]:
        if not sip.isdeleted(layer) and sip.ispyowned(layer):
            sip.delete(layer)
    loaded.unload()


@pytest.fixture
def windows(monkeypatch):
    if not Path("/proc/self/fd").is_dir():
        pytest.skip("Windows is imitated on Linux only")
    windows_rules.lock_open_files(monkeypatch)
    windows_rules.narrow_integers(monkeypatch)


@pytest.fixture(autouse=True)
def surroundings(request, tmp_path, monkeypatch):
    """The helpers write their files into the current folder."""
    monkeypatch.chdir(tmp_path)
    if ROOT / "tests" / "core" in request.path.parents or "no_qgis" in request.keywords:
        return
    request.getfixturevalue("plugin")
    # pytest-qgis stands in a mock for the layer tree's view, which QGIS refuses.
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    if "mapsheet" in request.node.name:
        from qgis.core import QgsProject

        request.addfinalizer(QgsProject.instance().clear)
    if os.environ.get("LANDCLASS_AS_WINDOWS"):
        request.getfixturevalue("windows")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("LANDCLASS_TEST_DATA", "missing"))
    if not folder.is_dir():
        pytest.skip("LANDCLASS_TEST_DATA does not name the folder of real data")
    return folder.resolve()
