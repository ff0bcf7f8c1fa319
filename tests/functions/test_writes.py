import contextlib

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import tinygrad_edu as tg
from tests.support.modes import in_both_modes
from tests.support.rows_movement import advanced_key, integers_first
from tests.support.table import Draw
from tinygrad_edu import Value, nn


@settings(max_examples=150)
@given(st.data(), st.sampled_from(["constant", "computed", "parameter"]))
def test_a_write_through_views_reaches_every_source_as_in_numpy(data, kind):
    draw = Draw(data.draw)
    mirrors = [draw.array(draw.shape(1, empty=False))]
    values = [Value(mirrors[0], kind != "constant")]
    values = [values[0] * 1] if kind == "computed" else values
    earlier, before = values[0].clone(), mirrors[0].copy()
    for _ in range(draw.integer(0, 3)):
        mirror, value = mirrors[-1], values[-1]
        key = draw(arrays.basic_indices(mirror.shape, min_dims=1))
        steps = [lambda x, key=key: x[key], lambda x: x.T]
        step = draw.choice(*steps, lambda x: x.reshape(1, -1))
        mirrors.append(step(mirror))
        values.append(step(value))
    mirror, value = mirrors[-1], values[-1]
    key = draw(arrays.basic_indices(mirror.shape))
    key = advanced_key(draw, mirror.shape) if mirror.size and draw.flag() else key
    part, rest = integers_first(mirror, key)
    new, adds = draw.array(draw.within(part[rest].shape)), draw.flag()
    with tg.no_grad() if kind == "parameter" else contextlib.nullcontext():
        for target, index in ((part, rest), (value, key)):
            if adds:
                target[index] += new
            else:
                target[index] = new
    for mirror, value in zip(mirrors, values):
        assert_array_equal(value.numpy(), mirror)
    assert_array_equal(earlier.numpy(), before)
    assert values[0].requires_grad == (kind != "constant")


@in_both_modes
def test_writes_to_a_parameter_under_no_grad(run):
    w = nn.Parameter(np.ones((2, 2)))

    def step():
        loss = (w * w).sum()
        w.detach()[0].mul_(3)
        with tg.no_grad():
            w[1, 1] = 5
            w.add_(1)
        loss.backward()

    run(step)
    assert w.tolist() == [[4, 4], [2, 6]] and w.is_leaf and w.grad.tolist() == [[2, 2], [2, 2]]


def test_a_view_outlives_its_base():
    base = tg.zeros(4)
    matrix = base.view(2, 2)
    row = matrix[0]
    del base
    row += 1
    assert matrix.tolist() == [[1, 1], [0, 0]]


VIEWS = [
    lambda x: x[1:] if len(x) > 1 else x[:],
    lambda x: x[:, ::2],
    lambda x: x.T,
    lambda x: x.reshape(1, -1),
    lambda x: x.diagonal()[None],
]
WRITES = [
    lambda x, w: x.mul_(2),
    lambda x, w: x.add_(w),
    lambda x, w: x.__setitem__(0, w * 3),
    lambda x, w: x.__setitem__([-1], 5),
    lambda x, w: x.__setitem__(0, x[-1].clone()),
    lambda x, w: x[0].sub_(1),
    lambda x, w: x.sum().item(),
]


@in_both_modes
@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(VIEWS + WRITES)), max_size=10))
def test_any_order_of_views_and_writes_gives_pytorchs_numbers(run, torch, program):
    def outcome(lib):
        w = lib.tensor(0.5, dtype=lib.double, requires_grad=True)
        values = [lib.arange(12, dtype=lib.double).reshape(3, 4) + 1]
        for which, action in program:
            x = values[which % len(values)]
            if action in VIEWS:
                values.append(action(x))
            else:
                action(x, w)
        sum([(x * x).sum() for x in values], w * 2).backward()
        return [x.tolist() for x in values], w.grad.item() if lib is torch else w.grad

    try:
        expected = outcome(torch)
    except RuntimeError as error:  # PyTorch refuses a write to a view that is older than the graph
        assert "a leaf Variable" in str(error)
        reject()
    assert run(outcome, tg) == expected


@in_both_modes
def test_a_view_follows_a_write_to_its_base(run):
    x = tg.zeros(2, 2)
    flat, row, detached, copy = x.view(-1), x[1], x.detach(), x.T.reshape(-1)

    def step():
        x[1] = tg.ones(2) * 3
        return tg.ones(2) * 2 + row

    assert run(step).tolist() == [5, 5]
    assert flat.tolist() == [0, 0, 3, 3] and detached.equal(x) and not copy.any()


def test_a_view_that_is_held_does_not_make_each_write_copy_the_base():
    x = tg.zeros(3, 100)
    flat, address = x.view(-1), x._array().ctypes.data
    for i in range(3):
        x[i] = i
        assert flat[100 * i].item() == i and x._array().ctypes.data == address


def test_rows_of_a_loop_write_to_their_base():
    x = Value(np.ones((20, 2))) * 1
    for i, part in enumerate(x):
        part *= i
    assert x.data[:, 0].tolist() == list(range(20))


def test_copies_are_not_views():
    x = tg.ones(2, 2)
    copies = [x.clone(), x[[0]], x.flip(0), x.repeat(1, 1), x.T.contiguous(), x.roll(0), x + 0]
    copies += [x.diag(), x.diff(0), x.prod(()), x.cumprod(0), tg.cat([x]), tg.einsum("ij", x)]
    copies += [x.to(x.dtype, copy=True), x.index_select(0, [0]), x.tril(5), tg.tensor(x)]
    for made in copies:
        made.zero_()
    assert x.tolist() == [[1, 1], [1, 1]]


def test_an_untracked_write_reuses_the_array():
    x = tg.zeros(3, 100)
    address = x._array().ctypes.data
    x[0] = 1
    x[1] += 2
    x[2, 5] += 2
    x[2][6] = 1
    x[[0, 1], [0, 0]] = 4
    assert x._array().ctypes.data == address and x.sum().item() == 308


def test_a_tracked_scalar_adds_as_a_number_does():
    a = Value(1)
    total = a
    total += a
    total.backward()
    assert (a.data, total.data, a.grad) == (1, 2, 2)


def test_a_tracked_scalar_that_is_a_view_writes_to_its_base():
    y = Value([1, 2]) * 1
    first = y[0]
    first += 1
    assert y.tolist() == [2, 2]


def test_reshaping_in_place():
    base = tg.zeros(2, 2)
    row = base[0].unsqueeze_(0)
    row += 1
    assert row.shape == (1, 2) and base.tolist() == [[1, 1], [0, 0]]
    with pytest.raises(RuntimeError, match="use t"):
        base.t_()


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda x, w: w.add_(1), "leaf.*no_grad"),
        (lambda x, w: w[0].zero_(), "leaf.*no_grad"),
        (lambda x, w: w.__setitem__([0], 1), "leaf.*no_grad"),
        (lambda x, w: x.expand(2, 3).add_(1), "expanded"),
        (lambda x, w: x.detach().add_(w), "detached"),
        (lambda x, w: x[:2].data.fill(5), "read-only"),
        (lambda x, w: x.add_(tg.ones(2, 3)), r"\(2, 3\) in place of shape \(3,\)"),
        (lambda x, w: x.long().mul_(0.5), "floats in place of int64"),
        (lambda x, w: x.__setitem__(slice(2), [1, 2, 3]), r"\(3,\) does not fit.*\(2,\)"),
        (lambda x, w: x.__setitem__([0, 3], 1), "3 is out of range"),
    ],
)
def test_a_write_that_is_refused_changes_nothing(change, message):
    x, w = tg.zeros(3), Value(np.zeros(3))
    with pytest.raises((RuntimeError, ValueError, TypeError, IndexError), match=message):
        change(x, w)
    assert x.tolist() == w.tolist() == [0, 0, 0]
