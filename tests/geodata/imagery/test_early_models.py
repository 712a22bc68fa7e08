"""Models of 0.2.0 (format 1) and 0.3.0 (format 2) give the maps that those versions gave with them.
Each map is kept beside its model, a digit for each pixel. These files are never regenerated."""

import numpy as np
import pytest
from downloads import early
from helpers import ROOT, pixels, run

STORED = ROOT / "tests" / "stored" / "imagery"


@pytest.mark.parametrize("model", sorted(STORED.glob("*.json")), ids=lambda path: path.stem)
def test_an_early_model_gives_its_map(model):
    image = getattr(early, model.stem.partition("-")[0])()
    expected = np.genfromtxt(STORED / f"{model.stem}-map.txt", int, delimiter=1)
    result = run("applymodel", INPUT=image, MODEL=str(model))
    assert np.array_equal(pixels(result["OUTPUT"]), expected)
