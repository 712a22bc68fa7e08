"""Training the classifier on an image, for the algorithms and the panel alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core.arrays import Array
from ...core.classify.cross_validation import SitePixelSample
from ...core.classify.neighbours import Neighbourhoods
from ...core.learn.context import HALO
from ...core.learn.features import Predictors
from ...core.learn.repair import dates_of
from ...core.learn.training import Trained, TrainingOptions, train_classifier
from ...core.monitor import Monitor
from ..raster.stack import Stack
from .sites import Sites
from .surroundings import neighbourhoods

_MAX_WINDOW_VALUES = 8_000_000


class AncillaryLayers(NamedTuple):
    stack: Stack | None
    categorical: Sequence[bool]
    """For each of its bands."""


@dataclass(frozen=True)
class TrainingPixels:
    stack: Stack
    sites: Sites
    """Every class of their legend has a row in the sample."""
    sample: SitePixelSample
    ancillary: Stack | None = None
    categorical: Sequence[bool] = ()

    @property
    def classes(self) -> Array:
        """Each row's position in the legend."""
        return self.sites.classes[self.sample.site]

    @property
    def ancillary_names(self) -> list[str]:
        return self.ancillary.names if self.ancillary else []

    @property
    def source_names(self) -> list[str]:
        bands = self.stack.names
        layers = [f"{name} (ancillary)" if name in bands else name for name in self.ancillary_names]
        return [*bands, *layers]


def train_on_image(
    training: TrainingPixels, scene: Predictors, options: TrainingOptions, monitor: Monitor
) -> Trained:
    """`scene` is a sample of the image, as `scene_rows` gives."""
    stack, sample = training.stack, training.sample

    def read_windows(rows: Array, monitor: Monitor) -> Neighbourhoods | None:
        pixels = sample.pixel[rows]
        return neighbourhoods(stack, training.ancillary, pixels, HALO, monitor, _MAX_WINDOW_VALUES)

    return train_classifier(
        sample.values,
        training.classes,
        sample.site,
        replace(options, dates=dates_of(stack.labels)),
        monitor,
        scene=scene,
        pixels=sample.weight,
        site_fold=training.sites.folds(options.seed),
        categorical=training.categorical,
        read_windows=read_windows,
    )
