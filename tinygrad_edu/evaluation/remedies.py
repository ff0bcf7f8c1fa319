"""The variants of a model with which `advise` tries out each remedy."""

import math
from typing import Any, Self

import numpy as np

from ..models.estimator import Estimator
from ..models.inputs import as_array, as_features, distinct
from ..models.polynomials import Basis
from .fitting import is_classifier, options_of, unfitted

MAX_TERMS = 500  # a trial with more polynomial terms would be slow, and would overfit


def _option(model: Any, *names: str) -> tuple[str, Any] | None:
    """The first numeric option with one of these names, also inside a Pipeline."""
    for option, value in options_of(model).items():
        if option.rpartition("__")[2] in names and isinstance(value, int | float | np.number):
            return option, value
    return None


def with_lambda(model: Any, higher: bool) -> dict[str, Any]:
    if not (found := _option(model, "l2", "alpha", "C")):
        return {}
    option, value = found
    if option.endswith("C"):  # scikit-learn's 1 / lambda
        higher = not higher
    if higher:
        values = [value * 10, value * 1000] if value >= 0.01 else [0.1, 10.0]
    else:
        values = [value / 10, value / 1000] if value else []
    return {f"{option}={v:g}": unfitted(model, **{option: v}) for v in values}


class _Transformed:
    """A model behind a change of features, which is fitted on the training rows only."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def learn(self, X: np.ndarray, y: Any) -> None:
        raise NotImplementedError

    def transform(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def get_params(self) -> dict[str, Any]:
        return options_of(self.model)

    def set_params(self, **params: Any) -> Self:
        self.model = unfitted(self.model, **params)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        self.learn(as_features(X), y)
        self.model = unfitted(self.model)
        self.model.fit(self.transform(as_features(X)), y)
        self.classes_ = getattr(self.model, "classes_", None)
        return self

    def predict(self, X: Any) -> Any:
        return self.model.predict(self.transform(as_features(X)))

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(self.transform(as_features(X)))


class _WithPowers(_Transformed):
    def __init__(self, model: Any, degree: int, interactions: bool) -> None:
        self.model, self.degree, self.interactions = model, degree, interactions

    def learn(self, X: np.ndarray, y: Any) -> None:
        self.basis = Basis.around(X, self.degree, self.interactions, centred=True)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X, self.basis.design(X)[:, 1 + X.shape[1] :]])


class _WithBestColumns(_Transformed):
    """Keeps the columns that correlate most with the target."""

    def __init__(self, model: Any, count: int) -> None:
        self.model, self.count = model, count

    def learn(self, X: np.ndarray, y: Any) -> None:
        y = as_array(y, "y").reshape(len(X), -1)
        if is_classifier(self.model, y):
            y = y == distinct(y.ravel(), "y")[0]
        covariance = (X - X.mean(axis=0)).T @ y.astype(np.float64)
        strength = np.linalg.norm(covariance, axis=1) / np.maximum(X.std(axis=0), 1e-300)
        self.kept = np.sort(np.argsort(-strength * (np.ptp(X, axis=0) > 0))[: self.count])

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept]


def _free_columns(model: Any, X: Any) -> int:
    """How many numeric columns there are, or 0 if the model depends on which ones it gets."""
    options = options_of(model)
    bound = not options or options.keys() & {"build", "category", "transformers"}
    if bound or any(name.endswith("__transformers") for name in options):
        return 0
    if not isinstance(model, Estimator):
        try:
            return as_features(X).shape[1]
        except TypeError, ValueError:  # text, gaps or a sparse matrix, which this model takes
            return 0
    return np.shape(X)[1]


def with_polynomials(model: Any, X: Any) -> dict[str, Any]:
    columns = _free_columns(model, X)
    option, degree = _option(model, "degree") or ("", 1)
    variants = {}
    for higher in (degree + 1, degree + 2, degree + 5):
        terms = math.comb(columns + higher, higher)
        if option and terms <= MAX_TERMS:
            variants[f"degree={higher}"] = unfitted(model, **{option: higher})
        elif degree == 1 and higher <= 3 and 0 < columns * higher <= MAX_TERMS:
            variants[f"degree={higher}"] = _WithPowers(model, higher, terms <= MAX_TERMS)
    return variants


def with_fewer_features(model: Any, X: Any) -> dict[str, Any]:
    columns = _free_columns(model, X)
    counts = {columns // 2, columns // 8} - {0}
    variants = {f"the best {n} columns": _WithBestColumns(model, n) for n in sorted(counts)}
    option, degree = _option(model, "degree") or ("", 1)
    lower = sorted({degree // 2, degree // 4} - {0})
    return variants | {f"degree={d}": unfitted(model, **{option: d}) for d in lower}
