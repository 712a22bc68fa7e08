"""Result layers and tables: their fields, and writing them with every step checked."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsVectorFileWriter,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QMetaType

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ..crs import with_definition
from ..vector.features import Features
from ..vector.stored_shapes import shapes_in_rows
from ..vector.tables import guard_formula

Columns = Mapping[str, Any]
"""Field names with their values, as lists or arrays. None and NaN are NULL."""

_BATCH_ROWS = 2_000
_MAX_SHAPEFILE_NAME = 10


def plain(value: Any) -> Any:
    """A Python value for QGIS, which drops numpy's scalars. NaN becomes None."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _field(name: str, values: Sequence[Any], raw: Any) -> QgsField:
    kinds = set(map(type, values)) - {type(None)}
    if float in kinds or (isinstance(raw, np.ndarray) and raw.dtype.kind == "f"):
        return QgsField(name, QMetaType.Type.Double)
    if kinds and kinds <= {int, bool}:
        small = all(abs(value or 0) < 2**31 for value in values)
        return QgsField(name, QMetaType.Type.Int if small else QMetaType.Type.LongLong)
    return QgsField(name, QMetaType.Type.QString)


def _free_name(name: str, taken: Sequence[str]) -> str:
    """The name, or one with a number if it is taken. One that fits a Shapefile still does."""
    used, free, number = {other.casefold() for other in taken}, name, 1
    while free.casefold() in used:
        number += 1
        suffix = f"_{number}"
        stem = (
            name[: _MAX_SHAPEFILE_NAME - len(suffix)] if len(name) <= _MAX_SHAPEFILE_NAME else name
        )
        free = stem + suffix
    return free


def _held_already(source: Features, columns: Columns) -> list[str]:
    """The measurements that the layer has from an earlier step, under the same names."""
    fields = source.fields
    names = [
        name
        for name, values in columns.items()
        if isinstance(values, np.ndarray) and values.dtype.kind == "f"
        if name in fields.names() and fields.field(name).isNumeric()
    ]
    return [
        name
        for name, held in zip(names, source.numbers(*names))
        if np.allclose(held, columns[name], rtol=1e-5, atol=0, equal_nan=True)
    ]


@dataclass
class VectorResult:
    """Rows to write: existing features or new shapes, followed by new columns."""

    columns: Columns
    shapes: Sequence[QgsGeometry] = ()
    wkb_type: Qgis.WkbType = Qgis.WkbType.NoGeometry
    crs: QgsCoordinateReferenceSystem = field(default_factory=QgsCoordinateReferenceSystem)
    base: Sequence[QgsFeature] = ()
    fields: QgsFields = field(default_factory=QgsFields)

    @classmethod
    def extending(
        cls, source: Features, columns: Columns, rows: Array | None = None
    ) -> VectorResult:
        base = source.rows if rows is None else [source.rows[row] for row in rows]
        held = _held_already(source, columns) if rows is None else []
        new = {name: values for name, values in columns.items() if name not in held}
        shapes: Sequence[QgsGeometry] = source.stored or ()
        if shapes and rows is not None:
            shapes = shapes_in_rows(shapes, rows)
        result = cls(new, shapes, source.wkb_type, source.qgis_crs, base, QgsFields(source.fields))
        result.names.update(zip(held, held))
        return result

    def __post_init__(self) -> None:
        self.crs = with_definition(self.crs)
        self.names: dict[str, str] = {}
        """The field that each column got; an existing field is never overwritten."""
        self._renamed: dict[str, str] = {}
        self._values = []
        for name, raw in self.columns.items():
            if isinstance(raw, np.ndarray) and raw.dtype.kind in "fiu":
                values = np.where(np.isfinite(raw), raw.astype(object), np.array(None)).tolist()
            else:
                values = [plain(value) for value in raw]
            self.names[name] = _free_name(name, self.fields.names())
            self.fields.append(_field(self.names[name], values, raw))
            self._values.append(values)
        self.count = max(len(self.base), len(self.shapes), *map(len, self._values), 0)

    def written_as(self, field: str) -> str:
        """A field's name in the file. A Shapefile, for one, shortens it."""
        return self._renamed.get(field, field)

    def _features(self, start: int, for_spreadsheet: bool) -> Iterator[QgsFeature]:
        rows = range(start, min(start + _BATCH_ROWS, self.count))
        columns = [values[start : rows.stop] for values in self._values]
        shapes = iter(self.shapes[start : rows.stop])
        for row, *added in zip(rows, *columns):
            feature = QgsFeature(self.base[row]) if self.base else QgsFeature()
            values = feature.attributes() + added
            if for_spreadsheet:
                values = [guard_formula(v) if isinstance(v, str) else v for v in values]
            feature.setAttributes(values)
            if (shape := next(shapes, None)) is not None:
                feature.setGeometry(shape)
            yield feature

    def fill(self, sink: QgsFeatureSink, monitor: Monitor, for_spreadsheet: bool = False) -> None:
        for start in range(0, self.count, _BATCH_ROWS):
            monitor.progress(start / self.count)
            batch = list(self._features(start, for_spreadsheet))
            if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
                raise OSError(sink.lastError() or "a feature was refused")

    def _layer_options(self, driver: str) -> list[str]:
        options = QgsVectorFileWriter.defaultLayerOptions(driver)
        if driver == "FlatGeobuf":
            # Its index reorders the features, and refuses those that have no shape.
            return ["SPATIAL_INDEX=NO"]
        if driver == "CSV":
            # Without the mark, Excel reads the file in the system's code page.
            return [o for o in options if not o.startswith("WRITE_BOM=")] + ["WRITE_BOM=YES"]
        if driver not in ("GPKG", "SQLite"):
            return options
        names = self.fields.names()
        options = [o for o in options if not o.startswith(("FID=", "GEOMETRY_NAME=", "LAUNDER="))]
        key = next((place for place, name in enumerate(names) if name.lower() == "fid"), None)
        ids = [] if key is None else [feature.attribute(key) for feature in self.base]
        # A fid field becomes the primary key, which only distinct whole numbers can be.
        usable = all(type(value) is int and value >= 0 for value in ids)
        usable = usable and ids == sorted(set(ids))
        primary = "fid" if usable else _free_name("fid", names)
        options += [f"FID={primary}", f"GEOMETRY_NAME={_free_name('geom', names)}"]
        return [*options, "LAUNDER=NO"]

    def write(self, path: Path, layer: str, monitor: Monitor) -> None:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = driver = QgsVectorFileWriter.driverForExtension(path.suffix)
        if not driver:
            raise LandClassError(f"“{path.suffix}” is not a vector format. Use .gpkg or .csv.")
        options.layerName, options.fileEncoding = layer, "UTF-8"
        options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
        options.layerOptions = self._layer_options(driver)
        fields = QgsFields()
        for source in self.fields:
            copy = QgsField(source)
            copy.setName(guard_formula(copy.name()) if driver == "CSV" else copy.name())
            fields.append(copy)
        shape = self.wkb_type
        if shape == Qgis.WkbType.NoGeometry and path.suffix.lower() == ".shp":
            # Otherwise only a .dbf is made, and the file that was asked for does not exist.
            shape = Qgis.WkbType.Point
        context = QgsCoordinateTransformContext()
        writer = QgsVectorFileWriter.create(str(path), fields, shape, self.crs, context, options)
        try:
            if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
                raise OSError(writer.errorMessage())
            self.fill(writer, monitor, driver == "CSV")
            gdal.ErrorReset()
        finally:
            sip.delete(writer)
        # The writer closes in its destructor, where a full disk goes unreported.
        if gdal.GetLastErrorType() >= gdal.CE_Failure:
            raise OSError(gdal.GetLastErrorMsg())
        if not path.exists():
            # QGIS adds its own ending to one that it does not list, such as .json.
            for longer in path.parent.glob(f"{glob.escape(path.name)}.*"):
                longer.replace(path)
        if self.count:
            self._read_back(path, layer)

    def _read_back(self, path: Path, layer: str) -> None:
        with gdal.OpenEx(str(path), gdal.OF_VECTOR) as written:
            rows = written.GetLayer(0) or written.GetLayerByName(layer)
            if rows is None or rows.GetFeatureCount() != self.count:
                raise OSError("the file came out incomplete")
            rows.SetNextByIndex(self.count - 1)
            if rows.GetNextFeature() is None:
                raise OSError("the file came out incomplete")
            names = [field.GetName() for field in rows.schema]
        if len(names) == len(self.fields) and set(names) != set(self.fields.names()):
            self._renamed = dict(zip(self.fields.names(), names))
            self.names = {column: self.written_as(name) for column, name in self.names.items()}
