"""What is exported from a map, whether that is a raster or polygons."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from qgis.core import Qgis

from ...core.arrays import Array
from ...core.choices import Choice
from ...core.cleanup.mapping_unit import MappingUnit
from ...core.deliver.areas import ZoneAreas
from ...core.errors import MAX_SEGMENTS, LandClassError
from ...core.legend import UNCLASSIFIED, Legend
from ...core.monitor import Monitor
from ...geodata.accuracy.maps import PolygonMap
from ...geodata.deliver.classes import recoded
from ...geodata.deliver.polygon_areas import class_patches, polygon_zone_areas
from ...geodata.deliver.polygon_layer import polygon_layer, polygons_on
from ...geodata.deliver.zone_areas import zone_areas
from ...geodata.output.vector_writer import Columns, VectorResult
from ...geodata.raster.class_raster import Census, ClassRaster
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR, Encoding
from ...geodata.sites.training_record import TrainingRecord
from ...geodata.vector.features import Features
from ...ui.palettes import MAX_LEGEND_ROWS, coloured
from ...ui.reports.pictures import raster_picture, vector_picture
from ..framework.job import Job
from .shown import as_styled


class PatchRule(Choice):
    AUTO = "auto"
    ROOK = "rook"
    QUEEN = "queen"


@dataclass(frozen=True)
class ExportOptions:
    map_field: str
    zone_field: str
    simplify: float
    contiguity: PatchRule

    def mapping_unit(self, recorded: MappingUnit) -> MappingUnit:
        if self.contiguity is PatchRule.AUTO:
            return recorded
        return recorded._replace(diagonal=self.contiguity is PatchRule.QUEEN)


def _with_unclassified(legend: Legend, code: int | None, present: Array) -> Legend:
    """In the order of the codes, which stand for themselves."""
    rows = list(zip(legend.codes, legend.names, legend.colours))
    if code is not None and code in present:
        rows.append((code, UNCLASSIFIED, UNCLASSIFIED_COLOUR))
    codes, names, colours = zip(*sorted(rows))
    return Legend(codes, names, False, colours)


class ExportedRaster:
    def __init__(self, job: Job, raster: ClassRaster, options: ExportOptions) -> None:
        self._job, self._raster, self._options, self.name = job, raster, options, raster.name
        self.record = TrainingRecord.from_json(raster.encoding.record.get("training"), self.name)

    def census(self, monitor: Monitor) -> Census:
        return self._raster.census(monitor, MAX_SEGMENTS)

    def legend(self, present: Array) -> Legend:
        """A great many regions have no colours."""
        legend, encoding = self._raster.legend(present)[0], self._raster.encoding
        if len(legend) <= MAX_LEGEND_ROWS or encoding.legend:
            legend = as_styled(self._job.layers, "INPUT", legend)
        return _with_unclassified(legend, encoding.unclassified, present)

    def zone_areas(self, zones: Features, monitor: Monitor) -> ZoneAreas:
        return zone_areas(self._raster, zones, monitor)

    def polygons(self, present: Array, of_classes: Columns, monitor: Monitor) -> VectorResult:
        """`of_classes` has the fields of each class, with its `code` among them."""
        raster, grid = self._raster, self._raster.grid
        read = recoded(raster, present, np.searchsorted(of_classes["code"], present) + 1, nodata=0)
        unit = self._options.mapping_unit(raster.encoding.mapping_unit)
        polygons = polygons_on(grid, read, monitor, unit)
        return polygon_layer(polygons, self._options.simplify, grid, of_classes)

    def picture(self, legend: Legend) -> str:
        shown = legend if all(legend.colours) else None
        return raster_picture(self._raster.layer.path, replace(self._raster.encoding, legend=shown))


class ExportedPolygons:
    """It has the methods of `ExportedRaster`."""

    def __init__(self, job: Job, class_map: PolygonMap, options: ExportOptions) -> None:
        if options.simplify or options.contiguity is not PatchRule.AUTO:
            raise LandClassError(
                f"SIMPLIFY and CONTIGUITY are about pixels, and “{class_map.name}” has polygons. "
                "Leave the two settings as they were."
            )
        self._map, self.name, self.record = class_map, class_map.name, class_map.record
        self._legend = coloured(class_map.legend, job.layers.colours("INPUT"))
        self._codes = Encoding.for_legend(self._legend, "classes").lookup().astype(np.int64)
        """Each class's, and last that of the unclassified."""

    def census(self, monitor: Monitor) -> Census:
        present = self._map.hectares > 0
        return Census(self._codes[present], np.zeros(0), self._map.hectares[present])

    def legend(self, present: Array) -> Legend:
        return _with_unclassified(self._legend, int(self._codes[-1]), present)

    def zone_areas(self, zones: Features, monitor: Monitor) -> ZoneAreas:
        return polygon_zone_areas(self._map, self._codes, zones, monitor)

    def polygons(self, present: Array, of_classes: Columns, monitor: Monitor) -> VectorResult:
        shapes, classes, hectares = class_patches(self._map, monitor)
        rows = np.searchsorted(of_classes["code"], self._codes[classes])
        columns = {name: np.array(values, object)[rows] for name, values in of_classes.items()}
        crs = self._map.features.qgis_crs
        return VectorResult({**columns, "area_ha": hectares}, shapes, Qgis.WkbType.Polygon, crs)

    def picture(self, legend: Legend) -> str:
        return vector_picture(self._map.features, self._map.classes, self._legend.colours)
