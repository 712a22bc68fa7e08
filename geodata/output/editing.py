"""Changes to the analyst's own layers, each of which is on disk at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsDataProvider,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)

from ...core.errors import LandClassError
from ...core.monitor import SILENT
from ..errors import writing
from ..locations import locations_of
from ..vector.features import Features, FeatureSource
from .vector_writer import VectorResult

_NEEDED = (
    Qgis.VectorProviderCapability.AddFeatures,
    Qgis.VectorProviderCapability.ChangeAttributeValues,
)


def _require_idle(layer: QgsVectorLayer) -> None:
    if layer.isEditable():
        raise LandClassError(f"“{layer.name()}” is being edited. Save it and stop editing first.")


@contextmanager
def saved_at_once(layer: QgsVectorLayer) -> Iterator[None]:
    """All of the block's edits are saved, or none."""
    _require_idle(layer)
    if not layer.startEditing():
        raise LandClassError(f"“{layer.name()}” is read-only. Export it, and work on the copy.")
    try:
        yield
        if not layer.commitChanges():
            said = " ".join(" ".join(layer.commitErrors()).split())
            raise LandClassError(f"“{layer.name()}” could not be saved: {said}")
    finally:
        if layer.isEditable():
            layer.rollBack()


@contextmanager
def kept_open(layer: QgsVectorLayer) -> Iterator[None]:
    """For many edits in a row. A GeoPackage changes its journal whenever it is opened for writing,
    and that fails whatever is reading it just then, such as the map canvas."""
    provider = layer.dataProvider()
    is_open = layer.storageType() == "GPKG" and provider.enterUpdateMode()
    if is_open:
        layer.reload()
    try:
        yield
    finally:
        # The provider is another if the analyst has changed the layer's source.
        if is_open and provider is layer.dataProvider():
            provider.leaveUpdateMode()


def is_lasting(layer: QgsVectorLayer) -> bool:
    """Whether it can be written to, and will still be there after QGIS closes."""
    able = layer.dataProvider().capabilities()
    if layer.providerType() == "memory" or not all(able & needed for needed in _NEEDED):
        return False
    return Path(QgsProcessingUtils.tempFolder()) not in locations_of(layer)[0].path.parents


def write_layer(result: VectorResult, path: Path, name: str) -> str:
    """As a new file. Gives the layer's source."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        result.write(path, name, SILENT)
    return f"{path}|layername={name}"


def move_to_file(layer: QgsVectorLayer, path: Path, name: str) -> None:
    """Copy the features into a new GeoPackage, which the layer then shows."""
    _require_idle(layer)
    context, subset = QgsProject.instance().transformContext(), layer.subsetString()
    layer.setSubsetString("")
    try:
        features = Features(FeatureSource.of(layer), context, SILENT)
        source = write_layer(VectorResult.extending(features, {}), path, name)
        layer.setDataSource(source, layer.name(), "ogr", QgsDataProvider.ProviderOptions())
    finally:
        layer.setSubsetString(subset)
