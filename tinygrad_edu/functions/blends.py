"""Elementwise functions that are made of the basic ones."""

import math
from typing import Any

import numpy as np

from ..engine.value import Value, method
from .arguments import as_float, as_value, promoted
from .arithmetic import clamp, div, mul, where
from .joining import stack

__all__ = [
    "addcdiv", "addcmul", "clamp_max", "clamp_min", "diff", "lerp", "logaddexp", "logit",
    "masked_fill", "nan_to_num", "trunc",
]  # fmt: skip


@method
def masked_fill(input: Any, mask: Any, value: Any) -> Value:
    """x, with `value` where the mask is true."""
    x, mask = as_value(input), as_value(mask)
    if mask.dtype.kind != "b":
        raise TypeError(f"masked_fill: the mask must be boolean, not {mask.dtype}: try mask == 0")
    value = as_value(value)
    if x.dtype.kind != "f" and not math.isfinite(value.item()):
        raise TypeError(f"masked_fill: {x.dtype} cannot hold {value.item()}: use .float() first")
    return where(mask, value.to(x.dtype), x)


@method
def clamp_min(input: Any, min: Any) -> Value:
    """`clamp(x, min=min)`."""
    return clamp(input, min=min)


@method
def clamp_max(input: Any, max: Any) -> Value:
    """`clamp(x, max=max)`."""
    return clamp(input, max=max)


@method
def trunc(input: Any) -> Value:
    """Round toward zero."""
    x = as_value(input)
    return where(x < 0, x.ceil(), x.floor())


@method
def lerp(input: Any, end: Any, weight: Any) -> Value:
    """start + weight * (end - start)."""
    start, end = promoted(input, end)
    return start + (end - start) * weight


@method
def addcmul(input: Any, a: Any, b: Any, *, value: float = 1) -> Value:
    """x + value * a * b."""
    return mul(a, b) * value + input


@method
def addcdiv(input: Any, a: Any, b: Any, *, value: float = 1) -> Value:
    """x + value * a / b."""
    return div(a, b) * value + input


@method
def logaddexp(input: Any, other: Any) -> Value:
    """log(exp(a) + exp(b)), without overflow."""
    a, b = promoted(input, other)
    dtype, shape = (a + b).dtype, np.broadcast_shapes(a.shape, b.shape)
    return stack([x.to(dtype).broadcast_to(shape) for x in (a, b)]).logsumexp(0)


@method
def logit(input: Any, eps: float | None = None) -> Value:
    """log(x / (1 - x)), the inverse of the sigmoid. `eps` keeps x that far from 0 and 1."""
    x = as_float(input) if eps is None else clamp(input, eps, 1 - eps)
    return x.log() - (-x).log1p()


@method
def nan_to_num(
    input: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Value:
    """Replace NaN, and each infinity: by default with the dtype's largest or smallest number."""
    x = as_float(input)
    largest = float(np.finfo(x.dtype).max)
    out = where(x == math.inf, largest if posinf is None else posinf, x)
    out = where(x == -math.inf, -largest if neginf is None else neginf, out)
    return where(x != x, nan, out)


@method
def diff(input: Any, n: int = 1, dim: int = -1) -> Value:
    """Each entry less the one before it along `dim`, `n` times over."""
    rows = as_value(input).transpose(0, dim)
    for _ in range(n):
        rows = rows[1:] - rows[:-1]
    return rows.transpose(0, dim).clone()
