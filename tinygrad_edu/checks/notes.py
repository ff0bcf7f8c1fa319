"""What else the reader of a comparison should know: conventions, and what was not checked."""

import math
from collections.abc import Iterator

import numpy as np

from ..reading.text import entry, listed
from .check import Check


def notes_on(check: Check) -> list[str]:
    notes = [*_on_the_gradients(check), *_on_the_standard(check)]
    return notes if check.evidence.wrong else [*notes, *_on_what_cannot_show(check)]


def leads(check: Check, error: float) -> Iterator[str]:
    """Where to look when no cause was found, and the largest relative error is `error`."""
    if check.autograd and (crossed := check.autograd.anatomy.crossed_vectors):
        node = crossed[0]
        yield (
            f"in the loss, {check.autograd.names.describe(node)} broadcasts a column against a "
            f"row, to shape {node.output.shape}. If that is not meant, the mistake is in loss_fn."
        )
    if error < 1e-4:
        yield (
            f"the relative error is only {error:.0e}. Rounding in float32 gives as much, and so "
            "does a guard as in log(p + 1e-8): a larger rtol accepts that."
        )


def _on_the_gradients(check: Check) -> Iterator[str]:
    evidence = check.evidence
    if not check.repeatable:
        yield "manual gave other numbers when called again. These are from the second call."
    cost = check.own_cost
    if cost is not None and not math.isclose(cost, check.loss, rel_tol=1e-4, abs_tol=1e-6):
        yield (
            f"manual gives a cost of {cost:.6g}, but loss_fn gives {check.loss:.6g}: compare the "
            "forward passes first."
        )
    for name in evidence.by_hand:
        given, shape = check.by_hand[name], evidence.truth[name].shape
        if name in evidence.wrong and len(bad := np.argwhere(~np.isfinite(given))):
            what = "NaN" if np.isnan(given[tuple(bad[0])]) else "infinite"
            more = f", like {len(bad) - 1} more" * (len(bad) > 1)
            yield (
                f"your gradient for {name}{entry(bad[0])} is {what}{more}: look for 0/0, log(0) "
                "or an overflow in exp."
            )
        if given.shape != shape:
            yield f"{name} has shape {shape}, but your gradient for it has shape {given.shape}."
    scales = {name: evidence.scale(name, evidence.truth[name]) for name in evidence.witnesses}
    if deltas := {name: m for name, m in scales.items() if m > 1}:
        yield (
            f"what you give for {listed(deltas)} is m = {max(deltas.values())} times the gradient "
            "of the mean loss. That is the convention of a course's deltas, so it is accepted, and "
            "the table divides by m."
        )
    if check.autograd and check.autograd.conventions:
        yield "you take another slope for ReLU at 0 than autograd does. Either is fine."
    if check.ignores_guards:
        yield (
            "the loss has a guard, as in log(p + 1e-8). A textbook's gradient leaves it out, so "
            "yours was held to the loss without it."
        )


def _on_the_standard(check: Check) -> Iterator[str]:
    if not check.autograd:
        yield (
            f"loss_fn gives autograd no graph ({check.problem.refusal or 'it returns no Value'}), "
            "so finite differences are the standard, and only the causes that arrays show can be "
            "found."
        )
    elif check.problem.refusal:
        yield f"{check.problem.refusal}."
    if check.disputed:
        yield (
            f"autograd itself differs from finite differences for {listed(check.disputed)}, so "
            "they are the standard. Look in loss_fn for .detach(), .data or float(), which hide a "
            "step from autograd, or for a custom op with a wrong rule."
        )
    if sampled := {name: found.slopes for name, found in check.measured.items() if found.sampled}:
        count = sum(np.isfinite(slopes).sum() for slopes in sampled.values())
        size = sum(slopes.size for slopes in sampled.values())
        yield (
            f"for {listed(sampled)}, finite differences were taken at a sample of {count} of the "
            f"{size:,} entries, and along random directions."
            + " Autograd checked every entry."
            * bool(check.trusted)
        )
    if kinked := [name for name, found in check.measured.items() if found.kinks]:
        yield (
            f"some entries of {listed(kinked)} are at a kink, as ReLU has at 0, where finite "
            "differences say nothing."
        )
    if steep := [name for name, g in check.computed.items() if not np.isfinite(g).all()]:
        yield f"the true gradient of {listed(steep)} is not finite everywhere, so some is skipped."


def _on_what_cannot_show(check: Check) -> Iterator[str]:
    if check.autograd:
        anatomy = check.autograd.anatomy
        gradients = anatomy.graph.flow.gradients
        if anatomy.penalties and not any(np.any(gradients[node]) for node in anatomy.penalties):
            yield "lambda is 0, so a mistake in the penalty cannot show."
        if anatomy.examples == 1:
            yield "there is one example, so a mistake in a sum or a 1/m cannot show."
    zeros = [name for name, x in check.point.items() if not x.any()]
    if zeros and not callable(check.problem.manual):
        yield (
            f"zeros, as in {listed(zeros)}, hide many mistakes: pass manual as a function, and it "
            "is tried at random parameters too."
        )
