"""Primitives that move entries without changing them. Each rule moves the gradient back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .primitive import Data, Primitive, Shape, dtype_of, shape_of

# What to keep of each axis: one position, a range of them, or None for a new axis of size 1.
# Ranges stand in for slices because settings must be hashable.
Key = tuple[int | range | None, ...]


def as_slices(key: Key) -> tuple[Any, ...]:
    return tuple(
        slice(part.start, part.stop if part.stop >= 0 else None, part.step)
        if type(part) is range
        else part
        for part in key
    )


def along(shape: Shape, axis: int, part: int | range) -> Key:
    """The key that takes `part` of one axis, and all of the others."""
    return tuple(part if i == axis else range(size) for i, size in enumerate(shape))


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def _broadcast_to(x: Data, shape: Shape) -> Data:
    if isinstance(x, np.generic):  # the start of most backward passes, and 4x quicker this way
        return np.ndarray(shape, x.dtype, x, 0, (0,) * len(shape))
    return np.broadcast_to(x, shape)


def _unslice(x: Data, key: Key, shape: Shape) -> Data:
    out = np.zeros(shape, dtype_of(x))
    out[as_slices(key)] = x
    return out


def _scatter_add(rows: Data, index: Data, count: int) -> Data:
    row_shape = shape_of(rows)[np.ndim(index) :]
    out = np.zeros((count, *row_shape), dtype_of(rows))
    width = out[:1].size
    if width >= 512:  # long rows repay a Python loop
        for position, row in zip(np.ravel(index).tolist(), rows.reshape(-1, *row_shape)):
            out[position] += row
        return out
    # `add.at` has a fast loop for one axis only.
    positions = np.reshape(index, (-1, 1)) * width + np.arange(width)
    np.add.at(out.reshape(-1), positions.reshape(-1), np.reshape(rows, -1))
    return out


def _cat_rule(g: Data, out: Data, wanted: Sequence[bool], *inputs: Any) -> list[Data]:
    *parts, axis = inputs
    gradients, start = [], 0
    for part, is_wanted in zip(parts, wanted):
        span = range(start, start + part.shape[axis])
        gradients.append(slice_(g, along(g.shape, axis, span)) if is_wanted else None)
        start = span.stop
    return gradients


identity = Primitive("identity", lambda x: x, [lambda g, out, x: g], expand=lambda x: x)
reshape = Primitive(
    "reshape",
    lambda x, shape: np.asarray(x).reshape(shape),
    [lambda g, out, x, shape: reshape(g, shape_of(x))],
    settings=1,
    hint="the new shape must hold the same number of entries",
)
permute = Primitive(
    "permute",
    lambda x, order: np.asarray(x).transpose(order),
    [lambda g, out, x, order: permute(g, inverse(order))],
    settings=1,
    hint="name each axis exactly once",
)
broadcast_to = Primitive(
    "broadcast_to",
    _broadcast_to,
    [lambda g, out, x, shape: g],  # the walk sums over the copies, as for any broadcast
    settings=1,
    hint="only axes of size 1 can grow, and new axes go in front",
)
slice_ = Primitive(
    "slice",
    lambda x, key: np.asarray(x)[as_slices(key)],
    [lambda g, out, x, key: unslice(g, key, shape_of(x))],
    settings=1,
)
# Zeros of the given shape, with x at `key`.
unslice = Primitive("unslice", _unslice, [lambda g, out, x, key, shape: slice_(g, key)], settings=2)
# x[index] on the first axis. Callers have checked that 0 <= index < len(x).
take = Primitive(
    "take",
    lambda x, index: x.take(index, axis=0),
    [lambda g, out, x, index: scatter_add(g, index, x.shape[0]), None],
)
# `count` rows of zeros, with each of `rows` added at its index. Repeats add up.
scatter_add = Primitive(
    "scatter_add",
    _scatter_add,
    [lambda g, out, rows, index, count: take(g, index), None],
    settings=1,
)
cat = Primitive(
    "cat",
    lambda *inputs: np.concatenate(inputs[:-1], axis=inputs[-1]),
    joint_rule=_cat_rule,
    settings=1,
    hint="the parts must agree on every axis but the one that joins them",
)
