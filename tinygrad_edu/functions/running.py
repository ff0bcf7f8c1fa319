"""Running totals, and products of many entries."""

from typing import Any

import numpy as np

from .. import ops
from ..engine.modes import MODE
from ..engine.value import Value, apply, method
from .arguments import Dims, axes_of, axis_of, numpy_names
from .reductions import converted, widened

__all__ = ["cumprod", "cumsum", "prod"]


@method
@numpy_names
def cumsum(input: Any, dim: int, *, dtype: Any = None) -> Value:
    """The running total along `dim`."""
    x = widened(converted(input, dtype))
    axis = axis_of("cumsum", dim, len(x.shape))
    totals = apply(ops.cumsum, x, axis) if x.shape else apply(ops.sum_, x, (), False)
    return converted(totals, dtype)


def _in_one_op(op: ops.Primitive, x: Value, *settings: Any) -> Value | None:
    """The products, unless the op's rule, which divides, could be wrong for them."""
    mode = MODE.get()
    if not (x._node and mode.grad and x.numel()):
        return apply(op, x, *settings)
    if mode.tape:  # looking at the products would split the compiled program
        return None
    sizes = abs((out := apply(op, x, *settings))._array())
    return out if np.finfo(x.dtype).tiny < np.min(sizes) and np.max(sizes) < np.inf else None


@method
@numpy_names
def prod(input: Any, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Value:
    """The product. Its derivatives are exact at zeros too."""
    x = widened(converted(input, dtype))
    axes = axes_of("prod", dim, len(x.shape))
    if (out := _in_one_op(ops.prod, x, axes, bool(keepdim))) is not None:
        return converted(out, dtype)
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    sizes = [x.shape[axis] for axis in others]
    rows, odd = x.permute(*axes, *others).reshape(-1, *sizes), 1.0
    while (half := len(rows) // 2) > 0:  # multiply one half by the other
        odd = odd * rows[-1] if len(rows) % 2 else odd
        rows = rows[:half] * rows[half : 2 * half]
    return (rows * odd).reshape(ops.kept_shape(x.shape, axes) if keepdim else sizes)


@method
@numpy_names
def cumprod(input: Any, dim: int, *, dtype: Any = None) -> Value:
    """The running product along `dim`. Its derivatives are exact at zeros too."""
    x = widened(converted(input, dtype))
    axis = axis_of("cumprod", dim, len(x.shape))
    if not x.shape:
        return prod(x, dtype=dtype)
    if (out := _in_one_op(ops.cumprod, x, axis)) is not None:
        return converted(out, dtype)
    rows, reach = x.transpose(0, axis), 1
    while reach < len(rows):  # each round doubles the run of factors in every entry
        rows, reach = apply(ops.cat, rows[:reach], rows[reach:] * rows[:-reach], 0), reach * 2
    return rows.transpose(0, axis).clone()
