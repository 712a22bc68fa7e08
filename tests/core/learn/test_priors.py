import numpy as np
import pytest

from landclass.core.learn.features import Predictors
from landclass.core.learn.members import Method
from landclass.core.learn.priors import scene_priors
from landclass.core.learn.supervised import prior_adjustment
from landclass.core.learn.training import TrainingOptions, train_classifier


def priors_for(means, scene):
    """From 30 points of each class, in one band. Relative to the first class's."""
    classes = np.arange(30 * len(means)) % len(means)
    values = np.random.default_rng(0).normal(np.array(means)[classes])[:, None]
    trained = train_classifier(values, classes, options=TrainingOptions(Method.GAUSSIAN))
    priors = scene_priors(trained.classifier, trained.data, Predictors.split(scene[:, None], 1))
    return priors / priors[0]


def test_priors_lie_between_equal_and_the_scenes_shares():
    priors = priors_for([0, 20], np.repeat([0.0, 20], [900, 100]))
    assert priors[1] == pytest.approx((0.108 / 0.892) ** 0.45, abs=0.01)


def test_a_class_between_two_others_is_kept_from_their_mixed_pixels():
    priors = priors_for([0, 2, 4], np.repeat([-2.0, 1.4, 2.6, 6], [200, 300, 300, 200]))
    # By its share of the scene alone, it would get the largest prior.
    assert priors[1] < 0.8 * min(priors[0], priors[2])


def test_the_adjustment_swaps_the_training_shares_for_the_priors():
    adjustment = prior_adjustment(np.array([0.9, 0.1, 0]), np.array([0.3, 0.4, 0.3]))
    assert np.exp(adjustment[:, 0]) == pytest.approx([3, 0.25, 0])
