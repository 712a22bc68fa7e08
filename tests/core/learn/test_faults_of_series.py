"""What the classifier is given against haze, and what it gives up on other dates."""

import numpy as np
import pytest

from landclass.core.learn.calendars import unseen_dates
from landclass.core.learn.examples import training_examples
from landclass.core.learn.training import TrainingOptions, train_classifier
from landclass.core.prepare.band_names import BandLabel


def series(*days):
    return [
        BandLabel(f"ndvi {day}", "ndvi", 738_000 + day, step, len(days))
        for step, day in enumerate(days)
    ]


def test_a_date_is_unseen_if_no_scene_lies_within_two_days():
    assert unseen_dates(series(0, 16, 32, 48), series(2, 19, 32, 40)) == (2, 4)
    assert unseen_dates(series(0, 16), [BandLabel("red"), BandLabel("nir")]) == (0, 0)


def test_hazy_copies_keep_their_site_and_their_classes_share(monkeypatch):
    made = []

    def noted(data, *rest, **options):
        made.append((data, training_examples(data, *rest, **options)))
        return made[-1][1]

    monkeypatch.setattr("landclass.core.learn.training.training_examples", noted)
    classes = np.repeat([0, 1], [60, 20])
    curves = 0.5 + 0.3 * np.sin(np.arange(12) / 2 + 2 * np.arange(2)[:, None])
    values = curves[classes] + np.random.default_rng(0).normal(0, 0.03, (80, 12))
    train_classifier(values, classes, options=TrainingOptions(dates=range(12)))
    data, examples = made[-1]
    own, copies = slice(80), slice(80, None)
    assert len(examples.site[copies]) >= 80
    assert np.array_equal(examples.classes, data.site_class[examples.site])
    shares = [
        np.bincount(examples.classes[part], examples.weight[part]) / examples.weight[part].sum()
        for part in (own, copies)
    ]
    assert shares[1] == pytest.approx(shares[0], abs=0.01)
