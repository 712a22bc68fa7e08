"""Scenes of other orbits have other dates."""

from datetime import date, timedelta

import numpy as np
import pytest
from helpers import (
    NORTH,
    PIXEL,
    WEST,
    box,
    landscape,
    pixels,
    raster,
    refusal,
    run,
    stripe_sites,
    vector,
)

TRUTH = landscape()[1]
DAYS = np.arange(0, 160, 10)


def orbit(days, shift=0, seed=0):
    """Three covers that green up at different times, on some days from 1 April."""
    seasons = 0.3 + 0.5 * np.exp(-(((days[:, None] - [50, 75, 100]) / 25) ** 2))
    noise = np.random.default_rng(seed).normal(0, 0.04, (len(days), *TRUTH.shape))
    names = [f"NDVI {date(2024, 4, 1) + timedelta(int(day))}" for day in days]
    transform = WEST + PIXEL * shift, PIXEL, 0, NORTH, 0, -PIXEL
    return raster((seasons[:, TRUTH] + noise).astype("f4"), names=names, transform=transform)


def classify(image, **options):
    given = {"SITES": stripe_sites(), "CLASS_FIELD": "cover", "METHOD": "gaussian", "CONTEXT": "no"}
    return run("classifyraster", INPUT=image, **{**given, **options}, OUTPUT_MODEL=True)


def test_sites_under_one_orbit_map_the_other_as_the_saved_model_would():
    first, second = orbit(DAYS[::2]), orbit(DAYS[1::2], shift=60, seed=1)
    together = classify([first, second])
    assert "only fill others: 2024-04-11, 2024-05-01" in together["log"]
    assert np.mean(pixels(together["OUTPUT"])[:, 60:] == TRUTH + 1) > 0.99
    given = {"SITES": stripe_sites(), "CLASS_FIELD": "cover", "STEP": 20}
    assert "every orbit" in refusal("classifyraster", INPUT=[first, second], **given)
    applied = run("applymodel", INPUT=[second], MODEL=classify([first])["OUTPUT_MODEL"])
    assert "no scene on 8 of the model's 8 dates" in applied["log"]
    assert "does not hold" not in applied["log"]


def test_a_model_on_a_regular_step_from_sites_under_both_orbits():
    both = [orbit(DAYS[::2]), orbit(DAYS[1::2], shift=60, seed=1)]
    shapes = [box(20 * stripe + 5, row, 5, 5) for stripe in range(6) for row in (5, 30)]
    sites = vector(shapes, cover=np.repeat([1, 2, 3] * 2, 2))
    trained = classify(both, SITES=sites, STEP=25)
    assert np.mean(pixels(trained["OUTPUT"]) == np.tile(TRUTH, 2) + 1) > 0.99
    applied = run("applymodel", INPUT=both, MODEL=trained["OUTPUT_MODEL"])
    assert np.array_equal(pixels(applied["OUTPUT"]), pixels(trained["OUTPUT"]))


def test_a_model_that_meets_other_dates_says_so():
    model = classify([orbit(DAYS[[0, 1, 4, 6, 9, 10, 13]])])["OUTPUT_MODEL"]
    log = run("applymodel", INPUT=[orbit(DAYS[[0, 2, 5, 7, 8, 11, 13]])], MODEL=model)["log"]
    assert "no scene on 5 of the model's 7 dates" in log and "does not hold" in log


def test_confidence_falls_with_the_share_of_dates_that_the_image_lacks():
    def confidence(model, days, name="applymodel"):
        result = run(name, INPUT=[orbit(days)], MODEL=model, OUTPUT_CONFIDENCE=True)
        return pixels(result["OUTPUT_CONFIDENCE"]).max()

    own = DAYS[::2]
    model = classify([orbit(own)])["OUTPUT_MODEL"]
    sure = confidence(model, own)
    for days, unseen in ((own + 4 * (own >= 80), 0.5), (own + 4, 1)):
        expected = sure - 0.1 * unseen * (sure - 1 / 3)
        assert confidence(model, days) == pytest.approx(expected, abs=0.005)
    assert confidence(model, own + 4, "maptiles") == confidence(model, own + 4)
    stepped = classify([orbit(own)], STEP=25)["OUTPUT_MODEL"]
    assert confidence(stepped, own + 4) == pytest.approx(confidence(stepped, own), abs=0.005)
