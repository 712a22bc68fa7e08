"""QGIS with Processing and this checkout loaded, for the demo and the benchmarks."""

import importlib.util
import sys
from functools import cache
from pathlib import Path

from qgis.core import QgsApplication

ROOT = Path(__file__).resolve().parent.parent
_alive = []


@cache
def start():
    """Returns QGIS's `processing` module."""
    application = QgsApplication([], False, str(ROOT / ".cache" / "headless"))
    application.initQgis()
    sys.path.append(str(Path(QgsApplication.pkgDataPath()) / "python" / "plugins"))
    import processing
    from processing.core.Processing import Processing

    Processing.initialize()
    spec = importlib.util.spec_from_file_location("landclass", ROOT / "__init__.py")
    sys.modules["landclass"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    plugin = package.classFactory(None)
    plugin.initProcessing()
    _alive.extend([application, plugin])
    return processing
