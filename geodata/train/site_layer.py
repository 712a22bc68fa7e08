"""A layer of sites that the analyst adds to, with its class scheme."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMapLayer,
    QgsProviderRegistry,
    QgsVariantUtils,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import QMetaType
from qgis.PyQt.QtXml import QDomDocument

from ...core.errors import LandClassError
from ...core.legend import Legend, class_key
from ...core.monitor import Monitor
from ...core.train.scheme_edits import with_classes_of
from ..output.editing import saved_at_once, write_layer
from ..output.vector_writer import VectorResult
from ..sites.scheme import CODE_FIELD, NAME_FIELD, Scheme, write_scheme
from ..sites.sites import Sites
from ..vector.features import Features

LAYER_NAME = "sites"


class Swap(NamedTuple):
    """A feature as it is and as it will be. None is a feature that is not there."""

    old: QgsFeature | None
    new: QgsFeature | None


def new_sites(path: Path, crs: QgsCoordinateReferenceSystem) -> None:
    result = VectorResult({CODE_FIELD: [0], NAME_FIELD: [""]}, (), Qgis.WkbType.MultiPolygon, crs)
    # The row only gave the fields their types.
    result.count = 0
    write_layer(result, path, LAYER_NAME)


@dataclass(frozen=True)
class ClassFields:
    """The fields that hold each site's code, and those that hold its name."""

    codes: tuple[str, ...]
    names: tuple[str, ...]


def has_classes(features: Features, field: str) -> bool:
    return any(class_key(value) is not None for value in features.column(field))


def read_classes(
    features: Features, field: str, scheme: Scheme, monitor: Monitor
) -> tuple[Legend, ClassFields]:
    """Those of the scheme, and any others that the sites have."""
    if not has_classes(features, field):
        is_text = features.fields.field(field).type() == QMetaType.Type.QString
        codes, names = ([], [field]) if is_text else ([field], [])
        if features.has(CODE_FIELD) and field != CODE_FIELD:
            codes.append(CODE_FIELD)
        if features.has(NAME_FIELD) and field != NAME_FIELD:
            names.append(NAME_FIELD)
        return replace(scheme.legend, made_up=not codes), ClassFields(tuple(codes), tuple(names))
    sites = Sites.of_rows(features, field, monitor.cancel_only(), scheme, unlabelled=None)
    legend, rows = sites.legend, np.flatnonzero(sites.used).tolist()
    others = features.fields.names()
    keys = {
        name: [class_key(column[row]) for row in rows]
        for name, column in zip(others, features.columns(others))
        # Among a few sites, a key or a count can equal the codes by chance.
        if name in (field, CODE_FIELD, NAME_FIELD) or len(rows) > len(legend)
    }

    def holding(values: Sequence[Any]) -> list[str]:
        wanted = [class_key(values[place]) for place in sites.classes[rows]]
        return [name for name, held in keys.items() if held == wanted]

    codes = holding(legend.codes)
    names = [name for name in holding(legend.names) if name not in codes]
    if field not in codes + names:
        names.append(field)
    whole = with_classes_of(sites.scheme.legend, legend)
    return replace(whole, made_up=whole.made_up and not codes), ClassFields(
        tuple(codes), tuple(names)
    )


class SiteLayer:
    """Each edit is a list of swaps, which is undone by turning them round."""

    def __init__(self, layer: QgsVectorLayer, field: str, class_fields: ClassFields) -> None:
        self.layer, self.field, self.class_fields = layer, field, class_fields

    @property
    def is_ours(self) -> bool:
        return self.class_fields == ClassFields((CODE_FIELD,), (NAME_FIELD,))

    def note_scheme(self, legend: Legend, layer: QgsVectorLayer | None = None) -> None:
        fields = [*self.class_fields.codes, *self.class_fields.names]
        write_scheme(self.layer if layer is None else layer, legend, fields)

    def save_scheme(self, legend: Legend, style: Callable[[Any], None] | None) -> None:
        """In the default style, so that it comes with the file and needs no project. That style
        is otherwise left as it is on disk."""
        stored = QgsVectorLayer(self.layer.source(), self.layer.name(), self.layer.providerType())
        self.note_scheme(legend, stored)
        if style:
            style(stored)
        storage = stored.dataProvider().styleStorageCapabilities()
        if storage & Qgis.ProviderStyleStorageCapability.SaveToDatabase:
            stored.exportNamedStyle(document := QDomDocument())
            where = stored.providerType(), stored.source()
            QgsProviderRegistry.instance().saveStyle(
                *where, document.toString(), "", "LandClass", "", "", True, ""
            )
        else:
            stored.saveDefaultStyle(QgsMapLayer.StyleCategory.AllStyleCategories)

    def _key(self, feature: QgsFeature) -> Any:
        value = feature[self.field]
        return None if QgsVariantUtils.isNull(value) else class_key(value)

    def _classed(self, feature: QgsFeature, legend: Legend, place: int) -> QgsFeature:
        changed, name = QgsFeature(feature), legend.names[place]
        for field in self.class_fields.codes:
            changed[field] = legend.codes[place]
        for field in self.class_fields.names:
            room = self.layer.fields().field(field).length()
            if 0 < room < len(name.encode()):
                raise LandClassError(
                    f"“{name}” is too long for the field “{field}”, which holds {room} letters. "
                    "Give the class a shorter name."
                )
            changed[field] = name
        return changed

    def _shaped(self, feature: QgsFeature, shape: QgsGeometry) -> list[QgsFeature]:
        """One for each part, if the layer takes no multipart shapes."""
        features = []
        for part in shape.coerceToType(self.layer.wkbType()):
            features.append(QgsFeature(feature))
            features[-1].setGeometry(part)
        return features

    def adding(self, shape: QgsGeometry, legend: Legend, place: int) -> list[Swap]:
        """`shape` is in the layer's CRS."""
        blank = QgsVectorLayerUtils.createFeature(self.layer)
        return [Swap(None, new) for new in self._shaped(self._classed(blank, legend, place), shape)]

    def removing(self, site: QgsFeature) -> list[Swap]:
        """`site` is a feature, or a part of one under its id."""
        whole = self.layer.getFeature(site.id())
        parts = whole.geometry().asGeometryCollection()
        rest = [part for part in parts if not _same_shape(part, site.geometry())]
        if not rest or len(rest) == len(parts):
            return [Swap(whole, None)]
        return [Swap(whole, self._shaped(whole, QgsGeometry.collectGeometry(rest))[0])]

    def relabelling(self, site: QgsFeature, legend: Legend, place: int) -> list[Swap]:
        ((whole, rest),) = self.removing(site)
        if rest is None:
            return [Swap(whole, self._classed(whole, legend, place))]
        return [Swap(whole, rest), *self.adding(site.geometry(), legend, place)]

    def following(self, old: Legend, new: Legend, places: Sequence[int | None]) -> list[Swap]:
        """For a new scheme. `places` has each old class's new position, or None if it goes."""
        known, swaps = old.positions(), []
        for feature in self.layer.getFeatures():
            if (was := known.get(self._key(feature))) is None:
                continue
            if (place := places[was]) is None:
                swaps.append(Swap(feature, None))
            elif (old.codes[was], old.names[was]) != (new.codes[place], new.names[place]):
                changed = self._classed(feature, new, place)
                if changed.attributes() != feature.attributes():
                    swaps.append(Swap(feature, changed))
        return swaps

    def site_in(self, circle: QgsGeometry) -> QgsFeature | None:
        """The nearest to its centre and, of several there, the smallest."""
        centre, nearby = circle.centroid(), []
        for feature in self.layer.getFeatures(circle.boundingBox()):
            for part in feature.geometry().asGeometryCollection():
                if part.intersects(circle):
                    nearby.append(
                        (part.distance(centre), part.area(), self._shaped(feature, part)[0])
                    )
        return min(nearby, key=lambda site: site[:2])[2] if nearby else None

    def apply(self, swaps: Sequence[Swap]) -> None:
        if not swaps:
            return
        layer, keys = self.layer, self.layer.primaryKeyAttributes()
        with saved_at_once(layer):
            taken: set[int] = set()
            stored = [None if old is None else self._stored(old, taken) for old, _ in swaps]
            for old, (_, new) in zip(stored, swaps):
                if new is None:
                    done = old is None or layer.deleteFeature(old.id())
                else:
                    new = QgsFeature(new)
                    for key in keys:
                        new[key] = None if old is None else old[key]
                    new.setId(new.id() if old is None else old.id())
                    done = layer.addFeature(new) if old is None else layer.updateFeature(new)
                if not done:
                    raise LandClassError(f"“{layer.name()}” refused the change. Is it read-only?")
        layer.triggerRepaint()

    def _stored(self, like: QgsFeature, taken: set[int]) -> QgsFeature:
        """By its shape and class, since a Shapefile renumbers its features when one is deleted."""
        near = QgsFeatureRequest(like.geometry().boundingBox().buffered(1e-6))
        for request in (QgsFeatureRequest(like.id()), near):
            for feature in self.layer.getFeatures(request):
                same = self._key(feature) == self._key(like) and feature.id() not in taken
                if same and _same_shape(feature.geometry(), like.geometry()):
                    taken.add(feature.id())
                    return feature
        raise LandClassError(f"That site of “{self.layer.name()}” has since been edited elsewhere.")


def _same_shape(first: QgsGeometry, other: QgsGeometry) -> bool:
    """A format may round the vertices, or turn a ring round."""

    def measures(shape: QgsGeometry) -> list[float]:
        box = shape.boundingBox()
        return [box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum(), shape.length()]

    return bool(
        np.allclose(measures(first), measures(other), rtol=1e-12, atol=1e-6, equal_nan=True)
    )
