"""Normalisation: bring some axes to a standard scale, then apply a weight and a bias."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.composite import composite
from ...engine.modes import no_grad
from ...engine.value import Value, apply
from ...functions.arguments import as_float, in_dtype, sizes_of
from ...functions.writes import write

__all__ = ["batch_norm", "cosine_similarity", "group_norm", "layer_norm", "normalize", "rms_norm"]


def _operands(name: str, input: Any, shape: ops.Shape, **others: Any) -> list[Any]:
    """The input, in the dtype of the layer's own arrays, and then those, which all have `shape`."""
    values = {key: None if item is None else as_float(item) for key, item in others.items()}
    given = {key: value for key, value in values.items() if value is not None}
    for key, value in given.items():
        if value.shape != shape:
            raise ValueError(f"{name}: {key} must have shape {shape}, but got {value.shape}")
    x = in_dtype(input, next(iter(given.values())).dtype) if given else as_float(input)
    return [x, *values.values()]


def _affine(x: Value, weight: Value | None, bias: Value | None) -> Value:
    x = x if weight is None else ops.mul(x, weight)
    return x if bias is None else ops.add(x, bias)


def _last_axes(name: str, x: Value, shape: ops.Shape) -> ops.Axes:
    rank = len(x.shape)
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(
            f"{name}({list(shape)}) needs an input whose shape ends in {shape}, but got {x.shape}: "
            "move the features to the end, or change normalized_shape"
        )
    return tuple(range(rank - len(shape), rank))


@composite(settings=2)
def _layer_norm(x: Value, weight: Value, bias: Value, axes: ops.Axes, eps: float) -> Value:
    return _affine(ops.standardize(x, axes, eps), weight, bias)


def layer_norm(
    input: Any,
    normalized_shape: int | Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Value:
    """(x - mean) / sqrt(var + eps) * weight + bias, with mean and var over the last axes."""
    shape = sizes_of((normalized_shape,))
    x, weight, bias = _operands("LayerNorm", input, shape, weight=weight, bias=bias)
    axes = _last_axes("LayerNorm", x, shape)
    if weight is None or bias is None:
        return _affine(ops.standardize(x, axes, eps), weight, bias)
    return _layer_norm(x, weight, bias, axes, eps)


def rms_norm(
    input: Any, normalized_shape: int | Sequence[int], weight: Any = None, eps: float | None = None
) -> Value:
    """x / sqrt(mean(x**2) + eps) * weight, over the last axes. `eps` defaults to the dtype's."""
    shape = sizes_of((normalized_shape,))
    x, weight = _operands("RMSNorm", input, shape, weight=weight)
    squares = ops.mean(x**2, _last_axes("RMSNorm", x, shape), True)
    eps = float(np.finfo(x.dtype).eps) if eps is None else eps
    return _affine(x * (squares + eps).rsqrt(), weight, None)


def _channels(name: str, input: Any, **others: Any) -> list[Any]:
    """As `_operands`, for arrays with one entry for each channel, shaped to broadcast."""
    first = next((as_float(item) for item in others.values() if item is not None), None)
    x, *values = _operands(name, input, first.shape[:1] if first is not None else (), **others)
    if len(x.shape) < 2 or (first is not None and first.shape != x.shape[1:2]):
        channels = "channels" if first is None else first.numel()
        raise ValueError(
            f"{name} needs an input of shape (batch, {channels}, ...), but got {x.shape}: put the "
            "features on axis 1, or build the layer with as many as the input has"
        )
    shape = (x.shape[1], *(1,) * (len(x.shape) - 2))
    return [x, *(None if v is None else apply(ops.reshape, v, shape) for v in values)]


def group_norm(
    input: Any, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Value:
    """`layer_norm` within each group of channels, then a weight and a bias for each channel."""
    x, weight, bias = _channels("GroupNorm", input, weight=weight, bias=bias)
    if num_groups < 1 or x.shape[1] % num_groups:
        raise ValueError(f"GroupNorm: {x.shape[1]} channels do not make {num_groups} equal groups")
    groups = ops.reshape(x, (x.shape[0], num_groups, math.prod(x.shape[1:]) // num_groups))
    return _affine(ops.reshape(ops.standardize(groups, (2,), eps), x.shape), weight, bias)


def _channel_means(x: Value) -> Value:
    # The batch goes first, alone: that is quicker in NumPy, and two short sums round less.
    means = ops.mean(x, (0,), False)
    return ops.mean(means, tuple(range(1, len(means.shape))), True) if len(x.shape) > 2 else means


def _rescaled(centred: Value, var: Value, eps: float, weight: Any, bias: Any) -> Value:
    scale = (var + eps).rsqrt()  # the weight joins it here, where there is one entry per channel
    return _affine(centred, scale if weight is None else ops.mul(scale, weight), bias)


def _follow(running: Value, batch: Value, momentum: float) -> None:
    batch = ops.reshape(batch, running.shape)
    write(running, lambda old: old * (1 - momentum) + batch * momentum)


def batch_norm(
    input: Any,
    running_mean: Value | None,
    running_var: Value | None,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Value:
    """(x - mean) / sqrt(var + eps) * weight + bias, for each channel on axis 1.

    In training, mean and var are the batch's, and the running ones move `momentum` of the way
    towards them. Otherwise the running ones are used.
    """
    name = "BatchNorm"
    x, weight, bias, mean, var = _channels(
        name, input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var
    )
    if (mean is None) != (var is None) or (mean is None and not training):
        raise ValueError(f"{name} needs running_mean and running_var, or neither and training=True")
    if not training:
        return _rescaled(x - mean, var, eps, weight, bias)

    count = x.shape[0] * math.prod(x.shape[2:])
    if count < 2:
        raise ValueError(
            f"{name}({x.shape[1]}) needs more than one value per channel in training, but got "
            f"shape {x.shape}: use larger batches (drop_last=True), or call model.eval()"
        )
    if not all(isinstance(running, Value | None) for running in (running_mean, running_var)):
        raise TypeError(f"{name} updates the running statistics, so they must be Values")
    mean = _channel_means(x)
    centred = x - mean
    var = _channel_means(centred**2)
    if running_mean is not None and running_var is not None:
        with no_grad():
            _follow(running_mean, mean, momentum)
            _follow(running_var, var * (count / (count - 1)), momentum)
    return _rescaled(centred, var, eps, weight, bias)


def normalize(input: Any, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Value:
    """Scale each vector along `dim` to a p-norm of 1."""
    x = as_float(input)
    return x / x.norm(p, dim, True).clamp(min=eps)


def cosine_similarity(x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Value:
    """The cosine of the angle between the vectors along `dim`. The two inputs broadcast."""
    a, b = as_float(x1), as_float(x2)
    shape = np.broadcast_shapes(a.shape, b.shape)
    a, b = (normalize(x.broadcast_to(shape), 2, dim, eps) for x in (a, b))
    return (a * b).sum(dim)
