"""Small views of several images or dates at a point, side by side, and the point's curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QFrame, QHBoxLayout, QVBoxLayout, QWidget

from ....core.arrays import Array, spread_evenly
from ....core.geometry.runs import Window
from ....core.monitor import Monitor
from ....core.prepare import series
from ....core.train.composite import stretch
from ....geodata.panel_state.page_settings import layers_of
from ....geodata.raster.stack import Stack
from ....geodata.raster.survey import sample_views, sampled_values
from ....geodata.train.patches import pixel_shape, pixel_under
from ...palettes import distinct_colour
from ...text import tr
from ..charts import LineChart
from ..enhancement import Stretched, stretched_renderer
from ..layer_kinds import is_file_raster
from ..map_tools import Outline, reprojected
from ..page import PanelPage
from ..widgets import narrow
from .two_dates import TwoDates

_MAX_CHIPS = 3
_DATE_COLOURS = "#0072b2", "#d55e00"
_PIXELS_ACROSS = 25
# A view is at least this many lines of text high, by the number of views.
_MIN_LINES = {2: 8, 3: 6}


@dataclass(frozen=True)
class _Choice:
    """A layer as it is styled, or one date of it."""

    title: str
    layer_id: str
    places: list[int] = field(default_factory=list)
    """The date's bands in the stack."""
    bands: Stretched = field(default_factory=list)


class _Chip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.choice, self.canvas = narrow(QComboBox()), QgsMapCanvas()
        # A whole date must fit in a third of the panel.
        self.choice.setStyleSheet(f"font-size: {0.72 * self.fontInfo().pointSizeF():.1f}pt")
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.outline = Outline(self.canvas)
        self.outline.setWidth(1)
        self.key = QFrame()
        """A bar in the colour of its curve, where each view has one."""
        self.key.setFixedHeight(4)
        self._shown: _Choice | None = None
        self._dated: QgsRasterLayer | None = None
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(1)
        column.addWidget(self.canvas, 1)
        column.addWidget(self.key)
        column.addWidget(self.choice)

    def show_choice(self, choice: _Choice | None) -> None:
        if choice == self._shown:
            return
        layers = layers_of([choice.layer_id]) if choice else []
        dated = None
        if choice and choice.bands and layers:
            dated = layers[0].clone()
            dated.setRenderer(stretched_renderer(dated, choice.bands))
        self.canvas.stopRendering()
        self.canvas.setLayers([dated] if dated else layers)
        self._shown, self._dated = choice, dated

    def look_at(self, pixel: QgsGeometry, crs: QgsCoordinateReferenceSystem, side: float) -> None:
        """`side` is that of an image's pixel."""
        box = pixel.boundingBox()
        self.canvas.setDestinationCrs(crs)
        self.canvas.setExtent(box.scaled(_PIXELS_ACROSS * max(side / box.width(), 1)))
        self.outline.mark(pixel)
        self.canvas.refresh()


def _choices(stack: Stack, ids: list[str], values: Array) -> list[_Choice]:
    """`ids` has each of the stack's layers, and `values` is a sample (bands, pixels)."""
    tracks, choices = series.tracks(stack.labels), []
    for layer, layer_id in zip(stack.layers, ids):
        dates: dict[float, dict[str, int]] = {}
        for place, ((owner, _), label) in enumerate(zip(stack.bands, stack.labels)):
            if owner is layer and label.step is not None:
                dates.setdefault(label.time, {})[label.variable] = place
        if len(dates) < 2:
            choices.append(
                _Choice(layer.name, layer_id, [*next(iter(dates.values()), {}).values()])
            )
            continue
        for _, places in sorted(dates.items()):
            shown = [name for name in ("red", "green", "blue") if name in places]
            shown = shown if len(shown) == 3 else list(places)[: 3 if len(places) > 2 else 1]
            # One stretch serves every date, so that a change of shade is a change on the ground.
            bands = [(stack.bands[places[n]][1].number, *stretch(values[tracks[n]])) for n in shown]
            title = series.time_text(stack.labels[places[shown[0]]])
            choices.append(_Choice(title, layer_id, list(places.values()), bands))
    return choices


def _have_same_bands(images: list[QgsRasterLayer]) -> bool:
    return images[0].bandCount() == images[1].bandCount() > 1


def _values_under(stack: Stack, window: Window | None) -> Array:
    return stack.read_each(window)[:, 0] if window else np.full(len(stack.bands), np.nan)


class Chips(QWidget):
    def __init__(self, page: PanelPage) -> None:
        super().__init__()
        self._page, self._opener, self._reader = page, page.new_worker(), page.new_worker()
        self._stack: Stack | None = None
        self._two_dates: TwoDates | None = None
        self._choices: list[_Choice] = []
        self._wanted: list[int] = []
        """Each chip's choice. Where that date is cloudy, it shows the nearest clear one."""
        self._place: tuple[QgsGeometry, QgsCoordinateReferenceSystem] | None = None
        self.chips = [_Chip() for _ in range(_MAX_CHIPS)]
        self.chart = LineChart(tr("No values here."))
        self.chart.clicked.connect(self._choose_date)
        row, column = QHBoxLayout(), QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for place, chip in enumerate(self.chips):
            row.addWidget(chip, 1)
            chip.choice.activated.connect(partial(self._choose, place))
            page.on_leaving.callback(chip.show_choice, None)
        column.addLayout(row, 2)
        column.addWidget(self.chart, 1)

    def set_images(self, ids: list[str], masks: list[str]) -> None:
        """Web maps get a chip, but have no values for the curve."""
        images = layers_of(ids)
        plain = [_Choice(layer.name(), layer.id()) for layer in images]
        files = [layer.id() for layer in images if is_file_raster(layer)]
        self._reader.cancel()
        self._opener.cancel()
        self._take(None, plain)
        if not files:
            return
        if len(files) == 2 and _have_same_bands(layers_of(files)):
            self._open_two_dates(files, plain)
            return
        reading = self._page.reading(INPUT=files, EXCLUDE_RASTER=masks or None)

        def read(monitor: Monitor) -> tuple[Stack, list[_Choice]]:
            stack = reading.image(monitor, filled=False)
            if not series.tracks(stack.labels) or len(stack.layers) != len(files):
                return stack, plain
            dated = _choices(stack, files, sampled_values(sample_views(stack, monitor)))
            return stack, [*dated, *(choice for choice in plain if choice.layer_id not in files)]

        self._opener.add(read, lambda opened: self._take(*opened))

    def _open_two_dates(self, files: list[str], plain: list[_Choice]) -> None:
        """Each is read alone, since two dates need not make one image."""
        readings = [self._page.reading(INPUT=[layer_id]) for layer_id in files]

        def read(monitor: Monitor) -> TwoDates:
            return TwoDates.of([each.image(monitor, filled=False) for each in readings], monitor)

        def take(dates: TwoDates) -> None:
            views = dict(zip(files, dates.views))
            choices = [replace(choice, bands=views.get(choice.layer_id, [])) for choice in plain]
            self._take(None, choices, dates)

        self._opener.add(read, take)

    def _take(
        self, stack: Stack | None, choices: list[_Choice], two_dates: TwoDates | None = None
    ) -> None:
        self._stack, self._choices, self._two_dates = stack, choices, two_dates
        # The map canvas shows a lone image already.
        count = min(len(choices), _MAX_CHIPS) if len(choices) > 1 else 0
        self._wanted = (
            spread_evenly(len(choices), count) + len(choices) // (2 * count or 1)
        ).tolist()
        self.chart.setVisible(stack is not None or two_dates is not None)
        for place, chip in enumerate(self.chips):
            chip.setVisible(place < count)
            chip.canvas.setMinimumHeight(_MIN_LINES.get(count, 0) * self.fontMetrics().height())
            chip.choice.clear()
            chip.choice.addItems([choice.title for choice in choices])
        self._show(self._wanted)
        if self._place:
            self.look_at(*self._place)

    def look_at(self, pixel: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> None:
        self._place = pixel, crs
        dates, stack = self._two_dates, self._stack
        stacks = dates.stacks if dates else [stack] if stack else []
        windows, side = [], 0.0
        for grid in (each.grid for each in stacks):
            own_crs = grid.crs.to_qgis()
            windows.append(window := pixel_under(reprojected(pixel.centroid(), crs, own_crs), grid))
            if window:
                side = reprojected(pixel_shape(window, grid), own_crs, crs).boundingBox().width()
        for chip in self.chips:
            chip.look_at(pixel, crs, side)

        def read(_: Monitor) -> list[Array]:
            return list(map(_values_under, stacks, windows))

        if dates:
            self._reader.replace(read, partial(self._plot_two_dates, dates))
        elif stack:
            self._reader.replace(read, lambda values: self._plot(stack, values[0]))

    def _plot_two_dates(self, dates: TwoDates, values: list[Array]) -> None:
        lines = np.array([own[places] for own, places in zip(values, dates.places)])
        self.chart.show_lines(dates.band_names, lines, _DATE_COLOURS)

    def _plot(self, stack: Stack, values: Array) -> None:
        labels, tracks = stack.labels, series.tracks(stack.labels)
        times = series.times_of(labels)
        if len(times) > 2:
            lines = np.full((len(tracks), len(times)), np.nan)
            for line, places in zip(lines, tracks.values()):
                line[np.searchsorted(times, [labels[at].time for at in places])] = values[places]
            names = {
                label.time: series.time_text(label) for label in labels if label.step is not None
            }
            colours = list(map(distinct_colour, range(len(tracks)))) if len(tracks) > 1 else [""]
            self.chart.show_lines(
                [names[time] for time in times], lines, colours, times=np.array(times)
            )
        else:
            self.chart.show_lines(stack.names, values[None], [""])
        clear = [
            at
            for at, choice in enumerate(self._choices)
            if np.isfinite(values[choice.places]).all()
        ]
        dates = [at for at in clear if self._choices[at].places]
        self._show(
            [
                at if at in clear or not dates else min(dates, key=lambda c: abs(c - at))
                for at in self._wanted
            ]
        )

    def _show(self, chosen: Sequence[int]) -> None:
        for place, chip in enumerate(self.chips):
            chip.show_choice(self._choices[chosen[place]] if place < len(chosen) else None)
            chip.choice.setCurrentIndex(chosen[place] if place < len(chosen) else -1)
        dated = [at for at, choice in enumerate(self._choices) if choice.bands and self._two_dates]
        for chip, at in zip(self.chips, chosen):
            colour = _DATE_COLOURS[dated.index(at)] if at in dated else "none"
            chip.key.setStyleSheet(f"background: {colour}")
        steps = [self._step_of(self._choices[at]) for at in chosen]
        self.chart.mark([step for step in steps if step is not None])

    def _step_of(self, choice: _Choice) -> int | None:
        """Its place on the curve."""
        times = series.times_of(self._stack.labels) if self._stack else []
        if not self._stack or len(times) <= 2 or not choice.places:
            return None
        return times.index(self._stack.labels[choice.places[0]].time)

    def _choose(self, place: int, choice: int) -> None:
        self._wanted[place] = choice
        shown = [chip.choice.currentIndex() for chip in self.chips[: len(self._wanted)]]
        self._show([*shown[:place], choice, *shown[place + 1 :]])

    def _choose_date(self, step: int) -> None:
        """A click on the curve brings that date into the chip that is nearest in time."""
        steps = list(map(self._step_of, self._choices))
        if step in steps:
            choice = steps.index(step)
            self._choose(int(np.abs(np.array(self._wanted) - choice).argmin()), choice)
