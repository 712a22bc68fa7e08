"""How results look on the canvas."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsExpression,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsProperty,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSimpleLineSymbolLayer,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsSymbolLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ..core.legend import ClassKey, Legend, class_key
from ..core.prepare.band_names import read_label
from ..geodata.panel_state.made_from import Origin, write_origin
from .palettes import MAX_LEGEND_ROWS, distinct_colour
from .text import tr

Style = Callable[[Any], None]

_TRUE_COLOURS = "red", "green", "blue"
NO_RESULT_COLOUR = "#d0d0d0"
_BORDER_COLOUR, _BORDER_MILLIMETRES = "#232323", 0.45


def symbol(layer: QgsVectorLayer, colour: str) -> QgsSymbol:
    drawn = QgsSymbol.defaultSymbol(layer.geometryType())
    drawn.setColor(QColor(colour))
    if layer.geometryType() == Qgis.GeometryType.Polygon:
        # A hairline of nearly the fill's colour, so that dense layers do not turn black.
        drawn.symbolLayer(0).setStrokeColor(QColor(colour).darker(115))
        drawn.symbolLayer(0).setStrokeWidth(0)
    return drawn


def varied(field: str) -> Style:
    """Contrasting colours by a number, for more of them than a legend should list."""

    def apply(layer: QgsVectorLayer) -> None:
        column, fill = QgsExpression.quotedColumnRef(field), symbol(layer, NO_RESULT_COLOUR)
        shade = QgsProperty.fromExpression(
            f"color_hsl(abs({column}) * 137 % 360, 55, 45 + {column} % 4 * 10)"
        )
        fill.symbolLayer(0).setDataDefinedProperty(QgsSymbolLayer.Property.FillColor, shade)
        layer.setRenderer(QgsSingleSymbolRenderer(fill))

    return apply


def categories(field: str, legend: Legend, with_null: bool = False) -> Style:
    """`with_null` adds a row that takes NULL and any other value."""
    if len(legend) > MAX_LEGEND_ROWS and not legend.made_up:
        return varied(field)

    def apply(layer: QgsVectorLayer) -> None:
        column = QgsExpression.quotedColumnRef(field)
        rows = list(zip(legend.values, legend.colours, legend.names))
        if with_null:
            rows.append((None, NO_RESULT_COLOUR, tr("None or other")))
        listed = [QgsRendererCategory(value, symbol(layer, c), name) for value, c, name in rows]
        plain = field.isidentifier()
        layer.setRenderer(QgsCategorizedSymbolRenderer(field if plain else column, listed))

    return apply


def _bordered_symbol(layer: QgsVectorLayer, colour: str, level: int) -> QgsSymbol:
    """A heavy line beneath the fill. Where a group's polygons are drawn together, their fills
    cover every such line but the group's outer one, so nothing has to be dissolved."""
    drawn = symbol(layer, colour)
    if layer.geometryType() == Qgis.GeometryType.Polygon:
        border = QgsSimpleLineSymbolLayer(QColor(_BORDER_COLOUR), 2 * _BORDER_MILLIMETRES)
        border.setLocked(True)
        border.setRenderingPass(2 * level)
        drawn.symbolLayer(0).setRenderingPass(2 * level + 1)
        drawn.insertSymbolLayer(0, border)
    elif layer.geometryType() == Qgis.GeometryType.Point:
        # Dark rims would hide the colours of dense points.
        drawn.symbolLayer(0).setStrokeColor(QColor(colour).darker(115))
    return drawn


def bordered(field: str, legend: Legend) -> Style:
    """Regions with their borders heavier than those of their units. If they are numbered from 1 and
    too many to list, those of one colour share a row."""
    rows: list[tuple[Any, str, str]] = list(zip(legend.values, legend.colours, legend.names))
    column = QgsExpression.quotedColumnRef(field)
    key = field if field.isidentifier() else column
    if len(legend) > MAX_LEGEND_ROWS and legend.values == tuple(range(1, len(legend) + 1)):
        letter = {c: chr(ord("a") + n) for n, c in enumerate(dict.fromkeys(legend.colours))}
        rows = [(letter[colour], colour, "") for colour in letter]
        key = f"substr('{''.join(map(letter.__getitem__, legend.colours))}', {column}, 1)"

    def apply(layer: QgsVectorLayer) -> None:
        listed = [
            QgsRendererCategory(value, _bordered_symbol(layer, colour, level), name)
            for level, (value, colour, name) in enumerate(rows)
        ]
        renderer = QgsCategorizedSymbolRenderer(key, listed)
        renderer.setUsingSymbolLevels(True)
        layer.setRenderer(renderer)

    return apply


def ramp(low: float, high: float, colours: Sequence[str]) -> Style:
    def apply(layer: Any) -> None:
        step = (high - low) / (len(colours) - 1)
        shading = QgsColorRampShader(low, high)
        shading.setColorRampItemList(
            [
                QgsColorRampShader.ColorRampItem(low + place * step, QColor(colour))
                for place, colour in enumerate(colours)
            ]
        )
        shading.setSourceColorRamp(shading.createColorRamp())
        shader = QgsRasterShader(low, high)
        shader.setRasterShaderFunction(shading)
        renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
        renderer.setClassificationMin(low)
        renderer.setClassificationMax(high)
        layer.setRenderer(renderer)

    return apply


def true_colours(layer: QgsRasterLayer) -> None:
    """QGIS would show the first band, which is usually blue, as red."""
    provider = layer.dataProvider()
    numbers = {
        read_label(provider.bandDescription(number)).variable: number
        for number in range(1, layer.bandCount() + 1)
    }
    if set(_TRUE_COLOURS) <= set(numbers):
        shown = [numbers[colour] for colour in _TRUE_COLOURS]
        layer.setRenderer(QgsMultiBandColorRenderer(provider, *shown))
        layer.setContrastEnhancement(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
            QgsRasterMinMaxOrigin.Limits.CumulativeCut,
        )


def segments(count: int) -> Style:
    """Contrasting colours for more regions than a legend should list."""
    return ramp(1, count, [distinct_colour(index) for index in range(97)])


def confidence() -> Style:
    return ramp(0, 1, ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"])


def class_colours(layer: QgsMapLayer | None) -> dict[ClassKey | None, str]:
    """The colour that a layer's own style gives each class."""
    renderer = layer.renderer() if layer else None
    if isinstance(renderer, QgsPalettedRasterRenderer):
        return {class_key(entry.value): entry.color.name() for entry in renderer.classes()}
    if not isinstance(renderer, QgsCategorizedSymbolRenderer):
        return {}
    return {
        class_key(value): category.symbol().color().name()
        for category in renderer.categories()
        if category.symbol()
        for value in values_of(category)
    }


def values_of(category: QgsRendererCategory) -> list[Any]:
    return category.value() if isinstance(category.value(), list) else [category.value()]


def sample_points(layer: QgsVectorLayer) -> None:
    """All alike, so that the map's class does not sway whoever labels them."""
    layer.setRenderer(QgsSingleSymbolRenderer(symbol(layer, "#ffe119")))


def remembering(origin: Origin, style: Style | None = None) -> Style:
    """Any style, and a note on the layer of what it was made from, for the panel."""

    def apply(layer: QgsMapLayer) -> None:
        if style:
            style(layer)
        write_origin(layer, origin)

    return apply


def is_polygons(layer: QgsMapLayer | None) -> bool:
    return isinstance(layer, QgsVectorLayer) and layer.geometryType() == Qgis.GeometryType.Polygon


def styled_field(layer: QgsMapLayer | None) -> str:
    """The field that polygons are drawn by, or else one called class, or nothing."""
    if layer is None or not is_polygons(layer):
        return ""
    style = layer.renderer()
    drawn_by = style.classAttribute().strip('"') if style.type() == "categorizedSymbol" else "class"
    return drawn_by if layer.fields().lookupField(drawn_by) >= 0 else ""
