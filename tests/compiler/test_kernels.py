"""The loops themselves, against NumPy: at sizes that need tails, packing, chunks and threads."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu.compiler.backend.runner import IS_X86

SIZES = st.sampled_from([1, 2, 3, 5, 8, 15, 16, 17, 31, 33, 64, 65, 100, 130])
DTYPES = st.sampled_from([np.float32, np.float64])
FEW = settings(max_examples=max(settings().max_examples // 3, 6))


def compiled(f, *arrays):
    jitted = tg.jit(f, force=True)
    result = jitted(*map(tg.tensor, arrays))
    assert jitted.compiled_calls and "in NumPy" not in jitted.source()
    return result.numpy()


def whole_numbers(shape, dtype):
    """Their sums are exact in any order, so results must be equal and not just close."""
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype(dtype)


@FEW
@given(SIZES, SIZES | st.sampled_from([1100, 2503]), SIZES, st.data(), DTYPES)
def test_products(n, k, m, data, dtype):
    batch = data.draw(st.sampled_from([(), (), (3,), (2, 1)]))
    flips = data.draw(st.tuples(*[st.booleans()] * 3))
    a = whole_numbers((*batch, *(n, k)[:: 1 - 2 * flips[0]]), dtype)
    b = whole_numbers(
        (*data.draw(st.sampled_from([(), batch])), *(k, m)[:: 1 - 2 * flips[1]]), dtype
    )

    def f(a, b):
        out = (a.mT if flips[0] else a) @ (b.mT if flips[1] else b) * 2 + np.arange(m, dtype=dtype)
        return out.mT if flips[2] else out

    np.testing.assert_array_equal(compiled(f, a, b), f(a, b), strict=True)


@pytest.mark.parametrize("batch", [(), (2,)])
def test_products_whose_arrays_outgrow_the_cache(batch):
    shapes = (*batch, 140, 530), (140, 520), (530, 520)
    a, b, c = (whole_numbers(shape, np.float32) for shape in shapes)

    def f(a, b, c):
        return a.mT @ b * 2 + c

    np.testing.assert_array_equal(compiled(f, a, b, c), f(a, b, c), strict=True)


@FEW
@given(st.lists(SIZES | st.just(4099), min_size=1, max_size=3), st.data(), DTYPES)
def test_reductions(shape, data, dtype):
    shape = shape if np.prod(shape) < 10**6 else shape[:1]
    x = whole_numbers(shape, dtype)
    order = data.draw(st.permutations(range(len(shape))))
    axes = tuple(data.draw(st.sets(st.sampled_from(order), min_size=1)))
    reduce = data.draw(st.sampled_from([np.sum, np.max, np.min]))

    def f(x):
        return reduce(np.transpose(x, order)[::-1] * 3 - 20, axis=axes) + 1

    np.testing.assert_array_equal(compiled(f, x), f(x), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh", "erf", "sigmoid"])
def test_functions_are_right_to_a_few_units_in_the_last_place(name, dtype):
    info = np.finfo(dtype)
    sizes = np.concatenate(
        [np.geomspace(info.smallest_subnormal, info.max / 2, 3000), np.linspace(0, 12, 3000)]
    )
    edges = [np.inf, np.nan, 1, info.max, *np.linspace(80, 110, 99), *np.linspace(700, 750, 99)]
    x = np.concatenate([sizes, edges, -sizes, np.negative(edges)]).astype(dtype)
    f = getattr(tg, name)
    with np.errstate(over="ignore"):
        want = f(x.astype(np.float64)).numpy().astype(dtype)
    got = tg.jit(f, force=True)(x).numpy()
    np.testing.assert_allclose(got, want, rtol=4 * info.eps, atol=info.tiny, strict=True)


@pytest.mark.parametrize("f", [tg.relu, tg.amax, tg.amin, tg.argmax, tg.sign, tg.softmax])
def test_nan_stays_nan(f):
    x = np.linspace(-1, 1, 37, dtype=np.float32)
    for position in (0, 20, 36):
        spoiled = np.where(np.arange(37) == position, np.nan, x)
        np.testing.assert_array_equal(compiled(f, spoiled), f(spoiled).numpy())


def test_a_zero_gradient_passes_no_nan_through_a_product():
    x = whole_numbers((20, 18), np.float32)
    x[3], x[7, 2] = np.nan, np.inf
    good = np.isfinite(x).all(1, keepdims=True)

    def gradient(w):
        return tg.grad(lambda w: tg.where(good, x @ w, 0.0).sum())(w)

    want = np.repeat(x[good[:, 0]].sum(0)[:, None], 19, 1)
    w = np.ones((18, 19), np.float32)
    np.testing.assert_array_equal(gradient(w), want)
    np.testing.assert_array_equal(compiled(gradient, w), want)


@pytest.mark.skipif(not IS_X86, reason="these are x86 processors")
@pytest.mark.parametrize(
    ("cpu", "threads", "profile"),
    [
        ("x86-64-v3", "3", "default"),
        pytest.param("x86-64-v3", "2", "thorough", marks=pytest.mark.slow),
        pytest.param("x86-64", "5", "thorough", marks=pytest.mark.slow),
    ],
)
def test_other_vector_widths_and_thread_counts(cpu, threads, profile):
    settings = {"TINYGRAD_EDU_CPU": cpu, "TINYGRAD_EDU_THREADS": threads}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not other_vector_widths"]
    environment = {**os.environ, **settings, "HYPOTHESIS_PROFILE": profile}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]


@FEW
@given(SIZES, SIZES, SIZES, st.permutations(range(3)), DTYPES)
def test_operands_in_different_layouts(a, b, c, order, dtype):
    x = whole_numbers((a, b, c), dtype)
    y = whole_numbers(x.transpose(order).shape, dtype)

    def f(x, y):
        return np.transpose(x, order) * y[::-1] - np.transpose(x[:, ::-1], order)

    np.testing.assert_array_equal(compiled(f, x, y), f(x, y), strict=True)


@FEW
@given(st.data(), st.integers(1, 2), st.sampled_from([1, 3, 20]), st.sampled_from([1, 5, 17]))
def test_convolution_and_pooling_with_their_gradients(data, groups, depth, width):
    def pair(low, high):
        return data.draw(st.tuples(*[st.integers(low, high)] * 2))

    how = {"stride": pair(1, 3), "padding": pair(0, 3), "dilation": pair(1, 2), "groups": groups}
    x = whole_numbers(
        (data.draw(st.sampled_from([1, 9])), groups * depth, *pair(13, 19)), np.float32
    )
    w = whole_numbers((groups * width, depth, *pair(1, 4)), np.float32)
    pool = pair(1, 3), pair(1, 2)

    def total(x, w):
        return F.max_pool2d(F.conv2d(x, w, **how).relu(), *pool).sum()

    def f(x, w):
        value, gradients = tg.value_and_grad(total, (0, 1))(x, w)
        return tg.cat([part.flatten() for part in (value, *gradients)])

    np.testing.assert_array_equal(compiled(f, x, w), f(tg.tensor(x), tg.tensor(w)).numpy())
