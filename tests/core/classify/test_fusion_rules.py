import numpy as np
import pytest

from landclass.core.classify.classifier import no_ancillary
from landclass.core.classify.cross_validation import CrossValidation, SiteSample
from landclass.core.classify.fusion import Fusion, FusionRule, _window_sums
from landclass.core.classify.fusion_training import FusionOptions, FusionTrainer
from landclass.core.classify.gaussians import Gaussians, Shrinkage
from landclass.core.classify.histograms import Histogram, fit_histogram
from landclass.core.classify.neighbours import Neighbourhoods, in_windows, window_offsets
from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.monitor import SILENT

# Two classes in two sources, each with the bins 0 to 1 and 1 to 2.
SOURCES = (
    Histogram(np.array([[0.8, 0.2], [0.4, 0.6]])),
    Histogram(np.array([[0.5, 0.5], [0.1, 0.9]])),
)


def test_the_product_rule_is_bayes_rule():
    fusion = Fusion(FusionRule.PRODUCT, np.array([0.25, 0.75]), None, SOURCES)
    labels, confidence = fusion.decide(
        fusion.scores(np.array([[0.5], [0.5]]), [np.array([0.5, np.nan])])
    )
    # 0.25 × 0.8 × 0.5 against 0.75 × 0.4 × 0.1; and without the layer, 0.2 against 0.3.
    assert labels.tolist() == [0, 1] and confidence == pytest.approx([0.1 / 0.13, 0.6])


def test_each_source_votes_for_its_likeliest_class_and_none_out_of_its_range():
    fusion = Fusion(FusionRule.VOTE, np.array([0.5, 0.5]), None, SOURCES)
    scores = fusion.scores(np.array([[0.5, 1.5], [7, 7]]))
    assert scores[:, 0] == pytest.approx([0.8 / 1.2, 0.9 / 1.4])
    assert fusion.decide(scores)[0].tolist() == [0, -1]


def test_gaussians_without_shrinkage_are_the_normal_density():
    rng, classes = np.random.default_rng(0), np.arange(60) % 2
    values = rng.normal(size=(60, 3)) * (1 + classes[:, None]) + classes[:, None]
    densities = Gaussians.fit(values, classes, 2, np.ones(60), Shrinkage.NONE).log_densities(values)
    expected = []
    for own in (values[classes == 0], values[classes == 1]):
        covariance, apart = np.cov(own.T, bias=True), values - own.mean(axis=0)
        squares = np.sum(apart @ np.linalg.inv(covariance) * apart, axis=1)
        expected.append(-(squares + np.log(np.linalg.det(covariance))) / 2)
    assert densities[1] - densities[0] == pytest.approx(expected[1] - expected[0], abs=1e-3)


def test_a_raw_histogram_counts_by_weight_and_knows_no_other_category():
    values, classes, weight = (
        np.array([3.0, 3, 7, 7]),
        np.array([0, 0, 0, 1]),
        np.array([1.0, 1, 6, 1]),
    )
    histogram = fit_histogram(values, classes, 2, weight, np.arange(4), True, smooth=False)
    assert histogram.shares.tolist() == [[0.25, 0.75], [0, 1]]
    assert histogram.bins(np.array([7, 5, np.nan])).tolist() == [1, 2, 2]


def noisy_halves(side=24):
    """An image of one band as rows, each pixel's class, and the 3 × 3 window of every pixel."""
    classes = (np.arange(side**2) % side >= side // 2).astype(np.intp)
    values = classes[:, None] + np.random.default_rng(0).normal(0, 0.8, (side**2, 1))
    numbers = np.pad(np.arange(side**2).reshape(side, side), 1, constant_values=-1)
    row, column = np.indices((side, side)).reshape(2, -1, 1) + 1
    down, right = window_offsets(1)
    return values, classes, Neighbourhoods(values, numbers[row + down, column + right])


def test_neighbours_win_on_speckle_and_the_map_gets_what_was_cross_validated():
    values, classes, around = noisy_halves()
    site = np.arange(len(classes))
    sample, options = (
        SiteSample(site, values, np.ones(len(site))),
        FusionOptions(1, (), neighbours=None),
    )
    trained = FusionTrainer(sample, classes, site % 5, 2, options, around).train(SILENT)
    pixels = Pixels(Window(0, 0, 24, 24), values, None)
    labels = trained.fusion.predict(pixels, no_ancillary(len(site)), False).labels
    assert trained.fusion.neighbours and trained.validated.overall > 0.9
    assert np.mean(labels == classes) == pytest.approx(trained.validated.overall, abs=0.015)


def test_each_window_is_predicted_without_its_own_rows_fold():
    values, classes, around = noisy_halves(4)
    folds = np.arange(16) % 3 - 1
    validation = CrossValidation(classes, np.ones(16), folds, 2)
    predicted, windows = around.predict_by_fold(
        validation, lambda rows, fold: np.full((1, len(rows)), fold + 1.0), SILENT
    )
    sums = in_windows(predicted, windows).sum(axis=0)[:, 0]
    assert sums.tolist() == ((around.windows >= 0).sum(axis=1) * (folds + 1)).tolist()


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (2, 2), (6, 7)])
def test_the_sums_over_windows_stop_at_the_edges(shape):
    shares = np.random.default_rng(0).random((3, *shape))
    expected = np.empty_like(shares)
    for row, column in np.ndindex(shape):
        window = shares[:, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        expected[:, row, column] = window.sum(axis=(1, 2))
    assert _window_sums(shares.reshape(3, -1), shape[1]) == pytest.approx(expected.reshape(3, -1))
