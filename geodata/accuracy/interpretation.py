"""A layer of sample points whose true classes the analyst fills in."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsMapLayer,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import QMetaType

from ...core.accuracy.allocation import points_needed
from ...core.accuracy.interpreters import answer_names
from ...core.arrays import Array, per_group, ratio, scramble
from ...core.errors import LandClassError
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.legend import Legend, class_key, classes_of, tidy
from ..output.editing import saved_at_once
from ..vector.features import Features
from .sample_design import STRATUM_CLASS, STRATUM_ZONE

REFERENCE = "reference"
FIRST_ANSWER, SECOND_ANSWER = "answer_1", "answer_2"
_DESIGN_FIELDS = ("design", "stratum", "stratum_ha", "stratum_px")
_ADDED_FIELDS = {"unsure": QMetaType.Type.Int, "note": QMetaType.Type.QString}
_SECOND_FIELDS = dict.fromkeys((FIRST_ANSWER, SECOND_ANSWER), QMetaType.Type.QString)
# A point on a polygon map has no pixel, and is marked with a square of this side.
_MARKER_METRES = 5


def is_sample(layer: QgsMapLayer) -> bool:
    if not isinstance(layer, QgsVectorLayer) or layer.geometryType() != Qgis.GeometryType.Point:
        return False
    return all(layer.fields().lookupField(n) >= 0 for n in ("point", REFERENCE, *_DESIGN_FIELDS))


def add_fields(layer: QgsVectorLayer, for_second: bool = False) -> None:
    wanted = _SECOND_FIELDS if for_second else _ADDED_FIELDS
    if missing := [name for name in wanted if layer.fields().lookupField(name) < 0]:
        with saved_at_once(layer):
            for name in missing:
                layer.addAttribute(QgsField(name, wanted[name]))


@dataclass(frozen=True)
class Point:
    id: int
    shape: QgsGeometry
    answer: str
    """The one that counts."""
    unsure: bool
    note: str
    second: str
    """The second interpreter's."""
    first: str
    """The first interpreter's own, once `answer` has been settled between them."""

    def answered(self, answer: str) -> Point:
        """An answer that is changed after the second's must not pass for their agreement."""
        first = self.first or (self.answer if self.second else "")
        return replace(self, answer=answer, unsure=False, first=first)

    def is_disputed(self, legend: Legend) -> bool:
        ours, theirs = answer_names([self.answer, self.second], legend)
        return bool(ours and theirs and ours != theirs and not self.first)


def _answers(features: Features, field: str) -> list[str]:
    values = features.column(field) if features.has(field) else [None] * len(features)
    return ["" if class_key(value) is None else tidy(value) for value in values]


def read_points(features: Features) -> list[Point]:
    """In the order of their numbers, which the sampling dealt at random."""
    flags, notes = features.columns(list(_ADDED_FIELDS))
    answers = zip(*(_answers(features, name) for name in (REFERENCE, SECOND_ANSWER, FIRST_ANSWER)))
    points = [
        Point(
            id=row.id(),
            shape=row.geometry().centroid(),
            answer=answer,
            unsure=bool(flag),
            note=str(note or ""),
            second=second,
            first=first,
        )
        for row, (answer, second, first), flag, note in zip(features.rows, answers, flags, notes)
    ]
    order = np.argsort(features.numbers("point")[0], kind="stable")
    return [points[row] for row in order if not points[row].shape.isEmpty()]


def first_answers(features: Features, field: str) -> tuple[list[str], list[bool]]:
    """The first interpreter's answers as first given, and which of them have been settled."""
    own, final = _answers(features, FIRST_ANSWER), _answers(features, field)
    return [first or answer for first, answer in zip(own, final)], list(map(bool, own))


def mapped_classes(sample: Features) -> list[Any]:
    """Each point's class on the map that was sampled."""
    return sample.column(STRATUM_CLASS if sample.has(STRATUM_CLASS) else "stratum")


def stratum_titles(sample: Features, legend: Legend) -> list[str]:
    """In the order of `Strata`: each one's class as the map names it, after its zone if any."""
    strata, stratum = classes_of(sample.column("stratum"))
    zones = sample.column(STRATUM_ZONE) if sample.has(STRATUM_CLASS) else [None] * len(sample)
    members, positions = (
        dict(zip(stratum.tolist(), zip(zones, mapped_classes(sample)))),
        legend.positions(),
    )
    titles = []
    for zone, value in (members[place] for place in range(len(strata))):
        name = (
            legend.names[positions[class_key(value)]]
            if class_key(value) in positions
            else tidy(value)
        )
        titles.append(name if zone is None else f"{zone}: {name}")
    return titles


def pixel_side(sample: Features) -> float:
    """About that of the map that was sampled, in the units of the points' CRS."""
    hectares, pixels = map(np.nansum, sample.numbers("stratum_ha", "stratum_px"))
    metres = np.sqrt(
        np.nan_to_num(ratio(hectares * SQUARE_METRES_PER_HECTARE, pixels), nan=_MARKER_METRES**2)
    )
    return float(metres) / sample.crs.metres_per_unit


def save_point(layer: QgsVectorLayer, point: Point) -> None:
    values = {
        REFERENCE: point.answer or None,
        "unsure": int(point.unsure),
        "note": point.note or None,
    }
    fields = layer.fields()
    for name, answer in ((FIRST_ANSWER, point.first), (SECOND_ANSWER, point.second)):
        if answer:
            values[name] = answer
    if fields.at(fields.lookupField(REFERENCE)).isNumeric() and isinstance(
        class_key(point.answer), str
    ):
        raise LandClassError(
            f"The field {REFERENCE} of “{layer.name()}” must hold text, not numbers."
        )
    with saved_at_once(layer):
        changes = {fields.lookupField(name): value for name, value in values.items()}
        if not layer.changeAttributeValues(point.id, changes):
            raise LandClassError(f"“{layer.name()}” refused the answer. Is it read-only?")


@dataclass(frozen=True)
class Strata:
    """Each array is (strata,)."""

    legend: Legend
    hectares: Array
    pixels: Array
    answered: Array
    waiting: Array
    """Points that have not been looked at."""
    right: Array

    @classmethod
    def of(cls, sample: Features, errors: Features) -> Strata:
        """`errors` is the assessment's layer of the points that it used."""
        legend, stratum = classes_of(sample.column("stratum"))
        hectares, pixels, unsure = sample.numbers("stratum_ha", "stratum_px", "unsure")
        drawn, known = (stratum >= 0) & (hectares > 0), legend.positions()
        blank = np.array([class_key(value) is None for value in sample.column(REFERENCE)])
        used = np.array([known.get(class_key(v), -1) for v in errors.column("stratum")], np.intp)
        (right,) = errors.numbers("right")
        return cls(
            legend=legend,
            hectares=per_group(stratum[drawn], hectares[drawn]),
            pixels=np.nan_to_num(per_group(stratum[drawn], pixels[drawn]), nan=1e12),
            answered=np.bincount(used[used >= 0], minlength=len(legend)),
            waiting=np.bincount(stratum[drawn & blank & ~(unsure > 0)], minlength=len(legend)),
            right=np.bincount(used[used >= 0], right[used >= 0], len(legend)),
        )

    def more(self, margin: float) -> Array:
        """The answers still needed for that 95% half-width of the overall accuracy."""
        needed = points_needed(self.hectares, self.pixels, self.answered, self.right, margin)
        return needed - self.answered


def add_points(
    layer: QgsVectorLayer, sample: Features, spare: Features, strata: Strata, counts: Array
) -> int:
    """Add so many to each stratum from a second sample of the same map, and give the total."""
    known, left = strata.legend.positions(), counts.copy()
    taken = {row.geometry().centroid().asWkt() for row in sample.rows}
    chosen: list[QgsFeature] = []
    for row, name, hectares in zip(spare.rows, *spare.columns(["stratum", "stratum_ha"])):
        place = known.get(class_key(name))
        is_same = place is not None and np.isclose(hectares, strata.hectares[place], 1e-6)
        if not is_same or spare.qgis_crs != layer.crs():
            raise LandClassError(
                f"“{layer.name()}” was drawn from another map, in other zones or in another CRS. "
                "Choose that map to add points."
            )
        if left[place] > 0 and row.geometry().asWkt() not in taken:
            left[place] -= 1
            chosen.append(row)
    first = int(np.nanmax(sample.numbers("point")[0])) + 1
    # The strata that fill up last would otherwise all come at the end.
    order = np.argsort(scramble(np.arange(len(chosen)), first)).tolist()
    with saved_at_once(layer):
        for number, row in enumerate((chosen[at] for at in order), first):
            feature = QgsVectorLayerUtils.createFeature(layer, row.geometry())
            feature["point"] = number
            for name in filter(spare.has, (*_DESIGN_FIELDS, STRATUM_CLASS, STRATUM_ZONE)):
                feature[name] = row[name]
            layer.addFeature(feature)
    return len(chosen)
