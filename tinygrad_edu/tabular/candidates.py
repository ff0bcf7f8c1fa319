"""Which models to try on a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .. import models
from ..data.tables import TableError

FAMILIES = ("linear", "polynomial", "mlp")
MANY_ROWS = 5000  # from here on, fewer folds and candidates tell as much
MAX_TERMS = 400
MAX_TERM_CELLS = 100_000_000
MAX_WEIGHTS = 20_000_000
# Hidden layers, l2 and learning rate. One wide layer suits noisy tables, and two suit exact ones.
_NETWORKS = [((256,), 1.5, 0.003), ((64, 64), 0.1, 0.01), ((64, 64), 1, 0.01), ((256,), 8, 0.003)]


@dataclass
class Wishes:
    """What the user has fixed. The rest is searched."""

    model: str | None = None
    degree: int | None = None
    hidden: Sequence[int] | None = None
    l2: float | None = None

    def __post_init__(self) -> None:
        if self.model not in (None, *FAMILIES):
            raise TableError(f"--model is linear, polynomial or mlp, not {self.model!r}")
        if self.degree is not None and not 1 <= self.degree <= 9:
            raise TableError(f"--degree is from 1 to 9, not {self.degree}")
        if self.l2 is not None and not 0 <= self.l2 < math.inf:
            raise TableError(f"--l2 is 0 or more, not {self.l2}")
        implied = {self.model} - {None}
        if self.degree is not None:
            implied.add("linear" if self.degree == 1 else "polynomial")
        if self.hidden is not None:
            implied.add("mlp")
        if len(implied) > 1:
            raise TableError("--degree is for --model polynomial, and --hidden for --model mlp")
        self.model = next(iter(implied), None)

    def penalties(self, usual: Sequence[float]) -> Sequence[float]:
        return usual if self.l2 is None else [self.l2]


def candidates(wishes: Wishes, classifying: bool, rows: int, inputs: int) -> dict[str, Any]:
    """Estimators by description, the simplest first."""
    found: dict[str, Any] = {}
    linear = models.LogisticRegression if classifying else models.LinearRegression
    if wishes.model in (None, "linear"):
        for l2 in wishes.penalties((1, 0.1, 10) if classifying else (1, 1e-6, 30)):
            found[f"linear, l2={l2:g}"] = linear(l2=l2)
    if wishes.model in (None, "polynomial"):
        for degree in _degrees(wishes, rows, inputs):
            for l2 in wishes.penalties((3, 30) if classifying else (0.01, 3, 100)):
                found[f"polynomial of degree {degree}, l2={l2:g}"] = linear(degree, l2)
    if wishes.model in (None, "mlp"):
        found |= _networks(wishes, classifying, rows, inputs)
    return found


def _degrees(wishes: Wishes, rows: int, inputs: int) -> list[int]:
    def terms(degree: int) -> int:
        return math.comb(inputs + degree, degree)

    most = min(MAX_TERMS, MAX_TERM_CELLS // rows)
    usual = [degree for degree in (2, 3, 5) if terms(degree) <= most]
    if wishes.model is None or (usual and wishes.degree is None):
        return usual
    # Asked for by name, a polynomial is tried even if it is too large for the usual search.
    degree = wishes.degree or 2
    if terms(degree) * rows > 2 * MAX_TERM_CELLS:
        raise TableError(f"degree {degree} makes too many terms for this table: try mlp")
    return [degree]


def _networks(wishes: Wishes, classifying: bool, rows: int, inputs: int) -> dict[str, Any]:
    mlp = models.MLPClassifier if classifying else models.MLPRegressor
    found: dict[str, Any] = {}
    for usual_hidden, usual_l2, lr in _NETWORKS[:3] if rows >= MANY_ROWS else _NETWORKS:
        hidden = np.ravel(usual_hidden if wishes.hidden is None else wishes.hidden).tolist()
        if sum(math.prod(layer) for layer in pairwise([inputs, *hidden])) > MAX_WEIGHTS:
            raise TableError(f"--hidden makes more than the limit of {MAX_WEIGHTS:,} weights")
        (l2,) = wishes.penalties([usual_l2])
        name = f"MLP with hidden layers {'-'.join(map(str, hidden))}, l2={l2:g}"
        # The inputs are scaled already, and scaling a rare category again would inflate it.
        found.setdefault(name, mlp(hidden, l2=l2, lr=lr, batch_size=256, standardize=False))
    return found
