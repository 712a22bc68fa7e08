"""Label clusters: a list to type classes into, beside the clusters' signatures."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProject,
    QgsRasterLayer,
    QgsVariantUtils,
)
from qgis.gui import QgisInterface, QgsFieldComboBox
from qgis.PyQt.QtWidgets import QFormLayout, QTabWidget, QWidget

from ....core.legend import class_key, classes_of
from ....geodata.panel_state.made_from import ClusterOrigin, read_origin
from ....geodata.panel_state.page_settings import has_setting, read_settings, write_settings
from ... import styles
from ...palettes import coloured, distinct_colour
from ...text import number, percent, tr
from ..charts import LineChart
from ..files import history_table, new_path
from ..widgets import layer_box, narrow, sites_box
from . import cluster_layer
from .list_page import ListPage, offer

SETTINGS: dict[str, Any] = {"labels": {}, "label_field": "", "label_sites": "", "label_image": ""}


class LabelPage(ListPage):
    suits = staticmethod(cluster_layer.holds_clusters)

    def __init__(self, iface: QgisInterface, layer: QgsMapLayer) -> None:
        headings = [tr("Cluster"), tr("Class"), tr("Hectares"), tr("Purity")]
        super().__init__(iface, layer, tr("Label clusters"), headings, [1])
        saved, origin = read_settings(layer, SETTINGS), read_origin(layer)
        is_resumed = has_setting(layer, "labels")
        self._typed = {cluster: str(name) for cluster, name in saved["labels"].items()}
        """The analyst's own labels, which take precedence over the suggested ones."""
        self._rows: list[dict[str, Any]] = []
        self._values = origin.values if isinstance(origin, ClusterOrigin) else {}
        # A project saved with labels holds their colours, and not the clusters' own.
        self._own_colours = {} if is_resumed else styles.class_colours(layer)
        self._is_raster = isinstance(layer, QgsRasterLayer)
        self._lay_out()
        if is_resumed:
            self.sites.setLayer(QgsProject.instance().mapLayer(saved["label_sites"]))
            self.image.setLayer(QgsProject.instance().mapLayer(saved["label_image"]))
            self.field.setLayer(self.sites.currentLayer())
            self.field.setField(saved["label_field"])
        self.sites.layerChanged.connect(self.field.setLayer)
        self.field.activated.connect(self.tried(self._load))
        self.image.activated.connect(self.tried(self._load))
        self.apply_labels.clicked.connect(self.tried(self._apply))
        self.tried(self._load)()

    def _lay_out(self) -> None:
        self.image, self.sites = layer_box(Qgis.LayerFilter.RasterLayer), sites_box()
        self.field = narrow(QgsFieldComboBox())
        self.field.setAllowEmptyFieldName(True)
        sources = QWidget()
        form = QFormLayout(sources)
        form.addRow(tr("Sites"), self.sites)
        form.addRow(tr("Class field"), self.field)
        if not self._values:
            form.addRow(tr("Image"), self.image)
        self.plot = LineChart(tr("Choose the image in the next tab."))
        self.tabs = QTabWidget()
        self.tabs.addTab(self.plot, tr("Cluster means"))
        self.tabs.addTab(sources, tr("Suggest from sites"))
        self.column.addWidget(self.tabs, 2)

    def _parameters(self, labels: dict[str, str]) -> tuple[str, dict[str, Any]]:
        parameters = {
            "INPUT": self.layer.id(),
            "LABELS": history_table("labels", [("cluster", "class"), *labels.items()]),
            **self._values,
        }
        if self.image.currentLayer():
            parameters["IMAGE" if self._is_raster else "RASTERS"] = [self.image.currentLayer().id()]
        if self.sites.currentLayer() and self.field.currentField():
            parameters.update(
                SITES=self.sites.currentLayer().id(), CLASS_FIELD=self.field.currentField()
            )
        if self._is_raster:
            return "labelraster", parameters
        return "labelvector", {
            **parameters,
            "CLUSTER_FIELD": cluster_layer.cluster_field(self.layer),
        }

    def _load(self) -> None:
        """Have the labelling algorithm describe the clusters, and suggest classes if it can."""
        name, parameters = self._parameters({})
        self.run(
            name,
            {**parameters, "OUTPUT": "TEMPORARY_OUTPUT", "OUTPUT_TABLE": "memory:"},
            self._fill,
        )

    def _fill(self, results: dict[str, Any], context: QgsProcessingContext) -> None:
        table = context.getMapLayer(results["OUTPUT_TABLE"])
        rows = [
            {
                name: None if QgsVariantUtils.isNull(value) else value
                for name, value in f.attributeMap().items()
            }
            for f in table.getFeatures()
        ]
        for place, row in enumerate(rows):
            own = self._own_colours.get(class_key(row["cluster"]))
            row["colour"] = own or distinct_colour(place)
            if row["class"] is None and cluster_layer.holds_classes(self.layer):
                row["class"] = row["cluster"]
        self.table.clearSelection()
        self._rows = sorted(rows, key=lambda row: row["margin"] or 0)
        self.values = [row["cluster"] for row in self._rows]
        if results["CV_OVERALL"]:
            text = tr(
                "Doubtful clusters are first. Suggested labels are {} right in cross-validation."
            )
            self.status.setText(text.format(percent(results["CV_OVERALL"])))
        self._changed(any(self._labels().values()))

    def _labels(self) -> dict[str, str]:
        suggested = {
            str(row["cluster"]): "" if row["class"] is None else str(row["class"])
            for row in self._rows
        }
        return {cluster: self._typed.get(cluster, name) for cluster, name in suggested.items()}

    def _colours(self) -> list[str]:
        legend, classes = classes_of(list(self._labels().values()))
        legend = coloured(legend, styles.class_colours(self.sites.currentLayer()))
        return [
            legend.colours[at] if at >= 0 else row["colour"] for at, row in zip(classes, self._rows)
        ]

    def _changed(self, on_map: bool = True) -> None:
        labels, cells = self._labels(), []
        for row, name in zip(self._rows, labels.values()):
            # Purity describes the suggested class, and not one that was typed over it.
            purity = row["purity"] if class_key(name) == class_key(row["class"]) else None
            cells.append((row["cluster"], name, number(row["area_ha"]), percent(purity)))
        self.table.fill(cells, self._colours())
        names = [*labels.values(), *(row["runner_up"] for row in self._rows)]
        offer(self.entry, classes_of(names)[0].names)
        left = list(labels.values()).count("")
        leaving = tr("Apply, leaving {} of {} unclassified").format(left, len(labels))
        self.apply_labels.setText(leaving if 0 < left < len(labels) else tr("Apply these labels"))
        self.apply_labels.setEnabled(any(labels.values()))
        self._plot()
        if on_map:
            self.repaint_rows()
            self._save()

    def _plot(self) -> None:
        bands = [name for name in (self._rows or [{}])[0] if name.startswith("mean_")]
        means = np.array([[row[name] for name in bands] for row in self._rows], float, ndmin=2)
        names = [name.removeprefix("mean_") for name in bands]
        self.plot.show_lines(names, means, self._colours(), self.table.chosen())

    def repaint_rows(self) -> None:
        self._plot()
        names = [f"{cluster} {name}".strip() for cluster, name in self._labels().items()]
        self.show_on_map(self._colours(), names)

    def _save(self) -> None:
        sites, image = self.sites.currentLayer(), self.image.currentLayer()
        write_settings(
            self.layer,
            labels=self._typed,
            label_field=self.field.currentField(),
            label_sites=sites.id() if sites else "",
            label_image=image.id() if image else "",
        )

    def assign(self, rows: list[int], name: str) -> None:
        typed = {str(self.values[row]): name for row in rows}
        self.history.push(self._typed, {**self._typed, **typed})

    def bring_about(self, typed: dict[str, str]) -> None:
        self._typed = typed
        self._changed()

    def _apply(self) -> None:
        self.table.clearSelection()
        # Of “10 clusters – scene”, only the scene's name suits a map of classes.
        scene = self.layer.name().split(" – ", 1)[-1]
        path = new_path(f"{scene} classes", ".tif") if self._is_raster else None
        self.apply(*self._parameters(self._labels()), path)

    def leave(self) -> None:
        if any(self._labels().values()) and not cluster_layer.holds_classes(self.layer):
            # Unfinished labels stay visible on the map.
            self.table.clearSelection()
            self.restyled = False
        super().leave()
