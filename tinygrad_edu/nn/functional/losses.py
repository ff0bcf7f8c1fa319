"""Losses. Each takes `reduction`: "mean" (the default), "sum", or "none" for one loss per entry."""

from typing import Any

import numpy as np

from ... import ops
from ...engine.value import Value, apply, wrap
from ...functions import where
from ...functions.arguments import as_float, as_integers, extremes, in_dtype
from ...functions.views import logits_of

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "l1_loss",
    "mse_loss", "nll_loss",
]  # fmt: skip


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


def mse_loss(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """(input - target)**2."""
    input, target = paired("mse_loss", input, target)
    return reduced("mse_loss", (input - target) ** 2, reduction)


def l1_loss(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """|input - target|."""
    input, target = paired("l1_loss", input, target)
    return reduced("l1_loss", (input - target).abs(), reduction)


def _check_probabilities(name: str, what: str, x: Value, fix: str) -> None:
    data = np.asarray(x._array())
    if (outside := data[(data < 0) | (data > 1)]).size:
        raise ValueError(f"{name}: {what} must lie in [0, 1], but one is {outside[0]:g}: {fix}")


def binary_cross_entropy(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """-(y log p + (1 - y) log(1 - p)), for probabilities p and targets y.

    On a sigmoid's result it works from the logits, so it stays exact where p rounds to 0 or 1.
    """
    name = "binary_cross_entropy"
    p, y = paired(name, input, target)
    _check_probabilities(name, "targets", y, "encode the two classes as 0 and 1")
    if (logits := logits_of(p)) is not None:
        return reduced(name, apply(ops.sigmoid_loss, p, logits, y), reduction)
    _check_probabilities(name, "predictions", p, f"apply a sigmoid, or use {name}_with_logits")
    return reduced(name, -(y * _bounded_log(p) + (1 - y) * _bounded_log(1 - p)), reduction)


def _bounded_log(p: Value) -> Value:
    """log p, but at least -100 as in PyTorch, with a finite slope at 0 that still points up."""
    fixed = p.detach()
    return where(p == 0, (p - fixed) * 1e12 - 100, p.log().clamp(min=-100))


def binary_cross_entropy_with_logits(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """`binary_cross_entropy(sigmoid(input), target)`."""
    name = "binary_cross_entropy_with_logits"
    logits, y = paired(name, input, target)
    _check_probabilities(name, "targets", y, "encode the two classes as 0 and 1")
    return reduced(name, apply(ops.logistic_loss, logits, y), reduction)


def _rows_and_labels(name: str, input: Any, target: Any) -> tuple[Value, Value, ops.Shape]:
    """Scores as (rows, classes), checked labels as (rows,), and the shape that the labels had."""
    scores, labels = as_float(input), as_integers(name, "class labels", target)
    shape = scores.shape
    expected = shape[:1] + shape[2:] if len(shape) > 1 else ()
    if not shape or labels.shape != expected:
        raise ValueError(
            f"{name}: scores of shape {shape} need labels of shape {expected}, one class number "
            f"each, but got {labels.shape}: classes go on axis 1; try labels.reshape{expected}"
        )
    classes = shape[:2][-1]
    low, high = extremes(labels)
    if low < 0 or high >= classes:
        raise IndexError(
            f"{name}: label {low if low < 0 else high} is outside the range 0 to {classes - 1} of "
            f"{classes} classes: number the classes from 0, or give the model more outputs"
        )
    if len(shape) != 2:
        if len(shape) > 2:
            scores = scores.permute(0, *range(2, len(shape)), 1)
        scores, labels = scores.reshape(labels.size, classes), labels.reshape(-1)
    return scores, wrap(labels), expected


def cross_entropy(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """-log softmax(input)[label], for logits of shape (rows, classes, ...) and integer labels."""
    logits, labels, shape = _rows_and_labels("cross_entropy", input, target)
    losses = apply(ops.cross_entropy, logits, labels)
    return reduced("cross_entropy", losses if len(shape) == 1 else losses.reshape(shape), reduction)


def nll_loss(input: Any, target: Any, *, reduction: str = "mean") -> Value:
    """-input[label], for log-probabilities such as `log_softmax` gives."""
    scores, labels, shape = _rows_and_labels("nll_loss", input, target)
    losses = -scores[np.arange(len(labels)), labels]
    return reduced("nll_loss", losses.reshape(shape), reduction)
