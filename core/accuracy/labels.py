"""Assessing a map from the classes of its sample points, given as two arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import LandClassError, listed
from .error_matrix import ErrorMatrix
from .estimators import Design, Estimate, Observations, assess


@dataclass(frozen=True)
class LabelAssessment:
    """Each estimate has a `value`, a standard `error`, and the 95% bounds `low` and `high`."""

    classes: Array
    """The labels of both sides, sorted."""
    counts: Array
    """(classes, classes) in points. Rows are the map, and columns the reference."""
    matrix: Array
    """The same in estimated shares of the area."""
    overall: Estimate
    kappa: Estimate
    producers: dict[Any, Estimate]
    users: dict[Any, Estimate]
    area: dict[Any, Estimate]
    """Adjusted for the map's errors, in the unit of the strata's areas, or else as shares."""


def assess_labels(
    mapped: Any, reference: Any, strata: Any = None, stratum_areas: Any = None
) -> LabelAssessment:
    """Accuracy and area from each point's class on the map and on the ground, both (points,).

    With nothing else, the points are a simple random sample. `stratum_areas` makes them a
    stratified one: it maps each stratum to its area, or lists the areas in the sorted order of the
    strata. The strata are the mapped classes, unless `strata` gives each point's.
    """
    mapped = _labels(mapped, "mapped")
    reference = _labels(reference, "reference", len(mapped))
    if (mapped.dtype.kind == "U") != (reference.dtype.kind == "U"):
        raise LandClassError("One of mapped and reference holds names, and the other numbers.")
    classes, positions = np.unique(np.concatenate([mapped, reference]), return_inverse=True)
    on_map, on_ground = positions.reshape(2, -1)
    points = len(mapped)
    if stratum_areas is not None:
        strata = mapped if strata is None else _labels(strata, "strata", points)
        design = _stratified(strata, stratum_areas)
    elif strata is None:
        design = Design.simple(points)
    else:
        raise LandClassError("A stratified sample needs stratum_areas as well as strata.")
    observed = Observations(np.arange(points), on_map, on_ground, np.ones(points), len(classes))
    assessment, labels = assess(observed, design), classes.tolist()
    counts = ErrorMatrix.of(on_map, on_ground, observed.amount, len(classes))
    return LabelAssessment(
        classes=classes,
        counts=counts.cells[:-1].astype(np.int64),
        matrix=assessment.matrix.shares[:-1],
        overall=assessment.overall,
        kappa=assessment.kappa,
        producers=dict(zip(labels, assessment.producers)),
        users=dict(zip(labels, assessment.users)),
        area={label: design.area_of(share) for label, share in zip(labels, assessment.area)},
    )


def _labels(values: Any, name: str, points: int | None = None) -> Array:
    labels = np.asarray(values)
    if labels.ndim != 1 or not len(labels):
        raise LandClassError(f"{name} needs one label for each point; its shape is {labels.shape}.")
    if points is not None and len(labels) != points:
        raise LandClassError(f"{name} has {len(labels):,} labels, and mapped has {points:,}.")
    if any(label is None or label != label for label in values):
        raise LandClassError(f"{name} has missing labels. Leave those points out.")
    # A table's column of text arrives as objects.
    return np.array(labels.tolist())


def _stratified(strata: Array, areas: Any) -> Design:
    names, stratum = np.unique(strata, return_inverse=True)
    sampled = names.tolist()
    if not hasattr(areas, "items"):
        if len(areas) != len(sampled):
            raise LandClassError(f"There are {len(sampled)} strata, and {len(areas)} areas.")
        areas = dict(zip(sampled, areas))
    areas = dict(areas.items())
    if lacking := [name for name in sampled if not areas.get(name, 0) > 0]:
        raise LandClassError(f"stratum_areas has no positive area for {listed(lacking)}.")
    unsampled = sum(area for name, area in areas.items() if name not in sampled)
    area = np.array([areas[name] for name in sampled], float)
    return Design(stratum, area, unsampled_area=float(unsampled))
