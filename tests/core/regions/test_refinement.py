from dataclasses import replace

import numpy as np
import pytest
from graphs import grid_graph, pieces
from partitions import same_partition
from scipy import ndimage

from landclass.core.monitor import SILENT
from landclass.core.regions.cost import partition_cost
from landclass.core.regions.cuts import RandomOrders
from landclass.core.regions.limits import Limits
from landclass.core.regions.merging import merge
from landclass.core.regions.moves import Mover
from landclass.core.regions.refinement import Refinement, refine

ALL = np.ones((10, 10), bool)


def textured(seed):
    rng = np.random.default_rng(seed)
    graph = grid_graph(ndimage.gaussian_filter(rng.normal(size=(10, 10, 2)), (0.7, 0.7, 0)))
    return replace(graph, weight=rng.uniform(0.5, 2, 100))


def test_compactness_of_a_square_and_of_a_frame():
    labels = np.pad(np.ones((2, 2), int), 1).ravel()
    assert grid_graph(np.zeros((4, 4, 1))).compactness(labels) == pytest.approx(
        [4 * np.pi * 12 / 24**2, np.pi / 4]
    )


def test_every_cut_leaves_two_connected_parts_and_is_priced_right():
    graph, rng = textured(0), np.random.default_rng(0)
    groups = merge(graph).cut(3)
    sweep = RandomOrders(graph, groups, 0.8, rng)
    cuts = rng.choice(sweep.cuts, 60)
    for cut, cost in zip(cuts, sweep.costs(cuts, 0.3)):
        nodes, _, beyond = sweep.divided(np.array([cut]))
        labels = groups.copy()
        labels[nodes[beyond]] = 3
        assert np.all(pieces(labels, ALL) == 1)
        part, sides = graph.take(nodes), beyond.astype(int)
        assert cost == pytest.approx(
            partition_cost(part, sides, 0.3) - part.within_squares(0 * sides)
        )


def test_after_the_moves_no_single_move_gains():
    graph = textured(1)
    labels = Mover(graph, merge(graph).cut(5), Limits(), 0.05, SILENT).descend()
    lowest, tried = partition_cost(graph, labels, 0.05), 0
    for node, other in zip(*graph.directed[:2]):
        moved = labels.copy()
        moved[node] = labels[other]
        if labels[node] != labels[other] and pieces(moved, ALL).tolist() == [1] * 5:
            assert partition_cost(graph, moved, 0.05) > lowest - 1e-9
            tried += 1
    assert tried > 20


def test_refinement_starts_from_any_partition():
    rng = np.random.default_rng(0)
    planted = np.add.outer(np.arange(10) > 3, 2 * (np.arange(10) > 5))
    graph = grid_graph(planted[..., None] + rng.normal(0, 0.1, (10, 10, 1)))
    scattered = rng.choice([3, 7, 8, 20], 100)
    assert same_partition(refine(graph, scattered, Limits(), Refinement(), SILENT), planted)


def test_more_compactness_never_gives_less(monkeypatch):
    monkeypatch.setattr("landclass.core.regions.refinement._TRIAL_WORK", 700)
    graph = textured(2)
    start = merge(graph).cut(4)
    found = [
        refine(graph, start, Limits(), Refinement(c), SILENT) for c in (0, 0.2, 0.4, 0.5, 0.7, 1)
    ]
    shapes = [graph.compactness(labels).mean() for labels in found]
    assert shapes == sorted(shapes)
    assert shapes[0] < shapes[-1]
    assert shapes[3] >= graph.compactness(start).mean()
    assert graph.r_squared(found[0]) > max(map(graph.r_squared, (start, found[-1])))
