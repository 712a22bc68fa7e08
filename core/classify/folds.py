"""Dividing sites into folds, or between training and testing, with each group kept whole."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, best_in_group, members, sum_by_pair

FOLDS = 5


def groups_per_class(classes: Array, groups: Array, count: int) -> Array:
    """How many groups hold a site of each of `count` classes. A class of -1 is no class."""
    used = classes >= 0
    return np.bincount(sum_by_pair(classes[used], groups[used])[0], minlength=count)


def _dealt_by_class(classes: Array, groups: Array, seed: int) -> list[Array]:
    """The groups of each class that has several, shuffled. A group of several classes goes with
    the rarest."""
    count, used = classes.max() + 1, np.flatnonzero(classes >= 0)
    sizes = groups_per_class(classes, groups, count)
    # A site from each group, of the rarest class in it.
    rarest = used[best_in_group(groups[used], sizes[classes[used]])]
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(groups[rarest[own]]) for own in members(classes[rarest], count)]
    return [own for own, size in zip(shuffled, sizes) if size > 1]


def site_folds(classes: Array, seed: int, groups: Array | None = None) -> Array:
    """Each site's fold, with every class spread over the folds. A group that is its class's only
    one gets -1: held out, it could only be wrong, so it always trains and is never scored."""
    groups = np.arange(len(classes)) if groups is None else groups
    folds = np.full(groups.max() + 1, -1)
    if dealt := _dealt_by_class(classes, groups, seed):
        order = np.concatenate(dealt)
        folds[order] = np.arange(len(order)) % FOLDS
    return np.where(classes >= 0, folds[groups], -1)


def split_sites(
    classes: Array, groups: Array, test_share: float, seed: int, sizes: Array | None = None
) -> Array:
    """Which sites are for testing. A class with two or more groups has some on both sides. Given
    the sites' sizes, a group that is most of its class trains: what is left would be too little
    to train on."""
    testing = np.zeros(groups.max() + 1, bool)
    group_size = np.bincount(groups, np.zeros(len(groups)) if sizes is None else sizes)
    for own in _dealt_by_class(classes, groups, seed):
        count = min(max(round(test_share * len(own)), 1), len(own) - 1)
        testable = own[group_size[own] <= group_size[own].sum() / 2]
        testing[testable[:count]] = True
    return testing[groups] & (classes >= 0)
