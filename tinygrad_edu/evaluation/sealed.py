"""A test set that can be scored, but not trained or tuned on."""

import copy
import warnings
from typing import Any

from .fitting import Metric, error_of
from .splits import as_pair, train_test_split


class ReusedTestSetWarning(UserWarning):
    """A test set was scored more than once."""


class SealedTestSet:
    """Rows whose only use is `error(model)`: once, when every choice has been made."""

    def __init__(self, X: Any, y: Any) -> None:
        self.__rows = copy.deepcopy(as_pair(X, y))
        self.times_scored = 0

    def error(self, model: Any, metric: Metric | None = None) -> float:
        """A fitted model's MSE, share misclassified, or `metric(y, predicted)`."""
        return self.errors({"": model}, metric)[""]

    def errors(self, models: dict[str, Any], metric: Metric | None = None) -> dict[str, float]:
        """One look for a model and its baselines. It is for reporting them, not for choosing."""
        found = {name: error_of(model, *self.__rows, metric) for name, model in models.items()}
        self.times_scored += 1
        if self.times_scored > 1:
            warnings.warn(
                f"this test set has now been scored {self.times_scored} times. If an earlier score "
                "led to this model, this one flatters it: choose by cross-validation instead",
                ReusedTestSetWarning,
                stacklevel=2 + ("" in models),
            )
        return found

    def __len__(self) -> int:
        return len(self.__rows[1])

    def __iter__(self) -> Any:
        raise TypeError("a sealed test set does not give out its rows: call .error(model) on it")

    __array__ = __iter__

    def __repr__(self) -> str:
        return f"SealedTestSet({len(self)} rows, times scored: {self.times_scored})"


def seal(X: Any, y: Any, test: float = 0.3, **how: Any) -> tuple[Any, Any, SealedTestSet]:
    """X_train, y_train and the sealed rest. The keywords are those of `train_test_split`."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test, **how)
    return X_train, y_train, SealedTestSet(X_test, y_test)
