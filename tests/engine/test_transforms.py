import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tinygrad_edu import Value

X = np.array([0.5, -1.0, 2.0])
A = np.arange(6.0).reshape(2, 3)


def test_grad_nests_to_any_order():
    f = tg.sin
    for expected in (np.cos(1), -np.sin(1), -np.cos(1), np.sin(1)):
        f = tg.grad(f)
        assert f(1.0) == pytest.approx(expected) and type(f(1)) is float


def test_an_inner_derivative_is_not_confused_with_an_outer_one():
    assert tg.grad(lambda x: x * tg.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert tg.grad(lambda x: x * tg.grad(lambda y: x * y)(x))(3.0) == 6


def test_value_and_grad_with_several_and_nested_arguments():
    def f(params, scale, power=2):
        return ((params["w"] @ params["xs"][0]) ** power).sum() * scale

    value, (by_params, by_scale) = tg.value_and_grad(f, (0, 1))({"w": A, "xs": [X]}, 3, power=1)
    assert value == 3 * by_scale == 3 * (A @ X).sum()
    assert_allclose(by_params["w"], 3 * np.stack([X, X]))
    assert_allclose(by_params["xs"][0], 3 * A.sum(0))


def test_jacobian_hessian_and_jvp():
    def f(x):
        return (A @ x).tanh()

    expected = (1 - np.tanh(A @ X) ** 2)[:, None] * A
    assert_allclose(tg.jacobian(f)(X), expected)
    value, change = tg.jvp(f, (X,), (X + 1,))
    assert_allclose([value, change], [np.tanh(A @ X), expected @ (X + 1)])
    assert_allclose(tg.hessian(lambda x: ((A @ x) ** 2).sum())(X), 2 * A.T @ A)
    assert tg.jacobian(lambda a: a.T)(A).shape == (3, 2, 2, 3)
    assert tg.jacobian(lambda x: x[:0])(X).shape == (0, 3)


def test_a_hessian_vector_product_both_ways():
    gradient = tg.grad(lambda x: (x**3).sum())
    assert_allclose(tg.jvp(gradient, (X,), (X,))[1], 6 * X * X)
    assert_allclose(tg.grad(lambda x: tg.jvp(lambda x: (x**3).sum(), (x,), (X,))[1])(X), 6 * X * X)


def test_a_function_that_ignores_its_argument_has_zero_gradient():
    assert tg.grad(lambda x: 3.0)(X).tolist() == [0, 0, 0]
    assert tg.hessian(tg.sum)(X).tolist() == [[0] * 3] * 3
    assert tg.jvp(lambda x: 3.0, (X,), (X,)) == (3, 0)


def test_a_gradient_stays_in_the_graph_of_the_weights_behind_it():
    w = Value(2)
    slope = tg.grad(lambda x: w * x * x)(3.0)
    assert slope.item() == 12 and w.grad is None
    slope.backward()
    assert w.grad == 6


def test_transforms_work_under_no_grad_and_keep_float32():
    with tg.no_grad():
        found = tg.hessian(lambda x: (x**3).sum())(X.astype(np.float32))
    assert_allclose(found, np.diag(6 * X).astype(np.float32), strict=True)


def test_a_result_can_be_written_to_without_harm():
    first, second = tg.grad(lambda a, b: ((a + b) * X).sum(), (0, 1))(X, X)
    first[:] = 0
    assert_allclose(second, X)


def test_autograd_grad_with_several_outputs_and_an_intermediate():
    x, unused = Value(X), Value(1)
    h = x * 2
    outputs, seeds = [h**2, h.sum()], [tg.ones(3), None]
    by_x, by_h, nothing = tg.autograd.grad(outputs, [x, h, unused], seeds, allow_unused=True)
    assert_allclose([by_x.data, by_h.data], [8 * X + 2, 4 * X + 1])
    assert nothing is None and x.grad is None and not by_x.requires_grad


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: tg.grad(tg.exp)(X), r"scalar result.*\(3,\).*jacobian"),
        (lambda x: tg.grad(tg.sum, 1)(X), "argnums=1"),
        (lambda x: tg.grad(lambda x: None)(X), "real numbers"),
        (lambda x: tg.jvp(tg.exp, (X,), (A,)), r"\(3,\).*\(2, 3\)"),
        (lambda x: tg.autograd.grad(x * 2, x), "needs a scalar"),
        (lambda x: tg.autograd.grad(x * 2, x, tg.ones(2)), r"shape \(3,\)"),
        (lambda x: tg.autograd.grad(x.sum(), Value(1)), "allow_unused"),
        (lambda x: tg.autograd.grad(x.sum(), tg.ones(1)), "not tracked"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        call(Value(X))
