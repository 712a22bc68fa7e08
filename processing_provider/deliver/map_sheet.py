from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsLayoutExporter,
    QgsMapLayer,
    QgsPrintLayout,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
    QgsProcessingParameterFileDestination,
    QgsProject,
)

from ...core.errors import MAX_SEGMENTS, LandClassError
from ...geodata.deliver.class_table import HEADER, StoredAssessment
from ...geodata.errors import writing
from ...geodata.raster.class_raster import ClassRaster
from ...ui.sheet.arrangement import Orientation, Paper, SheetDesigner
from ...ui.sheet.content import SheetContent, accuracy_table, accuracy_text
from ...ui.sheet.drawn_layer import style_polygons, style_raster
from ...ui.sheet.map_frame import MapView
from ...ui.text import tr
from ..accuracy.maps import map_inputs, read_map
from ..framework import parameters as p
from ..framework.algorithm import DELIVER, Algorithm
from ..framework.inputs import layer_of, load_kept_style
from ..framework.job import Job
from ..framework.site_inputs import scheme_input

_GROUP = tr("Map sheets")


@dataclass(frozen=True)
class SheetOptions:
    map_field: str
    title: str
    subtitle: str
    credit: str
    paper: Paper
    orientation: Orientation


class MapSheet(Algorithm):
    ID = "mapsheet"
    TITLE = tr("Make a map sheet (PDF)")
    GROUP = DELIVER
    TAGS = tr("pdf,print,layout,map sheet,legend,scale bar,a4,a3,cartography,export")
    HELP = tr(
        "Makes a PDF of a map of classes, change or regions, ready to send.\n"
        "It has a title, a legend with hectares, a scale bar, north, a grid and the credit. Give "
        "an assessment's table to add the accuracy and the adjusted areas. The sheet is also added "
        "to the project as a print layout, which you can go on editing."
    )

    def flags(self) -> Qgis.ProcessingAlgorithmFlags:
        # A layout can be built and drawn only on the main thread.
        return super().flags() | Qgis.ProcessingAlgorithmFlag.NoThreading

    def declare(self) -> list[Any]:
        pdf = QgsProcessingParameterFileDestination(
            "OUTPUT", tr("Map sheet"), tr("PDF files (*.pdf)")
        )
        return [
            *map_inputs(tr("Classes, change or regions, as a raster or as polygons.")),
            p.text("TITLE", tr("Title"), tr("Empty is the layer's name.")),
            p.text("SUBTITLE", tr("Subtitle"), tr("Such as the area and the dates.")),
            p.text("CREDIT", tr("Credit"), tr("Who made the map, and the sources of its data.")),
            p.table(
                "ASSESSMENT",
                tr("Assessment"),
                tr("The table “Class accuracy” from an assessment of this map."),
            ),
            p.choice("PAPER", tr("Paper"), tr("A3 has room for more classes."), Paper),
            *p.advanced(
                p.choice(
                    "ORIENTATION",
                    tr("Orientation"),
                    tr("auto takes the one in which the map is larger."),
                    Orientation,
                )
            ),
            scheme_input(),
            p.helped(pdf, tr("One page, and more only for a long table of accuracy.")),
            QgsProcessingOutputString("LAYOUT", tr("Name of the print layout")),
        ]

    def prepareAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> bool:
        """The sheet draws a copy of the layer, so that the user's own keeps its style."""
        super().prepareAlgorithm(parameters, context, feedback)
        self._layer: QgsMapLayer | None = None
        if not isinstance(self._prepared, str):
            values, inputs, _ = self._prepared
            layer = layer_of(self, "INPUT", values["INPUT"], context, "INPUT" in inputs.sources)
            load_kept_style(layer, context)
            self._layer = None if layer.isModified() else layer.clone()
        self._project = context.project()
        return True

    def perform(self, job: Job) -> dict[str, Any]:
        layer, self._layer = self._layer, None
        if layer is None:
            raise LandClassError("The map has unsaved edits, which a sheet would lack. Save them.")
        if not job.outputs.wants("OUTPUT") or job.outputs.target("OUTPUT").suffix.lower() != ".pdf":
            raise LandClassError("A map sheet is a PDF. Give it a name that ends with .pdf.")
        options = job.options.read(SheetOptions)
        content = _content(job, options, layer)
        view = MapView.of(layer, job.layers.transform_context)
        if not view.has_scale:
            job.monitor.info("No one scale holds on this map, so it has no scale bar or north.")
        designer = SheetDesigner(content, view, options.paper, options.orientation)
        layout = designer.layout(layer, self._project or QgsProject.instance())
        layout.setName(_unused_name(content.title, layout.project()))
        job.monitor.progress(0.6)
        with writing(job.outputs.target("OUTPUT")):
            _export(layout, job.outputs.path("OUTPUT"))
        job.summary = f"The sheet “{content.title}” is made."
        if not self._project:
            return {"LAYOUT": None}
        layer.setName(layout.name())
        job.outputs.on_main_thread.append(partial(_add_to_project, layout, layer))
        job.summary += f" To edit it, open “{layout.name()}” under Project ▸ Layouts."
        return {"LAYOUT": layout.name()}


def _content(job: Job, options: SheetOptions, layer: QgsMapLayer) -> SheetContent:
    """This also styles the layer."""
    most = MAX_SEGMENTS if options.map_field else None
    class_map = read_map(job.layers, options.map_field, job.monitor, most)
    has_blanks = False
    if isinstance(class_map, ClassRaster):
        census = class_map.census(job.monitor.span(0, 0.5), MAX_SEGMENTS)
        legend, rows, is_listed = style_raster(layer, class_map, census)
        has_blanks = bool(census.pixels.sum() < class_map.grid.size)
    else:
        legend, rows, is_listed = style_polygons(layer, class_map, options.map_field)
    title = options.title or class_map.name
    credit = options.credit or layer.serverProperties().attribution()
    content = SheetContent(title, options.subtitle, credit, rows, is_listed, has_blanks=has_blanks)
    if not job.layers.given("ASSESSMENT"):
        return content
    assessment = StoredAssessment.of(job.layers.table("ASSESSMENT", HEADER))
    assessment.require_map(class_map.name, np.array([row.hectares for row in rows[: len(legend)]]))
    table = accuracy_table(assessment, legend)
    return replace(content, accuracy=accuracy_text(assessment), table=table)


def _unused_name(title: str, project: QgsProject) -> str:
    """An earlier layout may have been edited, so it is never replaced."""
    name, number = title, 1
    while project.layoutManager().layoutByName(name):
        number += 1
        name = f"{title} ({number})"
    return name


def _export(layout: QgsPrintLayout, path: Path) -> None:
    settings = QgsLayoutExporter.PdfExportSettings()
    settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
    # Both would have GDAL rewrite the file, and the second would give it the project's author.
    settings.appendGeoreference = settings.exportMetadata = False
    exporter = QgsLayoutExporter(layout)
    if exporter.exportToPdf(str(path), settings) != QgsLayoutExporter.ExportResult.Success:
        raise OSError(exporter.errorMessage())
    # Qt does not report a full disk.
    if not path.read_bytes().rstrip().endswith(b"%%EOF"):
        raise OSError("the file came out incomplete")


def _add_to_project(layout: QgsPrintLayout, layer: QgsMapLayer, _: QgsProcessingContext) -> None:
    project = layout.project()
    project.addMapLayer(layer, False)
    group = project.layerTreeRoot().findGroup(_GROUP) or project.layerTreeRoot().addGroup(_GROUP)
    group.addLayer(layer).setItemVisibilityChecked(False)
    project.layoutManager().addLayout(layout)
