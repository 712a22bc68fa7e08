"""A polygon's size and shape, beside its other variables."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.errors import LandClassError
from ...core.geometry.shape_measures import SHAPE_VARIABLES, shape_measures
from ...core.prepare.band_names import BandLabel
from .features import Features
from .variables import Variables

SHAPE_LABELS = [BandLabel(name, "shape") for name in SHAPE_VARIABLES]


def with_shape(variables: Variables, features: Features) -> Variables:
    if not features.are_polygons:
        raise LandClassError(
            f"Only polygons have a size and shape, and “{features.name}” has none."
        )
    outlines, east_scale = features.outlines, np.ones(len(features))
    if features.crs.is_geographic:
        latitude = np.mean(outlines.boxes(), axis=0)[:, 1]
        east_scale = np.cos(latitude * 2 * np.pi / features.crs.full_turn)
    values = np.hstack([variables.values, shape_measures(outlines, features.hectares, east_scale)])
    labels, columns = variables.labels + SHAPE_LABELS, [*variables.columns, *SHAPE_VARIABLES]
    return replace(variables, labels=labels, values=values, columns=columns)
