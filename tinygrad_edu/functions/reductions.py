"""Functions that reduce axes, and softmax and its relatives. `dim=None` means every axis."""

from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply, method
from .arguments import Dims, as_float, as_value, axes_of, axis_of, numpy_names
from .arithmetic import maximum, minimum, where
from .selection import selected

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "log_softmax", "logsumexp",
    "max", "mean", "min", "norm", "softmax", "std", "sum", "var",
]  # fmt: skip


def converted(x: Any, dtype: Any) -> Value:
    return as_value(x) if dtype is None else as_value(x).to(dtype)


def widened(x: Value) -> Value:
    return x.to(np.int64) if x.dtype.kind == "u" else x  # so that totals can be subtracted


def _reduce(op: ops.Primitive, x: Value, dim: Dims, keepdim: bool) -> Value:
    return apply(op, x, axes_of(op.name, dim, len(x.shape)), bool(keepdim))


@method
@numpy_names
def sum(input: Any, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Value:
    """The sum. As for other reductions, `dtype` converts x first."""
    total = _reduce(ops.sum_, widened(converted(input, dtype)), dim, keepdim)
    return converted(total, dtype)


@method
@numpy_names
def mean(input: Any, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Value:
    """The average."""
    return _reduce(ops.mean, as_float(converted(input, dtype)), dim, keepdim)


@method
@numpy_names
def count_nonzero(input: Any, dim: Dims = None) -> Value:
    """How many entries are not 0."""
    return sum(as_value(input) != 0, dim)


@method
@numpy_names
def amax(input: Any, dim: Dims = None, keepdim: bool = False) -> Value:
    """The largest entry. Ties share the gradient."""
    return _reduce(ops.amax, as_value(input), dim, keepdim)


@method
@numpy_names
def amin(input: Any, dim: Dims = None, keepdim: bool = False) -> Value:
    """The smallest entry. Ties share the gradient."""
    return _reduce(ops.amin, as_value(input), dim, keepdim)


@method
@numpy_names
def any(input: Any, dim: Dims = None, keepdim: bool = False) -> Value:
    """Whether some entry is true."""
    return sum(as_value(input) != 0, dim, keepdim) > 0


@method
@numpy_names
def all(input: Any, dim: Dims = None, keepdim: bool = False) -> Value:
    """Whether every entry is true."""
    return sum(as_value(input) == 0, dim, keepdim) == 0


def _position(op: ops.Primitive, x: Value, dim: int | None, keepdim: bool) -> Value:
    rank = len(x.shape)
    axis = axis_of(op.name, dim or 0, rank)
    if dim is None or not rank:
        return apply(op, x.reshape(-1), 0, False).reshape((1,) * rank if keepdim else ())
    return apply(op, x, axis, bool(keepdim))


@method
@numpy_names
def argmax(input: Any, dim: int | None = None, keepdim: bool = False) -> Value:
    """Where the first largest entry is."""
    return _position(ops.argmax, as_value(input), dim, keepdim)


@method
@numpy_names
def argmin(input: Any, dim: int | None = None, keepdim: bool = False) -> Value:
    """Where the first smallest entry is."""
    return _position(ops.argmin, as_value(input), dim, keepdim)


@method
def max(input: Any, dim: Any = None, keepdim: bool = False, **options: Any) -> Any:
    """The largest entry; with `dim`, `(values, indices)` along it; with a second Value, `maximum`.

    With NumPy's `axis` it gives the values alone, as NumPy does.
    """
    return _extreme((amax, maximum, ops.argmax), input, dim, keepdim, **options)


@method
def min(input: Any, dim: Any = None, keepdim: bool = False, **options: Any) -> Any:
    """The smallest entry, with the same forms as `max`."""
    return _extreme((amin, minimum, ops.argmin), input, dim, keepdim, **options)


def _extreme(
    forms: tuple[Any, Any, ops.Primitive],
    input: Any,
    dim: Any,
    keepdim: bool,
    other: Any = None,
    axis: Dims = None,
    keepdims: bool = False,
) -> Any:
    of_all, of_two, position = forms
    if other is not None or isinstance(dim, Value | np.ndarray):
        return of_two(input, dim if other is None else other)
    if dim is None:
        return of_all(input, axis, keepdim or keepdims)
    if axis is not None:
        raise TypeError("max and min take dim or axis, but got both")
    x = as_value(input)
    indices = _position(position, x, dim, keepdim=True)
    return selected(x, axis_of(position.name, dim, len(x.shape)), indices, keepdim or keepdims)


def _root(squares: Value) -> Value:
    """A square root whose gradient at 0 is 0, since a length of 0 has no direction."""
    return where(squares == 0, 0.0, squares.sqrt())


@method
@numpy_names
def var(
    input: Any,
    dim: Dims = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Value:
    """The variance: squared deviations over `n - correction`, which is `n - 1` by default."""
    x = as_float(input)
    if isinstance(dim, bool):  # PyTorch's `x.var(False)`
        return var(x, None, dim, keepdim, correction=correction)
    axes = axes_of("var", dim, len(x.shape))
    freedom = ops.count_of(x, axes) - (int(unbiased) if correction is None else correction)
    return sum((x - mean(x, axes, True)) ** 2, axes, keepdim) / (freedom if freedom > 0 else 0)


@method
def std(input: Any, *args: Any, **options: Any) -> Value:
    """The standard deviation, with the options of `var`."""
    return _root(var(input, *args, **options))


@method
@numpy_names
def norm(input: Any, p: float | str | None = 2, dim: Dims = None, keepdim: bool = False) -> Value:
    """The p-norm of the entries, taken as one vector. Where it is 0, so is its gradient."""
    x = as_float(input)
    if p is None or p in (2, "fro"):
        return _root(sum(x**2, dim, keepdim))
    if isinstance(p, str):
        raise ValueError(f"norm: p must be a number or 'fro', but got {p!r}")
    if p in (np.inf, -np.inf):
        return (amax if p > 0 else amin)(x.abs(), dim, keepdim)
    if p == 1:
        return sum(x.abs(), dim, keepdim)
    if p == 0:
        return sum((x != 0).to(x.dtype), dim, keepdim)
    total = sum(where(x == 0, 0.0 if p > 0 else np.inf, x.abs() ** p), dim, keepdim)
    return where(total == 0, 0.0, total ** (1 / p))


@method
@numpy_names
def softmax(input: Any, dim: Dims = -1, *, dtype: Any = None) -> Value:
    """exp(x) / sum(exp(x)) along `dim`. A row that is all -inf gives zeros."""
    x = as_float(converted(input, dtype))
    return apply(ops.softmax, x, axes_of("softmax", dim, len(x.shape)))


@method
@numpy_names
def log_softmax(input: Any, dim: Dims = -1, *, dtype: Any = None) -> Value:
    """log(softmax(x)), without overflow."""
    x = as_float(converted(input, dtype))
    return apply(ops.log_softmax, x, axes_of("log_softmax", dim, len(x.shape)))


@method
@numpy_names
def logsumexp(input: Any, dim: Dims = None, keepdim: bool = False) -> Value:
    """log(sum(exp(x))), without overflow."""
    return _reduce(ops.logsumexp, as_float(input), dim, keepdim)
