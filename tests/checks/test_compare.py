import re

import numpy as np
import pytest
from scipy.io import loadmat

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support.backprop import debug_network, sigmoid_cost
from tinygrad_edu import manual, nn
from tinygrad_edu.checks import measuring
from tinygrad_edu.checks.diagnosis import diagnose
from tinygrad_edu.checks.differences import relative_error

rng = np.random.default_rng(0)
M, L2 = 5, 1.5
X, LABELS = rng.normal(size=(M, 3)), np.array([0, 1, 2, 1, 2])
Y = np.eye(3)[LABELS]
PARAMS = {"W1": rng.normal(size=(3, 4)), "W2": rng.normal(size=(4, 3))}


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def loss(W1, W2):
    z2 = X @ W1
    a2 = sigmoid(z2)
    z3 = a2 @ W2
    a3 = sigmoid(z3)
    return -(Y * np.log(a3) + (1 - Y) * np.log(1 - a3)).sum() / M


def backprop(W1, W2, slip=False, deltas=False):
    a2 = sigmoid(X @ W1)
    delta3 = sigmoid(a2 @ W2) - Y
    at = sigmoid(a2) if slip else a2
    delta2 = delta3 @ W2.T * at * (1 - at)
    inner = {"z3": delta3, "a2": delta3 @ W2.T, "z2": delta2} if deltas else {}
    return {"W1": X.T @ delta2 / M, "W2": a2.T @ delta3 / M, **inner}


def test_the_sentence_uses_the_learners_own_variables():
    report = tg.compare(loss, PARAMS, backprop(**PARAMS, slip=True))
    assert str(report.causes[0]) == (
        "W1 is wrong and W2 is right. Your numbers match if the sigmoid's derivative at a2 is "
        "evaluated at its output, not at its input z2."
    )
    assert (bool(report), report.last_right, report.between) == (False, "z3", ["a2", "z2"])


def test_the_table_shows_the_worst_entry_three_ways():
    mine = backprop(**PARAMS)
    true = mine["W1"][2, 1]
    mine["W1"][2, 1] += 0.25
    report = tg.compare(loss, PARAMS, mine)
    cells = repr(report).splitlines()[1].split()
    assert cells[3:5] == ["[2,", "1]"]
    assert [float(x) for x in cells[5:8]] == pytest.approx([true + 0.25, true, true], rel=1e-5)
    assert not report.causes
    assert "the wrong entries are W1[2, 1]" in repr(report)


def test_intermediates_narrow_it_down_and_may_be_a_courses_deltas():
    report = tg.compare(loss, PARAMS, backprop(**PARAMS, slip=True, deltas=True))
    assert (report.wrong, report.last_right, report.first_wrong) == (["W1", "z2"], "a2", "z2")
    assert report.causes[0].kind == "derivative at output"
    assert "z3 and a2 is m = 5 times" in report.notes[0]
    assert tg.compare(
        loss,
        PARAMS,
        {**backprop(**PARAMS), "z3": (sigmoid(sigmoid(X @ PARAMS["W1"]) @ PARAMS["W2"]) - Y) / M},
    ).ok


def test_a_function_is_tried_where_zeros_hide_nothing():
    zeros = {name: 0 * x for name, x in PARAMS.items()}
    assert "zeros" in tg.compare(loss, zeros, backprop(**zeros, slip=True)).notes[0]
    report = tg.compare(loss, zeros, lambda W1, W2: backprop(W1, W2, slip=True))
    assert report.causes[0].kind == "derivative at output"
    assert "random parameters" in report.notes[0]
    assert tg.compare(loss, zeros, backprop).ok


def test_a_function_that_returns_stored_numbers_is_not_held_to_another_point():
    stored = backprop(**PARAMS)
    assert tg.compare(loss, PARAMS, lambda **params: stored).ok


def test_accumulators_that_are_never_zeroed():
    totals = dict.fromkeys(PARAMS, 0)

    def accumulate(**params):
        for name, g in backprop(**params).items():
            totals[name] += g
        return totals

    assert tg.compare(loss, PARAMS, accumulate).causes[0].kind == "not zeroed"


def test_two_mistakes_are_only_consistent():
    mine = {name: g * M for name, g in backprop(**PARAMS, slip=True).items()}
    (cause,) = tg.compare(loss, PARAMS, mine).causes
    for words in ("consistent with", "1/m is missing", "evaluated at its output"):
        assert words in str(cause)


def test_one_wrong_number_is_no_evidence_for_a_free_factor():
    params = {"a": 0.5, "b": -0.3}
    assert not tg.compare(lambda a, b: a * b, params, {"a": -0.41237, "b": 0.5}).causes
    assert "wrong sign" in str(tg.compare(lambda a, b: a * b, params, {"a": 0.3, "b": 0.5}).causes)


def test_numbers_from_paper():
    rounded = {name: g.round(3) for name, g in backprop(**PARAMS).items()}
    assert tg.compare(loss, PARAMS, rounded).causes[0].kind == "rounded"
    assert tg.compare(loss, PARAMS, rounded, rtol=0.01).ok


@pytest.mark.parametrize("passes", [np.greater, np.greater_equal])
def test_either_slope_of_relu_at_zero_is_right(passes):
    x = np.array([1.0, 2.0, 3.0])
    w = np.array([-1.0, 0.0, 2.0])
    assert tg.compare(lambda w: (np.maximum(w, 0) * x).sum(), w, x * passes(w, 0)).ok


def test_float32_work_at_a_saturated_minimum_passes():
    x, w = np.float32([[1, 2], [-2, -1], [3, 1]]), np.float32([4, 3])
    y = np.float32([1, 0, 1])
    mine = x.T @ (sigmoid(x @ w) - y) / 3
    assert tg.compare(lambda w: F.binary_cross_entropy_with_logits(x @ w, y), w, mine).ok
    assert not tg.compare(lambda w: F.binary_cross_entropy_with_logits(x @ w, y), w, 3 * mine).ok


@pytest.mark.parametrize(("seed", "weights", "inputs", "m"), [(10, 1, 100, 6), (30, 0, 1, 1)])
@pytest.mark.parametrize("graph", [True, False])
def test_a_trained_float32_network_passes(seed, weights, inputs, m, graph):
    random = np.random.default_rng(seed)
    data = np.float32(inputs * random.normal(size=(m, 4)))
    targets = np.eye(3, dtype=np.float32)[random.integers(0, 3, m)]
    thetas = [np.float32(weights * random.normal(size=s)) for s in [(5, 5), (5, 6), (3, 6)]]
    for _ in range(300):
        gradients = manual.sigmoid_network(thetas, data, targets)[1]
        thetas = [theta - 2 / inputs**2 * g for theta, g in zip(thetas, gradients)]

    def cost(thetas):
        return (sigmoid_cost if graph else manual.sigmoid_network)(thetas, data, targets, 0)

    assert tg.compare(cost, thetas, manual.sigmoid_network(thetas, data, targets)).ok


def test_kinks_that_crowd_inside_a_step_raise_no_alarm():
    z = 1e-7 * rng.normal(size=(50, 3))
    mine = (z > 0).mean(axis=0)
    assert tg.compare(lambda b: np.maximum(z + b, 0).sum() / 50, np.zeros(3), mine).ok


def test_a_vanishing_gradient_is_still_checked():
    def tiny(a, b):
        return (a * a).sum() * 1e-14 + (b * b).sum()

    params = {"a": X[0], "b": X[1]}
    assert tg.compare(tiny, params, {"a": 1e-14 * X[0], "b": 2 * X[1]}).wrong == ["a"]


def test_a_module_is_checked_and_left_as_it_was():
    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 3))
    before = model.state_dict()

    def by_hand(model, sign=1):
        W1, b1, W2, b2 = (p.numpy() for p in model.parameters())
        _, dW, db = manual.relu_network([W1, W2], [b1, b2], X, LABELS)
        return {
            "0.weight": sign * dW[0],
            "0.bias": sign * db[0],
            "2.weight": dW[1],
            "2.bias": db[1],
        }

    assert tg.compare(lambda model: F.cross_entropy(model(X), LABELS), model, by_hand).ok
    report = tg.compare(lambda: F.cross_entropy(model(X), LABELS), model, by_hand(model, -1))
    assert (report.wrong, report.last_right) == (["0.weight", "0.bias"], "layer2.output")
    assert "wrong sign" in str(report.causes[0])
    for name, p in model.named_parameters():
        assert p.grad is None and p.dtype == np.float32
        np.testing.assert_array_equal(p.numpy(), before[name].numpy())


def test_dropout_and_running_means_are_held_still():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 3))

    def cost():
        return F.cross_entropy(model(X), LABELS)

    def by_autograd():
        cost().backward()
        return {name: p.grad for name, p in model.named_parameters()}

    assert tg.compare(cost, model, by_autograd).ok
    assert not model[1].running_mean.numpy().any()


def test_backprop_through_time_is_followed_inside_a_fused_layer():
    rnn, steps = nn.RNN(3, 4, bias=False, dtype=np.float64), rng.normal(size=(5, 2, 3))
    Wx, Wh = (p.numpy() for p in rnn.parameters())
    states = [np.zeros((2, 4))]
    for x in steps:
        states.append(np.tanh(x @ Wx.T + states[-1] @ Wh.T))
    dWx = dWh = dh = 0
    for t in reversed(range(5)):
        dz = (dh + 2 * states[t + 1]) * (1 - states[t + 1] ** 2)
        dWx, dWh, dh = dWx + dz.T @ steps[t], dWh + dz.T @ states[t], dz @ Wh.T
    mine = {"weight_ih_l0": dWx, "weight_hh_l0": dWh}
    report = tg.compare(lambda: (rnn(steps)[0] ** 2).sum(), rnn, mine)
    assert "through weight_hh_l0 the wrong way round" in str(report.causes[0])


@pytest.mark.parametrize(
    ("slip", "kind"), [("=", "overwritten"), ("z", "z for a"), ("y", "labels"), ("m", "factor")]
)
def test_a_loop_over_examples(slip, kind):
    def looped(W1, W2):
        total = 0
        for x, y in zip(X, Y):
            scores = np.exp(np.tanh(x @ W1) @ W2)
            total -= np.sum(y * np.log(scores / scores.sum()))
        return total / M

    mine = dict.fromkeys(PARAMS, 0)
    for x, y in zip(X, Y):
        a = np.tanh(z := x @ PARAMS["W1"])
        scores = np.exp(a @ PARAMS["W2"])
        error = (scores / scores.sum() - np.roll(y, slip == "y")) / (1 if slip == "m" else M)
        hidden = PARAMS["W2"] @ error * (1 - a**2)
        for name, g in {
            "W1": np.outer(x, hidden),
            "W2": np.outer(z if slip == "z" else a, error),
        }.items():
            mine[name] = g if slip == "=" else mine[name] + g
    assert tg.compare(looped, PARAMS, mine).causes[0].kind == kind


def test_a_network_of_scalars_with_no_time_to_measure_each(monkeypatch):
    monkeypatch.setattr(measuring, "SECONDS", 0)
    weights = [tg.Value(x) for x in rng.normal(size=6).tolist()]

    def cost(weights, activation=tg.tanh):
        units = [[activation(w * x) for w in weights[:3]] for x in (0.5, -1.0)]
        return sum(activation(sum(w * a for w, a in zip(weights[3:], row))) for row in units)

    cost(weights, tg.define_op("tanh", np.tanh, lambda g, out, x: g * (1 - x**2))).backward()
    report = tg.compare(cost, weights, [w.grad for w in weights])
    assert report.causes[0].kind == "derivative at input"


# NumPy code on one unrolled vector

SHAPES, THETA = [(4, 4), (3, 5)], rng.normal(size=31)


def numpy_cost(theta):
    return manual.sigmoid_network(manual.roll(np.asarray(theta), SHAPES), X, Y, L2)[0]


def graph_cost(theta):
    Theta1, Theta2 = theta[:16].reshape(4, 4), theta[16:].reshape(3, 5)
    a2 = sigmoid(X @ Theta1[:, 1:].T + Theta1[:, 0])
    h = sigmoid(a2 @ Theta2[:, 1:].T + Theta2[:, 0])
    penalty = L2 / 2 * (np.linalg.norm(Theta1[:, 1:]) ** 2 + np.linalg.norm(Theta2[:, 1:]) ** 2)
    return float((penalty - np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h))) / M)


def unrolled_gradient(theta, slip=None):
    thetas = manual.roll(theta, SHAPES)
    cost, gradients = manual.sigmoid_network(thetas, X, Y)
    for g, t in zip(gradients, thetas):
        g *= M if slip == "1/m" else 1
        first = 0 if slip == "bias" else 1
        g[:, first:] += {"lambda": L2, "penalty": 0}.get(slip, L2 / M) * t[:, first:]
    gradients[0] += 0.01 * np.sin(gradients[0] * 1e4) * (slip == "unknown")
    return cost, manual.unroll(gradients, "F" if slip == "order" else "C")


@pytest.mark.parametrize("cost", [numpy_cost, graph_cost])
@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (None, "Your gradients are right"),
        ("bias", "the bias is regularised"),
        ("lambda", "lambda/m"),
        ("penalty", "is left out"),
        ("1/m", "1/m is missing"),
        ("order", "by columns"),
        ("unknown", r"no cause is named(.|\n)*theta\[0:16\]|Theta1 is wrong and Theta2 is right"),
    ],
)
def test_code_that_is_not_rewritten(cost, slip, words):
    report = tg.compare(cost, THETA, lambda theta: unrolled_gradient(theta, slip))
    assert report.wrong == ["theta"] * bool(slip)
    assert re.search(words, repr(report))
    assert (report.rows["theta"].autograd is None) == (cost is numpy_cost)


def test_the_courses_own_idioms_give_a_graph():
    def cost(theta):
        Theta1 = theta[:16].reshape((4, 4), order="F")
        Theta2 = np.reshape(theta[16:], (3, 5), order="F")
        a2 = sigmoid(np.insert(X, 0, 1, axis=1) @ Theta1.T)
        h = sigmoid(np.insert(a2, 0, 1, axis=1) @ Theta2.T)
        penalty = 0
        for weights in (Theta1.copy(), Theta2.copy()):
            weights[:, 0] = 0
            penalty += np.sum(np.square(weights))
        return (L2 / 2 * penalty - np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h))) / M

    mine = manual.sigmoid_network(manual.roll(THETA, SHAPES, "F"), X, Y, L2 / 2)[1]
    report = tg.compare(cost, THETA, manual.unroll(mine, "F"))
    assert "the penalty's gradient for Theta1 and Theta2 is halved" in str(report.causes[0])


def test_numpy_code_keeps_numpys_variance():
    w = X[:, 0]
    assert tg.compare(lambda w: w.var(), w, 2 * (w - w.mean()) / M).ok
    assert tg.compare(lambda w: w.var(), w, 2 * (w - w.mean()) / (M - 1)).ok  # as a Value has it
    assert not tg.compare(lambda w: w.var(), w, 2 * w / M).ok


def test_a_few_wrong_entries_among_many_do_not_escape_the_sample(monkeypatch):
    monkeypatch.setattr(measuring, "SECONDS", 0.02)
    w = rng.normal(size=80_000)
    mine = np.cos(w)
    report = tg.compare(lambda w: np.sin(np.asarray(w)).mean(), w, mine / w.size)
    assert report.ok and "a sample of" in repr(report) and "random directions" in repr(report)
    mine[[5, 70_001]] += 1
    report = tg.compare(lambda w: np.sin(np.asarray(w)).mean(), w, mine / w.size)
    assert report.rows["w"].worst in [(5,), (70_001,)]
    assert not report.ok and not report.causes


def test_a_step_hidden_from_autograd_does_not_excuse_the_same_omission():
    def cost(w):
        return (w * X[0]).sum() + float((w**2).sum())

    assert tg.compare(cost, X[1], X[0] + 2 * X[1]).ok
    report = tg.compare(cost, X[1], X[0])
    assert not report.ok and "autograd itself differs" in repr(report)


@pytest.mark.parametrize("l2", [0, 3])
def test_the_three_columns_agree_on_the_debug_network(l2):
    thetas, data, targets = debug_network()
    report = tg.compare(
        lambda thetas: sigmoid_cost(thetas, data, targets, l2),
        thetas,
        lambda thetas: manual.sigmoid_network(thetas, data, targets, l2),
    )
    assert report.ok and list(report.rows) == ["thetas[0]", "thetas[1]"]
    columns = [
        manual.unroll([getattr(row, column) for row in report.rows.values()])
        for column in ("by_hand", "autograd", "numerical")
    ]
    assert max(relative_error(a, b) for a in columns for b in columns) < 1e-9


def test_lambda_times_theta_on_the_digits(shared_data):
    digits = np.load(shared_data / "ng/ex4digits.npz")
    weights = loadmat(shared_data / "ng/ex4weights.mat")
    thetas, data = [weights["Theta1"], weights["Theta2"]], digits["X"]
    targets = np.eye(10)[digits["y"].ravel() - 1]
    mine = manual.sigmoid_network(thetas, data, targets, l2=5000)[1]
    report = tg.compare(lambda thetas: sigmoid_cost(thetas, data, targets, 1), thetas, mine)
    assert "lambda/m, which makes it m = 5000 times too large" in str(report.causes[0])
    assert "Autograd checked every entry" in repr(report)


def test_a_search_that_runs_out_of_time_says_so(monkeypatch):
    monkeypatch.setattr(diagnose, "SECONDS", -1)
    report = tg.compare(loss, PARAMS, backprop(**PARAMS, slip=True))
    assert (report.wrong, report.causes, report.last_right) == (["W1"], [], "z3")
    assert "too large" in report.notes[-1]


@pytest.mark.parametrize("cost", [loss, lambda W1, W2: loss(np.asarray(W1), np.asarray(W2))])
def test_nan_in_a_gradient_is_named(cost):
    mine = backprop(**PARAMS)
    mine["W2"][1, 2] = np.nan
    report = tg.compare(cost, PARAMS, mine)
    assert (report.wrong, report.causes) == (["W2"], [])
    assert "W2[1, 2] is NaN" in repr(report)


def test_a_wrong_shape_is_named():
    report = tg.compare(loss, PARAMS, {**backprop(**PARAMS), "W1": np.ones(7)})
    assert (report.wrong, report.causes) == (["W1"], [])
    assert "W1 has shape (3, 4), but your gradient for it has shape (7,)" in repr(report)


RIGHT = backprop(**PARAMS)


@pytest.mark.parametrize(
    ("cost", "mine", "error", "message"),
    [
        (loss, {"W1": RIGHT["W1"]}, ValueError, "no gradient for W2"),
        (loss, {"dW1": 0, "W2": 0}, ValueError, "for W1, though it has one for dW1"),
        (loss, {**RIGHT, "W3": 0}, ValueError, "'W3': the names are W1, W2, z2"),
        (loss, {**RIGHT, "W1": None}, TypeError, "the gradient of W1 must be numbers"),
        (loss, lambda W1, W2: None, ValueError, "one gradient for each of W1 and W2"),
        (loss, lambda A, B: RIGHT, TypeError, r"manual takes \(A, B\)"),
        (lambda W1, W2: W1 @ W2, RIGHT, ValueError, r"scalar, but has shape \(3, 3\)"),
        (lambda W1, W2: None, RIGHT, TypeError, "the result of loss_fn must be numbers"),
        (lambda W1, W2: W1.sum() * rng.random(), RIGHT, ValueError, "changes between calls"),
        (lambda W1, W2: np.log(W1).sum(), RIGHT, ValueError, "the loss is nan"),
        (lambda W1, W2: (W1.relu() @ W1).sum(), RIGHT, ValueError, "matmul cannot take"),
        (lambda W1, W2: tg.Value(2.0) ** 2, RIGHT, ValueError, "does not depend on W1 or W2"),
        (tg.Value(1.0), RIGHT, TypeError, "must be a function"),
    ],
)
def test_bad_input_is_named(cost, mine, error, message):
    with pytest.raises(error, match=message):
        tg.compare(cost, PARAMS, mine)
