"""Several networks as one model. Their errors differ, so averaging them cancels some variance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..evaluation.fitting import unfitted
from ..models.estimator import Classifier, Estimator, Regressor


@dataclass(eq=False, repr=False)
class Average(Estimator):
    members: list[Any]

    def fit(self, X: Any, y: Any) -> Self:
        self.members = [unfitted(member).fit(X, y) for member in self.members]
        return self


class AverageRegressor(Average, Regressor):
    def predict(self, X: Any) -> np.ndarray:
        return np.mean([member.predict(X) for member in self.members], axis=0)


class AverageClassifier(Average, Classifier):
    output = "softmax"

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return self.members[0].classes_

    def _logits(self, X: Any) -> np.ndarray:
        return np.mean([member._logits(X) for member in self.members], axis=0)


def average_of(members: list[Any]) -> Any:
    if len(members) == 1:
        return members[0]
    return (AverageClassifier if isinstance(members[0], Classifier) else AverageRegressor)(members)


def members_of(estimator: Any) -> list[Any]:
    return estimator.members if isinstance(estimator, Average) else [estimator]
