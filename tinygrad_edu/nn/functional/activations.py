"""Activations and dropout. With `inplace=True` the result also replaces the Value given."""

import math
from typing import Any

import numpy as np

from ... import functions, ops
from ...engine.composite import composite
from ...engine.random import generator
from ...engine.value import Value, apply
from ...functions import log_softmax, sigmoid, softmax, tanh, where
from ...functions.arguments import as_float, as_value
from ...functions.writes import write

__all__ = [
    "dropout", "dropout2d", "elu", "gelu", "leaky_relu", "log_softmax", "logsigmoid", "relu",
    "relu6", "sigmoid", "silu", "softmax", "softplus", "tanh",
]  # fmt: skip


def relu(input: Any, inplace: bool = False) -> Value:
    """max(x, 0). Its slope at 0 is taken as 0."""
    return write(as_value(input), functions.relu) if inplace else functions.relu(input)


def relu6(input: Any, inplace: bool = False) -> Value:
    """min(max(x, 0), 6)."""
    x = as_float(input)
    return write(x, relu6) if inplace else where(x >= 6, 6.0, relu(x))


def leaky_relu(input: Any, negative_slope: float = 0.01, inplace: bool = False) -> Value:
    """x where it is positive, and negative_slope * x elsewhere."""
    x = as_float(input)
    if inplace:
        return write(x, lambda old: leaky_relu(old, negative_slope))
    return where(x > 0, x, x * negative_slope)


def elu(input: Any, alpha: float = 1.0, inplace: bool = False) -> Value:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    x = as_float(input)
    if inplace:
        return write(x, lambda old: elu(old, alpha))
    return where(x > 0, x, x.expm1() * alpha)


def silu(input: Any, inplace: bool = False) -> Value:
    """x * sigmoid(x), also called swish."""
    x = as_float(input)
    return write(x, silu) if inplace else x * apply(ops.sigmoid, x)


@composite(settings=1)
def _gelu(x: Value, approximate: str) -> Value:
    if approximate == "none":
        return ops.mul(x, ops.normal_cdf(x))
    slope = 2 * math.sqrt(2 / math.pi)  # (1 + tanh(u)) / 2 is sigmoid(2u)
    return x * ops.sigmoid(x * (x**2 * (0.044715 * slope) + slope))


def gelu(input: Any, approximate: str = "none") -> Value:
    """x * P(a standard normal draw < x). `approximate="tanh"` is the form that GPT-2 uses."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"GELU: approximate must be 'none' or 'tanh', but got {approximate!r}")
    return _gelu(as_float(input), approximate)


def softplus(input: Any, beta: float = 1.0, threshold: float = 20.0) -> Value:
    """log(1 + exp(beta * x)) / beta: a smooth ReLU. It is just x where beta * x > threshold."""
    x = as_float(input)
    if beta == 1:
        return where(x > threshold, x, apply(ops.softplus, x))
    return where(x * beta > threshold, x, apply(ops.softplus, x * beta) / beta)


def logsigmoid(input: Any) -> Value:
    """log(sigmoid(x)), without overflow."""
    return -apply(ops.softplus, -as_float(input))


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"Dropout: p is the share to drop, between 0 and 1, but got {p}")
    return float(p)


def _dropped(x: Value, draws: ops.Shape, p: float, training: bool, inplace: bool) -> Value:
    if not (p := checked_probability(p)) or not training:
        return x
    if inplace:
        return write(x, lambda old: _dropped(old, draws, p, training, False))
    kept = x * (generator().random(draws, np.float32) >= p)
    return kept / (1 - p) if p < 1 else kept


def dropout(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Value:
    """Zero each entry with probability p, and scale the rest so that the mean stays the same."""
    x = as_float(input)
    return _dropped(x, x.shape, p, training, inplace)


def dropout2d(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Value:
    """`dropout` of whole channels, for an input of shape (batch, channels, ...)."""
    x = as_float(input)
    return _dropped(x, x.shape[:2] + (1,) * len(x.shape[2:]), p, training, inplace)
