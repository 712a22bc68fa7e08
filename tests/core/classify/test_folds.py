import numpy as np

from landclass.core.classify.folds import site_folds, split_sites


def test_folds_spread_each_class():
    classes = np.repeat([0, 1, 2, -1], [10, 5, 1, 2])
    folds = site_folds(classes, 3)
    assert np.bincount(folds[:10]).tolist() == [2] * 5
    assert sorted(folds[10:15]) == [0, 1, 2, 3, 4]
    assert folds[15:].tolist() == [-1] * 3


def test_a_group_stays_whole_even_with_two_classes_in_it():
    groups = np.repeat(np.arange(11), 3)
    classes = np.append(np.zeros(31, np.intp), [1, 1])
    folds = site_folds(classes, 0, groups).reshape(11, 3)
    assert (folds == folds[:, :1]).all()
    assert np.bincount(folds[:10, 0]).tolist() == [2] * 5
    assert folds[10, 0] == -1
    testing = split_sites(classes, groups, test_share=0.3, seed=0).reshape(11, 3)
    assert sorted(testing.sum(axis=1)) == [0] * 8 + [3] * 3
    assert not testing[10].any()


def test_a_site_that_is_most_of_its_class_is_never_for_testing():
    classes, sizes = np.zeros(3, np.intp), np.array([5.0, 900, 20])
    splits = [split_sites(classes, np.arange(3), 0.3, seed, sizes) for seed in range(12)]
    assert np.sum(splits, axis=1).tolist() == [1] * 12
    assert np.any(splits, axis=0).tolist() == [True, False, True]
