"""Losses for yes-or-no predictions. `weight` scales each entry's loss."""

from typing import Any

import numpy as np

from ... import ops
from ...engine.value import Value, apply
from ...functions import where
from ...functions.arguments import fits_within, in_dtype
from ...functions.views import logits_of
from .losses import paired, reduced, weighted

__all__ = ["binary_cross_entropy", "binary_cross_entropy_with_logits"]


def _check_probabilities(name: str, what: str, x: Value, fix: str) -> None:
    data = np.asarray(x._array())
    if (outside := data[(data < 0) | (data > 1)]).size:
        raise ValueError(f"{name}: {what} must lie in [0, 1], but one is {outside[0]:g}: {fix}")


def _scaled(name: str, option: str, weight: Any, losses: Value) -> Value:
    if weight is None:
        return losses
    weight = in_dtype(weight, losses.dtype)
    if not fits_within(weight.shape, losses.shape):
        raise ValueError(
            f"{name}: {option} of shape {weight.shape} does not broadcast to the predictions' "
            f"shape {losses.shape}: reshape it"
        )
    return losses * weight


def _bounded_log(p: Value) -> Value:
    """log p, but at least -100 as in PyTorch, with a finite slope at 0 that still points up."""
    fixed = p.detach()
    return where(p == 0, (p - fixed) * 1e12 - 100, p.log().clamp(min=-100))


def binary_cross_entropy(
    input: Any, target: Any, weight: Any = None, *, reduction: str = "mean"
) -> Value:
    """-(y log p + (1 - y) log(1 - p)), for probabilities p and targets y.

    On a sigmoid's result it works from the logits, so it stays exact where p rounds to 0 or 1.
    """
    name = "binary_cross_entropy"
    p, y = paired(name, input, target)
    _check_probabilities(name, "targets", y, "encode the two classes as 0 and 1")
    if (logits := logits_of(p)) is not None:
        losses = apply(ops.sigmoid_loss, p, logits, y)
    else:
        _check_probabilities(name, "predictions", p, f"apply a sigmoid, or use {name}_with_logits")
        losses = -(y * _bounded_log(p) + (1 - y) * _bounded_log(1 - p))
    return reduced(name, _scaled(name, "weight", weight, losses), reduction)


def binary_cross_entropy_with_logits(
    input: Any, target: Any, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
) -> Value:
    """`binary_cross_entropy(sigmoid(input), target)`. `pos_weight` scales the term y log p."""
    name = "binary_cross_entropy_with_logits"
    z, y = paired(name, input, target)
    _check_probabilities(name, "targets", y, "encode the two classes as 0 and 1")
    if pos_weight is None:
        losses = apply(ops.logistic_loss, z, y)
    else:
        positive = _scaled(name, "pos_weight", pos_weight, y)
        losses = weighted(positive, ops.softplus(-z)) + weighted(1 - y, ops.softplus(z))
    return reduced(name, _scaled(name, "weight", weight, losses), reduction)
