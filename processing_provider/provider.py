"""The LandClass provider in the Processing toolbox."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import accuracy, change, classify, cleanup, cluster, deliver, prepare, regions, tiles
from .framework.algorithm import ICON
from .framework.destinations import RASTER_FORMATS

ALGORITHMS = (
    *prepare.ALGORITHMS,
    *cluster.ALGORITHMS,
    *classify.ALGORITHMS,
    *tiles.ALGORITHMS,
    *regions.ALGORITHMS,
    *cleanup.ALGORITHMS,
    *accuracy.ALGORITHMS,
    *change.ALGORITHMS,
    *deliver.ALGORITHMS,
)


class LandClassProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "landclass"

    def name(self) -> str:
        return "LandClass"

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return list(RASTER_FORMATS)

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """QGIS 4 asks this instead."""
        return [(driver, ending) for ending, driver in RASTER_FORMATS.items()]

    def loadAlgorithms(self) -> None:
        for kind in ALGORITHMS:
            self.addAlgorithm(kind())
        if QgsApplication.processingRegistry().providerById(self.id()):
            self._load_models()

    def add_models(self) -> None:
        """Called once the provider is registered: a model looks its steps up in the registry."""
        self._load_models()
        self.algorithmsLoaded.emit()

    def _load_models(self) -> None:
        for path in sorted((Path(__file__).parent / "models").glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            if model.fromFile(str(path)):
                self.addAlgorithm(model)
