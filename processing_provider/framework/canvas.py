"""How a run's styles reach the layers that are about to load."""

from __future__ import annotations

import re
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt import sip
from qgis.PyQt.QtXml import QDomDocument

from ...core.monitor import Monitor
from ...geodata.database_contents import STYLE_NAME
from ...ui.styles import Style
from .destinations import Destination

_OF = " – "


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()


def layer_name(title: str, inputs: Sequence[str]) -> str:
    """Such as "10 clusters – scene", from what the layer is and the names of its inputs. Those of
    several bands give the words that they share, and an earlier result gives its own input."""
    names = [name.rpartition(_OF)[2] for name in inputs]
    shared = commonprefix(names)
    if shared not in names:
        shared = re.sub(r"[\W_]*[^\W_]*$", "", shared) or "".join(names[:1])
    return f"{title}{_OF}{shared}" if shared else title


def load_later(to: Destination, uri: str, name: str, context: QgsProcessingContext) -> None:
    if isinstance(to.value, QgsProcessingOutputLayerDefinition) and to.value.destinationProject:
        hints = QgsProcessingUtils.LayerHint
        details = QgsProcessingContext.LayerDetails(
            to.value.destinationName or name,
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


def _qml(layer: QgsMapLayer, style: Style | None) -> str:
    document = QDomDocument()
    if style:
        style(layer)
    layer.exportNamedStyle(document, categories=QgsMapLayer.StyleCategory.Symbology)
    document.documentElement().setAttribute("writtenBy", STYLE_NAME)
    return document.toString()


def vector_qml(wkb_type: Qgis.WkbType, style: Style) -> str:
    return _qml(QgsVectorLayer(QgsWkbTypes.displayString(wkb_type), "", "memory"), style)


def store_default_style(provider: str, uri: str, qml: str, monitor: Monitor) -> None:
    """In the layer's own database. The layer is in place by now, so a failure stops nothing."""
    registry = QgsProviderRegistry.instance()
    if not registry.saveStyle(provider, uri, qml, "", STYLE_NAME, "", "", True, ""):
        monitor.warn(
            f"The layer {uri} is whole, but its style could not be stored with it. Check that the "
            "disk has room."
        )


def store_style(geotiff: Path, uri: str, style: Style | None, monitor: Monitor) -> Style:
    """A GeoPackage drops a raster's attribute table, so the legend goes in as its default style.
    Processing ignores those, and needs the style that is returned."""
    store_default_style("gdal", uri, _qml(QgsRasterLayer(str(geotiff)), style), monitor)

    def restore(loaded: QgsRasterLayer) -> None:
        loaded.loadDefaultStyle()
        if style:
            style(loaded)

    return restore
