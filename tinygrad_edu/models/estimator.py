"""What every model shares: scikit-learn's estimator protocol, without needing scikit-learn."""

import dataclasses
import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import scipy.special
lazy from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

from ..optim.minimize import ConvergenceWarning
from . import metrics
from .inputs import as_features, sklearn_class


@dataclasses.dataclass(eq=False, repr=False)
class Estimator:
    """Options go to the constructor. What `fit` learns has a name that ends in `_`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - (known := self.get_params()).keys():
            raise ValueError(f"{type(self).__name__} has no option {min(unknown)!r}: {list(known)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = {field.name: repr(field.default) for field in dataclasses.fields(self)}
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != defaults[k]]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "converged_")

    def __sklearn_tags__(self) -> Any:
        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def _check_option(self, name: str, valid: bool, wanted: str) -> None:
        if not valid:
            got = getattr(self, name)
            raise ValueError(f"{type(self).__name__}: {name} must be {wanted}, but got {got!r}")

    def _check_count(self, name: str, least: int = 1) -> None:
        count = getattr(self, name)
        valid = isinstance(count, Integral) and int(count) >= least
        self._check_option(name, valid, f"a whole number, {least} or more")

    def _check_size(self, name: str) -> None:
        size = getattr(self, name)
        self._check_option(name, isinstance(size, Real) and 0 <= float(size) < np.inf, "0 or more")

    def _check_choice(self, name: str, *choices: Any) -> None:
        self._check_option(name, getattr(self, name) in choices, f"one of {list(choices)}")

    def _as_features(self, X: Any) -> np.ndarray:
        return as_features(X)

    def _start_fit(self, X: Any) -> np.ndarray:
        """Forget any earlier fit, and remember which columns this one has."""
        features = self._as_features(X)
        for learned in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learned)
        self.n_features_in_ = features.shape[1]
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(X.columns, dtype=object)
        return features

    def _finish_fit(self, iterations: int, problem: str = "") -> Self:
        self.n_iter_, self.converged_ = iterations, not problem
        if problem:
            message = f"{type(self).__name__} did not converge: {problem}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            error = sklearn_class("NotFittedError", ValueError)
            raise error(f"this {type(self).__name__} is not fitted yet: call fit(X, y) first")

    def _features_like_fit(self, X: Any) -> np.ndarray:
        """X with the columns that `fit` saw. A DataFrame's are matched by name."""
        self._check_fitted()
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            names = list(self.feature_names_in_)
            if missing := [name for name in names if name not in X.columns]:
                raise ValueError(f"X lacks the columns {missing}, which the model was fitted on")
            X = X if list(X.columns) == names else X[names]
        features = self._as_features(X)
        if features.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {features.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return features


class Regressor(Estimator):
    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def score(self, X: Any, y: Any) -> float:
        """R squared."""
        return metrics.r2_score(y, self.predict(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.multi_output = True
        return tags


class Classifier(Estimator):
    classes_: np.ndarray
    output: str

    def _logits(self, X: Any) -> np.ndarray:
        """Shape (rows, classes), or (rows, 1) for two classes."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's logit. For two classes, only the second one's."""
        logits = self._logits(X)
        return logits if logits.shape[1] > 2 else logits[:, -1] - logits[:, :-1].sum(axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. Sigmoid outputs are rescaled to add up to 1."""
        logits = self._logits(X).astype(np.float64)
        if logits.shape[1] == 1:
            return scipy.special.expit(np.hstack([-logits, logits]))
        if self.output == "sigmoid":
            logits = scipy.special.log_expit(logits)
        return scipy.special.softmax(logits, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        logits = self.decision_function(X)
        return self.classes_[logits.argmax(axis=1) if logits.ndim == 2 else (logits > 0) * 1]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy."""
        return metrics.accuracy(y, self.predict(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
