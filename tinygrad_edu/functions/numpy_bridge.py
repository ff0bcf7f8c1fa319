"""NumPy's functions on a Value: differentiated where we can, and refused where we cannot.

A function that we lack still runs if no gradient is at stake, and then returns plain arrays.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.modes import MODE
from ..engine.value import Value, method, read_only
from . import arithmetic as each
from . import reductions, shapes
from .arguments import as_value
from .products import matmul

__all__: list[str] = []

_SAME_NAME = """add ceil cos cosh exp expm1 floor isfinite isinf isnan log log10 log1p log2
    logical_and logical_not logical_or logical_xor maximum minimum reciprocal sign sin sinh sqrt
    square tan tanh"""
_RENAMED = """absolute:abs fabs:abs arccos:acos arcsin:asin arctan:atan divide:div equal:eq
    greater:gt greater_equal:ge less:lt less_equal:le multiply:mul negative:neg not_equal:ne
    power:pow rint:round subtract:sub erf:erf expit:sigmoid"""
UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: getattr(each, name) for name in _SAME_NAME.split()},
    **{pair.split(":")[0]: getattr(each, pair.split(":")[1]) for pair in _RENAMED.split()},
    "matmul": matmul,
    "positive": as_value,
    "bitwise_and": lambda a, b: as_value(a) & b,
    "bitwise_or": lambda a, b: as_value(a) | b,
    "logaddexp": lambda a, b: shapes.stack(_broadcast(a, b)).logsumexp(0),
}


def _broadcast(*operands: Any) -> list[Value]:
    values = [as_value(operand) for operand in operands]
    return [value.broadcast_to(np.broadcast_shapes(*(v.shape for v in values))) for value in values]


def _reduction(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda a, axis=None, *, keepdims=False: function(a, axis, keepdims)


def _spread(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda a, axis=None, *, ddof=0, keepdims=False: function(
        a, axis, keepdim=keepdims, correction=ddof
    )


def _dot(a: Any, b: Any) -> Value:
    a, b = as_value(a), as_value(b)
    if len(b.shape) > 2:
        raise TypeError("np.dot on a Value takes at most two axes on the right: use @")
    return matmul(a, b) if a.shape and b.shape else a * b


def _norm(x: Value, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Value:
    if ord not in (None, "fro") and not isinstance(axis, int) and len(x.shape) > 1:
        raise TypeError(f"np.linalg.norm on a Value has no matrix norm of order {ord!r}")
    return reductions.norm(x, 2 if ord is None else ord, axis, keepdims)


def _at_least(rank: int, arrays: Any) -> list[Value]:
    values = map(as_value, arrays)
    return [v if v.ndim >= rank else v.reshape((1,) * (rank - v.ndim) + v.shape) for v in values]


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.sum: _reduction(reductions.sum),
    np.mean: _reduction(reductions.mean),
    np.max: _reduction(reductions.amax),
    np.amax: _reduction(reductions.amax),
    np.min: _reduction(reductions.amin),
    np.amin: _reduction(reductions.amin),
    np.var: _spread(reductions.var),
    np.std: _spread(reductions.std),
    np.linalg.norm: _norm,
    np.dot: _dot,
    np.outer: lambda a, b: as_value(a).reshape(-1, 1) * as_value(b).reshape(1, -1),
    np.where: lambda condition, *ab: each.where(condition, *ab) if ab else np.where(condition.data),
    np.clip: lambda a, a_min=None, a_max=None: each.clamp(a, a_min, a_max),
    np.reshape: lambda a, shape: shapes.reshape(a, shape),
    np.ravel: shapes.flatten,
    np.transpose: lambda a, axes=None: a.T if axes is None else shapes.permute(a, axes),
    np.swapaxes: shapes.transpose,
    np.squeeze: shapes.squeeze,
    np.expand_dims: shapes.unsqueeze,
    np.broadcast_to: lambda array, shape: shapes.broadcast_to(array, shape),
    np.copy: shapes.clone,
    np.concatenate: shapes.cat,
    np.stack: shapes.stack,
    np.vstack: lambda arrays: shapes.cat(_at_least(2, arrays)),
    np.hstack: lambda arrays: shapes.cat(_at_least(1, arrays), int(as_value(arrays[0]).ndim > 1)),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: len(a.shape),
}
# Their results are positions, counts, truths or constants, which have no gradient to lose.
WITHOUT_GRADIENT = {
    np.all, np.allclose, np.any, np.argmax, np.argmin, np.argsort, np.array_equal,
    np.count_nonzero, np.isclose, np.nonzero, np.ones_like, np.result_type, np.size, np.zeros_like,
}  # fmt: skip


def _plain(name: str, item: Any, harmless: bool = False) -> Any:
    if isinstance(item, Value):
        if item._node and MODE.get().grad and not harmless:
            raise TypeError(
                f"np.{name} is not differentiated in this form, and would drop the gradient: use "
                "a tinygrad_edu function or define_op, or pass .detach() if you need no gradient"
            )
        return read_only(np.asarray(item._array()))
    if isinstance(item, list | tuple):
        return type(item)(_plain(name, part, harmless) for part in item)
    if isinstance(item, dict):
        return {key: _plain(name, part, harmless) for key, part in item.items()}
    return item


@method
def __array_ufunc__(x: Value, ufunc: np.ufunc, how: str, *inputs: Any, **options: Any) -> Any:
    if how == "__call__" and not options and ufunc.__name__ in UFUNCS:
        return UFUNCS[ufunc.__name__](*inputs)
    inputs, options = _plain(ufunc.__name__, (inputs, options))
    return getattr(ufunc, how)(*inputs, **options)


@method
def __array_function__(x: Value, function: Any, types: Any, args: Any, options: Any) -> Any:
    if function in FUNCTIONS:
        return FUNCTIONS[function](*args, **options)
    args, options = _plain(function.__name__, (args, options), function in WITHOUT_GRADIENT)
    return function(*args, **options)
