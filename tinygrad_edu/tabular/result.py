"""What `train` found: the model, how it was chosen, and how it did on the test rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import evaluation
from ..atomic import FilePath, atomic_write
from ..data.tables.messages import counted, quoted
from ..evaluation.text import table
from .averaging import members_of
from .model import TableModel
lazy from .report import page


@dataclass(repr=False, eq=False)
class Result:
    model: TableModel
    source: str
    training_rows: int
    test: pd.DataFrame  # "actual" and "prediction", under the table's own index
    baseline: Any  # the training rows' commonest class, or their mean
    candidates: dict[str, evaluation.CrossValidation]
    notes: list[str]
    sample: tuple[np.ndarray, np.ndarray]  # the coded training rows that the search used
    seed: int

    @property
    def score(self) -> float:
        """The accuracy, or R squared, on the test rows."""
        return next(iter(self.scores.values()))[0]

    @cached_property
    def scores(self) -> dict[str, tuple[float, float]]:
        """Each measure on the test rows, for the model and for always guessing `baseline`."""
        target = self.model.target
        actual, predicted = (target.encode(column) for _, column in self.test.items())
        guess = target.encode(pd.Series([self.baseline])).repeat(len(actual))

        def measures(outputs: np.ndarray) -> dict[str, float]:
            if target.labels:
                return _class_measures(actual, outputs)
            return _quantity_measures(actual, outputs, target.deviation)

        trivial = measures(guess)
        return {name: (value, trivial[name]) for name, value in measures(predicted).items()}

    @property
    def best_single(self) -> Any:
        """The fitted estimator, or of an average, the member that did best alone."""
        return members_of(self.model.estimator)[0]

    @cached_property
    def advice(self) -> evaluation.Advice:
        """What to try next. It is measured on first use, on training rows, in about ten fits."""
        how = {"folds": 3} if len(self.sample[0]) < 2000 else {"validation": 0.25}
        return evaluation.advise(self.best_single, *self.sample, seed=self.seed, **how)

    def advice_terms(self) -> str:
        """What the figures in `advice` refer to."""
        terms = f"Its columns are the {self.model.preprocessor.width} inputs after preprocessing"
        if not self.model.target.labels:
            terms += ", and its errors are shares of the target's variance"
        averaged = self.best_single is not self.model.estimator
        subject = "the best of the averaged networks" if averaged else "the chosen model"
        return f"The advice is measured on {subject}, with training rows only. {terms}."

    def heading(self) -> str:
        target = self.model.target
        return (
            f"{target.task.capitalize()} of {quoted(target.name)} from "
            f"{counted(len(self.model.preprocessor.features), 'column')}, with "
            f"{self.training_rows:,} rows to train on and {len(self.test):,} held out to test"
        )

    def score_table(self) -> list[list[str]]:
        guess = quoted(self.baseline) if self.model.target.labels else f"{self.baseline:.6g}"
        rows = [[name, *map(_figure, pair)] for name, pair in self.scores.items()]
        return [["test rows", "model", f"baseline (always {guess})"], *rows]

    def candidate_table(self) -> list[list[str]]:
        first = next(iter(self.candidates.values()))
        metric = first.metric if self.model.target.labels else "MSE / variance"
        rows = [[name, *result.cells()] for name, result in self.candidates.items()]
        return [
            [f"candidate ({metric}, {len(first.errors)} folds)", "training", "validation"],
            *rows,
        ]

    def verdict(self) -> str:
        score, trivial = next(iter(self.scores.values()))
        verdict = f"Chosen: {self.model.description}."
        if score <= max(trivial, 0):
            verdict += " It does not beat the baseline: these columns may say little of the target."
        if len(self.test) < 30:
            verdict += " So few test rows give only a rough score."
        return verdict

    def __repr__(self) -> str:
        def text(rows: list[list[str]]) -> str:
            return table(rows[0], rows[1:])

        candidates, scores = text(self.candidate_table()), text(self.score_table())
        return "\n\n".join([self.heading(), candidates, self.verdict(), scores])

    def html(self) -> str:
        """The report: one page, with no script and nothing to fetch."""
        return page(self)

    def save_report(self, path: FilePath) -> None:
        page = self.html()
        with atomic_write(path) as draft:
            draft.write_text(page, encoding="utf-8")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _class_measures(actual: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    # Unlike accuracy, the mean recall is low for a model that ignores a rare class.
    recalls = pd.Series(actual == predicted).groupby(actual).mean()
    return {
        "accuracy": evaluation.accuracy(actual, predicted),
        "mean recall of a class": float(recalls.mean()),
    }


def _quantity_measures(actual: np.ndarray, predicted: np.ndarray, scale: float) -> dict[str, float]:
    """Both are scaled, and `scale` brings the errors back to the target's units."""
    return {
        "R squared": evaluation.r2_score(actual, predicted),
        "root mean squared error": scale * evaluation.mean_squared_error(actual, predicted) ** 0.5,
        "mean absolute error": scale * evaluation.mean_absolute_error(actual, predicted),
    }
