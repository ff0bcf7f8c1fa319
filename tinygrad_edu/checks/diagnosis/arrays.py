"""Causes that the arrays alone can show, with no graph."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ...reading.sizes import norm
from ...reading.text import entry, listed
from ..evidence import Arrays, Evidence
from .cause import Cause, near, scaled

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
    return where.sum() > 1 and evidence.distance(name, spread, summed) <= evidence.allowed(
        name, truth
    )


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


def region(evidence: Evidence, name: str) -> str:
    """The wrong entries of one gradient, in words."""
    wrong, known = evidence.wrong_entries(name), evidence.known(name)
    # Where the gradient is 0, a wrong factor leaves it right.
    telling = known & (wrong | (abs(evidence.truth[name]) > evidence.entry_tolerance(name)))
    if (wrong == telling).all():
        return name
    if wrong.ndim == 2:
        for axis, line in enumerate(("row", "column")):
            hit = wrong.any(1 - axis)
            if (wrong == telling & np.expand_dims(hit, 1 - axis)).all():
                if hit.sum() == 1:
                    return f"{line} {hit.argmax()} of {name}"
                if (~hit).sum() == 1:
                    return f"{name} outside {line} {hit.argmin()}"
    places = np.argwhere(wrong)
    if wrong.ndim == 1 and len(places) > 2 and known.all():
        first, last = places[0, 0], places[-1, 0]
        if (wrong == telling)[first : last + 1].all():
            return f"{name}[{first}:{last + 1}]"
    return f"{name} at {listed(map(entry, places))}" if places[1:].size else name + entry(places[0])


def wrong_regions(evidence: Evidence) -> list[str]:
    """For the gradients that are wrong only in part, which part."""
    names = (n for n in evidence.wrong if evidence.by_hand[n].shape == evidence.truth[n].shape)
    regions = {name: region(evidence, name) for name in names if evidence.known(name).all()}
    return [words for name, words in regions.items() if words and words != name]


class _Fit:
    """Fits of the wrong entries by the true gradient and by the parameters themselves."""

    def __init__(self, evidence: Evidence, point: Arrays, m: int | None) -> None:
        self.evidence, self.m, self.names = evidence, m, evidence.wrong
        self.masks = {name: evidence.wrong_entries(name) for name in self.names}
        self.theta = {name: point.get(name, 0 * evidence.truth[name]) for name in self.names}
        self.mine, self.true, self.own = (
            np.concatenate([arrays[name][mask] for name, mask in self.masks.items()])
            for arrays in (evidence.by_hand, evidence.truth, self.theta)
        )
        self.place = listed(region(evidence, name) for name in self.names)

    def holds(self, model: Callable[[str], np.ndarray]) -> bool:
        truth = self.evidence.truth
        return all(
            self.evidence.reproduces(name, np.where(mask, model(name), truth[name]))
            for name, mask in self.masks.items()
        )

    def factor(self) -> Cause | None:
        c = float(self.mine @ self.true / (self.true @ self.true))
        said, familiar = scaled(c, self.m)
        if not (familiar or self.evidence.pins_down(1)):
            return None
        if not self.holds(lambda name: c * self.evidence.truth[name]):
            return None
        parameters = [n for n in self.evidence.witnesses if n not in self.evidence.intermediates]
        everywhere = not parameters and self.place == listed(self.names)
        if everywhere and c > 1.5 and near(c, round(c)) and round(c) != self.m:
            return Cause("not zeroed", self._accumulated(round(c)), self.names, c)
        if self.m and near(c * self.m, 1) and self._only_biases():
            clause = f"the gradient of {self.place} is the mean over the examples, not their sum"
            return Cause("mean for sum", clause, self.names, c)
        hint = ""
        if not self.m and not familiar and near(k := max(c, 1 / c), round(k)):
            hint = f" (if there are {round(k)} examples, that is a mean in place of a sum)"
            hint = hint if c < 1 else f" (if there are {round(k)} examples, 1/m is missing)"
        return Cause("factor", f"the gradient of {self.place} {said}{hint}", self.names, c)

    def _accumulated(self, times: int) -> str:
        other = (
            ""
            if self.m or times == 2
            else f"there are {times} examples and the 1/m is missing, or "
        )
        return (
            f"every gradient is counted {'twice' if times == 2 else f'{times} times'}, as when "
            f"{other}the gradients are not zeroed before a backward pass adds to them"
        )

    def penalty(self) -> Cause | None:
        c = float((self.mine - self.true) @ self.own / (self.own @ self.own))
        truth = self.evidence.truth
        if not self.evidence.pins_down(1) or not self.holds(lambda n: truth[n] + c * self.theta[n]):
            return None
        term = f"{abs(c):.4g} times the parameter itself"
        if c > 0 and self._only_biases():
            clause = f"the bias is regularised too: the gradient of {self.place} has {term} added"
            return Cause(
                "bias regularised", f"{clause}, but the loss has no penalty there", self.names, c
            )
        how = "too large, as with lambda for lambda/m" if c > 0 else "left out or too small"
        gap = f"has {term} added" if c > 0 else f"is short of {term}"
        clause = f"the penalty's gradient is {how}: the gradient of {self.place} {gap}"
        return Cause("penalty", clause, self.names, c)

    def _only_biases(self) -> bool:
        known = {name: self.evidence.known(name) for name in self.evidence.by_hand}
        matrices = [n for n, mask in self.masks.items() if mask.squeeze().ndim > 1]
        if any((self.masks[n] == known[n]).all() for n in matrices):
            return False
        return 2 * len(self.mine) <= sum(mask.sum() for mask in known.values())

    def data_factor(self) -> Cause | None:
        """c * (data term) + penalty is c * truth + k * theta, where k is 0 for the biases."""
        truth, by_hand = self.evidence.truth, self.evidence.by_hand
        if not self.evidence.pins_down(2):
            return None
        columns = np.stack([self.true, self.own], axis=1)
        for pair in np.random.default_rng(0).integers(len(columns), size=(12, 2)):
            c, k = np.linalg.lstsq(columns[pair], self.mine[pair])[0]
            inliers = abs(columns @ (c, k) - self.mine) <= abs(c * self.true - self.mine)
            c, k = np.linalg.lstsq(columns[inliers], self.mine[inliers])[0]

            def model(name: str, c: float = c, k: float = k) -> np.ndarray:
                bias, weight = c * truth[name], c * truth[name] + k * self.theta[name]
                return np.where(
                    abs(by_hand[name] - bias) < abs(by_hand[name] - weight), bias, weight
                )

            if k / (1 - c) > 0 and self.holds(model):
                hint = "" if self.m or c < 1.5 else f" (as when 1/m is missing, for m = {c:.4g})"
                clause = (
                    f"the data term in the gradient of {self.place} {scaled(c, self.m)[0]}{hint}, "
                    f"beside a penalty of {k / (1 - c):.4g} times each weight"
                )
                return Cause("factor", clause, self.names, c)
        return None


def fits(evidence: Evidence, point: Arrays, m: int | None) -> Iterator[Cause]:
    """The simplest formula in the truth and the parameters that gives every wrong entry."""
    comparable = (evidence.by_hand[n].shape == evidence.truth[n].shape for n in evidence.wrong)
    fit = _Fit(evidence, point, m) if all(comparable) else None
    if fit and fit.mine.size and (cause := fit.factor() or fit.penalty() or fit.data_factor()):
        yield cause
