import itertools
from dataclasses import replace

import numpy as np
import pytest
from graphs import grid_graph, grid_land, pieces
from partitions import same_partition
from scipy import ndimage, stats

from landclass.core.geometry.graph import Linkage, RegionGraph
from landclass.core.monitor import SILENT
from landclass.core.regions.anova import evaluate
from landclass.core.regions.hierarchy import Hierarchy, RegionOptions
from landclass.core.regions.limits import SizeLimits
from landclass.core.regions.merging import merge
from landclass.core.regions.surrogates import surrogate_test, surrogates


def random_graph(rng, nodes=30):
    pairs = {(int(rng.integers(node)), node) for node in range(1, nodes)}
    pairs |= {pair for pair in itertools.combinations(range(nodes), 2) if rng.random() < 0.06}
    first, second = np.array(sorted(pairs)).T
    ones = np.ones(nodes)
    return RegionGraph(
        rng.normal(size=(nodes, 3)),
        rng.uniform(0.2, 3, nodes),
        *[ones] * 4,
        first,
        second,
        np.ones(len(first)),
    )


def brute_force(graph, linkage):
    """The partition after each merger."""
    labels = np.arange(len(graph))

    def cost(pair):
        means = [np.average(graph.means[labels == k], 0, graph.weight[labels == k]) for k in pair]
        one, other = (graph.weight[labels == k].sum() for k in pair)
        return ((means[0] - means[1]) ** 2).sum() * (
            one * other / (one + other) if linkage == "ward" else 1
        )

    while touching := {
        pair for pair in zip(labels[graph.first], labels[graph.second]) if pair[0] != pair[1]
    }:
        keep, drop = min(touching, key=cost)
        labels = np.where(labels == drop, keep, labels)
        yield labels


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("linkage", Linkage)
def test_merging_equals_brute_force(seed, linkage, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("landclass.core.regions.merging._MANY_NEIGHBOURS", 3)
    graph = random_graph(np.random.default_rng(seed))
    tree = merge(graph, linkage)
    assert len(tree) == 29
    for done, expected in enumerate(brute_force(graph, linkage), 1):
        assert same_partition(tree.cut(30 - done), expected)


@pytest.mark.parametrize("seed", range(16))
def test_any_options_give_that_many_connected_nested_regions(seed, monkeypatch):
    monkeypatch.setattr("landclass.core.regions.refinement._TRIAL_WORK", 1_000)
    monkeypatch.setattr("landclass.core.regions.refinement._MAX_RECUTS", 5)
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.standard_cauchy((14, 14, 2)), (seed % 3, seed % 3, 0))
    image[:, rng.integers(14)] += 40 * (seed % 2)
    count, least = int(rng.choice([1, 2, 5, 12, 70])), int(rng.choice([0, 0, 2]))
    least *= 90 // count
    most = int(rng.choice([196, 196, np.ceil(1.4 * 196 / count)]))
    options = RegionOptions(
        count,
        Linkage(rng.choice(["ward", "centroid"])),
        clean=seed % 4 > 0,
        sizes=SizeLimits(least, most),
        subregions=count + 9,
    )
    land = grid_land(image)
    found = Hierarchy(land, merge(land.graph, options.linkage)).regions(options)
    sizes = np.bincount(found.labels)
    assert len(sizes) == count
    assert max(least, 1) <= sizes.min() <= sizes.max() <= most
    for labels in (found.labels, found.sublabels):
        assert np.all(pieces(labels, np.ones((14, 14), bool)) == 1)
    assert len(set(zip(found.labels, found.sublabels))) == found.sublabels.max() + 1


@pytest.mark.parametrize("least", [12, 16])
def test_the_count_is_delivered_where_it_plainly_fits(least, monkeypatch):
    monkeypatch.setattr("landclass.core.regions.refinement._TRIAL_WORK", 0)
    monkeypatch.setattr("landclass.core.regions.refinement._MAX_RECUTS", 2)
    for seed in range(10):
        land = grid_land(np.random.default_rng(seed).normal(size=(8, 8, 2)))
        options = RegionOptions(4, refine=False, sizes=SizeLimits(least), seed=seed)
        sizes = np.bincount(Hierarchy(land, merge(land.graph)).regions(options).labels)
        assert (len(sizes), sizes.min() >= least) == (4, True)


@pytest.mark.parametrize("count", [2, 4, 7])
def test_the_suggestion_is_the_planted_count(count):
    rng = np.random.default_rng(count)
    stripes = np.tile(np.arange(21) * count // 21, (12, 1))
    land = grid_land(rng.normal(0, 3, (count, 5))[stripes] + rng.normal(size=(12, 21, 5)))
    hierarchy = Hierarchy(land, merge(land.graph))
    curve = hierarchy.curve(RegionOptions(10))
    assert curve.elbow == count
    assert curve.r_squared[8] == pytest.approx(land.graph.r_squared(hierarchy.tree.cut(9)))


def test_tests_match_statsmodels_and_scipy():
    rng = np.random.RandomState(0)
    labels = np.arange(40) % 4
    values = rng.normal(size=(40, 3)) + 0.4 * labels[:, None] * [1, 0, -1]
    found = evaluate(values, labels)
    # From statsmodels' MANOVA.from_formula("a + b + c ~ C(g)"), on the same numbers.
    assert (found.wilks.statistic, found.wilks.f, found.wilks.p) == pytest.approx(
        (0.55612916, 2.51123, 0.013550201)
    )
    assert (found.pillai.statistic, found.pillai.f, found.pillai.p) == pytest.approx(
        (0.50283038, 2.4163215, 0.015382543)
    )
    expected = stats.f_oneway(*(values[labels == k] for k in range(4)))
    assert found.f == pytest.approx(expected.statistic)
    assert found.p == pytest.approx(expected.pvalue)
    # From its ols("a ~ C(g)").fit().t_test_pairwise("C(g)", method="holm").
    assert found.pairs()[3][:, 0] == pytest.approx((1, 1, 0.73919467, 1, 0.25834383, 0.16125163))
    padded = evaluate(np.column_stack([values, values[:, 0], np.full(40, 0.1)]), labels)
    assert padded.wilks.f == pytest.approx(found.wilks.f)


def surrogate_p(image, seed):
    graph = grid_graph(image)

    def score(values):
        changed = replace(graph, means=values)
        return changed.r_squared(merge(changed, stop=4).cut(4))

    return surrogate_test(graph, score, 19, seed, SILENT).p


def test_surrogates_find_planted_regions_and_seldom_any_in_noise():
    rng = np.random.default_rng(0)
    planted = np.add.outer(np.arange(12) > 4, 2 * (np.arange(12) > 6))
    found = {"planted": 0, "white": 0, "smooth": 0, "skewed": 0}
    for seed in range(5):
        noise = rng.normal(size=(12, 12, 3))
        smooth = ndimage.gaussian_filter(noise, (2, 2, 0))
        images = (
            rng.normal(0, 2, (4, 3))[planted] + noise,
            noise,
            smooth,
            np.exp(1.5 * smooth / smooth.std()),
        )
        for kind, image in zip(found, images):
            found[kind] += surrogate_p(image, seed) <= 0.05
    # A square grid's waves come in equal pairs, so each scipy draws other surrogates.
    assert found.pop("planted") >= 4
    assert max(found.values()) <= 1


@pytest.mark.parametrize("width", [1, 2, 3, 9])
def test_a_surrogate_holds_each_variables_own_values(width):
    rng = np.random.default_rng(0)
    graph = grid_graph(rng.lognormal(size=(2, width, 2)).round())
    made = next(surrogates(graph, rng, SILENT))
    assert np.array_equal(np.sort(made, axis=0), np.sort(graph.means, axis=0))
    assert width < 9 or not np.array_equal(made, graph.means)
