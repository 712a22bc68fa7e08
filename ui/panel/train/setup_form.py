"""Choosing the image to train on, and the layer that takes the sites."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.gui import QgsFieldComboBox, QgsFileWidget
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox, QLineEdit, QPushButton

from ....core.errors import LandClassError
from ....geodata.locations import locations_of, same_file
from ....geodata.output.editing import is_lasting, move_to_file
from ....geodata.panel_state.page_settings import layers_of, read_settings, write_settings
from ....geodata.sites.scheme import NAME_FIELD
from ....geodata.train.site_layer import LAYER_NAME, new_sites
from ...text import tr
from ..files import new_path, work_path
from ..layer_kinds import is_file_raster, is_image
from ..widgets import RasterList, layer_box, narrow, sites_box

SETTINGS: dict[str, Any] = {
    "images": [],
    "masks": [],
    "bands": "",
    "field": "",
    "area": "",
    "ancillary": [],
    "categorical": [],
}


class SetupForm(QGroupBox):
    def __init__(self) -> None:
        super().__init__(tr("Train by clicking on an image"))
        self.images = RasterList(is_image, tr("Tick one raster, or several"))
        self.masks = RasterList(is_file_raster)
        self.bands = QLineEdit()
        self.bands.setPlaceholderText(tr("All, or such as 1-5, 7"))
        self.area = layer_box(Qgis.LayerFilter.PolygonLayer, tr("The whole image"))
        self.ancillary, self.categorical = RasterList(is_image), RasterList(is_file_raster)
        self.ancillary.setToolTip(tr("Elevation, slope and the like, on any grid."))
        self.categorical.setToolTip(tr("Rasters of codes, such as a soil map, on any grid."))
        self.sites = sites_box(tr("A new layer"))
        self.field = narrow(QgsFieldComboBox())
        self.file = QgsFileWidget()
        self.file.setStorageMode(QgsFileWidget.StorageMode.SaveFile)
        self.file.setFilter("GeoPackage (*.gpkg)")
        self.file.setConfirmOverwrite(False)
        self.start = QPushButton()
        self._form = form = QFormLayout(self)
        form.addRow(tr("Image"), self.images)
        form.addRow(tr("Cloud masks"), self.masks)
        form.addRow(tr("Bands"), self.bands)
        form.addRow(tr("Area"), self.area)
        form.addRow(tr("Ancillary layers"), self.ancillary)
        form.addRow(tr("Coded layers"), self.categorical)
        form.addRow(tr("Sites"), self.sites)
        form.addRow(tr("Class field"), self.field)
        form.addRow(tr("Keep them in"), self.file)
        form.addRow(self.start)
        self._suggested = ""
        self.images.changed.connect(self._suggest_file)
        self.sites.layerChanged.connect(self._take_sites)
        self.file.fileChanged.connect(self._update)
        QgsProject.instance().homePathChanged.connect(self._suggest_file)
        self._update()

    def offer(self, layer: QgsMapLayer) -> None:
        beside = [*self.masks.ids(), *self.ancillary.ids(), *self.categorical.ids()]
        if is_image(layer) and len(self.images.ids()) < 2 and layer.id() not in beside:
            self.images.tick([layer.id()])
            self._suggest_file()
        elif read_settings(layer, SETTINGS)["field"]:
            self.sites.setLayer(layer)

    def _suggest_file(self, *_: object) -> None:
        """The same for the same image, so that work goes on where it stopped, project or none."""
        images = layers_of(self.images.ids())
        if images and self.file.filePath() == self._suggested:
            mark = hashlib.sha256(images[0].source().encode()).hexdigest()[:4]
            self._suggested = str(work_path(f"{images[0].name()} sites {mark}", ".gpkg"))
            self.file.setFilePath(self._suggested)
        self._update()

    def _take_sites(self, layer: QgsVectorLayer | None) -> None:
        self.field.setLayer(layer)
        if layer is not None:
            saved = read_settings(layer, SETTINGS)
            likely = saved["field"], NAME_FIELD, "class", "label", "cover", "name", "code"
            place = next((at for at in map(layer.fields().lookupField, likely) if at >= 0), 0)
            self.field.setCurrentIndex(place)
            if layers_of(saved["images"]):
                self.images.tick(saved["images"])
                self.masks.tick(saved["masks"])
                self.bands.setText(saved["bands"])
                self.area.setLayer(next(iter(layers_of([saved["area"]])), None))
                self.ancillary.tick(saved["ancillary"])
                self.categorical.tick(saved["categorical"])
        self._update()

    def _update(self, *_: object) -> None:
        is_new = self.sites.currentLayer() is None
        for widget, shown in ((self.field, not is_new), (self.file, is_new)):
            widget.setVisible(shown)
            self._form.labelForField(widget).setVisible(shown)
        resumes = is_new and Path(self.file.filePath()).is_file()
        self.start.setText(tr("Go on with the sites in that file") if resumes else tr("Start"))

    def showEvent(self, event: Any) -> None:
        self._update()

    def prepared_sites(self) -> QgsVectorLayer:
        """In the project and on disk, and with these choices kept on it."""
        images = layers_of(self.images.ids())
        if not images:
            raise LandClassError(tr("Tick the image first. It must be in the project."))
        layer, field = self.sites.currentLayer(), self.field.currentField()
        if layer is None:
            layer, field = _own_sites(self.file.filePath(), images[0]), NAME_FIELD
        elif not field:
            raise LandClassError(
                tr("“{}” needs a field for the class. Add one.").format(layer.name())
            )
        elif not is_lasting(layer):
            move_to_file(layer, new_path(layer.name(), ".gpkg"), LAYER_NAME)
        chosen = {
            "images": self.images.ids(),
            "masks": self.masks.ids(),
            "bands": self.bands.text(),
            "area": area.id() if (area := self.area.currentLayer()) is not None else "",
            "ancillary": self.ancillary.ids(),
            "categorical": self.categorical.ids(),
        }
        write_settings(layer, field=field, **chosen)
        return layer


def _own_sites(text: str, image: QgsMapLayer) -> QgsVectorLayer:
    """A file that exists is opened, and never replaced."""
    path = Path(text if text.lower().endswith(".gpkg") else f"{text}.gpkg")
    if not path.is_absolute():
        raise LandClassError(tr("Choose a file to keep the sites in, with its folder."))
    project = QgsProject.instance()
    for layer in project.mapLayers().values():
        if isinstance(layer, QgsVectorLayer) and layer.isValid():
            place = locations_of(layer)[0]
            if place.layer == LAYER_NAME and same_file(place.path, path):
                return layer
    if not path.exists():
        new_sites(path, image.crs())
    layer = QgsVectorLayer(f"{path}|layername={LAYER_NAME}", tr("Training sites"), "ogr")
    if (
        layer.fields().lookupField(NAME_FIELD) < 0
        or layer.geometryType() != Qgis.GeometryType.Polygon
    ):
        raise LandClassError(
            tr(
                "{} holds other data. Choose a new name, or add its layer and choose that as Sites."
            ).format(path.name)
        )
    project.addMapLayer(layer, False)
    project.layerTreeRoot().insertLayer(0, layer)
    return layer
