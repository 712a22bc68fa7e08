"""Models that a released version saved still give their maps. These files are never regenerated."""

import numpy as np
import pytest
from helpers import COVERS, ROOT, landscape, named_pixels, pixels, raster, run

IMAGE, TRUTH = landscape(seed=5)


def right(sample, **layers):
    model = str(ROOT / "tests" / "stored" / f"{sample}.json")
    result = run("applymodel", INPUT=[raster(IMAGE)], MODEL=model, **layers)
    return named_pixels(result["OUTPUT"]) == np.array(COVERS)[TRUTH]


# In supervised-2, each committee is cut to its first member to keep the file small.
@pytest.mark.parametrize("sample", ["bayes-2", "supervised-2", "supervised-2-fast"])
def test_models_with_a_categorical_layer(sample):
    assert right(sample, CATEGORICAL=[raster(TRUTH)]).all()


def test_the_spectral_angle_gives_the_map_that_its_version_gave():
    """The covers differ mostly in brightness, which the angle ignores, so its map is not the truth.
    It is kept beside the model, a digit for each pixel."""
    folder = ROOT / "tests" / "stored"
    result = run("applymodel", INPUT=[raster(IMAGE)], MODEL=str(folder / "supervised-2-angle.json"))
    expected = np.genfromtxt(folder / "supervised-2-angle-map.txt", int, delimiter=1)
    assert np.array_equal(pixels(result["OUTPUT"]), expected)


def test_a_model_that_repairs_a_dead_band():
    image = np.vstack([IMAGE, landscape(seed=6)[0]])
    image[4, :30] = 1
    model = str(ROOT / "tests" / "stored" / "supervised-3.json")
    result = run("applymodel", INPUT=[raster(image)], MODEL=model)
    assert np.array_equal(named_pixels(result["OUTPUT"]), np.array(COVERS)[TRUTH])
