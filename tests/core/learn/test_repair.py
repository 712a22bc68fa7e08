from dataclasses import replace

import numpy as np
import pytest

from landclass.core.classify.familiarity import Familiarity
from landclass.core.learn import distillation
from landclass.core.learn.features import Predictors
from landclass.core.learn.members import Method
from landclass.core.learn.repair import NEVER_SPOILT, NO_DATE, ONE_SCENE, Repair, dates_of
from landclass.core.learn.training import TrainingOptions, train_classifier
from landclass.core.monitor import SILENT
from landclass.core.prepare.band_names import BandLabel

MONTHS = np.arange(12)
# Evergreen, one crop, and two crops with a real harvest between them.
SEASONS = np.array(
    [np.full(12, 0.8), 0.3 + 0.5 * np.exp(-((MONTHS - 5) ** 2) / 8), 0.8 - 0.5 * (MONTHS % 5 == 0)]
)


def series(count, seed):
    rng, classes = np.random.default_rng(seed), np.arange(count) % 3
    return SEASONS[classes] + rng.normal(0, 0.04, (count, 12)) + rng.normal(
        0, 0.03, (count, 1)
    ), classes


def fitted(values, classes, dates=()):
    return Repair.fit(values, Familiarity.fit(values, classes, np.arange(len(values))), dates)


@pytest.mark.parametrize("spoilt", [[4], [3, 4, 5]])
def test_spoilt_bands_get_the_mean_of_the_normal_distribution_given_the_rest(spoilt):
    repair = fitted(*series(21, 0), dates=MONTHS // 3)
    pixel = series(1, 1)[0]
    pixel[0, spoilt] = -0.4
    rest, known = np.setdiff1d(MONTHS, spoilt), repair.familiarity
    covariance, mean = np.linalg.inv(known.whitener.T @ known.whitener), known.means[0]
    weights = covariance[np.ix_(spoilt, rest)] @ np.linalg.inv(covariance[np.ix_(rest, rest)])
    expected = pixel[0].copy()
    expected[spoilt] = mean[spoilt] + weights @ (pixel[0, rest] - mean[rest])
    assert repair.transform(pixel)[0] == pytest.approx(expected, abs=1e-5)


def test_sound_pixels_and_real_harvests_are_left_alone():
    values = series(600, 1)[0]
    change = np.abs(fitted(*series(300, 0)).transform(values) - values)
    assert np.mean(change > 0) < 0.02 and change.max() < 0.2


def test_one_scene_is_repaired_only_for_a_gross_fault():
    values, classes = series(300, 0)
    pixels = SEASONS[[1, 0]]
    pixels[:, 0] = 0.05
    for dates, expected in (([NO_DATE] * 12, [True, True]), ([ONE_SCENE] * 12, [False, True])):
        # With the range wide enough to hold both.
        repair = replace(fitted(values, classes, dates), low=np.full(12, -1.0))
        assert (repair.transform(pixels) != pixels).any(axis=1).tolist() == expected


def test_haze_on_the_most_telling_date_does_not_decide_the_class():
    def seasons(count, seed):
        """The second class is a little lower on every date, and much lower on the first."""
        classes = np.arange(count) % 2
        lower = np.where(MONTHS == 0, 0.32, 0.06) * classes[:, None]
        return 0.8 - lower + np.random.default_rng(seed).normal(0, 0.04, (count, 12)), classes

    probe, truth = seasons(400, 1)
    probe[:, 0] *= 0.6

    def accuracy(dates):
        trained = train_classifier(*seasons(200, 0), options=TrainingOptions(dates=dates))
        return np.mean(trained.classifier.predict_proba(probe).argmax(axis=1) == truth)

    assert accuracy(MONTHS) > 0.85 > accuracy([NEVER_SPOILT] * 12)


def test_a_category_is_never_repaired_and_three_bands_are_too_few():
    values, classes = series(60, 0)
    assert fitted(values[:, :3], classes) is None
    odd = np.where(MONTHS == 0, 9, SEASONS[:1])
    assert fitted(values, classes, [NEVER_SPOILT] + [NO_DATE] * 11).transform(odd)[0, 0] == 9


def test_a_rows_repair_does_not_depend_on_the_others():
    values, classes = series(400, 0)
    repair = fitted(values, classes, MONTHS // 2)
    spoilt = repair.spoil(values, np.random.default_rng(0))
    for transform in (repair.transform, repair.transform_gross):
        assert np.array_equal(transform(spoilt)[13:200], transform(spoilt[13:200]))


def test_the_classifier_and_its_student_survive_a_cloud_on_any_date():
    (values, classes), (probe, truth) = series(90, 0), series(360, 1)
    teacher = train_classifier(values, classes, options=TrainingOptions(Method.GAUSSIAN)).classifier
    scene, training = (Predictors.split(rows, 12) for rows in (series(900, 2)[0], values))
    student, _ = distillation.distil(teacher, scene, training, 0, SILENT)
    probe[np.arange(360), np.arange(360) // 30] = 0.05

    def accuracy(classifier):
        return np.mean(classifier.predict_proba(probe).argmax(axis=1) == truth)

    assert min(accuracy(teacher), accuracy(student)) > 0.99
    assert accuracy(teacher) >= accuracy(replace(teacher, repair=None))


def test_no_repair_where_an_odd_value_is_the_mark_of_a_class():
    rng, classes = np.random.default_rng(0), np.arange(400) % 2
    values = rng.normal(size=(400, 40))
    values[np.arange(400), rng.integers(40, size=400)] += 12 * classes
    trained = train_classifier(values, classes, options=TrainingOptions(Method.FOREST))
    assert trained.classifier.repair is None and trained.validated.overall > 0.7


def test_dates_from_labels():
    dated = [
        BandLabel("", name, day, step, 2) for step, day in enumerate((7e5, 7.1e5)) for name in "ab"
    ]
    labels = [
        *dated,
        BandLabel("height"),
        BandLabel("B4", "red"),
        BandLabel.of_category("soil", "clay"),
    ]
    assert dates_of(labels) == [0, 0, 1, 1, NO_DATE, ONE_SCENE, NEVER_SPOILT]
