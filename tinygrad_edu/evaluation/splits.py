"""Dividing rows between training and testing. Rows are shuffled, and classes stratified."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..models.inputs import as_array, distinct

Pair = tuple[Any, Any]  # X and y
Indices = tuple[np.ndarray, np.ndarray]  # the training rows, and the rows held out


def as_rows(data: Any, name: str) -> Any:
    """Something that `take` can index. Tables and sparse matrices stay what they are."""
    if hasattr(data, "iloc"):
        return data
    return data.tocsr() if hasattr(data, "tocsr") else as_array(data, name)


def as_pair(X: Any, y: Any) -> Pair:
    X, y = as_rows(X, "X"), as_rows(y, "y")
    if not X.shape or X.shape[:1] != y.shape[:1]:
        raise ValueError(f"X has shape {X.shape} and y {y.shape}: they need the same rows")
    return X, y


def take(pair: Pair, rows: np.ndarray) -> Pair:
    X, y = (part.iloc[rows] if hasattr(part, "iloc") else part[rows] for part in pair)
    return X, y


def _strata(y: Any, stratify: bool | None) -> np.ndarray:
    """Each row's class number. With `stratify=None`, text and a few whole numbers are classes."""
    y = as_array(y, "y")
    none = np.zeros(len(y), dtype=int)
    if stratify is False or y.size != len(y):
        return none
    classes, codes = distinct(y.ravel(), "y")
    if stratify is None and y.dtype.kind in "fiu":
        is_few = len(classes) <= max(len(y) // 5, 2)
        return codes if is_few and np.all(classes == np.round(classes)) else none
    return codes


def balanced_order(y: Any, seed: Any, stratify: bool | None) -> np.ndarray:
    """A shuffle in which every stretch holds the classes in their overall shares.

    One row of each class comes first, so a class with a single row is always trained on.
    """
    random, strata = np.random.default_rng(seed), _strata(y, stratify)
    order = random.permutation(len(strata))
    if not strata.any():
        return order
    order = order[np.argsort(strata[order], kind="stable")]
    counts = np.bincount(strata)
    rank = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    progress = (rank + random.random(len(counts))[strata[order]]) / counts[strata[order]]
    return order[np.argsort(progress - (rank == 0), kind="stable")]


def _cut(
    y: Any, shares: dict[str, float], seed: Any, shuffle: bool, stratify: bool | None
) -> list[np.ndarray]:
    """The training rows, then the rows of each share."""
    rows, sizes = y.shape[0], []
    for name, share in shares.items():
        if not 0 < share < 1:
            raise ValueError(f"{name} must be a share between 0 and 1, such as 0.3, not {share!r}")
        sizes.append(max(round(rows * share), 1))
    if sum(sizes) >= rows:
        raise ValueError(f"holding out {shares} of {rows} rows leaves none to train on")
    order = balanced_order(y, seed, stratify) if shuffle else np.arange(rows)
    return np.split(order, rows - np.cumsum(sizes[::-1])[::-1])


def train_test_split(
    X: Any,
    y: Any,
    test: float = 0.3,
    *,
    seed: int | None = 0,
    shuffle: bool = True,
    stratify: bool | None = None,
) -> tuple[Any, Any, Any, Any]:
    """X_train, X_test, y_train, y_test, in scikit-learn's order."""
    pair = as_pair(X, y)
    train, held = (take(pair, p) for p in _cut(pair[1], {"test": test}, seed, shuffle, stratify))
    return train[0], held[0], train[1], held[1]


def train_validation_test_split(
    X: Any,
    y: Any,
    validation: float = 0.2,
    test: float = 0.2,
    *,
    seed: int | None = 0,
    shuffle: bool = True,
    stratify: bool | None = None,
) -> tuple[Pair, ...]:
    """Three (X, y) pairs: to fit on, to choose a model with, and to report its error."""
    pair, shares = as_pair(X, y), {"validation": validation, "test": test}
    return tuple(take(pair, rows) for rows in _cut(pair[1], shares, seed, shuffle, stratify))


def fold_indices(
    y: Any,
    folds: int = 5,
    *,
    seed: int | None = 0,
    shuffle: bool = True,
    stratify: bool | None = None,
) -> list[Indices]:
    """For each fold, the rows to train on and the rows held out. Each row is held out once."""
    rows = len(y)
    if not isinstance(folds, Integral) or not 2 <= folds <= rows:
        raise ValueError(
            f"folds must be a whole number from 2 to the number of rows, {rows}, but got {folds!r}"
        )
    order, fold_of = np.arange(rows), np.arange(rows) * folds // rows
    if shuffle:
        order, strata = balanced_order(y, seed, stratify), _strata(y, stratify)
        _mind_lone_rows(y, strata)
        # Deal the rows out like cards, one class after another.
        fold_of[order[np.argsort(strata[order], kind="stable")]] = np.arange(rows) % folds
    return [(order[fold_of[order] != k], np.flatnonzero(fold_of == k)) for k in range(folds)]


def _mind_lone_rows(y: Any, strata: np.ndarray) -> None:
    counts = np.bincount(strata)
    if lone := as_array(y, "y")[counts[strata] == 1].ravel().tolist():
        problem = f"class {lone[0]!r} has a single row, so the fold that holds it out has"
        if len(counts) == 2:
            raise ValueError(f"{problem} only one class to train on: add rows of that class")
        warnings.warn(f"{problem} never seen that class, and gets the row wrong", stacklevel=3)


class Split(NamedTuple):
    """Rows to train on and rows to score on. They are copied only when a fit needs them."""

    source: Pair
    train: np.ndarray
    held_out: np.ndarray | Pair

    def pairs(self) -> Iterator[Pair]:
        yield take(self.source, self.train)
        given = isinstance(self.held_out, tuple)
        yield self.held_out if given else take(self.source, self.held_out)  # type: ignore


def make_splits(
    X: Any, y: Any, folds: Any, validation: Any, seed: Any, shuffle: bool, stratify: bool
) -> list[Split]:
    """N folds, or folds given as index pairs; or one hold-out, as a share or as (X, y)."""
    pair = as_pair(X, y)
    y = pair[1]
    if validation is None:
        if hasattr(folds, "get_n_splits"):  # one of scikit-learn's splitters
            folds = folds.split(*pair)
        elif folds is None or np.isscalar(folds):
            count: Any = 5 if folds is None else folds
            folds = fold_indices(y, count, seed=seed, shuffle=shuffle, stratify=stratify)
        return [Split(pair, np.asarray(train), np.asarray(held)) for train, held in folds]
    if folds is not None:
        raise ValueError("pass either folds or validation, not both")
    if isinstance(validation, tuple | list):
        order = balanced_order(y, seed, stratify) if shuffle else np.arange(len(y))
        return [Split(pair, order, as_pair(*validation))]
    train, held = _cut(y, {"validation": validation}, seed, shuffle, stratify)
    return [Split(pair, train, held)]
