import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn
from tinygrad_edu.checks.differences import relative_error

X = np.random.default_rng(0).normal(size=(5, 3))
LABELS = np.array([0, 1, 1, 0, 1])


def cube(slope=3.0):
    return tg.define_op("cube", lambda x: x**3, lambda g, out, x: g * slope * x**2)


def network():
    tg.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Dropout(0.3), nn.Linear(4, 2))


@pytest.mark.parametrize(
    "fn, inputs",
    [
        (cube(), [X]),
        (cube(), [X.astype(np.float32)]),
        (cube(), [3]),
        (cube(), [tg.tensor(X)]),
        (cube(), [Value(X) * 2]),
        (lambda x: x.float().tanh().sum(), [X]),
        (lambda x: x.log(), [np.array([1e-9, 1.0, 1e9])]),
        (lambda x: x + 1e9, [X]),
        (lambda x: (x * 1e4).sin(), [X]),
        (lambda x: x.softmax(1).sum(), [X]),
        (lambda x: x**2, [0.0]),
        (lambda x: x.relu(), [np.array([1e-7, -1e-7, 1e-12])]),
        (lambda x: tg.where(X > 1, -np.inf, x).log_softmax(1), [X]),
        (lambda x: x.max(1), [X]),
        (lambda p: p["a"] @ p["b"], [{"a": X, "b": X.T}]),
        (lambda parts: parts[0] * parts[1], [[Value(2), Value(3)]]),
        (F.cross_entropy, [X, LABELS]),
        (F.binary_cross_entropy, [np.array([0.3, 0.6]), np.array([1.0, 0.0])]),
        (lambda x: {"out": (x, None, [x * x])}, [X]),
        (lambda x: x[x > 0].sum(), [np.array([0.0, 1.0])]),
        (tg.sum, [X, 0]),
        (np.exp, [X]),
        (tg.exp, [np.zeros((0, 2))]),
    ],
)
def test_right_gradients_pass(fn, inputs):
    report = tg.gradcheck(fn, *inputs)
    assert report.ok, report
    assert "passed" in str(report)


@pytest.mark.parametrize(
    "fn, x",
    [
        (cube(3.001), X),
        (lambda x: cube(2.0)(x) * 1e-12, X),
        (lambda x: cube(2.0)(x) + 1e9, X),
        (lambda x: cube(2.9)(x.float()), X),
        (lambda x: cube(2.0)(x.relu() + 1), np.zeros(3)),
        (lambda x: x * x.detach(), X),
        (lambda x: x.detach() + 1e6, X),
        (lambda x: x.softmax(1).detach(), X),
        (cube(np.nan), X),
        (lambda x: tg.stack([cube(2.0)(x[0]), x[1].exp()]), np.array([1.0, 50.0])),
    ],
)
def test_wrong_gradients_fail(fn, x):
    report = tg.gradcheck(fn, x)
    assert not report and len(report.wrong) == 1, report
    assert "WRONG" in str(report)


def test_the_report_names_the_input_and_the_entry():
    off = np.zeros((5, 3))
    off[3, 1] = 1
    add = tg.define_op("add", np.add, lambda g, out, a, b: g, lambda g, out, a, b: g + off)
    report = tg.gradcheck(lambda a, b: add(a, b).sum(), X, X)
    assert report.wrong == ["b"]
    assert "b[3, 1]: autograd gives 2, but the measured slope is 1" in str(report)


def test_one_wrong_entry_is_found_in_a_sampled_input():
    off = np.zeros(5000)
    off[1234] = 1
    same = tg.define_op("same", lambda x: x, lambda g, out, x: g + off)
    report = tg.gradcheck(lambda x: same(x).sum(), np.ones(5000), max_entries=10)
    assert not report.ok and "10 of 5000" in str(report)


@pytest.mark.parametrize(
    "fn, x, op",
    [
        (tg.relu, [0.0, 1.0], "relu"),
        (tg.abs, [0.0, 1.0], "abs"),
        (tg.amax, [2.0, 2.0, 2.0], "amax"),
        (lambda x: x.relu() - (-x).relu(), [0.0], "relu"),
        (tg.norm, [0.0, 0.0], ""),
        (tg.floor, [1.0], ""),
        (tg.sqrt, [0.0], ""),
    ],
)
def test_a_kink_is_named_and_is_no_failure(fn, x, op):
    report = tg.gradcheck(fn, np.array(x, np.float32))
    assert report.ok and "kink" in str(report) and op in str(report), report


def test_a_float32_model_with_dropout_passes_and_is_left_as_it_was():
    model = network()
    F.cross_entropy(model(X), LABELS).backward()
    before = [(p.data.copy(), p.grad.copy()) for p in model.parameters()]
    tg.manual_seed(1)
    reports = [
        tg.gradcheck(lambda: F.cross_entropy(model(X), LABELS), *model.parameters()),
        tg.gradcheck(lambda *_: F.cross_entropy(model(X), LABELS), *model.parameters()),
        tg.gradcheck(lambda m, x: F.cross_entropy(m(x), LABELS), model, X),
        tg.gradcheck(model, X),
        tg.gradcheck(lambda: F.cross_entropy(model(X), LABELS), model[3].parameters()),
    ]
    for report in reports:
        assert report.ok and max(check.error for check in report.inputs) < 1e-7, report
    assert [check.name for check in reports[2].inputs][-2:] == ["3.bias", "x"]
    drawn = tg.rand(1).item()
    tg.manual_seed(1)
    assert drawn == tg.rand(1).item()
    for p, (data, grad) in zip(model.parameters(), before):
        np.testing.assert_array_equal(p.data, data, strict=True)
        np.testing.assert_array_equal(p.grad, grad, strict=True)


def test_writes_to_buffers_are_undone_even_after_an_error():
    calls, w = tg.zeros(1), nn.Parameter(np.ones(2, np.float32))

    def counted(fail=False):
        calls[0] += 1
        return w.sum() * calls / (1 - fail) + 1 / (1 - fail)

    assert tg.gradcheck(lambda: counted(), w).ok
    with pytest.raises(ZeroDivisionError):
        tg.gradcheck(lambda: counted(True), w)
    assert calls.item() == 0 and w.dtype == np.float32 and w.grad is None


def test_a_slope_that_rounding_hides_is_reported_as_unchecked():
    assert "x went unchecked, such as x[0]" in str(tg.gradcheck(lambda x: x.exp().sum(), [1.0, 50]))
    assert "unchecked" not in str(tg.gradcheck(lambda x: x.softmax(1).sum(), X))


def test_batch_norm_passes_and_keeps_its_running_statistics():
    norm = nn.BatchNorm1d(3)
    assert tg.gradcheck(lambda x: norm(x) ** 3, X).ok
    assert norm.running_mean.tolist() == [0, 0, 0] and norm.num_batches_tracked.item() == 0


def test_it_works_under_no_grad_and_on_a_jitted_function():
    with tg.no_grad():
        assert tg.gradcheck(tg.jit(lambda x: (x * x).sum()), X).ok


def test_a_function_that_cannot_be_checked_fails_with_the_reason():
    noise = np.random.default_rng(0)
    for fn, reason in [(tg.log, "not finite"), (lambda x: x * noise.random(), "different results")]:
        report = tg.gradcheck(fn, X)
        assert not report.ok and reason in str(report)


@pytest.mark.parametrize(
    "fn, inputs, message",
    [
        (tg.exp, [], "nothing to differentiate"),
        (tg.exp, [LABELS], "nothing to differentiate"),
        (lambda x: None, [X], "returned None"),
        (tg.argmax, [X], "must return floats"),
        (lambda: Value(1), [X], "can only reach Values"),
    ],
)
def test_bad_calls_are_refused(fn, inputs, message):
    with pytest.raises(TypeError, match=message):
        tg.gradcheck(fn, *inputs)


def test_relative_error_neither_overflows_nor_divides_by_zero():
    assert relative_error([1e200], [-1e200]) == 1 and relative_error([0], [0]) == 0
