"""Which bands and dates matter: the accuracy lost on held-out sites when each is shuffled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, ratio
from ..monitor import Monitor
from ..prepare.band_names import BandLabel
from ..prepare.series import time_text, times_of, title_of, tracks
from .features import Predictors
from .supervised import prior_adjustment
from .training import Trained

_MAX_ROWS = 600
# Few rows are shuffled several times over, or the ranking would be luck.
_MAX_SHUFFLES = 10
_MAX_GROUPS = 40


class SourceGroup(NamedTuple):
    name: str
    columns: list[int]
    """Places among the bands and then the ancillary layers."""


@dataclass(frozen=True)
class Importance:
    names: list[str]
    accuracy_lost: Array
    probability_lost: Array
    """Of the right class. It shows what is used, where other bands make up for it."""

    @property
    def order(self) -> Array:
        """The most important first."""
        return np.lexsort((-self.probability_lost, -self.accuracy_lost.round(3)))


def groups_by_band(labels: Sequence[BandLabel], ancillary: Sequence[str] = ()) -> list[SourceGroup]:
    """Each variable of a series with all its dates, each other band or field, and each layer."""
    series = tracks(labels)
    others: dict[str, list[int]] = {}
    for place, label in enumerate(labels):
        if label.step is None:
            others.setdefault(label.source, []).append(place)
    return [
        *(
            SourceGroup(f"{title_of(variable, labels) or 'The series'}, all dates", columns)
            for variable, columns in series.items()
        ),
        *_merged([SourceGroup(*item) for item in others.items()]),
        *(SourceGroup(name, [place]) for place, name in enumerate(ancillary, len(labels))),
    ]


def groups_by_date(labels: Sequence[BandLabel]) -> list[SourceGroup]:
    """Each date of a series with all its bands."""
    by_time: dict[float, list[int]] = {time: [] for time in times_of(labels)}
    for place, label in enumerate(labels):
        if label.step is not None:
            by_time[label.time].append(place)
    return _merged([SourceGroup(time_text(labels[own[0]]), own) for own in by_time.values()])


def _merged(groups: list[SourceGroup]) -> list[SourceGroup]:
    """Neighbours taken together, where they are too many to try one by one."""
    size = max(math.ceil(len(groups) / _MAX_GROUPS), 1)
    runs = [groups[first : first + size] for first in range(0, len(groups), size)]
    return [
        SourceGroup(
            run[0].name if len(run) == 1 else f"{run[0].name} to {run[-1].name}",
            [column for group in run for column in group.columns],
        )
        for run in runs
    ]


def importance(trained: Trained, groups: Sequence[SourceGroup], monitor: Monitor) -> Importance:
    """Each site is judged by the models that were trained without it, pixel by pixel."""
    data, rng = trained.data, np.random.default_rng(0)
    drawn, chance = data.validation_rows(_MAX_ROWS)
    shuffles = int(np.clip(_MAX_ROWS // len(drawn), 1, _MAX_SHUFFLES))
    rows = np.tile(drawn, shuffles)
    donors = np.concatenate([rng.permutation(drawn) for _ in range(shuffles)])
    values, shuffled = (
        np.column_stack([data.rows.bands[part], data.rows.ancillary[:, part].T])
        for part in (rows, donors)
    )
    validation, bands = data.validation.subset(rows), data.rows.bands.shape[1]
    priors = np.exp(prior_adjustment(trained.classifier.priors, trained.classifier.shares))

    def judge(fold: int, held: Array) -> Array:
        """(2, trials, rows): whether each row is right, and the probability of its class. Nothing
        is shuffled in the first trial."""
        trials = np.tile(values[held], (len(groups) + 1, 1, 1))
        for trial, group in zip(trials[1:], groups):
            trial[:, group.columns] = shuffled[held][:, group.columns]
        predictors = Predictors.split(np.concatenate(trials), bands)
        shares = trained.fold_models[fold].own_probabilities(predictors) * priors
        shares = (shares / shares.sum(axis=0)).reshape(len(shares), len(trials), -1)
        classes = validation.classes[held]
        return np.stack(
            [shares.argmax(axis=0) == classes, shares[classes, :, np.arange(len(classes))].T]
        )

    results = validation.predict(judge, np.zeros((2, len(groups) + 1, len(rows))), monitor)
    weight = np.tile(data.weights()[drawn] / chance, shuffles) * validation.scored
    means = ratio(results @ weight, weight.sum())
    accuracy_lost, probability_lost = means[:, :1] - means[:, 1:]
    return Importance([group.name for group in groups], accuracy_lost, probability_lost)
