"""Wrong numbers as a formula in the true gradient and the parameters. This needs no graph."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...reading.text import listed
from ..evidence import Arrays, Evidence
from .cause import Cause, near, scaled
from .regions import region


def _is_round(x: float) -> bool:
    """Three digits, and then zeros as far as the seventh."""
    return math.isclose(x, float(f"{x:.3g}"), rel_tol=2e-7)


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
            return Cause("not zeroed", self._accumulated(round(c)), self.names, round(c))
        if everywhere and not self.mine.any():
            return Cause("zeros", "no gradient is ever filled in: all are 0", self.names, c)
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
        if not (self.evidence.pins_down(1) or self._is_intercept_times_lambda(c)):
            return None
        if not self.holds(lambda name: truth[name] + c * self.theta[name]):
            return None
        term = f"{abs(c):.4g} times the parameter itself"
        if c > 0 and self._only_biases():
            clause = f"the bias is regularised too: the gradient of {self.place} has {term} added"
            return Cause(
                "bias regularised", f"{clause}, but the loss has no penalty there", self.names, c
            )
        how = "left out or too small"
        if c > 0:
            how = "too large, as with lambda for lambda/m, or with a penalty that the loss lacks"
        gap = f"has {term} added" if c > 0 else f"is short of {term}"
        clause = f"the penalty's gradient is {how}: the gradient of {self.place} {gap}"
        return Cause("penalty", clause, self.names, c)

    def _is_intercept_times_lambda(self, c: float) -> bool:
        """A regression has one bias, and any one number fits some c. But by chance, c is not
        lambda/m for a round lambda, unless the numbers were round to begin with."""
        if len(self.own) != 1 or not c > 0 or not self.masks[self.names[0]].flat[0]:
            return False
        is_lambda = any(map(_is_round, (c, 1 / c, c * (self.m or 1))))
        return is_lambda and not _is_round(self.own[0]) and self._only_biases()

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

            if c < 0 and near(k, 1) and self.holds(model):
                clause = (
                    f"{self.place} is given in place of its gradient, after a step with a learning "
                    f"rate of {-c:.4g}"
                )
                return Cause("stepped", clause, self.names, c)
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
