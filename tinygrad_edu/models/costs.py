"""The course's cost functions, written with Values so that autograd gives their gradients.

Each theta has its bias first, X has no column of ones, and the penalty leaves the biases out.
"""

from collections.abc import Sequence
from typing import Any

from ..engine.value import Value
from ..functions.arguments import as_float
from ..nn import functional as F


def squared_error(outputs: Value, y: Any) -> Value:
    """SSE / 2m."""
    return F.mse_loss(outputs, y, reduction="sum") / (2 * outputs.shape[0])


def sigmoid_error(logits: Value, y: Any) -> Value:
    """Binary cross-entropy, summed over the sigmoid outputs and averaged over the rows."""
    return F.binary_cross_entropy_with_logits(logits, y, reduction="sum") / logits.shape[0]


def penalty(weights: Sequence[Value], l2: float, rows: int) -> Any:
    """lambda / 2m times the sum of the squared weights."""
    return l2 / (2 * rows) * sum((w * w).sum() for w in weights)


def _affine(theta: Value, X: Any) -> Value:
    X = as_float(X)
    if len(X.shape) != 2 or theta.shape[-1:] != (X.shape[1] + 1,):
        raise ValueError(
            f"theta has shape {theta.shape} and its input {X.shape}: theta needs a bias and then "
            "a weight for each column, and X needs no column of ones"
        )
    return X @ theta[..., 1:].T + theta[..., 0]


def linear_cost(theta: Any, X: Any, y: Any, l2: float = 0.0) -> Value:
    """(SSE + lambda * sum(w^2)) / 2m."""
    theta = as_float(theta)
    cost = squared_error(_affine(theta, X), y)
    return cost + penalty([theta[..., 1:]], l2, len(X)) if l2 else cost


def logistic_cost(theta: Any, X: Any, y: Any, l2: float = 0.0) -> Value:
    """The mean cross-entropy against labels 0 and 1, plus lambda / 2m * sum(w^2)."""
    return network_cost([theta], X, y, l2)


def network_cost(thetas: Sequence[Any], X: Any, Y: Any, l2: float = 0.0) -> Value:
    """The cost of a sigmoid network of any depth, against one-hot targets Y."""
    thetas = [as_float(theta) for theta in thetas]
    activations = X
    for theta in thetas[:-1]:
        activations = _affine(theta, activations).sigmoid()
    cost = sigmoid_error(_affine(thetas[-1], activations), Y)
    return cost + penalty([theta[..., 1:] for theta in thetas], l2, len(X))
