"""Newton's method for logistic regression: few steps, each of which solves for every weight."""

from collections.abc import Callable

import numpy as np
import scipy.special

from ..optim.minimize import Minimum


def curvature(columns: np.ndarray, weights: np.ndarray, softmax: bool) -> np.ndarray:
    """The second derivatives of the mean cross-entropy, as (outputs, terms, outputs, terms)."""
    (rows, terms), outputs = columns.shape, weights.shape[1]
    logits = columns @ weights
    if softmax:  # d p_k / d logit_j = p_k [j = k] - p_k p_j
        p = own = scipy.special.softmax(logits, axis=1)
        weighted = (p[:, :, None] * columns[:, None, :]).reshape(rows, -1)
        hessian = -(weighted.T @ weighted).reshape(outputs, terms, outputs, terms)
    else:
        own = scipy.special.expit(logits) * scipy.special.expit(-logits)
        hessian = np.zeros((outputs, terms, outputs, terms))
    for k in range(outputs):
        rooted = columns * np.sqrt(own[:, k, None])
        hessian[k, :, k] += rooted.T @ rooted
    return hessian / rows


def newton(
    cost_and_gradient: Callable[[np.ndarray], tuple[float, np.ndarray]],
    hessian: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    max_iter: int,
    tol: float,
) -> Minimum:
    """Jump to the bottom of the local bowl, or part of the way if that overshoots."""
    point, (cost, gradient) = start, cost_and_gradient(start)
    costs = [cost]
    for _ in range(max_iter):
        bowl = hessian(point).reshape(point.size, point.size)
        # A softmax is unchanged by adding the same to every class, so one direction is flat.
        bowl[np.diag_indices(point.size)] += 1e-12 * bowl.max(initial=0) + 1e-300
        step = np.linalg.solve(bowl, gradient.T.ravel()).reshape(point.T.shape).T
        if np.sum(step * gradient) <= max(tol**2, 1e-15):  # twice the fall that is left
            return Minimum(point - step, cost, True, "converged", np.array(costs))
        while (found := cost_and_gradient(point - step))[0] > cost:
            step /= 2
        point, (cost, gradient) = point - step, found
        costs.append(cost)
    return Minimum(point, cost, False, "it reached max_iter: raise that", np.array(costs))
