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
def masked_fill(x: Any, mask: Any, value: Any) -> Value:
    """x, with `value` where the mask is true."""
    x, mask = as_value(x), as_value(mask)
    if mask.dtype.kind != "b":
        raise TypeError(f"masked_fill: the mask must be boolean, not {mask.dtype}: try mask == 0")
    value = as_value(value)
    if x.dtype.kind != "f" and not math.isfinite(value.item()):
        raise TypeError(f"masked_fill: {x.dtype} cannot hold {value.item()}: use .float() first")
    return where(mask, value.to(x.dtype), x)


@method
def clamp_min(x: Any, min: Any) -> Value:
    """`clamp(x, min=min)`."""
    return clamp(x, min=min)


@method
def clamp_max(x: Any, max: Any) -> Value:
    """`clamp(x, max=max)`."""
    return clamp(x, max=max)


@method
def trunc(x: Any) -> Value:
    """Round toward zero."""
    x = as_value(x)
    return where(x < 0, x.ceil(), x.floor())


@method
def lerp(start: Any, end: Any, weight: Any) -> Value:
    """start + weight * (end - start)."""
    start, end = promoted(start, end)
    return start + (end - start) * weight


@method
def addcmul(x: Any, a: Any, b: Any, *, value: float = 1) -> Value:
    """x + value * a * b."""
    return mul(a, b) * value + x


@method
def addcdiv(x: Any, a: Any, b: Any, *, value: float = 1) -> Value:
    """x + value * a / b."""
    return div(a, b) * value + x


@method
def logaddexp(a: Any, b: Any) -> Value:
    """log(exp(a) + exp(b)), without overflow."""
    a, b = promoted(a, b)
    dtype, shape = (a + b).dtype, np.broadcast_shapes(a.shape, b.shape)
    return stack([x.to(dtype).broadcast_to(shape) for x in (a, b)]).logsumexp(0)


@method
def logit(x: Any, eps: float | None = None) -> Value:
    """log(x / (1 - x)), the inverse of the sigmoid. `eps` keeps x that far from 0 and 1."""
    x = as_float(x) if eps is None else clamp(x, eps, 1 - eps)
    return x.log() - (-x).log1p()


@method
def nan_to_num(
    x: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Value:
    """Replace NaN, and each infinity: by default with the dtype's largest or smallest number."""
    x = as_float(x)
    largest = float(np.finfo(x.dtype).max)
    out = where(x == math.inf, largest if posinf is None else posinf, x)
    out = where(x == -math.inf, -largest if neginf is None else neginf, out)
    return where(x != x, nan, out)


@method
def diff(x: Any, n: int = 1, dim: int = -1) -> Value:
    """Each entry less the one before it along `dim`, `n` times over."""
    rows = as_value(x).transpose(0, dim)
    for _ in range(n):
        rows = rows[1:] - rows[:-1]
    return rows.transpose(0, dim).clone()
