"""`x[key]` and `x[key] = new`, with NumPy's rules.

Integers and slices make a view. Arrays and masks become one `take` from the rows of a reshaped x,
after their range has been checked here, so that compiled code never reads out of bounds.
"""

import math
import operator
from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply, method, wrap
from .arguments import as_integers, as_value, extremes
from .views import view, with_entries, write

__all__: list[str] = []


def _entries(key: Any, shape: ops.Shape) -> list[Any]:
    """Each entry of the key as None, Ellipsis, a slice, an int, a mask or an int64 array."""
    entries = []
    for entry in key if isinstance(key, tuple) else (key,):
        if isinstance(entry, Value):
            entry = entry._array()
        if not (entry is None or entry is Ellipsis or type(entry) in (slice, int)):
            entry = np.asarray(entry)
            if entry.dtype.kind != "b":
                entry = as_integers("index", "positions", entry)
        entries.append(entry)
    if sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError("index: only one ... is allowed")
    if (used := sum(map(_axes_used, entries))) > len(shape):
        raise IndexError(f"index: the key has {used} axes, but the Value has shape {shape}")
    return entries


def _axes_used(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if type(entry) is np.ndarray and entry.dtype.kind == "b" else 1


def in_range(name: str, index: Any, axis: int, size: int) -> Any:
    """An int or an int64 array, checked against an axis, with negatives counted from its end."""
    low, high = (index, index) if type(index) is int else extremes(index)
    if low < -size or high >= size:
        raise IndexError(
            f"{name}: {low if low < -size else high} is out of range for axis {axis}, "
            f"which has size {size}"
        )
    return index % size if low < 0 else index


@method
def __getitem__(x: Value, key: Any) -> Value:
    shape = x.shape
    entries = _entries(key, shape)
    spare = len(shape) - sum(map(_axes_used, entries))
    has_arrays = any(type(entry) is np.ndarray for entry in entries)
    basic: list[int | range | None] = []
    arrays: dict[int, Any] = {}  # by their axis in the sliced x
    places = []  # where the arrays stood in the key
    axis = 0
    for place, entry in enumerate(entries):
        if entry is None:
            basic.append(None)
        elif entry is Ellipsis:
            basic += map(range, shape[axis : axis + spare])
            axis += spare
        elif type(entry) is slice:
            basic.append(range(shape[axis])[entry] or range(0))
        elif not has_arrays:
            basic.append(in_range("index", operator.index(entry), axis, shape[axis]))
        else:
            places.append(place)
            sizes = shape[axis : axis + _axes_used(entry)]
            for i, index in enumerate(_positions(entry, axis, sizes)):
                arrays[len(basic)] = index
                basic.append(range(sizes[i]) if sizes else None)
        axis += _axes_used(entry)
    basic += map(range, shape[axis:])
    if not has_arrays:
        return view(ops.slice_, x, tuple(basic))
    if basic != list(map(range, shape)):
        x = apply(ops.slice_, x, tuple(basic))
    return _take(x, arrays, together=places[-1] - places[0] < len(places))


def _positions(entry: Any, axis: int, sizes: ops.Shape) -> tuple[Any, ...]:
    if type(entry) is int or entry.dtype.kind != "b":
        return (in_range("index", entry, axis, sizes[0]),)
    if entry.shape != sizes:
        raise IndexError(f"index: a mask of shape {entry.shape} does not fit axes of size {sizes}")
    return np.atleast_1d(entry).nonzero()


def _take(x: Value, arrays: dict[int, Any], together: bool) -> Value:
    shape = x.shape
    try:
        np.broadcast_shapes(*map(np.shape, arrays.values()))
    except ValueError:
        shapes = " and ".join(str(np.shape(index)) for index in arrays.values())
        raise IndexError(f"index: arrays of shape {shapes} do not broadcast together") from None
    rows = np.int64(0)
    for axis, index in arrays.items():
        rows = rows * shape[axis] + index
    others = [axis for axis in range(len(shape)) if axis not in arrays]
    if (order := (*arrays, *others)) != tuple(range(len(shape))):
        x = apply(ops.permute, x, order)
    if len(arrays) > 1:
        count = math.prod(shape[axis] for axis in arrays)
        x = apply(ops.reshape, x, (count, *x.shape[len(arrays) :]))
    out = apply(ops.take, x, wrap(ops.settle(np.asarray(rows, order="C"))))
    # As in NumPy: arrays side by side leave their result where they stood, and others put it first.
    first, rank = min(arrays), np.ndim(rows)
    if together and first and rank:
        moved = (*range(rank, rank + first), *range(rank), *range(rank + first, len(out.shape)))
        out = apply(ops.permute, out, moved)
    return out


@method
def __setitem__(x: Value, key: Any, new: Any) -> None:
    positions = wrap(ops.settle(np.arange(math.prod(x.shape)).reshape(x.shape)))[key]._array()
    new = as_value(new, x.dtype)
    if new.dtype != x.dtype:
        new = new.to(x.dtype)
    spread = apply(ops.broadcast_to, new, np.shape(positions))
    write(x, lambda old: with_entries(old, positions, spread))


@method
def __len__(x: Value) -> int:
    if not x.shape:
        raise TypeError("a scalar Value has no length, and cannot be looped over")
    return x.shape[0]


@method
def __iter__(x: Value) -> Any:
    return (x[i] for i in range(len(x)))
