"""Every row of the table in `support/`, in every mode. Then: the checks can fail."""

import functools
import importlib.util

import pytest
from hypothesis import given, settings

import tinygrad_edu as tg
from tests.support import checks
from tests.support.modes import needs_compiler
from tests.support.table import all_rows
from tinygrad_edu import ops

ROWS = all_rows()


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.name)


def check_derivatives(call):
    checks.check_first_order(call)
    checks.check_second_order(call)


def test_every_primitive_has_a_row():
    covered = {op.name for row in ROWS for op in row.covers}
    assert sorted(ops.PRIMITIVES.keys() - covered) == []


@each(ROWS)
def test_tensors(row):
    @given(row.calls())
    def check(call):
        check_derivatives(call)
        checks.check_float32(call)
        if torch:  # in the same pass, since drawing the calls takes most of the time
            checks.check_against_torch(call, torch)

    torch = importlib.util.find_spec("torch") and importlib.import_module("torch")
    check()


@pytest.mark.slow
@each(ROWS)
def test_gradcheck_raises_no_false_alarm(row):
    for call in row.examples(8):
        inputs = checks.as_values(call.inputs)
        if checks.floats(inputs) and checks.floats(checks.results(call.fn, tg, inputs)):
            report = tg.gradcheck(functools.partial(call.fn, tg), *inputs, max_entries=20)
            assert report.ok, report


@each([row for row in ROWS if any(op.elementwise for op in row.covers)])
def test_scalars(row):
    settings(max_examples=4)(given(row.calls(scalars=True))(lambda call: check_derivatives(call)))()


@needs_compiler
@each([row for row in ROWS if row.covers])
def test_compiled(row):
    checks.check_compiled(row.examples(12)[0])


@pytest.mark.slow
@needs_compiler
@each(ROWS)
def test_compiled_in_many_shapes(row):
    for i, call in enumerate(row.examples(12)):
        checks.check_compiled(call, second_order=i % 3 == 1)


def calls_covering(op):
    return [call for row in ROWS if op in row.covers for call in row.examples(12)]


@pytest.mark.parametrize("op", ops.PRIMITIVES.values(), ids=str)
def test_each_rule_made_wrong_fails_its_check(op, monkeypatch):
    calls = calls_covering(op)
    if not (op.rules or op.joint_rule):  # it has no gradient, so see that its rows do run it
        monkeypatch.setattr(op, "forward", lambda *args: pytest.fail("reached"))
        with pytest.raises(pytest.fail.Exception):
            for call in calls:
                checks.check_first_order(call)
    for position in positions_with_rules(op, calls):
        with monkeypatch.context() as patch, pytest.raises(AssertionError):
            patch.setattr(op, *made_wrong(op, position))
            for call in calls:
                check_derivatives(call)


def positions_with_rules(op, calls):
    if not (rule := op.joint_rule):
        return [i for i, rule in enumerate(op.rules) if rule]
    seen = set()

    def spy(g, out, wanted, *inputs):
        shares = rule(g, out, wanted, *inputs)
        seen.update(i for i, is_wanted in enumerate(wanted) if is_wanted and shares[i] is not None)
        return shares

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(op, "joint_rule", spy)
        for call in calls:
            check_derivatives(call)
    assert seen
    return sorted(seen)


def made_wrong(op, position):
    """The attribute and its value that put one rule out by 1%."""

    flat = op in (ops.sign, ops.floor, ops.ceil, ops.rint, ops.floor_divide)

    def spoil(share):
        return None if share is None else share + 0.01 if flat else share * 1.01

    if joint := op.joint_rule:
        return "joint_rule", lambda *args: [
            spoil(share) if i == position else share for i, share in enumerate(joint(*args))
        ]
    rules, rule = list(op.rules), op.rules[position]
    rules[position] = lambda *args: spoil(rule(*args))
    return "rules", rules
