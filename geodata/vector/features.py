"""A vector layer's features, held in memory with their shapes ready for computing."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import IO, Any, cast

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsExpressionContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsVariantUtils,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
    QgsWkbTypes,
)

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.geometry.outlines import Outlines
from ...core.monitor import Monitor
from ..crs import Crs, look_like_degrees
from ..errors import failures_raised, reading
from ..raster.grid import Grid
from . import shapes
from .reprojection import Frame, transformed
from .stored_shapes import StoredShapes
from .text_numbers import text_numbers

ORIGINAL_ID_FIELD = "split_from"
"""In a layer that was split off another, each feature's id in that one."""
UNDECODED = "\N{REPLACEMENT CHARACTER}"

_BORROWED = (Qgis.FieldOrigin.Join, Qgis.FieldOrigin.Expression)
_PLAIN_TYPES = (int, float, str, bool)
_BATCH = 2_000
_MAX_VERTICES_HELD = 3_000_000
# Several to each pixel of a report's picture.
_SKETCH_STEPS = 4_000


@dataclass(frozen=True)
class FeatureSource:
    """A layer's features, described on the main thread and readable from any other."""

    name: str
    fields: QgsFields
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    iterate: Callable[[], Iterable[QgsFeature]]
    iterate_unjoined: Callable[[], Iterable[QgsFeature]] | None = None
    """Only for a layer that takes some of its fields from others."""
    encoding: str = "UTF-8"

    @classmethod
    def of(
        cls,
        layer: QgsVectorLayer,
        part: QgsProcessingFeatureSourceDefinition | None = None,
        variables: QgsExpressionContext | None = None,
    ) -> FeatureSource:
        """Of the whole layer, or of its selection or a filter.

        This is a snapshot. Processing's own source reads the live layer, which can be removed
        meanwhile, and checks geometry with a C++ exception that skips Python's clean-up.
        """
        snapshot, request = QgsVectorLayerFeatureSource(layer), QgsFeatureRequest()
        selected = set(layer.selectedFeatureIds()) if part and part.selectedFeaturesOnly else None
        limit = part.featureLimit if part and part.featureLimit >= 0 else None
        if part and part.filterExpression:
            request.setFilterExpression(part.filterExpression)
            request.setExpressionContext(variables or layer.createExpressionContext())
        elif selected is not None:
            request.setFilterFids(list(selected))

        def iterate() -> Iterable[QgsFeature]:
            rows = snapshot.getFeatures(request)
            chosen = rows if selected is None else (row for row in rows if row.id() in selected)
            return islice(chosen, limit)

        fields = layer.fields()
        own = [at for at in range(len(fields)) if fields.fieldOrigin(at) not in _BORROWED]
        unjoined = partial(snapshot.getFeatures, QgsFeatureRequest().setSubsetOfAttributes(own))
        return cls(
            name=layer.name(),
            fields=fields,
            wkb_type=layer.wkbType(),
            crs=layer.crs(),
            iterate=iterate,
            iterate_unjoined=unjoined if len(own) < len(fields) else None,
            encoding=layer.dataProvider().encoding() or "UTF-8",
        )

    def batches(self, monitor: Monitor) -> Iterator[list[QgsFeature]]:
        """Refuses a damaged file. A join on a field of another type makes GDAL complain as well,
        though QGIS then gets it right, so such a layer is checked without its joins."""

        def next_batch(features: Iterator[QgsFeature], checked: bool) -> list[QgsFeature]:
            monitor.check()
            if not checked:
                return list(islice(features, _BATCH))
            with reading(self.name), failures_raised():
                return list(islice(features, _BATCH))

        if self.iterate_unjoined:
            unjoined = iter(self.iterate_unjoined())
            while next_batch(unjoined, checked=True):
                pass
        features = iter(self.iterate())
        while batch := next_batch(features, checked=not self.iterate_unjoined):
            yield batch


def _as_if_saved(source: FeatureSource, monitor: Monitor) -> Iterator[list[QgsFeature]]:
    """The features in batches, with new ones in the order that they will have once saved, so that
    saving changes no result."""
    unsaved: list[QgsFeature] = []
    for batch in source.batches(monitor):
        saved = [row for row in batch if row.id() >= 0]
        if len(saved) < len(batch):
            unsaved += [row for row in batch if row.id() < 0]
        yield saved
    for feature in unsaved:
        # Until it is saved, a new feature has a word such as "Autogenerate" for its key.
        for index, value in enumerate(feature.attributes()):
            if source.fields.at(index).isNumeric() and not isinstance(value, (int, float)):
                feature.setAttribute(index, None)
    yield sorted(unsaved, key=lambda row: -row.id())


class Features:
    """Given a scratch file, the geometries wait there and the `rows` have none."""

    def __init__(
        self,
        source: FeatureSource,
        context: QgsCoordinateTransformContext,
        monitor: Monitor,
        scratch: IO[bytes] | None = None,
    ) -> None:
        self.name, self.fields, self.wkb_type = source.name, source.fields, source.wkb_type
        self.qgis_crs, self._encoding = source.crs, source.encoding
        self.context, self.monitor = context, monitor
        self._with_lines, self._sketch_grain = False, 0.0
        self.rows: list[QgsFeature] = []
        self.stored = StoredShapes(scratch) if scratch else None
        for batch in _as_if_saved(source, monitor):
            self.rows += batch
            if self.stored is not None:
                self.stored.extend([row.geometry() for row in batch])
                for row in batch:
                    row.clearGeometry()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def are_polygons(self) -> bool:
        return QgsWkbTypes.geometryType(self.wkb_type) == Qgis.GeometryType.Polygon

    def has(self, field: str) -> bool:
        return self.fields.lookupField(field) >= 0

    def columns(self, fields: Sequence[str]) -> list[list[Any]]:
        """Some fields' values, with None for NULL, and dates or lists as text."""
        places = [self.fields.lookupField(field) for field in fields]
        if -1 in places:
            raise LandClassError(
                f"“{self.name}” has no field “{fields[places.index(-1)]}”. "
                f"Choose from {listed(self.fields.names())}."
            )
        columns: list[list[Any]] = [[] for _ in fields]
        for start in range(0, len(self) if fields else 0, _BATCH):
            self.monitor.check()
            batch = self.rows[start : start + _BATCH]
            # One call for a whole row costs about as much as one for each of a few fields.
            rows = (
                [row.attributes() for row in batch] if 4 * len(places) > len(self.fields) else None
            )
            for place, column in zip(places, columns):
                values = (
                    [row[place] for row in rows]
                    if rows
                    else [row.attribute(place) for row in batch]
                )
                column += [
                    v if type(v) in _PLAIN_TYPES else self._as_text(place, v) for v in values
                ]
        return columns

    def _as_text(self, place: int, value: Any) -> str | None:
        return None if QgsVariantUtils.isNull(value) else self.fields.at(place).displayString(value)

    def column(self, field: str) -> list[Any]:
        """A field of classes or other names, which must be legible: two names that lost their
        letters would be taken for one."""
        (values,) = self.columns([field])
        names = {value for value in set(values) if isinstance(value, str)}
        garbled = sorted(name for name in names if UNDECODED in name)
        if garbled:
            raise LandClassError(
                f"“{self.name}” is read in the encoding {self._encoding}, in which “{garbled[0]}” "
                f"under “{field}” is illegible. Set the layer's encoding in its properties, or "
                "save the file as UTF-8."
            )
        erased = sorted(name for name in names if "??" in name and not name.strip("? "))
        if 2 * len(erased) > len(names):
            raise LandClassError(
                f"“{self.name}” has names such as “{erased[0]}” under “{field}”: it was saved in "
                "an encoding that lacks their letters. Save the original again as UTF-8."
            )
        return values

    def numbers(self, *fields: str) -> list[Array]:
        """Some fields' values as floats, with NaN for NULL."""
        columns = zip(fields, self.columns(fields))
        return [cast(Array, text_numbers(values, name, self.monitor)) for name, values in columns]

    def ids(self, chosen: Array) -> str:
        """The ids of some features in the user's own layer, for a message."""
        ids = listed(dict.fromkeys(self.original_ids(chosen)))
        return f"{ids} (of the layer that was split)" if self.has(ORIGINAL_ID_FIELD) else ids

    def original_ids(self, chosen: Array) -> list[Any]:
        rows = np.arange(len(self))[chosen].tolist()
        if self.has(ORIGINAL_ID_FIELD):
            (ids,) = self.columns([ORIGINAL_ID_FIELD])
            return [ids[row] for row in rows]
        return [self.rows[row].id() for row in rows]

    def without_fields(self, names: Sequence[str]) -> Features:
        if not names:
            return self
        self.columns(names)
        rest = copy.copy(self)
        rest.fields, rest.rows = QgsFields(self.fields), list(map(QgsFeature, self.rows))
        for place in sorted(set(map(self.fields.lookupField, names)), reverse=True):
            rest.fields.remove(place)
            for row in rest.rows:
                row.deleteAttribute(place)
        return rest

    def as_sites(self) -> Features:
        """With lines among the shapes, and a row for each part, under its feature's id."""
        parts = copy.copy(self)
        for cached in ("repaired", "shapes", "outlines", "hectares"):
            vars(parts).pop(cached, None)
        parts._with_lines = True
        if not QgsWkbTypes.isSingleType(self.wkb_type):
            parts.rows = [part for row in self.rows for part in _parts(row, self.monitor)]
        return parts

    def geometries(self) -> list[QgsGeometry] | StoredShapes:
        """As they were drawn."""
        return [row.geometry() for row in self.rows] if self.stored is None else self.stored

    @cached_property
    def crs(self) -> Crs:
        """The layer's. Without one, coordinates that look like degrees are taken for them."""
        if self.qgis_crs.isValid():
            return Crs.of(self.qgis_crs)
        drawn = [shapes.flattened(shape, with_lines=True) for shape in self.geometries()]
        outlines = shapes.outlines_of(drawn, self.monitor)
        if not look_like_degrees(outlines.x, outlines.y):
            return Crs()
        self.monitor.warn(
            f"“{self.name}” has no CRS. Its coordinates look like longitude and latitude, and are "
            "taken as WGS 84. If they are not, assign the layer its CRS."
        )
        return Crs.degrees()

    @cached_property
    def repaired(self) -> Sequence[QgsGeometry]:
        """Valid, flat points and polygons, which are stored if the geometries are. The features
        keep their own geometry."""
        return shapes.repaired(self.geometries(), self.crs, self.monitor, self._with_lines)

    @cached_property
    def shapes(self) -> list[QgsGeometry]:
        """Those, all in memory."""
        return list(self.repaired)

    @cached_property
    def outlines(self) -> Outlines:
        return shapes.outlines_of(self.repaired, self.monitor)

    def release_outlines(self) -> None:
        """Free large ones if the geometries are stored. They are read again if asked for."""
        if self.stored is not None and len(self.outlines.x) > _MAX_VERTICES_HELD:
            west, east, south, north = vars(self).pop("outlines").extent()
            self._sketch_grain = max(east - west, north - south) / _SKETCH_STEPS

    def sketched(self) -> Features:
        """For a picture of the whole layer. Outlines that were released come back coarser."""
        if "outlines" in vars(self):
            return self
        sketch = copy.copy(self)
        sketch.outlines = shapes.outlines_of(self.repaired, self.monitor, self._sketch_grain)
        return sketch

    @cached_property
    def hectares(self) -> Array:
        if not self.crs.wkt and self.are_polygons:
            self.monitor.warn(f"“{self.name}” has no CRS, so areas take its units as metres.")
        return self.crs.hectares(self.outlines, self.monitor)

    def require_shapes(self) -> None:
        if self.wkb_type == Qgis.WkbType.NoGeometry:
            raise LandClassError(
                f"“{self.name}” has no shapes: it is a table with no geometry. If it has columns "
                "of coordinates, add it as a delimited text layer and choose them as X and Y."
            )

    def placed_on(self, grid: Grid) -> tuple[list[QgsGeometry], Outlines]:
        """The shapes where they lie on a raster, and their outlines."""
        return self.placed_in(Frame.of_grid(grid))

    def placed_in(self, frame: Frame) -> tuple[list[QgsGeometry], Outlines]:
        """The shapes in another layer's coordinates, and their outlines."""
        return self._moved_to(frame) or (self.shapes, self.outlines)

    def outlines_on(self, grid: Grid) -> Outlines:
        """As `placed_on` gives them, without bringing stored shapes into memory needlessly."""
        moved = self._moved_to(Frame.of_grid(grid))
        return moved[1] if moved else self.outlines

    def _moved_to(self, frame: Frame) -> tuple[list[QgsGeometry], Outlines] | None:
        """None if the shapes are in the frame's coordinates already."""
        self.require_shapes()
        frame = frame.assuming(self.crs)
        if self.crs.agrees_with(frame.crs) and frame.holds(self.outlines.extent()):
            return None
        moved = transformed(
            self.repaired, self.crs, frame=frame, context=self.context, monitor=self.monitor
        )
        return moved, shapes.outlines_of(moved, self.monitor)

    def lie_outside(self, mask: Features) -> Array:
        """Which features have their inner point outside the mask's polygons, or have no place."""
        self.require_shapes()
        points = [
            (drawn if shape.isEmpty() else shape).pointOnSurface()
            for drawn, shape in zip(self.geometries(), self.repaired)
        ]
        frame = mask.frame.assuming(self.crs)
        points = transformed(
            points, self.crs, frame=frame, context=self.context, monitor=self.monitor
        )
        polygons = [shape for shape in mask.shapes if shape.area() > 0]
        if not polygons:
            raise LandClassError(f"The mask “{mask.name}” has no polygons. Check its filter.")
        (area,) = shapes.dissolved([polygons], self.monitor.cancel_only())
        engine = QgsGeometry.createGeometryEngine(area.constGet())
        engine.prepareGeometry()
        return np.array([p.isEmpty() or not engine.intersects(p.constGet()) for p in points], bool)

    @property
    def frame(self) -> Frame:
        return Frame(self.crs, self.outlines.extent())


def _parts(feature: QgsFeature, monitor: Monitor) -> Iterator[QgsFeature]:
    monitor.check()
    geometry = feature.geometry()
    if geometry.isEmpty() or geometry.constGet().partCount() == 1:
        yield feature
        return
    for shape in geometry.asGeometryCollection():
        monitor.check()
        if not shape.isEmpty():
            # So that it can be written to a layer of the same type.
            shape.convertToMultiType()
            part = QgsFeature(feature)
            part.setGeometry(shape)
            yield part
