"""A Value as other things: a number, an array, another dtype, text, a copy."""

import math
from typing import Any

import numpy as np

from .. import ops
from ..engine.modes import MODE
from ..engine.storage import computed
from ..engine.value import Value, apply, method, wrap
from .arguments import as_value, axis_of
from .devices import CPU, wanted_dtype

__all__ = ["allclose", "equal", "is_floating_point", "is_tensor", "isclose", "numel"]


@method
def item(x: Value) -> Any:
    """The one entry, as a Python number."""
    data = x._array()
    if type(data) is float:
        return data
    if data.size != 1:
        raise ValueError(
            f"a Value of shape {x.shape} is not one number: index it, or reduce it with .sum(), "
            ".any() or .all()"
        )
    return data.item()


@method
def numpy(x: Value) -> np.ndarray:
    """The numbers as a NumPy array, outside the graph: `.data`, but an array for scalars too."""
    return np.asarray(x.data)


@method
def tolist(x: Value) -> Any:
    """The numbers as nested lists."""
    return np.asarray(x._array()).tolist()


@method
def size(x: Value, dim: int | None = None) -> Any:
    """The shape, or the size of one axis."""
    return x.shape if dim is None else x.shape[axis_of("size", dim, len(x.shape))]


@method
def to(x: Value, *targets: Any, copy: bool = False, **options: Any) -> Value:
    """The numbers in another dtype, or "on the CPU". The gradient flows between floats."""
    dtype = wanted_dtype(*targets, **options)
    if dtype is None or dtype == x.dtype:
        return apply(ops.identity, x) if copy else x
    if dtype.kind not in "fiub":
        raise TypeError(f"a Value holds real numbers, so it cannot become {dtype}")
    return apply(ops.cast, x if dtype.kind == "f" else wrap(x._operand()), dtype)


@method
def requires_grad_(x: Value, requires_grad: bool = True) -> Value:
    """Set `requires_grad`, and return the Value."""
    x.requires_grad = requires_grad
    return x


@method
def named(x: Value, name: str) -> Value:
    """Set the name that reports and drawings use, and return the Value."""
    x.name = name
    return x


@method
def __array__(x: Value, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    if x._node and MODE.get().grad:
        raise TypeError(
            "turning a tracked Value into an array would drop its gradient: use .numpy() if you "
            "mean to, or tg.stack to join Values"
        )
    return np.array(x._array(), dtype) if copy else np.asarray(x.data, dtype)


@method
def __repr__(x: Value) -> str:
    kind = type(x).__name__
    if type(data := x._array()) is float:
        parts = [repr(data)]
    else:
        parts = [np.array2string(np.asarray(data), separator=", ", prefix=f"{kind}(")]
    if x.dtype != np.float64:
        parts.append(f"dtype={x.dtype}")
    if x.name is not None:
        parts.append(f"name={x.name!r}")
    if x._node and x._node.op:
        parts.append(f"op={x._node.op}")
    elif not x._node and x.dtype.kind == "f":
        parts.append("requires_grad=False")
    return f"{kind}({', '.join(parts)})"


@method
def __reduce__(x: Value) -> tuple[Any, ...]:
    """Copies and pickles hold the numbers, and no graph: a computed Value becomes a constant."""
    leaf = x._node if x.is_leaf else None
    arguments = (type(x), x._array(), bool(leaf), x.name, leaf and computed(leaf.grad))
    return _rebuilt, arguments, getattr(x, "__dict__", None) or None


def _rebuilt(kind: type[Value], data: Any, tracked: bool, name: str | None, grad: Any) -> Value:
    value = object.__new__(kind)
    Value.__init__(value, data, tracked, name=name)
    value.grad = grad
    return value


def is_tensor(input: Any) -> bool:
    """Whether x is a Value."""
    return isinstance(input, Value)


@method
def is_floating_point(input: Value) -> bool:
    """Whether x holds floats."""
    return input.dtype.kind == "f"


@method
def numel(input: Value) -> int:
    """The number of entries."""
    return math.prod(input.shape)


@method
def equal(input: Any, other: Any) -> bool:
    """Whether two Values have the same shape and entries."""
    return np.array_equal(as_value(input)._array(), as_value(other)._array())


@method
def isclose(
    input: Any, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Value:
    """Where |a - b| <= atol + rtol * |b|."""
    return as_value(
        np.isclose(as_value(input)._array(), as_value(other)._array(), rtol, atol, equal_nan)
    )


@method
def allclose(input: Any, other: Any, *tolerances: Any, **options: Any) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(input, other, *tolerances, **options).all())


@method
def retain_grad(x: Value) -> None:
    """Nothing to do: `.grad` can be read on any tracked Value."""


@method
def __index__(x: Value) -> int:
    if x.dtype.kind not in "iu" or numel(x) != 1:
        raise TypeError(f"only one integer can be an index, but got {x.dtype} of shape {x.shape}")
    return item(x)


def _converter(dtype: type) -> Any:
    return lambda x: to(x, dtype)


for _name, _attribute in {
    "ndim": property(lambda x: len(x.shape), doc="The number of axes."),
    "dim": lambda x: len(x.shape),
    "nelement": numel,
    "element_size": lambda x: x.dtype.itemsize,
    "grad_fn": property(lambda x: x._node and x._node.op, doc="The op that made it, if tracked."),
    "device": CPU,
    "is_cuda": False,
    "cpu": lambda x: x,
    "cuda": lambda x, *_: to(x, "cuda"),
    "type": lambda x, dtype: to(x, dtype),
    "type_as": lambda x, other: to(x, other.dtype),
    "half": _converter(np.float16),
    "byte": _converter(np.uint8),
    "astype": to,
    "float": _converter(np.float32),
    "double": _converter(np.float64),
    "int": _converter(np.int32),
    "long": _converter(np.int64),
    "bool": _converter(np.bool_),
    "__float__": lambda x: float(item(x)),
    "__int__": lambda x: int(item(x)),
    "__bool__": lambda x: bool(item(x)),
    "__format__": lambda x, spec: format(item(x), spec) if spec else repr(x),
}.items():
    setattr(Value, _name, _attribute)
