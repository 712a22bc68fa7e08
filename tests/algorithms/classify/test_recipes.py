"""A model that was fitted with derived bands needs only the raw image."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NORTH,
    WEST,
    damaged,
    landscape,
    pixels,
    raster,
    refusal,
    run,
    stripe_sites,
    vector,
)
from tiling import cut

from landclass.core.errors import LandClassError
from landclass.core.models import model_file

COLOURS = ["green", "red", "nir"]
DERIVED = {
    "INDICES": ["ndvi"],
    "TEXTURE": ["contrast", "spread"],
    "TEXTURE_BANDS": "3",
    "COMPONENTS": 1,
}


def scene(seed=0, names=COLOURS, brighter=0):
    image = landscape(noise=25, seed=seed)[0] // 2 + 1 + brighter
    image[:, 28:31, 10:50] = 0
    return raster(image, 0, names=names)


def fit(name, image, **options):
    if name == "kmeansraster":
        return run(name, INPUT=image, CLUSTERS=4, OUTPUT_MODEL=True, **options)
    given = {"SITES": stripe_sites(), "CLASS_FIELD": "cover", "METHOD": "gaussian"}
    return run(name, INPUT=image, **given, OUTPUT_MODEL=True, **options)


def applied(fitted, image, name="applymodel"):
    return pixels(run(name, INPUT=image, MODEL=fitted["OUTPUT_MODEL"])["OUTPUT"])


@pytest.mark.parametrize("name", ["classifyraster", "kmeansraster"])
def test_bands_derived_inline_or_beforehand_give_one_map_from_the_raw_image_and_its_tiles(name):
    raw = scene()
    beside = run("derivebands", INPUT=[raw], **DERIVED)["OUTPUT"]
    inline, saved = fit(name, [raw], **DERIVED), fit(name, [raw, beside])
    expected = pixels(inline["OUTPUT"])
    assert not np.array_equal(expected, pixels(fit(name, [raw])["OUTPUT"]))
    assert np.array_equal(pixels(saved["OUTPUT"]), expected)
    tiles = cut(raw, 20)
    for fitted in (inline, saved):
        assert np.array_equal(applied(fitted, [raw]), expected)
        assert np.array_equal(applied(fitted, tiles, "maptiles"), expected)
    assert np.array_equal(applied(saved, [raw, beside]), expected)


@pytest.mark.parametrize("is_alone", [False, True])
def test_unnamed_bands_and_a_derived_raster_on_its_own(is_alone):
    raw = scene(names=())
    derived = run("derivebands", INPUT=[raw], TEXTURE=["mean"], COMPONENTS=2)["OUTPUT"]
    given = [derived] if is_alone else [derived, raw]
    fitted = fit("kmeansraster", given)
    for image in ([raw], given):
        assert np.array_equal(applied(fitted, image), pixels(fitted["OUTPUT"]))
    if is_alone:
        assert np.array_equal(
            applied(fitted, cut(derived, 30), "maptiles"), pixels(fitted["OUTPUT"])
        )


def test_another_scene_gets_the_models_grey_levels_and_components_and_not_its_own():
    fitted, whole = fit("kmeansraster", [scene()], **DERIVED), scene()
    left = raster(pixels(whole)[:, :, :18], 0, names=COLOURS)
    assert np.array_equal(applied(fitted, [left])[:, :15], pixels(fitted["OUTPUT"])[:, :15])


def test_indices_of_a_cloudy_series():
    dates = [f"2024-0{month}-01 {colour}" for month in (4, 5, 6) for colour in COLOURS]
    image = np.vstack([landscape(noise=20, seed=seed)[0] for seed in range(3)])
    image[3:6, 40:50] = 0
    raw = raster(image, 0, names=dates)
    derived = run("derivebands", INPUT=[raw], INDICES=["ndvi"])["OUTPUT"]
    for fitted in (
        fit("classifyraster", [raw], INDICES=["ndvi"]),
        fit("classifyraster", [derived]),
    ):
        assert np.array_equal(applied(fitted, [raw]), pixels(fitted["OUTPUT"]))


def test_a_damaged_recipe_is_refused_or_still_fits_its_bands():
    stored = json.loads(Path(fit("kmeansraster", [scene()], **DERIVED)["OUTPUT_MODEL"]).read_text())
    rng, refused = np.random.default_rng(0), 0
    for _ in range(150):
        text = json.dumps({**stored, "recipe": damaged(stored["recipe"], rng)})
        try:
            model = model_file.loads(text.encode(), "model")
            assert not model.recipe or len(model.recipe.picks) == len(model.bands)
        except LandClassError:
            refused += 1
    assert refused > 80


def rough_and_smooth(pixel):
    """Two covers with the same values, which differ only in how those are arranged."""
    rng, truth = np.random.default_rng(0), np.tile(np.arange(80) // 40, (80, 1))
    blocks = np.kron(rng.normal(size=(3, 16, 16)), np.ones((5, 5)))
    image = 100 + 10 * np.where(truth, blocks, rng.normal(size=(3, 80, 80))).astype(np.float32)
    rows, columns = rng.integers(80, size=(2, 120))
    points = [
        f"POINT ({WEST + pixel * (x + 0.5)} {NORTH - pixel * (y + 0.5)})"
        for x, y in zip(columns, rows)
    ]
    given = {"SITES": vector(points, cover=truth[rows, columns]), "CLASS_FIELD": "cover"}
    return {"INPUT": [raster(image, transform=(WEST, pixel, 0, NORTH, 0, -pixel))], **given}, truth


def test_texture_is_tried_on_fine_pixels_and_travels_with_the_model():
    given, truth = rough_and_smooth(0.5)
    fitted = run("classifyraster", **given, METHOD="gaussian", OUTPUT_MODEL=True)
    assert "and is used" in fitted["log"] and np.mean(pixels(fitted["OUTPUT"]) == truth) > 0.9
    tiles = cut(given["INPUT"][0], 30)
    assert np.array_equal(applied(fitted, tiles, "maptiles"), pixels(fitted["OUTPUT"]))
    assert "cannot be added" in refusal("classifyraster", **given, AUTO_TEXTURE="yes", COMPONENTS=1)
    coarse = run("classifyraster", **rough_and_smooth(30)[0], METHOD="gaussian")
    assert "Texture" not in coarse["log"] and coarse["CV_OVERALL"] < 0.75
