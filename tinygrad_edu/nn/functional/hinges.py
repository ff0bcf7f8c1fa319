"""Hinge losses: each costs nothing once a score is right by a margin."""

from typing import Any

import numpy as np

from ... import ops
from ...engine.value import Value, apply
from ...functions import where
from ...functions.arguments import as_float
from .categorical import by_label, class_weights, rows_and_labels
from .losses import paired, reduced

__all__ = ["hinge_embedding_loss", "hinge_loss", "margin_ranking_loss", "multi_margin_loss"]


def _with_signs(name: str, input: Any, target: Any) -> tuple[Value, Value]:
    x, y = paired(name, input, target)
    signs = np.asarray(y._array())
    if (other := signs[abs(signs) != 1]).size:
        raise ValueError(
            f"{name}: targets must be -1 or 1, but one is {other[0]:g}: for classes 0 and 1, "
            "pass 2 * target - 1"
        )
    return x, y


def hinge_loss(input: Any, target: Any, margin: float = 1.0, *, reduction: str = "mean") -> Value:
    """max(0, margin - target * input), for targets of -1 or 1: a support vector machine's loss."""
    x, y = _with_signs("hinge_loss", input, target)
    return reduced("hinge_loss", (margin - y * x).relu(), reduction)


def hinge_embedding_loss(
    input: Any, target: Any, margin: float = 1.0, *, reduction: str = "mean"
) -> Value:
    """For distances: input where the target is 1, and max(0, margin - input) where it is -1."""
    x, y = _with_signs("hinge_embedding_loss", input, target)
    return reduced("hinge_embedding_loss", where(y > 0, x, (margin - x).clamp(min=0)), reduction)


def margin_ranking_loss(
    input1: Any, input2: Any, target: Any, margin: float = 0.0, *, reduction: str = "mean"
) -> Value:
    """max(0, margin - target * (input1 - input2)): a target of 1 says that input1 ranks higher."""
    name = "margin_ranking_loss"
    first, second = paired(name, input1, input2)
    lead, y = _with_signs(name, first - second, target)
    return reduced(name, (margin - y * lead).clamp(min=0), reduction)


def multi_margin_loss(
    input: Any,
    target: Any,
    p: int = 1,
    margin: float = 1.0,
    weight: Any = None,
    *,
    reduction: str = "mean",
) -> Value:
    """The sum over wrong classes c of max(0, margin - input[label] + input[c])**p, over classes."""
    name = "multi_margin_loss"
    if p not in (1, 2):
        raise ValueError(f"{name}: p must be 1 or 2, but got {p}")
    scores, labels, _, shape = rows_and_labels(name, as_float(input), target, None)
    shortfalls = (scores - apply(ops.pick, scores, labels).unsqueeze(1) + margin).relu() ** p
    losses = where(labels.unsqueeze(1) != np.arange(scores.shape[1]), shortfalls, 0.0).mean(1)
    losses, _ = by_label(losses, class_weights(name, weight, scores), labels)
    return reduced(name, losses.reshape(shape), reduction)
