"""Which methods count, and how priors shift the answer."""

from types import SimpleNamespace

import numpy as np
import pytest

from landclass.core.classify.cross_validation import CrossValidation
from landclass.core.learn.features import Predictors
from landclass.core.learn.members import Method
from landclass.core.learn.pool import Committee
from landclass.core.learn.priors import scene_priors
from landclass.core.learn.selection import HeldOut, Selector
from landclass.core.learn.supervised import prior_adjustment

EVEN = np.array([0.5, 0.5])


def test_a_method_that_guesses_loses_its_weight_to_one_that_knows():
    rng, rows = np.random.default_rng(0), np.arange(200)
    classes = rows % 2
    first_class = np.array([np.where(classes == 0, 0.8, 0.2), rng.uniform(0.05, 0.95, 200)])
    outputs = np.stack([first_class, 1 - first_class], axis=1).astype(np.float32)
    held = HeldOut(
        CrossValidation(classes, np.ones(200), rows % 5, 2), np.ones(200), 200, outputs, rows
    )
    selector = Selector(held, [Committee(Method.FOREST, ())] * 2, EVEN, context=False)
    knowing, guessing = selector.pool_weights(np.ones(200, bool))
    assert knowing > 1 and guessing < 0.2 * knowing
    choices = selector.choose(np.ones(200, bool), prior_adjustment(EVEN, EVEN))
    assert choices.context is None and np.array_equal(choices.scores.argmax(axis=0), classes)


def test_priors_replace_the_training_shares_by_bayes_rule():
    adjustment = prior_adjustment(np.array([0.9, 0.1, 0]), np.array([0.3, 0.5, 0.2]))
    assert np.exp(adjustment[:, 0]) == pytest.approx([3, 0.2, 0])


def test_a_scenes_priors_lie_between_equal_ones_and_its_shares():
    is_common = np.arange(1000) < 900
    classifier = SimpleNamespace(
        shares=EVEN, own_probabilities=lambda _: np.array([is_common, ~is_common], np.float32)
    )
    sites = SimpleNamespace(
        site_class=np.arange(2), site=np.arange(2), pixels=np.ones(2), classes=2
    )
    common, rare = scene_priors(classifier, sites, Predictors.split(np.zeros((1000, 1)), 1))
    assert 2 < common / rare < 4
