import numpy as np
import pytest

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tests.support import checks
from tests.support.table import all_rows
from tinygrad_edu import Value, nn, ops

X = np.random.default_rng(0).normal(size=(5, 3))
LABELS = np.array([0, 1, 1, 0, 1])


def run_source(explanation):
    scope = {}
    exec(explanation.source(), scope)
    with np.errstate(all="ignore"):
        return scope["backward"](**explanation.inputs)


def test_a_scalar_step_is_incoming_times_local():
    a, b = Value(2.0), Value(-3.0)
    c = a * b
    loss = (c + a) ** 2
    text = repr(tg.explain(loss))
    assert "c = a * b = -6" in text
    assert "da += dc * b = (-8) × (-3) = 24" in text
    assert "a is used 2 times" in text
    assert "da = (-8) from v1 + 24 from c = 16" in text
    assert a.grad is None


def test_a_broadcast_is_summed_in_plain_sight():
    W, b = Value(np.ones((3, 2))), Value(np.zeros(2))
    z = X @ W + b
    text = repr(tg.explain((z * 2).sum()))
    assert "db = dz.sum(axis=0)" in text
    assert "b was broadcast 5 times, along axis 0" in text
    assert "[0]: 2 + 2 + 2 + ... (5 terms) = 10" in text
    assert "dW = X.T @ dv1" in text and "shapes: (3, 5) @ (5, 2)" in text


def test_the_rule_that_is_shown_is_the_rule_that_runs(monkeypatch):
    monkeypatch.setattr(ops.tanh, "rules", [lambda g, out, x: g * ops.cos(x) / 7])
    x = Value(0.0)
    assert "dx = dloss * cos(x) / 7 = 1 × 0.1429" in repr(tg.explain(x.tanh()))


def test_custom_ops_show_their_own_rules():
    cube = tg.define_op("cube", lambda x: x**3, lambda g, out, x: g * 3 * np.square(x))
    opaque = tg.define_op("opaque", lambda x: 2 * x, lambda g, out, x: 2 * np.asarray(g).copy())
    x = Value([1.0, 2.0])
    assert "dx = dv1 * 3 * square(x)" in repr(explanation := tg.explain(cube(x).sum()))
    assert run_source(explanation)[1]["x"].tolist() == [3, 12]
    assert "dx = the rule of opaque" in repr(explanation := tg.explain(opaque(x).sum()))
    with pytest.raises(TypeError, match="the rule of opaque cannot be written out"):
        explanation.source()


def test_cross_entropy_on_a_sigmoid_takes_the_textbook_path():
    z = Value([0.5, -1.0])
    assert "is used" not in repr(tg.explain(F.binary_cross_entropy(z.sigmoid(), [1, 0])))
    z = Value([-800.0, 1.0])  # here that path has rounded away, and the other must show
    explanation = tg.explain(F.binary_cross_entropy(z.sigmoid(), [1, 0]))
    assert run_source(explanation)[1]["z"][0] == pytest.approx(-0.5)


def test_a_long_graph_is_cut_with_a_note():
    y = x = Value(1.0)
    for _ in range(1500):
        y = y + x
    explanation = tg.explain(y, max_steps=3)
    assert repr(explanation).endswith("1,498 more steps: raise max_steps, or read .steps")
    why = explanation.why(x)
    assert (why.count, sum(path.contribution for path in why.paths)) == (1501, 1501)


def test_why_lists_the_paths_and_nudges():
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
    W = model[0].weight
    loss = F.cross_entropy(model(X), LABELS) + 0.1 * (W**2).sum()
    why = tg.explain(loss).why("0.weight", (1, 2))
    loss.backward()
    assert why.gradient == pytest.approx(W.grad[1, 2]) == pytest.approx(why.measured, rel=1e-4)
    parts = {"layer1.output" in path.names: path.contribution for path in why.paths}
    assert parts[False] == pytest.approx(0.2 * W.data[1, 2])
    assert parts[True] + parts[False] == pytest.approx(why.gradient)
    assert "(5 terms)" in repr(why)


def test_why_copes_with_paths_that_double_at_each_step():
    y = x = Value(0.1)
    for _ in range(60):
        y = (y + y.sin()) / 2
    why = tg.explain(y).why(x)
    assert why.count == 2**60
    assert sum(path.contribution for path in why.paths) == pytest.approx(why.measured)


def test_why_names_a_kink():
    x = Value(0.0)
    assert "kink" in repr(tg.explain(x.relu()).why(x))


def check_source(call):
    values = checks.as_values(call.inputs)
    outputs = checks.floats(checks.results(call.fn, tg, values))
    loss = checks.dot(outputs, checks.random_like(outputs, 1))
    if not getattr(loss, "requires_grad", False):
        return
    for i, value in enumerate(values):
        value.name = f"input {i}"
    explanation = tg.explain(loss)
    assert "the rule of" not in repr(explanation)
    assert "tinygrad_edu" not in explanation.source()
    value, gradients = run_source(explanation)
    loss.backward()
    np.testing.assert_allclose(value, loss.item(), rtol=1e-6, atol=1e-9)
    for x in checks.floats(values):
        if x.grad is not None:
            assert np.shape(gradients[x.name]) == x.shape
            np.testing.assert_allclose(gradients[x.name], x.grad, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("row", [r for r in all_rows() if r.covers], ids=lambda row: row.name)
def test_the_source_of_every_primitive_runs_in_plain_numpy(row):
    for call in row.examples(4):
        check_source(call)


@pytest.mark.slow
@pytest.mark.parametrize("row", all_rows(), ids=lambda row: row.name)
def test_the_source_of_every_function_in_many_shapes(row):
    for call in row.examples(15):
        check_source(call)


def test_the_source_works_on_other_numbers():
    W = Value(np.ones((3, 2)))
    explanation = tg.explain(F.cross_entropy(X @ W, LABELS))
    scope, other = {}, np.arange(6.0).reshape(3, 2) ** 2 / 9
    exec(explanation.source(), scope)
    expected = tg.grad(lambda W: F.cross_entropy(-X @ W, 1 - LABELS))(other)
    np.testing.assert_allclose(
        scope["backward"](W=other, X=-X, LABELS=1 - LABELS)[1]["W"], expected
    )


def test_a_branch_not_taken_passes_no_nan_in_the_source():
    x = Value([-1.0, 0.0, 4.0])
    explanation = tg.explain(tg.where(x > 1, x.sqrt(), 3 * x).sum())
    assert run_source(explanation)[1]["x"].tolist() == [3, 3, 0.25]


def test_names_stay_text_in_the_source():
    names = [
        "np",
        "lambda",
        "a'\n);raise SystemExit#",
        "权重",
        "1",
        "w",
        "dw",
        "ｗ",
        "sigmoid",
        "²",
    ]
    values = [Value(float(i), name=name) for i, name in enumerate(names)]
    loss = sum(value * value / 2 for value in values) + 0 * values[0].sigmoid()
    assert run_source(tg.explain(loss))[1] == {name: i for i, name in enumerate(names)}


@pytest.mark.parametrize("view", [tg.explain, tg.draw, tg.gradient_flow])
def test_what_has_no_graph_to_show_is_named(view):
    x = Value([1.0, 2.0])
    with pytest.raises(ValueError, match=r"scalar, but has shape \(2,\)"):
        view(x * 2)
    with pytest.raises(TypeError, match="must be a Value"):
        view(x.sum().item())
    with pytest.raises(RuntimeError, match="no graph"):
        view(x.detach().sum())
    (loss := (x * x).sum()).backward(retain_graph=False)
    with pytest.raises(RuntimeError, match="freed"):
        view(loss)


def test_why_names_what_is_not_there():
    x = Value([1.0, 2.0])
    explanation = tg.explain(x.sum())
    with pytest.raises(IndexError, match=r"shape \(2,\)"):
        explanation.why(x, 2)
    with pytest.raises(ValueError, match="the names are x and loss"):
        explanation.why("y")
    with pytest.raises(ValueError, match="not computed from this"):
        explanation.why(Value(1.0))
