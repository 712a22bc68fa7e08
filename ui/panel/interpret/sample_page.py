"""Drawing the points on which a map will be assessed."""

from __future__ import annotations

from qgis.core import Qgis, QgsMapLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QFormLayout, QPushButton, QSpinBox

from ....core.accuracy.bounds import Z
from ....core.errors import MAX_POINTS
from ....geodata.panel_state.page_settings import write_settings
from ...styles import is_polygons
from ...text import tr
from ..files import new_path
from ..layer_kinds import kind_of
from ..page import PanelPage
from ..widgets import layer_box, plain_label
from .interpret_page import InterpretPage
from .map_choice import MapField

_DEFAULT_POINTS = 300
_EXPECTED_ACCURACY = 0.8


class SamplePage(PanelPage):
    def __init__(self, iface: QgisInterface, layer: QgsMapLayer) -> None:
        super().__init__(iface, layer, tr("Draw a sample"))
        self.count, self._margin = QSpinBox(), plain_label()
        self.count.setRange(1, MAX_POINTS)
        self.count.valueChanged.connect(self._foresee)
        self.count.setValue(_DEFAULT_POINTS)
        self.draw = QPushButton(tr("Draw the points"))
        self.draw.clicked.connect(self.tried(self._draw))
        form = QFormLayout()
        self.map_field = MapField()
        self.map_field.follow(layer)
        if is_polygons(layer):
            form.addRow(tr("Class field"), self.map_field)
        form.addRow(tr("Number of points"), self.count)
        self.zones, self.zone_field = layer_box(Qgis.LayerFilter.PolygonLayer), MapField()
        self.zones.setToolTip(tr("Districts for which you will report areas, if any."))
        self.zones.layerChanged.connect(self.zone_field.follow)
        self.zone_field.follow(None)
        form.addRow(tr("Zones"), self.zones)
        form.addRow(tr("Their names"), self.zone_field)
        purpose = tr(
            "Points are drawn at random within each class, and none in the training sites. You "
            "then give each its true class without seeing the map. You can add more later."
        )
        self.column.addWidget(plain_label(purpose))
        self.column.addLayout(form)
        for widget in (self._margin, self.draw, self.status):
            self.column.addWidget(widget)
        self.column.addStretch()

    def _foresee(self, count: int) -> None:
        margin = 100 * Z * (_EXPECTED_ACCURACY * (1 - _EXPECTED_ACCURACY) / count) ** 0.5
        text = tr("A map that is {:.0%} right will be known to about ±{:.1f} points.")
        self._margin.setText(text.format(_EXPECTED_ACCURACY, margin))

    def _draw(self) -> None:
        field = self.map_field.currentField()

        def interpret(points: QgsMapLayer) -> None:
            write_settings(points, sampled=self.layer.id())
            if is_polygons(self.layer) or kind_of(self.layer) != "strata":
                write_settings(points, map=self.layer.id(), map_field=field)
            self.wants.emit(InterpretPage, points)

        parameters = {**self.map_field.map_inputs(self.layer), "COUNT": self.count.value()}
        if (zones := self.zones.currentLayer()) is not None:
            parameters.update(ZONES=zones.id(), ZONE_FIELD=self.zone_field.currentField())
        self.apply(
            "samplesites", parameters, new_path(f"{self.layer.name()} sample", ".gpkg"), interpret
        )
