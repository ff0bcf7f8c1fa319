"""Training and validation error, against the amount of data or against an option."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import fitting
from .validation import CrossValidation, Trial, results_table, trial_for


@dataclass
class Curve:
    """A result for each of `values`. `best` is the value that did best on held-out rows."""

    name: str
    values: list[Any]
    results: list[CrossValidation]
    best: Any

    @property
    def train(self) -> np.ndarray:
        return np.array([result.train_mean for result in self.results])

    @property
    def validation(self) -> np.ndarray:
        return np.array([result.mean for result in self.results])

    def __repr__(self) -> str:
        return results_table(self.name, self.values, self.results)


def curve_over_sizes(model: Any, trial: Trial, sizes: Sequence[int] | None = None) -> Curve:
    most = min(len(split.train) for split in trial.splits)
    if sizes is None:
        least = min(max(most // 10, 4), most)
        sizes = np.unique(np.geomspace(least, most, 6).round().astype(int)).tolist()
    if not len(sizes) or not all(isinstance(n, int | np.integer) and 0 < n <= most for n in sizes):
        raise ValueError(f"sizes must be counts from 1 to the {most} training rows, not {sizes}")
    results = trial.run([model] * len(sizes), sizes)
    return Curve("training rows", list(sizes), results, sizes[trial.best_of(results)])


def learning_curve(
    model: Any, X: Any, y: Any, sizes: Sequence[int] | None = None, **how: Any
) -> Curve:
    """Fit on more and more rows. A lasting gap means variance; two high curves that meet, bias.

    The other keywords are those of `cross_validate`.
    """
    model = fitting.as_estimator(model, X, y)
    return curve_over_sizes(model, trial_for(model, X, y, **how), sizes)


def validation_curve(model: Any, X: Any, y: Any, option: str, values: Any, **how: Any) -> Curve:
    """Fit with each of `values` for an option, such as "l2" or "degree".

    A function that builds the model gets the option as a keyword. The other keywords are those
    of `cross_validate`.
    """
    if not (values := list(values)):
        raise ValueError(f"validation_curve needs at least one value for {option!r}")
    vary = partial if callable(model) else fitting.unfitted
    models = [fitting.as_estimator(vary(model, **{option: value}), X, y) for value in values]
    trial = trial_for(models[0], X, y, **how)
    results = trial.run(models)
    return Curve(option, values, results, values[trial.best_of(results)])
