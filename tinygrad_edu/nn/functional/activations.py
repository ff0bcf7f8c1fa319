"""Activations and dropout."""

from typing import Any

import numpy as np

from ... import ops
from ...engine.random import generator
from ...engine.value import Value, apply
from ...functions import log_softmax, relu, sigmoid, softmax, tanh, where
from ...functions.arguments import as_float

__all__ = [
    "checked_probability", "dropout", "leaky_relu", "log_softmax", "relu", "sigmoid", "softmax",
    "softplus", "tanh",
]  # fmt: skip


def leaky_relu(x: Any, negative_slope: float = 0.01) -> Value:
    """x where it is positive, and negative_slope * x elsewhere."""
    x = as_float(x)
    return where(x > 0, x, x * negative_slope)


def softplus(x: Any, beta: float = 1.0) -> Value:
    """log(1 + exp(beta * x)) / beta: a smooth ReLU."""
    x = as_float(x)
    return apply(ops.softplus, x) if beta == 1 else apply(ops.softplus, x * beta) / beta


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"Dropout: p is the share to drop, between 0 and 1, but got {p}")
    return p


def dropout(x: Any, p: float = 0.5, training: bool = True) -> Value:
    """Zero each entry with probability p, and scale the rest so that the mean stays the same."""
    x = as_float(x)
    if not checked_probability(p) or not training:
        return x
    kept = x * (generator().random(x.shape, np.float32) >= p)
    return kept / (1 - p) if p < 1 else kept
