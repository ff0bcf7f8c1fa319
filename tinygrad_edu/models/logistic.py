"""Logistic regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..engine.transforms import value_and_grad
from ..engine.value import Value, apply, wrap
from ..nn import functional as F
from ..ops import Primitive
from ..optim.minimize import minimize
from .costs import sigmoid_error
from .estimator import Classifier
from .inputs import as_classes
from .least_squares import whitener
from .linear import PolynomialModel
from .newton import curvature, newton

Loss = Callable[[Value, Any], Value]

TYPICAL_CURVATURE = 0.05  # of a row's cross-entropy near the optimum: p (1 - p)
NEWTON_WEIGHTS, NEWTON_WORK = 150, 2e7  # past these, L-BFGS's many cheap steps are faster

# u' A u for a symmetric A. One op, since a small fit spends its time on ops and not on numbers.
_quadratic = Primitive(
    "quadratic",
    lambda u, A: float(np.vdot(u, A @ u)),
    [lambda g, out, u, A: 2 * g * (A @ u), None],
    listed=False,
)


def classification_loss(codes: np.ndarray, outputs: int, output: str) -> tuple[Loss, np.ndarray]:
    """The loss for a model with this many logits, and the targets in the form that it takes."""
    if outputs == 1:
        return sigmoid_error, codes[:, None].astype(np.float64)
    if output == "sigmoid":
        return sigmoid_error, np.eye(outputs)[codes]
    return F.cross_entropy, codes


def _separates(logits: np.ndarray, targets: np.ndarray) -> bool:
    if targets.ndim == 1:
        return np.array_equal(logits.argmax(axis=1), targets)
    return bool(np.all((logits > 0) == targets, axis=0).any())


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(Classifier, PolynomialModel):
    """Minimises the mean cross-entropy plus l2 / 2m * sum(w^2), by Newton's method or L-BFGS.

    Two classes take one sigmoid. More take a softmax, or with `output="sigmoid"` one sigmoid each,
    which is one-vs-all. The other options are those of `LinearRegression`.
    """

    output: str = "softmax"
    max_iter: int = 2000
    tol: float = 1e-4

    def fit(self, X: Any, y: Any) -> Self:
        self._check_choice("output", "softmax", "sigmoid")
        self._check_count("max_iter")
        self._check_size("tol")
        X = self._start_fit(X)
        self.classes_, codes = as_classes(y, len(X))
        rows, outputs = len(X), 1 if len(self.classes_) == 2 else len(self.classes_)
        loss, targets = classification_loss(codes, outputs, self.output)
        self.basis_, shrink = self._prepare(X)
        design = self._design(self.basis_, X)

        # With weights P @ u the cost is nearly round in u, whatever the columns' units are.
        P = whitener(design, shrink / TYPICAL_CURVATURE**0.5) * (rows / TYPICAL_CURVATURE) ** 0.5
        columns, wanted, shrunk = wrap(design @ P), wrap(targets), shrink[:, None] * P
        stiffness = wrap(shrunk.T @ shrunk / (2 * rows))  # the penalty is u' stiffness u

        def cost(u: Value) -> Value:
            error = loss(columns @ u, wanted)
            return error + apply(_quadratic, u, stiffness) if self.l2 else error

        def hessian(u: np.ndarray) -> np.ndarray:
            second = curvature(columns._array(), u, softmax=loss is F.cross_entropy)
            for k in range(outputs):
                second[k, :, k] += 2 * stiffness._array()
            return second

        start = np.zeros((P.shape[1], outputs))
        if start.size <= NEWTON_WEIGHTS and rows * start.size**2 <= NEWTON_WORK:
            found = newton(value_and_grad(cost), hessian, start, self.max_iter, self.tol)
        else:
            found = minimize(cost, start, max_iter=self.max_iter, tol=self.tol, warn=False)
        self.weights_, self.loss_curve_ = P @ found.x, found.costs
        coefficients = self.basis_.coefficients(self.weights_)
        self.intercept_, self.coef_ = coefficients[0], coefficients[1:].T
        problem = "" if found.converged else found.message
        if not self.l2 and _separates(design @ self.weights_, targets):
            problem = "the classes are separable, so larger weights always fit better: set l2 > 0"
        return self._finish_fit(found.iterations, problem)

    def _logits(self, X: Any) -> np.ndarray:
        X = self._features_like_fit(X)
        return self.basis_.design(X) @ self.weights_
