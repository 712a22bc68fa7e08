from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array, distinct, spread
from ...core.choices import Choice
from ...core.cleanup.mapping_unit import MappingUnit
from ...core.deliver.areas import ZoneAreas
from ...core.deliver.polygons import Polygons
from ...core.errors import MAX_SEGMENTS, LandClassError
from ...core.legend import UNCLASSIFIED, Legend
from ...core.monitor import Monitor
from ...geodata.deliver.classes import recoded
from ...geodata.deliver.polygon_layer import polygon_layer
from ...geodata.deliver.zone_areas import zone_areas, zone_table
from ...geodata.raster.class_raster import Census, ClassRaster
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR
from ...geodata.sites import training_record
from ...ui import styles
from ...ui.palettes import MAX_LEGEND_ROWS
from ...ui.reports.areas import add_zones, areas_report, areas_summary
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..accuracy.maps import named_raster
from ..framework import parameters as p
from ..framework.algorithm import DELIVER, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from .shown import as_styled


class PatchRule(Choice):
    AUTO = "auto"
    ROOK = "rook"
    QUEEN = "queen"


@dataclass(frozen=True)
class ExportOptions:
    zone_field: str
    simplify: float
    contiguity: PatchRule

    def mapping_unit(self, recorded: MappingUnit) -> MappingUnit:
        if self.contiguity is PatchRule.AUTO:
            return recorded
        return recorded._replace(diagonal=self.contiguity is PatchRule.QUEEN)


class ExportClasses(Algorithm):
    ID = "exportclasses"
    TITLE = tr("Export class areas and polygons")
    GROUP = DELIVER
    TAGS = tr(
        "area,hectares,zonal histogram,tabulate area,polygonize,vectorize,raster to vector,"
        "simplify,export"
    )
    HELP = tr(
        "Gives the hectares of each class of any class raster, and its patches as polygons.\n"
        "The areas are for the whole map, or for each polygon of a layer of zones. The polygons "
        "have the code, name and hectares, and the map's colours. They can be simplified without "
        "gaps or overlaps."
    )

    def declare(self) -> list[Any]:
        zones = p.source(
            "ZONES", tr("Zones"), tr("Polygons in any CRS, each of which gets its own areas.")
        )
        field = p.field(
            "ZONE_FIELD", tr("Zone field"), tr("Names the zones. Empty is their ids."), "ZONES"
        )
        return [
            p.raster("INPUT", tr("Map"), tr("A raster of classes, clusters or regions.")),
            p.optional(zones),
            p.optional(field),
            p.number(
                "SIMPLIFY",
                tr("Simplify the polygons by (pixels)"),
                tr("No border moves further. 1 takes out the pixels' steps, and 0 keeps them."),
                0,
                0,
                100,
            ),
            *p.advanced(
                p.choice(
                    "CONTIGUITY",
                    tr("Pixels form a polygon"),
                    tr(
                        "rook: along their sides. queen: at their corners too. auto follows the "
                        "rule by which the map was cleaned, so its mapping unit holds."
                    ),
                    PatchRule,
                )
            ),
            scheme_input(),
            p.table_output("OUTPUT", tr("Class areas"), tr("A row for each class in each zone.")),
            p.vector_output(
                "OUTPUT_POLYGONS", tr("Class polygons"), tr("One for each patch of the whole map.")
            ),
            p.report(),
            p.result("AREA_HA", tr("Hectares in the table")),
            p.result("POLYGON_COUNT", tr("Number of polygons")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options = job.options.read(ExportOptions)
        _refuse_idle(job, options)
        raster = named_raster(job, "INPUT", None)
        with_polygons = job.outputs.wants("OUTPUT_POLYGONS")
        monitor = job.monitor.span(0, 0.2 if with_polygons else 0.95)
        results: dict[str, Any] = {"POLYGON_COUNT": None}
        zones = None
        if job.layers.given("ZONES"):
            zones = _write_zones(job, raster, options.zone_field, monitor.span(0, 0.8))
            results["AREA_HA"] = zones[1].hectares.sum()
            if not job.outputs.wants("OUTPUT_POLYGONS", "OUTPUT_HTML"):
                # A few zones on a vast map need not read the rest of it.
                return results

        census = raster.census(monitor.span(0.8 if zones else 0, 1), MAX_SEGMENTS)
        legend = _legend(job, raster, census.codes)
        if not zones:
            _write_classes(job, census, legend)
            results["AREA_HA"] = census.hectares.sum()
        if with_polygons:
            results["POLYGON_COUNT"] = _write_polygons(job, raster, census.codes, legend, options)
        if job.outputs.wants("OUTPUT_HTML"):
            shown = legend if all(legend.colours) else None
            picture = raster_picture(raster.layer.path, replace(raster.encoding, legend=shown))
            hectares = census.hectares_of(legend.codes)
            page = areas_report(raster.name, job.summary, legend, hectares, picture)
            if zones:
                add_zones(page, *zones, legend)
            job.outputs.report(page)
        return results


def _refuse_idle(job: Job, options: ExportOptions) -> None:
    if options.zone_field and not job.layers.given("ZONES"):
        raise LandClassError("ZONE_FIELD names the zones. Give the zones too, or leave it empty.")
    shapes_polygons = options.simplify or options.contiguity is not PatchRule.AUTO
    if shapes_polygons and not job.outputs.wants("OUTPUT_POLYGONS"):
        raise LandClassError(
            "SIMPLIFY and CONTIGUITY shape the class polygons (OUTPUT_POLYGONS). Give those a "
            "destination, or leave the two settings as they were."
        )


def _legend(job: Job, raster: ClassRaster, present: Array) -> Legend:
    """In the order of the codes, which stand for themselves. Unclassified is one of the classes,
    and a great many regions have no colours."""
    legend, _ = raster.legend(present)
    if len(legend) <= MAX_LEGEND_ROWS or raster.encoding.legend:
        legend = as_styled(job, "INPUT", legend)
    rows = list(zip(legend.codes, legend.names, legend.colours))
    if (declined := raster.encoding.unclassified) is not None and declined in present:
        rows.append((declined, UNCLASSIFIED, UNCLASSIFIED_COLOUR))
    codes, names, colours = zip(*sorted(rows))
    return Legend(codes, names, False, colours)


def _write_classes(job: Job, census: Census, legend: Legend) -> None:
    hectares = census.hectares_of(legend.codes)
    columns = {
        "code": legend.codes,
        "name": legend.names,
        "area_ha": hectares,
        "share": hectares / hectares.sum(),
        "pixels": spread(
            census.pixels, np.searchsorted(legend.codes, census.codes), len(legend), 0
        ),
    }
    job.outputs.table("OUTPUT", columns)
    job.summary = f"The map holds {areas_summary(hectares.sum(), census.codes)}"


def _write_zones(
    job: Job, raster: ClassRaster, field: str, monitor: Monitor
) -> tuple[list[Any], ZoneAreas]:
    """Also gives the zones' names and areas."""
    zones = job.layers.features("ZONES")
    ids = [feature.id() for feature in zones.rows]
    names = zones.column(field) if field else ids
    areas = zone_areas(raster, zones, monitor.span(0, 0.7))
    of_zones = {"zone": names, "zone_id": ids} if field else {"zone": ids}
    codes = distinct(areas.code)
    table = zone_table(areas, of_zones, _legend(job, raster, codes))
    job.outputs.vector("OUTPUT", table, monitor.span(0.7, 1))
    if np.any(empty := areas.totals == 0):
        monitor.info(
            f"{int(empty.sum()):,} zones are off the map or on its nodata, and have no class: "
            f"ids {zones.ids(empty)}."
        )
    if partly := int(np.sum(~empty & (areas.coverage < 0.999))):
        monitor.info(f"{partly:,} zones are only partly mapped. The field coverage says how far.")
    job.summary = f"{len(names):,} zones hold {areas_summary(areas.hectares.sum(), codes)}"
    return names, areas


def _write_polygons(
    job: Job, raster: ClassRaster, present: Array, legend: Legend, options: ExportOptions
) -> int:
    grid, monitor = raster.grid, job.monitor
    read = recoded(raster, present, np.searchsorted(legend.codes, present) + 1, nodata=0)
    unit = options.mapping_unit(raster.encoding.mapping_unit)
    polygons = Polygons(read, grid.hectares, grid.shape, monitor.span(0.2, 0.3), unit)
    columns = {"code": legend.codes, "name": legend.names}
    stored = raster.encoding.record.get("training")
    if record := training_record.TrainingRecord.from_json(stored, raster.name):
        columns[training_record.FIELD] = (record.field_entry(monitor),) * len(legend)
    result = polygon_layer(polygons, options.simplify, grid, columns)
    job.outputs.vector("OUTPUT_POLYGONS", result, monitor.span(0.3, 0.95))
    style = styles.categories("code", legend) if all(legend.colours) else styles.varied("code")
    job.outputs.styles["OUTPUT_POLYGONS"] = style
    job.summary += f" There are {polygons.count:,} polygons."
    return polygons.count
