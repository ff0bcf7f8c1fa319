"""Matrix products."""

from typing import Any

from .. import ops
from ..engine.value import Value, apply, method
from .arguments import promoted
from .arithmetic import define_operator

__all__ = ["matmul"]


@method
def matmul(a: Any, b: Any) -> Value:
    """a @ b. A vector acts as a row on the left and a column on the right; batches broadcast."""
    a, b = promoted(a, b)
    left, right = a.shape, b.shape
    if not left or not right:
        raise ValueError(f"matmul cannot take shape {left} and {right}: use * for a scalar")
    if left[-1] != right[-2:][0]:
        raise ValueError(f"matmul cannot take shape {left} and {right}: {ops.matmul.hint}")
    if len(left) > 1 and len(right) > 1:
        return apply(ops.matmul, a, b)
    row = a if len(left) > 1 else apply(ops.reshape, a, (1, *left))
    column = b if len(right) > 1 else apply(ops.reshape, b, (*right, 1))
    out = apply(ops.matmul, row, column)
    columns = right[-1:] if len(right) > 1 else ()
    return apply(ops.reshape, out, out.shape[:-2] + left[-2:-1] + columns)


define_operator("matmul", matmul)
