"""Zones on random land, checked on the image and not on the graph."""

from dataclasses import replace

import numpy as np
import pytest
from graphs import grid_graph, grid_land, pieces
from scipy import ndimage

from landclass.core.monitor import SILENT
from landclass.core.regions.balancing import balance, split
from landclass.core.regions.limits import SizeLimits, UnmetLimit
from landclass.core.regions.packing import pack
from landclass.core.regions.sizing import apportion, equal_zones, most_zones


def country(seed):
    """Skewed sizes, some of them 0, on land with lakes, islands and perhaps two districts."""
    rng = np.random.default_rng(seed)
    dry = ndimage.gaussian_filter(rng.normal(size=(20, 20)), 1.2) > (-9, -0.15, 0)[seed % 3]
    size = np.round(20 * rng.lognormal(0, 0.6, (20, 20))) * (rng.random((20, 20)) > 0.1)
    district = np.tile(np.arange(20) > 7, (20, 1)) * (seed % 2)
    return grid_land(np.zeros((20, 20, 0)), size, dry, district), dry, district, rng


def assert_whole(labels, land, dry, district):
    """A zone lies in one district. It is in one piece unless it reaches across water."""
    assert len(set(zip(labels, district[dry]))) == labels.max() + 1
    sides = [ndimage.label(dry & (district == one))[0] for one in (0, 1)]
    island = (sides[0] + 1000 * sides[1])[dry]
    on_one = [len(set(island[labels == zone])) == 1 for zone in range(labels.max() + 1)]
    assert np.array_equal(pieces(labels, dry) == 1, on_one)
    assert np.array_equal(np.bincount(labels, land.detached(labels)) == 0, on_one)


@pytest.mark.parametrize("seed", range(6))
def test_the_most_zones_keep_their_limits(seed, monkeypatch):
    monkeypatch.setattr("landclass.core.regions.packing._MAX_ROUNDS", 30)
    land, dry, district, rng = country(seed)
    limits = SizeLimits(300, 520 if seed > 2 else np.inf)
    labels = most_zones(land, limits, np.inf, rng, SILENT).labels
    sizes = np.bincount(labels, land.graph.size)
    assert limits.least <= sizes.min() <= sizes.max() <= limits.most
    assert len(sizes) >= 0.8 * sizes.sum() // 300
    assert_whole(labels, land, dry, district)


@pytest.mark.parametrize("seed", range(12))
def test_equal_zones_keep_their_tolerance(seed):
    land, dry, district, rng = country(seed)
    labels = equal_zones(land, 7, 0.05, SizeLimits(), rng, SILENT).labels
    assert labels.max() == 6
    for one in np.unique(district[dry]):
        inside = district[dry] == one
        sizes = np.bincount(labels, land.graph.size)[np.unique(labels[inside])]
        assert np.abs(sizes / sizes.mean() - 1).max() <= 0.05
    assert_whole(labels, land, dry, district)


def test_an_exact_division_is_found():
    land, rng = grid_land(np.zeros((9, 10, 0))), np.random.default_rng(0)
    assert (
        np.bincount(equal_zones(land, 6, 0, SizeLimits(), rng, SILENT).labels).tolist() == [15] * 6
    )
    assert (
        np.bincount(most_zones(land, SizeLimits(9), np.inf, rng, SILENT).labels).tolist()
        == [9] * 10
    )


def test_an_island_stands_alone_if_it_can_and_joins_the_nearest_land_if_not():
    dry = np.array([[1, 1, 1, 1, 0, 0, 0, 1, 0, 1, 1, 0, 0, 1, 0, 1]], bool)
    land = grid_land(np.zeros((1, 16, 0)), dry=dry)
    labels = most_zones(land, SizeLimits(2), np.inf, np.random.default_rng(0), SILENT).labels
    assert np.flatnonzero(np.diff(labels)).tolist() == [1, 3, 6]


def test_units_that_no_zone_can_take_are_named():
    land = grid_land(np.zeros((1, 5, 0)), size=[1, 10, 5, 5, 9])
    with pytest.raises(UnmetLimit) as caught:
        most_zones(land, SizeLimits(9, 10), np.inf, np.random.default_rng(0), SILENT)
    assert 0 in caught.value.nodes


def test_packing_meets_two_minimums_at_once():
    """Each zone needs four cells, and one of the nine that have a clinic."""
    clinics = np.zeros((6, 6))
    clinics[::2, 1::2] = 1
    graph = replace(grid_graph(np.zeros((6, 6, 0))), other_sizes=clinics.reshape(-1, 1))
    labels = pack(
        graph, SizeLimits(4, others=(SizeLimits(1),)), np.inf, np.random.default_rng(0), SILENT
    )
    assert graph.group_sizes(labels).tolist() == [[4, 1]] * 9
    assert np.all(pieces(labels, np.ones((6, 6), bool)) == 1)


def test_balancing_evens_out_a_second_amount():
    workload = np.tile(np.arange(8.0), (8, 1))
    graph = replace(grid_graph(np.zeros((8, 8, 0))), other_sizes=workload.reshape(-1, 1))
    rng, limits = np.random.default_rng(0), SizeLimits(14, 18, (SizeLimits(50, 62),))
    labels = split(graph, np.zeros(64, int), np.array([4]), rng, SILENT)
    assert limits.breach(graph.group_sizes(labels)).any()
    labels = balance(graph, labels, limits, rng, SILENT, any_count=False)
    assert not limits.breach(graph.group_sizes(labels)).any()
    assert pieces(labels, np.ones((8, 8), bool)).tolist() == [1] * 4


def test_counts_are_shared_in_proportion_within_bounds():
    totals, ones = np.array([700.0, 200, 95, 5]), np.ones(4)
    assert apportion(totals, 11, ones, 99 * ones).tolist() == [7, 2, 1, 1]
    assert apportion(totals, 11, ones, np.array([4, 99, 99, 99])).tolist() == [4, 4, 2, 1]
