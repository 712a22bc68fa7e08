"""A vector layer's features, held in memory with their shapes ready for computing."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsProcessingFeatureSource,
    QgsVariantUtils,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
    QgsWkbTypes,
)

from ..core.arrays import Array
from ..core.errors import LandClassError, listed
from ..core.monitor import Monitor
from ..core.outlines import Outlines
from . import shapes
from .crs import Crs
from .errors import failures_raised, reading

_PLAIN_TYPES = (int, float, str, bool)


@dataclass(frozen=True)
class FeatureSource:
    """A layer's features, described on the main thread and readable from any other."""

    name: str
    fields: QgsFields
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    iterate: Callable[[], Iterable[QgsFeature]]

    @classmethod
    def of_layer(cls, layer: QgsVectorLayer) -> FeatureSource:
        """A snapshot, which outlives the layer if that is removed meanwhile."""
        snapshot = QgsVectorLayerFeatureSource(layer)
        return cls(
            layer.name(),
            layer.fields(),
            layer.wkbType(),
            layer.crs(),
            lambda: snapshot.getFeatures(),
        )

    @classmethod
    def of(cls, source: QgsProcessingFeatureSource) -> FeatureSource:
        """For a selection, or another restriction that Processing applies."""
        # QGIS's own check aborts with a C++ exception that skips Python's clean-up.
        unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
        described = source.sourceName(), source.fields(), source.wkbType(), source.sourceCrs()
        return cls(*described, lambda: source.getFeatures(QgsFeatureRequest(), unchecked))


class Features:
    def __init__(
        self, source: FeatureSource, context: QgsCoordinateTransformContext, monitor: Monitor
    ) -> None:
        self.name, self.fields, self.wkb_type = source.name, source.fields, source.wkb_type
        self.qgis_crs, self.crs = source.crs, Crs.of(source.crs)
        self.context, self._monitor = context, monitor
        self.rows: list[QgsFeature] = []
        found = source.iterate()
        with reading(self.name), failures_raised():
            for feature in found:
                self.rows.append(feature)
                if not len(self.rows) % 2_000:
                    monitor.check()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def are_polygons(self) -> bool:
        return QgsWkbTypes.geometryType(self.wkb_type) == Qgis.GeometryType.Polygon

    def has(self, field: str) -> bool:
        return self.fields.lookupField(field) >= 0

    def column(self, field: str) -> list[Any]:
        """A field's values, with None for NULL, and dates or lists as text."""
        self._monitor.check()
        index = self.fields.lookupField(field)
        if index < 0:
            raise LandClassError(
                f"“{self.name}” has no field “{field}”. Choose from {listed(self.fields.names())}."
            )
        values, field_type = [row.attribute(index) for row in self.rows], self.fields.at(index)

        def as_text(value: Any) -> str | None:
            return None if QgsVariantUtils.isNull(value) else field_type.displayString(value)

        return [value if type(value) in _PLAIN_TYPES else as_text(value) for value in values]

    def numbers(self, field: str) -> Array:
        """A field's values as floats, with NaN for NULL."""
        values = [None if value == "" else value for value in self.column(field)]
        try:
            numbers = np.array(values, float)
        except (TypeError, ValueError) as error:
            raise LandClassError(
                f"The field “{field}” of “{self.name}” is not numeric ({error}). "
                "Choose a numeric field, or convert it with the field calculator."
            ) from error
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def ids(self, chosen: Array) -> str:
        """The ids of some features, for a message."""
        return listed(self.rows[row].id() for row in np.arange(len(self))[chosen])

    @cached_property
    def shapes(self) -> list[QgsGeometry]:
        """Valid, flat points and polygons. The features keep their own geometry."""
        return shapes.repaired([feature.geometry() for feature in self.rows], self._monitor)

    @cached_property
    def outlines(self) -> Outlines:
        return shapes.outlines_of(self.shapes, self._monitor)

    @cached_property
    def hectares(self) -> Array:
        return self.crs.hectares(self.outlines, self._monitor)

    def shapes_in(self, crs: Crs) -> list[QgsGeometry]:
        return shapes.transformed(self.shapes, self.crs, crs, self.context, self._monitor)

    def placed_in(self, crs: Crs) -> tuple[list[QgsGeometry], Outlines]:
        """The shapes in another CRS, and their outlines."""
        if self.crs.agrees_with(crs):
            return self.shapes, self.outlines
        moved = self.shapes_in(crs)
        return moved, shapes.outlines_of(moved, self._monitor)
