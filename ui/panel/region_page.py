"""Explore regions: the dendrogram of a layer, with a cut that recolours the map."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateTransformContext,
    QgsMapLayer,
    QgsProject,
    QgsRendererCategory,
    QgsTask,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface, QgsCheckableComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFormLayout, QPushButton, QSpinBox

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.geometry.graph import Linkage
from ...core.monitor import Monitor
from ...core.regions.hierarchy import Hierarchy, RegionOptions
from ...core.regions.merging import merge
from ...geodata.panel_state.made_from import RegionOrigin, read_origin
from ...geodata.vector.features import Features, FeatureSource
from ...geodata.vector.units import GraphOptions, read_units
from ...geodata.vector.zonal import VariableOptions, variables_of
from .. import styles
from ..dendrogram import Dendrogram
from ..palettes import MAX_LEGEND_ROWS, distinct_colour
from ..text import tr
from .page import PanelPage
from .plots import DendrogramPlot

_FIRST_LETTER = 0x4E00


def _by_id(ids: Array, labels: Array) -> str:
    """An expression that gives each feature a letter for its label, without changing the layer.
    Looking into a text is the one constant-time look-up that QGIS's expressions have."""
    low, span = int(ids.min()), int(np.ptp(ids)) + 1
    if span > 100 * len(ids):
        lower = ids < low + span // 2
        halves = (_by_id(ids[half], labels[half]) for half in (lower, ~lower))
        return f"if($id < {low + span // 2}, {', '.join(halves)})"
    letters = np.full(span, ord("-"), "<u2")
    letters[ids - low] = _FIRST_LETTER + labels
    return (
        f"if($id < {low}, NULL, substr('{letters.tobytes().decode('utf-16-le')}', "
        f"$id - ({low}) + 1, 1))"
    )


def _graph_parameters(options: GraphOptions) -> dict[str, Any]:
    weighting, _, weight_field = options.weight.partition(":")
    size_by, _, size_field = options.size.partition(":")
    return {
        "SCALING": options.scaling.value,
        "CONTIGUITY": options.contiguity.value,
        "TOLERANCE": options.tolerance,
        "WEIGHTING": weighting,
        "WEIGHT_FIELD": weight_field or None,
        "MIN_SIZE_BY": size_by,
        "SIZE_FIELD": size_field or None,
        "WITHIN_FIELD": options.within or None,
    }


class _TreeTask(QgsTask):
    def __init__(
        self,
        layer: QgsVectorLayer,
        fields: list[str],
        options: VariableOptions,
        graph_options: GraphOptions,
        linkage: Linkage,
    ) -> None:
        super().__init__(tr("Merging neighbours"))
        self._source = FeatureSource.of(layer)
        self._choices = fields, options, graph_options, linkage
        self._context = QgsCoordinateTransformContext(QgsProject.instance().transformContext())
        self.hierarchy: Hierarchy | None = None
        self.ids = self.nodes = np.zeros(0, np.int64)
        self.error = ""

    def run(self) -> bool:
        fields, options, graph_options, linkage = self._choices
        monitor = Monitor(
            cancelled=self.isCanceled, show=lambda share: self.setProgress(100 * share)
        )
        try:
            features = Features(self._source, self._context, monitor)
            variables = variables_of(features, fields, [], "", monitor, options)
            units = read_units(features, variables, graph_options, monitor.span(0.2, 0.6))
            land = units.land.gathered(monitor)
            tree = merge(land.graph, linkage, monitor=monitor.span(0.6, 1))
        except LandClassError as error:
            self.error = str(error)
            return False
        rows = np.flatnonzero(units.node >= 0)
        self.ids = np.array([features.rows[row].id() for row in rows], np.int64)
        self.nodes, self.hierarchy = units.node[rows], Hierarchy(land, tree)
        return True


class RegionPage(PanelPage):
    @staticmethod
    def suits(layer: QgsMapLayer) -> bool:
        kinds = Qgis.GeometryType.Polygon, Qgis.GeometryType.Point
        if not isinstance(layer, QgsVectorLayer) or layer.geometryType() not in kinds:
            return False
        if origin := read_origin(layer):
            return isinstance(origin, RegionOrigin)
        return {"region", "cleanup"} <= set(layer.fields().names())

    def __init__(self, iface: QgisInterface, layer: QgsVectorLayer) -> None:
        super().__init__(iface, layer, tr("Explore regions"))
        found = read_origin(layer)
        origin = found if isinstance(found, RegionOrigin) else RegionOrigin()
        self._origin = origin
        self._as_made = bool(origin.parameters)
        """Whether running with the layer's own parameters would give the layer's own regions."""
        self._hierarchy: Hierarchy | None = None
        self._ids = self._nodes = np.zeros(0, np.int64)

        self.fields = QgsCheckableComboBox()
        self.fields.addItems(layer.fields().names())
        self.fields.setCheckedItems(list(origin.fields))
        self.build = QPushButton(tr("Draw the tree for these fields"))
        self.plot = DendrogramPlot()
        self.count = QSpinBox()
        self.count.setRange(1, 2**30)
        self.count.setValue(origin.regions)
        self.count.setKeyboardTracking(False)
        self.apply_cut = QPushButton(tr("Apply this cut"))
        self.apply_refined = QPushButton(tr("Clean up and refine at this number"))
        form = QFormLayout()
        form.addRow(tr("Fields"), self.fields)
        form.addRow(self.build)
        form.addRow(tr("Regions"), self.count)
        self.column.addLayout(form)
        for widget in (self.plot, self.status, self.apply_cut, self.apply_refined):
            self.column.addWidget(widget)

        self.build.clicked.connect(self._build)
        self.fields.checkedItemsChanged.connect(lambda _: self._outdate())
        self.plot.dragged.connect(self.count.setValue)
        self.count.valueChanged.connect(lambda _: self._show_cut(True))
        self.apply_cut.clicked.connect(lambda: self._apply(False))
        self.apply_refined.clicked.connect(lambda: self._apply(True))
        layer.dataChanged.connect(self._outdate)
        self._set_ready(False)
        if self.fields.checkedItems():
            self._build()
        else:
            self.status.setText(tr("Choose the fields that the regions were made from."))

    def _outdate(self) -> None:
        self._as_made = False
        self._set_ready(False)

    def _set_ready(self, ready: bool) -> None:
        self.build.setVisible(not ready)
        for widget in (self.plot, self.count, self.apply_cut, self.apply_refined):
            widget.setEnabled(ready)

    def _options(self) -> RegionOptions:
        return RegionOptions(self.count.value(), self._origin.linkage, clean=False, refine=False)

    def _variable_options(self) -> VariableOptions:
        origin, fields = self._origin, self.fields.checkedItems()
        return VariableOptions(
            coded=[name for name in fields if name in origin.coded],
            weights={name: origin.weights[name] for name in fields if name in origin.weights},
            partial=True,
        )

    def _build(self) -> None:
        origin, fields = self._origin, self.fields.checkedItems()
        options = self._variable_options()
        task = _TreeTask(self.layer, fields, options, origin.graph_options, origin.linkage)

        def finish() -> None:
            self.status.setText(task.error)
            if task.hierarchy:
                self._hierarchy, self._ids, self._nodes = task.hierarchy, task.ids, task.nodes
                self.count.blockSignals(True)
                self.count.setMaximum(min(len(task.hierarchy.graph), MAX_LEGEND_ROWS))
                self.count.blockSignals(False)
                self.plot.tree = Dendrogram.of(
                    *task.hierarchy.mainland_tree(self._options()), max(50, self.count.value())
                )
                self._set_ready(True)
                self._show_cut(self.restyled or not self._as_made)

        self.start(task, finish)

    def _show_cut(self, on_map: bool) -> None:
        """The map keeps its cleaned and refined regions until the cut is first moved."""
        if not self._hierarchy or not self.plot.tree:
            return
        labels = self._hierarchy.regions(self._options()).labels
        count = int(labels.max()) + 1
        self.plot.show_cut(
            count, [distinct_colour(int(labels[unit])) for unit in self.plot.tree.leaf_unit]
        )
        r_squared = self._hierarchy.graph.r_squared(labels)
        if not on_map:
            self.status.setText(tr("The map shows the finished regions until you move the cut."))
            return
        text = tr("Plain merging to {} regions, with no limits of size: R² {:.3f}")
        self.status.setText(text.format(count, r_squared))
        categories = []
        for region in range(count):
            symbol = styles.symbol(self.layer, distinct_colour(region))
            # Outlines take most of the time to draw a dense layer.
            symbol.symbolLayer(0).setStrokeStyle(Qt.PenStyle.NoPen)
            categories.append(
                QgsRendererCategory(
                    chr(_FIRST_LETTER + region), symbol, f"{tr('Region')} {region + 1}"
                )
            )
        self.show_renderer(
            QgsCategorizedSymbolRenderer(_by_id(self._ids, labels[self._nodes]), categories)
        )

    def _apply(self, improved: bool) -> None:
        origin = self._origin
        cut = {
            "REGIONS": self.count.value(),
            "MAX_DISTANCE": None,
            "CLEAN": improved,
            "REFINE": improved,
        }
        if improved:
            method = {**origin.parameters, **cut}
        else:
            method = cut if self.restyled else origin.parameters
        options = self._variable_options()
        given = {
            "INPUT": self.layer.id(),
            "FIELDS": self.fields.checkedItems(),
            "CATEGORY_FIELDS": options.coded,
            "VARIABLE_WEIGHTS": "; ".join(f"{name}={by:f}" for name, by in options.weights.items()),
            "LINKAGE": origin.linkage.value,
        }
        self.apply("regionsvector", {**given, **_graph_parameters(origin.graph_options), **method})

    def leave(self) -> None:
        self.layer.dataChanged.disconnect(self._outdate)
        super().leave()
