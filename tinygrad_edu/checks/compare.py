"""`compare`: hand-written gradients beside autograd's and finite differences, with a diagnosis."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..reading.sizes import typical
from ..reading.text import listed
from .check import Check, same_numbers
from .comparison import Comparison, Row, verdict_on
from .diagnosis.diagnose import Diagnosis
from .diagnosis.regions import wrong_regions
from .evidence import Arrays
from .notes import leads, notes_on
from .problem import Problem


@np.errstate(all="ignore")
def compare(
    loss_fn: Callable[..., Any], params: Any, manual: Any, *, rtol: float | None = None
) -> Comparison:
    """Check gradients that were worked out by hand, and say where they go wrong and why.

    `params` is a dict of arrays, and `loss_fn(**params)` returns the loss. It may instead be one
    array, a list of them, or a Module. `loss_fn` is given Values; if it cannot take them, it is
    given arrays, and finite differences stand in for autograd.

    `manual` holds the gradients by name, or is a function of the parameters that returns them. It
    may also hold gradients for the variables and named Values inside `loss_fn`. A function is
    tried at a second, random point too, since zeros hide many mistakes.

    `rtol` is the relative error to accept: by default 1e-6, and 2.4e-5 for work in float32.
    """
    if rtol is not None and not 0 < rtol < 1:
        raise ValueError(f"compare: rtol must lie between 0 and 1, but got {rtol}")
    problem = Problem(loss_fn, params, manual)
    report = _compare(problem, rtol)
    problem.hand_back()
    return report


def _compare(problem: Problem, rtol: float | None) -> Comparison:
    check = Check(problem, problem.point, rtol)
    check.measure()
    if check.evidence.wrong and check.autograd and check.autograd.anatomy.has_sample_variance:
        check = _as_numpy_code(check, rtol) or check
    wrong = check.evidence.wrong
    flat = any(x.size > 1 and np.ptp(x) == 0 for x in problem.point.values())
    worth_another = callable(problem.manual) and check.repeatable and (flat or not wrong)
    if not (worth_another and (second := _second_opinion(check, rtol))):
        return _report(check)
    report, why = _report(second), "whose equal entries can hide a mistake"
    if hidden := [name for name in report.wrong if name not in wrong]:
        why = f"where the gradient of {listed(hidden)} happens to come out right"
    report.notes.insert(0, f"these numbers are for random parameters, not for yours, {why}.")
    return report


def _as_numpy_code(first: Check, rtol: float | None) -> Check | None:
    """`x.var()` divides by n - 1 on a Value, as in PyTorch, but by n on an array. Code that runs
    on both, and whose gradients fit better on arrays, was written for NumPy."""
    problem = first.problem
    if problem.held or first.by_hand.keys() != first.point.keys():
        return None
    problem.takes_values = False
    with suppress(AttributeError, TypeError, ValueError):
        if not np.isclose(problem.loss(first.point), first.loss, rtol=1e-9, atol=0):
            problem.refusal = "x.var() and x.std() divide by n - 1 on a Value, and np.var(x) by n"
            (second := Check(problem, first.point, rtol)).measure()
            if len(second.evidence.wrong) < len(first.evidence.wrong):
                return second
    problem.takes_values = True
    return None


def _second_opinion(first: Check, rtol: float | None) -> Check | None:
    """The check at random parameters nearby, if it finds a mistake, and no less than the first."""
    random, point = np.random.default_rng(0), {}
    # Tiny weights keep a tanh nearly straight, which hides mistakes in its slope.
    room = first.autograd.anatomy.room_to_grow if first.autograd else 1.0
    for name, x in first.point.items():
        x = x * max(min(room, 0.5 / (typical(x) or 1)), 1)
        noise = random.uniform(0.1, 0.3, x.shape) * random.choice([-1, 1], x.shape)
        point[name] = np.asarray(np.where(x == 0, noise * (typical(x) or 1), x * (1 + noise)))
    try:
        second = Check(first.problem, point, rtol)
    except ValueError, ArithmeticError:  # such as a probability that is no longer one
        return None
    if same_numbers(first.by_hand, second.by_hand):
        return None  # the function returns stored numbers
    if first.trusted and second.autograd and not second.evidence.wrong:
        return None
    second.measure()
    wrong = set(second.evidence.wrong)
    return second if wrong and wrong >= set(first.evidence.wrong) else None


def _row(check: Check, name: str) -> Row:
    evidence = check.evidence
    truth, measured = evidence.truth[name], check.measured.get(name)
    mine = evidence.by_hand[name] / evidence.scale(name, truth)
    numerical = measured.slopes.copy() if measured else np.full(truth.shape, np.nan)
    row = Row(name, mine, check.computed.get(name), numerical, truth, name not in evidence.wrong)
    if measured and name in evidence.wrong[:8] and (at := row.worst) and np.isnan(numerical[at]):
        numerical[at] = check.meter.at_entry(name, at, truth[at]).slope
    return row


def _report(check: Check) -> Comparison:
    evidence = check.evidence
    report = Comparison(
        {name: _row(check, name) for name in evidence.by_hand}, notes=notes_on(check)
    )
    if not evidence.wrong:
        return report
    autograd = check.trusted
    point: Arrays = check.point
    report.verdict = verdict_on(evidence)
    if autograd:
        autograd, evidence, point = autograd.blocks(evidence, point)
        if evidence is not check.evidence:
            report.verdict += f" Within it, {verdict_on(evidence)}"
        report.last_right, report.first_wrong, report.between = autograd.boundary(evidence)
    diagnosis = Diagnosis(evidence, point, autograd)
    sampled = not autograd and any(check.measured[name].sampled for name in report.wrong)
    for cause in diagnosis.causes:
        clause = cause.clause + " (going by the entries that were measured)" * sampled
        report.causes.append(replace(cause, clause=clause, verdict=report.verdict))
    if not report.causes and (regions := wrong_regions(evidence)):
        report.notes.insert(0, f"the wrong entries are {listed(regions)}.")
    if not report.causes:
        report.notes[:0] = leads(check, max(report.rows[name].error for name in report.wrong))
    if diagnosis.cut_short:
        report.notes.append("the graph is too large to try every mistake on: use a smaller one.")
    return report
