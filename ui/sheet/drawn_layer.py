"""Styling a copy of the map's layer so that it shows exactly the sheet's classes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsPalettedRasterRenderer,
    QgsPalLayerSettings,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsTextBufferSettings,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from ...core.arrays import Array, best_in_group, group_means
from ...core.legend import UNCLASSIFIED, Legend, class_key
from ...geodata.accuracy.maps import PolygonMap
from ...geodata.raster.class_raster import Census, ClassRaster
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR
from .. import styles
from ..palettes import MAX_LEGEND_ROWS, coloured
from .content import LegendRow
from .lettering import Lettering

# More polygons than this are drawn as an image, or the PDF would be slow to open.
_MAX_VECTOR_FEATURES = 20_000
_MAX_NUMBERED_REGIONS = 100


def style_raster(
    layer: QgsRasterLayer, raster: ClassRaster, census: Census
) -> tuple[Legend, list[LegendRow], bool]:
    """Gives the legend, its rows, and whether each has a colour of its own. The names and colours
    are those of the layer's style, where it has them."""
    legend = raster.legend(census.codes)[0]
    legend = legend.subset(np.flatnonzero(np.isin(legend.codes, census.codes)))
    if len(legend) > MAX_LEGEND_ROWS and not raster.encoding.legend:
        styles.segments(int(census.codes[-1]))(layer)
        return legend, list(map(LegendRow, legend.names, census.hectares_of(legend.codes))), False
    own = layer.renderer()
    entries = own.classes() if isinstance(own, QgsPalettedRasterRenderer) else []
    shown = {class_key(entry.value): (entry.label, entry.color.name()) for entry in entries}
    legend = _as_shown(legend, shown)
    classes = list(zip(legend.codes, legend.colours, legend.names))
    if (declined := raster.encoding.unclassified) is not None and declined in census.codes:
        classes.append((declined, UNCLASSIFIED_COLOUR, UNCLASSIFIED))
    entries = [QgsPalettedRasterRenderer.Class(c, QColor(ink), name) for c, ink, name in classes]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, entries))
    codes, _, names = zip(*classes)
    return legend, list(map(LegendRow, names, census.hectares_of(codes))), True


def style_polygons(
    layer: QgsVectorLayer, polygons: PolygonMap, field: str
) -> tuple[Legend, list[LegendRow], bool]:
    """As `style_raster`. A class keeps its symbol, if the layer is styled by that field."""
    legend = polygons.legend
    if len(legend) > MAX_LEGEND_ROWS and not legend.made_up:
        if not isinstance(layer.renderer(), QgsCategorizedSymbolRenderer):
            styles.varied(field)(layer)
        rows, is_listed = list(map(LegendRow, legend.names, polygons.hectares)), False
    else:
        legend, rows = _categorise(layer, polygons, field)
        # Regions are the one style with levels, which draw their borders.
        are_regions = layer.renderer().usingSymbolLevels()
        is_listed = not are_regions or len(legend) <= _MAX_NUMBERED_REGIONS
        if are_regions and is_listed:
            _number_regions(layer, polygons, field)
    layer.renderer().setForceRasterRender(len(polygons.features) > _MAX_VECTOR_FEATURES)
    return legend, rows, is_listed


def _as_shown(legend: Legend, shown: dict[Any, tuple[str, str]]) -> Legend:
    """`shown` has a style's label and colour for each value. A bare number is no name."""
    names, colours = list(legend.names), list(legend.colours or [""] * len(legend))
    for place, key in enumerate(legend.codes):
        if key in shown:
            label, colours[place] = shown[key]
            names[place] = label if isinstance(class_key(label), str) else names[place]
    return coloured(replace(legend, names=tuple(names), colours=tuple(colours)))


def _categorise(
    layer: QgsVectorLayer, polygons: PolygonMap, field: str
) -> tuple[Legend, list[LegendRow]]:
    own, column = layer.renderer(), QgsExpression.quotedColumnRef(field)
    is_styled = isinstance(
        own, QgsCategorizedSymbolRenderer
    ) and own.classAttribute().casefold() in (
        field.casefold(),
        column.casefold(),
    )
    known, legend = polygons.legend.positions(), polygons.legend
    categories = {
        legend.codes[known[class_key(value)]]: category
        for category in (own.categories() if is_styled else [])
        for value in styles.values_of(category)
        if category.symbol() and class_key(value) in known
    }
    shown = {code: (c.label(), c.symbol().color().name()) for code, c in categories.items()}
    legend = _as_shown(legend, shown)
    # One class can be spelt in several ways.
    spellings: dict[int, set[Any]] = defaultdict(set)
    for value, place in zip(polygons.features.column(field), polygons.classes.tolist()):
        spellings[place].add(value)
    listed = []
    for place, (code, name, colour) in enumerate(zip(legend.codes, legend.names, legend.colours)):
        fill = (
            categories[code].symbol().clone()
            if code in categories
            else styles.symbol(layer, colour)
        )
        values = sorted(spellings[place])
        listed.append(QgsRendererCategory(values if len(values) > 1 else values[0], fill, name))
    rows = list(map(LegendRow, legend.names, polygons.hectares))
    if -1 in spellings:
        fill = styles.symbol(layer, styles.NO_RESULT_COLOUR)
        listed.append(QgsRendererCategory(None, fill, UNCLASSIFIED))
        rows.append(LegendRow(UNCLASSIFIED, polygons.hectares[-1] + polygons.masked_hectares))
    renderer = QgsCategorizedSymbolRenderer(column, listed)
    renderer.setUsingSymbolLevels(is_styled and own.usingSymbolLevels())
    layer.setRenderer(renderer)
    return legend, rows


def _number_regions(layer: QgsVectorLayer, polygons: PolygonMap, field: str) -> None:
    """Each on the unit that lies nearest to its centre."""
    features = polygons.features
    rows = np.flatnonzero((polygons.classes >= 0) & (features.hectares > 0))
    region, places = polygons.classes[rows], np.mean(features.outlines.boxes(), axis=0)[rows]
    centres: Array = group_means(region, places, len(polygons.legend), features.hectares[rows])
    central = rows[best_in_group(region, np.linalg.norm(places - centres[region], axis=1))]
    ids = ", ".join(str(features.rows[row].id()) for row in central)
    settings, halo = QgsPalLayerSettings(), QgsTextBufferSettings()
    settings.fieldName = f"if($id IN ({ids}), {QgsExpression.quotedColumnRef(field)}, NULL)"
    settings.isExpression = True
    text_format = Lettering(9, bold=True).format
    halo.setEnabled(True)
    halo.setSize(0.8)
    text_format.setBuffer(halo)
    settings.setFormat(text_format)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)
