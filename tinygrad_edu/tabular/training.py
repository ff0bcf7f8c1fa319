"""The whole flow: read, hold out a test set, choose a model, refit it, and test it once."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .. import evaluation
from ..data.tables import Hint, Table, TableError, load_table
from ..data.tables.messages import counted, listed, print_notes, quoted
from ..data.tables.reading import Names, Source, as_list
from ..data.tables.spelling import find_name
from ..evaluation.fitting import fitted
from ..evaluation.splits import balanced_order
from .candidates import Wishes, candidates
from .cautions import cautions
from .model import TableModel
from .preprocessing import Preprocessor
from .result import Result
from .search import SEARCH_ROWS, Search
from .target import MAX_CLASSES, TASKS, Target, infer_task, rows_with_target

MIN_ROWS = 10


def train(
    source: Source,
    target: str,
    *,
    task: str | None = None,
    model: str | None = None,
    degree: int | None = None,
    hidden: Sequence[int] | None = None,
    l2: float | None = None,
    drop: Names = (),
    keep: Names = (),
    test: float = 0.2,
    seed: int = 0,
    budget: float = 30.0,
    verbose: bool = True,
    **reading: Any,
) -> Result:
    """Learn to predict the column `target` of a file or a DataFrame from its other columns.

    task: "classification" or "regression"; by default it is inferred, with a note.
    model: "linear", "polynomial" or "mlp". It, `degree`, `hidden` and `l2` narrow the search.
    drop, keep: columns to leave out, and columns to use though they look like identifiers.
    test: the share of rows that is held out, to be scored once at the end.
    budget: the seconds after which no further candidate is tried.
    The other keywords are those of `data.read_table`.
    """
    wishes = Wishes(model, degree, hidden, l2)
    if task not in (None, *TASKS):
        raise TableError(f"--task is classification or regression, not {task!r}")
    if not budget >= 0 or seed < 0:
        raise TableError("--budget and --seed are each 0 or more")

    def find_all(wanted: Names, names: list[str]) -> list[str]:
        return [find_name(name, names) for name in as_list(wanted)]

    def hints(names: list[str]) -> dict[str, Hint]:
        found = dict.fromkeys(find_all(drop, names), Hint("text"))  # these cannot stop the reading
        if task == "regression":
            found[find_name(str(target), names)] = Hint("number")
        return found

    table = load_table(source, hints, **reading)
    columns, notes = list(table.frame), table.notes
    name, dropped = find_name(str(target), columns), find_all(drop, columns)
    kept = find_all(keep, columns)
    if clash := [column for column in dropped if column in (name, *kept)]:
        raise TableError(f"--drop names {listed(clash)}, which is the target or is in --keep")
    train_rows, test_rows = _split(table, name, task, test, seed)
    training, testing = table.take(train_rows), table.take(test_rows)

    inputs = replace(training, frame=training.frame.drop(columns=[name, *dropped]))
    preprocessor = Preprocessor.fit(inputs, kept)
    X = preprocessor.transform(table)[train_rows]  # so that the notes cover every row
    if task is None:
        task, reason = infer_task(training.frame[name], X)
        notes.append(f"{task}, as {quoted(name)} {reason}; --task chooses otherwise")
    coding = Target.fit(training, name, task)
    y, classifying = coding.encode(training.frame[name]), task == "classification"
    if classifying and np.count_nonzero(np.bincount(y) > 1) < 2:
        raise TableError(f"only one class of {quoted(name)} has enough rows to learn from")
    notes += cautions(training.frame, testing.frame, coding, preprocessor)
    if verbose:
        print_notes(notes)
    shown = len(notes)

    rows = balanced_order(y, seed, classifying)[:SEARCH_ROWS]
    search = Search(X[rows], y[rows], classifying, seed, budget, verbose)
    best, estimator = search.choose(candidates(wishes, classifying, *X.shape))
    if search.untried:
        untried = counted(search.untried, "candidate")
        notes.append(f"the --budget of {budget:g} s ran out with {untried} untried")
    with warnings.catch_warnings(record=True, action="always") as caught:
        estimator = fitted(estimator, X, y, seed)
    notes += [str(warning.message) for warning in caught or ()]

    markers = as_list(reading.get("missing", ()))
    trained = TableModel(best, columns, markers, preprocessor, coding, estimator)
    predicted = trained.predictions(replace(testing, notes=[]))["prediction"]
    if verbose:
        print_notes(notes[shown:])
    return Result(
        model=trained,
        source="a DataFrame" if isinstance(source, pd.DataFrame) else os.path.basename(source),
        training_rows=len(X),
        test=pd.DataFrame({"actual": testing.frame[name], "prediction": predicted}),
        baseline=coding.decode(np.array([np.bincount(y).argmax() if classifying else 0]))[0],
        candidates=search.results,
        notes=notes,
        sample=(search.X, search.y),
        seed=seed,
    )


def _split(table: Table, name: str, task: str | None, test: float, seed: int) -> list[np.ndarray]:
    """The training rows and the test rows, each in the table's order."""
    rows = np.flatnonzero(rows_with_target(table, name, task))
    if len(rows) < MIN_ROWS:
        raise TableError(f"training needs at least {MIN_ROWS} rows with a target, not {len(rows)}")
    codes, values = pd.factorize(table.frame[name].iloc[rows], sort=True)
    # Stratified, every class reaches the training rows, be it ever so rare.
    stratify = task != "regression" and len(values) <= min(MAX_CLASSES, len(rows) // 2)
    parts = evaluation.train_test_split(rows, codes, test, seed=seed, stratify=stratify)[:2]
    if len(parts[0]) < MIN_ROWS // 2 or table.frame[name].iloc[parts[0]].nunique() < 2:
        raise TableError(f"--test {test:g} leaves too few rows to train on")
    return [np.sort(part) for part in parts]
