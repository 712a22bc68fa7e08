"""Indices by hand, components against the SVD, and windows against brute force."""

import numpy as np
import pytest
from scipy import ndimage

from landclass.core.prepare import indices
from landclass.core.prepare.components import Components, cross_products
from landclass.core.prepare.indices import Index
from landclass.core.prepare.neighbourhoods import box_sums, buffered


def test_each_index_by_hand():
    pixel = {"blue": 0.04, "green": 0.1, "red": 0.1, "nir": 0.5, "swir1": 0.3, "swir2": 0.2}
    expected = {
        Index.NDVI: 2 / 3,
        Index.EVI: 1 / 1.8,
        Index.NDWI: -2 / 3,
        Index.MNDWI: -0.5,
        Index.NDBI: -0.25,
        Index.NBR: 3 / 7,
        Index.SAVI: 0.6 / 1.1,
    }
    out = np.empty((len(expected), 1))
    indices.compute(list(expected), {name: np.array([value]) for name, value in pixel.items()}, out)
    assert out[:, 0] == pytest.approx(list(expected.values()))


def test_a_reflectance_below_zero_does_not_make_an_index_explode():
    out = np.empty((1, 1))
    indices.compute([Index.NDVI], {"nir": np.array([0.011]), "red": np.array([-0.01])}, out)
    assert out[0, 0] == 1


def test_components_from_two_blocks_are_those_of_the_svd():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 4)) + 100
    products = sum(cross_products(block, values[0]) for block in np.split(values, [123]))
    components, scores = Components.fit(products, values[0], 2, False), np.empty((2, 500))
    components.project(values, scores)
    left, singular, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    assert np.allclose(np.abs(scores.T), np.abs(left * singular)[:, :2], atol=1e-4)
    assert components.shares == pytest.approx((singular**2 / np.sum(singular**2))[:2])


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (7, 6)])
def test_box_sums(shape):
    image = np.random.default_rng(0).integers(0, 9, (9, 11))
    windows = np.lib.stride_tricks.sliding_window_view(image, shape)
    assert np.array_equal(box_sums(image, *shape), windows.sum(axis=(2, 3)))


@pytest.mark.parametrize("radius", [0, 1, 5])
def test_a_buffer_is_round(radius):
    mask = np.random.default_rng(0).random((30, 40)) < 0.01
    assert np.array_equal(buffered(mask, radius), ndimage.distance_transform_edt(~mask) <= radius)
