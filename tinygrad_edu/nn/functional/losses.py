"""Losses for predicting numbers, and what all losses share.

Each takes `reduction`: "mean" (the default), "sum", or "none" for one loss per entry.
"""

from typing import Any

from ... import ops
from ...engine.value import Value, apply
from ...functions import where
from ...functions.arguments import as_float, in_dtype

__all__ = ["huber_loss", "l1_loss", "mse_loss", "smooth_l1_loss"]


def reduced(name: str, losses: Value, reduction: str) -> Value:
    shape = losses.shape
    if reduction == "mean":
        if 0 in shape:
            raise ValueError(f"{name}: the batch is empty (shape {shape}), so it has no mean loss")
        return apply(ops.mean, losses, tuple(range(len(shape))), False)
    if reduction == "sum":
        return losses.sum()
    if reduction == "none":
        return losses
    raise ValueError(f"{name}: reduction must be 'mean', 'sum' or 'none', but got {reduction!r}")


def paired(name: str, input: Any, target: Any) -> tuple[Value, Value]:
    """Predictions and targets of one shape: broadcasting would compare each with every other."""
    input = as_float(input)
    target = in_dtype(target, input.dtype)
    if input.shape != target.shape:
        raise ValueError(
            f"{name}: the predictions have shape {input.shape}, but the targets have shape "
            f"{target.shape}: make them equal, with target.reshape{input.shape} or .squeeze()"
        )
    return input, target


def weighted(weight: Value, cost: Value) -> Value:
    """weight * cost, where a weight of 0 cancels even an infinite cost."""
    return ops.shield(weight, weight * cost)


def mse_loss(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """(input - target)**2."""
    input, target = paired("mse_loss", input, target)
    return reduced("mse_loss", (input - target) ** 2, reduction)


def l1_loss(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """|input - target|."""
    input, target = paired("l1_loss", input, target)
    return reduced("l1_loss", (input - target).abs(), reduction)


def _huber(name: str, input: Any, target: Any, delta: float) -> Value:
    input, target = paired(name, input, target)
    error = input - target
    return where(error.abs() < delta, error**2 / 2, (error.abs() - delta / 2) * delta)


def huber_loss(input: Any, target: Any, reduction: str = "mean", delta: float = 1.0) -> Value:
    """Half the squared error up to an error of `delta`, and a straight line from there on."""
    if not delta > 0:
        raise ValueError(f"huber_loss: delta must be above 0, but got {delta}")
    return reduced("huber_loss", _huber("huber_loss", input, target, delta), reduction)


def smooth_l1_loss(input: Any, target: Any, *, reduction: str = "mean", beta: float = 1.0) -> Value:
    """`huber_loss(delta=beta) / beta`: the L1 loss with its corner rounded."""
    if not beta >= 0:
        raise ValueError(f"smooth_l1_loss: beta must be 0 or more, but got {beta}")
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    name = "smooth_l1_loss"
    return reduced(name, _huber(name, input, target, beta) / beta, reduction)
