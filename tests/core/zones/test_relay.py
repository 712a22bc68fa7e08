"""Passing a surplus through other zones to one that is short."""

from dataclasses import replace

import numpy as np
import pytest
from graphs import grid_graph, grid_land, pieces

from landclass.core.monitor import SILENT
from landclass.core.regions.limits import SizeLimits
from landclass.core.zones.annealing import PlanProblem
from landclass.core.zones.design import ZoneOptions
from landclass.core.zones.relay import relay_surplus
from landclass.core.zones.revision import revise_plan

ROW = np.repeat([0, 1, 2, 3], [2, 3, 3, 4])


def row_of_twelve(limits, **more):
    return PlanProblem(grid_graph(np.zeros((1, 12, 0))), limits, **more)


def test_each_zone_on_the_way_hands_one_unit_on():
    labels = relay_surplus(row_of_twelve(SizeLimits(3)), ROW, SILENT)
    assert labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]


def test_a_locked_unit_on_the_only_way_stops_every_move():
    problem = row_of_twelve(SizeLimits(3), fixed=np.arange(12) == 5)
    assert relay_surplus(problem, ROW, SILENT).tolist() == ROW.tolist()


def test_a_chain_that_would_break_another_limit_is_not_made():
    problem = row_of_twelve(SizeLimits(3, others=(SizeLimits(1),)))
    cases = np.isin(np.arange(12), [0, 2, 6, 11])[:, None].astype(float)
    problem = replace(problem, graph=replace(problem.graph, other_sizes=cases))
    assert relay_surplus(problem, ROW, SILENT).tolist() == ROW.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_zones_stay_whole_and_none_gets_further_outside_its_limits(seed):
    rng = np.random.default_rng(seed)
    graph = grid_land(np.zeros((15, 15, 0)), rng.uniform(0, 4, (15, 15))).graph
    rows, columns = np.indices((15, 15)).reshape(2, -1)
    plan, locked = rows // 3 * 5 + columns // 3, rng.random(225) < 0.1
    problem = PlanProblem(graph, SizeLimits(16.5, 24), fixed=locked)
    labels = relay_surplus(problem, plan, SILENT)
    before, after = problem.breaches(plan), problem.breaches(labels)
    assert np.all(after <= before + 1e-8)
    assert after.sum() < before.sum()
    assert np.all(pieces(labels, np.ones((15, 15), bool)) == 1)
    assert np.array_equal(labels[locked], plan[locked])


def test_a_revised_plan_keeps_a_zone_whose_only_help_is_far_away(monkeypatch):
    monkeypatch.setattr("landclass.core.zones.revision._WORK", 1_000)
    plan = np.repeat(np.arange(50), [2, *[3] * 48, 4])
    land = grid_land(np.zeros((1, 150, 0)), np.ones((1, 150)))
    revised = revise_plan(land, plan, np.zeros(150, bool), ZoneOptions(SizeLimits(3)))
    assert np.bincount(revised.labels).tolist() == [3] * 50
