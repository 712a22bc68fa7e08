"""The search for plans, against every plan of a small grid."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from graphs import grid_graph, grid_land, pieces

from landclass.core.monitor import SILENT
from landclass.core.regions.hierarchy import Hierarchy, RegionOptions
from landclass.core.regions.limits import SizeLimits, UnmetLimit
from landclass.core.zones.annealing import Annealer, PlanProblem
from landclass.core.zones.design import Goal, ShapeMeasure, ZoneOptions, design_zones
from landclass.core.zones.recombination import recombine
from landclass.core.zones.revision import revise_plan
from landclass.core.zones.search import PlanSearch
from landclass.core.zones.territories import grow_territories
from landclass.core.zones.tidying import tidy_cut

SHAPE = (3, 3)
UNLOCKED = np.zeros(9, bool)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("landclass.core.regions.refinement._MAX_RECUTS", 2)
    monkeypatch.setattr("landclass.core.regions.balancing._MAX_ROUNDS", 10)


def plain_land(size, **more):
    return grid_land(np.zeros((*np.shape(size), 0)), size, **more)


def is_whole(labels, shape):
    return np.all(pieces(labels, np.ones(shape, bool)) == 1)


@cache
def every_plan():
    """Of three connected zones. By Euler's formula a zone's pieces are its cells, less its inner
    borders, plus its blocks of 2 by 2. No zone of three can have a hole here."""
    plans = np.array(list(itertools.product(range(3), repeat=9))).reshape(-1, 1, 3, 3)
    inside = plans == np.arange(3)[:, None, None]
    across, down = inside[..., 1:] & inside[..., :-1], inside[..., 1:, :] & inside[..., :-1, :]
    parts = inside, across, down, across[..., 1:, :] & across[..., :-1, :]
    count = sum(sign * part.sum(axis=(2, 3)) for sign, part in zip((1, -1, -1, 1), parts))
    return plans[(count == 1).all(axis=1)].reshape(-1, 9)


def even_plans(seed):
    size = np.random.default_rng(seed).integers(5, 30, SHAPE)
    totals = np.array([(every_plan() == zone) @ size.ravel() for zone in range(3)])
    even = (np.abs(3 * totals / size.sum() - 1) <= 0.08).all(axis=0)
    return (
        plain_land(size),
        every_plan()[even],
        ZoneOptions(goal=Goal.EQUAL, zones=3, tolerance=0.08),
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_fewest_cut_edges(seed):
    land, plans, options = even_plans(seed)
    labels = design_zones(land, replace(options, compactness_by=ShapeMeasure.CUT_EDGES))
    assert labels.tolist() in plans.tolist()
    assert land.graph.cut_edges(labels) == min(map(land.graph.cut_edges, plans))


@pytest.mark.parametrize("lock", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_mending_moves_the_least(seed, lock):
    land, plans, options = even_plans(seed)
    old, size, locked = np.repeat([0, 1, 2], [1, 2, 6]), land.graph.size, lock & (np.arange(9) == 4)
    plans = plans[(plans == old)[:, locked].all(axis=1)]
    revision = revise_plan(land, old, locked, options)
    assert revision.labels.tolist() in plans.tolist()
    assert revision.moved_share == pytest.approx(((plans != old) @ size).min() / size.sum())
    assert 0 < revision.lower_bound <= revision.moved_share


def test_a_plan_within_its_limits_comes_back_as_it_is():
    land, plans, options = even_plans(0)
    worst = max(plans, key=land.graph.cut_edges)
    revision = revise_plan(land, worst, UNLOCKED, options)
    assert (revision.labels.tolist(), revision.moved_share) == (worst.tolist(), 0)


def test_new_units_join_enclaves_move_and_islands_stay():
    land = plain_land(np.ones((1, 9)), dry=np.array([[1, 1, 1, 1, 1, 1, 1, 0, 1]], bool))
    plan = np.array([-1, 0, 0, 1, 1, 0, 1, 0])
    revision = revise_plan(land, plan, UNLOCKED[:8], ZoneOptions(SizeLimits(2)))
    assert revision.labels.tolist() == [0, 0, 0, 1, 1, 1, 1, 0]
    assert np.flatnonzero(revision.moved).tolist() == [5]
    with pytest.raises(UnmetLimit, match="locked, but cut off"):
        revise_plan(land, plan, np.isin(np.arange(8), [1, 5]), ZoneOptions(SizeLimits(2)))


def test_a_zone_is_given_up_only_under_the_goal_of_the_most():
    land, plan = plain_land([[4, 4, 1, 4, 4]]), np.array([0, 0, 1, 2, 2])
    revision = revise_plan(land, plan, UNLOCKED[:5], ZoneOptions(SizeLimits(7)))
    assert revision.kept_zones.tolist() == [0, 2]
    assert revision.moved_share == revision.lower_bound == 1 / 17
    with pytest.raises(UnmetLimit, match="mend the plan"):
        revise_plan(land, plan, UNLOCKED[:5], ZoneOptions(goal=Goal.EQUAL))


def test_many_zones_are_brought_within_two_limits_a_few_at_a_time():
    rng = np.random.default_rng(0)
    graph = replace(grid_graph(np.zeros((12, 12, 0))), other_sizes=rng.uniform(0, 2, (144, 1)))
    limits = SizeLimits(10, 14, (SizeLimits(11, 14.5),))
    problem, start = PlanProblem(graph, limits), np.arange(144) // 12
    assert problem.breaches(start).any()
    labels = PlanSearch(problem, (0.5, 1), rng, SILENT).improve(start, 100_000)
    assert not problem.breaches(labels).any()
    assert is_whole(labels, (12, 12))
    assert graph.cut_edges(labels) < 0.7 * graph.cut_edges(start)


def test_the_pool_holds_whole_zones_within_limits_and_recombines_into_the_best_plan():
    land, plans, _ = even_plans(1)
    mean, pool = land.graph.size.sum() / 3, set()
    problem, start = (
        PlanProblem(land.graph, SizeLimits(0.92 * mean, 1.08 * mean)),
        np.repeat([0, 1, 2], [1, 2, 6]),
    )
    Annealer(problem, start, land.graph.size.mean(), pool).run(
        np.full(500, 3.0), np.random.default_rng(0), SILENT
    )
    for _, bits in pool:
        inside = (bits >> np.arange(9)) & 1
        assert abs(inside @ land.graph.size / mean - 1) <= 0.08
        assert pieces(inside, np.ones(SHAPE, bool))[1] == 1
    assert problem.rank(recombine(problem, start, pool, 1000, SILENT)) == min(
        map(problem.rank, plans)
    )


def territories(centres, options, capacity=None):
    places = np.argwhere(np.ones((6, 12))).astype(float)
    return grow_territories(
        plain_land(np.ones((6, 12))), places, np.array(centres), options, capacity
    )


def test_with_no_limits_a_territory_is_the_ground_nearest_to_its_centre():
    assert territories([27, 24], ZoneOptions()).tolist() == [1, 1, *[0] * 10] * 6


@pytest.mark.parametrize(
    ("options", "capacity", "sizes"),
    [
        (ZoneOptions(goal=Goal.EQUAL, tolerance=0), None, [24, 24, 24]),
        (ZoneOptions(), np.array([10, 12, 50.0]), [10, 12, 50]),
    ],
)
def test_territories_hold_their_centres_and_keep_their_limits(
    options, capacity, sizes, monkeypatch
):
    monkeypatch.setattr("landclass.core.zones.territories._WORK", 20_000)
    labels = territories([12, 50, 28], options, capacity)
    assert (np.bincount(labels).tolist(), labels[[12, 50, 28]].tolist()) == (sizes, [0, 1, 2])
    assert is_whole(labels, (6, 12))


def test_too_little_capacity_is_named():
    with pytest.raises(UnmetLimit, match="add up to 72, and their centres can take at most 60"):
        territories([0, 5], ZoneOptions(SizeLimits(most=30)))


def test_tidying_keeps_every_region_and_moves_only_units_on_a_border():
    hierarchy = Hierarchy.of(grid_land(np.random.default_rng(0).normal(size=(14, 14, 2))))
    options, graph = RegionOptions(6, clean=False, refine=False), hierarchy.graph
    cut, tidied = hierarchy.regions(options).labels, tidy_cut(hierarchy, options).labels
    source, target, _ = graph.directed
    assert set(np.flatnonzero(cut != tidied)) <= set(source[cut[source] != cut[target]])
    assert np.all(np.bincount(tidied) >= 0.75 * np.bincount(cut))
    assert graph.cut_edges(tidied) < graph.cut_edges(cut)
    assert is_whole(tidied, (14, 14))


def test_a_raised_minimum_gives_up_the_surplus_zones_at_once(monkeypatch):
    searches, improve = [], PlanSearch.improve

    def counted(search, labels, work):
        searches.append(labels.max() + 1)
        return improve(search, labels, 1)

    monkeypatch.setattr(PlanSearch, "improve", counted)
    monkeypatch.setattr("landclass.core.zones.search._WORK_OF_A_FAULT", 1_000)
    rows, columns = np.indices((12, 12)).reshape(2, -1)
    plan, options = rows // 2 * 6 + columns // 2, ZoneOptions(sizes=SizeLimits(least=6))
    revised = revise_plan(plain_land(np.ones((12, 12))), plan, np.zeros(144, bool), options)
    # The 144 units are enough for 24 zones.
    assert searches[0] == 36
    assert 24 <= searches[1] <= 25
    assert np.bincount(revised.labels).min() >= 6
    assert is_whole(revised.labels, (12, 12))
    assert len(revised.kept_zones) >= 23
