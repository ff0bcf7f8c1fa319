"""Linear and polynomial regression."""

import warnings
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ..engine.value import Value, wrap
from ..optim.minimize import minimize
from . import least_squares
from .costs import penalty, squared_error
from .estimator import Estimator, Regressor
from .inputs import as_targets
from .polynomials import Basis, polynomial_features


@dataclass(eq=False, repr=False)
class PolynomialModel(Estimator):
    """The options that linear and logistic regression share, and the columns they are fitted on."""

    degree: int = 1
    l2: float = 0.0
    _: KW_ONLY
    interactions: bool = True
    standardize: bool = False
    fit_intercept: bool = True

    def _design(self, basis: Basis, X: np.ndarray) -> np.ndarray:
        design = basis.design(X)
        design[:, 0] = bool(self.fit_intercept)
        return design

    def _prepare(self, X: np.ndarray) -> tuple[Basis, np.ndarray]:
        """The basis, and `shrink`: the penalty is the sum of (shrink * weight)^2."""
        self._check_count("degree", least=0)
        self._check_size("l2")
        # Centring mixes the powers, and the penalty is on each raw power's own coefficient.
        centred = self.fit_intercept and (self.degree == 1 or not self.l2)
        basis = Basis.around(X, self.degree, self.interactions, centred)
        shrink = np.minimum(np.sqrt(self.l2) * basis.units(), 1e150)  # its square must be finite
        if self.standardize and self.l2 and len(X) > 1:
            spreads = polynomial_features(X, self.degree, self.interactions).std(axis=0, ddof=1)
            shrink[1:] *= np.where(spreads > 0, spreads, 1)
        shrink[0] = 0
        return basis, shrink


@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegression(Regressor, PolynomialModel):
    """The polynomial of `degree` with the least (SSE + l2 * sum(w^2)) / 2m.

    `coef_` and `intercept_` are in the units of X, in the order of `polynomial_features`.
    `interactions=False` leaves out products of different columns. `standardize=True` penalises
    the weights that the terms would have if each were scaled to a standard deviation of 1.
    `solver` is "exact", or "gd" or "adagrad" to descend from zero on scaled columns.
    """

    solver: str = "exact"
    lr: float | None = None
    max_iter: int = 20_000
    tol: float = 1e-8

    def fit(self, X: Any, y: Any) -> Self:
        self._check_choice("solver", "exact", "gd", "adagrad")
        self._check_option("lr", self.lr is None or self.solver != "exact", "None for this solver")
        X = self._start_fit(X)
        y = as_targets(y, len(X))
        self.basis_, shrink = self._prepare(X)
        targets = y.reshape(len(y), -1)
        mean = targets.mean(axis=0) * self.fit_intercept
        design_of = partial(self._design, self.basis_)
        if self.solver == "exact":
            self.weights_, self.rank_ = least_squares.solve_in_blocks(
                design_of, X, targets - mean, shrink
            )
            steps, problem = 1, ""
        else:
            steps, problem = self._descend(design_of(X), targets - mean, shrink)
        self.weights_[0] += mean
        warn_if_too_few_rows(self, len(X), len(shrink) - (not self.fit_intercept))
        coefficients = self.basis_.coefficients(self.weights_).reshape(-1, *y.shape[1:])
        self.intercept_, self.coef_ = coefficients[0], coefficients[1:].T
        return self._finish_fit(steps, problem)

    def _descend(self, design: np.ndarray, y: np.ndarray, shrink: np.ndarray) -> tuple[int, str]:
        rows = len(design)
        sizes = np.sqrt(np.mean(design**2, axis=0) + shrink**2 / rows)
        sizes[sizes == 0] = 1
        spread = np.sqrt(np.mean(y**2)) or 1.0
        columns, targets, shrink = wrap(design / sizes), wrap(y / spread), shrink / sizes

        def cost(w: Value) -> Value:
            error = squared_error(columns @ w, targets)
            return error + penalty([w * shrink[:, None]], 1, rows) if self.l2 else error

        lr = self.lr
        if lr is None:  # gradient descent is stable up to 2 / (the steepest curvature)
            curvature = (np.linalg.norm(design / sizes, 2) ** 2 + np.max(shrink) ** 2) / rows
            lr = 1.5 / max(curvature, 1) if self.solver == "gd" else 1.0
        start = np.zeros((design.shape[1], y.shape[1]))
        found = minimize(
            cost, start, self.solver, lr=lr, max_iter=self.max_iter, tol=self.tol, warn=False
        )
        self.weights_ = found.x / sizes[:, None] * spread
        self.loss_curve_ = found.costs * spread**2
        return found.iterations, "" if found.converged else found.message

    def predict(self, X: Any) -> np.ndarray:
        X = self._features_like_fit(X)
        return (self.basis_.design(X) @ self.weights_).reshape(len(X), *np.shape(self.intercept_))


def warn_if_too_few_rows(model: PolynomialModel, rows: int, coefficients: int) -> None:
    if coefficients > rows and not model.l2:
        warnings.warn(
            f"{type(model).__name__} has more coefficients than rows, so many fits are exact and "
            "this is only one of them: lower the degree, set l2, or add rows",
            stacklevel=3,
        )
