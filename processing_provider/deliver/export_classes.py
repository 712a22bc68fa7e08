from __future__ import annotations

from typing import Any, Union

import numpy as np

from ...core.arrays import Array, distinct, spread
from ...core.deliver.areas import ZoneAreas
from ...core.errors import LandClassError
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...geodata.deliver.zone_areas import zone_table
from ...geodata.raster.class_raster import Census, ClassRaster
from ...geodata.sites import training_record
from ...ui import styles
from ...ui.reports.areas import add_zones, areas_report, areas_summary
from ...ui.text import tr
from ..accuracy.maps import map_inputs, read_map
from ..framework import parameters as p
from ..framework.algorithm import DELIVER, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from .exported_maps import ExportedPolygons, ExportedRaster, ExportOptions, PatchRule

ExportedMap = Union[ExportedRaster, ExportedPolygons]


class ExportClasses(Algorithm):
    ID = "exportclasses"
    TITLE = tr("Export class areas and polygons")
    GROUP = DELIVER
    TAGS = tr(
        "area,hectares,zonal histogram,tabulate area,polygonize,vectorize,raster to vector,"
        "simplify,export"
    )
    HELP = tr(
        "Gives the class areas of any raster or polygon map, and its patches as polygons.\n"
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
            *map_inputs(tr("A raster or polygons of classes, clusters or regions.")),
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
        class_map = read_map(job.layers, options.map_field, job.monitor, None)
        exported: ExportedMap = (
            ExportedRaster(job, class_map, options)
            if isinstance(class_map, ClassRaster)
            else ExportedPolygons(job, class_map, options)
        )
        with_polygons = job.outputs.wants("OUTPUT_POLYGONS")
        monitor = job.monitor.span(0, 0.2 if with_polygons else 0.95)
        results: dict[str, Any] = {"POLYGON_COUNT": None}
        zones = None
        if job.layers.given("ZONES"):
            zones = _write_zones(job, exported, options.zone_field, monitor.span(0, 0.8))
            results["AREA_HA"] = zones[1].hectares.sum()
            if not job.outputs.wants("OUTPUT_POLYGONS", "OUTPUT_HTML"):
                # A few zones on a vast map need not read the rest of it.
                return results

        census = exported.census(monitor.span(0.8 if zones else 0, 1))
        legend = exported.legend(census.codes)
        if not zones:
            _write_classes(job, census, legend)
            results["AREA_HA"] = census.hectares.sum()
        if with_polygons:
            results["POLYGON_COUNT"] = _write_polygons(job, exported, census.codes, legend)
        if job.outputs.wants("OUTPUT_HTML"):
            hectares, picture = census.hectares_of(legend.codes), exported.picture(legend)
            page = areas_report(exported.name, job.summary, legend, hectares, picture)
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


def _write_classes(job: Job, census: Census, legend: Legend) -> None:
    hectares = census.hectares_of(legend.codes)
    columns = {
        "code": legend.codes,
        "name": legend.names,
        "area_ha": hectares,
        "share": hectares / hectares.sum(),
    }
    if len(census.pixels):
        rows = np.searchsorted(legend.codes, census.codes)
        columns["pixels"] = spread(census.pixels, rows, len(legend), 0)
    job.outputs.table("OUTPUT", columns)
    job.summary = f"The map holds {areas_summary(hectares.sum(), census.codes)}"


def _write_zones(
    job: Job, exported: ExportedMap, field: str, monitor: Monitor
) -> tuple[list[Any], ZoneAreas]:
    """Also gives the zones' names and areas."""
    zones = job.layers.features("ZONES")
    zones.require_shapes()
    if not any(shape.area() > 0 for shape in zones.shapes):
        raise LandClassError(f"“{zones.name}” has no polygons. Give a layer of them as the zones.")
    ids = [feature.id() for feature in zones.rows]
    names = zones.column(field) if field else ids
    areas = exported.zone_areas(zones, monitor.span(0, 0.7))
    of_zones = {"zone": names, "zone_id": ids} if field else {"zone": ids}
    codes = distinct(areas.code)
    table = zone_table(areas, of_zones, exported.legend(codes))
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


def _write_polygons(job: Job, exported: ExportedMap, present: Array, legend: Legend) -> int:
    monitor, columns = job.monitor, {"code": legend.codes, "name": legend.names}
    if exported.record:
        columns[training_record.FIELD] = (exported.record.field_entry(monitor),) * len(legend)
    polygons = exported.polygons(present, columns, monitor.span(0.2, 0.3))
    job.outputs.vector("OUTPUT_POLYGONS", polygons, monitor.span(0.3, 0.95))
    style = styles.categories("code", legend) if all(legend.colours) else styles.varied("code")
    job.outputs.styles["OUTPUT_POLYGONS"] = style
    job.summary += f" There are {polygons.count:,} polygons."
    return polygons.count
