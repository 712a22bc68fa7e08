"""How a run's styles reach the layers: those about to load, and those that show an old output."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsDataProvider,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QThread
from qgis.PyQt.QtXml import QDomDocument

from ..core.errors import LandClassError
from ..geodata.databases import places_of
from ..geodata.staging import Staged
from ..ui.styles import Style
from .destinations import Destination


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()


def load_later(to: Destination, uri: str, context: QgsProcessingContext) -> None:
    if isinstance(to.value, QgsProcessingOutputLayerDefinition) and to.value.destinationProject:
        hints = QgsProcessingUtils.LayerHint
        details = QgsProcessingContext.LayerDetails(
            to.value.destinationName or to.definition.description(),
            to.value.destinationProject,
            to.name,
            hints.Raster if to.is_raster else hints.Vector,
        )
        context.addLayerToLoadOnCompletion(uri, details)


def style_on_loading(uri: str, style: Style, context: QgsProcessingContext) -> None:
    if context.willLoadLayerOnCompletion(uri):
        styler = _Styler(style)
        context.layerToLoadOnCompletionDetails(uri).setPostProcessor(styler)
        # Without this Python collects it, and it is never called. The context deletes it.
        sip.transferto(styler, styler)


def style_in_memory(layer_id: str, style: Style, context: QgsProcessingContext) -> None:
    """Inside a model, a style is how colours reach the next step."""
    if layer := context.temporaryLayerStore().mapLayer(layer_id):
        style(layer)


def store_style(geotiff: Path, uri: str, style: Style | None) -> Style:
    """A GeoPackage drops a raster's attribute table, so the legend goes in as its default style.
    Processing ignores those, and needs the style that is returned."""
    layer, document = QgsRasterLayer(str(geotiff)), QDomDocument()
    if style:
        style(layer)
    layer.exportNamedStyle(document, categories=QgsMapLayer.StyleCategory.Symbology)
    QgsProviderRegistry.instance().saveStyle(
        "gdal", uri, document.toString(), "", "LandClass", "", "", True, ""
    )

    def restore(loaded: QgsRasterLayer) -> None:
        loaded.loadDefaultStyle()
        if style:
            style(loaded)

    return restore


def refresher(staged: Staged, style: Style | None) -> Callable[[QgsProcessingContext], None]:
    """What brings the project's layers of the replaced output up to date."""
    place, sidecar = staged.place, Path(f"{staged.place.path}.aux.xml")

    def shows_it(layer: QgsMapLayer) -> bool:
        mine = layer.thread() == QThread.currentThread() and layer.isValid()
        is_raster = isinstance(layer, QgsRasterLayer)
        if not mine or is_raster != staged.is_raster or layer.isEditable():
            return False
        with suppress(LandClassError):
            return place.path.suffix in layer.source() and any(map(place.clashes, places_of(layer)))
        return False

    def refresh(context: QgsProcessingContext) -> None:
        project = context.project()
        for layer in filter(shows_it, project.mapLayers().values() if project else ()):
            # On closing the old raster, GDAL writes its statistics and legend over the new ones.
            current = sidecar.read_bytes() if sidecar.exists() else b""
            layer.reload()
            with suppress(OSError):
                sidecar.unlink(missing_ok=True)
                if current:
                    sidecar.write_bytes(current)
            if staged.is_raster:
                options = QgsDataProvider.ProviderOptions()
                layer.setDataSource(layer.source(), layer.name(), "gdal", options, True)
            categorized = isinstance(layer.renderer(), QgsCategorizedSymbolRenderer)
            if style and (staged.is_raster or categorized):
                style(layer)
            layer.triggerRepaint()

    return refresh
