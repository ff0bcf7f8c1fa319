"""Forwards that take a path of their own for float32, or for large arrays."""

import numpy as np
import pytest
import scipy.special

import tinygrad_edu as tg


def test_float32_erf_is_within_a_few_roundings_everywhere():
    x = np.concatenate([np.linspace(0, 12, 200_001), np.geomspace(1e-30, 3e38, 5000), [np.inf]])
    x = np.concatenate([x, -x, [np.nan]]).astype(np.float32)
    ours = tg.erf(tg.tensor(x)).numpy()
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, scipy.special.erf(x.astype(np.float64)), rtol=4e-7, atol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_relu_of_a_large_array(dtype):
    x = np.tile(np.array([-np.inf, -1, 0, 2, np.inf, np.nan], dtype), 5000)
    expected = np.tile(np.array([0, 0, 0, 2, np.inf, np.nan], dtype), 5000)
    np.testing.assert_array_equal(tg.tensor(x).relu().numpy(), expected, strict=True)


def test_where_between_large_float32_arrays():
    random = np.random.default_rng(0)
    a, b = random.choice(np.float32([-np.inf, -1.5, 0, 2, np.nan]), (2, 100, 100))
    condition = random.random((2, 1, 100)) < 0.5
    ours = tg.where(condition, a, b[0]).numpy()
    np.testing.assert_array_equal(ours, np.where(condition, a, b[0]), strict=True)
