"""PyTorch's constructors, with its defaults: not tracked, and float32 unless that is changed.

Each takes `dtype`, `device`, `requires_grad` and `name`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.modes import no_grad
from ..engine.storage import to_data
from ..engine.value import Value, wrap
from ..ops import settle
from .arguments import as_value, sizes_of
from .devices import check_device
from .dtypes import get_default_dtype

__all__ = [
    "FloatTensor", "LongTensor", "Tensor", "arange", "as_tensor", "empty", "empty_like", "eye",
    "from_numpy", "full", "full_like", "linspace", "logspace", "ones", "ones_like", "tensor",
    "zeros", "zeros_like",
]  # fmt: skip


def made(
    make: Callable[[np.dtype], Any],
    usual: Any = None,
    /,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Value:
    """A Value around `make(dtype)`, a new array that nothing else holds.

    Unless the user asks for a dtype it has the `usual` one, or else the default for floats.
    """
    check_device(device)
    dtype = usual if dtype is None else dtype
    dtype = get_default_dtype() if dtype is None else np.dtype(dtype)
    if dtype.kind not in "fiub":
        raise TypeError(f"a Value holds real numbers, so its dtype cannot be {dtype}")
    value = wrap(settle(np.asarray(make(dtype), dtype)))
    value._name = name
    return value.requires_grad_() if requires_grad else value


def shape_from(sizes: tuple[Any, ...], options: dict[str, Any]) -> tuple[int, ...]:
    """The shape in `zeros(2, 3)`, `zeros((2, 3))` or `zeros(size=(2, 3))`."""
    return sizes_of((options.pop("size"),) if not sizes and "size" in options else sizes)


def tensor(data: Any, dtype: Any = None, **options: Any) -> Value:
    """A copy of `data`, with no graph. An array keeps its dtype; Python floats become float32."""
    first = data
    while isinstance(first, list | tuple) and first:
        first = first[0]
    with no_grad():
        array = np.asarray(to_data(data._array() if isinstance(data, Value) else data))
    if dtype is not None and np.dtype(dtype).kind in "iu" and type(first) in (int, float):
        array = np.array(array.tolist(), dtype)  # refuses NaN, and numbers that do not fit
    from_python = array.dtype.kind == "f" and isinstance(first, int | float | list | tuple | range)
    usual = None if from_python and not hasattr(first, "dtype") else array.dtype
    return made(lambda _: array, usual, dtype, **options)


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Value:
    """`data` itself if it is a Value of that dtype, or else a converted copy."""
    if isinstance(data, Value):
        return data.to(dtype=dtype, device=device)
    return tensor(data, dtype, device=device)


def from_numpy(array: np.ndarray) -> Value:
    """A copy of `array`."""
    return tensor(array)


class _KindOfValue(type):
    """Lets `isinstance(x, Tensor)` ask whether x is a Value, and `FloatTensor` about its dtype."""

    dtype: Any

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, Value) and (cls.dtype is None or x.dtype == cls.dtype)


class Tensor(metaclass=_KindOfValue):
    """PyTorch's older constructor: from data, or zeros of the given sizes."""

    dtype: Any = None

    def __new__(cls, *data: Any) -> Any:
        dtype = get_default_dtype() if cls.dtype is None else cls.dtype
        if all(isinstance(size, int | np.integer) for size in data):
            return zeros(data or 0, dtype=dtype)
        (numbers,) = data
        return tensor(numbers, dtype)


class FloatTensor(Tensor):
    dtype = np.dtype(np.float32)


class LongTensor(Tensor):
    dtype = np.dtype(np.int64)


def zeros(*size: Any, **options: Any) -> Value:
    """Zeros."""
    shape = shape_from(size, options)
    return made(lambda dtype: np.zeros(shape, dtype), **options)


def ones(*size: Any, **options: Any) -> Value:
    """Ones."""
    return full(shape_from(size, options), 1.0, **options)


def full(size: Any, fill_value: Any, **options: Any) -> Value:
    """One number everywhere."""
    number = np.asarray(as_value(fill_value).item())
    usual = None if number.dtype.kind == "f" else number.dtype
    return made(lambda dtype: np.full(sizes_of((size,)), number, dtype), usual, **options)


def like(x: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options that give a constructor the shape and dtype of `x`."""
    x = x if isinstance(x, Value) else np.asarray(x)
    dtype = options.get("dtype")
    return {"size": x.shape, **options, "dtype": x.dtype if dtype is None else dtype}


def full_like(input: Any, fill_value: Any, **options: Any) -> Value:
    """One number everywhere, in the shape and dtype of `x`."""
    return full(fill_value=fill_value, **like(input, options))


def zeros_like(input: Any, **options: Any) -> Value:
    """Zeros in the shape and dtype of `x`."""
    return zeros(**like(input, options))


def ones_like(input: Any, **options: Any) -> Value:
    """Ones in the shape and dtype of `x`."""
    return ones(**like(input, options))


empty, empty_like = zeros, zeros_like


def eye(n: int, m: int | None = None, **options: Any) -> Value:
    """The identity matrix."""
    return made(lambda dtype: np.eye(n, m, dtype=dtype), **options)


def arange(start: Any = 0, end: Any = None, step: Any = 1, **options: Any) -> Value:
    """Numbers from `start` up to, but not including, `end`."""
    limits = (0, start, step) if end is None else (start, end, step)
    start, end, step = (x.item() if isinstance(x, Value) else x for x in limits)
    if step == 0:
        raise ValueError("arange needs a step that is not 0")
    numbers = np.arange(start, end, step)
    return made(lambda _: numbers, None if numbers.dtype.kind == "f" else np.int64, **options)


def linspace(start: Any, end: Any, steps: int, **options: Any) -> Value:
    """`steps` evenly spaced numbers from `start` to `end`."""
    return made(lambda _: np.linspace(float(start), float(end), steps), **options)


def logspace(start: Any, end: Any, steps: int, base: float = 10.0, **options: Any) -> Value:
    """`base` to the power of `linspace(start, end, steps)`."""
    powers = np.linspace(float(start), float(end), steps)
    return made(lambda _: base**powers, **options)


def _with_own_dtype(constructor: Callable[..., Value]) -> Callable[..., Value]:
    def new(x: Value, *args: Any, dtype: Any = None, **options: Any) -> Value:
        return constructor(*args, dtype=x.dtype if dtype is None else dtype, **options)

    return new


for _name in ("empty", "full", "ones", "tensor", "zeros"):
    setattr(Value, f"new_{_name}", _with_own_dtype(globals()[_name]))
