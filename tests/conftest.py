import gc
import importlib.util
import os
import sys
from pathlib import Path

import pytest
from qgis.core import QgsMapLayer
from qgis.PyQt import sip

ROOT = Path(__file__).parent.parent

# The checkout can have any name, so it is registered under the plugin's.
_spec = importlib.util.spec_from_file_location("landclass", ROOT / "__init__.py")
sys.modules["landclass"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["landclass"])


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_app, qgis_processing):
    loaded = sys.modules["landclass"].classFactory(None)
    loaded.initProcessing()
    yield loaded
    # QGIS never frees the tracebacks of expected errors, and their layers must go before it does.
    gc.collect()
    for layer in [one for one in gc.get_objects() if issubclass(type(one), QgsMapLayer)]:
        if not sip.isdeleted(layer) and sip.ispyowned(layer):
            sip.delete(layer)
    loaded.unload()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """The helpers write their files into the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_layer_tree_view(monkeypatch):
    """pytest-qgis stands in a mock for the view, which QGIS refuses when it loads results."""
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("LANDCLASS_TEST_DATA", "missing"))
    if not folder.is_dir():
        pytest.skip("LANDCLASS_TEST_DATA does not name the folder of real data")
    return folder.resolve()
