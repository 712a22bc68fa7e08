"""Choosing a map that is a raster, or polygons with a class field."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgsFieldComboBox

from ....core.errors import MAX_CLASSES, LandClassError
from ....core.legend import Legend
from ....core.monitor import Monitor
from ....geodata.accuracy.maps import PolygonMap
from ....geodata.raster.grid import Grid
from ....geodata.vector.features import Features, FeatureSource
from ...styles import is_polygons, styled_field
from ...text import tr
from ..layer_kinds import may_be_map
from ..page import PanelPage
from ..widgets import narrow


def can_be_sampled(layer: QgsMapLayer) -> bool:
    return may_be_map(layer) or is_polygons(layer)


class MapField(QgsFieldComboBox):
    """It is in use only while the map is polygons."""

    def __init__(self) -> None:
        super().__init__()
        narrow(self)
        self.setAllowEmptyFieldName(True)

    def follow(self, layer: QgsMapLayer | None, field: str = "") -> None:
        self.blockSignals(True)
        self.setLayer(layer if is_polygons(layer) else None)
        self.setField(field or styled_field(layer))
        self.setEnabled(is_polygons(layer))
        self.blockSignals(False)

    def map_inputs(self, layer: QgsMapLayer) -> dict[str, Any]:
        """The parameters that give an algorithm the map."""
        if not is_polygons(layer):
            return {"INPUT": layer.id()}
        if not self.currentField():
            raise LandClassError(tr("Choose the field that holds the map's classes."))
        return {"INPUT": layer.id(), "MAP_FIELD": self.currentField()}


def map_reader(
    page: PanelPage, given: dict[str, Any]
) -> Callable[[Monitor], tuple[Legend, Grid | None]]:
    """For a worker thread, from `MapField.map_inputs`: the classes, and the pixels if any."""
    if "MAP_FIELD" in given:
        project = QgsProject.instance()
        source, context = (
            FeatureSource.of(project.mapLayer(given["INPUT"])),
            project.transformContext(),
        )

        def read_polygons(monitor: Monitor) -> tuple[Legend, Grid | None]:
            features = Features(source, context, monitor)
            return PolygonMap(features, given["MAP_FIELD"], monitor).legend, None

        return read_polygons
    reading = page.reading(MAP=given["INPUT"])

    def read_raster(monitor: Monitor) -> tuple[Legend, Grid | None]:
        raster = reading.class_map(monitor)
        return raster.legend(raster.census(monitor, MAX_CLASSES).codes)[0], raster.grid

    return read_raster
