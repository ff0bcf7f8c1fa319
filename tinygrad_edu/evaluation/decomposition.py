"""Squared error as bias^2 + variance + noise, measured by fitting on many samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..models.inputs import as_numbers
from . import fitting
from .splits import as_pair, as_rows, take, train_test_split
from .text import table

MAX_POINTS = 2000  # at which each fit is scored
RESAMPLES = 100  # for the error bars


class Estimate(NamedTuple):
    value: float
    standard_error: float

    def __repr__(self) -> str:
        return f"{self.value:.4g} +- {self.standard_error:.2g}"


@dataclass
class BiasVariance:
    """`fits` has each refit's predictions at the points `X`, where `truth` is what they aim at.

    Without a known true function `noise` is None, `truth` holds the observed y, and
    `bias_squared` includes the noise, since nothing tells the two apart.
    """

    error: Estimate
    bias_squared: Estimate
    variance: Estimate
    noise: float | None
    X: Any
    truth: np.ndarray
    fits: np.ndarray

    def parts(self) -> dict[str, Estimate]:
        if self.noise is None:
            return {"bias^2 + noise": self.bias_squared, "variance": self.variance}
        noise = Estimate(self.noise, 0.0)
        return {"bias^2": self.bias_squared, "variance": self.variance, "noise": noise}

    def __repr__(self) -> str:
        total = float(sum(part.value for part in self.parts().values()))
        rows = [*self.parts().items(), ("sum", total), ("measured error", self.error)]
        return table([f"{len(self.fits)} fits", "squared error"], rows)


def _refit(model: Any, source: Any, rows: Any, noise: float, at: Any, seed: int) -> np.ndarray:
    random = np.random.default_rng([seed, 1])
    count = len(source[1])
    picked = np.arange(count) if rows is None else random.choice(count, rows, rows >= count)
    X, y = take(source, picked)
    y = y + noise * random.standard_normal(y.shape)
    return np.ravel(fitting.fitted(model, X, y, seed).predict(at))


def _parts(fits: np.ndarray, truth: np.ndarray, observed: np.ndarray) -> list[float]:
    variance = fits.var(axis=0, ddof=1).mean()
    # The mean of the fits is itself a little off, by variance / rounds.
    bias_squared = np.mean((fits.mean(axis=0) - truth) ** 2) - variance / len(fits)
    return [np.mean((fits - observed) ** 2), max(bias_squared, 0), variance]


def bias_variance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    truth: Callable[[Any], Any] | None = None,
    noise: float | None = None,
    rows: int | None = None,
    rounds: int = 100,
    seed: int | None = 0,
    n_jobs: int = 1,
) -> BiasVariance:
    """Fit a regressor `rounds` times, each time on another sample of `rows` rows.

    With `y`, the samples are drawn from 70% of the data (by default all of it, with replacement),
    and scored on the rest. With the true function `truth(X)` and the standard deviation of its
    `noise` instead, each sample is drawn from X (by default all of it) and gets new noise.
    """
    if (y is None) == (truth is None) or (truth is None) != (noise is None):
        raise ValueError("bias_variance needs either y, or both truth and noise")
    if rounds < 2 or (rows is not None and rows < 1) or not (noise or 0) >= 0:
        raise ValueError("bias_variance needs rounds >= 2, rows >= 1 and noise >= 0")
    X = as_rows(X, "X")
    y = y if truth is None else truth(X)
    model = fitting.as_estimator(model, X, y)
    if fitting.is_classifier(model, y):
        raise ValueError("bias_variance splits a squared error, so it needs a regressor")
    source = scored = as_pair(X, as_numbers(y, "y"))
    if truth is None:
        X_train, X_test, y_train, y_test = train_test_split(*source, seed=seed, stratify=False)
        source, scored, rows = (X_train, y_train), (X_test, y_test), rows or len(y_train)
    random = np.random.default_rng(seed)
    at, aim = take(scored, np.sort(random.permutation(len(scored[1]))[:MAX_POINTS]))
    calls = [(model, source, rows, noise or 0, at, s) for s in fitting.seeds_from(seed, rounds)]
    fits, aim = np.array(fitting.run_all(_refit, calls, n_jobs)), aim.ravel()
    observed = aim + (noise or 0) * random.standard_normal(fits.shape)

    def resampled() -> list[float]:
        again = random.integers(rounds, size=rounds)
        points: Any = random.integers(len(aim), size=len(aim)) if truth is None else slice(None)
        return _parts(fits[again][:, points], aim[points], observed[again][:, points])

    bars = np.std([resampled() for _ in range(RESAMPLES)], axis=0, ddof=1)
    error, bias, variance = (
        Estimate(float(value), float(bar)) for value, bar in zip(_parts(fits, aim, observed), bars)
    )
    return BiasVariance(error, bias, variance, noise and noise**2, at, aim, fits)
