"""The LandClass provider in the Processing toolbox."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .accuracy_raster import AccuracyRaster
from .accuracy_vector import AccuracyVector
from .algorithm import ICON
from .apply_model import ApplyModel
from .bayes_fusion import BayesFusion
from .clean_raster import CleanRaster
from .clean_vector import CleanVector
from .destinations import RASTER_FORMATS
from .evaluate_regions import EvaluateRegions
from .kmeans_raster import KMeansRaster
from .kmeans_vector import KMeansVector
from .label_raster import LabelRaster
from .label_vector import LabelVector
from .regions_raster import RegionsRaster
from .regions_vector import RegionsVector
from .sample_sites import SampleSites
from .split_sites import SplitSites
from .sweep_clusters import SweepClusters

ALGORITHMS = (
    KMeansRaster,
    KMeansVector,
    SweepClusters,
    LabelRaster,
    LabelVector,
    BayesFusion,
    ApplyModel,
    RegionsVector,
    RegionsRaster,
    CleanVector,
    CleanRaster,
    EvaluateRegions,
    AccuracyRaster,
    AccuracyVector,
    SampleSites,
    SplitSites,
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
