"""Explore regions: the dendrogram of a layer, with a cut that recolours the map."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateTransformContext,
    QgsMapLayer,
    QgsProject,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface, QgsCheckableComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFormLayout, QPushButton, QSpinBox

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.legend import ClassKey, class_key
from ...core.monitor import Monitor
from ...core.regions.hierarchy import Hierarchy, RegionOptions
from ...core.regions.islands import PLAIN
from ...geodata.panel_state.made_from import RegionOrigin, read_origin
from ...geodata.vector.features import Features, FeatureSource
from ...geodata.vector.links import read_links
from ...geodata.vector.units import GraphOptions, read_removed, read_units
from ...geodata.vector.zonal import VariableOptions, variables_of
from .. import styles
from ..dendrogram import Dendrogram
from ..palettes import MAX_LEGEND_ROWS, distinct_colour
from ..text import tr
from .files import new_path
from .page import PanelPage
from .plots import DendrogramPlot

_FIRST_LETTER = 0x4E00
# Of a run's own parameters, those that say what the units are, and those that a tidied cut keeps.
_ABOUT_UNITS = ("NODATA", "ID_FIELD", "LINKS_ONLY")
_KEPT_IN_TIDYING = ("MIN_SIZE", "MAX_SIZE", "SUBREGIONS", "COMPACTNESS", "SEED")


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


@dataclass(frozen=True)
class _TreeInputs:
    """What the run was given, as far as it shapes the tree."""

    origin: RegionOrigin
    fields: list[str]
    variables: VariableOptions
    others: dict[str, FeatureSource]
    """The layers that were LINKS and MASK."""
    region_field: str
    cleanup_field: str


class _Tree(NamedTuple):
    hierarchy: Hierarchy
    ids: Array
    """Of the features that are in it."""
    nodes: Array
    """Each of those features' node."""
    regions: list[ClassKey | None]
    """The layer's own region of each node."""


def _merge(
    source: FeatureSource,
    inputs: _TreeInputs,
    context: QgsCoordinateTransformContext,
    monitor: Monitor,
) -> _Tree:
    origin, features = inputs.origin, Features(source, context, monitor)
    others = {name: Features(other, context, monitor) for name, other in inputs.others.items()}
    options = replace(inputs.variables, mask=others.get("MASK"))
    variables = variables_of(features, inputs.fields, [], "", monitor, options)
    variables = variables.without_rows(read_removed(features, inputs.cleanup_field) != PLAIN)
    graph_options = replace(origin.graph_options, nodata=options.nodata)
    units = read_units(features, variables, graph_options, monitor.span(0.2, 0.6))
    if links := others.get("LINKS"):
        id_field = origin.parameters.get("ID_FIELD", "")
        links_only = origin.parameters.get("LINKS_ONLY") == "true"
        units = units.with_links(read_links(links, links, units, id_field, monitor), links_only)
    rows = np.flatnonzero(units.node >= 0)
    own = features.column(inputs.region_field) if inputs.region_field else [None] * len(features)
    return _Tree(
        Hierarchy.of(units.land, origin.linkage, monitor.span(0.6, 1)),
        ids=np.array([features.rows[row].id() for row in rows], np.int64),
        nodes=units.node[rows],
        regions=[class_key(own[row]) for row in units.rows],
    )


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
        stored = read_origin(layer)
        origin = stored if isinstance(stored, RegionOrigin) else RegionOrigin()
        self._origin = origin
        self._as_made = bool(origin.parameters)
        """Whether running with the layer's own parameters would give the layer's own regions."""
        self._hierarchy: Hierarchy | None = None
        self._ids = self._nodes = np.zeros(0, np.int64)
        self._own_colours: list[str] = []
        """Each node's on the map of the finished regions."""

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
        self.apply_refined = QPushButton(tr("Apply it with tidied borders"))
        form = QFormLayout()
        form.addRow(tr("Fields"), self.fields)
        form.addRow(self.build)
        form.addRow(tr("Regions"), self.count)
        self.column.addLayout(form)
        for widget in (self.plot, self.status, self.apply_cut, self.apply_refined):
            self.column.addWidget(widget)

        self.build.clicked.connect(self.tried(self._build))
        self.fields.checkedItemsChanged.connect(lambda _: self._outdate())
        self.plot.dragged.connect(self.count.setValue)
        self.count.valueChanged.connect(lambda _: self._show_cut(True))
        self.apply_cut.clicked.connect(self.tried(lambda: self._apply(False)))
        self.apply_refined.clicked.connect(self.tried(lambda: self._apply(True)))
        layer.dataChanged.connect(self._outdate)
        self._set_ready(False)
        if self.fields.checkedItems():
            self.tried(self._build)()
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
            nodata=float(origin.parameters["NODATA"]) if "NODATA" in origin.parameters else None,
        )

    def _result_fields(self) -> dict[str, str]:
        """The fields that the run added. Before these were recorded, they had their plain names."""
        fields = self._origin.results or {name: name for name in ("region", "subregion", "cleanup")}
        return {
            name: field for name, field in fields.items() if field in self.layer.fields().names()
        }

    def _other_layers(self) -> dict[str, QgsVectorLayer]:
        layers = {}
        for parameter, name in self._origin.layers.items():
            named = [
                layer
                for layer in QgsProject.instance().mapLayersByName(name)
                if isinstance(layer, QgsVectorLayer)
            ]
            if len(named) != 1:
                text = tr(
                    "These regions were made with “{}”. The project needs one layer of that name."
                )
                raise LandClassError(text.format(name))
            layers[parameter] = named[0]
        return layers

    def _build(self) -> None:
        results = self._result_fields()
        inputs = _TreeInputs(
            self._origin,
            self.fields.checkedItems(),
            self._variable_options(),
            {name: FeatureSource.of(layer) for name, layer in self._other_layers().items()},
            results.get("region", ""),
            results.get("cleanup", ""),
        )
        context = QgsCoordinateTransformContext(QgsProject.instance().transformContext())
        colours = styles.class_colours(self.layer)

        def show(tree: _Tree) -> None:
            self._hierarchy, self._ids, self._nodes = tree.hierarchy, tree.ids, tree.nodes
            self._own_colours = [colours.get(key, styles.NO_RESULT_COLOUR) for key in tree.regions]
            self.count.blockSignals(True)
            self.count.setMaximum(min(len(tree.hierarchy.graph), MAX_LEGEND_ROWS))
            self.count.blockSignals(False)
            self.plot.tree = Dendrogram.of(
                *tree.hierarchy.mainland_tree(self._options()), max(50, self.count.value())
            )
            self._set_ready(True)
            self._show_cut(self.restyled or not self._as_made)

        merge = partial(_merge, FeatureSource.of(self.layer), inputs, context)
        self.compute(tr("Merging neighbours"), merge, show)

    def _show_cut(self, on_map: bool) -> None:
        """The map keeps its cleaned and refined regions until the cut is first moved."""
        if not self._hierarchy or not self.plot.tree:
            return
        labels = self._hierarchy.regions(self._options()).labels
        count = int(labels.max()) + 1
        if not on_map:
            colours, own = np.unique(self._own_colours, return_inverse=True)
            self.plot.show_cut(count, colours[self.plot.tree.leaf_labels(own)].tolist())
            self.status.setText(tr("The map shows the finished regions until you move the cut."))
            return
        self.plot.show_cut(count, list(map(distinct_colour, self.plot.tree.leaf_labels(labels))))
        r_squared = self._hierarchy.graph.r_squared(labels)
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

    def _apply(self, tidied: bool) -> None:
        """Write what the map shows: the cut or, until that is moved, the finished regions."""
        origin, results, options = self._origin, self._result_fields(), self._variable_options()
        method = dict(origin.parameters)
        if self.restyled:
            kept = _ABOUT_UNITS + _KEPT_IN_TIDYING if tidied else _ABOUT_UNITS
            method = {name: value for name, value in method.items() if name in kept}
            if int(method.get("SUBREGIONS", 0)) < self.count.value():
                method.pop("SUBREGIONS", None)
            method.update(REGIONS=self.count.value(), CLEAN=False, REFINE=False, KEEP_CUT=tidied)
            method["CLEANUP_FIELD"] = results.get("cleanup")
        fields = self.fields.checkedItems()
        parameters = {
            "INPUT": self.layer.id(),
            "FIELDS": fields,
            "CATEGORY_FIELDS": options.coded,
            "VARIABLE_WEIGHTS": "; ".join(f"{name}={by:f}" for name, by in options.weights.items()),
            "LINKAGE": origin.linkage.value,
            "DROP_FIELDS": [field for field in results.values() if field not in fields],
            **{name: layer.id() for name, layer in self._other_layers().items()},
            **_graph_parameters(origin.graph_options),
            **method,
        }
        source = re.sub(r"^[\d,]+ regions? [–-] ", "", self.layer.name())
        self.apply(
            "regionsvector",
            parameters,
            new_path(f"{self.count.value()} regions - {source}", ".gpkg"),
        )

    def leave(self) -> None:
        self.layer.dataChanged.disconnect(self._outdate)
        super().leave()
