import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_edu as tg
from tests.support import checks
from tests.support.modes import in_both_modes
from tests.support.table import Call
from tinygrad_edu import Value, ops

X = np.array([0.5, -1.0, 2.0])
hypot = tg.define_op(
    "hypotenuse", np.hypot, lambda g, out, a, b: g * a / out, lambda g, out, a, b: g * b / out
)


@pytest.mark.parametrize("shapes", [((), ()), ((3,), ()), ((2, 1), (3,))])
def test_rules_broadcast_and_give_second_derivatives(shapes):
    call = Call(lambda lib, a, b: hypot(a, b), *(tg.randn(s).double().numpy() for s in shapes))
    checks.check_first_order(call)
    checks.check_second_order(call)
    checks.check_float32(call)


def test_it_is_not_listed_as_built_in_and_takes_raw_data():
    assert "hypotenuse" not in ops.PRIMITIVES and hypot(3.0, 4.0) == 5


@in_both_modes
def test_rules_may_use_any_numpy_and_state(run):
    scale = [2.0]
    sinc = tg.define_op(
        "scaled", lambda x: x * scale[0], lambda g, out, x: np.polyval(scale, x) * g
    )

    def step(x):
        y = sinc(x * x)
        y.sum().backward()
        return y

    for scale[0] in (2.0, 3.0):
        assert_allclose(run(step, x := Value(X)).data, scale[0] * X * X)
        assert_allclose(x.grad, 2 * scale[0] * X)


def test_a_missing_rule_passes_no_gradient_and_a_branch_not_taken_no_nan():
    root = tg.define_op("root", lambda x, k: k * np.sqrt(x), lambda g, out, x, k: g * k / out, None)
    x, k = Value([-1, 1]), Value(1)
    root(x, k)[1].backward()
    assert x.grad.tolist() == [0, 1] and k.grad is None


def test_the_forward_cannot_alter_the_graph():
    buffer = np.zeros(3)
    reusing = tg.define_op("twice", lambda x: np.add(x, x, out=buffer), lambda g, out, x: 2 * g)
    first = reusing(Value(X))
    reusing(Value(X + 1))
    assert_allclose(first.data, 2 * X)
    with pytest.raises(ValueError, match="read-only"):
        tg.define_op("wipe", lambda x: x.fill(0), None)(Value(X))


@pytest.mark.parametrize(
    "rule, message",
    [
        (lambda g, out, x: g[:2], r"bad: the rule for input 0 returned shape \(2,\).*\(3,\)"),
        (lambda g, out, x: g.sum(), r"returned shape \(\)"),
        (lambda g, out, x: None, "returned None"),
    ],
)
def test_a_bad_rule_is_named_and_changes_no_gradient(rule, message):
    x = Value(X)
    with pytest.raises(ValueError, match=message):
        (tg.define_op("bad", np.exp, rule)(x) + x).sum().backward()
    assert x.grad is None


def test_the_wrong_number_of_inputs():
    with pytest.raises(TypeError, match="hypotenuse has rules for 2 inputs, but got 1"):
        hypot(Value(1))
