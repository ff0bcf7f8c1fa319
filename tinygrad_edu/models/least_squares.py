"""Minimise |design @ w - y|^2 + |shrink * w|^2, however close to parallel the columns are."""

import contextlib
from collections.abc import Callable

import numpy as np

# A direction in which the columns vary by less than this share holds only rounding errors.
NEGLIGIBLE = 1e-13
BLOCK = 2000  # rows


def whitener(design: np.ndarray, shrink: np.ndarray) -> np.ndarray:
    """A matrix P such that, with w = P @ u, the cost is a round bowl in u.

    That is, P' (design' design + diag(shrink^2)) P is the identity. Directions that change
    nothing, such as a constant or repeated column gives, are left out, and so get no weight.
    """
    rows, columns = design.shape
    if columns > max(2 * rows, 500) and shrink.any():
        return _whitener_of_wide(design, shrink)
    may_be_unique = columns <= rows or shrink.any()
    if may_be_unique and (P := _cholesky_whitener(design.T @ design, shrink, 1e10)) is not None:
        return P
    stacked = np.vstack([design, np.diag(shrink)]) if shrink.any() else design
    triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    sizes = np.linalg.norm(triangle, axis=0)
    used = np.flatnonzero(sizes)
    _, spreads, directions = np.linalg.svd(triangle[:, used] / sizes[used], full_matrices=False)
    kept = spreads > NEGLIGIBLE * spreads.max(initial=0)
    return _spread_to(used, directions[kept].T / spreads[kept] / sizes[used, None], columns)


def _cholesky_whitener(gram: np.ndarray, shrink: np.ndarray, limit: float) -> np.ndarray | None:
    """Several times faster than QR, but it loses twice the digits: None if more than `limit`."""
    gram = gram + np.diag(shrink**2)
    used = np.flatnonzero(gram.diagonal())
    sizes = np.sqrt(gram.diagonal()[used])
    with contextlib.suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(
            np.linalg.cholesky(gram[np.ix_(used, used)] / sizes / sizes[:, None])
        )
        if np.sum(inverse**2) < limit:
            return _spread_to(used, inverse.T / sizes[:, None], len(gram))
    return None


def _spread_to(used: np.ndarray, part: np.ndarray, columns: int) -> np.ndarray:
    whole = np.zeros((columns, part.shape[1]))
    whole[used] = part
    return whole


def _whitener_of_wide(design: np.ndarray, shrink: np.ndarray) -> np.ndarray:
    """The penalty keeps the weights within the span of the rows, so work in that span."""
    held, free = np.flatnonzero(shrink), np.flatnonzero(shrink == 0)
    span = np.linalg.qr((design[:, held] / shrink[held]).T)[0] / shrink[held, None]
    inner = whitener(
        np.hstack([design[:, free], design[:, held] @ span]),
        np.repeat([0.0, 1.0], [len(free), span.shape[1]]),
    )
    whole = _spread_to(held, span @ inner[len(free) :], len(shrink))
    whole[free] = inner[: len(free)]
    return whole


def solve(design: np.ndarray, y: np.ndarray, shrink: np.ndarray) -> tuple[np.ndarray, int]:
    """The best weights for each column of y, and how many of them the data determine."""
    P = whitener(design, shrink)
    weights = P @ (P.T @ (design.T @ y))
    for _ in range(3):  # solving again for what is left over wins back the digits lost to rounding
        downhill = P.T @ (design.T @ (y - design @ weights) - shrink[:, None] ** 2 * weights)
        weights += P @ downhill
        if np.linalg.norm(downhill) <= 1e-12 * np.linalg.norm(y):
            break
    return weights, P.shape[1]


def solve_in_blocks(
    design_of: Callable[[np.ndarray], np.ndarray], X: np.ndarray, y: np.ndarray, shrink: np.ndarray
) -> tuple[np.ndarray, int]:
    """`solve`, in one pass that never holds the whole design, where that keeps 10 digits."""
    if len(X) > 5 * max(BLOCK, len(shrink)):
        gram, moments = np.zeros((len(shrink),) * 2), np.zeros((len(shrink), y.shape[1]))
        for start in range(0, len(X), BLOCK):
            block = design_of(X[start : start + BLOCK])
            gram += block.T @ block
            moments += block.T @ y[start : start + BLOCK]
        if (P := _cholesky_whitener(gram, shrink, 1e5)) is not None:
            return P @ (P.T @ moments), P.shape[1]
    return solve(design_of(X), y, shrink)
