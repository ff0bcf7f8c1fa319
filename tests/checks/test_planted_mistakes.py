"""Every known mistake, made in hand-written backprop for several networks, is found and named."""

import itertools
import re
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import tinygrad_edu as tg
from tests.support.backprop import NETWORKS, SPELLINGS, by_hand, course, loss_of, parameters
from tinygrad_edu.checks.measuring import Meter

# The mistake, and words that the first cause must hold.
MISTAKES = {
    "bias regularised": "bias is regularised",
    "transposed": "is transposed",
    "other order": "rolled up in the other|is transposed",  # the same thing, for a square
    "not zeroed": "not zeroed",
    "not summed": "not summed over the axis",
    "1/m missing": "the 1/m is missing",
    "1/m twice": "divided by m = 7 once too often",
    "sign": "output error .* has the wrong sign",
    "penalty left out": "penalty's gradient .* is left out",
    "penalty halved": "penalty's gradient .* is halved",
    "lambda": "uses lambda where the loss has lambda/m",
    "mean for sum": "is the mean .* not their sum",
    "= at a fan-out": "used more than once.*`=` for `\\+=`",
    "1/keep left out": "1/keep = 1.25, is left out",
    "m - 1": "the variance .* divided by 6 on the way back but by 7",
    "derivative left out": "derivative at a.* is left out",
    "derivative at the output": "derivative at a.* is evaluated at its output, not at its input z",
    "derivative at the input": "derivative at a.* is evaluated at its input z",
    "another derivative": "is replaced by the sigmoid's",
    "W for W.T": "a transpose is missing",
    "dW for W": "through the gradient of [WT]",
    "updated early": "updated, with a learning rate of 0.37",
    "wrong column": "wrong column of T.* dropped: the last",
    "dropout mask left out": "mask between .* is left out",
    "dropout left out": "mask between .* is left out .* and its scale",
    "dropout mask inverted": "mask between .* is inverted",
    "ReLU mask inverted": "ReLU's derivative at a.* is inverted",
    "ReLU mask from the gradient": "computed from the incoming gradient",
    "another layer's mask": "mask from the wrong array: from [az]1",
    "extra sigmoid derivative": "extra sigmoid derivative",
    "softmax diagonal": "only the diagonal",
    "z for a": "computed from z.*, from before the activation",
    "= over examples": "only the last example counts",
    "labels off by one": "labels are off by one",
    "bias summed over every axis": "summed over every axis",
    "repeated index": "drops repeated indices",
}


@pytest.fixture
def few_differences(monkeypatch):
    """Finite differences take most of the time, and have tests of their own."""

    def measure_all(meter, claims, alone):
        return {
            name: meter.measure(name, claims[name], int(i == 0)) for i, name in enumerate(claims)
        }

    monkeypatch.setattr(Meter, "measure_all", measure_all)


def diagnoses(mistake, network, spelling, only=None, dtype=np.float64):
    """Check the report on this mistake. False if the network gives no chance to make it."""
    params = {name: x.astype(dtype) for name, x in parameters(network).items()}
    right, mine = by_hand(network, params), by_hand(network, params, mistake, only)
    changed = [
        name
        for name, g in right.items()
        if g.shape != mine[name].shape or not np.allclose(g, mine[name], rtol=1e-7, atol=1e-6)
    ]
    if not changed:
        return False
    report = tg.compare(
        loss_of(network, spelling), params, {k: g.astype(dtype) for k, g in mine.items()}
    )
    assert report.wrong == changed
    assert not report.ok
    assert report.causes, (network, report)
    assert re.search(MISTAKES[mistake], str(report.causes[0])), (network, report)
    return True


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_is_named_in_three_networks_or_more(mistake, few_differences):
    turn = list(MISTAKES).index(mistake)
    spellings = (SPELLINGS[(turn + i) % 3] for i in range(len(NETWORKS)))
    assert sum(map(partial(diagnoses, mistake), NETWORKS, spellings)) >= 3


@pytest.mark.slow
@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_in_every_spelling_at_one_layer_and_in_float32(mistake, few_differences):
    for network, spelling in itertools.product(NETWORKS, SPELLINGS):
        for only in (None, 0, 1):
            diagnoses(mistake, network, spelling, only)
        diagnoses(mistake, network, spelling, dtype=np.float32)


@pytest.mark.parametrize(("only", "at", "wrong"), [(0, "a2", ["T1", "T2"]), (1, "a1", ["T1"])])
def test_the_layer_is_told_from_its_neighbour(only, at, wrong):
    params = parameters(course)
    mine = by_hand(course, params, "derivative at the output", only)
    report = tg.compare(loss_of(course, SPELLINGS[2]), params, mine)
    assert report.wrong == wrong
    assert [cause.where for cause in report.causes] == [[at]]
    assert report.first_wrong == wrong[-1]


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_right_code_passes(network, dtype):
    params = {name: x.astype(dtype) for name, x in parameters(network, seed=3).items()}
    mine = {name: g.astype(dtype) for name, g in by_hand(network, params).items()}
    report = tg.compare(loss_of(network, SPELLINGS[len(params) % 3]), params, mine)
    assert report.ok and not report.causes
    assert not any("autograd itself" in note for note in report.notes)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(("size", "count"), [(1.0, 99), (1e-4, 1)])
def test_noise_gets_no_cause(network, size, count, few_differences):
    params, rng = parameters(network), np.random.default_rng(0)
    mine, noisy = by_hand(network, params), list(params)[:count]
    for name in noisy:
        mine[name] += size * rng.normal(size=mine[name].shape)
    report = tg.compare(loss_of(network, SPELLINGS[0]), params, mine)
    assert (report.wrong, report.causes) == (noisy, [])
    assert report.last_right in repr(report)


# Random graphs. The "learner" is autograd with one op defined wrongly.

UNARY = {"tanh": np.tanh, "sin": np.sin, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}
SLOPES = {
    "tanh": lambda x: 1 - np.tanh(x) ** 2,
    "sin": np.cos,
    "sigmoid": lambda x: UNARY["sigmoid"](x) * UNARY["sigmoid"](-x),
}
BINARY = {"add": tg.add, "sub": tg.sub, "mul": tg.mul, "matmul": tg.matmul}
steps = st.tuples(st.sampled_from([*UNARY, *BINARY]), st.integers(0, 99), st.integers(0, 99))


def program(recipe, wrong_step=None, spoil=None):
    def loss(a, b, c):
        values = [a, b, c]
        for i, (op, j, k) in enumerate(recipe):
            x, y = values[-1 - j % 3], values[k % len(values)]
            if i == wrong_step:
                values.append(spoil(op, x, y))
            else:
                values.append(BINARY[op](x, y) if op in BINARY else getattr(tg, op)(x))
            values[-1].name = f"s{i}"
        return (values[-1] * WEIGHTS).sum() + (values[-2] * WEIGHTS.T).sum()

    return loss


def planted(recipe, wrong_step, spoil):
    point = dict(zip("abc", np.random.default_rng(len(recipe)).normal(0, 0.6, (3, 3, 3))))
    mine = tg.grad(program(recipe, wrong_step, spoil), (0, 1, 2))(*point.values())
    right = tg.grad(program(recipe), (0, 1, 2))(*point.values())
    changed = [
        k for k, x, y in zip(point, mine, right) if not np.allclose(x, y, rtol=0, atol=1e-12)
    ]
    assume(changed)
    report = tg.compare(program(recipe), point, dict(zip(point, mine)))
    assert report.wrong == changed
    return report


WEIGHTS = np.random.default_rng(0).normal(size=(3, 3))


@given(st.lists(steps, min_size=2, max_size=7), st.integers(0, 6), st.floats(1.1, 9), st.booleans())
def test_a_wrong_factor_in_a_random_graph(recipe, where, factor, negative):
    factor *= -1 if negative else 1
    scale = tg.define_op("scale", lambda x: x, lambda g, out, x: g * factor)

    def spoil(op, x, y):
        assume(op in UNARY or x is not y)  # in x * x, a factor on one side is another on both
        return BINARY[op](scale(x), y) if op in BINARY else getattr(tg, op)(scale(x))

    report = planted(recipe, where % len(recipe), spoil)
    assert any(cause.factor == pytest.approx(factor) for cause in report.causes), report


@given(st.lists(steps, min_size=2, max_size=7), st.integers(0, 6), st.booleans())
def test_a_wrong_rule_in_a_random_graph(recipe, where, left_out):
    assume(choices := [i for i, (op, _, _) in enumerate(recipe) if op in UNARY])
    wrong_step = choices[where % len(choices)]

    def spoil(op, x, y):
        rule = (lambda g, out, x: g) if left_out else (lambda g, out, x: g * SLOPES[op](out))
        return tg.define_op(op, UNARY[op], rule)(x)

    report = planted(recipe, wrong_step, spoil)
    assert report.causes[0].kind == ("derivative left out" if left_out else "derivative at output")
