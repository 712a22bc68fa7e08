"""The oldest libraries that the plugin runs on."""

from __future__ import annotations

import numpy as np
from osgeo import gdal

OLDEST = {"GDAL": (3, 8), "numpy": (1, 22), "scipy": (1, 8)}
_UPDATE = (
    "Update QGIS with its current installer, which has all that is needed; on Linux, update the "
    "system, or take QGIS from conda-forge."
)
_INSTALL_SCIPY = (
    "On Windows, add python3-scipy in the OSGeo4W Setup; on Linux, install the system's "
    "python3-scipy; in conda, run “conda install scipy”. Elsewhere, as in Flatpak or on macOS, "
    "install it with the pip of QGIS's own Python. Then restart QGIS."
)


def _needs(library: str, problem: str, remedy: str) -> str:
    major, minor = OLDEST[library]
    return f"LandClass needs {library} {major}.{minor} or later, but {problem}. {remedy}"


def outdated_library() -> str:
    """A message if GDAL or numpy is too old, and otherwise nothing."""
    for library, version in (("GDAL", gdal.VersionInfo("RELEASE_NAME")), ("numpy", np.__version__)):
        if tuple(map(int, version.split(".")[:2])) < OLDEST[library]:
            return _needs(library, f"this QGIS has {version}", _UPDATE)
    return ""


def broken_scipy(error: ImportError) -> str:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return _needs("scipy", f"it could not be imported ({cause})", _INSTALL_SCIPY)
