import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn


def test_the_first_bad_value_is_named_with_its_line():
    x = Value([1.0, -2.0])
    with pytest.raises(tg.AnomalyError) as caught, tg.detect_anomaly():
        y = (x.log() * 2).exp()
        y.sum()
    assert (caught.value.op, caught.value.phase) == ("log", "forward")
    assert "log gave nan at [1], from -2" in str(caught.value)
    assert "y = (x.log() * 2).exp()" in str(caught.value) and __file__ in str(caught.value)


def test_a_scalar_on_the_last_line_of_the_block():
    with pytest.raises(tg.AnomalyError, match="div gave inf, from 1 and 0"), tg.detect_anomaly():
        1 / Value(0.0)


@pytest.mark.parametrize(
    "differentiate", [lambda f, x: f(x).backward(), lambda f, x: tg.grad(f)(x)]
)
def test_a_bad_gradient_is_traced_to_the_line_that_made_its_op(differentiate):
    def length(x):
        root = (x * x).sum().sqrt()
        return root * 3

    x = Value([0.0, 0.0])
    with pytest.raises(tg.AnomalyError, match="rule of sqrt gave inf") as caught:  # noqa: SIM117
        with tg.detect_anomaly():
            differentiate(length, x)
    assert caught.value.phase == "backward" and "root = " in str(caught.value.line)
    assert x.grad is None


def test_nan_in_the_data_is_blamed_on_the_data_even_under_jit():
    model = nn.Linear(2, 1)
    step = tg.jit(lambda x: model(x).sum())
    with pytest.raises(tg.AnomalyError, match="linear .* it was given NaN"), tg.detect_anomaly():
        step(np.array([[1.0, np.nan]]))


def test_what_is_handled_raises_no_alarm():
    x, mask = Value([[0.0, 1.0], [4.0, 1.0]]), np.array([[0, -np.inf], [0, 0]])
    with tg.detect_anomaly():
        loss = tg.where(x > 0, x.log(), 0.0).sum()
        scores = x + mask
        loss = loss + scores.softmax(1)[0, 0]
        loss = loss + F.binary_cross_entropy(x[0], [0, 1])
        loss.backward()
    assert np.isfinite(x.grad).all()
    assert np.isnan(Value(-1.0).log().item())  # and it is off again
