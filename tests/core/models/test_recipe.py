"""Derived bands as a model saves them."""

import json

import numpy as np
import pytest

from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.models.band_matching import BandRange
from landclass.core.models.derivations import IndexBands, MultiscaleBands, TextureBands
from landclass.core.models.recipe import Recipe
from landclass.core.monitor import SILENT
from landclass.core.prepare.indices import Index
from landclass.core.prepare.texture import Measure, Texture
from landclass.core.stored import DAMAGE

WINDOW = Window(0, 0, 6, 7)
VALUES = np.random.default_rng(0).uniform(0.1, 1, (42, 3)).astype(np.float32)
SOURCES = [BandRange(name, 0, 1, 0.5) for name in ("green", "red", "nir")]
NDVI = IndexBands([Index.NDVI], [{"red": 1, "nir": 2}])
DERIVATIONS = [
    NDVI,
    TextureBands(0, Texture([Measure.MEAN], 3, 8, 0, 1)),
    MultiscaleBands.fit(VALUES),
]


def computed(derivation, values=VALUES):
    out = np.empty((derivation.count, 42), np.float32)
    derivation.compute(Pixels(WINDOW, values, None), WINDOW, out, SILENT)
    return out


def test_an_index_and_a_texture_take_their_own_bands():
    _, red, nir = VALUES.T
    assert computed(NDVI)[0] == pytest.approx((nir - red) / (nir + red))
    mean = computed(DERIVATIONS[1]).reshape(6, 7)[2, 3]
    assert mean == pytest.approx(VALUES[:, 0].reshape(6, 7)[1:4, 2:5].mean(), rel=1e-5)


def test_a_saved_recipe_gives_the_same_bands_from_an_image_in_another_order():
    recipe = Recipe.adding(SOURCES, DERIVATIONS)
    loaded = Recipe.from_stored(json.loads(json.dumps(recipe.to_stored())), len(recipe.picks))
    for original, saved in zip(DERIVATIONS, loaded.derivations):
        reordered = computed(saved.moved([2, 0, 1]), VALUES[:, [1, 2, 0]])
        assert np.allclose(reordered, computed(original), atol=1e-5)


def test_a_recipe_that_picks_a_band_that_it_lacks_is_damaged():
    with pytest.raises(DAMAGE):
        Recipe.from_stored(Recipe(SOURCES, [NDVI], [4]).to_stored(), 1)
