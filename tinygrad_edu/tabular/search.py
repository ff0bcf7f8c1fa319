"""Compare candidate models by cross-validation, within a budget of time."""

import time
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from .. import evaluation
from .averaging import average_of
from .candidates import MANY_ROWS

SEARCH_ROWS = 20_000  # candidates are compared on this many; the winner is fitted on all


@dataclass
class Search:
    """Cross-validates candidates on the same folds, and starts none after `budget` seconds."""

    X: np.ndarray
    y: np.ndarray
    classifying: bool
    seed: int
    budget: float
    verbose: bool
    results: dict[str, evaluation.CrossValidation] = field(default_factory=dict)
    untried: int = 0

    def choose(self, estimators: dict[str, Any]) -> tuple[str, Any]:
        """The best one's description, and the estimator, still to be fitted."""
        deadline = time.monotonic() + self.budget
        self._try(estimators, deadline)
        ranking = sorted(self.results, key=self._error)
        networks = [name for name in ranking if name.startswith("MLP")][:3]
        # With many rows there is little variance left to cancel, and each fit is slow.
        if len(networks) == 3 and len(self.X) < MANY_ROWS:
            average = {"average of the 3 best MLPs": average_of([estimators[n] for n in networks])}
            self._try(average, deadline)
            estimators = estimators | average
        best = min(self.results, key=self._error)
        return best, estimators[best]

    def _error(self, name: str) -> float:
        # A linear model can be read, so any other has to beat it by more than a hair.
        return self.results[name].mean * (0.99 if name.startswith("linear") else 1)

    def _try(self, estimators: dict[str, Any], deadline: float) -> None:
        # Accuracy moves in steps, so on few rows it chooses by luck; the log loss does not.
        metric = evaluation.log_loss if self.classifying else evaluation.mean_squared_error
        folds = 5 if len(self.X) < MANY_ROWS else 3
        hidden = None if self.verbose else True  # None shows the bar in a terminal alone
        progress = tqdm(estimators, "cross-validating", leave=False, disable=hidden)
        with progress, warnings.catch_warnings(action="ignore"):  # a poor candidate just loses
            for name in progress:
                if self.results and time.monotonic() > deadline:
                    self.untried += 1
                else:
                    self.results[name] = evaluation.cross_validate(
                        estimators[name], self.X, self.y, folds, metric=metric, seed=self.seed
                    )
