import numpy as np
import pytest

from landclass.core import matmul


@pytest.mark.parametrize("blas", [True, False])
@pytest.mark.parametrize("shape", [(0, 3), (5, 1), (1000, 48), (30, 150)])
def test_scatter_is_the_sum_of_the_rows_outer_products(shape, blas, monkeypatch):
    monkeypatch.setattr(matmul, "has_fast_matmul", lambda: blas)
    rows = np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)
    expected = sum((np.outer(row, row) for row in rows), np.zeros((shape[1], shape[1])))
    assert np.array_equal(matmul.scatter(rows), expected)


@pytest.mark.parametrize("k, d, n", [(3, 2, 5), (20, 7, 5000), (1003, 201, 70), (9, 2000, 33)])
def test_multiplying_in_pieces_gives_the_whole_product(k, d, n):
    rng = np.random.default_rng(0)
    left, right, out = rng.integers(9, size=(k, d)), rng.integers(9, size=(d, n)), np.empty((k, n))
    matmul.multiply(left.astype(float), right.astype(float), out)
    assert np.array_equal(out, left @ right)


@pytest.mark.parametrize("k, d, n", [(3, 2, 5), (96, 201, 64), (101, 128, 129), (9, 2000, 33)])
def test_a_product_by_rows_is_the_whole_product_for_transposed_matrices_too(k, d, n):
    rng = np.random.default_rng(0)
    left, right = rng.integers(9, size=(d, k)).T, rng.integers(9, size=(d, n))
    out = np.empty((k, n))
    matmul.product(left.astype(float), right.astype(float), out)
    assert np.array_equal(out, left @ right)
    assert np.array_equal(matmul.product(left.astype(float), right.astype(float)), out)
