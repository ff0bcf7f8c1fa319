"""Slopes from a function's values alone, (f(x + h) - f(x - h)) / 2h, and measures of error.

A large step h feels the function's curvature, and a small one drowns in rounding. The two errors
balance near the cube root of the floats' precision: about 6e-6 in float64.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..reading.sizes import entry_at

FLOAT64_PRECISION = float(np.finfo(np.float64).eps)


def precision_of(dtypes: Iterable[np.dtype]) -> float:
    """The rounding error of the coarsest float among these and float64."""
    floats = {dtype for dtype in dtypes if dtype.kind == "f"}
    return max([FLOAT64_PRECISION, *(float(np.finfo(dtype).eps) for dtype in floats)])


class Estimate(NamedTuple):
    slope: float
    error: float  # about how far `slope` may be from the true derivative


class Line:
    """A function of one number, `f(t)`, whose slope at t = 0 is wanted.

    `t` is added to something of magnitude `size`. `precision` is the epsilon of f's floats, and
    `magnitude` is the size of the terms which f adds up, if they are larger than f(0).
    """

    def __init__(
        self,
        f: Callable[[float], float],
        size: float = 1.0,
        precision: float = FLOAT64_PRECISION,
        magnitude: float = 0.0,
    ) -> None:
        self.f = functools.cache(f)
        self.size, self.precision, self.magnitude = abs(size), precision, magnitude
        self.step = precision ** (1 / 3) * max(self.size, 1.0)

    def central(self, step: float | None = None) -> float:
        step = step or self.step
        return (self.f(step) - self.f(-step)) / (2 * step)

    def sides(self, step: float | None = None) -> tuple[float, float]:
        """The slopes just to the left and just to the right."""
        step = step or self.step
        return (self.f(0.0) - self.f(-step)) / step, (self.f(step) - self.f(0.0)) / step

    def rounding(self, step: float) -> float:
        """How much of a slope over this step may be rounding error."""
        return 4 * self.precision * max(abs(self.f(step)), self.magnitude) / step

    def estimates(self) -> list[Estimate]:
        """Central differences over a wide range of steps, the most trustworthy first."""
        steps = [self.step * 10.0**power for power in range(3, -4, -1)]
        if 0 < self.size < 1e-3:  # a function such as log changes on the scale of its argument
            steps += [self.step * self.size]
        found = []
        for step in steps:
            slope = self.central(step)
            error = 2 * abs(slope - self.central(step / 2)) + self.rounding(step)
            if math.isfinite(error):
                found.append(Estimate(slope, error))
        return sorted(found, key=lambda estimate: estimate.error)

    def has_kink(self) -> bool:
        """On a smooth curve the two sides' slopes close in as the step shrinks. At a kink, not."""
        small = self.step / 30
        wide, narrow = (abs(right - left) for left, right in (self.sides(), self.sides(small)))
        return not narrow <= max(wide / 2, 10 * self.rounding(small))


def along_entry(
    f: Callable[[np.ndarray], float], x: np.ndarray, entry: tuple[int, ...], **options: float
) -> Line:
    """`f` as one entry of `x` moves. `f` gets a float64 copy each time."""

    def moved(t: float) -> float:
        copy = np.array(x, np.float64)
        copy[entry] += t
        return float(f(copy))

    return Line(moved, float(x[entry]), **options)


def sampled_entries(shape: tuple[int, ...], limit: int) -> list[tuple[int, ...]]:
    """Every entry of this shape, or `limit` of them: the same ones each time."""
    size = math.prod(shape)
    if size <= limit:
        return list(np.ndindex(shape))
    chosen = np.sort(np.random.default_rng(0).choice(size, limit, replace=False))
    return [entry_at(position, shape) for position in chosen]


def relative_error(a: Any, b: Any) -> float:
    """|a - b| / (|a| + |b|) in the Euclidean norm: 0 if they are equal, and at most 1."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    scale = np.max(np.maximum(abs(a), abs(b)), initial=0.0)  # so that no square overflows
    if scale == 0 or not np.isfinite(scale):
        return 0.0 if scale == 0 else math.nan
    a, b = a / scale, b / scale
    return float(np.linalg.norm(a - b) / (np.linalg.norm(a) + np.linalg.norm(b)))
