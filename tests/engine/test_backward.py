import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn, optim


def test_leaves_add_up_and_intermediates_can_be_read():
    x = Value(3)
    assert x.grad is None
    h = x * x
    loss = 2 * h
    loss.backward()
    loss.backward()
    assert (x.grad, h.grad, loss.grad) == (24, 2, 1)
    assert type(x.grad) is type(h.data) is float


def test_a_tensor_takes_a_gradient_of_its_shape():
    x = Value(np.ones(2))
    (x * 2).backward([1, 10])
    assert_array_equal(x.grad, [2, 20])


def test_a_freed_graph_refuses_a_second_walk_and_changes_no_gradient():
    x = Value(3)
    h = x * x
    h.backward(retain_graph=False)
    with pytest.raises(RuntimeError, match="retain_graph"):
        (h + x).backward()
    assert x.grad == 6


def test_no_two_values_share_a_gradient():
    a, b, seed = Value(np.ones(2)), Value(np.ones(2)), np.ones(2)
    total = a + b
    total.backward(seed)
    a.grad[:], seed[:] = 5, 7
    assert b.grad.tolist() == total.grad.tolist() == [1, 1]
    kept = b.grad
    total.backward(seed)
    assert kept.tolist() == [1, 1]


def test_outside_arrays_are_copied_and_data_is_the_values_own():
    source = np.ones(2)
    values = [Value(source), tg.tensor(source), tg.from_numpy(source), tg.as_tensor(source)]
    source[:] = 9
    assert all(x.tolist() == [1, 1] for x in values)
    w = values[0]
    handle, twin = w.data, w.clone()
    first = (w * w).sum()
    handle[0] = 3
    assert (w * w).sum().item() == 10 and twin.tolist() == [1, 1]
    first.backward()
    assert w.grad.tolist() == [2, 2]


def test_the_switches_for_recording():
    x = Value(1)
    for off in (tg.no_grad, tg.inference_mode, lambda: tg.set_grad_enabled(False)):
        with off():
            assert not (x * 2).requires_grad and not tg.is_grad_enabled()
            with tg.enable_grad():
                assert (x * 2).requires_grad
        assert (x * 2).requires_grad
    for decorator in (tg.no_grad, tg.no_grad(), tg.inference_mode, tg.inference_mode()):
        assert not decorator(lambda: x * 2)().requires_grad
    tg.set_grad_enabled(False)
    untracked = x * 2
    tg.set_grad_enabled(True)
    assert not untracked.requires_grad and (x * 2).requires_grad


def test_dropping_the_result_frees_the_graph_without_the_collector():
    gc.disable()
    try:
        x = Value(np.ones(3))
        h = x.exp()
        saved, loss = weakref.ref(h._array()), (h * h).sum()
        loss.backward()
        del h
        assert saved() is not None
        del loss
        assert saved() is None
    finally:
        gc.enable()


@pytest.fixture
def traced_memory():
    tracemalloc.start()
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()


@pytest.mark.parametrize("steps", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_memory_is_flat_over_training_steps(steps, traced_memory):
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
    opt = optim.Adam(model.parameters())
    x, y, state = tg.randn(16, 4), tg.randint(3, (16,)), tg.zeros(16, 4)
    for step in range(100 + steps):
        if step == 100:
            gc.collect()
            before, _ = traced_memory()
        opt.zero_grad()
        state = state.detach()
        F.cross_entropy(model(x + state), y).backward()
        opt.step()
    gc.collect()
    assert traced_memory()[0] - before < 8000


def chain_of(count):
    x = y = Value(1)
    for _ in range(count):
        y = y + x
    y.backward()
    assert x.grad == count + 1


@pytest.mark.slow
def test_a_million_ops_take_under_400_mb(traced_memory):
    chain_of(1_000_000)
    assert traced_memory()[1] < 400e6


def test_filling_row_by_row_keeps_few_copies(traced_memory):
    x, out = Value(np.ones(1000)), tg.zeros(100, 1000, dtype=tg.float64)
    for i in range(100):
        out[i] = x * i
    out.sum().backward()
    assert x.grad[0] == 4950 and traced_memory()[1] < 10 * 800_000


def test_a_pair_of_floats_behaves_as_any_node():
    a, b = Value(3.0), Value(0.0)
    (a / b).backward()
    assert (a.grad, b.grad) == (np.inf, -np.inf)
    a, b = Value(1e-200), Value(1e-320)
    tg.where(False, a / b, a * a).backward()  # the branch not taken overflows
    assert (a.grad, b.grad) == (2e-200, 0)
    product = a * b
    product.backward(retain_graph=False)
    with pytest.raises(RuntimeError, match="freed"):
        product.backward()
