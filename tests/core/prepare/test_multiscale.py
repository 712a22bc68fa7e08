import numpy as np
import pytest

from landclass.core.prepare.multiscale import REACH, multiscale_bands, multiscale_names


@pytest.mark.parametrize("share_of_gaps", [0, 0.2])
def test_against_plain_loops(share_of_gaps):
    rng, side = np.random.default_rng(0), 2 * REACH + 3
    scores = rng.normal(size=(2, side, side)).astype(np.float32)
    scores[:, rng.random((side, side)) < share_of_gaps] = np.nan
    scores[:, REACH + 1, REACH] = 0.5
    out = np.empty((9, 3, 3), np.float32)
    multiscale_bands(scores, out)

    def mean(image, row, column, width):
        half = width // 2
        return np.nanmean(image[row - half : row + half + 1, column - half : column + half + 1])

    bands = dict(zip(multiscale_names(2), out[:, 1, 0]))
    for number, image in enumerate(scores, 1):
        detail = np.full(image.shape, np.nan)
        for row, column in np.argwhere(np.isfinite(image[1:-1, 1:-1])) + 1:
            detail[row, column] = abs(image[row, column] - mean(image, row, column, 3))
        for width in (3, 9, 27) if number == 1 else (3, 9):
            roughness = np.log(mean(detail, REACH + 1, REACH, width) + 0.01)
            assert bands.pop(f"PC{number} roughness in {width} pixels") == pytest.approx(
                roughness, abs=1e-5
            )
        for width in (3, 9):
            level = mean(image, REACH + 1, REACH, width)
            assert bands.pop(f"PC{number} mean in {width} pixels") == pytest.approx(level, abs=1e-5)
    assert not bands
