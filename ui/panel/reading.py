"""Layers opened for the panel by the step that the algorithms use, so it sees what they see."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qgis.core import QgsCoordinateTransformContext, QgsProcessingUtils, QgsProject, QgsRasterLayer

from ...core.errors import MAX_CLASSES, LandClassError
from ...core.legend import Legend
from ...core.monitor import SILENT, Monitor
from ...geodata.imagery.ancillary import ancillary_stack
from ...geodata.imagery.description import ImageOptions, ImageSources
from ...geodata.imagery.image import Image
from ...geodata.imagery.opening import open_image
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.raster.source import RasterSource
from ...geodata.raster.stack import Stack
from ...geodata.scenes.listing import is_collection
from ...geodata.scenes.workspace import Workspace
from ...geodata.sites.image_training import AncillaryLayers
from ...geodata.sites.scheme import HEADERS, scheme_of_raster, scheme_of_table
from ...geodata.sites.site_pixels import area_of
from ...geodata.vector.features import Features, FeatureSource
from ...geodata.vector.tables import read_table
from ..text import tr


def _raster(id_or_path: str) -> QgsRasterLayer:
    layer = QgsProject.instance().mapLayer(id_or_path)
    if layer is None:
        layer = QgsRasterLayer(id_or_path, Path(id_or_path).stem)
    if not isinstance(layer, QgsRasterLayer) or not layer.isValid():
        raise LandClassError(tr("A raster could not be loaded. Check that its file exists."))
    return layer


class Reading:
    """It takes what it needs from the project when it is made, under the algorithms' names for
    parameters. Its methods are called off the main thread."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        def rasters(name: str) -> list[RasterSource]:
            return [RasterSource.of(_raster(item)) for item in parameters.get(name) or ()]

        project = QgsProject.instance()
        self._image = [
            item if is_collection(item) else RasterSource.of(_raster(item))
            for item in parameters.get("INPUT") or ()
        ]
        self._masks, self._continuous, self._categorical = map(
            rasters, ("EXCLUDE_RASTER", "ANCILLARY", "CATEGORICAL")
        )
        self._options = ImageOptions(bands=parameters.get("BANDS") or "")
        area = project.mapLayer(parameters.get("MASK") or "")
        self._area = None if area is None else FeatureSource.of(area)
        self._scheme = Path(parameters.get("SCHEME", ""))
        if "MAP" in parameters:
            layer = _raster(parameters["MAP"])
            self._map, self._style = RasterSource.of(layer), scheme_of_raster(layer).legend
        scratch = Path(tempfile.mkdtemp(dir=QgsProcessingUtils.tempFolder()))
        context = QgsCoordinateTransformContext(project.transformContext())
        self._workspace = Workspace(scratch, context)

    def described(self, monitor: Monitor) -> Image:
        """INPUT, of which little or nothing is read."""
        area = None
        if self._area:
            area = area_of(Features(self._area, self._workspace.context, monitor), monitor)
        sources = ImageSources(self._image, self._masks, area)
        return open_image(sources, self._options, self._workspace, monitor)

    def image(self, monitor: Monitor, filled: bool) -> Stack:
        """INPUT, with the gaps of a series filled or not."""
        image = self.described(monitor)
        return image.filled(monitor) if filled else image.mask_clouds(monitor)

    def ancillary(self, image: Stack) -> AncillaryLayers:
        """ANCILLARY and CATEGORICAL on the image's grid."""
        continuous, categorical = (
            [self._workspace.open(source, SILENT) for source in sources]
            for sources in (self._continuous, self._categorical)
        )
        return AncillaryLayers(*ancillary_stack(continuous, categorical, image))

    def class_map(self, monitor: Monitor) -> ClassRaster:
        raster = ClassRaster(self._workspace.open(self._map, monitor))
        raster.probe(MAX_CLASSES, monitor)
        return raster if raster.encoding.record else raster.named_by(self._style)

    def scheme(self, monitor: Monitor) -> Legend:
        return scheme_of_table(read_table(self._scheme, *HEADERS)).legend

    def close(self) -> None:
        self._workspace.close()
        shutil.rmtree(self._workspace.scratch, ignore_errors=True)
