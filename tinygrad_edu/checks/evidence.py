"""The learner's numbers beside the true ones, and what it means for two gradients to match."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..ops import Data
from ..reading.sizes import finite_norm, norm

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Evidence:
    by_hand: Arrays
    truth: Arrays  # NaN where it was not measured
    rtol: float
    rounding: Mapping[str, float]  # the error that rounding alone may cause, as a norm
    intermediates: Collection[str] = field(default=())

    def without(self, names: Collection[str]) -> Evidence:
        return replace(self, by_hand={k: x for k, x in self.by_hand.items() if k not in names})

    def known(self, name: str) -> np.ndarray:
        return np.isfinite(self.truth[name])

    def scale(self, name: str, candidate: Data) -> int:
        """1, or m if that fits better: a course's `delta` is m times the gradient of the mean."""
        shape = self.truth[name].shape
        if name not in self.intermediates or self.by_hand[name].shape != shape:
            return 1
        scales = [1, *shape[:1], *shape[-1:]]
        return min(scales, key=lambda m: self.distance(name, self.by_hand[name], m * candidate))

    def distance(self, name: str, a: Data, b: Data) -> float:
        return norm(np.where(self.known(name), a - b, 0.0))

    def allowed(self, name: str, candidate: Data) -> float:
        """How far from `candidate` the same gradient, computed another way, may be."""
        return (
            2 * self.rtol * self.distance(name, candidate, 0.0) + self.rounding[name] * self._gain
        )

    @cached_property
    def _gain(self) -> float:
        """A mistake that makes every gradient larger makes the rounding errors larger too."""
        mine = max(map(finite_norm, self.by_hand.values()))
        true = max(map(finite_norm, self.truth.values()))
        return min(max(mine / true, 1.0), 1e4) if true else 1.0

    def miss(self, name: str, candidate: Data, mine: Data = None) -> float:
        """The distance to the learner's numbers, in units of what is allowed."""
        mine = self.by_hand[name] if mine is None else mine
        if np.shape(mine) != np.shape(candidate) or np.any(
            ~np.isfinite(mine) & (mine != candidate)
        ):
            return np.inf
        candidate = candidate * self.scale(name, candidate)
        distance = self.distance(name, mine, candidate)
        miss = distance and distance / max(self.allowed(name, candidate), 1e-300)
        return miss if miss == miss else np.inf

    @cached_property
    def _misses(self) -> dict[str, float]:
        return {name: self.miss(name, self.truth[name]) for name in self.by_hand}

    @cached_property
    def wrong(self) -> list[str]:
        return [name for name, miss in self._misses.items() if miss > 1]

    @cached_property
    def witnesses(self) -> list[str]:
        """The right gradients that vouch for the steps that led to them. Zeros vouch for none."""
        right = [name for name in self.by_hand if name not in self.wrong]
        return [n for n in right if self.distance(n, self.truth[n], 0) > 10 * self.rounding[n]]

    def reproduces(self, name: str, candidate: Data, mine: Data = None) -> bool:
        """Whether `candidate` is the learner's gradient. Just scraping under the limit is not."""
        limit = min(1, self._misses[name] / 30) if name in self.wrong else 1
        return self.miss(name, candidate, mine) <= limit

    def entry_tolerance(self, name: str) -> float:
        count = max(int(self.known(name).sum()), 1)
        return self.allowed(name, self.truth[name]) / count**0.5

    def wrong_entries(self, name: str) -> np.ndarray:
        gap = abs(self.by_hand[name] - self.truth[name])
        return self.known(name) & ~(gap <= self.entry_tolerance(name))

    def pins_down(self, unknowns: int) -> bool:
        """Whether a fit of this many free numbers would mean anything.

        One free factor fits any one wrong number. The other wrong numbers must agree with it to
        five digits between them, which chance does once in 100,000 tries.
        """
        digits = []
        for name in self.wrong:
            gap = abs(self.by_hand[name] - self.truth[name])[self.wrong_entries(name)]
            digits += list(np.log10(gap / max(self.entry_tolerance(name), 1e-300)).clip(0, 16))
        return sum(sorted(digits)[:-unknowns]) >= 5
