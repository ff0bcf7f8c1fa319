"""Losses for choosing among classes, which go on axis 1: scores are (rows, classes, ...).

`weight` has a factor for each class. A label equal to `ignore_index` costs nothing, and does not
count in the mean.
"""

from typing import Any

import numpy as np

from ... import ops
from ...engine.composite import composite
from ...engine.value import Value, apply, wrap
from ...functions import log_softmax, where
from ...functions.arguments import as_float, as_integers, as_value, extremes, in_dtype
from .losses import paired, reduced, weighted

__all__ = ["cross_entropy", "kl_div", "nll_loss"]

_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


def _rows(scores: Value) -> Value:
    """Scores as (rows, classes)."""
    rank = len(scores.shape)
    return ops.as_rows(scores.permute(0, *range(2, rank), 1) if rank > 2 else scores)


def rows_and_labels(
    name: str, scores: Value, target: Any, ignore_index: int | None
) -> tuple[Value, Value, np.ndarray | None, ops.Shape]:
    """Scores as (rows, classes), checked labels as (rows,), which rows count, the labels' shape.

    If no label is ignored, None stands for every row. An ignored label is replaced by 0.
    """
    labels, shape = as_integers(name, "class labels", target), scores.shape
    expected = shape[:1] + shape[2:] if len(shape) > 1 else ()
    if not shape or labels.shape != expected:
        raise ValueError(
            f"{name}: scores of shape {shape} need labels of shape {expected}, one class number "
            f"each, but got {labels.shape}: classes go on axis 1; try labels.reshape{expected}"
        )
    if len(shape) != 2:
        scores, labels = _rows(scores), labels.reshape(-1)
    classes, counted = shape[:2][-1], None
    low, high = extremes(labels)
    if ignore_index is not None and low <= ignore_index <= high:
        counted = labels != ignore_index
        labels = labels * counted
        low, high = extremes(labels)
    if low < 0 or high >= classes:
        raise IndexError(
            f"{name}: label {low if low < 0 else high} is outside the range 0 to {classes - 1} of "
            f"{classes} classes: number the classes from 0, or give the model more outputs"
        )
    return scores, wrap(labels), counted, expected


def class_weights(name: str, weight: Any, scores: Value) -> Value | None:
    if weight is None:
        return None
    weight, classes = in_dtype(weight, scores.dtype), scores.shape[1]
    if weight.shape != (classes,):
        raise ValueError(
            f"{name}: weight needs one entry for each of {classes} classes, but has shape "
            f"{weight.shape}"
        )
    return weight


def by_label(losses: Value, weight: Value | None, labels: Value) -> tuple[Value, Value | None]:
    """Each row's loss times its label's weight, and those factors."""
    if weight is None:
        return losses, None
    factors = apply(ops.take, weight, labels)
    return losses * factors, factors


def _over_counted(
    name: str, losses: Value, factors: Value | None, counted: Any, shape: ops.Shape, reduction: str
) -> Value:
    """Reduce the rows that count. Their mean divides by their total weight, `factors`."""
    if counted is not None:
        losses = where(counted, losses, 0.0)
        factors = wrap(counted.astype(losses.dtype)) if factors is None else factors * counted
    if reduction == "mean" and factors is not None and len(losses):
        return losses.sum() / factors.sum()
    return reduced(name, losses if len(shape) == 1 else losses.reshape(shape), reduction)


def _spread_loss(log_p: Value, shares: Value, weight: Value | None) -> Value:
    """For each row, -sum(weight * shares * log_p)."""
    return -weighted(shares if weight is None else shares * weight, log_p).sum(1)


def _are_ready(logits: Any, labels: Any) -> bool:
    """The usual case, tested quickly: a matrix of floats, and an int64 in range for each row."""
    if type(logits) is not Value or type(logits._data) is float:
        return False
    shape, array = logits._data.shape, labels._data if type(labels) is Value else labels
    if type(array) is not np.ndarray or array.dtype is not _INT64 or array.shape != shape[:-1]:
        return False
    if len(shape) != 2 or not shape[0] or logits._data.dtype.kind != "f":
        return False
    unsigned = array.view(_UINT64)  # so that a negative label counts as too large
    return unsigned.item(unsigned.argmax()) < shape[1]


@composite()
def _mean_cross_entropy(logits: Value, labels: Any) -> Value:
    return apply(ops.mean, apply(ops.cross_entropy, logits, labels), (0,), False)


def cross_entropy(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Value:
    """-log softmax(input)[label]. The target is integer labels, or probabilities shaped as input.

    `label_smoothing` moves that share of each target evenly onto all the classes.
    """
    usual = weight is None and reduction == "mean" and ignore_index < 0 and not label_smoothing
    if usual and _are_ready(input, target):
        return _mean_cross_entropy(input, target)
    name, scores = "cross_entropy", as_float(input)
    if label_smoothing and not 0 < label_smoothing <= 1:
        raise ValueError(f"{name}: label_smoothing must lie in [0, 1], but got {label_smoothing}")
    target = target if hasattr(target, "dtype") else as_value(target)
    if target.dtype.kind == "f" and target.shape == scores.shape != ():
        if ignore_index >= 0:
            raise ValueError(f"{name}: ignore_index needs integer labels, not probabilities")
        return _soft_cross_entropy(scores, target, weight, reduction, label_smoothing)

    logits, labels, counted, shape = rows_and_labels(name, scores, target, ignore_index)
    losses = apply(ops.cross_entropy, logits, labels)
    if weight is None and counted is None and len(shape) == 1 and not label_smoothing:
        return reduced(name, losses, reduction)
    weight = class_weights(name, weight, logits)
    losses, factors = by_label(losses, weight, labels)
    if label_smoothing:
        even = as_value(label_smoothing / logits.shape[1], logits.dtype)
        losses = losses * (1 - label_smoothing) + _spread_loss(log_softmax(logits), even, weight)
    return _over_counted(name, losses, factors, counted, shape, reduction)


def _soft_cross_entropy(
    scores: Value, target: Any, weight: Any, reduction: str, smoothing: float
) -> Value:
    logits, shares = _rows(scores), _rows(in_dtype(target, scores.dtype))
    if smoothing:
        shares = shares * (1 - smoothing) + smoothing / logits.shape[1]
    weight = class_weights("cross_entropy", weight, logits)
    losses = _spread_loss(log_softmax(logits), shares, weight)
    shape = scores.shape[:1] + scores.shape[2:] if len(scores.shape) > 1 else ()
    return reduced("cross_entropy", losses.reshape(shape), reduction)


def nll_loss(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Value:
    """-input[label], for log-probabilities such as `log_softmax` gives."""
    name = "nll_loss"
    scores, labels, counted, shape = rows_and_labels(name, as_float(input), target, ignore_index)
    weight = class_weights(name, weight, scores)
    losses, factors = by_label(-apply(ops.pick, scores, labels), weight, labels)
    return _over_counted(name, losses, factors, counted, shape, reduction)


def kl_div(input: Any, target: Any, *, reduction: str = "mean", log_target: bool = False) -> Value:
    """target * (log target - input), for log-probabilities `input` and probabilities `target`.

    `reduction="batchmean"` gives each row's KL divergence, averaged. "mean" is over every entry.
    """
    log_q, target = paired("kl_div", input, target)
    p, log_p = (target.exp(), target) if log_target else (target, target.log())
    losses = weighted(p, log_p - log_q)
    if reduction == "batchmean":
        return reduced("kl_div", losses.sum(tuple(range(1, len(losses.shape)))), "mean")
    return reduced("kl_div", losses, reduction)
