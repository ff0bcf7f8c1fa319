"""Cross-validation, and choosing a model by it.

Every function here takes the same keywords. `folds` is a count (5 by default), a list of
(training rows, held-out rows), or a scikit-learn splitter.
`validation` asks for one hold-out instead: a share, or (X, y).
`metric(y, predicted)` replaces the MSE or the share misclassified. `n_jobs` fits in parallel.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import fitting
from .fitting import Metric
from .splits import Split, as_pair, make_splits
from .text import table


@dataclass
class CrossValidation:
    """The error of each fold's model on the rows held out from it, and on its training rows."""

    errors: np.ndarray
    train_errors: np.ndarray
    metric: str

    @property
    def mean(self) -> float:
        return float(self.errors.mean())

    @property
    def train_mean(self) -> float:
        return float(self.train_errors.mean())

    @property
    def standard_error(self) -> float:
        """Of `mean`. It is NaN for a single hold-out."""
        folds = len(self.errors)
        return float(self.errors.std(ddof=1) / folds**0.5) if folds > 1 else np.nan

    def cells(self) -> list[str]:
        spread = f" +- {self.standard_error:.2g}" if len(self.errors) > 1 else ""
        return [f"{self.train_mean:.4g}", f"{self.mean:.4g}{spread}"]

    def __repr__(self) -> str:
        train, held = self.cells()
        how = f"{len(self.errors)} folds" if len(self.errors) > 1 else "one hold-out"
        return f"{self.metric}, {how}: {held} on held-out rows, {train} in training"


def results_table(heading: str, names: Sequence[Any], results: Sequence[CrossValidation]) -> str:
    rows = [[name, *result.cells()] for name, result in zip(names, results)]
    return f"{results[0].metric}\n{table([heading, 'training', 'validation'], rows)}"


def _fit_and_score(model: Any, split: Split, metric: Metric, seed: int) -> tuple[float, float]:
    train, held_out = split.pairs()
    model = fitting.fitted(model, *train, seed)
    return fitting.error_of(model, *held_out, metric), fitting.error_of(model, *train, metric)


class Trial(NamedTuple):
    """The splits, metric and seeds that models share, so that their errors can be compared."""

    splits: list[Split]
    metric: Metric
    seeds: list[int]
    n_jobs: int

    def run(self, models: Sequence[Any], sizes: Any = None) -> list[CrossValidation]:
        """Score each model. `sizes` limits how many training rows each one gets."""
        calls = [
            (model, split._replace(train=split.train[:size]), self.metric, seed)
            for model, size in zip(models, [None] * len(models) if sizes is None else sizes)
            for split, seed in zip(self.splits, self.seeds)
        ]
        errors = np.array(fitting.run_all(_fit_and_score, calls, self.n_jobs))
        name = getattr(self.metric, "__name__", "error").replace("_", " ")
        return [CrossValidation(e[:, 0], e[:, 1], name) for e in errors.reshape(len(models), -1, 2)]

    def perfect_score(self) -> float:
        """0 for an error, and 1 for a score such as accuracy."""
        y = self.splits[0].source[1]
        return 0.0 if fitting.takes_probabilities(self.metric) else float(self.metric(y, y))

    def best_of(self, results: Sequence[CrossValidation]) -> int:
        """The first of those that come nearest to perfect, whichever way the metric runs."""
        means = np.array([result.mean for result in results])
        return int(np.nanargmin(np.abs(means - self.perfect_score())))


def trial_for(
    model: Any,
    X: Any,
    y: Any,
    folds: Any = None,
    validation: Any = None,
    metric: Metric | None = None,
    seed: int | None = 0,
    shuffle: bool = True,
    n_jobs: int = 1,
) -> Trial:
    splits = make_splits(X, y, folds, validation, seed, shuffle, fitting.is_classifier(model, y))
    seeds = fitting.seeds_from(seed, len(splits))
    return Trial(splits, metric or fitting.default_metric(model, y), seeds, n_jobs)


def cross_validate(model: Any, X: Any, y: Any, folds: Any = None, **how: Any) -> CrossValidation:
    """Fit a new copy of `model` for each fold, and score it on the rows that it did not see.

    `model` is one of ours, one of scikit-learn's, or a function that builds a Module. Put any
    preprocessing inside it (a Pipeline), so that it too is fitted on training rows only.
    """
    model = fitting.as_estimator(model, X, y)
    return trial_for(model, X, y, folds, **how).run([model])[0]


@dataclass
class Selection:
    """`best` names the winner, and `model` is the winner, fitted again on all of X and y."""

    best: Any
    model: Any
    results: dict[Any, CrossValidation]

    def __repr__(self) -> str:
        scores = results_table("candidate", list(self.results), list(self.results.values()))
        return f"{scores}\nchosen, and fitted again on all training rows: {self.best}"


def select(candidates: Any, X: Any, y: Any, folds: Any = None, **how: Any) -> Selection:
    """Choose among models, in a dict by name or in a list, on the same splits; then refit.

    The winner's validation error flatters it, since it won by that: report a test set's.
    """
    if not isinstance(candidates, Mapping):
        candidates = dict(enumerate(candidates))
    if not candidates:
        raise ValueError("select needs at least one candidate")
    models = [fitting.as_estimator(model, X, y) for model in candidates.values()]
    if len({fitting.is_classifier(model, y) for model in models}) > 1:
        raise ValueError("the candidates mix classifiers and regressors, whose errors differ")
    trial = trial_for(models[0], X, y, folds, **how)
    results = trial.run(models)
    best = trial.best_of(results)
    winner = fitting.fitted(models[best], *as_pair(X, y), trial.seeds[0])
    return Selection(list(candidates)[best], winner, dict(zip(candidates, results)))
