"""A fitted model with all that is needed to apply it: its bands, its legend and its record."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array
from ..classify.classifier import FittedClassifier, FittedModel, Prediction, no_ancillary
from ..classify.familiarity import MIN_FAMILIAR
from ..cluster.curves import CurvedCentres
from ..cluster.missing import nearest_by_known
from ..cluster.nearest import Centres
from ..geometry.pixels import Pixels
from ..geometry.runs import Window
from ..learn.features import Predictors
from ..legend import Legend
from ..monitor import Monitor
from ..stored import Stored
from .band_matching import BandRange
from .model_fit import check_ancillary, check_image
from .recipe import Recipe

NO_VALUES = -2
"""The label of a row that lacks the values to be judged by."""

_CHUNK_ROWS = 4_000


@dataclass(frozen=True)
class Model(ABC):
    bands: list[BandRange]
    legend: Legend
    classifier: FittedModel
    ancillary: Sequence[str] = ()
    """The names of the ancillary layers, the continuous ones first."""
    training: Stored | None = None
    recipe: Recipe | None = None
    """How its bands are made from the raw image, if some are derived."""

    FIELD: ClassVar[str]
    """The field that takes its result."""
    gives_confidence: ClassVar[bool]
    accepts_gaps: ClassVar[bool]
    """Whether a row may lack some of its values."""

    @property
    def source_bands(self) -> Sequence[BandRange]:
        """Those that an image must have."""
        return self.recipe.sources if self.recipe else self.bands

    @property
    def reach(self) -> int:
        """How many pixels away a value of the raw image can change a pixel's result."""
        return self.classifier.halo + (self.recipe.reach if self.recipe else 0)

    def for_bands(self, names: Collection[str]) -> Model:
        """Without its recipe, if an image with bands of those names has the derived ones."""
        if self.recipe is None:
            return self
        sources, picks = len(self.recipe.sources), self.recipe.picks
        derived = {band.name for band, pick in zip(self.bands, picks) if pick >= sources}
        return replace(self, recipe=None) if derived <= set(names) else self

    @abstractmethod
    def map_record(self, band_names: Sequence[str]) -> dict[str, Any]:
        """What a raster that it made keeps in its metadata."""

    @abstractmethod
    def predict_rows(self, values: Array, monitor: Monitor) -> Prediction:
        """For values (n, bands) that are no image, and may hold NaN."""

    def keeping_probabilities(self) -> Model | None:
        """The same, with each class's probability in its predictions. None if it has none."""
        return None

    def unfamiliar_share(self, values: Array) -> float | None:
        """The share of values (n, bands) that is unlike any training site, if it can tell."""
        return None

    def is_slow_for(self, pixels: int) -> bool:
        """Whether training it with a student would save much time on so many pixels."""
        return False

    def check(self, sample: Predictors) -> None:
        """Refuse a sample that is not in the units that it was fitted to."""
        self.check_bands(sample.bands)

    def check_bands(self, values: Array) -> None:
        """The same for values (n, bands). It goes by the image's own bands if the model has any,
        since a slip in their units shifts or scales those all alike, and not the derived ones."""
        places = list(range(len(self.bands)))
        if recipe := self.recipe:
            places = [at for at in places if recipe.picks[at] < len(recipe.sources)] or places
        bands = [self.bands[place] for place in places]
        check_image(bands, self.classifier.means[:, places], values[:, places])


@dataclass(frozen=True)
class ClusterModel(Model):
    classifier: Centres | CurvedCentres

    FIELD: ClassVar[str] = "cluster"
    gives_confidence: ClassVar[bool] = False
    accepts_gaps: ClassVar[bool] = True

    def map_record(self, band_names: Sequence[str]) -> dict[str, Any]:
        centres = self.classifier.means.tolist()
        return {"kind": "clusters", "bands": list(band_names), "centres": centres}

    def predict_rows(self, values: Array, monitor: Monitor) -> Prediction:
        clusters = nearest_by_known(self.classifier, values, monitor)
        return Prediction(np.where(clusters < 0, NO_VALUES, clusters))


@dataclass(frozen=True)
class ClassModel(Model):
    classifier: FittedClassifier

    FIELD: ClassVar[str] = "class"
    gives_confidence: ClassVar[bool] = True
    accepts_gaps: ClassVar[bool] = False

    def map_record(self, band_names: Sequence[str]) -> dict[str, Any]:
        return {"kind": "classes", "training": self.training}

    def predict_rows(self, values: Array, monitor: Monitor) -> Prediction:
        def predict(rows: Array) -> Prediction:
            pixels = Pixels(Window(0, 0, 1, len(rows)), values[rows], None)
            return self.classifier.predict(pixels, no_ancillary(len(rows)), True)

        labels, confidence = np.full(len(values), NO_VALUES), np.full(len(values), np.nan)
        complete = np.flatnonzero(np.isfinite(values).all(axis=1))
        parts = np.array_split(complete, len(complete) // _CHUNK_ROWS + 1)
        for rows, prediction in zip(parts, monitor.map(predict, parts)):
            labels[rows], confidence[rows] = prediction.labels, prediction.confidence
        return Prediction(labels, confidence.round(4))

    def keeping_probabilities(self) -> Model | None:
        classifier = self.classifier.keeping_probabilities()
        return replace(self, classifier=classifier) if classifier else None

    def unfamiliar_share(self, values: Array) -> float | None:
        familiarity = self.classifier.familiarity
        if familiarity is None or not len(values):
            return None
        return float(np.mean(familiarity.score_samples(values) < MIN_FAMILIAR))

    def is_slow_for(self, pixels: int) -> bool:
        return self.classifier.is_slow_for(pixels)

    def check(self, sample: Predictors) -> None:
        super().check(sample)
        check_ancillary(self.classifier, self.ancillary, sample.ancillary)
