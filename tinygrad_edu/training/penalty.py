"""L2 regularisation: which parameters it applies to, and the sum of their squares."""

import re
from collections.abc import Callable

from ..engine.composite import composite
from ..engine.value import Value
from ..nn import Module

_NORM_LAYER = re.compile(r"Norm(\dd)?$")
_FREE = re.compile(r"(^|_)(b[a-z]?|beta|gamma|gain|scale|shift)s?(\d|_|$)", re.I)
_BIAS = re.compile(r"bias|intercept", re.I)
_WEIGHT = re.compile(r"weight|coef|(^|_)ws?(\d|_|$)", re.I)


def penalised(model: Module) -> dict[str, Value]:
    """The parameters that `l2` shrinks, by name: the weights, but no bias and no norm's scale.

    A name such as `w1` or `b1` decides. Where the name says nothing, a matrix is a weight.
    """
    in_norms = {
        parameter
        for module in model.modules()
        if any(_NORM_LAYER.search(kind.__name__) for kind in type(module).__mro__)
        for _, parameter in module._own_parameters()
    }
    weights = {}
    for path, parameter in model.named_parameters():
        name = path.rstrip(".0123456789").rpartition(".")[2]
        free = parameter in in_norms or _BIAS.search(name) or not parameter.requires_grad
        if not free and (_WEIGHT.search(name) or (parameter.ndim > 1 and not _FREE.search(name))):
            weights[path] = parameter
    return weights


def l2_penalty(model: Module, l2: float, rows: int) -> Callable[[], Value]:
    """A function that gives `l2 / (2 * rows) * sum(w**2)`, for the weights as they are then."""
    if not (weights := penalised(model).values()):
        raise ValueError("fit: l2 found no weights to shrink: name them `weight` or `w`")
    return lambda: sum_of_squares(*weights) * (l2 / (2 * rows))


@composite()
def sum_of_squares(first: Value, *others: Value) -> Value:
    return sum(((w * w).sum() for w in others), (first * first).sum())
