"""`x[key]` and `x[key] = new`, with PyTorch's rules, and negative steps too.

Integers and slices make a view. Arrays and masks become one `take` from the rows of a reshaped x,
after their range has been checked here, so that compiled code never reads out of bounds.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..engine.modes import MODE
from ..engine.value import Value, apply, method, wrap
from .arguments import as_integers, as_value, extremes, fits_within
from .arithmetic import where
from .views import view
from .writes import write, write_slice, written_directly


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
                entry = entry if entry.ndim else entry.item()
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


def _plan(key: Any, shape: ops.Shape) -> tuple[ops.Key, dict[int, Any]]:
    """A key in two stages: integers and slices, and then an index array for some axes left."""
    numbers = key if type(key) is tuple else (key,)
    if len(numbers) <= len(shape) and {*map(type, numbers)} == {int}:  # the key of most loops
        picked = [in_range("index", n, axis, shape[axis]) for axis, n in enumerate(numbers)]
        return (*picked, *map(range, shape[len(picked) :])), {}
    entries = _entries(key, shape)
    basic: list[int | range | None] = []
    arrays: dict[int, Any] = {}
    axis = 0
    for entry in entries:
        used = _axes_used(entry)
        if entry is None:
            basic.append(None)
        elif entry is Ellipsis:
            used = len(shape) - sum(map(_axes_used, entries))
            basic += map(range, shape[axis : axis + used])
        elif type(entry) is slice:
            basic.append(range(shape[axis])[entry] or range(0))
        elif type(entry) is int:
            basic.append(in_range("index", entry, axis, shape[axis]))
        else:
            sizes = shape[axis : axis + used]
            for i, index in enumerate(_positions(entry, axis, sizes)):
                arrays[len(_sliced_shape(basic))] = index
                basic.append(range(sizes[i]) if sizes else None)
        axis += used
    return (*basic, *map(range, shape[axis:])), arrays


def _sliced_shape(key: Sequence[Any]) -> ops.Shape:
    return tuple(1 if part is None else len(part) for part in key if type(part) is not int)


@method
def __getitem__(x: Value, key: Any) -> Value:
    basic, arrays = _plan(key, x.shape)
    if not arrays:
        return view(ops.slice_, x, basic)
    if basic != tuple(map(range, x.shape)):
        x = apply(ops.slice_, x, basic)
    return _take(x, arrays)


def _positions(entry: np.ndarray, axis: int, sizes: ops.Shape) -> tuple[Any, ...]:
    if entry.dtype.kind != "b":
        return (in_range("index", entry, axis, sizes[0]),)
    if entry.shape != sizes:
        raise IndexError(f"index: a mask of shape {entry.shape} does not fit axes of size {sizes}")
    return np.atleast_1d(entry).nonzero()


def _flat_index(arrays: dict[int, Any], shape: Any) -> Any:
    """One index for the axes of `arrays`, folded into one."""
    (_, rows), *rest = arrays.items()
    try:
        for axis, index in rest:
            rows = rows * shape[axis] + index
    except ValueError:
        shapes = " and ".join(str(np.shape(index)) for index in arrays.values())
        raise IndexError(f"index: arrays of shape {shapes} do not broadcast together") from None
    return rows


def _take(x: Value, arrays: dict[int, Any]) -> Value:
    shape = x.shape
    rows = _flat_index(arrays, shape)
    others = [axis for axis in range(len(shape)) if axis not in arrays]
    if (order := (*arrays, *others)) != tuple(range(len(shape))):
        x = apply(ops.permute, x, order)
    if len(arrays) > 1:
        count = math.prod(shape[axis] for axis in arrays)
        x = apply(ops.reshape, x, (count, *x.shape[len(arrays) :]))
    out = apply(ops.take, x, wrap(ops.settle(np.asarray(rows, order="C"))))
    # Arrays side by side leave their result where they stood, and others put it first.
    first, rank = min(arrays), np.ndim(rows)
    if first and max(arrays) - first < len(arrays):
        moved = (*range(rank, rank + first), *range(rank), *range(rank + first, len(out.shape)))
        out = apply(ops.permute, out, moved)
    return out


@method
def __setitem__(x: Value, key: Any, new: Any) -> None:
    # Python's numbers are converted strictly: 300 does not wrap around in a uint8.
    new = as_value(x.dtype.type(new) if type(new) in (int, float) else new, x.dtype)
    new = new if new.dtype == x.dtype else new.to(x.dtype)
    shape = x.shape
    is_mask = isinstance(key, Value | np.ndarray) and key.dtype.kind == "b"
    if is_mask and not new.shape and key.shape == shape:  # no need to find the positions
        write(x, lambda old: where(key, new, old))
        return
    basic, arrays = _plan(key, shape)
    if not arrays:
        return write_slice(x, basic, _fitting(new, _sliced_shape(basic)) if new.shape else new)
    sliced = _sliced_shape(basic)
    rows = _flat_index(arrays, sliced)
    key = tuple(arrays.get(axis, slice(None)) for axis in range(len(sliced)))

    def selected(grid: Any) -> np.ndarray:  # as large as the selection, and not as x
        return np.broadcast_to(grid, shape)[ops.as_slices(basic)][key]

    picks_rows = basic == tuple(map(range, shape)) and max(arrays) < len(arrays)
    row = shape[len(arrays) :]
    new = _fitting(new, rows.shape + row if picks_rows else selected(False).shape)
    if written_directly(x, basic, key, new):
        return
    if picks_rows:
        write(x, lambda old: with_entries(old, rows, new, row))
    else:
        coordinates = dict(enumerate(map(selected, np.indices(shape, sparse=True))))
        positions = _flat_index(coordinates, shape) if shape else selected(0)
        write(x, lambda old: with_entries(old, positions, new))


def _fitting(new: Value, shape: ops.Shape) -> Value:
    """`new`, checked to broadcast to `shape`, once any spare leading axes of size 1 are gone."""
    given = have = new.shape
    while len(have) > len(shape) and have[0] == 1:
        have = have[1:]
    if not fits_within(have, shape):
        raise ValueError(f"assignment: shape {given} does not fit the selected shape {shape}")
    return new if have == given else apply(ops.reshape, new, have)


def with_entries(x: Value, positions: np.ndarray, new: Value, row: ops.Shape = ()) -> Value:
    """A copy of `x` with `new` at the flat `positions`. Among repeats, the last one wins.

    With `row`, the shape of x's last axes, the positions count whole rows of that shape.
    """
    count = math.prod(x.shape[: len(x.shape) - len(row)])
    if new._node and positions.size > 1:
        turns, last = np.arange(positions.size).reshape(positions.shape), np.empty(count, int)
        last[positions] = turns
        if not (wins := last[positions] == turns).all():
            new = where(wins.reshape(wins.shape + (1,) * len(row)), new, 0.0)
    if x.shape == (count, *row):
        return apply(ops.put, x, positions, new)
    rows = apply(ops.reshape, x, (count, *row))
    return apply(ops.reshape, apply(ops.put, rows, positions, new), x.shape)


def pieces(x: Value, axis: int, parts: Sequence[int | range]) -> Iterator[Value]:
    """`x` at each of `parts`, which follow each other along one axis.

    A slice's gradient is as large as what it was cut from. So many slices are cut in stages, from
    ever smaller blocks, or the backward pass would take time in the square of their number.
    """
    if len(parts) <= 8 or not (x._node and MODE.get().grad):
        yield from (view(ops.slice_, x, ops.along(x.shape, axis, part)) for part in parts)
        return
    count = -(-len(parts) // 8)
    for group in (parts[i : i + count] for i in range(0, len(parts), count)):
        first, last = (
            p if isinstance(p, range) else range(p, p + 1) for p in (group[0], group[-1])
        )
        block = view(ops.slice_, x, ops.along(x.shape, axis, range(first.start, last.stop)))
        yield from pieces(block, axis, [_moved(part, -first.start) for part in group])


def _moved(part: int | range, by: int) -> int | range:
    return range(part.start + by, part.stop + by) if isinstance(part, range) else part + by


@method
def __len__(x: Value) -> int:
    if not x.shape:
        raise TypeError("a scalar Value has no length, and cannot be looped over")
    return x.shape[0]


@method
def __iter__(x: Value) -> Iterator[Value]:
    return pieces(x, 0, range(len(x)))


@method
def __contains__(x: Value, number: Any) -> bool:
    return bool((x == number).any())
