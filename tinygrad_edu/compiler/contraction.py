"""Two primitives that only the compiler has, from which it builds every product and convolution."""

from collections.abc import Sequence

import numpy as np

from .. import ops
from ..ops import Primitive, Shape
from .terms import Term

# Neither ever runs on arrays.
CONTRACT = Primitive("contract", NotImplemented, settings=2, listed=False)
WINDOWS = Primitive("windows", NotImplemented, settings=1, listed=False)


def can_contract(a: Term, b: Term) -> bool:
    return {a.dtype.name, b.dtype.name} <= {"float32", "float64"}


def contract(a: Term, b: Term, count: int, incoming: int | None = None) -> Term:
    """sum(a * b) over the last `count` axes. `incoming` is as in `ops.back_matmul`."""
    dtype = np.result_type(a.dtype, b.dtype)
    shape = np.broadcast_shapes(a.shape, b.shape)
    args = (ops.cast(a, dtype), ops.cast(b, dtype), count, incoming)
    return Term(a.graph, CONTRACT, args, shape[: len(shape) - count], dtype)


def windows(x: Term, axes: Sequence[tuple[int, int, int]]) -> Term:
    """A view whose entries may overlap. Each axis is (its size, an axis of x, the step on it)."""
    shape: Shape = tuple(size for size, _, _ in axes)
    return Term(x.graph, WINDOWS, (x, tuple(axes)), shape, x.dtype)
