"""Functions that rearrange or repeat the entries of a Value."""

import math
from typing import Any

import numpy as np

from .. import ops
from ..engine.value import Value, apply, method
from .arguments import Dims, as_integers, as_value, axes_of, axis_of, numpy_names, sizes_of
from .views import view

__all__ = [
    "broadcast_to", "clone", "flatten", "flip", "movedim", "permute", "repeat_interleave",
    "reshape", "roll", "squeeze", "t", "tile", "transpose", "unflatten", "unsqueeze",
]  # fmt: skip


@method
def reshape(input: Any, *sizes: Any, shape: Any = None, order: str = "C") -> Value:
    """The same entries in another shape. One size may be -1: whatever is left.

    As in NumPy, `order="F"` reads and fills by columns.
    """
    x, shape = as_value(input), sizes_of(sizes if shape is None else (shape,))
    if min(shape, default=0) < -1:
        raise ValueError(f"reshape: sizes are 0 or more, or one -1, but got {shape}")
    if order == "F":
        return reshape(x.T if len(x.shape) > 1 else x, shape[::-1]).T
    if order != "C":
        raise ValueError(f"reshape: order is 'C' (by rows) or 'F' (by columns), not {order!r}")
    return view(ops.reshape, x, shape, may_copy=True)


@method
def flatten(input: Any, start_dim: int = 0, end_dim: int = -1) -> Value:
    """Fold the axes from `start_dim` to `end_dim` into one."""
    x = as_value(input)
    start, end = (axis_of("flatten", dim, len(x.shape)) for dim in (start_dim, end_dim))
    if start > end:
        raise ValueError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    shape = x.shape
    return reshape(x, *shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :])


@method
@numpy_names
def squeeze(input: Any, dim: Dims = None) -> Value:
    """Drop axes of size 1: all of them, or those among `dim`."""
    x = as_value(input)
    axes = axes_of("squeeze", dim, len(x.shape))
    return reshape(x, [n for axis, n in enumerate(x.shape) if n != 1 or axis not in axes])


@method
@numpy_names
def unsqueeze(input: Any, dim: int) -> Value:
    """Add an axis of size 1 at `dim`."""
    x = as_value(input)
    axis = axis_of("unsqueeze", dim, len(x.shape) + 1)
    return reshape(x, *x.shape[:axis], 1, *x.shape[axis:])


@method
def permute(input: Any, *order: Any, dims: Any = None) -> Value:
    """Put the axes in the given order."""
    x, order = as_value(input), sizes_of(order if dims is None else (dims,))
    return view(ops.permute, x, tuple(axis_of("permute", dim, len(x.shape)) for dim in order))


@method
def transpose(input: Any, dim0: int, dim1: int) -> Value:
    """Swap two axes."""
    x = as_value(input)
    order = list(range(len(x.shape)))
    first, second = (axis_of("transpose", dim, len(order)) for dim in (dim0, dim1))
    if order:
        order[first], order[second] = second, first
    return view(ops.permute, x, tuple(order))


@method
def broadcast_to(input: Any, *shape: Any) -> Value:
    """Repeat axes of size 1, and add axes in front, to reach `shape`."""
    return view(ops.broadcast_to, as_value(input), sizes_of(shape))


@method
def t(input: Any) -> Value:
    """The transpose of a matrix."""
    if len((x := as_value(input)).shape) > 2:
        raise ValueError(f"t is for matrices, but got shape {x.shape}: use transpose or permute")
    return transpose(x, 0, -1)


@method
def movedim(input: Any, source: Dims, destination: Dims) -> Value:
    """Move axes to new places, and keep the others in their order."""
    x = as_value(input)
    moved, places = (_listed_axes("movedim", dims, len(x.shape)) for dims in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"movedim needs one place for each axis: got {source} and {destination}")
    order = [axis for axis in range(len(x.shape)) if axis not in moved]
    for place, axis in sorted(zip(places, moved)):
        order.insert(place, axis)
    return permute(x, order if x.shape else ())


def _listed_axes(name: str, dims: Any, rank: int) -> list[int]:
    return [axis_of(name, dim, rank) for dim in sizes_of((dims,))]


@method
def unflatten(input: Any, dim: int, sizes: Any) -> Value:
    """Split one axis into several."""
    x = as_value(input)
    axis = axis_of("unflatten", dim, len(x.shape))
    return reshape(x, *x.shape[:axis], *sizes, *x.shape[axis + 1 :])


@method
def expand(x: Value, *sizes: Any) -> Value:
    """`broadcast_to`, where -1 keeps an axis as it is."""
    shape = list(sizes_of(sizes))
    for i in range(1, min(len(shape), len(x.shape)) + 1):
        shape[-i] = x.shape[-i] if shape[-i] == -1 else shape[-i]
    return broadcast_to(x, shape)


@method
def repeat(x: Value, *counts: Any) -> Value:
    """Lay copies of x side by side, `counts[i]` of them along axis i. Extra counts add axes."""
    counts = sizes_of(counts)
    if len(counts) < len(x.shape) or min(counts, default=0) < 0:
        raise ValueError(f"repeat needs a count for each axis of shape {x.shape}, but got {counts}")
    pairs = list(zip(counts, (1,) * (len(counts) - len(x.shape)) + x.shape))
    spaced = apply(ops.reshape, x, tuple(n for _, size in pairs for n in (1, size)))
    copies = apply(ops.broadcast_to, spaced, tuple(n for pair in pairs for n in pair))
    return apply(ops.reshape, copies, tuple(count * size for count, size in pairs))


@method
def tile(input: Any, *counts: Any) -> Value:
    """`repeat`, where missing leading counts are 1."""
    x, counts = as_value(input), sizes_of(counts)
    return repeat(x, (1,) * (len(x.shape) - len(counts)) + counts)


@method
@numpy_names
def repeat_interleave(input: Any, repeats: Any, dim: int | None = None) -> Value:
    """Repeat each entry along `dim` where it stands: [a, b] becomes [a, a, b, b]."""
    x = flatten(input) if dim is None else as_value(input)
    axis = axis_of("repeat_interleave", dim or 0, len(x.shape))
    counts = as_integers("repeat_interleave", "repeats", repeats)
    if counts.shape not in ((), (1,), x.shape[axis : axis + 1]) or (counts < 0).any():
        raise ValueError(
            f"repeat_interleave needs one count, or one for each of {x.shape[axis]} entries, "
            f"and none below 0, but got {counts}"
        )
    return x[(slice(None),) * axis + (np.arange(x.shape[axis]).repeat(counts),)]


@method
def flip(input: Any, *dim: Any, dims: Any = None) -> Value:
    """Reverse the order along some axes."""
    x = as_value(input)
    axes = axes_of("flip", sizes_of(dim if dims is None else (dims,)), len(x.shape))
    key = (range(n)[::-1] if n and axis in axes else range(n) for axis, n in enumerate(x.shape))
    return apply(ops.slice_, x, tuple(key))


@method
def roll(input: Any, shifts: Any, dims: Dims = None) -> Value:
    """Shift entries along `dims`; those that fall off the end come back at the start."""
    x = as_value(input)
    if dims is None or not x.shape:
        return apply(ops.reshape, roll(flatten(x), shifts, 0), x.shape)
    shifts, axes = sizes_of((shifts,)), _listed_axes("roll", dims, len(x.shape))
    if len(shifts) != len(axes):
        raise ValueError(f"roll needs one shift for each axis, but got {shifts} for {dims}")
    for shift, axis in zip(shifts, axes):
        size = x.shape[axis]
        cut = -shift % max(size, 1)
        keys = (ops.along(x.shape, axis, part) for part in (range(cut, size), range(cut)))
        x = apply(ops.cat, *[apply(ops.slice_, x, key) for key in keys], axis)
    return x


@method
def unfold(x: Value, dimension: int, size: int, step: int) -> Value:
    """Windows of `size` entries, `step` apart along one axis, on a new last axis."""
    axis = axis_of("unfold", dimension, len(x.shape))
    if not (x.shape and 0 <= size <= x.shape[axis] and step > 0):
        raise ValueError(f"unfold: shape {x.shape} has no windows of {size} with step {step}")
    windows = np.arange(0, x.shape[axis] - size + 1, step)[:, None] + np.arange(size)
    return clone(movedim(x[(slice(None),) * axis + (windows,)], axis + 1, -1))


@method
def contiguous(x: Value) -> Value:
    """Memory layout never matters here. As in PyTorch, a view becomes a Value of its own."""
    return clone(x) if x._view else x


@method
def clone(input: Any) -> Value:
    """A Value of its own with the same numbers. The gradient flows through it."""
    return apply(ops.identity, as_value(input))


for _name, _attribute in {
    "T": property(lambda x: permute(x, range(len(x.shape))[::-1]), doc="The axes reversed."),
    "mT": property(lambda x: transpose(x, -2, -1), doc="The last two axes swapped."),
    "view": reshape,
    "view_as": lambda x, other: reshape(x, other.shape),
    "reshape_as": lambda x, other: reshape(x, other.shape),
    "expand_as": lambda x, other: broadcast_to(x, other.shape),
    "ravel": lambda x, order="C": reshape(x, -1, order=order),
    "copy": clone,
    "is_contiguous": lambda x: True,
    "swapaxes": transpose,
}.items():
    setattr(Value, _name, _attribute)
