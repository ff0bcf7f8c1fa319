"""PyTorch's constructors, with its defaults: float32, and not tracked."""

from typing import Any

import numpy as np

from ..engine.random import generator
from ..engine.storage import to_data
from ..engine.value import Value
from ..ops import dtype_of
from .arguments import sizes_of

__all__ = [
    "arange", "eye", "from_numpy", "full", "full_like", "linspace", "ones", "ones_like", "rand",
    "randint", "randn", "tensor", "zeros", "zeros_like",
]  # fmt: skip


def tensor(
    data: Any, dtype: Any = None, requires_grad: bool = False, name: str | None = None
) -> Value:
    """A copy of `data`. An array keeps its dtype; Python floats become float32."""
    if dtype is None and not hasattr(data, "dtype"):
        is_float = dtype_of(array := to_data(data)).kind == "f"
        first = data
        while isinstance(first, list | tuple) and first:
            first = first[0]
        from_arrays = hasattr(first, "dtype")
        data, dtype = array, np.float32 if is_float and not from_arrays else None
    return Value(data, requires_grad, name=name, dtype=dtype)


def from_numpy(array: np.ndarray) -> Value:
    """A copy of `array`."""
    return tensor(array)


def _floats(array: Any, dtype: Any = None, **options: Any) -> Value:
    return tensor(array, np.float32 if dtype is None else dtype, **options)


def zeros(*size: Any, **options: Any) -> Value:
    """Zeros. Like every constructor it takes `dtype`, `requires_grad` and `name`."""
    return _floats(np.zeros(sizes_of(size), bool), **options)


def ones(*size: Any, **options: Any) -> Value:
    """Ones."""
    return _floats(np.ones(sizes_of(size), bool), **options)


def full(size: Any, fill_value: float, **options: Any) -> Value:
    """One number everywhere."""
    return (_floats if isinstance(fill_value, float) else tensor)(
        np.full(size, fill_value), **options
    )


def full_like(x: Any, fill_value: float, dtype: Any = None, **options: Any) -> Value:
    """One number everywhere, in the shape and dtype of `x`."""
    x = x if isinstance(x, Value) else np.asarray(x)
    return tensor(np.full(x.shape, fill_value, x.dtype if dtype is None else dtype), **options)


def zeros_like(x: Any, **options: Any) -> Value:
    """Zeros in the shape and dtype of `x`."""
    return full_like(x, 0, **options)


def ones_like(x: Any, **options: Any) -> Value:
    """Ones in the shape and dtype of `x`."""
    return full_like(x, 1, **options)


def eye(n: int, m: int | None = None, **options: Any) -> Value:
    """The identity matrix."""
    return _floats(np.eye(n, m), **options)


def arange(start: float, end: float | None = None, step: float = 1, **options: Any) -> Value:
    """Numbers from `start` up to, but not including, `end`."""
    numbers = np.arange(0, start, step) if end is None else np.arange(start, end, step)
    return (_floats if numbers.dtype.kind == "f" else tensor)(numbers, **options)


def linspace(start: float, end: float, steps: int, **options: Any) -> Value:
    """`steps` evenly spaced numbers from `start` to `end`."""
    return _floats(np.linspace(start, end, steps), **options)


def rand(*size: Any, dtype: Any = None, **options: Any) -> Value:
    """Uniform draws from [0, 1)."""
    dtype = np.dtype(np.float32 if dtype is None else dtype)
    return tensor(generator().random(sizes_of(size), dtype), **options)


def randn(*size: Any, **options: Any) -> Value:
    """Draws from the standard normal distribution."""
    return _floats(generator().standard_normal(sizes_of(size)), **options)


def randint(low: int, high: Any = None, size: Any = None, **options: Any) -> Value:
    """Integers from [low, high): `randint(high, size)` or `randint(low, high, size)`."""
    if size is None:
        low, high, size = 0, low, high
    return tensor(generator().integers(low, high, size), **options)
