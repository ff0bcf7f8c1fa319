"""NumPy's functions on a Value: differentiated where we can, and refused where we cannot.

A function that we lack still runs if no gradient is at stake, and then returns plain arrays.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..engine.modes import MODE
from ..engine.value import Value, apply, method, read_only
from . import arithmetic as each
from . import blends, contraction, joining, linalg, products, reductions, running, selection, shapes
from .arguments import as_float, as_value, promoted

_SAME_NAME = """add ceil cos cosh erf exp expm1 floor floor_divide isfinite isinf isnan log log10
    log1p log2 logical_and logical_not logical_or logical_xor maximum minimum reciprocal remainder
    sign sin sinh sqrt square tan tanh"""
_RENAMED = {
    "absolute": "abs", "fabs": "abs", "arccos": "acos", "arcsin": "asin", "arctan": "atan",
    "arctan2": "atan2", "divide": "div", "multiply": "mul", "subtract": "sub", "negative": "neg",
    "equal": "eq", "not_equal": "ne", "greater": "gt", "greater_equal": "ge", "less": "lt",
    "less_equal": "le", "power": "pow", "rint": "round", "expit": "sigmoid",
}  # fmt: skip
UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: getattr(each, name) for name in _SAME_NAME.split()},
    **{theirs: getattr(each, ours) for theirs, ours in _RENAMED.items()},
    "matmul": products.matmul,
    "positive": as_value,
    "bitwise_and": lambda a, b: as_value(a) & b,
    "bitwise_or": lambda a, b: as_value(a) | b,
    "bitwise_xor": lambda a, b: as_value(a) ^ b,
    "invert": lambda a: ~a,
    "logaddexp": blends.logaddexp,
    "trunc": blends.trunc,
    "exp2": lambda a: 2.0**a,
    "hypot": lambda a, b: (each.square(a) + each.square(b)).sqrt(),
}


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
    return products.matmul(a, b) if a.shape and b.shape else a * b


def _along_or_flat(function: Callable[..., Value], default: int | None) -> Callable[..., Value]:
    return lambda a, axis=default: function(a.flatten(), 0) if axis is None else function(a, axis)


def _median(a: Value, axis: int | None = None, *, keepdims: bool = False) -> Value:
    """NumPy averages the two middle entries, where PyTorch takes the lower."""
    if axis is None:
        return _median(a.flatten(), 0).reshape((1,) * a.ndim * keepdims)
    a = as_float(a)
    return (a.median(axis, keepdims).values - (-a).median(axis, keepdims).values) / 2


def _split(ary: Value, indices_or_sections: Any, axis: int = 0) -> list[Value]:
    parts = np.split(np.arange(ary.shape[axis]), indices_or_sections)
    return [ary.narrow(axis, part[0] if len(part) else 0, len(part)) for part in parts]


def _expand_dims(a: Value, axis: Any) -> Value:
    return a.reshape(np.expand_dims(np.broadcast_to(0, a.shape), axis).shape)


def _append(arr: Any, values: Any, axis: int | None = None) -> Value:
    parts = [as_value(arr), as_value(values)]
    return joining.cat([part.flatten() for part in parts] if axis is None else parts, axis or 0)


def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Value:
    """Constants at one place, as when a column of ones is put in front."""
    if axis is None:
        arr, axis = as_value(arr).flatten(), 0
    if not isinstance(obj, int | np.integer) or isinstance(values, Value):
        raise TypeError("np.insert on a Value takes one position and constants: use np.concatenate")
    whole = np.insert(np.zeros(arr.shape, arr.dtype), obj, values, axis)
    size = arr.shape[axis]
    at = obj + size if obj < 0 else obj
    before, after = arr.split([at, size - at], axis)
    added = whole.take(range(at, at + whole.shape[axis] - size), axis)
    return joining.cat([before, added, after], axis)


def _where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.where(condition._array())
    return each.where(as_value(condition) != 0, *map(as_value, choices))  # numbers stay float64


def _solve(a: Any, b: Any) -> Value:
    a, b = promoted(as_float(a), b)
    return linalg.solve(a, b) if b.ndim == 1 else apply(ops.solve, a, b)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.sum: _reduction(reductions.sum),
    np.mean: _reduction(reductions.mean),
    np.max: _reduction(reductions.amax),
    np.amax: _reduction(reductions.amax),
    np.min: _reduction(reductions.amin),
    np.amin: _reduction(reductions.amin),
    np.var: _spread(reductions.var),
    np.std: _spread(reductions.std),
    np.prod: _reduction(running.prod),
    np.median: _median,
    np.cumsum: _along_or_flat(running.cumsum, None),
    np.cumprod: _along_or_flat(running.cumprod, None),
    np.sort: _along_or_flat(lambda a, axis: selection.sort(a, axis).values, -1),
    np.diff: lambda a, n=1, axis=-1: blends.diff(a, n, axis),
    np.linalg.norm: lambda x, ord=None, axis=None, keepdims=False: linalg.norm(
        x, ord, axis, keepdims
    ),
    np.linalg.inv: linalg.inv,
    np.linalg.solve: _solve,
    np.einsum: lambda equation, *arrays, optimize=True: contraction.einsum(equation, *arrays),
    np.tensordot: lambda a, b, axes=2: contraction.tensordot(a, b, axes),
    np.trace: lambda a, offset=0: products.diagonal(a, offset).sum(-1),
    np.diag: lambda v, k=0: products.diag(v, k),
    np.diagonal: lambda a, offset=0, axis1=0, axis2=1: products.diagonal(a, offset, axis1, axis2),
    np.tril: lambda m, k=0: products.tril(m, k),
    np.triu: lambda m, k=0: products.triu(m, k),
    np.flip: lambda m, axis=None: shapes.flip(m, range(m.ndim) if axis is None else axis),
    np.roll: lambda a, shift, axis=None: shapes.roll(a, shift, axis),
    np.tile: lambda A, reps: shapes.tile(A, reps),
    np.repeat: lambda a, repeats, axis=None: shapes.repeat_interleave(a, repeats, axis),
    np.moveaxis: shapes.movedim,
    np.take_along_axis: lambda arr, indices, axis=-1: selection.take_along_dim(arr, indices, axis),
    np.round: lambda a, decimals=0: each.round(a, decimals),
    np.split: _split,
    np.column_stack: joining.column_stack,
    np.dot: _dot,
    np.outer: lambda a, b: as_value(a).reshape(-1, 1) * as_value(b).reshape(1, -1),
    np.where: _where,
    np.clip: lambda a, a_min=None, a_max=None: each.clamp(a, a_min, a_max),
    np.reshape: lambda a, shape, order="C": shapes.reshape(a, shape, order=order),
    np.ravel: lambda a, order="C": a.ravel(order),
    np.append: _append,
    np.insert: _insert,
    np.transpose: lambda a, axes=None: a.T if axes is None else shapes.permute(a, axes),
    np.swapaxes: shapes.transpose,
    np.squeeze: shapes.squeeze,
    np.expand_dims: _expand_dims,
    np.broadcast_to: lambda array, shape: shapes.broadcast_to(array, shape),
    np.copy: shapes.clone,
    np.concatenate: lambda arrays, axis=0: joining.cat(arrays, axis),
    np.stack: lambda arrays, axis=0: joining.stack(arrays, axis),
    np.vstack: joining.vstack,
    np.hstack: joining.hstack,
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


def _accepts(function: Callable[..., Any], args: Any, options: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **options)
    except TypeError:
        return False
    return True


@method
def __array_ufunc__(x: Value, ufunc: np.ufunc, how: str, *inputs: Any, **options: Any) -> Any:
    if how == "__call__" and not options and ufunc.__name__ in UFUNCS:
        return UFUNCS[ufunc.__name__](*inputs)
    inputs, options = _plain(ufunc.__name__, (inputs, options))
    return getattr(ufunc, how)(*inputs, **options)


@method
def __array_function__(x: Value, function: Any, types: Any, args: Any, options: Any) -> Any:
    if ours := FUNCTIONS.get(function):
        try:
            return ours(*args, **options)
        except TypeError:
            if _accepts(ours, args, options):
                raise
    args, options = _plain(function.__name__, (args, options), function in WITHOUT_GRADIENT)
    return function(*args, **options)
