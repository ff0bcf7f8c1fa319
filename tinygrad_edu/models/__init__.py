"""Models with `fit` and `predict`, which work in scikit-learn's tools but do not need them."""

from ..optim.minimize import ConvergenceWarning
from .baseline import MajorityClassifier, MeanRegressor
from .categories import CategoryRegression
from .costs import linear_cost, logistic_cost, network_cost
from .linear import LinearRegression
from .logistic import LogisticRegression
from .mlp import MLPClassifier, MLPRegressor
from .modules import ModuleClassifier, ModuleRegressor
from .polynomials import polynomial_features
from .state import from_state, to_state

__all__ = [
    "CategoryRegression", "ConvergenceWarning", "LinearRegression", "LogisticRegression",
    "MLPClassifier", "MLPRegressor", "MajorityClassifier", "MeanRegressor", "ModuleClassifier",
    "ModuleRegressor", "from_state", "linear_cost", "logistic_cost", "network_cost",
    "polynomial_features", "to_state",
]  # fmt: skip
