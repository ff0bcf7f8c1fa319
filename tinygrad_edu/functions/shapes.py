"""Functions that rearrange a Value, or join several."""

import math
from collections.abc import Sequence
from typing import Any

from .. import ops
from ..engine.value import Value, apply, method
from .arguments import Dims, as_value, axes_of, axis_of, numpy_names, sizes_of
from .views import view

__all__ = [
    "broadcast_to", "cat", "clone", "concatenate", "flatten", "permute", "reshape", "squeeze",
    "stack", "transpose", "unsqueeze",
]  # fmt: skip


@method
def reshape(x: Any, *shape: Any) -> Value:
    """The same entries in another shape. One size may be -1: whatever is left."""
    return view(ops.reshape, as_value(x), sizes_of(shape))


@method
def flatten(x: Any, start_dim: int = 0, end_dim: int = -1) -> Value:
    """Fold the axes from `start_dim` to `end_dim` into one."""
    x = as_value(x)
    start, end = (axis_of("flatten", dim, len(x.shape)) for dim in (start_dim, end_dim))
    if start > end:
        raise ValueError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    shape = x.shape
    return reshape(x, *shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :])


@method
@numpy_names
def squeeze(x: Any, dim: Dims = None) -> Value:
    """Drop axes of size 1: all of them, or those among `dim`."""
    x = as_value(x)
    axes = axes_of("squeeze", dim, len(x.shape))
    return reshape(x, [n for axis, n in enumerate(x.shape) if n != 1 or axis not in axes])


@method
@numpy_names
def unsqueeze(x: Any, dim: int) -> Value:
    """Add an axis of size 1 at `dim`."""
    x = as_value(x)
    axis = axis_of("unsqueeze", dim, len(x.shape) + 1)
    return reshape(x, *x.shape[:axis], 1, *x.shape[axis:])


@method
def permute(x: Any, *dims: Any) -> Value:
    """Put the axes in the order `dims`."""
    x = as_value(x)
    return view(ops.permute, x, tuple(axis_of("permute", d, len(x.shape)) for d in sizes_of(dims)))


@method
def transpose(x: Any, dim0: int, dim1: int) -> Value:
    """Swap two axes."""
    x = as_value(x)
    order = list(range(len(x.shape)))
    first, second = (axis_of("transpose", dim, len(order)) for dim in (dim0, dim1))
    if order:
        order[first], order[second] = second, first
    return view(ops.permute, x, tuple(order))


@method
def broadcast_to(x: Any, *shape: Any) -> Value:
    """Repeat axes of size 1, and add axes in front, to reach `shape`."""
    return view(ops.broadcast_to, as_value(x), sizes_of(shape))


@method
def clone(x: Any) -> Value:
    """A Value of its own with the same numbers. The gradient flows through it."""
    return apply(ops.identity, as_value(x))


def _parts(name: str, values: Sequence[Any]) -> list[Value]:
    parts = [as_value(part) for part in values]
    if not parts:
        raise ValueError(f"{name} needs at least one Value, but got none")
    floats = next((part.dtype for part in parts if part.dtype.kind == "f"), None)
    return [
        p if p.dtype.kind == "f" or floats is None else apply(ops.cast, p, floats) for p in parts
    ]


@numpy_names
def cat(values: Sequence[Any], dim: int = 0) -> Value:
    """Join Values along an axis that they have."""
    parts = _parts("cat", values)
    if not all(part.shape for part in parts):
        raise ValueError("cat cannot join scalars, which have no axis: use stack")
    return apply(ops.cat, *parts, axis_of("cat", dim, len(parts[0].shape)))


@numpy_names
def stack(values: Sequence[Any], dim: int = 0) -> Value:
    """Join Values of one shape along a new axis."""
    parts = _parts("stack", values)
    shape = parts[0].shape
    if other := [part.shape for part in parts if part.shape != shape]:
        raise ValueError(f"stack needs equal shapes, but got {shape} and {other[0]}: try cat")
    axis = axis_of("stack", dim, len(shape) + 1)
    shape = (*shape[:axis], 1, *shape[axis:])
    return apply(ops.cat, *[apply(ops.reshape, part, shape) for part in parts], axis)


concatenate = cat
for _name, _attribute in {
    "T": property(lambda x: permute(x, range(len(x.shape))[::-1]), doc="The axes reversed."),
    "mT": property(lambda x: transpose(x, -2, -1), doc="The last two axes swapped."),
    "t": lambda x: transpose(x, 0, -1),
    "view": reshape,
}.items():
    setattr(Value, _name, _attribute)
