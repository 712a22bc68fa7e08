"""A model on other dates than its own, where it is right less often than its scores suggest."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..classify.classifier import FittedModel
from ..prepare.series import Labels, is_dated, times_of, tracks
from .supervised import Supervised

NOISE_ON_OTHER_DATES = 0.1
"""The label noise that is added where all of a model's dates are interpolated. Interpolation
smooths a series, which then looks familiar, so nothing else would lower the confidence."""

_MAX_DAYS_APART = 2


def unseen_dates(targets: Labels, present: Labels) -> tuple[int, int]:
    """How many of a model's dates, moved to an image's year, the image has no scene on, and how
    many there are. Both are 0 unless both are dated series."""
    if not all(tracks(labels) and is_dated(labels) for labels in (targets, present)):
        return 0, 0
    days, scenes = np.array(times_of(targets)), times_of(present)
    return int(np.sum(np.abs(days[:, None] - scenes).min(axis=1) > _MAX_DAYS_APART)), len(days)


def on_dates(classifier: FittedModel, targets: Labels, present: Labels) -> FittedModel:
    """With the same classes, and less confidence for each date that the image lacks."""
    unseen, dates = unseen_dates(targets, present)
    if not (unseen and isinstance(classifier, Supervised) and classifier.date_noise):
        return classifier
    added = classifier.date_noise * unseen / dates
    return replace(classifier, label_noise=1 - (1 - classifier.label_noise) * (1 - added))
