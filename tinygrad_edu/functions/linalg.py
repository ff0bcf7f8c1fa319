"""The part of PyTorch's `linalg` that small models use."""

from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply
from . import reductions
from .arguments import Dims, as_float, axes_of, numpy_names, promoted

__all__ = ["inv", "norm", "solve", "vector_norm"]


@numpy_names
def vector_norm(input: Any, ord: float = 2, dim: Dims = None, keepdim: bool = False) -> Value:
    """The norm of the entries along `dim`, taken as one vector."""
    return reductions.norm(input, ord, dim, keepdim)


@numpy_names
def norm(input: Any, ord: Any = None, dim: Dims = None, keepdim: bool = False) -> Value:
    """A vector's norm of any order, or a matrix's Frobenius norm."""
    x = as_float(input)
    if ord not in (None, "fro") and len(axes_of("linalg.norm", dim, x.ndim)) > 1:
        raise ValueError(f"linalg.norm has no matrix norm of order {ord!r}: try vector_norm")
    return reductions.norm(x, 2 if ord is None else ord, dim, keepdim)


def solve(a: Any, b: Any) -> Value:
    """The x of a @ x = b, where b is a matrix, a vector, or one vector for each matrix of a."""
    a, b = promoted(as_float(a), b)
    if b.ndim == 1 or (b.ndim and b.shape == a.shape[:-1]):
        return apply(ops.solve, a, b.unsqueeze(-1)).squeeze(-1)
    return apply(ops.solve, a, b)


def inv(a: Any) -> Value:
    """The inverse of a square matrix."""
    a = as_float(a)
    return apply(ops.solve, a, np.eye(a.size(-1) if a.shape else 1, dtype=a.dtype))
