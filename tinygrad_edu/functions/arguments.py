"""Reading the arguments that public functions share: operands, axes, sizes and indices."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..engine.storage import to_data
from ..engine.value import Value, apply, wrap
from .dtypes import get_default_dtype

Dims = int | Sequence[int] | None


def as_value(x: Any, dtype: Any = None) -> Value:
    """`x` if it is a Value; otherwise a constant, in `dtype` if that is given."""
    if isinstance(x, Value):
        return x
    if type(x) is float and dtype is None:
        return wrap(x)
    if isinstance(x, list | tuple) and _holds_values(x):
        parts = [as_value(part) for part in x]
        return apply(ops.cat, *[apply(ops.reshape, part, (1, *part.shape)) for part in parts], 0)
    return wrap(to_data(x, dtype))


def _holds_values(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    if any(issubclass(kind, Value) for kind in kinds):
        return True
    nested = list in kinds or tuple in kinds
    return nested and any(isinstance(item, list | tuple) and _holds_values(item) for item in items)


def float_dtype(*operands: Any) -> np.dtype:
    """What integers become where the result is a fraction.

    A tensor takes the default dtype, as in PyTorch. Scalars and NumPy's arrays take float64.
    """
    has_tensor = any(isinstance(x, Value) and x.shape for x in operands)
    return get_default_dtype() if has_tensor else ops.FLOAT64


def as_float(x: Any) -> Value:
    """A Value of floats."""
    value = as_value(x)
    return value if value.dtype.kind == "f" else apply(ops.cast, value, float_dtype(x))


def in_dtype(x: Any, dtype: np.dtype) -> Value:
    """Data for a layer or loss that works in `dtype`. A tracked Value keeps its precision."""
    x = as_value(x, dtype)
    return x if x._node or x.dtype == dtype else apply(ops.cast, x, dtype)


def promoted(a: Any, b: Any) -> tuple[Value, Value]:
    """Two operands as Values. Integers and Python's numbers and lists never widen a float32."""
    if type(b) in (float, int) and isinstance(a, Value) and a.dtype.kind == "f":
        return a, wrap(float(b))
    first = as_float(a) if isinstance(b, float) else as_value(a)
    second = as_float(b) if isinstance(a, float) else as_value(b)
    if first.dtype is not second.dtype:
        first, second = _yielding(first, a, second), _yielding(second, b, first)
    return first, second


def promoted_floats(a: Any, b: Any) -> tuple[Value, Value]:
    """`promoted`, for an op whose result is a fraction even if both operands are integers."""
    first, second = promoted(a, b)
    if first.dtype.kind == "f" or second.dtype.kind == "f":
        return first, second
    dtype = float_dtype(a, b)
    return apply(ops.cast, first, dtype), apply(ops.cast, second, dtype)


def _yielding(value: Value, given: Any, other: Value) -> Value:
    """`value`, which the caller wrote as `given`, in the dtype of `other` if it should take it."""
    kind, other_kind = value.dtype.kind, other.dtype.kind
    if other_kind != "f":
        fits = type(given) is int and other_kind != "b" and _fits(given, other.dtype)
        return wrap(other.dtype.type(given)) if fits else value
    if type(given) is int:
        return wrap(float(given))
    if kind in "iu" or (isinstance(given, list | tuple) and not value._node and other.shape):
        return apply(ops.cast, value, other.dtype)
    return value


@functools.lru_cache(maxsize=256)
def _fits(number: int, dtype: np.dtype) -> bool:
    return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


def axis_of(name: str, dim: int, rank: int) -> int:
    """`dim` counted from the front. As in PyTorch, a scalar accepts 0 and -1."""
    span = max(rank, 1)
    if not -span <= operator.index(dim) < span:
        raise IndexError(
            f"{name}: dim {dim} is out of range for a Value with {rank} axes: "
            f"use {-span} to {span - 1}"
        )
    return int(dim) % span


def axes_of(name: str, dim: Dims, rank: int) -> tuple[int, ...]:
    """The sorted axes that `dim` names. None names them all."""
    if dim is None:
        return tuple(range(rank))
    axes = sorted(axis_of(name, d, rank) for d in (dim if isinstance(dim, Sequence) else [dim]))
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name}: dim {dim} names an axis twice")
    return tuple(axes) if rank else ()


def sizes_of(sizes: tuple[Any, ...]) -> tuple[int, ...]:
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    if len(sizes) == 1 and isinstance(sizes[0], tuple | list | range):
        sizes = tuple(sizes[0])
    return tuple(map(operator.index, sizes))


def numpy_names(function: Callable[..., Any]) -> Callable[..., Any]:
    """Accept NumPy's `axis` and `keepdims` beside PyTorch's `dim` and `keepdim`."""

    @functools.wraps(function)
    def renamed(*args: Any, **options: Any) -> Any:
        if options:
            for theirs, ours in (("axis", "dim"), ("keepdims", "keepdim")):
                if theirs in options and ours not in options:
                    options[ours] = options.pop(theirs)
        return function(*args, **options)

    return renamed


def as_integers(name: str, what: str, x: Any) -> np.ndarray:
    """Indices or labels as a private int64 array. Inside `jit`, pending ones are computed now."""
    array = np.asarray(x._array() if isinstance(x, Value) else x)
    if array.dtype.kind not in "iu" and array.size:
        got = "text" if array.dtype.kind in "US" else array.dtype
        raise TypeError(f"{name}: {what} must be integers, but got {got}: convert them first")
    return array.astype(np.int64, order="C")


def extremes(integers: np.ndarray) -> tuple[int, int]:
    """The smallest and largest entries, or (0, -1) if there are none."""
    if not integers.size:
        return 0, -1
    return integers.item(integers.argmin()), integers.item(integers.argmax())  # beats min and max


def outside(integers: np.ndarray, size: int) -> int | None:
    """An entry that is not among 0 to size - 1, if there is one."""
    low, high = extremes(integers)
    return low if low < 0 else high if high >= size else None


def fits_within(shape: ops.Shape, whole: ops.Shape) -> bool:
    """Whether `shape` broadcasts to `whole`, which must not have to grow."""
    return len(shape) <= len(whole) and all(a in (1, b) for a, b in zip(shape[::-1], whole[::-1]))
