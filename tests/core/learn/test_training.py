import json
from dataclasses import replace

import numpy as np
import pytest

from landclass.core.classify.classifier import no_ancillary
from landclass.core.errors import LandClassError
from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.learn import diagnostics
from landclass.core.learn.features import Predictors, Standardiser
from landclass.core.learn.members import Method
from landclass.core.learn.training import TrainingOptions, train_classifier
from landclass.core.learn.training_set import TrainingSet
from landclass.core.legend import Legend
from landclass.core.models import model_file
from landclass.core.models.band_matching import BandRange
from landclass.core.models.model import NO_VALUES, ClassModel
from landclass.core.monitor import SILENT, Monitor
from landclass.core.stored import ModelSize

CLASSES = np.arange(90) % 3
MEANS = np.array([[50.0, 80, 40, 20], [90, 30, 70, 60], [140, 170, 10, 90]])
VALUES = MEANS[CLASSES] + np.random.default_rng(0).normal(0, 4, (90, 4))


def model_of(classifier):
    ends = zip(VALUES.min(axis=0), VALUES.max(axis=0), VALUES.mean(axis=0))
    bands = [BandRange(name, *map(float, figures)) for name, figures in zip("abcd", ends)]
    return ClassModel(bands, Legend((1, 2, 3), tuple("xyz"), True, ("#000000",) * 3), classifier)


def test_weights_by_hand():
    # Sites of 1, 4 and 100 pixels count as 1, 2 and 4, which is two usual sites. The classes then
    # count as the roots of 3 and of 4.
    pixels = np.array([1.0, 4, 100])
    data = TrainingSet.of(np.zeros((3, 1)), np.array([0, 0, 1]), pixels=pixels)
    expected = np.array([3**0.5 / 3, 2 * 3**0.5 / 3, 2])
    assert data.weights() == pytest.approx(expected / expected.sum())


def test_a_group_of_several_classes_is_held_out_whole():
    groups = np.array(list("abcdefghij")).repeat(9)
    folds = TrainingSet.of(VALUES, CLASSES, groups).validation.folds.reshape(10, 9)
    assert (folds == folds[:, :1]).all() and np.bincount(folds[:, 0]).tolist() == [2] * 5


def test_copies_of_a_row_flatter_the_accuracy_unless_they_are_a_group():
    rng, groups = np.random.default_rng(0), np.arange(300) // 5
    values, classes = rng.normal(size=(60, 3))[groups], groups % 2
    options = TrainingOptions(Method.FOREST)
    assert train_classifier(values, classes, None, options).validated.overall > 0.9
    assert train_classifier(values, classes, groups, options).validated.overall < 0.7


def test_layers_become_standard_scores_gaps_and_indicators():
    rows = Predictors(np.array([[1.0], [3], [2]]), np.array([[10, 30, np.nan], [5, 8, 5]]))
    features = Standardiser.fit(rows, [False, True]).features(rows)
    assert features[0] == pytest.approx(np.array([-1, 1, 0]) * 1.5**0.5)
    assert features[1:].tolist() == [[-1, 1, 0], [0, 0, 2], [2, 0, 2], [0, 2, 0]]


@pytest.mark.parametrize("method", list(Method))
def test_each_method_is_right_finds_a_wrong_label_and_survives_its_file(method):
    labels = np.where(np.arange(90) == 7, 0, CLASSES)
    trained = train_classifier(VALUES, labels, options=TrainingOptions(method))
    doubts = diagnostics.site_doubts(trained)
    assert (doubts.order[0], doubts.looks_like[7]) == (7, 1)
    assert trained.validated.overall == pytest.approx(89 / 90)

    model = model_of(trained.classifier)
    loaded = model_file.loads(model_file.dumps(model).encode(), "model")
    pixels = Pixels(Window(0, 0, 9, 10), VALUES, None)
    before, after = (
        version.classifier.predict(pixels, no_ancillary(90), True) for version in (model, loaded)
    )
    assert np.array_equal(before.confidence, after.confidence)
    assert loaded.predict_rows(np.vstack([MEANS, [1, 2, 3, np.nan]]), SILENT).labels.tolist() == [
        0,
        1,
        2,
        NO_VALUES,
    ]


@pytest.fixture(scope="module")
def model():
    options = TrainingOptions(Method.GAUSSIAN)
    return model_of(train_classifier(VALUES, CLASSES, options=options).classifier)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(VALUES + 100, "above"), (VALUES * 1e4, "units"), (VALUES[:, [2, 1, 0, 3]], "swapped")],
)
def test_a_model_refuses_other_units(model, image, cause):
    model.check(Predictors.split(VALUES[CLASSES == 1], 4))
    with pytest.raises(LandClassError, match=cause):
        model.check(Predictors.split(image, 4))


def test_a_newer_model_is_refused(model):
    newer = {**json.loads(model_file.dumps(model)), "version": model_file.VERSION + 1}
    with pytest.raises(LandClassError, match="Update the plugin"):
        model_file.loads(json.dumps(newer).encode(), "model")


def test_a_pool_on_many_bands_survives_its_file_and_any_number_of_threads():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 120))[CLASSES] + rng.normal(size=(90, 120))
    alone, threaded = (
        train_classifier(values, CLASSES, monitor=Monitor(threads)).classifier for threads in (1, 3)
    )
    stored = json.loads(json.dumps(threaded.to_stored()))
    loaded = type(alone).from_stored(stored, ModelSize(3, 120, 0))
    assert np.array_equal(loaded.predict_proba(values), alone.predict_proba(values))
    for committee in loaded.committees:
        single = replace(loaded, committees=[replace(committee, weight=1)])
        assert np.array_equal(single.predict_proba(values).argmax(axis=1), CLASSES)
