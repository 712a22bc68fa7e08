"""Islands and barriers, on planted maps whose regions are known."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from graphs import grid_graph, grid_land, pieces
from partitions import same_partition

from landclass.core.geometry.land_masses import Land
from landclass.core.regions.hierarchy import Hierarchy, RegionOptions
from landclass.core.regions.islands import (
    BARRIER,
    ISLAND,
    Threshold,
    Thresholds,
    clean_classes,
    count_bodies,
)
from landclass.core.regions.limits import SizeLimits, Small
from landclass.core.regions.lookalikes import lake_lookalikes

HALVES = np.tile(np.arange(20) >= 10, (20, 1))


def halves(seed=0):
    return 5.0 * HALVES + np.random.default_rng(seed).normal(0, 0.3, (20, 20))


def regions(image, count=2, **options):
    return Hierarchy.of(grid_land(image[..., None])).regions(RegionOptions(count, **options))


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("water", [-40, 40])
def test_a_lake_on_a_border_is_divided_and_counts_for_nothing(water, refine, monkeypatch):
    monkeypatch.setattr("landclass.core.regions.refinement._TRIAL_WORK", 1_000)
    image = halves()
    image[7:13, 8:12] = water
    partition = regions(image, refine=refine)
    assert same_partition(partition.labels, HALVES)
    assert np.array_equal(partition.fate == ISLAND, image.ravel() == water)
    land, half = image[image != water], HALVES[image != water]
    within = sum(land[half == side].var() * np.sum(half == side) for side in (False, True))
    assert partition.r_squared == pytest.approx(1 - within / (land.var() * len(land)))


def test_a_lake_that_drowned_a_variable_no_longer_sets_its_scale():
    """West and east differ in the first variable; north and south, faintly, in the second."""
    rng = np.random.default_rng(0)
    image = np.dstack([halves(), HALVES.T + rng.normal(0, 0.6, (20, 20))])
    image[3:6, 3:6, 0] = 5_000
    values = image.reshape(-1, 2)

    def standardised(removed):
        return values / values[~removed].std(axis=0), 0.0

    graph = replace(grid_graph(image), means=standardised(np.zeros(400, bool))[0])
    with_scale = partial(Land, graph, grid_land(image).shore)
    options = RegionOptions(2, refine=False)
    assert same_partition(
        Hierarchy.of(with_scale(rescale=standardised)).regions(options).labels, HALVES
    )
    assert not same_partition(Hierarchy.of(with_scale()).regions(options).labels, HALVES)


def test_limits_hold_although_a_divided_lake_would_break_them(monkeypatch):
    monkeypatch.setattr("landclass.core.regions.refinement._TRIAL_WORK", 0)
    monkeypatch.setattr("landclass.core.regions.refinement._MAX_RECUTS", 2)
    image = 5.0 * np.tile(np.arange(20) >= 12, (20, 1)) + halves() - 5 * HALVES
    image[8:12, 3:7] = 60
    partition = regions(image, sizes=SizeLimits(most=210))
    assert np.bincount(partition.labels).max() <= 210
    assert pieces(partition.labels, np.ones((20, 20), bool)).tolist() == [1, 1]
    assert partition.removed.sum() == 16


def test_other_lakes_and_a_fringe_go_with_a_known_lake():
    image, known = halves(), np.zeros((20, 20), bool)
    image[2:5, 2:5], known[2:5, 2:5] = -20, True
    image[5, 2:5] = -6  # Part water, on its shore.
    image[15, 15] = -18  # A pond elsewhere.
    image[15, 5] = -6  # Like the fringe, but on no shore.
    image[10, 15] = 25  # As odd as the lake, but unlike it.
    graph, labels = grid_graph(image[..., None]), HALVES.ravel().astype(int)
    graph = graph.without_weight((np.abs(image - 5 * HALVES) > 2).ravel())
    alike = lake_lookalikes(graph, labels, known.ravel(), Small(30)).reshape(20, 20)
    assert np.argwhere(alike).tolist() == [[5, 2], [5, 3], [5, 4], [15, 15]]


def test_one_odd_tract_makes_no_others_suspect():
    image = halves()
    image[3, 3] = image[15, 15] = -20
    removed = np.arange(400) == 63
    graph = grid_graph(image[..., None])
    assert not lake_lookalikes(graph, HALVES.ravel().astype(int), removed, Small(30)).any()


def class_map():
    classes = HALVES.astype(int)
    classes[:, 4], classes[8:10, 14:16] = 2, 3
    return classes, grid_graph(np.zeros((20, 20, 0)))


def test_any_classes_are_cleaned():
    classes, graph = class_map()
    cleaned = clean_classes(graph, classes.ravel(), Thresholds(Threshold(0.25)))
    assert np.array_equal(cleaned.labels, HALVES.ravel())
    assert np.array_equal(cleaned.fate, np.array([0, 0, BARRIER, ISLAND])[classes.ravel()])
    assert count_bodies(graph, cleaned.fate != 0) == 2


@pytest.mark.parametrize(("protected", "left"), [(2, {0, 1, 2}), (3, {0, 1, 3}), (1, {0, 1, 3})])
def test_a_protected_class_neither_changes_nor_absorbs(protected, left):
    classes, graph = class_map()
    cleaned = clean_classes(
        graph, classes.ravel(), Thresholds(Threshold(0.25)), classes.ravel() == protected
    )
    assert set(cleaned.labels.tolist()) == left
