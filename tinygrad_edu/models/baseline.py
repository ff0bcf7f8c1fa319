"""Constant guesses, which any model worth having must beat."""

from typing import Any, Self

import numpy as np

from .estimator import Classifier, Estimator, Regressor
from .inputs import as_classes, as_targets


def _rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


class MeanRegressor(Regressor):
    """Always predicts the mean of the training targets."""

    def fit(self, X: Any, y: Any) -> Self:
        self.mean_ = as_targets(y, _rows(X)).mean(axis=0)
        return self._finish_fit(1)

    def predict(self, X: Any) -> np.ndarray:
        self._check_fitted()
        return np.full((_rows(X), *np.shape(self.mean_)), self.mean_)


class MajorityClassifier(Classifier):
    """Always predicts the commonest class. Its probabilities are the classes' shares."""

    output = "softmax"

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = as_classes(y, _rows(X))
        self.counts_ = np.bincount(codes)
        return self._finish_fit(1)

    def _logits(self, X: Any) -> np.ndarray:
        self._check_fitted()
        return np.tile(np.log(self.counts_), (_rows(X), 1))


def baseline_for(classifying: bool) -> Estimator:
    return MajorityClassifier() if classifying else MeanRegressor()
