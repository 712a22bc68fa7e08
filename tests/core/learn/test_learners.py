import numpy as np
import pytest

from landclass.core.classify.calibration import calibrate, probabilities, with_label_noise
from landclass.core.classify.familiarity import Familiarity
from landclass.core.classify.gaussians import Gaussians, Shrinkage
from landclass.core.classify.neighbours import window_offsets
from landclass.core.learn import network
from landclass.core.learn.context import HALO, USUAL_WEIGHTS, Surroundings
from landclass.core.learn.forest import grow_forest
from landclass.core.learn.pool import fit_weights
from landclass.core.monitor import SILENT


def chessboard(rng, count):
    features = rng.random((3, count), np.float32)
    return features, ((features[0] > 0.5) ^ (features[1] > 0.5)).astype(np.intp)


def grown(features, classes, rng, trees=15):
    samples = [np.arange(len(classes))] * trees
    return grow_forest(features, classes, samples, np.arange(len(features)), rng, SILENT)


@pytest.mark.parametrize("seed", range(3))
def test_a_forest_votes_as_its_trees_walked_one_by_one(seed):
    rng = np.random.default_rng(seed)
    features, classes = rng.normal(size=(4, 80)).astype(np.float32), rng.integers(3, size=80)
    forest, probe = grown(features, classes, rng), rng.normal(size=(4, 30)).astype(np.float32)
    expected = np.zeros((3, 30))
    for column, row in enumerate(probe.T):
        for node in forest.roots:
            while forest.child[node] != node:
                node = forest.child[node] + (row[forest.feature[node]] > forest.threshold[node])
            expected[forest.label[node], column] += 1
    assert np.array_equal(forest.votes(probe, 3), expected)
    assert np.array_equal(forest.votes(features, 3).argmax(axis=0), classes)


def test_a_forest_and_a_network_learn_what_no_straight_line_can():
    rng = np.random.default_rng(0)
    (features, classes), (probe, truth) = chessboard(rng, 600), chessboard(rng, 500)
    assert np.mean(grown(features, classes, rng).votes(probe, 2).argmax(axis=0) == truth) > 0.9
    schedule = network.Schedule(hidden=(16,), steps=400, batch=64, rate=0.03)
    targets = np.eye(2, dtype=np.float32)[:, classes]
    (trained,) = network.train_networks(
        4 * features - 2, targets, [np.ones(600)], schedule, rng, SILENT
    )
    assert np.mean(trained.scores(4 * probe - 2).argmax(axis=0) == truth) > 0.9


def test_networks_that_train_together_each_see_only_their_own_rows():
    rng = np.random.default_rng(0)
    features = np.tile(rng.normal(size=(70, 40)).astype(np.float32), 2)
    # The second half is the first with the other class.
    classes = (np.arange(80) + np.arange(80) // 40) % 2
    halves = [np.repeat([1.0, 0.0], 40), np.repeat([0.0, 1.0], 40)]
    schedule = network.Schedule(hidden=(96,), steps=60, batch=64)
    targets = np.eye(2, dtype=np.float32)[:, classes]
    trained = network.train_networks(features, targets, halves, schedule, rng, SILENT)
    found = [one.scores(features[:, :40]).argmax(axis=0) for one in trained]
    assert np.array_equal(np.concatenate(found), classes)


def test_a_network_takes_over_the_axes_that_it_was_trained_on():
    layers = [np.array([[1, -2, 3, 0.5]], np.float32)]
    axes = np.array([[0.5, 0.25, 0], [0, 1, -1]], np.float32)
    merged = network.Network(layers).after(axes)
    assert merged.layers[0].tolist() == [[0.5, -1.75, 2, 3, 0.5]]


def test_equal_rows_of_different_classes_end_a_tree():
    features, classes = np.zeros((2, 5), np.float32), np.array([0, 1, 1, 1, 0])
    assert grown(features, classes, np.random.default_rng(0)).votes(features, 2)[1].min() == 15


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape).astype(np.float32) for shape in ((5, 4), (3, 6))]
    features, targets = (
        rng.normal(size=(3, 7)),
        np.eye(3, dtype=np.float32)[:, rng.integers(3, size=7)],
    )

    def loss(first, second):
        hidden = np.maximum(first[:, :-1] @ features + first[:, -1:], 0)
        scores = second[:, :-1] @ hidden + second[:, -1:]
        return np.sum(np.log(np.exp(scores).sum(axis=0)) - (scores * targets).sum(axis=0))

    units = [np.ones((size, 7), np.float32) for size in (4, 6)]
    units[0][:-1] = features
    slopes = [np.empty_like(layer) for layer in layers]
    stacked = [[part[None] for part in parts] for parts in (layers, units, slopes)]
    network._backpropagate(stacked[0], stacked[1], targets[None], stacked[2])
    for depth, slope in enumerate(slopes):
        for place in np.ndindex(slope.shape):
            moved = [layer.astype(float) for layer in layers]
            before = loss(*moved)
            moved[depth][place] += 1e-6
            assert slope[place] == pytest.approx((loss(*moved) - before) / 1e-6, abs=1e-3)


def test_window_sums_match_a_plain_loop():
    rng = np.random.default_rng(0)
    padded = rng.random((3, 5 + 2 * HALO, 6 + 2 * HALO), np.float32) ** 2
    found = Surroundings.of_image(padded)
    row, column = (axis.reshape(-1, 1) + HALO for axis in np.indices((5, 6)))
    down, right = window_offsets(HALO)
    windows = (row + down) * padded.shape[2] + column + right
    gathered = Surroundings.of_windows(padded.reshape(3, -1), windows)
    for place, (y, x) in enumerate(zip(row.ravel(), column.ravel())):
        for name, reach in (("own", 0), ("small", 1), ("large", 4)):
            expected = padded[:, y - reach : y + reach + 1, x - reach : x + reach + 1].sum((1, 2))
            assert np.allclose(getattr(found, name)[:, place], expected)
            assert np.allclose(getattr(gathered, name)[:, place], expected)
    assert found.barred.any() and np.array_equal(found.barred, gathered.barred)


def test_context_removes_speckle_and_keeps_a_clear_diagonal_line():
    second = np.full((21, 21), 0.05, np.float32)
    np.fill_diagonal(second, 0.9)
    second[6, 14] = 0.9
    scores = Surroundings.of_image(np.stack([1 - second, second])).scores(
        USUAL_WEIGHTS, np.zeros((2, 1), np.float32)
    )
    assert np.array_equal(scores.argmax(axis=0).reshape(13, 13), np.eye(13))


def test_a_road_that_could_be_any_of_three_classes_does_not_become_forest():
    shares = np.tile(np.array([0.97, 0.01, 0.01, 0.01], np.float32)[:, None, None], (1, 17, 17))
    shares[:, 8] = np.array([0.05, 0.35, 0.3, 0.3])[:, None]
    scores = Surroundings.of_image(shares).scores(USUAL_WEIGHTS, np.zeros((4, 1), np.float32))
    assert np.array_equal(np.nonzero(scores.argmax(axis=0).reshape(9, 9))[0], [4] * 9)


def drawn_from(scores, rng):
    return (probabilities(scores).cumsum(axis=0) < rng.random(scores.shape[1])).sum(axis=0)


def test_pooling_finds_the_weights_that_made_the_classes():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 2, (3, 4, 5000)).astype(np.float32)
    classes = drawn_from(0.9 * evidence[0] + 0.3 * evidence[1], rng)
    weights = fit_weights(evidence, 0, classes, np.ones(5000), np.full(3, 1 / 3))
    assert weights == pytest.approx([0.9, 0.3, 0], abs=0.05)


def test_calibration_undoes_overconfidence_and_allows_for_wrong_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 4, (3, 8000)).astype(np.float32)
    classes = np.where(rng.random(8000) < 0.15, rng.integers(3, size=8000), drawn_from(scores, rng))
    temperature, label_noise = calibrate(4 * scores, classes, np.ones(8000), sites=8000)
    assert (temperature, label_noise) == (pytest.approx(4, rel=0.3), pytest.approx(0.15, abs=0.06))
    stated = with_label_noise(probabilities(4 * scores / temperature).max(axis=0), label_noise, 3)
    assert stated.mean() == pytest.approx(np.mean(scores.argmax(axis=0) == classes), abs=0.02)


@pytest.mark.parametrize("bands", [1, 6, 60])
def test_familiarity_is_high_among_the_training_rows_and_nil_far_away(bands):
    rng = np.random.default_rng(bands)
    classes = np.arange(600) % 3
    first, second = (rng.normal(size=(600, bands)) + 10 * classes[:, None] for _ in range(2))
    familiarity = Familiarity.fit(first, classes, np.arange(600))
    assert familiarity.score_samples(second).mean() > 0.95
    assert familiarity.score_samples(np.full((2, bands), [[45.0], [1e30]])).max() < 0.01


@pytest.mark.parametrize("bands", [6, 9, 40])
def test_a_pixels_place_in_its_block_changes_no_bit(bands):
    rng = np.random.default_rng(bands)
    values, classes = rng.normal(size=(700, bands)).astype(np.float32), np.arange(700) % 9
    schedule = network.Schedule(hidden=(48, 32), steps=30, batch=32)
    targets = np.eye(9, dtype=np.float32)[:, classes]
    (trained,) = network.train_networks(values.T, targets, [np.ones(700)], schedule, rng, SILENT)
    for work in (
        lambda rows: trained.scores(rows.T),
        Gaussians.fit(values, classes, 9, np.ones(700), Shrinkage.NONE).log_densities,
        Familiarity.fit(values / 3, classes, np.arange(700)).score_samples,
    ):
        assert np.array_equal(work(values)[..., 13:400], work(values[13:400]))
