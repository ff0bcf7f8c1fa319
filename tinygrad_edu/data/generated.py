"""Small generated sets, each as X of shape (rows, features) and y."""

from collections.abc import Callable
from typing import Any

import numpy as np

Pair = tuple[np.ndarray, np.ndarray]


def _noisy(points: Any, labels: np.ndarray, noise: float, random: np.random.Generator) -> Pair:
    X, order = np.column_stack(points), random.permutation(len(labels))
    return (X + random.normal(0, noise, X.shape))[order], labels[order]


def moons(rows: int = 200, noise: float = 0.15, seed: int | None = 0) -> Pair:
    """Two interlocking half circles, labelled 0 and 1."""
    random, labels = np.random.default_rng(seed), np.arange(rows) % 2
    angle, side = random.uniform(0, np.pi, rows), 1 - 2 * labels
    points = side * np.cos(angle) + labels, side * np.sin(angle) + labels / 2
    return _noisy(points, labels, noise, random)


def spirals(
    rows: int = 300, classes: int = 3, turns: float = 1.0, noise: float = 0.03, seed: int | None = 0
) -> Pair:
    """One arm for each class, winding out from the origin to a radius of 1."""
    if classes < 1:
        raise ValueError(f"spirals needs at least one class, but got {classes}")
    random, labels = np.random.default_rng(seed), np.arange(rows) % classes
    radius = random.uniform(0.1, 1, rows)
    angle = 2 * np.pi * (turns * radius + labels / classes)
    return _noisy((radius * np.cos(angle), radius * np.sin(angle)), labels, noise, random)


def true_curve(X: Any) -> np.ndarray:
    """sin(pi x), the function behind `noisy_curve`."""
    return np.sin(np.pi * np.ravel(X))


def noisy_curve(
    rows: int = 30,
    noise: float = 0.3,
    seed: int | None = 0,
    function: Callable[[np.ndarray], np.ndarray] = true_curve,
) -> Pair:
    """x uniform in [-1, 1], and y = function(x) plus noise of this standard deviation."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, rows)
    return x[:, None], function(x) + random.normal(0, noise, rows)
