"""LandClass: land-cover classes and contiguous regions in QGIS."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

    from .plugin.lifecycle import LandClassPlugin


def classFactory(iface: QgisInterface | None) -> LandClassPlugin:
    from .plugin import lifecycle

    return lifecycle.LandClassPlugin(iface)
