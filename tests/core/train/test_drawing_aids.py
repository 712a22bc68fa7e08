"""Growing a site, suggesting the next, editing a scheme, and enlarging a sample."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from landclass.core.accuracy.allocation import points_needed
from landclass.core.errors import LandClassError
from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.learn.features import Predictors
from landclass.core.learn.training import train_quickly
from landclass.core.learn.training_set import TrainingSet
from landclass.core.legend import Legend
from landclass.core.monitor import SILENT
from landclass.core.prepare.band_names import BandLabel
from landclass.core.train import scheme_edits
from landclass.core.train.composite import composite
from landclass.core.train.growing import band_gains, grow, least_alike
from landclass.core.train.suggestion import best_place


@pytest.mark.parametrize("seed", range(8))
def test_growing_is_a_flood_fill_in_standard_deviations(seed):
    rng, window = np.random.default_rng(seed), Window(100, 50, 15, 20)
    image = np.stack(
        [rng.integers(0, 250, (15, 20)), rng.integers(0, 9, (15, 20)), np.ones((15, 20))], 2
    )
    values, valid = image.reshape(-1, 3).astype(np.uint8), rng.random(300) < 0.9
    valid[7 * 20 + 9] = seed > 0
    apart = (image - image[7, 9])[:, :, :2] / values[:, :2].std(axis=0)
    rows, columns = np.indices((15, 20))
    alike = (np.sqrt((apart**2).mean(axis=2)) <= 1.5) & (np.hypot(rows - 7, columns - 9) <= 6)
    patches = ndimage.label(alike & valid.reshape(15, 20))[0]
    found = grow(Pixels(window, values, valid), 107, 59, band_gains(values), 1.5, 6)
    assert (found.mask(window) == ((patches == patches[7, 9]) & (patches > 0)).ravel()).all()


def test_the_scatter_plot_starts_with_bands_that_differ():
    first, second = np.random.default_rng(0).normal(size=(2, 500))
    assert least_alike(np.column_stack([first + second, 0 * first, first, second])) == (2, 3)


def test_suggestions_visit_each_unseen_cover_and_pass_over_freaks():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [10, 0], [5, 12], [5, -12], [60, 60]])
    cover = np.repeat(np.arange(5), [400, 400, 150, 100, 1])
    scene = centres[cover] + rng.normal(size=(len(cover), 2))
    labelled = np.r_[0:30, 400:430]
    data = TrainingSet(
        Predictors.split(scene[labelled], 2),
        np.arange(60),
        np.ones(60),
        cover[labelled],
        np.full(60, -1),
        2,
    )
    classifier, asked = train_quickly(data, Predictors.split(scene, 2), SILENT), []
    for _ in range(2):
        known = scene[labelled], scene[asked]
        asked.append(best_place(classifier, scene, *known, lambda row: scene[[row]], SILENT))
    assert cover[asked].tolist() == [2, 3]


def test_points_needed_is_near_the_fewest_that_reach_the_margin():
    area, answered, right = np.array([70.0, 25, 5]), np.array([10, 10, 30]), np.array([9, 5, 20])
    pixels, share = np.array([10**6, 40, 10**6]), (right + 0.5) / (answered + 1)

    def margin(points):
        parts = (area / 100) ** 2 * share * (1 - share) / points * (1 - points / pixels)
        return 1.96 * np.sqrt(parts.sum(axis=-1))

    trials = np.array(list(itertools.product(range(10, 200), range(10, 41), range(30, 40))))
    found = points_needed(area, pixels, answered, right, 0.06)
    assert margin(found) <= 0.06 and found[2] == 30
    assert found.sum() - trials[margin(trials) <= 0.06].sum(axis=1).min() in (0, 1)
    assert points_needed(area, pixels, answered, right, 0.5).tolist() == answered.tolist()


def test_a_loaded_scheme_names_codes_and_moves_a_code_that_it_takes():
    own = Legend((1, 2, 3), ("Water", "2", "reeds"), colours=("#000001", "#000002", "#000003"))
    legend, places = scheme_edits.adopting(own, Legend((2, 3), ("forest", "water")))
    assert (legend.codes, legend.names, places) == (
        (2, 3, 4),
        ("forest", "water", "reeds"),
        [1, 0, 2],
    )


@pytest.mark.parametrize("name", ["WATER ", "unclassified", "1"])
def test_a_name_that_would_be_misread_is_refused(name):
    with pytest.raises(LandClassError):
        scheme_edits.with_class(Legend((1,), ("water",)), name)


def test_a_composite_has_a_band_of_each_kind_and_no_cloud():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(3, 500)), 4, axis=0) + 0.2 * rng.normal(size=(12, 500))
    values[[0, 5]] = 9 * rng.normal(size=(2, 500))
    values[[1, 2], :200], values[11] = np.nan, 7
    red, green, blue = composite([BandLabel("ndvi", step=step) for step in range(12)], values)
    assert red in (8, 9, 10) and green in (4, 6, 7) and blue == 3


def test_a_band_of_little_spread_is_not_shown():
    values = np.random.default_rng(0).normal(size=(4, 100)) * [[9], [8], [1], [7]]
    values[1] += values[0]
    assert composite([BandLabel("band")] * 4, values) == [3, 1, 0]


def test_named_bands_give_the_usual_false_colours_of_a_clear_date():
    names = "green", "red", "nir"
    labels = [BandLabel(name, name, day) for day in (10, 20) for name in names]
    values = np.random.default_rng(0).normal(size=(6, 100))
    values[:3, :50] = np.nan
    assert composite(labels, values) == [5, 4, 3]
