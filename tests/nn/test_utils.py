import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value
from tinygrad_edu.nn.utils import clip_grad_norm_, clip_grad_value_


@pytest.mark.parametrize("jitted", [False, True])
@pytest.mark.parametrize(
    ("clip", "norm", "expected"),
    [
        (lambda ps: clip_grad_norm_(ps, 6.5), 13, [1.5, -2, 6]),
        (lambda ps: clip_grad_norm_(ps + ps, 20), 13, [3, -4, 12]),
        (lambda ps: clip_grad_norm_(iter(ps), 3, norm_type="inf"), 12, [0.75, -1, 3]),
        (lambda ps: clip_grad_norm_(ps[0], 1, norm_type=1), 7, [3 / 7, -4 / 7, 12]),
        (lambda ps: clip_grad_value_(ps, 3.5), None, [3, -3.5, 3.5]),
    ],
)
def test_clipping(clip, norm, expected, jitted):
    a, b, unused = Value(np.ones(2, np.float32)), Value(1.0), Value(1.0)

    def step():
        ((a * [3, -4]).sum() + b * 12).backward()
        return clip([a, b, unused])

    found = (tg.jit(step, force=True) if jitted else step)()
    assert norm == (None if found is None else found.item())
    np.testing.assert_allclose([*a.grad, b.grad], expected, rtol=1e-6)
    assert (a.grad.dtype, type(b.grad), unused.grad) == (np.float32, float, None)
    assert a.grad.flags.writeable


def test_a_gradient_read_before_clipping_is_not_changed():
    w = Value(np.ones(2))
    (w * 10).sum().backward()
    before = w.grad
    clip_grad_norm_(w, 1)
    assert before.tolist() == [10, 10]


def test_a_norm_that_is_not_finite_can_be_an_error():
    w = Value(np.ones(2))
    w.grad = [1, np.inf]
    with pytest.raises(RuntimeError, match="inf"):
        clip_grad_norm_(w, 1, error_if_nonfinite=True)
    assert w.grad.tolist() == [1, np.inf]
