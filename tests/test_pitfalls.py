"""Inputs on which other engines go wrong, with the right results. Warnings are errors."""

import copy
import math
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.modes import in_both_modes
from tinygrad_edu import Value, nn, optim

pytestmark = pytest.mark.filterwarnings("error")
INF, NAN = math.inf, math.nan


def differentiate(run, f, x):
    def step(x):
        y = f(x)
        y.sum().backward()
        return y

    x = x if isinstance(x, Value) else Value(x)
    return run(step, x).data, x.grad


def repeated_assignment(x):
    y = tg.zeros(2, dtype=tg.float64)
    y[[0, 0, 1]] = x
    return y * [1, 10]


def write_through_a_view(x):
    y = x * 1
    y.reshape(2, 2).T[0] *= 10
    return y


def bce(p, y):
    return F.binary_cross_entropy(p, np.array(y, float))


# For each: the function, its input, its value (None: any), and the gradient of the value's sum.
ROWS = {
    "repeated indices": (lambda x: x[[2, 0, 2, 2]] * [1, 2, 3, 4], [1, 1, 1], None, [2, 0, 8]),
    "ties share": (lambda x: tg.maximum(x, x) + 10 * tg.stack([x, x, x]).max(), 3, 33, 11),
    "powers at 0": (lambda x: 5 * x**0 + 2 * x**1 + x**2, 0, 5, 2),
    "tensor powers at 0": (lambda x: x ** np.array([0.0, 1, 2]), [0, 0, 0], [1, 0, 0], [0, 1, 0]),
    "base 0": (lambda x: 0.0**x, [0, 2], [1, 0], [0, 0]),
    "negative root": (lambda x: x**0.5, -4.0, NAN, NAN),
    "negative fractional power": (lambda x: x**0.3, -4.0, NAN, NAN),
    "norm at 0": (lambda x: x.norm() ** 2 + x.sum(), [0, 0, 0], 0, [1, 1, 1]),
    "p-norm at 0": (lambda x: x.norm(3) + x.norm(1) + x.norm(0.5), [0, 0], 0, [0, 0]),
    "std at 0": (lambda x: x.std(), [2, 2, 2], 0, [0, 0, 0]),
    "branch not taken": (
        lambda x: tg.where(x > 1, x.sqrt(), 3 * x), [-1, 0, 4], [-3, 0, 2], [3, 3, 0.25]
    ),
    "scalar branch not taken": (lambda x: tg.where(x > 1, x.log() / x, 3 * x), 0, 0, 3),
    "entry not picked": (lambda x: x.log()[1], [0, 2], math.log(2), [0, 0.5]),
    "row not picked": (
        lambda x: (np.array([[NAN, INF], [1, 2]]) @ x)[1], [1, 1], 3, [1, 2]
    ),
    "a true infinity": (tg.sqrt, 0, 0, INF),
    "root squared": (lambda x: x.sqrt() ** 2, 0, 0, 0),
    "scalar limits": (lambda x: tg.stack([1 / x, -x.log(), (x + 1000).exp()]), 0, [INF] * 3, NAN),
    "array times scalar": (lambda x: np.array([1.0, 4.0]) * x, 1, [1, 4], 5),
    "integer over integer": (lambda x: x / 4, 3, 0.75, 0.25),
    "sigmoid": (tg.sigmoid, [-800, 800], [0, 1], [0, 0]),
    "scalar sigmoid": (tg.sigmoid, -800, 0, 0),
    "tanh": (tg.tanh, [-800, 800], [-1, 1], [0, 0]),
    "softplus": (F.softplus, [-800, 800], [0, 800], [0, 1]),
    "logsumexp": (tg.logsumexp, [-800, 800], 800, [0, 1]),
    "logits behind a sigmoid": (lambda z: bce(z.sigmoid(), [1, 0]), [-40, 40], 40, [-0.5, 0.5]),
    "logits behind a view": (
        lambda z: bce(z.sigmoid().squeeze(), [1, 0]), [[-800], [800]], 800, [[-0.5], [0.5]]
    ),
    "probabilities of 0 and 1": (lambda p: bce(p, [0, 1, 1]), [0, 1, 0.5], 0.231049, None),
    "softmax of -inf": (
        lambda x: x.softmax(1) * [1, 2], [[-INF, -INF], [0, 0]], [[0, 0], [0.5, 1]],
        [[0, 0], [-0.25, 0.25]],
    ),
    "masked cross-entropy": (
        lambda x: F.cross_entropy(x, [0]), [[1000, -INF, 1000]], math.log(2), [[-0.5, 0, 0.5]]
    ),
    "prod at zeros": (lambda x: x.prod(1), [[0, 2, 3], [0, 0, 3]], [0, 0], [[6, 0, 0], [0] * 3]),
    "the last write wins": (repeated_assignment, [1, 2, 3], [2, 30], [0, 1, 10]),
    "write through a view": (write_through_a_view, [1, 2, 3, 4], [10, 2, 30, 4], [10, 1, 10, 1]),
}  # fmt: skip


@in_both_modes
@pytest.mark.parametrize("name", ROWS)
def test_value_and_gradient(name, run):
    f, x, *expected = ROWS[name]
    for found, right in zip(differentiate(run, f, x), expected):
        assert not np.iscomplexobj(found)
        if right is not None:
            assert_allclose(found, right, rtol=1e-6, atol=1e-12)


@in_both_modes
def test_a_deep_chain(run):
    def chain(x):
        y = x
        for _ in range(1500):
            y = y + x
        return y

    assert differentiate(run, chain, 1) == (1501, 1501)


@in_both_modes
def test_a_second_backward_through_a_shared_node(run):
    def step(x):
        h = x * x
        (3 * h).backward()
        x.grad = 0
        (5 * h).backward()

    run(step, x := Value(2))
    assert x.grad == 20


@in_both_modes
def test_a_second_derivative_where_the_first_is_0(run):
    def slope(x):
        return tg.autograd.grad((x.exp() - 1) ** 2, x, create_graph=True)[0]

    assert differentiate(run, slope, 0) == (0, 2)
    assert tg.grad(tg.grad(lambda x: (x.exp() - 1) ** 2))(0.0) == 2


@in_both_modes
def test_later_writes_do_not_reach_the_graph(run):
    def step(x, w):
        c, mask, index = np.array([2.0, 3.0]), np.array([True, False]), np.array([0, 0])
        y = (x * c).sum() + tg.where(mask, 10 * x, 0).sum() + 100 * x[index].sum() + w * w
        c[:], mask[:], index[:] = 9, True, 1
        w.data -= 1
        x.data[0] = 7
        y.backward()

    run(step, x := Value([1, 1]), w := Value(3))
    assert_array_equal(x.grad, [212, 3])
    assert (w.grad, w.data, x.data[0]) == (6, 2, 7)


@in_both_modes
@pytest.mark.parametrize("f", [tg.max, tg.mean, tg.std, lambda x: x * 0.5, lambda x: 2**x])
def test_float32_stays_float32(f, run):
    value, gradient = differentiate(run, f, np.array([1, 2], np.float32))
    assert value.dtype == gradient.dtype == np.float32


def test_integers_have_no_gradient():
    integers = Value(np.array([1, 2]))
    asking = [
        lambda: Value(np.array([1, 2]), requires_grad=True),
        lambda: integers.grad,
        integers.sum().backward,
        lambda: tg.grad(tg.sum)(np.array([1, 2])),
    ]
    for ask in asking:
        with pytest.raises(TypeError, match="int64"):
            ask()


@in_both_modes
def test_a_sigmoid_keeps_its_own_gradient_and_its_logits(run):
    def step(z):
        p = z.sigmoid()
        bce(p, [1, 0]).backward()
        with tg.no_grad():
            return p.grad.copy(), bce((z + 100).sigmoid(), [0, 0])

    by_probability, untracked = run(step, Value([0, 0]))
    assert_allclose(by_probability, [-1, 1])  # dL/dp, whichever path the logits' gradient takes
    assert untracked.item() == pytest.approx(100)


def test_a_changed_sigmoid_forgets_its_logits():
    for change in (lambda p: p.data.fill(0.25), lambda p: p.fill_(0.25), lambda p: p[:].mul_(0.5)):
        p = tg.zeros(1, dtype=tg.float64).sigmoid()
        change(p)
        assert bce(p, [1]).item() == pytest.approx(math.log(4))


@pytest.mark.parametrize("label", [-1, 3])
@pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss])
def test_a_label_out_of_range(loss, label):
    with pytest.raises(IndexError, match=rf"label {label} .* 0 to 2"):
        loss(Value(np.zeros((1, 3))), [label])


@pytest.mark.parametrize("loss", [F.mse_loss, F.l1_loss, F.binary_cross_entropy])
def test_a_column_against_a_vector(loss):
    with pytest.raises(ValueError, match=r"\(3, 1\).*\(3,\).*reshape"):
        loss(Value(np.zeros((3, 1))), np.zeros(3))


@in_both_modes
def test_a_step_counts_once_and_leaves_snapshots_alone(run):
    model = nn.Linear(1, 1)
    best, before = model.state_dict(), model.weight.item()
    opt = optim.SGD([model.weight, model.weight], lr=0.5)

    def step():
        model.weight.sum().backward()
        opt.step()

    run(step)
    assert model.weight.item() == pytest.approx(before - 0.5)
    assert best["weight"].item() == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_model_that_holds_an_output(duplicate):
    model = nn.Linear(1, 1)
    model.cached = model(np.ones((1, 1)))
    twin, before = duplicate(model), model.weight.item()
    twin(np.ones((1, 1))).sum().backward()
    optim.SGD(twin.parameters(), lr=1).step()
    assert twin.weight.item() == pytest.approx(before - 1)
    assert model.weight.item() == before and model.weight.grad is None


def test_no_grad_in_another_thread():
    entered, done = threading.Event(), threading.Event()

    def other():
        with tg.no_grad():
            entered.set()
            done.wait()

    (thread := threading.Thread(target=other)).start()
    entered.wait()
    tracked = (Value(1) * 2).requires_grad
    done.set()
    thread.join()
    assert tracked
