"""The right numbers, moved about or added up wrongly. This needs no graph."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...reading.sizes import norm
from ...reading.text import listed
from ..evidence import Evidence
from .cause import Cause

# Each kind of mix-up, with its words. `{}` takes the names.
_MIX_UPS = {
    "transposed": "the gradient of {} is transposed",
    "order": "the gradient of {} is unrolled in one order and rolled up in the other (by rows, as "
    "NumPy does, against by columns, as Octave does)",
    "not summed": "the gradient of {} is not summed over the axis that it was broadcast along: "
    "one gradient for each example must be added up into one",
    "summed too much": "the gradient of {} is summed over every axis, which gives all its entries "
    "one number: sum over the examples only",
    "swapped": "the gradients of {} have changed places",
    "rounded": "the gradient of {} is right but rounded: pass a larger rtol to accept that",
    "permuted": "the gradient of {} holds the right numbers in another order, as when it is "
    "unrolled by rows and the parameters by columns, or a block is transposed",
}


def _mix_ups(evidence: Evidence, name: str) -> Iterator[str]:
    """How the right numbers may have been moved about or added up."""
    mine, truth, known = evidence.by_hand[name], evidence.truth[name], evidence.known(name)

    def undone(repaired: np.ndarray) -> bool:
        return evidence.reproduces(name, truth, repaired)

    if undone(mine.T):
        yield "transposed"
    if mine.size == truth.size and truth.ndim > 1:
        by_rows, by_columns = mine.ravel("C"), mine.ravel("F")
        if undone(by_rows.reshape(truth.shape, order="F")) or undone(
            by_columns.reshape(truth.shape)
        ):
            yield "order"
    for count in range(1, mine.ndim + 1) if mine.size > truth.size else ():
        for axes in itertools.combinations(range(mine.ndim), count):
            if (total := mine.sum(axes)).size == truth.size and undone(total.reshape(truth.shape)):
                yield "not summed"
    if _summed_too_much(evidence, name):
        yield "summed too much"
    others = [other for other in evidence.wrong[:30] if other != name]
    if any(evidence.reproduces(other, evidence.truth[other], mine) for other in others):
        yield "swapped"
    if mine.shape == truth.shape and _rounded(mine[known], truth[known]):
        yield "rounded"
    if mine.size == truth.size > 1 and _same_numbers(evidence, name):
        yield "permuted"


def _summed_too_much(evidence: Evidence, name: str) -> bool:
    mine, truth = evidence.by_hand[name], evidence.truth[name]
    if mine.size != 1 and mine.shape != truth.shape:
        return False
    where = evidence.wrong_entries(name) if mine.size > 1 else np.ones(truth.shape, bool)
    summed = np.where(where, truth[where].sum(), truth)
    spread = mine if mine.size > 1 else np.full(truth.shape, mine.item())
    # Softmax's errors sum to 0, so the true gradient sets the scale of rounding here.
    allowed = evidence.allowed(name, truth)
    return bool(where.sum() > 1 and evidence.distance(name, spread, summed) <= allowed)


def _rounded(mine: np.ndarray, truth: np.ndarray) -> bool:
    decimals = (np.round(truth, digits) for digits in range(2, 9))
    return bool(mine.any()) and any(np.allclose(mine, x, rtol=1e-12, atol=0) for x in decimals)


def _same_numbers(evidence: Evidence, name: str) -> bool:
    mine = np.sort(evidence.by_hand[name], axis=None)
    truth = np.sort(evidence.truth[name][evidence.known(name)])
    if len(truth) < len(mine):  # of a sample, all that can be asked is that each is there
        above = np.searchsorted(mine, truth).clip(1, len(mine) - 1)
        spacing = mine[above] - mine[above - 1]
        mine = mine[above - (truth - mine[above - 1] < mine[above] - truth)]
        # Among many numbers, chance puts one near anything: ask for far nearer than that.
        by_chance = np.mean(abs(mine - truth) > spacing / 50) > 0.5
        if by_chance or evidence.wrong_entries(name).sum() < len(truth) / 4:
            return False
    true = evidence.truth[name]
    unsorted = evidence.distance(name, evidence.by_hand[name].reshape(true.shape), true)
    return norm(mine - truth) <= min(evidence.allowed(name, true), unsorted / 1000)


def mix_ups(evidence: Evidence) -> list[Cause]:
    """One cause for each kind of mix-up. Its `where` lists the gradients that it explains."""
    kinds = {name: set(_mix_ups(evidence, name)) for name in evidence.wrong}
    causes: list[Cause] = []
    for kind, words in _MIX_UPS.items():
        names = [name for name in kinds if kind in kinds[name]]
        if names and all(cause.where != names for cause in causes):
            causes.append(Cause(kind, words.format(listed(names)), names))
    return causes
