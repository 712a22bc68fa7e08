"""Models that a released version saved still give their maps. These files are never regenerated."""

import json

import numpy as np
import pytest
from helpers import COVERS, ROOT, landscape, named_pixels, raster, run

IMAGE, TRUTH = landscape(seed=5)


def right(sample, **layers):
    model = str(ROOT / "tests" / "stored" / f"{sample}.json")
    result = run("applymodel", INPUT=[raster(IMAGE)], MODEL=model, **layers)
    return named_pixels(result["OUTPUT"]) == np.array(COVERS)[TRUTH]


# In supervised-2, each committee is cut to its first member to keep the file small.
@pytest.mark.parametrize("sample", ["bayes-2", "supervised-2", "supervised-2-fast"])
def test_models_with_a_categorical_layer(sample):
    assert right(sample, CATEGORICAL=[raster(TRUTH)]).all()


def test_the_spectral_angle_gives_the_class_whose_stored_direction_is_nearest():
    """The covers differ mostly in brightness, which the angle ignores, so some pixels are wrong."""
    path = ROOT / "tests" / "stored" / "supervised-2-angle.json"
    stored = json.loads(path.read_text())["classifier"]
    (committee,) = stored["committees"]
    (member,) = committee["members"]
    cosines = np.einsum("cd,dyx->cyx", member["directions"], IMAGE / np.linalg.norm(IMAGE, axis=0))
    ranked = np.sort(np.arccos(cosines) ** 2, axis=0)
    # The priors are nearly equal, and settle only the near-ties.
    is_clear = ranked[1] - ranked[0] > 0.1 * member["variance"] * committee["temperature"]
    expected = cosines.argmax(axis=0) == TRUTH
    assert is_clear.mean() > 0.95 and not expected[is_clear].all()
    assert np.array_equal(right("supervised-2-angle")[is_clear], expected[is_clear])


def test_a_model_that_repairs_a_dead_band():
    image = np.vstack([IMAGE, landscape(seed=6)[0]])
    image[4, :30] = 1
    model = str(ROOT / "tests" / "stored" / "supervised-3.json")
    result = run("applymodel", INPUT=[raster(image)], MODEL=model)
    assert np.array_equal(named_pixels(result["OUTPUT"]), np.array(COVERS)[TRUTH])
