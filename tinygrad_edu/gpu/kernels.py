"""The forwards of the simple primitives on CuPy's arrays. None of them waits for the GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np

from ..ops import Key, Shape, as_slices
from .products import contract


def _windows(x: Any, axes: Sequence[tuple[int, int, int]]) -> Any:
    strides = [x.strides[axis] * step for _, axis, step in axes]
    return cupy.lib.stride_tricks.as_strided(x, [size for size, _, _ in axes], strides)


def _unslice(x: Any, key: Key, shape: Shape) -> Any:
    out = cupy.zeros(shape, x.dtype)
    out[as_slices(key)] = x
    return out


def _overwrite(x: Any, *inputs: Any) -> Any:
    *parts, keys = inputs
    out = x.copy("C")
    for part, key in zip(parts, keys):
        out[as_slices(key)] = part
    return out


def _cat(*inputs: Any) -> Any:
    # `cupy.concatenate` sends addresses from the host, which a CUDA graph cannot replay.
    *parts, axis = inputs
    ((before, after), *others) = {(part.shape[:axis], part.shape[axis + 1 :]) for part in parts}
    if others:
        raise ValueError("the parts' shapes differ")
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    out, start = cupy.empty(shape, np.result_type(*[part.dtype for part in parts])), 0
    for part in parts:
        out[(slice(None),) * axis + (slice(start, start := start + part.shape[axis]),)] = part
    return out


def _scatter_add(rows: Any, index: Any, count: int) -> Any:
    # Atomic additions come in fewer dtypes than arrays do.
    wide = rows.dtype if rows.dtype.kind == "f" else np.float64
    out = cupy.zeros((count, *rows.shape[index.ndim :]), wide)
    if rows.size:
        cupy.add.at(
            out, index.reshape(-1), rows.reshape(-1, *out.shape[1:]).astype(wide, copy=False)
        )
    return out.astype(rows.dtype, copy=False)


def _reduction(name: str) -> Callable[[Any, Shape, bool], Any]:
    return lambda x, axes, keepdims: getattr(x, name)(axis=axes, keepdims=keepdims)


VIEWS: dict[str, Callable[..., Any]] = {
    "reshape": lambda x, shape: x.reshape(shape),
    "permute": lambda x, order: x.transpose(order),
    "broadcast_to": cupy.broadcast_to,
    "slice": lambda x, key: x[(*as_slices(key), ...)],
    "windows": _windows,
}
KERNELS: dict[str, Callable[..., Any]] = {
    **VIEWS,
    "unslice": _unslice,
    "overwrite": _overwrite,
    "cat": _cat,
    "take": lambda x, index: x.take(index, axis=0),
    "scatter_add": _scatter_add,
    "sum": _reduction("sum"),
    "prod": _reduction("prod"),
    "amax": _reduction("max"),
    "amin": _reduction("min"),
    "cumsum": lambda x, axis: x.cumsum(axis),
    "cumprod": lambda x, axis: x.cumprod(axis),
    "contract": contract,
}
