"""The LandClass provider in the Processing toolbox."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .accuracy_raster import AccuracyRaster
from .accuracy_vector import AccuracyVector
from .algorithm import ICON
from .apply_model import ApplyModel
from .bayes_fusion import BayesFusion
from .clean_raster import CleanRaster
from .clean_vector import CleanVector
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


def ready_made_models() -> list[QgsProcessingModelAlgorithm]:
    models = []
    for path in sorted((Path(__file__).parent / "models").glob("*.model3")):
        models.append(QgsProcessingModelAlgorithm())
        models[-1].fromFile(str(path))
    return models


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
        return ["tif", "tiff"]

    def loadAlgorithms(self) -> None:
        for algorithm in [kind() for kind in ALGORITHMS] + ready_made_models():
            self.addAlgorithm(algorithm)
