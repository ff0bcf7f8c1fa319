"""Finite differences for `compare`: every entry if time allows, or a sample and directions."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..reading.sizes import entry_at, norm
from .differences import Estimate, Line, sampled_entries
from .forms import Point
from .problem import Problem

SECONDS = 1.0  # of CPU time for the entries, or twice that to get to a hundred of them
_KINK = Estimate(math.nan, 0.0)


class Measured(NamedTuple):
    slopes: np.ndarray  # NaN where there is no measurement
    error: float  # about how far they may be off, as a norm
    kinks: int
    sampled: bool


def rounds_to_float32(problem: Problem, point: Point) -> bool:
    """Whether the loss casts to float32 somewhere inside, though it returns a float64.

    Over tiny steps a smooth loss is a parabola, so its third differences are its rounding errors.
    """
    random = np.random.default_rng(0)
    step = {name: 3e-7 * x * random.normal(size=x.shape) for name, x in point.items()}
    points = ({name: x + t * step[name] for name, x in point.items()} for t in range(8))
    losses = list(map(problem.loss_or_nan, points))
    return bool(np.median(abs(np.diff(losses, 3))) > 1e-10 * abs(losses[0]) > 0)


class Meter:
    """Measures slopes of the loss at one point. It takes more care where one is a surprise."""

    def __init__(self, problem: Problem, point: Point, loss: float, rtol: float) -> None:
        self.problem, self.point, self.loss, self.rtol = problem, point, loss, rtol
        self.random = np.random.default_rng(0)

    def along(self, name: str, direction: np.ndarray, expected: float) -> Estimate:
        """The slope along a unit vector. It is NaN at a kink, which has no one slope."""
        x = self.point[name]

        def moved(t: float) -> float:
            point = {**self.point, name: x + t * direction}
            return self.problem.loss_or_nan(point) if t else self.loss

        line = Line(moved, norm(x * direction), self.problem.loss_precision)
        slope, error = line.central(), 10 * line.rounding(line.step)
        left, right = line.sides()
        surprise = abs(slope - expected)
        if surprise <= self.rtol * abs(slope) + error or surprise > 100 * abs(right - left):
            return Estimate(slope, error)
        # The curve bends enough within the step to account for the surprise, so look closer.
        small = line.step / 30
        left, right = line.sides(small)
        if not (bend := abs(right - left)) < surprise / 20:
            return Estimate(slope, error + surprise) if bend < line.rounding(small) else _KINK
        closer = Estimate(line.central(small), bend + 10 * line.rounding(small))
        # Of the steps that agree with that, a wider one may be more exact.
        wider = (e for e in line.estimates() if abs(e.slope - closer.slope) <= closer.error)
        best = next(wider, closer)
        return Estimate(best.slope, error + bend + 3 * best.error)

    def at_entry(self, name: str, entry: tuple[int, ...], expected: float) -> Estimate:
        direction = np.zeros(self.point[name].shape)
        direction[entry] = 1
        return self.along(name, direction, expected)

    def _agrees(self, name: str, entries: np.ndarray, claimed: np.ndarray) -> bool:
        """Test many entries at once, along a random direction among them."""
        direction = np.zeros(claimed.shape)
        direction.flat[entries] = self.random.normal(0, len(entries) ** -0.5, len(entries))
        expected = float(np.vdot(direction, claimed))
        slope, error = self.along(name, direction, expected)
        typical = norm(claimed.flat[entries]) / len(entries) ** 0.5
        return not abs(slope - expected) > 10 * self.rtol * typical + error

    def _culprit(self, name: str, claimed: np.ndarray) -> list[tuple[int, ...]]:
        """A wrong entry, if a random direction shows that there is one, found by halving."""
        entries = self.random.permutation(claimed.size)
        if self._agrees(name, entries, claimed):
            return []
        while len(entries) > 1:
            first, second = np.array_split(entries, 2)
            entries = second if self._agrees(name, first, claimed) else first
        return [entry_at(entries[0], claimed.shape)]

    def measure(self, name: str, claimed: np.ndarray, count: int) -> Measured:
        shape = self.point[name].shape
        claimed = np.nan_to_num(claimed) if claimed.shape == shape else np.full(shape, np.nan)
        slopes, errors, done = np.full(shape, np.nan), [], set[tuple[int, ...]]()

        def read(entries: list[tuple[int, ...]]) -> int:
            """Measure these entries, and count the surprises among them."""
            surprised = 0
            for entry in set(entries) - done:
                slope, error = self.at_entry(name, entry, claimed[entry])
                slopes[entry] = slope
                errors.append(error)
                done.add(entry)
                surprised += abs(slope - claimed[entry]) > 10 * self.rtol * abs(slope) + error
            return surprised

        sample = sampled_entries(shape, count) if count else []
        if len(sample) < slopes.size and len(shape) == 2 and count > 3:  # biases may be column 0
            sample[:3] = [(row, 0) for (row,) in sampled_entries(shape[:1], 3)]
        surprises = read(sample)
        # A few wrong entries among many escape a sample. A cause needs several to go on.
        while count and surprises < 4 and len(done) < slopes.size and not np.isnan(claimed).any():
            if not (
                found := read(self._culprit(name, np.where(np.isnan(slopes), claimed, slopes)))
            ):
                break
            surprises += found
        kinks = len(done) - int(np.isfinite(slopes).sum())
        return Measured(slopes, norm(np.array(errors)), kinks, len(done) < slopes.size)

    def measure_all(self, claims: Mapping[str, np.ndarray], alone: bool) -> dict[str, Measured]:
        """As many entries as fit in the time. There is more of it if there is no autograd."""
        each = 2 * max(self.problem.seconds, 1e-6)
        count = int(max(SECONDS * (1 if alone else 0.3) / each, min(100, 2 * SECONDS / each), 4))
        found = {}
        for done, name in enumerate(sorted(self.point, key=lambda n: self.point[n].size)):
            share = min(self.point[name].size, max(count // (len(self.point) - done), alone))
            found[name] = self.measure(name, claims[name], share)
            count -= share
        return {name: found[name] for name in self.point}
