"""Showing an image in its most telling bands, for as long as a page is open."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from qgis.core import (
    QgsContrastEnhancement,
    QgsMultiBandColorRenderer,
    QgsRasterLayer,
    QgsSingleBandGrayRenderer,
)

from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ...core.train.composite import composite, stretch
from ...geodata.panel_state.page_settings import layers_of
from ...geodata.raster.survey import sample_views, sampled_values
from ..text import tr
from .layer_kinds import is_file_raster
from .page import PanelPage
from .reading import Reading
from .widgets import icon_button

Stretched = list[tuple[int, float, float]]
"""One band for grey or three for colour: each one's number in the layer, and its stretch."""

# With no more than these, the first three are likely to be red, green and blue.
_MAX_PHOTO_BANDS = 4


def stretched_renderer(layer: QgsRasterLayer, bands: Stretched) -> Any:
    provider, stretches = layer.dataProvider(), []
    for number, low, high in bands:
        stretches.append(contrast := QgsContrastEnhancement(provider.dataType(number)))
        contrast.setContrastEnhancementAlgorithm(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
        )
        contrast.setMinimumValue(low)
        contrast.setMaximumValue(high)
    numbers = [band[0] for band in bands]
    if len(bands) == 3:
        colour = QgsMultiBandColorRenderer(provider, *numbers)
        # In QGIS 3.40, Python and the renderer would both free those given to the constructor.
        colour.setRedContrastEnhancement(stretches[0])
        colour.setGreenContrastEnhancement(stretches[1])
        colour.setBlueContrastEnhancement(stretches[2])
        return colour
    renderer = QgsSingleBandGrayRenderer(provider, *numbers)
    renderer.setContrastEnhancement(*stretches)
    return renderer


def _composites(readings: dict[str, Reading], monitor: Monitor) -> dict[str, Stretched]:
    composites: dict[str, Stretched] = {}
    # Two dates of one sensor can only be compared in the same bands.
    by_count: dict[int, list[int]] = {}
    for layer_id, reading in readings.items():
        # A layer that cannot be read is left as it is, and named by whatever needs its values.
        with suppress(LandClassError):
            stack = reading.image(monitor, filled=False)
            if len(stack.bands) >= 3:
                values = sampled_values(sample_views(stack, monitor))
                shown = by_count.setdefault(len(values), composite(stack.labels, values))
                composites[layer_id] = [
                    (stack.bands[at][1].number, *stretch(values[at])) for at in shown
                ]
    return composites


def _is_unstyled(layer: QgsRasterLayer) -> bool:
    return layer.bandCount() > _MAX_PHOTO_BANDS and layer.renderer().usesBands() == [1, 2, 3]


class Enhancement:
    """QGIS opens any image as bands 1, 2 and 3: for Landsat those are dull and in the wrong order,
    and for a series they may be cloud. Such a layer starts enhanced."""

    def __init__(self, page: PanelPage) -> None:
        self._page, self._reader = page, page.new_worker()
        self.button = icon_button(
            "mActionFullCumulativeCutStretch.svg",
            tr("Enhance the image: three telling bands, with more contrast (V)"),
        )
        self.button.setCheckable(True)
        page.heading.addWidget(self.button)
        self._bands: dict[str, Stretched] = {}
        self._own: dict[str, Any] = {}
        """The style of each layer that is enhanced now."""
        self._watching = ExitStack()
        self.button.toggled.connect(self._switch)
        page.add_keys({"V": self.button.click})
        page.on_leaving.callback(self._switch, False)

    def set_images(self, ids: Sequence[str], masks: Sequence[str] = ()) -> None:
        """Each is read alone: they need not be one stack. The masks serve a lone image."""
        self._take({})
        images = [
            layer
            for layer in layers_of(list(ids))
            if is_file_raster(layer) and layer.bandCount() > 2
        ]
        clouds = list(masks) if masks and len(images) == 1 else None
        readings = {
            layer.id(): self._page.reading(INPUT=[layer.id()], EXCLUDE_RASTER=clouds)
            for layer in images
        }
        self._reader.replace(partial(_composites, readings), self._take)

    def _take(self, bands: dict[str, Stretched]) -> None:
        self.button.setChecked(False)
        self._bands = bands
        self.button.setEnabled(bool(bands))
        self.button.setChecked(bool(bands) and all(map(_is_unstyled, layers_of(list(bands)))))

    def _switch(self, on: bool) -> None:
        self._watching.close()
        for layer in layers_of(list(self._own)):
            layer.setRenderer(self._own[layer.id()])
            layer.triggerRepaint()
        self._own = {}
        for layer in layers_of(list(self._bands) if on else []):
            self._own[layer.id()] = layer.renderer().clone()
            renderer = stretched_renderer(layer, self._bands[layer.id()])
            renderer.setOpacity(layer.renderer().opacity())
            layer.setRenderer(renderer)
            layer.triggerRepaint()
            link = layer.rendererChanged.connect(partial(self._restyled, layer.id()))
            self._watching.callback(self._unwatch, layer.id(), link)

    def _unwatch(self, layer_id: str, link: Any) -> None:
        for layer in layers_of([layer_id]):
            layer.rendererChanged.disconnect(link)

    def _restyled(self, layer_id: str) -> None:
        """A style that the analyst sets meanwhile is the one to keep."""
        self._own.pop(layer_id, None)
        self.button.setChecked(False)
