"""Functions that pick entries by position or rank, or put entries at positions."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.value import Value, apply, method, wrap
from .arguments import as_integers, as_value, axis_of, extremes, numpy_names, outside
from .indexing import with_entries

__all__ = [
    "argsort", "bincount", "gather", "index_add", "index_fill", "index_select", "masked_select",
    "median", "nonzero", "scatter", "scatter_add", "sort", "take_along_dim", "topk", "unique",
]  # fmt: skip


class Selected(NamedTuple):
    values: Value
    indices: Value


def _flat_positions(shape: ops.Shape, axis: int, index: Any) -> Any:
    """For each entry of `index`, its place in a flattened array: along `axis`, the one it names."""
    strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    corners = sum(
        np.arange(size).reshape(-1, *[1] * (len(shape) - i - 1)) * strides[i]
        for i, size in enumerate(index.shape)
        if i != axis
    )
    scaled = index * strides[axis] if shape and strides[axis] != 1 else index
    return scaled + corners if len(shape) > 1 else scaled


def _gathered(x: Value, axis: int, index: Any) -> Value:
    """`gather`, for an index that is known to be in range."""
    flat = apply(ops.reshape, x, (math.prod(x.shape),))
    return apply(ops.take, flat, _flat_positions(x.shape, axis, index))


def selected(x: Value, axis: int, indices: Value, keepdim: bool = True) -> Selected:
    """The entries at `indices`, which an op such as argmax has found along `axis`."""
    found = _gathered(x, axis, indices), indices
    if not keepdim:
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        return Selected(*(apply(ops.reshape, part, shape) for part in found))
    return Selected(*found)


def _checked_index(name: str, x: Value, dim: int, index: Any) -> tuple[int, np.ndarray]:
    axis, index = axis_of(name, dim, len(x.shape)), as_integers(name, "positions", index)
    have, shape = index.shape or (1,), x.shape or (1,)
    if len(have) != len(shape) or any(have[i] > n for i, n in enumerate(shape) if i != axis):
        raise ValueError(
            f"{name}: an index of shape {index.shape} does not fit shape {x.shape}: it needs as "
            f"many axes, and may be longer only along axis {axis}; try unsqueeze"
        )
    _check_range(name, index, shape[axis])
    return axis, index


def _check_range(name: str, index: np.ndarray, size: int) -> None:
    if (stray := outside(index, size)) is not None:
        raise IndexError(f"{name}: {stray} is outside the range 0 to {size - 1}")


@method
def gather(input: Any, dim: int, index: Any) -> Value:
    """Pick along `dim`. For dim=1, out[i, j] = x[i, index[i, j]]."""
    x = as_value(input)
    return _gathered(x, *_checked_index("gather", x, dim, index))


@method
@numpy_names
def take_along_dim(input: Any, indices: Any, dim: int | None = None) -> Value:
    """`gather`, where x and the indices broadcast along the other axes."""
    x, indices = as_value(input), as_value(indices)
    if dim is None:
        return gather(x.flatten(), 0, indices.flatten())
    if x.ndim == indices.ndim:
        x, indices = x.transpose(dim, -1), indices.transpose(dim, -1)
        batch = np.broadcast_shapes(x.shape[:-1], indices.shape[:-1])
        x, indices = (part.expand(*batch, -1).transpose(dim, -1) for part in (x, indices))
    return gather(x, dim, indices)


def _scattered(name: str, x: Value, dim: int, index: Any, src: Any) -> tuple[np.ndarray, Value]:
    axis, index = _checked_index(name, x, dim, index)
    src = as_value(src, x.dtype).to(x.dtype)
    if src.shape and src.shape != index.shape:
        if src.ndim != index.ndim or any(np.less(src.shape, index.shape)):
            raise ValueError(f"{name}: src has shape {src.shape}, but the index {index.shape}")
        src = src[tuple(map(slice, index.shape))]
    return np.asarray(_flat_positions(x.shape, axis, index)), src


@method
def scatter(input: Any, dim: int, index: Any, src: Any = None, *, value: Any = None) -> Value:
    """The reverse of `gather`. For dim=1, a copy of x with out[i, index[i, j]] = src[i, j]."""
    x = as_value(input)
    return with_entries(x, *_scattered("scatter", x, dim, index, value if src is None else src))


@method
def scatter_add(input: Any, dim: int, index: Any, src: Any) -> Value:
    """`scatter`, but it adds to x, and repeats add up."""
    x = as_value(input)
    positions, src = _scattered("scatter_add", x, dim, index, src)
    added = apply(ops.scatter_add, src.broadcast_to(positions.shape), positions, x.numel())
    return x + added.reshape(x.shape)


def _slice_index(name: str, x: Value, dim: int, index: Any) -> tuple[int, np.ndarray]:
    axis, index = axis_of(name, dim, len(x.shape)), as_integers(name, "positions", index)
    if index.ndim > 1 or not x.shape:
        raise ValueError(f"{name} needs a tensor and a vector, not shape {x.shape}, {index.shape}")
    _check_range(name, index, x.shape[axis])
    return axis, index.reshape(-1)


@method
def index_select(input: Any, dim: int, index: Any) -> Value:
    """The slices along `dim` that a vector of positions names."""
    x = as_value(input)
    axis, index = _slice_index("index_select", x, dim, index)
    return x[(slice(None),) * axis + (index,)]


@method
def index_fill(input: Any, dim: int, index: Any, value: Any) -> Value:
    """x, with one number in the slices along `dim` that `index` names."""
    out = as_value(input).clone()
    axis, index = _slice_index("index_fill", out, dim, index)
    out[(slice(None),) * axis + (index,)] = value
    return out


@method
def index_add(input: Any, dim: int, index: Any, source: Any, *, alpha: float = 1) -> Value:
    """Add the slices of `source` to those of x that `index` names. Repeats add up."""
    x, source = as_value(input), as_value(source)
    axis, index = _slice_index("index_add", x, dim, index)
    if source.shape != (want := (*x.shape[:axis], len(index), *x.shape[axis + 1 :])):
        raise ValueError(f"index_add needs a source of shape {want}, but got {source.shape}")
    added = apply(ops.scatter_add, source.transpose(0, axis), index, x.shape[axis])
    return x.add(added.transpose(0, axis), alpha=alpha)


@method
def masked_select(input: Any, mask: Any) -> Value:
    """The entries where the mask is true, as a vector."""
    x, mask = as_value(input), as_value(mask)
    if mask.dtype.kind != "b":
        raise TypeError(f"masked_select: the mask must be boolean, but got {mask.dtype}")
    shape = np.broadcast_shapes(x.shape, mask.shape)
    return x.broadcast_to(shape)[mask.broadcast_to(shape)]


def _ranked(name: str, x: Value, dim: int, count: int | None, descending: bool) -> Value:
    axis = axis_of(name, dim, len(x.shape))
    size = x.shape[axis] if x.shape else 1
    count = size if count is None else int(count)
    if not 0 <= count <= size:
        raise ValueError(f"{name}: k is {count}, but axis {axis} has {size} entries")
    if not x.shape:
        return wrap(np.int64(0))
    return apply(ops.ranking, x, axis, count, bool(descending))


@method
@numpy_names
def argsort(input: Any, dim: int = -1, descending: bool = False, stable: bool = True) -> Value:
    """The positions that would sort x along `dim`. Ties always keep their order."""
    return _ranked("argsort", as_value(input), dim, None, descending)


@method
@numpy_names
def sort(input: Any, dim: int = -1, descending: bool = False, stable: bool = True) -> Selected:
    """`(values, indices)`, sorted along `dim`. Ties always keep their order."""
    indices = _ranked("sort", x := as_value(input), dim, None, descending)
    return selected(x, axis_of("sort", dim, len(x.shape)), indices)


@method
@numpy_names
def topk(input: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Selected:
    """`(values, indices)` of the k largest or smallest entries along `dim`, always in order."""
    indices = _ranked("topk", x := as_value(input), dim, k, largest)
    return selected(x, axis_of("topk", dim, len(x.shape)), indices)


@method
@numpy_names
def median(input: Any, dim: int | None = None, keepdim: bool = False) -> Any:
    """The middle entry, or the lower of two; with `dim`, `(values, indices)`. NaN spreads."""
    x = as_value(input)
    if dim is None or not x.shape:
        found = median(x.flatten(), 0)
        return found.values if dim is None else found
    axis = axis_of("median", dim, len(x.shape))
    if not (size := x.shape[axis]):
        raise ValueError(f"median: axis {axis} of shape {x.shape} is empty")
    order = argsort(x, axis)
    middle, last = order.narrow(axis, (size - 1) // 2, 1), order.narrow(axis, size - 1, 1)
    return selected(x, axis, last.where(x.isnan().any(axis, True), middle), keepdim)


@method
def nonzero(input: Any, *, as_tuple: bool = False) -> Any:
    """The positions of the entries that are not 0: one row each, or one vector for each axis."""
    array = as_value(input)._array()
    if as_tuple:
        return tuple(map(as_value, np.atleast_1d(array).nonzero()))
    return as_value(np.argwhere(array))


@method
def unique(
    input: Any, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    """The distinct entries in order; on request, each entry's place among them, and the counts."""
    x = as_value(input)
    _, first, inverse, counts = np.unique(x._array(), True, True, True, equal_nan=False)
    asked = ((inverse.reshape(x.shape), return_inverse), (counts, return_counts))
    extras = [as_value(extra) for extra, wanted in asked if wanted]
    values = x.flatten()[first]
    return (values, *extras) if extras else values


@method
def bincount(input: Any, weights: Any = None, minlength: int = 0) -> Value:
    """How often each of 0, 1, 2, ... occurs in a vector, or the sum of its `weights`."""
    index = as_integers("bincount", "entries", input)
    low, high = extremes(index)
    weights = as_value(np.ones_like(index) if weights is None else weights)
    if index.ndim != 1 or low < 0 or weights.shape != index.shape:
        raise ValueError("bincount needs a vector of integers from 0, and one weight for each")
    return apply(ops.scatter_add, weights, index, max(high + 1, minlength))
