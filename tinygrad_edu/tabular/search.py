"""Which models to try on a table, and trying them within a budget of time."""

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from .. import evaluation, models
from ..data.tables import TableError
from .averaging import average_of

FAMILIES = ("linear", "polynomial", "mlp")
SEARCH_ROWS = 20_000  # candidates are compared on this many; the winner is fitted on all
MAX_TERMS = 400
MAX_TERM_CELLS = 100_000_000
_MANY_ROWS = 5000  # from here on, fewer folds and candidates tell as much
# Hidden layers, l2 and learning rate. One wide layer suits noisy tables, and two suit exact ones.
_NETWORKS = [((256,), 1.5, 0.003), ((64, 64), 0.1, 0.01), ((64, 64), 1, 0.01), ((256,), 8, 0.003)]


@dataclass
class Wishes:
    """What the user has fixed. The rest is searched."""

    model: str | None = None
    degree: int | None = None
    hidden: Sequence[int] | None = None
    l2: float | None = None

    def families(self) -> list[str]:
        if self.model not in (None, *FAMILIES):
            raise TableError(f"--model is linear, polynomial or mlp, not {self.model!r}")
        if self.degree is not None and not 1 <= self.degree <= 9:
            raise TableError(f"--degree is from 1 to 9, not {self.degree}")
        if self.l2 is not None and not 0 <= self.l2 < math.inf:
            raise TableError(f"--l2 is 0 or more, not {self.l2}")
        by_degree = self.degree and ("linear" if self.degree == 1 else "polynomial")
        named = {self.model, by_degree, "mlp" if self.hidden is not None else None} - {None}
        if len(named) > 1:
            raise TableError("--degree is for --model polynomial, and --hidden for --model mlp")
        return [family for family in FAMILIES if not named or family in named]


def candidates(wishes: Wishes, classifying: bool, rows: int, inputs: int) -> dict[str, Any]:
    """Estimators by description, the simplest first."""
    families = wishes.families()
    found: dict[str, Any] = {}
    linear = models.LogisticRegression if classifying else models.LinearRegression
    mlp = models.MLPClassifier if classifying else models.MLPRegressor

    def penalties(*usual: float) -> Sequence[float]:
        return usual if wishes.l2 is None else [wishes.l2]

    if "linear" in families:
        for l2 in penalties(1, 0.1, 10) if classifying else penalties(1, 1e-6, 30):
            found[f"linear, l2={l2:g}"] = linear(l2=l2)
    if "polynomial" in families:
        most = min(MAX_TERMS, MAX_TERM_CELLS // rows)
        degrees = [d for d in (2, 3, 5) if math.comb(inputs + d, d) <= most]
        # Asked for by name, a polynomial is tried even if it is too large for the usual search.
        for degree in [wishes.degree] if wishes.degree else degrees or [2] * (len(families) == 1):
            if math.comb(inputs + degree, degree) * rows > 2 * MAX_TERM_CELLS:
                raise TableError(f"degree {degree} makes too many terms for this table: try mlp")
            for l2 in penalties(3, 30) if classifying else penalties(0.01, 3, 100):
                found[f"polynomial of degree {degree}, l2={l2:g}"] = linear(degree, l2)
    if "mlp" in families:
        for usual, l2, lr in _NETWORKS[: 3 if rows >= _MANY_ROWS else None]:
            hidden = np.ravel(usual if wishes.hidden is None else wishes.hidden).tolist()
            l2 = l2 if wishes.l2 is None else wishes.l2
            name = f"MLP with hidden layers {'-'.join(map(str, hidden))}, l2={l2:g}"
            # The inputs are scaled already, and scaling a rare category again would inflate it.
            found.setdefault(name, mlp(hidden, l2=l2, lr=lr, batch_size=256, standardize=False))
    return found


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
        networks = [name for name in self._ranking() if name.startswith("MLP")][:3]
        # With many rows there is little variance left to cancel, and each fit is slow.
        if len(networks) == 3 and len(self.X) < _MANY_ROWS:
            average = {"average of the 3 best MLPs": average_of([estimators[n] for n in networks])}
            self._try(average, deadline)
            estimators = estimators | average
        # A linear model can be read, so any other has to beat it by more than a hair.
        best = min(
            self.results,
            key=lambda n: self.results[n].mean * (0.99 if n.startswith("linear") else 1),
        )
        return best, estimators[best]

    def _ranking(self) -> list[str]:
        return sorted(self.results, key=lambda name: self.results[name].mean)

    def _try(self, estimators: dict[str, Any], deadline: float) -> None:
        # Accuracy moves in steps, so on few rows it chooses by luck; the log loss does not.
        metric = evaluation.log_loss if self.classifying else evaluation.mean_squared_error
        folds = 5 if len(self.X) < _MANY_ROWS else 3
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
