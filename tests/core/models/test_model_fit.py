"""Whether an image is in a model's units."""

import numpy as np
import pytest

from landclass.core.errors import LandClassError
from landclass.core.models.band_matching import BandRange
from landclass.core.models.model_fit import check_image

MEANS = np.array([[300, 500, 3500], [1200, 1500, 2000], [400, 300, 100]], float)
SCENE = MEANS[np.arange(300) % 3] + np.random.default_rng(0).normal(0, 40, (300, 3))
BANDS = [
    BandRange(name, values.min(), values.max(), values.mean())
    for name, values in zip(("green", "red", "nir"), SCENE.T)
]


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (SCENE + 1000, "about 1000 above"),
        (SCENE / 10_000, "Convert the image to the same units"),
        (SCENE[:, [2, 1, 0]], "“green” and “nir” seem to be swapped"),
    ],
)
def test_a_mistake_is_named(sample, cause):
    with pytest.raises(LandClassError, match=cause):
        check_image(BANDS, MEANS, sample)


@pytest.mark.parametrize("sample", [SCENE * 1.05, SCENE[2::3], SCENE[::3] + [900, 900, -2000]])
def test_another_day_one_cover_alone_or_a_new_cover_passes(sample):
    assert check_image(BANDS, MEANS, sample) is None
