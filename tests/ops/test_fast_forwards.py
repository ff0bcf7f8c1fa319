"""Forwards that take a path of their own for float32, or for large arrays."""

import itertools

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


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_where_between_a_large_array_and_a_number(dtype):
    x = np.random.default_rng(0).choice(np.array([-np.inf, -1.5, 0, 2, np.nan], dtype), (100, 100))
    for pair in [(x, 0.1), (-np.inf, x), (x, x.T)]:
        ours = tg.where(x > 0, *pair).numpy()
        np.testing.assert_array_equal(ours, np.where(x > 0, *pair), strict=True)
    np.testing.assert_array_equal(tg.clamp(x, -1, 0.7).numpy(), x.clip(-1, 0.7), strict=True)


@pytest.mark.parametrize("shape", [(3, 5, 7), (2, 1500, 3), (20_001, 2, 2)])
def test_sums_over_any_axes_of_any_layout(shape):
    x = np.random.default_rng(0).normal(size=shape)
    every_axes = [axes for n in (1, 2, 3) for axes in itertools.combinations(range(3), n)]
    for order, axes, keepdims in itertools.product(
        itertools.permutations(range(3)), every_axes, (False, True)
    ):
        ours = tg.tensor(x).permute(order).sum(axes, keepdims).numpy()
        expected = x.transpose(order).sum(axes, keepdims=keepdims)
        np.testing.assert_allclose(ours, expected, atol=1e-10, strict=True)


def test_a_long_float32_column_does_not_drift():
    np.testing.assert_allclose(tg.full((1_500_000, 2), 0.1).sum(0).numpy(), 150_000, rtol=2e-5)


def test_repeated_long_rows_add_up():
    table = tg.zeros(3, 2, 300, requires_grad=True)
    upstream = np.random.default_rng(0).random((2, 2, 2, 300), np.float32)
    table[tg.tensor([[2, 0], [2, 2]])].backward(upstream)
    (a, b), (c, d) = upstream
    np.testing.assert_allclose(table.grad, [b, 0 * b, a + c + d], rtol=1e-6)


@pytest.mark.parametrize("n", [-2, -1.5, -0.5, 0.5, 1, 2.5, 3])
def test_small_powers_are_the_same_under_jit_at_zeros_and_infinities(n):
    x = tg.tensor([-np.inf, -2.0, -0.0, 0.0, 2.0, np.inf])
    compiled = tg.jit(lambda x: x**n, force=True)(x)
    np.testing.assert_allclose(compiled.numpy(), (x**n).numpy(), rtol=1e-6)
