"""Attention: each query takes an average of the values, weighted by how well it fits their keys."""

from typing import Any

import numpy as np

from ... import ops
from ...engine.composite import composite
from ...engine.value import Value, wrap
from ...functions import where
from ...functions.arguments import as_float, as_value, fits_within, in_dtype
from .activations import dropout

__all__ = ["scaled_dot_product_attention"]


def as_bias(name: str, mask: Any, dtype: np.dtype, true_attends: bool) -> Value:
    """A mask as numbers to add to the scores: -inf where a query must not look."""
    mask = as_value(mask)
    if mask.dtype.kind == "f":
        return in_dtype(mask, dtype)
    if mask.dtype.kind != "b":
        raise TypeError(f"{name}: a mask must be boolean or float, not {mask.dtype}: use .bool()")
    shown, hidden = as_value(0, dtype), as_value(-np.inf, dtype)
    return where(mask, shown, hidden) if true_attends else where(mask, hidden, shown)


def attention_weights(
    query: Value, key: Value, bias: Value | None, is_causal: bool, scale: float | None
) -> Value:
    """softmax(query @ key.mT * scale + bias), of shape (..., queries, keys)."""
    scale = max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    scores = ops.matmul(ops.mul(query, scale), ops.transposed(key))
    if is_causal:
        future = np.triu(np.full(scores.shape[-2:], -np.inf, scores.dtype), 1)
        scores = ops.add(scores, wrap(future))
    if bias is not None:
        scores = ops.add(scores, bias)
    return ops.softmax(scores, (len(scores.shape) - 1,))


@composite(settings=2)
def _attention(query: Value, key: Value, value: Value, *rest: Any) -> Value:
    *bias, is_causal, scale = rest
    weights = attention_weights(query, key, bias[0] if bias else None, is_causal, scale)
    return ops.matmul(weights, value)


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Value:
    """softmax(query @ key.mT / sqrt(width)) @ value, for inputs of shape (..., positions, width).

    `attn_mask` is True where a query may look, or else floats to add to the scores. `is_causal`
    hides later positions. A query that may look nowhere gives zeros.
    """
    name = "scaled_dot_product_attention"
    query = as_float(query)
    key, value = in_dtype(key, query.dtype), in_dtype(value, query.dtype)
    q, k, v = query.shape, key.shape, value.shape
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise ValueError(
            f"{name} needs a query (..., queries, width), a key (..., keys, width) and a value "
            f"(..., keys, any), but got {q}, {k} and {v}"
        )
    bias = None if attn_mask is None else as_bias(name, attn_mask, query.dtype, true_attends=True)
    if bias is not None or not q[:-2] == k[:-2] == v[:-2]:
        _check_broadcast(name, q, k, v, () if bias is None else bias.shape)
    if dropout_p:
        return dropout(attention_weights(query, key, bias, is_causal, scale), dropout_p) @ value
    operands = (query, key, value) if bias is None else (query, key, value, bias)
    return _attention(*operands, bool(is_causal), scale)


def _check_broadcast(name: str, q: ops.Shape, k: ops.Shape, v: ops.Shape, mask: ops.Shape) -> None:
    try:
        scores = (*np.broadcast_shapes(q[:-2], k[:-2], v[:-2]), q[-2], k[-2])
    except ValueError:
        raise ValueError(f"{name}: the batch axes of {q}, {k} and {v} do not agree") from None
    if not fits_within(mask, scores):
        raise ValueError(f"{name}: a mask of shape {mask} does not fit scores of shape {scores}")
