"""Finding and starting QGIS from a script, a notebook or a cluster's worker."""

from __future__ import annotations

import os
import sys
import threading
from importlib import import_module
from pathlib import Path

from ..core.errors import LandClassError

_OLDEST_QGIS = (3, 40)
# Where QGIS's Python packages lie, seen from Python's own folder: in conda on Unix and on Windows,
# and in OSGeo4W. Only an activation script puts them on the path, and notebooks often run none.
_BINDINGS = ("share/qgis/python", "Library/python", "../qgis/python", "../qgis-ltr/python")
_starting = threading.Lock()
_alive: list[object] = []
"""QGIS does not keep the Python side of these from being collected."""


def start() -> None:
    """Whatever is running already, as everything is in the desktop, is left alone."""
    with _starting:
        _import_qgis()
        from qgis.core import QgsApplication

        if not QgsApplication.instance():
            _start_application()
        plugins = Path(QgsApplication.pkgDataPath(), "python", "plugins")
        _import_package("processing", "core/Processing.py", [plugins])
        from processing.core.Processing import Processing

        from .lifecycle import LandClassPlugin

        Processing.initialize()
        if not QgsApplication.processingRegistry().providerById("landclass"):
            _alive.append(LandClassPlugin(None).initProcessing())


def _import_package(name: str, own_file: str, folders: list[Path]) -> None:
    """Import one of QGIS's packages, from Python's path or else from these folders. It is known by
    a file of its own, since the script's folder may well have a subfolder of the same name."""
    homes = [
        folder
        for folder in (*sys.path, *map(str, folders))
        if Path(folder, name, own_file).is_file()
    ]
    loaded = getattr(sys.modules.get(name), "__file__", None)
    if not homes or (loaded and Path(loaded).parent.joinpath(own_file).is_file()):
        return
    if loaded:
        raise LandClassError(f"{loaded} hides QGIS's own package “{name}”. Rename it.")
    # A plain folder imports as an empty package, which nothing can be using.
    if sys.modules.get(name):
        del sys.modules[name]
    sys.path.insert(0, homes[0])
    try:
        import_module(name)
    finally:
        sys.path.remove(homes[0])
    if homes[0] not in sys.path:
        sys.path.append(homes[0])


def _import_qgis() -> None:
    folders = [Path(sys.base_prefix, place).resolve() for place in _BINDINGS]
    try:
        _import_package("qgis", "PyQt/QtCore.py", folders)
        from qgis.core import Qgis
    except ImportError as error:
        raise LandClassError(
            f"LandClass needs QGIS, which {sys.executable} could not import ({error}). Use the "
            "Python that comes with QGIS, or a conda environment with the package qgis. A virtual "
            "environment must be made from one of those, with --system-site-packages."
        ) from error
    if divmod(Qgis.versionInt() // 100, 100) < _OLDEST_QGIS:
        oldest = ".".join(map(str, _OLDEST_QGIS))
        raise LandClassError(f"LandClass needs QGIS {oldest} or later, not {Qgis.version()}.")


def _start_application() -> None:
    import qgis
    from qgis.core import QgsApplication

    # QGIS would seek its files beside the interpreter, which a virtual environment can have copied.
    for folder in Path(qgis.__file__).parents:
        if any((folder / data / "resources" / "srs.db").is_file() for data in ("", "share/qgis")):
            QgsApplication.setPrefixPath(str(folder), True)
    # These select the desktop's default profile, where the sites that trained a map are kept.
    QgsApplication.setOrganizationName(QgsApplication.QGIS_ORGANIZATION_NAME)
    QgsApplication.setApplicationName(QgsApplication.QGIS_APPLICATION_NAME)
    # A server has no display. Windows always has one, and no fonts without it.
    platform = [] if os.name == "nt" else [b"-platform", b"offscreen"]
    application = QgsApplication([b"landclass", *platform], False)
    application.initQgis()
    _alive.append(application)
