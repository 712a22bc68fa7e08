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
from ....geodata.scenes.listing import is_collection
from ....geodata.sites.scheme import NAME_FIELD
from ....geodata.train.site_layer import LAYER_NAME, new_sites
from ...text import tr
from ..files import new_path, work_path
from ..layer_kinds import is_file_raster, is_image
from ..widgets import RasterList, ScenesBox, layer_box, narrow, sites_box
from .scene_composite import name_of_scenes

SETTINGS: dict[str, Any] = {
    "images": [],
    # If there are scenes, they are what is read, and the image is only their composite.
    "scenes": "",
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
        self.scenes = ScenesBox()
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
        form.addRow(tr("Or scenes"), self.scenes)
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
        self.scenes.entry.textChanged.connect(self._suggest_file)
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
        images, source = layers_of(self.images.ids()), self.scenes.path()
        if (images or source) and self.file.filePath() == self._suggested:
            name = name_of_scenes(source) if source else images[0].name()
            mark = hashlib.sha256((source or images[0].source()).encode()).hexdigest()[:4]
            self._suggested = str(work_path(f"{name} sites {mark}", ".gpkg"))
            self.file.setFilePath(self._suggested)
        self._update()

    def _take_sites(self, layer: QgsVectorLayer | None) -> None:
        self.field.setLayer(layer)
        if layer is not None:
            saved = read_settings(layer, SETTINGS)
            likely = saved["field"], NAME_FIELD, "class", "label", "cover", "name", "code"
            place = next((at for at in map(layer.fields().lookupField, likely) if at >= 0), 0)
            self.field.setCurrentIndex(place)
            if saved["scenes"] or layers_of(saved["images"]):
                self.scenes.entry.setText(saved["scenes"])
                self.images.tick(saved["images"])
                self.masks.tick(saved["masks"])
                self.bands.setText(saved["bands"])
                self.area.setLayer(next(iter(layers_of([saved["area"]])), None))
                self.ancillary.tick(saved["ancillary"])
                self.categorical.tick(saved["categorical"])
        self._update()

    def _update(self, *_: object) -> None:
        self.images.setEnabled(not self.scenes.path())
        is_new = self.sites.currentLayer() is None
        for widget, shown in ((self.field, not is_new), (self.file, is_new)):
            widget.setVisible(shown)
            self._form.labelForField(widget).setVisible(shown)
        resumes = is_new and Path(self.file.filePath()).is_file()
        self.start.setText(tr("Go on with the sites in that file") if resumes else tr("Start"))

    def showEvent(self, event: Any) -> None:
        self._update()

    def _area_id(self) -> str:
        return area.id() if (area := self.area.currentLayer()) is not None else ""

    def scene_parameters(self) -> dict[str, Any]:
        """Those with which an algorithm reads the scenes."""
        if not is_collection(path := self.scenes.path()):
            raise LandClassError(
                tr("{} is no folder, archive or catalog of scenes. Check its path.").format(path)
            )
        return {
            "INPUT": [path],
            "EXCLUDE_RASTER": self.masks.ids() or None,
            "BANDS": self.bands.text(),
            "MASK": self._area_id() or None,
        }

    def prepared_sites(self, image_ids: list[str]) -> QgsVectorLayer:
        """In the project and on disk, and with these choices kept on it."""
        images = layers_of(image_ids)
        if not images:
            raise LandClassError(tr("Tick the image first, or choose a folder of scenes."))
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
            "images": image_ids,
            "scenes": self.scenes.path(),
            "masks": self.masks.ids(),
            "bands": self.bands.text(),
            "area": self._area_id(),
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
