import itertools

import pytest

import tinygrad_edu as tg
from tinygrad_edu.bench import profile, time_step, timing


def test_the_first_call_is_timed_apart(monkeypatch):
    clock, costs = [0], itertools.chain([3], itertools.repeat(0.25))
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[-1])
    measured = time_step(lambda costs: clock.append(clock[-1] + next(costs)), costs)
    assert (measured.first_call, measured.seconds) == (3, 0.25)
    assert repr(measured).startswith("250 ms a call")


def test_a_compiled_step_is_profiled_by_kernel():
    pytest.importorskip("llvmlite")
    step = tg.jit(lambda x: (x.exp() + 1).tanh(), force=True)
    (row,) = profile(step, tg.ones(64), seconds=0.01).rows
    assert "exp" in row.name and "tanh" in row.name and row.seconds > 0


@pytest.mark.parametrize("retain_graph", [True, False])
def test_an_eager_profile_has_each_op_and_the_rules_that_ran(retain_graph):
    w = tg.randn(3, 2, requires_grad=True)

    def step(x):
        w.grad = None
        w.exp()  # no gradient comes this way
        (x @ w).tanh().tanh().backward(tg.ones(4, 2), retain_graph)

    found = profile(step, tg.ones(4, 3), seconds=0.01)
    assert {row.name: row.calls for row in found.rows} == {
        "exp (3, 2)": 1,
        "matmul (4, 3) (3, 2)": 1,
        "matmul (4, 3) (3, 2) backward": 1,
        "tanh (4, 2)": 2,
        "tanh (4, 2) backward": 2,
    }
    assert "the whole step" in repr(found)
