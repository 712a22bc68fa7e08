import json

import numpy as np
import pytest

from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.models.band_matching import BandRange
from landclass.core.models.derivations import (
    ComponentBands,
    IndexBands,
    MultiscaleBands,
    TextureBands,
)
from landclass.core.models.recipe import Recipe
from landclass.core.monitor import SILENT
from landclass.core.prepare.indices import Index
from landclass.core.prepare.texture import Measure, Texture

RNG = np.random.default_rng(0)
IMAGE, VALID = RNG.integers(1, 200, (40, 50, 3)).astype(np.uint8), RNG.random((40, 50)) > 0.1
WHOLE = Window(0, 0, 40, 50)
MULTISCALE = MultiscaleBands.fit(IMAGE.reshape(-1, 3))
DERIVATIONS = [
    IndexBands([Index.NDVI], [{"red": 0, "nir": 2}]),
    TextureBands(1, Texture([Measure.SPREAD, Measure.CONTRAST], 5, 8, 0, 200)),
    ComponentBands(range(3), MULTISCALE.components),
    MULTISCALE,
]


def computed(derivation, core, image=IMAGE):
    window = core.grown(derivation.reach + 1, 40, 50)
    pixels = Pixels(window, image[window.slices()].reshape(-1, 3), VALID[window.slices()].ravel())
    out = np.empty((derivation.count, core.height * core.width), np.float32)
    derivation.compute(pixels, core, out, SILENT)
    return np.where(VALID[core.slices()], out.reshape(-1, *core.shape), 0)


@pytest.mark.parametrize("derivation", DERIVATIONS, ids=lambda derivation: derivation.KIND)
def test_blocks_the_order_of_bands_and_saving_change_no_bit(derivation):
    whole, part = computed(derivation, WHOLE), Window(17, 3, 9, 30)
    assert np.array_equal(computed(derivation, part), whole[(slice(None), *part.slices())])
    assert np.array_equal(computed(derivation.moved([2, 1, 0]), WHOLE, IMAGE[..., ::-1]), whole)
    recipe = Recipe.adding([BandRange(name, 0, 200, 100) for name in "abc"], [derivation])
    stored = json.loads(json.dumps(recipe.to_stored()))
    (loaded,) = Recipe.from_stored(stored, 3 + derivation.count).derivations
    assert np.array_equal(computed(loaded, WHOLE), whole)


def test_an_index_by_hand_and_components_of_unit_variance():
    red, nir = IMAGE[..., 0].astype(float), IMAGE[..., 2].astype(float)
    assert computed(DERIVATIONS[0], WHOLE)[0] == pytest.approx((nir - red) / (nir + red) * VALID)
    assert computed(DERIVATIONS[2], WHOLE)[:, VALID].std(axis=1) == pytest.approx(1, abs=0.03)
