"""The fully connected layer's function."""

from typing import Any

from ... import ops
from ...engine.value import Value, apply
from ...functions.arguments import as_float, in_dtype

__all__ = ["linear"]


def linear(input: Any, weight: Any, bias: Any = None) -> Value:
    """x @ weight.T + bias, for x of shape (..., in) and a weight of shape (out, in)."""
    if _are_ready(input, weight, bias):
        return apply(ops.linear, input, weight, bias)
    weight = as_float(weight)
    x = in_dtype(input, weight.dtype)
    shape, sizes = x.shape, weight.shape
    if len(sizes) != 2:
        raise ValueError(f"linear: the weight must have shape (out, in), but got {sizes}")
    if shape[-1:] != sizes[1:]:
        raise ValueError(
            f"Linear({sizes[1]}, {sizes[0]}) needs {sizes[1]} features on the last axis, but got "
            f"shape {shape}: reshape the input to (rows, {sizes[1]}), or change in_features"
        )
    if bias is None:
        return x @ weight.T
    if len(shape) == 1:
        return linear(x.unsqueeze(0), weight, bias).squeeze(0)
    return apply(ops.linear, x, weight, bias)


def _are_ready(x: Any, weight: Any, bias: Any) -> Any:
    """The usual case, tested quickly: Values that need no conversion and no complaint."""
    try:
        rows, matrix = x._data, weight._data
        fits = rows.dtype is matrix.dtype and rows.shape[-1:] == matrix.shape[1:]
        return fits and len(rows.shape) > 1 and weight._node and bias is not None
    except AttributeError:
        return False
