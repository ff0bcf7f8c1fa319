"""Matrix products, and parts of matrices."""

from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply, method
from .arguments import as_value, axis_of, promoted
from .arithmetic import Binary, publish, where
from .views import view

__all__ = [
    "addmm", "bmm", "diag", "diagonal", "dot", "matmul", "mm", "mv", "outer", "trace", "tril",
    "triu",
]  # fmt: skip


@method
def matmul(input: Any, other: Any) -> Value:
    """a @ b. A vector acts as a row on the left and a column on the right; batches broadcast."""
    a, b = promoted(input, other)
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


def _with_ranks(name: str, ranks: tuple[int, int], what: str, multiply: Binary = matmul) -> Any:
    def product(input: Any, other: Any) -> Value:
        a, b = promoted(input, other)
        if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
            raise ValueError(f"{name} needs {what}, but got shape {a.shape} and {b.shape}: try @")
        return multiply(a, b)

    return publish(product, name, f"The {name} product of {what}.")


dot = _with_ranks("dot", (1, 1), "two vectors")
outer = _with_ranks("outer", (1, 1), "two vectors", lambda a, b: a[:, None] * b)
mv = _with_ranks("mv", (2, 1), "a matrix and a vector")
mm = _with_ranks("mm", (2, 2), "two matrices")
bmm = _with_ranks("bmm", (3, 3), "two equally long batches of matrices")


@method
def addmm(input: Any, a: Any, b: Any, *, beta: float = 1, alpha: float = 1) -> Value:
    """beta * x + alpha * (a @ b)."""
    return as_value(input) * beta + mm(a, b) * alpha if beta else mm(a, b) * alpha


def _matrices(name: str, x: Any) -> Value:
    if len((x := as_value(x)).shape) < 2:
        raise ValueError(f"{name} needs a matrix or a batch of them, but got shape {x.shape}")
    return x


@method
def tril(input: Any, diagonal: int = 0) -> Value:
    """Zero what is above a diagonal. 0 is the main one, and positive ones lie above it."""
    x = _matrices("tril", input)
    return where(np.tri(x.size(-2), x.size(-1), diagonal, bool), x, _zero(x))


@method
def triu(input: Any, diagonal: int = 0) -> Value:
    """Zero what is below a diagonal."""
    x = _matrices("triu", input)
    return where(~np.tri(x.size(-2), x.size(-1), diagonal - 1, bool), x, _zero(x))


def _zero(x: Value) -> Any:
    return 0.0 if x.dtype.kind == "f" else x.dtype.type(0)


@method
def diagonal(input: Any, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    """A diagonal of the axes `dim1` and `dim2`, on a new last axis."""
    x = _matrices("diagonal", input)
    axes = [axis_of("diagonal", dim, x.ndim) for dim in (dim1, dim2)]
    if axes[0] == axes[1]:
        raise ValueError(f"diagonal needs two different axes, but got {dim1} and {dim2}")
    if axes != [x.ndim - 2, x.ndim - 1]:
        x = x.movedim(axes, (-2, -1))
    *batch, rows, columns = x.shape
    row, column = max(-offset, 0), max(offset, 0)
    start, count = row * columns + column, max(min(rows - row, columns - column), 0)
    line = range(start, rows * columns, columns + 1)[:count] or range(0)
    flat = view(ops.reshape, x, (*batch, rows * columns))
    return view(ops.slice_, flat, (*map(range, batch), line))


@method
def diag(input: Any, diagonal: int = 0) -> Value:
    """A matrix with the vector x on a diagonal, or that diagonal of the matrix x."""
    if (x := as_value(input)).ndim == 2:
        return x.diagonal(diagonal).clone()
    if x.ndim != 1:
        raise ValueError(f"diag needs a vector or a matrix, but got shape {x.shape}")
    side = len(x) + abs(diagonal)
    positions = np.arange(len(x)) * (side + 1) + max(diagonal, -diagonal * side)
    return apply(ops.reshape, apply(ops.scatter_add, x, positions, side * side), (side, side))


@method
def trace(input: Any) -> Value:
    """The sum of a matrix's diagonal."""
    if (x := as_value(input)).ndim != 2:
        raise ValueError(f"trace needs a matrix, but got shape {x.shape}")
    return diagonal(x).sum()
